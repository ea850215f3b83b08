package local

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/budget"
	"robustmdp/internal/parallel"
	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust/internal/space"
)

const (
	// The outcomes are blended into fewestStrata, and then into strataGrowth times as
	// many at each stage, for as long as that at least halves the work.
	fewestStrata, strataGrowth = 8, 4

	// roughShare of the objective is a promise that a stage does not follow up.
	roughShare = 1e-4
	// clearShare of it is a lead at the first stage that earns a further start the later ones.
	clearShare = 1e-3
)

// Improve gives a good policy quickly: that of [Start].
func Improve(ctx context.Context, m *mdp.Model, c risk.Criterion, threads int) (mdp.Policy, error) {
	p, err := space.New(m, c, threads)
	if err != nil {
		return nil, err
	}
	return p.Policy(Start(ctx, p, nil).Rows), nil
}

// Start finds a first incumbent for a large model, from the mean model's best policy,
// from the worst outcomes' and from the one given, if any.
//
// Gradient search pays for every outcome at each step, so it first runs on a few
// strata: outcomes of like return, blended into one. Blending keeps the slopes right
// to first order, where a sample would add noise. If ctx ends before the last stage,
// the incumbent has not been evaluated.
func Start(ctx context.Context, p *space.Problem, given mdp.Policy) space.Incumbent {
	if given != nil && ctx.Err() != nil {
		return space.Incumbent{Rows: p.RowsOf(given), Objective: space.Lowest}
	}
	rows, ranked := meanPolicy(ctx, p)
	var stages []*space.Problem
	for n := fewestStrata; 2*n <= len(p.Weights) && ranked != nil && ctx.Err() == nil; n *= strataGrowth {
		stages = append(stages, stratify(p, ranked, n))
	}
	if stages == nil {
		stages = append(stages, p)
	}
	best, first := space.Incumbent{Rows: rows, Objective: space.Lowest}, space.Lowest
	try := func(start []int) {
		c := Gradient(ctx, stages[0], start, roughShare)
		if !(c.Objective > first+clearShare*math.Abs(c.Objective)) {
			return
		}
		first = c.Objective
		for _, stage := range stages[1:] {
			c = Gradient(ctx, stage, c.Rows, roughShare)
		}
		if c.Objective > best.Objective || best.Objective == space.Lowest {
			best = c
		}
	}
	if given != nil {
		try(p.RowsOf(given))
	}
	try(rows)
	if ranked != nil && ctx.Err() == nil {
		worst := stages[0].Model.Only(0)
		if stages[0] == p {
			worst = p.Model.Only(floats.MinIdx(ranked))
		}
		if cautious, _, err := dp.Solve(ctx, worst, mdp.Settings{Threads: p.Threads}); err == nil {
			try(p.RowsOf(cautious.Plan.Policy))
		}
	}
	if stages[0] == p {
		return best
	}
	return Gradient(ctx, p, best.Rows, roughShare)
}

// meanPolicy gives the best rows for the mean model, and an estimate of what they earn
// in each outcome, or nil. With that model's values v and visits d it is
// p₀·v + Σ_s d(s)·(Q_w(s) − v(s)), which is exact to first order.
func meanPolicy(ctx context.Context, p *space.Problem) (rows []int, returns []float64) {
	m, mean := p.Model, p.Model.Mean()
	late, cancel := budget.WithGrace(ctx, budget.MeanModelGrace)
	defer cancel()
	found, values, err := dp.Solve(late, mean, mdp.Settings{Threads: p.Threads})
	if err != nil {
		return p.RowsOf(p.Base), nil
	}
	rows, visits := p.RowsOf(found.Plan.Policy), make([]float64, len(values))
	if found.Chain == nil || found.Chain.Occupancy(ctx, mean.Initial, visits) != nil {
		return rows, nil
	}
	returns = make([]float64, len(m.Outcomes))
	parallel.For(p.Threads, len(returns), func(w int) {
		returns[w] = m.Return(w, values)
		for s, pair := range found.Plan.Policy {
			if pair != mdp.NoPair {
				returns[w] += visits[s] * (m.Outcomes[w].Q(int(pair), m.Discount, values) - values[s])
			}
		}
	})
	return rows, returns
}

// stratify blends the outcomes, worst return first, into about n strata that have the
// same share of the objective. None lies across the edge of the tail.
func stratify(p *space.Problem, returns []float64, n int) *space.Problem {
	order := make([]int, len(returns))
	floats.ArgsortStable(slices.Clone(returns), order)
	_, q := p.Measure().Mix(returns)
	var strata [][]int
	share, inTail := math.Inf(1), true
	for _, w := range order {
		low, _ := p.Criterion.Envelope(p.Weights[w])
		if tail := q[w] > low*(1+roughShare); share >= 1/float64(n) || tail != inTail {
			strata, share, inTail = append(strata, nil), 0, tail
		}
		// Outcomes that count for nothing now may come to, so they are not all left to one stratum.
		strata[len(strata)-1], share = append(strata[len(strata)-1], w), share+max(q[w], p.Weights[w]/2)
	}
	few, m := *p, *p.Model
	m.Outcomes = make([]mdp.Outcome, len(strata))
	parallel.For(p.Threads, len(strata), func(i int) {
		weights := make([]float64, len(returns))
		for _, w := range strata[i] {
			weights[w] = p.Weights[w]
		}
		total := floats.Sum(weights)
		floats.Scale(1/total, weights)
		o := p.Model.Blend(weights)
		o.Weight, o.Initial = total, make([]float64, m.NumStates())
		for _, w := range strata[i] {
			o.Offset += weights[w] * p.Model.Outcomes[w].Offset
			floats.AddScaled(o.Initial, weights[w], p.Model.Start(w))
		}
		m.Outcomes[i] = o
	})
	few.Model, few.Weights = &m, m.Weights()
	return &few
}
