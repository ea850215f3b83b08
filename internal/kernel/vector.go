package kernel

import "math"

// The kernels in this file take vectors of any length. The assembly does the longest prefix that Width divides.

// countVectorised returns the length of the prefix that the assembly does.
func countVectorised(length int) int {
	if !useAVX2 {
		return 0
	}
	return length / Width * Width
}

// MagnitudeBits returns the bits of |x|. They are ordered like the numbers, with NaN last,
// and are much quicker to take the maximum of.
func MagnitudeBits(x float64) uint64 { return math.Float64bits(x) &^ (1 << 63) }

// MaxMagnitude returns the greatest |x[i]|, or NaN if there is one, or 0 if x is empty.
func MaxMagnitude(x []float64) float64 {
	var bits uint64
	if done := countVectorised(len(x)); done > 0 {
		bits, x = MagnitudeBits(maxMagnitudeAVX2(x[:done])), x[done:]
	}
	for _, value := range x {
		bits = max(bits, MagnitudeBits(value))
	}
	return math.Float64frombits(bits)
}

// DifferenceRange returns the least and the greatest to[i] − from[i] that are not NaN.
func DifferenceRange(from, to []float64) (low, high float64) {
	low, high, from = math.Inf(1), math.Inf(-1), from[:len(to)]
	done := countVectorised(len(to))
	if done > 0 {
		low, high = differenceRangeAVX2(from, to[:done])
	}
	for i := done; i < len(to); i++ {
		difference := to[i] - from[i]
		if difference < low {
			low = difference
		}
		if difference > high {
			high = difference
		}
	}
	return low, high
}

// MaskLength is the most entries that [MarkAbove] takes.
const MaskLength = 64

// MarkAbove returns a mask with bit i set if x[i] > threshold, for the first MaskLength entries of x.
func MarkAbove(x []float64, threshold float64) (mask uint64) {
	x = x[:min(len(x), MaskLength)]
	done := countVectorised(len(x))
	if done > 0 {
		mask = markAboveAVX2(x[:done], threshold)
	}
	for i := done; i < len(x); i++ {
		if x[i] > threshold {
			mask |= 1 << i
		}
	}
	return mask
}

// KnownRow is the keep of a row that is not an unknown.
const KnownRow = -1

// FinishJacobiStep turns y from Px into b + P(x + shift), where keep holds the row sums of P.
// A [KnownRow] gets y = b, and is left out of the result.
// With δ = y − x − shift, it returns Σ keep·δ, max |δ| and min |y|. maxChange is NaN if the sum is.
func FinishJacobiStep(b, keep, x, y []float64, shift float64) (sum, maxChange, minValue float64) {
	b, x, y, minValue = b[:len(keep)], x[:len(keep)], y[:len(keep)], math.MaxFloat64
	done := countVectorised(len(keep))
	if done > 0 {
		sum, maxChange, minValue = finishJacobiStepAVX2(b, keep[:done], x, y, shift)
	}
	changeBits, valueBits := MagnitudeBits(maxChange), MagnitudeBits(minValue)
	for i := done; i < len(keep); i++ {
		if keep[i] == KnownRow {
			y[i] = b[i]
			continue
		}
		y[i] += b[i] + shift*keep[i]
		delta := y[i] - x[i] - shift
		sum += keep[i] * delta
		changeBits, valueBits = max(changeBits, MagnitudeBits(delta)), min(valueBits, MagnitudeBits(y[i]))
	}
	if math.IsNaN(sum) {
		return sum, sum, sum
	}
	return sum, math.Float64frombits(changeBits), math.Float64frombits(valueBits)
}
