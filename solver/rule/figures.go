package rule

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/stats"
	"robustmdp/solver/population"
	"robustmdp/solver/risk"
	"robustmdp/solver/sim"
)

// Figures are a rule's costs, from runs that no choice was made on. An error is the half-width
// of a 95% confidence interval, and is NaN if each outcome has one run.
type Figures struct {
	// Summary is of the outcomes' expected costs, or regrets. All but Worst are debiased.
	risk.Summary

	Error         float64 // of the objective, over runs; it allows for the remaining bias
	Bias          float64 // by how much noise in the outcomes' means would have inflated the objective
	SamplingError float64 // from having only so many draws; 0 if no outcome is drawn
	Runs          int     // in all
	// UnseenProbability bounds, with 95% confidence, the probability of an event that no run showed.
	UnseenProbability float64
	MeasuredOver      float64 // the time over which the measures were taken

	// Outcomes are the indices of the outcomes that were simulated. They are all of them unless
	// time ran out, and then the errors allow for that.
	Outcomes       []int
	Costs, Regrets []float64      // the mean in each of those; regrets only with a baseline
	Cost           sim.Estimate   // over outcomes and runs
	Measures       []sim.Estimate // as the model lists them
	Limits         LimitStatus

	// Estimate is the objective with the parts of its error.
	Estimate *stats.Objective
	// Difference is this rule less the first of those evaluated together, or nil for that one.
	Difference *Difference
}

// A Difference has paired errors.
type Difference struct {
	Objective, Error, SamplingError float64
	Measures                        []sim.Estimate // without quantiles
}

// A LimitStatus says whether a rule meets a model's limits.
type LimitStatus int

// The statuses, from best to worst.
const (
	LimitsMet       LimitStatus = iota // each with 97.5% confidence
	LimitsUndecided                    // the runs are too few to tell
	LimitsViolated                     // one of them, with that confidence
)

// DecideLimits takes an estimate of each measure.
func DecideLimits(measures []population.Measure, estimates []stats.Estimate) (status LimitStatus) {
	for i, measure := range measures {
		switch {
		case measure.Limit == nil, estimates[i].BoundAbove(stats.Z95) <= *measure.Limit:
		case estimates[i].BoundBelow(stats.Z95) > *measure.Limit:
			return LimitsViolated
		default:
			status = LimitsUndecided
		}
	}
	return status
}

// BoundUnseenEvent gives the [stats.Estimate] EventSize of a measure from what its runs showed. A
// measure that was the same whole number in every run could still move by 1, such as by one death.
// That is not assumed of an integral with no limit, which is often constant by construction.
func BoundUnseenEvent(measure *population.Measure, e stats.Estimate) float64 {
	isConstantCount := e.EventSize == 0 && e.Mean == math.Round(e.Mean)
	isFreeIntegral := measure.Kind == population.Total && measure.Limit == nil
	if measure.Kind == population.Ever || isConstantCount && !isFreeIntegral {
		return 1
	}
	return e.EventSize
}

func (e *evaluation) getSample(s *ruleSampler, column int) stats.Sample {
	return stats.Sample{Weights: e.weights, Values: s.columns[column]}
}

// estimateMean allows for the outcomes that were not simulated.
func (e *evaluation) estimateMean(sample stats.Sample) stats.Estimate {
	estimate := sample.EstimateMean()
	if e.isPartial() {
		estimate.StandardError = max(estimate.StandardError, sample.ComputeSamplingError())
	}
	return estimate
}

func (e *evaluation) estimateMeasures(s *ruleSampler) (estimates []stats.Estimate) {
	for i := range e.model.Measures {
		estimate := e.estimateMean(e.getSample(s, 1+i))
		estimate.EventSize = BoundUnseenEvent(&e.model.Measures[i], estimate)
		estimates = append(estimates, estimate)
	}
	return estimates
}

// describeSample adds the quantiles to an estimate of a sample's mean.
func describeSample(sample stats.Sample, mean stats.Estimate) sim.Estimate {
	quantiles := sample.ComputeQuantiles(0.05, 0.5, 0.95)
	return sim.Estimate{
		Mean: mean.Mean, Error: dropRounding(mean.HalfWidth95(), mean.Mean),
		Q05: quantiles[0], Q50: quantiles[1], Q95: quantiles[2],
	}
}

// dropRounding gives 0 for an error that floating-point rounding lends to a certain value.
func dropRounding(errorBound, value float64) float64 {
	const relativeRounding = 1e-12
	if errorBound < relativeRounding*math.Abs(value) {
		return 0
	}
	return errorBound
}

func (e *evaluation) summarize(s *ruleSampler) *Figures {
	objective := e.sampleCriterion(s).EstimateObjective(e.criterion)
	if e.isPartial() {
		objective.StandardError = max(objective.StandardError, objective.ComputeSamplingError(nil))
	}
	costs, measures := e.getSample(s, 0), e.estimateMeasures(s)
	f := &Figures{
		Summary:           e.summarizeObjective(s, objective),
		Error:             dropRounding(objective.HalfWidth95(), objective.Mean),
		Bias:              dropRounding(objective.Bias, objective.Mean),
		SamplingError:     dropRounding(e.computeSamplingError(objective, nil), objective.Mean),
		Runs:              len(costs.Values),
		UnseenProbability: stats.BoundUnseen(objective.RunCount),
		MeasuredOver:      s.simulator.Measured - s.simulator.Start,
		Outcomes:          e.outcomes,
		Costs:             costs.ComputeMeans(),
		Cost:              describeSample(costs, e.estimateMean(costs)),
		Limits:            DecideLimits(e.model.Measures, measures),
		Estimate:          objective,
	}
	if e.baseline != nil {
		f.Regrets = objective.Means
	}
	for i, measure := range measures {
		f.Measures = append(f.Measures, describeSample(e.getSample(s, 1+i), measure))
	}
	return f
}

// summarizeObjective debiases the CVaR, and shrinks the VaR alike.
func (e *evaluation) summarizeObjective(s *ruleSampler, objective *stats.Objective) risk.Summary {
	rewards := floats.ScaleTo(make([]float64, len(objective.Means)), -1, objective.Means)
	plugIn := e.criterion.Over(e.weights).Summarize(rewards)
	// Subtracting from 0 avoids a negative zero.
	summary := risk.Summary{
		Objective: objective.Mean,
		Mean:      0 - plugIn.Mean, CVaR: 0 - plugIn.CVaR, VaR: 0 - plugIn.VaR, Worst: 0 - plugIn.Worst,
	}
	tail := e.sampleCriterion(s).EstimateObjective(risk.Criterion{Lambda: 1, Alpha: e.criterion.Alpha})
	bias := tail.Bias
	if e.criterion.Neutral() {
		summary.Mean = objective.Mean
	}
	if excess := summary.CVaR - summary.Mean; bias > 0 && excess > 0 {
		summary.CVaR -= bias
		summary.VaR -= (summary.VaR - summary.Mean) * bias / excess
	}
	return summary
}

func (e *evaluation) subtract(own, first *Figures, ownSampler, firstSampler *ruleSampler) *Difference {
	objective := own.Estimate.Subtract(first.Estimate)
	if e.isPartial() {
		objective.StandardError = max(objective.StandardError, own.Estimate.ComputeSamplingError(first.Estimate))
	}
	d := &Difference{
		Objective: objective.Mean, Error: dropRounding(objective.HalfWidth95(), own.Objective),
		SamplingError: dropRounding(e.computeSamplingError(own.Estimate, first.Estimate), own.Objective),
	}
	for i := range e.model.Measures {
		change := e.estimateMean(e.getSample(ownSampler, 1+i).Subtract(e.getSample(firstSampler, 1+i)))
		change.EventSize = BoundUnseenEvent(&e.model.Measures[i], change)
		d.Measures = append(d.Measures, sim.Estimate{Mean: change.Mean, Error: change.HalfWidth95()})
	}
	return d
}

// computeSamplingError gives the error of an objective, less another if that is not nil, that
// comes of having only so many draws. It resamples each scenario's draws.
func (e *evaluation) computeSamplingError(objective, other *stats.Objective) float64 {
	var strata [][]int
	for i, w := range e.outcomes {
		if o := &e.model.Outcomes[w]; o.Drawn {
			strata = append(strata, make([][]int, max(0, o.Scenario+1-len(strata)))...)
			strata[o.Scenario] = append(strata[o.Scenario], i)
		}
	}
	const maxBootstrapOutcomes = 5000 // from here the delta method agrees, and is far quicker
	if len(strata) == 1 && len(strata[0]) == len(e.outcomes) && len(e.outcomes) > maxBootstrapOutcomes {
		return stats.Z95 * objective.ComputeSamplingError(other)
	}
	negate := func(o *stats.Objective) []float64 {
		rewards := slices.Clone(o.Means)
		floats.Scale(-1, rewards)
		return rewards
	}
	rewards, otherRewards := negate(objective), []float64(nil)
	if other != nil {
		otherRewards = negate(other)
	}
	return stats.Z95 * stats.Bootstrap(e.weights, strata, e.options.Seed, func(weights []float64) float64 {
		measure := e.criterion.Over(weights)
		value, _ := measure.Mix(rewards)
		if other != nil {
			otherValue, _ := measure.Mix(otherRewards)
			value -= otherValue
		}
		return value
	})
}
