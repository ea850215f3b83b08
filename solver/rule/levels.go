package rule

import (
	"maps"
	"math"

	"robustmdp/internal/formula"
)

// A Level is a number that a condition compares something observed with.
type Level struct {
	Observed, Threshold string // formulas
	Value               float64
}

// Levels lists the comparisons with a number, and reports whether each is of one name, and
// there are no others. Names that are no thresholds count as numbers where known has them.
func (r *Rule) Levels(known map[string]float64) (levels []Level, all bool) {
	values := r.Values()
	maps.Copy(values, known)
	value := func(name string) float64 {
		if x, fixed := values[name]; fixed {
			return x
		}
		return math.NaN()
	}
	all = true
	for _, step := range r.Steps {
		all = (step.If == nil || step.If.Root.Comparisons(value, func(varying, level *formula.Node, x float64) {
			levels = append(levels, Level{varying.String(), level.String(), x})
		})) && all
	}
	return levels, all
}
