package rng

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mathext"
)

// sampleProbability returns a u that is uniform half the time, and otherwise log-uniform in a tail down to 1e-12.
func sampleProbability(random *rand.Rand) float64 {
	tail := math.Pow(1e-12, Uniform(random.Uint64()))
	return []float64{tail, 1 - tail, Uniform(random.Uint64()), Uniform(random.Uint64())}[random.IntN(4)]
}

// isQuantile reports whether P(X ≤ k−1) < u ≤ P(X ≤ k), given tails(k) = P(X ≤ k), P(X > k).
func isQuantile(k, u float64, tails func(k float64) (lower, upper float64)) bool {
	const relativeError, absoluteError = 1e-7, 2e-15 // of the reference, and of a sum near 1
	lower, upper := tails(k)
	previousLower, previousUpper := 0.0, 1.0
	if k > 0 {
		previousLower, previousUpper = tails(k - 1)
	}
	if u <= 0.5 {
		return previousLower < u*(1+relativeError) && u*(1-relativeError) <= lower
	}
	slack := (1-u)*relativeError + absoluteError
	return previousUpper > 1-u-slack && 1-u+slack >= upper
}

func TestPoissonQuantileInvertsTheCDF(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 200_000 {
		mean, u := math.Pow(10, 15*random.Float64()-9), sampleProbability(random)
		if i%2 == 0 {
			mean = 200 * Uniform(random.Uint64())
		}
		tails := func(k float64) (float64, float64) {
			return mathext.GammaIncRegComp(k+1, mean), mathext.GammaIncReg(k+1, mean)
		}
		if count := PoissonQuantile(mean, u); !isQuantile(count, u, tails) {
			t.Fatalf("PoissonQuantile(%v, %v) = %v", mean, u, count)
		}
	}
}

func TestBinomialQuantileInvertsTheCDF(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 100_000 {
		n, p, u := math.Floor(math.Pow(1e5, random.Float64())), sampleProbability(random), sampleProbability(random)
		tails := func(k float64) (float64, float64) {
			if k >= n {
				return 1, 0
			}
			return mathext.RegIncBeta(n-k, k+1, 1-p), mathext.RegIncBeta(k+1, n-k, p)
		}
		if count := BinomialQuantile(n, p, u); count > n || !isQuantile(count, u, tails) {
			t.Fatalf("BinomialQuantile(%v, %v, %v) = %v", n, p, u, count)
		}
	}
}

func TestGammaQuantileInvertsTheCDF(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 20_000 {
		shape, u := math.Pow(10, 9*random.Float64()-3), sampleProbability(random)
		x := GammaQuantile(shape, u)
		if x < 1e-300 && shape < 0.05 { // underflow
			continue
		}
		ratio := mathext.GammaIncReg(shape, x) / u
		if u > 0.5 {
			ratio = mathext.GammaIncRegComp(shape, x) / (1 - u)
		}
		if !(math.Abs(ratio-1) < 1e-5) {
			t.Fatalf("GammaQuantile(%v, %v) = %v, whose tail probability is off by a factor %v", shape, u, x, ratio)
		}
	}
}

func TestQuantilesAtTheLimitsOfTheirParameters(t *testing.T) {
	for i, c := range []struct{ actual, expected float64 }{
		{PoissonQuantile(0, 0.999), 0},
		{PoissonQuantile(-1, 0.999), 0},
		{PoissonQuantile(math.NaN(), 0.999), 0},
		{PoissonQuantile(math.Inf(1), 0.5), math.Inf(1)},
		{PoissonQuantile(1e10, 0.5), 1e10},
		{BinomialQuantile(0, 0.5, 0.999), 0},
		{BinomialQuantile(7, 0, 0.999), 0},
		{BinomialQuantile(7, 1, 1e-9), 7},
		{BinomialQuantile(1e10, 0.5, 0.5), 5e9},
		{BinomialQuantile(1e10, 1e-10, 0.9), 2},
	} {
		if c.actual != c.expected {
			t.Errorf("case %d = %v, expected %v", i, c.actual, c.expected)
		}
	}
}
