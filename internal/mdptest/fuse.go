package mdptest

import (
	"context"
	"math"
)

// A Fuse is a context that ends after it has been asked a number of times.
type Fuse struct {
	context.Context
	Left int
}

// Err counts down.
func (f *Fuse) Err() error {
	if f.Left--; f.Left < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

// Gap is the distance between two objectives, relative to the first or, near 0, to the rewards.
func Gap(objective, other, largestReward float64) float64 {
	return math.Abs(other-objective) / max(math.Abs(objective), 1e-6*largestReward, math.SmallestNonzeroFloat64)
}
