package rectangular

import (
	"context"
	"math"
	"slices"

	"robustmdp/solver/internal/induction"
	"robustmdp/solver/mdp"
)

// Horizon finds one action for each state and step, by backward induction. If ctx
// ends, the plan so far has a valid bound, which may be +Inf.
func (g *Game) Horizon(ctx context.Context, h mdp.Horizon, settings mdp.Settings) mdp.Solution {
	return induction.Problem{
		Model: g.model, Horizon: h, Objective: g.objective,
		Best: func(step int, policy mdp.Policy, later, values []float64) {
			g.optimize(mdp.Plan{Policy: policy}, step, later, values)
		},
		Worth: func(ctx context.Context, plan mdp.Plan) (float64, error) {
			v, err := g.evaluateSteps(ctx, plan, plan.Horizon())
			return v.Objective, err
		},
	}.Solve(ctx, settings)
}

// natureSteps is into how many parts continuous time is cut at least. Within one, nature
// knows the number of moves, which gains it O(1/parts²). A large model gets fewer.
func natureSteps(m *mdp.Model) float64 { return float64(min(max(1<<28/max(1, m.NumArcs()), 32), 1024)) }

func (g *Game) evaluateSteps(ctx context.Context, plan mdp.Plan, h mdp.Horizon) (Value, error) {
	m := g.model
	values, later, kept := m.FinalValues(), make([]float64, m.NumStates()), make([][]float64, h.Steps)
	for step := h.Steps - 1; step >= 0 && ctx.Err() == nil; step-- {
		if m.Stages != nil { // no state recurs, so one vector holds every step's values
			later = values
			kept[step] = values
		} else if m.Ambiguous() {
			kept[step] = slices.Clone(values)
		}
		parts, stepper := 1, mdp.Stepper{Model: m}
		if h.Times != nil {
			length := h.Times[step+1] - h.Times[step]
			parts = int(math.Ceil(natureSteps(m) * length / h.Times[h.Steps]))
			stepper.Horizon = induction.EvenSteps(length/float64(parts), 1)
		}
		for ; parts > 0 && ctx.Err() == nil; parts-- {
			values, later = later, values
			stepper.Apply(0, later, values, func(later, values []float64) {
				if ctx.Err() == nil {
					g.follow(plan, step, later, values)
				}
			})
		}
	}
	return g.value(values, func(step int) []float64 { return kept[step] }), ctx.Err()
}
