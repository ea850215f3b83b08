package sim

import (
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// The stepper's extra inputs are the time of the last change of action, and then the readings.
const (
	changedAtExtra = iota
	firstReadingExtra
)

// A readoutPlan is one of [Settings.Readouts].
type readoutPlan struct {
	probe
	extra int // the input that the whole formula is, or noIndex
}

func (s *Simulator) addExtra() {
	s.config.Extras = append(s.config.Extras, s.system.Program.Input(formula.WithState))
}

func (s *Simulator) planReadouts() {
	s.addExtra()
	s.system.CompileReading = s.compileReading
	for _, f := range s.settings.Readouts {
		ref := s.system.Compile(f, population.NoGroup)
		s.readouts = append(s.readouts, readoutPlan{s.addProbe(ref), slices.Index(s.config.Extras, ref)})
	}
}

// compileReading resolves a signal, its lag or its total, or time_under.
func (s *Simulator) compileReading(meaning population.Meaning) formula.Ref {
	if meaning.Kind == population.TimeUnder {
		return s.system.Program.Apply(formula.Subtract, s.system.Time, s.config.Extras[changedAtExtra])
	}
	r := reading{signal: meaning.Index, lag: meaning.Lag, isCumulative: meaning.Cumulative}
	if !slices.Contains(s.readings, r) {
		s.readings = append(s.readings, r)
		s.addExtra()
	}
	return s.config.Extras[firstReadingExtra+slices.Index(s.readings, r)]
}

func (e *Ensemble) getExtraRow(extra int) []float64 {
	return e.getRow(e.simulator.plan.ExtraRow + extra)
}

// ReadValues writes the value of one of [Settings.Readouts] in each run. A signal is as it
// was at the last decision.
func (e *Ensemble) ReadValues(readout int, values []float64) {
	plan := &e.simulator.readouts[readout]
	if plan.extra != noIndex {
		copy(values[:e.Len()], e.getExtraRow(plan.extra))
	} else {
		e.evaluate(&plan.probe, e.view.time, values[:e.Len()])
	}
}
