package sim

import (
	"fmt"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/solver/population"
)

// A Run determines a run of an [Ensemble], given its actions. Runs with the same key
// use common random numbers.
type Run struct {
	Outcome *population.Outcome
	Key     uint64
}

// Reset replaces the runs by new ones, at time 0 or at their outcomes' Start, whose times must
// agree. Up to [Simulator.Start] the actions are those of decisions.history.
func (e *Ensemble) Reset(runs []Run) error {
	s := e.simulator
	e.view = &e.main
	e.setCount(len(runs))
	for _, row := range e.main.Rows {
		clear(row[:len(runs)])
	}
	for i, run := range runs {
		e.outcomes[i], e.main.Keys[i], e.actions[i] = run.Outcome, run.Key, int32(s.Decisions.Start)
	}
	time, isRestart, err := s.findStartTime(runs)
	if err != nil {
		return err
	}
	e.stopIndex, e.restartStop, e.isOpen = s.findStop(time), noIndex, false
	if s.isSameTime(time, s.stops[e.stopIndex].time) {
		time = s.stops[e.stopIndex].time
	}
	e.loadInputs()
	e.startMeasures()
	if !isRestart || slices.ContainsFunc(s.signals, func(p signalPlan) bool { return p.beforeRow != noIndex }) {
		if err := e.loadInitialState(); err != nil {
			return err
		}
	}
	if isRestart {
		if err := e.restart(time); err != nil {
			return err
		}
	} else {
		e.startObservations()
	}
	e.updateCounts()
	return e.finishStop()
}

func (s *Simulator) findStartTime(runs []Run) (time float64, isRestart bool, err error) {
	for i, run := range runs {
		start := run.Outcome.Start
		if i == 0 && start != nil {
			time, isRestart = start.Time, true
		}
		switch {
		case (start != nil) != isRestart || isRestart && start.Time != time:
			first := runs[0].Outcome.ID
			return 0, false, fmt.Errorf("outcomes %q and %q start at different times", first, run.Outcome.ID)
		case isRestart && (len(start.Cells) != len(s.system.Cells) || len(start.Walks) != len(s.walks)):
			return 0, false, &fault.Error{Cause: fmt.Sprintf(
				"the start of outcome %q has %d cells and %d random walks, and the model has %d and %d",
				run.Outcome.ID, len(start.Cells), len(start.Walks), len(s.system.Cells), len(s.walks))}
		}
	}
	if !(time >= 0) || s.IsBefore(s.Start, time) {
		return 0, false, fmt.Errorf("the outcomes start at time %g, which is not from 0 to %g", time, s.Start)
	}
	return time, isRestart, nil
}

// repeatsOutcome reports whether a run has the outcome of the run before it, as callers usually arrange.
func (e *Ensemble) repeatsOutcome(run int) bool {
	return run > 0 && e.outcomes[run] == e.outcomes[run-1]
}

func (e *Ensemble) loadInputs() {
	s := e.simulator
	for i := range s.system.Inputs {
		input, values := &s.system.Inputs[i], e.getRow(s.plan.InputRow+i)
		for run := range values {
			if e.repeatsOutcome(run) {
				values[run] = values[run-1]
			} else {
				values[run] = input.Value(e.outcomes[run], int(e.actions[run]))
			}
		}
	}
}

// moveTo sets the time of runs whose state has been replaced, and the action that was then in force.
func (e *Ensemble) moveTo(time float64) {
	e.imposeAction(e.simulator.findPastAction(time))
	e.main.time, e.main.Stale = time, allChanges
}

func (e *Ensemble) scatterRun(run, firstRow int, values []float64) {
	for i, value := range values {
		e.main.Rows[firstRow+i][run] = value
	}
}

func (e *Ensemble) loadInitialState() error {
	var cells []float64
	for run, outcome := range e.outcomes {
		if !e.repeatsOutcome(run) {
			cells = e.simulator.system.InitialCells(outcome)
		}
		e.scatterRun(run, e.simulator.plan.CellRow, cells)
	}
	e.moveTo(0)
	if err := e.startWalks(); err != nil {
		return err
	}
	return e.startSignals()
}

// startObservations gives each observation of a value a first report, of the current state. That is
// only for display, and no period of the model, so a formula that is invalid here gives 0 and no fault.
func (e *Ensemble) startObservations() {
	s := e.simulator
	for i, plan := range s.observations {
		if plan == nil {
			continue
		}
		period := s.findPeriod(plan.Observation, e.main.time)
		if plan.counter != noIndex || e.closePeriod(occurrence{i, period}) != nil {
			clear(e.getOwnRow(plan.meanRow))
			e.reportStates[i] = reportState{period: period, isDrawn: true}
		}
	}
}

// ExportState returns a run's hidden state, with no ancestors. For a restart to continue it
// exactly, the simulator must have [Settings.HistoryOnly]: the state is then from before the
// events and the steps of random walks at its time.
func (e *Ensemble) ExportState(run int) *population.State {
	s := e.simulator
	state := &population.State{
		Time:   e.view.time,
		Cells:  e.gatherRun(run, s.plan.CellRow, len(s.system.Cells)),
		Walks:  e.gatherRun(run, s.plan.WalkRow, len(s.walks)),
		Counts: make(map[string]float64, len(s.CounterNames)),
	}
	for i, name := range s.CounterNames {
		state.Counts[name] = e.Counter(i)[run]
	}
	return state
}
