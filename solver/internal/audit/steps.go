package audit

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
)

// evaluateFinite takes the values back from the horizon, and then the visits forward to it.
func (e *evaluator) evaluateFinite(ctx context.Context) error {
	r := e.Request
	threads := Threads(r.Model, mdp.Horizon{Times: e.Horizon.Times}, r.Threads)
	e.rows, e.steppers = newRows(r), make([]mdp.Stepper, max(1, min(threads, len(r.Model.Outcomes))))
	values, left := e.backward(ctx)
	mass, done := e.forward(ctx, e.setReturns(values))
	switch {
	case left == 0 && done == e.Horizon.Steps:
		return nil
	case !r.AllowApproximation:
		return ctx.Err()
	case e.Horizon.Times != nil && len(values) > 1:
		if err := e.evaluateMeanModel(ctx, left > 0); err != nil {
			return err
		}
	default:
		e.approximateSteps(left, values, done, mass)
	}
	e.boundReturns(left, values)
	return nil
}

// stepOutcomes makes a step in every outcome. It reports false if ctx ended.
func (e *evaluator) stepOutcomes(ctx context.Context, m *mdp.Model, step func(s *mdp.Stepper, w int)) bool {
	shares, outcomes := len(e.steppers), len(m.Outcomes)
	parallel.For(shares, shares, func(share int) {
		s := &e.steppers[share]
		s.Model, s.Horizon = m, e.Horizon
		for w := share * outcomes / shares; w < (share+1)*outcomes/shares && ctx.Err() == nil; w++ {
			step(s, w)
		}
	})
	return ctx.Err() == nil
}

// backward gives the values at the start or, if ctx ends, at the earliest step that it reached.
func (e *evaluator) backward(ctx context.Context) (values [][]float64, left int) {
	m := e.Request.Model
	now, later := m.PerOutcome(), m.PerOutcome()
	for w := range later {
		copy(later[w], m.Final)
	}
	for left = e.Horizon.Steps; left > 0 && ctx.Err() == nil; left-- {
		step := left - 1
		at := e.Request.Against(step)
		backUp := func(s *mdp.Stepper, w int) { s.Back(w, e.Plan, step, later[w], now[w]) }
		if !e.rows.backsUp() && !e.stepOutcomes(ctx, at, backUp) {
			break
		}
		if e.Horizon.Times != nil { // the actions are compared in the middle of the step
			for w := range later {
				floats.Scale(0.5, floats.AddTo(later[w], later[w], now[w]))
			}
		}
		e.rows.fill(at, step, now, later)
		now, later = later, now
	}
	return later, left
}

// forward gives the states' discounted probabilities at the horizon or, if ctx ends, after the steps that it did.
func (e *evaluator) forward(ctx context.Context, level float64) (mass [][]float64, done int) {
	m, h := e.Request.Model, e.Horizon
	now, later, visits := m.PerOutcome(), m.PerOutcome(), m.PerOutcome()
	for w := range now {
		copy(now[w], m.Start(w))
	}
	span := m.Span(h, 0)
	idle := span
	for step := range h.Steps {
		at := e.Request.Against(step)
		advance := func(s *mdp.Stepper, w int) { s.Forward(w, e.Plan, step, now[w], later[w], visits[w]) }
		if !e.stepOutcomes(ctx, at, advance) {
			return now, step
		}
		mean := e.collect(at, step, visits, level)
		first, _ := m.Stage(step)
		for i := range mean {
			if !m.Terminal(first + i) {
				idle -= mean[i]
			} else if m.Stages != nil {
				mean[i] *= m.Span(h, step) // no later step has this copy of the state
			}
		}
		e.rows.setVisits(step, mean, span)
		now, later = later, now
	}
	e.Deviation += max(0, idle) * math.Abs(level)
	e.collectFinal(now)
	return now, h.Steps
}

func (e *evaluator) collectFinal(mass [][]float64) {
	m := e.Request.Model
	if m.Final == nil {
		return
	}
	for w := range m.Outcomes {
		for s, end := m.Stage(e.Horizon.Steps); s < end; s++ {
			paid := m.Outcomes[w].Weight * mass[w][s] * math.Abs(m.Final[s])
			e.Magnitude, e.Deviation = e.Magnitude+paid, e.Deviation+paid
		}
	}
}
