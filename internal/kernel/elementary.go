package kernel

import (
	"math"
	"math/bits"
)

// The elementary functions are accurate to 2 ulp, with the special values of package math. A result depends on
// its own argument alone. len(out) must be a multiple of 4, and out may be x itself.

// Exp sets out[i] to the exponential of x[i].
func Exp(out, x []float64) { applyElementary(out, x, expAVX2, math.Exp) }

// Log sets out[i] to the natural logarithm of x[i].
func Log(out, x []float64) { applyElementary(out, x, logAVX2, math.Log) }

// Sin sets out[i] to the sine of x[i].
func Sin(out, x []float64) { applyElementary(out, x, sinAVX2, math.Sin) }

// Cos sets out[i] to the cosine of x[i].
func Cos(out, x []float64) { applyElementary(out, x, cosAVX2, math.Cos) }

// An elementaryKernel returns after a block with arguments outside its range, or with mask 0 at the end.
// The block is out[start:end], and for each bit i of mask, out[start+i] holds the argument.
type elementaryKernel func(out, x []float64) (start, end int, mask uint32)

func applyElementary(out, x []float64, vector elementaryKernel, scalar func(float64) float64) {
	if len(out)%4 != 0 {
		panic("kernel: len(out) is not a multiple of 4")
	}
	if x = x[:len(out)]; !useAVX2 {
		for i, argument := range x {
			out[i] = scalar(argument)
		}
		return
	}
	for len(out) > 0 {
		start, end, mask := vector(out, x)
		for ; mask != 0; mask &= mask - 1 {
			i := start + bits.TrailingZeros32(mask)
			out[i] = scalar(out[i])
		}
		out, x = out[end:], x[end:]
	}
}
