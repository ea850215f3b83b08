package mdp

import "robustmdp/internal/graph"

// Reachable marks the states that the start can lead to in some outcome, under
// a policy or, if that is nil, under any actions.
func (m *Model) Reachable(policy Policy) []bool {
	var starts, successors []int32
	for s, p := range m.Initial {
		if p > 0 {
			starts = append(starts, int32(s))
		}
	}
	reached, shared := make([]bool, m.NumStates()), m.SharesArcs()
	graph.Search(nil, reached, starts, func(state int32) []int32 {
		first, end := m.Pairs(int(state))
		if policy != nil && first < end {
			first, end = int(policy[state]), int(policy[state])+1
		}
		successors = successors[:0]
		for w := range m.Outcomes {
			before, o := len(successors), &m.Outcomes[w]
			if successors = o.Successors(successors, first, end); shared && len(successors)-before == int(o.FirstArc[end]-o.FirstArc[first]) {
				break // the other outcomes have no further arcs
			}
		}
		return successors
	})
	return reached
}
