package backend

import (
	"slices"

	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
)

// ApplyLimits gives the problem whose model has the problem's Limits, in place of its own on the same
// measures. Every call of package solver does this itself.
func (p Problem) ApplyLimits() (Problem, error) {
	var err error
	switch {
	case len(p.Limits) == 0:
	case p.Epidemic != nil:
		p.Epidemic, err = limitPopulation(p.Epidemic, p.Limits)
	case p.Model != nil:
		p.Model, err = limitTable(p.Model, p.Limits)
	}
	return p, WrapInvalid(err)
}

func limitTable(m *mdp.Model, limits []mdp.Limit) (*mdp.Model, error) {
	limited := *m
	limited.Limits = slices.Clone(m.Limits)
	for _, limit := range limits {
		if err := limit.Validate(m.Measures); err != nil {
			return nil, err
		}
		isReplaced := func(own mdp.Limit) bool { return own.Measure == limit.Measure }
		limited.Limits = slices.DeleteFunc(limited.Limits, isReplaced)
	}
	limited.Limits = append(limited.Limits, limits...)
	return &limited, nil
}

func limitPopulation(m *population.Model, limits []mdp.Limit) (*population.Model, error) {
	limited, maxima := *m, map[string]*float64{}
	limited.Measures = slices.Clone(m.Measures)
	var names []string
	for _, measure := range m.Measures {
		names = append(names, measure.Name)
	}
	for _, limit := range limits {
		if err := limit.Validate(names); err != nil {
			return nil, err
		}
		if limit.Min != nil {
			const format = "a spec's measure %q takes only an upper limit; limit a measure that is its negative"
			return nil, Invalidf(format, limit.Measure)
		}
		if earlier := maxima[limit.Measure]; earlier == nil || *limit.Max < *earlier {
			maxima[limit.Measure] = limit.Max
			limited.Measures[slices.Index(names, limit.Measure)].Limit = limit.Max
		}
	}
	return &limited, nil
}
