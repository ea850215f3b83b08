kind: sir
population: 3
discount_rate: 0.1
parameters:
  encounter_rate: {uniform: [1, 4]}
  recovery_rate: 0.6
  vaccination_rate: 0.2
  waning_rate: 0.3
  infection_cost: 2
  lockdown_cost: 1.001
outcomes: {samples: 4, test: 30, seed: 1}
initial: {S: N - 1, I: 1}
