package exact

import (
	"context"
	"math"
	"slices"

	"robustmdp/internal/budget"
	"robustmdp/solver/dp"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/mdp"
)

// listUsableStarts lists the plans to start from that the method could return.
func (r *run) listUsableStarts() []mdp.Plan {
	isUnusable := func(plan mdp.Plan) bool { return r.Rule != nil || plan.Mixed != nil && !r.Randomized }
	return slices.DeleteFunc(slices.Clone(r.starts), isUnusable)
}

// applyFallback keeps an unproven plan, unless the start or the mean model's best policy is better.
func (r *run) applyFallback(
	ctx context.Context, v *audit.Verified, found answer, start *scoredPlan,
) (*audit.Verified, error) {
	fallback := found.alternative
	if fallback == nil {
		if mean := r.solveMean(ctx); mean != nil && !mean.Equal(v.Plan) {
			fallback, _ = r.findBest(ctx, []mdp.Plan{*mean}) // its failure must not discard the answer
		}
	}
	if fallback == nil || start != nil && !(fallback.objective > start.objective) {
		fallback = start
	}
	toBeat := v.Objective - v.Error
	if v.Violation > 0 {
		toBeat = math.Inf(-1)
	}
	if fallback == nil || !(fallback.objective > toBeat) {
		return v, nil
	}
	plan := refineSteps(r.Model, repeatPolicy(r.Model, r.horizon, fallback.Plan))
	if v.Error == 0 && plan.Equal(v.Plan) {
		return v, nil
	}
	claim := answer{Plan: plan, Bound: found.Bound, Rounding: found.Rounding, returns: fallback.returns}
	return r.verify(ctx, claim, true)
}

// solveMeanFirst is [run.solveMean] for a method to call at its start, so that the fallback
// need not solve it after the time limit.
func (r *run) solveMeanFirst(ctx context.Context) *mdp.Plan {
	ctx, cancel := budget.WithGrace(ctx, budget.StartGrace)
	defer cancel()
	return r.solveMean(ctx)
}

// solveMean gives the best plan for the mean of several outcomes, or nil if there is none to use.
func (r *run) solveMean(ctx context.Context) *mdp.Plan {
	if r.meanPlan != nil || len(r.Model.Outcomes) == 1 || r.Rule != nil || r.Randomized || ctx.Err() != nil {
		return r.meanPlan
	}
	settings := mdp.Settings{Gap: r.Gap, Threads: r.threads}
	if r.horizon.Steps > 0 {
		settings.Gap = math.Inf(1) // in continuous time, the coarsest steps are enough
		r.meanPlan = new(dp.Horizon(ctx, r.centred.Mean(), r.horizon, settings).Plan)
	} else if found, _, err := dp.Solve(ctx, r.getSafe().Mean(), settings); err == nil {
		r.meanPlan = new(r.getSafe().Original(found.Plan))
	}
	return r.meanPlan
}
