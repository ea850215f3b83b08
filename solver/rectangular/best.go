package rectangular

import (
	"context"
	"slices"

	"robustmdp/solver/mdp"
)

// NewCooperative prepares an ambiguous model's game in which nature makes the best choice, not the worst.
func NewCooperative(m *mdp.Model, threads int) *Game {
	n := newSets(m, threads)
	n.sign = -1
	return &Game{model: m, threads: threads, nature: n, isCooperative: true}
}

// stayUnpaid finishes policy iteration at discount 1 with a helpful nature, from values that no single
// change improves. Those bound every policy that ends. One that never ends and is never paid is worth 0,
// so it gives the plan that does that wherever it can and the value is below 0, and whether there is any.
func (n *sets) stayUnpaid(ctx context.Context, plan mdp.Plan, values []float64) (better mdp.Plan, isBetter bool) {
	k := &sorter{sets: n}
	paid := k.markPaid(ctx, mdp.Plan{})
	better = mdp.Plan{Policy: slices.Clone(plan.Policy)}
	for s, value := range values {
		if value < 0 && !paid[s] {
			better.Policy[s], isBetter = k.findUnpaidPair(s, paid), true
		}
	}
	return better, isBetter
}
