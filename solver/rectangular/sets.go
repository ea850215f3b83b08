package rectangular

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/internal/induction"
	"robustmdp/solver/mdp"
)

// sets is the nature that picks each pair's distribution from intervals or an L1 ball.
//
// Both replies are a sort. Within intervals, start from the lower ends and give the
// rest of the mass to the worst next states first, up to their upper ends (Givan,
// Leach and Dean, 2000). In the ball, the worst next state gains half the budget
// and the best ones lose it (Iyengar, 2005): the same filling, from 0 up to the
// nominal probabilities.
type sets struct {
	given   *mdp.Outcome
	budget  float64
	threads int
	sign    float64 // 1, or −1 for a nature that takes the best case wherever these comments say the worst

	held *mdp.Model // the plain model of nature's last choices
	q    []float64  // by pair
}

func newSets(m *mdp.Model, threads int) *sets {
	n := &sets{given: &m.Outcomes[0], budget: m.L1, threads: threads, sign: 1, held: m.Only(0)}
	n.q = make([]float64, m.NumPairs())
	o := &n.held.Outcomes[0]
	n.held.L1, o.Low, o.High, o.Prob, o.Reward = 0, nil, nil, slices.Clone(o.Prob), slices.Clone(o.Reward)
	return n
}

// A sorter finds worst cases. Each goroutine needs its own.
type sorter struct {
	*sets
	arcs []rankedArc
	prob []float64
}

type rankedArc struct {
	worth float64
	index int
}

// fewArcs is the most for which insertion is the faster sort.
const fewArcs = 32

// dust is mass that rounding in the sum of a row could leave over.
const dust = 1e-15

// fill sets prob to the distribution with the least mean of the arcs' worth, and gives that mean.
func (k *sorter) fill(first int) (mean float64) {
	arcs := k.arcs
	k.prob = slices.Grow(k.prob[:0], len(arcs))[:len(arcs)]
	if len(arcs) > fewArcs {
		slices.SortStableFunc(arcs, func(a, b rankedArc) int { return cmp.Compare(a.worth, b.worth) })
	}
	for i := 1; i < len(arcs); i++ {
		arc, j := arcs[i], i
		for ; j > 0 && arcs[j-1].worth > arc.worth; j-- {
			arcs[j] = arcs[j-1]
		}
		arcs[j] = arc
	}
	prob, high, left, extra := k.prob, k.given.Prob[first:], 1.0, k.budget/2
	if clear(prob); k.given.Low != nil {
		copy(prob, k.given.Low[first:])
		high, left = k.given.High[first:], 1-floats.Sum(prob)
	}
	for _, arc := range arcs {
		if left > dust {
			more := min(left, high[arc.index]+extra-prob[arc.index])
			prob[arc.index], left, extra = prob[arc.index]+more, left-more, 0
		}
		mean += prob[arc.index] * arc.worth
	}
	return mean
}

// reply gives a pair's worst Q. Nature holds the new choice if its Q is below the limit.
func (k *sorter) reply(pair int, later []float64, limit float64) (q float64) {
	o, first := k.given, int(k.given.FirstArc[pair])
	next, _ := o.Arcs(pair)
	k.arcs = slices.Grow(k.arcs[:0], len(next))[:len(next)]
	for i, t := range next {
		k.arcs[i] = rankedArc{k.sign * k.held.Discount * later[t], i}
	}
	if o.ArcReward == nil {
		q = o.Reward[pair]
	} else {
		for i, reward := range o.ArcReward[first:][:len(next)] {
			k.arcs[i].worth += k.sign * reward
		}
	}
	if q += k.sign * k.fill(first); k.sign*q < k.sign*limit {
		k.hold(pair, k.prob)
	}
	return q
}

func (n *sets) hold(pair int, prob []float64) {
	o := &n.held.Outcomes[0]
	if copy(o.Prob[o.FirstArc[pair]:], prob); o.ArcReward != nil {
		o.Reward[pair] = o.Expect(pair, o.ArcReward)
	}
}

// each visits a step's states in parallel, and gives the largest result.
func (n *sets) each(step int, visit func(k *sorter, first, end int) float64) float64 {
	base, end := n.held.Stage(step)
	return slices.Max(parallel.Blocks(n.threads, end-base, func(first, end int) float64 {
		return visit(&sorter{sets: n}, base+first, base+end)
	}))
}

// lower replaces a pair's Q under the held choice by its worst, and gives the fall.
// Nature moves only for a real gain, since at discount 1 a tie might never end.
func (k *sorter) lower(pair int, later []float64) (fall float64) {
	limit := k.q[pair] - k.sign*backupRounding*math.Abs(k.q[pair])
	k.q[pair] = k.reply(pair, later, limit)
	return max(0, k.sign*(limit-k.q[pair]))
}

// optimize sorts only the pairs that could be best: Q under the held choice is at
// least the worst case. No such limit holds for the best case.
func (n *sets) optimize(into mdp.Plan, step int, later, values []float64) {
	m := n.held
	n.each(step, func(k *sorter, first, end int) float64 {
		m.Outcomes[0].Backups(int(m.FirstPair[first]), m.Discount, later, n.q[m.FirstPair[first]:m.FirstPair[end]])
		for s := first; s < end; s++ {
			if top, _ := induction.Choose(m, s, n.q); top != mdp.NoPair {
				k.lower(int(top), later)
				best := n.q[top]
				for pair, stop := m.Pairs(s); pair < stop; pair++ {
					if pair != int(top) && (n.sign < 0 || induction.AsGood(n.q[pair], best)) {
						k.lower(pair, later)
						best = max(best, n.q[pair])
					}
				}
			}
			into.Policy[s], values[s] = induction.Choose(m, s, n.q)
		}
		return 0
	})
}

func (n *sets) follow(plan mdp.Plan, step int, later, values []float64) float64 {
	m := n.held
	return n.each(step, func(k *sorter, first, end int) (loss float64) {
		for s := first; s < end; s++ {
			values[s] = 0
			for pair, share := range plan.Choices(m, step, s) {
				n.q[pair] = m.Outcomes[0].Q(pair, m.Discount, later)
				loss = max(loss, k.lower(pair, later))
				values[s] += share * n.q[pair]
			}
		}
		return loss
	})
}

func (n *sets) chain(plan mdp.Plan) *mdp.Chain {
	chain := n.held.Chain(0, plan)
	chain.Threads = n.threads
	return chain
}

// against makes every pair of a step its worst case.
func (n *sets) against(step int, later []float64) *mdp.Model {
	m := n.held
	n.each(step, func(k *sorter, first, end int) float64 {
		base, stop := int(m.FirstPair[first]), int(m.FirstPair[end])
		m.Outcomes[0].Backups(base, m.Discount, later, n.q[base:stop])
		for pair := base; pair < stop; pair++ {
			k.lower(pair, later)
		}
		return 0
	})
	return m
}

// rest gives nature its first choices at discount 1. Wherever it can keep a plan
// from ever being paid it does, since no single change would find that. Elsewhere
// it takes the nominal distribution.
func (n *sets) rest(ctx context.Context, plan mdp.Plan) {
	m, k := n.held, &sorter{sets: n}
	paid := k.markPaid(ctx, plan)
	for s := range paid {
		for pair := range plan.Choices(m, 0, s) {
			_, prob := n.given.Arcs(pair)
			if !paid[s] && k.avoidsPayment(pair, paid) {
				prob = k.prob
			}
			n.hold(pair, prob)
		}
	}
}

// markPaid marks the states that lead to a reward other than 0, whatever nature does, under
// a plan or, if that is the zero plan, under any.
func (k *sorter) markPaid(ctx context.Context, plan mdp.Plan) []bool {
	m := k.held
	paid := make([]bool, m.NumStates())
	for sweep, changed := 0, true; changed && ctx.Err() == nil; sweep++ {
		changed = false
		for s := range paid {
			if sweep%2 == 0 {
				s = len(paid) - 1 - s
			}
			if !paid[s] && !m.Terminal(s) && !k.canAvoidPayment(plan, s, paid) {
				paid[s], changed = true, true
			}
		}
	}
	return paid
}

func (k *sorter) canAvoidPayment(plan mdp.Plan, state int, paid []bool) bool {
	if plan.Policy == nil && plan.Mixed == nil {
		return k.findUnpaidPair(state, paid) != mdp.NoPair
	}
	for pair := range plan.Choices(k.held, 0, state) {
		if !k.avoidsPayment(pair, paid) {
			return false
		}
	}
	return true
}

func (k *sorter) findUnpaidPair(state int, paid []bool) int32 {
	for pair, end := k.held.Pairs(state); pair < end; pair++ {
		if k.avoidsPayment(pair, paid) {
			return int32(pair)
		}
	}
	return mdp.NoPair
}

// avoidsPayment reports whether nature has a distribution, which it leaves in prob, under which a
// pair pays nothing and leads to no paid state.
func (k *sorter) avoidsPayment(pair int, paid []bool) bool {
	next, _ := k.given.Arcs(pair)
	first := int(k.given.FirstArc[pair])
	k.arcs = k.arcs[:0]
	for i, t := range next {
		if k.arcs = append(k.arcs, rankedArc{index: i}); paid[t] || k.given.ArcPays(pair, first+i) != 0 {
			k.arcs[i].worth = 1
		}
	}
	return k.fill(first) == 0
}
