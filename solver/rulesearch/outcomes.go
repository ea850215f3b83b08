package rulesearch

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// An outcomeSet is some of a model's outcomes, with positive weights that sum to 1.
type outcomeSet struct {
	indices []int
	weights []float64
	// samplingFactor is 0 if the set is the whole of what is asked about, and 1 if it is a small
	// random sample of that. It scales the sampling error of estimates over the set.
	samplingFactor float64
}

// newOutcomeSet takes a weight for each of the model's outcomes, and leaves out those with none.
func newOutcomeSet(weights []float64) (s outcomeSet) {
	for w, weight := range weights {
		if weight > 0 {
			s.indices, s.weights = append(s.indices, w), append(s.weights, weight)
		}
	}
	floats.Scale(1/floats.Sum(s.weights), s.weights)
	return s
}

// sampleSystematically calls take with each position in order that gets some of count draws, which
// are evenly spaced along the cumulative density. A nil order is the natural one. offset is in [0, 1).
func sampleSystematically(density []float64, order []int, count int, offset float64, take func(position, draws int)) {
	cumulative, drawn := 0.0, 0
	for position := range density {
		if order != nil {
			position = order[position]
		}
		cumulative += density[position]
		if total := min(count, int(math.Ceil(cumulative*float64(count)-offset))); total > drawn {
			take(position, total-drawn)
			drawn = total
		}
	}
}

// subsample draws about count outcomes by a density, and gives them importance weights. If that is
// not far fewer than the set has, it gives the set.
func (s outcomeSet) subsample(density []float64, order []int, count int, offset float64) outcomeSet {
	if 3*count > 2*len(s.indices) {
		return s
	}
	var sample outcomeSet
	sampleSystematically(density, order, count, offset, func(position, _ int) {
		inclusionProbability := min(1, density[position]*float64(count))
		sample.indices = append(sample.indices, s.indices[position])
		sample.weights = append(sample.weights, s.weights[position]/inclusionProbability)
	})
	floats.Scale(1/floats.Sum(sample.weights), sample.weights)
	sample.samplingFactor = math.Sqrt(1 - float64(len(sample.indices))/float64(len(s.indices)))
	return sample
}
