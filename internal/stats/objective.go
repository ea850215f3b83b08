package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"robustmdp/solver/risk"
)

// An Objective estimates (1−λ)·mean + λ·CVaR of the outcomes' expected costs.
//
// The plug-in estimate, from the outcomes' sample means, is too high in expectation, since
// noise selects the tail. The cross-fitted estimate selects the tail on one half of the
// replicates and scores it on the other, and is too low. Mean interpolates between them,
// with the weight that is exact for normal outcome means and normal noise.
type Objective struct {
	Estimate
	Bias float64 // the plug-in estimate less Mean
	// BiasBound is how far the expectation of Mean may still be from the truth.
	BiasBound   float64
	Means       []float64 // by outcome
	TailWeights []float64 // q, for which Σ q·Means is the plug-in estimate

	sample Sample
}

// EstimateObjective takes a sample of costs. With one replicate it gives the plug-in estimate.
func (s Sample) EstimateObjective(criterion risk.Criterion) *Objective {
	m, measure := s.computeMoments(), criterion.Over(s.Weights)
	o := &Objective{Means: m.means, TailWeights: computeTailWeights(measure, m.means), sample: s}
	o.Estimate = s.estimateLinear(m, o.TailWeights)
	if criterion.Neutral() || len(s.Weights) == 1 || !(o.StandardError > 0) {
		return o
	}
	split := s.CountReplicates() / 2 * len(s.Weights)
	first := Sample{s.Weights, s.Values[:split]}.ComputeMeans()
	second := Sample{s.Weights, s.Values[split:]}.ComputeMeans()
	crossFitted := (floats.Dot(computeTailWeights(measure, first), second) +
		floats.Dot(computeTailWeights(measure, second), first)) / 2
	gap := max(0, o.Mean-crossFitted)

	// The weight has an infinite slope at reliability 0, where noise in the reliability
	// would bias it upwards. So the estimate takes it one standard error lower.
	reliability, reliabilityError := s.estimateReliability(m)
	weight := computePlugInWeight(reliability - reliabilityError)
	maxWeight := computePlugInWeight(max(0, reliability) + Z95*reliabilityError)
	o.Bias = min((1-weight)*gap, max(0, o.Mean-floats.Dot(s.Weights, m.means))) // CVaR ≥ mean
	o.BiasBound = max(weight, maxWeight-weight) * gap
	o.Mean -= o.Bias
	return o
}

// computeTailWeights gives the distribution in the risk envelope that maximises the cost.
func computeTailWeights(measure *risk.Measure, costs []float64) []float64 {
	rewards := floats.ScaleTo(make([]float64, len(costs)), -1, costs)
	_, q := measure.Mix(rewards)
	return append(rewards[:0], q...)
}

// estimateReliability gives ρ = τ²/(τ²+σ²), the share of the variance of the outcomes'
// sample means that is not noise, and its standard error.
func (s Sample) estimateReliability(m moments) (reliability, standardError float64) {
	squares := floats.Dot(s.Weights, s.Weights)
	_, total := stat.PopMeanVariance(m.means, s.Weights)
	if !(total > 0) {
		return 0, 1
	}
	noiseShare := floats.Dot(s.Weights, m.variances) * (1 - squares) / total
	n := float64(s.CountReplicates())
	return 1 - noiseShare, min(1, noiseShare) * math.Sqrt(2*squares*n/(n-1))
}

// computePlugInWeight is the weight of the plug-in estimate at reliability ρ. In units of
// the plug-in estimate's excess over the mean, the truth is √ρ and the cross-fitted estimate
// is ρ/√(2−ρ). The weight rises from 0 at ρ = 0 to 2/3 at ρ = 1.
func computePlugInWeight(reliability float64) float64 {
	const maxReliability = 0.999 // avoids 0/0
	rho := min(max(reliability, 0), maxReliability)
	crossFitted := rho / math.Sqrt(2-rho)
	return (math.Sqrt(rho) - crossFitted) / (1 - crossFitted)
}

// HalfWidth95 allows for noise, unseen events and the remaining bias.
func (o *Objective) HalfWidth95() float64 { return math.Hypot(o.Estimate.HalfWidth95(), o.BiasBound) }

// Subtract estimates the paired difference from an objective on the same random numbers.
func (o *Objective) Subtract(other *Objective) *Objective {
	weights := o.sample.Weights
	scaled := Sample{weights, make([]float64, len(o.sample.Values))}
	for i := 0; i < len(scaled.Values); i += len(weights) {
		for w := range weights {
			scaled.Values[i+w] = o.TailWeights[w]*o.sample.Values[i+w] - other.TailWeights[w]*other.sample.Values[i+w]
		}
	}
	d := &Objective{Bias: o.Bias - other.Bias, BiasBound: math.Abs(o.BiasBound - other.BiasBound)}
	d.Estimate = scaled.estimateLinear(scaled.computeMoments(), slices.Repeat([]float64{1}, len(weights)))
	d.Mean = o.Mean - other.Mean
	d.EventSize = o.sample.Subtract(other.sample).computeMoments().maxRange
	return d
}

// ComputeSamplingError is the standard error that comes of drawing the outcomes themselves,
// by the delta method. If other is not nil, it is that of the difference from it.
func (o *Objective) ComputeSamplingError(other *Objective) float64 {
	terms := o.computeInfluence()
	if other != nil {
		floats.Sub(terms, other.computeInfluence())
	}
	return computeInfluenceError(terms, o.sample.Weights)
}

// computeInfluence gives q·(mean − VaR) for each outcome: its weight times its influence
// function, up to a constant.
func (o *Objective) computeInfluence() []float64 {
	const tolerance = 1e-9 // for the rounding of q
	valueAtRisk := slices.Max(o.Means)
	for w, mean := range o.Means {
		if o.TailWeights[w] > o.sample.Weights[w]*(1+tolerance) {
			valueAtRisk = min(valueAtRisk, mean)
		}
	}
	terms := make([]float64, len(o.Means))
	for w, mean := range o.Means {
		terms[w] = o.TailWeights[w] * (mean - valueAtRisk)
	}
	return terms
}
