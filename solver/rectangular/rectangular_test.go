package rectangular_test

import (
	"context"
	"math"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/datasets"
	"robustmdp/internal/mdptest"
	"robustmdp/solver/internal/cadp"
	"robustmdp/solver/mdp"
	"robustmdp/solver/rectangular"
	"robustmdp/solver/risk"
)

// mixedQ is what nature leaves of a mix of a state's actions.
func mixedQ(m *mdp.Model, c risk.Criterion, state int, mix, values []float64) float64 {
	returns := make([]float64, len(m.Outcomes))
	for w := range returns {
		for a, share := range mix {
			returns[w] += share * m.Outcomes[w].Q(int(m.FirstPair[state])+a, m.Discount, values)
		}
	}
	value, _ := c.Over(m.Weights()).Mix(returns)
	return value
}

func planBackup(m *mdp.Model, c risk.Criterion, plan mdp.Plan, values []float64) []float64 {
	backup := make([]float64, len(values))
	for s := range backup {
		first, end := m.Pairs(s)
		mix := make([]float64, end-first)
		for pair, share := range plan.Choices(m, 0, s) {
			mix[pair-first] = share
		}
		backup[s] = mixedQ(m, c, s, mix, values)
	}
	return backup
}

func bestBackup(m *mdp.Model, c risk.Criterion, values []float64) []float64 {
	backup := make([]float64, len(values))
	for s := range backup {
		first, end := m.Pairs(s)
		for a := range end - first {
			if q := mixedQ(m, c, s, append(make([]float64, a), 1), values); a == 0 || q > backup[s] {
				backup[s] = q
			}
		}
	}
	return backup
}

// bestMix maximises over the rest of a mix by nested golden-section searches.
// They are exact because the criterion is concave in the mix.
func bestMix(mix []float64, fixed int, left float64, worth func() float64) float64 {
	if fixed == len(mix)-1 {
		mix[fixed] = left
		return worth()
	}
	at := func(share float64) float64 {
		mix[fixed] = share
		return bestMix(mix, fixed+1, left-share, worth)
	}
	low, high := 0.0, left
	inner := left / math.Phi
	best := at(inner)
	for range 45 {
		probe := high - (high-low)/math.Phi
		if value := at(probe); value > best {
			high, inner, best = inner, probe, value
		} else {
			low, high = high, probe
		}
	}
	return best
}

func TestRectangularSolvesItsBellmanEquation(t *testing.T) {
	mixing := 0
	for seed := range 400 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, mdptest.Size{States: 5, Actions: 3, Outcomes: 7}), mdptest.Criterion(rng)
		randomized, rounding := seed%2 == 0, mdptest.Rounding(m)
		found, values, err := solve(t.Context(), m, c, randomized, mdp.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		if own := planBackup(m, c, found.Plan, values); floats.Distance(own, values, 1) > rounding {
			t.Fatalf("seed %d: the values %v are not the plan's own: %v", seed, values, own)
		}
		if gap := found.Bound - floats.Dot(m.Initial, values); gap < -rounding || gap > 100*rounding {
			t.Fatalf("seed %d: the gap is %v", seed, gap)
		}
		for s, best := range bestBackup(m, c, values) {
			if first, end := m.Pairs(s); randomized && first < end {
				if values[s] > best+rounding {
					mixing++
				}
				mix := make([]float64, end-first)
				best = max(best, bestMix(mix, 0, 1, func() float64 { return mixedQ(m, c, s, mix, values) }))
			}
			if best > values[s]+rounding {
				t.Fatalf("seed %d: state %d is worth %v, but could have %v", seed, s, values[s], best)
			}
		}
	}
	if mixing < 20 {
		t.Errorf("only %d states gained by mixing, so the test shows little", mixing)
	}
}

// The gap compares nature's side of each game with the policy's, so it closes
// only if the simplex method reached the saddle point.
func TestRectangularClosesItsGapWithManyActions(t *testing.T) {
	for seed := range 300 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, mdptest.Size{States: 4, Actions: 15, Outcomes: 40}), mdptest.Criterion(rng)
		found, values, err := solve(t.Context(), m, c, true, mdp.Settings{})
		if gap := found.Bound - floats.Dot(m.Initial, values); err != nil || math.Abs(gap) > 100*mdptest.Rounding(m) {
			t.Fatalf("seed %d: gap %v, error %v", seed, gap, err)
		}
	}
}

func TestRectangularWithNoTimeKeepsAValidBound(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for seed := range 300 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, mdptest.Size{States: 8, Actions: 4, Outcomes: 7}), mdptest.Criterion(rng)
		_, best, _ := solve(t.Context(), m, c, seed%2 == 0, mdp.Settings{})
		found, values, err := solve(ended, m, c, seed%2 == 0, mdp.Settings{Start: m.FirstActions()})
		if err != nil || found.Bound < floats.Dot(m.Initial, best)-mdptest.Rounding(m) {
			t.Fatalf("seed %d: bound %v, optimum %v, error %v", seed, found.Bound, floats.Dot(m.Initial, best), err)
		}
		if own := planBackup(m, c, found.Plan, values); floats.Distance(own, values, 1) > mdptest.Rounding(m) {
			t.Fatalf("seed %d: the values are not the plan's own", seed)
		}
	}
}

func TestRectangularAndHorizonIgnoreTheThreadCount(t *testing.T) {
	m, err := datasets.Generate("garnet-300-30-1")
	if err != nil {
		t.Fatal(err)
	}
	solve := func(threads int) []any {
		found, values, err := solve(t.Context(), m, risk.Default, true, mdp.Settings{Threads: threads})
		return []any{found, values, err, cadp.Solve(t.Context(), m, risk.Default, 3, nil, mdp.Settings{Threads: threads})}
	}
	if !reflect.DeepEqual(solve(1), solve(3)) {
		t.Error("three threads gave another answer than one")
	}
}

func BenchmarkRectangular(b *testing.B) {
	m, err := datasets.Generate("garnet-5000-100-1")
	if err != nil {
		b.Fatal(err)
	}
	for i, name := range []string{"deterministic", "randomized"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, _, err := solve(b.Context(), m, risk.Criterion{Lambda: 0.5, Alpha: 0.8}, i == 1, mdp.Settings{Threads: 2}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func solve(ctx context.Context, m *mdp.Model, c risk.Criterion, randomized bool, settings mdp.Settings) (mdp.Solution, []float64, error) {
	found, worst, err := rectangular.New(m, c, settings.Threads).Solve(ctx, randomized, settings)
	return found, worst.Values, err
}
