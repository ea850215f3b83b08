// Package sim simulates models, with common random numbers for the policies that it compares.
//
// For a table of states, a [Sampler] draws single steps from the caller's random numbers, and a
// [Simulation] runs several plans from a seed.
//
// For a population with decisions, a [Simulator] compiles the model and its schedule, and an
// [Ensemble] holds many runs as arrays. Between two stops of the schedule, actions, random walks
// and series are constant, and people move by adaptive tau-leaping.
package sim

import (
	"math"
	"math/bits"

	"robustmdp/solver/mdp"
)

// shortRow is the length up to which counting thresholds, with no branch to
// mispredict, beats halving the row.
const shortRow = 8

// A Sampler draws the steps of one outcome. It holds no random state, so
// goroutines may share one.
type Sampler struct {
	outcome mdp.Outcome
	arcs    []uint64 // thresholds of each pair's arcs
	initial []uint64 // thresholds of the first state
}

// NewSampler prepares outcome w, in time and memory that follow its arcs.
func NewSampler(m *mdp.Model, w int) *Sampler {
	o := m.Outcomes[w]
	return &Sampler{outcome: o, arcs: rowThresholds(o.FirstArc, o.Prob), initial: newThresholds(m.Start(w))}
}

// Start draws the first state from a uniform u, such as [rand.PCG.Uint64] gives.
func (s *Sampler) Start(u uint64) int { return pick(s.initial, u) }

// Step draws where a pair leads and what that step pays, from a uniform u.
func (s *Sampler) Step(pair int, u uint64) (next int, reward float64) {
	o := &s.outcome
	first := int(o.FirstArc[pair])
	arc := first + pick(s.arcs[first:o.FirstArc[pair+1]], u)
	if o.ArcReward != nil {
		return int(o.Next[arc]), o.ArcReward[arc]
	}
	return int(o.Next[arc]), o.Reward[pair]
}

func newThresholds(prob []float64) []uint64 {
	return rowThresholds([]int32{0, int32(len(prob))}, prob)
}

// rowThresholds gives the thresholds of each of the distributions
// prob[first[i]:first[i+1]].
func rowThresholds(first []int32, prob []float64) []uint64 {
	thresholds := make([]uint64, len(prob))
	for i := range len(first) - 1 {
		setThresholds(thresholds[first[i]:first[i+1]], prob[first[i]:first[i+1]])
	}
	return thresholds
}

// setThresholds writes the distribution function, scaled by 2⁶³. The last
// possible item takes up the rounding, so an impossible one is never drawn.
func setThresholds(thresholds []uint64, prob []float64) {
	sum := 0.0
	for i, p := range prob {
		sum += p
		thresholds[i] = uint64(sum * (1 << 63))
	}
	for i := len(prob) - 1; i >= 0; i-- {
		thresholds[i] = math.MaxUint64
		if prob[i] > 0 {
			break
		}
	}
}

// pick finds the first threshold above the top 63 bits of u.
func pick(thresholds []uint64, u uint64) int {
	u >>= 1
	index := 0
	for len(thresholds) > shortRow {
		half := len(thresholds) / 2
		if thresholds[half-1] <= u {
			index, thresholds = index+half, thresholds[half:]
		} else {
			thresholds = thresholds[:half]
		}
	}
	for _, threshold := range thresholds {
		_, below := bits.Sub64(u, threshold, 0)
		index += 1 - int(below)
	}
	return index
}
