package relax

import (
	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/kernel"
	"robustmdp/solver/robust/internal/space"
)

// The step sizes below change how soon the bound gets good, never whether it
// holds. Halving or doubling any of them moves the search time by about a tenth.
const (
	capStep   = 0.5  // the part of the way that a cap moves toward its aim
	qStep     = 0.45 // likewise for q, toward the worst case
	xStep     = 0.3  // likewise for a row's probability
	sharpness = 2.0  // how fast the aim goes from none to all of a regret as its profit rises

	negligibleX = 0.01
	maxOtherX   = 0.9 // of the rows that are not preferred, together
)

// multipliers steer the cuts toward the best bound that they can give. In the
// symbols of [cutter], with j = (t, a) and f = minVisits, that is for a given q
// the optimum of this linear programme in cap, lift, C, R and z:
//
//	minimise  Σ_w q_w·(p₀·V_w + d_w·lift_w) − Σ_t z(t)
//	x(j):     z(t) ≤ Σ_w q_w·[d_w(t)·C_w(j) + f_w(j)·(R_w(j) − C_w(j))]
//	y_w(j):   R_w(j) ≤ cap_w(t) − slack_w(j)/δ_w(j)
//	          0 ≤ C_w(j) ≤ R_w(j),  C_w(j) ≤ cap_w(t).
//
// R is the regret, and z(t) a column's least penalty. The multipliers x of a
// column sum to 1, so they are a randomised policy. The multiplier y_w(j), per
// unit of q_w, is a flow: the visits to t that outcome w spends on a. A unit of
// cap_w(s) earns d − f times the x of the rows whose regret is above it, and
// raises the slack of other rows, at the price that [cutter.reprice] gives.
//
// No node solves the programme. Each takes a few damped steps on cap, x and q
// from where its parent stopped, and any caps and any q give a valid bound.
type multipliers struct {
	caps  []float64 // by column and outcome; the relaxation's own
	price []float64 // by column and outcome
	x     []float64 // by row
	q     []float64 // by outcome: a point of the risk envelope
}

// newMultipliers steers a new relaxation's caps, from an even x in each column.
func newMultipliers(l *relaxation) *multipliers {
	m := &multipliers{caps: l.caps, price: make([]float64, len(l.caps)), x: make([]float64, l.Rows())}
	for row, column := range l.Column {
		m.x[row] = 1 / float64(l.FirstRow[column+1]-l.FirstRow[column])
	}
	return m
}

// copyFrom takes over the multipliers of the free columns, which are all that a
// node's descendants read.
func (m *multipliers) copyFrom(source *multipliers, l *relaxation) {
	if m.caps == nil {
		m.caps, m.price = make([]float64, len(source.caps)), make([]float64, len(source.caps))
	}
	for _, f := range l.region.Free {
		copy(l.at(m.caps, f.Column), l.at(source.caps, f.Column))
		copy(l.at(m.price, f.Column), l.at(source.price, f.Column))
	}
	m.x, m.q = append(m.x[:0], source.x...), append(m.q[:0], source.q...)
}

// stepQ moves q toward the worst case for the outcomes' limits under x, and makes
// it the relaxation's. With a thin tail, the worst case for the optima alone rests
// on so few outcomes that nothing they share would be penalised.
func (m *multipliers) stepQ(l *relaxation) {
	copy(l.returns, l.upper)
	for _, f := range l.region.Free {
		for _, row := range f.Rows {
			if m.x[row] > negligibleX {
				losses := l.getLosses(row, l.at(l.caps, f.Column))
				losses.SubtractFrom(l.returns, m.x[row])
			}
		}
	}
	if l.weigh(); len(m.q) == 0 {
		m.q = append(m.q, l.q...)
	}
	for w, worst := range l.q {
		m.q[w] += qStep * (worst - m.q[w])
	}
	l.q = m.q
}

// A columnStep moves the caps and x of one column at a time. Its slices go by outcome.
type columnStep struct {
	kept   []float64 // what the step leaves of the old cap
	cost   []float64 // the price of a cap, per visit that it adds to minVisits, times capStep·sharpness
	raised []float64
}

func newColumnStep(outcomes int) columnStep {
	return columnStep{make([]float64, outcomes), make([]float64, outcomes), make([]float64, outcomes)}
}

// aim sets caps to at least the floor, after a step toward the regret of a row with probability x. The step
// covers capStep of the regret, times ½ + sharpness·(x − cost) clamped to [0, 1].
func (k *columnStep) aim(caps, floor, regret []float64, x float64) {
	kernel.AddRamp(caps, floor, k.kept, regret, k.cost, capStep*(0.5+sharpness*x), capStep)
}

// take steps a column whose penalties are up to date. The bound gains only the
// least of them, so it sets the caps for the preferred row, and then raises them
// just enough to penalise the others as much.
func (k *columnStep) take(l *relaxation, m *multipliers, f space.FreeColumn) {
	preferred, caps := l.preferred[f.Column], l.at(m.caps, f.Column)
	if l.estimate[preferred] == 0 {
		clear(caps)
		m.normalize(f, preferred, 0)
		return
	}
	m.normalize(f, preferred, maxOtherX)
	price, visits := l.at(m.price, f.Column), l.at(l.visits, f.Column)
	kernel.DivideByExcess(k.cost, price, visits, l.at(l.minVisits, preferred), capStep*sharpness, tiny)
	floats.ScaleTo(k.kept, 1-capStep, caps)
	k.aim(caps, k.kept, l.at(l.regret, preferred), m.x[preferred])
	target, _ := l.penaltyAt(preferred, caps)
	for _, row := range f.Rows {
		if row != preferred {
			m.x[row] = k.match(l, row, caps, m.x[row], target)
		}
	}
	m.normalize(f, preferred, maxOtherX)
}

// match raises the caps until a row's penalty meets the target, the cheap ones
// first. It gives the row's next x: more if those fell short, less if not.
func (k *columnStep) match(l *relaxation, row int, caps []float64, x, target float64) float64 {
	penalty, _ := l.penaltyAt(row, caps)
	if penalty >= target {
		if x < negligibleX {
			return 0
		}
		return x * (1 - xStep)
	}
	regret := l.at(l.regret, row)
	k.aim(k.raised, caps, regret, x)
	raised, _ := l.penaltyAt(row, k.raised)
	if raised >= target {
		kernel.RaiseToward(caps, k.raised, (target-penalty)/(raised-penalty))
	} else {
		copy(caps, k.raised)
		kernel.RaiseToward(caps, regret, min(1, (target-raised)/(max(0, l.estimate[row]-raised)+tiny)))
	}
	// A Newton step, with about half of the outcomes' aims between none and all.
	slope := capStep * sharpness * l.estimate[row] / 2
	return max(0, x+xStep*max(-0.5, min(0.5, (target-raised)/(slope+tiny))))
}

// normalize leaves a column's other rows at most the limit, and the preferred row the rest.
func (m *multipliers) normalize(f space.FreeColumn, preferred int, limit float64) {
	m.x[preferred] = 0
	others := 0.0
	for _, row := range f.Rows {
		others += m.x[row]
	}
	if others > limit {
		for _, row := range f.Rows {
			m.x[row] *= limit / others
		}
	}
	m.x[preferred] = 1 - min(others, limit)
}
