package audit

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/internal/induction"
	"robustmdp/solver/mdp"
)

func TestTheErrorOfAnyGuessIsProven(t *testing.T) {
	for seed := range 300 {
		rng := mdptest.Seeded(seed)
		m := mdptest.Model(rng, mdptest.Size{States: 6, Actions: 3, Outcomes: 4})
		policy, estimate := m.FirstActions(), m.PerOutcome()
		for w := range estimate {
			noise := mdptest.Pick(rng, 0, 1e-3, 1) * m.LargestReward()
			for s, v := range mdptest.Values(m, w, policy) {
				estimate[w][s] = v + noise*rng.NormFloat64()
			}
		}
		taken := markTakenPairs(m, mdp.Plan{Policy: policy}, 1)
		for w, want := range mdptest.Returns(m, policy) {
			if low, high := boundReturn(m, w, taken, 1/(1-m.Discount), estimate[w]); max(low-want, want-high) > mdptest.Rounding(m) {
				t.Fatalf("seed %d: the return %v is not from %v to %v", seed, want, low, high)
			}
		}
	}
}

func TestAnEvaluationThatIsBehindKeepsItsErrorsSmall(t *testing.T) {
	for seed := range 100 {
		m := mdptest.Model(mdptest.Seeded(seed), mdptest.Size{States: 6, Actions: 3, Outcomes: 4})
		got, err := Request{Model: m, Plan: mdp.Plan{Policy: m.FirstActions()}, Threads: 1, AllowApproximation: true, Due: time.Unix(0, 0)}.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		want := mdptest.Returns(m, m.FirstActions())
		if (got.Errors != nil) != (len(want) > 1) || floats.Distance(got.Returns, want, 1)+floats.Sum(got.Errors) > 10*mdptest.Rounding(m) {
			t.Fatalf("seed %d: returns %v with errors %v, want %v", seed, got.Returns, got.Errors, want)
		}
	}
}

// A record is a table that keeps what it is given.
type record struct {
	choices []Choice
	visits  []float64
}

func (r *record) Resize(rows int)                  { r.choices, r.visits = make([]Choice, rows), make([]float64, rows) }
func (r *record) SetChoice(row int, c Choice)      { r.choices[row] = c }
func (r *record) SetVisits(row int, share float64) { r.visits[row] = share }

func TestAHorizonThatIsCutShortHasAProvenErrorAndAWholeTable(t *testing.T) {
	cut := 0
	for seed := range 1000 {
		rng := mdptest.Seeded(seed)
		m := mdptest.Model(rng, mdptest.Size{States: 6, Actions: 3, Outcomes: 4})
		h := mdp.Horizon{Steps: 1 + rng.IntN(8)}
		m.Discount = mdptest.Pick(rng, 0.5, 0.95, 1)
		switch seed % 3 {
		case 1:
			m.Rate, h = 2, induction.EvenSteps(3, h.Steps)
		case 2:
			m.Final = make([]float64, m.NumStates())
			for s := range m.Final {
				m.Final[s] = 5 * m.LargestReward() * rng.NormFloat64()
			}
		}
		plan := mdp.Plan{Steps: m.EachStep(m.FirstActions(), h.Steps), Times: h.Times}
		for _, policy := range plan.Steps {
			for s := range policy {
				if first, end := m.Pairs(s); first < end {
					policy[s] = int32(first + rng.IntN(end-first))
				}
			}
		}
		want, err := m.ReturnsOver(t.Context(), plan, h, 1)
		if err != nil {
			t.Fatal(err)
		}
		if low, high := TrivialRange(m, h); max(low-floats.Min(want), floats.Max(want)-high) > 1e-10*m.LargestReward() {
			t.Fatalf("seed %d: the returns %v are not from %v to %v", seed, want, low, high)
		}
		var table record
		got, err := Request{Model: m, Plan: plan, Horizon: h, Threads: 1, Table: &table, AllowApproximation: true}.Run(&mdptest.Fuse{Context: t.Context(), Left: rng.IntN(20)})
		if err != nil {
			t.Fatal(err)
		}
		errs := make([]float64, len(want))
		if copy(errs, got.Errors) > 0 {
			cut++
		}
		for w := range want {
			if !(math.Abs(got.Returns[w]-want[w]) <= errs[w]+1e-10*m.LargestReward()) {
				t.Fatalf("seed %d: %v is not within %v of the return %v", seed, got.Returns[w], errs[w], want[w])
			}
		}
		for row, c := range table.choices {
			if step, s := row/m.NumStates(), row%m.NumStates(); c.Step != step || c.State != s || c.Pair != int(plan.Steps[step][s]) {
				t.Fatalf("seed %d: row %d is %+v", seed, row, c)
			}
		}
		if total := floats.Sum(table.visits); !(math.Abs(total-1) < 1e-9) {
			t.Fatalf("seed %d: the visits add up to %v", seed, total)
		}
	}
	if cut < 500 {
		t.Errorf("only %d evaluations were cut short", cut)
	}
}
