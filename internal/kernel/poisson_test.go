package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/internal/rng"
)

// significance is the p-value below which a seeded chi-square test fails.
const significance = 1e-5

func newSeeds(stream uint64, count int) []uint64 {
	seeds := make([]uint64, count)
	for i := range seeds {
		seeds[i] = rng.Key(stream, uint64(i))
	}
	return seeds
}

// computePoissonTail returns P(X > k).
func computePoissonTail(mean, k float64) float64 {
	if k < 0 {
		return 1
	}
	return mathext.GammaIncReg(k+1, mean)
}

func checkChiSquare(t *testing.T, name string, observed, expected []float64) {
	t.Helper()
	statistic := 0.0
	for i := range observed {
		statistic += (observed[i] - expected[i]) * (observed[i] - expected[i]) / expected[i]
	}
	freedom := float64(len(observed) - 1)
	if p := (distuv.ChiSquared{K: freedom}).Survival(statistic); !(p > significance) {
		t.Errorf("%s: chi-square is %.1f with %v degrees of freedom, p = %.2g", name, statistic, freedom, p)
	}
}

// checkPoissonDraws compares draws with the distribution, in bins of a quarter of a standard deviation.
// Outside the bins with an expected count of minExpected, the tails are pooled.
func checkPoissonDraws(t *testing.T, mean, sampleSize float64, draws []float64) {
	t.Helper()
	const minExpected = 10
	width := math.Ceil(math.Sqrt(mean) / 4)
	first := max(0, math.Floor(mean)-40*width)
	for (1-computePoissonTail(mean, first))*sampleSize < minExpected {
		first += width
	}
	var expected []float64
	remaining := sampleSize
	for edge := first; computePoissonTail(mean, edge)*sampleSize >= minExpected; edge += width {
		beyond := computePoissonTail(mean, edge) * sampleSize
		expected, remaining = append(expected, remaining-beyond), beyond
	}
	expected = append(expected, remaining)
	observed := make([]float64, len(expected))
	observed[0] = sampleSize - float64(len(draws)) // the draws that were left out are 0
	for _, draw := range draws {
		observed[min(max(0, int(math.Ceil((draw-first)/width))), len(observed)-1)]++
	}
	checkChiSquare(t, fmt.Sprint("mean ", mean), observed, expected)
}

func TestPoissonPassesChiSquare(t *testing.T) {
	const lanes = maxPoissonLanes
	rows := 1 << 13
	if testing.Short() {
		rows = 1 << 10
	}
	runOnBothPaths(t, func(t *testing.T) {
		draws := make([]float64, rows*lanes)
		means := []float64{2e-4, 0.01, 0.3, 1, 2.5, 4, 7, 9.999, 10, 11.3, 17, 40, 300, 1e4, 2e7, 1e9, 1e10}
		for i, mean := range means {
			for j := range draws {
				draws[j] = mean
			}
			Poisson(draws, rows, lanes, lanes, newSeeds(uint64(i), lanes), 0)
			checkPoissonDraws(t, mean, float64(len(draws)), draws)
		}
	})
}

// findSeed returns a random seed whose hash at the salt is the given one.
func findSeed(random *rand.Rand, salt, hash uint32) uint64 {
	inverse := uint32(secondMultiplier) // Newton's iteration for the inverse modulo 2³²
	for range 4 {
		inverse *= 2 - secondMultiplier*inverse
	}
	low := uint64(random.Uint32())
	return (uint64((hash-hashLane(low))*inverse)<<32 | low) ^ hashCounter(salt)
}

// A tiny mean needs too many draws for a direct test. This one samples only the least hashes,
// and weights them by their probability. The test of the quantiles shows that the other hashes give 0.
func TestPoissonIsUnbiasedAtTinyMeans(t *testing.T) {
	const lanes, calls = maxPoissonLanes, 2000
	runOnBothPaths(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(5, 5))
		for _, mean := range []float64{1e-11, 1e-9, 3e-8, 1e-6, 1e-4} {
			hashCount := uint32(2*mean*0x1p32) + 2
			var draws []float64
			for salt := range uint32(calls) {
				seeds, means := make([]uint64, lanes), slices.Repeat([]float64{mean}, lanes)
				for i := range seeds {
					seeds[i] = findSeed(random, salt, random.Uint32N(hashCount))
				}
				Poisson(means, 1, 0, lanes, seeds, salt)
				draws = append(draws, means...)
			}
			checkPoissonDraws(t, mean, lanes*calls*0x1p32/float64(hashCount), draws)
		}
	})
}

// sampleMeans fills a row with means of one magnitude, or of several.
func sampleMeans(random *rand.Rand, row []float64) {
	ranges := [][2]float64{{1e-9, 1e-2}, {1e-3, 10}, {5, 20}, {10, 1e4}, {1e-9, 1e10}}
	limits, hasSpecial := ranges[random.IntN(len(ranges))], random.IntN(3) == 0
	for i := range row {
		row[i] = limits[0] * math.Pow(limits[1]/limits[0], random.Float64())
		if special := []float64{0, -3, math.NaN(), 10, 10 - 0x1p-21, 10 - 0x1p-20, 1e-300}; hasSpecial && i%5 == 0 {
			row[i] = special[random.IntN(len(special))]
		}
	}
}

func TestPoissonInvertsTheUniformOfItsLane(t *testing.T) {
	const maxCDFError, padding = 3e-5, -1.5
	runOnBothPaths(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(6, 6))
		for range 1500 {
			rows, n, salt := random.IntN(8), 16*(1+random.IntN(16)), -random.Uint32N(9)
			stride, seeds := n+random.IntN(3), newSeeds(random.Uint64(), n)
			seeds[random.IntN(n)] = findSeed(random, salt, uint32(random.Int32N(1<<21)-1<<20)) // near a tail
			means, uniforms := slices.Repeat([]float64{padding}, rows*stride), make([]float64, n)
			for row := range rows {
				sampleMeans(random, means[row*stride:][:n])
			}
			draws := slices.Clone(means)
			Poisson(draws, rows, stride, n, seeds, salt)
			for i, draw := range draws {
				row, lane := i/stride, i%stride
				if lane == 0 {
					Uniforms(uniforms, seeds, salt+uint32(row))
				}
				low, high := padding, padding
				if lane < n {
					u := 1 - uniforms[lane]
					slack := min(maxCDFError, 0x1p-33+min(u, 1-u)/200)
					low, high = rng.PoissonQuantile(means[i], max(u-slack, 0x1p-53)), math.Inf(1)
					if u+slack < 1 {
						high = rng.PoissonQuantile(means[i], u+slack)
					}
				}
				if !(low <= draw && draw <= high) || lane < n && draw != math.Floor(draw) {
					t.Fatalf("lane %d of %d, mean %v: drew %v, expected %v to %v", lane, n, means[i], draw, low, high)
				}
			}
		}
	})
}

func TestPoissonDependsOnItsOwnLaneAlone(t *testing.T) {
	const lanes = 48
	runOnBothPaths(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(7, 7))
		for salt := range uint32(3000) {
			seeds, means := newSeeds(random.Uint64(), lanes), make([]float64, lanes)
			sampleMeans(random, means)
			draws := slices.Clone(means)
			Poisson(draws, 1, lanes, lanes, seeds, salt)
			for lane, mean := range means {
				alone := slices.Repeat([]float64{mean}, 16)
				if Poisson(alone, 1, 16, 16, slices.Repeat(seeds[lane:lane+1], 16), salt); alone[0] != draws[lane] {
					t.Fatalf("mean %v drew %v among other means, and %v alone", mean, draws[lane], alone[0])
				}
			}
		}
	})
}

func TestPoissonKeepsHugeMeans(t *testing.T) {
	runOnBothPaths(t, func(t *testing.T) {
		means := slices.Repeat([]float64{1e17, 1e38, 1e300, math.Inf(1)}, 4)
		draws := slices.Clone(means)
		Poisson(draws, 1, 16, 16, newSeeds(0, 16), 0)
		for i, mean := range means {
			if draws[i] != mean && !(math.Abs(draws[i]-mean) < 6*math.Sqrt(mean)) {
				t.Errorf("mean %v drew %v", mean, draws[i])
			}
		}
	})
}

func TestUniformsAreIndependent(t *testing.T) {
	const bins, lanes, rows = 32, 1 << 8, 1 << 10
	seeds := newSeeds(1, lanes*rows)
	draw := func(seeds []uint64, salt uint32) []float64 {
		out := make([]float64, len(seeds))
		Uniforms(out, seeds, salt)
		return out
	}
	checkPairs := func(name string, first, second []float64) {
		for _, scale := range []float64{bins, bins * bins * bins} { // the leading bits, and later ones
			observed := make([]float64, bins*bins)
			for i := range first {
				observed[int(first[i]*scale)%bins*bins+int(second[i]*scale)%bins]++
			}
			checkChiSquare(t, name, observed, slices.Repeat([]float64{float64(len(first)) / (bins * bins)}, bins*bins))
		}
	}
	for salt := range uint32(40) {
		checkPairs(fmt.Sprint("salts 0 and ", salt+1), draw(seeds, 0), draw(seeds, salt+1))
	}
	var first, second []float64
	for salt := range uint32(rows) {
		row := draw(seeds[:lanes+1], salt)
		first, second = append(first, row[:lanes]...), append(second, row[1:]...)
	}
	checkPairs("adjacent lanes", first, second)
	checkPairs("adjacent rows", first[lanes:], first)
}

func TestUniformsUseEveryBitOfTheSeedOnBothPaths(t *testing.T) {
	seeds := newSeeds(2, 1)
	for bit := range 64 {
		seeds = append(seeds, seeds[0]^1<<bit)
	}
	actual, expected := make([]float64, len(seeds)), make([]float64, len(seeds))
	Uniforms(actual, seeds, 9)
	if uniformsPlain(expected, seeds, hashCounter(9)); !slices.Equal(actual, expected) {
		t.Errorf("Uniforms = %v, expected %v", actual, expected)
	}
	if slices.Sort(actual); len(slices.Compact(actual)) != len(seeds) {
		t.Error("two seeds that differ in one or two bits give the same uniform")
	}
}

func BenchmarkPoisson(b *testing.B) {
	const rows, lanes = 16, 128
	for _, limits := range [][2]float64{{1e-5, 1e-2}, {0.1, 1}, {1, 10}, {10, 1e4}, {1, 1e4}} {
		means, draws, seeds := make([]float64, rows*lanes), make([]float64, rows*lanes), newSeeds(0, lanes)
		for i := range means {
			means[i] = limits[0] * math.Pow(limits[1]/limits[0], rng.Uniform(rng.Key(uint64(i))))
		}
		b.Run(fmt.Sprint(limits[0], "-", limits[1]), func(b *testing.B) {
			runOnBothPaths(b, func(b *testing.B) {
				for salt := uint32(0); b.Loop(); salt += rows {
					copy(draws, means)
					Poisson(draws, rows, lanes, lanes, seeds, salt)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(means)), "ns/draw")
			})
		})
	}
}
