package local

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/risk"
	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/internal/tableau"
)

// A limitedSwap is a policy one swap away, with its figures.
type limitedSwap struct {
	objective, violation float64
}

// limitedSearch is the state of [SwapWithinLimits].
type limitedSearch struct {
	*space.Problem
	tableaux        []tableau.Tableau
	measure         *risk.Measure
	returns, totals []float64
}

// SwapWithinLimits is local search in a model with constraints. While the policy is infeasible it takes
// the swap that loses least for each unit of violation that it removes. Then it takes the best swap
// that stays feasible. The rows that it gives are the nearest to feasible that it found.
func SwapWithinLimits(
	ctx context.Context, p *space.Problem, pool *tableau.Pool, tableaux []tableau.Tableau, r *space.Region, start []int,
) []int {
	s := limitedSearch{
		Problem: p, tableaux: tableaux, measure: p.Measure(),
		returns: make([]float64, len(p.Weights)), totals: make([]float64, len(p.Model.Constraints)),
	}
	rows := slices.Clone(start)
	for swapCount := 0; swapCount < maxSwapsPerRow*len(r.Rows) && !p.Stopped(ctx); swapCount++ {
		pool.Each(func(worker, w int) { pool.Workspaces[worker].MoveTo(&tableaux[w], w, rows) })
		row, found := s.chooseSwap(r, rows)
		if !found {
			break
		}
		rows[p.Column[row]] = row
	}
	return rows
}

func (s *limitedSearch) chooseSwap(r *space.Region, rows []int) (best int, found bool) {
	current, bestScore := s.evaluateSwap(rows[r.Free[0].Column]), space.Lowest
	minGain := tieTolerance * floats.Norm(s.returns, math.Inf(1))
	for _, row := range r.Rows {
		if row == rows[s.Column[row]] {
			continue
		}
		swap := s.evaluateSwap(row)
		score, repair := swap.objective-current.objective, current.violation-swap.violation
		switch {
		case repair > tieTolerance:
			score /= repair
		case swap.violation > 0 || score <= minGain:
			continue
		}
		if score > bestScore {
			best, bestScore, found = row, score, true
		}
	}
	return best, found
}

func (s *limitedSearch) evaluateSwap(row int) limitedSwap {
	clear(s.totals)
	for w, weight := range s.Weights {
		t := &s.tableaux[w]
		slot, factor := t.FindSwap(s.Column[row], row)
		s.returns[w] = t.SwapTotal(0, slot, factor) + s.Model.Outcomes[w].Offset
		for k := range s.totals {
			s.totals[k] += weight * t.SwapTotal(1+k, slot, factor)
		}
	}
	objective, _ := s.measure.Mix(s.returns)
	return limitedSwap{objective: objective, violation: s.Model.SumViolations(s.totals)}
}
