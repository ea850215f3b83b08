package calibrate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/rng"
	"robustmdp/solver/population"
	"robustmdp/solver/sim"
)

const (
	// resamplingThreshold is the share of the particles below which the weights' ESS triggers resampling.
	resamplingThreshold = 0.5
	// minLogLikelihoodRatio is how far, in its best particle, a row's log density may be below that of
	// an exact prediction. It is that of a normal deviate of 6.5, or a ratio of 1e-9.
	minLogLikelihoodRatio = -21
)

// A filter is a bootstrap particle filter. It treats the proposal as the prior, and applies the ratio
// of the two only to its estimates: in the weights, the first resampling would undo the proposal.
type filter struct {
	*problem
	*initialSample
	key       uint64
	ensemble  *sim.Ensemble
	genealogy genealogy

	// The evidence so far is logScale plus the log of the mean weight.
	logScale   float64
	logWeights []float64
	weights    []float64 // exp(logWeights), but for the rows that have not been absorbed yet
	increments []float64 // the log likelihood of the current step
	roots      []int32   // the initial particle that each descends from
	// order lists the particles with relatives adjacent. Systematic resampling in that order
	// rounds the size of each family, and not only of each particle, by less than 1.
	order []int32

	likelihood, singleLikelihood *likelihood
	scratch                      []float64
	keys                         []uint64
}

// An initialSample is the particles that a filter starts with, all of equal weight.
type initialSample struct {
	time        float64
	logEvidence float64
	ancestors   []ancestor
	// By particle.
	outcomes    []*population.Outcome
	families    []int32   // index in ancestors
	corrections []float64 // prior density over proposal density
	nodes       []int32   // index in the last layer of earlierHistory; nil at time 0

	earlierHistory []layer
}

// A misfit is a row that no particle can produce.
type misfit struct {
	Row         int
	ClosestMean float64
}

func (p *problem) newFilter(initial *initialSample, key uint64) (*filter, error) {
	count := len(initial.outcomes)
	f := &filter{
		problem: p, initialSample: initial, key: key, ensemble: p.simulator.NewEnsemble(),
		logScale: initial.logEvidence, logWeights: newVector(count), weights: newVector(count),
		increments: newVector(count), roots: listIndices(count), order: listIndices(count),
		likelihood: newLikelihood(count), singleLikelihood: newLikelihood(1), scratch: newVector(count),
		genealogy: genealogy{{time: initial.time, slots: listIndices(count)}},
	}
	floats.AddConst(1, f.weights)
	return f, f.reset(f.genealogy[0].slots)
}

// reset loads some of the initial particles into the ensemble.
func (f *filter) reset(slots []int32) error {
	runs := make([]sim.Run, len(slots))
	for i, key := range f.makeKeys(0, slots) {
		runs[i] = sim.Run{Outcome: f.outcomes[slots[i]], Key: key}
	}
	return f.ensemble.Reset(runs)
}

// makeKeys returns the random keys of some particles of a generation, valid until the next call.
func (f *filter) makeKeys(generation int, slots []int32) []uint64 {
	base := rng.Key(f.key, runStream, uint64(generation))
	f.keys = f.keys[:0]
	for _, slot := range slots {
		f.keys = append(f.keys, rng.Key(base, uint64(slot)))
	}
	return f.keys
}

// evaluateStep advances to a step and sets the increments. It returns the first row that is a misfit, or nil.
func (f *filter) evaluateStep(ctx context.Context, at step) (first *misfit, err error) {
	if err := f.ensemble.AdvanceTo(ctx, at.time); err != nil {
		return nil, err
	}
	clear(f.increments)
	for index := at.first; index < at.end; index++ {
		r := f.rows[index]
		noise := f.model.Observations[r.observation].Noise
		means, parameters := f.ensemble.ObservationMeans(r.observation), f.ensemble.NoiseParameters(r.observation)
		values := f.likelihood.evaluate(noise, r.Value, means, parameters)
		best, bestValue := 0, math.Inf(-1)
		for i, value := range values {
			f.increments[i] += value
			if value > bestValue && f.logWeights[i]+f.increments[i] > math.Inf(-1) {
				best, bestValue = i, value
			}
		}
		saturated := f.singleLikelihood.evaluate(noise, r.Value, []float64{r.Value}, parameters[best:best+1])[0]
		if first == nil && !(bestValue-saturated >= minLogLikelihoodRatio) {
			first = &misfit{Row: index, ClosestMean: means[floats.NearestIdx(means, r.Value)]}
		}
	}
	return first, nil
}

// absorbStep multiplies the weights by the step's likelihood, and resamples if they are too uneven.
func (f *filter) absorbStep(at step) {
	floats.Add(f.logWeights, f.increments)
	shift := exponentiate(f.weights, f.logWeights)
	floats.AddConst(-shift, f.logWeights)
	f.logScale += shift
	if isBefore(at.time, f.until) && computeKishSize(f.weights) < resamplingThreshold*float64(len(f.weights)) {
		f.resample(at.time)
	}
}

// resample replaces the particles by an equally weighted sample. A particle that is picked stays
// in its slot, so that only the slots of the others are copied to.
func (f *filter) resample(time float64) {
	count := len(f.weights)
	for position, slot := range f.order {
		f.scratch[position] = f.weights[slot]
	}
	picks := make([]int32, count)
	sampleSystematic(picks, f.scratch, drawUniform(f.key, resamplingStream, uint64(len(f.genealogy))))
	picks = gather(f.order, picks)

	const vacant = -1
	sources := slices.Repeat([]int32{vacant}, count)
	for _, source := range picks {
		sources[source] = source
	}
	nextVacant := int32(0)
	for position, source := range picks {
		slot := source
		if position > 0 && picks[position-1] == source {
			for sources[nextVacant] != vacant {
				nextVacant++
			}
			slot, sources[nextVacant], f.roots[nextVacant] = nextVacant, source, f.roots[source]
		}
		f.order[position] = slot
	}

	slots := listIndices(count)
	f.ensemble.CopyRuns(sources, f.makeKeys(len(f.genealogy), slots))
	f.genealogy.add(generation{time: time, parents: sources, slots: slots})
	f.logScale += math.Log(floats.Sum(f.weights) / float64(count))
	for i := range count {
		f.logWeights[i], f.weights[i] = 0, 1
	}
}

// samplePosterior returns count particles of equal weight under the true prior, and the log evidence so far.
func (f *filter) samplePosterior(count int, u float64) (slots []int32, logEvidence float64) {
	for position, slot := range f.order {
		f.scratch[position] = f.weights[slot] * f.corrections[f.roots[slot]]
	}
	picks := make([]int32, count)
	sampleSystematic(picks, f.scratch, u)
	return gather(f.order, picks), f.logScale + math.Log(floats.Sum(f.scratch)/float64(len(f.scratch)))
}
