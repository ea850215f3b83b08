// Package exact is the backend for tables of states, whether read or compiled from a population.
//
// A request becomes a [problem], which is validated and transformed once. A [run] calls a method on it
// under one criterion. The method returns a plan and claims a bound, and the [evaluator] verifies both:
// every reported figure comes from there. Inside the package figures are rewards, and result.go
// converts them to the user's terms.
package exact

import (
	"context"
	"math"
	"time"

	"robustmdp/internal/budget"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// A Backend implements [backend.Backend] and [backend.Prover].
type Backend struct {
	request backend.Request
	problem *problem // nil until a call needs it
}

// New gives the backend of a request.
func New(request backend.Request) *Backend { return &Backend{request: request} }

// prepare validates the request for solving.
func (b *Backend) prepare(ctx context.Context) (err error) {
	if b.problem == nil {
		b.problem, err = newProblem(ctx, b.request, nil)
	}
	return err
}

// Solve calls the request's method, and verifies its answer.
func (b *Backend) Solve(ctx context.Context, c risk.Criterion, limit budget.Budget) (*backend.Result, error) {
	if err := b.prepare(ctx); err != nil {
		return nil, err
	}
	p := b.problem
	r := p.newRun(c, p.Threads)
	r.budget, r.progress = limit, p.Progress
	r.allowApproximation = p.countWork() >= minTimedWork && p.canBoundErrors()
	verified, err := r.solve(ctx)
	if err != nil {
		return nil, err
	}
	result, err := p.newResult(ctx, verified)
	if err == nil && p.Rule != nil && !p.IsComparison {
		result.BestTable = r.solveWithoutRule(ctx, verified)
	}
	return result, err
}

// Evaluate follows each policy over its own horizon, unless the request has one.
func (b *Backend) Evaluate(ctx context.Context, policies []backend.Policy) ([]*backend.Evaluation, error) {
	var evaluations []*backend.Evaluation
	var verified []*audit.Verified
	for _, policy := range policies {
		plan, err := policy.Table(ctx, b.request.Model, b.request.Epidemic)
		if err != nil {
			return nil, backend.WrapInvalidInput(err)
		}
		p, v, err := verifyPlan(ctx, b.request, plan, math.Inf(1), false)
		if err != nil {
			return nil, err
		}
		e, err := p.newEvaluation(ctx, v)
		if err != nil {
			return nil, err
		}
		if p.Model.Ambiguous() {
			if e.Range, err = computeRange(ctx, p, v); err != nil {
				return nil, err
			}
		}
		if policy.Rule != nil {
			e.Thresholds = policy.Rule.Values()
		}
		evaluations, verified = append(evaluations, e), append(verified, v)
	}
	return evaluations, addMeasuresAndDifferences(ctx, b.request, verified, evaluations)
}

// SolveOutcomes solves each outcome alone.
func (b *Backend) SolveOutcomes(ctx context.Context) ([]float64, error) {
	if err := b.prepare(ctx); err != nil {
		return nil, err
	}
	if b.problem.Model.Limits != nil {
		return nil, errInformationWithLimits
	}
	optima, err := b.problem.solveOutcomes(ctx)
	converted := make([]float64, len(optima))
	for w, optimum := range optima {
		converted[w] = b.problem.getReturnUnits().convert(optimum)
	}
	return converted, err
}

// PlanComparison keeps the request's runs, which only measures use.
func (b *Backend) PlanComparison(_ *backend.Result, spent budget.Budget) (time.Duration, int) {
	return spent.SearchComparisonLimit(), b.request.Runs
}

// Tabulate gives the policy table of a plan.
func Tabulate(ctx context.Context, request backend.Request, plan mdp.Plan) ([]backend.Decision, error) {
	_, v, err := verifyPlan(ctx, request, plan, math.Inf(1), true)
	if err != nil {
		return nil, err
	}
	return v.Table.(*table).getDecisions(), nil
}

// Certify gives the result of a plan that was found elsewhere, with a bound on the objective in
// rewards. It finishes even if ctx has ended, which then shows in the status.
func Certify(ctx context.Context, request backend.Request, plan mdp.Plan, bound float64) (*backend.Result, error) {
	p, v, err := verifyPlan(context.WithoutCancel(ctx), request, plan, bound, true)
	if err != nil {
		return nil, err
	}
	v.Stopped = ctx.Err()
	return p.newResult(ctx, v)
}

func verifyPlan(
	ctx context.Context, request backend.Request, plan mdp.Plan, bound float64, withTable bool,
) (*problem, *audit.Verified, error) {
	if request.Objective != backend.Regret { // only regret depends on which policies are allowed
		request.Rule = nil
	}
	p, err := newProblem(ctx, request, &plan)
	if err != nil {
		return nil, nil, err
	}
	claim := answer{Plan: plan, Bound: bound - p.getReturnUnits().shift}
	v, err := p.newEvaluator(p.Risk, p.Threads).verify(ctx, claim, withTable)
	return p, v, err
}
