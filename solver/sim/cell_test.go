package sim

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestHistogramCountsEveryValueInItsBin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, distinctCount := range []float64{1, 2, 3, 50, 1e6} {
		var c cell
		var all []float64
		for _, blockSize := range []int{1000, 1000, 7} {
			values := make([]float64, blockSize)
			for i := range values {
				values[i] = math.Floor(random.Float64()*distinctCount) - 1
			}
			values[0] = float64(len(all)) - 1000.5 // later blocks exceed the first edges
			all = append(all, values...)
			c.addToHistogram(values, make([]uint64, blockSize), false)
		}
		expected := make([]int, len(c.counts))
		for _, x := range all {
			bin := slices.IndexFunc(c.edges, func(edge uint64) bool { return x <= fromOrderKey(edge) })
			expected[(bin+len(expected))%len(expected)]++
		}
		if !slices.Equal(c.counts, expected) {
			t.Errorf("with %g distinct values the counts are %v, expected %v", distinctCount, c.counts, expected)
		}
	}
}
