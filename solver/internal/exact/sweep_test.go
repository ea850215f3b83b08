package exact

import (
	"context"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/risk"
)

func TestSweepSolvesFewOfItsCells(t *testing.T) {
	var grid []risk.Criterion
	for _, alpha := range []float64{0.5, 0.8, 0.96, 1} {
		for i := range 101 {
			grid = append(grid, risk.Criterion{Lambda: float64(i) / 100, Alpha: alpha})
		}
	}
	m := mdptest.Generate(t, "garnet-15-20-1")
	request, err := backend.NewRequest(backend.Problem{Model: m}, backend.Options{Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	p, err := newProblem(t.Context(), request, nil)
	if err != nil {
		t.Fatal(err)
	}
	s, solveCount := newScheduler(p), 0
	solve := s.Solve
	s.Solve = func(ctx context.Context, c risk.Criterion, start *audit.Verified, threads int) (*audit.Verified, error) {
		solveCount++
		return solve(ctx, c, start, threads)
	}
	cells, err := s.Grid(t.Context(), grid, nil, nil)
	if err != nil || len(cells) != len(grid) || solveCount > len(grid)/8 {
		t.Errorf("%d solves for %d of %d cells: %v", solveCount, len(cells), len(grid), err)
	}
}
