package mdp_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"robustmdp/datasets"
	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
)

type actions = []mdptest.Action

func firstActions(m *mdp.Model) *mdp.Chain { return m.Chain(0, mdp.Plan{Policy: m.FirstActions()}) }

func valuesOf(t testing.TB, m *mdp.Model, chain *mdp.Chain) []float64 {
	t.Helper()
	v := make([]float64, m.NumStates())
	if err := chain.Values(t.Context(), v); err != nil {
		t.Fatal(err)
	}
	return v
}

func occupancyOf(t testing.TB, m *mdp.Model, chain *mdp.Chain) []float64 {
	t.Helper()
	d := make([]float64, m.NumStates())
	if err := chain.Occupancy(t.Context(), m.Initial, d); err != nil {
		t.Fatal(err)
	}
	return d
}

// denseOccupancy solves (I − γP)ᵀd = p₀.
func denseOccupancy(t *testing.T, m *mdp.Model, policy mdp.Policy) []float64 {
	n := m.NumStates()
	system := mat.NewDense(n, n, nil)
	for s, pair := range policy {
		if system.Set(s, s, 1); pair != mdp.NoPair {
			next, prob := m.Outcomes[0].Arcs(int(pair))
			for i, to := range next {
				system.Set(int(to), s, system.At(int(to), s)-m.Discount*prob[i])
			}
		}
	}
	var d mat.VecDense
	if err := d.SolveVec(system, mat.NewVecDense(n, m.Initial)); err != nil {
		t.Fatal(err)
	}
	return d.RawVector().Data
}

func TestChainAgreesWithDenseAlgebra(t *testing.T) {
	for seed := range 120 {
		rng := mdptest.Seeded(seed)
		m := mdptest.Sparse(rng, mdptest.Pick(rng, 1, 7, 60, 130, 200))
		if seed%2 == 0 {
			clear(m.Initial)
			m.Initial[rng.IntN(len(m.Initial))] = 1
		}
		policy := m.FirstActions()
		chain := m.Chain(0, mdp.Plan{Policy: policy})
		v, d := make([]float64, len(policy)), make([]float64, len(policy))
		for range 2 { // the second time from a warm start, with a changed policy
			if err := errors.Join(chain.Values(t.Context(), v), chain.Occupancy(t.Context(), m.Initial, d)); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			rounding := 1e-13 / (1 - m.Discount) / (1 - m.Discount)
			if off := floats.Distance(v, mdptest.Values(m, 0, policy), math.Inf(1)); !(off <= rounding*m.LargestReward()) {
				t.Errorf("seed %d: a value is off by %g", seed, off)
			}
			if off := floats.Distance(d, denseOccupancy(t, m, policy), 1); !(off <= rounding+1e-9/(1-m.Discount)) {
				t.Errorf("seed %d: the visits are off by %g", seed, off)
			}
			for s := range policy {
				if first, end := m.Pairs(s); first < end && rng.IntN(4) == 0 {
					policy[s] = int32(end - 1)
				}
			}
		}
	}
}

// On large chains the two solutions check each other: p₀·v = d·r.
func TestLargeChainsBalanceAndIgnoreTheThreadCount(t *testing.T) {
	for _, name := range []string{"grid-100-1-1", "sir-140-1-1", "garnet-9000-1-1"} {
		m, err := datasets.Generate(name)
		if err != nil {
			t.Fatal(err)
		}
		m.Discount = 0.9999
		one, three := firstActions(m), firstActions(m)
		three.Threads = 3
		v, d := valuesOf(t, m, one), occupancyOf(t, m, one)
		if !slices.Equal(v, valuesOf(t, m, three)) || !slices.Equal(d, occupancyOf(t, m, three)) {
			t.Errorf("%s: the threads change the result", name)
		}
		total := 0.0
		for s, pair := range m.FirstActions() {
			total += d[s] * m.Outcomes[0].Reward[pair]
			if q := m.Outcomes[0].Q(int(pair), m.Discount, v); math.Abs(q-v[s]) > 1e-13*math.Abs(q) {
				t.Fatalf("%s: state %d has value %v and backup %v", name, s, v[s], q)
			}
		}
		if want := floats.Dot(m.Initial, v); math.Abs(total/want-1) > 1e-8 {
			t.Errorf("%s: the visits earn %v, the values %v", name, total, want)
		}
	}
}

// walk steps down with some chance and otherwise up, from n states above a
// terminal one. The top state stays instead of going up.
func walk(discount float64, n int, down float64, reward func(s int) float64) *mdp.Model {
	states := make([]actions, n+1)
	for s := 1; s <= n; s++ {
		states[s] = actions{{Reward: reward(s), To: map[int]float64{s - 1: down, min(s+1, n): 1 - down}}}
	}
	return mdptest.Plain(discount, states...)
}

func TestTinyValuesKeepTheirDigits(t *testing.T) {
	const n, discount = 400, 0.5
	m := walk(discount, n, 0.5, func(s int) float64 { return float64(s / n) })
	v := valuesOf(t, m, firstActions(m))
	decay := (1 - math.Sqrt(1-discount*discount)) / discount // solves x = γ(1 + x²)/2
	for s := 30; s < n; s++ {
		if ratio := v[s] / v[s+1]; !(math.Abs(ratio/decay-1) < 1e-12) {
			t.Fatalf("v[%d] = %g is %v of the next, want %v", s, v[s], ratio, decay)
		}
	}
}

func TestAstronomicalRunsAtDiscountOne(t *testing.T) {
	for _, n := range []int{50, 300} {
		m := walk(1, n, 0.25, func(int) float64 { return 1 })
		want := 2 * (math.Pow(3, float64(n)) - 1) // steps to get from 1 to 0
		if got := valuesOf(t, m, firstActions(m))[1]; !(math.Abs(got/want-1) < 1e-11) {
			t.Errorf("%d states: %g steps, want %g", n, got, want)
		}
	}
}

func TestClosedSetsAtDiscountOne(t *testing.T) {
	m := mdptest.Plain(1,
		actions{{Reward: 3, To: map[int]float64{0: 0.5, 1: 0.5}}},
		actions{mdptest.Step(0, 2)}, actions{mdptest.Step(0, 1)}, // a free cycle
		actions{mdptest.Step(0, 4)}, actions{mdptest.Step(-1, 3)}) // a dear one
	plan := mdp.Plan{Policy: m.FirstActions()}
	m.Initial = []float64{1, 0, 0, 0, 0}
	if returns, err := m.Returns(t.Context(), plan, 1); err != nil || returns[0] != 6 {
		t.Errorf("away from the dear cycle the returns are %v, %v; want 6", returns, err)
	}
	if d := occupancyOf(t, m, firstActions(m)); !slices.Equal(d, []float64{2, 1, 0, 0, 0}) {
		t.Errorf("the visits are %v", d)
	}
	m.Initial = []float64{0.5, 0, 0, 0.5, 0}
	_, err := m.Returns(t.Context(), plan, 1)
	for _, err := range []error{err, firstActions(m).Values(t.Context(), make([]float64, 5))} {
		if unbounded, ok := errors.AsType[*mdp.UnboundedError](err); !ok || unbounded.State != "3" {
			t.Errorf("got %v, want state 3 to be unbounded", err)
		}
	}
}

func TestEvaluationFailsCleanly(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, n := range []int{5, 500} {
		m := walk(0.999, n, 0.1, func(int) float64 { return 1e308 })
		if err := firstActions(m).Values(t.Context(), make([]float64, n+1)); !errors.Is(err, mdp.ErrOverflow) {
			t.Errorf("%d states: got %v, want an overflow", n, err)
		}
		if err := firstActions(m).Values(ended, make([]float64, n+1)); !errors.Is(err, context.Canceled) {
			t.Errorf("%d states: got %v, want a cancellation", n, err)
		}
	}
}

func TestReturnsOfEachKindOfPlan(t *testing.T) {
	for seed := range 100 {
		m := mdptest.Model(mdptest.Seeded(seed), mdptest.Size{States: 6, Actions: 3, Outcomes: 4})
		policy, mixed := m.FirstActions(), make([]float64, m.NumPairs())
		for _, pair := range policy {
			if pair != mdp.NoPair {
				mixed[pair] = 1
			}
		}
		for _, plan := range []mdp.Plan{{Policy: policy}, {Mixed: mixed}, {Steps: slices.Repeat([]mdp.Policy{policy}, 3000)}} {
			got, err := m.Returns(t.Context(), plan, 2)
			if want := mdptest.Returns(m, policy); err != nil || floats.Distance(got, want, math.Inf(1)) > mdptest.Rounding(m) {
				t.Fatalf("seed %d: got %v, %v; want %v", seed, got, err, want)
			}
		}
	}
}

func TestChainsCarryNothingFromOneOutcomeToTheNext(t *testing.T) {
	for _, name := range []string{"stock-12-5-1", "sir-15-5-1", "garnet-150-5-1"} {
		m, err := datasets.Generate(name)
		if err != nil {
			t.Fatal(err)
		}
		plan := mdp.Plan{Policy: m.FirstActions()}
		returns, err := m.Returns(t.Context(), plan, 2)
		if err != nil {
			t.Fatal(err)
		}
		for w, got := range returns {
			if alone := floats.Dot(m.Initial, valuesOf(t, m, m.Chain(w, plan))); got != alone {
				t.Errorf("%s, outcome %d: got %v, and %v alone", name, w, got, alone)
			}
		}
	}
}

func TestMixedPlan(t *testing.T) {
	m := mdptest.Plain(0.5, actions{mdptest.Step(1, 0), mdptest.Step(5, 1)}, nil)
	v := valuesOf(t, m, m.Chain(0, mdp.Plan{Mixed: []float64{0.75, 0.25}}))
	if want := 2 / (1 - 0.5*0.75); math.Abs(v[0]-want) > 1e-15 {
		t.Errorf("got %v, want %v", v[0], want)
	}
}

func TestMeanAveragesEveryBackup(t *testing.T) {
	for seed := range 100 {
		rng := mdptest.Seeded(seed)
		m := mdptest.Model(rng, mdptest.Size{States: 6, Actions: 3, Outcomes: 4})
		mean, v := m.Mean(), mdptest.Values(m, 0, m.FirstActions())
		if err := errors.Join(m.Validate(), mean.Validate()); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for pair := range m.NumPairs() {
			want := 0.0
			for _, o := range m.Outcomes {
				want += o.Weight * o.Q(pair, m.Discount, v)
			}
			if got := mean.Outcomes[0].Q(pair, m.Discount, v); math.Abs(got-want) > 1e-12*(floats.Norm(v, 1)+m.LargestReward()) {
				t.Fatalf("seed %d, pair %d: got %v, want %v", seed, pair, got, want)
			}
		}
	}
}

func TestValidateNamesTheFault(t *testing.T) {
	for want, spoil := range map[string]func(*mdp.Model, *mdp.Outcome){
		"no states":                      func(m *mdp.Model, _ *mdp.Outcome) { *m = mdp.Model{} },
		"no outcomes":                    func(m *mdp.Model, _ *mdp.Outcome) { m.Outcomes = nil },
		"discount":                       func(m *mdp.Model, _ *mdp.Outcome) { m.Discount = math.NaN() },
		"initial":                        func(m *mdp.Model, _ *mdp.Outcome) { m.Initial[0] = 2 },
		"FirstPair":                      func(m *mdp.Model, _ *mdp.Outcome) { m.FirstPair[1] = 9 },
		"order of Actions":               func(m *mdp.Model, _ *mdp.Outcome) { m.PairAction[1] = 7 },
		"weights":                        func(_ *mdp.Model, o *mdp.Outcome) { o.Weight = 0 },
		"FirstArc must rise":             func(_ *mdp.Model, o *mdp.Outcome) { o.FirstArc[1] = 9 },
		"same length":                    func(_ *mdp.Model, o *mdp.Outcome) { o.Prob = nil },
		"outside":                        func(_ *mdp.Model, o *mdp.Outcome) { o.Next[0] = -1 },
		"not finite":                     func(_ *mdp.Model, o *mdp.Outcome) { o.Reward[0] = math.Inf(1) },
		`"1", action "0": a probability`: func(_ *mdp.Model, o *mdp.Outcome) { o.Prob[0], o.Prob[1] = -1, 2 },
		`"2", action "0": the probabili`: func(_ *mdp.Model, o *mdp.Outcome) { o.Prob[2] = math.NaN() },
	} {
		m := walk(0.9, 2, 0.5, func(int) float64 { return 1 })
		spoil(m, &m.Outcomes[0])
		if err := m.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func ExampleModel_Returns() {
	// One state, with one action that pays 1 or 3 a step.
	stay := mdp.Outcome{Weight: 0.5, FirstArc: []int32{0, 1}, Next: []int32{0}, Prob: []float64{1}}
	low, high := stay, stay
	low.Reward, high.Reward = []float64{1}, []float64{3}
	m := &mdp.Model{
		States: mdp.Labels{IDs: []string{"here"}}, Actions: mdp.Labels{IDs: []string{"stay"}},
		FirstPair: []int32{0, 1}, PairAction: []int32{0},
		Outcomes: []mdp.Outcome{low, high}, Initial: []float64{1}, Discount: 0.75,
	}
	fmt.Println(m.Returns(context.Background(), mdp.Plan{Policy: m.FirstActions()}, 1))
	// Output: [4 12] <nil>
}

func BenchmarkReturns(b *testing.B) {
	for _, name := range []string{"lockdown-10-100-1", "lockdown-50-100-1", "garnet-20-100-1", "garnet-50-100-1", "garnet-96-100-1", "garnet-200-100-1", "sir-20-100-1", "garnet-5000-10-1"} {
		b.Run(name, func(b *testing.B) {
			m, err := datasets.Generate(name)
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if _, err := m.Returns(b.Context(), mdp.Plan{Policy: m.FirstActions()}, 1); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// A column of (I − γP)⁻¹ is the values of a reward of 1 in its state alone.
func TestFundamentalGivesColumnsOfTheInverse(t *testing.T) {
	for _, name := range []string{"grid-14-1-1", "garnet-150-1-1", "lockdown-20-1-1"} {
		m, targets := mdptest.Generate(t, name), []int{0, 7, 19}
		policy, n := m.FirstActions(), make([]float64, 8*m.NumStates())
		if _, err := m.Chain(0, mdp.Plan{Policy: policy}).Fundamental(t.Context(), targets, n, math.Inf(1)); err != nil {
			t.Fatal(err)
		}
		for i, target := range targets {
			clear(m.Outcomes[0].Reward)
			m.Outcomes[0].Reward[policy[target]] = 1
			for s, want := range mdptest.Values(m, 0, policy) {
				if got := n[8*s+i]; math.Abs(got-want) > 1e-9*(1+want) {
					t.Fatalf("%s: %v visits from %d to %d, want %v", name, got, s, target, want)
				}
			}
		}
	}
}
