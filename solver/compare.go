package solver

import (
	"context"
	"slices"

	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// A Cell is a result of a sweep or a frontier, seen beside the others.
type Cell struct {
	*Result
	PolicyName string        // A, B, …; cells with the same policy share it
	Test       *risk.Summary // on the held-out outcomes, if there are any
}

// Compare names the distinct policies of some results in the order in which
// they appear. If test is not nil, it scores each result on that model too,
// evaluating each policy once. Threads of 0 means all cores.
func Compare(ctx context.Context, results []*Result, test *mdp.Model, threads int) ([]Cell, error) {
	var distinct []*Result
	var heldOut []*Evaluation // by distinct policy
	cells := make([]Cell, len(results))
	for i, r := range results {
		index := slices.IndexFunc(distinct, r.SamePolicy)
		if index < 0 {
			index, distinct = len(distinct), append(distinct, r)
		}
		if cells[i] = (Cell{Result: r, PolicyName: formatPolicyName(index)}); r.Test != nil {
			cells[i].Test = &r.Test.Summary
		}
		if test == nil {
			continue
		}
		if index == len(heldOut) {
			p := Problem{Model: test, Average: r.Average, Nature: r.Nature}
			if r.Goal != RectangularObjective { // held-out outcomes hold for all time
				p.Objective = r.Goal
			}
			e, err := Evaluate(ctx, p, r.Plan, Options{Threads: threads})
			if err != nil {
				return nil, err
			}
			heldOut = append(heldOut, e)
		}
		cells[i].Test = new(summarize(heldOut[index].Returns, r.Goal, test.Sense, r.Criterion()))
	}
	return cells, nil
}

// formatPolicyName counts as a spreadsheet's columns do: A to Z, then AA.
func formatPolicyName(index int) string {
	const letterCount = 26
	if index >= letterCount {
		return formatPolicyName(index/letterCount-1) + formatPolicyName(index%letterCount)
	}
	return string(rune('A' + index))
}
