package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestReductionsHandleSpecialValues(t *testing.T) {
	runOnBothPaths(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(8, 8))
		for range 2000 {
			from := normals(random, 1+random.IntN(40))
			to := normals(random, len(from))
			to[random.IntN(len(to))] = []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0}[random.IntN(4)]
			magnitude, low, high := 0.0, math.Inf(1), math.Inf(-1)
			for i, value := range to {
				if magnitude = max(magnitude, math.Abs(value)); !math.IsNaN(value) {
					low, high = min(low, value-from[i]), max(high, value-from[i])
				}
			}
			actualLow, actualHigh := DifferenceRange(from, to)
			actual, expected := []float64{MaxMagnitude(to), actualLow, actualHigh}, []float64{magnitude, low, high}
			if !floats.Same(actual, expected) {
				t.Fatalf("MaxMagnitude and DifferenceRange of %v = %v, expected %v", to, actual, expected)
			}
		}
	})
}

func TestFinishJacobiStepMatchesItsFormula(t *testing.T) {
	runOnBothPaths(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(9, 9))
		for n := range 60 {
			b, keep, x, y := normals(random, n), normals(random, n), normals(random, n), normals(random, n)
			shift, expected := random.NormFloat64(), slices.Clone(b)
			sum, maxChange, minValue := 0.0, 0.0, math.MaxFloat64
			for i := range n {
				if random.IntN(4) == 0 {
					keep[i] = KnownRow
				} else {
					expected[i] += y[i] + shift*keep[i]
					delta := expected[i] - x[i] - shift
					sum, maxChange = sum+keep[i]*delta, max(maxChange, math.Abs(delta))
					minValue = min(minValue, math.Abs(expected[i]))
				}
			}
			actualSum, actualChange, actualValue := FinishJacobiStep(b, keep, x, y, shift)
			y, expected = append(y, actualSum, actualChange, actualValue), append(expected, sum, maxChange, minValue)
			if !floats.EqualApprox(y, expected, 1e-13) {
				t.Fatalf("length %d: y and the results are %v, expected %v", n, y, expected)
			}
		}
	})
}
