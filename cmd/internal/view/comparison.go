package view

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"robustmdp/cmd/internal/study"
	"robustmdp/internal/round"
	"robustmdp/solver"
	"robustmdp/solver/population"
)

// The quantiles that bound a displayed range.
const lowQuantile, highQuantile = 0.05, 0.95

// addComparison adds policies side by side: the cost and each measure, with their ranges. The first
// policy's held-out figures follow it. A policy with no evaluation is listed as omitted.
func (s Subject) addComparison(d *Document, policies []solver.Rival, notes ...string) {
	showsRisk := s.OutcomeCount() > 1 && !s.Problem.Risk.Neutral() && !s.IsRectangular()
	meanTitle := s.appendCostUnit(s.quantity())
	if s.OutcomeCount() > 1 || !s.HasStates() {
		meanTitle = "mean " + meanTitle
	}
	header := []string{"", "objective", meanTitle, "bad cases (" + s.nameTail() + ")"}
	isShown := []bool{true, showsRisk, true, showsRisk}
	for _, m := range s.Measures {
		header, isShown = append(header, Humanize(m.Name)), append(isShown, s.IsSpec())
	}
	var rows [][]any
	var omitted, overLimit []string
	for i, policy := range policies {
		if policy.Evaluation == nil {
			omitted = append(omitted, policy.Name)
			continue
		}
		rows = append(rows, filterColumns(s.newComparisonRow(policy.Name, policy.Evaluation), isShown))
		exceeds := func(m population.Measure) bool { return m.Limit != nil && policy.Measures[m.Name].Mean > *m.Limit }
		if slices.ContainsFunc(s.Measures, exceeds) {
			overLimit = append(overLimit, policy.Name)
		}
		if i == 0 && policy.Test != nil {
			rows = append(rows, filterColumns(s.newComparisonRow(policy.Name+", held out", policy.Test), isShown))
		}
	}
	caption := s.explainComparison(policies[0].Evaluation, showsRisk)
	if overLimit != nil {
		caption = slices.Insert(caption, 0, "Outside the required limits: "+FormatList(overLimit)+".")
	}
	if omitted != nil {
		caption = append(caption, "Not evaluated before the work was stopped: "+FormatList(omitted)+".")
	}
	table := NewTable(filterColumns(header, isShown), rows)
	table.IsComparison = true
	d.Add(Block{Table: table, Caption: joinSentences(append(caption, notes...)...)})
}

func (s Subject) newComparisonRow(name string, e *solver.Evaluation) []any {
	uncertainty := findUncertainty(e.Errors)
	objective := Cell{Text: FormatRounded(e.Objective, uncertainty), IsNumeric: true}
	if uncertainty > 0 && !math.IsNaN(e.ObjectiveError) {
		objective.Detail = "±" + FormatRounded(uncertainty, uncertainty)
	}
	cost := s.formatMeasure(population.Total, solver.Measure{Mean: e.Mean, Spread: findCostSpread(e)})
	if !e.MeetsTableLimits() {
		name += " (breaks a limit)"
	}
	row := []any{name, objective, cost.cell(), Numeral(FormatRounded(s.selectTail(e.Summary), uncertainty))}
	for _, m := range s.Measures {
		row = append(row, s.formatMeasure(m.Kind, e.Measures[m.Name]).cell())
	}
	return row
}

// isOverRuns reports whether the range of an evaluation's cost is over runs, and not over outcomes.
func isOverRuns(e *solver.Evaluation) bool { return e.Cost != nil && e.Goal != solver.Regret }

func findCostSpread(e *solver.Evaluation) *solver.Spread {
	spread := solver.Spread{Error: findUncertainty(e.Errors)}
	if isOverRuns(e) {
		spread.Q05, spread.Q95 = e.Cost.Q05, e.Cost.Q95
		return &spread
	} else if len(e.Returns) == 0 {
		return nil
	}
	values, weights := make([]float64, len(e.Returns)), make([]float64, len(e.Returns))
	for w, r := range e.Returns {
		values[w], weights[w] = study.ObjectiveValue(r), r.Weight
	}
	stat.SortWeighted(values, weights)
	spread.Q05 = stat.Quantile(lowQuantile, stat.Empirical, values, weights)
	spread.Q95 = stat.Quantile(highQuantile, stat.Empirical, values, weights)
	return &spread
}

func (s Subject) explainComparison(e *solver.Evaluation, showsRisk bool) (notes []string) {
	add := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if isOverRuns(e) {
		add("Figures are means, and 9 runs in 10 fall within the range beneath.")
	} else if s.OutcomeCount() > 1 {
		add("The %s is a mean, and 9 %ss in 10 fall within the range beneath.", s.quantity(), s.OutcomeNoun)
	}
	if e.MeasuredOver > 0 && s.Measures != nil {
		if add("Measures are %s, undiscounted.", s.describeMeasuredSpan(e.MeasuredOver)); e.Cost == nil {
			add("They are means of %s, with the range of 9 runs in 10.", Pluralize(e.Runs, "run"))
		}
	}
	if risk := s.Problem.Risk; showsRisk {
		add("The bad cases are the %s, with chance averaged out, and have %s of the objective.",
			s.describeTailFigure(risk.Alpha), formatTypedPercent(risk.Lambda))
	}
	if e.Test != nil {
		add("The held-out %ss played no part in the choice.", s.OutcomeNoun)
	}
	return notes
}

// A formattedMeasure is a mean, and the ends of its range if it has one.
type formattedMeasure struct{ mean, low, high string }

func (m formattedMeasure) cell() Cell {
	cell := Cell{Text: m.mean, IsNumeric: true}
	if m.high != "" {
		cell.Detail = m.low + " to " + m.high
	}
	return cell
}

// formatMeasure formats a mean and its range, or a probability. Where the outcomes are draws, their
// number limits the digits more than the runs do.
func (s Subject) formatMeasure(kind population.Kind, m solver.Measure) formattedMeasure {
	const z95, deviationsInRange, nearlyCertain, tolerance, smallCount = 1.96, 3.29, 0.99, 1e-9, 100
	if m.Spread == nil {
		return formattedMeasure{mean: FormatNumber(m.Mean)}
	}
	uncertainty, deviation := zeroIfAbsent(m.Error), (m.Q95-m.Q05)/deviationsInRange
	if kind == population.Ever {
		deviation = math.Sqrt(max(0, m.Mean*(1-m.Mean)))
	}
	if s.HasDraws() {
		uncertainty = max(uncertainty, z95*deviation/math.Sqrt(float64(s.OutcomeCount())))
	}
	switch {
	case kind == population.Ever && m.Mean > nearlyCertain && (m.Mean < 1-roundingError || m.Error > 0):
		return formattedMeasure{mean: ">99%"}
	case kind == population.Ever && m.Mean == 0 && m.Error > 0: // no run showed it, so Error is its upper bound
		return formattedMeasure{mean: "<" + FormatNumber(round.Up(100*m.Error)) + "%"}
	case kind == population.Ever:
		return formattedMeasure{mean: FormatRounded(100*m.Mean, 100*uncertainty) + "%"}
	case m.Q95-m.Q05+math.Abs(m.Mean-m.Q05) <= tolerance*math.Abs(m.Mean):
		return formattedMeasure{mean: FormatRounded(m.Mean, 0)}
	}
	formatEnd := func(x float64) string {
		if integer := math.Round(x); math.Abs(x-integer) <= tolerance*math.Abs(x) && math.Abs(x) < smallCount {
			return FormatNumber(integer)
		}
		return FormatRounded(x, uncertainty)
	}
	return formattedMeasure{FormatRounded(m.Mean, uncertainty), formatEnd(m.Q05), formatEnd(m.Q95)}
}
