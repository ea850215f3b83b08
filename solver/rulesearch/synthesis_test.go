package rulesearch_test

import (
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"robustmdp/solver"
	"robustmdp/solver/rule"
	"robustmdp/solver/rulesearch"
)

func synthesizeRule(t *testing.T, p solver.Problem, so rulesearch.SynthesisOptions, threads int) *rulesearch.Found {
	t.Helper()
	options := rulesearch.Options{Runs: 50, Effort: 0.05, Threads: threads}
	found, _, err := rulesearch.Synthesize(t.Context(), t.Context(), p.Epidemic, p.Rule, p.Risk, so, options)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestSynthesisBeatsListedRuleOnAnyThreads(t *testing.T) {
	skipIfShort(t)
	p := loadProblem(t, townSpec)
	so := rulesearch.SynthesisOptions{Signal: "seen", Features: []rule.Feature{rule.LevelFeature, rule.TrendFeature}}
	one, three := synthesizeRule(t, p, so, 1), synthesizeRule(t, p, so, 3)
	if !reflect.DeepEqual(one.Rule.Values(), three.Rule.Values()) {
		t.Errorf("%v on one thread, and %v on three", one.Rule.Values(), three.Rule.Values())
	}
	if own := one.Synthesis.SpecRule; one.Figures.Objective > own.Objective+own.ObjectiveError {
		t.Errorf("the synthesised rule costs %v, and the listed one %v", one.Figures.Objective, own.Objective)
	}
}

func TestUninformativeFeatureIsNotKept(t *testing.T) {
	skipIfShort(t)
	p := loadProblem(t, townSpec)
	p.Rule = nil
	s := synthesizeRule(t, p, rulesearch.SynthesisOptions{Signal: "constant"}, 0).Synthesis
	if len(s.Results) != 2 || s.Results[1].Kept || s.Form.Reads(rule.TrendFeature) {
		t.Errorf("the results are %+v", s.Results)
	}
}

func TestStagedSignalsAreWhereTheWrittenRuleSwitches(t *testing.T) {
	staged := &rule.Staged{
		Signal: "s", Features: rule.Features, Base: "open", Offset: 1, Lag: 7, CumulativeUnit: 100,
		CalendarStart: 10, CalendarEnd: 90,
		Stages: []rule.Stage{
			{Action: "stay home", Prefix: "x", Enter: 50, Leave: 20, Trend: -2, Cumulative: 0.1, Calendar: 1},
		},
	}
	r, at := must(staged.BuildRule()), rule.Situation{Trend: 0.2, Total: 300, Time: 95}
	enter, leave := staged.ComputeSignals(0, at)
	for inForce, boundary := range []float64{enter, leave} {
		for expected, signal := range []float64{0.999 * boundary, 1.001 * boundary} {
			values := r.Values()
			values["s"], values["lag(s, 7)"] = signal, (1+signal)/math.Exp(at.Trend)-1
			values["cumulative(s)"], values["t"], values["under(stay home)"] = at.Total, at.Time, float64(inForce)
			if r.Steps[0].If.Value(func(name string) float64 { return values[name] }) != float64(expected) {
				t.Errorf("%s is not %d at %v", r.Steps[0].If.Text, expected, values)
			}
		}
	}
}

func TestInvalidSynthesisIsRefused(t *testing.T) {
	p := loadProblem(t, townSpec)
	for expected, so := range map[string]rulesearch.SynthesisOptions{
		"unknown signal":  {Signal: "sen"},
		"unknown level":   {Signal: "seen", Levels: []string{"open", "shut"}},
		"two levels":      {Signal: "seen", Levels: []string{"open"}},
		"unknown feature": {Signal: "seen", Features: []rule.Feature{"level", "slope"}},
		"must be level":   {Signal: "seen", Features: []rule.Feature{"trend"}},
		"cumulative":      {Signal: "constant", Features: []rule.Feature{"level", "cumulative"}},
	} {
		p.Synthesis = &so
		_, err := solver.Solve(t.Context(), p, solver.Options{})
		if !errors.Is(err, solver.ErrInvalid) || !strings.Contains(err.Error(), expected) {
			t.Errorf("%+v: the error is %v, expected %q", so, err, expected)
		}
	}
}

func TestRecommendationFollowsTheRule(t *testing.T) {
	p := loadProblem(t, timerSpec, "{from: 1, to: 5000}", "12", "every: 1}", "every: 1, from: 10}")
	actual := must(rule.Recommend(t.Context(), p.Epidemic, p.Rule, rule.Options{}))
	if actual.Action != "close" || actual.Probability != 1 || actual.Current != "open" || actual.Signals["t"] != 10 ||
		actual.OutlookTime != 14 || actual.Outlook["open"] != 1 {
		t.Errorf("got %+v", actual)
	}
}
