// Package stats estimates means, quantiles and the soft-robust objective from Monte Carlo
// runs, with confidence intervals that allow for events that no run showed.
//
// A standard error that the runs cannot give, as with a single run, is NaN and never 0.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Z95 standard errors are the half-width of a 95% confidence interval.
const Z95 = 1.959963984540054

// An Estimate is a Monte Carlo mean with what its confidence interval needs.
type Estimate struct {
	Mean          float64
	StandardError float64 // NaN if there is one run of each outcome
	Degrees       float64 // of freedom of StandardError; 0 means that it is exact
	RunCount      float64 // effective: that of an unweighted sample with the same precision
	// EventSize is how far an event that no run showed is assumed to move a run's value.
	// It starts as the largest range of one outcome's runs. Set it to 1 for a probability.
	EventSize float64
}

// EstimateMean estimates the mean of independent, identically distributed values.
func EstimateMean(values []float64) Estimate {
	return Sample{Weights: []float64{1}, Values: values}.EstimateMean()
}

// EstimateProportion estimates a probability from eventCount events in runCount runs.
func EstimateProportion(eventCount, runCount int) Estimate {
	n := float64(runCount)
	p := float64(eventCount) / n
	return Estimate{Mean: p, StandardError: math.Sqrt(p * (1 - p) / (n - 1)), RunCount: n, EventSize: 1}
}

// HalfWidth is the half-width of the confidence interval at z standard normal deviates:
//
//	u/2 + √((t·StandardError)² + u²/4),  u = z²·EventSize/RunCount,
//
// where t is Student's quantile for z. For a rare event this is the upper end of Wilson's
// score interval, so with no event in n runs the bound on its probability is z²/n.
func (e Estimate) HalfWidth(z float64) float64 {
	unseen := 0.0
	if e.EventSize > 0 {
		unseen = z * z * e.EventSize / e.RunCount
	}
	return unseen/2 + math.Hypot(ToStudent(z, e.Degrees)*e.StandardError, unseen/2)
}

// HalfWidth95 is the error that is printed with the estimate.
func (e Estimate) HalfWidth95() float64 { return e.HalfWidth(Z95) }

// BoundAbove gives the upper confidence bound at z standard normal deviates.
func (e Estimate) BoundAbove(z float64) float64 { return e.Mean + e.HalfWidth(z) }

// BoundBelow gives the lower confidence bound. A positive mean is taken to be that of a quantity
// that is never negative, which an unseen event can lower by no more than the mean.
func (e Estimate) BoundBelow(z float64) float64 {
	if e.Mean >= 0 {
		e.EventSize = min(e.EventSize, e.Mean)
	}
	return e.Mean - e.HalfWidth(z)
}

// ToStudent gives the quantile of Student's t that has the tail probability of the normal
// deviate z. With degrees ≤ 0 it gives z.
func ToStudent(z, degrees float64) float64 {
	const expansionDegrees = 30 // from here, two terms of Fisher's expansion are within 0.1%
	switch {
	case !(degrees > 0):
		return z
	case degrees >= expansionDegrees:
		z2 := z * z
		return z * (1 + (z2+1)/(4*degrees) + (5*z2*z2+16*z2+3)/(96*degrees*degrees))
	}
	return distuv.StudentsT{Sigma: 1, Nu: degrees}.Quantile(distuv.UnitNormal.CDF(z))
}

// BoundUnseen is the one-sided 95% upper bound on the probability of an event that none of
// runCount runs showed: 1 − 0.05^(1/runCount), about 3/runCount.
func BoundUnseen(runCount float64) float64 { return -math.Expm1(math.Log(0.05) / runCount) }

// ComputeQuantiles gives the empirical quantiles at some probabilities. Nil weights are
// equal. It sorts values and weights in place.
func ComputeQuantiles(values, weights []float64, probabilities ...float64) []float64 {
	stat.SortWeighted(values, weights)
	quantiles := make([]float64, len(probabilities))
	for i, p := range probabilities {
		quantiles[i] = stat.Quantile(p, stat.Empirical, values, weights)
	}
	return quantiles
}
