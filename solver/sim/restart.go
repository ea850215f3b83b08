package sim

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// A pastReader reconstructs what signals read before the runs' start: the real data where
// an observation has it, and otherwise each run's ancestors. It overwrites the ensemble's state.
type pastReader struct {
	*Ensemble
	start    float64
	lineages [][]*population.State // by run, from the oldest ancestor to the start
}

// restart loads the outcomes' states, and fills in the samples and periods that began before them.
func (e *Ensemble) restart(time float64) error {
	s, past := e.simulator, &pastReader{Ensemble: e, start: time}
	e.restartStop = e.stopIndex
	for _, sample := range s.samples {
		if sample.lastStop < e.stopIndex || sample.stop != origin && !s.IsBefore(s.stops[sample.stop].time, time) {
			continue
		}
		if err := past.fillSample(sample); err != nil {
			return err
		}
	}
	for _, plan := range s.observations {
		if err := past.fillCountPeriod(plan); err != nil {
			return err
		}
	}
	for run, outcome := range e.outcomes {
		e.scatterRun(run, s.plan.CellRow, outcome.Start.Cells)
		e.scatterRun(run, s.plan.WalkRow, outcome.Start.Walks)
	}
	for i, name := range s.CounterNames {
		for run, outcome := range e.outcomes {
			e.Counter(i)[run] = outcome.Start.Counts[name]
		}
	}
	e.moveTo(time)
	e.startObservations()
	past.copyLatestData()
	return nil
}

// copyLatestData makes the real data the latest report of each observation that has it.
func (p *pastReader) copyLatestData() {
	for i, plan := range p.simulator.observations {
		if plan == nil {
			continue
		}
		state := &p.reportStates[i]
		end := getPeriodEnd(plan.Observation, state.period)
		if p.simulator.fillData(plan.Observation, end, p.getOwnRow(plan.reportRow)) {
			state.isDrawn = true
		}
	}
}

// getLineage returns a run's states in order of time.
func (p *pastReader) getLineage(run int) []*population.State {
	if p.lineages == nil {
		p.lineages = make([][]*population.State, p.Len())
		for i, outcome := range p.outcomes {
			if p.repeatsOutcome(i) {
				p.lineages[i] = p.lineages[i-1]
				continue
			}
			for state := outcome.Start; state != nil; state = state.Previous {
				p.lineages[i] = append(p.lineages[i], state)
			}
			slices.Reverse(p.lineages[i])
		}
	}
	return p.lineages[run]
}

// findAncestors returns a run's states on either side of a time, and the weight of the later
// in a linear interpolation. They are nil if the lineage does not reach back.
func (p *pastReader) findAncestors(run int, time float64) (earlier, later *population.State, weight float64) {
	s := p.simulator
	if start := p.outcomes[run].Start; !s.IsBefore(time, start.Time) {
		return start, start, 1
	}
	lineage := p.getLineage(run)
	index := sort.Search(len(lineage), func(i int) bool { return !s.IsBefore(lineage[i].Time, time) })
	switch later = lineage[index]; {
	case s.isSameTime(later.Time, time):
		return later, later, 1
	case index == 0:
		return nil, nil, 0
	}
	earlier = lineage[index-1]
	return earlier, later, (time - earlier.Time) / (later.Time - earlier.Time)
}

func (p *pastReader) newHistoryError(reader string, time float64) error {
	return &fault.Error{
		Cause: fmt.Sprintf("%s needs the state at time %.6g, which has no data and is not in the history stored with "+
			"the start at time %.6g", reader, time, p.start),
		Remedy: "shorten its window, delay or lag, or calibrate again with the current spec",
	}
}

// addCounts adds factor times each run's own moves from time 0 to a time.
func (p *pastReader) addCounts(reader, name string, time, factor float64, values []float64) error {
	if !p.simulator.IsBefore(0, time) {
		return nil
	}
	for run := range values {
		earlier, later, weight := p.findAncestors(run, time)
		if earlier == nil {
			return p.newHistoryError(reader, time)
		}
		low, hasLow := earlier.Counts[name]
		high, hasHigh := later.Counts[name]
		if !hasLow || !hasHigh {
			return p.newHistoryError(reader, time)
		}
		values[run] += factor * (low + weight*(high-low))
	}
	return nil
}

// loadState gives the runs their ancestors' state at a time, as far as some probes depend on it.
func (p *pastReader) loadState(reader string, time float64, probes ...*probe) error {
	s := p.simulator
	var changes formula.Changes
	for _, probe := range probes {
		changes |= probe.changes
	}
	for run := 0; run < p.Len() && changes&(formula.WithState|formula.WithWalk) != 0; run++ {
		earlier, later, weight := p.findAncestors(run, time)
		if earlier == nil || changes&formula.WithWalk != 0 && len(later.Walks) != len(s.walks) {
			return p.newHistoryError(reader, time)
		}
		p.scatterRun(run, s.plan.WalkRow, later.Walks) // a state has the walks of the interval that it ends
		if changes&formula.WithState == 0 {
			continue
		}
		if len(earlier.Cells) != len(s.system.Cells) || len(later.Cells) != len(s.system.Cells) {
			return p.newHistoryError(reader, time)
		}
		for cell, low := range earlier.Cells {
			p.Cells(cell)[run] = low + weight*(later.Cells[cell]-low)
		}
	}
	p.moveTo(time)
	return nil
}

// fillData gives every run the real report of the period that ends at a time, if there is one.
func (s *Simulator) fillData(o *population.Observation, end float64, values []float64) (found bool) {
	index := sort.Search(len(o.Data), func(i int) bool { return !s.IsBefore(o.Data[i].Time, end) })
	if found = index < len(o.Data) && s.isSameTime(o.Data[index].Time, end); found {
		formula.Fill(values, o.Data[index].Value)
	}
	return found
}

// fillValueData is [Simulator.fillData] for a signal of a value.
func (s *Simulator) fillValueData(signal *population.Signal, time float64, values []float64) (found bool) {
	source := s.findDataSource(signal)
	return source != nil && s.fillData(source, time, values)
}

// findDataSource returns an observation with data that reports all of what a signal reads, or nil.
func (s *Simulator) findDataSource(signal *population.Signal) *population.Observation {
	for i := range s.Observations {
		o := &s.Observations[i]
		isSameValue := o.Value != nil && signal.Value != nil && o.Value.Root.String() == signal.Value.Root.String()
		isSameCount := o.Count != "" && o.Count == signal.Count
		if (isSameValue || isSameCount) && len(o.Data) > 0 && s.isAlwaysOne(o.Reporting) {
			return o
		}
	}
	return nil
}

// isAlwaysOne reports whether a formula is 1 by numbers and fixed parameters alone.
func (s *Simulator) isAlwaysOne(f *formula.Formula) bool {
	expression := population.Meaning{Kind: population.Expression, Formula: f}
	return s.Evaluate(expression, func(name string, leaf population.Meaning) float64 {
		isParameter := leaf.Kind == population.Constant && !s.Uncertain[name] && !s.Variables[name]
		if !isParameter && leaf.Kind != population.Number {
			return math.NaN()
		}
		return s.Fixed(leaf, &s.Outcomes[0], 0)
	}) == 1
}

// fillSample sets a sample of the past. That of a running total is relative to the total at the start.
func (p *pastReader) fillSample(sample *sample) error {
	s, time := p.simulator, 0.0
	if sample.stop != origin {
		time = s.stops[sample.stop].time
	}
	plan, values := &s.signals[sample.signal], p.getOwnRow(sample.row)
	reader := "the signal " + plan.Name
	switch {
	case plan.counter != noIndex:
		if sample.stop != origin && s.isCountedByEventAlone(plan.Count, &s.stops[sample.stop]) {
			time = p.findNextAncestorTime(time) // a sample follows its stop's events, and a state precedes them
		}
		return p.fillCount(reader, plan.Signal, time, values)
	case plan.observation == noIndex:
		if s.fillValueData(plan.Signal, time, values) {
			return nil
		}
		if err := p.loadState(reader, time, &plan.value); err != nil {
			return err
		}
		return p.evaluateChecked(&plan.value, time, values)
	}
	observation := s.observations[plan.observation]
	period := s.findPeriod(observation.Observation, time)
	if sample.isLatestReport {
		return p.readReport(reader, observation, period, values)
	}
	for reports := p.getScratch(1); period < s.findPeriod(observation.Observation, p.start); period++ {
		if err := p.readReport(reader, observation, period+1, reports); err != nil {
			return err
		}
		floats.Sub(values, reports)
	}
	return nil
}

// isCountedByEventAlone reports whether an event at a stop has a name that no transition has.
func (s *Simulator) isCountedByEventAlone(name string, at *stop) bool {
	return slices.ContainsFunc(at.events, func(event occurrence) bool { return s.Events[event.index].Name == name }) &&
		!slices.ContainsFunc(s.Transitions, func(t population.Transition) bool { return t.Name == name })
}

// findNextAncestorTime returns the time of the first state after a time that is before the start.
func (p *pastReader) findNextAncestorTime(time float64) float64 {
	for _, state := range p.getLineage(0) {
		if p.simulator.IsBefore(time, state.Time) {
			return state.Time
		}
	}
	return p.start
}

// fillCount sets a counter's past value to its value at the start, less the moves since. Those are
// the real data in periods that have it, in proportion where a period is only partly covered.
func (p *pastReader) fillCount(reader string, signal *population.Signal, time float64, values []float64) error {
	s := p.simulator
	var reports []population.Report
	source := s.findDataSource(signal)
	if source != nil {
		reports = source.Data
	}
	// The sum over gaps [a, b] of own(a) − own(b), plus own(start), which cancels that of the last gap.
	dataTotal, gapStart := 0.0, time
	for _, report := range reports {
		if !s.IsBefore(time, report.Time) || s.IsBefore(p.start, report.Time) {
			continue
		}
		periodStart := max(0, report.Time-source.Every)
		from := max(time, periodStart)
		dataTotal += report.Value * (report.Time - from) / (report.Time - periodStart)
		if s.IsBefore(gapStart, from) {
			if err := p.addCounts(reader, signal.Count, gapStart, 1, values); err != nil {
				return err
			}
			if err := p.addCounts(reader, signal.Count, from, -1, values); err != nil {
				return err
			}
		}
		gapStart = report.Time
	}
	floats.AddConst(-dataTotal, values)
	return p.addCounts(reader, signal.Count, gapStart, 1, values)
}

// readReport writes the real report of a past period, or in a gap each run's mean report.
func (p *pastReader) readReport(reader string, plan *observationPlan, period int, values []float64) error {
	end := getPeriodEnd(plan.Observation, period)
	if p.simulator.fillData(plan.Observation, end, values) {
		return nil
	}
	clear(values)
	if err := p.loadState(reader, end, &plan.value, &plan.reporting, &plan.background); err != nil {
		return err
	}
	if plan.counter != noIndex {
		if err := p.addCounts(reader, plan.Count, end, 1, values); err != nil {
			return err
		}
		if err := p.addCounts(reader, plan.Count, end-plan.Every, -1, values); err != nil {
			return err
		}
	}
	return p.setReportMeans(plan, end, values)
}

// fillCountPeriod sets the counter at the start of the period that the runs start in, and the
// report before that period if a signal reads it.
func (p *pastReader) fillCountPeriod(plan *observationPlan) error {
	if plan == nil || plan.counter == noIndex {
		return nil
	}
	reader, period := "the observation "+plan.Name, p.simulator.findPeriod(plan.Observation, p.start)
	periodStart := getPeriodEnd(plan.Observation, period)
	if plan.totalRow != noIndex && p.simulator.IsBefore(0, periodStart) {
		if err := p.readReport(reader, plan, period, p.getOwnRow(plan.reportRow)); err != nil {
			return err
		}
	}
	return p.addCounts(reader, plan.Count, periodStart, 1, p.getOwnRow(plan.periodStartRow))
}
