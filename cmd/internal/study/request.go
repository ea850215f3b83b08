package study

import (
	"context"

	"robustmdp/internal/budget"
	"robustmdp/solver"
)

// A Detail says how much a study computes beyond its result.
type Detail int

// Each level includes those before it.
const (
	ResultOnly  Detail = iota // for CSV and JSON
	Comparisons               // for text: other policies
	Report                    // for a page: trajectories, neighbouring candidates and the value of information
)

// A Request is a case, and how to work on it.
type Request struct {
	Case
	Options solver.Options
	Detail  Detail
	// HasTimeLimit says that the user set Options.TimeLimit. Only then may a section be omitted for time.
	HasTimeLimit bool
	// OnPhase, if not nil, receives the name of each phase after the first as it begins.
	OnPhase func(name string)
}

func (r Request) beginPhase(name string) {
	if r.OnPhase != nil {
		r.OnPhase(name)
	}
}

// newSectionContext returns the context of the work that follows the result. Call it before the work starts.
func (r Request) newSectionContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.HasTimeLimit {
		return budget.New(r.Options.TimeLimit).WithAllowance(ctx)
	}
	return context.WithCancel(ctx)
}

// A Section is a part of a report that needs work of its own. Its failure never fails the command.
type Section[T any] struct {
	Value *T    // nil if the section does not apply, was not requested or has failed
	Err   error // why it has failed
}

func newSection[T any](value *T, err error) Section[T] {
	if err != nil {
		return Section[T]{Err: err}
	}
	return Section[T]{Value: value}
}
