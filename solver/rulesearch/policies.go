package rulesearch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// A TablePolicy is a policy, with the first listed of the candidates that give it.
type TablePolicy struct {
	Rule   *rule.Rule
	Policy mdp.Policy
}

// maxPolicyCells bounds the distinct policies times the states, to 1 GB.
const maxPolicyCells = 250_000_000

// ListPolicies gives the distinct policies of a rule's candidates on a table of states, in the
// order listed. It takes its models as [rule.Policy.Table] does.
func ListPolicies(ctx context.Context, r *rule.Rule, m *mdp.Model, people *population.Model) ([]TablePolicy, error) {
	if i := slices.IndexFunc(r.Thresholds, func(t rule.Threshold) bool { return t.Range != nil }); i >= 0 {
		return nil, &fault.Error{
			Cause: fmt.Sprintf("the threshold %s is continuous, and a table of states has finitely many policies",
				r.Thresholds[i].Name),
			Remedy: "give its range a step",
		}
	}
	table, err := rule.CompileForTable(r, m, people)
	if err != nil {
		return nil, err
	}
	grid, err := newGrid(r)
	if err != nil {
		return nil, err
	}
	p, readings := newPartition(table.Compiled), make([][]float64, len(table.Readings))
	p.reset(grid)
	p.addList(grid.candidates)
	for state := 0; state < m.NumStates() && len(p.classes) < len(p.members); state++ {
		if m.Terminal(state) {
			continue
		}
		for i := range readings {
			readings[i] = resize(readings[i], len(p.classes))
			formula.Fill(readings[i], table.Readings[i][state])
		}
		if err := cmp.Or(ctx.Err(), p.splitClasses(readings, func(int) bool { return false })); err != nil {
			return nil, err
		}
		if limit := maxPolicyCells / m.NumStates(); len(p.classes) > limit {
			cause := fmt.Sprintf("the rule has over %d distinct policies, which is the limit at this size", limit)
			return nil, &fault.Error{Cause: cause, Remedy: "list fewer candidates"}
		}
	}
	var firsts []candidate
	for _, c := range p.classes {
		first := slices.MinFunc(p.getMembers(c), func(a, b member) int { return cmp.Compare(a.candidate, b.candidate) })
		firsts = append(firsts, first.candidate)
	}
	var policies []TablePolicy
	for _, c := range mergeCandidates(firsts) {
		for i := range grid.axes {
			formula.Fill(p.points.Low[i], grid.axes[i].getValue(c))
		}
		policy, err := table.BuildPolicy(p.points)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		policies = append(policies, TablePolicy{fixRule(r, grid.getPoint(c)), policy})
	}
	return policies, nil
}
