package sim

import (
	"math"
	"math/bits"
	"slices"

	"robustmdp/internal/stats"
)

// maxEdges locates a quantile to within about 0.4% of the runs.
const maxEdges = 256

// rankRounding is how far a product of a probability and a count may exceed a whole rank.
const rankRounding = 1e-9

// A cell summarises one value over the runs. For its quantiles, the first block of runs
// provides the edges of a histogram, in which every run is counted.
type cell struct {
	own, difference moments
	edges           []uint64 // as order keys
	counts          []int    // of the values up to each edge and above the one before
}

// moments are a count, a mean, a sum of squared deviations and a range.
type moments struct{ count, mean, squares, low, high float64 }

// add merges a block of values, by the formula of Chan, Golub and LeVeque.
func (m *moments) add(values []float64) {
	count, sum, squares := float64(len(values)), 0.0, 0.0
	if m.count == 0 {
		m.low, m.high = values[0], values[0]
	}
	low, high := m.low, m.high
	for _, x := range values {
		sum += x - values[0]
		if x < low {
			low = x
		} else if x > high {
			high = x
		}
	}
	mean := values[0] + sum/count
	for _, x := range values {
		squares += (x - mean) * (x - mean)
	}
	gap, share := mean-m.mean, count/(m.count+count)
	*m = moments{m.count + count, m.mean + gap*share, m.squares + squares + gap*gap*m.count*share, low, high}
}

// computeHalfWidth allows for an event that no run showed, which moves a value by eventSize or
// by the range of the values, whichever is larger. quantile is Student's, for this count.
func (m *moments) computeHalfWidth(eventSize, quantile float64) float64 {
	standardError := math.Sqrt(m.squares / (m.count * (m.count - 1)))
	// The quantile is costly and the same in every cell, so it enters through the standard error.
	estimate := stats.Estimate{
		StandardError: standardError * quantile / stats.Z95, RunCount: m.count, EventSize: max(eventSize, m.high-m.low),
	}
	return estimate.HalfWidth95()
}

const signBit = 1 << 63

// toOrderKey maps floats to integers with the same order, which compare without branches.
func toOrderKey(x float64) uint64 {
	key := math.Float64bits(x)
	return key ^ (uint64(int64(key)>>63) | signBit)
}

func fromOrderKey(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | signBit))
}

// addToHistogram counts a block of values, with keys as a buffer of the same length. If they are
// those of all the runs, the edges are the exact quantiles.
func (c *cell) addToHistogram(values []float64, keys []uint64, isOnlyBlock bool) {
	for i, x := range values {
		keys[i] = toOrderKey(x)
	}
	if c.edges == nil {
		c.startHistogram(keys, isOnlyBlock)
		return
	}
	// Four binary searches run together, to hide the latency of their loads.
	edges := c.edges
	for ; len(keys) >= 4; keys = keys[4:] {
		var i0, i1, i2, i3 int
		for size := len(edges); size > 1; size -= size / 2 {
			half := size / 2
			i0 += half & maskBelow(edges[i0+half-1], keys[0])
			i1 += half & maskBelow(edges[i1+half-1], keys[1])
			i2 += half & maskBelow(edges[i2+half-1], keys[2])
			i3 += half & maskBelow(edges[i3+half-1], keys[3])
		}
		for k, i := range [4]int{i0, i1, i2, i3} {
			c.counts[i-maskBelow(edges[i], keys[k])]++
		}
	}
	for _, key := range keys {
		i, _ := slices.BinarySearch(edges, key)
		c.counts[i]++
	}
}

// maskBelow returns −1 if x < y, and 0 otherwise.
func maskBelow(x, y uint64) int {
	_, borrow := bits.Sub64(x, y, 0)
	return -int(borrow)
}

func (c *cell) startHistogram(keys []uint64, isOnlyBlock bool) {
	slices.Sort(keys)
	addEdge := func(probability float64) {
		c.edges = append(c.edges, keys[int(math.Ceil(probability*float64(len(keys))-rankRounding))-1])
	}
	for i := 1; i <= maxEdges && !isOnlyBlock; i++ {
		addEdge(float64(i) / maxEdges)
	}
	for _, probability := range curveProbabilities {
		addEdge(probability)
	}
	slices.Sort(c.edges)
	c.edges = slices.Clone(slices.Compact(c.edges))
	c.counts = make([]int, len(c.edges)+1)
	bin := 0
	for _, key := range keys {
		for bin < len(c.edges) && key > c.edges[bin] {
			bin++
		}
		c.counts[bin]++
	}
}

// findQuantile returns the least edge that has a share of the runs at or below it.
func (c *cell) findQuantile(probability float64) float64 {
	below := 0
	for i, edge := range c.edges {
		if below += c.counts[i]; float64(below) >= probability*c.own.count-rankRounding {
			return fromOrderKey(edge)
		}
	}
	return fromOrderKey(c.edges[len(c.edges)-1])
}
