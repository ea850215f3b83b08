package exact

import (
	"context"
	"math"
	"slices"
	"sync"

	"robustmdp/internal/fault"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/transform"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
)

// maxTotal leaves room to add and subtract a few values without overflow.
const maxTotal = math.MaxFloat64 / 16

// largeWork is the number of arcs from which one solve keeps all threads
// busy, and several at once would only multiply the memory.
const largeWork = 1 << 22

// A problem is a valid request, with all that does not depend on the criterion. Its Method is the
// one that was chosen, and never Auto unless the problem is only for evaluating a plan.
type problem struct {
	backend.Request
	requestedMethod backend.Method
	objective       objective
	horizon         mdp.Horizon
	starts          []mdp.Plan // the answer must be as good as these

	// centred is the model that the methods solve: the user's, less a constant in every reward.
	centred  *mdp.Model
	constant float64

	getSafe       func() transform.Safe
	getDiscounted func() (transform.Discounted, error)
	cache         *cache
}

// A cache holds what later requests on the same problem can reuse.
type cache struct {
	optima     []float64 // of each outcome, in the centred model
	candidates *candidates
	measures   measureCache
}

// newProblem prepares to solve a request or, if plan is not nil, to evaluate that plan, which it
// fits to the horizon.
func newProblem(ctx context.Context, request backend.Request, plan *mdp.Plan) (*problem, error) {
	p := &problem{Request: request, requestedMethod: request.Method, cache: new(cache)}
	if cached, found := request.Cache.(*cache); found {
		p.cache = cached
	}
	if err := p.validate(ctx, plan); err != nil {
		return nil, err
	}
	if p.Average {
		p.centred = transform.Undiscount(p.Model.Constrain())
	} else {
		p.centred, p.constant = transform.Centre(p.Model.Constrain(), p.horizon)
	}
	var err error
	if p.Rule != nil && p.cache.candidates == nil {
		p.cache.candidates, err = listCandidates(ctx, p)
	}
	if err == nil {
		err = p.objective.prepare(ctx, p)
	}
	if err != nil {
		return nil, backend.WrapInvalidInput(err)
	}
	p.getSafe = sync.OnceValue(func() transform.Safe { return transform.AvoidTraps(p.centred) })
	p.getDiscounted = sync.OnceValues(func() (transform.Discounted, error) {
		return transform.Discount(p.getSafe().Model, p.Threads)
	})
	if plan == nil {
		p.Method, err = chooseMethod(p)
	}
	return p, err
}

// validate also sets the objective, the horizon and the starts.
func (p *problem) validate(ctx context.Context, plan *mdp.Plan) (err error) {
	m := p.Model
	if m == nil {
		return backend.Invalidf("the problem has no model with a table of states")
	}
	hasSameID := func(a population.Outcome, b mdp.Outcome) bool { return a.ID == b.ID }
	if p.Epidemic != nil && !slices.EqualFunc(p.Epidemic.Outcomes, m.Outcomes, hasSameID) {
		return backend.Invalidf("the problem's Model and Epidemic have different outcomes; see Problem.Only")
	}
	if err := m.ValidateOn(p.Threads); err != nil {
		return backend.WrapInvalid(err)
	}
	if p.Objective, p.objective, err = chooseObjective(p.Request); err != nil {
		return err
	}
	if p.horizon, err = chooseHorizon(p.Problem, plan); err != nil {
		return err
	}
	largest, span := m.LargestReward(), m.Span(p.horizon, 0)
	if largest > maxTotal || !math.IsInf(span, 1) && largest*span > maxTotal {
		return backend.WrapInvalid(mdp.ErrOverflow)
	}
	if plan != nil {
		return fitPlan(m, p.horizon, plan)
	}
	if p.Rule == nil && p.Epidemic != nil && len(p.Limits) > 0 {
		const cause = "a limit on a spec's measure chooses among a rule's candidates, and there is no rule"
		return backend.Refusef(fault.NeedsRule, "give one", cause)
	}
	p.starts, err = fitStarts(ctx, p.Request, p.horizon)
	return err
}

// isCertain reports that there is one outcome with no limits, and that nature has no choice within it.
func (p *problem) isCertain() bool {
	return len(p.Model.Outcomes) == 1 && !p.Model.Ambiguous() && p.Model.Limits == nil
}

// countWork counts the arcs that one pass over the problem reads.
func (p *problem) countWork() int {
	m, h := p.Model, p.horizon
	switch {
	case m.Stages != nil:
		return m.NumArcs()
	case h.Times != nil:
		return m.NumArcs() * roundUpSteps(m.Moves(h.Times[h.Steps]))
	}
	return m.NumArcs() * max(1, h.Steps)
}
