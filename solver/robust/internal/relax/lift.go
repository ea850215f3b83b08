package relax

import (
	"slices"

	"robustmdp/internal/kernel"
	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/internal/tableau"
)

// maxLiftRounds is far above what policy iteration takes. Only rounding gets there.
const maxLiftRounds = 20

// findLifts finds the least lifts at which no regret is negative, and reports
// whether it did.
//
// They exist. Pay each allowed row its excess at lifts of 0, which is 0 for a basic
// row, and let W be the optimal values of that discounted model. Put
// lift = (I − γP^σ)·W, so that E(j,·)·lift = γP(j)·W − W(t). Bellman's inequality
// for W then says that no row has any excess left.
//
// So this is policy iteration on the few columns that need a lift. Sweeping one
// column at a time would diverge on chains.
func (c *cutter) findLifts(t *tableau.Tableau, discount float64) bool {
	for range c.liftRounds {
		if !c.tighten(t, t.Tolerance(discount)) {
			return true
		}
		c.raise(t)
	}
	return false
}

// tighten marks as tight each column's row of most negative regret, and
// reports whether there was any.
func (c *cutter) tighten(t *tableau.Tableau, tolerance float64) (found bool) {
	for i, row := range c.tight {
		if c.excessOf(tightRow{row.column, basicSlot}) > max(c.excessOf(row), tolerance+space.Roundoff*c.caps[row.column]) {
			c.tight[i].slot, found = basicSlot, true
		}
	}
	excess := c.excess
	for slot := range t.FindSlotsAbove(excess, tolerance) {
		switch column := t.Owner(slot); {
		case excess[slot] <= tolerance+space.Roundoff*t.GetDelta(slot)*c.caps[column]:
		case c.tightAt[column] == 0:
			c.tight, found = append(c.tight, tightRow{column, slot}), true
			c.tightAt[column] = len(c.tight)
		case excess[slot] > c.excessOf(c.tight[c.tightAt[column]-1]):
			c.tight[c.tightAt[column]-1].slot, found = slot, true
		}
	}
	return found
}

// excessOf knows that a basic row's regret is its column's lift.
func (c *cutter) excessOf(row tightRow) float64 {
	if row.slot == basicSlot {
		return -c.lift[row.column]
	}
	return c.excess[row.slot]
}

// raise changes the lifts so that every tight row has regret 0.
func (c *cutter) raise(t *tableau.Tableau) {
	size := len(c.tight)
	c.system.reset(size)
	for j, row := range c.tight {
		column := t.Cells[t.Places[row.column].Offset:]
		for i, other := range c.tight {
			if other.slot != basicSlot {
				c.system.set(i, j, -column[other.slot])
			} else if i == j {
				c.system.set(i, j, 1)
			}
		}
		c.system.set(j, size, c.excessOf(row))
	}
	for j, step := range c.system.solve() {
		column := c.tight[j].column
		c.lift[column] += step
		c.terms[j] = kernel.Term{Offset: t.Places[column].Offset, High: step, Low: step}
	}
	kernel.Gather(t.Cells, c.terms[:size], c.excess[:t.Stride])
}

// A liftSystem is square, with its right side as one more column. Its principal
// minors, those of −E, are positive, so elimination needs no row swaps.
type liftSystem struct {
	size, stride int
	cells, steps []float64
	terms        []kernel.Term
}

func (s *liftSystem) reset(size int) {
	s.size, s.stride = size, kernel.Pad(size+1)
	s.cells = append(s.cells[:0], make([]float64, size*s.stride)...)
}

func (s *liftSystem) set(equation, unknown int, x float64) { s.cells[equation*s.stride+unknown] = x }

func (s *liftSystem) solve() []float64 {
	for i := range s.size - 1 {
		pivot := s.cells[i*s.stride:][:s.stride]
		from, scale := i/kernel.Width*kernel.Width, -1/pivot[i]
		s.terms = s.terms[:0]
		for below := (i + 1) * s.stride; below < len(s.cells); below += s.stride {
			s.terms = append(s.terms, kernel.Term{Offset: below + from, High: scale * s.cells[below+i]})
		}
		kernel.Spread(s.cells, s.terms, pivot[from:])
	}
	s.steps = slices.Grow(s.steps[:0], s.size)[:s.size]
	for i := s.size - 1; i >= 0; i-- {
		equation := s.cells[i*s.stride:]
		rest := equation[s.size]
		for j := i + 1; j < s.size; j++ {
			rest -= equation[j] * s.steps[j]
		}
		s.steps[i] = rest / equation[i]
	}
	return s.steps
}
