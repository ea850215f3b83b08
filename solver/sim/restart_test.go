package sim_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"robustmdp/solver/population"
	"robustmdp/solver/sim"
)

// exportOutcomes follows the history, and returns outcomes that start at the end of it. Their
// ancestors are the states at each whole time from firstAncestor on.
func exportOutcomes(t *testing.T, m *population.Model, runCount int, firstAncestor, end float64) []population.Outcome {
	t.Helper()
	f := newFixture(t, m, sim.Settings{HistoryOnly: true, Observations: true, Horizon: 70}, runCount)
	outcomes := make([]population.Outcome, runCount)
	for run, outcome := range f.Outcomes() {
		outcomes[run] = *outcome
	}
	for time := firstAncestor; time <= end; time++ {
		f.advance(time)
		for run := range outcomes {
			state := f.ExportState(run)
			state.Previous, outcomes[run].Start = outcomes[run].Start, state
		}
	}
	return outcomes
}

// Without chance in the flows, a restart must continue the original run exactly.
func TestRestartContinuesARun(t *testing.T) {
	m := loadSpec(t, strings.Replace(clockSpec, "name: admission}]\ncost",
		"name: admission}, {at: 7, every: 7, from: H, to: S, share: 0.3, name: discharge}]\ncost", 1)+`
decisions: {every: 7, from: 21, history: {10: close}}
random_walks: {drift: {sd: 1, every: 7}}
observations: {tenday: {count: admission, every: 10}}
signals:
  recent: {count: admission, window: 30, before: 600}
  census: {value: S + H, delay: 4}
  discharged: {count: discharge, window: 7}
measures: {admitted: {count: admission}, peak: {max: H}}
`[1:])
	readouts := []string{
		"H", "drift", "recent", "lag(recent, 14)", "cumulative(recent)", "census", "time_under", "discharged",
	}
	original := newFixture(t, m, sim.Settings{Observations: true}, 5, readouts...)
	restarted := newFixture(t, m.With(exportOutcomes(t, m, 5, 1, 21)), sim.Settings{Observations: true}, 5, readouts...)
	for _, time := range []float64{21, 28, 30, 49, 70} {
		original.advance(time)
		restarted.advance(time)
		check := func(name string, actual, expected []float64) {
			if !slices.Equal(actual, expected) {
				t.Errorf("%s at time %g is %v after a restart, expected %v", name, time, actual, expected)
			}
		}
		for _, text := range readouts {
			check(text, restarted.read(text), original.read(text))
		}
		check("the cost", restarted.Costs(), original.Costs())
		check("admitted", restarted.Measure(0), original.Measure(0))
		check("the peak", restarted.Measure(1), original.Measure(1))
		if time >= 30 {
			check("the report", restarted.Reports(0), original.Reports(0))
		}
	}
}

// loadWithData has 100 admissions and a census of 1000 + t in the data of each day from 5 to 30, but
// for a gap on day 18. The model's own are 10 and 5 + 10t.
func loadWithData(t *testing.T) *population.Model {
	data := "time,admits,beds\n"
	for day := 5; day <= 30; day++ {
		if day != 18 {
			data += fmt.Sprintf("%d,100,%d\n", day, 1000+day)
		}
	}
	return loadSpec(t, clockSpec+`
decisions: {every: 1, hold: 14, history: {10: close}, from: 12}
observations:
  admits: {count: admission, noise: none, data: {file: data.csv}}
  half: {count: admission, reporting: 0.5, noise: none, data: {file: data.csv, column: admits}}
  beds: {value: H, noise: none, data: {file: data.csv}}
signals:
  week: {count: admission, window: 7}
  reported: {observation: half, window: 7}
  last: {observation: half, delay: 2}
  census: {value: H}
  free: {value: S, delay: 3}
`, "data.csv", data)
}

func TestSignalsReadDataBeforeARestart(t *testing.T) {
	expected := map[string][2]float64{ // at the times 20 and 22
		"week":             {6*100 + 10, 4*100 + 10 + 2*10},
		"lag(week, 7)":     {700, 700},
		"cumulative(week)": {4*10 + 15*100 + 10, 4*10 + 15*100 + 10 + 2*10},
		"reported":         {6*100 + 5, 4*100 + 5 + 2*5},
		"last":             {5, 100},
		"census":           {1020, 225},
		"lag(census, 2)":   {185, 1020},
		"free":             {100000 - 175, 100000 - 195},
	}
	var readouts []string
	for text := range expected {
		readouts = append(readouts, text)
	}
	m := loadWithData(t)
	f := newFixture(t, m.With(exportOutcomes(t, m, 2, 1, 20)), sim.Settings{}, 4, readouts...)
	for i, time := range []float64{20, 22} {
		f.advance(time)
		for text, values := range expected {
			checkAll(t, fmt.Sprintf("%s at time %g", text, time), f.read(text), values[i])
		}
	}
}

func TestRestartNeedsAncestorsOnlyWhereThereIsNoData(t *testing.T) {
	m := loadWithData(t)
	m = m.With(exportOutcomes(t, m, 1, 28, 28))
	checkAll(t, "week", newFixture(t, m, sim.Settings{}, 1, "week").read("week"), 700)
	for _, readout := range []string{"lag(week, 7)", "cumulative(week)", "free"} {
		err := newSimulator(t, m, sim.Settings{}, readout).NewEnsemble().Reset(makeRuns(m, 1))
		if err == nil || !strings.Contains(err.Error(), "is not in the history") {
			t.Errorf("%s without ancestors gives the error %v", readout, err)
		}
	}
}

func TestCurrentSetsOnlyTheActionAndItsHold(t *testing.T) {
	m := loadWithData(t)
	m = m.With(exportOutcomes(t, m, 1, 20, 20))
	for _, c := range []struct {
		current   *population.TimedAction
		action    int32
		timeUnder float64
		isHeld    bool
	}{
		{nil, 1, 10, true},
		{&population.TimedAction{Time: math.Inf(-1), Action: 1}, 1, 10, true},
		{&population.TimedAction{Time: math.Inf(-1), Action: 0}, 0, 0, false},
		{&population.TimedAction{Time: 17, Action: 0}, 0, 3, true},
		{&population.TimedAction{Time: 6, Action: 1}, 1, 14, false},
	} {
		m.Decisions.Current = c.current
		f := newFixture(t, m, sim.Settings{}, 1, "time_under", "H")
		if f.Actions()[0] != c.action || f.Held(0) != c.isHeld {
			t.Errorf("with %+v the action is %d and Held is %v", c.current, f.Actions()[0], f.Held(0))
		}
		checkAll(t, "time_under", f.read("time_under"), c.timeUnder)
		checkAll(t, "H", f.read("H"), 205)
		checkAll(t, "the changes", f.Changes(), 0)
	}
}
