package main

import (
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"robustmdp/modelspec"
)

func proven(objective, seconds float64) *result {
	return &result{Status: "optimal", Objective: objective, Bound: objective, Seconds: seconds}
}

func TestAgree(t *testing.T) {
	open := func(objective, bound float64) *result { return &result{Objective: objective, Bound: bound} }
	for name, c := range map[string]struct {
		row   row
		agree bool
	}{
		"within the gap":     {row{ours: proven(10, 1), baseline: proven(10.00001, 1)}, true},
		"peer is better":     {row{ours: proven(10, 1), highs: proven(10.001, 1)}, false},
		"peer is worse":      {row{ours: proven(10, 1), baseline: proven(9.999, 1)}, false},
		"intervals overlap":  {row{ours: open(10, 11), baseline: open(9, 12)}, true},
		"intervals disjoint": {row{ours: open(10, 11), oneThread: open(8, 9)}, false},
		"costs":              {row{ours: &result{Sense: "min", Objective: 10, Bound: 9}, highs: open(12, 8)}, true},
		"same values":        {row{ours: proven(5, 1), quantecon: open(5, 0)}, true},
		"other values":       {row{ours: proven(5, 1), quantecon: open(5.001, 0)}, false},
	} {
		if err := c.row.agree(); (err == nil) != c.agree {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestMarkdownMarksRatiosOfUnfinishedPeers(t *testing.T) {
	got := markdown([]row{
		{model: "a", ours: proven(1, 1), oneThread: proven(1, 2), baseline: proven(1, 4)},
		{model: "b", ours: proven(1, 1), oneThread: proven(1, 2), baseline: &result{Status: "time_limit", Objective: 1, Bound: 1.5, Seconds: 16}},
	})
	for _, want := range []string{"| 4 | 4.00× | 2.00× |", "| > 16 | > 16.00× | > 8.00× | 1 | 50% |", "| 2.00× |  | > 8.00× | > 4.00× |"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
	if strings.Contains(got, "HiGHS") {
		t.Errorf("an absent peer has a column:\n%s", got)
	}
}

func TestRunRateExcludesTheCostOfStartingUp(t *testing.T) {
	const outcomes, runsPerSecond = 200, 100_000
	rate, err := measureRunRate(3, func(runsPerOutcome int) (runCost, error) {
		runs := outcomes * runsPerOutcome
		return runCost{runs, 5*time.Second + time.Duration(runs)*time.Second/runsPerSecond}, nil
	})
	if err != nil || math.Round(rate) != runsPerSecond {
		t.Errorf("measureRunRate = %v, %v; expected %v", rate, err, runsPerSecond)
	}
	if _, err := measureRunRate(1, func(int) (runCost, error) { return runCost{}, nil }); err == nil {
		t.Error("a model that is not simulated has a rate")
	}
}

func TestWrittenModelsLoad(t *testing.T) {
	dir := t.TempDir()
	if err := writeModels(t.Context(), dir, []string{"stock-4-3-1"}); err != nil {
		t.Fatal(err)
	}
	in, err := modelspec.Load(t.Context(), filepath.Join(dir, "stock-4-3-1"), modelspec.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if m := in.Model; m.NumStates() != 5 || len(m.Outcomes) != 3 || m.Discount != 0.9 {
		t.Errorf("got %d states, %d outcomes and discount %v", m.NumStates(), len(m.Outcomes), m.Discount)
	}
}
