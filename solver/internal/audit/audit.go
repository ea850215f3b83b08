// Package audit evaluates the plan that a method returns, and verifies the bound
// that comes with it. Everything here is in rewards.
package audit

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/linear"
	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
)

// minParallelWork is the number of arcs below which a plan is evaluated in about the
// time that it takes to wake a goroutine.
const minParallelWork = 1 << 13

// Threads gives the threads that repay their start in evaluating a plan.
func Threads(m *mdp.Model, h mdp.Horizon, threads int) int {
	if m.NumArcs()*max(1, h.Steps) < minParallelWork && h.Times == nil {
		return 1
	}
	return threads
}

// A Request is a plan to evaluate, with whatever its method knows already.
type Request struct {
	Model   *mdp.Model
	Plan    mdp.Plan
	Horizon mdp.Horizon
	Threads int
	Table   Table // nil for none

	// Constant was taken off every reward. Only the table's values get it back.
	Constant float64
	// Against, if not nil, gives the model that nature picks at each step.
	Against func(step int) *mdp.Model
	// Values is nil, or a guess at the plan's in each outcome, which is overwritten.
	// With Chain, in a model with one outcome, they are the plan's own.
	Values [][]float64
	Chain  *mdp.Chain
	// LongRun is nil, or the plan's in a model with one outcome. For an average, Values are the bias.
	LongRun *mdp.LongRun
	// AllowApproximation asks for an evaluation with errors if ctx ends before the evaluation does.
	// It needs a discount or a horizon, and a model without stages.
	AllowApproximation bool
	// Due, unless it is zero, is when such an evaluation should be done. With no horizon,
	// one that falls behind solves some outcomes to fewer digits, and without their visits.
	Due time.Time
	// Returns is nil, or the plan's, which make such an evaluation's errors 0.
	Returns []float64
}

// shift is what the constant adds to a step's values.
func (r *Request) shift(step int) float64 {
	if r.Constant == 0 { // the span may be infinite
		return 0
	}
	return r.Constant * r.Model.Span(r.Horizon, step)
}

// An Evaluation is all that is reported of a plan. Sums over outcomes run in their
// order, so it does not depend on the threads.
type Evaluation struct {
	Plan     mdp.Plan
	Horizon  mdp.Horizon
	Table    Table
	Returns  []float64   // in each outcome
	Measures [][]float64 // the total of each measure, by outcome and measure
	// Errors is nil unless the evaluation was cut short. Then it says by how much each
	// return may be out, and the visits, with all that rests on them, are approximate.
	Errors []float64
	Size
}

// Run evaluates the plan in every outcome.
func (r Request) Run(ctx context.Context) (*Evaluation, error) {
	m := r.Model
	r.Threads = Threads(m, r.Horizon, r.Threads)
	if r.Against == nil {
		r.Against = func(int) *mdp.Model { return m }
	}
	e := &evaluator{Request: r, Evaluation: &Evaluation{
		Plan: r.Plan, Horizon: r.Horizon, Table: r.Table,
		Returns: make([]float64, len(m.Outcomes)), Measures: make([][]float64, len(m.Outcomes)),
	}}
	for w := range e.Measures {
		e.Measures[w] = make([]float64, len(m.Measures))
	}
	e.Shift = r.shift(0)
	evaluate := e.evaluateInfinite
	if r.Horizon.Steps > 0 {
		evaluate = e.evaluateFinite
	} else if r.Horizon.IsAverage {
		evaluate = e.evaluateAverage
	}
	if err := evaluate(ctx); err != nil {
		return nil, err
	}
	if e.Errors != nil {
		e.Deviation = math.Inf(1) // the visits are too approximate to tell a constant by
		if r.Returns != nil {
			copy(e.Returns, r.Returns)
			clear(e.Errors)
		}
	}
	if e.rows.overflowed.Load() || !(linear.Largest(e.Returns) <= math.MaxFloat64) {
		return nil, mdp.ErrOverflow
	}
	return e.Evaluation, nil
}

type evaluator struct {
	Request Request
	*Evaluation
	rows     *rows
	steppers []mdp.Stepper // by thread
}

func (e *evaluator) evaluateInfinite(ctx context.Context) (err error) {
	r := e.Request
	m := r.Against(0)
	values, occupancy := r.Values, m.PerOutcome()
	if values == nil {
		values = m.PerOutcome()
	}
	solved, schedule := make([]bool, len(values)), &schedule{request: &e.Request}
	fill := func() {
		e.rows = newRows(r)
		e.rows.fill(m, 0, values, values)
	}
	if r.Chain != nil { // the values are known, so the table need not wait for the visits
		parallel.For(r.Threads, 2, func(task int) {
			if task == 0 {
				err = r.Chain.Occupancy(ctx, m.Initial, occupancy[0])
			} else {
				fill()
			}
		})
	} else {
		err = m.Chains(r.Plan, r.Threads, func(w int, chain *mdp.Chain) error {
			exact, err := schedule.computeTotals(ctx, chain, m.Start(w), values[w])
			if exact && err == nil && (m.Outcomes[w].Weight > 0 || m.Measures != nil) {
				err = chain.Occupancy(ctx, m.Start(w), occupancy[w])
			}
			solved[w] = exact && err == nil
			return err
		})
	}
	isCancelled := err != nil && errors.Is(err, ctx.Err())
	isIncomplete := err == nil && r.Chain == nil && slices.Contains(solved, false)
	if r.AllowApproximation && (isCancelled || isIncomplete) {
		e.Errors, err = e.approximateOutcomes(m, solved, values, occupancy), nil
	}
	if err != nil {
		return err
	}
	if r.Chain == nil {
		fill()
	}
	level := e.setReturns(values)
	visits := e.collect(m, 0, occupancy, level)
	for s := range visits {
		if m.Terminal(s) && m.Discount < 1 {
			visits[s] /= 1 - m.Discount // occupancy counts the arrival, and the process stays
			e.Deviation += visits[s] * math.Abs(level)
		}
	}
	total := floats.Sum(visits)
	if math.IsInf(total, 0) {
		return mdp.ErrOverflow
	}
	e.rows.setVisits(0, visits, total)
	return nil
}

// setReturns gives the level: the constant reward that would earn their mean.
func (e *evaluator) setReturns(values [][]float64) (level float64) {
	m := e.Request.Model
	for w := range values {
		e.Returns[w] = m.Return(w, values[w])
		level += m.Outcomes[w].Weight * (e.Returns[w] - m.Outcomes[w].Offset)
	}
	return level / m.Span(e.Horizon, 0)
}

// collect adds up what a step's visits pay, and gives their mean over the outcomes.
func (e *evaluator) collect(m *mdp.Model, step int, visits [][]float64, level float64) (mean []float64) {
	first, end := m.Stage(step)
	mean = make([]float64, end-first)
	for w := range m.Outcomes {
		o, magnitude, deviation := &m.Outcomes[w], 0.0, 0.0
		for i, visit := range visits[w][first:end] {
			if !(visit > 0) {
				continue
			}
			weighted := visit * o.Weight
			mean[i] += weighted
			for pair, share := range e.Plan.Choices(m, step, first+i) {
				magnitude += weighted * share * math.Abs(o.Reward[pair])
				deviation += weighted * share * math.Abs(o.Reward[pair]-level)
				for k, byArc := range o.Measures {
					e.Measures[w][k] += visit * share * o.Expect(pair, byArc)
				}
			}
		}
		e.Magnitude, e.Deviation = e.Magnitude+magnitude, e.Deviation+deviation
	}
	return mean
}
