package view

import (
	"fmt"
	"math"
	"slices"

	"robustmdp/solver/rulesearch"
)

func (s Solution) findSynthesis() *rulesearch.Synthesis {
	if s.Result.Choice == nil {
		return nil
	}
	return s.Result.Synthesis
}

// addFeatureSection adds what each feature of a synthesised rule saves, and whether it was kept.
func (s Solution) addFeatureSection(d *Document) {
	synthesis := s.findSynthesis()
	if synthesis == nil {
		return
	}
	hasHeldOut := slices.ContainsFunc(synthesis.Results,
		func(r rulesearch.FeatureResult) bool { return r.TestObjective != nil })
	header := []string{"the rule reads", "objective", "held out", "saves, on unseen sets", ""}
	isShown := []bool{true, true, hasHeldOut, true, true}
	var rows [][]any
	addRow := func(name string, r *rulesearch.FeatureResult, gain any, verdict string) {
		row := []any{name, formatWithError(r.Objective, r.ObjectiveError), nil, gain, verdict}
		if r.TestObjective != nil {
			row[2] = newRoundedFormatter(r.ObjectiveError)(*r.TestObjective)
		}
		if !r.Feasible {
			row[4] = "misses a limit"
		}
		rows = append(rows, filterColumns(row, isShown))
	}
	own := synthesis.SpecRule
	if own != nil && own.Kept {
		addRow("(the spec's own rule)", own, nil, "chosen")
	} else if own != nil {
		addRow("(the spec's own rule)", own, nil, "")
	}
	var lastKept *rulesearch.FeatureResult
	var notes []string
	for i := range synthesis.Results {
		r := &synthesis.Results[i]
		feature := string(r.Features[len(r.Features)-1])
		switch gain := formatWithError(r.ValidationGain, r.ValidationGainError); {
		case lastKept == nil:
			addRow(feature, r, nil, "")
		case r.Kept:
			addRow("+ "+feature, r, gain, "kept")
		case slices.Contains(synthesis.Form.Features, r.Features[len(r.Features)-1]):
			addRow("+ "+feature, r, gain, "kept only with a later feature")
		case lastKept.Objective-r.Objective > math.Hypot(r.ObjectiveError, lastKept.ObjectiveError):
			addRow("+ "+feature, r, gain, "dropped: overfit")
			notes = append(notes, fmt.Sprintf("Adding “%s” lowers the objective on the %ss that the search saw, "+
				"but shows no clear gain on others: that is overfit.", feature, s.OutcomeNoun))
		default:
			addRow("+ "+feature, r, gain, "dropped: no clear gain")
		}
		if lastKept == nil || r.Kept {
			lastKept = r
		}
	}
	d.AddHeading("What each feature saves")
	d.AddText(s.describeSaving(own, lastKept))
	d.AddTable(filterColumns(header, isShown), rows)
	unseen := Pluralize(synthesis.ValidationOutcomes, s.OutcomeNoun)
	d.AddNote(append(notes, "A feature is kept only if it gains on "+unseen+" that the search did not see.",
		"Errors are 95% confidence intervals, and "+s.describeDirection()+".")...)
}

// describeSaving compares the synthesised rule with the spec's own, on held-out outcomes if there are any.
func (s Solution) describeSaving(own, synthesised *rulesearch.FeatureResult) string {
	switch {
	case own == nil:
		return ""
	case own.Kept:
		return "No synthesised rule clearly beats the spec's own, so that is the one recommended."
	}
	where, before, after := "The objective", own.Objective, synthesised.Objective
	if own.TestObjective != nil && synthesised.TestObjective != nil {
		where = "On the held-out " + s.OutcomeNoun + "s the objective"
		before, after = *own.TestObjective, *synthesised.TestObjective
	}
	format := newRoundedFormatter(max(own.ObjectiveError, synthesised.ObjectiveError))
	comparison := ""
	if percent := math.Round(100 * (before - after) / math.Abs(before)); before != 0 && percent > 0 {
		comparison = ": a saving of " + FormatNumber(percent) + "%"
	}
	return fmt.Sprintf("%s is %s, against %s for the best of the spec's own rule%s.",
		where, format(after), format(before), comparison)
}
