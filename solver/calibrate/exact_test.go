package calibrate_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/solver/calibrate"
)

const sisPopulation = 8

// sisSpec takes the definition of beta and the observation's keys.
const sisSpec = `
population: 8
compartments: [S, I]
actions: {open: {contact: 1}, closed: {contact: 0.5}}
transitions:
  - {from: S, to: I, rate: (beta * contact * I / N + 0.1) * S, name: infection}
  - {from: I, to: S, rate: 0.5 * I}
cost: I
initial: {S: 6, I: 2}
decisions: {every: 1, start: open, history: {3: closed}, from: 20}
%s
observations: {y: {%s, data: {file: data.csv}}}
`

const uniformBeta = "parameters: {beta: {uniform: [0.2, 3]}}"

var sisData = []float64{3, 5, gap, 4, 2, gap, gap, 3, 1, 4}

// runForwardAlgorithm returns the joint probability of the data and each final number infected.
func runForwardAlgorithm(beta float64, density func(y, mean float64) float64) []float64 {
	const stateCount = sisPopulation + 1
	joint := mat.NewVecDense(stateCount, nil)
	joint.SetVec(2, 1)
	for period, y := range sisData {
		contact, generator := 1.0, mat.NewDense(stateCount, stateCount, nil)
		if period >= 3 {
			contact = 0.5
		}
		for i := range stateCount {
			up, down := (beta*contact*float64(i)/sisPopulation+0.1)*float64(sisPopulation-i), 0.5*float64(i)
			generator.Set(min(i+1, sisPopulation), i, up)
			generator.Set(max(i-1, 0), i, down)
			generator.Set(i, i, -up-down)
		}
		var transition mat.Dense
		transition.Exp(generator)
		joint.MulVec(&transition, mat.VecDenseCopyOf(joint))
		for i := 0; i < stateCount && !math.IsNaN(y); i++ {
			joint.SetVec(i, joint.AtVec(i)*density(y, float64(i)))
		}
	}
	return joint.RawVector().Data
}

func TestPosteriorMatchesForwardAlgorithm(t *testing.T) {
	densities := map[string]func(y, mean float64) float64{
		"reporting: 0.8, background: 0.2": func(y, mean float64) float64 {
			return distuv.Poisson{Lambda: 0.8*mean + 0.2}.Prob(y)
		},
		"noise: {negative_binomial: {size: 3}}": func(y, mean float64) float64 {
			return (y + 2) * (y + 1) / 2 * 27 / ((mean + 3) * (mean + 3) * (mean + 3)) * math.Pow(mean/(mean+3), y)
		},
		"noise: {normal: {sd: 0.7}}": func(y, mean float64) float64 { return distuv.Normal{Mu: mean, Sigma: 0.7}.Prob(y) },
		"background: 0.5, noise: {lognormal: {sdlog: 0.4}}": func(y, mean float64) float64 {
			return distuv.LogNormal{Mu: math.Log(mean + 0.5), Sigma: 0.4}.Prob(y)
		},
		"noise: none": func(y, mean float64) float64 { return max(0, 1-math.Abs(y-mean)) },
	}
	for keys, density := range densities {
		t.Run(keys, func(t *testing.T) {
			const nodeCount = 100 // of the midpoint rule over the prior
			var evidence, betaTotal, infectedTotal float64
			for node := range nodeCount {
				beta := 0.2 + 2.8*(float64(node)+0.5)/nodeCount
				for infected, joint := range runForwardAlgorithm(beta, density) {
					joint /= nodeCount
					evidence, betaTotal, infectedTotal = evidence+joint, betaTotal+joint*beta, infectedTotal+joint*float64(infected)
				}
			}
			m := loadSpec(t, fmt.Sprintf(sisSpec, uniformBeta, "value: I, "+keys), sisData...)
			options := calibrate.Options{Particles: 65536}
			atOnce := runCalibration(t, m, options)
			for _, until := range []float64{2, 6.5, 0} { // the second ends in a gap, between stops
				options.Until = until
				options.From = saveAndOpen(t, runCalibration(t, m, options))
			}
			for _, c := range []*calibrate.Calibration{atOnce, options.From} {
				checkEvidence(t, c, math.Log(evidence))
				checkMean(t, "beta", c.Parameters["beta"], betaTotal/evidence)
				if c.States["I"].SD > 0 {
					checkMean(t, "I", c.States["I"], infectedTotal/evidence)
				}
				if c.Status != calibrate.Converged || c.Observations["y"].RowCount != 7 {
					t.Errorf("got status %s and %d rows", c.Status, c.Observations["y"].RowCount)
				}
			}
		})
	}
}

func TestScenarioProbabilitiesMatchForwardAlgorithm(t *testing.T) {
	const scenarios = `parameters: {beta: 1}
outcomes: {scenarios: {slow: {weight: 3, set: {beta: 0.4}}, fast: {weight: 1, set: {beta: 2}}}}`
	density := func(y, mean float64) float64 { return distuv.Poisson{Lambda: mean + 0.2}.Prob(y) }
	slow, fast := 0.75*floats.Sum(runForwardAlgorithm(0.4, density)), 0.25*floats.Sum(runForwardAlgorithm(2, density))
	c := runCalibration(t, loadSpec(t, fmt.Sprintf(sisSpec, scenarios, "value: I, background: 0.2"), sisData...),
		calibrate.Options{})
	checkEvidence(t, c, math.Log(slow+fast))
	checkMean(t, "beta", c.Parameters["beta"], (0.4*slow+2*fast)/(slow+fast))
	if expected := fast / (slow + fast); math.Abs(c.Scenarios["fast"]-expected) > 0.03 {
		t.Errorf("the scenario fast has probability %.3f, expected %.3f", c.Scenarios["fast"], expected)
	}
}

// Arrivals at a gamma-distributed rate, counted every two days, have a gamma posterior. The continuation
// starts within a period, so it needs the stored count at that period's start.
func TestCountsMatchConjugatePosterior(t *testing.T) {
	m := loadSpec(t, `
population: 1
compartments: [A]
parameters: {inflow: {gamma: {shape: 2, rate: 1}}}
actions: {only: {}}
transitions: [{to: A, rate: inflow, name: arrival}]
cost: 0
initial: {A: 1}
decisions: {every: 2}
observations: {y: {count: arrival, every: 2, noise: none, data: {file: data.csv}}}
`, gap, 9, 1, 2, 3, 2, gap, gap, 0, 4)
	const shape, rate = 2 + 3 + 5 + 4, 1 + 6
	evidence := math.Gamma(shape) / math.Pow(rate, shape) * math.Pow(2, 12) / (6 * 120 * 24)
	earlier := saveAndOpen(t, runCalibration(t, m, calibrate.Options{Until: 5, Particles: 65536}))
	for _, from := range []*calibrate.Calibration{nil, earlier} {
		c := runCalibration(t, m, calibrate.Options{From: from, Particles: 65536})
		checkEvidence(t, c, math.Log(evidence))
		checkMean(t, "inflow", c.Parameters["inflow"], float64(shape)/rate)
		checkMean(t, "A", c.States["A"], 1+12+4*float64(shape)/rate)
	}
}

// The posterior of this regression has a billionth of the prior's volume, so only an adapted proposal finds it.
func TestSharpPosteriorMatchesLinearRegression(t *testing.T) {
	const rowCount, noiseSD, priorSD = 12, 0.1, 10.0
	design, data := mat.NewDense(rowCount, 3, nil), make([]float64, rowCount)
	for i := range data {
		time := float64(i + 1)
		design.SetRow(i, []float64{1, time, time * time})
		data[i] = 5 - 3*time + 2*time*time + noiseSD*math.Sin(7*time)
	}
	var covariance mat.SymDense // of the data, a priori
	covariance.SymOuterK(priorSD*priorSD, design)
	for i := range rowCount {
		covariance.SetSym(i, i, covariance.At(i, i)+noiseSD*noiseSD)
	}
	var solution, mean mat.VecDense
	y := mat.NewVecDense(rowCount, data)
	requireNoError(t, solution.SolveVec(&covariance, y))
	mean.MulVec(design.T(), &solution)
	logDeterminant, _ := mat.LogDet(&covariance)

	c := runCalibration(t, loadSpec(t, `
population: 1
compartments: [A, B]
parameters: {a: &wide {normal: {mean: 0, sd: 10}}, b: *wide, c: *wide}
actions: {only: {}}
transitions: [{from: A, to: B, rate: 0.01 * A}]
cost: 0
initial: {A: 1}
decisions: {every: 1}
observations: {y: {value: a + b * t + c * t^2, noise: {normal: {sd: 0.1}}, data: {file: data.csv}}}
`, data...), calibrate.Options{})
	checkEvidence(t, c, -(mat.Dot(y, &solution)+logDeterminant+rowCount*math.Log(2*math.Pi))/2)
	for i, name := range []string{"a", "b", "c"} {
		checkMean(t, name, c.Parameters[name], priorSD*priorSD*mean.AtVec(i))
	}
	if c.Status != calibrate.Converged || c.ParticleCount > 200_000 {
		t.Errorf("got status %s with %d particles", c.Status, c.ParticleCount)
	}
}
