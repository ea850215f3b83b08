package budget

import (
	"context"
	"time"
)

// A Share is a fraction of a duration.
type Share float64

// Shares of the time that is left when a phase starts, for [WithShare].
const (
	// Heuristic is for finding a start or an order for an exact method.
	Heuristic Share = 0.25
	// Pilot is for adapting a calibration's proposal.
	Pilot Share = 0.4
	// RuleSearch is for choosing a rule by simulation. The rest is for evaluating it.
	RuleSearch Share = 0.8
)

// Shares of the whole limit.
const (
	// SolveBeforeInformation is for the solve, when the value of information is to follow it.
	SolveBeforeInformation Share = 0.75
	// SingleOutcomeReserve is kept for evaluating a policy in one outcome, where timing a trial
	// evaluation would cost as much as the real one.
	SingleOutcomeReserve Share = 0.1
	// MaxReserve leaves the method a share of any limit, however long the evaluation takes.
	MaxReserve Share = 0.5

	finishShare    Share = 0.04
	overrunShare   Share = 0.05
	allowanceShare Share = 0.08
)

const (
	// StartGrace lets a method finish the policy that it starts from after its context ends.
	StartGrace = 400 * time.Millisecond
	// StopGrace lets an evaluation return an estimate after its context ends.
	StopGrace = 900 * time.Millisecond
	// MeanModelGrace lets a search solve the mean model, for its first policy.
	MeanModelGrace = 700 * time.Millisecond
	// GameGrace lets a game against nature finish its first evaluation.
	GameGrace = 300 * time.Millisecond
	// ValuesGrace lets dynamic programming evaluate the policy that it has reached.
	ValuesGrace = 200 * time.Millisecond
	// SmallFinishGrace lets the finishing pass run on a small model.
	SmallFinishGrace = 100 * time.Millisecond

	maxFinishGrace = 500 * time.Millisecond
	allowanceExtra = time.Second
)

// FinishGrace is how long a search that is stopped after some time may go on with its finishing pass.
func FinishGrace(elapsed time.Duration) time.Duration {
	return min(maxFinishGrace, finishShare.Of(elapsed))
}

// Of gives the share of a duration.
func (s Share) Of(d time.Duration) time.Duration { return time.Duration(float64(s) * float64(d)) }

// WithShare gives a context that ends after a share of the time left to ctx's deadline. If ctx has
// no deadline, neither has the result.
func WithShare(ctx context.Context, share Share) (context.Context, context.CancelFunc) {
	deadline, isLimited := ctx.Deadline()
	if !isLimited {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, share.Of(time.Until(deadline)))
}

// WithEqualShare is [WithShare] for the first of taskCount remaining tasks, so that time which one
// task leaves unused goes to the later ones.
func WithEqualShare(ctx context.Context, taskCount int) (context.Context, context.CancelFunc) {
	return WithShare(ctx, 1/Share(max(1, taskCount)))
}

// WithGrace gives a context that ends a grace period after ctx does, or after now if ctx has ended.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return extended, func() {
		stop()
		cancel()
	}
}
