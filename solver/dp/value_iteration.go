package dp

import (
	"context"

	"robustmdp/internal/kernel"
	"robustmdp/internal/parallel"
)

// patientSweeps is when value iteration leaves the rest of the work, as well as
// the proof, to policy iteration. At discount 0.999999 it could need millions.
const patientSweeps = 2000

// iterateValues is value iteration with MacQueen's bounds. If a sweep changes
// the values by between low and high, the optimal values, and the greedy
// policy's, exceed the new ones by between low and high times γ/(1 − γ).
func (p *planner) iterateValues(ctx context.Context) error {
	next := make([]float64, len(p.values))
	ahead := p.Discount / (1 - p.Discount)
	for sweeps := 0; sweeps < patientSweeps && ctx.Err() == nil; sweeps++ {
		low, high := p.backUp(next)
		p.values, next = next, p.values
		if p.Closes(p.objective()+ahead*low, p.objective()+ahead*high) {
			break
		}
		p.report()
	}
	return ctx.Err()
}

// backUp makes the policy greedy, sets next to its Q, and gives the range of
// the changes.
func (p *planner) backUp(next []float64) (low, high float64) {
	parallel.Ranges(p.Threads, len(next), func(first, end int) {
		p.greedy(first, end, func(s int) bool { return !p.Terminal(s) }, func(s int, pair int32, q, _ float64) {
			p.policy[s], next[s] = pair, q
		})
	})
	return kernel.DifferenceRange(p.values, next)
}
