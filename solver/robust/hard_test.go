package robust

import (
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
)

func TestSearchProvesTheOptimumNearDiscountOne(t *testing.T) {
	const gap = 1e-6
	// In these, caps grow without limit, a lift hides a dispute, or one outcome's
	// return dwarfs the objective.
	hard := []int{7463, 8240, 10117, 10462, 11607, 14157, 16709, 25349, 26024, 27792}
	for _, seed := range append(hard, firstSeeds(300)...) {
		m, c := mdptest.Patient(seed), mdptest.Criterion(mdptest.Seeded(-seed))
		got, err := Search(t.Context(), m, c, mdp.Settings{Gap: gap / 2})
		if err != nil {
			t.Fatal(err)
		}
		objective, optimum := mdptest.Objective(m, c, got.Plan.Policy), mdptest.Optimum(m, c)
		if mdptest.Gap(objective, optimum, m.LargestReward()) > gap || mdptest.Gap(objective, got.Bound, m.LargestReward()) > gap {
			t.Errorf("seed %d: objective %v and bound %v, want %v", seed, objective, got.Bound, optimum)
		}
	}
}
