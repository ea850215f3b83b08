package solver_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

var worstCase = risk.Criterion{Lambda: 1, Alpha: 1}

func wantRefusal(t *testing.T, err error, reason string) {
	t.Helper()
	if !errors.Is(err, solver.ErrInvalid) || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want ErrInvalid with %q", err, reason)
	}
}

func TestSolveRefusesWithTheReason(t *testing.T) {
	type p = solver.Problem
	type o = solver.Options
	m := bet(t, map[string][2]float64{"a": {3, 0}, "b": {0, 1}})
	undiscounted, broken := *m, *m
	undiscounted.Discount, broken.Initial = 1, []float64{0.5}
	for _, c := range []struct {
		problem p
		options o
		reason  string
	}{
		{p{}, o{}, "no model"},
		{p{Model: &broken}, o{}, "initial"},
		{p{Model: m, Risk: risk.Criterion{Alpha: 95}}, o{}, "alpha is 95"},
		{p{Model: m, Horizon: -1}, o{}, "horizon is -1"},
		{p{Model: m, Horizon: math.MaxInt}, o{}, "limit"},
		{p{Model: m}, o{Gap: math.NaN()}, "gap"},
		{p{Model: m}, o{TimeLimit: -1}, "time limit"},
		{p{Model: m}, o{Threads: -1}, "thread"},
		{p{Model: m}, o{Start: mdp.Policy{2}}, `state "s"`},
		{p{Model: m}, o{Method: "simplex"}, "no method"},
		{p{Model: m}, o{Method: solver.ValueIteration}, "takes one outcome"},
		{p{Model: m}, o{Method: solver.PolicyIteration}, "takes one outcome"},
		{p{Model: m}, o{Method: solver.CoordinateAscent}, "needs a horizon"},
		{p{Model: m}, o{Randomized: true}, "only the rectangular"},
		{p{Model: m, Horizon: 3}, o{Method: solver.Rectangular, Randomized: true}, "cannot mix"},
		{p{Model: m, Horizon: 3}, o{Method: solver.MILP}, "one for each step"},
		{p{Model: &undiscounted}, o{}, `every policy to end, but state "s"`},
		{p{Model: undiscounted.Only(0)}, o{Method: solver.Search}, "every policy to end"},
		{p{Model: undiscounted.Only(0)}, o{}, `state "s" is on a cycle`},
		{p{Model: bet(t, map[string][2]float64{"a": {1e308, 0}})}, o{}, "too large"},
	} {
		_, err := solver.Solve(t.Context(), c.problem, c.options)
		wantRefusal(t, err, c.reason)
	}
}

func TestEvaluateRefusesAPlanThatDoesNotFit(t *testing.T) {
	p := solver.Problem{Model: bet(t, map[string][2]float64{"a": {3, 0}, "b": {0, 1}}), Horizon: 2}
	for reason, plan := range map[string]mdp.Plan{
		"exactly one":    {},
		"covers 2 state": {Policy: mdp.Policy{0, 0}},
		"none of":        {Policy: mdp.Policy{mdp.NoPair}},
		"covers 1 pair":  {Mixed: []float64{1}},
		"sum to 1":       {Mixed: []float64{0.5, 0.4}},
		"at least 0":     {Mixed: []float64{2, -1}},
		"horizon is 2":   {Steps: []mdp.Policy{{0}}},
		"step 1":         {Steps: []mdp.Policy{{0}, {7}}},
	} {
		_, err := solver.Evaluate(t.Context(), p, plan)
		wantRefusal(t, err, reason)
	}
}

func TestSelectOutcome(t *testing.T) {
	m := bet(t, map[string][2]float64{"a": {3, 0}, "b": {0, 1}})
	for id, want := range map[string]float64{"heads": 6, "tails": 2, "mean": 3} {
		one, err := solver.SelectOutcome(m, id)
		if err != nil || mustSolve(t, solver.Problem{Model: one}, solver.Options{}).Objective != want {
			t.Errorf("outcome %s is not worth %v: %v", id, want, err)
		}
	}
	_, err := solver.SelectOutcome(m, "edge")
	wantRefusal(t, err, `no outcome "edge"`)
}
