package sim

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
	"robustmdp/solver/sim/internal/leap"
)

// A measurePlan is one of the model's measures. The stepper tracks all but counts.
type measurePlan struct {
	isTracked bool
	kind      population.Kind
	index     int   // of the stepper's measure, or for a count its counter
	value     probe // gives the measure until the first interval has been measured
	// For a count: minus the counter at Start, plus the counter at Measured once that has passed.
	// For other kinds: storage for the value before Start.
	row int
}

func (s *Simulator) planMeasures() {
	s.measures = make([]measurePlan, len(s.Measures))
	s.formulas = map[formula.Ref]*formula.Formula{}
	for i := 0; i < len(s.Measures) && !s.settings.HistoryOnly; i++ {
		measure, plan := &s.Measures[i], &s.measures[i]
		var ref formula.Ref
		if measure.Kind != population.Count { // even if it is not tracked, so that the stops are the same
			ref = s.system.Compile(measure.Formula, population.NoGroup)
		}
		if s.settings.Measures != nil && !slices.Contains(s.settings.Measures, i) {
			continue
		}
		*plan = measurePlan{isTracked: true, kind: measure.Kind, row: s.addRow()}
		if measure.Kind == population.Count {
			plan.index = s.findCounter(measure.Count)
			continue
		}
		plan.index, plan.value, s.formulas[ref] = len(s.config.Measures), s.addProbe(ref), measure.Formula
		s.config.Measures = append(s.config.Measures, leap.Measure{Kind: measure.Kind, Ref: ref})
	}
	s.formulas[s.system.CostRef] = s.Cost
}

func (e *Ensemble) startMeasures() {
	s := e.simulator
	for i, measure := range s.config.Measures {
		if measure.Kind == population.Peak {
			formula.Fill(e.getRow(s.plan.MeasureRow+i), math.Inf(-1))
		}
	}
}

// updateCounts bounds the counting measures by the times Start and Measured.
func (e *Ensemble) updateCounts() {
	s, sign := e.simulator, 1.0
	if s.isSameTime(e.main.time, s.Start) {
		sign = -1
	} else if !s.isSameTime(e.main.time, s.Measured) {
		return
	}
	for i := range s.measures {
		if plan := &s.measures[i]; plan.kind == population.Count {
			floats.AddScaled(e.getOwnRow(plan.row), sign, e.getCounterRow(plan.index))
		}
	}
}

// Measure returns one of the model's measures in each run, from the first decision up to now.
// Before that decision a max or final has its formula's current value, and the others are 0.
// The result for a count may be overwritten by the next call for the same measure.
func (e *Ensemble) Measure(index int) []float64 {
	s, time := e.simulator, e.view.time
	plan := &s.measures[index]
	if !plan.isTracked {
		panic("sim: Measure called for a measure that is not in Settings.Measures")
	}
	values, hasStarted := e.getOwnRow(plan.row), !s.IsBefore(time, s.Start)
	switch {
	case plan.kind == population.Count:
		if hasStarted && s.IsBefore(time, s.Measured) {
			e.countBuffers[index] = resize(e.countBuffers[index], len(values))
			return floats.AddTo(e.countBuffers[index], values, e.getCounterRow(plan.index))
		}
	case s.IsBefore(s.Start, time) || plan.kind == population.Total:
		return e.getRow(s.plan.MeasureRow + plan.index)
	case plan.kind != population.Ever || hasStarted:
		e.evaluate(&plan.value, time, values)
		for run := 0; plan.kind == population.Ever && run < len(values); run++ {
			values[run] = plan.kind.Update(0, values[run])
		}
	}
	return values
}

// Costs returns the cost of each run from the first decision up to now, discounted to that decision.
func (e *Ensemble) Costs() []float64 { return e.getRow(e.simulator.plan.CostRow) }

// Arrivals returns the number of moves so far into one of [Settings.Arrivals], in each run.
func (e *Ensemble) Arrivals(set int) []float64 { return e.getCounterRow(set) }

// Counter returns the number of moves since time 0 with one of [Simulator.CounterNames], in each run.
func (e *Ensemble) Counter(index int) []float64 {
	return e.getCounterRow(len(e.simulator.settings.Arrivals) + index)
}
