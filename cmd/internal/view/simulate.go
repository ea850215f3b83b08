package view

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"robustmdp/cmd/internal/study"
	"robustmdp/internal/round"
	"robustmdp/solver/sim"
	"robustmdp/solver/trajectory"
)

// A Simulation is the view of averaged runs.
type Simulation struct {
	subject Subject
	*study.Simulation
}

// NewSimulation returns the view of a simulation.
func NewSimulation(s *study.Simulation) Simulation { return Simulation{NewSubject(s.Case), s} }

// policyName is that of the policy with index i, as simulated.
func (s Simulation) policyName(i int) string { return s.Policies[i].Name }

// describeRuns says what was averaged.
func (s Simulation) describeRuns() string {
	text := Pluralize(s.Runs, "run") + " " + s.subject.describeSpan("of", s.Times[0], s.Length)
	if s.OutcomeCount() > 1 {
		text += ", each under one of the " + Pluralize(s.OutcomeCount(), s.subject.OutcomeNoun) + ", drawn by weight"
	}
	if len(s.Curves) > 1 {
		return text + ". The policies use common random numbers."
	}
	return text + "."
}

// formatUnit returns a quantity's unit, with the period that a flow is over.
func (s Simulation) formatUnit(q trajectory.Quantity) string {
	switch {
	case q.Flow:
		return q.Unit + " per " + s.subject.formatPeriod(s.Every)
	case q.Column == "state" && s.Units.State != "":
		return s.Units.State
	}
	return q.Unit
}

// listShownQuantities returns the indexes of the quantities that plots and tables show.
func (s Simulation) listShownQuantities() (shown []int) {
	for i, q := range s.Recorded {
		if !q.Detail {
			shown = append(shown, i)
		}
	}
	return shown
}

// Summary has the means at about ten points, and the totals.
func (s Simulation) Summary() *Document {
	const targetRows = 10
	d, quantities, last := new(Document), s.listShownQuantities(), len(s.Times)-1
	d.AddText(s.describeRuns())
	stride := int(round.Up(max(1, float64(last)/targetRows)))
	header := []string{s.Clock}
	var notes []string
	if s.Dates != nil {
		header = append(header, "date")
		notes = append(notes, "Each row is at the start of its date, so its flows and reports end with the day before.")
	}
	for _, i := range quantities {
		q := s.Recorded[i]
		if header = append(header, q.Column); q.Flow && stride > 1 {
			notes = append(notes,
				fmt.Sprintf("%s shows the %s; the rows here are further apart.", q.Column, s.formatUnit(q)))
		}
	}
	for policy, curves := range s.Curves {
		var rows [][]any
		for next := 0; next < last+stride; next += stride {
			point := min(next, last)
			row := []any{s.Times[point]}
			if s.Dates != nil {
				row = append(row, s.Dates[point])
			}
			for _, q := range quantities {
				row = append(row, formatPointOfCurve(curves[q].Mean, point))
			}
			rows = append(rows, row)
		}
		d.AddHeading("Means under " + s.policyName(policy))
		d.AddTable(header, rows)
	}
	d.Add(Block{List: append(notes, "--format csv gives every point, with intervals and single runs.")})
	s.addTotals(d)
	return d
}

// formatPointOfCurve formats a point with the decimals that give the curve's peak four digits.
func formatPointOfCurve(curve []float64, point int) any {
	const minPeak, maxPeak = 1e-6, 1e12
	peak := max(slices.Max(curve), -slices.Min(curve))
	if peak < minPeak || peak > maxPeak {
		return curve[point]
	}
	return Numeral(strconv.FormatFloat(curve[point], 'f', max(0, countDecimals(peak, 0)), 64))
}

// addTotals adds each policy's mean totals at the end, and their differences from the first policy's.
func (s Simulation) addTotals(d *Document) {
	header := []string{"Mean after " + s.subject.FormatDuration(s.Length)}
	if s.subject.hasDates() {
		header[0] = "Mean by " + s.subject.FormatEndTime(s.Length)
	}
	if s.Runs > 1 {
		header[0] += " (± " + FormatPercent(sim.Confidence) + " interval)"
	}
	var totals []int
	for i, q := range s.Recorded {
		if q.Cumulative && !q.Detail || q.Measure != nil {
			header, totals = append(header, q.Title), append(totals, i)
		}
	}
	var rows [][]any
	addRow := func(name string, curves []sim.Curve) {
		row := []any{name}
		for _, q := range totals {
			row = append(row, FormatEstimate(curves[q], len(s.Times)-1))
		}
		rows = append(rows, row)
	}
	for policy, curves := range s.Curves {
		addRow(s.policyName(policy), curves)
	}
	for policy := 1; policy < len(s.Curves); policy++ {
		addRow(s.policyName(policy)+" minus "+s.policyName(0), s.Differences[policy])
	}
	d.AddTable(header, rows)
	if s.MeasuredFrom > s.Times[0] {
		d.AddText("The cost and the measures count from the first decision (" + s.subject.FormatTime(s.MeasuredFrom) +
			").")
	}
}

// FormatEstimate formats a mean with its confidence interval, to the digits that the interval supports.
func FormatEstimate(c sim.Curve, point int) Numeral {
	const maxDecimals = 12
	mean, halfWidth := c.Mean[point], c.At(point).Error
	if !(halfWidth > 0) {
		return Numeral(FormatNumber(mean))
	}
	decimals := max(0, 1-int(math.Floor(math.Log10(halfWidth))))
	if decimals > maxDecimals {
		return Numeral(fmt.Sprintf("%s ± %.2g", FormatNumber(mean), halfWidth))
	}
	return Numeral(fmt.Sprintf("%.*f ± %.*f", decimals, mean, decimals, halfWidth))
}

// Page has the totals, the curves, the first runs and the policies.
func (s Simulation) Page() *Document {
	const maxBands, quantitiesPerRun = 4, 2
	subject, policies, quantities := s.subject, s.Policies, s.listShownQuantities()
	d := subject.NewPage("What happens in")
	d.Add(Block{Lead: s.describeRuns()})
	if len(policies) == 1 && policies[0].Rule != nil {
		d.Add(Block{Advice: subject.describeRule(policies[0].Rule)})
	}
	s.addTotals(d)
	d.AddHeading("What may happen")
	d.AddFigure(s.plotBands(maxBands), s.explainBands())
	d.AddHeading("On average")
	d.AddFigure(ArrangePanels(s.PlotMeans(quantities)), "Lines are means. Bands are "+FormatPercent(sim.Confidence)+
		" confidence intervals of the mean; a single run may lie far outside them.")
	if s.FirstRuns != nil {
		var figure Figure
		for i := range s.FirstRuns {
			figure = append(figure, s.PlotRun(i, quantities[:min(len(quantities), quantitiesPerRun)]))
		}
		d.AddHeading("Single runs")
		d.AddFigure(figure, "The first "+Pluralize(len(figure), "run")+", as they came.")
	}
	switch {
	case !s.HasStates():
	case len(policies) == 1:
		subject.addPolicySection(d, policies[0].Plan, nil)
	case len(policies) == 2:
		d.AddHeading("The policies")
		subject.addPolicyDifferences(d, policies[0], policies[1])
	case subject.hasStateMap():
		d.AddHeading("The policies")
		d.AddFigure(ArrangePanels(subject.plotPolicyMaps(policies...)), subject.explainStateMap(policies[0].Plan)...)
	}
	subject.AddModelSection(d)
	return d
}

// Plot has the policies' maps, the quantiles under each, the means, and any exact returns by outcome.
func (s Simulation) Plot() (figure Figure) {
	subject, means := s.subject, s.PlotMeans(s.listShownQuantities())
	if subject.hasStateMap() && len(s.Curves) > 1 {
		figure = ArrangePanels(subject.plotPolicyMaps(s.Policies...))
	}
	if s.Exact.Value != nil {
		panel := Panel{Title: "In each " + subject.OutcomeNoun, X: subject.newRankAxis()}
		panel.Y = Axis{Label: "expected total " + subject.quantity(), Include: []float64{0}}
		for i, e := range *s.Exact.Value {
			panel.Layers = append(panel.Layers, subject.plotReturns(s.policyName(i), i, e.Returns))
		}
		means = append(means, panel)
	}
	return slices.Concat(figure, s.plotBands(maxPanelsPerRow), ArrangePanels(means))
}
