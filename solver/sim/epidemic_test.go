package sim_test

import (
	"fmt"
	"math"
	"testing"

	"robustmdp/solver/sim"
)

const epidemicSpec = `
horizon: 400
discount_rate: 0
compartments: [S, I, R]
actions: {none: {x: 0}}
transitions:
  - {from: S, to: I, rate: %s}
  - {from: I, to: R, rate: I / 4}
cost: 0
decisions: {every: 7}
measures: {peak: {max: I}}
`

// With s the susceptible share, i + s − ln(s)/R₀ is constant, which gives the peak and the final size.
func TestEpidemicMatchesItsFirstIntegral(t *testing.T) {
	const people, reproductionNumber, initialShare, bias = 1e9, 2.0, 0.99, 0.002
	m := loadSpec(
		t,
		fmt.Sprintf(epidemicSpec, "0.5 * S * I / N")+"population: 1000000000\ninitial: {S: N - 1e7, I: 1e7}",
	)
	f := newFixture(t, m, sim.Settings{}, 8, "S")
	f.advance(400)
	finalShare := 0.0
	for range 200 {
		finalShare = initialShare * math.Exp(-reproductionNumber*(1-finalShare))
	}
	peakShare := 1 - (1+math.Log(reproductionNumber*initialShare))/reproductionNumber
	checkMean(t, "the final S", f.read("S"), people*finalShare, bias)
	checkMean(t, "the peak", f.Measure(0), people*peakShare, bias)
}

// The final susceptible shares solve sᵢ = sᵢ(0)·exp(−Σⱼ R₀·Mᵢⱼ·(1 − sⱼ)).
func TestGroupsMatchTheFinalSizeEquation(t *testing.T) {
	const bias = 0.002
	sizes, contacts := [2]float64{8e8, 2e8}, [2][2]float64{{1.2, 0.1}, {0.4, 0.3}}
	m := loadSpec(t, fmt.Sprintf(epidemicSpec, "0.5 * S * contacts.all_settings(I / size)")+`
groups: {table: groups.csv, axes: [age], contacts: {all_settings: {file: contacts.csv}}}
initial: {S: N - 1e6, I: 1e6}
`, "groups.csv", "age,population\nyoung,800000000\nold,200000000\n",
		"contacts.csv", "age,young,old\nyoung,1.2,0.1\nold,0.4,0.3\n")
	f := newFixture(t, m, sim.Settings{}, 8, "S.young", "S.old")
	f.advance(400)
	var shares [2]float64
	for range 200 {
		for i, row := range contacts {
			shares[i] = 0.999 * math.Exp(-2*(row[0]*(1-shares[0])+row[1]*(1-shares[1])))
		}
	}
	checkMean(t, "S.young", f.read("S.young"), sizes[0]*shares[0], bias)
	checkMean(t, "S.old", f.read("S.old"), sizes[1]*shares[1], bias)
}

func TestCountsStayWholeAndAreConserved(t *testing.T) {
	for _, people := range []float64{20, 400, 1e5, 1e10} {
		text := fmt.Sprintf(epidemicSpec+"population: %.0f\ninitial: {S: N - 3, I: 3}", "5 * S * I / N", people)
		f := newFixture(t, loadSpec(t, text), sim.Settings{}, 50, "S + I + R")
		for time := 0.7; time < 60; time += 1.7 {
			f.advance(time)
			for run, total := range f.read("S + I + R") {
				for cell := range 3 {
					if count := f.Cells(cell)[run]; count < 0 || count != math.Floor(count) || total != people {
						t.Fatalf(
							"at time %g cell %d has %v of %v people, expected %v in all",
							time,
							cell,
							count,
							total,
							people,
						)
					}
				}
			}
		}
	}
}
