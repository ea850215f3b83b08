package sim

import (
	"math"
	"math/rand/v2"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
)

// An even grid of uniform numbers hits each item in proportion to its
// probability, to within one point of the grid.
func TestSamplerInvertsTheDistribution(t *testing.T) {
	const gridBits = 10
	check := func(want []float64, draw func(u uint64) int) {
		t.Helper()
		got := make([]float64, len(want))
		for i := range uint64(1 << gridBits) {
			got[draw(i<<(64-gridBits))] += 1.0 / (1 << gridBits)
		}
		for s := range want {
			if math.Abs(got[s]-want[s]) > 1.001/(1<<gridBits) {
				t.Fatalf("state %d has share %v, want %v", s, got[s], want[s])
			}
		}
		if want[draw(0)] == 0 || want[draw(math.MaxUint64)] == 0 {
			t.Fatal("an extreme number drew an impossible state")
		}
	}
	for seed := range 50 {
		m := mdptest.Model(mdptest.Seeded(seed), mdptest.Size{States: 40, Actions: 2, Outcomes: 1})
		sampler := NewSampler(m, 0)
		check(m.Initial, sampler.Start)
		for pair := range m.NumPairs() {
			want := make([]float64, m.NumStates())
			next, prob := m.Outcomes[0].Arcs(pair)
			for i, s := range next {
				want[s] += prob[i]
			}
			check(want, func(u uint64) int {
				s, _ := sampler.Step(pair, u)
				return s
			})
		}
	}
}

func TestStepPaysTheArcsOwnReward(t *testing.T) {
	m := &mdp.Model{Initial: []float64{1, 0}, Outcomes: []mdp.Outcome{{
		FirstArc: []int32{0, 2}, Next: []int32{0, 1}, Prob: []float64{0.5, 0.5},
		Reward: []float64{5}, ArcReward: []float64{3, 7},
	}}}
	if next, reward := NewSampler(m, 0).Step(0, math.MaxUint64); next != 1 || reward != 7 {
		t.Errorf("got state %d and reward %v, want 1 and 7", next, reward)
	}
}

func BenchmarkStep(b *testing.B) {
	m := mdptest.Model(mdptest.Seeded(3), mdptest.Size{States: 10, Actions: 1, Outcomes: 1})
	sampler, rng, state := NewSampler(m, 0), rand.NewPCG(1, 2), 0
	for b.Loop() {
		state, _ = sampler.Step(state%m.NumPairs(), rng.Uint64())
	}
}
