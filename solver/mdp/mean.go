package mdp

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Mean gives the model whose one outcome is the weighted mean of m's: each
// step follows an outcome drawn afresh. Every arc pays its pair's reward and
// measures, unless m has one outcome already.
func (m *Model) Mean() *Model {
	if len(m.Outcomes) == 1 {
		return m
	}
	weights, single := m.Weights(), *m
	single.Outcomes = []Outcome{m.Blend(weights)}
	mean := &single.Outcomes[0]
	mean.ID = "mean"
	for i := range m.Measures {
		byArc := make([]float64, 0, len(mean.Next))
		for pair := range m.NumPairs() {
			amount := 0.0
			for w, weight := range weights {
				amount += weight * m.Outcomes[w].Expect(pair, m.Outcomes[w].Measures[i])
			}
			for range mean.FirstArc[pair+1] - mean.FirstArc[pair] {
				byArc = append(byArc, amount)
			}
		}
		mean.Measures = append(mean.Measures, byArc)
	}
	return &single
}

// Blend gives the outcome in which each step follows one of m's, drawn by the given weights.
func (m *Model) Blend(weights []float64) Outcome {
	first := &m.Outcomes[0]
	if !m.SharesArcs() {
		return m.BlendRows(m.NumPairs(), func(pair int, add func(w, pair int, share float64)) {
			for w, weight := range weights {
				add(w, pair, weight)
			}
		})
	}
	blend := Outcome{Weight: 1, FirstArc: first.FirstArc, Next: first.Next, Prob: make([]float64, len(first.Next)), Reward: make([]float64, m.NumPairs())}
	for w, weight := range weights {
		if weight > 0 {
			floats.AddScaled(blend.Prob, weight, m.Outcomes[w].Prob)
			floats.AddScaled(blend.Reward, weight, m.Outcomes[w].Reward)
		}
	}
	return blend
}

// SharesArcs reports whether all outcomes hold their arcs in the same memory, as
// those of a spec do, and those of a table that have the same.
func (m *Model) SharesArcs() bool {
	first := &m.Outcomes[0]
	return len(first.Next) > 0 && !slices.ContainsFunc(m.Outcomes, func(o Outcome) bool { return &o.Next[0] != &first.Next[0] || &o.FirstArc[0] != &first.FirstArc[0] })
}

// BlendRows makes an outcome with n pairs. For each, parts adds shares of m's pairs.
func (m *Model) BlendRows(n int, parts func(row int, add func(w, pair int, share float64))) Outcome {
	blend, reward, first := (&Outcome{Weight: 1}).Empty(n, 0), 0.0, 0
	arcTo := make([]int, m.NumStates()) // one more than the last arc made to each state
	add := func(w, pair int, share float64) {
		if share == 0 {
			return
		}
		reward += share * m.Outcomes[w].Reward[pair]
		next, prob := m.Outcomes[w].Arcs(pair)
		for i, t := range next {
			if arcTo[t] <= first {
				blend.Next, blend.Prob = append(blend.Next, t), append(blend.Prob, 0)
				arcTo[t] = len(blend.Next)
			}
			blend.Prob[arcTo[t]-1] += share * prob[i]
		}
	}
	for row := range n {
		reward, first = 0, len(blend.Next)
		parts(row, add)
		blend.EndPair(reward)
	}
	return blend
}
