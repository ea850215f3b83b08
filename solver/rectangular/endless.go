package rectangular

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/budget"
	"robustmdp/internal/linear"
	"robustmdp/solver/dp"
	"robustmdp/solver/internal/induction"
	"robustmdp/solver/mdp"
)

// Solve finds the best policy for all time, which may mix actions if randomized.
//
// The method is policy iteration, with each policy evaluated by nature's own
// policy iteration (Hoffman and Karp). T is monotone and contracts by γ, so
// v* ≤ v + max(0, max_s (Tv − v)(s)) / (1 − γ) for any v: that is the bound. At
// discount 1 the bound is the optimum of the plain model that nature last picked.
// Unless the game allows approximation, the first policy is evaluated and bounded even if ctx has ended.
func (g *Game) Solve(ctx context.Context, randomized bool, settings mdp.Settings) (mdp.Solution, Value, error) {
	plan, guess, err := g.start(ctx, randomized, settings)
	if err != nil {
		return mdp.Solution{}, Value{}, err
	}
	extended := context.WithoutCancel(ctx)
	if g.AllowApproximation && g.model.Discount < 1 {
		var cancel context.CancelFunc
		extended, cancel = budget.WithGrace(ctx, budget.GameGrace)
		defer cancel()
	}
	values, err := g.evaluate(extended, plan, guess)
	if err != nil && extended.Err() != nil {
		return mdp.Solution{Plan: plan, Bound: math.Inf(1)}, g.estimate(plan, guess), nil
	} else if err != nil {
		return mdp.Solution{}, Value{}, err
	}
	bound := math.Inf(1)
	for rising := true; rising; {
		better, gain := g.improve(plan, values)
		objective := g.objective(values)
		if discount := g.model.Discount; discount < 1 {
			bound = min(bound, objective+(gain+backupRounding*math.Abs(objective))/(1-discount))
		} else if gain == 0 && g.isCooperative {
			if unpaid, isBetter := g.nature.(*sets).stayUnpaid(context.WithoutCancel(ctx), plan, values); isBetter {
				better, gain = unpaid, math.Inf(1)
			} else {
				bound = objective
			}
		} else if gain == 0 {
			if plain, _, err := dp.Solve(ctx, g.nature.(*sets).against(0, values), settings); err == nil {
				if bound = min(bound, plain.Bound); !settings.Closes(objective, bound) {
					better, gain = plain.Plan, bound-objective
				}
			}
		}
		if settings.Progress != nil {
			settings.Progress(objective, bound)
		}
		if better.Equal(plan) {
			break
		}
		higher, err := g.evaluate(ctx, better, values)
		if ctx.Err() != nil || err != nil && gain == 0 {
			break
		}
		if err != nil {
			return mdp.Solution{}, Value{}, err
		}
		if g.model.Discount == 1 && !rose(values, higher) {
			break
		}
		// With no gain the step only settled ties, and with no rise it chased rounding.
		rising = gain > 0 && rose(values, higher)
		plan, values = better, higher
	}
	return mdp.Solution{Plan: plan, Bound: bound}, g.value(values, func(int) []float64 { return values }), nil //nolint:nilerr // if ctx ended, the plan so far is the result
}

// rose reports whether values have risen on the whole, each judged on its own scale.
func rose(before, after []float64) bool {
	sum := 0.0
	for s, v := range after {
		if change, size := v-before[s], math.Abs(v)+math.Abs(before[s]); math.Abs(change) > backupRounding*size {
			sum += change / size
		}
	}
	return sum > 0
}

// start gives the policy to start from or else one near that of the mean model, which
// is cheap to find and usually close, with a guess at its values.
func (g *Game) start(ctx context.Context, randomized bool, settings mdp.Settings) (plan mdp.Plan, values []float64, err error) {
	plan, values = mdp.Plan{Policy: settings.Start}, make([]float64, g.model.NumStates())
	if plan.Policy == nil {
		var mean mdp.Solution
		if mean, values, err = dp.Solve(ctx, g.model.Mean(), mdp.Settings{Gap: settings.Gap, Threads: g.threads}); err != nil {
			return plan, nil, err
		}
		if plan = mean.Plan; g.model.Discount < 1 {
			plan = g.approach(ctx, plan, values)
		}
	}
	if randomized {
		mixed := make([]float64, g.model.NumPairs())
		for _, pair := range plan.Policy {
			if pair != mdp.NoPair {
				mixed[pair] = 1
			}
		}
		plan = mdp.Plan{Mixed: mixed}
	}
	return plan, values, nil
}

// estimate gives a plan's value from a guess v. Against nature's best reply the plan's
// backup contracts by γ too, so its values are within ‖Tv − v‖/(1 − γ) of v.
func (g *Game) estimate(plan mdp.Plan, guess []float64) Value {
	next := make([]float64, len(guess))
	g.follow(plan, 0, guess, next)
	v := g.value(guess, func(int) []float64 { return guess })
	v.Error = floats.Distance(next, guess, math.Inf(1)) / (1 - g.model.Discount)
	return v
}

// approach moves both players at once, and evaluates only roughly (Pollatschek and
// Avi-Itzhak). That need not converge, so it ends as soon as the residual stalls.
func (g *Game) approach(ctx context.Context, plan mdp.Plan, values []float64) mdp.Plan {
	const forcing, enough = 0.01, 1e-9
	next := make([]float64, len(values))
	for last := math.Inf(1); ctx.Err() == nil; {
		g.optimize(plan, 0, values, next)
		residual := floats.Distance(next, values, math.Inf(1))
		if !(residual < last) || residual <= enough*linear.Largest(next) {
			break
		}
		if g.follow(plan, 0, values, next); g.chain(plan).Estimate(ctx, next, forcing*residual) != nil {
			break
		}
		last = residual
		copy(values, next)
	}
	return plan
}

// improve gives the greedy plan, and the most that T adds to any value.
func (g *Game) improve(plan mdp.Plan, values []float64) (better mdp.Plan, gain float64) {
	better, next := mdp.Plan{Policy: slices.Clone(plan.Policy), Mixed: slices.Clone(plan.Mixed)}, make([]float64, len(values))
	g.optimize(better, 0, values, next)
	for s, v := range next {
		rise := v - values[s] - backupRounding*math.Abs(v)
		if gain = max(gain, rise); g.model.Discount == 1 && rise <= induction.TieTolerance*math.Abs(v) {
			better.Policy[s] = plan.Policy[s] // a tie might never end
		}
	}
	if g.model.Discount == 1 && better.Equal(plan) {
		gain = 0
	}
	return better, gain
}

// evaluate gives a plan's values against nature's best reply. Each round lowers
// them, and nature has finitely many corners to choose from.
func (g *Game) evaluate(ctx context.Context, plan mdp.Plan, guess []float64) ([]float64, error) {
	values, next := slices.Clone(guess), make([]float64, len(guess))
	if g.model.Discount == 1 {
		g.nature.(*sets).rest(ctx, plan)
	} else {
		g.follow(plan, 0, values, next)
	}
	for before := []float64(nil); ctx.Err() == nil; before = append(before[:0], values...) {
		if err := g.chain(plan).Values(ctx, values); err != nil {
			return nil, err
		}
		hasMoved := before == nil || g.isCooperative && rose(before, values) || !g.isCooperative && rose(values, before)
		if !hasMoved || g.follow(plan, 0, values, next) == 0 {
			return values, nil
		}
	}
	return nil, ctx.Err()
}
