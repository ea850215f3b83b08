package sim

import "robustmdp/solver/population"

// A copyPlan lists the runs that a call of CopyRuns changes, and has the buffers for it.
type copyPlan struct {
	targets, sources []int32
	// overlaps says that some source is also a target, so all are read before any is written.
	overlaps bool
	values   []float64
	keys     []uint64
	outcomes []*population.Outcome
	actions  []int32
}

// CopyRuns makes run i a copy of run sources[i], so that the ensemble then has len(sources) runs.
// With nil keys a copy keeps its source's random numbers; otherwise run i continues with keys[i].
// The time taken follows the number of runs with sources[i] ≠ i. If the ensemble is between
// stops, it goes back to the previous one.
func (e *Ensemble) CopyRuns(sources []int32, keys []uint64) {
	plan := &e.copies
	plan.targets, plan.sources, plan.overlaps = plan.targets[:0], plan.sources[:0], false
	for target, source := range sources {
		if int(source) >= e.Len() {
			panic("sim: CopyRuns called with a source index out of range")
		}
		if int(source) != target {
			plan.targets, plan.sources = append(plan.targets, int32(target)), append(plan.sources, source)
			plan.overlaps = plan.overlaps || int(source) < len(sources) && sources[source] != source
		}
	}
	e.view = &e.main
	if len(plan.targets) > 0 {
		e.setCount(max(e.Len(), len(sources)))
		for _, row := range e.main.Rows {
			plan.values = copyElements(plan, row, plan.values)
		}
		plan.keys = copyElements(plan, e.main.Keys, plan.keys)
		plan.outcomes = copyElements(plan, e.outcomes, plan.outcomes)
		plan.actions = copyElements(plan, e.actions, plan.actions)
	}
	e.setCount(len(sources))
	copy(e.main.Keys, keys)
}

// copyElements applies a plan to one row. It returns the buffer, which may have grown.
func copyElements[T any](plan *copyPlan, row, buffer []T) []T {
	sources, targets := plan.sources, plan.targets[:len(plan.sources)]
	if !plan.overlaps {
		for i, source := range sources {
			row[targets[i]] = row[source]
		}
		return buffer
	}
	buffer = resize(buffer, len(sources))
	gather(buffer, row, sources)
	for i, target := range targets {
		row[target] = buffer[i]
	}
	return buffer
}

func gather[T any](targets, row []T, sources []int32) {
	targets = targets[:len(sources)]
	for i, source := range sources {
		targets[i] = row[source]
	}
}

// AppendRuns adds copies of some runs of another ensemble of the same simulator, with keys as
// in [Ensemble.CopyRuns]. An empty ensemble takes the other's time; any other must be at it already.
func (e *Ensemble) AppendRuns(other *Ensemble, sources []int32, keys []uint64) {
	first := e.Len()
	if first == 0 {
		e.main.time, e.main.Stale, e.isOpen = other.main.time, 0, other.isOpen
		e.stopIndex, e.restartStop = other.stopIndex, other.restartStop
		copy(e.reportStates, other.reportStates)
	}
	if other == e || other.simulator != e.simulator || other.main.time != e.main.time || other.isOpen != e.isOpen {
		panic("sim: AppendRuns needs another ensemble with the same simulator and time")
	}
	for i, state := range other.reportStates {
		if e.reportStates[i].isDrawn && !state.isDrawn {
			other.Reports(i)
		} else if state.isDrawn && !e.reportStates[i].isDrawn {
			e.Reports(i)
		}
	}
	e.view = &e.main
	e.setCount(first + len(sources))
	for i, row := range other.main.Rows {
		gather(e.main.Rows[i][first:], row[:other.Len()], sources)
	}
	gather(e.main.Keys[first:], other.main.Keys, sources)
	gather(e.outcomes[first:], other.outcomes, sources)
	gather(e.actions[first:], other.actions, sources)
	copy(e.main.Keys[first:], keys)
	e.main.Stale |= other.main.Stale
}
