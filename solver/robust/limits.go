package robust

import (
	"context"
	"slices"

	"robustmdp/internal/budget"
	"robustmdp/solver/mdp"
	"robustmdp/solver/robust/internal/relax"
	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/local"
)

// searchWithinLimits searches a model with constraints. The unconstrained optimum goes first: it
// is cheaper to prove, and is the answer if it is feasible.
func searchWithinLimits(
	ctx context.Context, p *space.Problem, settings mdp.Settings, dense bool,
) (mdp.Solution, error) {
	m, quiet := *p.Model, settings
	m.Constraints, quiet.Progress = nil, nil
	heuristicCtx, cancel := budget.WithShare(ctx, budget.Heuristic)
	found, err := Search(heuristicCtx, &m, p.Criterion, quiet)
	if cancel(); err != nil {
		return found, err
	}
	s := newSearch(p, settings)
	s.settings.Gap, s.upper = max(0, settings.Gap-found.Rounding), found.Bound
	nearest := p.RowsOf(found.Plan.Policy)
	s.incumbent.Offer(p.Verify(context.WithoutCancel(ctx), nearest))
	if settings.Start != nil {
		s.incumbent.Offer(p.Verify(ctx, p.RowsOf(settings.Start)))
	}
	var root *relax.Root
	isOpen := !s.proven() && ctx.Err() == nil
	if isOpen && dense {
		root = relax.SolveRoot(ctx, s.finisher.Pool)
	}
	if root != nil || isOpen && !dense && p.Searchable() {
		first, all := relax.NewLagrangian(p, root), space.AllRows(p.Choices)
		first.Enter(all, p.Threads)
		first.Bound(ctx, slices.Clone(all), 0, space.Lowest) // sets the prices, for the local search
		proposal := first.Propose(ctx, all)
		s.incumbent.Offer(proposal)
		if nearest = proposal.Rows; root != nil {
			s.addWorkers(func() relaxation { return relax.NewLagrangian(p, root) })
		}
		s.upper = s.grow(ctx, s.upper, first)
	}
	if s.incumbent.Objective > space.Lowest {
		nearest = s.incumbent.Rows
	}
	plan := mdp.Plan{Policy: local.FinishUnvisited(ctx, p, p.Policy(nearest))}
	return mdp.Solution{Plan: plan, Bound: s.upper, Rounding: found.Rounding}, nil
}
