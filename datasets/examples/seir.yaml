# An epidemic with a latent stage, three levels of restriction and a limit on
# hospital beds. Time is in days. The numbers are for illustration.
kind: compartments
population: 20
discount_rate: 0.01
compartments: [S, E, I, R]
parameters:
  reproduction_number: 3
  onset: 1/4                # four days from infection to being infectious
  recovery: 1/7
  waning: 1/180
  contact: reproduction_number * recovery
  hospital_share: 0.2       # of the infectious need a bed
  beds: 0.03 * N
  illness_cost: 1           # for one person and day
  overflow_cost: 40         # for one patient and day without a bed
actions:                    # a tie goes to the first
  open: {mixing: 1, price: 0}
  distance: {mixing: 0.6, price: 0.05}
  lockdown: {mixing: 0.25, price: 0.2}
transitions:
  - {from: S, to: E, rate: contact * mixing * S * I / N}
  - {from: E, to: I, rate: onset * E}
  - {from: I, to: R, rate: recovery * I}
  - {from: R, to: S, rate: waning * R}
cost: price + (illness_cost * I + overflow_cost * max(0, hospital_share * I - beds)) / N
initial: {S: N - 2, E: 1, I: 1}
