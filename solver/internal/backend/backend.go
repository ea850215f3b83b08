// Package backend is the contract between package solver and the two packages that do its work:
// exact, for tables of states, and sampled, for populations with decisions. Package solver exports
// the problem and result types that are defined here.
package backend

import (
	"context"
	"time"

	"robustmdp/internal/budget"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
)

// A Backend answers one [Request]. It prepares at its first call, and refuses then what it cannot
// do. All figures are in the user's terms.
type Backend interface {
	// Solve finds the best policy under a criterion. When the budget expires or ctx ends, it
	// gives the best so far.
	Solve(ctx context.Context, c risk.Criterion, b budget.Budget) (*Result, error)

	// Evaluate scores policies under the request's criterion, with each one's paired difference
	// from the first.
	Evaluate(ctx context.Context, policies []Policy) ([]*Evaluation, error)

	// SolveOutcomes gives each outcome's own best return, among the policies that are allowed.
	SolveOutcomes(ctx context.Context) ([]float64, error)

	// Explore gives approximate figures of the candidates near a chosen rule, and of some others.
	Explore(ctx context.Context, chosen *rule.Rule) (*rule.Exploration, error)

	// PlanComparison gives the time limit and the runs for each outcome of the next comparison
	// with a result, which was found within b.
	PlanComparison(r *Result, b budget.Budget) (limit time.Duration, runs int)
}

// A Prover is a backend whose bounds under some criteria prove its policies under others.
type Prover interface {
	// Sweep solves only those criteria that known results and their neighbours do not prove.
	// It calls finished, unless that is nil, with each new result.
	Sweep(
		ctx context.Context, criteria []risk.Criterion, known []*Result, finished func(*Result) error,
	) ([]*Result, error)

	// Frontier finds every λ at which the best policy changes, for the request's α. A branch and
	// bound closes searchGap in place of the request's gap.
	Frontier(ctx context.Context, searchGap float64) ([]*Result, error)
}
