package sim

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/rng"
	"robustmdp/solver/population"
)

type observationPlan struct {
	*population.Observation
	counter                             int // noIndex for an observation of a value
	value, reporting, background, noise probe

	meanRow, noiseRow, reportRow int // of the latest period
	periodStartRow               int // the counter at the start of the current period
	totalRow                     int // the sum of the reports; noIndex unless a signal reads them
}

// A reportState says which period an observation's rows hold. Reports are drawn on demand,
// since a particle filter needs only their means.
type reportState struct {
	period  int
	isDrawn bool
}

func (s *Simulator) planObservations() {
	s.observations = make([]*observationPlan, len(s.Observations))
	for i := range s.Observations {
		if s.settings.Observations || s.isSignalSource(i) {
			s.observations[i] = s.planObservation(&s.Observations[i])
		}
	}
}

// isSignalSource reports whether any signal reads an observation's reports.
func (s *Simulator) isSignalSource(observation int) bool {
	reads := func(signal population.Signal) bool { return signal.Observation == s.Observations[observation].Name }
	return !s.settings.HistoryOnly && slices.ContainsFunc(s.Signals, reads)
}

func (s *Simulator) planObservation(o *population.Observation) *observationPlan {
	valueBounds, noiseBounds := nonNegative, nonNegative
	switch o.Noise {
	case population.NormalNoise, population.NoNoise:
		valueBounds = anyFinite
	case population.NegativeBinomialNoise:
		noiseBounds = positive
	}
	return &observationPlan{
		Observation: o,
		counter:     s.findCounter(o.Count),
		value:       s.compileGlobalProbe(o.Value, 0, valueBounds),
		reporting:   s.compileGlobalProbe(o.Reporting, 1, nonNegative),
		background:  s.compileGlobalProbe(o.Background, 0, valueBounds),
		noise:       s.compileGlobalProbe(o.NoiseParameter, 0, noiseBounds),
		meanRow:     s.addRow(), noiseRow: s.addRow(), reportRow: s.addRow(), periodStartRow: s.addRow(),
		totalRow: noIndex,
	}
}

// findPeriod returns the number of the last period that has ended by a time.
func (s *Simulator) findPeriod(o *population.Observation, time float64) int {
	return int(math.Floor((time + s.tolerance - o.Offset) / o.Every))
}

func getPeriodEnd(o *population.Observation, period int) float64 {
	return o.Offset + float64(period)*o.Every
}

// ListPeriodEnds returns the times of an observation's reports after a time, up to the horizon.
func (s *Simulator) ListPeriodEnds(observation int, after float64) (ends []float64) {
	o := &s.Observations[observation]
	for period := s.findPeriod(o, after) + 1; period <= s.findPeriod(o, s.Length); period++ {
		ends = append(ends, getPeriodEnd(o, period))
	}
	return ends
}

func (b *scheduleBuilder) addObservations() {
	for i, plan := range b.observations {
		if plan == nil {
			continue
		}
		first := b.findPeriod(plan.Observation, 0) + 1
		b.addPeriodic("the observation "+plan.Name, plan.Offset, plan.Every, first, func(at *stop, k int) {
			at.observations = append(at.observations, occurrence{i, k})
		})
	}
}

// setReportMeans turns the true amounts of a period into the means of their reports. The formulas
// are taken just before the period's end, so that a series or weekday has its value of the last day.
func (e *Ensemble) setReportMeans(plan *observationPlan, end float64, amounts []float64) error {
	time, factors := max(0, end-2*e.simulator.tolerance), e.getScratch(0)
	if plan.counter == noIndex {
		if err := e.evaluateChecked(&plan.value, time, amounts); err != nil {
			return err
		}
	}
	if err := e.evaluateChecked(&plan.reporting, time, factors); err != nil {
		return err
	}
	floats.Mul(amounts, factors)
	err := e.evaluateChecked(&plan.background, time, factors)
	floats.Add(amounts, factors)
	return err
}

// closePeriod sets an observation's mean and noise parameter for the period that ends now.
func (e *Ensemble) closePeriod(period occurrence) error {
	s, time := e.simulator, e.main.time
	plan := s.observations[period.index]
	means := e.getOwnRow(plan.meanRow)
	if plan.counter != noIndex {
		counts, starts := e.getCounterRow(plan.counter), e.getOwnRow(plan.periodStartRow)
		floats.SubTo(means, counts, starts)
		copy(starts, counts)
	}
	e.reportStates[period.index] = reportState{period: period.number}
	return cmp.Or(
		e.setReportMeans(plan, time, means),
		e.evaluateChecked(&plan.noise, max(0, time-2*s.tolerance), e.getOwnRow(plan.noiseRow)))
}

// observe closes a period, and adds its report to the total that signals read.
func (e *Ensemble) observe(period occurrence) error {
	if err := e.closePeriod(period); err != nil {
		return err
	}
	if plan := e.simulator.observations[period.index]; plan.totalRow != noIndex {
		floats.Add(e.getOwnRow(plan.totalRow), e.Reports(period.index))
	}
	return nil
}

// ObservationMeans returns the mean of an observation's latest report in each run. Until
// the first period ends, it is that of the initial state for a value, and 0 for a count.
func (e *Ensemble) ObservationMeans(index int) []float64 {
	return e.getOwnRow(e.simulator.observations[index].meanRow)
}

// NoiseParameters returns the size, sd or sdlog of an observation's latest report in each run.
func (e *Ensemble) NoiseParameters(index int) []float64 {
	return e.getOwnRow(e.simulator.observations[index].noiseRow)
}

// Reports returns an observation's latest report in each run, with its noise.
func (e *Ensemble) Reports(index int) []float64 {
	plan, state := e.simulator.observations[index], &e.reportStates[index]
	// The main rows, since a preview is discarded and would take the drawn reports with it.
	reports := e.main.Rows[e.simulator.plan.RowCount+plan.reportRow][:e.Len()]
	if state.isDrawn {
		return reports
	}
	state.isDrawn = true
	period, parameters := occurrence{index, state.period}, e.NoiseParameters(index)
	salt, mixingSalt := period.makeSalt(reportStream, 0), period.makeSalt(reportStream, 1)
	for run, mean := range e.ObservationMeans(index) {
		key := e.main.Keys[run]
		reports[run] = DrawReport(plan.Noise, mean, parameters[run], drawUniform(key, salt), drawUniform(key, mixingSalt))
	}
	return reports
}

// DrawReport adds noise to a mean, given two independent uniforms.
func DrawReport(noise population.NoiseKind, mean, parameter, u, mixingU float64) float64 {
	switch noise {
	case population.NoNoise:
		return mean
	case population.NormalNoise:
		return mean + parameter*rng.NormalQuantile(u)
	case population.LogNormalNoise:
		return mean * math.Exp(parameter*rng.NormalQuantile(u))
	case population.NegativeBinomialNoise: // a Poisson count whose mean is gamma distributed
		mean *= rng.GammaQuantile(parameter, mixingU) / parameter
	}
	return rng.PoissonQuantile(mean, u)
}
