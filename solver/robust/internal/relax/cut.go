package relax

import (
	"math"

	"robustmdp/internal/kernel"
	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/internal/tableau"
)

// capLimit, times an outcome's return per step, limits its caps. Near a discount
// of 1 caps and regrets can feed each other without end, and the bound would be
// a difference of huge numbers. Any caps give a valid cut.
const capLimit = 1e4

// A cutter enters one outcome in the relaxation, from its tableau and its caps.
//
// Letting each outcome choose for itself ignores that all share one policy. A
// cut penalises the outcome for each action that it would not have chosen, at its
// own visits d, and yet holds for policies that go elsewhere.
//
// Proof. Take any numbers g(s,a). For a policy π write g(s) = g(s, π(s)), and
// try U = V + N·g as its values. The Bellman residual of U in row j = (t, π(t))
// is A(j) + Σ_s E(j,s)·g(s), so exactly
//
//	return(π) = p₀·V + Σ_s d(s)·g(s) + Σ_t d^π(t)·[A(j) + Σ_s E(j,s)·g(s)].
//
// In a fixed or forced state take g = 0. Every policy of the region has the basic
// row there, so the bracket is 0, and the tableau needs neither its row nor its
// column. In a free state take g(s,a) = lift(s) − C(s,a) with 0 ≤ C(s,a) ≤ cap(s),
// and let
//
//	slack(j)  = A(j) + Σ_s [E(j,s)·lift(s) + max(0, −E(j,s))·cap(s)],
//	regret(j) = cap(t) − slack(j)/δ(j),
//
// where δ > 0 as [tableau.Tableau] shows. Whatever π does in the other states,
// the bracket is at most −δ(j)·(regret(j) − C(j)). The lifts, which
// [cutter.findLifts] shows to exist, make every regret nonnegative. With
// C(j) = min(regret(j), cap(t)) the bracket is then never positive, so d^π(t) may
// be replaced by a lower bound. That is the relaxation's inequality, with
// upper = p₀·V + d·lift and minVisits(j) = δ(j) times that lower bound.
//
// Rounding, or a tableau that is not optimal, may leave δ·regret as low as −ε.
// Such a regret is taken as 0, so the bracket is at most ε. The visits d^π sum to
// at most 1/(1 − γ), so adding ε/(1 − γ) to upper keeps the inequality. ∎
//
// With no caps there are no lifts, and upper is the outcome's optimum.
type cutter struct {
	// By slot of the tableau.
	excess []float64 // −δ·regret; in slot 0, upper
	flow   []float64 // for pricing
	// By column.
	caps, lift []float64
	net, own   []float64 // for pricing
	tightAt    []int     // 1 + an index in tight, or 0

	tight  []tightRow
	system liftSystem
	terms  []kernel.Term
	priced []int // the column of each term

	liftRounds int
}

// A tightRow is the row of a lifted column whose regret is 0.
type tightRow struct{ column, slot int }

// basicSlot stands for the basic row, which has none.
const basicSlot = 0

func newCutter(c *space.Choices) cutter {
	slots := kernel.Pad(1 + c.Rows() - c.Columns())
	return cutter{
		excess: make([]float64, slots), flow: make([]float64, slots),
		caps: make([]float64, c.Columns()), lift: make([]float64, c.Columns()), tightAt: make([]int, c.Columns()),
		net: make([]float64, c.Columns()), own: make([]float64, c.Columns()),
		terms: make([]kernel.Term, c.Columns()), priced: make([]int, c.Columns()), liftRounds: maxLiftRounds,
	}
}

// cut needs a tableau whose basis is in the region, and the least visits to each
// row's state under policies that take the row.
func (c *cutter) cut(l *relaxation, t *tableau.Tableau, w int, least []float64) {
	n, r := len(l.upper), &l.region
	if capped := c.applyCaps(l, t, w); capped && !c.findLifts(t, l.Model.Discount) {
		for _, f := range r.Free {
			l.caps[f.Column*n+w] = 0
		}
		c.applyCaps(l, t, w)
	}
	regret, minVisits, slots := l.regret[w:], l.minVisits[w:], t.GetRowSlots()
	residual := slots.StoreRegrets(regret, minVisits, n, c.excess[1:], least)
	for i := range r.Free {
		row := t.Basis[r.Free[i].Column]
		regret[row*n], minVisits[row*n] = 0, least[row]
	}
	for _, row := range c.tight {
		lift := c.lift[row.column]
		regret[t.Basis[row.column]*n], residual = kernel.Positive(lift), max(residual, -lift)
	}
	l.upper[w] = c.excess[0] + residual/(1-l.Model.Discount) + l.Model.Outcomes[w].Offset
}

// applyCaps sets the excess for lifts of 0, and reports whether any cap is above 0.
func (c *cutter) applyCaps(l *relaxation, t *tableau.Tableau, w int) bool {
	n, free, cells := len(l.upper), l.region.Free, t.Cells
	terms, count, most := c.terms[:len(free)], 0, capLimit*math.Abs(t.Return())*(1-l.Model.Discount)
	caps, visits := l.caps[w:], l.visits[w:]
	for i := range free {
		column := free[i].Column
		offset, limit := t.Places[column].Offset, caps[column*n]
		if limit > most {
			limit, caps[column*n] = most, most
		}
		c.caps[column], visits[column*n] = limit, kernel.Positive(cells[offset])
		if terms[count] = (kernel.Term{Offset: offset, Low: -limit}); math.Float64bits(limit) != 0 {
			count++
		}
	}
	c.setTight(nil)
	excess, slots := c.excess[:t.Stride], t.GetRowSlots()
	copy(excess, t.Advantages())
	kernel.Gather(cells, terms[:count], excess)
	slots.ChargeCaps(excess[1:], c.caps, l.barred)
	excess[0] = t.Return()
	return count > 0
}

// setTight replaces the tight rows, and sets the lifts to 0.
func (c *cutter) setTight(rows []tightRow) {
	for _, row := range c.tight {
		c.lift[row.column], c.tightAt[row.column] = 0, 0
	}
	c.tight = append(c.tight[:0], rows...)
	for i, row := range rows {
		c.tightAt[row.column] = 1 + i
	}
}
