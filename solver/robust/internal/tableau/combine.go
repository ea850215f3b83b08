package tableau

import "gonum.org/v1/gonum/floats"

// In a model with constraints, column A is followed by one like it for the rewards and one for each
// constraint's rewards. Pivots keep them all up to date, so that A can become any combination of them.

// Combine makes A that of the rewards that [mdp.Outcome.CombineRewards] gives. It keeps the
// coefficients, for when the tableau is built anew.
func (t *Tableau) Combine(coefficients []float64) {
	t.coefficients, t.largestReturn = coefficients, 0
	clear(t.Advantages())
	for k, coefficient := range coefficients {
		floats.AddScaled(t.Advantages(), coefficient, t.Cells[(1+k)*t.Stride:][:t.Stride])
	}
}

// Total is the return of the rewards for k = 0, and else of the rewards of constraint k − 1.
func (t *Tableau) Total(k int) float64 { return t.Cells[(1+k)*t.Stride] }

// FindSwap gives a row's slot and d/δ, or zeros if the row is basic.
func (t *Tableau) FindSwap(column, row int) (slot int, factor float64) {
	if t.Basis[column] == row {
		return 0, 0
	}
	own, slot := t.Cells[t.Places[column].Offset:], t.slot(column, row)
	return slot, own[0] / -own[slot]
}

// SwapTotal is [Tableau.Total] after the swap that [Tableau.FindSwap] describes.
func (t *Tableau) SwapTotal(k, slot int, factor float64) float64 {
	return t.Total(k) + factor*t.Cells[(1+k)*t.Stride+slot]
}
