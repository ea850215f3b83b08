// Package rectangular solves the games in which nature chooses afresh in each
// state, after seeing the policy:
//
//	v(s) = (Tv)(s) = max_π min_{P, r} Σ_a π_a (r(s,a) + γ P(s,a)·v)
//
// Nature picks weights over the outcomes from a criterion's envelope or, in a model
// that is [mdp.Model.Ambiguous], a distribution within intervals or an L1 ball.
// Values and bounds are those of the game, and say nothing of the static objective.
package rectangular

import (
	"context"

	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// backupRounding is the relative error allowed in one backup. A smaller gain is
// no gain, and the bound is widened to match.
const backupRounding = 32 * 0x1p-52

// A nature makes the worst choice that its set allows, and holds its last one.
type nature interface {
	// optimize sets a step's values to T·later, and the plan to actions that earn them.
	optimize(into mdp.Plan, step int, later, values []float64)
	// follow sets them to the worst case of a plan. It gives the most that nature's
	// new choice takes from any state, against the one that it held.
	follow(plan mdp.Plan, step int, later, values []float64) (loss float64)
	// chain is what a plan and the held choices make together.
	chain(plan mdp.Plan) *mdp.Chain
}

// A Game is a model with its nature.
type Game struct {
	// AllowApproximation lets [Game.Solve] return a value with an error, where there is a discount,
	// if its context ends before the first policy is evaluated.
	AllowApproximation bool

	model         *mdp.Model
	criterion     risk.Criterion
	threads       int
	isCooperative bool
	nature
}

// New prepares the game of a model. Only outcomes need the criterion, and only
// their nature lets a randomized plan mix actions. With no horizon, it needs a
// discount below 1 too.
func New(m *mdp.Model, c risk.Criterion, threads int) *Game {
	g := &Game{model: m, criterion: c, threads: threads}
	if m.Ambiguous() {
		g.nature = newSets(m, threads)
	} else {
		g.nature = newWeights(m, c, threads)
	}
	return g
}

// A Value is what a plan is worth against nature's best reply.
type Value struct {
	Objective float64
	Error     float64   // how far the objective may be out
	Values    []float64 // before the first step
	// Against gives, for an ambiguous model, the plain one that nature picks at a
	// step. Each call may overwrite the last one's result.
	Against func(step int) *mdp.Model
}

// objective lets nature weigh the outcomes' starts too.
func (g *Game) objective(values []float64) float64 {
	returns := make([]float64, len(g.model.Outcomes))
	for w := range returns {
		returns[w] = g.model.Return(w, values)
	}
	mix, _ := g.criterion.Over(g.model.Weights()).Mix(returns)
	return mix
}

// value takes the values after each step.
func (g *Game) value(first []float64, later func(step int) []float64) Value {
	v := Value{Objective: g.objective(first), Values: first}
	if s, ambiguous := g.nature.(*sets); ambiguous {
		v.Against = func(step int) *mdp.Model { return s.against(step, later(step)) }
	}
	return v
}

// Evaluate gives a plan's worst case over a horizon, which may have no end.
func (g *Game) Evaluate(ctx context.Context, plan mdp.Plan, h mdp.Horizon) (Value, error) {
	if h.Steps > 0 {
		return g.evaluateSteps(ctx, plan, h)
	}
	values, err := g.evaluate(ctx, plan, make([]float64, g.model.NumStates()))
	if err != nil {
		return Value{}, err
	}
	return g.value(values, func(int) []float64 { return values }), nil
}
