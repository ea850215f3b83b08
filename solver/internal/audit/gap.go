package audit

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

const (
	// deviationFactor makes the deviation the tighter measure only where a policy's
	// rewards stay within a twentieth of their level.
	deviationFactor = 20
	// scaleFloor, times the magnitude, stands in for a scale near zero.
	scaleFloor = 1e-6
	// boundRounding, times the magnitude, is how far rounding may put a bound below
	// the objective. More shows that the bound is wrong.
	boundRounding = 1e-9
)

// A Size describes the rewards r that a plan collects, with d their discounted
// visits and means taken over the outcomes. No other reward has any say in it.
type Size struct {
	Magnitude float64 // Σ d·|r|
	Deviation float64 // Σ d·|r − level|, the same whatever constant is added to r
	Shift     float64 // what the constant that was taken off the rewards adds to a return
}

// Scale is what a gap is relative to: the objective, unless most of that is a
// constant that every policy would collect.
func (z Size) Scale(objective float64) float64 {
	return max(min(math.Abs(objective+z.Shift), deviationFactor*z.Deviation), scaleFloor*z.Magnitude)
}

// Gap is the relative distance from an objective to its bound.
func (z Size) Gap(objective, bound float64) float64 {
	if bound <= objective {
		return 0
	}
	return min((bound-objective)/cmp.Or(z.Scale(objective), bound-objective), math.MaxFloat64)
}

// ValidateBound gives the bound to report for one that a method claims. One that the
// objective beats by more than rounding is of no use.
func (z Size) ValidateBound(objective float64, claim mdp.Solution) float64 {
	if !(claim.Bound >= objective-boundRounding*max(z.Magnitude, math.Abs(objective))) {
		return math.Inf(1)
	}
	return objective + math.Abs(claim.Bound-objective) + claim.Rounding*z.Magnitude
}

// Verified is an evaluation under one criterion, with a validated bound.
type Verified struct {
	risk.Criterion
	*Evaluation
	Objective, Bound float64
	Error            float64 // how far the objective may be out, if the evaluation has errors
	ConstraintTotals []float64
	Violation        float64   // of the model's constraints; 0 if the plan is feasible
	Prices           []float64 // of the constraints, or nil
	Stopped          error     // why the work was cut short, or nil
	Seconds          float64
}

// IsApproximate reports whether the evaluation was cut short.
func (f *Verified) IsApproximate() bool { return f.Errors != nil || f.Error > 0 }

// Gap is that of the objective and bound. An infeasible plan has the largest there is.
func (f *Verified) Gap() float64 {
	if f.Violation > 0 {
		return math.MaxFloat64
	}
	return f.Size.Gap(f.Objective-f.Error, f.Bound)
}

// TrivialBound is what any policy would earn if every move paid the highest reward.
func TrivialBound(m *mdp.Model, c risk.Criterion, h mdp.Horizon, ends bool) float64 {
	bounds := make([]float64, len(m.Outcomes))
	for w := range bounds {
		o, highest := &m.Outcomes[w], 0.0
		rewards := o.Reward
		if m.Ambiguous() && o.ArcReward != nil {
			rewards = o.ArcReward
		}
		if len(rewards) > 0 {
			highest = slices.Max(rewards)
		}
		if highest > 0 || highest < 0 && !ends {
			bounds[w] = min(highest*m.Span(h, 0), math.MaxFloat64/4)
		}
		if bounds[w] += o.Offset; m.Final != nil {
			bounds[w] += max(0, slices.Max(m.Final))
		}
	}
	bound, _ := c.Over(m.Weights()).Mix(bounds)
	return bound
}

// TrivialRange holds the return of any plan over a horizon, whichever outcome makes each move.
func TrivialRange(m *mdp.Model, h mdp.Horizon) (low, high float64) {
	for w := range m.Outcomes {
		for _, r := range m.Outcomes[w].Reward {
			low, high = min(low, r), max(high, r)
		}
	}
	span, final := m.Span(h, 0), m.FinalValues()
	return low*span + min(0, slices.Min(final)), high*span + max(0, slices.Max(final))
}

// SetObjective sets the objective and its error.
func (f *Verified) SetObjective(weights []float64) {
	measure := f.Over(weights)
	if f.Objective, _ = measure.Mix(f.Returns); f.Errors != nil {
		low, _ := measure.Mix(floats.SubTo(slices.Clone(f.Returns), f.Returns, f.Errors))
		high, _ := measure.Mix(floats.AddTo(slices.Clone(f.Returns), f.Returns, f.Errors))
		f.Error = max(f.Objective-low, high-f.Objective)
	}
}
