package sim_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"robustmdp/internal/formula"
	"robustmdp/internal/rng"
	"robustmdp/modelspec"
	"robustmdp/solver/population"
	"robustmdp/solver/sim"
)

// tryLoadSpec reads a spec from text. Further arguments are names and contents of files beside it.
func tryLoadSpec(t testing.TB, text string, files ...string) (*population.Model, error) {
	t.Helper()
	directory := t.TempDir()
	for file := range slices.Chunk(append(files, "spec.yaml", "kind: compartments\n"+text), 2) {
		requireNoError(t, os.WriteFile(filepath.Join(directory, file[0]), []byte(file[1]), 0o600))
	}
	input, err := modelspec.Load(t.Context(), filepath.Join(directory, "spec.yaml"), modelspec.Options{})
	if err != nil {
		return nil, err
	}
	return input.Epidemic, nil
}

func loadSpec(t testing.TB, text string, files ...string) *population.Model {
	t.Helper()
	m, err := tryLoadSpec(t, text, files...)
	requireNoError(t, err)
	return m
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is an ensemble whose readouts are addressed by their text.
type fixture struct {
	*sim.Ensemble
	t         testing.TB
	simulator *sim.Simulator
	readouts  []string
}

func newSimulator(t testing.TB, m *population.Model, settings sim.Settings, readouts ...string) *sim.Simulator {
	t.Helper()
	for _, text := range readouts {
		f, err := formula.Parse(text)
		requireNoError(t, err)
		settings.Readouts = append(settings.Readouts, f)
	}
	simulator, err := sim.NewSimulator(t.Context(), m, settings)
	requireNoError(t, err)
	return simulator
}

func makeRuns(m *population.Model, runCount int) []sim.Run {
	runs := make([]sim.Run, runCount)
	for i := range runs {
		runs[i] = sim.Run{Outcome: &m.Outcomes[i%len(m.Outcomes)], Key: rng.Key(1, uint64(i))}
	}
	return runs
}

func newFixture(t testing.TB, m *population.Model, settings sim.Settings, runCount int, readouts ...string) *fixture {
	t.Helper()
	simulator := newSimulator(t, m, settings, readouts...)
	f := &fixture{simulator.NewEnsemble(), t, simulator, readouts}
	requireNoError(t, f.Reset(makeRuns(m, runCount)))
	return f
}

func (f *fixture) advance(time float64) {
	f.t.Helper()
	requireNoError(f.t, f.AdvanceTo(f.t.Context(), time))
}

func (f *fixture) read(readout string) []float64 {
	values := make([]float64, f.Len())
	f.ReadValues(slices.Index(f.readouts, readout), values)
	return values
}

func (f *fixture) setAction(action int32) { f.SetActions(slices.Repeat([]int32{action}, f.Len())) }

// checkAll expects the same value in every run, up to rounding.
func checkAll(t testing.TB, name string, values []float64, expected float64) {
	t.Helper()
	const rounding = 1e-9
	for run, value := range values {
		if !(math.Abs(value-expected) <= rounding*max(1, math.Abs(expected))) {
			t.Errorf("%s is %v in run %d, expected %v", name, value, run, expected)
			return
		}
	}
}

// standardErrors is the tolerance of a statistical check, which then fails by chance once in 10⁵.
const standardErrors = 4.5

// checkMean allows sampling error, and a bias relative to the expected value.
func checkMean(t testing.TB, name string, values []float64, expected, relativeBias float64) {
	t.Helper()
	mean, sd := stat.MeanStdDev(values, nil)
	tolerance := standardErrors*sd/math.Sqrt(float64(len(values))) + relativeBias*math.Abs(expected)
	if !(math.Abs(mean-expected) <= tolerance) {
		t.Errorf("%s is %.7g, expected %.7g ± %.3g", name, mean, expected, tolerance)
	}
}

func computeSquaredDeviations(values []float64, mean float64) []float64 {
	squares := make([]float64, len(values))
	for i, value := range values {
		squares[i] = (value - mean) * (value - mean)
	}
	return squares
}

func checkMoments(t testing.TB, name string, values []float64, mean, variance float64) {
	t.Helper()
	checkMean(t, "the mean of "+name, values, mean, 0)
	checkMean(t, "the variance of "+name, computeSquaredDeviations(values, mean), variance, 0)
}
