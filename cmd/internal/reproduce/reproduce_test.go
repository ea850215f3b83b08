package reproduce

import (
	"context"
	"errors"
	"strings"
	"testing"

	"robustmdp/modelspec"
	"robustmdp/solver/learn"
	"robustmdp/solver/risk"
)

func TestRaceNeedsAClearLead(t *testing.T) {
	plain := learn.Spread{Median: 0.2, Low: 0.15, High: 0.3}
	for staged, want := range map[learn.Spread]string{
		{Median: 0.05, Low: 0.04, High: 0.1}: inKind,
		{Median: 0.1, Low: 0.04, High: 0.2}:  differs,
		{Median: 0.5, Low: 0.4, High: 0.6}:   differs,
	} {
		if got := judgeRace(plain, staged); got.Finding != want {
			t.Errorf("%v against %v: %s, want %s", staged, plain, got.Finding, want)
		}
	}
}

func settings(t *testing.T, names ...string) Settings {
	t.Helper()
	in, err := modelspec.LoadExample(t.Context(), "covid", modelspec.Options{})
	items, errNames := Select(names)
	if err := errors.Join(err, errNames); err != nil {
		t.Fatal(err)
	}
	return Settings{Items: items, Covid: in, Risk: risk.Default, Seeds: 1}
}

// Closing in state 0 pays a little more in one outcome, which alone would choose it.
func TestOneOutcomeCanMislead(t *testing.T) {
	s := settings(t, "outcomes")
	s.Covid.Model.Outcomes[2].Reward[0] = 0.01
	verdicts, files, err := Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(verdicts[0].Why, "For 1 of the 10 outcomes") || !strings.Contains(string(files["outcomes.csv"]), "outcome 2,0 5 6 7 8 9,") {
		t.Errorf("%s\n%s", verdicts[0].Why, files["outcomes.csv"])
	}
}

func TestInterruptedWorkIsNotJudged(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := settings(t, "table4", "figure1")
	s.Progress = func(item string) {
		if item == "figure1" {
			cancel()
		}
	}
	if verdicts, _, err := Run(ctx, s); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %v", verdicts, err)
	}
}
