package induction

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/mdp"
)

// In continuous time the best action may change at any instant. Cut the horizon
// into steps of length h. A controller that is told how many moves each step will
// have does at least as well as any other, and its values are the mean of Tᴺ over
// the Poisson number N: that is the bound (Buchholz and Schulz, 2011). The plan
// keeps, throughout a step, the actions that are best in its middle. Both are
// within O(h²) of the optimum, so the steps are cut finer until they meet.

const (
	firstSteps = 32
	// Past these, finer steps are not worth their time or their rows.
	mostSteps = 1 << 16
	ampleRows = 250_000
)

// EvenSteps cuts a length of time into equal steps.
func EvenSteps(length float64, steps int) mdp.Horizon {
	times := floats.Span(make([]float64, steps+1), 0, length)
	times[steps] = length
	return mdp.Horizon{Steps: steps, Times: times}
}

func (p Problem) refine(ctx context.Context, settings mdp.Settings) (best mdp.Solution) {
	m, length := p.Model, p.Horizon.Times[p.Horizon.Steps]
	mostPolicies := max(firstSteps, int(m.Moves(length)), ampleRows/m.NumStates())
	for steps := firstSteps; ; {
		found, whole := p.pass(ctx, EvenSteps(length, steps), mostPolicies)
		if !whole && steps > firstSteps {
			return best
		}
		if best = found; steps == mostSteps || math.IsInf(settings.Gap, 1) {
			return best
		}
		objective, err := p.Worth(ctx, best.Plan)
		if err != nil || settings.Closes(objective, best.Bound) {
			return best
		}
		const spare, mostGrowth = 1.3, 8
		growth := spare * math.Sqrt((best.Bound-objective)/(settings.Gap*math.Abs(objective)))
		steps = min(steps*int(math.Ceil(min(growth, mostGrowth))), mostSteps)
	}
}

// pass gives up if ctx ends or the plan would have too many policies.
func (p Problem) pass(ctx context.Context, h mdp.Horizon, mostPolicies int) (found mdp.Solution, whole bool) {
	m, n := p.Model, p.Model.NumStates()
	stepper, policy := mdp.Stepper{Model: m, Horizon: h}, m.FirstActions()
	values, later, scratch := m.FinalValues(), make([]float64, n), make([]float64, n)
	plan := Backwards{}
	for step := h.Steps - 1; step >= 0; step-- {
		values, later = later, values
		stepper.Apply(step, later, values, func(later, values []float64) {
			if ctx.Err() == nil {
				p.Best(0, policy, later, values)
			}
		})
		stopped := ctx.Err() != nil || len(plan.steps) > mostPolicies
		if !stopped {
			floats.Scale(0.5, floats.AddTo(later, later, values))
		}
		p.Best(0, policy, later, scratch)
		if plan.Prepend(policy, h.Times[step+1]); stopped {
			return mdp.Solution{Plan: plan.Plan(), Bound: math.Inf(1)}, false
		}
	}
	return mdp.Solution{Plan: plan.Plan(), Bound: p.Objective(values)}, true
}

// Backwards builds a plan in continuous time from its end. Steps that have the
// same policy become one.
type Backwards struct {
	steps []mdp.Policy
	ends  []float64
}

// Prepend puts a copy of a policy in force until a time.
func (b *Backwards) Prepend(policy mdp.Policy, until float64) {
	if len(b.steps) == 0 || !slices.Equal(policy, b.steps[len(b.steps)-1]) {
		b.steps, b.ends = append(b.steps, slices.Clone(policy)), append(b.ends, until)
	}
}

// Plan uses up the steps. The earliest begins at time 0.
func (b *Backwards) Plan() mdp.Plan {
	plan := mdp.Plan{Steps: b.steps, Times: append(b.ends, 0)}
	slices.Reverse(plan.Steps)
	slices.Reverse(plan.Times)
	return plan
}
