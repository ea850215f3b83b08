// Package budget divides a time limit among the phases of a computation. Every share, reserve and
// overrun is defined here, so that they can be read together.
//
// A [Budget] is a limit with its start time. Below the function that creates one, the context's
// deadline carries it, and [WithShare] and [WithGrace] derive the contexts of the phases.
package budget

import (
	"context"
	"math"
	"time"
)

// A Budget is a time limit that started at a known time.
type Budget struct {
	Start time.Time
	Limit time.Duration
	// IsSoft gives every comparison some time, however much has been spent.
	IsSoft bool
}

// New starts a budget now.
func New(limit time.Duration) Budget { return Budget{Start: time.Now(), Limit: limit} }

// Elapsed is the time since the start.
func (b Budget) Elapsed() time.Duration { return time.Since(b.Start) }

// Deadline is when the limit expires.
func (b Budget) Deadline() time.Time { return b.Start.Add(b.Limit) }

// WithLimit gives a context that ends at the deadline.
func (b Budget) WithLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, b.Deadline())
}

// WithReserve gives a context that ends early enough to leave reserve, at most [MaxReserve] of
// the limit, for evaluating the result.
func (b Budget) WithReserve(ctx context.Context, reserve time.Duration) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, b.Deadline().Add(-min(reserve, MaxReserve.Of(b.Limit))))
}

// getOverrunDeadline is when an evaluation that may be approximated is cancelled. It then has
// [StopGrace] to return.
func (b Budget) getOverrunDeadline() time.Time {
	return b.Deadline().Add(overrunShare.Of(b.Limit) + StartGrace)
}

// EvaluationDue is when such an evaluation should have finished, with some of its grace to spare.
func (b Budget) EvaluationDue() time.Time { return b.getOverrunDeadline().Add(StopGrace / 2) }

// WithOverrun gives a context that ends [StopGrace] after the overrun deadline or after ctx.
func (b Budget) WithOverrun(ctx context.Context) (context.Context, context.CancelFunc) {
	limited, cancelLimited := context.WithDeadline(ctx, b.getOverrunDeadline())
	extended, cancelExtended := WithGrace(limited, StopGrace)
	return extended, func() {
		cancelExtended()
		cancelLimited()
	}
}

// Allowance is the limit plus the time that comparisons with the result may add.
func (b Budget) Allowance() time.Duration {
	limit := min(b.Limit, math.MaxInt64/4) // leaves room to add without overflow
	return limit + allowanceShare.Of(limit) + allowanceExtra
}

// WithAllowance gives a context that ends when the allowance expires.
func (b Budget) WithAllowance(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, b.Start.Add(b.Allowance()))
}

// ComparisonLimit is the time limit of the next comparison: half of what is left of the
// allowance. Unless the budget is soft, it is at most 0 when nothing is left.
func (b Budget) ComparisonLimit() time.Duration {
	limit := (b.Allowance() - b.Elapsed()) / 2
	if b.IsSoft {
		return max(limit, allowanceShare.Of(b.Limit)+allowanceExtra)
	}
	return limit
}

// SearchComparisonLimit is [Budget.ComparisonLimit] for a branch and bound, which finds its policy
// early and could spend any time on the proof. It is capped by a multiple of the elapsed time.
func (b Budget) SearchComparisonLimit() time.Duration {
	return min(b.ComparisonLimit(), 2*(allowanceExtra+b.Elapsed()))
}

// ReferenceLimit is the time limit of the unrestricted search that a rule is compared with.
func (b Budget) ReferenceLimit() time.Duration {
	return min(b.ComparisonLimit(), allowanceExtra+b.Elapsed()/2)
}
