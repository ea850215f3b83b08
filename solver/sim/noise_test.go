package sim_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/sim"
)

const idleSpec = `
horizon: 200
discount_rate: 0
compartments: [S, V]
actions: {none: {x: 0}}
transitions: [{from: S, to: V, rate: 0 * S}]
cost: 0
decisions: {every: 10}
`

const idlePopulation = "population: 1000\ninitial: {S: 960, V: 40}\n"

func TestWalkHasItsStationaryVariance(t *testing.T) {
	m := loadSpec(t, idleSpec+idlePopulation+`
random_walks:
  reverting: {start: 3, sd: 0.5, every: 2, reversion: 0.2}
  free: {sd: 2, every: 7}
`)
	f := newFixture(t, m, sim.Settings{}, 5000, "reverting", "free", "(reverting - 3) * free")
	f.advance(6.9)
	checkAll(t, "the walk before its first step", f.read("free"), 0)
	f.advance(150)
	checkMoments(t, "the reverting walk", f.read("reverting"), 3, 0.25/(1-0.8*0.8))
	checkMoments(t, "the free walk", f.read("free"), 0, 4*21)
	checkMean(t, "their covariance", f.read("(reverting - 3) * free"), 0, 0)
}

func TestRatesFollowWalksAndSeries(t *testing.T) {
	m := loadSpec(t, strings.Replace(idleSpec, "0 * S}", "dose * exp(drift) * S / N, name: shot}", 1)+`
population: 10000000000
initial: {S: N}
random_walks: {drift: {sd: 0.5, every: 5}}
series: {dose: {file: doses.csv, after: 0}}
measures: {shots: {count: shot}}
`, "doses.csv", "time,dose\n0,10\n2.5,0\n5,30\n7.5,100\n")
	f := newFixture(t, m, sim.Settings{}, 5000)
	f.advance(200)
	checkMean(t, "the shots", f.Measure(0), 25+325*math.Exp(0.125), 0)
}

func TestReportsHaveTheMomentsOfTheirNoise(t *testing.T) {
	const mean = 0.5*40 + 2
	growth := math.Exp(0.3 * 0.3)
	for noise, moments := range map[string][2]float64{
		"poisson":                          {mean, mean},
		"{negative_binomial: {size: 4}}":   {mean, mean + mean*mean/4},
		"{negative_binomial: {size: 0.3}}": {mean, mean + mean*mean/0.3},
		"{normal: {sd: V / 10}}":           {mean, 16},
		"{lognormal: {sdlog: 0.3}}":        {mean * math.Sqrt(growth), mean * mean * growth * (growth - 1)},
		"none":                             {mean, 0},
	} {
		m := loadSpec(t, idleSpec+idlePopulation+"observations: {seen: {value: V, every: 50, reporting: 0.5, "+
			"background: 2, noise: "+noise+"}}")
		f := newFixture(t, m, sim.Settings{Observations: true, Horizon: 100}, 20_000)
		f.advance(50)
		checkAll(t, "the mean", f.ObservationMeans(0), mean)
		checkMoments(t, noise, f.Reports(0), moments[0], moments[1])
		products := append([]float64(nil), f.Reports(0)...)
		f.advance(100)
		floats.Mul(products, f.Reports(0))
		checkMean(t, "the product of two reports", products, moments[0]*moments[0], 0)
	}
}

func TestReportingUsesTheLastDayOfItsPeriod(t *testing.T) {
	m := loadSpec(t, idleSpec+idlePopulation+`
start_date: 2024-01-01 # a Monday
observations: {seen: {value: V, reporting: "weekday >= 6 ? 0 : 1", noise: none}}
`)
	f := newFixture(t, m, sim.Settings{Observations: true}, 1)
	for day, expected := range []float64{40, 40, 40, 40, 40, 0, 0, 40} {
		f.advance(float64(day + 1))
		checkAll(t, "the report", f.Reports(0), expected)
	}
}

func TestShareOfAnEventIsBinomial(t *testing.T) {
	m := loadSpec(t, idleSpec+idlePopulation+`
stages: {V: 2}
events: [{at: 10, every: 20, from: S, to: V, share: 0.25, name: drive}]
signals: {vaccinated: {count: drive}}
`)
	f := newFixture(t, m, sim.Settings{Arrivals: [][]int{{1}}}, 5000, "S", "vaccinated")
	f.advance(9.99)
	checkAll(t, "S before the event", f.read("S"), 960)
	f.advance(10)
	checkMoments(t, "the signal at the same time", f.read("vaccinated"), 240, 960*0.25*0.75)
	f.advance(30)
	checkMoments(t, "S after two events", f.read("S"), 960*0.5625, 960*0.5625*0.4375)
	checkMoments(t, "the arrivals", f.Arrivals(0), 960*0.4375, 960*0.5625*0.4375)
}

func TestCountOfAnEventIsSplitOverGroups(t *testing.T) {
	m := loadSpec(t, idleSpec+`
groups: {table: groups.csv, axes: [age]}
initial: {S: N}
events:
  - {at: 1, from: S, to: V, count: 10.5}
  - {at: 2, to: S, count: 100}
  - {at: 3, from: S, count: 1e6}
  - {at: 200, from: V, count: 1e6}
`, "groups.csv", "age,population\nyoung,750\nnone,0\nold,250\n")
	f := newFixture(t, m, sim.Settings{}, 5000, "V", "V.old", "V.none", "S", "N", "size.old")
	f.advance(1)
	checkMoments(t, "V", f.read("V"), 10.5, 0.25)
	checkMoments(t, "V.old", f.read("V.old"), 2.625, 0.625*0.375)
	checkAll(t, "V.none", f.read("V.none"), 0)
	f.advance(2)
	checkAll(t, "N after the arrivals", f.read("N"), 1100)
	checkAll(t, "size.old after the arrivals", f.read("size.old"), 275)
	f.advance(200)
	checkAll(t, "S after too large a count", f.read("S"), 0)
	checkMean(t, "V, which no event at the horizon changes", f.read("V"), 10.5, 0)
}

func TestInvalidValuesNameTheirFormula(t *testing.T) {
	for text, expected := range map[string]string{
		"events: [{at: 5, from: S, to: V, share: V / 20}]":                             "V / 20",
		"events: [{at: 5, from: S, to: V, count: 10 - V}]":                             "10 - V",
		"observations: {seen: {value: 30 - V}}":                                        "30 - V",
		"observations: {seen: {value: V, noise: {negative_binomial: {size: V - 40}}}}": "V - 40",
		"events: [{at: 0, every: 0.00001, from: S, to: V, count: 1}]":                  "limit",
	} {
		m, err := tryLoadSpec(t, idleSpec+idlePopulation+text)
		var simulator *sim.Simulator
		if err == nil {
			simulator, err = sim.NewSimulator(t.Context(), m, sim.Settings{Observations: true})
		}
		if err == nil {
			e := simulator.NewEnsemble()
			if err = e.Reset(makeRuns(m, 2)); err == nil {
				err = e.AdvanceTo(t.Context(), 200)
			}
		}
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s gives the error %v, expected one with %q", text, err, expected)
		}
	}
}
