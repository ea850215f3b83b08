package calibrate_test

import (
	"flag"
	"testing"

	"robustmdp/modelspec"
	"robustmdp/solver/calibrate"
	"robustmdp/solver/sim"
)

var benchmarkSpec = flag.String("spec", "city-weekly", "the model of BenchmarkFilter")

// BenchmarkFilter compares a whole calibration with the simulator alone, on the posterior's
// parameters, with the same stops and in ensembles that stay in the cache.
func BenchmarkFilter(b *testing.B) {
	const particleCount, ensembleSize = 32768, 256
	input, err := modelspec.Load(b.Context(), *benchmarkSpec, modelspec.Options{})
	requireNoError(b, err)
	m, until := input.Epidemic, 0.0
	for _, o := range m.Observations {
		until = max(until, o.Data[len(o.Data)-1].Time)
	}
	reportRate := func(b *testing.B, count int) {
		b.ReportMetric(float64(b.N*count)*until/b.Elapsed().Seconds(), "particle-days/s")
	}
	var c *calibrate.Calibration
	b.Run("calibration", func(b *testing.B) {
		for b.Loop() {
			c = runCalibration(b, m, calibrate.Options{Particles: particleCount, Threads: 1})
		}
		reportRate(b, particleCount)
	})
	b.Run("simulator", func(b *testing.B) {
		if c == nil {
			b.Skip("it needs the calibration's parameters")
		}
		conditioned, err := c.Condition(m, calibrate.Sampling{TrainingCount: ensembleSize})
		requireNoError(b, err)
		settings := sim.Settings{Horizon: until, HistoryOnly: true, Observations: true, NewOutcomes: true}
		m.Decisions.From = 0
		simulator, err := sim.NewSimulator(b.Context(), m, settings)
		requireNoError(b, err)
		ensemble, runs := simulator.NewEnsemble(), make([]sim.Run, ensembleSize)
		for i := range runs {
			conditioned.Outcomes[i].Start = nil
			runs[i] = sim.Run{Outcome: &conditioned.Outcomes[i], Key: uint64(i)}
		}
		for b.Loop() {
			requireNoError(b, ensemble.Reset(runs))
			requireNoError(b, ensemble.AdvanceTo(b.Context(), until))
		}
		reportRate(b, ensembleSize)
	})
}
