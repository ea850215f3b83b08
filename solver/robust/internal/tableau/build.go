package tableau

import (
	"context"
	"slices"

	"robustmdp/internal/kernel"
)

// A bordered matrix is a tableau with further rows, each still to be pivoted in,
// and further columns for those of the rows that belong to no free column.
// The border shrinks with each pivot, and is gone at the end.
type bordered struct {
	cells   []float64
	stride  int
	pending []int // the column of each further row, counted from A; further columns last

	// Scratch.
	offsets, states, pairs []int
	sources                []int32
}

// arrange gives a tableau its layout and basis, with the other rows in their order.
func (t *Tableau) arrange(l *Layout, basis []int) {
	copy(t.Basis, basis)
	t.Layout, t.Cells, t.RowAt = l, t.Cells[:l.Size], append(t.RowAt[:0], -1)
	for _, f := range l.Region.Free {
		for _, row := range f.Rows {
			if row != basis[f.Column] {
				t.RowAt = append(t.RowAt, int32(row))
			}
		}
	}
}

// Build fills t with outcome w at a basis that the layout allows. It starts from
// the basis that takes no action anywhere, where N = I, E = γP − I, A = r and
// d = p₀, and pivots each state in. It gives up if ctx ends.
func (ws *Workspace) Build(ctx context.Context, t *Tableau, w int, l *Layout, basis []int) {
	if t.arrange(l, basis); ws.Stopped(ctx) {
		return
	}
	states, pairs := ws.statesOf(t)
	ws.pending = ws.pending[:0]
	for i := range states {
		ws.pending = append(ws.pending, ws.RewardColumns+i)
	}
	ws.stride = kernel.Pad(len(t.Slots) + len(states))
	ws.cells = append(ws.cells[:0], make([]float64, (ws.RewardColumns+len(states))*ws.stride)...)
	ws.offsets = append(ws.offsets[:0], make([]int, ws.Model.NumStates())...)
	start := ws.Model.Start(w)
	for i, state := range states {
		ws.offsets[state] = (ws.RewardColumns + i) * ws.stride
		ws.cells[ws.offsets[state]] = start[state]
	}
	for slot := 1; slot < len(t.Slots); slot++ {
		ws.fillRow(w, slot, ws.State[t.Owner(slot)], ws.Pair[t.RowAt[slot]])
	}
	for i, state := range states {
		ws.fillRow(w, len(t.Slots)+i, state, pairs[i])
	}
	ws.reduce(ctx, t, ws.cells)
	t.updateSum, t.updateMax, t.largestReturn = 0, 0, 0
	if t.coefficients != nil {
		t.Combine(t.coefficients)
	}
}

// statesOf lists the free, the fixed and the forced states, with their basic pairs.
func (ws *Workspace) statesOf(t *Tableau) (states, pairs []int) {
	states, pairs = ws.states[:0], ws.pairs[:0]
	for _, f := range t.Region.Free {
		states, pairs = append(states, ws.State[f.Column]), append(pairs, ws.Pair[t.Basis[f.Column]])
	}
	for _, row := range t.Region.Fixed {
		states, pairs = append(states, ws.State[ws.Column[row]]), append(pairs, ws.Pair[row])
	}
	for _, state := range ws.Forced {
		states, pairs = append(states, state), append(pairs, int(ws.Base[state]))
	}
	ws.states, ws.pairs = states, pairs
	return states, pairs
}

// fillRow leaves out the states with no column: they are terminal or out of reach.
func (ws *Workspace) fillRow(w, slot, state, pair int) {
	o := &ws.Model.Outcomes[w]
	next, prob := o.Arcs(pair)
	for i, to := range next {
		if offset := ws.offsets[to]; offset > 0 {
			ws.cells[offset+slot] += ws.Model.Discount * prob[i]
		}
	}
	ws.cells[ws.offsets[state]+slot]--
	if ws.cells[slot] = o.Reward[pair]; ws.RewardColumns > 1 {
		ws.cells[ws.stride+slot] = o.Reward[pair]
		for k, rewards := range o.ConstraintRewards {
			ws.cells[(2+k)*ws.stride+slot] = rewards[pair]
		}
	}
}

// Restrict fills t from a tableau of the same outcome over a larger region. It
// keeps the source's basis wherever the layout allows that.
func (ws *Workspace) Restrict(t, source *Tableau, l *Layout) {
	basis, allowed := t.Basis, l.Region.Allowed
	copy(basis, source.Basis)
	ws.pending, ws.offsets, ws.pairs = ws.pending[:0], ws.offsets[:0], ws.pairs[:0]
	for column := range ws.RewardColumns {
		ws.offsets = append(ws.offsets, column*source.Stride)
	}
	enter := func(column, row int) {
		basis[column] = row
		ws.pending, ws.pairs = append(ws.pending, len(ws.offsets)-1), append(ws.pairs, source.slot(column, row))
	}
	for _, f := range l.Region.Free {
		place := source.Places[f.Column]
		if ws.offsets = append(ws.offsets, place.Offset); !allowed.Has(basis[f.Column]) {
			enter(f.Column, source.bestRow(f, place, allowed))
		}
	}
	for _, row := range l.Region.Fixed {
		if column := ws.Column[row]; basis[column] != row {
			ws.offsets = append(ws.offsets, source.Places[column].Offset)
			enter(column, row)
		}
	}
	t.arrange(l, basis)
	t.updateSum, t.updateMax, t.largestReturn = source.updateSum, source.updateMax, source.largestReturn
	ws.sources = append(ws.sources[:0], 0)
	for slot := 1; slot < len(t.Slots); slot++ {
		ws.sources = append(ws.sources, int32(source.slot(t.Owner(slot), int(t.RowAt[slot]))))
	}
	for _, slot := range ws.pairs {
		ws.sources = append(ws.sources, int32(slot))
	}
	// The source is large enough for the border, and so is t.
	ws.stride = kernel.Pad(len(ws.sources))
	cells := t.Cells[:len(ws.offsets)*ws.stride]
	height := len(ws.sources)
	ws.sources = append(ws.sources, make([]int32, ws.stride-height)...)
	for i, offset := range ws.offsets {
		to, next := cells[i*ws.stride:][:ws.stride], ws.offsets[min(i+1, len(ws.offsets)-1)]
		kernel.Take(to, source.Cells[offset:], source.Cells[next:], ws.sources)
		clear(to[height:])
	}
	ws.reduce(context.Background(), t, cells)
}

// reduce pivots the border in, from its end, and moves what is left to t. The cells may be those of t.
func (ws *Workspace) reduce(ctx context.Context, t *Tableau, cells []float64) {
	kept := ws.RewardColumns + len(t.Region.Free)
	for i, column := range slices.Backward(ws.pending) {
		if ws.Stopped(ctx) {
			return
		}
		t.noteUpdate(cells[0], ws.eliminate(cells, ws.stride, kernel.Pad(len(t.Slots)+i+1), column*ws.stride, len(t.Slots)+i))
		cells = cells[:max(kept, column)*ws.stride]
	}
	for column := range kept {
		to := t.Cells[column*t.Stride:][:t.Stride]
		if from := cells[column*ws.stride:][:len(t.Slots)]; &from[0] != &to[0] {
			copy(to, from)
		}
		clear(to[len(t.Slots):])
	}
}
