package solver_test

import (
	"maps"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"robustmdp/internal/needs"
	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/internal/highs"
	"robustmdp/solver/risk"
)

func public(t *testing.T, name string, opts modelspec.Options) *modelspec.Input {
	t.Helper()
	return load(t, needs.Shared(t, "data", name), opts)
}

func load(t *testing.T, path string, opts modelspec.Options) *modelspec.Input {
	t.Helper()
	in, err := modelspec.Load(t.Context(), path, opts)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func wantProven(t *testing.T, r *solver.Result, want float64) {
	t.Helper()
	if r.Status != solver.Optimal || math.Abs(r.Objective-want) > 1e-9*math.Abs(want) {
		t.Errorf("%s gives %.12g (%s), want %.12g proven", r.Method, r.Objective, r.Status, want)
	}
}

func TestReferenceValuesWithSeveralOutcomes(t *testing.T) {
	rectangular, randomized := solver.Options{Method: solver.Rectangular}, solver.Options{Method: solver.Rectangular, Randomized: true}
	for _, c := range []struct {
		model         string
		lambda, alpha float64
		options       solver.Options
		want          float64
	}{
		{"hiv", 0, 0.9, solver.Options{}, 44815.980653764},
		{"hiv", 0.5, 0.8, solver.Options{}, 34052.4921974},
		{"hiv", 0.5, 0.9, solver.Options{}, 31721.263603599},
		{"hiv", 1, 0.8, solver.Options{}, 23292.564824408},
		{"hiv", 1, 1, solver.Options{}, 10787.244881766},
		{"hiv", 0.5, 0.8, rectangular, 28360.190713227},
		{"riverswim", 0.5, 0.8, solver.Options{}, 130.331246972},
		{"riverswim", 0.5, 0.8, rectangular, 102.14236985},
		{"riverswim", 0.5, 0.8, randomized, 102.14236985},
	} {
		t.Run(c.model, func(t *testing.T) {
			p := solver.Problem{Model: public(t, c.model, modelspec.Options{}).Model, Risk: risk.Criterion{Lambda: c.lambda, Alpha: c.alpha}}
			wantProven(t, mustSolve(t, p, c.options), c.want)
			if c.model == "hiv" && c.options.Method == "" {
				needs.Require(t, highs.Available())
				wantProven(t, mustSolve(t, p, solver.Options{Method: solver.MILP}), c.want)
			}
		})
	}
}

func TestReferenceValuesWithOneOutcome(t *testing.T) {
	for _, c := range []struct {
		model, start   string
		discount, want float64
	}{
		{"riverswim/true.csv", "", 0.9, 133.340149709},
		{"machine/machine_replacement_mdp.csv", "0", 0.9, -5.338296705},
		{"machine/machine_replacement_mdp.csv", "", 0.9, -9.667883130},
		{"ruin/ruin.csv", "5", 0.9, 5.491624201},
		{"gambler/gambler.csv", "6", 1, 6.855520820},
	} {
		t.Run(c.model, func(t *testing.T) {
			p := solver.Problem{Model: public(t, c.model, modelspec.Options{Discount: &c.discount, Start: c.start}).Model}
			for _, method := range []solver.Method{solver.Auto, solver.ValueIteration, solver.PolicyIteration} {
				r := mustSolve(t, p, solver.Options{Method: method})
				wantProven(t, r, c.want)
				if e, err := solver.Evaluate(t.Context(), p, r.Plan); err != nil || math.Abs(e.Objective-c.want) > 1e-9*math.Abs(c.want) {
					t.Errorf("the policy of %s earns %+v, %v", method, e, err)
				}
			}
		})
	}
}

// These optima belong to the models of the public generator, which is in Python.
func TestOptimaOfTheSmallBenchmarks(t *testing.T) {
	optima := map[string]float64{
		"lockdown-10-10-1": -20.0790169215, "lockdown-10-100-1": -20.1233521779, "lockdown-16-50-1": -18.5811463951,
		"garnet-15-20-1": 16.8598824442, "garnet-20-20-1": 17.6132512655,
		"sir-5-20-1": -28.6309025872, "sir-7-20-1": -36.6449737397,
		"stock-8-20-1": 37.2549926412, "stock-12-50-1": 64.7366267194,
		"pest-10-20-1": 92.0775165882, "pest-15-50-1": 302.18082414,
	}
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	args := slices.AppendSeq([]string{needs.Shared(t, "bench", "generate.py"), dir}, maps.Keys(optima))
	if output, err := exec.CommandContext(t.Context(), python, args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for name, want := range optima {
		t.Run(name, func(t *testing.T) {
			m := load(t, filepath.Join(dir, name), modelspec.Options{}).Model
			wantProven(t, mustSolve(t, solver.Problem{Model: m, Risk: risk.Criterion{Lambda: 0.5, Alpha: 0.8}}, solver.Options{}), want)
		})
	}
}

// The figures are the mean test returns in Su and Petrik's paper on CADP.
func TestHorizonMatchesThePublishedTestReturns(t *testing.T) {
	for _, c := range []struct {
		model       string
		horizon     int
		cadp, alone float64
	}{
		{"riverswim", 50, 204.74, 210.60},
		{"hiv", 5, 33348.60, 40159.38},
		{"hiv", 20, 42566.57, 53856.99},
	} {
		in := public(t, c.model, modelspec.Options{HeldOut: true})
		options := solver.Options{Method: solver.CoordinateAscent}
		r := mustSolve(t, solver.Problem{Model: in.Model, Horizon: c.horizon}, options)
		e, err := solver.Evaluate(t.Context(), solver.Problem{Model: in.Test}, r.Plan)
		if err != nil {
			t.Fatal(err)
		}
		alone := 0.0
		for w, o := range in.Test.Outcomes {
			alone += o.Weight * mustSolve(t, solver.Problem{Model: in.Test.Only(w), Horizon: c.horizon}, solver.Options{}).Objective
		}
		t.Logf("%s, %d steps: %.2f on the test outcomes, and %.2f with each alone; training gap %.3g", c.model, c.horizon, e.Mean, alone, r.Gap)
		if e.Mean < 0.999*c.cadp || math.Abs(alone-c.alone) > 0.01 {
			t.Errorf("want %.2f and %.2f", c.cadp, c.alone)
		}
	}
}
