package dp

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/linear"
	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
)

const (
	// averageTie, times the size of the terms that are compared, is a difference that counts as a tie.
	averageTie = 1e-11
	// The first policy is the best at startDiscount.
	startDiscount = 0.9999
	// maxAverageRounds ends a cycle that rounding has started. The bound is then the loose one.
	maxAverageRounds = 1000
)

// Average finds a policy with the highest long-run reward per step from every state of a model with
// one outcome, and of those one with the highest bias. It ignores the model's discount. The solution's
// Values are a guess at the bias.
//
// It is Veinott's policy iteration, which holds for periodic and multichain models. Near a discount of 1
// a policy's values expand into its gain g, its bias h and a third term w, the bias of the rewards −h.
// An action is better if (P·g, r + P·h, P·w) is higher in lexicographic order, and a policy with no better
// action is bias-optimal (Puterman, 1994, section 10.3).
func Average(ctx context.Context, m *mdp.Model, settings mdp.Settings) (mdp.Solution, error) {
	n := m.NumStates()
	p := &averagePlanner{model: m, threads: settings.Threads, q: make([]float64, m.NumPairs())}
	p.gain, p.bias = make([]float64, n), make([]float64, n)
	start := *m
	start.Discount = startDiscount
	if first, values, err := Solve(ctx, &start, mdp.Settings{Gap: settings.Gap, Threads: p.threads}); err == nil {
		p.policy, p.bias = first.Plan.Policy, values
	} else {
		p.policy = m.FirstActions()
	}
	found := mdp.Solution{Plan: mdp.Plan{Policy: p.policy}, Bound: math.Inf(1), Values: [][]float64{p.bias}}
	for round := 0; round < maxAverageRounds && ctx.Err() == nil; round++ {
		isOptimal, err := p.improve(ctx)
		if err != nil && ctx.Err() == nil {
			return found, err
		}
		if isOptimal && err == nil {
			found.Bound, found.LongRun = m.Return(0, p.gain)+p.slack, p.chain
			return found, nil
		}
	}
	found.Bound = p.boundGain() + m.Outcomes[0].Offset
	return found, nil
}

type averagePlanner struct {
	model   *mdp.Model
	threads int
	policy  mdp.Policy
	chain   *mdp.LongRun

	gain, bias []float64
	q          []float64 // by pair
	isTied     []bool    // by pair: it equals the policy's in all terms so far
	slack      float64   // the most that a tie in r + P·h hides
}

// improve evaluates the policy as far as is needed to improve it, and reports whether it cannot be.
func (p *averagePlanner) improve(ctx context.Context) (isOptimal bool, err error) {
	m, plan := p.model, mdp.Plan{Policy: p.policy}
	p.chain, p.isTied = m.LongRun(0, plan, p.threads), slices.Repeat([]bool{true}, m.NumPairs())
	if err := p.chain.Solve(ctx, m.SelectRewards(0, plan), p.gain, p.bias); err != nil {
		return false, err
	}
	if !p.chain.IsUnichain() { // else the gain is constant, and a constant in the bias changes no comparison
		if isImproved, _ := p.switchActions(p.gain, false); isImproved {
			return false, nil
		}
		if err := p.chain.Normalize(ctx, p.bias); err != nil {
			return false, err
		}
	}
	isImproved, hasTies := p.switchActions(p.bias, true)
	if isImproved || !hasTies {
		return !isImproved, nil
	}
	third, negated := make([]float64, len(p.bias)), floats.ScaleTo(make([]float64, len(p.bias)), -1, p.bias)
	if err := p.chain.Solve(ctx, negated, make([]float64, len(third)), third); err != nil {
		return false, err
	}
	if err := p.chain.Normalize(ctx, third); err != nil {
		return false, err
	}
	isImproved, _ = p.switchActions(third, false)
	return !isImproved, nil
}

// switchActions compares the tied pairs on P·term, with their rewards if asked. It takes the best
// where that is better than the policy's, and unties the worse ones.
func (p *averagePlanner) switchActions(term []float64, withRewards bool) (isImproved, hasTies bool) {
	p.backUp(term, withRewards)
	o, size := &p.model.Outcomes[0], linear.Largest(term)
	if withRewards {
		p.slack = 0
	}
	for s, taken := range p.policy {
		if taken == mdp.NoPair {
			continue
		}
		own, tolerance := p.q[taken], averageTie*size
		if withRewards {
			tolerance += averageTie * math.Abs(o.Reward[taken])
		}
		for pair, end := p.model.Pairs(s); pair < end; pair++ {
			switch lead := p.q[pair] - own; {
			case !p.isTied[pair] || pair == int(taken):
			case lead < -tolerance:
				p.isTied[pair] = false
			case lead <= tolerance:
				if hasTies = true; withRewards {
					p.slack = max(p.slack, lead)
				}
			case p.q[pair] > p.q[p.policy[s]]:
				p.policy[s], isImproved = int32(pair), true
			}
		}
	}
	return isImproved, hasTies
}

func (p *averagePlanner) backUp(term []float64, withRewards bool) {
	o := p.model.Outcomes[0]
	if !withRewards {
		o.Reward = make([]float64, len(p.q))
	}
	parallel.Ranges(p.threads, len(p.q), func(first, end int) { o.Backups(first, 1, term, p.q[first:end]) })
}

// boundGain is max(r + P·h − h), which no policy's gain exceeds, whatever h is.
func (p *averagePlanner) boundGain() float64 {
	p.backUp(p.bias, true)
	bound := math.Inf(-1)
	for s, h := range p.bias {
		if first, end := p.model.Pairs(s); first < end {
			bound = max(bound, slices.Max(p.q[first:end])-h)
		} else {
			bound = max(bound, 0)
		}
	}
	return bound
}
