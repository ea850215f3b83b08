package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
	"robustmdp/solver/sim/internal/leap"
)

// An Ensemble holds many runs of a population model as arrays, all at the same time.
// Evaluation, trajectories, rule search and the particle filter are loops over
// [Ensemble.AdvanceTo], [Ensemble.ReadValues], [Ensemble.SetActions] and [Ensemble.CopyRuns].
//
// A run depends on its outcome, its key and its actions, and never on the other runs. Each
// goroutine needs its own Ensemble; a few hundred runs stay in the cache. A slice over runs that
// a method returns is read-only, and valid until the runs next change.
type Ensemble struct {
	simulator *Simulator
	// main is always at a stop. preview is a copy that has been advanced part of the way to
	// the next, and view is whichever of them is being read.
	main, preview runTable
	view          *runTable

	stopIndex    int  // of the last stop reached
	restartStop  int  // the stop at which the runs were loaded from states, or noIndex
	isOpen       bool // the next interval has been opened
	outcomes     []*population.Outcome
	actions      []int32
	reportStates []reportState

	scratch        [3][]float64
	transferCounts []float64
	countBuffers   [][]float64
	copies         copyPlan
}

// A runTable is the rows of some runs at a time, with the stepper that advances them.
type runTable struct {
	leap.Runs
	stepper *leap.Stepper
	time    float64
}

// allChanges marks every cached value as stale.
const allChanges = ^formula.Changes(0)

// NewEnsemble returns an ensemble with no runs.
func (s *Simulator) NewEnsemble() *Ensemble {
	e := &Ensemble{
		simulator:    s,
		reportStates: make([]reportState, len(s.observations)),
		countBuffers: make([][]float64, len(s.measures)),
	}
	e.main.initialize(s)
	e.view = &e.main
	return e
}

func (t *runTable) initialize(s *Simulator) {
	t.stepper, t.Rows = s.plan.NewStepper(), make([][]float64, s.plan.RowCount+s.ownRowCount)
}

// setCount changes the number of runs, and keeps those that remain.
func (t *runTable) setCount(count int) {
	const (
		block = 64 // the stepper may work on whole blocks of runs
		// Rows whose distance is a power of 2 would compete for the same cache sets.
		rowGap = 8
	)
	if old := len(t.Keys); count > old {
		capacity := (max(count, old+old/2) + block - 1) / block * block
		storage := make([]float64, len(t.Rows)*(capacity+rowGap))
		for i, row := range t.Rows {
			t.Rows[i] = storage[i*(capacity+rowGap):][:capacity:capacity]
			copy(t.Rows[i], row)
		}
		t.Keys = append(t.Keys, make([]uint64, capacity-old)...)
	}
	t.Count = count
}

// resize returns a slice of a length, which starts with the old elements.
func resize[T any](values []T, length int) []T {
	return slices.Grow(values, max(0, length-len(values)))[:length]
}

func (e *Ensemble) setCount(count int) {
	e.main.setCount(count)
	e.outcomes, e.actions = resize(e.outcomes, count), resize(e.actions, count)
}

func (e *Ensemble) getRow(row int) []float64 { return e.view.Rows[row][:e.view.Count] }

func (e *Ensemble) getOwnRow(offset int) []float64 {
	return e.getRow(e.simulator.plan.RowCount + offset)
}

func (e *Ensemble) getCounterRow(counter int) []float64 {
	return e.getRow(e.simulator.plan.CounterRow + counter)
}

func (e *Ensemble) getScratch(index int) []float64 {
	e.scratch[index] = resize(e.scratch[index], e.Len())
	return e.scratch[index]
}

// gatherRun returns one run's values in consecutive rows.
func (e *Ensemble) gatherRun(run, firstRow, rowCount int) []float64 {
	values := make([]float64, rowCount)
	for i := range values {
		values[i] = e.view.Rows[firstRow+i][run]
	}
	return values
}

// Len counts the runs.
func (e *Ensemble) Len() int { return e.main.Count }

// Time is that of all the runs.
func (e *Ensemble) Time() float64 { return e.view.time }

// Outcomes returns the outcome of each run.
func (e *Ensemble) Outcomes() []*population.Outcome { return e.outcomes }

// Cells returns the number of people in one cell, in each run. Cells are ordered as in a
// [population.State].
func (e *Ensemble) Cells(cell int) []float64 { return e.getRow(e.simulator.plan.CellRow + cell) }

// AdvanceTo simulates up to a time, which may be any from [Ensemble.Time] to [Simulator.Length].
// Actions stay as they are through any decisions on the way. A time between stops is read from
// a copy, and so never changes the runs. After an error the ensemble must be reset.
func (e *Ensemble) AdvanceTo(ctx context.Context, time float64) error {
	s := e.simulator
	if !(time >= e.view.time-s.tolerance && time <= s.Length+s.tolerance) {
		return fmt.Errorf("cannot advance from time %g to %g in a run of length %g", e.view.time, time, s.Length)
	}
	e.view = &e.main
	for e.stopIndex+1 < len(s.stops) && !s.IsBefore(time, s.stops[e.stopIndex+1].time) {
		if err := e.advanceToNextStop(ctx); err != nil {
			return err
		}
	}
	if !s.IsBefore(e.main.time, time) {
		return e.finishStop()
	}
	if err := e.openInterval(); err != nil {
		return err
	}
	e.startPreview()
	return e.advanceView(ctx, time)
}

func (e *Ensemble) advanceToNextStop(ctx context.Context) error {
	next := &e.simulator.stops[e.stopIndex+1]
	if err := e.openInterval(); err != nil {
		return err
	}
	if err := e.advanceView(ctx, next.time); err != nil {
		return err
	}
	e.stopIndex, e.isOpen = e.stopIndex+1, false
	for _, period := range next.observations {
		if err := e.observe(period); err != nil {
			return err
		}
	}
	e.updateCounts()
	return nil
}

// finishStop prepares the current stop for the caller. A particle filter gets its states before the
// next interval opens, so that copies draw their own events and steps of random walks.
func (e *Ensemble) finishStop() error {
	if e.simulator.settings.HistoryOnly {
		return nil
	}
	return e.openInterval()
}

// openInterval does what happens at the start of the interval after the current stop, once.
// Nothing happens at the horizon, nor at a restart between stops.
func (e *Ensemble) openInterval() error {
	s := e.simulator
	current := &s.stops[e.stopIndex]
	if e.isOpen || e.stopIndex == len(s.stops)-1 || !s.isSameTime(current.time, e.main.time) {
		return nil
	}
	e.isOpen = true
	e.main.Stale |= current.series
	if current.action != nil {
		e.imposeAction(current.action)
	}
	for _, step := range current.walks {
		if err := e.stepWalk(step); err != nil {
			return err
		}
	}
	for _, event := range current.events {
		if err := e.applyEvent(event); err != nil {
			return err
		}
	}
	return e.updateSignals(current)
}

func (e *Ensemble) startPreview() {
	preview, count := &e.preview, e.Len()
	if preview.stepper == nil {
		preview.initialize(e.simulator)
	}
	preview.setCount(count)
	for i, row := range e.main.Rows {
		copy(preview.Rows[i], row[:count])
	}
	copy(preview.Keys, e.main.Keys[:count])
	preview.Stale, preview.time = e.main.Stale, e.main.time
	e.view = preview
}

// advanceView runs the stepper on the interval after the current stop, as far as until.
func (e *Ensemble) advanceView(ctx context.Context, until float64) error {
	s, view := e.simulator, e.view
	isCosted := !s.IsBefore(view.time, s.Start)
	interval := leap.Interval{
		From: view.time, To: s.stops[e.stopIndex+1].time, Until: until,
		Costed: isCosted, Measured: isCosted && s.IsBefore(view.time, s.Measured), DiscountOrigin: s.Start,
	}
	view.time = until
	if view.Count == 0 {
		return ctx.Err()
	}
	err := view.stepper.Advance(ctx, &view.Runs, interval)
	if err == nil {
		return nil
	}
	invalid, isValueError := errors.AsType[*leap.ValueError](err)
	if !isValueError {
		return err
	}
	f := s.formulas[invalid.Ref]
	if invalid.Move != noIndex {
		f = s.system.Moves[invalid.Move].Transition.Rate
	}
	return e.newFault(f, invalid.Run, invalid.Time, invalid.Value, invalid.Cells)
}
