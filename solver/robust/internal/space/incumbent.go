package space

import (
	"math"
	"slices"

	"robustmdp/solver/mdp"
)

// An Incumbent is the best policy found so far, as a row for each column.
type Incumbent struct {
	Rows      []int
	Objective float64     // Lowest if there was no time to find it
	Values    [][]float64 // by outcome and state, or nil
	Finished  mdp.Policy  // after the finishing pass, or nil
}

// Offer replaces the incumbent by a better policy. The same one again is no
// better, whatever the rounding says.
func (c *Incumbent) Offer(other Incumbent) {
	if other.Objective > c.Objective && (c.Objective == Lowest || !slices.Equal(other.Rows, c.Rows)) {
		*c = other
	}
}

// Cutoff is the bound at or below which a node is pruned, for a relative gap.
func (c *Incumbent) Cutoff(gap float64) float64 {
	if c.Objective == Lowest {
		return Lowest
	}
	return c.Objective + max(gap, Roundoff)*math.Abs(c.Objective)
}
