package calibrate

import (
	"context"

	"robustmdp/internal/rng"
)

const (
	maxPilotPasses = 40
	// The pilot stops after maxPilotStalls passes in a row that get no further than an earlier one
	// by minPilotGain of its progress.
	maxPilotStalls = 2
	minPilotGain   = 0.1
	minTemperature = 0x1p-40

	// A proposal is fitted only to a sample with this ESS, plus fitSizePerScore for each dimension.
	baseFitSize     = 12
	fitSizePerScore = 3
)

func (p *problem) computeMinFitSize() float64 {
	return float64(baseFitSize + fitSizePerScore*len(p.prior.Names))
}

// adaptProposal improves a proposal by pilot runs, whose particles are then discarded. Each pass filters
// for as long as enough distinct ancestors remain to fit the next proposal, so it tempers by the
// number of steps, and within a step by a power of its likelihood. If ctx ends, it returns the best so far.
func (p *problem) adaptProposal(ctx context.Context, q *proposal, size int, key uint64) (*proposal, error) {
	bestProgress, stallCount := 0.0, 0
	for pass := 0; len(p.prior.Names) > 0 && pass < maxPilotPasses && stallCount < maxPilotStalls; pass++ {
		fitted, progress, err := p.runPilotPass(ctx, q, size, rng.Key(key, uint64(pass)))
		if err != nil {
			return q, err
		}
		if stallCount++; progress > bestProgress*(1+minPilotGain) {
			stallCount = 0
		}
		if progress > bestProgress {
			q, bestProgress = fitted, progress
		}
		if progress == float64(len(p.steps)) {
			break
		}
	}
	return q, nil
}

// runPilotPass fits a proposal to the posterior given as many steps as it can. That number is its
// progress, whose fraction is the power of the last step's likelihood.
func (p *problem) runPilotPass(ctx context.Context, q *proposal, size int, key uint64) (
	fitted *proposal, progress float64, err error,
) {
	initial, err := p.drawInitialSample(q, size, key)
	if err != nil {
		return nil, 0, err
	}
	f, err := p.newFilter(initial, key)
	if err != nil {
		return nil, 0, err
	}
	minFitSize := p.computeMinFitSize()
	weights, bestWeights := make([]float64, size), make([]float64, size)
	for index, at := range p.steps {
		misfit, err := f.evaluateStep(ctx, at)
		if err != nil {
			return nil, 0, err
		}
		uncorrectedSize := f.weighAncestors(weights, 1)
		for temperature := 1.0; temperature >= minTemperature; temperature /= 2 {
			if temperature < 1 {
				f.weighAncestors(weights, temperature)
			}
			if computeKishSize(weights) >= minFitSize {
				progress, weights, bestWeights = float64(index)+temperature, bestWeights, weights
				break
			}
			if progress < float64(index) { // the earlier steps already leave too few
				break
			}
		}
		// The corrected ESS may recover as the posterior narrows towards the proposal. The other cannot.
		if misfit != nil || uncorrectedSize < minFitSize/2 {
			break
		}
		f.absorbStep(at)
	}
	if progress == 0 {
		return q, 0, nil
	}
	return fitProposal(initial.ancestors, bestWeights), progress, nil
}

// weighAncestors sets each initial particle's posterior weight, with the current step's likelihood
// raised to a power. It returns their ESS before the correction for the proposal.
func (f *filter) weighAncestors(weights []float64, temperature float64) (uncorrectedSize float64) {
	for i, logWeight := range f.logWeights {
		f.scratch[i] = logWeight + temperature*f.increments[i]
	}
	exponentiate(f.scratch, f.scratch)
	clear(weights)
	for i, root := range f.roots {
		weights[root] += f.scratch[i]
	}
	uncorrectedSize = computeKishSize(weights)
	for root, correction := range f.corrections {
		weights[root] *= correction
	}
	return uncorrectedSize
}
