package exact

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats/scalar"

	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
	"robustmdp/solver/rulesearch"
)

const (
	// candidateTieTolerance keeps rounding from deciding between candidates that differ only in
	// states that they never reach.
	candidateTieTolerance = backend.MinGap / 10

	// Explore samples exploredCount distant candidates, each with about exploredRuns runs.
	exploredCount, exploredRuns = 24, 2000
)

// enumerateCandidates evaluates every candidate of the rule, the best for the mean model first, and
// gives the best that meets the limits or else the nearest to them.
func enumerateCandidates(ctx context.Context, r *run, _ mdp.Settings) (answer, error) {
	c := r.cache.candidates
	order, objectives := c.sortByMeanModel(ctx, r.evaluator), make([]float64, len(c.list))
	stopAt := func(i int, err error) (answer, error) {
		if ctx.Err() != nil {
			err = nil // the best so far is the result
		}
		return answer{Plan: c.getPlan(i), Bound: math.Inf(1)}, err
	}
	best := order[0]
	for _, i := range order {
		var err error
		if objectives[i], err = c.computeObjective(ctx, r.evaluator, i); err != nil {
			return stopAt(best, err)
		}
		if objectives[i] > objectives[best] {
			best = i
		}
	}
	slices.Sort(order)
	slices.SortStableFunc(order, func(x, y int) int {
		if scalar.EqualWithinRel(objectives[x], objectives[y], candidateTieTolerance) {
			return 0
		}
		return cmp.Compare(objectives[y], objectives[x])
	})
	nearest, minViolation := order[0], math.Inf(1)
	for _, i := range order {
		violation, err := estimateViolation(ctx, r.problem, c.getPlan(i))
		if err != nil {
			return stopAt(nearest, err)
		}
		if violation < minViolation {
			nearest, minViolation = i, violation
		}
		if minViolation == 0 {
			break
		}
	}
	if minViolation > 0 && r.Model.Limits != nil {
		return answer{Plan: c.getPlan(nearest), Bound: math.Inf(-1)}, nil
	}
	return answer{Plan: c.getPlan(nearest), Bound: objectives[nearest]}, nil
}

// hasSimulatedLimits reports whether any measure of a spec has a limit.
func hasSimulatedLimits(p backend.Problem) bool {
	hasLimit := func(m population.Measure) bool { return m.Limit != nil }
	return p.Epidemic != nil && slices.ContainsFunc(p.Epidemic.Measures, hasLimit)
}

// estimateViolation is the most that a measure's mean plus its error exceeds its limit by, as a share of it.
func estimateViolation(ctx context.Context, p *problem, plan mdp.Plan) (violation float64, err error) {
	if !hasSimulatedLimits(p.Problem) {
		return p.centred.ComputeViolation(ctx, plan, p.horizon, p.Threads)
	}
	request := p.Request
	request.Seed = ^request.Seed // the reported figures come from other runs
	study, err := simulateMeasures(ctx, request, p.horizon, plan)
	if err != nil {
		return 0, err
	}
	for k, estimate := range study.Measures(0) {
		if limit := p.Epidemic.Measures[k].Limit; limit != nil {
			violation = max(violation, (estimate.Mean+estimate.Error-*limit)/cmp.Or(math.Abs(*limit), 1))
		}
	}
	return violation, nil
}

// addChoice names the candidate that a result's plan is.
func addChoice(ctx context.Context, p *problem, r *backend.Result) {
	policy := r.Plan.Policy
	if policy == nil {
		policy = r.Plan.Steps[0]
	}
	chosen := p.cache.candidates.list[p.cache.candidates.findIndex(policy)]
	count, _ := rulesearch.CountCandidates(p.Rule) // they have been listed
	r.Choice = &backend.Choice{
		Thresholds: chosen.Rule.Values(), Rules: count, Rule: chosen.Rule,
		ThresholdRemarks: rulesearch.ListTableRemarks(ctx, p.Rule, chosen, p.Model, p.Epidemic),
	}
	if !hasSimulatedLimits(p.Problem) || r.Status != backend.Optimal && r.Status != backend.Unproven {
		return
	}
	r.Status, r.Bound, r.Gap = backend.Sampled, -math.MaxFloat64, math.MaxFloat64
	for _, m := range p.Epidemic.Measures {
		if m.Limit != nil && r.Measures[m.Name].Mean > *m.Limit {
			r.Status = backend.Infeasible
		}
	}
}

// solveWithoutRule gives the best table that a short search finds, or nil.
func (r *run) solveWithoutRule(ctx context.Context, ruled *audit.Verified) *backend.BestTable {
	p := *r.problem
	p.Rule, p.Method, p.TimeLimit, p.starts = nil, backend.Auto, r.budget.ReferenceLimit(), []mdp.Plan{ruled.Plan}
	var err error
	if p.Method, err = chooseMethod(&p); err != nil || p.TimeLimit <= 0 || ctx.Err() != nil {
		return nil
	}
	unrestricted := p.newRun(r.criterion, r.threads)
	unrestricted.allowApproximation = r.allowApproximation
	best, err := unrestricted.solve(ctx)
	if err != nil { // a failed comparison must not discard the result
		return nil
	}
	return &backend.BestTable{
		Status:    p.getStatus(best),
		Objective: p.objective.getUnits(&p).convert(best.Objective),
		Loss:      max(0, best.Objective-ruled.Objective),
	}
}

// Explore evaluates a sample of the candidates exactly, and simulates their measures.
func (b *Backend) Explore(ctx context.Context, chosen *rule.Rule) (*rule.Exploration, error) {
	b.request.Runs = 1 + exploredRuns/b.request.NumOutcomes()
	if err := b.prepare(ctx); err != nil {
		return nil, err
	}
	e := b.problem.newEvaluator(b.request.Risk, b.request.Threads)
	return rulesearch.Explore(e.Rule, chosen, exploredCount, func(rules []*rule.Rule) (trials []rule.Trial, err error) {
		trials = make([]rule.Trial, len(rules))
		for i := 0; i < len(rules) && err == nil; i++ {
			trials[i], err = tryCandidate(ctx, e, rules[i])
		}
		return trials, err
	})
}

func tryCandidate(ctx context.Context, e *evaluator, candidate *rule.Rule) (rule.Trial, error) {
	plan, err := backend.Policy{Rule: candidate}.Table(ctx, e.Model, e.Epidemic)
	if err != nil {
		return rule.Trial{}, err
	}
	objective, err := e.cache.candidates.computeObjective(ctx, e, e.cache.candidates.findIndex(plan.Policy))
	trial := rule.Trial{Thresholds: candidate.Values(), Objective: e.objective.getUnits(e.problem).convert(objective)}
	if err != nil || !hasSimulatedMeasures(e.Problem) {
		return trial, err
	}
	figures, err := e.cache.measures.get(ctx, e.Request, plan, e.horizon)
	for _, m := range e.Epidemic.Measures {
		trial.Measures = append(trial.Measures, figures.byName[m.Name].Mean)
	}
	return trial, err
}
