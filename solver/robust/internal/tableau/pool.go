package tableau

import (
	"robustmdp/internal/parallel"
	"robustmdp/solver/robust/internal/space"
)

// A Pool shares the work on the outcomes among goroutines. No outcome's result
// depends on another's, so the threads change nothing but the time.
type Pool struct {
	*space.Problem
	Workers    int // to use at the moment
	Workspaces []Workspace
}

// NewPool has a workspace for each of the problem's threads.
func NewPool(p *space.Problem) *Pool {
	pool := &Pool{Problem: p, Workers: p.Threads, Workspaces: make([]Workspace, min(p.Threads, len(p.Weights)))}
	for i := range pool.Workspaces {
		pool.Workspaces[i] = Workspace{Problem: p, PivotLimit: maxPivotsPerRow * p.Rows()}
	}
	return pool
}

// Each does a step of about one pass over the tableau for every outcome w.
func (p *Pool) Each(step func(worker, w int)) { p.Run(p.PassWork(), step) }

// Run does a step for every outcome, given the multiplications of all together.
func (p *Pool) Run(work float64, step func(worker, w int)) {
	outcomes, workers := len(p.Weights), 1
	if work >= space.ParallelWork {
		workers = min(p.Workers, len(p.Workspaces))
	}
	parallel.For(workers, workers, func(worker int) {
		for w := worker * outcomes / workers; w < (worker+1)*outcomes/workers; w++ {
			step(worker, w)
		}
	})
}
