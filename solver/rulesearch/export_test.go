package rulesearch

import "context"

// ScoreCandidates gives the cost of each candidate on one run, together and each by itself.
func (s *Search) ScoreCandidates(ctx context.Context, key uint64) (together, alone []float64, err error) {
	runs, all, uncached := []run{{0, key}}, s.grid.candidates, *s.grid
	uncached.cache = nil
	// Scoring a part first makes the cache merge.
	if _, err = s.engine.scoreRuns(ctx, s.grid, runs, all[len(all)/3:len(all)/2]); err != nil {
		return nil, nil, err
	}
	shared, err := s.engine.scoreRuns(ctx, s.grid, runs, all)
	for i := 0; i < len(all) && err == nil; i++ {
		var single []jobResult
		if single, err = s.engine.scoreRuns(ctx, &uncached, runs, all[i:i+1]); err == nil {
			together = append(together, shared[0].getScore(i, costScore))
			alone = append(alone, single[0].getScore(0, costScore))
		}
	}
	return together, alone, err
}
