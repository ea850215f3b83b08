package calibrate

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"robustmdp/internal/kernel"
	"robustmdp/solver/population"
)

// maxDispersionSize caps the size of negative binomial noise. Above it, rounding in the
// log-gamma terms would exceed the difference from Poisson noise.
const maxDispersionSize = 1e9

// vectorLength is what the length of a kernel's argument must be a multiple of.
const vectorLength = 4

// newVector returns count zeros, with the capacity for [pad].
func newVector(count int) []float64 { return make([]float64, count, count+vectorLength) }

// pad extends a vector to the length that kernels need.
func pad(vector []float64) []float64 {
	return vector[:(len(vector)+vectorLength-1)/vectorLength*vectorLength]
}

// A likelihood evaluates the log density of a report in many particles at once.
type likelihood struct{ values, scratch []float64 }

func newLikelihood(particleCount int) *likelihood {
	return &likelihood{newVector(particleCount), newVector(particleCount)}
}

// evaluate returns the log density of y for each mean and noise parameter, valid until the next call.
// Noise with no spread is a point mass, with log density 0 or −Inf.
func (l *likelihood) evaluate(noise population.NoiseKind, y float64, means, parameters []float64) []float64 {
	values := l.values
	switch noise {
	case population.PoissonNoise:
		l.evaluatePoisson(y, means)
	case population.NegativeBinomialNoise:
		l.evaluateNegativeBinomial(y, means, parameters)
	case population.NormalNoise:
		copy(values, means)
		l.evaluateNormal(y, 0, parameters)
	case population.LogNormalNoise:
		if y > 0 {
			copy(values, means)
			kernel.Log(pad(values), pad(values))
			l.evaluateNormal(math.Log(y), -math.Log(y), parameters)
			break
		}
		fallthrough // only a mean of 0 gives 0
	default:
		for i, mean := range means {
			values[i] = evaluatePointMass(y, mean)
		}
	}
	return values
}

// evaluatePoisson sets y·log m − m − log y!.
func (l *likelihood) evaluatePoisson(y float64, means []float64) {
	values, logFactorial := l.values, logGamma(y+1)
	if clear(values); y > 0 {
		copy(values, means)
		kernel.Log(pad(values), pad(values))
	}
	for i, mean := range means {
		values[i] = y*values[i] - mean - logFactorial
	}
}

// evaluateNegativeBinomial sets log Γ(y+k) − log Γ(k) − log y! + y·log(m/(m+k)) + k·log(k/(m+k)).
func (l *likelihood) evaluateNegativeBinomial(y float64, means, sizes []float64) {
	values, scratch := l.values, l.scratch
	for i, mean := range means {
		size := min(sizes[i], maxDispersionSize)
		inverse := 1 / (mean + size)
		values[i], scratch[i] = mean*inverse, size*inverse
	}
	if y > 0 { // otherwise the term is 0, even for m = 0
		kernel.Log(pad(values), pad(values))
	}
	kernel.Log(pad(scratch), pad(scratch))
	logFactorial, lastSize, logCoefficient := logGamma(y+1), math.NaN(), 0.0
	for i := range means {
		if size := min(sizes[i], maxDispersionSize); size != lastSize {
			lastSize, logCoefficient = size, logGamma(y+size)-logGamma(size)-logFactorial
		}
		values[i] = logCoefficient + y*values[i] + lastSize*scratch[i]
	}
}

// evaluateNormal replaces the means in l.values by the log density of y, plus logJacobian.
func (l *likelihood) evaluateNormal(y, logJacobian float64, sds []float64) {
	values, logSDs := l.values, l.scratch
	copy(logSDs, sds)
	kernel.Log(pad(logSDs), pad(logSDs))
	constant := logJacobian - math.Log(2*math.Pi)/2
	for i, sd := range sds {
		if z := (y - values[i]) / sd; sd > 0 {
			values[i] = constant - logSDs[i] - z*z/2
		} else {
			values[i] = evaluatePointMass(y, values[i])
		}
	}
}

func evaluatePointMass(y, mean float64) float64 {
	const rounding = 1e-9 // of a mean that a formula gives
	if math.Abs(y-mean) <= rounding*max(1, math.Abs(y)) {
		return 0
	}
	return math.Inf(-1)
}

func logGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

// computeTails returns the probabilities that a report is at most y, and that it is at least y.
func computeTails(noise population.NoiseKind, y, mean, parameter float64) (lower, upper float64) {
	switch {
	case noise == population.PoissonNoise && mean > 0:
		if lower, upper = mathext.GammaIncRegComp(y+1, mean), 1; y > 0 {
			upper = mathext.GammaIncReg(y, mean)
		}
	case noise == population.NegativeBinomialNoise && mean > 0:
		size := min(parameter, maxDispersionSize)
		if lower, upper = mathext.RegIncBeta(size, y+1, size/(mean+size)), 1; y > 0 {
			upper = mathext.RegIncBeta(y, size, mean/(mean+size))
		}
	case noise == population.NormalNoise && parameter > 0:
		z := (y - mean) / parameter / math.Sqrt2
		lower, upper = math.Erfc(-z)/2, math.Erfc(z)/2
	case noise == population.LogNormalNoise && parameter > 0 && mean > 0:
		return computeTails(population.NormalNoise, math.Log(y), math.Log(mean), parameter)
	case evaluatePointMass(y, mean) == 0:
		lower, upper = 1, 1
	case y > mean:
		lower = 1
	default:
		upper = 1
	}
	return lower, upper
}
