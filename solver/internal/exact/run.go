package exact

import (
	"cmp"
	"context"
	"errors"
	"math"

	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/mdp"
	"robustmdp/solver/milp"
	"robustmdp/solver/risk"
)

const (
	// gapShare of the gap is asked of a method, so that rounding in the
	// recomputed objective cannot undo its proof.
	gapShare = 0.999
	// maxMethodCalls limits how often the gap that is asked of a method is tightened.
	maxMethodCalls = 4
)

// A run is one solve of a problem under one criterion.
type run struct {
	*evaluator
	warmStart mdp.Policy // of a neighbouring cell, or nil
	meanPlan  *mdp.Plan  // the mean model's best, once it is known
	progress  func(objective, bound float64)
}

func (p *problem) newRun(c risk.Criterion, threads int) *run {
	return &run{evaluator: p.newEvaluator(c, threads)}
}

// solve calls the method. A method measures its gap against the objective, so where
// the evaluator's scale is smaller, it is called again with a gap to match.
func (r *run) solve(ctx context.Context) (*audit.Verified, error) {
	methodCtx, cancel := r.budget.WithReserve(ctx, estimateReserve(ctx, r.evaluator))
	defer cancel()
	evaluationCtx := context.WithoutCancel(ctx)
	if r.allowApproximation {
		evaluationCtx, cancel = r.budget.WithOverrun(ctx)
		defer cancel()
	}
	settings := mdp.Settings{Gap: r.Gap * gapShare, Threads: r.threads, Start: r.warmStart}
	start, err := r.findBest(evaluationCtx, r.listUsableStarts())
	if err != nil {
		return nil, err
	} else if start != nil {
		settings.Start = start.Policy
	}
	if u := r.objective.getUnits(r.problem); r.progress != nil {
		settings.Progress = func(objective, bound float64) { r.progress(u.convert(objective), u.convert(bound)) }
	}
	var best *audit.Verified
	for range maxMethodCalls {
		found, err := r.callMethod(methodCtx, settings)
		if err != nil {
			return nil, err
		}
		stopped := methodCtx.Err()
		v, err := r.verify(evaluationCtx, found, true)
		if err == nil && v.Gap() > r.Gap {
			v, err = r.applyFallback(evaluationCtx, v, found, start)
		}
		if err != nil {
			return nil, err
		}
		if best == nil || v.Gap() <= best.Gap() {
			best = v
		}
		best.Stopped, best.Seconds = cmp.Or(stopped, ctx.Err()), v.Seconds
		size := math.Abs(v.Objective)
		requiredGap := r.Gap * gapShare * v.Scale(v.Objective) / size
		methodClosed := settings.Closes(v.Objective, found.Bound-(1-gapShare)*settings.Gap*size)
		if v.Gap() <= r.Gap || v.Violation > 0 || stopped != nil || !(requiredGap < settings.Gap) || !methodClosed {
			break
		}
		settings.Gap, settings.Start = requiredGap/2, v.Plan.Policy
	}
	return best, nil
}

func (r *run) callMethod(ctx context.Context, settings mdp.Settings) (answer, error) {
	solve := methods[r.Method].infinite
	if r.horizon.Steps > 0 {
		solve = methods[r.Method].finite
	}
	found, err := solve(ctx, r, settings)
	if errors.Is(err, milp.ErrUnsupported) {
		return found, backend.WrapInvalid(err)
	}
	found.Plan = refineSteps(r.Model, found.Plan)
	return found, backend.WrapInvalidInput(err)
}
