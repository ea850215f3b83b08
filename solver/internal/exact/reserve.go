package exact

import (
	"context"
	"runtime"
	"time"

	"robustmdp/internal/budget"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/cadp"
	"robustmdp/solver/internal/induction"
	"robustmdp/solver/mdp"
)

const (
	// minTimedWork is the number of arcs from which an evaluation takes long enough to plan for.
	minTimedWork = 1 << 17

	// fallbackFactor allows for the mean model's policy, which may be evaluated too, and
	// tableFactor for the margins at each step in continuous time.
	fallbackFactor, tableFactor = 1.5, 2.0
)

// estimateReserve gives the time that evaluating the method's policy will take, by timing one outcome.
func estimateReserve(ctx context.Context, e *evaluator) time.Duration {
	m, h := e.Model, e.horizon
	isContinuous, maxReserve := h.Times != nil, budget.MaxReserve.Of(e.budget.Limit)
	factor := fallbackFactor
	switch {
	case e.countWork() < minTimedWork && !isContinuous:
		return 0
	case len(m.Outcomes) == 1:
		return budget.SingleOutcomeReserve.Of(e.budget.Limit)
	case isContinuous && e.Method == backend.Rectangular: // a plan takes as long to evaluate as to find
		return maxReserve
	case isContinuous && (e.Method == backend.CoordinateAscent || e.Method == backend.Search):
		// Each step adds the tail of a Poisson sum.
		h, factor = induction.EvenSteps(h.Times[h.Steps], cadp.Decisions), tableFactor
	}
	factor *= float64((len(m.Outcomes)-1)/min(e.threads, runtime.NumCPU()) + 1) // outcomes for each thread
	trial := budget.New(time.Duration(float64(maxReserve) / factor))
	ctx, cancel := trial.WithLimit(ctx)
	defer cancel()
	request := audit.Request{Model: m.Only(0), Plan: mdp.Plan{Policy: m.FirstActions()}, Horizon: h}
	_, _ = request.Run(ctx) // only its duration matters
	return time.Duration(factor * float64(trial.Elapsed()))
}

// canBoundErrors reports whether an evaluation that is cut short has a proven error. A table
// with steps needs none, as it is evaluated in less time than it is read.
func (p *problem) canBoundErrors() bool {
	if p.Average || p.Model.Limits != nil {
		return false
	}
	if p.horizon.Steps == 0 {
		return p.Model.Discount < 1
	}
	return p.Model.Stages == nil && (p.Objective != backend.RectangularObjective || p.horizon.Times != nil)
}
