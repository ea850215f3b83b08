package view

import (
	"cmp"
	"math"
)

const dateLayout = "2 January 2006"

// FormatDuration formats a length of time, or a number of steps.
func (s Subject) FormatDuration(length float64) string {
	amount := FormatNumber(length)
	if length == math.Trunc(length) && length < math.MaxInt32 {
		amount = FormatCount(int(length))
	}
	if amount == "1" {
		return "1 " + s.timeUnit
	}
	return amount + " " + s.timeUnits
}

// formatPeriod formats a length that follows "per" or "every": "day" or "7 days".
func (s Subject) formatPeriod(length float64) string {
	if length == 1 {
		return s.timeUnit
	}
	return s.FormatDuration(length)
}

func (s Subject) hasDates() bool { return !s.origin.IsZero() }

// FormatTime formats the day that contains time t, or t itself if there are no dates.
func (s Subject) FormatTime(t float64) string {
	if s.hasDates() {
		return s.Epidemic.Date(t).Format(dateLayout)
	}
	return cmp.Or(s.Units.Time, s.clock) + " " + FormatNumber(t)
}

// FormatEndTime is [Subject.FormatTime] for the end of a period, whose date is that of its last day.
func (s Subject) FormatEndTime(t float64) string {
	if s.hasDates() {
		t = math.Ceil(t) - 1
	}
	return s.FormatTime(t)
}

// describeSpan describes the time from start to end. With no dates, a span from 0 is prefix and its length.
func (s Subject) describeSpan(prefix string, start, end float64) string {
	if start == 0 && !s.hasDates() {
		return prefix + " " + s.FormatDuration(end)
	}
	return "from " + s.FormatTime(start) + " to " + s.FormatEndTime(end)
}

// describeMeasuredSpan describes a length of time that begins with the first decision.
func (s Subject) describeMeasuredSpan(length float64) string {
	return s.describeSpan("over the first", s.startTime, s.startTime+length)
}

// NewTimeAxis returns an axis of the model's time, whose ticks are dates if the model has them.
func (s Subject) NewTimeAxis() Axis {
	if s.hasDates() {
		return Axis{Origin: s.origin}
	}
	return Axis{Label: cmp.Or(s.Units.Time, s.clock), Integer: !s.IsSpec()}
}
