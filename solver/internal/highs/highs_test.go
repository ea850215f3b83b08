package highs_test

import (
	"math"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/needs"
	"robustmdp/solver/internal/highs"
)

// knapsack has items worth 10, 7 and 6 that weigh 5, 3 and 3.
func knapsack(room float64) *highs.Problem {
	return &highs.Problem{
		Cost: []float64{-10, -7, -6}, Lower: []float64{0, 0, 0}, Upper: []float64{1, 1, 1}, Integer: []int32{1, 1, 1},
		RowLower: []float64{math.Inf(-1)}, RowUpper: []float64{room},
		First: []int32{0, 1, 2, 3}, Row: []int32{0, 0, 0}, Value: []float64{5, 3, 3},
	}
}

func TestConcurrentCallsKeepTheirOwnAnswers(t *testing.T) {
	needs.Require(t, highs.Available())
	var calls sync.WaitGroup
	for room, want := range map[float64]float64{4: -7, 5: -10, 7: -13, 9: -17, 11: -23} {
		calls.Go(func() {
			p := knapsack(room)
			got, err := highs.Minimize(t.Context(), p, highs.Settings{Start: []float64{0, 0, 1}})
			if err != nil || math.Round(got.Bound) != want || math.Round(floats.Dot(got.X, p.Cost)) != want {
				t.Errorf("room %v: got %v, %v; want %v", room, got, err, want)
			}
		})
	}
	calls.Wait()
}

func TestInfeasibleGivesNoSolutionAndNoBound(t *testing.T) {
	needs.Require(t, highs.Available())
	if got, err := highs.Minimize(t.Context(), knapsack(-1), highs.Settings{}); err != nil || got.X != nil || !math.IsInf(got.Bound, -1) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestUnknownOptionIsAnError(t *testing.T) {
	needs.Require(t, highs.Available())
	_, err := highs.Minimize(t.Context(), knapsack(7), highs.Settings{Options: map[string]any{"haste": 1}})
	if err == nil || !strings.Contains(err.Error(), "haste") {
		t.Errorf("got %v", err)
	}
}
