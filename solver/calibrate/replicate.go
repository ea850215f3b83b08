package calibrate

import (
	"context"
	"math"
	"slices"

	"robustmdp/internal/rng"
	"robustmdp/solver/population"
)

// A replicate is the result of one filter: an equally weighted sample of its final particles.
// The exported fields are stored by name, so renaming one changes the format.
type replicate struct {
	Index       int
	Share       int     // the particles that it first had, which weight it in the pool
	Size        int     // the particles that it last had
	LogEvidence float64 // −Inf after a misfit, and then there are no particles
	Ancestors   []ancestor
	Families    []int32 // each particle's index in Ancestors
	History     []layer // the last layer's nodes are the particles

	// These refer to the rows of the problem that it was run on, and are stored only in checkpoints.
	Predictions []prediction // by row
	Misfit      *misfit
}

// A prediction is a sample of a row's mean and noise parameter, given the earlier steps.
type prediction struct {
	LogEvidence       float64 // of the earlier steps
	Means, Parameters []float32
}

const (
	predictionSize = 64 // particles of each replicate that predict a row

	// A replicate stores about one number of final state for each particle that it had, and at
	// least minStoredParticles. Shared ancestors usually limit its ESS to fewer in any case.
	particleOverhead   = 12 // the size of a stored particle without its cells, in numbers
	minStoredParticles = 128
)

func (r *replicate) hasParticles() bool { return len(r.Families) > 0 }

// A job describes a replicate that is yet to be run.
type job struct {
	index, size int
	earlier     *replicate // to continue; nil to start at time 0
}

// drawInitialSample draws particles at time 0.
func (p *problem) drawInitialSample(q *proposal, count int, key uint64) (*initialSample, error) {
	initial := &initialSample{
		ancestors: make([]ancestor, count), outcomes: make([]*population.Outcome, count),
		families: listIndices(count), corrections: make([]float64, count),
	}
	weights, choices := make([]float64, len(p.prior.Choices)), make([]int32, count)
	for i, choice := range p.prior.Choices {
		weights[i] = choice.Weight
	}
	sampleSystematic(choices, weights, drawUniform(key, choiceStream))
	for i := range count {
		a := &initial.ancestors[i]
		a.Choice, a.Scores = int(choices[i]), make([]float64, len(p.prior.Names))
		initial.corrections[i] = q.draw(a.Scores, rng.Key(key, scoreStream, uint64(i)))
		if len(a.Scores) == 0 && i > 0 && choices[i] == choices[i-1] {
			initial.outcomes[i] = initial.outcomes[i-1]
			continue
		}
		var err error
		if initial.outcomes[i], err = newOutcome(p.prior, a); err != nil {
			return nil, err
		}
	}
	return initial, nil
}

// restoreSample copies a replicate's stored particles, to give count particles at the end of its calibration.
func (p *problem) restoreSample(from *Calibration, r *replicate, count int, key uint64) (*initialSample, error) {
	initial := &initialSample{
		time: from.Until, logEvidence: r.LogEvidence, earlierHistory: r.History,
		nodes: make([]int32, count), corrections: slices.Repeat([]float64{1}, count),
	}
	sampleSystematic(initial.nodes, slices.Repeat([]float64{1}, len(r.Families)), drawUniform(key, choiceStream))
	initial.families = gather(r.Families, initial.nodes)

	outcomes := make([]*population.Outcome, len(r.Ancestors))
	for i, stored := range r.Ancestors {
		a := from.layout.adaptAncestor(stored, p.prior, rng.Key(key, uint64(i)))
		initial.ancestors = append(initial.ancestors, a)
		var err error
		if outcomes[i], err = newOutcome(p.prior, &a); err != nil {
			return nil, err
		}
	}
	openPeriodsStart := from.Until // a count needs the total at the start of the period that is open
	for _, o := range p.model.Observations {
		openPeriodsStart = min(openPeriodsStart, from.Until-o.Every)
	}
	builder := from.layout.newStateBuilder(r.History, openPeriodsStart)
	starts := make([]*population.Outcome, len(r.Families))
	for particle, family := range r.Families {
		starts[particle] = new(*outcomes[family])
		starts[particle].Start = builder.buildFinalState(int32(particle))
	}
	initial.outcomes = gather(starts, initial.nodes)
	return initial, nil
}

// runFilter takes an initial sample to the end of the calibration, and fills in the replicate.
func (p *problem) runFilter(ctx context.Context, r *replicate, initial *initialSample, key uint64) error {
	f, err := p.newFilter(initial, key)
	if err != nil {
		return err
	}
	r.LogEvidence, r.Predictions = math.Inf(-1), make([]prediction, len(p.rows))
	for _, at := range p.steps {
		if !isBefore(initial.time, at.time) {
			continue
		}
		if r.Misfit, err = f.evaluateStep(ctx, at); err != nil {
			return err
		}
		if f.predictStep(at, r.Predictions); r.Misfit != nil {
			return nil
		}
		f.absorbStep(at)
	}
	if err := f.ensemble.AdvanceTo(ctx, p.until); err != nil {
		return err
	}
	return f.storeParticles(ctx, r)
}

// predictStep samples the predictions of a step that has been evaluated, and not yet absorbed.
func (f *filter) predictStep(at step, predictions []prediction) {
	slots, logEvidence := f.samplePosterior(predictionSize, drawUniform(f.key, predictionStream, uint64(at.first)))
	sample := func(values []float64) []float32 {
		sampled := make([]float32, len(slots))
		for i, slot := range slots {
			sampled[i] = float32(values[slot])
		}
		return sampled
	}
	for index := at.first; index < at.end; index++ {
		observation := f.rows[index].observation
		means, parameters := f.ensemble.ObservationMeans(observation), f.ensemble.NoiseParameters(observation)
		predictions[index] = prediction{logEvidence, sample(means), sample(parameters)}
	}
}

// storeParticles thins the final particles, and gives the replicate their ancestors and history.
func (f *filter) storeParticles(ctx context.Context, r *replicate) error {
	count := max(minStoredParticles, r.Size/(f.layout.CellCount+particleOverhead))
	var slots, families []int32
	slots, r.LogEvidence = f.samplePosterior(min(count, r.Size), drawUniform(f.key, resamplingStream))
	roots := gather(f.roots, slots)
	families, r.Families = renumber(gather(f.families, roots), len(f.ancestors))
	r.Ancestors = gather(f.ancestors, families)
	for particle, family := range r.Families {
		if a := &r.Ancestors[family]; a.Parameters == nil {
			a.Parameters = readParameters(f.model, f.outcomes[roots[particle]])
		}
	}
	recent, err := f.replayHistory(ctx, slots)
	if err == nil {
		r.History = f.joinHistory(f.earlierHistory, recent)
	}
	return err
}
