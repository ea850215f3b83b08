package mdp

import (
	"context"

	"robustmdp/internal/parallel"
)

// Returns gives a plan's expected total reward from the initial distribution,
// in each outcome. A plan with Steps is followed for that many steps. At discount
// 1, a plan that can reach an endless cycle gives an [*UnboundedError].
func (m *Model) Returns(ctx context.Context, plan Plan, threads int) ([]float64, error) {
	return m.ReturnsOver(ctx, plan, plan.Horizon(), threads)
}

// ReturnsOver is [Model.Returns] for any plan that covers a horizon.
func (m *Model) ReturnsOver(ctx context.Context, plan Plan, h Horizon, threads int) ([]float64, error) {
	returns := make([]float64, len(m.Outcomes))
	var err error
	switch {
	case h.Steps > 0:
		err = parallel.Try(threads, len(returns), func(w int) error {
			stepper, values, later := Stepper{Model: m, Horizon: h}, m.FinalValues(), make([]float64, m.NumStates())
			for step := h.Steps - 1; step >= 0 && ctx.Err() == nil; step-- {
				values, later = later, values
				stepper.Back(w, plan, step, later, values)
			}
			returns[w] = m.Return(w, values)
			return ctx.Err()
		})
	case h.IsAverage:
		err = parallel.Try(threads, len(returns), func(w int) error {
			gain, bias := make([]float64, m.NumStates()), make([]float64, m.NumStates())
			err := m.LongRun(w, plan, 1).Solve(ctx, m.SelectRewards(w, plan), gain, bias)
			returns[w] = m.Return(w, gain)
			return err
		})
	default:
		err = m.Chains(plan, threads, func(w int, c *Chain) error {
			values := make([]float64, m.NumStates())
			err := c.Totals(ctx, m.Start(w), values)
			returns[w] = m.Return(w, values)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return returns, nil
}
