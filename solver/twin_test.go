package solver_test

import (
	"math"
	"slices"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/internal/needs"
	"robustmdp/solver"
	"robustmdp/solver/internal/highs"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// ending gives a model at discount 1 in which each pair ends with a chance of
// its own. The end is a last state, which is terminal or else loops for nothing.
func ending(seed int) solver.Problem {
	p, rng := randomProblem(seed, mdptest.Size{States: 5, Actions: 3, Outcomes: 4}), mdptest.Seeded(-seed)
	m, loops := p.Model, seed%2 == 0
	end, pairs := int32(m.NumStates()), m.NumPairs()
	for w := range m.Outcomes {
		old := m.Outcomes[w]
		o := mdp.Outcome{ID: old.ID, Weight: old.Weight, FirstArc: []int32{0}, Reward: old.Reward}
		for pair := range pairs {
			stop := mdptest.Pick(rng, 0.02, 0.3, 1)
			next, prob := old.Arcs(pair)
			o.Next, o.Prob = append(append(o.Next, end), next...), append(o.Prob, stop)
			for _, chance := range prob {
				o.Prob = append(o.Prob, (1-stop)*chance)
			}
			o.FirstArc = append(o.FirstArc, int32(len(o.Next)))
		}
		if loops {
			o.Next, o.Prob, o.Reward = append(o.Next, end), append(o.Prob, 1), append(o.Reward, 0)
			o.FirstArc = append(o.FirstArc, int32(len(o.Next)))
		}
		m.Outcomes[w] = o
	}
	if loops {
		m.PairAction = append(m.PairAction, 0)
	}
	m.States.IDs, m.FirstPair = append(m.States.IDs, "end"), append(m.FirstPair, int32(m.NumPairs()))
	m.Initial, m.Discount = append(m.Initial, 0), 1
	return p
}

// totalOptimum enumerates the policies of a model from ending, with the end made terminal.
func totalOptimum(m *mdp.Model, c risk.Criterion) float64 {
	stops := *m
	stops.FirstPair = slices.Clone(m.FirstPair)
	stops.FirstPair[m.NumStates()] = m.FirstPair[m.NumStates()-1]
	return m.Sense.Signed(mdptest.Optimum(&stops, c))
}

func wantTotal(t *testing.T, seed int, m *mdp.Model, r *solver.Result, want float64) {
	t.Helper()
	if r.Status != solver.Optimal || math.Abs(r.Objective-want) > 1e-6*math.Abs(want)+1e-10*m.LargestReward() {
		t.Errorf("seed %d: %s gave %v, %s; want %v", seed, r.Method, r.Objective, r.Status, want)
	}
}

func TestTotalsOverSeveralOutcomesAgreeWithEnumeration(t *testing.T) {
	for seed := range 150 {
		p := ending(seed)
		wantTotal(t, seed, p.Model, mustSolve(t, p, solver.Options{Method: solver.Search, Start: p.Model.FirstActions()}), totalOptimum(p.Model, p.Risk))
		pieces, err := solver.Frontier(t.Context(), p, solver.Options{Method: solver.Search})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, r := range pieces {
			wantTotal(t, seed, p.Model, r, totalOptimum(p.Model, risk.Criterion{Lambda: r.Lambda, Alpha: r.Alpha}))
		}
	}
}

func TestHiGHSFindsTotals(t *testing.T) {
	needs.Require(t, highs.Available())
	for seed := range 20 {
		p := ending(seed)
		wantTotal(t, seed, p.Model, mustSolve(t, p, solver.Options{Method: solver.MILP}), totalOptimum(p.Model, p.Risk))
	}
}

func TestRectangularTotalIsTheLimitOfLongHorizons(t *testing.T) {
	for seed := range 40 {
		p, o := ending(seed), solver.Options{Method: solver.Rectangular}
		total := mustSolve(t, p, o)
		p.Horizon = 1500 // 0.98 to this power is 7e-14
		wantTotal(t, seed, p.Model, total, mustSolve(t, p, o).Objective)
	}
}

func TestTotalsRefuseAnEndTooFarOff(t *testing.T) {
	m := mdptest.Plain(1, []mdptest.Action{{Reward: 1, To: map[int]float64{0: 1 - 1e-9, 1: 1e-9}}}, nil)
	_, err := solver.Solve(t.Context(), solver.Problem{Model: m}, solver.Options{Method: solver.Search})
	wantRefusal(t, err, "1e+09 steps")
}
