package linear

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/kernel"
	"robustmdp/internal/parallel"
)

// underflow is a residual so near the end of the range of floating point that
// its terms have lost their digits.
const underflow = 0x1p-1000

// coarseSlack, times the largest unknown, is a slack far above the rounding of any row.
const coarseSlack = 1e-10

// backward is the equation x = b + Px, which values satisfy.
type backward struct {
	*System
	b     []float64
	slack float64
	paid  []bool // whether each row leads to a nonzero b; nil if not worked out
}

func (e *backward) clean(x []float64) {
	if e.slack > 0 || !slices.Contains(e.b, 0) {
		return
	}
	e.paid = e.reversed().Reached(func(i int) bool { return e.b[i] != 0 })
	for i, paid := range e.paid {
		if !paid {
			x[i] = 0
		}
	}
}

// iterate takes Jacobi steps. After each it adds to every unknown the constant
// that the changes would sum to if they were all the slowest mode. The iterate
// is x + shift, so that this needs no pass of its own.
func (e *backward) iterate(ctx context.Context, result []float64) bool {
	keep, knownRows, lost := e.keep()
	x, y := e.krylov.vector(0, len(result)), e.krylov.vector(1, len(result))
	copy(x, result)
	for _, i := range knownRows {
		x[i] = e.b[i]
	}
	var p pace
	for shift := 0.0; ctx.Err() == nil; x, y = y, x {
		all := step{least: math.MaxFloat64}
		for _, s := range parallel.Blocks(e.Threads, len(x), func(first, end int) (s step) {
			e.product(x, y, first, end)
			b, rowSums := e.b[first:], keep[first:end]
			s.sum, s.change, s.least = kernel.FinishJacobiStep(b, rowSums, x[first:], y[first:], shift)
			return s
		}) {
			all = step{all.sum + s.sum, max(all.change, s.change), min(all.least, s.least)}
		}
		solved := all.change <= max(e.slack, 16*epsilon*all.least)
		if solved || !p.keeps(all.change) {
			if solved || p.gained(all.change) {
				copy(result, y)
			}
			return solved
		}
		shift = all.sum / lost
	}
	return false
}

// A step sums up the changes in a Jacobi step.
type step struct {
	sum    float64 // of the changes that pass on to the next step
	change float64 // the largest magnitude
	least  float64 // the smallest magnitude of an unknown
}

// keep gives the share of a constant added to the unknowns that each row keeps
// in a step, the rows that are not unknowns, and the total lost.
func (e *backward) keep() (keep []float64, knownRows []int32, lost float64) {
	keep, end := e.krylov.vector(2, len(e.stop)), e.end[:len(e.stop)]
	for i, first := range e.first[:len(end)] {
		if first == end[i] || e.paid != nil && !e.paid[i] {
			knownRows = append(knownRows, int32(i))
		}
	}
	losses := e.stop
	if len(knownRows) > 0 {
		isKnown := e.krylov.vector(1, len(keep))
		clear(isKnown)
		for _, i := range knownRows {
			isKnown[i] = 1
		}
		parallel.Ranges(e.Threads, len(keep), func(first, end int) { e.product(isKnown, keep, first, end) })
		losses = floats.AddTo(keep, keep, e.stop)
		for _, i := range knownRows {
			losses[i] = 0
		}
	}
	lost = underflow + floats.Sum(losses)
	floats.AddConst(1, floats.ScaleTo(keep, -1, losses))
	for _, i := range knownRows {
		keep[i] = kernel.KnownRow
	}
	return keep, knownRows, lost
}

// product sets y = Px in a range of rows.
func (a *System) product(x, y []float64, first, end int) {
	a.rowsFrom(first).Product(x, y[first:end])
}

func (e *backward) multiply(x, y []float64) {
	parallel.Ranges(e.Threads, len(x), func(first, end int) {
		e.rowsFrom(first).Affine(kernel.Forward, x, y[first:end], x[first:], -1)
	})
}

// residual leaves out the rows that hold to rounding. Their noise would hide
// the errors of rows whose terms are far smaller. Where the slack is far above
// all rounding, there is no need to measure each row's.
func (e *backward) residual(x, r []float64) float64 {
	if e.slack > coarseSlack*Largest(x) {
		return slices.Max(parallel.Blocks(e.Threads, len(x), func(first, end int) float64 {
			e.rowsFrom(first).Affine(kernel.Forward, x, r[first:end], e.b[first:], 1)
			floats.AddScaled(r[first:end], -1, x[first:end])
			return Largest(r[first:end]) / e.slack
		}))
	}
	return slices.Max(parallel.Blocks(e.Threads, len(x), func(first, end int) (excess float64) {
		for i := first; i < end; i++ {
			next, prob := e.row(i)
			sum, size := e.b[i], math.Abs(e.b[i])
			for k, j := range next {
				term := prob[k] * x[j]
				sum, size = sum+term, size+math.Abs(term)
			}
			rounding := float64(8+len(next))*epsilon*size + underflow
			if r[i] = sum - x[i]; math.Abs(r[i]) <= rounding/4 {
				r[i] = 0
			} else if allowed := rounding + e.slack; !(math.Abs(r[i]) <= excess*allowed) {
				excess = max(excess, math.Abs(r[i])/allowed)
			}
		}
		return excess
	}))
}

func (e *backward) substitute(r, x []float64) { e.lu.solve(e.Threads, r, x) }
