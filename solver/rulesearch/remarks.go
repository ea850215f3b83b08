package rulesearch

import (
	"context"
	"slices"

	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// A variation is the winner with one threshold moved to its ends and to its neighbouring values.
type variation struct {
	threshold    int
	below, above []point // those that satisfy the constraints
	isLowest     bool
	isHighest    bool
}

func listVariations(r *rule.Rule, winner point) (variations []variation) {
	const continuousStep = 0.02 // of the range
	c := newCube(r)
	for _, i := range c.free {
		u, step := c.encodeValue(i, winner[i]), continuousStep
		if count := len(r.Thresholds[i].Candidates); count > 0 {
			step = 1 / float64(count)
		}
		v := variation{threshold: i}
		v.isLowest, v.isHighest = winner[i] == c.decodeValue(i, 0), winner[i] == c.decodeValue(i, 1)
		for _, other := range []float64{0, max(0, u-step), min(1, u+step), 1} {
			switch p := winner.replaceValue(i, c.decodeValue(i, other)); {
			case !r.SatisfiesConstraints(p):
			case p[i] < winner[i]:
				v.below = append(v.below, p)
			case p[i] > winner[i]:
				v.above = append(v.above, p)
			}
		}
		variations = append(variations, v)
	}
	return variations
}

// findRemarks takes a test of whether another point acts differently from the winner.
func findRemarks(r *rule.Rule, winner point, isDifferent func(point) bool) (remarks []rule.Remark) {
	for _, v := range listVariations(r, winner) {
		// Both the neighbour and the end must have been tried.
		isSameBelow := len(v.below) == 2 && !slices.ContainsFunc(v.below, isDifferent)
		isSameAbove := len(v.above) == 2 && !slices.ContainsFunc(v.above, isDifferent)
		var kind rule.RemarkKind
		switch {
		case (isSameBelow || v.isLowest) && (isSameAbove || v.isHighest):
			kind = rule.NoEffect
		case isSameBelow:
			kind = rule.NoEffectBelow
		case isSameAbove:
			kind = rule.NoEffectAbove
		case v.isLowest:
			kind = rule.AtLowest
		case v.isHighest:
			kind = rule.AtHighest
		default:
			continue
		}
		name := r.Thresholds[v.threshold].Name
		remarks = append(remarks, rule.Remark{Threshold: name, Kind: kind, Value: winner[v.threshold]})
	}
	return remarks
}

// ListTableRemarks says which thresholds of a chosen policy make no difference on a table of
// states, and which are at the end of their candidates.
func ListTableRemarks(
	ctx context.Context, r *rule.Rule, chosen TablePolicy, m *mdp.Model, people *population.Model,
) []rule.Remark {
	return findRemarks(r, findPoint(r, chosen.Rule), func(other point) bool {
		plan, err := rule.Policy{Rule: fixRule(r, other)}.Table(ctx, m, people)
		return err != nil || !slices.Equal(plan.Policy, chosen.Policy)
	})
}

// listRemarks is [ListTableRemarks] by simulation. It gives none if ctx ends.
func (g goal) listRemarks(ctx context.Context, winner point) []rule.Remark {
	points := []point{winner}
	for _, v := range listVariations(g.rule, winner) {
		points = slices.Concat(points, v.below, v.above)
	}
	g.outcomes = g.outcomes.subsample(g.outcomes.weights, nil, firstOutcomeCount, 0.5)
	list := newList(g.rule, points)
	t := g.withStream(remarksStream).newStandings(list, list.candidates, minStandingsRuns)
	if len(points) == 1 || t.extendTo(ctx, minStandingsRuns) != nil {
		return nil
	}
	return findRemarks(g.rule, winner, func(other point) bool {
		index := slices.IndexFunc(points, func(p point) bool { return slices.Equal(p, other) })
		return !slices.Equal(t.entries[index].sums, t.entries[0].sums)
	})
}
