package robust_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust"
	"robustmdp/solver/robust/local"
)

// gamble has one state, where action 0 pays 4 or 0 and action 1 pays 1.5 for sure.
func gamble() *mdp.Model {
	outcome := func(pays float64) mdp.Outcome {
		return mdp.Outcome{Weight: 0.5, FirstArc: []int32{0, 1, 2}, Next: []int32{0, 0}, Prob: []float64{1, 1}, Reward: []float64{pays, 1.5}}
	}
	return &mdp.Model{
		FirstPair: []int32{0, 2}, PairAction: []int32{0, 1}, Initial: []float64{1}, Discount: 0.5,
		Outcomes: []mdp.Outcome{outcome(4), outcome(0)},
	}
}

func Example() {
	for _, lambda := range []float64{0, 0.5} {
		best, err := robust.Search(context.Background(), gamble(), risk.Criterion{Lambda: lambda, Alpha: 0.5}, mdp.Settings{})
		fmt.Println(lambda, best.Plan.Policy, best.Bound, err)
	}
	// Output:
	// 0 [0] 4 <nil>
	// 0.5 [1] 3 <nil>
}

func TestFinishLeavesNoGainingSwap(t *testing.T) {
	for seed := range 600 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, mdptest.Size{States: 10, Actions: 4, Outcomes: 6}), mdptest.Criterion(rng)
		policy, err := local.Finish(t.Context(), m, c, m.FirstActions())
		limit := mdptest.Objective(m, c, policy) + mdptest.Rounding(m)
		if err != nil || mdptest.Objective(m, c, m.FirstActions()) > limit {
			t.Fatalf("seed %d: the pass lost worth, or failed: %v", seed, err)
		}
		for s := range policy {
			for pair, end := m.Pairs(s); pair < end; pair++ {
				swapped := slices.Clone(policy)
				if swapped[s] = int32(pair); mdptest.Objective(m, c, swapped) > limit {
					t.Fatalf("seed %d: pair %d in state %d still gains", seed, pair, s)
				}
			}
		}
	}
}

// State 0 leads to the gamble, in state 1, rarely or never. Its own two actions tie.
func TestStatesThatTheObjectiveCannotSee(t *testing.T) {
	for _, chance := range []float64{1e-9, 1e-40, 1e-200, 0} {
		m := gamble()
		m.FirstPair, m.PairAction, m.Initial = []int32{0, 2, 4}, []int32{0, 1, 0, 1}, []float64{1, 0}
		for w, o := range m.Outcomes {
			m.Outcomes[w].FirstArc, m.Outcomes[w].Next = []int32{0, 2, 4, 5, 6}, []int32{0, 1, 1, 0, 1, 1}
			m.Outcomes[w].Prob = []float64{1 - chance, chance, chance, 1 - chance, 1, 1}
			m.Outcomes[w].Reward = append([]float64{float64(2 - w), float64(2 - w)}, o.Reward...)
		}
		for lambda, want := range map[float64]mdp.Policy{0: {0, 2}, 0.5: {0, 3}} {
			c := risk.Criterion{Lambda: lambda, Alpha: 0.5}
			searched, _ := robust.Search(t.Context(), m, c, mdp.Settings{Gap: 1e-6})
			finished, _ := local.Finish(t.Context(), m, c, mdp.Policy{1, 5 - want[1]})
			if !slices.Equal(searched.Plan.Policy, want) || !slices.Equal(finished, want) {
				t.Errorf("chance %v, λ %v: Search gives %v and Finish %v, want %v", chance, lambda, searched.Plan.Policy, finished, want)
			}
		}
	}
}
