package rulesearch

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A strategy is the search distribution of CMA-ES, with the updates and constants of Hansen's "The CMA
// Evolution Strategy: A Tutorial" for positive weights. It takes rankings and not values, since
// candidates are comparable only within a generation, on its own runs. gonum's version asks for one
// value at a time and has no step-size path.
type strategy struct {
	mean       []float64
	stepSize   float64       // σ
	covariance *mat.SymDense // C
	root       mat.Dense     // C^½
	inverse    mat.Dense     // C^−½

	stepPath, covariancePath []float64
	random                   *rand.Rand
}

// newStrategy takes the standard deviation of each coordinate.
func newStrategy(mean, deviations []float64, seed uint64) *strategy {
	n := len(mean)
	s := &strategy{
		mean: slices.Clone(mean), stepSize: 1, covariance: mat.NewSymDense(n, nil),
		stepPath: make([]float64, n), covariancePath: make([]float64, n), random: rand.New(rand.NewPCG(seed, 0)),
	}
	for i, deviation := range deviations {
		s.covariance.SetSym(i, i, deviation*deviation)
	}
	s.factorize()
	return s
}

func (s *strategy) factorize() {
	const maxCondition = 1e12
	var eigen mat.EigenSym
	if !eigen.Factorize(s.covariance, true) {
		return // the previous factors still give a valid distribution
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values := eigen.Values(nil)
	applyPower := func(result *mat.Dense, power float64) {
		diagonal := make([]float64, len(values))
		for i, value := range values {
			diagonal[i] = math.Pow(max(value, floats.Max(values)/maxCondition), power)
		}
		result.Product(&vectors, mat.NewDiagDense(len(values), diagonal), vectors.T())
	}
	applyPower(&s.root, 0.5)
	applyPower(&s.inverse, -0.5)
}

func multiply(m *mat.Dense, x []float64) []float64 {
	var product mat.VecDense
	product.MulVec(m, mat.NewVecDense(len(x), x))
	return product.RawVector().Data
}

// drawSample draws from the distribution with its spread multiplied by scale.
func (s *strategy) drawSample(scale float64) []float64 {
	z := make([]float64, len(s.mean))
	for i := range z {
		z[i] = s.random.NormFloat64()
	}
	return floats.AddScaledTo(z, s.mean, scale*s.stepSize, multiply(&s.root, z))
}

// update takes a generation's samples from the best to the worst, and keeps σ within maxStepSize.
func (s *strategy) update(ranked [][]float64, maxStepSize float64) {
	n := float64(len(s.mean))
	weights := make([]float64, max(1, len(ranked)/2))
	for i := range weights {
		weights[i] = math.Log(float64(len(weights))+0.5) - math.Log(float64(i+1))
	}
	floats.Scale(1/floats.Sum(weights), weights)
	mass := 1 / floats.Dot(weights, weights) // μ_eff
	stepRate, pathRate := (mass+2)/(n+mass+5), (4+mass/n)/(n+4+2*mass/n)
	damping := 1 + 2*max(0, math.Sqrt((mass-1)/(n+1))-1) + stepRate
	rankOneRate := 2 / ((n+1.3)*(n+1.3) + mass)
	rankMuRate := min(1-rankOneRate, 2*(mass-1.75+1/mass)/((n+2)*(n+2)+mass))

	s.covariance.ScaleSym(1-rankOneRate-rankMuRate, s.covariance)
	shift := make([]float64, len(s.mean))
	for i, weight := range weights {
		y := floats.SubTo(make([]float64, len(s.mean)), ranked[i], s.mean)
		floats.Scale(1/s.stepSize, y)
		floats.AddScaled(shift, weight, y)
		s.covariance.SymRankOne(s.covariance, rankMuRate*weight, mat.NewVecDense(len(y), y))
	}
	floats.AddScaled(s.mean, s.stepSize, shift)
	accumulate := func(path []float64, rate float64, step []float64) {
		floats.Scale(1-rate, path)
		floats.AddScaled(path, math.Sqrt(rate*(2-rate)*mass), step)
	}
	accumulate(s.stepPath, stepRate, multiply(&s.inverse, shift))
	accumulate(s.covariancePath, pathRate, shift)
	s.covariance.SymRankOne(s.covariance, rankOneRate, mat.NewVecDense(len(shift), s.covariancePath))

	expectedNorm := math.Sqrt(n) * (1 - 1/(4*n) + 1/(21*n*n))
	growth := min(1, stepRate/damping*(floats.Norm(s.stepPath, 2)/expectedNorm-1))
	s.stepSize = min(maxStepSize, s.stepSize*math.Exp(growth))
	s.factorize()
}
