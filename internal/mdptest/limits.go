package mdptest

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// AddMeasure gives each arc a new measure, by its outcome and pair.
func AddMeasure(m *mdp.Model, name string, amount func(w, pair int) float64) {
	m.Measures = append(m.Measures, name)
	for w := range m.Outcomes {
		o := &m.Outcomes[w]
		var byArc []float64
		for pair := range o.Reward {
			next, _ := o.Arcs(pair)
			byArc = append(byArc, slices.Repeat([]float64{amount(w, pair)}, len(next))...)
		}
		o.Measures = append(o.Measures, byArc)
	}
}

// AddLimits gives a model one to three measures with limits, which may bind, be met exactly by some
// policy, or be infeasible.
func AddLimits(rng *rand.Rand, m *mdp.Model) {
	for k := range Pick(rng, 1, 1, 2, 3) {
		name, scale, isCoarse := "m"+strconv.Itoa(k), Pick(rng, 1, 1, 1e-4, 1e6, -1), rng.IntN(2) == 0
		AddMeasure(m, name, func(_, pair int) float64 {
			if isCoarse {
				return scale * float64((int(m.PairAction[pair])+k)%3)
			}
			return scale * rng.Float64()
		})
		policy := m.FirstActions()
		for s := range policy {
			if first, end := m.Pairs(s); first < end {
				policy[s] += int32(rng.IntN(end - first))
			}
		}
		total := ComputeMeasure(m, k, policy)
		if math.Abs(total) < 1e-12*math.Abs(scale) {
			total = 0
		}
		total *= Pick(rng, 1, 0.9, 1.1, 0.5)
		low, high := total-math.Abs(total)/10, total+math.Abs(total)/10
		m.Limits = append(m.Limits, Pick(rng,
			mdp.Limit{Measure: name, Max: &total}, mdp.Limit{Measure: name, Max: &total},
			mdp.Limit{Measure: name, Min: &total}, mdp.Limit{Measure: name, Min: &low, Max: &high}))
	}
}

// ComputeMeasure gives the mean total of a measure that [AddMeasure] added.
func ComputeMeasure(m *mdp.Model, measure int, policy mdp.Policy) float64 {
	measured := *m
	measured.Outcomes = slices.Clone(m.Outcomes)
	for w := range measured.Outcomes {
		o := &measured.Outcomes[w]
		o.Reward = make([]float64, m.NumPairs())
		for pair := range o.Reward {
			o.Reward[pair] = o.Measures[measure][o.FirstArc[pair]]
		}
	}
	return floats.Dot(m.Weights(), Returns(&measured, policy))
}

// IsFeasible reports whether a policy meets the model's limits, to rounding.
func IsFeasible(m *mdp.Model, policy mdp.Policy) bool {
	return !slices.ContainsFunc(m.Limits, func(limit mdp.Limit) bool {
		k := slices.Index(m.Measures, limit.Measure)
		total, largest := ComputeMeasure(m, k, policy), floats.Norm(m.Outcomes[0].Measures[k], math.Inf(1))
		slack := 1e-10*math.Abs(total) + 1e-12*largest
		return limit.Min != nil && total < *limit.Min-slack || limit.Max != nil && total > *limit.Max+slack
	})
}

// FindFeasibleOptimum is [Optimum] over the policies that meet the limits, or −Inf if none does.
func FindFeasibleOptimum(m *mdp.Model, c risk.Criterion) float64 {
	best := math.Inf(-1)
	for policy := range Policies(m) {
		if objective := Objective(m, c, policy); objective > best && IsFeasible(m, policy) {
			best = objective
		}
	}
	return best
}
