package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"robustmdp/modelspec/internal/draws"
	"robustmdp/solver/population"
)

// maxPriorChoices bounds the scenarios times the rows of draws.
const maxPriorChoices = 4_000_000

// newPrior describes the distribution that the outcomes are drawn from. It has every row
// of a file of draws, whatever samples and test say.
func (e *epidemicSpec) newPrior() (*population.Prior, error) {
	isFree := map[string]bool{}
	for _, sc := range e.scenarios {
		for name, p := range sc.set {
			if p.distribution != nil && !p.distribution.isDegenerate {
				isFree[cmp.Or(p.stream, name)] = true
			}
		}
	}
	prior := &population.Prior{Names: slices.Sorted(maps.Keys(isFree))}
	type origin struct {
		scenario int
		row      []float64
	}
	var origins []origin
	for index, sc := range e.scenarios {
		distributions, rows := make([]population.Distribution, len(prior.Names)), []draws.Row{{Weight: 1}}
		for name, p := range sc.set {
			if p.distribution == nil && p.draw != nil {
				rows = e.posterior.all
			} else if p.distribution != nil && !p.distribution.isDegenerate {
				free, _ := slices.BinarySearch(prior.Names, cmp.Or(p.stream, name))
				distributions[free] = p.distribution.newSampler(nil)
			}
		}
		if count := len(origins) + len(rows); count > maxPriorChoices {
			cause := fmt.Sprintf("the scenarios and the rows of draws make over %d combinations", maxPriorChoices)
			return nil, e.fields["outcomes"].Fault(cause, "thin the draws")
		}
		totalWeight := 0.0
		for _, row := range rows {
			totalWeight += row.Weight
		}
		for _, row := range rows {
			origins = append(origins, origin{index, row.Values})
			prior.Choices = append(prior.Choices, population.Choice{
				Weight: sc.weight * row.Weight / totalWeight, Scenario: sc.name, Row: row.Number,
				Distributions: distributions,
			})
		}
	}
	prior.NewOutcome = func(choice int, values []float64) (population.Outcome, error) {
		return e.newOutcome(origins[choice].scenario, func(stream string, p parameter) float64 {
			switch {
			case p.distribution == nil:
				return origins[choice].row[slices.Index(e.posterior.names, stream)]
			case p.distribution.isDegenerate:
				return p.distribution.newSampler(nil).Quantile(0.5)
			}
			free, _ := slices.BinarySearch(prior.Names, stream)
			return values[free]
		})
	}
	return prior, nil
}
