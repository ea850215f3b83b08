package relax

import (
	"context"
	"slices"

	"robustmdp/internal/parallel"
	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
	"robustmdp/solver/robust/internal/space"
)

// Optima is the bound that lets each outcome choose for itself. It needs no memory
// beyond that of one solve for each thread, and holds even if ctx ends.
func Optima(ctx context.Context, p *space.Problem, start mdp.Policy) float64 {
	limits := make([]float64, len(p.Weights))
	parallel.For(p.Threads, len(limits), func(w int) {
		m := p.Model.Only(w)
		limits[w] = m.Outcomes[0].Offset
		if rewards := m.Outcomes[0].Reward; len(rewards) > 0 {
			limits[w] += max(0, slices.Max(rewards)) / (1 - m.Discount)
		}
		if ctx.Err() == nil {
			if found, _, err := dp.Solve(ctx, m, mdp.Settings{Gap: space.Roundoff, Start: start}); err == nil {
				limits[w] = min(limits[w], found.Bound)
			}
		}
	})
	bound, _ := p.Measure().Mix(limits)
	return bound
}
