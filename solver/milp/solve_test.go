package milp

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/internal/needs"
	"robustmdp/solver/internal/highs"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

const gap = 1e-6

func draw(seed int) (*mdp.Model, risk.Criterion, *rand.Rand) {
	rng := mdptest.Seeded(seed)
	return mdptest.Model(rng, mdptest.Size{States: 6, Actions: 3, Outcomes: 5}), mdptest.Criterion(rng), rng
}

// solveSoundly checks the bound against enumeration, and says if the gap closed.
func solveSoundly(ctx context.Context, t *testing.T, seed int, m *mdp.Model, c risk.Criterion, start mdp.Policy) bool {
	t.Helper()
	got, err := Solve(ctx, m, c, mdp.Settings{Gap: gap, Start: start})
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	if optimum := mdptest.Optimum(m, c); !(got.Bound >= optimum-mdptest.Rounding(m)) || math.IsInf(got.Bound, 0) {
		t.Errorf("seed %d: the bound is %v, and the optimum %v", seed, got.Bound, optimum)
	}
	return mdptest.Gap(mdptest.Objective(m, c, got.Plan.Policy), got.Bound, m.LargestReward()) <= gap
}

func TestSolveProvesTheOptimum(t *testing.T) {
	needs.Require(t, highs.Available())
	for seed := range 100 {
		m, c, rng := draw(seed)
		if !solveSoundly(t.Context(), t, seed, m, c, mdptest.Pick(rng, nil, m.FirstActions())) {
			t.Errorf("seed %d: no proof", seed)
		}
	}
}

// Dynamic programming alone settles many small models, so leave it out.
func TestHiGHSAloneFindsTheOptimum(t *testing.T) {
	needs.Require(t, highs.Available())
	for seed := range 100 {
		m, c, _ := draw(seed)
		s, err := newSession(t.Context(), m, c, mdp.Settings{Gap: gap})
		if err != nil {
			t.Fatal(err)
		}
		s.best.policy, s.best.objective = nil, math.Inf(-1)
		if err := s.ask(t.Context(), 0); err != nil {
			t.Fatal(err)
		}
		want := mdptest.Optimum(m, c)
		slack := gap*math.Abs(want) + mdptest.Rounding(m)
		if got := mdptest.Objective(m, c, s.best.policy); want-got > slack || math.Abs(s.claims[0]-want) > slack {
			t.Errorf("seed %d: policy %v and bound %v, want %v", seed, got, s.claims[0], want)
		}
	}
}

// shrink makes a third of the shares smaller, by up to so many digits.
func shrink(rng *rand.Rand, shares []float64, digits float64) {
	for i := range shares {
		if rng.IntN(3) == 0 {
			shares[i] *= math.Pow(10, -digits*rng.Float64())
		}
	}
	floats.Scale(1/floats.Sum(shares), shares)
}

func rare(digits float64) func(*rand.Rand, *mdp.Model) {
	return func(rng *rand.Rand, m *mdp.Model) {
		for _, o := range m.Outcomes {
			for pair := range m.NumPairs() {
				_, prob := o.Arcs(pair)
				shrink(rng, prob, digits)
			}
		}
	}
}

// On this model one run of HiGHS 1.15.1 calls a policy optimal that is 17% short.
func TestSecondRunCatchesAWrongOptimum(t *testing.T) {
	needs.Require(t, highs.Available())
	const seed = 435
	m, c, rng := draw(seed)
	rare(8)(rng, m)
	if !solveSoundly(t.Context(), t, seed, m, c, nil) {
		t.Error("no proof")
	}
}

func TestBoundHoldsOnHardNumbers(t *testing.T) {
	needs.Require(t, highs.Available())
	for name, harden := range map[string]func(*rand.Rand, *mdp.Model){
		"probabilities to 1e-16":  rare(16),
		"probabilities to 1e-300": rare(300),
		"rare starts":             func(rng *rand.Rand, m *mdp.Model) { shrink(rng, m.Initial, 14) },
		"the highest discount":    func(_ *rand.Rand, m *mdp.Model) { m.Discount = MaxDiscount },
		"rare outcomes": func(rng *rand.Rand, m *mdp.Model) {
			weights := m.Weights()
			shrink(rng, weights, 14)
			for w := range weights {
				m.Outcomes[w].Weight = weights[w]
			}
		},
		"huge penalties": func(rng *rand.Rand, m *mdp.Model) {
			pair, penalty := rng.IntN(m.NumPairs()), -m.LargestReward()*math.Pow(10, 12*rng.Float64())
			for _, o := range m.Outcomes {
				o.Reward[pair] = penalty
			}
		},
		"rewards near the ends of the range": func(rng *rand.Rand, m *mdp.Model) {
			scale := mdptest.Pick(rng, 1e-280, 1e280)
			for _, o := range m.Outcomes {
				floats.Scale(scale, o.Reward)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			const seeds = 25
			proofs := 0
			for seed := range seeds {
				m, c, rng := draw(seed)
				harden(rng, m)
				if solveSoundly(t.Context(), t, seed, m, c, nil) {
					proofs++
				}
			}
			if proofs < seeds/2 {
				t.Errorf("only %d of %d are proven", proofs, seeds)
			}
		})
	}
}

func TestEndedContextGivesAPolicyAndABound(t *testing.T) {
	needs.Require(t, highs.Available())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for seed := range 50 {
		m, c, _ := draw(seed)
		solveSoundly(ctx, t, seed, m, c, nil)
	}
}

// HiGHS needs hours for this model, so the test ends only if it hears the
// interrupt: the next solve waits for its turn.
func TestInterruptStopsHiGHS(t *testing.T) {
	needs.Require(t, highs.Available())
	m, c := mdptest.Generate(t, "garnet-60-8-1"), risk.Default
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got, err := Solve(ctx, m, c, mdp.Settings{Gap: gap, Progress: func(float64, float64) { cancel() }})
	if err != nil {
		t.Fatal(err)
	}
	if objective := mdptest.Objective(m, c, got.Plan.Policy); !(objective < got.Bound) || math.IsInf(got.Bound, 0) {
		t.Errorf("objective %v and bound %v", objective, got.Bound)
	}
	if !solveSoundly(t.Context(), t, 1, mdptest.Generate(t, "lockdown-4-5-1"), c, nil) {
		t.Error("no proof after an interrupt")
	}
}

// This checks the matrix without HiGHS.
func TestEveryPolicyIsFeasibleAtItsOwnObjective(t *testing.T) {
	for seed := range 200 {
		m, c, rng := draw(seed)
		p, err := Build(m, c)
		if err != nil {
			t.Fatal(err)
		}
		policy := mdptest.Pick(rng, slices.Collect(mdptest.Policies(m))...)
		x, err := p.point(t.Context(), policy)
		if err != nil {
			t.Fatal(err)
		}
		const rounding = 1e-10
		a, rows := &p.matrix, make([]float64, len(p.matrix.RowLower))
		for j := range x {
			if x[j] < a.Lower[j]-rounding || x[j] > a.Upper[j] {
				t.Errorf("seed %d: column %d is %v", seed, j, x[j])
			}
			for k := a.First[j]; k < a.First[j+1]; k++ {
				rows[a.Row[k]] += a.Value[k] * x[j]
			}
		}
		for i, got := range rows {
			if got < a.RowLower[i]-rounding || got > a.RowUpper[i]+rounding {
				t.Errorf("seed %d: row %d is %v", seed, i, got)
			}
		}
		if got, want := floats.Dot(a.Cost, x), mdptest.Objective(m, c, policy); math.Abs(got-want) > mdptest.Rounding(m) {
			t.Errorf("seed %d: objective %v, want %v", seed, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	with := func(discount float64, copies int) *mdp.Model {
		m := mdptest.Generate(t, "garnet-100-1-1")
		m.Discount, m.Outcomes = discount, slices.Repeat(m.Outcomes, copies)
		return m
	}
	for _, m := range []*mdp.Model{with(0.9999, 1), with(0.9, 1000)} {
		if _, err := Solve(t.Context(), m, risk.Default, mdp.Settings{}); !errors.Is(err, ErrUnsupported) {
			t.Errorf("Solve at discount %v: %v", m.Discount, err)
		}
	}
	for _, m := range []*mdp.Model{with(1, 1), with(0.9, 20000)} {
		if _, err := Build(m, risk.Default); !errors.Is(err, ErrUnsupported) {
			t.Errorf("Build at discount %v: %v", m.Discount, err)
		}
	}
}
