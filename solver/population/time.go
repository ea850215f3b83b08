package population

import (
	"cmp"
	"fmt"
	"math"
	"sort"
	"time"

	"robustmdp/internal/fault"
)

// Limits on a simulation.
const (
	MaxDecisions = 100_000
	MaxLookBack  = 1000 // decisions within a signal's lag, delay and window
)

// discountedLifetimes is how many times 1/δ a run with no horizon lasts after its first
// decision. The remainder has a weight of 1e-4.
const discountedLifetimes = 9.21

const secondsPerDay = 24 * 60 * 60

// HasDates reports whether the model has a start date.
func (m *Model) HasDates() bool { return m != nil && !m.StartDate.IsZero() }

// Date gives the day that contains a time. A period that ends at time t has Date(t − 1) as its last day.
func (m *Model) Date(t float64) time.Time {
	const rounding = 1e-9 // of a time that is meant to be whole
	return m.StartDate.AddDate(0, 0, int(math.Floor(t+rounding)))
}

// TimeOf gives the time at which a day starts.
func (m *Model) TimeOf(date time.Time) float64 {
	return float64(date.Unix()-m.StartDate.Unix()) / secondsPerDay
}

// FormatTime writes a time for an error message, with its date if the model has dates.
func (m *Model) FormatTime(t float64) string {
	if !m.HasDates() {
		return fmt.Sprintf("t = %.6g", t)
	}
	return fmt.Sprintf("t = %.6g (%s)", t, m.Date(t).Format(time.DateOnly))
}

// RunLength gives the time at which a run ends. It is an error if that is not after the
// first decision, takes too many decisions, or is past the end of a series.
func (m *Model) RunLength(horizon float64) (float64, *fault.Error) {
	from, every := m.Decisions.From, m.Decisions.Every
	length := cmp.Or(horizon, m.Horizon, from+discountedLifetimes/m.DiscountRate)
	if length <= from {
		return 0, &fault.Error{
			Cause: fmt.Sprintf("the run ends at %s, which is not after the first decision at %s",
				m.FormatTime(length), m.FormatTime(from)),
			Remedy: "give a later horizon, which counts from time 0, or an earlier decisions.from",
		}
	}
	if count := length / every; !(count <= MaxDecisions) {
		return 0, &fault.Error{
			Cause: fmt.Sprintf("a run of %.6g with a decision every %.6g has %.0f decisions, and the limit is %d",
				length, every, count, MaxDecisions),
			Remedy: "decide less often, or give a shorter horizon",
		}
	}
	for _, series := range m.Series {
		if series.End < length {
			return 0, &fault.Error{
				File: series.File, Line: series.EndLine,
				Cause: fmt.Sprintf("the series %s ends at %s, before the run does at %s",
					series.Name, m.FormatTime(series.End), m.FormatTime(length)),
				Remedy: "add rows, shorten the horizon, or give the series after: hold or after: a number",
			}
		}
	}
	return length, nil
}

// A Series is a function of time that was read from a file.
type Series struct {
	Name        string
	Parts       [][]Segment // each has rising times from 0
	PartOfGroup []int       // nil if there is one part for all groups
	End         float64     // the time after which it is undefined; +Inf if there is none

	File, Column        string
	RowCount, EndLine   int
	FirstTime, LastTime float64 // of the rows
	Lowest, Highest     float64 // of their values
}

// A Segment is the function Intercept + Slope·t, from Time until the next segment.
type Segment struct{ Time, Intercept, Slope float64 }

// A StepFunction is Values[i] from Times[i] until the next time. Times[0] is 0, and
// neighbouring values differ.
type StepFunction struct{ Times, Values []float64 }

// At gives the value at a time; at a jump, the new value.
func (f *StepFunction) At(t float64) float64 {
	next := sort.Search(len(f.Times), func(i int) bool { return f.Times[i] > t })
	return f.Values[max(0, next-1)]
}

func (f *StepFunction) appendStep(t, value float64) {
	if len(f.Values) == 0 || f.Values[len(f.Values)-1] != value {
		f.Times, f.Values = append(f.Times, t), append(f.Values, value)
	}
}
