package robust

import (
	"math"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust/internal/space"
)

var testSettings = mdp.Settings{Gap: 1e-7, Threads: 1}

func checkOptimum(t *testing.T, seed int, m *mdp.Model, c risk.Criterion, found mdp.Solution, optimum float64) {
	t.Helper()
	if math.IsInf(optimum, -1) {
		if found.Bound != optimum {
			t.Errorf("seed %d: no policy is feasible, but the bound is %v", seed, found.Bound)
		}
		return
	}
	objective, rounding := mdptest.Objective(m, c, found.Plan.Policy), mdptest.Rounding(m)
	gap := testSettings.Gap*math.Abs(optimum) + rounding
	if objective < optimum-gap || found.Bound < optimum-rounding || found.Bound > objective+gap {
		t.Errorf("seed %d: objective %v and bound %v, expected %v", seed, objective, found.Bound, optimum)
	}
	if !mdptest.IsFeasible(m, found.Plan.Policy) {
		t.Errorf("seed %d: the policy is infeasible", seed)
	}
}

func TestLimitsAgreeWithEnumeration(t *testing.T) {
	infeasibleCount := 0
	for seed := range 600 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, mdptest.Size{States: 7, Actions: 3, Outcomes: 5}), mdptest.Criterion(rng)
		mdptest.AddLimits(rng, m)
		optimum := mdptest.FindFeasibleOptimum(m, c)
		if math.IsInf(optimum, -1) {
			infeasibleCount++
		}
		p, err := space.New(m.Constrain(), c, 1)
		if err != nil {
			t.Fatal(err)
		}
		for _, dense := range []bool{true, false} {
			found, err := searchWithinLimits(t.Context(), p, testSettings, dense)
			if err != nil {
				t.Fatal(err)
			}
			checkOptimum(t, seed, m, c, found, optimum)
		}
	}
	if infeasibleCount < 50 || infeasibleCount > 400 {
		t.Errorf("%d of the models are infeasible, which tests too little of one case", infeasibleCount)
	}
}

func TestVaRAgreesWithEnumeration(t *testing.T) {
	for seed := range 500 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, mdptest.Size{States: 7, Actions: 3, Outcomes: 10}), mdptest.Criterion(rng)
		c.UseVaR = true
		p, err := space.New(m, c, 1)
		if err != nil {
			t.Fatal(err)
		}
		optimum := mdptest.Optimum(m, c)
		for _, dense := range []bool{true, false} {
			checkOptimum(t, seed, m, c, newSearch(p, testSettings).run(t.Context(), dense), optimum)
		}
	}
}
