package exact

import (
	"context"
	"math"

	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/mdp"
)

// units relate a figure x in rewards to the user's: sense.Signed(x + shift).
type units struct {
	sense mdp.Sense
	shift float64
}

func (u units) convert(x float64) float64 { return u.sense.Signed(x + u.shift) }

func (u units) invert(x float64) float64 { return u.sense.Signed(x) - u.shift }

// getReturnUnits gives the units of returns, which get back the constant that centring took off.
func (p *problem) getReturnUnits() units {
	if p.constant == 0 { // the span may be infinite
		return units{sense: p.Model.Sense}
	}
	return units{p.Model.Sense, p.constant * p.Model.Span(p.horizon, 0)}
}

// newEvaluation converts a plan's exact figures to the user's terms.
func (p *problem) newEvaluation(ctx context.Context, v *audit.Verified) (*backend.Evaluation, error) {
	m, objectiveUnits, returnUnits := p.Model, p.objective.getUnits(p), p.getReturnUnits()
	summary := v.Over(m.Weights()).Summarize(v.Returns)
	summary.Objective = v.Objective
	e := &backend.Evaluation{Horizon: v.Horizon.Steps, Summary: summary.Map(objectiveUnits.convert)}
	if p.Objective != backend.Static {
		e.Goal = p.Objective
	}
	if times := v.Horizon.Times; times != nil {
		if e.Duration = times[len(times)-1]; v.Plan.Steps == nil {
			e.Horizon = roundUpSteps(e.Duration * m.Rate)
		}
	}
	if e.Average, e.Limits = p.Average, reportLimits(p.centred, v); p.Nature == backend.BestCase {
		e.Nature = p.Nature
	}
	e.Returns = make([]backend.Return, len(v.Returns))
	for w, total := range v.Returns {
		o := &p.centred.Outcomes[w]
		e.Returns[w] = backend.Return{OutcomeID: o.ID, Weight: o.Weight, Return: returnUnits.convert(total - o.Offset)}
		if p.Objective == backend.Regret {
			e.Returns[w].Regret = new(objectiveUnits.convert(total))
		}
	}
	if v.IsApproximate() {
		e.EvaluationError = new(v.Error)
		return e, nil // measures would depend on approximate visits
	}
	e.Optimised = m.Optimised
	addTableMeasures(e, m.Measures, v.Measures)
	if m.L1 > 0 {
		nominal, err := m.ReturnsOver(ctx, v.Plan, v.Horizon, p.Threads)
		if err != nil {
			return nil, backend.WrapInvalidInput(err)
		}
		e.Nominal = new(m.Sense.Signed(nominal[0]))
	}
	return e, nil
}

// addTableMeasures gives each outcome its totals of a table's measures, and e their means.
func addTableMeasures(e *backend.Evaluation, names []string, totals [][]float64) {
	if names == nil {
		return
	}
	e.Measures = map[string]backend.Measure{}
	for w := range e.Returns {
		outcome := &e.Returns[w]
		outcome.Measures = map[string]float64{}
		for k, name := range names {
			outcome.Measures[name] = totals[w][k]
			e.Measures[name] = backend.Measure{Mean: e.Measures[name].Mean + outcome.Weight*totals[w][k]}
		}
	}
}

// newResult converts a verified plan that has a policy table. It finishes even if ctx has ended.
func (p *problem) newResult(ctx context.Context, v *audit.Verified) (*backend.Result, error) {
	ctx = context.WithoutCancel(ctx)
	e, err := p.newEvaluation(ctx, v)
	if err != nil {
		return nil, err
	}
	if hasSimulatedMeasures(p.Problem) && !v.IsApproximate() {
		simulated, err := p.cache.measures.get(ctx, p.Request, v.Plan, v.Horizon)
		if err != nil {
			return nil, err
		}
		simulated.addTo(e)
	}
	objectiveUnits := p.objective.getUnits(p)
	r := backend.NewResult(e, v.Criterion)
	r.Status, r.Method, r.Sense, r.Discount = p.getStatus(v), p.Method, objectiveUnits.sense.String(), p.Discount()
	if r.Seconds = v.Seconds; v.Violation == 0 {
		r.Bound, r.Gap = objectiveUnits.convert(v.Bound), v.Gap()
	}
	r.Policy, r.Plan = v.Table.(*table).getDecisions(), v.Plan
	if p.Rule != nil || p.Objective == backend.Regret {
		backend.SetCache(r, p.cache)
	}
	if p.Rule != nil {
		addChoice(ctx, p, r)
	}
	return r, nil
}

// getStatus is the only place where a policy is called optimal.
func (p *problem) getStatus(v *audit.Verified) backend.Status {
	switch {
	case v.Violation > 0 && math.IsInf(v.Bound, -1):
		return backend.Infeasible
	case v.Violation > 0:
		return backend.Undecided
	case v.IsApproximate(): // so is the gap's scale
		return backend.GetStatus(v.Stopped, backend.TimeLimit)
	case v.Gap() <= p.Gap:
		return backend.Optimal
	}
	return backend.GetStatus(v.Stopped, backend.Unproven)
}
