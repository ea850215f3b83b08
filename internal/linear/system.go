// Package linear solves x = b + Px and x = b + Pᵀx, where P holds the moves of
// a Markov chain that sooner or later stops.
//
// It uses the cheapest of three methods that works:
//
//   - A small system is solved by elimination.
//   - A large one is iterated, with its slowest mode taken out after each step.
//     That is enough when the chain mixes fast.
//   - Otherwise GMRES is preconditioned by an elimination that drops small
//     entries, and drops fewer whenever progress is slow.
//
// Iteration ends only when the residual is small enough, or with an error.
package linear

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"robustmdp/internal/graph"
	"robustmdp/internal/kernel"
)

const (
	epsilon = 0x1p-52

	// directRows is the size up to which even dense elimination is no slower
	// than iteration.
	directRows = 96

	// longestRun is the most expected moves for which iteration is trusted: the
	// error is the residual, which cannot fall below rounding, times the moves.
	longestRun = 1e8

	// exactBudget is the updates after which exact elimination of a longer run is
	// refused: a few seconds of work.
	exactBudget = 1e9
)

// The ways in which a solution can fail.
var (
	ErrOverflow = errors.New("a total is too large for floating point; scale the rewards down or lower the discount")
	ErrTooSlow  = errors.New("the process runs too long to be evaluated accurately at this size; lower the discount")
)

// A System is a matrix P. Use it after [System.Reset].
type System struct {
	Threads int // goroutines to use; results do not depend on it

	LeastStop float64 // no row stops with a smaller chance; 0 is always safe

	first, end []int32 // each row's entries
	next       []int32
	prob       []float64
	isChanged  []bool    // by row: set since the last factor was made
	stop       []float64 // 1 − Σ P(row, ·), kept apart because the subtraction would round it away

	small  dense
	krylov *gmres
	lessons
}

// lessons are what solving a system has taught.
type lessons struct {
	slow      bool    // plain iteration has failed
	long      bool    // a run may pass longestRun moves, so only exact elimination will do
	checked   bool    // long is up to date
	dissected bool    // many solutions will repay an order with the fewest entries
	levels    []int32 // nil until needed
	lu        *factor // nil until needed
	changes   int     // rows set since the last factor was made

	drop, budget float64 // for the next incomplete factor; 0 before the first
	refused      float64 // a budget that a finer one has been found to pass
}

// Reset makes a system of n empty rows, each with space for room(row) entries.
// It keeps nothing of the last one but memory, so n must stay the same.
func (a *System) Reset(n int, room func(row int) int) {
	if a.stop == nil {
		bounds := make([]int32, 2*n)
		a.first, a.end, a.stop = bounds[:n], bounds[n:], make([]float64, n)
		if n > directRows {
			a.krylov, a.isChanged = new(gmres), make([]bool, n)
		}
	}
	total := 0
	for i := range n {
		a.first[i], a.end[i] = int32(total), int32(total)
		total += room(i)
	}
	a.next, a.prob = reserve(a.next, total)[:total], reserve(a.prob, total)[:total]
	a.lessons = lessons{changes: n}
}

// Space gives where to write a row's entries, before [System.Set].
func (a *System) Space(i int) (next []int32, prob []float64) {
	first := a.first[i]
	return a.next[first:], a.prob[first:]
}

// Set says how many entries of its space a row has, none on the diagonal, and
// how far short of 1 they sum. Different rows may be set at the same time.
func (a *System) Set(i, entries int, stop float64) {
	a.end[i], a.stop[i] = a.first[i]+int32(entries), stop
	if a.isChanged != nil {
		a.isChanged[i] = true
	}
}

// Changed must be called between solutions, with the number of rows set anew.
func (a *System) Changed(rows int) {
	a.changes += rows
	a.checked = a.checked && rows == 0
	if a.lu != nil && a.changes > len(a.stop)/3 {
		a.levels = nil // the flow may now run another way
	}
}

// Iterate is the first stage of [System.Solve] alone. It reports whether that
// reached the slack, as it does when the chain mixes fast.
func (a *System) Iterate(ctx context.Context, b, x []float64, slack float64) bool {
	if len(x) <= directRows {
		return a.Solve(ctx, b, x, slack) == nil
	}
	if !a.slow && (&backward{System: a, b: b, slack: slack}).iterate(ctx, x) {
		return true
	}
	a.slow = a.slow || ctx.Err() == nil
	return false
}

// Next lists the columns of a row's entries.
func (a *System) Next(i int) []int32 { return a.next[a.first[i]:a.end[i]] }

func (a *System) row(i int) (next []int32, prob []float64) {
	first, end := a.first[i], a.end[i]
	return a.next[first:end], a.prob[first:end]
}

func (a *System) rowsFrom(i int) kernel.Rows {
	return kernel.Rows{First: a.first[i:], End: a.end[i:], Next: a.next, Prob: a.prob}
}

// Graph gives the chain's moves.
func (a *System) Graph() graph.Graph { return graph.New(len(a.stop), a.Next) }

func (a *System) reversed() graph.Graph { return graph.Reversed(len(a.stop), len(a.stop), a.Next) }

// Solve turns x from a guess into the solution of x = b + Px. With no slack,
// each equation holds to the rounding of its own terms, however small they are.
// Otherwise it may stop once none is out by more than slack.
func (a *System) Solve(ctx context.Context, b, x []float64, slack float64) error {
	if len(x) <= directRows {
		a.factored().solve(b, x)
		return cmp.Or(ctx.Err(), overflow(x))
	}
	return a.solve(ctx, &backward{System: a, b: b, slack: slack}, b, x)
}

// SolveTransposed turns x from a guess into the solution of x = b + Pᵀx, for
// b ≥ 0. The error is small next to the sum of x.
func (a *System) SolveTransposed(ctx context.Context, b, x []float64) error {
	if len(x) <= directRows {
		a.factored().solveTransposed(b, x)
		return cmp.Or(ctx.Err(), overflow(x))
	}
	err := a.solve(ctx, &forward{System: a, b: b}, b, x)
	for i := range x {
		x[i] = max(x[i], 0)
	}
	return err
}

func (a *System) factored() *dense {
	if a.changes > 0 {
		a.small.factorize(a)
		a.changes, a.lu = 0, nil
	}
	return &a.small
}

// An equation is x = b + Px or its transpose.
type equation interface {
	// iterate improves x while that is quick, and reports whether it is solved.
	iterate(ctx context.Context, x []float64) bool
	// clean zeroes the entries of x that must be zero.
	clean(x []float64)
	// residual sets r to the part of b + Px − x that is worth removing, and gives
	// the factor by which it must still shrink: at most 1 if x is solved.
	residual(x, r []float64) (excess float64)
	// multiply sets y = x − Px.
	multiply(x, y []float64)
	// substitute sets x to the factor's solution for the right side r.
	substitute(r, x []float64)
}

func (a *System) solve(ctx context.Context, eq equation, b, x []float64) error {
	if err := a.checkLength(ctx); err != nil {
		return err
	}
	if !a.long {
		return a.approach(ctx, eq, x)
	}
	if err := a.factorizeExactly(ctx, exactBudget); err != nil {
		return err
	}
	eq.substitute(b, x)
	return overflow(x)
}

func (a *System) factorizeExactly(ctx context.Context, budget float64) error {
	if a.lu != nil && a.lu.exact() && a.changes == 0 {
		return nil
	}
	return a.factorize(ctx, 0, budget)
}

func (a *System) approach(ctx context.Context, eq equation, x []float64) error {
	if !finite(x) {
		clear(x)
	}
	eq.clean(x)
	if !a.slow && eq.iterate(ctx, x) {
		return nil
	}
	return a.refine(ctx, eq, x)
}

// checkLength sets long. The expected moves h solve h = 1 + Ph, and any h with
// a residual below ½ is within a factor of 2 of that.
func (a *System) checkLength(ctx context.Context) error {
	if a.checked {
		return ctx.Err()
	}
	if a.long = false; a.LeastStop < 1/longestRun && slices.Min(a.stop) < 1/longestRun {
		ones, moves := slices.Repeat([]float64{1}, len(a.stop)), make([]float64, len(a.stop))
		err := a.approach(ctx, runLength{&backward{System: a, b: ones, slack: 0.5}}, moves)
		a.long = err != nil || !(Largest(moves) <= longestRun)
	}
	a.checked = ctx.Err() == nil
	return ctx.Err()
}

// runLength is the equation of the expected moves. Their number no longer
// matters once it passes longestRun.
type runLength struct{ *backward }

func (e runLength) residual(x, r []float64) float64 {
	excess := e.backward.residual(x, r)
	if Largest(x) > longestRun {
		return 0
	}
	return excess
}

// Largest gives the greatest magnitude in x, or NaN if there is one.
func Largest(x []float64) float64 { return kernel.MaxMagnitude(x) }

func overflow(x []float64) error {
	if !finite(x) {
		return ErrOverflow
	}
	return nil
}

func finite(x []float64) bool { return Largest(x) <= math.MaxFloat64 }

// A pace tells when a plain iteration is no longer worth going on with.
type pace struct {
	first, mark float64 // the first change, and the last to halve the mark
	since       int     // steps since the mark
}

// patience is the steps allowed for halving the change. At that rate a whole
// solution costs about as much as a factorisation and GMRES.
const patience = 5

func (p *pace) keeps(change float64) bool {
	if p.first == 0 {
		p.first, p.mark = change, change
	}
	if p.since++; change < p.mark/2 {
		p.mark, p.since = change, 0
	}
	return p.since <= patience
}

// gained reports whether the iterate is clearly better than the guess.
func (p *pace) gained(change float64) bool { return change < p.first/1024 }
