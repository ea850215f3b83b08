package sim

import (
	"slices"

	"robustmdp/solver/mdp"
)

// An eventSampler samples one outcome of a continuous-time chain, so that a number means
// the same event in every state and under every action.
//
// Each kind of move owns a slot as wide as its greatest probability. A number
// picks a slot and an offset in it; the move happens if its probability here
// reaches that offset, and otherwise nothing does. A plan that prevents an
// infection so leaves every recovery and vaccination where it was.
//
// If the slots add up to W, this is the chain uniformised at W times the rate.
type eventSampler struct {
	outcome *mdp.Outcome
	slots   []int32   // of each arc; noSlot for one that stays
	widths  []float64 // of each slot

	totalWidth float64 // W
}

const noSlot = -1

func newEventSampler(m *mdp.Model, w int, kind func(from, to int) int) *eventSampler {
	o := &m.Outcomes[w]
	e := &eventSampler{outcome: o, slots: make([]int32, len(o.Next))}
	var kinds []int
	var sums []float64
	for state := range m.NumStates() {
		for pair, end := m.Pairs(state); pair < end; pair++ {
			clear(sums)
			for arc := o.FirstArc[pair]; arc < o.FirstArc[pair+1]; arc++ {
				if e.slots[arc] = noSlot; int(o.Next[arc]) == state {
					continue
				}
				k := kind(state, int(o.Next[arc]))
				slot := slices.Index(kinds, k)
				if slot < 0 {
					slot, kinds, sums, e.widths = len(kinds), append(kinds, k), append(sums, 0), append(e.widths, 0)
				}
				sums[slot] += o.Prob[arc]
				e.slots[arc], e.widths[slot] = int32(slot), max(e.widths[slot], sums[slot])
			}
		}
	}
	for _, width := range e.widths {
		e.totalWidth += width
	}
	e.totalWidth = max(e.totalWidth, 1) // a mixed plan draws its action afresh at each event
	return e
}

func (e *eventSampler) step(state, pair int, u uint64) (next int) {
	o := e.outcome
	offset, slot := float64(int64(u>>11))*0x1p-53*e.totalWidth, int32(0)
	for _, width := range e.widths {
		if offset < width {
			break
		}
		offset, slot = offset-width, slot+1
	}
	for arc := o.FirstArc[pair]; arc < o.FirstArc[pair+1]; arc++ {
		if e.slots[arc] == slot {
			if offset -= o.Prob[arc]; offset < 0 {
				return int(o.Next[arc])
			}
		}
	}
	return state
}
