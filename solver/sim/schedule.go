package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
)

// MaxStops limits the times at which a run pauses: its decisions, events, reports, steps of
// random walks, changes of series and edges of signals' windows.
const MaxStops = 1_000_000

// relativeTolerance, times the length of a run, is how far rounding may set two equal times apart.
const relativeTolerance = 1e-11

// A stop is a time at which all runs pause. It first closes the interval that ends there,
// and then opens the next. The fields are in the order in which they take effect.
type stop struct {
	time float64

	observations []occurrence

	series     formula.Changes
	action     *actionState // from the history
	walks      []occurrence
	events     []occurrence
	samples    []*sample
	readings   []readingUpdate
	isDecision bool
}

// An occurrence is one repetition of a periodic observation, walk or event. Its number
// selects its random numbers, which therefore do not depend on the other stops.
type occurrence struct{ index, number int }

// setTimes sets Start, Length, Measured and the decision times.
func (s *Simulator) setTimes() error {
	model, decisions := *s.Model, *s.Decisions
	if model.Decisions = &decisions; s.settings.HistoryOnly {
		decisions.From = 0
	} else if start := s.Outcomes[0].Start; start != nil {
		decisions.From = start.Time
	}
	length, invalid := model.RunLength(s.settings.Horizon)
	if invalid != nil {
		return invalid
	}
	s.Start, s.Length, s.tolerance = decisions.From, length, relativeTolerance*length
	if s.Measured = cmp.Or(s.settings.Horizon, s.Horizon, s.Start+1/s.DiscountRate); s.settings.HistoryOnly {
		s.Start, s.Measured = length, length
	}
	decisions.From, s.Model = s.Start, &model
	for k := 0.0; s.Start+k*s.Decisions.Every < length-s.tolerance; k++ {
		s.DecisionTimes = append(s.DecisionTimes, s.Start+k*s.Decisions.Every)
	}
	return nil
}

// A scheduleBuilder collects what happens when, in any order.
type scheduleBuilder struct {
	*Simulator
	entries []scheduleEntry
	err     error
}

type scheduleEntry struct {
	time  float64
	apply func(*stop) // nil for a bare stop
}

// add schedules a stop, unless its time is outside the run.
func (b *scheduleBuilder) add(time float64, apply func(*stop)) {
	if time >= -b.tolerance && time <= b.Length+b.tolerance {
		b.entries = append(b.entries, scheduleEntry{min(max(time, 0), b.Length), apply})
	}
}

// addPeriodic schedules offset + k·every within the run, for each k from first on.
func (b *scheduleBuilder) addPeriodic(what string, offset, every float64, first int, apply func(at *stop, k int)) {
	from := max(float64(first), math.Ceil((-b.tolerance-offset)/every))
	to := math.Floor((b.Length + b.tolerance - offset) / every)
	if count := to - from + 1; !(count <= MaxStops) || len(b.entries) > maxScheduleEntries {
		b.err = cmp.Or(b.err, b.newStopLimitError(fmt.Sprintf("with %s every %.6g, ", what, every)))
		return
	}
	for k := int(from); k <= int(to); k++ {
		b.add(offset+float64(k)*every, func(at *stop) { apply(at, k) })
	}
}

// maxScheduleEntries bounds the memory of a schedule before equal times are merged.
const maxScheduleEntries = 8 * MaxStops

func (s *Simulator) newStopLimitError(context string) error {
	return &fault.Error{
		Cause:  fmt.Sprintf("%sa run of length %.6g has more than the limit of %d stops", context, s.Length, MaxStops),
		Remedy: "use longer periods, or a shorter horizon",
	}
}

func (s *Simulator) buildSchedule() error {
	b := &scheduleBuilder{Simulator: s}
	for _, time := range slices.Concat([]float64{0, s.Start, s.Measured, s.Length}, s.settings.Grid) {
		b.add(time, nil)
	}
	for _, time := range s.DecisionTimes {
		b.add(time, func(at *stop) { at.time, at.isDecision = time, true })
	}
	for i := range s.steppedSeries {
		for _, time := range s.system.Steps[i].Times {
			// The latest of the merged times, so that the series has changed by the stop.
			b.add(time, func(at *stop) { at.time, at.series = max(at.time, time), at.series|formula.WithSeries(i) })
		}
	}
	b.addHistory()
	b.addWalks()
	b.addEvents()
	b.addObservations()
	b.addSampleTimes()
	if b.err != nil {
		return b.err
	}
	slices.SortStableFunc(b.entries, func(x, y scheduleEntry) int { return cmp.Compare(x.time, y.time) })
	for _, entry := range b.entries {
		if len(s.stops) == 0 || entry.time > s.stops[len(s.stops)-1].time+s.tolerance {
			s.stops = append(s.stops, stop{time: entry.time})
		}
		if entry.apply != nil {
			entry.apply(&s.stops[len(s.stops)-1])
		}
	}
	if len(s.stops) > MaxStops {
		return s.newStopLimitError("")
	}
	s.stops[len(s.stops)-1].time = s.Length
	return s.scheduleReadings()
}

// findStop returns the index of the last stop that is not after a time, or −1.
func (s *Simulator) findStop(time float64) int {
	return sort.Search(len(s.stops), func(i int) bool { return s.stops[i].time > time+s.tolerance }) - 1
}

// IsBefore reports whether x is earlier than y by more than rounding.
func (s *Simulator) IsBefore(x, y float64) bool { return x < y-s.tolerance }

// isSameTime reports whether x and y differ only by rounding.
func (s *Simulator) isSameTime(x, y float64) bool { return math.Abs(x-y) <= s.tolerance }

// StopCount counts the times at which a run pauses. Each interval between two takes at least one step.
func (s *Simulator) StopCount() int { return len(s.stops) }
