package audit

import (
	"math"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
)

// tieTolerance is the relative distance within which two actions' Q differ by
// the rounding of the values alone.
const tieTolerance = 1e-13

// A Table takes the rows of a policy, by step and then state. Goroutines may set
// different rows, or the two parts of one, at the same time.
type Table interface {
	Resize(rows int) // and forget them all
	SetChoice(row int, c Choice)
	SetVisits(row int, share float64)
}

// A Choice is one of the pairs that a plan takes in a state at a step.
type Choice struct {
	Step, State, Pair int
	Probability       float64
	Value             float64 // mean over outcomes; −Inf in a trap
	Bias              float64 // for a long-run average, whose Value is the gain: mean over outcomes
	Margin            float64 // mean lead in Q over the next best pair; not finite if there is none
	Ties              []int   // other pairs with the same Q in every outcome
}

type rows struct {
	Request
	first      []int32 // each state's first row; within a step, unless the model has stages
	overflowed atomic.Bool
	gains      [][]float64 // by outcome, for a long-run average
}

func newRows(r Request) *rows {
	t, m := &rows{Request: r}, r.Model
	if r.Table == nil {
		return t
	}
	if r.Plan.Mixed != nil {
		t.first = make([]int32, m.NumStates()+1)
		for s := range m.NumStates() {
			var choices int32
			for range r.Plan.Choices(m, 0, s) {
				choices++
			}
			t.first[s+1] = t.first[s] + max(1, choices)
		}
	}
	last := max(0, r.Horizon.Steps-1)
	_, end := m.Stage(last)
	r.Table.Resize(t.row(last, end))
	return t
}

// row is the index of a state's first row at a step.
func (t *rows) row(step, state int) int {
	perStep := t.Model.NumStates()
	if t.first != nil {
		perStep, state = int(t.first[perStep]), int(t.first[state])
	}
	if t.Model.Stages != nil {
		return state
	}
	return step*perStep + state
}

func (t *rows) setVisits(step int, visits []float64, total float64) {
	if t.Table == nil {
		return
	}
	first, _ := t.Model.Stage(step)
	parallel.Ranges(t.Threads, len(visits), func(from, to int) {
		for i := from; i < to; i++ {
			for row, end := t.row(step, first+i), t.row(step, first+i+1); row < end; row++ {
				t.Table.SetVisits(row, visits[i]/total)
			}
		}
	})
}

// backsUp reports whether fill sets the values itself, as it can where a step is one
// move. That spares a pass over the arcs.
func (t *rows) backsUp() bool { return t.Table != nil && t.Horizon.Steps > 0 && t.Horizon.Times == nil }

// fill sets a step's choices, from each outcome's values there and one move later.
func (t *rows) fill(m *mdp.Model, step int, values, later [][]float64) {
	if t.Table == nil {
		return
	}
	base, stop := m.Stage(step)
	shift := t.shift(step)
	parallel.Ranges(t.Threads, stop-base, func(first, end int) {
		first, end = base+first, base+end
		meanQ, differs := t.score(m, step, first, end, values, later)
		for s := first; s < end; s++ {
			c := Choice{Step: step, State: s, Pair: mdp.NoPair, Value: shift, Margin: math.Inf(1)}
			for w, v := range values {
				if weight := m.Outcomes[w].Weight; weight > 0 {
					c.Value += weight * v[s]
					if t.gains != nil {
						c.Bias += weight * later[w][s]
					}
				}
			}
			if !(c.Value <= math.MaxFloat64) {
				t.overflowed.Store(true)
			}
			from, to := m.FirstPair[s]-m.FirstPair[first], m.FirstPair[s+1]-m.FirstPair[first]
			t.write(m, c, meanQ[from:to], differs[from:to])
		}
	})
}

// fillApproximate sets a step's choices from a guess at its values, without margins or ties.
func (t *rows) fillApproximate(step int, values []float64) {
	if t.Table == nil {
		return
	}
	shift := t.shift(step)
	parallel.Ranges(t.Threads, len(values), func(first, end int) {
		for s := first; s < end; s++ {
			c := Choice{Step: step, State: s, Pair: mdp.NoPair, Value: shift + values[s], Margin: math.Inf(1)}
			t.write(t.Model, c, nil, nil)
		}
	})
}

// score gives each pair of a range of states its mean Q, and tells whether its
// Q differs from that of the plan's choice in any outcome with weight. It takes
// an outcome at a time, to read the arcs in order.
func (t *rows) score(m *mdp.Model, step, first, end int, now, later [][]float64) (meanQ []float64, differs []bool) {
	base, backsUp := int(m.FirstPair[first]), t.backsUp()
	q := make([]float64, int(m.FirstPair[end])-base)
	if meanQ, differs = q, make([]bool, len(q)); len(later) > 1 {
		meanQ = make([]float64, len(q))
	}
	for w, values := range later {
		o := &m.Outcomes[w]
		if o.Backups(base, m.Discount, values, q); t.gains != nil {
			excludeOtherGains(m, w, first, end, t.gains[w], q)
		}
		for s := first; s < end && backsUp; s++ {
			now[w][s] = 0
			for taken, share := range t.Plan.Choices(m, step, s) {
				now[w][s] += share * q[taken-base]
			}
		}
		if o.Weight == 0 {
			continue
		}
		if len(later) > 1 {
			floats.AddScaled(meanQ, o.Weight, q)
		}
		for s := first; s < end; s++ {
			for taken := range t.Plan.Choices(m, step, s) {
				own := q[taken-base]
				tolerance := tieTolerance * (math.Abs(own) + math.Abs(o.Reward[taken]))
				for pair, stop := m.Pairs(s); pair < stop; pair++ {
					if !(math.Abs(q[pair-base]-own) <= tolerance) {
						differs[pair-base] = true
					}
				}
			}
		}
	}
	return meanQ, differs
}

// write sets a state's rows from the scores of its pairs.
func (t *rows) write(m *mdp.Model, c Choice, meanQ []float64, differs []bool) {
	base, row := int(m.FirstPair[c.State]), t.row(c.Step, c.State)
	if m.Terminal(c.State) {
		t.Table.SetChoice(row, c)
	}
	for pair, share := range t.Plan.Choices(m, c.Step, c.State) {
		c.Pair, c.Probability, c.Margin, c.Ties = pair, share, math.Inf(1), nil
		for i, other := range meanQ {
			switch {
			case base+i == pair:
			case differs[i]:
				c.Margin = min(c.Margin, meanQ[pair-base]-other)
			default:
				c.Margin, c.Ties = min(c.Margin, 0), append(c.Ties, base+i)
			}
		}
		t.Table.SetChoice(row, c)
		row++
	}
}
