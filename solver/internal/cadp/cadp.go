// Package cadp plans for a finite horizon over several outcomes. That is NP-hard,
// so it improves a plan by coordinate ascent (CADP, by Su and Petrik, here for any
// criterion), and bounds every plan by letting each outcome have its own.
package cadp

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/internal/induction"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// reweighings is how many times coordinate ascent restarts from new weights.
// Together they gain up to about 1% on the generated families.
const reweighings = 8

// roughShare of the objective is a pass's gain that only the best plan follows up.
const roughShare = 1e-5

// Solve finds a policy for each of a number of steps, no worse than any of the
// starts. If ctx ends, the plan so far has a valid bound, which may be +Inf; before
// any is evaluated, it is the first start.
//
// The criterion is concave with kinks, where ascent can stall. So it restarts
// from plans that are best for fixed weights: the running mean of the worst cases
// for the plans so far.
func Solve(ctx context.Context, m *mdp.Model, c risk.Criterion, horizon int, starts []mdp.Plan, settings mdp.Settings) mdp.Solution {
	return solve(ctx, m, c, horizon, starts, settings, true)
}

func solve(ctx context.Context, m *mdp.Model, c risk.Criterion, horizon int, starts []mdp.Plan, settings mdp.Settings, bounded bool) mdp.Solution {
	a, measure := newAscent(m, horizon, settings.Threads), c.Over(m.Weights())
	best, objective, bound := m.EachStep(m.FirstActions(), horizon), math.Inf(-1), math.Inf(1)
	var bestReturns []float64
	lastShare := 0.0
	if !bounded { // the model is an approximation, whose last digits mean nothing
		lastShare = settings.Gap
	}
	keep := func() (worstCase []float64) {
		value, q := measure.Mix(a.returns)
		if !induction.AsGood(objective, value) {
			objective, bestReturns = value, slices.Clone(a.returns)
			copySteps(m, best, mdp.Plan{Steps: a.steps})
		}
		if settings.Progress != nil {
			settings.Progress(objective, bound)
		}
		return slices.Clone(q)
	}
	var relaxed, worstCase []float64
	if bounded {
		if relaxed = a.relax(ctx, nil); relaxed != nil {
			bound, worstCase = measure.Mix(relaxed)
			worstCase = slices.Clone(worstCase)
		}
	}
	greedy := func() {
		if whole := a.greedy(ctx, measure); whole {
			a.improve(ctx, measure, roughShare)
			if q := keep(); relaxed != nil {
				bound = min(bound, a.tighten(ctx, relaxed, worstCase, q))
			}
		} else if starts == nil {
			best = a.steps
		} else {
			copySteps(m, best, starts[0])
		}
	}
	if bounded || starts == nil { // else time is short, and the starts are the better
		greedy()
	}
	for _, start := range starts {
		a.adopt(start)
		if returns, err := m.Returns(ctx, mdp.Plan{Steps: a.steps}, a.Threads); err == nil {
			a.returns = returns
			a.improve(ctx, measure, roughShare)
			keep()
		}
	}
	q := m.Weights()
	for round := 1; round <= reweighings && !c.Neutral() && ctx.Err() == nil && !settings.Closes(objective, bound); round++ {
		fixed := risk.Criterion{}.Over(q)
		if !a.greedy(ctx, fixed) {
			break
		}
		a.improve(ctx, fixed, roughShare)
		_, worst := measure.Mix(a.returns)
		floats.AddScaled(q, 1/float64(round), worst)
		floats.Scale(1/floats.Sum(q), q)
		a.improve(ctx, measure, roughShare)
		keep()
	}
	if a.returns = bestReturns; a.returns != nil {
		a.adopt(mdp.Plan{Steps: best})
		a.improve(ctx, measure, lastShare)
		copySteps(m, best, mdp.Plan{Steps: a.steps})
	} else if !bounded {
		best = nil
	}
	return mdp.Solution{Plan: mdp.Plan{Steps: best}, Bound: bound}
}
