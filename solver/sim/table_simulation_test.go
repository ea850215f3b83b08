package sim

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
)

var (
	small      = mdptest.Size{States: 5, Actions: 3, Outcomes: 3}
	discounted = Measure{Read: func(l *Leg) float64 { return l.Discounted }, Cumulative: true}
)

// everyKind gives a deterministic, a mixed and a per-step plan.
func everyKind(rng *rand.Rand, m *mdp.Model, steps int) []mdp.Plan {
	policy := func() mdp.Policy {
		policy := m.FirstActions()
		for s := range policy {
			if first, end := m.Pairs(s); first < end {
				policy[s] += int32(rng.IntN(end - first))
			}
		}
		return policy
	}
	plans := []mdp.Plan{{Policy: policy()}, {Mixed: make([]float64, m.NumPairs())}, {}}
	for _, share := range []float64{0.25, 0.75} {
		for _, pair := range policy() {
			if pair != mdp.NoPair {
				plans[1].Mixed[pair] += share
			}
		}
	}
	for range steps {
		plans[2].Steps = append(plans[2].Steps, policy())
	}
	return plans
}

func stateNumbers(m *mdp.Model) []float64 {
	numbers := make([]float64, m.NumStates())
	for s := range numbers {
		numbers[s] = float64(s)
	}
	return numbers
}

// expected pushes the distribution forward, and gives the exact mean state,
// total rise and discounted reward after some steps.
func expected(m *mdp.Model, plan mdp.Plan, steps int) (want [3]float64) {
	for _, o := range m.Outcomes {
		now := slices.Clone(m.Initial)
		for step := range steps {
			then := make([]float64, len(now))
			for s, mass := range now {
				if m.Terminal(s) {
					then[s] += mass
				}
				for pair, share := range plan.Choices(m, step, s) {
					want[2] += o.Weight * mass * share * o.Reward[pair] * math.Pow(m.Discount, float64(step))
					next, prob := o.Arcs(pair)
					for i, to := range next {
						then[to] += mass * share * prob[i]
						want[1] += o.Weight * mass * share * prob[i] * float64(max(0, int(to)-s))
					}
				}
			}
			now = then
		}
		for s, mass := range now {
			want[0] += o.Weight * mass * float64(s)
		}
	}
	return want
}

func simulation(t testing.TB, m *mdp.Model, plans []mdp.Plan, clock Clock) *Simulation {
	t.Helper()
	numbers := stateNumbers(m)
	s, err := New(m, plans, []Measure{Level(numbers), Rise(numbers).Total(), discounted}, clock, 7)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func means(t testing.TB, s *Simulation, runs, threads int) *Means {
	t.Helper()
	result, err := s.Means(t.Context(), runs, threads, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestMeansMatchExactExpectations(t *testing.T) {
	const runs, legs, stride = 3000, 3, 2
	var inside, intervals float64
	for seed := range 80 {
		rng := mdptest.Seeded(seed)
		m := mdptest.Model(rng, small)
		plans := everyKind(rng, m, legs*stride)
		s := simulation(t, m, plans, Clock{Legs: legs, Stride: stride})
		s.seed = uint64(seed)
		got := means(t, s, runs, 1)
		for p, plan := range plans {
			for point := range legs + 1 {
				for i, want := range expected(m, plan, point*stride) {
					curve := got.Curves[p][i]
					miss, half := math.Abs(curve.Mean[point]-want), curve.High[point]-curve.Mean[point]
					// An event too rare to be seen adds nothing to the interval.
					unseen := []float64{float64(small.States), float64(small.States), m.LargestReward()}[i] * 5 / runs
					if miss > 2.5*half+unseen {
						t.Fatalf("seed %d, plan %d, measure %d, point %d: mean %v ± %v, want %v", seed, p, i, point, curve.Mean[point], half, want)
					}
					if half > unseen {
						intervals++
						if miss <= half {
							inside++
						}
					}
				}
			}
		}
	}
	if share := inside / intervals; share < 0.92 || share > 0.98 {
		t.Errorf("%.3f of %v intervals hold the exact mean, want about %v", share, intervals, Confidence)
	}
}

func direction(from, to int) int { return cmp.Compare(from, to) }

// In continuous time the discounted total must still tend to the return.
func TestContinuousClockKeepsTheReturn(t *testing.T) {
	for seed := range 30 {
		m := mdptest.Model(mdptest.Seeded(seed), small)
		m.Discount = min(max(m.Discount, 0.1), 0.8)
		plan := mdp.Plan{Policy: m.FirstActions()}
		curve := means(t, simulation(t, m, []mdp.Plan{plan}, Clock{Legs: 2, Stride: 40.5, Event: direction}), 1500, 1).Curves[0][2]
		if want := expected(m, plan, 200)[2]; math.Abs(curve.Mean[2]-want) > curve.High[2]-curve.Low[2]+1e-5*m.LargestReward() {
			t.Errorf("seed %d: %v to %v, want %v", seed, curve.Low[2], curve.High[2], want)
		}
	}
}

// With common random numbers for each kind of move, a plan that only slows the births never has
// the larger population.
func TestPreventingAnEventLeavesTheOthersAlone(t *testing.T) {
	const states = 6
	m := &mdp.Model{FirstPair: []int32{0}, Initial: []float64{0, 0, 1, 0, 0, 0}, Outcomes: []mdp.Outcome{{Weight: 1, FirstArc: []int32{0}}}}
	o, plans := &m.Outcomes[0], make([]mdp.Plan, 2)
	for s := range int32(states) {
		for a, birth := range []float64{0.5, 0.1} {
			death := 0.1 * float64(s)
			plans[a].Policy, m.PairAction = append(plans[a].Policy, int32(len(m.PairAction))), append(m.PairAction, int32(a))
			o.Next, o.Prob = append(o.Next, min(s+1, states-1), max(s-1, 0), s), append(o.Prob, birth, death, 1-birth-death)
			o.FirstArc, o.Reward = append(o.FirstArc, int32(len(o.Next))), append(o.Reward, 0)
		}
		m.FirstPair = append(m.FirstPair, int32(len(m.PairAction)))
	}
	s, apart := simulation(t, m, plans, Clock{Legs: 30, Stride: 1, Event: direction}), 0
	for number := range 200 {
		paths := s.Run(number).Paths
		for point, fast := range paths[0].States {
			if slow := paths[1].States[point]; slow > fast {
				t.Fatalf("run %d, point %d: %d with few births, %d with many", number, point, slow, fast)
			} else if slow < fast {
				apart++
			}
		}
	}
	if apart == 0 {
		t.Error("the plans never part")
	}
}

// switching goes from 0 to 1 at rate 2 and back at rate 1, uniformised.
func switching(rate float64) *mdp.Model {
	return &mdp.Model{
		FirstPair: []int32{0, 1, 2}, PairAction: []int32{0, 0}, Initial: []float64{1, 0}, Discount: 0.9,
		Outcomes: []mdp.Outcome{{
			Weight: 1, FirstArc: []int32{0, 2, 4}, Next: []int32{0, 1, 0, 1},
			Prob: []float64{1 - 2/rate, 2 / rate, 1 / rate, 1 - 1/rate}, Reward: []float64{0, 0},
		}},
	}
}

func TestContinuousClockIgnoresTheUniformisationRate(t *testing.T) {
	const every = 0.25
	for _, rate := range []float64{2, 7.3, 100} {
		m := switching(rate)
		s := simulation(t, m, []mdp.Plan{{Policy: m.FirstActions()}}, Clock{Legs: 4, Stride: every * rate, Event: direction})
		curves := means(t, s, 20_000, 1).Curves[0]
		for point := range 5 {
			time := every * float64(point)
			on := 2.0 / 3 * (1 - math.Exp(-3*time))
			switches := 2.0/3*time + 2.0/3*on // ∫ 2·(1 − on)
			for i, want := range []float64{on, switches} {
				if got := curves[i].Mean[point]; math.Abs(got-want) > curves[i].High[point]-curves[i].Low[point] {
					t.Errorf("rate %v, measure %d at time %v is %v, want %v", rate, i, time, got, want)
				}
			}
		}
	}
}

func TestHorizonFollowsTheContinuousClock(t *testing.T) {
	m := &mdp.Model{FirstPair: []int32{0, 2}, PairAction: []int32{0, 1}, Initial: []float64{1}, Outcomes: []mdp.Outcome{{
		Weight: 1, FirstArc: []int32{0, 1, 2}, Next: []int32{0, 0}, Prob: []float64{1, 1}, Reward: []float64{0, 0},
	}}}
	s := simulation(t, m, []mdp.Plan{{Steps: []mdp.Policy{{0}, {0}, {1}, {1}}}}, Clock{Legs: 4, Stride: 1, Event: direction})
	for run := range 50 {
		if got := s.Run(run).Paths[0].Pairs; !slices.Equal(got, []int32{0, 0, 1, 1, 1}) {
			t.Fatalf("run %d takes the pairs %v", run, got)
		}
	}
}

func TestMeansAreThoseOfTheSingleRunsOnAnyThreads(t *testing.T) {
	const runs = 5*maxBlockRuns + 3
	rng := mdptest.Seeded(5)
	m := mdptest.Model(rng, small)
	s := simulation(t, m, everyKind(rng, m, 8), Clock{Legs: 8, Stride: 1})
	got := means(t, s, runs, 1)
	for _, threads := range []int{2, 3, 16} {
		if !reflect.DeepEqual(got, means(t, s, runs, threads)) {
			t.Errorf("%d threads change the result", threads)
		}
	}
	var gaps []float64
	for number := range runs {
		paths := s.Run(number).Paths
		gaps = append(gaps, paths[1].Values[1][8]-paths[0].Values[1][8])
	}
	mean, sd := stat.MeanStdDev(gaps, nil)
	const studentT = 1.960427 // at 0.975, with 5,122 degrees of freedom
	curve := got.Differences[1][1]
	unseen := 1.96 * 1.96 * (slices.Max(gaps) - slices.Min(gaps)) / runs
	high := mean + unseen/2 + math.Hypot(studentT*sd/math.Sqrt(runs), unseen/2)
	if sd == 0 || math.Abs(curve.Mean[8]-mean) > 1e-12 || math.Abs(curve.High[8]-high) > 1e-5 {
		t.Errorf("difference %v up to %v, expected %v up to %v", curve.Mean[8], curve.High[8], mean, high)
	}
}

// A mixed plan that is certain of its actions must use the deterministic one's
// random numbers, whatever other plans run beside them.
func TestPlansShareRandomNumbers(t *testing.T) {
	for seed := range 20 {
		rng := mdptest.Seeded(seed)
		m := mdptest.Model(rng, small)
		plans := everyKind(rng, m, 30)
		certain := mdp.Plan{Mixed: make([]float64, m.NumPairs())}
		for _, pair := range plans[0].Policy {
			if pair != mdp.NoPair {
				certain.Mixed[pair] = 1
			}
		}
		clock := Clock{Legs: 10, Stride: 3}
		if seed%2 == 0 {
			clock.Event, m.Discount = direction, max(m.Discount, 0.1)
		}
		alone := simulation(t, m, plans[:1], clock).Run(seed)
		beside := simulation(t, m, []mdp.Plan{plans[1], plans[2], certain}, clock).Run(seed)
		if !reflect.DeepEqual(alone.Paths[0], beside.Paths[2]) {
			t.Errorf("seed %d: %v alone, but %v beside others", seed, alone.Paths[0], beside.Paths[2])
		}
	}
}

func TestMemoryDoesNotGrowWithRuns(t *testing.T) {
	m := switching(4)
	s := simulation(t, m, []mdp.Plan{{Policy: m.FirstActions()}}, Clock{Legs: 5, Stride: 4})
	allocations := func(runs int) float64 { return testing.AllocsPerRun(1, func() { means(t, s, runs, 1) }) }
	if few, many := allocations(2*maxBlockRuns), allocations(8*maxBlockRuns); many > 1.2*few {
		t.Errorf("%v allocations for two blocks of runs, but %v for eight", few, many)
	}
}

func TestRefusals(t *testing.T) {
	m := switching(4)
	plans := []mdp.Plan{{Policy: m.FirstActions()}}
	for want, c := range map[string]struct {
		plans []mdp.Plan
		clock Clock
	}{
		"no policy":       {nil, Clock{Legs: 1, Stride: 1}},
		"positive length": {plans, Clock{Legs: 1, Stride: math.NaN()}},
		"whole steps":     {plans, Clock{Legs: 1, Stride: 1.5}},
		"shorten it":      {plans, Clock{Legs: 2, Stride: MaxSteps}},
		"less often":      {plans, Clock{Legs: MaxValues, Stride: 1}},
		"covers only 1":   {[]mdp.Plan{{Steps: []mdp.Policy{m.FirstActions()}}}, Clock{Legs: 2, Stride: 1}},
	} {
		if _, err := New(m, c.plans, []Measure{discounted}, c.clock, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	m.Outcomes[0].Reward = []float64{1e200, 0}
	if _, err := simulation(t, m, plans, Clock{Legs: 5, Stride: 1}).Means(t.Context(), 20, 1, nil); err == nil {
		t.Error("a variance that overflows gives no error")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := simulation(t, m, plans, Clock{Legs: 1, Stride: 1}).Means(ctx, math.MaxInt32, 2, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after the context ended", err)
	}
}

func BenchmarkMeans(b *testing.B) {
	m := switching(4)
	s := simulation(b, m, []mdp.Plan{{Policy: m.FirstActions()}}, Clock{Legs: 100, Stride: 10})
	for b.Loop() {
		means(b, s, 1000, 1) // a million steps
	}
}
