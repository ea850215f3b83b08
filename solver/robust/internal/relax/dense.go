package relax

import (
	"context"
	"slices"

	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/internal/tableau"
	"robustmdp/solver/robust/local"
)

// Dense bounds nodes by cuts, with a tableau for each outcome.
type Dense struct {
	*relaxation
	Tableaux []tableau.Tableau

	root    *Root
	layout  tableau.Layout
	pool    *tableau.Pool
	cutters []cutter     // by worker
	tight   [][]tightRow // of the last cut, by outcome

	path []multipliers // at the node's ancestors within the task
}

// NewDense makes the relaxation of one worker.
func NewDense(p *space.Problem, from *Root) *Dense {
	d := &Dense{relaxation: newRelaxation(p), root: from, Tableaux: tableau.New(p), pool: tableau.NewPool(p)}
	d.tight = make([][]tightRow, len(d.Tableaux))
	for range d.pool.Workspaces {
		d.cutters = append(d.cutters, newCutter(p.Choices))
	}
	return d
}

// Enter forgets earlier work, and readies for nodes within the allowed rows, which it keeps.
func (d *Dense) Enter(allowed space.RowSet, threads int) {
	d.layout.Set(d.Choices, allowed)
	d.path, d.pool.Workers = d.path[:0], threads
	d.pool.Each(func(worker, w int) {
		d.pool.Workspaces[worker].Restrict(&d.Tableaux[w], &d.root.Tableaux[w], &d.layout)
	})
}

// Bound bounds a node some levels below the one entered. It may remove rows that
// cannot pass the cutoff.
func (d *Dense) Bound(ctx context.Context, allowed space.RowSet, level int, cutoff float64) Verdict {
	level = min(level, len(d.path))
	d.region.Set(d.Choices, allowed)
	d.recall(level)
	best, last := d.cutInRounds(ctx, d, cutoff)
	if best > cutoff {
		d.remember(level)
	}
	return d.conclude(ctx, d, best, last, cutoff)
}

// cutAll finishes with each outcome before the next, while its tableau is in the cache.
func (d *Dense) cutAll(_ context.Context, solve bool) bool {
	if solve {
		d.barRows()
	}
	d.pool.Each(func(worker, w int) {
		t, c := &d.Tableaux[w], &d.cutters[worker]
		if solve {
			d.pool.Workspaces[worker].Solve(t, w, &d.region)
			d.optima[w] = t.Return() + t.Residual/(1-d.Model.Discount) + d.Model.Outcomes[w].Offset
		}
		c.cut(d.relaxation, t, w, d.root.least[w])
		d.tight[w] = append(d.tight[w][:0], c.tight...)
	})
	return true
}

func (d *Dense) repriceAll() {
	d.pool.Each(func(worker, w int) {
		c := &d.cutters[worker]
		c.setTight(d.tight[w])
		c.reprice(d.relaxation, &d.Tableaux[w], w, d.root.least[w])
	})
}

// recall takes up the multipliers of a node's nearest known ancestor.
func (d *Dense) recall(level int) {
	if level > 0 {
		d.multipliers.copyFrom(&d.path[level-1], d.relaxation)
	} else if d.root.multipliers != nil {
		d.multipliers.copyFrom(d.root.multipliers, d.relaxation)
	}
}

// remember keeps the multipliers for the node's children.
func (d *Dense) remember(level int) {
	d.path = slices.Grow(d.path[:level], 1)[:level+1]
	d.path[level].copyFrom(d.multipliers, d.relaxation)
	if d.root.multipliers == nil {
		d.root.multipliers = new(multipliers)
		d.root.multipliers.copyFrom(d.multipliers, d.relaxation)
	}
}

// Propose searches locally within the allowed rows, from those that the last node prefers.
func (d *Dense) Propose(ctx context.Context, allowed space.RowSet) space.Incumbent {
	if d.Large() {
		return local.Gradient(ctx, d.Problem, d.preferred, 0)
	}
	d.region.Set(d.Choices, allowed)
	search := local.NewOneOpt(d.pool, d.Tableaux, d.preferred)
	search.Improve(ctx, &d.region, false)
	return search.Incumbent()
}

// barRows hides the rows that the task's tableaux hold and this node has lost, so
// that the loops over slots need no branch.
func (d *Dense) barRows() {
	const prohibitive = 1e200
	for _, row := range d.layout.Region.Rows {
		d.barred[row] = prohibitive
	}
	for _, row := range d.region.Rows {
		d.barred[row] = 0
	}
	for _, row := range d.layout.Region.Rows {
		if d.barred[row] > 0 {
			d.multipliers.x[row] = 0
		}
	}
}
