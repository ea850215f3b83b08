package dp

import (
	"context"
	"math"
	"slices"
	"time"

	"robustmdp/internal/linear"
	"robustmdp/solver/mdp"
)

// The bounds rest on one identity. For any values v, call A = Q − v a pair's
// advantage. A policy's return is then p₀·v plus its expected total advantage,
// so the optimum is p₀·v plus the optimum of the model that pays advantages. At
// discount 1 that is an upper bound, as long as v ≥ 0 wherever one can rest.

const (
	// backupRounding is the share of the size of its terms that a computed
	// advantage may fall short by.
	backupRounding = 4 * 0x1p-52

	// objectiveRounding, times the size of the values, is an error no greater
	// than that in the objective itself.
	objectiveRounding = 1e-10

	// remoteChance is a probability of which three in a row underflow.
	remoteChance = 1e-100

	// reportEvery spaces the reports of progress, since each reads every arc.
	reportEvery = 500 * time.Millisecond
)

// advantages gives an upper bound on each pair's advantage.
func (p *planner) advantages() []float64 {
	advantage := make([]float64, p.NumPairs())
	for s, v := range p.values {
		for pair, end := p.Pairs(s); pair < end; pair++ {
			advantage[pair] = p.advantage(pair, p.stay(s, pair), v)
		}
	}
	return advantage
}

func (p *planner) advantage(pair int, s stay, value float64) float64 {
	if s.Leave == 0 {
		return p.Reward[pair]
	}
	return (s.Value - value + backupRounding*s.Size) * s.Leave
}

// most bounds the total of a reward under any policy, by +∞ if it must. A pair
// that pays r and ends the process with probability q pays r/q for each ending,
// and there is only one.
func (p *planner) most(reward []float64) (most float64) {
	over := make([]bool, len(p.values))
	for s := range over {
		first, end := p.Pairs(s)
		over[s] = !slices.ContainsFunc(p.successors(s), func(t int32) bool { return int(t) != s }) &&
			!slices.ContainsFunc(reward[first:end], func(r float64) bool { return r > 0 })
	}
	for pair, r := range reward {
		if r <= 0 {
			continue
		}
		ends := 1 - p.Discount
		next, prob := p.Arcs(pair)
		for i, t := range next {
			if over[t] {
				ends += p.Discount * prob[i]
			}
		}
		most = max(most, r/ends)
	}
	return most
}

// capped gives the lower of a bound and the one that the rewards alone give.
func (p *planner) capped(bound float64) float64 {
	if most := min(p.most(p.Reward)+p.Offset, math.MaxFloat64); !(bound < most) {
		return most
	}
	return bound
}

// bound is valid whatever the values are.
func (p *planner) bound() float64 { return p.capped(p.objective() + p.most(p.advantages())) }

func (p *planner) objective() float64 { return p.Return(0, p.values) }

// report tells of progress: what the policy is sure to earn, and the bound.
func (p *planner) report() {
	if p.Progress == nil || time.Since(p.reported) < reportEvery {
		return
	}
	shortfall := 0.0
	for s, pair := range p.policy {
		if pair != mdp.NoPair && p.Discount < 1 {
			shortfall = max(shortfall, (p.values[s]-p.Q(int(pair), p.Discount, p.values))/(1-p.Discount))
		}
	}
	p.Progress(p.objective()-shortfall, p.bound())
	p.reported = time.Now()
}

// tieError bounds what the ties of an optimal policy could hide. A gain too small
// to see in one step still counts if the steps are many, as with a discount
// next to 1 or a chance of 1e-300. If it might, tieBreaker is the policy that
// makes the most of it.
func (p *planner) tieError(ctx context.Context, ties ties) (tieError float64, tieBreaker mdp.Policy) {
	if ties.advantage == 0 {
		return 0, nil
	}
	size := 0.0
	for s, v := range p.values {
		size += p.Model.Initial[s] * math.Abs(v)
	}
	negligible := objectiveRounding * size
	allowed := max(negligible, p.Gap/2*math.Abs(p.objective()))
	if tieError = ties.advantage / (1 - p.Discount); tieError > allowed {
		tieError, tieBreaker = p.totalAdvantage(ctx, ties)
	}
	switch {
	case tieError <= negligible:
		return 0, nil
	case tieError <= allowed:
		return tieError, nil
	}
	return tieError, tieBreaker
}

// blind reports that rounding may hide a gain of any size among the ties. At
// discount 1 it does if a whole step's reward passes for a tie, or if a gain may
// underflow and yet be had again and again.
func (p *planner) blind(ties ties) bool {
	if p.Discount < 1 || ties.rivals == 0 {
		return false
	}
	paid := 0.0
	for _, pair := range p.policy {
		if pair != mdp.NoPair {
			paid = max(paid, math.Abs(p.Reward[pair]))
		}
	}
	return tieTolerance*linear.Largest(p.values) > paid ||
		slices.ContainsFunc(p.Prob, func(chance float64) bool { return chance > 0 && chance < remoteChance })
}

// totalAdvantage solves the model that pays advantages.
func (p *planner) totalAdvantage(ctx context.Context, ties ties) (total float64, policy mdp.Policy) {
	advantage := p.advantages()
	for _, pair := range p.policy {
		if pair != mdp.NoPair {
			advantage[pair] = 0
		}
	}
	if p.Discount == 1 {
		// Round a cycle that never ends the values cancel, so ties gain nothing.
		for pair, cycles := range p.newReachability().cycles(ctx, ties.tied) {
			if cycles {
				advantage[pair] = 0
			}
		}
	}
	m := p.Only(0)
	m.Outcomes[0].Reward, m.Outcomes[0].Offset = advantage, 0
	gains := newPlanner(m, mdp.Settings{Threads: p.Threads})
	copy(gains.policy, p.policy)
	if gains.iterateExactly(ctx) != nil {
		return math.Inf(1), nil
	}
	return gains.objective(), gains.policy
}

// adopt takes another policy's actions wherever its values are clearly higher,
// and reports whether that made the policy better.
func (p *planner) adopt(ctx context.Context, other mdp.Policy) bool {
	if other == nil {
		return false
	}
	before, values := p.snapshot(), make([]float64, len(other))
	if p.Chain(0, mdp.Plan{Policy: other}).Values(ctx, values) != nil {
		return false
	}
	lead := clearLoss * linear.Largest(p.values)
	for s, v := range values {
		if v > p.values[s]+lead {
			p.policy[s] = other[s]
		}
	}
	p.elimination.forget()
	if p.chain.Values(ctx, p.values) != nil || fell(before.values, p.values) || !fell(p.values, before.values) {
		p.restore(before)
		return false
	}
	return true
}
