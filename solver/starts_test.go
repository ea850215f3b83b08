package solver_test

import (
	"math"
	"testing"
	"time"

	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

func objectiveOf(t *testing.T, p solver.Problem) func(mdp.Plan) float64 {
	return func(plan mdp.Plan) float64 {
		e, err := solver.Evaluate(t.Context(), p, plan)
		if err != nil {
			t.Fatal(err)
		}
		return e.Objective
	}
}

// Whenever a large solve stops, its objective is within the stated error of its policy's own,
// and its policy is no worse than the mean model's or than the one to start from.
func TestAStoppedLargeSolveIsHonestAndNoWorseThanItsStarts(t *testing.T) {
	if testing.Short() {
		t.Skip("the model is large")
	}
	p := load(t, "sir-uncertain", modelspec.Options{Set: map[string]string{"population": "40"}}).Problem()
	cost := objectiveOf(t, p)
	mean := mustSolve(t, solver.Problem{Model: p.Model.Mean()}, solver.Options{}).Plan
	good := mustSolve(t, p, solver.Options{TimeLimit: time.Second}).Plan
	for _, limit := range []time.Duration{time.Nanosecond, 20 * time.Millisecond, 200 * time.Millisecond} {
		for _, start := range []mdp.Policy{nil, good.Policy} {
			r, ceiling := mustSolve(t, p, solver.Options{TimeLimit: limit, Start: start}), cost(mean)
			if start != nil {
				ceiling = cost(good)
			}
			own, slack := cost(r.Plan), 1e-9
			if r.EvaluationError != nil { // on a slow machine there was no time to compare
				slack, ceiling = slack+*r.EvaluationError, math.Inf(1)
			}
			if math.Abs(r.Objective-own) > slack || own > ceiling+1e-9 || r.Bound < 0 || r.Bound > cost(good) {
				t.Errorf("after %v: %v with the bound %v, for a policy that costs %v; the start costs %v", limit, r.Objective, r.Bound, own, ceiling)
			}
		}
	}
}

func TestAStoppedHorizonIsHonestAndNoWorseThanTheMeanModelsPolicy(t *testing.T) {
	if testing.Short() {
		t.Skip("the model is large")
	}
	p := load(t, "sir-uncertain", modelspec.Options{Set: map[string]string{"population": "25"}}).Problem()
	p.Duration = 3
	cost := objectiveOf(t, p)
	mean := cost(mustSolve(t, solver.Problem{Model: p.Model.Mean(), Duration: p.Duration}, solver.Options{}).Plan)
	for _, limit := range []time.Duration{time.Nanosecond, 300 * time.Millisecond} {
		r := mustSolve(t, p, solver.Options{TimeLimit: limit})
		own, slack, ceiling := cost(r.Plan), 1e-9, 1.01*mean // the mean model's policy is found on coarser steps
		if r.EvaluationError != nil {
			slack, ceiling = slack+*r.EvaluationError, math.Inf(1)
		}
		if math.Abs(r.Objective-own) > slack || own > ceiling || r.Bound > own {
			t.Errorf("after %v: %v with the bound %v, for a policy that costs %v; the mean model's costs %v", limit, r.Objective, r.Bound, own, mean)
		}
	}
}
