package trajectory_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"robustmdp/modelspec"
	"robustmdp/solver/mdp"
	"robustmdp/solver/rule"
	"robustmdp/solver/sim"
	"robustmdp/solver/trajectory"
)

func study(t *testing.T, name string, set map[string]string, settings trajectory.Settings) (*trajectory.Study, error) {
	t.Helper()
	in, err := modelspec.LoadExample(t.Context(), name, modelspec.Options{Set: set})
	if err != nil {
		t.Fatal(err)
	}
	return trajectory.New(t.Context(), in.Model, in.Epidemic, []rule.Policy{{Plan: mdp.Plan{Policy: in.Model.FirstActions()}}}, settings)
}

func column(s *trajectory.Study, name string) int {
	return slices.IndexFunc(s.Recorded, func(q trajectory.Quantity) bool { return q.Column == name })
}

// The generator is written from the paper's rates, with one more state that
// gathers the expected infections; its exponential is the exact answer.
func TestEpidemicMatchesTheMatrixExponential(t *testing.T) {
	const n, side = 5, 6
	const counter = side * side
	generator := mat.NewDense(counter+1, counter+1, nil)
	for s := range side {
		for i := range side - s {
			from := s*side + i
			move := func(to int, rate float64) {
				if rate > 0 {
					generator.Set(from, to, rate)
					generator.Set(from, from, generator.At(from, from)-rate)
				}
			}
			move(from-side+1, 1.1*float64(s*i)/n)
			move(from-side, 0.2*float64(s))
			move(from-1, 0.6*float64(i))
			move(from+side, 0.3*float64(n-s-i))
			generator.Set(from, counter, 1.1*float64(s*i)/n)
		}
	}
	s, err := study(t, "sir", nil, trajectory.Settings{Length: 6, Every: 1.5, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Average(t.Context(), 20_000, nil); err != nil {
		t.Fatal(err)
	}
	before := 0.0
	for point, time := range s.Times {
		var flow mat.Dense
		flow.Scale(time, generator)
		flow.Exp(mat.DenseCopyOf(&flow))
		law := flow.RawRowView(4*side + 1)
		want := map[string]float64{"cumulative_infections": law[counter], "new_infections": law[counter] - before}
		for state, p := range law[:counter] {
			want["S"] += p * float64(state/side)
			want["infected"] += p * float64(state%side)
		}
		for name, exact := range want {
			if c := s.Curves[0][column(s, name)]; math.Abs(c.Mean[point]-exact) > c.High[point]-c.Low[point] {
				t.Errorf("%s at time %v is %v to %v, want %v", name, time, c.Low[point], c.High[point], exact)
			}
		}
		before = law[counter]
	}
}

// With no waning, everyone who has left S was infected once: the onset, from E
// to I, is no second infection.
func TestLatentStageCountsEachInfectionOnce(t *testing.T) {
	s, err := study(t, "seir", map[string]string{"waning": "0", "population": "10"}, trajectory.Settings{Length: 60, Every: 20, Show: []string{"I + E"}})
	if err != nil {
		t.Fatal(err)
	}
	seen := 0.0
	for number := range 30 {
		run, err := s.Run(t.Context(), number)
		if err != nil {
			t.Fatal(err)
		}
		values := run.Paths[0].Values
		susceptible, infections := values[column(s, "S")], values[column(s, "cumulative_infections")]
		for point := range s.Times {
			if infections[point] != susceptible[0]-susceptible[point] || values[column(s, "E+I")][point] != values[column(s, "infected")][point] {
				t.Fatalf("run %d: infections %v, susceptible %v", number, infections, susceptible)
			}
			seen += infections[point]
		}
	}
	if seen == 0 {
		t.Error("nobody was infected")
	}
}

func TestSchedule(t *testing.T) {
	for _, c := range []struct {
		model         string
		length, every float64
		points        int
		last          float64
		fault         string
	}{
		{model: "sir", points: 21, last: 20},
		{model: "sir", length: 0.3, every: 0.1, points: 4, last: 0.3},
		{model: "sir", length: 5, points: 101, last: 5},
		{model: "sir", every: 3, points: 7, last: 18},
		{model: "sir", every: 50, points: 2, last: 50},
		{model: "covid", points: 21, last: 20},
		{model: "covid", length: 100, every: 25, points: 5, last: 100},
		{model: "covid", length: 2.5, fault: "whole numbers"},
		{model: "sir", length: 10, every: 3, fault: "no multiple"},
		{model: "sir", length: 1, every: 3, fault: "no multiple"},
		{model: "sir", every: 1e-300, fault: "points"},
		{model: "sir", length: math.Inf(1), fault: "points"},
		{model: "sir", length: sim.MaxSteps, fault: "the limit"},
	} {
		s, err := study(t, c.model, nil, trajectory.Settings{Length: c.length, Every: c.every})
		if err != nil || c.fault != "" {
			if err == nil || c.fault == "" || !strings.Contains(err.Error(), c.fault) {
				t.Errorf("%+v: error %v", c, err)
			}
		} else if len(s.Times) != c.points || s.Length != c.last {
			t.Errorf("%+v: times %v", c, s.Times)
		}
	}
}
