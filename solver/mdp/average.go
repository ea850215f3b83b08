package mdp

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/graph"
	"robustmdp/internal/linear"
	"robustmdp/internal/parallel"
)

const (
	// Power iteration ends at a relative change of limitRounding. It is given up when limitWindow
	// steps in a row do not divide the change by limitProgress, as on a slow or periodic chain.
	limitRounding              = 1e-13
	limitWindow, limitProgress = 8, 8
	// shareRounding takes the place of limitRounding for the shares of time, whose change is a sum.
	shareRounding = 1e-10
	// referenceDiscount gives visits that are near enough to the long run's to choose a reference by.
	referenceDiscount = 1 - 1e-6
	// minIteratedStates is the size below which elimination is as quick, and more accurate.
	minIteratedStates = 500
)

// A LongRun is a plan's chain in one outcome, with no discount. With P* the Cesàro limit of the powers of
// its matrix P, rewards r have the gain g = P*·r, and the bias h with g + h = r + P·h and P*·h = 0
// (Puterman, 1994, section 8.2). A terminal state stays for ever and earns 0.
//
// Each closed class has a reference state, at which the chain is stopped. The stopped chain is transient,
// so its systems can be solved whether or not P is periodic. A class's gain is the reward of a cycle from
// its reference state over the length of that cycle. A large chain with one class is iterated first.
type LongRun struct {
	moves   Outcome // a pair for each state, with no reward
	threads int
	classes [][]int32

	stopped *Chain    // nil until iteration fails
	times   []float64 // the steps from each state to a reference state
}

// LongRun prepares the chain of a plan without Steps in outcome w.
func (m *Model) LongRun(w int, plan Plan, threads int) *LongRun {
	o, n := &m.Outcomes[w], m.NumStates()
	l := &LongRun{moves: o.Empty(n, len(o.Next)/max(1, m.NumPairs())*n+n), threads: threads}
	for s := range n {
		for pair, share := range plan.Choices(m, 0, s) {
			next, prob := o.Arcs(pair)
			for i, t := range next {
				if prob[i] > 0 {
					l.moves.Next, l.moves.Prob = append(l.moves.Next, t), append(l.moves.Prob, share*prob[i])
				}
			}
		}
		if m.Terminal(s) {
			l.moves.Next, l.moves.Prob = append(l.moves.Next, int32(s)), append(l.moves.Prob, 1)
		}
		l.moves.EndPair(0)
	}
	successors := func(s int) []int32 { return l.moves.Next[l.moves.FirstArc[s]:l.moves.FirstArc[s+1]] }
	l.classes = graph.New(n, successors).Closed()
	return l
}

// SelectRewards gives the reward that a plan without Steps takes in each state of outcome w.
func (m *Model) SelectRewards(w int, plan Plan) []float64 {
	rewards := make([]float64, m.NumStates())
	for s := range rewards {
		for pair, share := range plan.Choices(m, 0, s) {
			rewards[s] += share * m.Outcomes[w].Reward[pair]
		}
	}
	return rewards
}

// Solve sets each state's gain, and turns bias from a guess into a solution of g + h = r + P·h. That is
// the bias up to a constant for each class; see [LongRun.Normalize].
func (l *LongRun) Solve(ctx context.Context, rewards, gain, bias []float64) error {
	if l.canIterate() && l.iterateBias(ctx, rewards, gain, bias) {
		return nil
	}
	if err := l.computeGain(ctx, rewards, gain); err != nil {
		return err
	}
	clear(bias)
	return l.solveStopped(ctx, floats.SubTo(make([]float64, len(gain)), rewards, gain), nil, bias)
}

// Normalize subtracts P*·h from a result of [LongRun.Solve], which leaves the bias.
func (l *LongRun) Normalize(ctx context.Context, bias []float64) error {
	limit := make([]float64, len(bias))
	if !l.canIterate() || !l.iterateBias(ctx, bias, limit, make([]float64, len(bias))) {
		if err := l.computeGain(ctx, bias, limit); err != nil {
			return err
		}
	}
	floats.Sub(bias, limit)
	return nil
}

// IsUnichain reports that there is one closed class.
func (l *LongRun) IsUnichain() bool { return len(l.classes) == 1 }

// Distribute sets shares to initial·P*: the long-run share of the time in each state.
func (l *LongRun) Distribute(ctx context.Context, initial, shares []float64) error {
	if l.canIterate() && l.iterateShares(ctx, shares) {
		return nil
	}
	if err := l.stop(ctx); err != nil {
		return err
	}
	arrivals, restart := make([]float64, len(shares)), make([]float64, len(shares))
	if l.IsUnichain() {
		arrivals[l.classes[0][0]] = 1
	} else if err := l.stopped.Occupancy(ctx, initial, arrivals); err != nil {
		return err
	}
	for _, class := range l.classes { // each class's mass makes one cycle, of which each visit is a share
		reference := int(class[0])
		mass := arrivals[reference] / (1 + l.moves.Q(reference, 1, l.times))
		next, prob := l.moves.Arcs(reference)
		for i, t := range next {
			restart[t] += mass * prob[i]
		}
	}
	clear(shares)
	return l.stopped.Occupancy(ctx, restart, shares)
}

func (l *LongRun) canIterate() bool {
	return l.IsUnichain() && l.stopped == nil && len(l.moves.Reward) >= minIteratedStates
}

// iterate repeats a step, which gives its relative change, and reports whether that converged quickly.
func iterate(ctx context.Context, step func() float64) bool {
	for count, earlier := 1, math.Inf(1); ctx.Err() == nil; count++ {
		change := step()
		if change <= limitRounding {
			return true
		}
		if count%limitWindow == 0 {
			if !(change < earlier/limitProgress) {
				return false
			}
			earlier = change
		}
	}
	return false
}

// iterateBias is relative value iteration. The gain lies between the least and the greatest of r + P·h − h.
func (l *LongRun) iterateBias(ctx context.Context, rewards, gain, bias []float64) bool {
	moves, next := l.moves, make([]float64, len(bias))
	moves.Reward = rewards
	return iterate(ctx, func() float64 {
		parallel.Ranges(l.threads, len(next), func(first, end int) { moves.Backups(first, 1, bias, next[first:end]) })
		floats.SubTo(gain, next, bias)
		low, high := floats.Min(gain), floats.Max(gain)
		middle, offset := (low+high)/2, next[l.classes[0][0]]
		for s, x := range next {
			gain[s], bias[s] = middle, x-offset
		}
		return (high - low) / cmp.Or(math.Abs(middle)+linear.Largest(bias), 1)
	})
}

func (l *LongRun) iterateShares(ctx context.Context, shares []float64) bool {
	class, next := l.classes[0], make([]float64, len(shares))
	clear(shares)
	for _, s := range class {
		shares[s] = 1 / float64(len(class))
	}
	return iterate(ctx, func() float64 {
		clear(next)
		for _, s := range class {
			to, prob := l.moves.Arcs(int(s))
			for i, t := range to {
				next[t] += shares[s] * prob[i]
			}
		}
		floats.Scale(1/floats.Sum(next), next)
		change := floats.Distance(next, shares, 1)
		copy(shares, next)
		return change * limitRounding / shareRounding
	})
}

// stop builds the stopped chain. The first state of each class becomes its reference.
func (l *LongRun) stop(ctx context.Context) error {
	if l.stopped != nil {
		return nil
	}
	n := len(l.moves.Reward)
	l.chooseReferences(ctx)
	m := &Model{Discount: 1, FirstPair: make([]int32, n+1), Outcomes: []Outcome{l.moves.Empty(n, len(l.moves.Next))}}
	isReference, o := make([]bool, n), &m.Outcomes[0]
	for _, class := range l.classes {
		isReference[class[0]] = true
	}
	for s := range n {
		if next, prob := l.moves.Arcs(s); !isReference[s] {
			o.Next, o.Prob = append(o.Next, next...), append(o.Prob, prob...)
			o.EndPair(0)
		}
		m.FirstPair[s+1] = int32(len(o.Reward))
	}
	l.stopped, l.times = m.Chain(0, Plan{Policy: m.FirstActions()}), make([]float64, n)
	l.stopped.Threads = l.threads
	l.stopped.update()
	return l.solveStopped(ctx, slices.Repeat([]float64{1}, n), nil, l.times)
}

// chooseReferences moves a much visited state to the front of each class. A rarely visited reference
// would make the cycles long, and the bias a difference of huge numbers.
func (l *LongRun) chooseReferences(ctx context.Context) {
	n := len(l.moves.Reward)
	m := &Model{Discount: referenceDiscount, FirstPair: make([]int32, n+1), Outcomes: []Outcome{l.moves}}
	for s := range m.FirstPair {
		m.FirstPair[s] = int32(s)
	}
	if !slices.ContainsFunc(l.classes, func(class []int32) bool { return len(class) > 1 }) {
		return
	}
	visits, start := make([]float64, n), slices.Repeat([]float64{1 / float64(n)}, n)
	_ = m.Chain(0, Plan{Policy: m.FirstActions()}).Occupancy(ctx, start, visits) // any estimate will do
	byVisits := func(a, b int32) int { return cmp.Compare(visits[a], visits[b]) }
	for _, class := range l.classes {
		best := slices.Index(class, slices.MaxFunc(class, byVisits))
		class[0], class[best] = class[best], class[0]
	}
}

// solveStopped sets x to the total of the rewards until a reference state, plus that class's payoff.
func (l *LongRun) solveStopped(ctx context.Context, rewards, payoffs, x []float64) error {
	side := make([]float64, len(x))
	if rewards != nil {
		floats.DivTo(side, rewards, l.stopped.leave)
	}
	for i, class := range l.classes {
		if side[class[0]] = 0; payoffs != nil {
			side[class[0]] = payoffs[i]
		}
	}
	return l.stopped.jumps.Solve(ctx, side, x, 0)
}

// computeGain sets gain to P*·rewards.
func (l *LongRun) computeGain(ctx context.Context, rewards, gain []float64) error {
	totals, classGains := make([]float64, len(gain)), make([]float64, len(l.classes))
	if err := l.stop(ctx); err != nil {
		return err
	}
	if err := l.solveStopped(ctx, rewards, nil, totals); err != nil {
		return err
	}
	for i, class := range l.classes {
		reference := int(class[0])
		classGains[i] = (rewards[reference] + l.moves.Q(reference, 1, totals)) / (1 + l.moves.Q(reference, 1, l.times))
	}
	for s := range gain {
		gain[s] = classGains[0]
	}
	if floats.Min(classGains) == floats.Max(classGains) {
		return nil
	}
	clear(gain)
	return l.solveStopped(ctx, nil, classGains, gain)
}
