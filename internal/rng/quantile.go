package rng

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

const (
	// maxSummedMean is the mean below which summing the probabilities from 0 is the fastest exact method.
	maxSummedMean = 40
	// maxEnumeratedVariance is the variance above which an expansion is accepted without an exact check:
	// its error is then below the rounding error of the mean.
	maxEnumeratedVariance = 1e8
	// negligible is the relative size of a term that cannot change a float64 sum.
	negligible = 0x1p-56
)

// NormalQuantile returns the standard normal quantile at u in (0, 1).
func NormalQuantile(u float64) float64 { return mathext.NormalQuantile(u) }

// GammaQuantile returns the quantile at u in (0, 1) of the gamma distribution with scale 1 and shape > 0.
func GammaQuantile(shape, u float64) float64 {
	// Above this shape the Cornish-Fisher expansion has a relative error under 1e-10.
	const minExpandedShape = 1e4
	if shape > minExpandedShape {
		z, root := NormalQuantile(u), math.Sqrt(shape)
		square := z * z
		correction := z*(square-7)/36 - (square*(3*square+7)-16)/(810*root)
		return shape + root*z + (square-1)/3 + correction/root
	}
	// P(X ≤ x) = x^shape / Γ(shape+1) · (1 − O(x)) gives a lower bound, which is exact for a negligible x.
	logGamma, _ := math.Lgamma(shape)
	x := math.Exp((math.Log(u*shape) + logGamma) / shape)
	if x < negligible {
		return x
	}
	if base := 1 - 1/(9*shape) + NormalQuantile(u)/(3*math.Sqrt(shape)); base > 0 {
		x = max(x, shape*base*base*base) // Wilson and Hilferty (1931)
	}
	// The logarithm of either tail is concave in log x, so Newton's method converges from any start.
	// maxStep keeps an overshoot from underflowing the tail. The error after a step is about its square.
	const maxStep, finalStep = 1, 1e-7
	tailAt, target, sign := mathext.GammaIncReg, u, 1.0
	if u > 0.5 {
		tailAt, target, sign = mathext.GammaIncRegComp, 1-u, -1
	}
	for step := math.Inf(1); math.Abs(step) > finalStep; x *= math.Exp(step) {
		tail := tailAt(shape, x)
		slope := sign * math.Exp(shape*math.Log(x)-x-logGamma) / tail
		step = min(maxStep, math.Log(target/tail)/slope)
	}
	return x
}

// PoissonQuantile returns the least k with P(X ≤ k) ≥ u, for u in (0, 1). A mean ≤ 0 or NaN gives 0.
func PoissonQuantile(mean, u float64) float64 {
	switch {
	case !(u > 1-mean): // P(X = 0) ≥ 1 − mean
		return 0
	case mean < maxSummedMean:
		return sumPoisson(mean, u)
	case math.IsInf(mean, 1):
		return mean
	}
	if count, isExact := expandPoisson(mean, NormalQuantile(u)); isExact {
		return count
	}
	return enumerateQuantile(math.Floor(mean), u, func(k float64) float64 { return mean / k })
}

// expandPoisson returns the Poisson quantile at the normal quantile z by the expansion Q_N3 of Giles (2016),
// for a finite mean. isExact is false if the truncation error could change the count.
func expandPoisson(mean, z float64) (count float64, isExact bool) {
	root, square := math.Sqrt(mean), z*z
	inverse := 1 / root
	third := square*(square*(1.0/270)+7.0/810) - 8.0/405
	x := mean + (root*z + (2+square)*(1.0/6-z*inverse*(1.0/72)) + third*(inverse*inverse))
	// The next term is about −23z⁵/17280 over mean^1.5. The series converges for z² < 2·mean.
	bound := (0.1 + 0.006*square*square*math.Abs(z)) * (inverse * inverse * inverse)
	count = math.Floor(x)
	return count, math.Abs(x-count-0.5) < 0.5-bound && square < mean || mean > maxEnumeratedVariance
}

func sumPoisson(mean, u float64) (count float64) {
	term := math.Exp(-mean)
	for rest := u - term; rest > 0 && (count < mean || term > negligible); rest -= term {
		count++
		term *= mean / count
	}
	return count
}

// BinomialQuantile returns the least k with P(X ≤ k) ≥ u, for u in (0, 1) and a whole number n of trials.
// A probability p ≤ 0 gives 0, and p ≥ 1 gives n.
func BinomialQuantile(n, p, u float64) float64 {
	switch {
	case !(n > 0 && u > 1-n*p): // P(X = 0) ≥ 1 − np
		return 0
	case p >= 1:
		return n
	}
	// The expansion is that of Giles and Beentjes (2023). Its error is largest in the Poisson limit,
	// and bound is twice what Giles (2016) gives there.
	const minExpandedVariance = 10
	q := 1 - p
	if variance := n * p * q; variance >= minExpandedVariance {
		z := NormalQuantile(u)
		root, square := math.Sqrt(variance), z*z
		x := n*p + (root*z + (2+2*p+(q-p)*square)/6 + z*(14*p*q-2-(1+2*p*q)*square)/(72*root))
		bound := (4 + square*(2+square)) / (80 * variance)
		count := math.Floor(x)
		if math.Abs(x-count-0.5) < 0.5-bound && square < variance || variance > maxEnumeratedVariance {
			return count
		}
	}
	mode, odds := min(n, math.Floor((n+1)*p)), p/q
	return enumerateQuantile(mode, u, func(k float64) float64 { return odds * (n - k + 1) / k })
}

// enumerateQuantile inverts a unimodal distribution on the whole numbers, given ratio(k) = P(k) / P(k−1).
// It sums from the tail on the side of u, so both tails keep their relative precision.
func enumerateQuantile(mode, u float64, ratio func(k float64) float64) float64 {
	// Above 2⁵³ consecutive whole numbers are not representable.
	if mode+1 == mode {
		return mode
	}
	cutoff := negligible * min(u, 1-u)
	total, low, lowWeight, high, highWeight := 1.0, mode, 1.0, mode, 1.0
	for low > 0 && lowWeight > cutoff {
		lowWeight /= ratio(low)
		low--
		total += lowWeight
	}
	for highWeight > cutoff {
		weight := highWeight * ratio(high+1)
		if weight <= 0 {
			break
		}
		high, highWeight, total = high+1, weight, total+weight
	}
	if u <= 0.5 {
		for rest := u*total - lowWeight; rest > 0; rest -= lowWeight {
			low++
			lowWeight *= ratio(low)
		}
		return low
	}
	for rest := (1-u)*total - highWeight; rest >= 0; rest -= highWeight {
		highWeight /= ratio(high)
		high--
	}
	return high
}
