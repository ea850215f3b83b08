package dp_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/datasets"
	"robustmdp/internal/mdptest"
	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

type (
	actions = []mdptest.Action
	odds    = map[int]float64
	method  = func(context.Context, *mdp.Model, mdp.Settings) (mdp.Solution, []float64, error)
)

var step = mdptest.Step

func eachMethod(t *testing.T, test func(t *testing.T, solve method)) {
	for name, solve := range map[string]method{"auto": dp.Solve, "vi": dp.ValueIteration, "pi": dp.PolicyIteration} {
		t.Run(name, func(t *testing.T) { test(t, solve) })
	}
}

// proven solves a model, and checks that the bound proves the result.
func proven(t testing.TB, solve method, m *mdp.Model, threads int) (mdp.Policy, []float64) {
	t.Helper()
	solution, values, err := solve(t.Context(), m, mdp.Settings{Gap: 1e-6, Threads: threads})
	if err != nil {
		t.Fatal(err)
	}
	if objective := floats.Dot(m.Initial, values); !(mdptest.Gap(objective, solution.Bound, m.LargestReward()) <= 1e-6) {
		t.Fatalf("the objective is %v, and the bound %v", objective, solution.Bound)
	}
	return solution.Plan.Policy, values
}

func generated(t testing.TB, name string) *mdp.Model {
	t.Helper()
	m, err := datasets.Generate(name)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestPolicyIsBestFromEveryStateAndTiesGoFirst(t *testing.T) {
	eachMethod(t, func(t *testing.T, solve method) {
		for seed := range 300 {
			m := mdptest.Model(mdptest.Seeded(seed), mdptest.Size{States: 5, Actions: 3, Outcomes: 1})
			policy, values := proven(t, solve, m, 1)
			rounding := mdptest.Rounding(m)
			if floats.Distance(values, mdptest.Values(m, 0, policy), math.Inf(1)) > rounding {
				t.Fatalf("seed %d: the values are not the policy's", seed)
			}
			for other := range mdptest.Policies(m) {
				v := mdptest.Values(m, 0, other)
				floats.Sub(v, values)
				if floats.Max(v) > rounding || floats.Min(v) >= -rounding && slices.Compare(other, policy) < 0 {
					t.Fatalf("seed %d: got %v, but %v differs by %v", seed, policy, other, v)
				}
			}
		}
	})
}

// checkOptimal holds each state to Bellman's equation, on its own scale.
func checkOptimal(t *testing.T, m *mdp.Model, policy mdp.Policy, values []float64, tolerance float64) {
	t.Helper()
	o, sizes := &m.Outcomes[0], make([]float64, len(values))
	for s, v := range values {
		sizes[s] = math.Abs(v)
	}
	for s, v := range values {
		for pair, end := m.Pairs(s); pair < end; pair++ {
			size := o.Q(pair, 1, sizes) + 2*math.Abs(o.Reward[pair]) + sizes[s]
			gain := o.Q(pair, m.Discount, values) - v
			if pair == int(policy[s]) {
				gain = math.Abs(gain)
			}
			if !(gain <= tolerance*size+1e-290) {
				t.Fatalf("state %d is worth %v, and pair %d is off by %v", s, v, pair, gain)
			}
		}
	}
}

func TestSparseModelsMeetBellmansEquation(t *testing.T) {
	eachMethod(t, func(t *testing.T, solve method) {
		for seed := range 80 {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				m := mdptest.Sparse(mdptest.Seeded(seed), 100+seed%50*10)
				policy, values := proven(t, solve, m, 1)
				checkOptimal(t, m, policy, values, 1e-12)
			})
		}
	})
}

func TestThreadsAndScaleChangeNothing(t *testing.T) {
	for _, name := range []string{"grid-100-1-2", "sir-140-1-2", "garnet-12000-1-2"} {
		m := generated(t, name)
		policy, values := proven(t, dp.Solve, m, 1)
		checkOptimal(t, m, policy, values, 1e-10)
		if again, same := proven(t, dp.Solve, m, 3); !slices.Equal(policy, again) || !slices.Equal(values, same) {
			t.Errorf("%s: the threads change the result", name)
		}
		floats.Scale(3e280, m.Outcomes[0].Reward)
		if again, _ := proven(t, dp.Solve, m, 1); !slices.Equal(policy, again) {
			t.Errorf("%s: the scale changes the policy", name)
		}
	}
}

// Far from the prize the values are near 1e-140, and only they show the way.
func TestDistantPrize(t *testing.T) {
	const n = 400
	states := make([]actions, n)
	for s := range states {
		down, up := max(s-1, 0), min(s+1, n-1)
		states[s] = actions{{To: odds{down: 0.9, up: 0.1}}, {Reward: float64(s / (n - 1)), To: odds{down: 0.1, up: 0.9}}}
	}
	eachMethod(t, func(t *testing.T, solve method) {
		policy, _ := proven(t, solve, mdptest.Plain(0.5, states...), 1)
		if s := slices.IndexFunc(policy, func(pair int32) bool { return pair%2 == 0 }); s >= 0 {
			t.Errorf("state %d heads away from the prize", s)
		}
	})
}

// On a diagonal of a symmetric grid, right and down tie, though the values come
// from an iteration that knows nothing of the symmetry.
func TestSymmetricTiesGoFirst(t *testing.T) {
	m := generated(t, "grid-40-1-1")
	for pair, r := range m.Outcomes[0].Reward {
		m.Outcomes[0].Reward[pair] = max(r, -1)
	}
	eachMethod(t, func(t *testing.T, solve method) {
		policy, _ := proven(t, solve, m, 1)
		for s := 0; s < len(policy); s += 41 {
			if action := m.PairAction[policy[s]]; action != 0 {
				t.Errorf("state %d takes action %d", s, action)
			}
		}
	})
}

func TestHardNumbers(t *testing.T) {
	rare := func(usual, other int) odds { return odds{usual: 1, other: 1e-300} }
	for name, c := range map[string]struct {
		model *mdp.Model
		want  float64 // in state 0
	}{
		"no rewards":          {mdptest.Plain(0.999999, actions{step(0, 1), step(0, 0)}, actions{step(0, 0)}), 0},
		"rewards that cancel": {mdptest.Plain(0.999999, actions{step(0, 0), {To: odds{1: 0.5, 2: 0.5}}}, actions{step(1, 1)}, actions{step(-1, 2)}), 0},
		"a slow gain":         {mdptest.Plain(1-0x1p-20, actions{step(1, 0), step(0, 1)}, actions{step(1+0x1p-19, 1)}), (0x1p20 - 1) * (1 + 0x1p-19)},
		"a rare fortune":      {mdptest.Plain(0.5, actions{step(0.25, 1), {To: rare(1, 2)}}, nil, actions{step(1e300, 1)}), 0.5},
		"a long wait":         {mdptest.Plain(1, actions{step(0.5, 1), {To: rare(0, 2)}}, nil, actions{step(1, 1)}), 1},
		"a long way round":    {mdptest.Plain(1, actions{step(0.5, 1), step(0, 3)}, nil, actions{step(1, 1)}, actions{{To: rare(0, 2)}}), 1},
	} {
		t.Run(name, func(t *testing.T) {
			eachMethod(t, func(t *testing.T, solve method) {
				if _, values := proven(t, solve, c.model, 1); !(math.Abs(values[0]-c.want) <= 1e-12*c.want) {
					t.Errorf("got %v, want %v", values[0], c.want)
				}
			})
		})
	}
}

// Here a gain of 12% a step is below the rounding of the values.
func TestDiscountNextToOne(t *testing.T) {
	m := mdptest.Plain(1-0x1p-50, actions{step(1, 1), step(0.75, 2)}, actions{step(1, 0)}, actions{step(1.5, 0)})
	eachMethod(t, func(t *testing.T, solve method) {
		solution, values, err := solve(t.Context(), m, mdp.Settings{Gap: 1e-6})
		if want := 1.125 * 0x1p50; err != nil || math.Abs(values[0]/want-1) > 1e-12 || solution.Bound < want*(1-1e-12) {
			t.Errorf("got %v with the bound %v and %v, want %v", values, solution.Bound, err, want)
		}
	})
}

func TestStoppingAnywhereKeepsTheBoundValid(t *testing.T) {
	eachMethod(t, func(t *testing.T, solve method) {
		for seed := range 120 {
			rng := mdptest.Seeded(seed)
			m := mdptest.Model(rng, mdptest.Size{States: 5, Actions: 3, Outcomes: 1})
			optimum := mdptest.Optimum(m, risk.Criterion{})
			if seed%4 == 0 {
				m = mdptest.Sparse(rng, 120)
				_, values := proven(t, dp.PolicyIteration, m, 1)
				optimum = floats.Dot(m.Initial, values)
			}
			solution, values, err := solve(&mdptest.Fuse{Context: t.Context(), Left: seed % 7 * seed % 23}, m, mdp.Settings{})
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			rounding := 100 * mdptest.Rounding(m)
			if !(solution.Bound >= optimum-rounding) || math.IsInf(solution.Bound, 0) {
				t.Errorf("seed %d: the bound is %v, and the optimum %v", seed, solution.Bound, optimum)
			}
			if floats.Distance(values, mdptest.Values(m, 0, solution.Plan.Policy), math.Inf(1)) > rounding {
				t.Errorf("seed %d: the values are not the policy's", seed)
			}
		}
	})
}

func ExampleSolve() {
	// In state 0, take 1 at every step, or move to state 1, which pays 3.
	m := &mdp.Model{
		States: mdp.Labels{IDs: []string{"0", "1"}}, Actions: mdp.Labels{IDs: []string{"stay", "move"}},
		FirstPair: []int32{0, 2, 3}, PairAction: []int32{0, 1, 0},
		Outcomes: []mdp.Outcome{{
			Weight: 1, FirstArc: []int32{0, 1, 2, 3},
			Next: []int32{0, 1, 1}, Prob: []float64{1, 1, 1}, Reward: []float64{1, 0, 3},
		}},
		Initial: []float64{1, 0}, Discount: 0.5,
	}
	solution, values, err := dp.Solve(context.Background(), m, mdp.Settings{})
	fmt.Println(m.Actions.IDs[m.PairAction[solution.Plan.Policy[0]]], values, solution.Bound, err)
	// Output: move [3 6] 3 <nil>
}

func BenchmarkSolve(b *testing.B) {
	for _, name := range []string{"lockdown-30-1-1", "sparse-100000-1-1", "grid-300-1-1", "sir-300-1-1"} {
		b.Run(name, func(b *testing.B) {
			m := generated(b, name)
			for b.Loop() {
				proven(b, dp.Solve, m, 1)
			}
		})
	}
}
