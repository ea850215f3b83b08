package solver_test

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/internal/needs"
	"robustmdp/solver"
	"robustmdp/solver/internal/highs"
	"robustmdp/solver/mdp"
)

// An arc is a row of a table with intervals.
type arc struct {
	to                     int
	reward, p, least, most float64
}

// ambiguous draws a model with intervals or, given a budget, an L1 ball. The last
// state is an end, which every action may reach whatever nature does with intervals.
func ambiguous(t *testing.T, seed int, discount, budget float64) (m *mdp.Model, arcs [][][]arc) {
	rng, b := mdptest.Seeded(seed), mdp.Builder{Discount: discount, L1: budget, Terminal: []string{"4"}}
	for state := range 4 {
		arcs = append(arcs, nil)
		for action := range 1 + rng.IntN(3) {
			next, p := slices.Concat(rng.Perm(4)[:1+rng.IntN(3)], []int{4}), []float64(nil)
			for range next {
				p = append(p, mdptest.Pick(rng, 0.0, 1, 1)*rng.Float64())
			}
			p[len(p)-1] = 0.5 + floats.Sum(p)/2
			floats.Scale(1/floats.Sum(p), p)
			var row []arc
			for i, to := range next {
				a := arc{to, rng.NormFloat64(), p[i], p[i] * (0.3 + 0.7*rng.Float64()), min(1, p[i]+0.3*rng.Float64())}
				move := mdp.Transition{From: strconv.Itoa(state), Action: strconv.Itoa(action), To: strconv.Itoa(to), Reward: a.reward, Probability: a.p}
				if budget == 0 {
					move.Interval = []float64{a.least, a.most}
				} else {
					a.least, a.most = 0, 1
				}
				b.Add(move)
				row = append(row, a)
			}
			arcs[state] = append(arcs[state], row)
		}
	}
	m, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return m, arcs
}

// reply is nature's linear programme. Each arc has a column for the mass that it gains and
// one for the mass that it loses; the rows say that these balance and keep to the budget.
func reply(t *testing.T, arcs []arc, discount, budget float64, values []float64) (worst float64) {
	p := &highs.Problem{RowLower: []float64{0, 0}, RowUpper: []float64{0, cmp.Or(budget, 2)}, First: []int32{0}}
	column := func(cost, upper, sign float64, integer int32) {
		p.Cost, p.Lower, p.Upper, p.Integer = append(p.Cost, cost), append(p.Lower, 0), append(p.Upper, upper), append(p.Integer, integer)
		p.Row, p.Value = append(p.Row, 0, 1), append(p.Value, sign, 1)
		p.First = append(p.First, int32(len(p.Row)))
	}
	for _, a := range arcs {
		q := a.reward + discount*values[a.to]
		worst += a.p * q
		column(q, a.most-a.p, 1, 0)
		column(-q, a.p-a.least, -1, 0)
	}
	column(0, 0, 1, 1) // the binding wants an integer
	found, err := highs.Minimize(t.Context(), p, highs.Settings{Options: map[string]any{"mip_rel_gap": 0.0, "mip_abs_gap": 0.0}})
	if err != nil {
		t.Fatal(err)
	}
	return worst + floats.Dot(p.Cost, found.X)
}

// Values that satisfy the Bellman equation of the game are its optimal ones.
func TestIntervalsAndL1AgreeWithALinearProgramme(t *testing.T) {
	needs.Require(t, highs.Available())
	for seed := range 48 {
		discount, budget, horizon := []float64{0.9, 1}[seed%2], []float64{0, 0.4}[seed/2%2], []int{0, 0, 3}[seed%3]
		m, arcs := ambiguous(t, seed, discount, budget)
		p := solver.Problem{Model: m, Horizon: horizon}
		r, values := mustSolve(t, p, solver.Options{}), make([]float64, 5*(horizon+1))
		for i, d := range r.Policy {
			values[i] = d.Value
		}
		for i, d := range r.Policy {
			later, best := values[5*min(horizon, i/5+1):], math.Inf(-1)
			if d.State == 4 {
				continue
			}
			for _, row := range arcs[d.State] {
				best = max(best, reply(t, row, discount, budget, later))
			}
			if r.Status != solver.Optimal || math.Abs(best-d.Value) > 1e-6 {
				t.Fatalf("seed %d: row %d is worth %v (%s), and its backup %v", seed, i, d.Value, r.Status, best)
			}
		}
		if e, err := solver.Evaluate(t.Context(), p, r.Plan); err != nil || math.Abs(e.Objective-floats.Sum(values[:4])/4) > 1e-9 {
			t.Errorf("seed %d: the policy evaluates to %+v, %v; its values are %v", seed, e, err, values[:4])
		}
	}
}
