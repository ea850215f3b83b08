// Package transform turns a model into another in which policies earn the same,
// so that a method need know only one kind.
package transform

import "robustmdp/solver/mdp"

// Restrict gives the model that has only the kept pairs, in their order. A state
// with none becomes terminal.
func Restrict(m *mdp.Model, kept []bool) *mdp.Model {
	small := *m
	small.FirstPair, small.PairAction = make([]int32, 1, len(m.FirstPair)), nil
	var pairs []int
	for state := range m.NumStates() {
		for pair, end := m.Pairs(state); pair < end; pair++ {
			if kept[pair] {
				pairs, small.PairAction = append(pairs, pair), append(small.PairAction, m.PairAction[pair])
			}
		}
		small.FirstPair = append(small.FirstPair, int32(len(pairs)))
	}
	if len(pairs) == m.NumPairs() {
		return m
	}
	small.Outcomes = make([]mdp.Outcome, len(m.Outcomes))
	for w := range m.Outcomes {
		o := &m.Outcomes[w]
		into := o.Empty(len(pairs), len(o.Next))
		for _, pair := range pairs {
			next, prob := o.Arcs(pair)
			into.Next, into.Prob = append(into.Next, next...), append(into.Prob, prob...)
			into.EndPair(o.Reward[pair])
			into.CopyConstraints(o, pair, 1)
		}
		small.Outcomes[w] = into
	}
	return &small
}
