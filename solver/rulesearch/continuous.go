package rulesearch

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A continuous search may simulate so many paths for each free threshold, and for one more.
const pathsPerDimension = 60_000

// A continuousSearch is CMA-ES with restarts, from the best of a sample of points. The restarts get
// a little work each, and the best of them the rest.
type continuousSearch struct {
	goal
	decode decoder
	encode func(point) []float64
	// getDeviations gives the first standard deviations of a restart.
	getDeviations func(start []float64) []float64

	best           point // so far; nil until some points have been compared
	candidateCount int
}

func (s *Search) searchContinuous(ctx, searchCtx context.Context, g goal, starts []point) (*Found, error) {
	const evolutionShare, raceShare, samplesPerDimension, finalistCount = 0.65, 0.25, 100, 40
	c := newCube(g.rule)
	work := s.options.Effort * min(maxSearchWork, pathsPerDimension*float64(1+len(c.free))*g.runWork)
	search := &continuousSearch{goal: g, decode: c.decode, encode: c.encode, getDeviations: c.getDeviations}
	samples := slices.Concat(starts, c.samplePoints(samplesPerDimension*len(c.free), s.options.Seed))
	finalists, err := search.optimize(searchCtx, samples, evolutionShare*work, finalistCount)
	if err != nil && !errors.Is(err, searchCtx.Err()) {
		return nil, err
	}
	// The finalists lie close together. The samples offer a safe alternative, should fresh runs show a rare event.
	points := slices.Concat(starts, finalists, samples[len(starts):min(len(samples), len(starts)+finalistCount)])
	final := finalRound{goal: g, space: newList(g.rule, points), work: raceShare * work, roundValues: true}
	final.fallback = search.best
	final.space.cache = newScoreCache()
	final.given = final.space.candidates[:min(len(points), len(starts)+2)]
	found, err := s.chooseWinner(ctx, searchCtx, final)
	if err != nil {
		return nil, err
	}
	found.CandidateCount = search.candidateCount + len(finalists)
	return found, nil
}

// getDeviations is narrow near the low end of a linear range, where the scale is small, and spans
// at least one rank of a listed threshold.
func (c *cube) getDeviations(start []float64) (deviations []float64) {
	const maxDeviation, minDeviation = 0.12, 1e-4
	for k, i := range c.free {
		deviation := maxDeviation
		switch t := c.rule.Thresholds[i]; {
		case t.Range == nil:
			deviation = max(deviation, 0.5/float64(len(t.Candidates)))
		case !t.Range.Log && t.Range.From >= 0:
			scale := start[k] + t.Range.From/(t.Range.To-t.Range.From)
			deviation = min(max(0.75*scale, minDeviation), maxDeviation)
		}
		deviations = append(deviations, deviation)
	}
	return deviations
}

// optimize gives the finalists, with sampleCount samples from near the optimum.
func (c *continuousSearch) optimize(
	ctx context.Context, samples []point, work float64, sampleCount int,
) ([]point, error) {
	const sampleShare, restartShare, restartCount = 0.2, 0.35, 3
	ranked, err := c.rankPoints(ctx, samples, sampleShare*work, 0)
	if err != nil {
		return nil, err
	}
	c.candidateCount += len(samples)
	var restarts []*evolution
	for _, position := range ranked {
		start := c.encode(samples[position])
		deviations := c.getDeviations(start)
		isNear := func(e *evolution) bool {
			offsets := floats.SubTo(make([]float64, len(start)), e.mean, start)
			floats.Div(offsets, deviations)
			return floats.Norm(offsets, 2) < 2
		}
		if len(restarts) < restartCount && !slices.ContainsFunc(restarts, isNear) {
			restarts = append(restarts, c.newEvolution(c.decode, start, deviations, uint64(len(restarts))))
		}
	}
	finalists, err := c.evolve(ctx, restarts, restartShare*work, (1-sampleShare-restartShare)*work, sampleCount)
	return append(finalists, samples[ranked[0]]), err
}

// evolve shares restartWork among the restarts, and gives finalWork to the best.
func (c *continuousSearch) evolve(
	ctx context.Context, restarts []*evolution, restartWork, finalWork float64, sampleCount int,
) (finalists []point, err error) {
	const comparisonShare, meanCount = 0.12, 6
	dimension := len(restarts[0].mean)
	var owners []*evolution
	for _, e := range restarts {
		if err := e.advance(ctx, (1-comparisonShare)*restartWork/float64(len(restarts)), 6+2*dimension); err != nil {
			return nil, err
		}
		for _, p := range e.listFinalists(1, 0) {
			finalists, owners = append(finalists, p), append(owners, e)
		}
	}
	best := restarts[0]
	if finalists != nil {
		ranked, err := c.rankPoints(ctx, finalists, comparisonShare*restartWork, 1)
		if err != nil {
			return nil, err
		}
		best = owners[ranked[0]]
	}
	err = best.advance(ctx, finalWork, 8+4*dimension)
	latest := best.listFinalists(meanCount, sampleCount)
	if latest != nil {
		c.best = latest[0]
	}
	for _, e := range restarts {
		c.candidateCount += e.candidateCount
	}
	return append(latest, finalists...), err
}

// rankPoints gives the positions of some points from the best to the worst, on the runs that some work buys.
func (c *continuousSearch) rankPoints(ctx context.Context, points []point, work float64, label uint64) ([]int, error) {
	const minRuns = 16
	runCount := max(minRuns, int(work/c.estimateWork(len(points), 1)))
	g, list := c.withStream(evolutionStream, label), newList(c.rule, points)
	g.outcomes = g.outcomes.subsample(g.outcomes.weights, nil, min(runCount/2, firstOutcomeCount), 0.5)
	s := g.newStandings(list, list.candidates, minRuns)
	if err := s.extendTo(ctx, runCount); err != nil {
		return nil, err
	}
	for _, e := range s.entries {
		e.excess = g.estimateExcess(e.measures, 0)
	}
	slices.SortFunc(s.entries, compareEntries)
	var ranked []int
	for _, e := range s.entries {
		ranked = append(ranked, int(e.candidate))
	}
	c.best = points[ranked[0]]
	return ranked, nil
}
