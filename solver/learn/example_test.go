package learn_test

import (
	"context"
	"fmt"
	"math/rand/v2"

	"robustmdp/solver/learn"
)

// A machine is good (state 0) or worn (1). Running it (action 0) earns less
// once it is worn; repairing it (1) costs 2.
type machine struct{}

func (machine) States() int     { return 2 }
func (machine) Actions(int) int { return 2 }

func (machine) Step(state, action int, rng *rand.Rand) (next int, reward float64) {
	switch {
	case action == 1:
		return 0, -2
	case state == 1:
		return 1, 1
	case rng.Float64() < 0.1:
		return 1, 5
	}
	return 0, 5
}

func ExampleRun() {
	problem := learn.Problem{Environment: machine{}, Discount: 0.9}
	result, err := learn.Run(context.Background(), problem, learn.Options{Method: learn.QLearning})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("actions %v; a good machine is worth %.0f\n", result.Actions, result.Q[0])
	// Output: actions [0 1]; a good machine is worth 44
}
