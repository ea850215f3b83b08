package solver

import (
	"cmp"
	"context"
	"slices"

	"robustmdp/internal/budget"
	"robustmdp/internal/fault"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/risk"
)

// MaxCells is a grid of steps of 0.01 in both λ and α, with room to spare.
const MaxCells = 20_000

// FrontierGap is the search's default gap for a frontier. A piece can go unseen only
// if it never leads its neighbours by this much, so it is far below [DefaultGap].
const FrontierGap = 1e-9

// SweepOptions say how to sweep. The zero value works.
type SweepOptions struct {
	Options // for each cell, the time limit too; Progress is not used

	// Known are results for some of the cells, from an earlier sweep of the
	// same model with the same options. Each is verified again from its plan
	// and its bound, and is solved again only if it has lost its proof.
	Known []*Result

	// Finished, if set, receives each other cell as it ends, one at a time.
	// An error from it ends the sweep.
	Finished func(*Result) error
}

// Sweep solves a problem under each of the criteria, in place of its own, and
// gives the results in their order. Cells that are the same problem are solved
// once, and the search solves only cells that their neighbours do not prove.
// Results with the same policy may share its table.
//
// When ctx ends, a cell that was not begun gets the best policy and bound of
// the others, or is left out if they give none.
func Sweep(ctx context.Context, p Problem, criteria []risk.Criterion, o SweepOptions) ([]*Result, error) {
	criteria = slices.Clone(criteria)
	for i, c := range criteria {
		if err := c.Validate(); err != nil {
			return nil, backend.WrapInvalid(err)
		}
		criteria[i].UseVaR = p.Objective == VaR
	}
	if len(criteria) > MaxCells {
		return nil, backend.NewCellLimitError(len(criteria), MaxCells)
	}
	p.Risk, o.Progress, o.Information = risk.Criterion{}, nil, false
	request, err := backend.NewRequest(p, o.Options)
	if err != nil {
		return nil, err
	}
	b := newBackend(request)
	if prover, canProve := b.(backend.Prover); canProve {
		return prover.Sweep(ctx, criteria, o.Known, o.Finished)
	}
	var results []*Result
	for _, c := range criteria { // in order, so that each cell can reuse the runs of the earlier ones
		isCell := func(r *Result) bool { return r.Criterion() == c && r.Choice != nil }
		if i := slices.IndexFunc(o.Known, isCell); i >= 0 {
			if err := restoreRule(p, o.Known[i]); err != nil {
				return nil, err
			}
			results = append(results, o.Known[i])
			continue
		}
		if ctx.Err() != nil && results != nil {
			continue
		}
		limit := budget.New(request.TimeLimit)
		r, err := b.Solve(ctx, c, limit)
		if err != nil {
			return nil, err
		}
		r.Seconds, results = limit.Elapsed().Seconds(), append(results, r)
		if o.Finished != nil && ctx.Err() == nil {
			if err := o.Finished(r); err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}

// restoreRule sets the rule of a result that was stored without it.
func restoreRule(p Problem, r *Result) (err error) {
	if s := r.Synthesis; s != nil && (s.SpecRule == nil || !s.SpecRule.Kept) {
		r.Rule, err = s.Form.BuildRule()
		return err
	}
	if p.Rule == nil {
		return backend.Invalidf("the known result for lambda %v and alpha %v has no rule", r.Lambda, r.Alpha)
	}
	r.Rule = p.Rule.With(r.Thresholds)
	return nil
}

// Frontier finds every λ at which the best policy changes, for the problem's α.
// It gives a result for each piece, in rising order; Lambda is where the piece
// starts, and the figures are for that λ. A piece is Optimal only if its policy
// is proven best all the way to the next.
//
// The time limit is for each solve. Once one runs out, or ctx ends, Frontier
// returns the pieces of the policies found so far.
func Frontier(ctx context.Context, p Problem, o Options) ([]*Result, error) {
	p.Risk.Lambda, o.Progress, o.Information = 0, nil, false
	request, err := backend.NewRequest(p, o)
	if err != nil {
		return nil, err
	}
	prover, canProve := newBackend(request).(backend.Prover)
	if !canProve || p.Rule != nil {
		const cause = "a frontier is traced over tables, and this problem is one of rules"
		return nil, backend.Refusef(fault.NoFrontier, backend.SweepInstead, cause)
	}
	return prover.Frontier(ctx, max(cmp.Or(o.Gap, FrontierGap), LeastGap))
}
