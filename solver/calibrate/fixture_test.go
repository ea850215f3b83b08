package calibrate_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"robustmdp/modelspec"
	"robustmdp/solver/calibrate"
	"robustmdp/solver/population"
)

// gap marks a period with no data.
var gap = math.NaN()

// loadSpec reads a spec whose file data.csv has the columns time, from 1, and y.
func loadSpec(t testing.TB, text string, data ...float64) *population.Model {
	t.Helper()
	directory, table := t.TempDir(), []byte("time,y\n")
	for i, value := range data {
		table = fmt.Appendf(table, "%d,%s\n", i+1, strings.TrimSuffix(fmt.Sprint(value), "NaN"))
	}
	path := filepath.Join(directory, "spec.yaml")
	requireNoError(t, os.WriteFile(filepath.Join(directory, "data.csv"), table, 0o600))
	requireNoError(t, os.WriteFile(path, []byte("kind: compartments\nhorizon: 500\ndiscount_rate: 0\n"+text), 0o600))
	input, err := modelspec.Load(t.Context(), path, modelspec.Options{})
	requireNoError(t, err)
	return input.Epidemic
}

func runCalibration(t testing.TB, m *population.Model, options calibrate.Options) *calibrate.Calibration {
	t.Helper()
	c, err := calibrate.Run(t.Context(), m, options)
	requireNoError(t, err)
	return c
}

// saveAndOpen passes a calibration through its stored format.
func saveAndOpen(t testing.TB, c *calibrate.Calibration) *calibrate.Calibration {
	t.Helper()
	directory := filepath.Join(t.TempDir(), "calibration")
	requireNoError(t, c.Save(directory))
	opened, err := calibrate.Open(directory)
	requireNoError(t, err)
	return opened
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireInputError(t *testing.T, err error, expected string) {
	t.Helper()
	if _, isInput := errors.AsType[*modelspec.Error](err); !isInput || !strings.Contains(err.Error(), expected) {
		t.Errorf("got error %v, expected an input error with %q", err, expected)
	}
}

// checkMean allows four of the standard errors that a marginal reports.
func checkMean(t *testing.T, name string, m calibrate.Marginal, expected float64) {
	t.Helper()
	if tolerance := 4 * m.SD / math.Sqrt(m.ESS); !(math.Abs(m.Mean-expected) <= tolerance) {
		t.Errorf("%s has mean %.5g ± %.2g, expected %.5g", name, m.Mean, tolerance, expected)
	}
}

// checkEvidence allows twice the reported 95% half-width, which must be small.
func checkEvidence(t *testing.T, c *calibrate.Calibration, expected float64) {
	t.Helper()
	if !c.IsEvidenceResolved() || !(math.Abs(c.LogEvidence-expected) <= 2**c.LogEvidenceError) {
		t.Errorf("the log evidence is %.4f ± %.4f, expected %.4f", c.LogEvidence, *c.LogEvidenceError, expected)
	}
}
