// Package sweep schedules the solves of many attitudes to risk on one model, so
// that some of them prove the others. Everything here is in rewards.
package sweep

import (
	"context"

	"robustmdp/internal/parallel"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/risk"
)

// A Solver is what a sweep needs of the backend.
type Solver struct {
	Weights []float64
	Gap     float64
	Steps   float64 // the effective number, over which rounding adds up
	Threads int
	Serial  bool // one solve at a time
	// Exact lets cells prove each other. The rectangular optimum is not convex, a
	// heuristic would end elsewhere than it does alone, and the MILP is there to
	// check the search.
	Exact bool

	// Solve may be given a policy to start from.
	Solve func(ctx context.Context, c risk.Criterion, start *audit.Verified, threads int) (*audit.Verified, error)
	// Polish gives a policy that a bound proves the pass that ends a search. The proof
	// says nothing of the states that are seldom or never visited, and their best
	// actions depend on the criterion too.
	Polish func(
		ctx context.Context, known *audit.Verified, c risk.Criterion, bound float64, threads int,
	) (*audit.Verified, error)
}

// Proven reports whether a verified result's gap is closed.
func (s *Solver) Proven(f *audit.Verified) bool { return f.Gap() <= s.Gap }

// share runs n tasks, and divides the threads among those that run at once.
// Once ctx has ended it begins none but the first.
func (s *Solver) share(ctx context.Context, n int, body func(i, threads int) error) error {
	atOnce := max(1, min(n, s.Threads))
	if s.Serial {
		atOnce = 1
	}
	return parallel.Try(atOnce, n, func(i int) error {
		if i > 0 && ctx.Err() != nil {
			return nil //nolint:nilerr // the caller goes on with the tasks that were done
		}
		return body(i, s.Threads/atOnce)
	})
}

// restate gives a verified result's policy under another criterion and bound.
func (s *Solver) restate(f *audit.Verified, c risk.Criterion, bound float64, stopped error) *audit.Verified {
	objective, _ := c.Over(s.Weights).Mix(f.Returns)
	bound = max(bound, objective)
	return &audit.Verified{Criterion: c, Evaluation: f.Evaluation, Objective: objective, Bound: bound, Stopped: stopped}
}

// rename gives a verified result under a criterion with the same essence.
func rename(f *audit.Verified, c risk.Criterion) *audit.Verified {
	named := *f
	named.Criterion = c
	return &named
}
