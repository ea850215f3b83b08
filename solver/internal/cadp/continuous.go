package cadp

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/dp"
	"robustmdp/solver/internal/induction"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// Decisions is the most steps that a plan in continuous time has, and the fewest
// that Euler's method takes.
const Decisions = 128

// Continuous is [Solve] for a length of continuous time. It improves plans on
// Euler's approximation of the chain, so their worth is only estimated; the bound
// is that of the chain itself. If ctx ends before any is estimated, there is no plan.
func Continuous(ctx context.Context, m *mdp.Model, c risk.Criterion, length float64, starts []mdp.Plan, settings mdp.Settings) mdp.Solution {
	bounds := make([]float64, len(m.Outcomes))
	parallel.For(settings.Threads, len(bounds), func(w int) {
		if m.Outcomes[w].Weight > 0 {
			bounds[w] = dp.Horizon(ctx, m.Only(w), induction.EvenSteps(length, 1), mdp.Settings{Gap: math.Inf(1)}).Bound
		}
	})
	bound := math.Inf(1)
	if !math.IsInf(floats.Max(bounds), 1) {
		bound, _ = c.Over(m.Weights()).Mix(bounds)
	}

	if ctx.Err() != nil { // the ascent would first take gigabytes
		return mdp.Solution{Bound: bound}
	}
	moves := max(Decisions, int(math.Ceil(m.Moves(length))))
	var euler []mdp.Plan
	for _, start := range starts {
		euler = append(euler, resample(start, length, moves))
	}
	settings.Progress = nil
	found := solve(ctx, m.Lazy(m.Moves(length)/float64(moves)), c, moves, euler, settings, false).Plan
	if found.Steps == nil {
		return mdp.Solution{Bound: bound}
	}
	var plan induction.Backwards
	for step, times := Decisions-1, induction.EvenSteps(length, Decisions).Times; step >= 0; step-- {
		plan.Prepend(found.Steps[(2*step+1)*moves/(2*Decisions)], times[step+1])
	}
	return mdp.Solution{Plan: plan.Plan(), Bound: bound}
}

// resample gives the policies that a plan has in the middle of some equal steps.
func resample(plan mdp.Plan, length float64, steps int) mdp.Plan {
	if plan.Steps == nil {
		return plan
	}
	even := make([]mdp.Policy, steps)
	for step := range even {
		even[step] = plan.At((float64(step) + 0.5) * length / float64(steps))
	}
	return mdp.Plan{Steps: even}
}
