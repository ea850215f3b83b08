package solver_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"robustmdp/internal/mdptest"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

// computeLongRun gives a policy's gain and bias from the dense limit matrix, which is that of the
// aperiodic chain (I + P)/2, by repeated squaring.
func computeLongRun(m *mdp.Model, w int, policy mdp.Policy) (gain, bias []float64) {
	n := m.NumStates()
	moves, limit, rewards := mat.NewDense(n, n, nil), mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
	for s, pair := range policy {
		next, prob := []int32{int32(s)}, []float64{1}
		if pair != mdp.NoPair {
			next, prob = m.Outcomes[w].Arcs(int(pair))
			rewards.SetVec(s, m.Outcomes[w].Reward[pair])
		}
		limit.Set(s, s, 0.5)
		for i, t := range next {
			moves.Set(s, int(t), moves.At(s, int(t))+prob[i])
			limit.Set(s, int(t), limit.At(s, int(t))+prob[i]/2)
		}
	}
	for range 30 {
		limit.Mul(limit, mat.DenseCopyOf(limit))
		for s := range n {
			floats.Scale(1/floats.Sum(limit.RawRowView(s)), limit.RawRowView(s))
		}
	}
	var g, h mat.VecDense
	g.MulVec(limit, rewards)
	rewards.SubVec(rewards, &g)
	limit.Sub(limit, moves)
	for s := range n {
		limit.Set(s, s, limit.At(s, s)+1)
	}
	if err := h.SolveVec(limit, rewards); err != nil {
		panic(err)
	}
	return g.RawVector().Data, h.RawVector().Data
}

// drawMultichainModel has one or two arcs for each pair, so that cycles and closed classes abound, and
// rewards that often tie.
func drawMultichainModel(rng *rand.Rand, outcomeCount int) *mdp.Model {
	m := mdptest.Model(rng, mdptest.Size{States: 6, Actions: 3, Outcomes: outcomeCount})
	for w := range m.Outcomes {
		o := m.Outcomes[w].Empty(0, 0)
		for range m.NumPairs() {
			for _, p := range mdptest.Pick(rng, []float64{1}, []float64{1}, []float64{0.25, 0.75}) {
				o.Next, o.Prob = append(o.Next, rng.Int32N(int32(m.NumStates()))), append(o.Prob, p)
			}
			o.EndPair(float64(rng.IntN(4) - 1))
		}
		m.Outcomes[w] = o
	}
	return m
}

func TestAverageIsBiasOptimal(t *testing.T) {
	const tolerance = 1e-8
	for seed := range 400 {
		m := drawMultichainModel(mdptest.Seeded(seed), 1)
		r := solveOrFail(t, solver.Problem{Model: m, Average: true}, solver.Options{})
		gain, bias := computeLongRun(m, 0, r.Plan.Policy)
		expected := m.Sense.Signed(floats.Dot(m.Initial, gain))
		if r.Status != solver.Optimal || math.Abs(r.Objective-expected) > tolerance {
			t.Errorf("seed %d: %s with %v and bound %v, expected %v", seed, r.Status, r.Objective, r.Bound, expected)
		}
		for s, row := range r.Policy {
			if math.Abs(m.Sense.Signed(row.Value)-gain[s])+math.Abs(m.Sense.Signed(*row.Bias)-bias[s]) > tolerance {
				t.Errorf("seed %d, state %d: %v and %v, expected %v and %v",
					seed, s, row.Value, *row.Bias, gain[s], bias[s])
			}
		}
		for policy := range mdptest.Policies(m) {
			otherGain, otherBias := computeLongRun(m, 0, policy)
			hasSameGain := floats.EqualApprox(gain, otherGain, tolerance)
			for s := range gain {
				if otherGain[s] > gain[s]+tolerance || hasSameGain && otherBias[s] > bias[s]+tolerance {
					t.Fatalf("seed %d: in state %d, policy %v is better than %v", seed, s, policy, r.Plan.Policy)
				}
			}
		}
	}
}

func TestAverageIsEvaluatedInEachOutcome(t *testing.T) {
	for seed := range 200 {
		m := drawMultichainModel(mdptest.Seeded(seed), 4)
		mdptest.AddMeasure(m, "reward", func(w, pair int) float64 { return m.Outcomes[w].Reward[pair] })
		p := solver.Problem{Model: m, Average: true}
		e, err := solver.Evaluate(t.Context(), p, mdp.Plan{Policy: m.FirstActions()})
		if err != nil {
			t.Fatal(err)
		}
		for w, r := range e.Returns {
			gain, _ := computeLongRun(m, w, m.FirstActions())
			expected := floats.Dot(m.Initial, gain)
			if math.Abs(m.Sense.Signed(r.Return)-expected)+math.Abs(r.Measures["reward"]-expected) > 1e-9 {
				t.Errorf("seed %d, outcome %d: return %v and measure %v, expected %v",
					seed, w, r.Return, r.Measures, expected)
			}
		}
	}
}

func TestAverageIsTheLimitOfDiscountedValues(t *testing.T) {
	for _, name := range []string{"sparse-2000-1-1", "grid-30-1-1", "stock-12-1-1", "sir-7-1-1"} {
		m := *mdptest.Generate(t, name)
		average := solveOrFail(t, solver.Problem{Model: &m, Average: true}, solver.Options{})
		m.Discount = 1 - 1e-7
		limit := (1 - m.Discount) * solveOrFail(t, solver.Problem{Model: &m}, solver.Options{}).Objective
		if average.Status != solver.Optimal || math.Abs(average.Objective-limit) > 1e-4*m.LargestReward() {
			t.Errorf("%s: the average is %v (%s), and the limit %v", name, average.Objective, average.Status, limit)
		}
	}
}
