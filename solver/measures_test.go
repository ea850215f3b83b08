package solver_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/rule"
)

// One person leaves S at rate 1 or 1.05, so the time there up to the horizon has a closed form.
const departureSpec = `kind: compartments
population: 1
discount_rate: 0.1
horizon: 2
compartments: [S, R]
actions: {slow: {speed: 1}, fast: {speed: 1.05}}
transitions: [{from: S, to: R, rate: speed * S}]
cost: S
initial: {S: 1}
measures: {stay: {total: S}}
`

func TestDifferencesInMeasuresArePaired(t *testing.T) {
	path := filepath.Join(t.TempDir(), "departure.yaml")
	if err := os.WriteFile(path, []byte(departureSpec), 0o666); err != nil {
		t.Fatal(err)
	}
	in, err := modelspec.Load(t.Context(), path, modelspec.Options{})
	if err != nil {
		t.Fatal(err)
	}
	policies := []solver.Policy{{Rule: rule.Always("slow")}, {Rule: rule.Always("fast")}}
	evaluations, err := solver.EvaluateAll(t.Context(), in.Problem(), policies, solver.Options{Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	stay := func(rate float64) float64 { return -math.Expm1(-2*rate) / rate }
	change, expected := evaluations[1].Difference.Measures["stay"], stay(1.05)-stay(1)
	if !(math.Abs(change.Mean-expected) < 2*change.Error && change.Error < evaluations[1].Measures["stay"].Error/2) {
		t.Errorf("the difference is %+v, expected %v with less error than %v",
			change, expected, evaluations[1].Measures["stay"].Error)
	}
}
