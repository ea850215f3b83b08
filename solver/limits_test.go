package solver_test

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/milp"
	"robustmdp/solver/risk"
)

var smallSize = mdptest.Size{States: 5, Actions: 3, Outcomes: 5}

// checkFeasibleOptimum holds a finished solve to the optimum in rewards, which is −Inf if there is none.
func checkFeasibleOptimum(t *testing.T, seed int, m *mdp.Model, r *solver.Result, optimum float64) {
	t.Helper()
	if math.IsInf(optimum, -1) {
		if r.Status != solver.Infeasible || r.Bounded() {
			t.Errorf("seed %d: status %s with bound %v, expected infeasible", seed, r.Status, r.Bound)
		}
		return
	}
	tolerance := 2e-6*math.Abs(optimum) + mdptest.Rounding(m)
	objective, bound := m.Sense.Signed(r.Objective), m.Sense.Signed(r.Bound)
	isProven := r.Status == solver.Optimal || r.Method == solver.MILP && r.Status == solver.Unproven
	if !isProven || math.Abs(objective-optimum) > tolerance || bound < optimum-mdptest.Rounding(m) {
		t.Errorf("seed %d: %s gives %s, %v with bound %v; expected %v",
			seed, r.Method, r.Status, objective, bound, optimum)
	}
}

func solveOrFail(t *testing.T, p solver.Problem, o solver.Options) *solver.Result {
	t.Helper()
	o.Threads = 1
	r, err := solver.Solve(t.Context(), p, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestLimitsAndVaRAgreeWithEnumeration(t *testing.T) {
	for seed := range 240 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, smallSize), mdptest.Criterion(rng)
		p, methods := solver.Problem{Model: m, Risk: c}, []solver.Method{solver.Auto, solver.MILP}
		if seed%3 > 0 {
			mdptest.AddLimits(rng, m)
		}
		if c.UseVaR = seed%3 < 2; c.UseVaR {
			p.Objective = solver.VaR
		}
		if seed%3 == 1 {
			methods = methods[1:]
		}
		optimum := mdptest.FindFeasibleOptimum(m, c)
		for _, method := range methods {
			if method != solver.MILP || milp.Available() == nil {
				checkFeasibleOptimum(t, seed, m, solveOrFail(t, p, solver.Options{Method: method}), optimum)
			}
		}
	}
}

func TestLimitsAndVaRWithoutTimeKeepValidBounds(t *testing.T) {
	for seed := range 200 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, smallSize), mdptest.Criterion(rng)
		p := solver.Problem{Model: m, Risk: c}
		if c.UseVaR = seed%2 == 0; c.UseVaR {
			p.Objective = solver.VaR
		} else {
			mdptest.AddLimits(rng, m)
		}
		optimum, r := mdptest.FindFeasibleOptimum(m, c), solveOrFail(t, p, solver.Options{TimeLimit: time.Nanosecond})
		isFeasible := mdptest.IsFeasible(m, r.Plan.Policy)
		switch {
		case isFeasible != (r.Status != solver.Undecided && r.Status != solver.Infeasible):
			t.Errorf("seed %d: status %s, but feasibility is %v", seed, r.Status, isFeasible)
		case r.Status == solver.Infeasible && !math.IsInf(optimum, -1):
			t.Errorf("seed %d: infeasible, but a policy earns %v", seed, optimum)
		case isFeasible && m.Sense.Signed(r.Bound) < optimum-mdptest.Rounding(m):
			t.Errorf("seed %d: the bound %v is beyond the optimum %v", seed, r.Bound, optimum)
		}
	}
}

func TestLimitsAndVaROverAHorizon(t *testing.T) {
	for seed := range 150 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, mdptest.Size{States: 3, Actions: 2, Outcomes: 4}), mdptest.Criterion(rng)
		p := solver.Problem{Model: m, Risk: c, Horizon: 2}
		if m.Discount = mdptest.Pick(rng, 0.5, 0.9); seed%2 == 0 {
			p.Objective = solver.VaR
		} else {
			mdptest.AddLimits(rng, m)
		}
		optimum := math.Inf(-1)
		for first := range mdptest.Policies(m) {
			for second := range mdptest.Policies(m) {
				e, err := solver.Evaluate(t.Context(), p, mdp.Plan{Steps: []mdp.Policy{first, second}})
				if err != nil {
					t.Fatal(err)
				}
				if e.MeetsTableLimits() {
					optimum = max(optimum, m.Sense.Signed(e.Objective))
				}
			}
		}
		checkFeasibleOptimum(t, seed, m, solveOrFail(t, p, solver.Options{}), optimum)
	}
}

// By duality a mixed policy is optimal if it is feasible and, at its shadow prices, no deterministic
// policy has a higher Lagrangian than its objective.
func TestMixedPolicySatisfiesDuality(t *testing.T) {
	mixedCount := 0
	for seed := range 500 {
		rng := mdptest.Seeded(seed)
		m := mdptest.Model(rng, mdptest.Size{States: 5, Actions: 3, Outcomes: 1})
		mdptest.AddLimits(rng, m)
		r := solveOrFail(t, solver.Problem{Model: m}, solver.Options{Randomized: true})
		deterministic := mdptest.FindFeasibleOptimum(m, risk.Criterion{})
		if r.Status == solver.Infeasible && math.IsInf(deterministic, -1) {
			continue
		} else if r.Status != solver.Optimal {
			t.Errorf("seed %d: status %s with gap %v", seed, r.Status, r.Gap)
			continue
		}
		dual, objective := math.Inf(-1), m.Sense.Signed(r.Objective)
		for policy := range mdptest.Policies(m) {
			lagrangian := mdptest.Returns(m, policy)[0]
			for k, limit := range r.Limits {
				total := mdptest.ComputeMeasure(m, k, policy)
				if limit.Max == nil || limit.Min != nil && limit.Value-*limit.Min < *limit.Max-limit.Value {
					lagrangian += *limit.ShadowPrice * (total - *limit.Min)
				} else {
					lagrangian += *limit.ShadowPrice * (*limit.Max - total)
				}
			}
			dual = max(dual, lagrangian)
		}
		if math.Abs(dual-objective) > 100*mdptest.Rounding(m) {
			t.Errorf("seed %d: the objective is %v, and the dual %v", seed, objective, dual)
		}
		if objective > deterministic+100*mdptest.Rounding(m) {
			mixedCount++
		}
	}
	if mixedCount < 50 {
		t.Errorf("mixing gained in only %d models", mixedCount)
	}
}

func TestUnsupportedCombinationsAreRefused(t *testing.T) {
	m := mdptest.Generate(t, "garnet-5-4-1")
	mdptest.AddMeasure(m, "beds", func(_, pair int) float64 { return float64(m.PairAction[pair]) })
	limits := []mdp.Limit{{Measure: "beds", Max: new(3.0)}}
	for name, c := range map[string]struct {
		p solver.Problem
		o solver.Options
	}{
		"unknown measure":       {p: solver.Problem{Limits: []mdp.Limit{{Measure: "bed", Max: new(3.0)}}}},
		"limit of NaN":          {p: solver.Problem{Limits: []mdp.Limit{{Measure: "beds", Max: new(math.NaN())}}}},
		"limits with the VaR":   {p: solver.Problem{Limits: limits, Objective: solver.VaR}},
		"limits in a game":      {p: solver.Problem{Limits: limits, Objective: solver.RectangularObjective}},
		"limits with cadp":      {solver.Problem{Limits: limits, Horizon: 3}, solver.Options{Method: "cadp"}},
		"limits with EVPI":      {solver.Problem{Limits: limits}, solver.Options{Information: true}},
		"mixing over outcomes":  {solver.Problem{Limits: limits}, solver.Options{Randomized: true}},
		"average over outcomes": {p: solver.Problem{Average: true}},
		"average with horizon":  {p: solver.Problem{Average: true, Horizon: 3}},
		"best of no intervals":  {p: solver.Problem{Nature: solver.BestCase}},
	} {
		c.p.Model = m
		if _, err := solver.Solve(t.Context(), c.p, c.o); !errors.Is(err, solver.ErrInvalid) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

// A discount of γ is a chance of 1 − γ that each step is the last, and neither changes any return.
func TestLimitsAtDiscountOne(t *testing.T) {
	for seed := range 100 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, smallSize), mdptest.Criterion(rng)
		mdptest.AddLimits(rng, m)
		ending := *m
		ending.Discount, ending.FirstPair = 1, append(ending.FirstPair, int32(m.NumPairs()))
		ending.States.IDs, ending.Initial = append(ending.States.IDs, "end"), append(ending.Initial, 0)
		ending.Measures, ending.Outcomes = nil, nil
		for _, given := range m.Outcomes {
			o := given.Empty(0, 0)
			for pair, reward := range given.Reward {
				next, prob := given.Arcs(pair)
				o.Next = append(append(o.Next, next...), int32(m.NumStates()))
				o.Prob = append(append(o.Prob, floats.ScaleTo(slices.Clone(prob), m.Discount, prob)...), 1-m.Discount)
				o.EndPair(reward)
			}
			ending.Outcomes = append(ending.Outcomes, o)
		}
		for k, name := range m.Measures {
			mdptest.AddMeasure(&ending, name, func(w, pair int) float64 {
				return m.Outcomes[w].Measures[k][m.Outcomes[w].FirstArc[pair]]
			})
		}
		r := solveOrFail(t, solver.Problem{Model: &ending, Risk: c}, solver.Options{})
		checkFeasibleOptimum(t, seed, m, r, mdptest.FindFeasibleOptimum(m, c))
	}
}

func TestRegretWithinLimits(t *testing.T) {
	for seed := range 100 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, smallSize), mdptest.Criterion(rng)
		mdptest.AddLimits(rng, m)
		optima, optimum := make([]float64, len(m.Outcomes)), math.Inf(-1)
		for w := range optima {
			optima[w] = mdptest.Optimum(m.Only(w), risk.Criterion{})
		}
		for policy := range mdptest.Policies(m) {
			returns := mdptest.Returns(m, policy)
			if floats.Sub(returns, optima); mdptest.IsFeasible(m, policy) {
				objective, _ := c.Over(m.Weights()).Mix(returns)
				optimum = max(optimum, objective)
			}
		}
		r := solveOrFail(t, solver.Problem{Model: m, Risk: c, Objective: solver.Regret}, solver.Options{})
		regrets := *m
		regrets.Sense = mdp.Minimize
		checkFeasibleOptimum(t, seed, &regrets, r, optimum)
	}
}

func TestThreadsDoNotChangeALimitedSearch(t *testing.T) {
	m := mdptest.Generate(t, "pest-10-20-1")
	mdptest.AddMeasure(m, "dose", func(_, pair int) float64 { return float64(m.PairAction[pair]) })
	p := solver.Problem{Model: m, Risk: risk.Default, Limits: []mdp.Limit{{Measure: "dose", Max: new(15.0)}}}
	serial := solveOrFail(t, p, solver.Options{})
	parallel, err := solver.Solve(t.Context(), p, solver.Options{Threads: 4})
	if err != nil || !parallel.Plan.Equal(serial.Plan) || parallel.Bound != serial.Bound {
		t.Errorf("one thread gives %+v, and four give %+v with error %v", serial, parallel, err)
	}
}
