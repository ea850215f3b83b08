package solver

import (
	"context"
	"slices"
	"time"

	"robustmdp/internal/budget"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// A Rival is a policy to compare a result with. Its evaluation is nil if there was no time for it.
type Rival struct {
	Policy
	*Evaluation
}

// Rivals are the baselines of a result.
type Rivals struct {
	// Neutral is the result for λ = 0. It is nil if that is the same problem, if a table's limits are
	// not met, or if
	// Unfinished says that there was no time.
	Neutral    *Result
	Unfinished bool
	Judged     *Evaluation // its policy under the problem's own criterion
	Constant   []Rival     // in a population, each action held throughout; the one in force at the start first
	Given      []Rival     // the options' Starts
}

// maxConstantPolicies limits [Rivals] Constant.
const maxConstantPolicies = 8

// FindRivals completes every comparison, unless ctx has a deadline: then it works in the time that the
// result left of the options' Allowance. It gives no error, since that must not discard the result.
func FindRivals(ctx context.Context, p Problem, o Options, r *Result) (rivals Rivals) {
	request, err := newComparisonRequest(p, o, r)
	if err != nil {
		return Rivals{Unfinished: true}
	}
	start := time.Now().Add(-time.Duration(r.Seconds * float64(time.Second)))
	_, hasDeadline := ctx.Deadline()
	spent := budget.Budget{Start: start, Limit: request.TimeLimit, IsSoft: !hasDeadline}
	c := comparer{request: request, result: r, budget: spent}
	if !request.Risk.Neutral() && p.NumOutcomes() > 1 && r.MeetsTableLimits() {
		rivals.Neutral, rivals.Judged = c.solveNeutral(ctx)
		rivals.Unfinished = rivals.Neutral == nil
	}
	for _, policy := range o.Starts {
		rivals.Given = append(rivals.Given, c.evaluate(ctx, policy))
	}
	for _, action := range listConstantActions(p.Epidemic) {
		rivals.Constant = append(rivals.Constant, c.evaluate(ctx, Policy{Name: action, Rule: rule.Always(action)}))
	}
	return rivals
}

// Explore gives approximate figures of the candidates around a result's own, and of some others.
func Explore(ctx context.Context, p Problem, o Options, r *Result) (*rule.Exploration, error) {
	if r.Choice == nil {
		return nil, backend.Invalidf("the result has no rule")
	}
	p.Risk = r.Criterion()
	request, err := newComparisonRequest(p, o, r)
	if err != nil {
		return nil, err
	}
	return newBackend(request).Explore(ctx, r.Rule)
}

// newComparisonRequest gives the request for further work on a result's problem.
func newComparisonRequest(p Problem, o Options, r *Result) (backend.Request, error) {
	o.Starts, o.Start, o.Progress, o.Information = nil, nil, nil, false
	request, err := backend.NewRequest(p, o)
	request.Cache, request.IsComparison = backend.GetCache(r), true
	return request, err
}

// A comparer finds the baselines of one result.
type comparer struct {
	request backend.Request
	result  *Result
	budget  budget.Budget // of the result
}

// planRequest gives the request of the next comparison, and whether there is time for it.
func (c comparer) planRequest(ctx context.Context) (request backend.Request, hasTime bool) {
	request = c.request
	request.TimeLimit, request.Runs = newBackend(request).PlanComparison(c.result, c.budget)
	return request, request.TimeLimit > 0 && ctx.Err() == nil
}

func (c comparer) evaluate(ctx context.Context, policy Policy) Rival {
	request, hasTime := c.planRequest(ctx)
	if !hasTime {
		return Rival{Policy: policy}
	}
	if c.budget.IsSoft {
		request.TimeLimit = c.request.TimeLimit
	} else {
		var cancel context.CancelFunc
		ctx, cancel = budget.New(request.TimeLimit).WithLimit(ctx)
		defer cancel()
	}
	e, _ := evaluatePolicy(ctx, request, policy)
	return Rival{policy, e}
}

// solveNeutral gives the result for λ = 0, and its evaluation under the problem's criterion.
func (c comparer) solveNeutral(ctx context.Context) (*Result, *Evaluation) {
	request, hasTime := c.planRequest(ctx)
	if !hasTime {
		return nil, nil
	}
	request.Risk.Lambda, request.Starts = 0, []Policy{c.result.ChosenPolicy()}
	neutral, err := solveRequest(ctx, request)
	switch {
	case err != nil:
		return nil, nil
	case neutral.Errors == nil:
		e := neutral.Evaluation()
		e.Objective = summarize(e.Returns, e.Goal, request.Sense(), c.request.Risk).Objective
		return neutral, e
	}
	judged := c.evaluate(ctx, neutral.ChosenPolicy()).Evaluation // the errors depend on the criterion
	isWorse := neutral.Mean >= c.result.Mean || judged != nil && judged.Mean >= c.result.Mean
	switch {
	case isWorse && (neutral.Status == TimeLimit || neutral.Status == Interrupted):
		return nil, nil // the search stopped before it reached the result's own mean
	case isWorse || neutral.SamePolicy(c.result) || neutral.Status != Sampled && c.result.Status == Sampled:
		own := *c.result // the result is the best on average too
		own.Lambda, own.Objective = 0, own.Mean
		return &own, c.result.Evaluation()
	}
	return neutral, judged
}

// listConstantActions lists the actions of a population that has a choice, the initial one first.
func listConstantActions(m *population.Model) []string {
	if m == nil || len(m.Actions) < 2 {
		return nil
	}
	actions := m.Actions
	if m.Simulated() {
		initial := m.Decisions.Start
		actions = slices.Concat(actions[initial:initial+1], actions[:initial], actions[initial+1:])
	}
	return actions[:min(len(actions), maxConstantPolicies)]
}
