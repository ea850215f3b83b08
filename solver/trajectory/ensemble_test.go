package trajectory_test

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/modelspec"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
	"robustmdp/solver/trajectory"
)

const datedSpec = `
kind: compartments
start_date: 2024-01-01
horizon: 2024-03-24 # 84 days
population: 50000
discount_rate: 0
compartments: [S, I, R]
parameters: {beta: {uniform: [0.35, 0.5]}}
outcomes: {samples: 7}
random_walks: {drift: {sd: 0.1, every: 7}}
actions: {open: {mixing: 1, price: 0}, close: {mixing: 0.4, price: 1}}
transitions:
  - {from: S, to: I, rate: beta * exp(drift) * mixing * S * I / N, name: case}
  - {from: I, to: R, rate: I / 4}
cost: price
initial: {S: N - 50, I: 50}
decisions: {every: 7, from: 17.5}
observations:
  reported: {count: case, reporting: 0.5}
  survey: {value: S + I + R, every: 7, reporting: 0.001}
signals:
  recent: {observation: reported, window: 7}
  unused: {count: case, window: 3.3, delay: 0.4}
measures: {cases: {count: case}, everyone: {ever: S == 0}}
rule: {steps: [{if: recent >= 200, then: close}, {then: open}]}
`

func loadDatedSpec(t *testing.T) *modelspec.Input {
	t.Helper()
	path := filepath.Join(t.TempDir(), "spec.yaml")
	requireNoError(t, os.WriteFile(path, []byte(datedSpec), 0o600))
	input, err := modelspec.Load(t.Context(), path, modelspec.Options{})
	requireNoError(t, err)
	return input
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func averageRules(
	t *testing.T, m *population.Model, settings trajectory.Settings, runCount int, rules ...*rule.Rule,
) *trajectory.Study {
	t.Helper()
	var policies []rule.Policy
	for _, r := range rules {
		policies = append(policies, rule.Policy{Rule: r})
	}
	s, err := trajectory.New(t.Context(), nil, m, policies, settings)
	requireNoError(t, err)
	requireNoError(t, s.Average(t.Context(), runCount, nil))
	return s
}

func TestRecordingAndThreadsLeaveTheRunsAlone(t *testing.T) {
	const runCount = 300
	input := loadDatedSpec(t)
	reference := averageRules(t, input.Epidemic, trajectory.Settings{Threads: 1}, runCount, input.Rule)
	for _, settings := range []trajectory.Settings{
		{Threads: 3},
		{Every: 0.3},
		{Every: 12},
		{Show: []string{"R", "unused", "lag(unused, 14)", "cumulative(recent)", "time_under", "sin(40 * t) * I"}},
	} {
		s := averageRules(t, input.Epidemic, settings, runCount, rule.Always("close"), input.Rule)
		for _, name := range []string{"S", "cases", "return", "reported", "drift"} {
			for time := 0.0; time <= 84; time += 12 {
				actual := s.Curves[1][column(s, name)].At(int(math.Round(time / s.Every)))
				if expected := reference.Curves[0][column(reference, name)].At(int(time)); actual != expected {
					t.Errorf("with %+v, %s at time %g is %v, expected %v", settings, name, time, actual, expected)
				}
			}
		}
	}
}

func TestSingleRunsAreThoseOfTheMeans(t *testing.T) {
	input := loadDatedSpec(t)
	s := averageRules(t, input.Epidemic, trajectory.Settings{}, 2, input.Rule)
	totals := make([]float64, len(s.Times))
	for number := range 2 {
		run, err := s.Run(t.Context(), number)
		requireNoError(t, err)
		for point, value := range run.Paths[0].Values[column(s, "new_infections")] {
			totals[point] += value / 2
		}
	}
	if means := s.Curves[0][column(s, "new_infections")].Mean; !slices.Equal(totals, means) {
		t.Errorf("the single runs average %v, and the means are %v", totals, means)
	}
	if dates := []string{s.Dates[0], s.Dates[84]}; !slices.Equal(dates, []string{"2024-01-01", "2024-03-25"}) {
		t.Errorf("the first and last dates are %v", dates)
	}
}

func TestErrorsAllowForUnseenEvents(t *testing.T) {
	input := loadDatedSpec(t)
	s := averageRules(t, input.Epidemic, trajectory.Settings{}, 100, input.Rule)
	if never := s.Measures(0)[1]; never.Mean != 0 || never.Error < 0.03 || never.Error > 0.04 {
		t.Errorf(
			"an event in none of 100 runs has the probability %v ± %v, expected 0 ± about 0.035",
			never.Mean,
			never.Error,
		)
	}
	single := averageRules(t, input.Epidemic, trajectory.Settings{}, 1, input.Rule).Measures(0)[0]
	if text, err := single.MarshalJSON(); err != nil || !strings.Contains(string(text), `"error":null`) {
		t.Errorf("one run gives %s, with the error %v", text, err)
	}
}

func TestForecastHasTheQuantilesOfEachReport(t *testing.T) {
	input := loadDatedSpec(t)
	outcomes := slices.Clone(input.Epidemic.Outcomes)
	for i := range outcomes {
		outcomes[i].Start = &population.State{
			Time: 10, Cells: []float64{49000, 0, 1000}, Walks: []float64{0}, Counts: map[string]float64{"case": 950},
		}
	}
	forecast := func(threads int) *trajectory.Forecast {
		policies, settings := []rule.Policy{
			{Rule: rule.Always("open")},
		}, trajectory.Settings{
			Length:  22,
			Threads: threads,
		}
		s, err := trajectory.New(t.Context(), nil, input.Epidemic.With(outcomes), policies, settings)
		requireNoError(t, err)
		f, err := s.Forecast(t.Context(), 20_000, nil)
		requireNoError(t, err)
		return f
	}
	f := forecast(1)
	if !reflect.DeepEqual(f, forecast(3)) {
		t.Error("the forecast depends on the threads")
	}
	if date := f.ReferenceDate.Format(time.DateOnly); date != "2024-01-10" || len(f.Targets) != 12+2 {
		t.Fatalf("the reference date is %s, with %d targets", date, len(f.Targets))
	}
	for i, expected := range map[int]struct {
		horizon int
		date    string
	}{0: {1, "2024-01-11"}, 11: {12, "2024-01-22"}, 12: {1, "2024-01-14"}, 13: {2, "2024-01-21"}} {
		if target := f.Targets[i]; target.Horizon != expected.horizon ||
			target.EndDate.Format(time.DateOnly) != expected.date {
			t.Errorf("target %d is %+v, expected %+v", i, target, expected)
		}
	}
	noise := distuv.Poisson{Lambda: 50}
	for k, p := range trajectory.ForecastProbabilities {
		if q := f.Targets[13].Quantiles[k]; noise.CDF(q+1) < p || noise.CDF(q-2) > p {
			t.Errorf("the quantile at %g of a Poisson count with mean 50 is %g", p, q)
		}
	}
}
