package solver_test

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"robustmdp/datasets"
	"robustmdp/internal/mdptest"
	"robustmdp/internal/needs"
	"robustmdp/solver"
	"robustmdp/solver/internal/highs"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

func randomProblem(seed int, size mdptest.Size) solver.Problem {
	rng := mdptest.Seeded(seed)
	return solver.Problem{Model: mdptest.Model(rng, size), Risk: mdptest.Criterion(rng)}
}

func generated(t testing.TB, name string) solver.Problem {
	t.Helper()
	m, err := datasets.Generate(name)
	if err != nil {
		t.Fatal(err)
	}
	return solver.Problem{Model: m, Risk: risk.Criterion{Lambda: 0.5, Alpha: 0.8}}
}

func mustSolve(t testing.TB, p solver.Problem, o solver.Options) *solver.Result {
	t.Helper()
	r, err := solver.Solve(t.Context(), p, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// unsound holds a result against enumeration, and says what is wrong with it.
func unsound(p solver.Problem, r *solver.Result) error {
	m, rounding := p.Model, mdptest.Rounding(p.Model)
	objective, bound := m.Sense.Signed(r.Objective), m.Sense.Signed(r.Bound)
	own, optimum := mdptest.Objective(m, p.Risk, r.Plan.Policy), mdptest.Optimum(m, p.Risk)
	switch {
	case math.Abs(objective-own) > rounding:
		return fmt.Errorf("the objective is %v, but the policy earns %v", objective, own)
	case !(bound >= optimum-rounding) || math.IsInf(bound, 0):
		return fmt.Errorf("the bound is %v, but the optimum %v", bound, optimum)
	case math.Abs(objective) > 1e-5*m.LargestReward()/(1-m.Discount) && r.Gap < 0.99*(bound-objective)/math.Abs(objective)-1e-12:
		return fmt.Errorf("the gap from %v to %v is not %v", objective, bound, r.Gap)
	case (r.Status == solver.Optimal) != (r.Gap <= solver.DefaultGap):
		return fmt.Errorf("the status is %s at a gap of %v", r.Status, r.Gap)
	}
	return nil
}

func agreesWithEnumeration(t *testing.T, method solver.Method, seeds int, size mdptest.Size) {
	t.Helper()
	for seed := range seeds {
		p := randomProblem(seed, size)
		r, err := solver.Solve(t.Context(), p, solver.Options{Method: method})
		if err == nil {
			err = unsound(p, r)
		}
		if err != nil {
			t.Errorf("%s, seed %d: %v", method, seed, err)
		} else if r.Status != solver.Optimal {
			t.Errorf("%s, seed %d: %s, with objective %v and bound %v", method, seed, r.Status, r.Objective, r.Bound)
		}
	}
}

func TestPlainMethodsAgreeWithEnumeration(t *testing.T) {
	for _, method := range []solver.Method{solver.Auto, solver.ValueIteration, solver.PolicyIteration, solver.Rectangular} {
		agreesWithEnumeration(t, method, 300, mdptest.Size{States: 5, Actions: 3, Outcomes: 1})
	}
}

func TestSearchAgreesWithEnumeration(t *testing.T) {
	agreesWithEnumeration(t, solver.Search, 1000, mdptest.Size{States: 6, Actions: 3, Outcomes: 7})
}

func TestHiGHSAgreesWithEnumeration(t *testing.T) {
	needs.Require(t, highs.Available())
	agreesWithEnumeration(t, solver.MILP, 100, mdptest.Size{States: 6, Actions: 3, Outcomes: 7})
}

// These models have too many policies to enumerate.
func TestSearchAgreesWithHiGHS(t *testing.T) {
	needs.Require(t, highs.Available())
	for seed := range 20 {
		p := randomProblem(seed, mdptest.Size{States: 14, Actions: 3, Outcomes: 5})
		search, milp := mustSolve(t, p, solver.Options{Method: solver.Search}), mustSolve(t, p, solver.Options{Method: solver.MILP})
		if gap := mdptest.Gap(search.Objective, milp.Objective, p.Model.LargestReward()); gap > solver.DefaultGap {
			t.Errorf("seed %d: the search finds %v (%s), and HiGHS %v (%s)", seed, search.Objective, search.Status, milp.Objective, milp.Status)
		}
	}
}

func TestEveryTimeLimitGivesASoundResult(t *testing.T) {
	for seed := range 400 {
		p := randomProblem(seed, mdptest.Size{States: 7, Actions: 3, Outcomes: 1 + seed%8})
		limit := time.Duration(1) << (seed % 20) // from 1 ns to half a millisecond
		r := mustSolve(t, p, solver.Options{TimeLimit: limit})
		if err := unsound(p, r); err != nil || r.Status != solver.Optimal && r.Status != solver.TimeLimit {
			t.Errorf("seed %d, limit %v: status %s: %v", seed, limit, r.Status, err)
		}
	}
}

func TestTheStatusSaysWhyTheGapIsOpen(t *testing.T) {
	p := generated(t, "garnet-200-20-1")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if r, err := solver.Solve(ended, p, solver.Options{}); err != nil || r.Status != solver.Interrupted {
		t.Errorf("after cancelling: %+v, %v", r, err)
	}
	if r := mustSolve(t, p, solver.Options{TimeLimit: time.Nanosecond}); r.Status != solver.TimeLimit {
		t.Errorf("with no time: %s", r.Status)
	}
	p.Horizon = 5
	if r := mustSolve(t, p, solver.Options{Method: solver.CoordinateAscent}); r.Status != solver.Unproven {
		t.Errorf("with a horizon: %s by %s", r.Status, r.Method)
	}
}

func TestTheResultIgnoresTheThreadCount(t *testing.T) {
	for name, method := range map[string]solver.Method{"garnet-25-30-1": solver.Auto, "garnet-5000-1-1": solver.Auto, "garnet-2500-4-1": solver.Rectangular} {
		p := generated(t, name)
		one, three := mustSolve(t, p, solver.Options{Method: method, Threads: 1}), mustSolve(t, p, solver.Options{Method: method, Threads: 3})
		if one.Summary != three.Summary || !reflect.DeepEqual(one.Policy, three.Policy) {
			t.Errorf("%s: one thread gives %+v, and three give %+v or another table", name, one.Summary, three.Summary)
		}
	}
}

func TestCostsMirrorRewards(t *testing.T) {
	p := generated(t, "garnet-8-10-1")
	costs := *p.Model
	costs.Sense = mdp.Minimize
	for _, method := range []solver.Method{solver.Auto, solver.Rectangular} {
		up := mustSolve(t, p, solver.Options{Method: method})
		down := mustSolve(t, solver.Problem{Model: &costs, Risk: p.Risk}, solver.Options{Method: method, Progress: func(objective, bound float64) {
			if objective > 0 || bound > 0 {
				t.Errorf("%s reports its progress as rewards: %v, %v", method, objective, bound)
			}
		}})
		mirrored := risk.Summary{Objective: -up.Objective, Mean: -up.Mean, CVaR: -up.CVaR, VaR: -up.VaR, Worst: -up.Worst}
		if down.Sense != "min" || down.Summary != mirrored || down.Bound != -up.Bound || down.Returns[0].Return != -up.Returns[0].Return {
			t.Errorf("%s: costs give %+v, and rewards %+v", method, down.Summary, up.Summary)
		}
		if a, b := up.Policy[0], down.Policy[0]; a.Value != -b.Value || *a.Margin != *b.Margin {
			t.Errorf("%s: the value should change sign and the margin keep it: %+v, %+v", method, a, b)
		}
	}
}

// No solve can close so small a gap, which must not hide any piece.
func TestFrontierGoesOnPastUnprovenCorners(t *testing.T) {
	p := generated(t, "sir-5-20-1")
	want, err := solver.Frontier(t.Context(), p, solver.Options{})
	if err != nil {
		t.Fatal(err)
	}
	got, err := solver.Frontier(t.Context(), p, solver.Options{Gap: 1e-300})
	if err != nil || len(got) != len(want) || len(want) < 3 {
		t.Errorf("got %d pieces, want %d (%v)", len(got), len(want), err)
	}
}
