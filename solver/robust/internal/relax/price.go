package relax

import (
	"robustmdp/internal/kernel"
	"robustmdp/solver/robust/internal/tableau"
)

// reprice follows a cut, and needs its tight rows. It estimates the price of each column's cap in the
// programme beside [multipliers], from the flows y: Σ_j y(j)·max(0, −E(j,s))/δ(j)
// over the rows of the other columns. A row that the outcome would not choose has
// the flow of its probability, less what its own column's price takes off; the
// row that it would choose has the rest of the visits.
func (c *cutter) reprice(l *relaxation, t *tableau.Tableau, w int, least []float64) {
	n, flows, x := len(l.upper), c.flow[:t.Stride], l.multipliers.x
	visits, price := l.visits[w:], l.multipliers.price[w:]
	count := 0
	for i := range l.region.Free {
		column := l.region.Free[i].Column
		chosen, at := t.Basis[column], c.tightAt[column]
		if at > 0 && c.tight[at-1].slot != basicSlot {
			chosen = int(t.RowAt[c.tight[at-1].slot])
		}
		c.net[column], c.own[column] = netVisits(visits[column*n], price[column*n], x[chosen]), 0
		if c.priced[count] = column; x[chosen] != 1 || at > 0 {
			count++
		}
	}
	slots := t.GetRowSlots()
	flows[0] = 0
	clear(flows[len(t.Slots):])
	slots.ComputeFlows(flows[1:], c.own, x, least, c.net)
	for _, row := range c.tight {
		if row.slot == basicSlot {
			continue
		}
		basic, delta := t.Basis[row.column], t.GetDelta(row.slot)
		others := c.own[row.column] - flows[row.slot]*delta
		rest := kernel.Positive(visits[row.column*n] - others - flowOf(x[basic], least[basic], c.net[row.column]))
		flows[row.slot], c.own[row.column] = rest/delta, others+rest
	}
	for i, column := range c.priced[:count] {
		c.terms[i].Offset = t.Places[column].Offset
	}
	kernel.Losses(t.Cells, c.terms[:count], flows)
	for i, column := range c.priced[:count] {
		price[column*n] = kernel.Positive(-c.terms[i].Low - c.own[column])
	}
}

// netVisits takes a column's price off its visits, given the x of the row that the outcome would choose.
func netVisits(visits, price, chosenX float64) float64 { return visits - price/(1-chosenX+tiny) }

// flowOf gives y for a row that the outcome would not choose.
func flowOf(x, minVisits, net float64) float64 {
	return x * (minVisits + kernel.Positive(net-minVisits))
}
