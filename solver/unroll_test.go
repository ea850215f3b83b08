package solver_test

import (
	"math"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

// bestOverSteps tries every way to complete a plan.
func bestOverSteps(t *testing.T, p solver.Problem, steps []mdp.Policy) float64 {
	if len(steps) == p.Horizon {
		e, err := solver.Evaluate(t.Context(), p, mdp.Plan{Steps: steps})
		if err != nil {
			t.Fatal(err)
		}
		return p.Model.Sense.Signed(e.Objective)
	}
	best := math.Inf(-1)
	for policy := range mdptest.Policies(p.Model) {
		best = max(best, bestOverSteps(t, p, append(steps, policy)))
	}
	return best
}

func TestSearchOverAHorizonAgreesWithEnumeration(t *testing.T) {
	for seed := range 600 {
		p := randomProblem(seed, mdptest.Size{States: 3, Actions: 2, Outcomes: 6})
		if p.Horizon = 1 + seed%3; seed%2 == 0 {
			p.Model.Discount = 1
		}
		r, want := mustSolve(t, p, solver.Options{Method: solver.Search}), bestOverSteps(t, p, nil)
		if got := p.Model.Sense.Signed(r.Objective); r.Status != solver.Optimal || mdptest.Gap(got, want, p.Model.LargestReward()) > 1e-3*solver.DefaultGap+r.Gap {
			t.Errorf("seed %d: %s at %v, want %v", seed, r.Status, got, want)
		}
	}
}
