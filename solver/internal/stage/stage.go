// Package stage holds one Bellman backup of every pair in every outcome, for the
// methods that weigh the outcomes against each other state by state.
package stage

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/internal/induction"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// blockCells is how many Q values a goroutine works on at a time: enough to
// repay waking it, and few enough to stay in its cache.
const blockCells = 1 << 14

// A Table has the Q of the outcomes with weight.
type Table struct {
	Model   *mdp.Model
	Weights []float64
	Threads int
	q       []float64 // a pair's outcomes are adjacent
}

// New makes an empty table.
func New(m *mdp.Model, threads int) *Table {
	return &Table{Model: m, Weights: m.Weights(), Threads: threads, q: make([]float64, m.NumPairs()*len(m.Outcomes))}
}

// At gives a pair's Q in each outcome.
func (g *Table) At(pair int) []float64 {
	return g.q[pair*len(g.Weights):][:len(g.Weights)]
}

// BackUp computes a step's Q from each outcome's later values, a block of states
// at a time, and hands each block to use, which may be nil. It gives the largest
// of use's results, or 0. With a plan, it skips the pairs that the plan does not take.
func (g *Table) BackUp(step int, later func(w int) []float64, only *mdp.Plan, use func(first, end int) float64) float64 {
	m := g.Model
	base, stop := m.Stage(step)
	span := max(1, blockCells*m.NumStates()/max(1, len(g.q)))
	results := make([]float64, (stop-base-1)/span+1)
	parallel.For(g.Threads, len(results), func(block int) {
		first, end := base+block*span, min(base+(block+1)*span, stop)
		if g.fill(step, first, end, later, only); use != nil {
			results[block] = use(first, end)
		}
	})
	return floats.Max(results)
}

// fill backs up a range of states, an outcome at a time to read the arcs in order.
func (g *Table) fill(step, first, end int, later func(w int) []float64, only *mdp.Plan) {
	m, base, n := g.Model, int(g.Model.FirstPair[first]), len(g.Weights)
	q := make([]float64, int(m.FirstPair[end])-base)
	for w, weight := range g.Weights {
		switch o, values := &m.Outcomes[w], later(w); {
		case weight == 0:
		case only == nil:
			o.Backups(base, m.Discount, values, q)
			for i, x := range q {
				g.q[(base+i)*n+w] = x
			}
		default:
			for s := first; s < end; s++ {
				for pair := range only.Choices(m, step, s) {
					g.q[pair*n+w] = o.Q(pair, m.Discount, values)
				}
			}
		}
	}
}

// A Chooser finds the action with the best mix of Q. Each goroutine needs its own.
type Chooser struct {
	*Table
	*risk.Measure
	mixes []float64
}

// Best gives the highest mix of Q in a state that is not terminal, and the
// first pair that ties with it. A mix is at most q·Q for any q in the envelope,
// which rules out most actions without ranking their outcomes.
func (c *Chooser) Best(state int) (pair int, value float64) {
	first, end := c.Model.Pairs(state)
	value, q := math.Inf(-1), c.Weights
	c.mixes = c.mixes[:0]
	for pair := first; pair < end; pair++ {
		mix := math.Inf(-1)
		if pair == first || induction.AsGood(floats.Dot(q, c.At(pair)), value) {
			mix, q = c.Mix(c.At(pair))
		}
		c.mixes, value = append(c.mixes, mix), max(value, mix)
	}
	return first + max(0, slices.IndexFunc(c.mixes, func(mix float64) bool { return induction.AsGood(mix, value) })), value
}

// Under fills q with a state's Q in each outcome under a plan, and gives it.
func (g *Table) Under(plan mdp.Plan, step, state int, q []float64) []float64 {
	clear(q)
	for pair, share := range plan.Choices(g.Model, step, state) {
		floats.AddScaled(q, share, g.At(pair))
	}
	return q
}
