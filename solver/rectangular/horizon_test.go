package rectangular_test

import (
	"context"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
	"robustmdp/solver/rectangular"
	"robustmdp/solver/risk"
)

func solveSteps(ctx context.Context, m *mdp.Model, c risk.Criterion, steps int) (mdp.Solution, []float64) {
	g, h := rectangular.New(m, c, 1), mdp.Horizon{Steps: steps}
	found := g.Horizon(ctx, h, mdp.Settings{})
	worst, _ := g.Evaluate(context.Background(), found.Plan, h)
	return found, worst.Values
}

func smallCase(seed int) (m *mdp.Model, c risk.Criterion, horizon int, rounding float64) {
	rng := mdptest.Seeded(seed)
	m = mdptest.Model(rng, mdptest.Pick(rng, mdptest.Size{States: 3, Actions: 2, Outcomes: 6}, mdptest.Size{States: 2, Actions: 3, Outcomes: 4}))
	m.Discount = mdptest.Pick(rng, m.Discount, 1)
	return m, mdptest.Criterion(rng), 1 + rng.IntN(3), 1e-11 * m.LargestReward()
}

func TestRectangularHorizonIsTheRepeatedBackup(t *testing.T) {
	for seed := range 200 {
		m, c, horizon, rounding := smallCase(seed)
		found, values := solveSteps(t.Context(), m, c, horizon)
		want, own := make([]float64, m.NumStates()), make([]float64, m.NumStates())
		for _, policy := range slices.Backward(found.Plan.Steps) {
			want, own = bestBackup(m, c, want), planBackup(m, c, mdp.Plan{Policy: policy}, own)
		}
		if floats.Distance(values, want, 1) > rounding || floats.Distance(values, own, 1) > rounding {
			t.Fatalf("seed %d: values %v; the plan earns %v, and the best is %v", seed, values, own, want)
		}
	}
}

func TestInductionStopsWithAValidBound(t *testing.T) {
	const horizon = 12
	open := 0
	for seed := range 300 {
		m, c, _, rounding := smallCase(seed)
		hasty, values := solveSteps(&mdptest.Fuse{Context: t.Context(), Left: seed % horizon}, m, c, horizon)
		best, own := make([]float64, m.NumStates()), make([]float64, m.NumStates())
		for _, policy := range slices.Backward(hasty.Plan.Steps) {
			best, own = bestBackup(m, c, best), planBackup(m, c, mdp.Plan{Policy: policy}, own)
		}
		if optimum := floats.Dot(m.Initial, best); hasty.Bound < optimum-rounding || floats.Distance(values, own, 1) > rounding {
			t.Fatalf("seed %d: bound %v and values %v; the optimum is %v, and the plan earns %v", seed, hasty.Bound, values, optimum, own)
		}
		one := m.Only(0)
		early, whole := dp.Horizon(&mdptest.Fuse{Context: t.Context(), Left: seed % horizon}, one, mdp.Horizon{Steps: horizon}, mdp.Settings{}), dp.Horizon(t.Context(), one, mdp.Horizon{Steps: horizon}, mdp.Settings{})
		if early.Bound < whole.Bound-1e-11*one.LargestReward() {
			t.Fatalf("seed %d: the bound %v is below the optimum %v", seed, early.Bound, whole.Bound)
		}
		if early.Bound > whole.Bound+rounding {
			open++
		}
	}
	if open == 0 {
		t.Error("induction never stopped early")
	}
}
