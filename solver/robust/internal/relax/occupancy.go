package relax

import (
	"robustmdp/solver/mdp"
	"robustmdp/solver/robust/internal/space"
)

// occupancySweeps is how often the visits are pushed along the arcs. Any number
// gives a valid bound, and the first few give nearly all of it.
const occupancySweeps = 4

// An occupancy finds lower bounds on the visits of every policy of a region.
// Visits obey d(s)·(1 − γP(s | s, π(s))) = p₀(s) + γ Σ_{t≠s} d(t)·P(s | t, π(t)).
// Each P is at least its minimum over the allowed actions, so by induction the
// visits pushed along those minima never pass any policy's.
type occupancy struct {
	common mdp.Outcome // by state: the least discounted probability of each move to another
	leave  []float64   // by state: the most that 1 − γP(s | s, a) can be
	row    []float64   // by state: the pair at hand
	inflow []float64   // by state: the right-hand side
	pushed []float64   // by state: the inflow that has moved on
}

// lowerBounds gives, for each free row, the least visits to its state in
// outcome w under the region's policies that take it.
func (f *occupancy) lowerBounds(p *space.Problem, w int, r *space.Region) []float64 {
	least := make([]float64, p.Rows())
	o, states := &p.Model.Outcomes[w], p.Model.NumStates()
	if f.row == nil {
		f.row, f.leave, f.pushed = make([]float64, states), make([]float64, states), make([]float64, states)
	}
	f.common.FirstArc, f.common.Next, f.common.Prob = append(f.common.FirstArc[:0], 0), f.common.Next[:0], f.common.Prob[:0]
	for state := range states {
		f.addState(p, o, state, r.Allowed, least)
	}
	f.inflow = append(f.inflow[:0], p.Model.Start(w)...)
	clear(f.pushed)
	for sweep := range occupancySweeps {
		for i := range states {
			if sweep%2 == 0 {
				f.push(i)
			} else {
				f.push(states - 1 - i)
			}
		}
	}
	for _, row := range r.Rows {
		least[row] = f.inflow[p.State[p.Column[row]]] / least[row]
	}
	return least
}

// addState finds a state's common arcs, and notes each row's 1 − γP(s | s, a) in leaves.
func (f *occupancy) addState(p *space.Problem, o *mdp.Outcome, state int, allowed space.RowSet, leaves []float64) {
	start, first := len(f.common.Next), true
	f.leave[state] = 0
	for row, pair := range p.AllowedPairs(state, allowed) {
		next, prob := o.Arcs(pair)
		for i, to := range next {
			if first && f.row[to] == 0 && prob[i] > 0 && int(to) != state {
				f.common.Next, f.common.Prob = append(f.common.Next, to), append(f.common.Prob, 1)
			}
			f.row[to] += prob[i]
		}
		for i := start; i < len(f.common.Next); i++ {
			f.common.Prob[i] = min(f.common.Prob[i], p.Model.Discount*f.row[f.common.Next[i]])
		}
		leave := 1 - p.Model.Discount*f.row[state]
		if f.leave[state], first = max(f.leave[state], leave), false; row >= 0 {
			leaves[row] = leave
		}
		for _, to := range next {
			f.row[to] = 0
		}
	}
	f.common.FirstArc = append(f.common.FirstArc, int32(len(f.common.Next)))
}

func (f *occupancy) push(state int) {
	next, prob := f.common.Arcs(state)
	visits := (f.inflow[state] - f.pushed[state]) / f.leave[state]
	f.pushed[state] = f.inflow[state]
	for i, to := range next {
		f.inflow[to] += visits * prob[i]
	}
}
