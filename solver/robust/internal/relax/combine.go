package relax

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/mdp"
	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/local"
)

// This file makes [Dense] and [Sparse] a [combinedRelaxation].

func (d *Dense) combine(_ context.Context, r *space.Region, coefficients, totals [][]float64) float64 {
	d.pool.Each(func(worker, w int) {
		t := &d.Tableaux[w]
		t.Combine(coefficients[w])
		d.pool.Workspaces[worker].Solve(t, w, r)
		d.optima[w] = t.Return() + t.Residual/(1-d.Model.Discount)
		for k := range totals[w] {
			totals[w][k] = t.Total(k)
		}
	})
	return floats.Dot(d.Weights, d.optima)
}

func (d *Dense) findFeasible(ctx context.Context, allowed space.RowSet, original *space.Problem) []int {
	d.region.Set(d.Choices, allowed)
	return local.SwapWithinLimits(ctx, original, d.pool, d.Tableaux, &d.region, d.preferred)
}

func (s *Sparse) combine(ctx context.Context, r *space.Region, coefficients, totals [][]float64) float64 {
	if s.uncombined == nil {
		s.uncombined = slices.Clone(s.Model.Outcomes)
		for w := range s.uncombined {
			s.Model.Outcomes[w].Reward = make([]float64, s.Model.NumPairs())
		}
	}
	s.setRegion(r.Allowed)
	s.pool.Each(func(_, w int) {
		s.uncombined[w].CombineRewards(s.Model.Outcomes[w].Reward, coefficients[w])
		if s.optima[w] = math.Inf(1); ctx.Err() == nil && s.solveTotals(ctx, w, totals[w]) == nil {
			s.optima[w] = s.upper[w]
		}
	})
	return floats.Dot(s.Weights, s.optima)
}

// solveTotals solves outcome w, and adds up its uncombined rewards under that policy.
func (s *Sparse) solveTotals(ctx context.Context, w int, totals []float64) error {
	o, m := &s.outcomes[w], s.Model.Only(w)
	basis, err := s.enter(ctx, m, w, o.basis, false)
	if err != nil {
		return err
	}
	o.basis = basis
	visits := make([]float64, m.NumStates())
	err = m.Chain(0, mdp.Plan{Policy: basis}).Occupancy(ctx, m.Initial, visits)
	for k, rewards := range append([][]float64{s.uncombined[w].Reward}, s.uncombined[w].ConstraintRewards...) {
		totals[k] = 0
		for state, pair := range basis {
			if pair != mdp.NoPair {
				totals[k] += visits[state] * rewards[pair]
			}
		}
	}
	return err
}

// findFeasible improves the preferred rows for the combined rewards, and raises the rewards of the
// constraints that they violate until they violate none.
func (s *Sparse) findFeasible(ctx context.Context, _ space.RowSet, original *space.Problem) []int {
	const firstRaise, raiseGrowth, maxRaises = 1e-5, 3, 20 // in units of the rewards' size over the constraint's
	rows, raise := s.preferred, firstRaise*cmp.Or(s.Model.LargestReward(), 1)
	for range maxRaises {
		rows = local.Gradient(ctx, s.Problem, rows, 0).Rows
		plan := mdp.Plan{Policy: s.Policy(rows)}
		totals, err := original.Model.ComputeConstraintTotals(ctx, plan, mdp.Horizon{}, s.Threads)
		if err != nil || s.uncombined == nil || original.Model.SumViolations(totals) == 0 {
			break
		}
		for k, c := range original.Model.Constraints {
			size := original.Model.SelectConstraint(k).LargestReward()
			for w := 0; w < len(s.Weights) && size > 0 && c.ComputeViolation(totals[k]) > 0; w++ {
				floats.AddScaled(s.Model.Outcomes[w].Reward, raise/size, s.uncombined[w].ConstraintRewards[k])
			}
		}
		raise *= raiseGrowth
	}
	return rows
}
