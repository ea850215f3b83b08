package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Sample is stratified by outcome, with equally many independent replicates of each.
type Sample struct {
	Weights []float64 // of the outcomes; they sum to 1
	Values  []float64 // replicate r of outcome w is at r·len(Weights) + w
}

// CountReplicates gives the number of replicates of each outcome.
func (s Sample) CountReplicates() int { return len(s.Values) / len(s.Weights) }

// Subtract gives the paired differences from a sample on the same random numbers.
func (s Sample) Subtract(other Sample) Sample {
	return Sample{s.Weights, floats.SubTo(make([]float64, len(s.Values)), s.Values, other.Values)}
}

// moments are a sample's statistics by outcome.
type moments struct {
	means     []float64
	variances []float64 // of the means; NaN with one replicate
	maxRange  float64   // of one outcome's replicates
}

// computeMoments shifts each outcome by its first replicate, so that a constant keeps its
// exact value and a variance of exactly 0.
func (s Sample) computeMoments() moments {
	outcomeCount, n := len(s.Weights), float64(s.CountReplicates())
	m := moments{means: make([]float64, outcomeCount), variances: make([]float64, outcomeCount)}
	for w, first := range s.Values[:outcomeCount] {
		var sum, squares, low, high float64
		for i := w + outcomeCount; i < len(s.Values); i += outcomeCount {
			x := s.Values[i] - first
			sum, squares = sum+x, squares+x*x
			low, high = min(low, x), max(high, x)
		}
		m.means[w] = first + sum/n
		m.variances[w] = max(0, squares-sum*sum/n) / (n * (n - 1))
		if s.Weights[w] > 0 {
			m.maxRange = max(m.maxRange, high-low)
		}
	}
	return m
}

// ComputeMeans gives each outcome's mean.
func (s Sample) ComputeMeans() []float64 { return s.computeMoments().means }

// EstimateMean estimates the mean over outcomes and runs, with the outcomes fixed.
func (s Sample) EstimateMean() Estimate { return s.estimateLinear(s.computeMoments(), s.Weights) }

// estimateLinear estimates Σ q·mean, with Satterthwaite's degrees of freedom.
func (s Sample) estimateLinear(m moments, q []float64) Estimate {
	var shifted, variance, squares float64
	for w, weight := range q {
		term := weight * weight * m.variances[w]
		shifted += weight * (m.means[w] - m.means[0])
		variance, squares = variance+term, squares+term*term
	}
	n := float64(s.CountReplicates())
	e := Estimate{
		Mean:          m.means[0] + shifted,
		StandardError: math.Sqrt(variance),
		RunCount:      n / floats.Dot(s.Weights, s.Weights),
		EventSize:     m.maxRange,
	}
	if squares > 0 {
		// E[s⁴] = σ⁴(n+1)/(n−1), so the usual factor n−1 would understate the degrees.
		e.Degrees = max(n-1, (n+1)*variance*variance/squares-2)
	}
	return e
}

// ComputeSamplingError is the standard error of the mean that comes of drawing the
// outcomes themselves, the noise of their runs included.
func (s Sample) ComputeSamplingError() float64 {
	influence := s.ComputeMeans()
	floats.Mul(influence, s.Weights)
	return computeInfluenceError(influence, s.Weights)
}

// computeInfluenceError is the standard error of a sum of weighted terms over random outcomes.
func computeInfluenceError(terms, weights []float64) float64 {
	total, variance := floats.Sum(terms), 0.0
	for w, term := range terms {
		centred := term - weights[w]*total
		variance += centred * centred
	}
	n := float64(len(terms))
	return math.Sqrt(variance * n / (n - 1))
}

// ComputeQuantiles gives quantiles over outcomes and runs.
func (s Sample) ComputeQuantiles(probabilities ...float64) []float64 {
	var weights []float64
	if slices.Min(s.Weights) != slices.Max(s.Weights) {
		weights = slices.Repeat(s.Weights, s.CountReplicates())
	}
	return ComputeQuantiles(slices.Clone(s.Values), weights, probabilities...)
}
