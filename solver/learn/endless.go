package learn

import (
	"cmp"
	"slices"

	"robustmdp/internal/graph"
)

// leaveCycles mends a greedy policy at discount 1. There a step that goes round
// for free has as high a Q as the best one, though a policy that only goes round
// earns nothing.
//
// A state is settled if it may stay as it is, or if its action has been seen to
// lead to a settled state. Pairs are allowed one by one, in order of how far their
// Q falls short, and each state takes the first that settles it.
func (c *counter) leaveCycles(q []float64, actions []int) {
	settled, allowed := c.restingStates(q, actions), make([]bool, len(q))
	stateOf, shortfall := make([]int, len(q)), make([]float64, len(q))
	var chosen, others []int32
	for s, action := range actions {
		for pair := c.first[s]; pair < c.first[s+1]; pair++ {
			best := q[int(c.first[s])+action]
			stateOf[pair], shortfall[pair] = s, best-q[pair]
			if int(pair-c.first[s]) == action {
				chosen = append(chosen, pair)
			} else if q[pair] >= 0 || best < 0 { // going round for nothing beats a loss
				others = append(others, pair)
			}
		}
	}
	slices.SortStableFunc(others, func(a, b int32) int { return cmp.Compare(shortfall[a], shortfall[b]) })
	into := graph.Reversed(len(q), len(actions), func(pair int) []int32 { return c.pairs[pair].next })
	for _, pair := range slices.Concat(chosen, others) {
		allowed[pair] = true
		if !slices.ContainsFunc(c.pairs[pair].next, func(next int32) bool { return settled[next] }) {
			continue
		}
		for queue := []int32{pair}; len(queue) > 0; queue = queue[1:] {
			if s := stateOf[queue[0]]; allowed[queue[0]] && !settled[s] {
				settled[s], actions[s] = true, int(queue[0]-c.first[s])
				queue = append(queue, into.From(int32(s))...)
			}
		}
	}
}

// restingStates marks the sets that no sampled step leaves, and those in which
// the policy goes round for free and expects no more than that.
func (c *counter) restingStates(q []float64, actions []int) []bool {
	resting := make([]bool, len(actions))
	successors := func(s int) (next []int32) {
		for _, t := range c.pairs[c.first[s]:c.first[s+1]] {
			next = append(next, t.next...)
		}
		return next
	}
	followed := func(s int) []int32 {
		if actions[s] < 0 {
			return nil
		}
		return c.pairs[int(c.first[s])+actions[s]].next
	}
	restless := func(s int32) bool {
		pair := int(c.first[s]) + actions[s]
		return actions[s] >= 0 && (q[pair] > 0 || c.pairs[pair].squares > 0)
	}
	content := slices.DeleteFunc(graph.New(len(actions), followed).Closed(), func(set []int32) bool { return slices.ContainsFunc(set, restless) })
	for _, set := range append(content, graph.New(len(actions), successors).Closed()...) {
		for _, s := range set {
			resting[s] = true
		}
	}
	return resting
}
