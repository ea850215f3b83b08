package mdptest

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// Policies yields every policy of a model.
func Policies(m *mdp.Model) iter.Seq[mdp.Policy] {
	return func(yield func(mdp.Policy) bool) {
		first := m.FirstActions()
		for policy := slices.Clone(first); yield(slices.Clone(policy)); {
			s := 0
			for ; s < len(policy) && (m.Terminal(s) || policy[s]+1 == m.FirstPair[s+1]); s++ {
				policy[s] = first[s]
			}
			if s == len(policy) {
				return
			}
			policy[s]++
		}
	}
}

// Values solves (I − γP)v = r densely, for a discount below 1.
func Values(m *mdp.Model, w int, policy mdp.Policy) []float64 {
	n := m.NumStates()
	system, rewards := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
	for s, pair := range policy {
		system.Set(s, s, 1)
		if pair == mdp.NoPair {
			continue
		}
		rewards.SetVec(s, m.Outcomes[w].Reward[pair])
		next, prob := m.Outcomes[w].Arcs(int(pair))
		for i, t := range next {
			system.Set(s, int(t), system.At(s, int(t))-m.Discount*prob[i])
		}
	}
	var values mat.VecDense
	if err := values.SolveVec(system, rewards); err != nil {
		panic(err)
	}
	return values.RawVector().Data
}

// Returns gives a policy's return in each outcome, as a reward.
func Returns(m *mdp.Model, policy mdp.Policy) []float64 {
	returns := make([]float64, len(m.Outcomes))
	for w := range returns {
		returns[w] = floats.Dot(m.Initial, Values(m, w, policy))
	}
	return returns
}

// Objective gives a policy's soft-robust objective, as a reward.
func Objective(m *mdp.Model, c risk.Criterion, policy mdp.Policy) float64 {
	value, _ := c.Over(m.Weights()).Mix(Returns(m, policy))
	return value
}

// Optimum gives the highest objective of any policy, as a reward.
func Optimum(m *mdp.Model, c risk.Criterion) float64 {
	best := math.Inf(-1)
	for policy := range Policies(m) {
		best = max(best, Objective(m, c, policy))
	}
	return best
}

// Rounding is a generous allowance for floating-point error in a value of m.
func Rounding(m *mdp.Model) float64 { return 1e-11 * m.LargestReward() / (1 - m.Discount) }
