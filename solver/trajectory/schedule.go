package trajectory

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"robustmdp/internal/fault"
	"robustmdp/internal/round"
	"robustmdp/solver/sim"
)

// rounding is how far, relatively, a quotient of decimals may miss a whole number.
const rounding = 1e-9

// setTimes sets the length of a run, and its points.
func (s *Study) setTimes() error {
	start, length, every := findStartTime(s.Epidemic), cmp.Or(s.Length, s.findHorizon()), s.Every
	isExact := length > 0
	if !isExact && s.Model != nil && s.Model.Final != nil {
		return &fault.Error{
			Cause:  "final values are paid at the horizon, and there is none",
			Remedy: "give one",
			Code:   fault.NeedsHorizon,
		}
	} else if !isExact {
		length = s.chooseLength()
	}
	if s.Epidemic == nil && (length != math.Trunc(length) || every != math.Trunc(every)) {
		return &fault.Error{
			Cause: "for a table, the horizon and the time between points count steps", Remedy: "give whole numbers",
		}
	}
	span := length - start
	if span <= 0 {
		return &fault.Error{
			Cause: fmt.Sprintf("the horizon, %s, is not after the end of the calibration, %s",
				s.Epidemic.FormatTime(length), s.Epidemic.FormatTime(start)),
			Remedy: "give a later horizon; it counts from time 0",
		}
	}
	if s.MeasuresOnly {
		every = span
	} else if every == 0 {
		every = s.chooseEvery(span)
	}
	count := countIntervals(span, every)
	switch {
	case !(count <= sim.MaxValues):
		cause := fmt.Sprintf("a run would have more than %d points", sim.MaxValues)
		return &fault.Error{Option: "Every", Cause: cause, Remedy: "raise it, or shorten the horizon"}
	case !isExact:
		count = max(count, 1)
		length = count * every
	case s.Every > 0 && count < span/every*(1-rounding):
		cause := fmt.Sprintf("the horizon of %v is no multiple of %v", length, every)
		if start > 0 {
			cause = fmt.Sprintf("the time of %v from the calibration to the horizon is no multiple of %v", span, every)
		}
		return &fault.Error{Option: "Every", Cause: cause, Remedy: "change either"}
	}
	s.Length, s.Every, s.Times = length, (length-start)/count, listTimes(start, length, count)
	for i := 0; i < len(s.Times) && s.Epidemic.HasDates(); i++ {
		s.Dates = append(s.Dates, s.Epidemic.Date(s.Times[i]).Format(time.DateOnly))
	}
	return nil
}

func countIntervals(span, every float64) float64 { return math.Floor(span / every * (1 + rounding)) }

// listTimes returns the ends of equal intervals.
func listTimes(start, end, intervalCount float64) (times []float64) {
	for point := range int(intervalCount) + 1 {
		times = append(times, start+float64(point)*(end-start)/intervalCount)
	}
	return times
}

// listDefaultTimes returns the points that the study would have without [Settings.Every]. They are
// stops of every run, and other points are read from copies, so that recording never changes a run.
func (s *Study) listDefaultTimes() []float64 {
	start := s.Times[0]
	return listTimes(start, s.Length, countIntervals(s.Length-start, s.chooseEvery(s.Length-start)))
}

// findHorizon is that of the policies, the model or its measures, or 0.
func (s *Study) findHorizon() float64 {
	horizon := math.Inf(1)
	for _, policy := range s.Policies {
		if plan := policy.Plan; plan.Times != nil {
			horizon = min(horizon, plan.Times[len(plan.Steps)])
		} else if plan.Steps != nil {
			horizon = min(horizon, float64(len(plan.Steps))/cmp.Or(s.Model.Rate, 1))
		}
	}
	switch e := s.Epidemic; {
	case !math.IsInf(horizon, 1):
		return horizon
	case e == nil:
		return cmp.Or(s.Model.Horizon, float64(s.Model.NumSteps()))
	case e.Simulated():
		return cmp.Or(e.Horizon, cmp.Or(findStartTime(e), e.Decisions.From)+1/e.DiscountRate)
	case e.Measures != nil:
		return e.MeasuredFor(0)
	default:
		return e.Horizon
	}
}

// chooseLength is a round time by which the discount has fallen to 1/e² or less.
func (s *Study) chooseLength() float64 {
	const minSteps, undiscountedSteps, maxSteps = 20, 100, 1000 // steps of a table
	switch discount := s.Model.Discount; {
	case s.Epidemic != nil:
		// Where the discount is slight, the epidemic's time scale sets the length.
		const stepsPerPerson = 200
		return round.Up(min(2*discount/(1-discount), stepsPerPerson*float64(s.Epidemic.Population)) / s.Model.Rate)
	case discount == 1:
		return undiscountedSteps
	default:
		return round.Up(min(max(2/(1-discount), minSteps), maxSteps))
	}
}

// chooseEvery is one step or unit of time, unless that would give a spec too
// few points or too many.
func (s *Study) chooseEvery(length float64) float64 {
	const minPoints, maxPoints, maxDays, typicalPoints = 20, 1000, 4000, 100
	isDaily := s.Epidemic.HasDates() && length >= 1 && length <= maxDays
	if s.Epidemic == nil || isDaily || length >= minPoints && length <= maxPoints {
		return 1
	}
	return round.Up(length / typicalPoints)
}
