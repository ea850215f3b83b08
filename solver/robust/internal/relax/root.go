package relax

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/internal/tableau"
)

// A Root is what every task starts from.
type Root struct {
	Tableaux    []tableau.Tableau // each at its outcome's optimum
	least       [][]float64       // visits, by outcome and row; finding them again deeper down hardly pays
	multipliers *multipliers      // nil until the first task, which runs alone, has set them
}

// SolveRoot builds each outcome's tableau at its own optimum. It gives nil if
// ctx ends first.
func SolveRoot(ctx context.Context, pool *tableau.Pool) *Root {
	tableaux, whole := tableau.New(pool.Problem), new(tableau.Layout)
	whole.Set(pool.Choices, space.AllRows(pool.Choices))
	least, occupancies := make([][]float64, len(tableaux)), make([]occupancy, len(pool.Workspaces))
	solve := func(worker, w int, start []int) {
		ws := &pool.Workspaces[worker]
		if ws.Build(ctx, &tableaux[w], w, whole, start); !pool.Stopped(ctx) {
			ws.Solve(&tableaux[w], w, &whole.Region)
			least[w] = occupancies[worker].lowerBounds(pool.Problem, w, &whole.Region)
		}
	}
	// Outcomes are alike, so the first one's optimum is a good start for the rest.
	solve(0, 0, bestRows(pool.Problem, func(w, row int) float64 { return pool.Model.Outcomes[w].Reward[pool.Pair[row]] }))
	pool.Run(pool.BuildWork(), func(worker, w int) {
		if w > 0 {
			solve(worker, w, tableaux[0].Basis)
		}
	})
	if pool.Stopped(ctx) {
		return nil
	}
	return &Root{Tableaux: tableaux, least: least}
}

// Compromise takes in each column the row that the outcomes regret least.
func (r *Root) Compromise(p *space.Problem) []int {
	return bestRows(p, func(w, row int) float64 { return r.Tableaux[w].SwapGain(p.Column[row], row) })
}

// bestRows gives each column's row with the highest mean score.
func bestRows(p *space.Problem, score func(w, row int) float64) []int {
	means, rows := make([]float64, p.Rows()), make([]int, p.Columns())
	for w, weight := range p.Weights {
		for row := range means {
			means[row] += weight * score(w, row)
		}
	}
	for column := range rows {
		rows[column] = p.FirstRow[column] + floats.MaxIdx(means[p.FirstRow[column]:p.FirstRow[column+1]])
	}
	return rows
}
