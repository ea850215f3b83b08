package main

import (
	"math"
	"slices"
	"testing"
)

// The definition by intervals: (|y − median|/2 + Σ α/2·IS_α) / (K + 1/2), for K = 2 intervals.
func TestIntervalScoreMatchesDefinition(t *testing.T) {
	expected := (5.0/2 + 0.5/2*(4+2/0.5*3) + 0.1/2*12) / 2.5
	if score := computeIntervalScore([]float64{4, 8, 10, 12, 16}, 15); math.Abs(score-expected) > 1e-12 {
		t.Errorf("got %v, expected %v", score, expected)
	}
}

func TestFlatBaselineReadsOnlyThePast(t *testing.T) {
	quantiles := forecastFlat(map[float64]float64{1: 10, 2: 13, 3: 12, 4: 900}, 3, 1)
	if expected := []float64{9, 11, 12, 13, 15}; !slices.Equal(quantiles, expected) {
		t.Errorf("got %v, expected %v", quantiles, expected)
	}
}
