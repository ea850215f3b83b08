package rulesearch

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/internal/stats"
	"robustmdp/solver/rule"
)

const (
	// firstScreenRuns are those of the screen's first round. Each later round has twice as many.
	firstScreenRuns, minScreenRuns = 12, 4
	// maxScreenScores bounds the candidates times the runs of a round, to about 256 MB.
	maxScreenScores = 64 << 20
	// plainShare of a sample follows the outcomes' own weights, and the rest the tail weights.
	// Limits are over the former, so they get a larger share.
	plainShare, plainShareWithLimits = 0.15, 0.4
)

// A screenRound drops candidates on a few runs, without trying them in every outcome.
//
// The objective is the highest mean cost over the weights in the risk envelope. So with q the
// leader's own tail weights, a candidate is behind by at least the mean, under q, of its cost less
// the leader's. Outcomes are therefore sampled by q, which puts the leader's tail first. A tail of
// the candidate's own that the sample misses could only set it further behind.
type screenRound struct {
	*race
	alive   []candidate
	runs    []run
	results []jobResult
	// The importance weights of the runs, for the leader's tail weights and for the outcomes' own.
	tailWeights, plainWeights []float64
}

// screen gives the candidates that are worth racing, the leader among them.
func (r *race) screen(ctx context.Context, alive []candidate) ([]candidate, error) {
	// The shares of the remaining work for one round of the screen, and for the first of the race.
	const roundShare, raceShare = 0.22, 0.4
	sample := r.onSample(firstOutcomeCount)
	raceRuns := max(minStandingsRuns, 2*len(sample.outcomes.indices))
	for runCount, firstNumber := firstScreenRuns, 0; ; runCount *= 2 {
		round := &screenRound{race: r, alive: alive}
		count := max(minScreenRuns, min(runCount, maxScreenScores/len(alive)))
		round.sampleRuns(sample.outcomes, count, firstNumber)
		firstNumber += count
		var err error
		if round.results, err = r.scoreRuns(ctx, r.space, round.runs, alive); err != nil {
			return nil, err
		}
		r.work -= r.estimateWork(len(alive), len(round.runs))
		prospects, measures := round.listProspects()
		challengers := r.selectPromising(slices.Clone(prospects), challengerCount*(1+min(1, len(r.limits))))
		if err := r.challenge(ctx, challengers); err != nil {
			return nil, err
		}
		prospects = round.dropDominated(prospects, measures)

		isLast := len(prospects) <= maxUnscreened || 4*runCount > raceRuns
		affordable := r.countAffordable(roundShare*r.work, 2*runCount)
		if isLast {
			affordable = min(r.countAffordable(raceShare*r.work, raceRuns), r.countStorable(raceRuns/2))
		}
		alive = nil
		if affordable = max(affordable, 2*challengerCount); len(prospects) > affordable {
			alive, r.hasUndecided = r.selectPromising(prospects, affordable), true
		} else {
			for _, p := range prospects {
				alive = append(alive, p.candidate)
			}
		}
		if alive = mergeCandidates(alive, []candidate{r.leader.candidate}); isLast {
			return alive, nil
		}
	}
}

// sampleRuns samples systematically, along the outcomes in the order of the leader's cost.
func (s *screenRound) sampleRuns(outcomes outcomeSet, count, firstNumber int) {
	const screenNumbers = 1 << 30 // apart from the numbers of the standings' runs
	tail, share := s.leader.objective.TailWeights, plainShare
	if len(s.limits) > 0 {
		share = plainShareWithLimits
	}
	density, order := floats.ScaleTo(make([]float64, len(tail)), 1-share, tail), make([]int, len(tail))
	floats.AddScaled(density, share, outcomes.weights)
	floats.ArgsortStable(slices.Clone(s.leader.objective.Means), order)
	sampleSystematically(density, order, count, 0.5, func(position, draws int) {
		for number := range draws {
			s.runs = append(s.runs, s.getRun(outcomes.indices[position], screenNumbers+firstNumber+number))
			s.tailWeights = append(s.tailWeights, tail[position]/density[position])
			s.plainWeights = append(s.plainWeights, outcomes.weights[position]/density[position])
		}
	})
	for _, weights := range [][]float64{s.tailWeights, s.plainWeights} {
		floats.Scale(1/max(floats.Sum(weights), math.SmallestNonzeroFloat64), weights)
	}
}

// estimateScore gives the weighted mean of a score, less offsets unless those are nil.
func (s *screenRound) estimateScore(position, score int, offsets, weights []float64) stats.Estimate {
	var mean, squares, cross, weightSquares float64
	low, high := math.Inf(1), math.Inf(-1)
	for i, weight := range weights {
		x := s.results[i].getScore(position, score)
		if offsets != nil {
			x -= offsets[i]
		}
		term := weight * x
		mean, squares, cross = mean+term, squares+term*term, cross+weight*term
		weightSquares, low, high = weightSquares+weight*weight, min(low, x), max(high, x)
	}
	n := float64(len(weights))
	variance := max(0, squares-2*mean*cross+mean*mean*weightSquares) * n / (n - 1) // Σ w²(x − mean)²
	if low == high {
		mean, variance = low, 0
	}
	return stats.Estimate{
		Mean: mean, StandardError: math.Sqrt(variance), RunCount: 1 / weightSquares, EventSize: high - low,
	}
}

// listProspects also gives the estimates of the limited measures, by candidate and measure.
func (s *screenRound) listProspects() (prospects []prospect, measures []stats.Estimate) {
	limitCount := len(s.limits)
	prospects, measures = make([]prospect, len(s.alive)), make([]stats.Estimate, limitCount*len(s.alive))
	inflation := stats.ToStudent(dropDeviates, float64(len(s.runs)-1)) / dropDeviates
	parallel.Ranges(s.threads, len(s.alive), func(first, end int) {
		for i := first; i < end; i++ {
			own := measures[i*limitCount:][:limitCount]
			for k := range own {
				own[k] = s.estimateScore(i, firstMeasureScore+k, nil, s.plainWeights)
				own[k].EventSize = rule.BoundUnseenEvent(&s.simulator.Measures[s.measures[k]], own[k])
			}
			prospects[i] = s.newProspect(s.alive[i], s.estimateScore(i, costScore, nil, s.tailWeights).Mean, own)
			for k := range own {
				own[k].StandardError *= inflation
			}
		}
	})
	return prospects, measures
}

// dropDominated removes the prospects that are clearly behind the leader, or violate a limit.
func (s *screenRound) dropDominated(prospects []prospect, measures []stats.Estimate) []prospect {
	leader, _ := slices.BinarySearch(s.alive, s.leader.candidate)
	leaderCosts := make([]float64, len(s.runs))
	for i := range leaderCosts {
		leaderCosts[i] = s.results[i].getScore(leader, costScore)
	}
	runCount, limitCount := float64(len(s.runs)), len(s.limits)
	deviates, unseenCost := stats.ToStudent(dropDeviates, runCount-1), s.boundUnseenCost(runCount)
	// A lead is NaN for a candidate that is kept, and +Inf for one that is ruled out.
	leads := slices.Repeat([]float64{math.NaN()}, len(prospects))
	parallel.Ranges(s.threads, len(leads), func(first, end int) {
		for i := first; i < end; i++ {
			if i != leader && s.isRuledOut(measures[i*limitCount:][:limitCount]) {
				leads[i] = math.Inf(1)
			} else if i != leader && s.leader.excess == 0 {
				lead := s.estimateScore(i, costScore, leaderCosts, s.tailWeights)
				if bound := lead.Mean - deviates*lead.StandardError; bound > unseenCost {
					leads[i] = bound
				}
			}
		}
	})
	kept, minLead := prospects[:0], math.Inf(1)
	for i, lead := range leads {
		if math.IsNaN(lead) {
			kept = append(kept, prospects[i])
		} else {
			minLead = min(minLead, lead)
		}
	}
	if !math.IsInf(minLead, 1) {
		s.hasUndecided = true
		s.addClaim(s.onSample(firstOutcomeCount).outcomes, minLead)
	}
	return kept
}
