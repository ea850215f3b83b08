package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// sampleSlots returns n slots with distinct rows, whose columns and rows are below n.
func sampleSlots(random *rand.Rand, n int) *Slots {
	s := &Slots{Cells: make([]float64, n)}
	for i, row := range random.Perm(n) {
		s.Slots = append(s.Slots, Slot{Column: random.Int32N(int32(n)), Diagonal: random.Int32N(int32(n))})
		s.Rows, s.Cells[i] = append(s.Rows, int32(row)), -0.1-random.Float64()
	}
	return s
}

// Each case calls a kernel on the vectors v of length n, and returns any results that are not in v.
var twinCases = map[string]func(random *rand.Rand, n int, v [][]float64) []float64{
	"Take": func(random *rand.Rand, n int, v [][]float64) []float64 {
		Take(v[0][:n/Width*Width], v[1], v[2], sampleSlots(random, n).Rows)
		return nil
	},
	"ChargeCaps": func(random *rand.Rand, n int, v [][]float64) []float64 {
		sampleSlots(random, n).ChargeCaps(v[0], v[1], v[2])
		return nil
	},
	"StoreRegrets": func(random *rand.Rand, n int, v [][]float64) []float64 {
		return []float64{sampleSlots(random, n/3).StoreRegrets(v[0], v[1], 3, v[2], v[3])}
	},
	"ComputeFlows": func(random *rand.Rand, n int, v [][]float64) []float64 {
		sampleSlots(random, n).ComputeFlows(v[0], v[1], v[2], v[3], v[4])
		return nil
	},
	"RowLosses": func(_ *rand.Rand, n int, v [][]float64) []float64 {
		losses := RowLosses{v[0][:n], v[1], v[2], v[3]}
		sum, uncapped := losses.Sum(v[4])
		losses.SubtractFrom(v[4], 0.3)
		return []float64{sum, uncapped}
	},
	"DivideByExcess": func(_ *rand.Rand, n int, v [][]float64) []float64 {
		DivideByExcess(v[0][:n], v[1], v[2], v[3], 0.7, 0.01)
		return nil
	},
	"AddRamp": func(_ *rand.Rand, n int, v [][]float64) []float64 {
		AddRamp(v[0][:n], v[1], v[2], v[3], v[4], 0.3, 0.5)
		return nil
	},
	"RaiseToward": func(_ *rand.Rand, n int, v [][]float64) []float64 {
		RaiseToward(v[0][:n], v[1], 0.4)
		return nil
	},
	"MarkAbove": func(_ *rand.Rand, n int, v [][]float64) []float64 {
		mask := MarkAbove(v[0][:n], 0.2)
		return []float64{float64(mask >> 32), float64(mask & math.MaxUint32)}
	},
}

func TestSearchKernelsAgreeWithTheirTwins(t *testing.T) {
	if !useAVX2 {
		t.Skip("only the portable kernels are enabled")
	}
	defer func() { useAVX2 = true }()
	for name, call := range twinCases {
		for n := range 80 {
			var results [2][]float64
			for path := range results {
				useAVX2 = path == 0
				random, vectors := rand.New(rand.NewPCG(10, uint64(n))), make([][]float64, 5)
				for i := range vectors {
					vectors[i] = normals(random, n+Width) // the spare entries show a write past the end
				}
				results[path] = call(random, n, vectors)
				for _, vector := range vectors {
					results[path] = append(results[path], vector...)
				}
			}
			if !floats.EqualApprox(results[0], results[1], 1e-12) {
				t.Fatalf("%s of length %d gives %v, and its portable twin %v", name, n, results[0], results[1])
			}
		}
	}
}
