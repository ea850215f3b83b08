package dp

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/internal/induction"
	"robustmdp/solver/mdp"
)

// Horizon finds a policy for each step of a model with one outcome, by backward
// induction: v_t(s) = max_a Q(s, a) at v_{t+1}. In discrete time that is exact. In
// continuous time it chooses the steps itself, fine enough for the gap. If ctx
// ends, the plan so far has a valid bound, which may be +Inf.
func Horizon(ctx context.Context, m *mdp.Model, h mdp.Horizon, settings mdp.Settings) mdp.Solution {
	q := make([]float64, m.NumPairs())
	return induction.Problem{
		Model: m, Horizon: h,
		Best: func(step int, policy mdp.Policy, later, values []float64) {
			base, end := m.Stage(step)
			parallel.Ranges(settings.Threads, end-base, func(first, end int) {
				first, end = base+first, base+end
				m.Outcomes[0].Backups(int(m.FirstPair[first]), m.Discount, later, q[m.FirstPair[first]:m.FirstPair[end]])
				for s := first; s < end; s++ {
					policy[s], values[s] = induction.Choose(m, s, q)
				}
			})
		},
		Objective: func(values []float64) float64 { return m.Return(0, values) },
		Worth: func(ctx context.Context, plan mdp.Plan) (float64, error) {
			returns, err := m.Returns(ctx, plan, 1)
			return floats.Sum(returns), err
		},
	}.Solve(ctx, settings)
}
