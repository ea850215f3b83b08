package linear

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// firstDrop balances the cost of a factor against the steps that it saves.
	firstDrop = 0.015

	// finer is the ratio of one drop tolerance to the next.
	finer = 8

	// finestDrop is the last tolerance before exact elimination, which then costs
	// little more.
	finestDrop = 1e-6

	// firstBudget is the updates for each arc that a first factor may take.
	// Lattices need a few; graphs with no locality would need hundreds.
	firstBudget = 16

	// updatesPerRow of elimination take about as long as a cycle of GMRES.
	updatesPerRow = 100

	// slowCut is the least that a whole cycle should shrink the residual by
	// before a better factor is considered.
	slowCut = 0.01

	// stalledCut is a cycle's progress that no longer promises an end.
	stalledCut = 0.99

	// A factor of rows that have since changed costs GMRES up to a step for each.
	// It is worth keeping if they are at most fewRows.
	fewRows = 4

	// mostLetdowns is how many cycles in a row may claim progress that the true
	// residual does not show. Then the system is too near to singular.
	mostLetdowns = 8

	// noisyExcess is how far above its estimate the rounding of a long sum can
	// hold a residual.
	noisyExcess = 1024
)

// refine corrects x by cycles of GMRES until it is solved.
func (a *System) refine(ctx context.Context, eq equation, x []float64) error {
	last, lowest, letdowns, cut := math.Inf(1), math.Inf(1), 0, 1.0
	for cycles := 1.0; ctx.Err() == nil; cycles++ {
		r := a.krylov.vector(0, len(x))
		excess, size := eq.residual(x, r), floats.Norm(r, 2)
		if size < math.Sqrt(stalledCut)*lowest || math.IsInf(size, 1) {
			lowest, letdowns = size, 0
		} else if cut <= stalledCut {
			letdowns++
		}
		switch {
		case !finite(r):
			return ErrOverflow
		case excess <= 1, letdowns > 0 && excess <= noisyExcess && excess >= last:
			return nil
		case letdowns > mostLetdowns:
			return ErrTooSlow
		}
		if a.slow = true; a.lu == nil || a.changes > fewRows {
			if err := a.renew(ctx); err != nil {
				return err
			}
		}
		goal := max(0.5/excess, deepestCut)
		last, cut = excess, a.krylov.cycle(ctx, a.Threads, eq, x, goal)
		if cut <= max(goal, slowCut) || ctx.Err() != nil {
			continue
		}
		if err := a.strengthen(ctx, cut, cycles+math.Log(min(excess, 1/epsilon))/math.Abs(math.Log(cut))); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// renew factorises the rows as they now are, more coarsely if that is too dear.
func (a *System) renew(ctx context.Context) error {
	if a.budget == 0 {
		a.drop, a.budget = firstDrop, firstBudget*float64(1+len(a.next))
	}
	for ; a.drop < 1; a.drop = max(a.drop*finer, finestDrop) {
		if err := a.factorize(ctx, a.drop, a.budget); !errors.Is(err, ErrTooSlow) {
			return err
		}
		a.refused = a.budget
	}
	return a.factorize(ctx, a.drop, math.Inf(1)) // everything is dropped
}

// strengthen follows a slow cycle. It spends on a finer factor up to the cost of
// the cycles that the solution would take without one.
func (a *System) strengthen(ctx context.Context, cut, cycles float64) error {
	if a.changes > 0 {
		return a.renew(ctx)
	}
	budget := cycles * updatesPerRow * float64(len(a.stop))
	if !(cut <= stalledCut) {
		budget = math.Inf(1)
	}
	if budget > 4*a.refused && !a.lu.exact() {
		if a.drop, a.budget = a.drop/finer, max(a.budget, budget); a.drop < finestDrop {
			a.drop = 0
		}
		return a.renew(ctx)
	}
	if math.IsInf(budget, 1) {
		return ErrTooSlow
	}
	return nil
}
