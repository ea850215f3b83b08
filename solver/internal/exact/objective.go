package exact

import (
	"context"
	"maps"
	"slices"

	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
)

// An objective says how a [backend.Objective] is solved, evaluated and reported.
type objective interface {
	// prepare may change the model that the methods solve, or the method to use.
	prepare(ctx context.Context, p *problem) error
	// evaluate sets the answer's objective, where that is no function of its static
	// returns, and completes the request to evaluate its plan.
	evaluate(ctx context.Context, e *evaluator, a *answer, r *audit.Request) error
	// getUnits gives the units of the objective.
	getUnits(p *problem) units
}

var objectives = map[backend.Objective]objective{
	backend.Static:               static{},
	backend.VaR:                  static{}, // its criterion has the VaR
	backend.Regret:               regret{},
	backend.RectangularObjective: game{},
}

// Objectives lists them all.
func Objectives() []backend.Objective { return slices.Sorted(maps.Keys(objectives)) }

// chooseObjective gives the request's objective, or the one that its model or method implies.
func chooseObjective(r backend.Request) (backend.Objective, objective, error) {
	name := r.Objective
	if objectives[name] == nil {
		return "", nil, backend.Invalidf("there is no objective %q; use one of %q", name, Objectives())
	}
	if r.Method == backend.Rectangular || r.Model.Ambiguous() {
		if name != backend.Static && name != backend.RectangularObjective {
			return "", nil, newRectangularError("the objective " + string(name))
		}
		name = backend.RectangularObjective
	}
	switch {
	case name != backend.RectangularObjective:
	case r.Information:
		return "", nil, newRectangularError(informationName)
	case r.Average:
		return "", nil, newRectangularError("the long-run average")
	case r.Model.Limits != nil:
		return "", nil, newRectangularError("a limit on a measure")
	}
	if r.Information && r.Model.Limits != nil {
		return "", nil, errInformationWithLimits
	}
	return name, objectives[name], nil
}

// static applies the criterion to each outcome's return.
type static struct{}

func (static) prepare(context.Context, *problem) error { return nil }

func (static) evaluate(context.Context, *evaluator, *answer, *audit.Request) error { return nil }

func (static) getUnits(p *problem) units { return p.getReturnUnits() }
