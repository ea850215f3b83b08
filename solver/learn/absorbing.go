package learn

import (
	"robustmdp/internal/graph"
	"robustmdp/solver/mdp"
)

// AbsorbingSet finds the states in which a model with one outcome can be caught
// for good: the parts of its graph that no action leaves, terminal states too.
// If every state can reach every other, that is all of them.
func AbsorbingSet(m *mdp.Model) []bool {
	o, absorbing := &m.Outcomes[0], make([]bool, m.NumStates())
	var possible []int32
	successors := func(s int) []int32 {
		first, end := m.Pairs(s)
		possible = o.Successors(possible[:0], first, end)
		return possible
	}
	for _, set := range graph.New(m.NumStates(), successors).Closed() {
		for _, s := range set {
			absorbing[s] = true
		}
	}
	return absorbing
}

// CheckClosed reports a way out of a set of states, in a model with one outcome.
func CheckClosed(m *mdp.Model, set []bool) error {
	if len(set) != m.NumStates() {
		return invalid("the absorbing set has %d marks, for %d states", len(set), m.NumStates())
	}
	for s, inside := range set {
		for pair, end := m.Pairs(s); inside && pair < end; pair++ {
			next, prob := m.Outcomes[0].Arcs(pair)
			for i, t := range next {
				if !set[t] && prob[i] > 0 {
					return invalid("the absorbing set is not closed: action %q leads from state %q out to %q; add that state, or leave the set to be found",
						m.Actions.Name(int(m.PairAction[pair])), m.States.Name(s), m.States.Name(int(t)))
				}
			}
		}
	}
	return nil
}
