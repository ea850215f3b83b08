package solver_test

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

func TestRegretAndInformationAgreeWithEnumeration(t *testing.T) {
	for seed := range 300 {
		p := randomProblem(seed, mdptest.Size{States: 5, Actions: 3, Outcomes: 6})
		m, measure := p.Model, p.Risk.Over(p.Model.Weights())
		optima, least := make([]float64, len(m.Outcomes)), math.Inf(1)
		for w := range optima {
			optima[w] = mdptest.Optimum(m.Only(w), risk.Criterion{})
		}
		regret := func(policy mdp.Policy) float64 {
			mix, _ := measure.Mix(floats.SubTo(make([]float64, len(optima)), mdptest.Returns(m, policy), optima))
			return -mix
		}
		for policy := range mdptest.Policies(m) {
			least = min(least, regret(policy))
		}
		informed, _ := measure.Mix(optima)
		slack := 1e-5*m.LargestReward()/(1-m.Discount) + 1e-300
		if got := mustSolve(t, p, solver.Options{Information: true}).Information; math.Abs(got.Value-(informed-mdptest.Optimum(m, p.Risk))) > slack {
			t.Errorf("seed %d: the information is %+v; knowing the outcome gives %v", seed, got, informed)
		}
		p.Objective = solver.Regret
		r := mustSolve(t, p, solver.Options{})
		if r.Status != solver.Optimal || math.Abs(r.Objective-least) > slack || r.Bound > least+mdptest.Rounding(m) || math.Abs(r.Objective-regret(r.Plan.Policy)) > mdptest.Rounding(m) {
			t.Errorf("seed %d: %s at %v with the bound %v; the least regret is %v", seed, r.Status, r.Objective, r.Bound, least)
		}
	}
}

// The outcomes' optima are cut off here by a context that has ended, as they would be by the time limit.
func TestSolveKeepsItsResultWithoutTheInformation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p := solver.Problem{Model: mdptest.Generate(t, "garnet-15-20-1"), Risk: risk.Default}
	r, err := solver.Solve(ctx, p, solver.Options{Information: true})
	if err != nil || r.Policy == nil || r.Information != nil || !r.InformationTimedOut {
		t.Errorf("the result is %+v, with error %v", r, err)
	}
}
