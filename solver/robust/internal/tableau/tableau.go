// Package tableau keeps each outcome as a condensed simplex tableau, so that
// changing one state's action costs a rank-one update and no linear solve.
package tableau

import (
	"iter"
	"math"
	"math/bits"

	"robustmdp/internal/kernel"
	"robustmdp/solver/robust/internal/space"
)

// growthLimit is the growth of rounding error, in units of the last place, at
// which a tableau is built anew: it keeps about ten digits.
const growthLimit = 1e6

// A Tableau is one outcome seen from a policy σ, its basis. With N = (I − γP^σ)⁻¹
// and V = N·r^σ, it holds for each nonbasic row j = (t, a) and column s
//
//	E(j,s) = γ P(j)·N(·,s) − N(t,s)    extra visits to s from taking a in t once
//	A(j)   = r(j) + γ P(j)·V − V(t)    the advantage of doing so
//
// and in slot 0 the visits d = p₀·N and the return p₀·V. A basic row of E would
// be −1 in its own column and 0 elsewhere, so it has no slot.
//
// Taking a in t always changes the return by exactly d(t)·A(j)/δ(j), where
// δ(j) = −E(j,t). Let h be the discounted chance of coming back to t after a,
// so that γP(j)·N(·,t) = h·N(t,t). Then δ = (1 − h)·N(t,t) ≥ 1 − γ > 0.
type Tableau struct {
	*Layout
	Cells []float64 // column by column, A first
	Basis []int     // the row of each column of the problem
	RowAt []int32   // by slot

	// Residual is the highest advantage that [Workspace.Optimize] left, or 0.
	Residual float64

	// Each update adds rounding in proportion to its size, and a later one may
	// magnify that by its own.
	updateSum, updateMax float64
	// The rounding of the largest return since the build stays in column A when
	// the basis moves on, as from a penalty.
	largestReturn float64

	coefficients []float64 // nil, or those of the last [Tableau.Combine]
}

// A Layout says which columns and how many rows the tableaux of a region hold.
// Fixed columns and forbidden rows have no place, so a deep node is cheap.
type Layout struct {
	Region space.Region
	Stride int
	Size   int     // of the cells
	Places []Place // by column of the problem; zero for a fixed one
	Slots  []kernel.Slot
}

// A Place is where a column's cells start, and the range of its rows' slots.
type Place struct{ Offset, First, End int }

// Set lays out the tableaux of some allowed rows, which it keeps.
func (l *Layout) Set(c *space.Choices, allowed space.RowSet) {
	l.Region.Set(c, allowed)
	l.Stride, l.Slots = kernel.Pad(1+len(l.Region.Rows)-len(l.Region.Free)), append(l.Slots[:0], kernel.Slot{})
	l.Size = l.Stride * (c.RewardColumns + len(l.Region.Free))
	l.Places = append(l.Places[:0], make([]Place, c.Columns())...)
	for i, f := range l.Region.Free {
		offset := (c.RewardColumns + i) * l.Stride
		l.Places[f.Column] = Place{Offset: offset, First: len(l.Slots), End: len(l.Slots) + len(f.Rows) - 1}
		for range f.Rows[1:] {
			l.Slots = append(l.Slots, kernel.Slot{Column: int32(f.Column), Diagonal: int32(offset + len(l.Slots))})
		}
	}
}

// Owner gives the column whose row is in a slot.
func (l *Layout) Owner(slot int) int { return int(l.Slots[slot].Column) }

// New gives empty tableaux, one for each outcome, in one block of memory.
func New(p *space.Problem) []Tableau {
	tableaux, columns, stride := make([]Tableau, len(p.Weights)), p.Columns(), kernel.Pad(1+p.Rows()-p.Columns())
	size, n := stride*(p.RewardColumns+columns), len(tableaux)
	cells, bases, rows := make([]float64, size*n), make([]int, columns*n), make([]int32, stride*n)
	for w := range tableaux {
		tableaux[w] = Tableau{Cells: cells[w*size:][:0:size], Basis: bases[w*columns:][:columns:columns], RowAt: rows[w*stride:][:0:stride]}
	}
	return tableaux
}

// FindSlotsAbove yields the slots of rows whose values exceed a threshold ≥ 0. The values must be 0 beyond the slots.
func (l *Layout) FindSlotsAbove(values []float64, threshold float64) iter.Seq[int] {
	return func(yield func(int) bool) {
		rowBits := ^uint64(1)
		for first := 0; first < l.Stride; first, rowBits = first+kernel.MaskLength, math.MaxUint64 {
			mask := kernel.MarkAbove(values[first:l.Stride], threshold) & rowBits
			for ; mask != 0; mask &= mask - 1 {
				if !yield(first + bits.TrailingZeros64(mask)) {
					return
				}
			}
		}
	}
}

// GetRowSlots returns the slots that hold rows: all but slot 0.
func (t *Tableau) GetRowSlots() kernel.Slots {
	return kernel.Slots{Slots: t.Slots[1:], Rows: t.RowAt[1:], Cells: t.Cells}
}

// GetDelta returns δ of the row in a slot.
func (t *Tableau) GetDelta(slot int) float64 { return -t.Cells[t.Slots[slot].Diagonal] }

// Advantages gives A by slot.
func (t *Tableau) Advantages() []float64 { return t.Cells[:t.Stride] }

// Return is p₀·V.
func (t *Tableau) Return() float64 { return t.Cells[0] }

// Visits gives d of a free column.
func (t *Tableau) Visits(column int) float64 { return t.Cells[t.Places[column].Offset] }

// slot finds a nonbasic row of a free column.
func (t *Tableau) slot(column, row int) int {
	slot := t.Places[column].First
	for int(t.RowAt[slot]) != row {
		slot++
	}
	return slot
}

// SwapGain is what taking a row in place of its column's basic one adds to the return.
func (t *Tableau) SwapGain(column, row int) float64 {
	slot, factor := t.FindSwap(column, row)
	return factor * t.Cells[slot]
}

// Tolerance is an advantage so small that to ignore it in every step changes
// only the last digits of the return.
func (t *Tableau) Tolerance(discount float64) float64 {
	return space.Roundoff * math.Abs(t.Return()) * (1 - discount)
}

// Inaccurate reports that the tableau should be built anew.
func (t *Tableau) Inaccurate() bool {
	return t.updateSum*t.updateMax > growthLimit || t.largestReturn > growthLimit*math.Abs(t.Return())
}

// CancellationError is the relative error in a tableau that comes of finding
// 1 − γP by subtraction.
func CancellationError(discount float64) float64 {
	const lastPlace = 0x1p-52
	return 2 * lastPlace / (1 - discount)
}
