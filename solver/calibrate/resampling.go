package calibrate

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/kernel"
)

// sampleSystematic fills picks with rising indices, each as often as its share of the weights
// times len(picks), rounded up or down. It is unbiased if u is uniform on (0, 1).
func sampleSystematic(picks []int32, weights []float64, u float64) {
	last := len(weights) - 1
	for last > 0 && weights[last] == 0 {
		last--
	}
	stride := floats.Sum(weights) / float64(len(picks))
	index, cumulative := 0, weights[0]
	for i := range picks {
		for position := (float64(i) + u) * stride; cumulative < position && index < last; {
			index++
			cumulative += weights[index]
		}
		picks[i] = int32(index)
	}
}

// exponentiate sets weights, a vector from [newVector], to exp(logWeights − shift), where shift is
// the largest log weight. If that is −Inf, the weights are 0.
func exponentiate(weights, logWeights []float64) (shift float64) {
	if shift = floats.Max(logWeights); math.IsInf(shift, -1) {
		clear(weights)
		return shift
	}
	for i, logWeight := range logWeights {
		weights[i] = logWeight - shift
	}
	kernel.Exp(pad(weights), pad(weights))
	return shift
}

// computeKishSize is the effective size (Σw)²/Σw² of an independent weighted sample.
func computeKishSize(weights []float64) float64 {
	if total := floats.Sum(weights); total > 0 {
		return total * total / floats.Dot(weights, weights)
	}
	return 0
}

// gather returns the values at some indices.
func gather[T any](values []T, indices []int32) []T {
	gathered := make([]T, len(indices))
	for i, index := range indices {
		gathered[i] = values[index]
	}
	return gathered
}

// listIndices returns 0 to count − 1.
func listIndices(count int) []int32 {
	indices := make([]int32, count)
	for i := range indices {
		indices[i] = int32(i)
	}
	return indices
}

// renumber returns the rising distinct values of indices, which are below count, and a copy of
// indices that points into that list.
func renumber(indices []int32, count int) (distinct, renumbered []int32) {
	positions := make([]int32, count)
	for _, index := range indices {
		positions[index] = 1
	}
	for index, isUsed := range positions {
		if isUsed != 0 {
			positions[index] = int32(len(distinct))
			distinct = append(distinct, int32(index))
		}
	}
	return distinct, gather(positions, indices)
}
