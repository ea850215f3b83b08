package sim_test

import (
	"math"
	"slices"
	"testing"

	"robustmdp/solver/sim"
)

const sirSpec = `
population: 100000
horizon: 70
discount_rate: 0.01
compartments: [S, I, R]
parameters: {beta: {uniform: [0.4, 0.6]}}
outcomes: {samples: 5}
actions: {open: {mixing: 1, price: 0}, close: {mixing: 0.3, price: 1}}
transitions:
  - {from: S, to: I, rate: beta * mixing * S * I / N, name: case}
  - {from: I, to: R, rate: I / 4}
cost: price
initial: {S: N - 100, I: 100}
decisions: {every: 7, hold: 14, change_cost: 2}
signals: {cases: {count: case, window: 7, delay: 2}}
measures: {total: {count: case}, peak: {max: I}, closed: {total: under(close)}}
`

// followRule closes at 500 cases up to a time, and calls visit after each decision.
func (f *fixture) followRule(until float64, visit func(time float64)) {
	for _, time := range f.simulator.DecisionTimes {
		if time < f.Time() || time >= until {
			continue
		}
		f.advance(time)
		actions := make([]int32, f.Len())
		for run, cases := range f.read("cases") {
			if cases >= 500 {
				actions[run] = 1
			}
		}
		if f.SetActions(actions); visit != nil {
			visit(time)
		}
	}
	f.advance(until)
}

func (f *fixture) summarizeRun(run int) [5]float64 {
	return [5]float64{f.Costs()[run], f.Changes()[run], f.Measure(0)[run], f.Measure(1)[run], f.read("cases")[run]}
}

func TestHoldAndChangeCost(t *testing.T) {
	f := newFixture(t, loadSpec(t, sirSpec), sim.Settings{}, 3, "time_under")
	f.advance(7)
	f.setAction(1)
	f.advance(14)
	if f.setAction(0); !f.Held(0) || f.Actions()[0] != 1 {
		t.Errorf("at time 14 Held is %v and the action is %d, expected a hold of action 1", f.Held(0), f.Actions()[0])
	}
	checkAll(t, "time_under", f.read("time_under"), 7)
	f.advance(21)
	f.setAction(0)
	f.advance(70)
	first, second := math.Exp(-0.07), math.Exp(-0.21)
	checkMean(t, "the cost", f.Costs(), 2*first+2*second+(first-second)/0.01, 1e-5)
	checkAll(t, "the changes", f.Changes(), 2)
	checkAll(t, "the time closed", f.Measure(2), 14)
}

func TestRunsDependOnNeitherOtherRunsNorReading(t *testing.T) {
	m := loadSpec(t, sirSpec)
	alone, together := newFixture(t, m, sim.Settings{}, 0, "cases"), newFixture(t, m, sim.Settings{}, 150, "cases", "I")
	together.followRule(70, func(time float64) {
		for _, offset := range []float64{0.3, 1, 5.5} {
			together.advance(time + offset)
			together.read("I")
		}
	})
	for _, run := range []int{0, 77, 149} {
		requireNoError(t, alone.Reset(makeRuns(m, 150)[run:run+1]))
		alone.followRule(70, nil)
		if actual, expected := together.summarizeRun(run), alone.summarizeRun(0); actual != expected {
			t.Errorf("run %d gives %v among others, and %v alone", run, actual, expected)
		}
	}
}

func TestCopiesContinueLikeTheirSources(t *testing.T) {
	m := loadSpec(t, sirSpec)
	reference := newFixture(t, m, sim.Settings{}, 6, "cases")
	reference.followRule(70, nil)
	for name, sources := range map[string][]int32{
		"permutation": {5, 0, 1, 2, 3, 4},
		"shrinking":   {4, 0},
		"growing":     slices.Concat([]int32{0, 1, 2, 3, 4, 5}, slices.Repeat([]int32{3, 1}, 100)),
	} {
		f := newFixture(t, m, sim.Settings{}, 6, "cases")
		f.followRule(28, nil)
		appended := &fixture{f.simulator.NewEnsemble(), t, f.simulator, f.readouts}
		appended.AppendRuns(f.Ensemble, sources[:1], nil)
		appended.AppendRuns(f.Ensemble, sources[1:], nil)
		f.CopyRuns(sources, nil)
		for _, copies := range []*fixture{f, appended} {
			copies.followRule(70, nil)
			for run, source := range sources {
				if actual, expected := copies.summarizeRun(
					run,
				), reference.summarizeRun(
					int(source),
				); actual != expected {
					t.Fatalf("%s: run %d gives %v, and its source %v", name, run, actual, expected)
				}
			}
		}
	}
}

func TestCopiesWithNewKeysDiverge(t *testing.T) {
	f := newFixture(t, loadSpec(t, sirSpec), sim.Settings{}, 1, "I")
	f.advance(7)
	f.CopyRuns([]int32{0, 0, 0}, []uint64{1, 2, 2})
	f.advance(21)
	if infected := f.read("I"); infected[0] == infected[1] || infected[1] != infected[2] {
		t.Errorf("the keys 1, 2 and 2 give I = %v", infected)
	}
}
