package dp

import (
	"context"
	"slices"

	"robustmdp/solver/mdp"
)

// tieTolerance is the relative lead within which actions tie. It is several
// times valueRounding, since the gains passed over in other states add up.
const tieTolerance = 1e-13

// ties are the pairs that an optimal policy's own do not beat.
type ties struct {
	tied      []bool     // by pair, the policy's own too
	first     mdp.Policy // each state's first such pair
	rivals    int        // how many are not the policy's own
	advantage float64    // the most that any but the policy's own could have
}

func (p *planner) findTies() ties {
	t := ties{tied: make([]bool, p.NumPairs()), first: slices.Clone(p.policy)}
	for s, own := range p.policy {
		if own == mdp.NoPair {
			continue
		}
		if t.tied[own] = true; p.elimination.safe(s) {
			continue
		}
		held := p.stay(s, int(own))
		for pair, end := p.Pairs(s); pair < end; pair++ {
			if rival := p.stay(s, pair); pair != int(own) && !held.beats(rival, tieTolerance) {
				t.tied[pair], t.first[s] = true, min(t.first[s], int32(pair))
				t.rivals++
				t.advantage = max(t.advantage, p.advantage(pair, rival, p.values[s]))
			}
		}
	}
	return t
}

// breakTies moves each state to its first tied action, as long as the policy
// still earns its values.
func (p *planner) breakTies(ctx context.Context, t ties) {
	if slices.Equal(t.first, p.policy) {
		return
	}
	before := p.snapshot()
	if p.Discount == 1 {
		p.newReachability().earn(t)
	} else {
		copy(p.policy, t.first)
	}
	if p.chain.Values(ctx, p.values) != nil || fell(before.values, p.values) {
		p.restore(before)
	}
}
