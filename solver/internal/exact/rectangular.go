package exact

import (
	"cmp"
	"context"
	"math"

	"robustmdp/internal/fault"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/transform"
	"robustmdp/solver/mdp"
	"robustmdp/solver/rectangular"
	"robustmdp/solver/risk"
)

// game is the rectangular objective.
type game struct{ static }

func newRectangularError(feature string) error {
	return backend.Invalidf("%s needs one outcome to hold for all time, and here nature chooses afresh in each state; "+
		"use whole outcomes instead", feature)
}

func (game) prepare(_ context.Context, p *problem) error {
	m := p.Model
	switch {
	case m.Ambiguous() && len(m.Outcomes) > 1:
		const format = "intervals and an L1 budget describe one outcome, and the model has %d"
		return backend.Refusef(fault.OneOutcome, "pick one", format, len(m.Outcomes))
	case m.Ambiguous() && m.Rate > 0:
		return backend.Invalidf("in continuous time a step's distribution depends on its length, " +
			"so it has no intervals or L1 budget; make the parameters uncertain instead")
	case m.Ambiguous() && p.Randomized:
		return backend.Invalidf("with intervals or an L1 budget nature replies to each action, " +
			"so mixing actions gains nothing; do not ask for it")
	case p.Rule != nil:
		return backend.Invalidf("a rule's candidates are compared over whole outcomes, " +
			"and here nature chooses afresh in each state; evaluate each rule, or leave the rule out")
	case p.Method != backend.Auto && p.Method != backend.Rectangular:
		const format = "method %s cannot let nature choose afresh in each state, as this problem needs"
		return backend.Refusef(fault.OtherMethod, backend.UseAuto, format, p.Method)
	}
	p.Method = backend.Rectangular
	return nil
}

func (game) evaluate(ctx context.Context, e *evaluator, a *answer, r *audit.Request) (err error) {
	if e.isCertain() {
		return nil
	}
	if a.worstCase == nil {
		equivalent, plan := transform.Discounted{Model: e.centred}, a.Plan
		if r.Horizon.Steps == 0 && !e.Model.Ambiguous() {
			if equivalent, err = transform.Discount(e.centred, e.threads); err != nil {
				return err
			}
			plan.Policy = equivalent.Policy(plan.Policy)
		}
		value, err := e.newGame(equivalent.Model).Evaluate(ctx, plan, r.Horizon)
		if e.allowApproximation && r.Horizon.Times != nil && err != nil && ctx.Err() != nil {
			value = rectangular.Value{Error: math.Inf(1)}
		} else if err != nil {
			return err
		}
		a.worstCase = &value
	}
	r.Against = a.worstCase.Against
	return nil
}

func (e *evaluator) newGame(m *mdp.Model) (g *rectangular.Game) {
	if e.Nature == backend.BestCase {
		g = rectangular.NewCooperative(m, e.threads)
	} else {
		g = rectangular.New(m, e.criterion, e.threads)
	}
	g.AllowApproximation = e.allowApproximation
	return g
}

// computeRange gives an ambiguous model's return under both natures, or nil if one is unbounded.
func computeRange(ctx context.Context, p *problem, v *audit.Verified) (*backend.Range, error) {
	opposite, u := *p, p.getReturnUnits()
	var ends backend.Range
	known, unknown := &ends.Worst, &ends.Best
	if opposite.Nature = backend.BestCase; p.Nature == backend.BestCase {
		opposite.Nature, known, unknown = backend.WorstCase, unknown, known
	}
	scored, err := opposite.newEvaluator(p.Risk, p.Threads).findBest(ctx, []mdp.Plan{v.Plan})
	if err = cmp.Or(err, ctx.Err()); err != nil || scored == nil {
		return nil, err
	}
	*known, *unknown = u.convert(v.Objective), u.convert(scored.objective)
	return &ends, nil
}

func solveInfiniteGame(ctx context.Context, r *run, settings mdp.Settings) (a answer, err error) {
	if r.isCertain() {
		return iterate(ctx, r, settings)
	}
	var value rectangular.Value
	solve := func(ctx context.Context, m *mdp.Model, _ risk.Criterion, s mdp.Settings) (found mdp.Solution, err error) {
		found, value, err = r.newGame(m).Solve(ctx, r.Randomized, s)
		return found, err
	}
	if r.Model.Ambiguous() {
		a.Solution, err = solve(ctx, r.centred, r.criterion, settings)
	} else {
		a, err = withDiscount(solve)(ctx, r, settings)
	}
	a.worstCase = &value
	return a, err
}

func solveFiniteGame(ctx context.Context, r *run, settings mdp.Settings) (answer, error) {
	if r.isCertain() {
		return induct(ctx, r, settings)
	}
	var mean *mdp.Plan
	if r.horizon.Times != nil {
		mean = r.solveMeanFirst(ctx)
	}
	found := r.newGame(r.centred).Horizon(ctx, r.horizon, settings)
	if mean != nil && math.IsInf(found.Bound, 1) { // the induction never reached the start
		found.Plan = *mean
	}
	return answer{Solution: found}, nil
}
