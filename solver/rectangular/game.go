package rectangular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/internal/induction"
	"robustmdp/solver/internal/stage"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

const (
	// gameZero is the size below which an entry of the tableau, whose data are
	// scaled to [−1, 1], is rounding.
	gameZero = 1e-11

	// gameEffort, times the columns, is the number of pivots after which a game
	// is given up. What it has found is still sound, and the gap shows the rest.
	gameEffort = 50
)

// A game finds one state's best mix of actions. With z_a the Q of action a in
// each outcome, it solves nature's side,
//
//	min t  subject to  z_a·q + slack_a = t,  slack ≥ 0,  Σ q = 1,  q in the envelope,
//
// by the simplex method for bounded variables; the slacks' reduced costs are
// the mix. The tableau has one row an action and starts at nature's reply to
// the best single action, so it takes a few short pivots. A general solver
// would add a row for each outcome's bound and start from nothing.
type game struct {
	criterion risk.Criterion

	// The columns are q and then the slacks. t is eliminated, and the row that
	// held it holds Σ q = 1.
	tableau            []float64
	basic              []int
	x, low, high, cost []float64
	q                  []float64 // scratch
}

// solve replaces the single pair that shares has in a state by a better mix, if
// there is one. It gives a value that no mix can beat.
func (g *game) solve(c *stage.Chooser, state, single int, shares []float64) float64 {
	first, end := c.Model.Pairs(state)
	value, q := c.Mix(c.At(single))
	rival, most := against(c.Table, state, q)
	if induction.AsGood(value, most) {
		return most
	}
	g.load(c.Table, state, rival, q)
	for pivots := range gameEffort * len(g.x) {
		if !g.step(pivots > len(g.x)) {
			break
		}
	}
	mix := shares[first:end]
	for a, share := range g.cost[len(q):] {
		if mix[a] = share; share < gameZero {
			mix[a] = 0
		}
	}
	total := floats.Sum(mix)
	for a := range mix {
		mix[a] /= total
	}
	if mixed, _ := c.Mix(c.Under(mdp.Plan{Mixed: shares}, 0, state, g.q)); induction.AsGood(value, mixed) {
		clear(mix)
		shares[single] = 1
	}
	_, most = against(c.Table, state, g.x[:len(q)])
	return most
}

// against gives a state's best pair when nature's weights are q, and its Q.
func against(g *stage.Table, state int, q []float64) (best int, most float64) {
	best, end := g.Model.Pairs(state)
	most = math.Inf(-1)
	for pair := best; pair < end; pair++ {
		if value := floats.Dot(q, g.At(pair)); value > most {
			best, most = pair, value
		}
	}
	return best, most
}

// load builds the tableau at the weights q, against which pair rival is best.
func (g *game) load(from *stage.Table, state, rival int, q []float64) {
	first, end := from.Model.Pairs(state)
	outcomes, actions := len(q), end-first
	columns, sumRow := outcomes+actions, rival-first
	g.tableau, g.basic, g.q = zeroed(g.tableau, actions*columns), zeroed(g.basic, actions), zeroed(g.q, outcomes)
	g.x, g.cost = zeroed(g.x, columns), zeroed(g.cost, columns)
	g.low, g.high = zeroed(g.low, columns), zeroed(g.high, columns)
	copy(g.x, q)

	centre, spread, edge := floats.Dot(q, from.At(rival)), 0.0, 0
	for w, weight := range from.Weights {
		g.low[w], g.high[w] = g.criterion.Envelope(weight)
		if g.room(w) > g.room(edge) {
			edge = w
		}
		for pair := first; pair < end && weight > 0; pair++ {
			spread = max(spread, math.Abs(from.At(pair)[w]-centre))
		}
	}
	for w, weight := range from.Weights {
		if weight == 0 {
			continue
		}
		g.cost[w] = (from.At(rival)[w] - centre) / spread
		for a := range actions {
			g.row(a)[w] = (from.At(first + a)[w] - from.At(rival)[w]) / spread
		}
	}
	for a := range actions {
		row, slack := g.row(a), outcomes+a
		g.basic[a], g.high[slack], g.x[slack] = slack, math.Inf(1), max(0, -floats.Dot(q, row[:outcomes]))
		row[slack]++
		row[outcomes+sumRow]--
	}
	g.cost[outcomes+sumRow] = 1
	floats.AddConst(1, g.row(sumRow)[:outcomes])
	g.pivot(sumRow, edge)
}

// room is how far a variable is from its nearer bound.
func (g *game) room(column int) float64 {
	return min(g.x[column]-g.low[column], g.high[column]-g.x[column])
}

func (g *game) row(i int) []float64 { return g.tableau[i*len(g.x):][:len(g.x)] }

// step moves one variable as far as it lowers t, and reports whether any does.
// A careful step follows Bland's rule, which cannot cycle.
func (g *game) step(careful bool) bool {
	entering := g.entering(careful)
	if entering < 0 {
		return false
	}
	direction := math.Copysign(1, -g.cost[entering])
	leaving, stop := -1, g.limit(entering, direction)
	distance := math.Abs(stop - g.x[entering])
	for i, column := range g.basic {
		rate := -direction * g.row(i)[entering]
		if math.Abs(rate) < gameZero {
			continue
		}
		limit := g.limit(column, rate)
		if d := max(0, (limit-g.x[column])/rate); d < distance || d == distance && leaving >= 0 && column < g.basic[leaving] {
			leaving, stop, distance = i, limit, d
		}
	}
	if math.IsInf(distance, 1) { // t is bounded, so the slope was rounding
		return false
	}
	g.x[entering] += direction * distance
	for i, column := range g.basic {
		g.x[column] -= direction * distance * g.row(i)[entering]
	}
	if leaving < 0 {
		g.x[entering] = stop
	} else {
		g.x[g.basic[leaving]] = stop
		g.pivot(leaving, entering)
	}
	return true
}

// entering gives the steepest variable that can move downhill, or the first if
// careful, or −1.
func (g *game) entering(careful bool) int {
	entering, steepest := -1, gameZero
	for column, cost := range g.cost {
		if math.Abs(cost) > steepest && g.x[column] != g.limit(column, -cost) {
			if entering, steepest = column, math.Abs(cost); careful {
				break
			}
		}
	}
	return entering
}

// limit is the bound that a variable meets when it moves in a direction.
func (g *game) limit(column int, direction float64) float64 {
	if direction > 0 {
		return g.high[column]
	}
	return g.low[column]
}

func (g *game) pivot(i, column int) {
	row := g.row(i)
	floats.Scale(1/row[column], row)
	row[column], g.basic[i] = 1, column
	for other := range g.basic {
		if other != i {
			floats.AddScaled(g.row(other), -g.row(other)[column], row)
		}
	}
	floats.AddScaled(g.cost, -g.cost[column], row)
}

// zeroed gives n zeros, in the buffer's memory if they fit.
func zeroed[T any](buffer []T, n int) []T {
	buffer = slices.Grow(buffer[:0], n)[:n]
	clear(buffer)
	return buffer
}
