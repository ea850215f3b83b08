package mdp

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/graph"
	"robustmdp/internal/kernel"
	"robustmdp/internal/linear"
	"robustmdp/internal/parallel"
)

var (
	// ErrOverflow says that a value or a number of visits is beyond floating point.
	ErrOverflow = linear.ErrOverflow

	// ErrTooSlow says that a chain runs too long for iteration to be accurate,
	// and is too large for exact elimination.
	ErrTooSlow = linear.ErrTooSlow
)

// An UnboundedError says that, at discount 1, a total has no finite value.
type UnboundedError struct {
	State string // the id of a state on the cycle
}

func (e *UnboundedError) Error() string {
	return fmt.Sprintf("the total at discount 1 is unbounded: state %q is on a cycle that gains or loses for ever; "+
		"use a discount below 1 or a horizon, or make the cycle end", e.State)
}

// A Chain is the Markov chain that a stationary plan makes of one outcome.
// Its methods share work, so only one goroutine may call them at a time.
//
// It is stored as the chain of jumps from one state to another. With
// leave(s) = 1 − γ·P(s|s), the values solve
//
//	v(s) = r(s)/leave(s) + Σ_{t≠s} γ·P(t|s)/leave(s) · v(t).
//
// Computing leave as a sum, 1 − γ + γ·Σ_{t≠s} P(t|s), keeps the smallest
// probabilities from being lost.
type Chain struct {
	Threads int // goroutines to use on a large chain; results do not depend on it

	model   *Model
	outcome *Outcome
	plan    Plan
	taken   Policy // the pairs in jumps, where the plan is a Policy

	built         bool // jumps belongs to this outcome
	jumps         linear.System
	leave, reward []float64 // reward is that of a whole stay
	endless       []int32   // at discount 1, the states on closed cycles that pay something
}

// Chain gives the chain of a plan without Steps in outcome w. If the caller
// changes the plan's Policy in place, the chain follows at its next use, and
// keeps what work it can.
func (m *Model) Chain(w int, plan Plan) *Chain {
	return &Chain{model: m, outcome: &m.Outcomes[w], plan: plan}
}

// Chains calls use with the chain of a plan in each outcome, on up to threads
// goroutines, and gives the error of the first outcome to have one. A chain
// lasts only for its call, so that the next can reuse its memory.
func (m *Model) Chains(plan Plan, threads int, use func(w int, c *Chain) error) error {
	outcomes := len(m.Outcomes)
	shares := min(max(threads, 1), outcomes)
	return parallel.Try(threads, shares, func(share int) error {
		c := &Chain{Threads: threads / shares, model: m, plan: plan}
		for w := share * outcomes / shares; w < (share+1)*outcomes/shares; w++ {
			c.outcome, c.built = &m.Outcomes[w], false
			if err := use(w, c); err != nil {
				return err
			}
		}
		return nil
	})
}

// Values turns v from a guess into each state's expected total reward. Every
// state's equation holds to the rounding of its own terms.
//
// At discount 1 a closed set of states that pays nothing is worth 0, and one
// that pays anything gives an [*UnboundedError].
func (c *Chain) Values(ctx context.Context, v []float64) error { return c.Estimate(ctx, v, 0) }

// Estimate is like [Chain.Values], but may stop as soon as no state's equation
// is out by more than slack.
func (c *Chain) Estimate(ctx context.Context, v []float64, slack float64) error {
	if c.update(); len(c.endless) > 0 {
		return c.unbounded(c.endless[0])
	}
	return c.jumps.Solve(ctx, c.reward, v, slack)
}

// Occupancy turns d from a guess into each state's expected discounted number
// of visits, from an initial distribution. In a large chain the errors add up to
// at most 1e-6 of the visits, so a far smaller entry has no correct digits.
//
// A terminal state counts once, on entry. At discount 1 so does a closed set
// that pays nothing, and reaching any other gives an [*UnboundedError].
func (c *Chain) Occupancy(ctx context.Context, initial, d []float64) error {
	if err := c.ends(initial); err != nil {
		return err
	}
	floats.Mul(d, c.leave)
	err := c.jumps.SolveTransposed(ctx, initial, d)
	floats.Div(d, c.leave)
	return err
}

// Fundamental sets n to some columns of (I − γP)⁻¹: for each state in turn, the
// visits from it to each of the targets, padded with zeros to a multiple of 8. It
// needs a discount below 1. It gives the multiplications that a column took, or
// [ErrTooSlow] if the elimination behind them all would take more than budget.
func (c *Chain) Fundamental(ctx context.Context, targets []int, n []float64, budget float64) (work int, err error) {
	c.update()
	width := kernel.Pad(len(targets))
	n = n[:len(c.leave)*width]
	clear(n)
	for i, s := range targets {
		n[s*width+i] = 1 / c.leave[s]
	}
	return c.jumps.SolveBlock(ctx, n, width, budget)
}

// TryEstimate is like [Chain.Estimate], but gives up and reports false if the chain
// mixes too slowly for plain iteration. It needs a discount below 1.
func (c *Chain) TryEstimate(ctx context.Context, v []float64, slack float64) bool {
	c.update()
	return c.jumps.Iterate(ctx, c.reward, v, slack)
}

// Totals is like [Chain.Values], but an endless cycle is an error only if initial
// can lead to it. Any other state that can gets the value −Inf, which stands for
// a total with no limit.
func (c *Chain) Totals(ctx context.Context, initial, v []float64) error {
	if err := c.ends(initial); err != nil {
		return err
	}
	err := c.jumps.Solve(ctx, c.reward, v, 0)
	if len(c.endless) > 0 {
		for _, s := range graph.Reversed(len(v), len(v), c.jumps.Next).Search(nil, make([]bool, len(v)), c.endless...) {
			v[s] = math.Inf(-1)
		}
	}
	return err
}

// ends updates the chain, and fails if initial can lead to an endless cycle.
func (c *Chain) ends(initial []float64) error {
	if c.update(); len(c.endless) == 0 {
		return nil
	}
	reached := c.jumps.Graph().Reached(func(s int) bool { return initial[s] > 0 })
	for _, s := range c.endless {
		if reached[s] {
			return c.unbounded(s)
		}
	}
	return nil
}

func (c *Chain) unbounded(s int32) error { return &UnboundedError{State: c.model.States.IDs[s]} }

// update brings the rows into line with the plan.
func (c *Chain) update() {
	n := c.model.NumStates()
	if c.leave == nil {
		both := make([]float64, 2*n)
		c.leave, c.reward = both[:n], both[n:]
	}
	if !c.built {
		c.jumps.Reset(n, c.room)
	}
	c.jumps.Threads, c.jumps.LeastStop = c.Threads, 1-c.model.Discount
	changes := 0
	for s, pair := range c.taken {
		if pair != c.plan.Policy[s] {
			changes++
		}
	}
	if c.built && changes == 0 {
		return
	}
	if c.Threads > 1 {
		parallel.Ranges(c.Threads, n, c.setRows)
	} else {
		c.setRows(0, n) // spares a tiny chain the cost of a closure
	}
	c.built, c.taken = true, append(c.taken[:0], c.plan.Policy...)
	c.jumps.Changed(changes)
	if c.model.Discount == 1 {
		c.endClosedSets()
	}
}

// setRows sets the rows in a range that may have changed.
func (c *Chain) setRows(first, end int) {
	for s := first; s < end; s++ {
		if !c.built || c.model.Discount == 1 || c.plan.Policy[s] != c.taken[s] {
			c.setRow(s)
		}
	}
}

// room gives the most arcs that a state's row can come to have.
func (c *Chain) room(s int) int {
	arcs := c.outcome.FirstArc[c.model.FirstPair[s] : c.model.FirstPair[s+1]+1]
	if c.plan.Policy == nil {
		return int(arcs[len(arcs)-1] - arcs[0])
	}
	var most int32
	for i := 1; i < len(arcs); i++ {
		most = max(most, arcs[i]-arcs[i-1])
	}
	return int(most)
}

func (c *Chain) setRow(s int) {
	next, prob := c.jumps.Space(s)
	entries, reward, away := 0, 0.0, 0.0
	for pair, share := range c.plan.Choices(c.model, 0, s) {
		added, sum := c.outcome.moves(s, pair, share*c.model.Discount, next[entries:], prob[entries:])
		entries, reward, away = entries+added, reward+share*c.outcome.Reward[pair], away+sum
	}
	stop := 1 - c.model.Discount
	if stop+away == 0 || c.model.Terminal(s) {
		stop = 1
	}
	leave := stop + away
	stays := 1 / leave
	for i := range prob[:entries] {
		prob[i] *= stays
	}
	c.leave[s], c.reward[s] = leave, reward*stays
	c.jumps.Set(s, entries, stop*stays)
}

// moves copies a share of a pair's arcs to other states, and gives their number
// and their sum.
func (o *Outcome) moves(state, pair int, share float64, next []int32, prob []float64) (count int, sum float64) {
	to, p := o.Arcs(pair)
	for i, t := range to {
		if p := share * p[i]; p > 0 && int(t) != state {
			next[count], prob[count] = t, p
			count, sum = count+1, sum+p
		}
	}
	return count, sum
}

// endClosedSets makes every state of a closed set terminal, and notes the sets
// that paid something. What is left stops with probability 1.
func (c *Chain) endClosedSets() {
	c.endless = nil
	for _, set := range c.jumps.Graph().Closed() {
		if slices.ContainsFunc(set, c.pays) {
			c.endless = append(c.endless, set...)
		}
		for _, s := range set {
			c.leave[s], c.reward[s] = 1, 0
			c.jumps.Set(int(s), 0, 1)
		}
	}
}

func (c *Chain) pays(s int32) bool {
	for pair := range c.plan.Choices(c.model, 0, int(s)) {
		if c.outcome.Reward[pair] != 0 {
			return true
		}
	}
	return false
}
