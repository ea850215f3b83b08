package linear

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/kernel"
)

// A solution may leave lostPerRow of b unaccounted for in each row, and
// mostLost in all. The last digits take time only in a large system.
const (
	lostPerRow = 1e-11
	mostLost   = 1e-6
)

// batches is the most parts in which a sweep is made.
const batches = 256

// forward is the equation x = b + Pᵀx, which visits satisfy.
type forward struct {
	*System
	b []float64
}

func (e *forward) clean(x []float64) {
	if Largest(x) == 0 || !slices.Contains(e.b, 0) {
		return
	}
	for i, reached := range e.Graph().Reached(func(i int) bool { return e.b[i] != 0 }) {
		if !reached {
			x[i] = 0
		}
	}
}

// allowed gives the sum of residuals at which x is solved.
func (e *forward) allowed(sumOfB, sumOfX float64) float64 {
	return min(lostPerRow*float64(len(e.b)), mostLost)*sumOfB + 32*epsilon*sumOfX + underflow
}

// iterate takes Gauss–Seidel steps, and scales x after each so that as much
// stops as starts. A row passes its x on as soon as it has it, so inflow holds
// what each has been sent since its last turn.
func (e *forward) iterate(ctx context.Context, x []float64) bool {
	guess, inflow := e.krylov.vector(0, len(x)), e.krylov.vector(1, len(x))
	copy(guess, x)
	clear(inflow)
	if Largest(x) > 0 {
		e.sweepBatches(x, inflow, func(first, end int) { clear(inflow[first:end]) })
	}
	var p pace
	starts, scale := floats.Sum(e.b), 1.0
	for steps := 0; ctx.Err() == nil; steps++ {
		change := e.sweep(x, inflow, scale)
		if change <= e.allowed(starts, floats.Sum(x)) && finite(x) {
			return true
		}
		// Before x has its scale, its changes say nothing of the pace.
		if steps > 0 && !p.keeps(change) {
			if !p.gained(change) {
				copy(x, guess)
			}
			break
		}
		scale = starts / floats.Dot(e.stop, x)
		floats.Scale(scale, inflow)
	}
	return false
}

// sweep gives each row its turn, and sums the changes from x times scale.
func (e *forward) sweep(x, inflow []float64, scale float64) (change float64) {
	e.sweepBatches(x, inflow, func(first, end int) {
		b, x, inflow, sum := e.b[first:end], x[first:end], inflow[first:end], 0.0
		for i := range x {
			visits := b[i] + inflow[i]
			sum += math.Abs(visits - scale*x[i])
			x[i], inflow[i] = visits, 0
		}
		change += sum
	})
	return change
}

// sweepBatches calls update for each batch of rows, and then passes on their x.
// A batch is too small a part of all to slow the convergence.
func (e *forward) sweepBatches(x, inflow []float64, update func(first, end int)) {
	batch := 1 + len(x)/batches
	for first := 0; first < len(x); first += batch {
		end := min(first+batch, len(x))
		update(first, end)
		e.rowsFrom(first).Scatter(kernel.Forward, inflow, x[first:end])
	}
}

func (e *forward) multiply(x, y []float64) {
	clear(y)
	e.rowsFrom(0).Scatter(kernel.Forward, y, x)
	floats.SubTo(y, x, y)
}

func (e *forward) residual(x, r []float64) float64 {
	e.multiply(x, r)
	floats.SubTo(r, e.b, r)
	return floats.Norm(r, 1) / e.allowed(floats.Sum(e.b), floats.Norm(x, 1))
}

func (e *forward) substitute(r, x []float64) { e.lu.solveTransposed(e.Threads, r, x) }
