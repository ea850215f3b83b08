package robust

import (
	"context"
	"math"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust/internal/space"
)

var (
	tinyModels = mdptest.Size{States: 6, Actions: 3, Outcomes: 6}
	cautious   = risk.Criterion{Lambda: 0.5, Alpha: 0.8}
)

// checkOptimal runs both kinds of bound with no gap.
func checkOptimal(t *testing.T, label any, m *mdp.Model, c risk.Criterion, rounding float64) {
	t.Helper()
	want := mdptest.Optimum(m, c)
	for _, dense := range []bool{true, false} {
		got := newSearch(mustProblem(t, m, c, 1), mdp.Settings{}).run(t.Context(), dense)
		objective := mdptest.Objective(m, c, got.Plan.Policy)
		if !(objective >= want-rounding && math.Abs(got.Bound-want) <= rounding) {
			t.Fatalf("%v, dense %v: objective %v and bound %v, want %v", label, dense, objective, got.Bound, want)
		}
	}
}

func TestSearchAgreesWithEnumeration(t *testing.T) {
	for seed := range 800 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, tinyModels), mdptest.Criterion(rng)
		checkOptimal(t, seed, m, c, mdptest.Rounding(m))
	}
}

func TestDeepTreesAgreeWithEnumeration(t *testing.T) {
	for i, name := range []string{"lockdown-11-12-1", "lockdown-10-20-2", "garnet-6-12-3", "sir-3-10-4", "stock-6-10-5", "pest-5-10-6"} {
		m := mdptest.Generate(t, name)
		checkOptimal(t, name, m, mdptest.Criterion(mdptest.Seeded(i)), mdptest.Rounding(m))
	}
}

func TestDiscountNearOne(t *testing.T) {
	for seed := range 300 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, tinyModels), mdptest.Criterion(rng)
		m.Discount = 0.999999
		checkOptimal(t, seed, m, c, 1e-8*m.LargestReward()/(1-m.Discount))
	}
}

// People forbid an action by a huge penalty. It must not blur the other rewards.
func TestHugePenaltyBesideOrdinaryRewards(t *testing.T) {
	for _, name := range []string{"lockdown-9-10-1", "garnet-5-10-2", "stock-5-10-3"} {
		m := mdptest.Generate(t, name)
		for w := range m.Outcomes {
			m.Outcomes[w].Reward = slices.Clone(m.Outcomes[w].Reward)
			m.Outcomes[w].Reward[0] = -1e9
		}
		checkOptimal(t, name, m, cautious, 1e-5)
	}
}

// countdown is a context that ends after it has been asked a number of times.
type countdown struct {
	context.Context
	left atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestBoundHoldsWheneverTheSearchIsStopped(t *testing.T) {
	for name, dense := range map[string]bool{"lockdown-16-20-1": true, "garnet-70-20-1": true, "lockdown-9-10-1": false} {
		m := mdptest.Generate(t, name)
		best, _ := Search(t.Context(), m, cautious, mdp.Settings{})
		optimum, open := mdptest.Objective(m, cautious, best.Plan.Policy), 0
		for checks := int64(0); checks < 20000; checks = 2*checks + 1 {
			ctx := &countdown{Context: t.Context()}
			ctx.left.Store(checks)
			got := newSearch(mustProblem(t, m, cautious, 2), mdp.Settings{}).run(ctx, dense)
			objective := mdptest.Objective(m, cautious, got.Plan.Policy)
			if rounding := mdptest.Rounding(m); !(got.Bound >= optimum-rounding && got.Bound < math.Inf(1) && objective <= optimum+rounding) {
				t.Fatalf("%s after %d checks: objective %v and bound %v, but the optimum is %v", name, checks, objective, got.Bound, optimum)
			}
			if got.Bound > optimum+1e-6 {
				open++
			}
		}
		if open < 3 {
			t.Errorf("%s was stopped early only %d times", name, open)
		}
	}
}

func TestThreadsAndScaleChangeNothing(t *testing.T) {
	for _, name := range []string{"lockdown-20-30-1", "garnet-50-30-2", "sir-8-20-3"} {
		m := mdptest.Generate(t, name)
		one, _ := Search(t.Context(), m, cautious, mdp.Settings{Gap: 1e-6})
		if many, _ := Search(t.Context(), m, cautious, mdp.Settings{Gap: 1e-6, Threads: 5}); !reflect.DeepEqual(one, many) {
			t.Errorf("%s: one thread gives %v, and five %v", name, one, many)
		}
		for _, scale := range []float64{1e-200, 1e-6, 1e9, 1e200} {
			scaled := *m
			scaled.Outcomes = slices.Clone(m.Outcomes)
			for w, o := range m.Outcomes {
				scaled.Outcomes[w].Reward = floats.ScaleTo(make([]float64, len(o.Reward)), scale, o.Reward)
			}
			if got, _ := Search(t.Context(), &scaled, cautious, mdp.Settings{Gap: 1e-6}); !slices.Equal(got.Plan.Policy, one.Plan.Policy) {
				t.Errorf("%s: rewards times %v change the policy", name, scale)
			}
		}
	}
}

func TestAStartIsKeptUnlessBeaten(t *testing.T) {
	for seed := range 200 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, tinyModels), mdptest.Criterion(rng)
		best, _ := Search(t.Context(), m, c, mdp.Settings{})
		got, _ := Search(t.Context(), m, c, mdp.Settings{Gap: 1e9, Start: best.Plan.Policy})
		if objective := mdptest.Objective(m, c, got.Plan.Policy); objective < best.Bound-mdptest.Rounding(m) {
			t.Fatalf("seed %d: got %v from a start worth %v", seed, objective, best.Bound)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	for _, name := range []string{"lockdown-10-10-1", "garnet-20-20-1", "stock-12-50-1", "sir-12-20-1", "garnet-60-50-1", "lockdown-24-50-1"} {
		m := mdptest.Generate(b, name)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Search(b.Context(), m, cautious, mdp.Settings{Gap: 1e-6}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func mustProblem(t *testing.T, m *mdp.Model, c risk.Criterion, threads int) *space.Problem {
	t.Helper()
	p, err := space.New(m, c, threads)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func firstSeeds(n int) (seeds []int) {
	for seed := range n {
		seeds = append(seeds, seed)
	}
	return seeds
}

func TestAFullQueueStillEndsAtTheOptimum(t *testing.T) {
	m := mdptest.Generate(t, "lockdown-24-30-3")
	roomy, full := newSearch(mustProblem(t, m, cautious, 1), mdp.Settings{}), newSearch(mustProblem(t, m, cautious, 1), mdp.Settings{})
	full.queueBytes = 0
	want, got := roomy.run(t.Context(), true), full.run(t.Context(), true)
	if !slices.Equal(got.Plan.Policy, want.Plan.Policy) || math.Abs(got.Bound-want.Bound) > mdptest.Rounding(m) {
		t.Errorf("with a full queue the policy is %v with bound %v, want %v with %v", got.Plan.Policy, got.Bound, want.Plan.Policy, want.Bound)
	}
	if full.issued >= roomy.issued {
		t.Errorf("%d tasks with a full queue and %d with room, so none searched its subtree to the end", full.issued, roomy.issued)
	}
}
