package solver_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/internal/needs"
	"robustmdp/solver"
	"robustmdp/solver/internal/highs"
	"robustmdp/solver/internal/transform"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// endless draws a model in which nothing ends, with rewards that a constant of 2³⁰
// does not round.
func endless(seed int) solver.Problem {
	for try := 0; ; try++ {
		p := randomProblem(1000*seed+try, mdptest.Size{States: 5, Actions: 3, Outcomes: 4})
		if m := p.Model; !transform.Ends(m, m.NumStates()) && m.LargestReward() > 0 {
			scale := 1 << 16 / m.LargestReward()
			p.Model = transform.MapRewards(m, func(r float64) float64 { return math.Round(r*scale) / (1 << 16) })
			return p
		}
	}
}

// withPenalty gives every state one more action, which stays put at a huge loss.
func withPenalty(m *mdp.Model, penalty float64) *mdp.Model {
	wide := *m
	wide.Actions.IDs = append(slices.Clone(m.Actions.IDs), "ruin")
	wide.FirstPair, wide.PairAction, wide.Outcomes = []int32{0}, nil, nil
	for s := range m.NumStates() {
		wide.PairAction = append(append(wide.PairAction, m.PairAction[m.FirstPair[s]:m.FirstPair[s+1]]...), int32(len(m.Actions.IDs)))
		wide.FirstPair = append(wide.FirstPair, int32(len(wide.PairAction)))
	}
	for _, o := range m.Outcomes {
		into := o.Empty(0, 0)
		for s := range m.NumStates() {
			for pair, end := m.Pairs(s); pair < end; pair++ {
				next, prob := o.Arcs(pair)
				into.Next, into.Prob = append(into.Next, next...), append(into.Prob, prob...)
				into.EndPair(o.Reward[pair])
			}
			into.Next, into.Prob = append(into.Next, int32(s)), append(into.Prob, 1)
			into.EndPair(-penalty)
		}
		wide.Outcomes = append(wide.Outcomes, into)
	}
	return &wide
}

func actions(r *solver.Result) (taken []string) {
	for _, d := range r.Policy {
		if d.Visits > 1e-9 && d.Ties == nil {
			taken = append(taken, d.StateID+":"+d.ActionID)
		}
	}
	return taken
}

func TestAConstantOrAnUnusedPenaltyChangesNothing(t *testing.T) {
	type way struct {
		solver.Options
		horizon, seeds int
		one            bool
	}
	for name, w := range map[string]way{
		"auto":               {one: true, seeds: 150},
		"vi":                 {Options: solver.Options{Method: solver.ValueIteration}, one: true, seeds: 150},
		"pi":                 {Options: solver.Options{Method: solver.PolicyIteration}, one: true, seeds: 150},
		"search":             {seeds: 400},
		"milp":               {Options: solver.Options{Method: solver.MILP}, seeds: 25},
		"rectangular":        {Options: solver.Options{Method: solver.Rectangular}, seeds: 150},
		"induction":          {one: true, horizon: 4, seeds: 150},
		"cadp":               {Options: solver.Options{Method: solver.CoordinateAscent}, horizon: 3, seeds: 150},
		"search, horizon":    {Options: solver.Options{Method: solver.Search}, horizon: 3, seeds: 150},
		"rectangular, steps": {Options: solver.Options{Method: solver.Rectangular}, horizon: 3, seeds: 150},
	} {
		t.Run(name, func(t *testing.T) {
			if w.Method == solver.MILP {
				needs.Require(t, highs.Available())
			}
			for seed := range w.seeds {
				p := endless(seed)
				if p.Horizon = w.horizon; w.one {
					p.Model = p.Model.Only(0)
				}
				m, want := p.Model, mustSolve(t, p, w.Options)
				constant := mdptest.Pick(mdptest.Seeded(seed), 1e3, 1e6, -1e6, 1<<30)
				shifted := transform.MapRewards(m, func(r float64) float64 { return r + constant })
				for _, p.Model = range []*mdp.Model{shifted, withPenalty(m, 1e12), withPenalty(m, 1e18), withPenalty(shifted, 1e15)} {
					got, objective := mustSolve(t, p, w.Options), m.Sense.Signed(want.Objective)
					if p.Model.Outcomes[0].Reward[0] != m.Outcomes[0].Reward[0] {
						objective += constant * m.Span(mdp.Horizon{Steps: w.horizon}, 0)
					}
					miss := math.Abs(m.Sense.Signed(got.Objective) - objective)
					if got.Status != want.Status && name != "cadp" || miss > 2e-6*(1+math.Abs(want.Objective))+1e-14*math.Abs(objective) {
						t.Fatalf("seed %d, constant %v: %s at %v (gap %v) with %v, but %s at %v with %v",
							seed, constant, got.Status, got.Objective, got.Gap, actions(got), want.Status, objective, actions(want))
					}
				}
			}
		})
	}
}

func TestAConstantOrAnUnusedPenaltyChangesNoSweep(t *testing.T) {
	grid := []risk.Criterion{{Alpha: 0.8}, {Lambda: 0.25, Alpha: 0.8}, {Lambda: 0.5, Alpha: 0.8}, {Lambda: 1, Alpha: 0.8}}
	p := generated(t, "garnet-8-10-1")
	m := transform.MapRewards(p.Model, func(r float64) float64 { return math.Round(r*(1<<16)) / (1 << 16) })
	var want []string
	for _, p.Model = range []*mdp.Model{m, withPenalty(m, 1e15), transform.MapRewards(m, func(r float64) float64 { return r + 1e9 })} {
		cells, err := solver.Sweep(t.Context(), p, grid, solver.SweepOptions{})
		pieces, frontierErr := solver.Frontier(t.Context(), p, solver.Options{})
		if err != nil || frontierErr != nil {
			t.Fatal(err, frontierErr)
		}
		var got []string
		for _, r := range slices.Concat(cells, pieces) {
			got = append(got, fmt.Sprintf("%.6f %s %v", r.Lambda, r.Status, actions(r)))
		}
		if want == nil {
			want = got
		} else if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Rewards of both signs, or twelve orders of magnitude apart, leave an objective
// that is tiny beside them.
func TestNoFalseProofNearDiscountOne(t *testing.T) {
	const seeds = 600
	proven := 0
	for seed := range seeds {
		rng := mdptest.Seeded(seed)
		p := solver.Problem{Model: mdptest.Patient(seed), Risk: mdptest.Criterion(rng)}
		m := p.Model
		if m.Discount = mdptest.Pick(rng, 1-1e-6, 1-1e-6, 1-1e-9); seed%2 == 0 {
			p.Model = transform.MapRewards(m, func(r float64) float64 { return mdptest.Pick(rng, r, -r) })
		}
		r, measure, optimum := mustSolve(t, p, solver.Options{}), p.Risk.Over(m.Weights()), math.Inf(-1)
		for policy := range mdptest.Policies(m) {
			value, _ := measure.Mix(mdptest.ExactReturns(p.Model, policy))
			optimum = max(optimum, value)
		}
		own, _ := measure.Mix(mdptest.ExactReturns(p.Model, r.Plan.Policy))
		if short := optimum - own; r.Status == solver.Optimal && short > 1.01*solver.DefaultGap*math.Abs(own) {
			t.Errorf("seed %d: %v is called optimal, and the optimum is %v", seed, own, optimum)
		} else if r.Status == solver.Optimal {
			proven++
		}
	}
	if proven < seeds*3/4 {
		t.Errorf("only %d of %d were proven", proven, seeds)
	}
}
