kind: compartments
population: 2000
horizon: 42
discount_rate: 0
compartments: [S, I, R]
parameters:
  beta: {uniform: [0.3, 0.5]}
  gamma: 0.2
actions:
  open: {contact: 1, price: 0}
  closed: {contact: 0.3, price: 8}
transitions:
  - {from: S, to: I, rate: beta * contact * S * I / N, name: infection}
  - {from: I, to: R, rate: gamma * I}
cost: price + 0.1 * I
initial: {S: N - 20, I: 20}
outcomes: {samples: 4, test: 4, seed: 1}
decisions: {every: 7, hold: 7, change_cost: 1}
signals:
  cases: {count: infection, window: 7}
measures:
  peak: {max: I}
rule:
  thresholds:
    close: [50, 200, 5000]
  steps:
    - if: cases >= close
      then: closed
    - then: open
