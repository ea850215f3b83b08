package view

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/round"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// A stagedRule is the view of a synthesised rule, whose thresholds move with its features.
type stagedRule struct {
	Subject
	form    *rule.Staged
	typical rule.Typical
}

// unreachableRatio is the multiple of the highest simulated signal from which a threshold reads "never".
const unreachableRatio = 10

// findStagedRule returns the chosen rule's form, if it was synthesised.
func (s Solution) findStagedRule() (r stagedRule, found bool) {
	synthesis := s.findSynthesis()
	if synthesis == nil || synthesis.SpecRule != nil && synthesis.SpecRule.Kept {
		return r, false
	}
	return stagedRule{s.Subject, synthesis.Form, synthesis.Typical}, true
}

// computeThresholds returns the signal from which a stage is entered, and that below which it is left.
// For a count they are rounded up, which changes no decision.
func (r stagedRule) computeThresholds(stage int, at rule.Situation) (enter, leave float64) {
	enter, leave = r.form.ComputeSignals(stage, at)
	meaning := r.Epidemic.Meaning(r.form.Signal, population.NoGroup)
	if meaning.Kind == population.Reading && r.Epidemic.IsCounting(&r.Epidemic.Signals[meaning.Index]) {
		return math.Ceil(enter), math.Ceil(leave)
	}
	return enter, leave
}

// listSituations returns a few values of each feature that the rule reads, apart from the trend.
func (r stagedRule) listSituations() (situations []rule.Situation) {
	times, totals := []float64{r.startTime}, []float64{0}
	if r.form.Reads(rule.CalendarFeature) {
		times = r.typical.Times
	}
	if r.form.Reads(rule.CumulativeFeature) {
		totals = r.typical.Totals
	}
	for i, time := range times {
		for k, total := range totals {
			if i > 0 || k == 0 || len(times) == 1 { // at the start, only the first total can occur
				situations = append(situations, rule.Situation{Time: time, Total: total})
			}
		}
	}
	return situations
}

// listTrends returns the typical trends, and a fast rise such as that at the start of a wave.
func (r stagedRule) listTrends() []float64 {
	const fastRiseRatio = 3
	return append(r.typical.Trends[:], fastRiseRatio*r.typical.Trends[2])
}

func describeTrend(trend float64) string {
	percent := math.Round(100 * math.Expm1(trend))
	switch {
	case percent < 0:
		return "falling " + FormatNumber(-percent) + "%"
	case percent > 0:
		return "rising " + FormatNumber(percent) + "%"
	}
	return "flat"
}

// addTable adds the signal at which to enter and to leave each level, with the exact formula beneath.
func (r stagedRule) addTable(d *Document) {
	form, signal := r.form, Humanize(r.form.Signal)
	header, trends := []string{r.clock, "total so far", "level", "enter / leave"}, []float64{0}
	if r.hasDates() {
		header[0] = "date"
	}
	isShown := []bool{form.Reads(rule.CalendarFeature), form.Reads(rule.CumulativeFeature), true}
	isShown = append(isShown, slices.Repeat([]bool{true}, len(r.listTrends()))...)
	key := []string{fmt.Sprintf("Each cell gives the %s at which to enter a level, and then below which to leave it.",
		signal)}
	if form.Reads(rule.TrendFeature) {
		header, trends = header[:3], nil
		for _, trend := range r.listTrends() { // each column is exact for the percentage in its title
			trend = math.Log1p(max(round.Decimals(math.Expm1(trend), 2), -0.99))
			header, trends = append(header, describeTrend(trend)), append(trends, trend)
		}
		key = append(key, "The trend is the change over the last "+r.formatPeriod(form.Lag)+".")
	}
	var rows [][]any
	hasUnreachable, situations := false, r.listSituations()
	format := func(threshold float64) Numeral {
		if threshold > unreachableRatio*r.typical.MaxSignal {
			hasUnreachable = true
			return "never"
		}
		return formatSignal(threshold)
	}
	for i, situation := range situations {
		for stage := range slices.Backward(form.Stages) {
			row := []any{nil, nil, Humanize(form.Stages[stage].Action)}
			if stage == len(form.Stages)-1 {
				if row[1] = formatSignal(situation.Total); i == 0 || situations[i-1].Time != situation.Time {
					row[0] = r.FormatTime(situation.Time)
				}
			}
			for _, situation.Trend = range trends {
				enter, leave := r.computeThresholds(stage, situation)
				row = append(row, format(enter)+" / "+format(leave))
			}
			rows = append(rows, filterColumns(row, isShown))
		}
	}
	if hasUnreachable {
		key = append(key, fmt.Sprintf("“Never” is over %d times the highest value in simulation.", unreachableRatio))
	}
	advice := "Choose the strictest level whose threshold is met, and otherwise "
	d.Add(Block{Advice: []string{advice + Humanize(form.Base) + "."}})
	table := NewTable(filterColumns(header, isShown), rows)
	key = append(key, "The second number also applies on the way down from a stricter level.")
	d.Add(Block{Table: table, Caption: joinSentences(append(key, "The formula gives every other case.")...)})
	d.Add(Block{Code: r.formatFormula()})
}

// formatSignal keeps every digit of a count, and three of anything else.
func formatSignal(x float64) Numeral {
	if x == math.Trunc(x) && math.Abs(x) < math.MaxInt32 {
		return Numeral(FormatCount(int(x)))
	}
	return FormatBrief(x)
}

// formatFormula returns the definition of each feature, and then each level's condition.
func (r stagedRule) formatFormula() (lines []string) {
	form := r.form
	for _, feature := range form.Features[1:] {
		lines = append(lines, string(feature)+" = "+form.FormatTerm(feature))
	}
	for _, stage := range slices.Backward(form.Stages) {
		var exponent strings.Builder
		for i, feature := range form.Features[1:] {
			coefficient := *stage.GetCoefficient(feature)
			if i > 0 && coefficient < 0 {
				exponent.WriteString(" - ")
				coefficient = -coefficient
			} else if i > 0 {
				exponent.WriteString(" + ")
			}
			exponent.WriteString(formatThreshold(coefficient) + " * " + string(feature))
		}
		threshold := fmt.Sprintf("(%s to enter, %s to stay)", formatThreshold(stage.Enter),
			formatThreshold(stage.Leave))
		lines = append(lines, stage.Action+": "+form.FormatLevel(form.Signal)+" >= "+threshold)
		if exponent.Len() > 0 {
			lines = append(lines, "    * exp("+exponent.String()+")")
		}
	}
	return lines
}

// addChart adds the levels over the signal and its trend, in the first and the middle tabulated situation.
// If now is not nil, its situation replaces the first, and is marked.
func (r stagedRule) addChart(d *Document, now *rule.Recommendation) {
	const pointCount, minHalfWidth, widening, margin = 41, 0.2, 1.3, 2
	all := r.listSituations()
	situations := slices.Compact([]rule.Situation{all[0], all[len(all)/2]})
	lowTrend := widening * min(r.typical.Trends[0], -minHalfWidth)
	highTrend := widening * max(slices.Max(r.listTrends()), minHalfWidth)
	low, high := r.typical.MaxSignal/margin, max(r.typical.MaxSignal, margin*r.form.Offset)
	if now != nil {
		current, signal := r.findSituation(now), now.Signals[r.form.Signal]
		situations[0], low, high = current, min(low, signal), max(high, margin*signal)
		lowTrend, highTrend = min(lowTrend, widening*current.Trend), max(highTrend, widening*current.Trend)
	}
	trends, growths := floats.Span(make([]float64, pointCount), lowTrend, highTrend), make([]float64, pointCount)
	for i, trend := range trends {
		growths[i] = math.Expm1(trend)
	}
	for _, situation := range situations {
		for stage := range r.form.Stages {
			situation.Trend = highTrend
			enter, leave := r.form.ComputeSignals(stage, situation)
			low, high = min(low, enter, leave), max(high, min(margin*enter, unreachableRatio*r.typical.MaxSignal))
		}
	}
	low = max(low/margin, r.form.Offset)
	var panels []Panel
	for _, situation := range situations {
		panels = append(panels, Panel{
			Title:  r.describeSituation(situation),
			X:      Axis{Label: "change over the last " + r.formatPeriod(r.form.Lag), Percent: true},
			Y:      Axis{Label: Humanize(r.form.Signal), Log: true},
			Layers: r.plotLevels(situation, growths, low, high),
		})
	}
	if now != nil {
		x, y := []float64{math.Expm1(situations[0].Trend)}, []float64{max(low, now.Signals[r.form.Signal])}
		panels[0].Layers = append(panels[0].Layers, Dots{Name: "now", Color: Blue, X: x, Y: y})
	}
	d.AddFigure(Figure{panels},
		"The colour is the level to enter. A level that is in force stays down to its dashed line.")
}

func (r stagedRule) describeSituation(at rule.Situation) string {
	var parts []string
	if r.form.Reads(rule.CalendarFeature) {
		parts = append(parts, r.FormatTime(at.Time))
	}
	if r.form.Reads(rule.CumulativeFeature) {
		parts = append(parts, string(formatSignal(at.Total))+" so far")
	}
	return strings.Join(parts, ", ")
}

// plotLevels fills the region from each level's entry threshold up to high, the strictest in front.
func (r stagedRule) plotLevels(at rule.Situation, growths []float64, low, high float64) []Layer {
	levels := []string{r.form.Base}
	for _, stage := range r.form.Stages {
		levels = append(levels, stage.Action)
	}
	var regions, exits []Layer
	for level, action := range levels {
		region := Line{Name: Humanize(action), Color: selectLevelColor(levels, level), X: growths,
			Solid: true}
		exit := Line{Name: "leave " + region.Name, Pen: Pen{Ink, SelectPen(1 + (level+2)%3).Dashes}, X: growths,
			Thin: true}
		for _, growth := range growths {
			var enter, leave float64
			if at.Trend = math.Log1p(growth); level > 0 {
				enter, leave = r.form.ComputeSignals(level-1, at)
			}
			if leave < low || leave > high {
				leave = math.NaN()
			}
			region.Low, region.High = append(region.Low, min(max(enter, low), high)), append(region.High, high)
			exit.Y = append(exit.Y, leave)
		}
		if regions = append(regions, region); level > 0 {
			exits = append(exits, exit)
		}
	}
	return append(regions, exits...)
}
