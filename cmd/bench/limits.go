package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// addBindingLimit copies a model with a measure that is the action's index. It gives the copy's folder,
// and the flags that limit the measure to midway between its least total and that of the best policy.
func (b *bench) addBindingLimit(ctx context.Context, folder string) (limited string, flags []string, err error) {
	const measure = "action_index"
	in, err := modelspec.Load(ctx, folder, modelspec.Options{})
	if err != nil {
		return "", nil, err
	}
	m := in.Model
	m.Measures = []string{measure}
	least := *m
	least.Sense, least.Outcomes = mdp.Minimize, slices.Clone(m.Outcomes)
	for w := range m.Outcomes {
		o := &m.Outcomes[w]
		var byArc, negated []float64
		for pair, action := range m.PairAction {
			next, _ := o.Arcs(pair)
			byArc = append(byArc, slices.Repeat([]float64{float64(action)}, len(next))...)
			negated = append(negated, -float64(action))
		}
		o.Measures = [][]float64{byArc}
		least.Outcomes[w].Measures, least.Outcomes[w].Reward, least.Outcomes[w].ArcReward = o.Measures, negated, nil
	}
	limit := 0.0
	best := solver.Problem{Model: m, Risk: risk.Criterion{Lambda: lambda, Alpha: alpha}}
	for _, p := range []solver.Problem{best, {Model: &least}} {
		r, err := solver.Solve(ctx, p, solver.Options{})
		if err != nil {
			return "", nil, err
		}
		limit += r.Measures[measure].Mean / 2
	}
	limited = filepath.Join(b.scratch, "limited-"+filepath.Base(folder))
	return limited, []string{"--require", fmt.Sprint(measure, "<=", limit)}, modelspec.WriteFolder(ctx, limited, in)
}
