package cadp

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/mdp"
)

// relax solves each outcome alone and gives the returns, or nil if ctx ended.
// No plan does better in any outcome, so their mix is a bound. visit, if any,
// sees each state's optimal values while the stage holds its Q.
func (a *ascent) relax(ctx context.Context, visit func(step, state int, best []float64)) []float64 {
	return a.backward(ctx, func(step, state int) []float64 {
		first, end := a.Model.Pairs(state)
		best := a.trial
		copy(best, a.At(first))
		for pair := first + 1; pair < end; pair++ {
			for w, q := range a.At(pair) {
				best[w] = max(best[w], q)
			}
		}
		if visit != nil {
			visit(step, state, best)
		}
		return best
	})
}

// tighten penalises the relaxed returns for sharing one plan. With V and Q the
// optimal values of each outcome alone, a plan π earns in outcome w exactly
//
//	relaxed_w − Σ_t Σ_s d_w(t,s) (V_w(t,s) − Q_w(t,s,π_t(s)))
//
// and its objective is at most the mean of these under any q in the envelope.
// No term is negative, so d may be lowered to a lower bound that holds for all plans:
//
//	bound = q·relaxed − Σ_t Σ_s min_a Σ_w q_w least_w(t,s) (V_w(t,s) − Q_w(t,s,a))
//
// It gives the least bound of the candidates for q, or +Inf if ctx ended.
func (a *ascent) tighten(ctx context.Context, relaxed []float64, candidates ...[]float64) float64 {
	first := mdp.Plan{Policy: a.Model.FirstActions()}
	if !a.forward(ctx, func(w int) (*mdp.Model, mdp.Plan) { return commonArcs(a.Model, w), first }) {
		return math.Inf(1)
	}
	bounds := make([]float64, len(candidates))
	penalise := func(step, state int, best []float64) {
		if !a.gather(step, state) {
			return
		}
		for i, q := range candidates {
			least := math.Inf(1)
			for pair, end := a.Model.Pairs(state); pair < end; pair++ {
				regret := 0.0
				for w, value := range a.At(pair) {
					regret += q[w] * a.mass[w] * (best[w] - value)
				}
				least = min(least, regret)
			}
			bounds[i] -= least
		}
	}
	if a.relax(ctx, penalise) == nil {
		return math.Inf(1)
	}
	for i, q := range candidates {
		bounds[i] += floats.Dot(q, relaxed)
	}
	return floats.Min(bounds)
}

// commonArcs gives outcome w with each arc of a state's first action cut down
// to min_a P(next | state, a). Following those arcs, which sum to 1 or less,
// puts no more probability on any state than any plan does.
func commonArcs(m *mdp.Model, w int) *mdp.Model {
	common := m.Only(w)
	o, lowered := &m.Outcomes[w], &common.Outcomes[0]
	lowered.Prob = append([]float64(nil), o.Prob...)
	offered := make([]float64, m.NumStates())
	for s := range m.NumStates() {
		first, end := m.Pairs(s)
		for pair := first + 1; pair < end; pair++ {
			next, prob := o.Arcs(pair)
			for i, t := range next {
				offered[t] += prob[i]
			}
			shared, least := lowered.Arcs(first)
			for i, t := range shared {
				least[i] = min(least[i], offered[t])
				offered[t] -= least[i] // arcs to the same state add up
			}
			for _, t := range next {
				offered[t] = 0
			}
		}
	}
	return common
}
