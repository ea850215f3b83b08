package mdp

import "math"

// Settings tell a solution method how hard to work.
type Settings struct {
	Gap      float64                        // the share of the objective within which a bound ends the work
	Threads  int                            // goroutines to use; 0 means one
	Start    Policy                         // a policy to improve on, or nil
	Progress func(objective, bound float64) // called now and then, never concurrently; may be nil
}

// A Solution is what a method found. A method whose context ends returns its
// best plan so far with a valid bound, and no error.
type Solution struct {
	Plan  Plan
	Bound float64 // no feasible policy's objective is higher; −Inf if none is feasible

	// Rounding, times the size of the rewards that the plan collects, is how much
	// higher the bound would have to be to allow for floating point.
	Rounding float64

	// Prices is nil, or for each constraint what the optimum gains for each unit that Min falls.
	Prices []float64

	// Values is nil, or the plan's in each outcome as far as the method knows them.
	Values [][]float64

	// Chain is nil, or the plan's chain in a model with one outcome. It holds
	// the work that made Values exact, so using it again costs less.
	Chain *Chain
	// LongRun is the same for the long-run average.
	LongRun *LongRun
}

// Closes reports whether a bound is within the gap of an objective.
func (s Settings) Closes(objective, bound float64) bool {
	return bound-objective <= s.Gap*math.Abs(objective)
}
