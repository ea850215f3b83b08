package rulesearch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"robustmdp/internal/stats"
)

// A decoder turns coordinates into a point. It may clamp them in place, and gives nil if they
// violate a constraint.
type decoder func(x []float64) point

// An evolution optimises continuous thresholds by CMA-ES. Each generation has new runs, common to its
// candidates, of outcomes that are sampled towards the tail. Limits enter through Lagrange multipliers.
type evolution struct {
	goal
	*strategy
	decode decoder

	generation   int
	means        [][]float64 // after each generation
	best         point       // of the last generation; nil before the first
	outcomeCosts []float64   // a running mean by position in the goal's outcomes; NaN if none yet
	// The multipliers are in units of the running spreads, over a generation, of the objective and of each measure.
	multipliers, spreads []float64
	candidateCount       int
}

func (g goal) newEvolution(decode decoder, start, deviations []float64, labels ...uint64) *evolution {
	const firstMultiplier = 0.7
	g = g.withStream(append(labels, evolutionStream)...)
	return &evolution{
		goal: g, strategy: newStrategy(start, deviations, g.stream), decode: decode,
		outcomeCosts: slices.Repeat([]float64{math.NaN()}, len(g.outcomes.indices)),
		multipliers:  slices.Repeat([]float64{firstMultiplier}, len(g.limits)),
		spreads:      make([]float64, 1+len(g.limits)),
	}
}

// countOffspring is twice the usual population, which averages the noise better.
func (e *evolution) countOffspring() int { return 2 * (4 + int(3*math.Log(float64(len(e.mean))))) }

// advance spends some work on up to generationCount generations, the later ones on more runs.
func (e *evolution) advance(ctx context.Context, work float64, generationCount int) error {
	const minRuns = 32
	runCount := work / (e.runWork * float64(e.countOffspring()))
	generationCount = max(1, min(generationCount, int(runCount/(1.5*minRuns))))
	for i := range generationCount {
		share := (0.5 + (float64(i)+0.5)/float64(generationCount)) / float64(generationCount)
		if err := e.runGeneration(ctx, max(minRuns, int(share*runCount))); err != nil {
			return err
		}
	}
	return nil
}

// drawOffspring gives up to count samples that satisfy the constraints.
func (e *evolution) drawOffspring(count int, scale float64) (samples [][]float64, points []point) {
	const maxTrials = 100
	for trial := 0; trial < maxTrials*count && len(points) < count; trial++ {
		x := e.drawSample(scale)
		if p := e.decode(x); p != nil {
			samples, points = append(samples, x), append(points, p)
		}
	}
	return samples, points
}

func (e *evolution) runGeneration(ctx context.Context, runCount int) error {
	const maxStepSize, minReplicates = 2, 16
	samples, points := e.drawOffspring(e.countOffspring(), 1)
	if len(points) < 2 { // the constraints leave a region far smaller than the distribution
		e.stepSize /= 2
		return ctx.Err()
	}
	g := e.withStream(uint64(e.generation))
	g.outcomes = e.sampleOutcomes(runCount / 2)
	list := newList(e.rule, points)
	s := g.newStandings(list, list.candidates, minReplicates)
	pass := s.groupCount * len(g.outcomes.indices)
	if err := s.extendTo(ctx, runCount-pass/2); err != nil { // the nearest number of whole passes
		return err
	}
	ranked := e.rankEntries(s)
	elite := ranked[:len(ranked)/2]
	e.updateMultipliers(elite)
	e.updateOutcomeCosts(g.outcomes, elite)
	var rankedSamples [][]float64
	for _, entry := range ranked {
		rankedSamples = append(rankedSamples, samples[entry.candidate])
	}
	e.update(rankedSamples, maxStepSize)
	e.means, e.best = append(e.means, slices.Clone(e.mean)), points[ranked[0].candidate]
	e.generation, e.candidateCount = e.generation+1, e.candidateCount+len(points)
	return nil
}

// sampleOutcomes draws outcomes by a mix of their weights and their recent tail weights.
func (e *evolution) sampleOutcomes(count int) outcomeSet {
	const tailShare = 0.6
	all, costs := e.outcomes, slices.Clone(e.outcomeCosts)
	density, order := slices.Clone(all.weights), make([]int, len(costs))
	// An outcome with no runs yet may be in the tail, so there is no tail until all have some.
	if !floats.HasNaN(costs) {
		tail := stats.Sample{Weights: all.weights, Values: costs}.EstimateObjective(e.criterion).TailWeights
		floats.Scale(1-tailShare, density)
		floats.AddScaled(density, tailShare, tail)
	}
	for w, cost := range costs {
		if math.IsNaN(cost) {
			costs[w] = math.Inf(1)
		}
	}
	floats.ArgsortStable(costs, order)
	return all.subsample(density, order, count, e.random.Float64())
}

func (e *evolution) updateOutcomeCosts(sample outcomeSet, elite []*entry) {
	const rate = 0.3
	for k, w := range sample.indices {
		position, _ := slices.BinarySearch(e.outcomes.indices, w)
		cost := 0.0
		for _, entry := range elite {
			cost += entry.objective.Means[k] / float64(len(elite))
		}
		if previous := e.outcomeCosts[position]; !math.IsNaN(previous) {
			cost = previous + rate*(cost-previous)
		}
		e.outcomeCosts[position] = cost
	}
}

// rankEntries sorts by the Lagrangian, which is linear in the measures and so unbiased by their noise.
func (e *evolution) rankEntries(s *standings) []*entry {
	const rate = 0.3
	columns := make([][]float64, len(e.spreads))
	for _, entry := range s.entries {
		columns[0] = append(columns[0], entry.objective.Mean)
		for k := range e.limits {
			columns[1+k] = append(columns[1+k], entry.measures[k].Mean)
		}
	}
	lagrangians := make([]float64, len(s.entries))
	for k, column := range columns {
		if spread := stat.StdDev(column, nil); e.spreads[k] == 0 {
			e.spreads[k] = spread
		} else {
			e.spreads[k] += rate * (spread - e.spreads[k])
		}
		if k == 0 {
			floats.AddScaled(lagrangians, 1/cmp.Or(e.spreads[k], 1), column)
		} else {
			floats.AddScaled(lagrangians, e.multipliers[k-1]/cmp.Or(e.spreads[k], 1), column)
		}
	}
	return slices.SortedStableFunc(slices.Values(s.entries), func(a, b *entry) int {
		return cmp.Compare(lagrangians[a.candidate], lagrangians[b.candidate])
	})
}

// updateMultipliers steers the elite's measures to where a race could confirm them.
func (e *evolution) updateMultipliers(elite []*entry) {
	const rate, minMultiplier, maxMultiplier = 0.35, 0.02, 30
	for k, limit := range e.limits {
		var mean, noise, eventSize float64
		for _, entry := range elite {
			measure, share := entry.measures[k], 1/float64(len(elite))
			mean, noise = mean+share*measure.Mean, noise+share*measure.StandardError
			eventSize = max(eventSize, measure.EventSize)
		}
		raceRuns, runCount := float64(e.countMaxConfirmationRuns())/2, elite[0].measures[k].RunCount
		outcomeCount := float64(len(e.outcomes.indices))
		factor := max(math.Sqrt(runCount/raceRuns), e.limitSamplingFactor*math.Sqrt(min(1, runCount/(2*outcomeCount))))
		raceNoise := noise * min(1, factor)
		atRace := stats.Estimate{Mean: mean, StandardError: raceNoise, RunCount: raceRuns, EventSize: eventSize}
		violation := atRace.BoundAbove(confirmDeviates) - limit
		scale := cmp.Or(max(noise, e.spreads[1+k]), math.SmallestNonzeroFloat64)
		step := rate * min(max(violation/scale, -1), 1)
		e.multipliers[k] = min(max(e.multipliers[k]*math.Exp(step), minMultiplier), maxMultiplier)
	}
}

// averageMeans gives the mean of the last third of the generations' means, which has less noise than any one.
func (e *evolution) averageMeans() []float64 {
	if len(e.means) == 0 {
		return slices.Clone(e.mean)
	}
	recent, average := e.means[len(e.means)*2/3:], make([]float64, len(e.mean))
	for _, mean := range recent {
		floats.AddScaled(average, 1/float64(len(recent)), mean)
	}
	return average
}

// listFinalists gives the averaged mean, up to meanCount of the later means, and sampleCount samples near the last.
func (e *evolution) listFinalists(meanCount, sampleCount int) (points []point) {
	const sampleScale = 0.6
	samples := [][]float64{e.averageMeans()}
	stride := max(1, len(e.means)/(2*max(1, meanCount)))
	for i := len(e.means) - 1; i >= 0 && len(samples) <= meanCount; i -= stride {
		samples = append(samples, slices.Clone(e.means[i]))
	}
	for _, x := range samples {
		if p := e.decode(x); p != nil {
			points = append(points, p)
		}
	}
	if e.best != nil && (points == nil || sampleCount > 0) {
		points = append(points, e.best)
	}
	_, drawn := e.drawOffspring(sampleCount, sampleScale)
	return append(points, drawn...)
}
