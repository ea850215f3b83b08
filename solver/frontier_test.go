package solver

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// enumeratedBreaks walks along λ over every policy's line: from the best one, to
// whichever overtakes it first. Lines that never lead by slack do not count.
func enumeratedBreaks(m *mdp.Model, alpha float64, all [][]float64, slack float64) []float64 {
	measure := risk.Criterion{Alpha: alpha}.Over(m.Weights())
	var lines []risk.Summary
	for _, returns := range all {
		lines = append(lines, measure.Summarize(returns))
	}
	breaks, now := []float64{0}, risk.Summary{Mean: math.Inf(-1)}
	for _, l := range lines {
		if l.Mean > now.Mean+slack || l.Mean > now.Mean-slack && l.CVaR > now.CVaR {
			now = l
		}
	}
	for {
		first, next := 2.0, now
		for _, l := range lines {
			lost, gained := now.Mean-l.Mean, l.CVaR-now.CVaR
			if at := lost / (lost + gained); gained > slack && (at < first-1e-12 || at < first+1e-12 && l.CVaR > next.CVaR) {
				first, next = at, l
			}
		}
		if first > 1 {
			return breaks
		}
		breaks, now = append(breaks, first), next
	}
}

func TestFrontierAgreesWithEnumeration(t *testing.T) {
	most := 0
	for seed := range 300 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := mdptest.Seeded(seed)
			m := mdptest.Model(rng, mdptest.Size{States: 6, Actions: 3, Outcomes: 8})
			c, all := mdptest.Criterion(rng), everyReturn(m)
			pieces, err := Frontier(t.Context(), Problem{Model: m, Risk: c}, Options{Threads: 1 + seed%3})
			if err != nil {
				t.Fatal(err)
			}
			want := enumeratedBreaks(m, c.Alpha, all, mdptest.Rounding(m))
			if most = max(most, len(pieces)); len(pieces) != len(want) {
				t.Fatalf("%d pieces, want breaks at %v", len(pieces), want)
			}
			for i, r := range pieces {
				checkCell(t, m, r, all)
				middle := risk.Criterion{Lambda: (want[i] + append(want, 1)[i+1]) / 2, Alpha: c.Alpha}
				lead := bestOf(m, middle, all) - mdptest.Objective(m, middle, r.Plan.Policy)
				if r.Status != Optimal || r.Alpha != c.Alpha || math.Abs(r.Lambda-want[i]) > 1e-7 || lead > mdptest.Rounding(m) {
					t.Errorf("piece %d is %s from %v and %v behind; want it from %v", i, r.Status, r.Lambda, lead, want[i])
				}
			}
		})
	}
	if most < 4 {
		t.Errorf("no frontier had more than %d pieces, so the test shows little", most)
	}
}

// choiceModel has one decision, whose actions have the given means and worst cases.
func choiceModel(means, worst []float64) *mdp.Model {
	m := &mdp.Model{States: mdp.Labels{IDs: []string{"s"}}, FirstPair: []int32{0, int32(len(means))}, Initial: []float64{1}}
	bad := mdp.Outcome{ID: "bad", Weight: 0.5, FirstArc: []int32{0}, Reward: worst}
	var lucky []float64
	for a := range means {
		m.Actions.IDs, m.PairAction = append(m.Actions.IDs, strconv.Itoa(a)), append(m.PairAction, int32(a))
		bad.FirstArc, bad.Next, bad.Prob = append(bad.FirstArc, int32(a+1)), append(bad.Next, 0), append(bad.Prob, 1)
		lucky = append(lucky, 2*means[a]-worst[a])
	}
	good := bad
	good.ID, good.Reward = "good", lucky
	m.Outcomes = []mdp.Outcome{bad, good}
	return m
}

func TestFrontierFindsANarrowPiece(t *testing.T) {
	// 10 − 10λ and 5 cross at λ = ½, and 7.5 + lead − 5λ is above both within lead/5 of it.
	for _, lead := range []float64{1e-2, 1e-5, 1e-8, 1e-11} {
		m := choiceModel([]float64{10, 5, 7.5 + lead}, []float64{0, 5, 2.5 + lead})
		pieces, err := Frontier(t.Context(), Problem{Model: m, Risk: risk.Criterion{Alpha: 0.5}}, Options{})
		if err != nil || len(pieces) != 3 {
			t.Fatalf("lead %v: %d pieces: %v", lead, len(pieces), err)
		}
		for i, want := range []float64{0, 0.5 - lead/5, 0.5 + lead/5} {
			if r := pieces[i]; math.Abs(r.Lambda-want) > 1e-14 || r.Policy[0].ActionID != "021"[i:i+1] {
				t.Errorf("lead %v: piece %d takes %s from %v, want from %v", lead, i, r.Policy[0].ActionID, r.Lambda, want)
			}
		}
	}
}

func TestFrontierCutShortClaimsNothingFalse(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for seed := range 60 {
		m := mdptest.Model(mdptest.Seeded(seed), mdptest.Size{States: 5, Actions: 3, Outcomes: 6})
		pieces, err := Frontier(ctx, Problem{Model: m, Risk: risk.Default}, Options{})
		if err != nil || len(pieces) == 0 {
			t.Fatalf("seed %d: %d pieces: %v", seed, len(pieces), err)
		}
		all, last := everyReturn(m), pieces[len(pieces)-1]
		for _, r := range pieces {
			checkCell(t, m, r, all)
		}
		end := risk.Criterion{Lambda: 1, Alpha: last.Alpha}
		if best := bestOf(m, end, all); last.Status == Optimal && mdptest.Gap(mdptest.Objective(m, end, last.Plan.Policy), best, m.LargestReward()) > DefaultGap {
			t.Errorf("seed %d: the last piece is called optimal, but is not at its end", seed)
		}
	}
}

func TestFrontierRefusesWhatIsNotConvex(t *testing.T) {
	p := Problem{Model: choiceModel([]float64{10, 5}, []float64{0, 5}), Risk: risk.Default}
	if _, err := Frontier(t.Context(), p, Options{Method: Rectangular}); !errors.Is(err, ErrInvalid) {
		t.Errorf("rectangular gave %v", err)
	}
	p.Horizon = 3
	if _, err := Frontier(t.Context(), p, Options{Method: CoordinateAscent}); !errors.Is(err, ErrInvalid) {
		t.Errorf("coordinate ascent gave %v", err)
	}
}

func ExampleFrontier() {
	// A gamble pays 0 or 20, and a sure thing 6.
	m := choiceModel([]float64{10, 6}, []float64{0, 6})
	pieces, err := Frontier(context.Background(), Problem{Model: m, Risk: risk.Criterion{Alpha: 0.5}}, Options{})
	if err != nil {
		panic(err)
	}
	for _, r := range pieces {
		fmt.Printf("from lambda %.1f: mean %v, CVaR %v\n", r.Lambda, r.Mean, r.CVaR)
	}
	// Output:
	// from lambda 0.0: mean 10, CVaR 0
	// from lambda 0.4: mean 6, CVaR 6
}

func BenchmarkFrontier(b *testing.B) {
	p := Problem{Model: sweepModel(b, "lockdown-16-50-1"), Risk: risk.Criterion{Alpha: 0.8}}
	for b.Loop() {
		if _, err := Frontier(b.Context(), p, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
