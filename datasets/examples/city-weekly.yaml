# Which alert level applies this week? A city of 300,000 has twelve weeks of hospital counts.
# The data is invented: it was simulated, and describes no real disease or place.
kind: compartments
population: 300000
start_date: 2025-09-01
horizon: 2026-03-29
discount_rate: 0
cost_unit: $M
compartments: [S, E, I, H, R]   # H is in hospital
parameters:
  reproduction_number: {lognormal: {meanlog: 0.5, sdlog: 0.2}}   # about 1.6
  first_cases: {lognormal: {meanlog: 4.5, sdlog: 0.7}}           # about 90
  hospital_days: {gamma: {shape: 16, rate: 2}}                   # about 8
  hospital_share: 0.02
  latent_days: 3
  infectious_days: 6
  beds: 200
random_walks:
  drift: {sd: 0.05, every: 7, reversion: 0.1}   # changes in transmission that nothing else explains
actions:
  green: {contact: 1, price: 0}
  amber: {contact: 0.75, price: 0.3}
  red: {contact: 0.45, price: 2}
transitions:
  - {from: S, to: E, rate: reproduction_number / infectious_days * exp(drift) * contact * I * S / N}
  - {from: E, to: I, rate: E / latent_days}
  - {from: I, to: H, rate: hospital_share * I / infectious_days, name: admission}
  - {from: I, to: R, rate: (1 - hospital_share) * I / infectious_days}
  - {from: H, to: R, rate: H / hospital_days}
cost: price + 0.002 * H
initial: {S: N - ceil(first_cases), I: ceil(first_cases)}
observations:
  admissions:
    count: admission
    background: 0.1
    noise: {negative_binomial: {size: 30}}
    data: {file: city-weekly.counts.csv, column: admissions}
  occupied_beds:
    value: H
    background: 0.1
    data: {file: city-weekly.counts.csv, column: occupied_beds}
outcomes: {samples: 200, test: 200, seed: 1}
risk: {lambda: 0.5, alpha: 0.9}
decisions: {every: 7, hold: 14, start: green}
signals:
  weekly_admissions: {count: admission, window: 7}
measures:
  overflow: {ever: H > beds}
  red_days: {total: under(red)}
require: {overflow: 0.05}
rule:
  thresholds:
    amber_from: [20, 40, 60, 80, 100, 120]
    red_from: [80, 100, 120, 140, 160, 200]
  steps:
    - {if: weekly_admissions >= red_from, then: red}
    - {if: weekly_admissions >= amber_from, then: amber}
    - {then: green}
