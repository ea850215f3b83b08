package exact

import (
	"cmp"
	"context"
	"errors"
	"math"

	"robustmdp/internal/budget"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/transform"
	"robustmdp/solver/mdp"
	"robustmdp/solver/rectangular"
	"robustmdp/solver/risk"
)

// An evaluator evaluates plans under one criterion.
type evaluator struct {
	*problem
	criterion risk.Criterion
	threads   int
	budget    budget.Budget
	// allowApproximation prefers a result on time, with proven errors, to an exact one that is late.
	allowApproximation bool
}

// newEvaluator starts the request's time limit.
func (p *problem) newEvaluator(c risk.Criterion, threads int) *evaluator {
	c.UseVaR = p.Risk.UseVaR
	return &evaluator{problem: p, criterion: c, threads: threads, budget: budget.New(p.TimeLimit)}
}

// An answer is a method's solution, with what the method already knows of its value.
type answer struct {
	mdp.Solution
	worstCase   *rectangular.Value // against nature; its Error is +Inf if there was no time to find it
	returns     []float64          // of the plan, or nil
	alternative *scoredPlan        // nil, or a plan that may be better, and is no worse than the mean model's
}

// verify evaluates an answer, with a policy table if asked, and validates its bound.
func (e *evaluator) verify(ctx context.Context, a answer, withTable bool) (*audit.Verified, error) {
	request := audit.Request{
		Model: e.centred, Plan: a.Plan, Horizon: getPlanHorizon(a.Plan, e.horizon), Threads: e.threads,
		Constant: e.constant, Values: a.Values, Chain: a.Chain, LongRun: a.LongRun, Returns: a.returns,
		AllowApproximation: e.allowApproximation, Due: e.budget.EvaluationDue(),
	}
	if withTable {
		request.Table = &table{model: e.Model, horizon: request.Horizon, isMixed: a.Plan.Mixed != nil}
	}
	if err := e.objective.evaluate(ctx, e, &a, &request); err != nil {
		return nil, backend.WrapInvalidInput(err)
	}
	evaluation, err := request.Run(ctx)
	if err != nil {
		return nil, backend.WrapInvalidInput(err)
	}
	evaluation.Shift = e.objective.getUnits(e.problem).shift
	v := e.applyCriterion(evaluation)
	if worst := a.worstCase; worst != nil && math.IsInf(worst.Error, 1) { // the static objective is the estimate
		low, high := audit.TrivialRange(e.centred, request.Horizon)
		v.Error = max(high-v.Objective, v.Objective-low, math.SmallestNonzeroFloat64)
	} else if worst != nil {
		v.Objective, v.Error = worst.Objective, worst.Error
	}
	v.ConstraintTotals, err = e.centred.ComputeConstraintTotals(ctx, a.Plan, request.Horizon, e.threads)
	if err != nil {
		return nil, backend.WrapInvalidInput(err)
	}
	v.Violation, v.Prices = e.centred.SumViolations(v.ConstraintTotals), a.Prices
	e.setBound(v, a.Solution)
	v.Seconds = e.budget.Elapsed().Seconds()
	return v, nil
}

// applyCriterion gives an evaluation its objective.
func (e *evaluator) applyCriterion(evaluation *audit.Evaluation) *audit.Verified {
	v := &audit.Verified{Criterion: e.criterion, Evaluation: evaluation}
	v.SetObjective(e.Model.Weights())
	return v
}

// setBound takes a claimed bound if it is valid and, unless that closes the gap, no looser than the trivial one.
func (e *evaluator) setBound(v *audit.Verified, claim mdp.Solution) {
	if v.Bound = claim.Bound; v.Violation > 0 { // an infeasible plan is no test of it
		return
	}
	if v.Bound = v.ValidateBound(v.Objective-v.Error, claim); v.Gap() <= e.Gap {
		return
	}
	_, stateCount := e.Model.Stage(max(0, e.horizon.Steps-1))
	canEnd := transform.Ends(e.Model, stateCount) || e.horizon.Steps == 0 && e.Model.Discount == 1
	trivial := audit.TrivialBound(e.centred, e.criterion, e.horizon, canEnd)
	if e.Objective == backend.Regret {
		trivial = min(trivial, 0)
	}
	v.Bound = max(v.Objective-v.Error, min(v.Bound, trivial))
}

// A scoredPlan has its objective, which is −Inf if it is infeasible or there was no time to find it.
type scoredPlan struct {
	mdp.Plan
	objective float64
	returns   []float64 // nil against nature
}

// score is the part of [evaluator.verify] that ranks a plan: it needs no visits.
func (e *evaluator) score(ctx context.Context, plan mdp.Plan) (*scoredPlan, error) {
	a, h := answer{Plan: plan}, getPlanHorizon(plan, e.horizon)
	if err := e.objective.evaluate(ctx, e, &a, &audit.Request{Horizon: h}); err != nil {
		return nil, err
	}
	if a.worstCase != nil {
		return &scoredPlan{Plan: plan, objective: a.worstCase.Objective - a.worstCase.Error}, nil
	}
	returns, err := e.centred.ReturnsOver(ctx, plan, h, audit.Threads(e.centred, h, e.threads))
	if err != nil {
		return nil, err
	}
	objective, _ := e.criterion.Over(e.Model.Weights()).Mix(returns)
	violation, err := e.centred.ComputeViolation(ctx, plan, h, e.threads)
	if violation > 0 {
		objective = math.Inf(-1)
	}
	return &scoredPlan{plan, objective, returns}, err
}

// findBest gives the last of the best plans whose totals are bounded, or nil. With no time to
// evaluate any, it gives the first.
func (e *evaluator) findBest(ctx context.Context, plans []mdp.Plan) (best *scoredPlan, err error) {
	for _, plan := range plans {
		scored, err := e.score(ctx, plan)
		_, isUnbounded := errors.AsType[*mdp.UnboundedError](err)
		switch {
		case isUnbounded:
		case err != nil && ctx.Err() != nil:
			return cmp.Or(best, &scoredPlan{Plan: plan, objective: math.Inf(-1)}), nil //nolint:nilerr // a timeout
		case err != nil:
			return nil, backend.WrapInvalidInput(err)
		case best == nil || scored.objective >= best.objective:
			best = scored
		}
	}
	return best, nil
}
