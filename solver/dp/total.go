package dp

import (
	"context"
	"slices"

	"robustmdp/internal/graph"
	"robustmdp/solver/mdp"
)

// At discount 1 a policy counts only if it ends: with probability 1 it reaches
// a terminal state, or comes to rest in a closed set that pays nothing.
//
// Policy iteration starts from a policy that ends, and that rests wherever it
// can. Values only rise, so v ≥ 0 in those states from then on. If a strict
// improvement closes a new cycle, the mean reward round it is the mean
// advantage, which is positive, so the optimum is unbounded. Otherwise the new
// policy ends too. When nothing improves, any policy has v ≥ E[rewards so far +
// v where it is], and if it ends the last term is at least 0. So v is optimal.

// A reachability answers questions about where pairs can lead, whatever the odds.
type reachability struct {
	*planner
	into    graph.Graph // from a state to the pairs that can lead to it
	state   []int32     // of each pair
	settled []bool      // the policy is known to be able to end from here
	scratch []int32
}

func (p *planner) newReachability() *reachability {
	r := &reachability{planner: p, state: make([]int32, p.NumPairs()), settled: make([]bool, p.NumStates())}
	for s := range r.settled {
		for pair, end := p.Pairs(s); pair < end; pair++ {
			r.state[pair] = int32(s)
		}
	}
	r.into = graph.Reversed(p.NumPairs(), p.NumStates(), func(pair int) []int32 {
		r.scratch = r.Successors(r.scratch[:0], pair, pair+1)
		return r.scratch
	})
	return r
}

// start sets a policy that ends from every state that can. From any other, every
// policy is caught in a cycle that pays, which evaluation reports.
func (r *reachability) start() {
	all := slices.Repeat([]bool{true}, r.NumPairs())
	r.settle(r.resting(func(int) bool { return true }), all, nil, func(state int) (best int) {
		most := 0.0
		for pair, end := r.Pairs(state); pair < end; pair++ {
			if chance := r.chanceToSettle(pair); chance > most {
				best, most = pair, chance
			}
		}
		return best
	})
}

// earn sets a policy of tied pairs that earns the values, with each state's
// first such pair unless that would keep it from ending.
func (r *reachability) earn(t ties) {
	firstToSettle := func(state int) int {
		pair := int(t.first[state])
		for !t.tied[pair] || r.chanceToSettle(pair) == 0 {
			pair++
		}
		return pair
	}
	for _, onlyFirst := range []bool{true, false} {
		r.settle(r.resting(func(pair int) bool {
			s := r.state[pair]
			return t.tied[pair] && r.values[s] <= 0 && (!onlyFirst || int(t.first[s]) == pair)
		}), t.tied, t.first, firstToSettle)
	}
}

func (r *reachability) chanceToSettle(pair int) (chance float64) {
	next, prob := r.Arcs(pair)
	for i, t := range next {
		if r.settled[t] {
			chance += prob[i]
		}
	}
	return chance
}

// settle gives the states that can rest their first way to do so, and then works
// back from them and the terminal states along allowed pairs. A state takes its
// preferred pair if that can lead to a settled state. Only when none can does
// the state that has waited longest pick another.
func (r *reachability) settle(rests, allowed []bool, preferred mdp.Policy, pick func(state int) int) {
	var fresh, waiting []int32
	take := func(s int32, pair int) {
		if !r.settled[s] {
			r.policy[s], r.settled[s], fresh = int32(pair), true, append(fresh, s)
		}
	}
	for s := range r.settled {
		if first, end := r.Pairs(s); first == end {
			take(int32(s), mdp.NoPair)
		} else if i := slices.Index(rests[first:end], true); i >= 0 {
			take(int32(s), first+i)
		}
	}
	waits := make([]bool, len(r.settled))
	for i := 0; i < len(fresh) || len(waiting) > 0; {
		if i == len(fresh) {
			if s := waiting[0]; !r.settled[s] {
				take(s, pick(int(s)))
			}
			waiting = waiting[1:]
			continue
		}
		for _, pair := range r.into.From(fresh[i]) {
			if s := r.state[pair]; preferred != nil && preferred[s] == pair {
				take(s, int(pair))
			} else if allowed[pair] && !waits[s] {
				waits[s], waiting = true, append(waiting, s)
			}
		}
		i++
	}
}

// resting marks the allowed pairs from which one can go on paying nothing.
func (r *reachability) resting(allowed func(pair int) bool) []bool {
	free := make([]bool, r.NumPairs())
	for pair := range free {
		free[pair] = r.Reward[pair] == 0 && allowed(pair)
	}
	r.prune(free)
	return free
}

// prune unmarks every pair that can lead to a state that has pairs, but none
// left marked.
func (r *reachability) prune(marked []bool) {
	left := make([]int32, len(r.settled))
	for pair, s := range r.state {
		if marked[pair] {
			left[s]++
		}
	}
	var lost []int32
	for s, count := range left {
		if count == 0 && !r.Terminal(s) {
			lost = append(lost, int32(s))
		}
	}
	for i := 0; i < len(lost); i++ {
		for _, pair := range r.into.From(lost[i]) {
			if s := r.state[pair]; marked[pair] {
				marked[pair] = false
				if left[s]--; left[s] == 0 {
					lost = append(lost, s)
				}
			}
		}
	}
}

// cycles marks the allowed pairs that can be taken again and again, using only
// each other: those of the end components. It gives nil if ctx ends first.
func (r *reachability) cycles(ctx context.Context, allowed []bool) []bool {
	marked := slices.Clone(allowed)
	for ctx.Err() == nil {
		r.prune(marked)
		component := graph.New(len(r.settled), func(s int) []int32 {
			r.scratch = r.scratch[:0]
			for pair, end := r.Pairs(s); pair < end; pair++ {
				if marked[pair] {
					r.scratch = r.Successors(r.scratch, pair, pair+1)
				}
			}
			return r.scratch
		}).Components()
		closed := true
		for t, c := range component {
			for _, pair := range r.into.From(int32(t)) {
				if marked[pair] && component[r.state[pair]] != c {
					marked[pair], closed = false, false
				}
			}
		}
		if closed {
			return marked
		}
	}
	return nil
}

// Ending marks the pairs of a model with one outcome after which some policy is
// sure to end. A state with none of them is a trap: its total has no limit.
func Ending(m *mdp.Model) []bool {
	r := newPlanner(m, mdp.Settings{}).newReachability()
	rests, safe := r.resting(func(int) bool { return true }), slices.Repeat([]bool{true}, m.NumPairs())
	for trapped := true; trapped; {
		clear(r.settled)
		r.settle(rests, safe, nil, func(state int) int { return int(m.FirstPair[state]) })
		trapped = false
		for pair, s := range r.state {
			if safe[pair] && !r.settled[s] {
				safe[pair], trapped = false, true
			}
		}
		r.prune(safe)
	}
	return safe
}
