# The example city in three age groups, where closing the schools is the first
# step. Time is in days and costs are in millions of dollars. The numbers, tables
# and calendar are invented, for illustration.
kind: compartments
start_date: 2025-01-06
horizon: 2026-01-04
discount_rate: 0
cost_unit: $M
compartments: [S, E, I, H, D, R]
groups:
  table: city-ages.groups.csv   # with hospital_share, fatality and vaccine_day
  axes: [age]
  contacts:                     # a day, by one member of each group
    school: {file: city-ages.school.csv, axis: age}
    other: {file: city-ages.other.csv, axis: age}
series:
  in_term: {file: city-ages.calendar.csv, after: hold}
parameters:
  infectivity: {lognormal: {meanlog: -3.45, sdlog: 0.15}}   # of one contact
  school_cut: {beta: {a: 45, b: 5}}         # of the contacts at school: about 90%
  lockdown_cut: {beta: {a: 27, b: 33}}      # of everyone's mixing
  severity: {gamma: {shape: 16, rate: 16}}
  latent_days: 3
  infectious_days: 6
  hospital_days: 9
  immune_days: 300
  imported_cases: 1.5
  beds: 800
actions:                    # a contact needs both people to mix
  open: {attendance: 1, mixing: 1, price: 0}
  schools_closed: {attendance: 1 - school_cut, mixing: 0.88, price: 0.2 + in_term}
  lockdown: {attendance: 1 - school_cut, mixing: 1 - lockdown_cut, price: 7}
expressions:
  season: 1 + 0.2 * cos(2 * pi * t / 365)
  at_school: in_term * attendance * contacts.school(I / size)
  elsewhere: mixing * contacts.other(mixing * I / size)
transitions:
  - {from: S, to: E, rate: (infectivity * season * (at_school + elsewhere) + imported_cases / N) * S}
  - {from: E, to: I, rate: E / latent_days}
  - {from: I, to: H, rate: severity * hospital_share * I / infectious_days, name: admission}
  - {from: I, to: R, rate: (1 - severity * hospital_share) * I / infectious_days}
  - {from: H, to: D, rate: fatality * H / hospital_days}
  - {from: H, to: R, rate: (1 - fatality) * H / hospital_days}
  - {from: R, to: S, rate: R / immune_days}
  - {from: S, to: R, rate: "t >= vaccine_day ? 0.008 * S : 0"}
cost: price + 0.002 * H + 0.06 * max(0, H - beds)
initial: {S: N - 120, E: 60, I: 60}
outcomes: {samples: 100, test: 100, seed: 1}
risk: {lambda: 0.5, alpha: 0.9}
decisions: {every: 7, hold: 14, change_cost: 2}
signals:
  weekly_admissions: {count: admission, window: 7}
measures:
  overflow: {ever: H > beds}
  school_days_lost: {total: in_term and not under(open)}
  deaths: {final: D}
rule:
  thresholds:
    warn: [10, 25, 50, 100, 150, 200, 300, 400]
    close: {from: 100, to: 700, step: 100}
  steps:
    - {if: weekly_admissions >= close, then: lockdown}
    - {if: weekly_admissions >= warn, then: schools_closed}
    - {then: open}
