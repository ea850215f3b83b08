// Package local improves a policy of the soft-robust problem by changing single
// actions. Small models get the exact gain of each swap from tableaux ([OneOpt]).
// Large ones get its slope from sparse solves ([Gradient]), which needs no memory
// in the square of the states.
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

const (
	// tieTolerance, times the size of a state's values, is an advantage that counts as a tie.
	tieTolerance = 1e-13
	// tieVisits caps the visits over which a tie may add up, so that the ties of
	// a discount near 1 cannot cost the objective its proof.
	tieVisits = 1e3
	// maxSwapsPerRow ends a cycle of ties that rounding makes look like gains.
	// Otherwise a state changes its action a few times at most.
	maxSwapsPerRow = 4
)

// A OneOpt improves one policy by single swaps. Its tableaux share their basis.
type OneOpt struct {
	pool     *tableau.Pool
	tableaux []tableau.Tableau
	measure  *risk.Measure

	objective         float64
	returns, q, gains []float64
}

// NewOneOpt moves every tableau to the policy that takes the given rows.
func NewOneOpt(pool *tableau.Pool, tableaux []tableau.Tableau, rows []int) *OneOpt {
	n := len(tableaux)
	c := &OneOpt{
		pool: pool, tableaux: tableaux, measure: pool.Measure(),
		returns: make([]float64, n), q: make([]float64, n), gains: make([]float64, n),
	}
	c.moveTo(rows)
	return c
}

// Incumbent gives the policy as it stands.
func (c *OneOpt) Incumbent() space.Incumbent {
	return space.Incumbent{Rows: slices.Clone(c.tableaux[0].Basis), Objective: c.objective}
}

func (c *OneOpt) moveTo(rows []int) {
	c.pool.Each(func(worker, w int) {
		t := &c.tableaux[w]
		c.pool.Workspaces[worker].MoveTo(t, w, rows)
		c.returns[w] = t.Return() + c.pool.Model.Outcomes[w].Offset
	})
	objective, q := c.measure.Mix(c.returns)
	c.objective = objective
	copy(c.q, q)
}

// Improve takes gaining swaps within a region until none is left, and reports
// whether it took any. With ties, a swap that leaves the objective as it is
// counts if it raises the mean or, failing that, goes to an earlier action.
func (c *OneOpt) Improve(ctx context.Context, r *space.Region, ties bool) (moved bool) {
	rows := slices.Clone(c.tableaux[0].Basis)
	swaps := make([]int, len(rows))
	for changed := true; changed; {
		changed = false
		for _, f := range r.Free {
			for _, row := range f.Rows {
				if row != rows[f.Column] && swaps[f.Column] < maxSwapsPerRow*len(f.Rows) && c.improves(f.Column, row, ties) && ctx.Err() == nil {
					rows[f.Column], changed, moved = row, true, true
					swaps[f.Column]++
					c.moveTo(rows)
				}
			}
		}
	}
	return moved
}

// visits is the mean over the outcomes.
func (c *OneOpt) visits(column int) (mean float64) {
	for w, weight := range c.pool.Weights {
		mean += weight * c.tableaux[w].Visits(column)
	}
	return mean
}

// improves judges a swap on the scale of the state's own visits, so that a gain
// counts however rarely the state is reached.
func (c *OneOpt) improves(column, row int, ties bool) bool {
	visits, size, meanSize := c.visits(column), 0.0, 0.0
	for w := range c.tableaux {
		t := &c.tableaux[w]
		c.gains[w] = t.SwapGain(column, row)
		size += c.q[w] * math.Abs(t.Return())
		meanSize += c.pool.Weights[w] * math.Abs(t.Return())
	}
	tolerance := tieTolerance * min(visits, tieVisits)
	tie, meanTie := tolerance*size, tolerance*meanSize
	if !(visits > 0) || floats.Dot(c.q, c.gains) < -tie && !c.pool.Criterion.UseVaR {
		return false
	}
	if gain := c.measure.Gain(c.returns, c.gains, c.objective, c.q); !ties || math.Abs(gain) > tie {
		return gain > tie
	}
	mean := floats.Dot(c.pool.Weights, c.gains)
	return mean > meanTie || mean >= -meanTie && row < c.tableaux[0].Basis[column]
}
