# A reconstruction of the lockdown table of Deb (2021), which was not published.
# It keeps the rows that the paper prints and follows its text for the rewards.
# The other probabilities are drawn at random: they are not data on COVID-19.
kind: table
training: covid.csv
discount: 0.9   # the paper gives no discount and no start, so all states are equally likely
state_unit: "% sick"   # the ids are quantities
actions: {0: close, 1: open}
states:
  0: 0% sick
  1: 1% sick
  2: 2% sick
  3: 3% sick
  4: 4% sick
  5: 5% sick
  6: 6% sick
  7: 7% sick
  8: 8% sick
  9: 9% sick
