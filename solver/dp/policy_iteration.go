package dp

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/linear"
)

const (
	// The share of a round's gain that the next evaluation may leave as its
	// residual. More accuracy is wasted on a policy about to change, but where the
	// chain mixes fast it is cheaper than another look at every action.
	fastForcing, slowForcing = 0.15, 0.25

	// tightening is the least that the slack shrinks by in a round, so that
	// evaluation is exact in the end whatever the policies do.
	tightening = 0.9

	// enough is the relative error in every value at which a policy whose leads
	// are all clear needs no more evaluation. It is under half of clearLead.
	enough = 1e-9

	// manyStates is the size from which the last digits take noticeable time.
	manyStates = 10_000

	// sweepsPerRound cost about as much as a round of policy iteration.
	sweepsPerRound = 4

	// firstPropagation is the number of stalled rounds in a row that call for values to be propagated.
	firstPropagation = 4

	// clearLoss, times the largest value, is a fall in a value that rounding
	// cannot explain.
	clearLoss = 1e-9
)

// iterateLoosely is policy iteration seen as an inexact Newton's method: each
// evaluation leaves a residual in proportion to the last round's gain.
func (p *planner) iterateLoosely(ctx context.Context) error {
	forcing, largest := fastForcing, p.LargestReward()
	if !p.chain.TryEstimate(ctx, p.values, forcing*largest) {
		if forcing = slowForcing; p.Settings.Start == nil && ctx.Err() == nil {
			p.seekGoals()
		}
	}
	slack := forcing * largest
	var pace pace
	for nextPropagation := firstPropagation; slack > valueRounding*linear.Largest(p.values); {
		if err := p.chain.Estimate(ctx, p.values, slack); err != nil {
			return err
		}
		p.report()
		clear(p.switches)
		r := p.improve()
		if r.changes == 0 {
			return p.proveEarly(ctx)
		}
		if stalled := pace.stalled(r); stalled >= nextPropagation {
			p.propagate([]int32{int32(floats.MaxIdx(p.values))})
			nextPropagation *= 2
		} else if stalled > 1 {
			p.sweep()
		}
		slack = min(forcing*r.gain, tightening*slack)
	}
	return nil
}

// proveEarly spares the last digits of the values where nothing hangs on them.
// A residual of (1 − γ)·e leaves every value within e of the policy's own, and
// so every lead within 2e of the true one.
func (p *planner) proveEarly(ctx context.Context) error {
	least := math.Abs(floats.Dot(p.Model.Initial, p.values))
	for s, v := range p.values {
		if v = math.Abs(v); v < least && !p.Terminal(s) {
			least = v
		}
	}
	margin := min(enough, p.Gap/4) * least
	if len(p.values) < manyStates || margin*(1-p.Discount) <= valueRounding*linear.Largest(p.values) {
		return nil
	}
	if err := p.chain.Estimate(ctx, p.values, margin*(1-p.Discount)/2); err != nil {
		return err
	}
	if r := p.improve(); r.changes == 0 && r.close == 0 {
		p.proven = margin
	}
	return nil
}

// iterateExactly is Howard's policy iteration. It ends when no action beats the
// policy's at the policy's own values.
func (p *planner) iterateExactly(ctx context.Context) error {
	clear(p.switches)
	var pace pace
	var before snapshot
	for {
		if err := p.chain.Values(ctx, p.values); err != nil {
			return err
		}
		if before.policy != nil && fell(before.values, p.values) {
			// Only rounding can do this, by making a free cycle look like a gain.
			p.restore(before)
		}
		if p.report(); p.Discount == 1 {
			before = p.snapshot()
		}
		r := p.improve()
		if r.changes == 0 {
			return nil
		}
		if pace.stalled(r) > 0 && p.sweeps {
			p.sweep()
		}
	}
}

// A pace tells when policy iteration has stopped converging like Newton's
// method, as it does while good news travels a few states a round.
type pace struct {
	last  round
	count int
}

// stalled gives the number of rounds in a row, up to r, that have not halved
// either the gain or the number of changes.
func (p *pace) stalled(r round) int {
	if p.count++; p.last.changes == 0 || 2*r.changes <= p.last.changes || 2*r.gain <= p.last.gain {
		p.count = 0
	}
	p.last = r
	return p.count
}

// A snapshot is a policy and its values.
type snapshot struct {
	policy []int32
	values []float64
}

func (p *planner) snapshot() snapshot {
	return snapshot{slices.Clone(p.policy), slices.Clone(p.values)}
}

func (p *planner) restore(s snapshot) {
	copy(p.policy, s.policy)
	copy(p.values, s.values)
	p.elimination.forget()
}

// fell reports whether any value is clearly lower than it was.
func fell(before, after []float64) bool {
	loss := clearLoss * linear.Largest(before)
	for s, v := range after {
		if v < before[s]-loss {
			return true
		}
	}
	return false
}
