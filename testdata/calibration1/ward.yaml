kind: compartments
population: 300
start_date: 2025-01-06
horizon: 40
discount_rate: 0
compartments: [S, I, R]
parameters: {beta: {uniform: [0.2, 0.6]}, recovery: 0.2}
random_walks: {drift: {sd: 0.05, every: 4}}
actions: {open: {contact: 1, price: 0}, closed: {contact: 0.4, price: 20}}
transitions:
  - {from: S, to: I, rate: beta * exp(drift) * contact * S * I / N, name: infection}
  - {from: I, to: R, rate: recovery * I}
cost: price + I
initial: {S: 290, I: 10}
observations:
  cases: {count: infection, background: 0.1, data: {file: cases.csv}}
outcomes: {samples: 100, test: 20}
decisions: {every: 2, hold: 4, start: open}
signals: {recent: {count: infection, window: 4}}
rule:
  thresholds: {close: [10, 1000]}
  steps: [{if: recent >= close, then: closed}, {then: open}]
