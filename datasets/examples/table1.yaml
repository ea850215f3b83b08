# Table 1 of Deb (2021), as printed: four states, two actions and one outcome.
kind: table
training: table1.csv
discount: 0.9   # the paper gives no discount and no start
initial: {0: 1/4, 1: 1/4, 2: 1/4, 3: 1/4}
