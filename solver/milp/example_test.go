package milp_test

import (
	"os"

	"robustmdp/solver/mdp"
	"robustmdp/solver/milp"
	"robustmdp/solver/risk"
)

// One state, where selling pays 1 a step and holding pays nothing.
func ExampleBuild() {
	m := &mdp.Model{
		States:    mdp.Labels{IDs: []string{"shop"}},
		Actions:   mdp.Labels{IDs: []string{"sell", "hold"}},
		FirstPair: []int32{0, 2}, PairAction: []int32{0, 1},
		Outcomes: []mdp.Outcome{{
			ID: "calm", Weight: 1,
			FirstArc: []int32{0, 1, 2}, Next: []int32{0, 0}, Prob: []float64{1, 1}, Reward: []float64{1, 0},
		}},
		Initial: []float64{1}, Discount: 0.5,
	}
	program, err := milp.Build(m, risk.Default)
	if err != nil {
		panic(err)
	}
	if err := program.WriteLP(os.Stdout); err != nil {
		panic(err)
	}
	// Output:
	// \ Soft-robust MILP with lambda 0.5, alpha 0.9 and discount 0.5.
	// \ pi is 1 where a state takes an action; u counts its discounted uses in an outcome.
	// \ The value at risk is b times 1, and y is an outcome's shortfall in the same unit.
	// \ s0 is state "shop"
	// \ a0 is action "sell"
	// \ a1 is action "hold"
	// \ w0 is outcome "calm"
	// Maximize
	//  objective: +0 pi_s0_a0 +0 pi_s0_a1 +0.5 b
	//   +0.5 u_s0_a0_w0 +0 u_s0_a1_w0 -0.5 y_w0
	// Subject To
	//  choose_s0: +1 pi_s0_a0 +1 pi_s0_a1 = 1
	//  flow_s0_w0: +0.5 u_s0_a0_w0 +0.5 u_s0_a1_w0 = 1
	//  link_s0_a0_w0: -2.002 pi_s0_a0 +1 u_s0_a0_w0 <= 0
	//  link_s0_a1_w0: -2.002 pi_s0_a1 +1 u_s0_a1_w0 <= 0
	//  tail_w0: -1 b +1 u_s0_a0_w0 +1 y_w0 >= 0
	// Bounds
	//  -2.002 <= b <= 2.002
	// Binary
	//  pi_s0_a0
	//  pi_s0_a1
	// End
}
