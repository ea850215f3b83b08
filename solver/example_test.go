package solver_test

import (
	"context"
	"fmt"
	"log"

	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// town must stay open or close each week, not knowing how severe a disease is.
func town() *mdp.Model {
	b := mdp.Builder{Discount: 0.9, Weights: map[string]float64{"mild": 0.8, "severe": 0.2}}
	for outcome, open := range map[string]float64{"mild": 1, "severe": -1} {
		b.Add(mdp.Transition{From: "town", Action: "open", To: "town", Outcome: outcome, Probability: 1, Reward: open})
		b.Add(mdp.Transition{From: "town", Action: "close", To: "town", Outcome: outcome, Probability: 1, Reward: 0.2})
	}
	m, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	return m
}

func ExampleSolve() {
	for _, lambda := range []float64{0, 0.5} {
		problem := solver.Problem{Model: town(), Risk: risk.Criterion{Lambda: lambda, Alpha: 0.8}}
		r, err := solver.Solve(context.Background(), problem, solver.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("λ = %v: %s is %s, with mean %.1f and CVaR %.1f\n", lambda, r.Policy[0].ActionID, r.Status, r.Mean, r.CVaR)
	}
	// Output:
	// λ = 0: open is optimal, with mean 6.0 and CVaR -10.0
	// λ = 0.5: close is optimal, with mean 2.0 and CVaR 2.0
}

func ExampleEvaluate() {
	m := town()
	coinToss := mdp.Plan{Mixed: []float64{0.5, 0.5}}
	e, err := solver.Evaluate(context.Background(), solver.Problem{Model: m}, coinToss)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range e.Returns {
		fmt.Printf("%s: %.1f\n", r.OutcomeID, r.Return)
	}
	// Output:
	// mild: 6.0
	// severe: -4.0
}
