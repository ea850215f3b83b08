package calibrate_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"robustmdp/internal/formula"
	"robustmdp/solver/calibrate"
	"robustmdp/solver/sim"
)

var poissonSpec = fmt.Sprintf(sisSpec, uniformBeta, "value: I, background: 0.2")

func computeChecksum(t *testing.T, c *calibrate.Calibration) string {
	t.Helper()
	return saveAndOpen(t, c).Checksum
}

func TestResultIgnoresThreadsShardsAndLaterRows(t *testing.T) {
	m := loadSpec(t, poissonSpec, sisData...)
	otherFuture := loadSpec(t, poissonSpec, append(slices.Clone(sisData[:8]), -1, 0.5, 1e6)...)
	earlier := saveAndOpen(t, runCalibration(t, m, calibrate.Options{Until: 4, Particles: 1000}))
	for _, options := range []calibrate.Options{{}, {Particles: 3001}, {Particles: 3001, From: earlier}} {
		options.Until, options.Threads = 8, 1
		c := runCalibration(t, m, options)
		if options.Particles > 0 && c.ParticleCount != options.Particles {
			t.Errorf("got %d particles, expected %d", c.ParticleCount, options.Particles)
		}
		expected := computeChecksum(t, c)
		options.Threads, options.Checkpoints = 3, t.TempDir()
		reusedCount := 0
		for _, k := range []int{3, 1} { // the merging run finishes shard 2
			shard, err := calibrate.RunShard(t.Context(), m, options, calibrate.Shard{K: k, N: 3})
			requireNoError(t, err)
			reusedCount += shard.Finished
		}
		merged := runCalibration(t, otherFuture, options)
		if computeChecksum(t, merged) != expected || merged.ReusedReplicates != reusedCount {
			t.Errorf("%d particles: merging %d of %d replicates gave another result",
				options.Particles, merged.ReusedReplicates, reusedCount)
		}
		if options.Seed++; computeChecksum(t, runCalibration(t, m, options)) == expected {
			t.Error("another seed gave the same result")
		}
	}
}

func TestInterruptedRunResumes(t *testing.T) {
	m := loadSpec(t, poissonSpec, sisData...)
	options := calibrate.Options{Particles: 8000, Threads: 1}
	expected := computeChecksum(t, runCalibration(t, m, options))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.Checkpoints, options.Progress = t.TempDir(), func(p calibrate.Progress) {
		if p.FinishedParticles >= 3000 {
			cancel()
		}
	}
	c, err := calibrate.Run(ctx, m, options)
	requireNoError(t, err)
	requireNoError(t, c.Save(options.Checkpoints))
	if c.Status != calibrate.Interrupted || c.ReplicateCount != 3 {
		t.Errorf("got status %s with %d replicates", c.Status, c.ReplicateCount)
	}
	c = runCalibration(t, m, options)
	requireNoError(t, c.Save(options.Checkpoints))
	if files, _ := os.ReadDir(options.Checkpoints); c.Checksum != expected || c.ReusedReplicates != 3 || len(files) != 4 {
		t.Errorf("resuming reused %d replicates and left %d files", c.ReusedReplicates, len(files))
	}
}

func TestTimeLimitStillGivesResult(t *testing.T) {
	c := runCalibration(t, loadSpec(t, poissonSpec, sisData...), calibrate.Options{TimeLimit: time.Nanosecond})
	if c = saveAndOpen(t, c); c.Status != calibrate.TimeLimit || c.IsResolved() {
		t.Errorf("got status %s, resolved %v", c.Status, c.IsResolved())
	}
}

func TestInvalidDataIsRefused(t *testing.T) {
	for expected, data := range map[string][]float64{
		"data.csv:3: y is -1 for time 2, and poisson noise gives no negative value":   {1, -1},
		"data.csv:4: y is 1.5 for time 3, and poisson noise gives no fractional":      {1, gap, 1.5},
		"data.csv:4: the model cannot produce the data: y is 90 for time 3, and the ": {1, 2, 90, 2},
	} {
		_, err := calibrate.Run(t.Context(), loadSpec(t, poissonSpec, data...), calibrate.Options{})
		requireInputError(t, err, expected)
	}
}

func TestChangesAfterCalibrating(t *testing.T) {
	c := saveAndOpen(t, runCalibration(t, loadSpec(t, poissonSpec, sisData...), calibrate.Options{Particles: 1000}))
	sampling := calibrate.Sampling{TrainingCount: 5}
	for _, change := range []struct{ old, replacement, expected string }{
		{"rate: 0.5", "rate: 0.6", "transitions has changed"},
		{"0.2, 3]", "0.2, 4]", "parameters.beta has changed"},
		{"{3: closed}", "{4: closed}", "decisions.history has changed"},
		{"background: 0.2", "background: 0.3", "observations.y has changed"},
		{"{3: closed}", "{3: closed, 12: open}", ""},
		{"cost: I\n", "cost: 2 * I\n", ""},
		{"parameters: {", "measures: {bill: {total: a_price * I}}\nparameters: {a_price: {uniform: [1, 2]}, ", ""},
	} {
		m := loadSpec(t, strings.Replace(poissonSpec, change.old, change.replacement, 1), sisData...)
		_, conditionErr := c.Condition(m, sampling)
		_, continueErr := calibrate.Run(t.Context(), m, calibrate.Options{From: c, Particles: 1000})
		for _, err := range []error{conditionErr, continueErr} {
			if change.expected == "" {
				requireNoError(t, err)
			} else {
				requireInputError(t, err, change.expected)
			}
		}
	}
	for expected, value := range map[string]float64{"y was 5 for time 2, and is now 6": 6, "is now a gap": gap} {
		m := loadSpec(t, poissonSpec, slices.Replace(slices.Clone(sisData), 1, 2, value)...)
		_, err := c.Condition(m, sampling)
		requireInputError(t, err, expected)
		restarted := runCalibration(t, m, calibrate.Options{From: c, Particles: 1000})
		requireInputError(t, restarted.Revision, expected)
		if computeChecksum(t, restarted) != computeChecksum(t, runCalibration(t, m, calibrate.Options{Particles: 1000})) {
			t.Error("starting over differs from a new calibration")
		}
	}
}

// With exact reports of I, every draw's own history must be the data, which a signal of 2·I cannot read.
func TestDrawsKeepTheirHistory(t *testing.T) {
	spec := fmt.Sprintf(sisSpec, uniformBeta, "value: I, noise: none")
	data := slices.Repeat([]float64{3, 4, 3, 2}, 6)
	options := calibrate.Options{Particles: 4000}
	for _, options.Until = range []float64{21, 24} {
		options.From = saveAndOpen(t, runCalibration(t, loadSpec(t, spec, data...), options))
	}
	for _, delay := range []int{0, 1, 2, 3, 6, calibrate.CellHistory, calibrate.CellHistory + 4} {
		m := loadSpec(t, spec+fmt.Sprintf("signals: {twice: {value: 2 * I, delay: %d}}", delay), data...)
		m, err := options.From.Condition(m, calibrate.Sampling{TrainingCount: 20})
		requireNoError(t, err)
		simulator, err := sim.NewSimulator(t.Context(), m, sim.Settings{Readouts: []*formula.Formula{formula.NewVariable("twice")}})
		requireNoError(t, err)
		for i := range m.Outcomes {
			ensemble, reading := simulator.NewEnsemble(), []float64{math.NaN()}
			err := ensemble.Reset([]sim.Run{{Outcome: &m.Outcomes[i]}})
			if delay > calibrate.CellHistory {
				requireInputError(t, err, "not in the history")
				break
			}
			requireNoError(t, err)
			if ensemble.ReadValues(0, reading); reading[0] != 2*data[23-delay] {
				t.Fatalf("with delay %d the signal is %v, expected %v", delay, reading[0], 2*data[23-delay])
			}
		}
	}
}
