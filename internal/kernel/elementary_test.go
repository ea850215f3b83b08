package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var elementaryFunctions = []struct {
	name   string
	kernel func(out, x []float64)
	scalar func(float64) float64
	// absoluteError is that of package math near the roots of the function, for each unit of the argument.
	absoluteError float64
}{
	{"Exp", Exp, math.Exp, 0},
	{"Log", Log, math.Log, 0},
	{"Sin", Sin, math.Sin, 1e-29},
	{"Cos", Cos, math.Cos, 1e-29},
}

func sampleArguments(random *rand.Rand, count int) []float64 {
	special := []float64{
		0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), math.NaN(), math.MaxFloat64, 0x1p-1022, 5e-324,
		math.Pi, math.Pi / 2, math.Sqrt2, 0x1p29, 709.4, 710, -708.5, -745, -746,
	}
	x := make([]float64, count)
	for i := range x {
		x[i] = []float64{
			special[random.IntN(len(special))], math.Float64frombits(random.Uint64()),
			random.NormFloat64(), 200 * random.NormFloat64(), 1e8 * random.Float64(), 1 + 1e-6*random.NormFloat64(),
		}[random.IntN(6)]
	}
	return x
}

func TestElementaryFunctionsAgreeWithPackageMath(t *testing.T) {
	const maxULP = 3 // of the kernel and of package math together
	runOnBothPaths(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(3, 3))
		for _, function := range elementaryFunctions {
			for range 5000 {
				x := sampleArguments(random, 4*random.IntN(14))
				out := make([]float64, len(x))
				function.kernel(out, x)
				for i, actual := range out {
					expected := function.scalar(x[i])
					ulp := math.Abs(expected - math.Nextafter(expected, 0))
					isClose := math.Abs(actual-expected) <= maxULP*ulp+function.absoluteError*math.Abs(x[i])
					if expected == 0 || math.IsInf(expected, 0) || x[i] == 0 {
						isClose = math.Float64bits(actual) == math.Float64bits(expected)
					}
					if !isClose && (!math.IsNaN(actual) || !math.IsNaN(expected)) {
						t.Fatalf("%s(%v) = %v, expected %v", function.name, x[i], actual, expected)
					}
				}
			}
		}
	})
}

func TestElementaryResultsDependOnTheirOwnArgumentAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, function := range elementaryFunctions {
		x := sampleArguments(random, 2004)
		inPlace := slices.Clone(x)
		function.kernel(inPlace, inPlace)
		for i, actual := range inPlace {
			alone := []float64{x[i], 1, 1, 1}
			if function.kernel(alone, alone); math.Float64bits(alone[0]) != math.Float64bits(actual) {
				t.Fatalf("%s(%v) = %v at index %d, and %v alone", function.name, x[i], actual, i, alone[0])
			}
		}
	}
}

func BenchmarkElementary(b *testing.B) {
	x, out := make([]float64, 128), make([]float64, 128)
	for i := range x {
		x[i] = float64(i+1) / 10
	}
	for _, function := range elementaryFunctions {
		b.Run(function.name, func(b *testing.B) {
			runOnBothPaths(b, func(b *testing.B) {
				for b.Loop() {
					function.kernel(out, x)
				}
			})
		})
	}
}
