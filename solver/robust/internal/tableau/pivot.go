package tableau

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/kernel"
	"robustmdp/solver/robust/internal/space"
)

const (
	// maxPivotsPerRow ends policy iteration that rounding has set going in circles.
	maxPivotsPerRow = 100
	// maxRebuilds ends the effort to reach an optimum with an accurate tableau.
	maxRebuilds = 8
)

// A Workspace is one goroutine's memory for changing tableaux.
type Workspace struct {
	*space.Problem
	PivotLimit int // for one call of Optimize

	terms []kernel.Term
	bordered
}

// Pivot makes a row basic in its column, which must be free in the layout or have it already.
func (ws *Workspace) Pivot(t *Tableau, column, row int) {
	if t.Basis[column] != row {
		slot := t.slot(column, row)
		t.noteUpdate(t.Return(), ws.eliminate(t.Cells, t.Stride, t.Stride, t.Places[column].Offset, slot))
		t.Basis[column], t.RowAt[slot] = row, int32(t.Basis[column])
	}
}

func (t *Tableau) noteUpdate(returnBefore, size float64) {
	t.largestReturn = max(t.largestReturn, math.Abs(returnBefore))
	t.updateSum, t.updateMax = t.updateSum+size, max(t.updateMax, size)
}

// eliminate is the Sherman–Morrison update for the row j in a slot and its column
// t at an offset: E(·,s) += E(·,t)·E(j,s)/δ in the other columns, and E(·,t) /= δ.
// The leaving row takes the slot. It gives the update's size.
func (ws *Workspace) eliminate(cells []float64, stride, height, offset, slot int) (size float64) {
	own := cells[offset:][:height]
	inverse := -1 / own[slot]
	own[slot] = -1
	terms, count := slices.Grow(ws.terms[:0], len(cells)/stride)[:len(cells)/stride], 0
	largest, firstState := kernel.MagnitudeBits(1), ws.RewardColumns*stride
	for at := slot; at < len(cells); at += stride {
		entry := cells[at]
		if at == offset+slot {
			continue
		}
		cells[at], terms[count].Offset, terms[count].High = 0, at-slot, entry*inverse
		bits := kernel.MagnitudeBits(entry)
		if bits != 0 {
			count++
		}
		if at >= firstState {
			largest = max(largest, bits)
		}
	}
	ws.terms = terms
	kernel.Spread(cells, terms[:count], own)
	floats.Scale(inverse, own)
	return max(math.Float64frombits(largest), 1/inverse) * max(1, inverse)
}

// MoveTo makes some rows basic, which the layout must allow.
func (ws *Workspace) MoveTo(t *Tableau, w int, rows []int) {
	for column, row := range rows {
		ws.Pivot(t, column, row)
	}
	if t.Inaccurate() {
		ws.Build(context.Background(), t, w, t.Layout, t.Basis)
	}
}

// Solve takes a tableau to its outcome's optimum within a region.
func (ws *Workspace) Solve(t *Tableau, w int, r *space.Region) {
	ws.Optimize(t, r)
	for rebuilds := 0; t.Inaccurate() && rebuilds < maxRebuilds; rebuilds++ {
		ws.Build(context.Background(), t, w, t.Layout, t.Basis)
		ws.Optimize(t, r)
	}
}

// Optimize is policy iteration within a region, one state at a time. Whether it
// ends at the tolerance or at the limit on pivots, Residual says what is left.
func (ws *Workspace) Optimize(t *Tableau, r *space.Region) {
	for _, row := range r.Fixed {
		ws.Pivot(t, ws.Column[row], row)
	}
	for _, f := range r.Free {
		if place := t.Places[f.Column]; !r.Allowed.Has(t.Basis[f.Column]) {
			ws.Pivot(t, f.Column, t.bestRow(f, place, r.Allowed))
		}
	}
	for pivots := 0; ; pivots++ {
		slot, advantage := t.findEnteringSlot(r.Allowed)
		if t.Residual = advantage; !(advantage > t.Tolerance(ws.Model.Discount)) || pivots == ws.PivotLimit {
			return
		}
		ws.Pivot(t, t.Owner(slot), int(t.RowAt[slot]))
	}
}

// findEnteringSlot finds the allowed row with the highest positive advantage. It gives zeros if there is none.
func (t *Tableau) findEnteringSlot(allowed space.RowSet) (best int, advantage float64) {
	for slot := range t.FindSlotsAbove(t.Cells, 0) {
		if allowed.Has(int(t.RowAt[slot])) && t.Cells[slot] > advantage {
			best, advantage = slot, t.Cells[slot]
		}
	}
	return best, advantage
}

// bestRow is the allowed row that replaces a column's forbidden basic one.
func (t *Tableau) bestRow(f space.FreeColumn, place Place, allowed space.RowSet) int {
	best, advantage := f.Rows[0], space.Lowest
	for slot := place.First; slot < place.End; slot++ {
		if row := int(t.RowAt[slot]); t.Cells[slot] > advantage && allowed.Has(row) {
			best, advantage = row, t.Cells[slot]
		}
	}
	return best
}
