package rulesearch_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"robustmdp/solver"
	"robustmdp/solver/rule"
	"robustmdp/solver/rulesearch"
)

func TestSearchCasesHoldForSeveralSeeds(t *testing.T) {
	skipIfShort(t)
	for _, c := range []struct {
		name      string
		changes   []string
		seedCount uint64
		expected  float64
	}{
		{"rare-outbreak", nil, 2, 364},
		{"rare-outbreak", []string{"0.002", "0.001"}, 3, 364},
		{"rare-outbreak", []string{"0.002", "0.001", "[0, 364]", "{from: 0, to: 364, step: 182}"}, 1, 364},
		{"small-limit", nil, 3, 364},
		{"cvar-noise", nil, 2, 0},
	} {
		p := loadProblem(t, readCase(c.name), c.changes...)
		for seed := range c.seedCount {
			r := solveProblem(t, p, solver.Options{Seed: seed})
			if r.Status != solver.Sampled || r.Thresholds["days"] != c.expected {
				t.Errorf("%s %v, seed %d: %s with %v", c.name, c.changes, seed, r.Status, r.Thresholds)
			}
		}
	}
}

func TestLimitsAreDecidedOnlyWithConfidence(t *testing.T) {
	for expected, changes := range map[solver.Status][]string{
		solver.Undecided:  {"outbreak: 0.001", "outbreak: 0", "[0, 364]", "364"},
		solver.Infeasible: {"0.002", "0.5", "[0, 364]", "[0, 7]"},
	} {
		p := loadProblem(t, readCase("small-limit"), changes...)
		if r := solveProblem(t, p, solver.Options{Runs: 500}); r.Status != expected {
			t.Errorf("the status is %s, expected %s", r.Status, expected)
		}
	}
}

func TestSharedHistoriesChangeNoScore(t *testing.T) {
	for _, condition := range []string{
		"seen >= on or (under(close) and seen >= off)",
		`"seen * (on - 400) / (off - 500) > (under(close) ? off : 100)"`,
		"abs(seen - on) < off and not (floor(on / 300) == 2)",
	} {
		p := loadProblem(t, townSpec, "seen >= on or (under(close) and seen >= off)", condition)
		search := must(rulesearch.New(t.Context(), p.Epidemic, p.Rule, rulesearch.Options{}))
		together, alone, err := search.ScoreCandidates(t.Context(), 7)
		if err != nil || !slices.Equal(together, alone) || slices.Min(alone) == slices.Max(alone) {
			t.Errorf("%s: error %v; the costs are\n%v together, and\n%v alone", condition, err, together, alone)
		}
	}
}

func TestSearchMatchesEnumerationUnderConstraints(t *testing.T) {
	skipIfShort(t)
	p := loadProblem(t, townSpec, "  steps:", "  constraints: [off <= on]\n  steps:")
	r := solveProblem(t, p, solver.Options{})
	rules := []*rule.Rule{r.Rule}
	for on := 50.0; on <= 1150; on += 100 {
		for off := 50.0; off <= on; off += 100 {
			rules = append(rules, p.Rule.With(map[string]float64{"on": on, "off": off}))
		}
	}
	if r.Rules != len(rules)-1 || r.Thresholds["off"] > r.Thresholds["on"] {
		t.Errorf("%v of %d candidates, expected one of %d", r.Thresholds, r.Rules, len(rules)-1)
	}
	figures := must(rule.Evaluate(t.Context(), p.Epidemic, p.Risk, rule.Options{Runs: 30, Seed: 9}, rules...))
	for i, f := range figures[1:] {
		if d := f.Difference; d.Objective+d.Error < -0.005*r.Objective {
			t.Errorf("%v is better than %v by %g ± %g", rules[i+1].Values(), r.Thresholds, -d.Objective, d.Error)
		}
	}
}

func TestResultDependsOnSeedAndNotOnThreads(t *testing.T) {
	p := loadProblem(t, townSpec, "horizon: 80", "horizon: 20")
	one := solveProblem(t, p, solver.Options{Runs: 20, Threads: 1}).Evaluation()
	three := solveProblem(t, p, solver.Options{Runs: 20, Threads: 3}).Evaluation()
	other := solveProblem(t, p, solver.Options{Runs: 20, Seed: 9})
	if !reflect.DeepEqual(one, three) || one.Objective == other.Objective {
		t.Errorf("%v on one thread, %v on three, and %v with another seed",
			one.Objective, three.Objective, other.Objective)
	}
}

func TestTimeoutReturnsOnlyComparedRules(t *testing.T) {
	p, o := loadProblem(t, townSpec), solver.Options{TimeLimit: time.Nanosecond}
	_, err := solver.Solve(t.Context(), p, o)
	if !errors.Is(err, rulesearch.ErrNothingCompared) || errors.Is(err, solver.ErrInvalid) {
		t.Errorf("with nothing compared, the error is %v", err)
	}
	o.Starts = []solver.Policy{{Name: "open", Rule: rule.Always("open")}, {Name: "close", Rule: rule.Always("close")}}
	if r := must(solver.Solve(t.Context(), p, o)); r.Status != solver.TimeLimit || r.GivenPolicy != "close" {
		t.Errorf("the status is %s, with the policy %q", r.Status, r.GivenPolicy)
	}
}

func TestOneRunGivesNoError(t *testing.T) {
	p := loadProblem(t, townSpec)
	f := must(rule.Evaluate(t.Context(), p.Epidemic, p.Risk, rule.Options{Runs: 1}, rule.Always("open")))[0]
	if !math.IsNaN(f.Error) || !math.IsNaN(f.Cost.Error) || f.Runs != 20 {
		t.Errorf("%d runs give the errors %v and %v", f.Runs, f.Error, f.Cost.Error)
	}
}

func TestRegretIsZeroWhereOneCandidateSuitsEveryOutcome(t *testing.T) {
	p := loadProblem(t, townSpec, "price: 0.02", "price: 50", "{from: 50, to: 1150, step: 100}", "[50, 500, 1e9]")
	p.Rule, p.Objective = p.Rule.With(map[string]float64{"off": 1150}), solver.Regret
	if r := solveProblem(t, p, solver.Options{Runs: 20}); r.Thresholds["on"] != 1e9 || r.Objective != 0 {
		t.Errorf("%v has the regret %v", r.Thresholds, r.Objective)
	}
}

func TestContinuousThresholdFindsKnownOptimum(t *testing.T) {
	skipIfShort(t)
	for expected, changes := range map[float64][]string{
		10:    nil,
		12.89: {"to: 5000}", "to: 5000, scale: log}", "rule:", "require: {closed: 20.5}\nrule:"},
	} {
		r := solveProblem(t, loadProblem(t, timerSpec, changes...), solver.Options{})
		if days := r.Thresholds["days"]; math.Abs(r.Objective/expected-1) > 0.005 || days != math.Round(days) {
			t.Errorf("%v days cost %v, expected a whole number that costs %v", days, r.Objective, expected)
		}
	}
}

func TestInvalidThresholdsAreRefused(t *testing.T) {
	for expected, changes := range map[string][]string{
		"down to":        {"{from: 1, to: 5000}", "{from: 9, to: 1}"},
		"log scale":      {"{from: 1, to: 5000}", "{from: 0, to: 9, scale: log}"},
		"unknown scale":  {"{from: 1, to: 5000}", "{from: 1, to: 9, scale: ln}"},
		"no candidate":   {"  steps:", "  constraints: [days < 0]\n  steps:"},
		"only threshold": {"  steps:", "  constraints: [days < t]\n  steps:"},
	} {
		if _, err := tryLoad(t, timerSpec, changes...); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%v: the error is %v, expected %q", changes, err, expected)
		}
	}
}
