package sim_test

import (
	"context"
	"fmt"
	"log"

	"robustmdp/modelspec"
	"robustmdp/solver/mdp"
	"robustmdp/solver/sim"
)

// A healthy person falls ill with probability 0.5 a step, or 0.1 if careful, and
// stays ill. After two steps that makes 0.75 against 0.19.
func Example() {
	m := &mdp.Model{
		FirstPair: []int32{0, 2, 2}, PairAction: []int32{0, 1}, Initial: []float64{1, 0},
		Outcomes: []mdp.Outcome{{
			Weight: 1, FirstArc: []int32{0, 2, 4}, Next: []int32{0, 1, 0, 1},
			Prob: []float64{0.5, 0.5, 0.9, 0.1}, Reward: []float64{0, 0},
		}},
	}
	careless := mdp.Plan{Policy: mdp.Policy{0, mdp.NoPair}}
	careful := mdp.Plan{Policy: mdp.Policy{1, mdp.NoPair}}
	ill := sim.Level([]float64{0, 1})

	s, err := sim.New(m, []mdp.Plan{careless, careful}, []sim.Measure{ill}, sim.Clock{Legs: 2, Stride: 1}, 1)
	if err != nil {
		log.Fatal(err)
	}
	means, err := s.Means(context.Background(), 200_000, 0, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("careless %.2f\n", means.Curves[0][0].Mean)
	fmt.Printf("careful  %.2f\n", means.Curves[1][0].Mean)
	// Output:
	// careless [0.00 0.50 0.75]
	// careful  [0.00 0.10 0.19]
}

// Two copies of one run take different actions from the same state, on common random numbers.
func ExampleEnsemble() {
	ctx := context.Background()
	input, err := modelspec.LoadExample(ctx, "city", modelspec.Options{})
	if err != nil {
		log.Fatal(err)
	}
	simulator, err := sim.NewSimulator(ctx, input.Epidemic, sim.Settings{Arrivals: [][]int{input.Epidemic.Infected}})
	if err != nil {
		log.Fatal(err)
	}
	e := simulator.NewEnsemble()
	if err := e.Reset([]sim.Run{{Outcome: &input.Epidemic.Outcomes[0], Key: 1}}); err != nil {
		log.Fatal(err)
	}
	if err := e.AdvanceTo(ctx, simulator.DecisionTimes[2]); err != nil {
		log.Fatal(err)
	}
	e.CopyRuns([]int32{0, 0}, nil)
	e.SetActions([]int32{0, 2}) // open and lockdown, until the horizon
	if err := e.AdvanceTo(ctx, simulator.Length); err != nil {
		log.Fatal(err)
	}
	infections := e.Arrivals(0)
	fmt.Println("changes of action:", e.Changes())
	fmt.Println("the lockdown prevents infections:", infections[1] < infections[0])
	// Output:
	// changes of action: [0 1]
	// the lockdown prevents infections: true
}
