# When should a city of half a million distance, and when lock down? Time is in
# days and costs are in millions of dollars. The numbers are for illustration.
kind: compartments
population: 500000
horizon: 364
discount_rate: 0
time_unit: day
cost_unit: $M
compartments: [S, E, I, H, D, R]   # H is in hospital, and D has died
parameters:
  reproduction_number: {lognormal: {meanlog: 0.8, sdlog: 0.15}}   # about 2.2
  distancing_cut: {beta: {a: 21, b: 39}}    # of contacts: about 35%
  lockdown_cut: {beta: {a: 42, b: 18}}      # about 70%
  hospital_share: {gamma: {shape: 16, rate: 800}}   # about 2% of cases
  latent_days: 3
  infectious_days: 6
  hospital_days: 9
  fatality: 0.12            # in hospital
  immune_days: 300
  imported_cases: 1.5       # a day
  vaccine_day: 240
  beds: 800
actions:
  open: {contact: 1, price: 0}
  distancing: {contact: 1 - distancing_cut, price: 1.5}
  lockdown: {contact: 1 - lockdown_cut, price: 7}
transitions:
  - from: S
    to: E
    rate: (reproduction_number / infectious_days * (1 + 0.2 * cos(2 * pi * t / 365)) * contact * I + imported_cases) * S / N
  - {from: E, to: I, rate: E / latent_days}
  - {from: I, to: H, rate: hospital_share * I / infectious_days, name: admission}
  - {from: I, to: R, rate: (1 - hospital_share) * I / infectious_days}
  - {from: H, to: D, rate: fatality * H / hospital_days}
  - {from: H, to: R, rate: (1 - fatality) * H / hospital_days}
  - {from: R, to: S, rate: R / immune_days}
  - {from: S, to: R, rate: "t >= vaccine_day ? 0.008 * S : 0"}
cost: price + 0.002 * H + 0.06 * max(0, H - beds)   # a patient with no bed counts far more
initial: {S: N - 120, E: 60, I: 60}
outcomes: {samples: 200, test: 200, seed: 1}
risk: {lambda: 0.5, alpha: 0.9}
decisions: {every: 7, hold: 14, change_cost: 2}
signals:
  weekly_admissions: {count: admission, window: 7}
measures:
  overflow: {ever: H > beds}
  lockdown_days: {total: under(lockdown)}
  deaths: {final: D}
rule:
  thresholds:
    warn: [10, 20, 30, 50, 75, 100, 150, 200, 300, 400]
    close: {from: 100, to: 700, step: 50}
    reopen: {from: 100, to: 700, step: 100}
  steps:
    - if: weekly_admissions >= close or (under(lockdown) and weekly_admissions >= reopen)
      then: lockdown
    - if: weekly_admissions >= warn
      then: distancing
    - then: open
