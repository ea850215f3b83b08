// Package round picks round numbers, for axes and clocks.
package round

import "math"

// Up gives the least of 1, 2 or 5 times a power of ten that reaches x > 0.
func Up(x float64) float64 {
	const rounding = 1e-9
	exponent := int(math.Floor(math.Log10(x)))
	for _, leading := range []float64{1, 2, 5} {
		if round := leading * math.Pow10(exponent); round >= x*(1-rounding) {
			return round
		}
	}
	return math.Pow10(exponent + 1)
}

// Decimals rounds x half away from zero, to a count of decimal places that may be negative.
func Decimals(x float64, count int) float64 {
	scale := math.Pow10(max(count, -count))
	rounded := math.Round(x*scale) / scale
	if count < 0 {
		rounded = math.Round(x/scale) * scale
	}
	switch {
	case rounded == 0: // never −0
		return 0
	case math.IsInf(rounded, 0), math.IsNaN(rounded): // x has no digits at that scale
		return x
	}
	return rounded
}
