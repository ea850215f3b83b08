package stats

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"
)

// Bootstrap gives the standard error of a statistic of weighted outcomes. Each stratum lists
// the outcomes that are random draws from one distribution, and is resampled with
// replacement. Outcomes in no stratum keep their weights; with no strata the result is 0.
func Bootstrap(weights []float64, strata [][]int, seed uint64, statistic func(weights []float64) float64) float64 {
	// The resamples together hold about maxDraws draws.
	const maxDraws, minResamples, maxResamples = 200_000, 30, 500
	if len(strata) == 0 {
		return 0
	}
	random := rand.New(rand.NewPCG(seed, 2))
	resampled := make([]float64, len(weights))
	values := make([]float64, min(max(maxDraws/len(weights), minResamples), maxResamples))
	for i := range values {
		copy(resampled, weights)
		for _, stratum := range strata {
			before, after := 0.0, 0.0
			for _, w := range stratum {
				before, resampled[w] = before+weights[w], 0
			}
			for range stratum {
				w := stratum[random.IntN(len(stratum))]
				after, resampled[w] = after+weights[w], resampled[w]+weights[w]
			}
			for _, w := range stratum {
				if resampled[w] = resampled[w] * before / after; after == 0 {
					resampled[w] = weights[w]
				}
			}
		}
		values[i] = statistic(resampled)
	}
	return stat.StdDev(values, nil)
}
