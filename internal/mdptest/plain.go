package mdptest

import (
	"math/rand/v2"
	"slices"

	"robustmdp/solver/mdp"
)

// An Action is a pair of a model that a test writes out.
type Action struct {
	Reward float64
	To     map[int]float64 // the probability of each next state
}

// Step is the action that pays a reward and is sure to lead to a state.
func Step(reward float64, to int) Action { return Action{reward, map[int]float64{to: 1}} }

// Plain makes a model with one outcome and a uniform start from the actions of
// each state. A state with none is terminal.
func Plain(discount float64, states ...[]Action) *mdp.Model {
	n := len(states)
	m := &mdp.Model{States: numbered(n), FirstPair: []int32{0}, Discount: discount, Initial: slices.Repeat([]float64{1 / float64(n)}, n)}
	o, most := mdp.Outcome{ID: "0", Weight: 1, FirstArc: []int32{0}}, 0
	for _, actions := range states {
		for a, action := range actions {
			first := len(o.Next)
			for t := range action.To {
				o.Next = append(o.Next, int32(t))
			}
			slices.Sort(o.Next[first:])
			for _, t := range o.Next[first:] {
				o.Prob = append(o.Prob, action.To[int(t)])
			}
			o.FirstArc, o.Reward = append(o.FirstArc, int32(len(o.Next))), append(o.Reward, action.Reward)
			m.PairAction = append(m.PairAction, int32(a))
		}
		m.FirstPair, most = append(m.FirstPair, int32(len(m.PairAction))), max(most, len(actions))
	}
	m.Actions, m.Outcomes = numbered(most), []mdp.Outcome{o}
	return m
}

// Sparse draws a model with one outcome and n states, each with a few actions of
// a few arcs. Between them, the draws mix fast and slowly, fall into separate
// classes, end, pay in few states or in all, and number their states at random.
func Sparse(rng *rand.Rand, n int) *mdp.Model {
	reach, arcs := Pick(rng, 1, 3, 20, n), Pick(rng, 1, 2, 3, 8)
	class, ending, paying := Pick(rng, n, n, n/3+1), Pick(rng, 0, 0, 0.01), Pick(rng, 1, 1, 0.02)
	scale, shift := Pick(rng, 1, 1e-6, 1e290), Pick(rng, 0, -1, -0.5)
	name := rng.Perm(n)
	if rng.IntN(2) == 0 {
		slices.Sort(name)
	}
	states := make([][]Action, n)
	for s := range states {
		if rng.Float64() < ending {
			continue
		}
		low := s / class * class
		for range 1 + rng.IntN(3) {
			action := Action{To: map[int]float64{}}
			for _, p := range distribution(rng, arcs) {
				action.To[name[min(max(s-reach+rng.IntN(2*reach+1), low), low+class-1, n-1)]] += p
			}
			if rng.Float64() < paying {
				action.Reward = scale * (shift + rng.Float64())
			}
			states[name[s]] = append(states[name[s]], action)
		}
	}
	return Plain(Pick(rng, 0, 0.5, 0.9, 0.99, 0.9999, 0.999999), states...)
}
