package sim

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// Each signal has a source: a running total of moves or reports, a formula, or the latest report.
// A reading is a sample of the source, or the difference of two, plus a multiple of the signal's
// value before time 0. The schedule fixes which samples are taken and when each is last used, so
// they share rows as variables share registers, and memory follows the look-back.

// MaxSamples limits the past values that a run stores for all of its signals.
const MaxSamples = 10_000

type signalPlan struct {
	*population.Signal
	counter     int // or noIndex
	observation int // or noIndex
	value       probe
	// before is the formula of that name. For a count without one, it is the rate of the moves.
	before    probe
	beforeRow int // noIndex unless a reading reaches back before time 0
}

// A reading is a signal, its lag or its cumulative total.
type reading struct {
	signal       int
	lag          float64
	isCumulative bool
}

// A sampleKey is a signal's source at a stop, after the events there. The stop is origin for
// the source at time 0 before any event.
type sampleKey struct {
	signal, stop   int
	isLatestReport bool
}

const origin = -1

type sample struct {
	sampleKey
	row      int
	lastStop int // at which it is used
}

// A readingUpdate sets a reading to end − start + beforeShare·before. A nil sample is 0.
type readingUpdate struct {
	reading     int
	start, end  *sample
	beforeShare float64
}

func (s *Simulator) planSignals() {
	for i := 0; i < len(s.Signals) && !s.settings.HistoryOnly; i++ {
		signal := &s.Signals[i]
		plan := signalPlan{Signal: signal, counter: noIndex, beforeRow: noIndex}
		plan.observation = slices.IndexFunc(s.Observations, func(o population.Observation) bool {
			return o.Name == signal.Observation
		})
		if slices.ContainsFunc(s.readings, func(r reading) bool { return r.signal == i }) {
			s.planSource(&plan)
		}
		s.signals = append(s.signals, plan)
	}
}

func (s *Simulator) planSource(plan *signalPlan) {
	plan.counter, plan.value = s.findCounter(plan.Count), s.compileGlobalProbe(plan.Value, 0, anyFinite)
	rateCounter, beforeBounds := plan.counter, nonNegative
	if plan.observation != noIndex {
		observation := s.observations[plan.observation]
		if rateCounter = observation.counter; observation.totalRow == noIndex {
			observation.totalRow = s.addRow()
		}
	}
	if rateCounter == noIndex {
		beforeBounds = anyFinite
	}
	if plan.Before == nil && rateCounter != noIndex {
		plan.before = s.addProbe(s.compileRate(rateCounter))
	} else {
		plan.before = s.compileGlobalProbe(plan.Before, 0, beforeBounds)
	}
}

// listReadingTimes returns the decision times, after any earlier ones of [Settings.EarlySignals].
func (s *Simulator) listReadingTimes() (times []float64) {
	if s.settings.EarlySignals && s.Outcomes[0].Start == nil && s.Start > 0 {
		times = append(times, 0)
		for k := math.Floor((s.Start - 2*s.tolerance) / s.Decisions.Every); k > 0; k-- {
			times = append(times, s.Start-k*s.Decisions.Every)
		}
	}
	return append(times, s.DecisionTimes...)
}

// A lookBack is the period (start, end] that a reading covers. Only totals have a start, which
// is −∞ for a total from time 0.
type lookBack struct {
	start, end float64
	isTotal    bool
}

func (s *Simulator) getLookBack(r reading, time float64) lookBack {
	plan := &s.signals[r.signal]
	period := lookBack{start: math.Inf(-1), end: max(0, time-r.lag) - plan.Delay}
	period.isTotal = plan.Value == nil && (plan.Count != "" || plan.Window > 0 || r.isCumulative)
	if plan.Window > 0 && !r.isCumulative {
		period.start = period.end - plan.Window
	}
	return period
}

// addSampleTimes adds the stops of every signal, whether or not it is read, so that the runs do
// not depend on the readouts. Reports change only at their own stops, and need no more.
func (b *scheduleBuilder) addSampleTimes() {
	if len(b.signals) == 0 {
		return
	}
	readings := slices.Clone(b.readings)
	for i := range b.signals {
		readings = append(readings, reading{signal: i})
	}
	for _, time := range b.listReadingTimes() {
		b.add(time, nil)
		for _, r := range readings {
			if period := b.getLookBack(r, time); b.signals[r.signal].observation == noIndex {
				b.add(period.start, nil)
				b.add(period.end, nil)
			}
		}
		if len(b.entries) > maxScheduleEntries {
			b.err = b.newStopLimitError(fmt.Sprintf("with %d signals, ", len(b.signals)))
			return
		}
	}
}

// scheduleReadings attaches the samples and the updates of the readings to their stops.
func (s *Simulator) scheduleReadings() error {
	if len(s.readings) == 0 || s.settings.HistoryOnly {
		return nil
	}
	known := map[sampleKey]*sample{}
	for _, time := range s.listReadingTimes() {
		stopIndex := s.findStop(time)
		use := func(key sampleKey) *sample {
			if known[key] == nil {
				known[key] = &sample{sampleKey: key}
				s.samples = append(s.samples, known[key])
			}
			known[key].lastStop = stopIndex
			return known[key]
		}
		for i := range s.readings {
			update := s.planUpdate(i, time, use)
			if plan := &s.signals[s.readings[i].signal]; update.beforeShare != 0 && plan.beforeRow == noIndex {
				plan.beforeRow = s.addRow()
			}
			s.stops[stopIndex].readings = append(s.stops[stopIndex].readings, update)
		}
	}
	return s.allocateSampleRows()
}

func (s *Simulator) planUpdate(index int, time float64, use func(sampleKey) *sample) readingUpdate {
	r, update := s.readings[index], readingUpdate{reading: index}
	plan, period := &s.signals[r.signal], s.getLookBack(r, time)
	endStop := s.findSampleStop(plan, period.end)
	switch {
	case period.isTotal:
		update.beforeShare = s.computeBeforeShare(r, period)
		if startStop := s.findSampleStop(plan, period.start); startStop != endStop {
			update.start = use(sampleKey{signal: r.signal, stop: startStop})
			update.end = use(sampleKey{signal: r.signal, stop: endStop})
		}
	case endStop == origin:
		update.beforeShare = 1
	default:
		update.end = use(sampleKey{signal: r.signal, stop: endStop, isLatestReport: plan.observation != noIndex})
	}
	return update
}

// findSampleStop returns the stop at which a signal's source has its value of some time.
func (s *Simulator) findSampleStop(plan *signalPlan, time float64) int {
	if s.IsBefore(time, 0) {
		return origin
	}
	if plan.observation != noIndex {
		o := &s.Observations[plan.observation]
		if time = getPeriodEnd(o, s.findPeriod(o, time)); !s.IsBefore(0, time) {
			return origin
		}
	}
	return s.findStop(time)
}

// computeBeforeShare returns the part of a total's window that lies before time 0.
func (s *Simulator) computeBeforeShare(r reading, period lookBack) float64 {
	plan := &s.signals[r.signal]
	switch {
	case r.isCumulative, plan.Window == 0 && plan.Before == nil:
		return 0
	case plan.Window == 0:
		return 1
	case plan.observation == noIndex:
		return min(1, max(0, -period.start/plan.Window))
	}
	o := &s.Observations[plan.observation]
	first, last := s.findPeriod(o, period.start), s.findPeriod(o, period.end)
	earlyReports := float64(max(0, min(last, s.findPeriod(o, 0))-first))
	if plan.Before == nil || earlyReports == 0 { // the default stands for one report
		return earlyReports
	}
	return earlyReports / float64(last-first)
}

// allocateSampleRows gives each sample a row that is free from its stop to its last use.
func (s *Simulator) allocateSampleRows() error {
	slices.SortStableFunc(s.samples, func(a, b *sample) int { return a.stop - b.stop })
	var freeRows []int
	released, nextRelease, rowCount := map[int][]int{}, 0, 0
	for _, sample := range s.samples {
		for ; nextRelease < sample.stop; nextRelease++ {
			freeRows = append(freeRows, released[nextRelease]...)
			delete(released, nextRelease)
		}
		if len(freeRows) == 0 {
			freeRows, rowCount = append(freeRows, s.addRow()), rowCount+1
		}
		sample.row, freeRows = freeRows[len(freeRows)-1], freeRows[:len(freeRows)-1]
		released[sample.lastStop] = append(released[sample.lastStop], sample.row)
		if sample.stop != origin {
			s.stops[sample.stop].samples = append(s.stops[sample.stop].samples, sample)
		}
	}
	if rowCount > MaxSamples {
		return &fault.Error{
			Cause: fmt.Sprintf(
				"the signals look back over %d stored values, and the limit is %d",
				rowCount,
				MaxSamples,
			),
			Remedy: "shorten their windows, delays and lags, or decide less often",
		}
	}
	return nil
}

// startSignals sets each signal's value before time 0, from the state at time 0.
func (e *Ensemble) startSignals() error {
	for i := range e.simulator.signals {
		plan := &e.simulator.signals[i]
		if plan.beforeRow == noIndex {
			continue
		}
		source, values := &plan.before, e.getOwnRow(plan.beforeRow)
		if plan.Before == nil && plan.Value != nil {
			source = &plan.value
		}
		if err := e.evaluateChecked(source, 0, values); err != nil {
			return err
		}
		switch {
		case plan.Before != nil:
		case plan.counter != noIndex:
			floats.Scale(plan.Window, values)
		case plan.observation != noIndex:
			observation := e.simulator.observations[plan.observation]
			floats.Scale(observation.Every, values)
			if err := e.setReportMeans(observation, 0, values); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeSample stores the current value of a signal's source.
func (e *Ensemble) takeSample(sample *sample) error {
	plan, values := &e.simulator.signals[sample.signal], e.getOwnRow(sample.row)
	switch {
	case plan.counter != noIndex:
		copy(values, e.getCounterRow(plan.counter))
	case sample.isLatestReport:
		copy(values, e.Reports(plan.observation))
	case plan.observation != noIndex:
		copy(values, e.getOwnRow(e.simulator.observations[plan.observation].totalRow))
	case e.stopIndex == e.restartStop && e.simulator.fillValueData(plan.Signal, e.main.time, values):
	default:
		return e.evaluateChecked(&plan.value, e.main.time, values)
	}
	return nil
}

func (e *Ensemble) updateSignals(current *stop) error {
	s := e.simulator
	for _, sample := range current.samples {
		if err := e.takeSample(sample); err != nil {
			return err
		}
	}
	for i := range current.readings {
		update := &current.readings[i]
		values := e.getExtraRow(firstReadingExtra + update.reading)
		switch {
		case update.start != nil:
			floats.SubTo(values, e.getOwnRow(update.end.row), e.getOwnRow(update.start.row))
		case update.end != nil:
			copy(values, e.getOwnRow(update.end.row))
		default:
			formula.Fill(values, 0)
		}
		if update.beforeShare != 0 {
			plan := &s.signals[s.readings[update.reading].signal]
			floats.AddScaled(values, update.beforeShare, e.getOwnRow(plan.beforeRow))
		}
	}
	return nil
}
