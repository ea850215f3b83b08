package rulesearch

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// Each round of the search within an outcome keeps one candidate in halvingRatio, and doubles the runs.
	halvingRatio = 6
	// optimumRuns, over all outcomes and at least minOptimumRuns of each, score the winners.
	optimumRuns, minOptimumRuns = 8000, 8
	// continuousOptimaPoints stand for the candidates of a rule with a continuous threshold.
	continuousOptimaPoints = 1000
)

// optima are each outcome's best candidate and its cost.
type optima struct {
	space      *space
	candidates []candidate
	costs      []float64
}

// FindOptima gives the cost of each outcome's own best candidate, whatever the limits. It is chosen
// by successive halving on one set of runs, and scored on another.
func (s *Search) FindOptima(ctx context.Context) ([]float64, error) {
	if s.optima != nil {
		return s.optima.costs, nil
	}
	outcomeCount := len(s.model.Outcomes)
	o := &optima{candidates: make([]candidate, outcomeCount), costs: make([]float64, outcomeCount)}
	if r := s.engine.rule; s.grid == nil {
		o.space = newList(r, newCube(r).samplePoints(continuousOptimaPoints, s.options.Seed))
	} else {
		o.space = &space{rule: r, axes: s.grid.axes, candidates: s.grid.candidates} // these runs are not worth caching
	}
	g := goal{engine: s.engine, stream: s.options.Seed}
	// So many outcomes at a time keep the threads busy and the lists of candidates small.
	const maxBatchOutcomes, maxBatchScores = 256, 4 << 20
	batchSize := max(g.threads, min(maxBatchOutcomes, maxBatchScores/len(o.space.candidates)))
	runCount := max(minOptimumRuns, optimumRuns/outcomeCount)
	for first := 0; first < outcomeCount; first += batchSize {
		best := o.candidates[first:min(first+batchSize, outcomeCount)]
		if err := g.withStream(optimaChoiceStream).halveCandidates(ctx, o.space, first, best); err != nil {
			return nil, err
		}
		lists := slices.Collect(slices.Chunk(best, 1))
		sums := slices.Collect(slices.Chunk(o.costs[first:first+len(best)], 1))
		if err := g.withStream(optimaScoreStream).addCosts(ctx, o.space, first, lists, sums, 0, runCount); err != nil {
			return nil, err
		}
	}
	for w := range o.costs {
		o.costs[w] /= float64(runCount)
	}
	s.optima = o
	return o.costs, nil
}

// simulateOptima is a [rule.Options] Baseline.
func (s *Search) simulateOptima(ctx context.Context, outcomes []int, keys []uint64) ([]float64, error) {
	jobs := make([]job, len(outcomes))
	for i, w := range outcomes {
		jobs[i] = job{run{w, keys[i]}, s.optima.candidates[w : w+1]}
	}
	results, err := s.engine.scoreJobs(ctx, s.optima.space, jobs)
	if err != nil {
		return nil, err
	}
	costs := make([]float64, len(results))
	for i := range results {
		costs[i] = results[i].getScore(0, costScore)
	}
	return costs, nil
}

// addCosts adds to sums the costs of each of some consecutive outcomes' own candidates, on the runs
// with numbers from firstNumber to endNumber.
func (g goal) addCosts(
	ctx context.Context, s *space, firstOutcome int, lists [][]candidate, sums [][]float64, firstNumber, endNumber int,
) error {
	var jobs []job
	for number := firstNumber; number < endNumber; number++ {
		for i, candidates := range lists {
			jobs = append(jobs, job{g.getRun(firstOutcome+i, number), candidates})
		}
	}
	results, err := g.scoreJobs(ctx, s, jobs)
	if err != nil {
		return err
	}
	for k := range results {
		own := sums[k%len(lists)]
		for position := range own {
			own[position] += results[k].getScore(position, costScore)
		}
	}
	return nil
}

// halveCandidates finds the best candidates of some consecutive outcomes.
func (g goal) halveCandidates(ctx context.Context, s *space, firstOutcome int, best []candidate) error {
	const minFirstRuns = 32 // over all outcomes
	alive, sums := slices.Repeat([][]candidate{s.candidates}, len(best)), make([][]float64, len(best))
	for i := range sums {
		sums[i] = make([]float64, len(s.candidates))
	}
	runCount := max(1, min(minFirstRuns/len(g.simulator.Outcomes), maxScreenScores/(len(best)*len(s.candidates))))
	for done := 0; len(alive[0]) > 1; done, runCount = done+runCount, 2*runCount {
		if err := g.addCosts(ctx, s, firstOutcome, alive, sums, done, done+runCount); err != nil {
			return err
		}
		for i := range alive {
			alive[i], sums[i] = keepCheapest(alive[i], sums[i], (len(alive[i])+halvingRatio-1)/halvingRatio)
		}
	}
	for i := range best {
		best[i] = alive[i][0]
	}
	return nil
}

// keepCheapest keeps count candidates, in their order. Of candidates with the same sum it takes
// maxEqual before any more, so that one behaviour does not crowd out the rest.
func keepCheapest(candidates []candidate, sums []float64, count int) (kept []candidate, keptSums []float64) {
	const maxEqual = 3
	ranked, order := slices.Clone(sums), make([]int, len(sums))
	floats.ArgsortStable(ranked, order)
	var chosen, spare []int
	for i, index := range order {
		if i < maxEqual || ranked[i] != ranked[i-maxEqual] {
			chosen = append(chosen, index)
		} else {
			spare = append(spare, index)
		}
	}
	chosen = append(chosen, spare...)[:count]
	slices.Sort(chosen)
	for _, i := range chosen {
		kept, keptSums = append(kept, candidates[i]), append(keptSums, sums[i])
	}
	return kept, keptSums
}
