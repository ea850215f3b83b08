package transform

import (
	"math"
	"slices"

	"robustmdp/solver/mdp"
)

// nearlyConstant is how close to the highest reward, as a share of it, most states'
// best rewards must be for that to count as a constant added to all.
const nearlyConstant = 0.01

// Centre takes a large constant off every reward, and gives it, or gives m and 0.
// Where nothing ends that changes no policy's rank, and it frees the digits that the
// constant took up. The subtraction is exact for every reward within a factor of 2.
func Centre(m *mdp.Model, h mdp.Horizon) (centred *mdp.Model, constant float64) {
	const sampled = 256
	states := m.NumStates()
	if h.Steps > 0 {
		_, states = m.Stage(h.Steps - 1)
	} else if m.Discount == 1 {
		return m, 0
	}
	var best []float64
	for s := 0; s < states; s += 1 + states/sampled {
		if first, end := m.Pairs(s); first < end {
			best = append(best, slices.Max(m.Outcomes[0].Reward[first:end]))
		}
	}
	slices.Sort(best)
	near := func(top float64) bool { return top-best[len(best)/2] < nearlyConstant*math.Abs(top) }
	if len(best) == 0 || !near(best[len(best)-1]) {
		return m, 0
	}
	constant = math.Inf(-1)
	for w := range m.Outcomes {
		constant = max(constant, slices.Max(m.Outcomes[w].Reward))
	}
	if !near(constant) || Ends(m, states) {
		return m, 0
	}
	return MapRewards(m, func(r float64) float64 { return r - constant }), constant
}

// Ends reports whether any of the first states is terminal.
func Ends(m *mdp.Model, states int) bool {
	for s := range states {
		if m.Terminal(s) {
			return true
		}
	}
	return false
}

// MapRewards gives the model that pays f(r) in place of each reward r.
func MapRewards(m *mdp.Model, f func(reward float64) float64) *mdp.Model {
	mapped := func(rewards []float64) []float64 {
		rewards = slices.Clone(rewards)
		for i, r := range rewards {
			rewards[i] = f(r)
		}
		return rewards
	}
	changed := *m
	changed.Outcomes = slices.Clone(m.Outcomes)
	for w := range changed.Outcomes {
		o := &changed.Outcomes[w]
		o.Reward, o.ArcReward = mapped(o.Reward), mapped(o.ArcReward)
	}
	return &changed
}

// Undiscount gives the model for the long-run average. In continuous time a move pays what accrues
// until the next event, of which there are Rate/Discount in a unit of time, so its reward becomes a rate.
func Undiscount(m *mdp.Model) *mdp.Model {
	undiscounted := *m
	if m.Rate > 0 {
		undiscounted = *MapRewards(m, func(r float64) float64 { return r * m.Moves(1) })
	}
	undiscounted.Discount = 1
	return &undiscounted
}
