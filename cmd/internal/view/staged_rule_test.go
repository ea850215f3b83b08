package view

import (
	"math"
	"testing"

	"robustmdp/solver/rule"
)

// The table's thresholds must give the decisions of the ordinary rule that is written to a file.
func TestStagedThresholdsAgreeWithTheBuiltRule(t *testing.T) {
	form := &rule.Staged{
		Signal: "weekly_admissions", Features: rule.Features, Base: "open",
		Stages: []rule.Stage{{
			Action: "lockdown", Prefix: "lockdown", Enter: 400, Leave: 240, Trend: -1.1, Cumulative: 0.2, Calendar: 0.6,
		}},
		Offset: 1, Lag: 7, CumulativeUnit: 1000, CalendarEnd: 290,
	}
	built, err := form.BuildRule()
	if err != nil {
		t.Fatal(err)
	}
	staged, steps := stagedRule{Subject: loadSubject(t, "city"), form: form}, simplifySteps(built)
	at := rule.Situation{Trend: 0.2, Total: 2500, Time: 100}
	enter, leave := staged.computeThresholds(0, at)
	for _, c := range []struct {
		signal, inForce float64
		expected        string
	}{{enter, 0, "lockdown"}, {enter - 1, 0, "open"}, {leave, 1, "lockdown"}, {leave - 1, 1, "open"}} {
		values := built.Values()
		values[form.Signal], values[form.FormatLagged()] = c.signal, (1+c.signal)/math.Exp(at.Trend)-1
		values[form.FormatTotal()], values["t"], values["under(lockdown)"] = at.Total, at.Time, c.inForce
		if action := selectAction(steps, values); action != c.expected {
			t.Errorf("signal %v, in force %v: got %s, expected %s", c.signal, c.inForce, action, c.expected)
		}
	}
}
