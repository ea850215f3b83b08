package exact

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"robustmdp/internal/fault"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/induction"
	"robustmdp/solver/mdp"
)

// Limits on a finite horizon. The first keeps the policy table, and the second
// the state probabilities of coordinate ascent, to about 2 GB.
const (
	maxStepStates        = 10_000_000
	maxStepStateOutcomes = 250_000_000
)

// timeRounding is how far, relatively, a product of decimals may miss a whole number.
const timeRounding = 1e-9

// printedShare of a limit is still within it after rounding to three digits.
const printedShare = 0.995

func roundUpSteps(steps float64) int { return int(math.Ceil(steps * (1 - timeRounding))) }

// chooseHorizon takes the first that is stated of the problem's horizon, the plan's and
// the model's. In continuous time it is one step, which a plan may divide.
func chooseHorizon(p backend.Problem, plan *mdp.Plan) (mdp.Horizon, error) {
	m := p.Model
	rate := cmp.Or(m.Rate, 1)
	length := cmp.Or(p.Duration, float64(p.Horizon)/rate)
	if plan != nil && len(plan.Times) > 0 {
		length = cmp.Or(length, plan.Times[len(plan.Times)-1])
	} else if plan != nil {
		length = cmp.Or(length, float64(len(plan.Steps))/rate)
	}
	length = cmp.Or(length, m.Horizon, float64(m.NumSteps()))
	if p.Average && (length != 0 || m.Final != nil) {
		return mdp.Horizon{}, backend.Invalidf("the long-run average has no end, but the problem, its model or its " +
			"policy has a horizon; leave one of them out")
	}
	if err := validateLength(m, length); err != nil || length == 0 {
		return mdp.Horizon{IsAverage: p.Average}, err
	}
	if m.Rate > 0 {
		return mdp.Horizon{Steps: 1, Times: []float64{0, length}}, nil
	}
	return mdp.Horizon{Steps: int(length)}, nil
}

func validateLength(m *mdp.Model, length float64) error {
	const shorten = "; shorten it, or solve with no horizon"
	maxSteps := min(maxStepStates/m.NumStates(), maxStepStateOutcomes/m.NumStates()/len(m.Outcomes))
	maxLength := float64(maxSteps) / cmp.Or(m.Rate, 1)
	switch {
	case !(length >= 0):
		return backend.Invalidf("the horizon is %v; it must be above 0, or 0 for no end", length)
	case length == 0 && m.Final != nil:
		const cause = "final values are paid at the horizon, and there is none"
		return backend.Refusef(fault.NeedsHorizon, "give one", cause)
	case m.Rate > 0 && length > maxLength:
		const format = "a horizon of %v is past this model's limit of %.3g units of time" + shorten
		return backend.Invalidf(format, length, maxLength*printedShare)
	case m.Rate > 0:
		return nil
	case length != math.Trunc(length):
		return backend.Invalidf("the horizon of %v counts steps, so it must be a whole number", length)
	case m.Stages != nil && length > float64(m.NumSteps()):
		const format = "the horizon is %.0f steps, but the table has rows for only %d; shorten it, or add rows"
		return backend.Invalidf(format, length, m.NumSteps())
	case m.Stages == nil && length > maxLength:
		return backend.Invalidf("a horizon of %.0f steps is past this model's limit of %.0f"+shorten, length, maxLength)
	}
	return nil
}

// getPlanHorizon gives the horizon as a plan in continuous time divides it.
func getPlanHorizon(plan mdp.Plan, h mdp.Horizon) mdp.Horizon {
	if plan.Times != nil {
		return plan.Horizon()
	}
	return h
}

// getDuration gives the length of a horizon in continuous time, and 0 for any other.
func getDuration(h mdp.Horizon) float64 {
	if h.Times == nil {
		return 0
	}
	return h.Times[h.Steps]
}

// fitSteps checks a plan's steps against the horizon, and cuts them to it in continuous time.
func fitSteps(m *mdp.Model, h mdp.Horizon, plan *mdp.Plan) error {
	const remedy = "leave the horizon out to follow the whole policy"
	steps := len(plan.Steps)
	if h.Times == nil {
		if plan.Times = nil; steps != h.Steps {
			return backend.Invalidf("the policy has %d steps, but the horizon is %d; %s", steps, h.Steps, remedy)
		}
		return nil
	}
	times, end := plan.Times, getDuration(h)
	if times == nil {
		times = induction.EvenSteps(float64(steps)/m.Rate, steps).Times
	}
	isRising := slices.IsSorted(times) && len(slices.Compact(slices.Clone(times))) == len(times)
	if len(times) != steps+1 || times[0] != 0 || !isRising {
		return backend.Invalidf("a plan's Times must rise from 0, with one for each step and one for the end")
	}
	if times[steps] < end*(1-timeRounding) {
		return backend.Invalidf("the policy ends at time %.6g, but the horizon is %.6g; %s", times[steps], end, remedy)
	}
	steps = sort.SearchFloat64s(times, end*(1-timeRounding))
	plan.Steps, plan.Times = plan.Steps[:steps], append(slices.Clone(times[:steps]), end)
	return nil
}

// refineSteps halves the longest steps of a plan in continuous time until it has
// as many as the model makes moves, so that a small table shows its values over time.
func refineSteps(m *mdp.Model, plan mdp.Plan) mdp.Plan {
	if plan.Times == nil {
		return plan
	}
	steps := roundUpSteps(plan.Times[len(plan.Steps)] * m.Rate)
	for len(plan.Steps) < steps && steps*max(steps, m.NumArcs()) < largeWork {
		longest, times := 0, plan.Times
		for step := range plan.Steps {
			if times[step+1]-times[step] > times[longest+1]-times[longest] {
				longest = step
			}
		}
		plan.Times = slices.Insert(slices.Clip(times), longest+1, (times[longest]+times[longest+1])/2)
		plan.Steps = slices.Insert(slices.Clip(plan.Steps), longest, slices.Clone(plan.Steps[longest]))
	}
	return plan
}

// repeatPolicy takes a stationary policy at each step of any horizon.
func repeatPolicy(m *mdp.Model, h mdp.Horizon, plan mdp.Plan) mdp.Plan {
	if h.Steps == 0 || plan.Policy == nil {
		return plan
	}
	return mdp.Plan{Steps: m.EachStep(plan.Policy, h.Steps), Times: h.Times}
}
