package rectangular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/internal/stage"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// weights is the nature that reweighs the outcomes within a criterion's envelope.
type weights struct {
	*stage.Table
	criterion risk.Criterion
	held      []float64 // q of each state
}

func newWeights(m *mdp.Model, c risk.Criterion, threads int) *weights {
	return &weights{Table: stage.New(m, threads), criterion: c, held: make([]float64, m.NumStates()*len(m.Outcomes))}
}

func (n *weights) in(state int) []float64 { return n.held[state*len(n.Weights):][:len(n.Weights)] }

func (n *weights) optimize(into mdp.Plan, step int, later, values []float64) {
	n.BackUp(step, func(int) []float64 { return later }, nil, func(first, end int) float64 {
		c, g := &stage.Chooser{Table: n.Table, Measure: n.criterion.Over(n.Weights)}, game{criterion: n.criterion}
		for s := first; s < end; s++ {
			if values[s] = 0; n.Model.Terminal(s) {
				continue
			}
			pair, most := c.Best(s)
			if into.Mixed == nil {
				into.Policy[s], values[s] = int32(pair), most
				continue
			}
			clear(into.Mixed[n.Model.FirstPair[s]:n.Model.FirstPair[s+1]])
			into.Mixed[pair] = 1
			values[s] = max(most, g.solve(c, s, pair, into.Mixed))
		}
		return 0
	})
}

func (n *weights) follow(plan mdp.Plan, step int, later, values []float64) float64 {
	return n.BackUp(step, func(int) []float64 { return later }, &plan, func(first, end int) (loss float64) {
		measure, scratch := n.criterion.Over(n.Weights), make([]float64, len(n.Weights))
		for s := first; s < end; s++ {
			worst, q := measure.Mix(n.Under(plan, step, s, scratch))
			if values[s] = worst; !slices.Equal(n.in(s), q) {
				loss = max(loss, floats.Dot(n.in(s), scratch)-worst-backupRounding*math.Abs(worst))
				copy(n.in(s), q)
			}
		}
		return loss
	})
}

// chain blends each state's pairs and outcomes into the one pair of a plain model.
func (n *weights) chain(plan mdp.Plan) *mdp.Chain {
	m := n.Model
	blend := &mdp.Model{States: m.States, Discount: m.Discount, FirstPair: make([]int32, 1, len(m.FirstPair))}
	var states []int
	for s := range m.NumStates() {
		if !m.Terminal(s) {
			states = append(states, s)
		}
		blend.FirstPair = append(blend.FirstPair, int32(len(states)))
	}
	blend.PairAction = make([]int32, len(states))
	blend.Outcomes = []mdp.Outcome{m.BlendRows(len(states), func(row int, add func(w, pair int, share float64)) {
		for pair, share := range plan.Choices(m, 0, states[row]) {
			for w, q := range n.in(states[row]) {
				add(w, pair, share*q)
			}
		}
	})}
	chain := blend.Chain(0, mdp.Plan{Policy: blend.FirstActions()})
	chain.Threads = n.Threads
	return chain
}
