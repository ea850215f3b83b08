package sim_test

import (
	"fmt"
	"math"
	"testing"

	"robustmdp/solver/sim"
)

// In clockSpec, exactly 10 people are admitted in the middle of each day, and nothing else happens.
const clockSpec = `
population: 100000
horizon: 70
discount_rate: 0
compartments: [S, H]
actions: {open: {price: 0}, close: {price: 1}}
transitions: [{from: S, to: H, rate: 0 * S, name: admission}]
events: [{at: 0.5, every: 1, from: S, to: H, count: 10, name: admission}]
cost: price
initial: {S: N - 5, H: 5}
`

// countAdmissions is clockSpec's total up to a time.
func countAdmissions(time float64) float64 { return 10 * math.Floor(max(0, time)+0.5) }

func TestSignalsMatchClosedForms(t *testing.T) {
	countWindow := func(time float64) float64 {
		earlyShare := min(1, max(0, (10-(time-2))/10))
		return countAdmissions(time-2) - countAdmissions(time-12) + 30*earlyShare
	}
	readCensus := func(time float64) float64 { return 5 + countAdmissions(time-3) }
	findWeekEnd := func(time float64) float64 { return 7 * math.Floor(time/7) }
	expected := map[string]func(time float64) float64{
		"recent":             countWindow,
		"lag(recent, 6)":     func(time float64) float64 { return countWindow(max(0, time-6)) },
		"cumulative(recent)": func(time float64) float64 { return countAdmissions(time - 2) },
		"so_far":             countAdmissions,
		"census":             readCensus,
		"lag(census, 9)":     func(time float64) float64 { return readCensus(max(0, time-9)) },
		"census % 7 + H":     func(time float64) float64 { return math.Mod(readCensus(time), 7) + readCensus(time+3) },
		"fortnight": func(time float64) float64 {
			return 36 * min(2, findWeekEnd(max(0, time-1))/7)
		},
		"cumulative(fortnight)": func(time float64) float64 { return 36 * findWeekEnd(max(0, time-1)) / 7 },
		"latest": func(time float64) float64 {
			if time < 7 {
				return 1 // the background, since the rate at time 0 is 0
			}
			return 36
		},
	}
	var readouts []string
	for text := range expected {
		readouts = append(readouts, text)
	}
	for _, from := range []float64{0, 4, 31} {
		m := loadSpec(t, clockSpec+fmt.Sprintf("decisions: {every: 3, from: %g}", from)+`
observations:
  weekly: {count: admission, every: 7, reporting: 0.5, background: 1, noise: none}
signals:
  recent: {count: admission, window: 10, delay: 2, before: 30}
  so_far: {count: admission}
  census: {value: H, delay: 3}
  fortnight: {observation: weekly, window: 14, delay: 1, before: 0}
  latest: {observation: weekly}
`)
		f := newFixture(t, m, sim.Settings{}, 3, readouts...)
		for _, time := range f.simulator.DecisionTimes {
			f.advance(time)
			for text, compute := range expected {
				checkAll(t, fmt.Sprintf("%s at time %g", text, time), f.read(text), compute(time))
			}
		}
	}
}

func TestWindowBeforeTimeZeroUsesTheInitialRate(t *testing.T) {
	m := loadSpec(t, `
population: 10000000000
horizon: 70
discount_rate: 0
compartments: [S, Empty, H]
actions: {none: {x: 0}}
transitions:
  - {from: S, to: H, rate: 100 * S / N, name: admission}
  - {from: Empty, to: H, rate: Empty * Empty / Empty, name: admission}
cost: 0
initial: {S: N}
decisions: {every: 2}
observations: {daily: {count: admission, reporting: 0.5}}
signals: {moves: {count: admission, window: 7}, reports: {observation: daily, window: 7}}
`)
	f := newFixture(t, m, sim.Settings{}, 2000, "moves", "reports")
	checkAll(t, "the moves at time 0", f.read("moves"), 700)
	checkAll(t, "the reports at time 0", f.read("reports"), 350)
	f.advance(4)
	checkMoments(t, "the moves at time 4", f.read("moves"), 700, 400)
	checkMoments(t, "the reports at time 4", f.read("reports"), 350, 400*0.25+200)
}

func TestCostsAndMeasuresCountFromTheFirstDecision(t *testing.T) {
	m := loadSpec(t, clockSpec+`
decisions: {every: 7, from: 20, hold: 14, history: {3: close, 8: open, 15: close}}
measures: {admitted: {count: admission}, closed: {total: under(close)}, early: {ever: H < 100}}
`)
	m.DiscountRate = 0.1
	f := newFixture(t, m, sim.Settings{}, 2, "time_under", "price")
	for _, step := range []struct{ time, price float64 }{{2, 0}, {3, 1}, {7.5, 1}, {8, 0}, {20, 1}} {
		f.advance(step.time)
		checkAll(t, fmt.Sprintf("the price at time %g", step.time), f.read("price"), step.price)
		checkAll(t, "the cost so far", f.Costs(), 0)
		checkAll(t, "the admissions so far", f.Measure(0), 0)
	}
	checkAll(t, "time_under", f.read("time_under"), 5)
	for _, time := range f.simulator.DecisionTimes { // the hold ends at 29, so the change is at 34
		f.advance(time)
		f.setAction(0)
	}
	f.advance(70)
	checkMean(t, "the cost", f.Costs(), -math.Expm1(-0.1*14)/0.1, 1e-4)
	checkAll(t, "admitted", f.Measure(0), 500)
	checkAll(t, "closed", f.Measure(1), 14)
	checkAll(t, "early", f.Measure(2), 0)
	checkAll(t, "the changes", f.Changes(), 1)
}

func TestUnusedSignalsAndReadoutsLeaveTheRunsAlone(t *testing.T) {
	m := loadSpec(t, sirSpec)
	plain := newFixture(t, m, sim.Settings{}, 20)
	readouts := []string{"lag(cases, 14)", "cumulative(cases)", "sin(50 * t)"}
	rich := newFixture(t, m, sim.Settings{Arrivals: [][]int{{2}}}, 20, readouts...)
	plain.advance(70)
	rich.advance(70)
	for run, expected := range plain.Measure(0) {
		checkAll(t, "the cases", rich.Measure(0)[run:run+1], expected)
	}
}
