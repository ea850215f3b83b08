package calibrate_test

import (
	"math"
	"slices"
	"testing"

	"robustmdp/internal/rng"
	"robustmdp/solver/calibrate"
	"robustmdp/solver/population"
	"robustmdp/solver/sim"
)

const coverageSpec = `
population: 20000
compartments: [S, I, R]
parameters: {beta: {lognormal: {meanlog: -1, sdlog: 0.25}}, reported: {uniform: [0.2, 0.6]}}
random_walks: {drift: {sd: 0.1, every: 3}}
actions: {only: {}}
transitions:
  - {from: S, to: I, rate: beta * exp(drift) * I * S / N, name: infection}
  - {from: I, to: R, rate: 0.25 * I}
cost: I
initial: {S: N - 200, I: 200}
decisions: {every: 1}
observations:
  y: {count: infection, reporting: reported, noise: {negative_binomial: {size: 10}}, data: {file: data.csv}}
`

// measureCoverage is simulation-based calibration (Talts et al., 2018): it draws the truth from the prior, and
// returns how often the central 50% and 90% of the posterior draws cover each parameter and state.
func measureCoverage(t testing.TB, trialCount, particleCount int) map[string][2]float64 {
	const periodCount, drawCount = 10, 199
	m := loadSpec(t, coverageSpec, make([]float64, periodCount)...)
	prior, err := m.NewPrior()
	requireNoError(t, err)
	settings := sim.Settings{Horizon: periodCount, HistoryOnly: true, Observations: true, NewOutcomes: true}
	simulator, err := sim.NewSimulator(t.Context(), m, settings)
	requireNoError(t, err)
	listValues := func(o *population.Outcome, state *population.State) map[string]float64 {
		values := map[string]float64{"I": state.Cells[1], "R": state.Cells[2], "drift": state.Walks[0]}
		for _, name := range prior.Names {
			values[name] = o.Values[0][slices.Index(m.Constants, name)]
		}
		return values
	}
	coverage, ensemble := map[string][2]float64{}, simulator.NewEnsemble()
	for trial := range uint64(trialCount) {
		var parameters []float64
		for i, distribution := range prior.Choices[0].Distributions {
			parameters = append(parameters, distribution.Quantile(rng.Uniform(rng.Key(trial, uint64(i)))))
		}
		outcome, err := prior.NewOutcome(0, parameters)
		requireNoError(t, err)
		requireNoError(t, ensemble.Reset([]sim.Run{{Outcome: &outcome, Key: rng.Key(trial)}}))
		for i, report := range m.Observations[0].Data {
			requireNoError(t, ensemble.AdvanceTo(t.Context(), report.Time))
			m.Observations[0].Data[i].Value = ensemble.Reports(0)[0]
		}
		c := runCalibration(t, m, calibrate.Options{Particles: particleCount, Seed: trial, Threads: 1})
		posterior, err := c.Condition(m, calibrate.Sampling{TrainingCount: drawCount})
		requireNoError(t, err)
		truth, ranks := listValues(&outcome, ensemble.ExportState(0)), map[string]float64{}
		for _, draw := range posterior.Outcomes {
			for name, value := range listValues(&draw, draw.Start) {
				if value < truth[name] || value == truth[name] && trial%2 == 0 {
					ranks[name]++
				}
			}
		}
		for name := range truth {
			shares := coverage[name]
			for i, level := range []float64{0.5, 0.9} {
				if math.Abs((ranks[name]+0.5)/(drawCount+1)-0.5) < level/2 {
					shares[i] += 1 / float64(trialCount)
				}
			}
			coverage[name] = shares
		}
	}
	for name, shares := range coverage {
		for i, level := range []float64{0.5, 0.9} {
			if math.Abs(shares[i]-level) > 3.5*math.Sqrt(level*(1-level)/float64(trialCount)) {
				t.Errorf("the %.0f%% interval of %s covers %.1f%%", 100*level, name, 100*shares[i])
			}
		}
	}
	return coverage
}

func TestIntervalsCoverDataSimulatedFromPrior(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs 100 calibrations")
	}
	measureCoverage(t, 100, 2048)
}

func BenchmarkCoverage(b *testing.B) {
	for b.Loop() {
		for name, shares := range measureCoverage(b, 1000, 4096) {
			b.ReportMetric(100*shares[0], name+"-50%")
			b.ReportMetric(100*shares[1], name+"-90%")
		}
	}
}
