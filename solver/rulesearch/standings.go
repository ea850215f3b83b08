package rulesearch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"robustmdp/internal/parallel"
	"robustmdp/internal/rng"
	"robustmdp/internal/stats"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
)

// A goal is what candidates are compared on.
type goal struct {
	*engine
	criterion risk.Criterion
	outcomes  outcomeSet
	baseline  []float64 // by the model's outcome, subtracted from its cost; nil for none
	limits    []float64 // as the engine's measures; nil if they are only reported
	// limitSamplingFactor is the least samplingFactor for the limits.
	limitSamplingFactor float64
	stream              uint64 // of the runs' keys
}

// searchDomain keeps a search's keys apart from those of any evaluation.
const searchDomain = 2

// The labels of streams. That of a final round is the number of its attempt.
const (
	optimaChoiceStream = 100 + iota
	optimaScoreStream
	remarksStream
	exploreStream
	evolutionStream
	roundingStream
	validationStream
	pilotStream
	refinementStream
)

// withStream gives the goal on runs that are independent of those with other labels.
func (g goal) withStream(labels ...uint64) goal {
	g.stream = rng.Key(append([]uint64{searchDomain, g.stream}, labels...)...)
	return g
}

func (g goal) getRun(outcome, number int) run {
	return run{outcome, rng.Key(g.stream, uint64(outcome), uint64(number))}
}

// standings hold some candidates' scores on the same runs of some outcomes. The runs of an outcome
// are dealt into groups, whose spread gives the noise, so the memory does not grow with the runs.
type standings struct {
	goal
	space      *space
	entries    []*entry // by rising candidate
	groupCount int
	runCount   int // of each outcome; a multiple of groupCount
}

// An entry is a candidate in the standings.
type entry struct {
	candidate candidate
	sums      []float64 // by score, group and outcome
	low, high []float64 // of single runs, by score and outcome

	objective *stats.Objective
	changes   float64
	measures  []stats.Estimate
	// excess is the most that a measure's upper confidence bound passes its limit by, as a share of
	// the limit. It is 0 for a candidate that is confirmed to meet them all.
	excess float64
}

// newStandings has groups enough for about minReplicates replicates over all outcomes.
func (g goal) newStandings(s *space, candidates []candidate, minReplicates int) *standings {
	const maxGroups = 32
	outcomeCount := len(g.outcomes.indices)
	t := &standings{goal: g, space: s, groupCount: min(maxGroups, 2*((minReplicates-1)/(2*outcomeCount)+1))}
	for _, c := range candidates {
		t.entries = append(t.entries, &entry{candidate: c})
	}
	return t
}

func (s *standings) listCandidates() []candidate {
	candidates := make([]candidate, len(s.entries))
	for i, e := range s.entries {
		candidates[i] = e.candidate
	}
	return candidates
}

// countRuns gives the runs so far over all outcomes.
func (s *standings) countRuns() int { return s.runCount * len(s.outcomes.indices) }

// roundRuns gives the least number of runs of each outcome that fills the groups and reaches a total.
func (s *standings) roundRuns(total int) int {
	pass := s.groupCount * len(s.outcomes.indices)
	return (max(1, total) + pass - 1) / pass * s.groupCount
}

// extendTo simulates until there are at least total runs over all outcomes. After an error the
// entries' estimates are those from before, and the standings cannot be extended.
func (s *standings) extendTo(ctx context.Context, total int) error {
	const maxBatchScores, maxBatchRuns = 1 << 23, 1 << 15
	candidates, outcomeCount, target := s.listCandidates(), len(s.outcomes.indices), s.roundRuns(total)
	batchSize, end := max(s.threads, min(maxBatchRuns, maxBatchScores/len(candidates))), target*outcomeCount
	for first := s.countRuns(); first < end; first += batchSize {
		runs := make([]run, min(batchSize, end-first))
		for i := range runs {
			runs[i] = s.getRun(s.outcomes.indices[(first+i)%outcomeCount], (first+i)/outcomeCount)
		}
		results, err := s.scoreRuns(ctx, s.space, runs, candidates)
		if err != nil {
			return err
		}
		parallel.For(s.threads, len(s.entries), func(position int) {
			s.addResults(position, first, results)
			if first+len(runs) == end {
				s.updateEstimates(s.entries[position], target)
			}
		})
	}
	s.runCount = max(s.runCount, target)
	return nil
}

// addResults adds the results of the runs from firstRun on to the entry at a position.
func (s *standings) addResults(position, firstRun int, results []jobResult) {
	e, outcomeCount, scoreCount := s.entries[position], len(s.outcomes.indices), s.countScores()
	cellCount := s.groupCount * outcomeCount
	if e.sums == nil {
		e.sums = make([]float64, scoreCount*cellCount)
		e.low = slices.Repeat([]float64{math.Inf(1)}, scoreCount*outcomeCount)
		e.high = slices.Repeat([]float64{math.Inf(-1)}, scoreCount*outcomeCount)
	}
	cell, outcome := firstRun%cellCount, firstRun%outcomeCount
	for i := range results {
		for score, x := range results[i].scores[results[i].offsets[position]:][:scoreCount] {
			e.sums[score*cellCount+cell] += x
			k := score*outcomeCount + outcome
			e.low[k], e.high[k] = min(e.low[k], x), max(e.high[k], x)
		}
		if cell++; cell == cellCount {
			cell = 0
		}
		if outcome++; outcome == outcomeCount {
			outcome = 0
		}
	}
}

// sampleScore gives the groups' means of a score.
func (s *standings) sampleScore(e *entry, score, runCount int) stats.Sample {
	indices := s.outcomes.indices
	cellCount, groupSize := s.groupCount*len(indices), float64(runCount/s.groupCount)
	values := slices.Clone(e.sums[score*cellCount:][:cellCount])
	for i := range values {
		if values[i] /= groupSize; score == costScore && s.baseline != nil {
			values[i] -= s.baseline[indices[i%len(indices)]]
		}
	}
	return stats.Sample{Weights: s.outcomes.weights, Values: values}
}

// correctForGroups turns an estimate from the groups' means into one from single runs.
func (s *standings) correctForGroups(estimate *stats.Estimate, e *entry, score, runCount int) {
	estimate.RunCount *= float64(runCount / s.groupCount)
	estimate.EventSize = 0
	for w := range s.outcomes.indices {
		k := score*len(s.outcomes.indices) + w
		estimate.EventSize = max(estimate.EventSize, e.high[k]-e.low[k])
	}
}

func (s *standings) updateEstimates(e *entry, runCount int) {
	e.objective = s.sampleScore(e, costScore, runCount).EstimateObjective(s.criterion)
	s.correctForGroups(&e.objective.Estimate, e, costScore, runCount)
	e.changes = s.sampleScore(e, changesScore, runCount).EstimateMean().Mean
	e.measures = make([]stats.Estimate, len(s.measures))
	for k, measure := range s.measures {
		sample := s.sampleScore(e, firstMeasureScore+k, runCount)
		estimate := sample.EstimateMean()
		s.correctForGroups(&estimate, e, firstMeasureScore+k, runCount)
		estimate.EventSize = rule.BoundUnseenEvent(&s.simulator.Measures[measure], estimate)
		if factor := max(s.outcomes.samplingFactor, s.limitSamplingFactor); factor > 0 && len(sample.Weights) > 1 {
			estimate.StandardError = max(estimate.StandardError, factor*sample.ComputeSamplingError())
		}
		e.measures[k] = estimate
	}
	e.excess = s.computeExcess(e.measures)
}

// computeExcess gives an entry's excess. Past maxConfirmationRuns, a measure that has never varied
// counts as constant. A limit too small to confirm then still lets the race end, and the final
// evaluation leaves it undecided.
func (g goal) computeExcess(measures []stats.Estimate) (excess float64) {
	for k, limit := range g.limits {
		estimate := measures[k]
		if estimate.StandardError == 0 && estimate.RunCount >= float64(g.countMaxConfirmationRuns()) {
			estimate.EventSize = 0
		}
		excess = max(excess, computeRelativeExcess(estimate.BoundAbove(confirmDeviates), limit))
	}
	return excess
}

func (g goal) countMaxConfirmationRuns() int {
	const work, minRuns, maxRuns = 0.25, 2000, 20_000
	return min(max(int(work/g.runWork), minRuns), maxRuns)
}

func computeRelativeExcess(value, limit float64) float64 {
	return max(0, value-limit) / cmp.Or(math.Abs(limit), 1)
}

// estimateExcess is the excess of the measures' means plus z standard errors, which may be negative.
func (g goal) estimateExcess(measures []stats.Estimate, z float64) (excess float64) {
	for k, limit := range g.limits {
		excess = max(excess, computeRelativeExcess(measures[k].Mean+z*measures[k].StandardError, limit))
	}
	return excess
}

// boundExcessBelow is above 0 for a candidate that violates a limit with confidence.
func (g goal) boundExcessBelow(measures []stats.Estimate) (excess float64) {
	for k, limit := range g.limits {
		excess = max(excess, computeRelativeExcess(measures[k].BoundBelow(dropDeviates), limit))
	}
	return excess
}

// subtractObjectives gives the paired difference, with the noise of any sampling of the outcomes.
func (s *standings) subtractObjectives(e, other *entry) *stats.Objective {
	d := e.objective.Subtract(other.objective)
	if factor := s.outcomes.samplingFactor; factor > 0 && len(s.outcomes.indices) > 1 {
		d.StandardError = max(d.StandardError, factor*e.objective.ComputeSamplingError(other.objective))
	}
	return d
}

// compareEntries puts first those that are confirmed to meet the limits, or come nearest, and then
// the cheapest, the one with the fewest changes, and the first listed.
func compareEntries(a, b *entry) int {
	return cmp.Or(
		cmp.Compare(a.excess, b.excess), cmp.Compare(a.objective.Mean, b.objective.Mean),
		cmp.Compare(a.changes, b.changes), cmp.Compare(a.candidate, b.candidate))
}
