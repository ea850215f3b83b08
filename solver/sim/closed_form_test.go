package sim_test

import (
	"fmt"
	"math"
	"testing"

	"robustmdp/solver/sim"
)

// A closedFormCase is a model whose only measure has a known mean.
type closedFormCase struct {
	name                          string
	transitions, initial, measure string
	closesAt                      float64 // the time at which the action close is taken, if not 0
	expected, relativeBias        float64
	runCount                      int
}

// Each case has a large unrelated flow from Y to Z, so that the simulator leaps.
const closedFormSpec = `
population: 1000000000
horizon: 91
discount_rate: 0
compartments: [S, A, B, C, Y, Z]
actions: {open: {fast: 0}, close: {fast: 1}}
transitions: [%s, {from: Y, to: Z, rate: 0.001 * Y}]
cost: 0
initial: {%s, Y: 1e7}
decisions: {every: 7}
measures: {result: {%s}}
`

func listClosedFormCases() []closedFormCase {
	const (
		reservoir = "S: N - 1e7"
		oneCase   = "S: N - 1e7 - 1, A: 1"
		thousand  = "S: N - 1e7 - 1000, A: 1000"
		share     = 0.99 // S/N
	)
	branching := func(birth float64) string {
		return fmt.Sprintf("{from: S, to: A, rate: '%v * min(A, 1e4)'}, {from: A, to: B, rate: A / 4}", birth)
	}
	pulse := func(shape string) string { return fmt.Sprintf("{from: A, to: B, rate: %q}", shape+" * A") }
	moved := func(exposure float64) float64 { return 1000 * -math.Expm1(-exposure) }
	return []closedFormCase{
		{"extinction", branching(0.5), oneCase, "final: A == 0", 0, 0.5, 0.01, 20_000},
		{"extinction with a latent stage", "{from: S, to: C, rate: 'min(A, 1e4)'}, {from: C, to: A, rate: C / 3}, " +
			"{from: A, to: B, rate: A / 4}", oneCase, "final: A + C == 0", 0, 0.25, 0.01, 20_000},
		{"size of a minor outbreak", branching(0.125), oneCase, "final: B", 0, 2, 0.01, 40_000},
		{"gambler's ruin", branching(0.2), oneCase, "ever: A >= 6", 0, 0.25 / (math.Pow(1.25, 6) - 1), 0.03, 40_000},
		{"state reached only by chance", "{from: S, to: A, rate: 0.005 * S / N}, {from: A, to: B, rate: 500 * A}",
			reservoir, "ever: A > 0", 0, -math.Expm1(-0.455 * share), 0.02, 1500},
		{"fast flow behind a rare switch", "{from: S, to: C, rate: 0.005 * S / N}, " +
			"{from: A, to: B, rate: 'C > 0 ? 300 * A : 0'}", thousand, "total: B / 1000",
			0, 91 + math.Expm1(-0.005*share*91)/(0.005*share), 0.01, 20_000},
		{"transient after a decision", "{from: A, to: B, rate: 200 * fast * A}, {from: B, to: C, rate: 100 * B}",
			"S: N - 2e7, A: 1e7", "max: B", 14, 5e6, 0.002, 16},
		{"stay in a transient", "{from: A, to: B, rate: 200 * fast * A}, {from: B, to: C, rate: 100 * B}",
			thousand, "total: B", 14, 10, 0.005, 2000},
		{"Gaussian pulse", pulse("100 * exp(-((t - 40.3) / 0.005)^2)"), thousand, "final: B",
			0, moved(0.5 * math.Sqrt(math.Pi)), 0.002, 2000},
		{"Lorentzian pulse", pulse("100 / (1 + ((t - 40.3) / 0.002)^2)"), thousand, "final: B",
			0, moved(0.2 * math.Pi), 0.003, 2000},
		{"triangular pulse", pulse("max(0, 100 - 1e4 * abs(t - 40.3))"), thousand, "final: B",
			0, moved(1), 0.002, 2000},
		{"parabolic pulse", pulse("max(0, 75 - 75e4 * (t - 40.3)^2)"), thousand, "final: B", 0, moved(1), 0.002, 2000},
		{"logistic pulse", pulse("20 * (1 / (1 + exp(500 * (40.3 - t))) - 1 / (1 + exp(500 * (40.35 - t))) + 1e-12)"),
			thousand, "final: B", 0, moved(1), 0.002, 2000},
		{"one hour each day", pulse("(t % 1 >= 0.5 and t % 1 < 0.55 ? 0.2 : 0)"), thousand, "final: B",
			0, moved(0.91), 0.002, 1000},
		{"crests of a sine", pulse("(sin(2 * pi * t) > 0.99 ? 0.2 : 0)"), thousand, "final: B",
			0, moved(91 * 0.2 * math.Acos(0.99) / math.Pi), 0.002, 1000},
		{"power of a sine", pulse("0.2 * sin(pi * t / 7)^200"), thousand, "final: B",
			0, moved(91 * 0.2 * 0.056348479), 0.003, 1000},
		{"pulse of a nonlinear rate", "{from: A, to: B, rate: '0.1 * A * A * exp(-((t - 40.3) / 0.01)^2)'}",
			thousand, "final: A", 0, 1000 / (1 + math.Sqrt(math.Pi)), 0.003, 2000},
		{"service at a fixed capacity", "{from: A, to: B, rate: 'A > 0 ? 50 : 0'}", thousand, "total: A",
			0, 1000 * 1001 / 2 / 50, 0.003, 2000},
		{"single-server queue", "{from: S, to: A, rate: 5}, {from: A, to: B, rate: 'min(A, 1) * 10'}", reservoir,
			"final: A", 0, 1, 0.03, 2000},
		{"loss system", "{from: S, to: A, rate: 'A < 3 ? 2 : 0'}, {from: A, to: B, rate: A}", reservoir,
			"final: A == 3", 0, 4.0 / 19, 0.03, 3000},
		{"time above a level", "{from: S, to: A, rate: 100}, {from: A, to: B, rate: A}", "S: N - 1e7 - 100, A: 100",
			"total: A > 110 and t >= 21", 0, 70 * 0.1471373, 0.03, 1000},
		{"capacity", "{from: S, to: A, rate: 'A < 200 ? 1000 : 0'}, {from: A, to: B, rate: 0.1 * A}", reservoir,
			"max: A", 0, 200, 0, 50},
		{"band that the path crosses", "{from: A, to: B, rate: 0.1 * A}", thousand,
			"ever: A < 505 and A > 500", 0, 1, 0, 200},
		{"variance of a fast cycle", "{from: A, to: B, rate: 3 * A}, {from: B, to: A, rate: 3 * B}", thousand,
			"total: (t > 21) * (A - 500)^2", 0, 70 * 250, 0.05, 100},
		{"pulse in the state", "{from: S, to: C, rate: 1e4}, " + pulse("20 * exp(-((C - 4e5) / 300)^2)"), thousand,
			"final: B", 0, moved(0.6 * math.Sqrt(math.Pi)), 0.01, 500},
		{"short window of a measure", "{from: A, to: B, rate: 0.001 * A}", thousand,
			"ever: t > 40.3 and t < 40.31 and A > 0", 0, 1, 0, 16},
		{"peak of a formula of time", "{from: A, to: B, rate: 0 * A}", thousand,
			"max: A * exp(-((t - 40.3) / 0.1)^2)", 0, 1000, 0.005, 16},
	}
}

func TestHardCasesMatchClosedForms(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	for _, c := range listClosedFormCases() {
		t.Run(c.name, func(t *testing.T) {
			m := loadSpec(t, fmt.Sprintf(closedFormSpec, c.transitions, c.initial, c.measure))
			f := newFixture(t, m, sim.Settings{}, c.runCount**runFactor)
			if c.closesAt > 0 {
				f.advance(c.closesAt)
				f.setAction(1)
			}
			f.advance(91)
			checkMean(t, c.measure, f.Measure(0), c.expected, c.relativeBias)
		})
	}
}
