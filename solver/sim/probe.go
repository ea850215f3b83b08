package sim

import (
	"math"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// A probe is a formula of the model that is evaluated at stops, and its valid range.
type probe struct {
	formula *formula.Formula // to name in a fault; nil if the value needs no check
	readout int              // the stepper's
	changes formula.Changes
	bounds  bounds
}

type bounds struct{ low, high float64 }

var (
	anyFinite   = bounds{-math.MaxFloat64, math.MaxFloat64}
	nonNegative = bounds{0, math.MaxFloat64}
	positive    = bounds{math.SmallestNonzeroFloat64, math.MaxFloat64}
	probability = bounds{0, 1}
)

// addProbe adds a compiled value whose range is not checked.
func (s *Simulator) addProbe(ref formula.Ref) probe {
	index := slices.Index(s.config.Readouts, ref)
	if index < 0 {
		index, s.config.Readouts = len(s.config.Readouts), append(s.config.Readouts, ref)
	}
	return probe{readout: index, changes: s.system.Program.Changes(ref)}
}

// compileProbe compiles a formula in a group. A nil formula has the value fallback.
func (s *Simulator) compileProbe(f *formula.Formula, group int, fallback float64, valid bounds) probe {
	if f == nil {
		return s.addProbe(s.system.Program.Constant(fallback))
	}
	p := s.addProbe(s.system.Compile(f, group))
	p.formula, p.bounds = f, valid
	return p
}

// evaluate writes a probe's value in each run, without checking it.
func (e *Ensemble) evaluate(p *probe, time float64, values []float64) {
	e.view.stepper.Evaluate(&e.view.Runs, p.readout, time, values)
}

// evaluateChecked is [Ensemble.evaluate] with a fault for a value outside the probe's range.
func (e *Ensemble) evaluateChecked(p *probe, time float64, values []float64) error {
	e.evaluate(p, time, values)
	if p.formula == nil {
		return nil
	}
	low, high := p.bounds.low, p.bounds.high
	for run, value := range values {
		if !(value >= low && value <= high) {
			return e.newFault(p.formula, run, time, value, nil)
		}
	}
	return nil
}

// newFault describes an invalid value in a run. Nil cells are the run's current ones.
func (e *Ensemble) newFault(f *formula.Formula, run int, time, value float64, cells []float64) error {
	s := e.simulator
	if cells == nil {
		cells = e.gatherRun(run, s.plan.CellRow, len(s.system.Cells))
	}
	return s.system.NewFault(f, e.outcomes[run], int(e.actions[run]), time, value, cells)
}

// compileGlobalProbe is [Simulator.compileProbe] for a formula that is in no group.
func (s *Simulator) compileGlobalProbe(f *formula.Formula, fallback float64, valid bounds) probe {
	return s.compileProbe(f, population.NoGroup, fallback, valid)
}
