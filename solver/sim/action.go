package sim

import (
	"math"

	"robustmdp/internal/formula"
)

// An actionState is an action in force, with the time of its last change and the end of its hold.
type actionState struct {
	from               float64 // when the state takes effect
	action             int32
	changedAt, holdEnd float64
}

// planHistory lists the states that decisions.history gives before the first decision, and
// then the state at that decision.
func (s *Simulator) planHistory() {
	decisions := s.Decisions
	state := actionState{from: math.Inf(-1), action: int32(decisions.Start), holdEnd: math.Inf(-1)}
	s.pastActions = []actionState{state}
	for _, entry := range decisions.History {
		if !s.IsBefore(entry.Time, s.Start) {
			break
		}
		state.from, state.holdEnd = entry.Time, entry.Time+decisions.Hold
		if int32(entry.Action) != state.action {
			state.action, state.changedAt = int32(entry.Action), entry.Time
			s.pastActions = append(s.pastActions, state)
		}
	}
	switch current := decisions.Current; {
	case current == nil || s.settings.HistoryOnly:
	case !math.IsInf(current.Time, -1):
		state.action, state.changedAt, state.holdEnd = int32(current.Action), current.Time, current.Time+decisions.Hold
	case int32(current.Action) != state.action: // its start is unknown, so it has no hold
		state.action, state.changedAt, state.holdEnd = int32(current.Action), s.Start, math.Inf(-1)
	}
	state.from = s.Start
	s.pastActions = append(s.pastActions, state)
}

func (b *scheduleBuilder) addHistory() {
	for i := range b.pastActions {
		b.add(b.pastActions[i].from, func(at *stop) { at.action = &b.pastActions[i] })
	}
}

// findPastAction returns the state at a time that is not after the first decision.
func (s *Simulator) findPastAction(time float64) *actionState {
	index := len(s.pastActions) - 1
	for s.IsBefore(time, s.pastActions[index].from) {
		index--
	}
	return &s.pastActions[index]
}

// imposeAction gives every run the same state, at no cost.
func (e *Ensemble) imposeAction(state *actionState) {
	for run, action := range e.actions {
		if action != state.action {
			e.switchAction(run, state.action)
		}
	}
	formula.Fill(e.getExtraRow(changedAtExtra), state.changedAt)
	formula.Fill(e.getOwnRow(e.simulator.holdEndRow), state.holdEnd)
}

// switchAction sets a run's action, and the inputs that depend on it.
func (e *Ensemble) switchAction(run int, action int32) {
	s := e.simulator
	e.actions[run] = action
	for _, i := range s.actionInputs {
		e.main.Rows[s.plan.InputRow+i][run] = s.system.Inputs[i].Value(e.outcomes[run], int(action))
	}
	e.main.Stale |= formula.WithAction
}

// SetActions puts an action in force in each run. A run that is [Ensemble.Held] keeps its own,
// and any other change pays decisions.change_cost and starts a hold. It panics unless the
// ensemble is at one of the [Simulator.DecisionTimes].
func (e *Ensemble) SetActions(actions []int32) {
	s := e.simulator
	if e.view != &e.main || !s.stops[e.stopIndex].isDecision {
		panic("sim: SetActions called at a time that is not a decision")
	}
	time := e.main.time
	changeCost := s.Decisions.ChangeCost
	if changeCost != 0 && s.DiscountRate != 0 {
		changeCost *= math.Exp(-s.DiscountRate * (time - s.Start))
	}
	holdEnds, current := e.getOwnRow(s.holdEndRow), e.actions
	costs, changeCounts, changedAt := e.Costs(), e.Changes(), e.getExtraRow(changedAtExtra)
	for run, action := range actions[:len(current)] {
		if action == current[run] || s.IsBefore(time, holdEnds[run]) {
			continue
		}
		e.switchAction(run, action)
		costs[run] += changeCost
		changeCounts[run]++
		changedAt[run], holdEnds[run] = time, time+s.Decisions.Hold
	}
}

// Actions returns the action in force in each run.
func (e *Ensemble) Actions() []int32 { return e.actions }

// Held reports whether a run's action cannot change now.
func (e *Ensemble) Held(run int) bool {
	s := e.simulator
	return s.IsBefore(e.view.time, e.view.Rows[s.plan.RowCount+s.holdEndRow][run])
}

// Changes returns the number of changes of action in each run, from the first decision on.
func (e *Ensemble) Changes() []float64 { return e.getOwnRow(e.simulator.changeCountRow) }
