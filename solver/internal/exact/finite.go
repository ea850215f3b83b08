package exact

import (
	"context"
	"math"
	"slices"

	"robustmdp/internal/budget"
	"robustmdp/solver/dp"
	"robustmdp/solver/internal/cadp"
	"robustmdp/solver/internal/transform"
	"robustmdp/solver/mdp"
	"robustmdp/solver/robust"
	"robustmdp/solver/robust/local"
)

// maxUnrolledArcs keeps the copies of a model to a few hundred megabytes. The
// search proves nothing at that size.
const maxUnrolledArcs = 20_000_000

func (p *problem) canUnroll() bool {
	return p.Model.Stages != nil || p.Model.NumArcs()*p.horizon.Steps <= maxUnrolledArcs
}

// induct is backward induction.
func induct(ctx context.Context, r *run, settings mdp.Settings) (answer, error) {
	return answer{Solution: dp.Horizon(ctx, r.centred, r.horizon, settings)}, nil
}

// ascend is coordinate ascent from the given plans and from a good stationary policy.
func ascend(ctx context.Context, r *run, settings mdp.Settings) (answer, error) {
	m, h := r.centred, r.horizon
	if r.isCertain() {
		return induct(ctx, r, settings)
	}
	given := slices.DeleteFunc(slices.Clone(r.starts), func(p mdp.Plan) bool { return p.Mixed != nil })
	if settings.Start != nil {
		given = append(given, mdp.Plan{Policy: settings.Start})
	}
	var heuristic []mdp.Plan
	if h.Times != nil || r.countWork() >= minTimedWork {
		if mean := r.solveMeanFirst(ctx); mean != nil {
			heuristic = append(heuristic, *mean)
		}
	}
	if m.Discount < 1 && m.Stages == nil {
		heuristicCtx, cancel := budget.WithShare(ctx, budget.Heuristic)
		stationary, err := local.Improve(heuristicCtx, m, r.criterion, settings.Threads)
		if cancel(); err == nil {
			heuristic = append(heuristic, mdp.Plan{Policy: stationary})
		}
	}
	if h.Times != nil {
		return ascendContinuous(ctx, r, given, heuristic, settings)
	}
	return answer{Solution: cadp.Solve(ctx, m, r.criterion, h.Steps, append(given, heuristic...), settings)}, nil
}

// ascendContinuous starts from the given plans and the best heuristic one. The ascent
// is on an approximation, so that start may be better than its end.
func ascendContinuous(ctx context.Context, r *run, given, heuristic []mdp.Plan, s mdp.Settings) (answer, error) {
	m, h := r.centred, r.horizon
	extendedCtx, cancel := budget.WithGrace(ctx, budget.StopGrace)
	defer cancel()
	start, err := r.findBest(extendedCtx, heuristic)
	if err != nil {
		return answer{}, err
	}
	if start != nil {
		given = append(given, start.Plan)
	}
	found := answer{Solution: cadp.Continuous(ctx, m, r.criterion, h.Times[h.Steps], given, s), alternative: start}
	if found.Plan.Steps == nil && start != nil {
		found.Plan, found.returns = repeatPolicy(m, h, start.Plan), start.returns
	} else if found.Plan.Steps == nil {
		found.Plan = repeatPolicy(m, h, mdp.Plan{Policy: m.FirstActions()})
	}
	return found, nil
}

// searchUnrolled runs the exact search on the unrolled model. Coordinate ascent goes first where it
// applies, and the plan and the bound are no worse than its own. Continuous time cannot be unrolled, so
// there the ascent is all.
func searchUnrolled(ctx context.Context, r *run, settings mdp.Settings) (answer, error) {
	best := answer{Plan: repeatPolicy(r.Model, r.horizon, mdp.Plan{Policy: r.Model.FirstActions()}), Bound: math.Inf(1)}
	if r.isSoftRobust() || r.isCertain() {
		var err error
		best, err = ascend(ctx, r, settings)
		if err != nil || ctx.Err() != nil || r.isCertain() || r.horizon.Times != nil {
			return best, err
		}
		if scored, err := r.score(ctx, best.Plan); err != nil || settings.Closes(scored.objective, best.Bound) {
			return best, nil //nolint:nilerr // the evaluator meets any error again, unless it was ctx's
		}
	}
	unrolled := transform.Unroll(r.centred, r.horizon.Steps)
	settings.Start = unrolled.Policy(best.Plan.Steps)
	found, err := robust.Search(ctx, unrolled.Model, r.criterion, settings)
	if err != nil {
		return best, err
	}
	best.Bound, best.Rounding = min(best.Bound, found.Bound), found.Rounding
	searched := mdp.Plan{Steps: unrolled.Original(found.Plan.Policy)}
	better, err := r.findBest(context.WithoutCancel(ctx), []mdp.Plan{best.Plan, searched})
	if better != nil {
		best.Plan = better.Plan
	}
	return best, err
}
