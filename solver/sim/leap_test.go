package sim_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"robustmdp/internal/fault"
	"robustmdp/solver/sim"
)

// leapSpec has a large flow from U to V, so that its runs leap however few their other events are.
const leapSpec = `
population: 2000000000
horizon: %g
discount_rate: 0
actions: {none: {x: 0}}
decisions: {every: 7}
compartments: [S, X, A, B, U, V]
transitions: [{from: U, to: V, rate: 0.001 * U}, %s]
cost: %s
initial: {S: 1e9 - %[4]g, X: %[4]g, U: 1e9}
measures: {measure: %s}
`

// The biases that the manual states.
const largeCountBias, smallCountBias = 0.001, 0.01

func TestLeapsMatchClosedForms(t *testing.T) {
	exits := func(scale float64) string {
		return fmt.Sprintf("{from: X, to: A, rate: %g * X}, {from: X, to: B, rate: %g * X}", 0.75*scale, 0.25*scale)
	}
	arrivals := func(rate float64) string { return fmt.Sprintf("{from: S, to: X, rate: %g * S / 1e9}, ", rate) }
	hazard := func(text string) string { return "{from: X, to: A, rate: '(" + text + ") * X'}" }
	moved := func(integral float64) float64 { return 1e7 * -math.Expm1(-integral) }
	const branching = "{from: S, to: X, rate: 0.6 * S * X / 1e9}, {from: X, to: A, rate: 0.2 * X}"
	for _, c := range []struct {
		name, transitions, measure string
		horizon, initial           float64
		runCount                   int
		expected, bias             float64
	}{
		{"fast exits share their source", exits(1e12), "{final: B}", 7, 1e7, 64, 2.5e6, 0},
		{"fast exits take their time", exits(1000), "{total: X}", 7, 1e7, 64, 1e4, 2 * largeCountBias},
		{"exits share a small cell", arrivals(0.4) + exits(0.4), "{final: B}", 100, 0, 2000, 9.75, smallCountBias},
		{"a small cell's occupancy", arrivals(0.4) + exits(0.4), "{total: X}", 100, 0, 2000, 97.5, smallCountBias},
		{"a rare and short stay", arrivals(0.05) + exits(100), "{total: X}", 100, 0, 1000, 0.05, smallCountBias},
		{"a square pulse", hazard("t >= 30 and t < 30.01 ? 50 : 0"), "{final: A}", 364, 1e7, 64,
			moved(0.5), largeCountBias},
		{"a Gaussian pulse", hazard("50 * exp(-((t - 100.3) / 0.01)^2)"), "{final: A}", 364, 1e7, 64,
			moved(0.5 * math.Sqrt(math.Pi)), largeCountBias},
		{"a Lorentzian pulse", hazard("20 / (1 + ((t - 100.3) / 0.01)^2)"), "{final: A}", 364, 1e7, 64,
			moved(0.2 * math.Pi), largeCountBias},
		{"the crests of a wave", hazard("sin(2 * pi * t / 7) > 0.99 ? 0.05 : 0"), "{final: A}", 364, 1e7, 64,
			moved(0.05 * 364 * math.Acos(0.99) / math.Pi), largeCountBias},
		{"a short period", hazard("0.1 * cos(2 * pi * t * 4)^2"), "{final: A}", 14, 1e7, 64,
			moved(0.7), largeCountBias},
		{"extinction from one case", branching, "{final: X == 0}", 30, 1, 20000, 1.0 / 3, smallCountBias},
		{"growth from many", branching, "{final: X}", 10, 1e4, 256, 1e4 * math.Exp(4), 2 * largeCountBias},
		{"an event that switches itself off", "{from: S, to: X, rate: 'X == 0 ? 0.002 : 0'}", "{final: X}",
			364, 0, 20000, -math.Expm1(-0.728), smallCountBias},
		{"the time above a level", exits(0.1), "{total: X > 1e6}", 100, 1e7, 64, 10 * math.Ln10, 2 * largeCountBias},
		{"a capacity", "{from: S, to: X, rate: 'X < 200 ? 1000 : 0'}, " + exits(0.1), "{max: X}", 28, 0, 64, 200, 0},
		{"a stock", "{from: X, to: A, rate: 'A < 5e5 ? 0.01 * X : 0'}", "{final: A}", 28, 1e7, 64, 5e5, 0},
		{"a window in the state", hazard("V > 4e7 and V < 4.001e7 ? 48 : 0"), "{final: A}", 50, 1e7, 256,
			moved(0.5), smallCountBias},
		{"a fast exchange", "{from: X, to: A, rate: 3 * X}, {from: A, to: X, rate: 3 * A}", "{final: (X - 500)^2}",
			7, 1000, 4000, 250, 3 * smallCountBias},
		{"a smooth peak", "{from: X, to: A, rate: 0.2 * X}, {from: A, to: B, rate: 0.1 * A}", "{max: A}", 100, 1e8, 64,
			5e7, largeCountBias},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := loadSpec(t, fmt.Sprintf(leapSpec, c.horizon, c.transitions, "1", c.initial, c.measure))
			f := newFixture(t, m, sim.Settings{}, c.runCount)
			f.advance(c.horizon)
			checkMean(t, c.measure, f.Measure(0), c.expected, c.bias)
		})
	}
}

func TestRatesThatCannotBeFollowedAreAnError(t *testing.T) {
	const cycle = "{from: X, to: A, rate: 1e9 * X}, {from: A, to: X, rate: 1e9 * A}"
	f := newFixture(t, loadSpec(t, fmt.Sprintf(leapSpec, 364.0, cycle, "1", 1e6, "{final: A}")), sim.Settings{}, 1)
	err := f.AdvanceTo(t.Context(), 364)
	if bad, isFault := errors.AsType[*fault.Error](err); !isFault || !strings.Contains(bad.Cause, "step size") {
		t.Errorf("the error is %v, expected one that names the step size", err)
	}
}

// Runs that finish early, or change between leaps and single events, are regrouped into other tiles.
func TestRunsDoNotDependOnTheirNeighbours(t *testing.T) {
	const spec = `
population: 3000
horizon: 100
discount_rate: 0.01
actions: {none: {x: 0}}
decisions: {every: 7}
compartments: [S, I, R]
transitions: [{from: S, to: I, rate: (0.4 + 0.2 * sin(t / 5)) * S * I / N}, {from: I, to: R, rate: 0.2 * I}]
cost: I
initial: {S: N - 2, I: 2}
measures: {peak: {max: I}}
`
	m := loadSpec(t, spec)
	together := newFixture(t, m, sim.Settings{}, 150)
	together.advance(m.Horizon)
	alone := together.simulator.NewEnsemble()
	for i, run := range makeRuns(m, together.Len()) {
		requireNoError(t, errors.Join(alone.Reset([]sim.Run{run}), alone.AdvanceTo(t.Context(), m.Horizon)))
		if alone.Costs()[0] != together.Costs()[i] || alone.Measure(0)[0] != together.Measure(0)[i] {
			t.Fatalf("run %d has cost %v and peak %v alone, and %v and %v among others",
				i, alone.Costs()[0], alone.Measure(0)[0], together.Costs()[i], together.Measure(0)[i])
		}
	}
}
