package mdp

import (
	"math"
	"slices"
)

// A Horizon is the steps for which a plan is followed. The zero value has no end.
type Horizon struct {
	Steps int
	// Times is nil, or in continuous time when each step begins, and then when the
	// last ends. Such a step is a Poisson number of the model's moves.
	Times []float64
	// IsAverage, with no Steps, asks for the long-run reward per step in place of the total.
	IsAverage bool
}

// Horizon is that of a plan with Steps.
func (p Plan) Horizon() Horizon { return Horizon{Steps: len(p.Steps), Times: p.Times} }

// Stage gives the half-open range of the states that there are at a step.
func (m *Model) Stage(step int) (first, end int) {
	if m.Stages == nil {
		return 0, m.NumStates()
	}
	return int(m.Stages[step]), int(m.Stages[step+1])
}

// StepOf gives the step that a state belongs to, and is 0 without Stages.
func (m *Model) StepOf(state int) int {
	after, _ := slices.BinarySearch(m.Stages, int32(state+1))
	return max(0, after-1)
}

// NumSteps counts the steps of a model with Stages, and is 0 for any other.
func (m *Model) NumSteps() int { return max(0, len(m.Stages)-2) }

// EachStep gives the plan that takes a policy at each of some steps, as copies that
// can be changed apart. With Stages one copy serves all, since no state recurs.
func (m *Model) EachStep(policy Policy, steps int) []Policy {
	if m.Stages != nil {
		return slices.Repeat([]Policy{slices.Clone(policy)}, steps)
	}
	return slices.Collect(slices.Chunk(slices.Repeat(policy, steps), len(policy)))
}

// FinalValues gives the states' values at the horizon.
func (m *Model) FinalValues() []float64 {
	values := make([]float64, m.NumStates())
	copy(values, m.Final)
	return values
}

// Moves is the mean number of moves in a length of continuous time. It counts the
// events that discounting stands for, which come at the rate δ = Λ·(1 − γ)/γ.
func (m *Model) Moves(length float64) float64 { return length * m.Rate / m.Discount }

// Span is the discounted number of moves from a step to the horizon, if nothing ends.
func (m *Model) Span(h Horizon, step int) float64 {
	moves, logDiscount := float64(h.Steps-step), math.Log(m.Discount)
	switch {
	case h.IsAverage:
		return 1
	case h.Steps == 0:
		return 1 / (1 - m.Discount)
	case h.Times != nil:
		moves, logDiscount = m.Moves(h.Times[h.Steps]-h.Times[step]), m.Discount-1
	}
	if m.Discount == 1 || moves == 0 {
		return moves
	}
	return -math.Expm1(moves*logDiscount) / (1 - m.Discount)
}

// Distinct gives the states as the user sees them, each once whatever the step.
func (m *Model) Distinct() Labels {
	if m.Stages == nil {
		return m.States
	}
	return m.Original
}
