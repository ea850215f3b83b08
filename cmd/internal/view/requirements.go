package view

import (
	"fmt"
	"strings"

	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
)

// addRequirements compares each limit with the mean that it bounds, and warns of any that fails on the
// held-out outcomes.
func (s Subject) addRequirements(d *Document, e *solver.Evaluation) {
	var sentences, heldOutFailures []string
	for _, m := range s.Measures {
		if m.Limit == nil {
			continue
		}
		name, scale, unit := "The mean of "+Humanize(m.Name), 1.0, ""
		if m.Kind == population.Ever {
			name, scale, unit = "The chance of "+Humanize(m.Name), 100, "%"
		}
		format := func(e *solver.Evaluation) string {
			measure := e.Measures[m.Name]
			if measure.Spread == nil || !(measure.Error > 0) {
				return FormatNumber(scale*measure.Mean) + unit
			}
			mean, halfWidth := scale*measure.Mean, scale*measure.Error
			return FormatRounded(mean, halfWidth) + unit + " ± " + FormatRounded(halfWidth, halfWidth) + unit
		}
		limit := FormatNumber(scale**m.Limit) + unit
		sentences = append(sentences, fmt.Sprintf("%s must be at most %s, and is %s.", name, limit, format(e)))
		if e.Test != nil && e.Test.Measures[m.Name].Mean > *m.Limit {
			failure := fmt.Sprintf("%s is %s there, above its limit of %s.", name, format(e.Test), limit)
			heldOutFailures = append(heldOutFailures, failure)
		}
	}
	if d.AddText(sentences...); heldOutFailures != nil {
		label := "A requirement fails on the held-out " + s.OutcomeNoun + "s."
		d.Add(Block{Notice: &Notice{Label: label, Text: joinSentences(heldOutFailures...)}})
	}
}

func describeLimit(limit mdp.Limit) string {
	var sides []string
	if limit.Min != nil {
		sides = append(sides, "at least "+FormatNumber(*limit.Min))
	}
	if limit.Max != nil {
		sides = append(sides, "at most "+FormatNumber(*limit.Max))
	}
	return strings.Join(sides, " and ")
}

// addTableLimits says whether a policy meets each limit on a table's measure, and what a limit costs.
func (s Subject) addTableLimits(d *Document, limits []solver.LimitResult) {
	var sentences []string
	for _, limit := range limits {
		verdict := "is met"
		if !limit.Met {
			verdict = "is NOT met"
		}
		bounds := describeLimit(limit.Limit)
		sentences = append(sentences, fmt.Sprintf("The limit on %s, %s, %s.", limit.Measure, bounds, verdict))
		if price := limit.ShadowPrice; price != nil {
			const format = "Its shadow price is %s: the objective improves by that for each unit that it is loosened."
			sentences = append(sentences, fmt.Sprintf(format, FormatNumber(*price)))
		}
	}
	d.AddText(sentences...)
}
