package cadp_test

import (
	"math"
	"slices"
	"testing"

	"robustmdp/datasets"
	"robustmdp/internal/mdptest"
	"robustmdp/solver/internal/cadp"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// stepsObjective pushes the initial distribution forward, which none of the
// evaluations under test do.
func stepsObjective(m *mdp.Model, c risk.Criterion, steps []mdp.Policy) float64 {
	returns := make([]float64, len(m.Outcomes))
	for w, o := range m.Outcomes {
		now := m.Initial
		for _, policy := range steps {
			later := make([]float64, len(now))
			for s, pair := range policy {
				if pair != mdp.NoPair {
					returns[w] += now[s] * o.Reward[pair]
					next, prob := o.Arcs(int(pair))
					for i, t := range next {
						later[t] += m.Discount * now[s] * prob[i]
					}
				}
			}
			now = later
		}
	}
	value, _ := c.Over(m.Weights()).Mix(returns)
	return value
}

// stepsOptimum tries every way to add steps to a prefix.
func stepsOptimum(m *mdp.Model, c risk.Criterion, prefix []mdp.Policy, steps int) float64 {
	if steps == 0 {
		return stepsObjective(m, c, prefix)
	}
	best := math.Inf(-1)
	for policy := range mdptest.Policies(m) {
		best = max(best, stepsOptimum(m, c, append(prefix, policy), steps-1))
	}
	return best
}

func horizonCase(seed int) (m *mdp.Model, c risk.Criterion, horizon int, rounding float64) {
	rng := mdptest.Seeded(seed)
	m = mdptest.Model(rng, mdptest.Pick(rng, mdptest.Size{States: 3, Actions: 2, Outcomes: 6}, mdptest.Size{States: 2, Actions: 3, Outcomes: 4}))
	m.Discount = mdptest.Pick(rng, m.Discount, 1)
	return m, mdptest.Criterion(rng), 1 + rng.IntN(3), 1e-11 * m.LargestReward()
}

func TestHorizonAgainstEnumeration(t *testing.T) {
	const seeds = 1000
	missed := 0
	for seed := range seeds {
		m, c, horizon, rounding := horizonCase(seed)
		optimum := stepsOptimum(m, c, nil, horizon)
		hasty := cadp.Solve(&mdptest.Fuse{Context: t.Context(), Left: seed % 40}, m, c, horizon, nil, mdp.Settings{})
		if !(hasty.Bound >= optimum-rounding) || stepsObjective(m, c, hasty.Plan.Steps) > optimum+rounding {
			t.Fatalf("seed %d: stopped early, the bound is %v and the optimum %v", seed, hasty.Bound, optimum)
		}
		found := cadp.Solve(t.Context(), m, c, horizon, nil, mdp.Settings{Gap: 1e-12})
		objective := stepsObjective(m, c, found.Plan.Steps)
		if found.Bound < optimum-rounding {
			t.Fatalf("seed %d: the bound %v is below the optimum %v", seed, found.Bound, optimum)
		}
		exact := len(m.Outcomes) == 1 || horizon == 1 && c.Lambda == 0
		if exact && found.Bound > objective+rounding {
			t.Fatalf("seed %d: the gap from %v to %v should be closed", seed, objective, found.Bound)
		}
		if objective < optimum-rounding {
			missed++
		}
	}
	if t.Logf("missed %d optima of %d", missed, seeds); missed > seeds/50 {
		t.Errorf("coordinate ascent missed more than 2%% of the optima")
	}
}

func TestHorizonEndsWhereNoSwapGains(t *testing.T) {
	for seed := range 200 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, mdptest.Size{States: 6, Actions: 3, Outcomes: 8}), mdptest.Criterion(rng)
		steps := cadp.Solve(t.Context(), m, c, 5, nil, mdp.Settings{}).Plan.Steps
		objective := stepsObjective(m, c, steps)
		for step, policy := range steps {
			for s, taken := range slices.Clone(policy) {
				for pair, end := m.Pairs(s); pair < end; pair++ {
					if policy[s] = int32(pair); stepsObjective(m, c, steps) > objective+1e-11*m.LargestReward() {
						t.Fatalf("seed %d: pair %d gains at step %d", seed, pair, step)
					}
				}
				policy[s] = taken
			}
		}
	}
}

func BenchmarkHorizon(b *testing.B) {
	m, err := datasets.Generate("garnet-500-100-1")
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		cadp.Solve(b.Context(), m, risk.Criterion{Lambda: 0.5, Alpha: 0.8}, 20, nil, mdp.Settings{Threads: 2})
	}
}
