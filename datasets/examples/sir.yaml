# The epidemic of Carballo Lozano and Doncel. At each moment the susceptible are
# either exposed, or confined at a cost. Try --set population=20.
kind: sir
population: 5
discount: 0.99            # for one step, as are the costs
steps_per_time: 11        # the paper's clock: 5 people x (1.1 + 0.6 + 0.2 + 0.3)
parameters:
  encounter_rate: 1.1     # S to I, times the share infected, unless confined
  recovery_rate: 0.6      # I to R
  vaccination_rate: 0.2   # S to R
  waning_rate: 0.3        # R to S
  infection_cost: 2       # times the share infected
  lockdown_cost: 1.001    # times the share susceptible; 1 less while they are exposed
initial: {S: N - 1, I: 1}
