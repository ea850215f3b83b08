package learn_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/modelspec"
	"robustmdp/solver/learn"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

var methods = []learn.Method{learn.QLearning, learn.TwoStage, learn.ModelBased}

func sir(tb testing.TB) *modelspec.Input {
	in, err := modelspec.Load(tb.Context(), "sir", modelspec.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return in
}

func study(t *testing.T, s learn.Study) *learn.Report {
	t.Helper()
	report, err := s.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestMedianErrorsOnThePapersModel(t *testing.T) {
	for _, c := range []struct {
		options   learn.Options
		runs      int
		low, high float64
	}{
		{learn.Options{Method: learn.TwoStage}, 20, 0, 0.035},
		{learn.Options{Method: learn.ModelBased}, 20, 0, 0.007},
		// The authors' own settings give about 0.24 and 0.07.
		{learn.Authors(learn.QLearning), 7, 0.18, 0.30},
		{learn.Authors(learn.TwoStage), 7, 0.04, 0.10},
	} {
		c.options.Seed = 1
		if got := study(t, learn.Study{Model: sir(t).Model, Options: c.options, Runs: c.runs}).Error.Median; got < c.low || got > c.high {
			t.Errorf("%s: the median error is %v, want %v to %v", c.options.Method, got, c.low, c.high)
		}
	}
}

// On any model, each method closes in on the optimum that enumeration finds,
// and the loss that is reported is the policy's own.
func TestLearnersAgainstEnumeration(t *testing.T) {
	for seed := range 40 {
		m := mdptest.Model(mdptest.Seeded(seed), mdptest.Size{States: 5, Actions: 3, Outcomes: 1})
		m.Discount = min(m.Discount, 0.9)
		best, scale := mdptest.Optimum(m, risk.Criterion{}), m.LargestReward()/(1-m.Discount)
		for _, method := range methods {
			report := study(t, learn.Study{Model: m, Options: learn.Options{Method: method, Steps: 150_000}})
			run := report.Runs[0]
			if loss := best - mdptest.Returns(m, run.Policy)[0]; math.Abs(loss-run.Loss) > 1e-9*scale || loss > 0.02*scale {
				t.Errorf("seed %d, %s: the loss is %v and is reported as %v", seed, method, loss, run.Loss)
			}
			for pair, q := range run.Q {
				if math.Abs(q-report.Q[pair]) > 0.03*scale {
					t.Errorf("seed %d, %s: Q of pair %d is %v, want %v", seed, method, pair, q, report.Q[pair])
				}
			}
		}
	}
}

// spy records the states in which steps are taken.
type spy struct {
	learn.Environment
	states []int
}

func (s *spy) Step(state, action int, rng *rand.Rand) (int, float64) {
	s.states = append(s.states, state)
	return s.Environment.Step(state, action, rng)
}

func TestStagesKeepToTheirStatesAndTheBudget(t *testing.T) {
	in := sir(t)
	free := in.Epidemic.InfectionFree()
	if !slices.Equal(learn.AbsorbingSet(in.Model), free) {
		t.Error("the absorbing set of the graph is not I = 0")
	}
	for _, method := range methods {
		o, env := learn.Authors(method), &spy{Environment: learn.Simulate(in.Model, 0)}
		if o.Steps, o.FirstStage = 9001, 2500; method == learn.ModelBased {
			o = learn.Options{Steps: o.Steps}
		}
		r, err := learn.Run(t.Context(), learn.Problem{Environment: env, Discount: 0.99, Absorbing: free}, o)
		if err != nil || len(env.states) != 9001 || r.Steps != 9001 {
			t.Fatalf("%s took %d steps: %v", method, len(env.states), err)
		}
		for step, state := range env.states {
			if method == learn.TwoStage && free[state] != (step < 2500) {
				t.Fatalf("step %d is in state %s", step, in.Model.States.IDs[state])
			}
		}
	}
}

func TestThreadsAndCurvesChangeNothing(t *testing.T) {
	for _, method := range methods {
		s := learn.Study{Model: sir(t).Model, Options: learn.Options{Method: method, Steps: 20_003}, Runs: 4, Threads: 1}
		plain := study(t, s)
		s.Threads, s.Options.Points = 3, 10
		watched := study(t, s)
		for i, run := range watched.Runs {
			if !reflect.DeepEqual(run.Result, plain.Runs[i].Result) {
				t.Errorf("%s: run %d differs", method, i)
			}
		}
		if c := watched.Curve; len(c) != 11 || c[0].Steps != 0 || c[0].Error.Median != 1 || c[10] != (learn.Point{Steps: 20_003, Error: plain.Error}) {
			t.Errorf("%s: the curve is %v", method, c)
		}
	}
}

func TestTooFewStepsLeavePairsUnvisited(t *testing.T) {
	for _, method := range methods {
		run := study(t, learn.Study{Model: sir(t).Model, Options: learn.Options{Method: method, Steps: 5, Initial: learn.Interval{Low: 9, High: 9}}}).Runs[0]
		if run.Unvisited != 42-5 {
			t.Errorf("%s: %d pairs are unvisited", method, run.Unvisited)
		}
		for s, pair := range run.Policy {
			if run.Visits[pair] == 0 && run.Visits[2*s]+run.Visits[2*s+1] > 0 {
				t.Errorf("%s prefers an untried action in state %d", method, s)
			}
		}
	}
}

func TestZeroPairsAreLeftOutOfTheError(t *testing.T) {
	// State 0 pays 3 and leads to state 1, which pays nothing for ever.
	m := &mdp.Model{
		States: mdp.Labels{IDs: []string{"0", "1"}}, Actions: mdp.Labels{IDs: []string{"go"}},
		FirstPair: []int32{0, 1, 2}, PairAction: []int32{0, 0}, Initial: []float64{1, 0}, Discount: 1,
		Outcomes: []mdp.Outcome{{Weight: 1, FirstArc: []int32{0, 1, 2}, Next: []int32{1, 1}, Prob: []float64{1, 1}, Reward: []float64{3, 0}}},
	}
	o := learn.Options{Method: learn.QLearning, Steps: 2, StepSize: learn.StepSize{Constant: 0.25}}
	if r := study(t, learn.Study{Model: m, Options: o}); r.ZeroPairs != 1 || r.Error.Median != 0.75 {
		t.Errorf("%d pairs are left out, and the error is %v", r.ZeroPairs, r.Error.Median)
	}
}

// rooms has two states. Action 0 stays and action 1 changes rooms, both for
// free. Action 2 ends the game, for a prize that only room 1 pays.
type rooms struct{}

func (rooms) States() int { return 3 }

func (rooms) Actions(state int) int { return []int{3, 3, 0}[state] }

func (rooms) Step(state, action int, rng *rand.Rand) (int, float64) {
	if action == 2 {
		return 2, float64(state) * rng.Float64()
	}
	return state ^ action, 0
}

func TestAtDiscountOneThePolicyEarnsItsValue(t *testing.T) {
	for _, method := range methods {
		for seed := range uint64(5) {
			p := learn.Problem{Environment: rooms{}, Discount: 1, Absorbing: []bool{false, false, true}}
			if r, err := learn.Run(t.Context(), p, learn.Options{Method: method, Steps: 5000, Seed: seed}); err != nil || !slices.Equal(r.Actions, []int{1, 2, -1}) {
				t.Errorf("%s: %+v, %v", method, r, err)
			}
		}
	}
}

func TestACancelledRunKeepsWhatItLearned(t *testing.T) {
	for _, method := range methods {
		ctx, cancel := context.WithCancel(t.Context())
		o := learn.Options{Method: method, Steps: 1 << 40, Progress: func(int) { cancel() }}
		r, err := learn.Study{Model: sir(t).Model, Options: o, Runs: 3, Threads: 1}.Run(ctx)
		if err != nil || len(r.Runs) != 1 || r.Runs[0].Steps == 0 || r.Error.Median >= 1 {
			t.Errorf("%s: %v", method, err)
		}
	}
}

// broken is an environment with two states and a fixed answer.
type broken struct {
	next   int
	reward float64
}

func (broken) States() int                                { return 2 }
func (broken) Actions(int) int                            { return 1 }
func (b broken) Step(int, int, *rand.Rand) (int, float64) { return b.next, b.reward }

func TestFaults(t *testing.T) {
	check := func(err error, want string) {
		t.Helper()
		if !errors.Is(err, learn.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	run := func(env broken, o learn.Options) error {
		o.Steps = 100
		_, err := learn.Run(t.Context(), learn.Problem{Environment: env, Discount: 0.5, Absorbing: []bool{true, false}}, o)
		return err
	}
	for _, method := range methods {
		check(run(broken{next: 2}, learn.Options{Method: method}), "which is not a state")
		check(run(broken{reward: math.NaN()}, learn.Options{Method: method}), "finite")
	}
	check(run(broken{next: 1}, learn.Options{Method: learn.TwoStage}), "not closed")
	check(run(broken{}, learn.Options{Method: learn.TwoStage, FirstStage: 100}), "leaves none")
	check(run(broken{}, learn.Options{Epsilon: new(2.0)}), "epsilon")
	check(run(broken{}, learn.Options{Method: "sarsa"}), "no method")
	in := sir(t)
	set, _ := in.MarkStates([]string{"S=0"})
	_, err := learn.Study{Model: in.Model, Absorbing: set}.Run(t.Context())
	check(err, `leads from state "S=0,I=0" out to "S=1,I=0"`)
}

func BenchmarkSteps(b *testing.B) {
	in := sir(b)
	p := learn.Problem{Environment: learn.Simulate(in.Model, 0), Discount: in.Model.Discount, Absorbing: in.Epidemic.InfectionFree()}
	run := func(name string, o learn.Options) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := learn.Run(b.Context(), p, o); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N)*learn.DefaultSteps/1e6/b.Elapsed().Seconds(), "Msteps/s")
		})
	}
	for _, method := range methods {
		run(string(method), learn.Options{Method: method})
	}
	run("q-authors", learn.Authors(learn.QLearning))
	run("two-stage-authors", learn.Authors(learn.TwoStage))
}
