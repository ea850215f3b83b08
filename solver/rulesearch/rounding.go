package rulesearch

import (
	"context"
	"math"
	"slices"
	"strconv"
)

const (
	// maxRoundingLoss is the share of the objective that all the rounding together may cost, with
	// one standard error added.
	maxRoundingLoss = 0.0025
	// defaultDigits are kept if there is no time to test fewer.
	defaultDigits, maxDigits = 4, 9
)

func roundSignificant(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return rounded
}

// listRoundings gives the distinct allowed points that have one threshold rounded to at least
// minDigits significant digits, the coarsest first.
func (g goal) listRoundings(p point, threshold, minDigits int) (points []point) {
	bounds := g.rule.Thresholds[threshold].Range
	for digits := minDigits; digits <= maxDigits; digits++ {
		value := min(max(roundSignificant(p[threshold], digits), bounds.From), bounds.To)
		if rounded := p.replaceValue(threshold, value); g.rule.SatisfiesConstraints(rounded) {
			points = append(points, rounded)
		}
	}
	return slices.CompactFunc(points, slices.Equal)
}

// roundPoint rounds each continuous threshold in turn to the fewest digits that cost nothing
// measurable. Fine roundings act like the original, and so take no simulation of their own.
func (g goal) roundPoint(ctx context.Context, original point, work float64) point {
	const workShare, pathsPerThreshold, maxRuns = 0.4, 3, 4000
	runCount := int(workShare * work / (g.runWork * pathsPerThreshold * float64(len(original))))
	runCount = min(max(runCount, minStandingsRuns), maxRuns)
	g = g.withStream(roundingStream)
	g.outcomes = g.outcomes.subsample(g.outcomes.weights, nil, runCount/2, 0.5)
	current := original
	for i, t := range g.rule.Thresholds {
		if t.Range == nil {
			continue
		}
		points := append([]point{original}, g.listRoundings(current, i, 1)...)
		list := newList(g.rule, points)
		s := g.newStandings(list, list.candidates, minStandingsRuns)
		if s.extendTo(ctx, runCount) != nil {
			current = append(g.listRoundings(current, i, defaultDigits), current)[0]
		} else if k := slices.IndexFunc(s.entries[1:], s.isHarmless); k >= 0 {
			current = points[1+k]
		}
	}
	return current
}

// isHarmless compares an entry with the first.
func (s *standings) isHarmless(e *entry) bool {
	original := s.entries[0]
	for k, limit := range s.limits {
		own, other := e.measures[k], original.measures[k]
		if own.Mean > other.Mean && own.BoundAbove(confirmDeviates) > limit {
			return false
		}
	}
	loss := s.subtractObjectives(e, original)
	return loss.Mean+loss.StandardError <= maxRoundingLoss*math.Abs(original.objective.Mean)
}
