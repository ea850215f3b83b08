package rulesearch_test

import (
	"context"
	"fmt"
	"log"

	"robustmdp/modelspec"
	"robustmdp/solver/rule"
	"robustmdp/solver/rulesearch"
)

// One threshold of the city's rule is searched, with the others fixed.
func ExampleSearch_FindBest() {
	ctx := context.Background()
	in, err := modelspec.Load(ctx, "city", modelspec.Options{})
	if err != nil {
		log.Fatal(err)
	}
	r := in.Rule.With(map[string]float64{"warn": 30, "reopen": 700})
	r.Thresholds[r.FindThreshold("close")] = rule.Threshold{Name: "close", Candidates: []float64{10, 500, 5000}}
	search, err := rulesearch.New(ctx, in.Epidemic, r, rulesearch.Options{Runs: 2})
	if err != nil {
		log.Fatal(err)
	}
	found, err := search.FindBest(ctx, ctx, in.Risk)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Rule.Values()["close"], "of", found.CandidateCount)
	// Output: 500 of 3
}
