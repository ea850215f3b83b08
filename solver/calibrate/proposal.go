package calibrate

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"robustmdp/internal/rng"
)

const (
	// defensiveShare of the particles come from the prior, which bounds the ratio of prior to
	// proposal by its inverse (Hesterberg, 1995).
	defensiveShare = 0.1
	// likelihoodPower tempers the likelihood that the proposal approximates. The filter then targets
	// prior × likelihood^(1 + power), from which the corrections have finite variance if power < 1.
	likelihoodPower = 0.4
	// minVariance keeps the proposal proper where a sample spans too few directions.
	minVariance = 1e-12
)

// A proposal is a distribution of normal scores: a mixture of the prior, which is standard normal,
// and a normal distribution. A nil proposal is the prior.
type proposal struct {
	axes       [][]float64 // orthonormal
	means, sds []float64   // along the axes
}

// fitProposal approximates prior × likelihood^likelihoodPower, from a weighted sample of the posterior.
// Along each principal axis the posterior's precision is the prior's 1 plus the likelihood's.
func fitProposal(ancestors []ancestor, weights []float64) *proposal {
	dimension, total := len(ancestors[0].Scores), floats.Sum(weights)
	if dimension == 0 {
		return nil
	}
	mean, deviation := make([]float64, dimension), make([]float64, dimension)
	for i, a := range ancestors {
		floats.AddScaled(mean, weights[i]/total, a.Scores)
	}
	covariance, deviationVector := mat.NewSymDense(dimension, nil), mat.NewVecDense(dimension, deviation)
	for i, a := range ancestors {
		floats.SubTo(deviation, a.Scores, mean)
		covariance.SymRankOne(covariance, weights[i]/total, deviationVector)
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(covariance, true) {
		return nil
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	q := new(proposal)
	for i, variance := range eigen.Values(nil) {
		axis := mat.Col(nil, i, &vectors)
		posteriorPrecision := 1 / min(max(variance, minVariance), 1)
		precision := 1 + likelihoodPower*(posteriorPrecision-1)
		q.axes = append(q.axes, axis)
		q.means = append(q.means, likelihoodPower*posteriorPrecision*floats.Dot(axis, mean)/precision)
		q.sds = append(q.sds, 1/math.Sqrt(precision))
	}
	return q
}

// draw fills scores, which are 0, and returns the ratio of their prior density to their proposal density.
func (q *proposal) draw(scores []float64, key uint64) float64 {
	isDefensive := q == nil || rng.Uniform(key) < defensiveShare
	for i := range scores {
		if z := rng.NormalQuantile(drawUniform(key, uint64(i))); isDefensive {
			scores[i] = z
		} else {
			floats.AddScaled(scores, q.means[i]+q.sds[i]*z, q.axes[i])
		}
	}
	if q == nil {
		return 1
	}
	logRatio := floats.Dot(scores, scores) / 2 // of the normal component to the prior
	for i, axis := range q.axes {
		z := (floats.Dot(axis, scores) - q.means[i]) / q.sds[i]
		logRatio -= z*z/2 + math.Log(q.sds[i])
	}
	const maxLogRatio = 300 // keeps the square of a correction above 0
	return 1 / (defensiveShare + (1-defensiveShare)*math.Exp(min(logRatio, maxLogRatio)))
}
