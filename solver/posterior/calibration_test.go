package posterior_test

import (
	"fmt"
	"math"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/posterior"
	"robustmdp/solver/risk"
)

// breakdown is a machine that wears in ten stages. Running it pays more than
// nursing it, but breaks it down 3% of the time, which makes nursing better.
func breakdown() *mdp.Model {
	const stages, broken = 10, 10
	states := make([][]mdptest.Action, stages+1)
	for s := range stages {
		next := (s + 1) % stages
		states[s] = []mdptest.Action{{Reward: 1, To: map[int]float64{s: 0.67, next: 0.3, broken: 0.03}}, {Reward: 0.7, To: map[int]float64{s: 0.7, next: 0.3}}}
	}
	states[broken] = []mdptest.Action{{Reward: -5, To: map[int]float64{broken: 0.8, 0: 0.2}}}
	return mdptest.Plain(0.9, states...)
}

// calibrate fits logs of a true model, and solves each under the default criterion. It gives
// the share in which the policy's true return is below the reported worst, and its mean
// true loss as a share of the optimum.
func calibrate(tb testing.TB, truth *mdp.Model, tries, logs int, closed bool) (below, loss float64) {
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	best, err := solver.Solve(tb.Context(), solver.Problem{Model: truth}, solver.Options{})
	must(err)
	for seed := range logs {
		var log posterior.Log
		for _, o := range sample(truth, tries, mdptest.Seeded(seed)) {
			must(log.Add(o))
		}
		p, err := log.Fit(posterior.Settings{Prior: posterior.DefaultPrior, Closed: closed, Discount: truth.Discount})
		must(err)
		m, err := p.Draw(tb.Context(), posterior.Training, 50, uint64(seed), 0)
		must(err)
		m.Initial = truth.Initial
		r, err := solver.Solve(tb.Context(), solver.Problem{Model: m, Risk: risk.Default}, solver.Options{Gap: 1e-3})
		must(err)
		earned := mdptest.Returns(truth, r.Plan.Policy)[0]
		if loss += (best.Objective - earned) / math.Abs(best.Objective); earned < r.Worst {
			below++
		}
	}
	return below / float64(logs), loss / float64(logs)
}

func TestARiskThatTheLogMissedIsSeldomWorseThanWorst(t *testing.T) {
	if below, _ := calibrate(t, breakdown(), 20, 40, false); below > 0.25 {
		t.Errorf("the truth is below the worst outcome in %.0f%% of the logs", 100*below)
	}
}

// In stock, a jump to a full shelf would be goods that nobody paid for.
func TestThinStockLogIsSeldomWorseThanWorst(t *testing.T) {
	if below, _ := calibrate(t, mdptest.Generate(t, "stock-8-1-1"), 5, 40, false); below > 0.35 {
		t.Errorf("the truth is below the worst outcome in %.0f%% of the logs", 100*below)
	}
}

func TestUnseenTransitionIsNoWindfall(t *testing.T) {
	for _, sense := range []mdp.Sense{mdp.Maximize, mdp.Minimize} {
		p := mustFit(t, posterior.Settings{Prior: posterior.DefaultPrior, Sense: sense},
			seen{From: "poor", Action: "stay", To: "poor", Reward: sense.Signed(1), Count: 3},
			seen{From: "rich", Action: "stay", To: "rich", Reward: sense.Signed(9), Count: 3})
		const drawCount = 4000
		meanFall := 0.0
		for _, o := range draw(t, p, posterior.Training, drawCount, 1, 1).Outcomes {
			if next, _ := o.Arcs(0); len(next) != 1 || o.Reward[0] > 1+1e-12 {
				t.Fatalf("poor leads to %v and pays %v", next, o.Reward[0])
			}
			meanFall += (9 - o.Reward[1]) / (9 - 1) / drawCount
		}
		// The chance that rich falls is Beta(1, 3 + 1), with mean 0.2 and standard deviation 0.163.
		if math.Abs(meanFall-0.2) > 4*0.163/math.Sqrt(drawCount) {
			t.Errorf("rich falls with mean probability %v; expected 0.2", meanFall)
		}
	}
}

func TestAnActionSeenOnceLosesToAKnownOneNearlyAsGood(t *testing.T) {
	p := mustFit(t, posterior.Settings{Prior: posterior.DefaultPrior},
		seen{From: "fine", Action: "new", To: "fine", Reward: 1, Count: 1},
		seen{From: "fine", Action: "old", To: "fine", Reward: 0.95, Count: 500},
		seen{From: "poor", Action: "old", To: "poor", Count: 40}, seen{From: "poor", Action: "old", To: "fine", Count: 10})
	r, err := solver.Solve(t.Context(), solver.Problem{Model: draw(t, p, posterior.Training, 50, 1, 1), Risk: risk.Criterion{Lambda: 1, Alpha: 0.9}}, solver.Options{})
	if err != nil || r.Policy[0].ActionID != "old" {
		t.Errorf("got %+v, %v", r, err)
	}
}

// BenchmarkCalibration gives the table in docs/fit.md.
func BenchmarkCalibration(b *testing.B) {
	for _, name := range []string{"breakdown", "lockdown-10", "garnet-15", "sir-4", "stock-8", "pest-10"} {
		truth := breakdown()
		if name != "breakdown" {
			truth = mdptest.Generate(b, name+"-1-1")
		}
		for _, tries := range []int{5, 20, 100} {
			for _, closed := range []bool{false, true} {
				b.Run(fmt.Sprintf("%s/%d/closed=%v", name, tries, closed), func(b *testing.B) {
					below, loss := calibrate(b, truth, tries, 40, closed)
					b.ReportMetric(100*below, "%below")
					b.ReportMetric(100*loss, "%loss")
				})
			}
		}
	}
}
