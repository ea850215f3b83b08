# When should the susceptible be confined, if nobody knows how fast the disease
# spreads? Compare --lambda 0, which looks at the average alone.
kind: sir
population: 8
discount_rate: 0.1        # per unit of time, like every rate and cost here
parameters:
  encounter_rate: {lognormal: {meanlog: 0, sdlog: 0.5}}   # about 1, but it may be half or twice that
  recovery_rate: 0.6
  vaccination_rate: 0.2
  waning_rate: 0.3
  infection_cost: 2       # times the share infected
  lockdown_cost: 1.001    # times the share susceptible; 1 less while they are exposed
outcomes: {samples: 50, test: 200, seed: 1}
risk: {lambda: 0.5, alpha: 0.9}
initial: {S: N - 1, I: 1}
