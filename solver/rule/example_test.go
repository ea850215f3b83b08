package rule_test

import (
	"context"
	"fmt"
	"log"

	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/rule"
)

// A rule is built in code, and its threshold searched exactly on a table.
func Example() {
	ctx := context.Background()
	in, err := modelspec.Load(ctx, "covid", modelspec.Options{})
	if err != nil {
		log.Fatal(err)
	}
	step, err := rule.When("state >= k", "close")
	if err != nil {
		log.Fatal(err)
	}
	problem := in.Problem()
	problem.Rule = &rule.Rule{
		Thresholds: []rule.Threshold{{Name: "k", Candidates: []float64{2, 3, 4, 5, 6, 7}}},
		Steps:      []rule.Step{step, {Then: "open"}},
	}
	result, err := solver.Solve(ctx, problem, solver.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, result.Thresholds)
	// Output: optimal map[k:5]
}
