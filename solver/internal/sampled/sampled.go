// Package sampled is the backend for populations with decisions. It chooses and evaluates rules by
// simulation, so its figures have confidence intervals and no bounds.
package sampled

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"robustmdp/internal/budget"
	"robustmdp/internal/fault"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
	"robustmdp/solver/rulesearch"
)

const (
	// comparisonRuns, over all outcomes, are enough for figures that are only compared.
	comparisonRuns = 1600
	// comparisonEffort is that of a search whose result is only compared.
	comparisonEffort = 0.3
)

// A Backend implements [backend.Backend].
type Backend struct {
	request backend.Request
	search  *rulesearch.Search // nil until the first call
	heldOut *Backend           // nil until its figures are needed
}

// New gives the backend of a request.
func New(request backend.Request) *Backend { return &Backend{request: request} }

func (b *Backend) prepare(ctx context.Context) (err error) {
	if b.search != nil {
		return nil
	}
	r := b.request
	if err := validate(r); err != nil {
		return err
	}
	if cached, found := r.Cache.(*rulesearch.Search); found {
		b.search = cached.WithOptions(b.getSearchOptions())
		return nil
	}
	if r.Rule == nil {
		return backend.Invalidf("this needs the result of the synthesis, with the search that found it")
	}
	b.search, err = rulesearch.New(ctx, r.Epidemic, r.Rule, b.getSearchOptions())
	return backend.WrapInvalid(err)
}

func (b *Backend) getSearchOptions() rulesearch.Options {
	r := b.request
	o := rulesearch.Options{
		Horizon: r.Duration, Seed: r.Seed, Runs: r.Runs, Threads: r.Threads, Regret: r.Objective == backend.Regret,
	}
	for _, start := range r.Starts {
		if start.Rule != nil {
			o.Starts = append(o.Starts, start)
		}
	}
	if r.IsComparison {
		o.Effort = comparisonEffort
	}
	return o
}

func validate(r backend.Request) error {
	switch {
	case r.Synthesis != nil && r.Objective == backend.Regret:
		return backend.Invalidf("the regret is against a rule's candidates, so a rule cannot be synthesised for it")
	case r.Rule == nil && r.Synthesis == nil:
		return backend.Refusef(fault.NeedsRule, "give one", "there is no rule whose thresholds could be searched")
	case r.Objective != backend.Static && r.Objective != backend.Regret || r.Randomized:
		return backend.Invalidf("a simulated rule takes one action at a time, " +
			"and its objective is the return or the regret over whole outcomes")
	case r.Horizon != 0 || !(r.Duration >= 0):
		return backend.Invalidf("a population with decisions has no steps; give its horizon as a Duration above 0")
	}
	return r.ValidateRuleMethod()
}

// Solve searches the rule's candidates.
func (b *Backend) Solve(ctx context.Context, c risk.Criterion, limit budget.Budget) (*backend.Result, error) {
	ctx, cancel := limit.WithLimit(ctx)
	defer cancel()
	searchCtx, cancel := budget.WithShare(ctx, budget.RuleSearch)
	defer cancel()
	found, err := b.findBest(ctx, searchCtx, c)
	if errors.Is(err, rulesearch.ErrNothingCompared) {
		return nil, fmt.Errorf("%w; raise the time limit, or give a policy to start from", err)
	} else if err != nil {
		return nil, backend.WrapOptimaError(err)
	}
	e := b.newEvaluation(found.Rule, found.Figures)
	if err := b.addHeldOut(ctx, c, []*rule.Rule{found.Rule}, []*backend.Evaluation{e}); err != nil {
		return nil, err
	}
	if err := b.addTestObjectives(ctx, c, found.Synthesis); err != nil {
		return nil, err
	}
	result := backend.NewResult(e, c)
	result.Status, result.Method = backend.GetStatus(found.Stopped, statuses[found.Limits]), backend.RuleSearch
	result.Sense, result.Discount = mdp.Minimize.String(), b.request.Discount()
	result.Choice = &backend.Choice{
		Thresholds: e.Thresholds, Rules: found.CandidateCount, ThresholdRemarks: found.Remarks,
		GivenPolicy: found.Start, Synthesis: found.Synthesis, Rule: found.Rule,
	}
	backend.SetCache(result, b.search)
	if r := b.request; r.Epidemic.Outcomes[0].Start != nil && !r.IsComparison {
		// A few weeks of a few runs are simulated whatever the time.
		options := rule.Options{Horizon: r.Duration, Seed: r.Seed}
		result.Recommendation, err = rule.Recommend(context.WithoutCancel(ctx), r.Epidemic, found.Rule, options)
	}
	return result, backend.WrapInvalidInput(err)
}

// findBest synthesises a rule or searches the request's own. A comparison with a synthesised rule
// only searches the coefficients of its form.
func (b *Backend) findBest(ctx, searchCtx context.Context, c risk.Criterion) (found *rulesearch.Found, err error) {
	r := b.request
	if r.Synthesis == nil || r.Cache != nil {
		if err := b.prepare(ctx); err != nil {
			return nil, err
		}
		return b.search.FindBest(ctx, searchCtx, c)
	}
	if err := validate(r); err != nil {
		return nil, err
	}
	options := b.getSearchOptions()
	found, b.search, err = rulesearch.Synthesize(ctx, searchCtx, r.Epidemic, r.Rule, c, *r.Synthesis, options)
	return found, err
}

// addTestObjectives evaluates the rules of a synthesis, which may be nil, on the held-out outcomes.
func (b *Backend) addTestObjectives(ctx context.Context, c risk.Criterion, synthesis *rulesearch.Synthesis) error {
	if synthesis == nil {
		return nil
	}
	results := []*rulesearch.FeatureResult{synthesis.SpecRule}
	for i := range synthesis.Results {
		results = append(results, &synthesis.Results[i])
	}
	for _, result := range results {
		if result == nil {
			continue
		}
		e := new(backend.Evaluation)
		if err := b.addHeldOut(ctx, c, []*rule.Rule{result.Rule}, []*backend.Evaluation{e}); err != nil {
			return err
		} else if e.Test != nil {
			result.TestObjective = &e.Test.Objective
		}
	}
	return nil
}

var statuses = map[rule.LimitStatus]backend.Status{
	rule.LimitsMet: backend.Sampled, rule.LimitsUndecided: backend.Undecided, rule.LimitsViolated: backend.Infeasible,
}

// Evaluate simulates rules on common random numbers.
func (b *Backend) Evaluate(ctx context.Context, policies []backend.Policy) ([]*backend.Evaluation, error) {
	var rules []*rule.Rule
	for _, policy := range policies {
		if policy.Rule == nil {
			const cause = "a population with decisions has no table of states, so each policy must be a rule"
			return nil, backend.Invalidf(cause)
		}
		rules = append(rules, policy.Rule)
	}
	if b.request.Objective == backend.Regret && b.request.Rule == nil {
		const cause = "a rule's regret is against each outcome's best candidate, and there is no rule with candidates"
		return nil, backend.Refusef(fault.NeedsRule, "give one", cause)
	}
	b.request.Rule, b.request.Method = cmp.Or(b.request.Rule, rules[0]), backend.Auto
	return b.evaluateRules(ctx, b.request.Risk, rules)
}

func (b *Backend) evaluateRules(
	ctx context.Context, c risk.Criterion, rules []*rule.Rule,
) ([]*backend.Evaluation, error) {
	figures, err := b.simulateRules(ctx, c, rules)
	if err != nil {
		return nil, err
	}
	var evaluations []*backend.Evaluation
	for i, f := range figures {
		e := b.newEvaluation(rules[i], f)
		if d := f.Difference; d != nil {
			e.Difference = backend.NewDifference(e, evaluations[0])
			e.Difference.Errors = &backend.Errors{
				ObjectiveError: d.Error, SamplingError: d.SamplingError, Bias: f.Bias - figures[0].Bias,
			}
			for k, change := range d.Measures {
				name := b.request.Epidemic.Measures[k].Name
				e.Difference.Measures[name] = backend.Change{Mean: change.Mean, Error: change.Error}
			}
		}
		evaluations = append(evaluations, e)
	}
	return evaluations, b.addHeldOut(ctx, c, rules, evaluations)
}

// simulateRules prepares a search only for the regret, which needs each outcome's best candidate.
func (b *Backend) simulateRules(ctx context.Context, c risk.Criterion, rules []*rule.Rule) ([]*rule.Figures, error) {
	r := b.request
	if r.Objective == backend.Regret {
		if err := b.prepare(ctx); err != nil {
			return nil, err
		}
		figures, err := b.search.Evaluate(ctx, c, rules...)
		return figures, backend.WrapOptimaError(err)
	}
	if err := validate(r); err != nil {
		return nil, err
	}
	options := rule.Options{Horizon: r.Duration, Seed: r.Seed, Runs: r.Runs, Threads: r.Threads}
	figures, err := rule.Evaluate(ctx, r.Epidemic, c, options, rules...)
	return figures, backend.WrapInvalid(err)
}

// addHeldOut sets each evaluation's Test, if there are held-out outcomes and time for them.
func (b *Backend) addHeldOut(
	ctx context.Context, c risk.Criterion, rules []*rule.Rule, to []*backend.Evaluation,
) error {
	r := b.request
	if r.Epidemic.HeldOut == nil || r.Cache != nil || r.Objective == backend.Regret && ctx.Err() != nil {
		return nil //nolint:nilerr // their own optima would take too long
	}
	if b.heldOut == nil {
		outcomes, err := r.Epidemic.HeldOut()
		if err != nil {
			return err
		}
		r.Epidemic, r.Runs = r.Epidemic.With(outcomes), cmp.Or(r.Runs, countComparisonRuns(len(outcomes)))
		b.heldOut = New(r)
	}
	tests, err := b.heldOut.evaluateRules(ctx, c, rules)
	for i, test := range tests {
		test.Returns, test.Thresholds, to[i].Test = nil, nil, test
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the result is valid without them
	}
	return err
}

func (b *Backend) newEvaluation(r *rule.Rule, f *rule.Figures) *backend.Evaluation {
	model := b.request.Epidemic
	e := &backend.Evaluation{
		Duration: cmp.Or(b.request.Duration, model.Horizon), Summary: f.Summary, Thresholds: r.Values(),
		Measures: backend.NameMeasures(model, f.Measures), MeasuredOver: f.MeasuredOver, Runs: f.Runs,
		UnseenProbability: f.UnseenProbability,
		Errors:            &backend.Errors{ObjectiveError: f.Error, SamplingError: f.SamplingError, Bias: f.Bias},
		Cost:              new(backend.NewMeasure(f.Cost)),
	}
	for i, w := range f.Outcomes {
		o := &model.Outcomes[w]
		e.Returns = append(e.Returns, backend.Return{OutcomeID: o.ID, Weight: o.Weight, Return: f.Costs[i]})
		if f.Regrets != nil {
			e.Goal, e.Returns[i].Regret = backend.Regret, &f.Regrets[i]
		}
	}
	return e
}

// SolveOutcomes gives the cost of each outcome's best candidate.
func (b *Backend) SolveOutcomes(ctx context.Context) ([]float64, error) {
	if err := b.prepare(ctx); err != nil {
		return nil, err
	}
	optima, err := b.search.FindOptima(ctx)
	return optima, backend.WrapOptimaError(err)
}

// Explore simulates a sample of the candidates.
func (b *Backend) Explore(ctx context.Context, chosen *rule.Rule) (*rule.Exploration, error) {
	if err := b.prepare(ctx); err != nil {
		return nil, err
	}
	return b.search.Explore(ctx, b.request.Risk, chosen)
}

// PlanComparison allows no more runs than the result had.
func (b *Backend) PlanComparison(r *backend.Result, spent budget.Budget) (time.Duration, int) {
	outcomeCount := b.request.NumOutcomes()
	return spent.ComparisonLimit(), max(1, min(r.Runs/outcomeCount, countComparisonRuns(outcomeCount)))
}

// countComparisonRuns gives the runs of each outcome.
func countComparisonRuns(outcomeCount int) int { return max(2, comparisonRuns/outcomeCount) }
