// Package induction is backward induction for any Bellman operator, in discrete
// or in continuous time.
package induction

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/mdp"
)

// An Operator sets a step's values to T·later, and the policy to the first actions
// that earn them. T must be monotone, and adding c ≥ 0 to every value must add at
// most γ·c to its result.
type Operator func(step int, policy mdp.Policy, later, values []float64)

// A Problem is an operator on a model's states.
type Problem struct {
	Model   *mdp.Model
	Horizon mdp.Horizon
	Best    Operator
	// Objective turns the values before the first step into one number.
	Objective func(values []float64) float64
	// Worth evaluates a plan. Only continuous time needs it.
	Worth func(ctx context.Context, plan mdp.Plan) (float64, error)
}

// Solve finds a policy for each step. If ctx ends, the steps that it has not
// reached repeat the last policy found, and the bound may be +Inf.
func (p Problem) Solve(ctx context.Context, settings mdp.Settings) mdp.Solution {
	if p.Horizon.Times != nil {
		return p.refine(ctx, settings)
	}
	m, left := p.Model, p.Horizon.Steps
	steps, values, later := m.EachStep(m.FirstActions(), left), m.FinalValues(), make([]float64, m.NumStates())
	for ; left > 0 && (left == len(steps) || ctx.Err() == nil); left-- {
		values, later = later, values
		p.Best(left-1, steps[left-1], later, values)
	}
	found := mdp.Solution{Plan: mdp.Plan{Steps: steps}, Bound: p.Objective(values)}
	if left > 0 && m.Stages != nil {
		found.Bound = math.Inf(1)
	} else if left > 0 {
		// Each step adds at most γ times the largest rise of the step after it.
		rise := max(0, floats.Max(floats.SubTo(later, values, later)))
		for _, policy := range steps[:left] {
			copy(policy, steps[left])
			rise *= m.Discount
			found.Bound += rise
		}
	}
	return found
}

// TieTolerance is the relative lead within which actions tie.
const TieTolerance = 1e-13

// AsGood reports whether x is above best, or ties with it.
func AsGood(x, best float64) bool { return x >= best-TieTolerance*math.Abs(best) }

// Choose gives a state's highest Q, and the first pair that ties with it.
func Choose(m *mdp.Model, state int, q []float64) (pair int32, best float64) {
	first, end := m.Pairs(state)
	if first == end {
		return mdp.NoPair, 0
	}
	for best = slices.Max(q[first:end]); first < end-1 && !AsGood(q[first], best); {
		first++
	}
	return int32(first), best
}
