package linear

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/kernel"
)

// SolveBlock solves x = b + Px exactly for many right sides at once. The matrix x
// has a row of width entries for each row of P, and holds b to begin with; width
// must divide by [kernel.Width]. It gives the entries of the factor, each of which
// costs a pass over a row, or [ErrTooSlow] if that needs more than budget updates.
func (a *System) SolveBlock(ctx context.Context, x []float64, width int, budget float64) (entries int, err error) {
	if a.dissected = true; len(a.stop) <= directRows {
		a.factored() // the two factors share the count of changes
	}
	if err := a.factorizeExactly(ctx, budget); err != nil {
		return 0, err
	}
	f := a.lu
	var terms []kernel.Term
	getRow := func(i int) []float64 { return x[int(f.order[i])*width:][:width] }
	substitute := func(p *part, t *triangle, i int) {
		next, prob := t.row(i - p.first)
		terms, entries = terms[:0], entries+len(next)
		for k, j := range next {
			terms = append(terms, kernel.Term{Offset: int(f.order[j]) * width, High: prob[k], Low: prob[k]})
		}
		kernel.Gather(x, terms, getRow(i))
	}
	for k := range f.parts {
		for p, i := &f.parts[k], f.parts[k].first; i < p.end; i++ {
			floats.Scale(f.inverse[i], getRow(i))
			substitute(p, &p.lower, i)
		}
	}
	for k := range slices.Backward(f.parts[:]) {
		for p, i := &f.parts[k], f.parts[k].end-1; i >= p.first; i-- {
			substitute(p, &p.upper, i)
		}
	}
	return entries, ctx.Err()
}
