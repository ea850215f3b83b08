package dp

import (
	"math"

	"robustmdp/internal/graph"
)

// outward lists the states that can lead to the roots, each after one it leads to.
// It looks at every action only if the policy's own leave some state out.
func (p *planner) outward(roots []int32) (order []int32) {
	n := len(p.policy)
	for _, successors := range []func(int) []int32{p.successorsTaken, p.successors} {
		if len(order) < n {
			order = graph.Outward(n, successors, roots)
		}
	}
	return order
}

func (p *planner) successors(state int) []int32 {
	first, end := p.Pairs(state)
	return p.Next[p.FirstArc[first]:p.FirstArc[end]]
}

func (p *planner) successorsTaken(state int) []int32 {
	if p.Terminal(state) {
		return nil
	}
	next, _ := p.Arcs(int(p.policy[state]))
	return next
}

// propagate guesses the way to some good states, whose values it takes as given.
// Working outward from them, it gives each state the action that is best if a
// step to a state not yet seen is as good as staying put, unless the state's
// value is higher already. Policy iteration would need a round for every few
// steps of the way.
func (p *planner) propagate(roots []int32) {
	seen := make([]bool, len(p.policy))
	for i, s := range p.outward(roots) {
		if i >= len(roots) {
			p.aim(int(s), seen)
		}
		seen[s] = true
	}
	p.elimination.forget()
}

func (p *planner) aim(state int, seen []bool) {
	for pair, end := p.Pairs(state); pair < end; pair++ {
		next, prob := p.Arcs(pair)
		var sum, away float64
		for i, t := range next {
			if seen[t] {
				sum, away = sum+prob[i]*p.values[t], away+prob[i]
			}
		}
		if v := (p.Reward[pair] + p.Discount*sum) / (1 - p.Discount + p.Discount*away); away > 0 && v > p.values[state] {
			p.policy[state], p.values[state] = int32(pair), v
		}
	}
}

// seekGoals propagates from the best of the states that can be stayed in for ever.
func (p *planner) seekGoals() {
	var goals []int32
	best := math.Inf(-1)
	for s := range p.policy {
		pair, value := p.staying(s)
		if value > best {
			goals, best = goals[:0], value
		}
		if value == best && !math.IsInf(value, -1) {
			goals, p.policy[s] = append(goals, int32(s)), pair
		}
	}
	if len(goals) == 0 {
		return
	}
	floor := -p.LargestReward() / (1 - p.Discount)
	for s := range p.values {
		p.values[s] = floor
	}
	for _, s := range goals {
		p.values[s] = best
	}
	p.propagate(goals)
}

// staying gives the best way to stay in a state for ever, and its value: −∞ if
// there is none.
func (p *planner) staying(state int) (best int32, value float64) {
	if best, value = p.policy[state], math.Inf(-1); p.Terminal(state) {
		return best, 0
	}
	for pair, end := p.Pairs(state); pair < end; pair++ {
		if next, _ := p.Arcs(pair); len(next) == 1 && int(next[0]) == state && p.Reward[pair]/(1-p.Discount) > value {
			best, value = int32(pair), p.Reward[pair]/(1-p.Discount)
		}
	}
	return best, value
}
