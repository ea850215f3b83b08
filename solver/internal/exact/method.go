package exact

import (
	"context"
	"maps"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/solver/dp"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/lp"
	"robustmdp/solver/mdp"
	"robustmdp/solver/milp"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust"
)

// A solveFunc returns its best plan so far when ctx ends.
type solveFunc func(context.Context, *run, mdp.Settings) (answer, error)

// A method says which problems it takes, and solves them.
type method struct {
	needsOneOutcome  bool
	infinite, finite solveFunc // by horizon; nil where it takes none
}

var methods = map[backend.Method]method{
	backend.ValueIteration:   {needsOneOutcome: true, infinite: iterate, finite: induct},
	backend.PolicyIteration:  {needsOneOutcome: true, infinite: iterate},
	backend.Search:           {infinite: withDiscount(robust.Search), finite: searchUnrolled},
	backend.MILP:             {infinite: withDiscount(milp.Solve)},
	backend.Rectangular:      {infinite: solveInfiniteGame, finite: solveFiniteGame},
	backend.CoordinateAscent: {finite: ascend},
	backend.LinearProgram:    {needsOneOutcome: true, infinite: withDiscount(lp.Solve)},
	backend.RuleSearch:       {infinite: enumerateCandidates, finite: enumerateCandidates},
}

// Methods lists them all, Auto first.
func Methods() []backend.Method {
	return append([]backend.Method{backend.Auto}, slices.Sorted(maps.Keys(methods))...)
}

// chooseMethod resolves Auto, and refuses what the method cannot do.
func chooseMethod(p *problem) (backend.Method, error) {
	if err := p.ValidateRuleMethod(); err != nil {
		return "", err
	}
	hasHorizon, hasLimits := p.horizon.Steps > 0, p.Model.Limits != nil
	name := p.Method
	switch {
	case p.Rule != nil:
		name = backend.RuleSearch
	case name != backend.Auto:
	case hasLimits && p.Randomized:
		name = backend.LinearProgram
	case hasHorizon && p.isCertain():
		name = backend.ValueIteration
	case p.isCertain() || p.Average:
		name = backend.PolicyIteration
	case hasHorizon && (p.horizon.Times != nil || !p.canUnroll()) && p.isSoftRobust():
		name = backend.CoordinateAscent
	default:
		name = backend.Search
	}
	return name, validateMethod(p, name)
}

func validateMethod(p *problem, name backend.Method) error {
	hasHorizon, outcomeCount := p.horizon.Steps > 0, len(p.Model.Outcomes)
	chosen, isKnown := methods[name]
	switch {
	case !isKnown:
		return backend.Invalidf("there is no method %q; use one of %v", name, Methods())
	case p.Average && outcomeCount > 1 && name != backend.RuleSearch:
		const format = "the long-run average is optimised for one outcome, and the model has %d"
		return backend.Refusef(fault.OneOutcome, "pick one, or evaluate a policy in them all", format, outcomeCount)
	case p.Average && name != backend.PolicyIteration && name != backend.RuleSearch && p.Model.Limits == nil:
		const format = "method %s cannot optimise the long-run average"
		return backend.Refusef(fault.OtherMethod, backend.UseAuto, format, name)
	case name == backend.LinearProgram && (!p.Randomized || p.Model.Limits == nil):
		const cause = "method lp finds a randomized policy within limits, and needs both to be asked for"
		return backend.Refusef(fault.OtherMethod, backend.UseAuto, cause)
	case name == backend.LinearProgram && outcomeCount > 1:
		const format = "a randomized policy within limits is found for one outcome, and the model has %d"
		return backend.Refusef(fault.OneOutcome, "pick one, or do not mix actions", format, outcomeCount)
	case p.Randomized && p.Model.Limits != nil && name != backend.LinearProgram:
		return backend.Refusef(fault.OtherMethod, backend.UseAuto, "method %s cannot mix actions within limits", name)
	case p.Randomized && name != backend.Rectangular && name != backend.LinearProgram:
		const cause = "without limits, only the rectangular method mixes actions"
		return backend.Refusef(fault.CannotMix, "choose that, or do not ask for it", cause)
	case p.Randomized && hasHorizon:
		const cause = "a policy for each step cannot mix actions"
		return backend.Refusef(fault.CannotMixSteps, "ask for one or the other", cause)
	case hasHorizon && chosen.finite == nil:
		const format = "method %s finds one policy for all time, but a horizon needs one for each step"
		return backend.Refusef(fault.OtherMethod, backend.UseAuto, format, name)
	case hasHorizon && name == backend.Search && !p.canUnroll():
		const format = "method search would copy the model for each of %d steps, past its limit of %d transitions"
		if !p.isSoftRobust() {
			return backend.Invalidf(format+"; shorten the horizon", p.horizon.Steps, maxUnrolledArcs)
		}
		return backend.Refusef(fault.OtherMethod, backend.UseAuto, format, p.horizon.Steps, maxUnrolledArcs)
	case !hasHorizon && chosen.infinite == nil:
		const format = "method %s improves a policy step by step, so it needs a horizon"
		return backend.Refusef(fault.NeedsHorizon, "give one", format, name)
	case chosen.needsOneOutcome && outcomeCount > 1:
		const format = "method %s takes one outcome, and the model has %d"
		return backend.Refusef(fault.SeveralOutcomes, "pick one, or "+backend.UseAuto, format, name, outcomeCount)
	}
	return validateBranching(p, name)
}

// iterate is value or policy iteration. Unless one was requested, package dp chooses.
func iterate(ctx context.Context, r *run, settings mdp.Settings) (a answer, err error) {
	if r.Average {
		a.Solution, err = dp.Average(ctx, r.centred, settings)
		return a, err
	}
	solve, safe := dp.Solve, r.getSafe()
	switch r.requestedMethod {
	case backend.ValueIteration:
		solve = dp.ValueIteration
	case backend.PolicyIteration:
		solve = dp.PolicyIteration
	}
	settings.Start = safe.Policy(settings.Start)
	if a.Solution, _, err = solve(ctx, safe.Model, settings); err == nil && safe.Model != r.centred {
		a.Plan, a.Chain = safe.Original(a.Plan), nil
	}
	return a, err
}

// A discountedFunc solves a model whose discount is below 1.
type discountedFunc func(context.Context, *mdp.Model, risk.Criterion, mdp.Settings) (mdp.Solution, error)

// withDiscount calls solve on an equivalent model that has a discount below 1.
func withDiscount(solve discountedFunc) solveFunc {
	return func(ctx context.Context, r *run, settings mdp.Settings) (a answer, err error) {
		equivalent, err := r.getDiscounted()
		if err != nil {
			return a, err
		}
		settings.Start = equivalent.Policy(r.getSafe().Policy(settings.Start))
		if a.Solution, err = solve(ctx, equivalent.Model, r.criterion, settings); err != nil {
			return a, err
		}
		a.Plan.Policy = equivalent.Original(a.Plan.Policy)
		if a.Plan = r.getSafe().Original(a.Plan); equivalent.Model != r.centred {
			a.Values = nil
		}
		return a, nil
	}
}
