package sim_test

import (
	"strings"
	"testing"

	"robustmdp/solver/sim"
)

// BenchmarkDailyDecisions has one step for each stop, so it shows the ensemble's own overhead.
func BenchmarkDailyDecisions(b *testing.B) {
	const runCount = 256
	m := loadSpec(b, strings.Replace(sirSpec, "every: 7", "every: 1", 1))
	f := newFixture(b, m, sim.Settings{}, 0, "cases")
	runs, cases, actions := makeRuns(m, runCount), make([]float64, runCount), make([]int32, runCount)
	b.ReportAllocs()
	for b.Loop() {
		requireNoError(b, f.Reset(runs))
		for _, time := range f.simulator.DecisionTimes {
			if err := f.AdvanceTo(b.Context(), time); err != nil {
				b.Fatal(err)
			}
			f.ReadValues(0, cases)
			for run, count := range cases {
				actions[run] = int32(min(1, count/5000))
			}
			f.SetActions(actions)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*runCount*f.simulator.StopCount()), "ns/run-stop")
}
