kind: compartments
population: 1
discount_rate: 1
compartments: [A, B]
parameters: {beta: 1, gamma: 1}
actions: {none: {x: 0}}
transitions:
  - {from: A, to: B, rate: A}
cost: 100 * beta + gamma
initial: {A: 1}
risk: {lambda: 0}
outcomes: {draws: "chain-*.csv"}
