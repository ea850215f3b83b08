package solver_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

// timeIn gives a state's share of discounted time, as the return of a model
// that pays 1 − γ for each step there.
func timeIn(m *mdp.Model, policy mdp.Policy, state int) float64 {
	paying := *m
	paying.Outcomes = slices.Clone(m.Outcomes)
	for w := range paying.Outcomes {
		paying.Outcomes[w].Reward = make([]float64, m.NumPairs())
		paying.Outcomes[w].Reward[policy[state]] = 1 - m.Discount
	}
	return floats.Dot(m.Weights(), mdptest.Returns(&paying, policy))
}

func TestTheTableFollowsItsDefinitions(t *testing.T) {
	for seed := range 300 {
		p := randomProblem(seed, mdptest.Size{States: 6, Actions: 3, Outcomes: 5})
		m, policy, rounding := p.Model, p.Model.FirstActions(), mdptest.Rounding(p.Model)
		rows, err := solver.Table(t.Context(), p, mdp.Plan{Policy: policy})
		if err != nil {
			t.Fatal(err)
		}
		meanQ := make([]float64, m.NumPairs())
		for w, o := range m.Outcomes {
			values := mdptest.Values(m, w, policy)
			for pair := range meanQ {
				meanQ[pair] += o.Weight * o.Q(pair, m.Discount, values)
			}
		}
		visits := 0.0
		for s, row := range rows {
			visits += row.Visits
			first, end := m.Pairs(s)
			if row.StateID != m.States.IDs[s] || (row.ActionID == "") != (first == end) || (row.Margin == nil) != (end-first < 2) {
				t.Fatalf("seed %d: state %d with %d actions has the row %+v", seed, s, end-first, row)
			}
			if first < end && (math.Abs(m.Sense.Signed(row.Value)-meanQ[first]) > rounding || math.Abs(row.Visits-timeIn(m, policy, s)) > 1e-12) {
				t.Fatalf("seed %d: %+v, want the value %v and visits %v", seed, row, meanQ[first], timeIn(m, policy, s))
			}
			if row.Margin != nil && math.Abs(*row.Margin-(meanQ[first]-slices.Max(meanQ[first+1:end]))) > rounding {
				t.Fatalf("seed %d: the margin is %v, with Q %v", seed, *row.Margin, meanQ[first:end])
			}
		}
		if math.Abs(visits-1) > 1e-12 {
			t.Fatalf("seed %d: the visits sum to %v", seed, visits)
		}
	}
}

// bet has one state, whose actions pay the given rewards in two equally likely
// outcomes, and a discount of 1/2.
func bet(t *testing.T, pays map[string][2]float64) *mdp.Model {
	t.Helper()
	b := mdp.Builder{Discount: 0.5}
	for action, rewards := range pays {
		for w, id := range []string{"heads", "tails"} {
			b.Add(mdp.Transition{From: "s", Action: action, To: "s", Outcome: id, Probability: 1, Reward: rewards[w]})
		}
	}
	m, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestATieHoldsInEveryOutcome(t *testing.T) {
	m := bet(t, map[string][2]float64{"a": {1, 1}, "b": {0, 2}, "c": {1, 1}})
	row := mustSolve(t, solver.Problem{Model: m, Risk: worstCase}, solver.Options{}).Policy[0]
	if row.ActionID != "a" || !slices.Equal(row.Ties, []string{"c"}) || *row.Margin != 0 {
		t.Errorf("got %+v, want a, tied with c alone", row)
	}
}

func TestMixingHedgesBetweenOutcomes(t *testing.T) {
	p := solver.Problem{Model: bet(t, map[string][2]float64{"a": {3, 0}, "b": {0, 1}}), Risk: worstCase}
	if r := mustSolve(t, p, solver.Options{Method: solver.Rectangular}); r.Objective != 0 {
		t.Errorf("one action is worth %v, want 0", r.Objective)
	}
	// A quarter of a pays 3/4 a step in either outcome.
	r := mustSolve(t, p, solver.Options{Method: solver.Rectangular, Randomized: true})
	got := []float64{r.Objective, r.Worst, r.Policy[0].Probability, r.Policy[1].Probability, r.Policy[1].Value, *r.Policy[0].Margin}
	if want := []float64{1.5, 1.5, 0.25, 0.75, 1.5, 1}; r.Status != solver.Optimal || !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("%s with %v, want %v", r.Status, got, want)
	}
	p.Horizon = 2
	if e, err := solver.Evaluate(t.Context(), p, r.Plan); err != nil || math.Abs(e.Worst-0.75*1.5) > 1e-12 {
		t.Errorf("two steps of the mix give %+v, %v", e, err)
	}
}

func TestALongHorizonApproachesNoHorizon(t *testing.T) {
	for seed := range 100 {
		p := randomProblem(seed, mdptest.Size{States: 5, Actions: 3, Outcomes: 4})
		p.Model.Discount = 0.5
		plan, rounding := mdp.Plan{Policy: p.Model.FirstActions()}, mdptest.Rounding(p.Model)
		forever, _ := solver.Table(t.Context(), p, plan)
		p.Horizon = 60
		rows, err := solver.Table(t.Context(), p, plan)
		if err != nil || len(rows) != p.Horizon*len(forever) {
			t.Fatalf("seed %d: %d rows, %v", seed, len(rows), err)
		}
		visits := make([]float64, len(forever))
		for i, row := range rows {
			if visits[i%len(visits)] += row.Visits; *row.Step != i/len(visits) {
				t.Fatalf("seed %d: row %d is at step %d", seed, i, *row.Step)
			}
		}
		for s, want := range forever {
			if math.Abs(rows[s].Value-want.Value) > rounding || math.Abs(visits[s]-want.Visits) > 1e-12 {
				t.Fatalf("seed %d: value %v and visits %v, want %+v", seed, rows[s].Value, visits[s], want)
			}
		}
		e, err := solver.Evaluate(t.Context(), p, plan)
		if want := mdptest.Objective(p.Model, p.Risk, plan.Policy); err != nil || math.Abs(p.Model.Sense.Signed(e.Objective)-want) > rounding {
			t.Fatalf("seed %d: %+v, %v; want %v", seed, e, err, want)
		}
	}
}

func TestEvaluateRepeatsTheFiguresOfSolve(t *testing.T) {
	for seed := range 200 {
		p := randomProblem(seed, mdptest.Size{States: 5, Actions: 3, Outcomes: 4})
		p.Horizon = seed % 4
		r := mustSolve(t, p, solver.Options{})
		p.Horizon = 0 // the plan brings its own
		e, err := solver.Evaluate(t.Context(), p, r.Plan)
		if err != nil || math.Abs(e.Objective-r.Objective)+math.Abs(e.Mean-r.Mean) > mdptest.Rounding(p.Model) {
			t.Fatalf("seed %d: %+v, %v; want %+v", seed, e, err, r.Summary)
		}
	}
}
