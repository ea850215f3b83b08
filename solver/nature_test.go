package solver_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

// iterateCorners is value iteration over both ends of each pair's interval. The pairs have two arcs.
func iterateCorners(m *mdp.Model, policy mdp.Policy, steps int, choose func(float64, float64) float64) float64 {
	o, values := &m.Outcomes[0], make([]float64, m.NumStates())
	for range steps {
		later := slices.Clone(values)
		for s := range values {
			for pair, end := m.Pairs(s); pair < end; pair++ {
				q := func(p float64) float64 {
					return o.Reward[pair] + m.Discount*(p*later[o.Next[2*pair]]+(1-p)*later[o.Next[2*pair+1]])
				}
				value := choose(q(o.Low[2*pair]), q(o.High[2*pair]))
				isBest := pair == int(m.FirstPair[s]) || value > values[s]
				if policy == nil && isBest || policy != nil && pair == int(policy[s]) {
					values[s] = value
				}
			}
		}
	}
	return m.Sense.Signed(floats.Dot(m.Initial, values))
}

func TestBestCaseAgreesWithValueIteration(t *testing.T) {
	for seed := range 200 {
		rng := mdptest.Seeded(seed)
		m := mdptest.Model(rng, mdptest.Size{States: 6, Actions: 3, Outcomes: 1})
		m.Discount, m.FirstPair = mdptest.Pick(rng, 0.5, 0.9, 1), append(m.FirstPair, int32(m.NumPairs()))
		m.States.IDs, m.Initial = append(m.States.IDs, "end"), append(m.Initial, 0)
		o, end, canStay := m.Outcomes[0].Empty(0, 0), int32(m.NumStates()-1), seed%2 == 0
		for range m.NumPairs() {
			low, high, other, reward := 0.4*rng.Float64(), 0.4+0.4*rng.Float64(), rng.Int32N(end+1), rng.NormFloat64()
			if m.Discount == 1 {
				other = end
			}
			if canStay { // nature may keep the process from ending, at no cost
				high, reward = mdptest.Pick(rng, high, 1), -float64(rng.IntN(2))
			}
			o.Next, o.Prob = append(o.Next, rng.Int32N(end), other), append(o.Prob, 0.4, 0.6)
			o.Low, o.High = append(o.Low, low, 1-high), append(o.High, high, 1-low)
			o.EndPair(reward)
		}
		m.Outcomes[0] = o
		p := solver.Problem{Model: m, Nature: solver.BestCase, Horizon: mdptest.Pick(rng, 0, 0, 4)}
		r, steps := solveOrFail(t, p, solver.Options{}), cmp.Or(p.Horizon, 400)
		expected := iterateCorners(m, nil, steps, math.Max)
		if r.Status != solver.Optimal || math.Abs(r.Objective-expected) > 1e-8 {
			t.Errorf("seed %d: %s with %v, expected %v", seed, r.Status, r.Objective, expected)
		}
		e, err := solver.Evaluate(t.Context(), p, mdp.Plan{Policy: m.FirstActions()})
		if err != nil {
			t.Fatal(err)
		}
		if m.Discount == 1 && canStay {
			continue // the worst case may be unbounded
		}
		worst := iterateCorners(m, m.FirstActions(), steps, math.Min)
		best := iterateCorners(m, m.FirstActions(), steps, math.Max)
		if math.Abs(e.Range.Worst-worst)+math.Abs(e.Range.Best-best) > 1e-8 {
			t.Errorf("seed %d: the range is %v, expected %v to %v", seed, *e.Range, worst, best)
		}
	}
}
