package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/cmd/internal/study"
	"robustmdp/solver/rule"
	"robustmdp/solver/sim"
	"robustmdp/solver/trajectory"
)

// addTrajectories adds what may happen in a spec under some policies, under a heading unless that is empty.
func addTrajectories(d *Document, heading string, section study.Section[study.Simulation]) {
	const quantityCount = 2
	if heading != "" && (section.Value != nil || section.Err != nil) {
		d.AddHeading(heading)
	}
	if d.addOmission(section.Err); section.Value != nil {
		s := NewSimulation(section.Value)
		d.AddFigure(s.plotBands(quantityCount), s.describeRuns(), s.explainBands())
	}
}

// newPanel returns a quantity's empty panel, and the index of its first meaningful point.
func (s Simulation) newPanel(q trajectory.Quantity) (panel Panel, first int) {
	if q.Flow && len(s.Times) > 2 {
		first = 1
	}
	panel = Panel{Title: Humanize(q.Title), X: s.subject.NewTimeAxis()}
	panel.X.Include, panel.Y = s.Times[:1], Axis{Label: s.formatUnit(q), Include: []float64{0}, Percent: q.Share}
	return panel, first
}

func (s Simulation) plotCurves(quantity int, selectCurve func(policy int) sim.Curve) Panel {
	panel, first := s.newPanel(s.Recorded[quantity])
	for policy := range s.Curves {
		curve := selectCurve(policy)
		line := Line{Name: s.policyName(policy), Pen: SelectPen(policy), X: s.Times[first:], Y: curve.Mean[first:]}
		if curve.Low != nil {
			line.Low, line.High = curve.Low[first:], curve.High[first:]
		}
		panel.Layers = append(panel.Layers, line)
	}
	return panel
}

// PlotMeans plots the means of some quantities, with their confidence intervals.
func (s Simulation) PlotMeans(quantities []int) (panels []Panel) {
	for _, q := range quantities {
		panels = append(panels, s.plotCurves(q, func(policy int) sim.Curve { return s.Curves[policy][q] }))
	}
	return panels
}

// PlotRun plots some quantities in FirstRuns[index].
func (s Simulation) PlotRun(index int, quantities []int) (panels []Panel) {
	paths := s.FirstRuns[index].Paths
	for _, q := range quantities {
		panel := s.plotCurves(q, func(policy int) sim.Curve { return sim.Curve{Mean: paths[policy].Values[q]} })
		panel.Title = fmt.Sprintf("Run %d: %s", index+1, panel.Title)
		panel.Y.Integer = !slices.ContainsFunc(paths, func(path trajectory.Path) bool {
			return slices.ContainsFunc(path.Values[q], func(x float64) bool { return x != math.Trunc(x) })
		})
		panels = append(panels, panel)
	}
	return panels
}

func (s Simulation) hasActionShares() bool {
	return slices.ContainsFunc(s.Recorded, func(q trajectory.Quantity) bool { return q.Action != "" })
}

func (s Simulation) explainBands() string {
	caption := "The line is the median over runs, and the bands hold half of them and 9 in 10."
	if s.hasActionShares() {
		return caption + " The strip beneath is the share of runs under each action."
	}
	return caption
}

// plotBands plots a row for each policy, with the quantiles of up to quantityCount quantities. Those that
// are compared with a threshold or a limit come first, and then those that were requested.
func (s Simulation) plotBands(quantityCount int) (figure Figure) {
	const maxPolicies = 4
	quantities := slices.DeleteFunc(s.listShownQuantities(), func(q int) bool { return s.Recorded[q].Share })
	quantities = selectTop(quantities, quantityCount, func(q int) float64 {
		switch q := s.Recorded[q]; {
		case q.Flow:
			return -1
		case q.Levels != nil:
			return 2
		case slices.Contains(s.Show, q.Column):
			return 1
		}
		return 0
	})
	for policy := range min(len(s.Curves), maxPolicies) {
		var row []Panel
		for _, q := range quantities {
			row = append(row, s.plotQuantiles(policy, q))
		}
		figure = append(figure, row)
	}
	return figure
}

func (s Simulation) plotQuantiles(policy, quantity int) Panel {
	const (
		maxLevelRatio = 3        // to the curves' top; a higher level would flatten them
		headroom      = 1.08     // above a level, for its label
		labelSpacing  = 1.0 / 14 // of the axis
	)
	q, c := s.Recorded[quantity], s.Curves[policy][quantity]
	panel, first := s.newPanel(q)
	for i := 0; s.IsSpec() && i < len(s.Epidemic.Observations); i++ { // its name says more than a compartment's
		if o := s.Epidemic.Observations[i]; o.Value != nil && o.Value.Text == q.Column {
			panel.Title = Humanize(o.Name) + " (" + q.Column + ")"
		}
	}
	if len(s.Curves) > 1 {
		panel.Title += ": " + s.policyName(policy)
	}
	times, low, high := s.Times[first:], 0.0, 0.0
	for _, curves := range s.Curves { // all policies share the scale
		low, high = min(low, slices.Min(curves[quantity].Q05)), max(high, slices.Max(curves[quantity].Q95))
	}
	if high == low {
		high++
	}
	panel.Layers = []Layer{
		Line{Pen: SelectPen(0), X: times, Low: c.Q05[first:], High: c.Q95[first:]},
		Line{Pen: SelectPen(0), X: times, Y: c.Q50[first:], Low: c.Q25[first:], High: c.Q75[first:]},
	}
	var levels []rule.Level
	if q.Levels != nil {
		isTooHigh := func(level rule.Level) bool { return level.Value > maxLevelRatio*high }
		levels = slices.DeleteFunc(slices.Clone(q.Levels[policy]), isTooHigh)
	}
	slices.SortStableFunc(levels, func(a, b rule.Level) int { return cmp.Compare(b.Value, a.Value) })
	for _, level := range levels {
		low, high = min(low, level.Value), max(high, level.Value*headroom)
	}
	lastLabelled, ends := math.Inf(1), []float64{s.Times[0], s.Times[len(s.Times)-1]}
	for _, level := range levels {
		line := Line{Pen: SelectPen(1), Thin: true, X: ends, Y: []float64{level.Value, level.Value}}
		if lastLabelled-level.Value >= labelSpacing*(high-low) {
			if line.Label, lastLabelled = FormatNumber(level.Value), level.Value; level.Threshold != line.Label {
				line.Label = Humanize(level.Threshold) + " " + line.Label
			}
		}
		panel.Layers = append(panel.Layers, line)
	}
	panel.Y.Include, panel.Y.Floor = []float64{low, high}, &low
	panel.Layers = append(panel.Layers, s.plotActionShares(policy, low, high-low)...)
	return panel
}

// plotActionShares stacks the shares of runs under each action beneath floor, the last action lowest.
func (s Simulation) plotActionShares(policy int, floor, axisSpan float64) (layers []Layer) {
	const gap, height = 0.04, 0.16 // of axisSpan
	bottom := slices.Repeat([]float64{floor - (gap+height)*axisSpan}, len(s.Times))
	addBand := func(action int, top []float64) {
		actions := s.subject.Epidemic.Actions
		band := Line{Name: Humanize(actions[action]), X: s.Times, Low: bottom, High: top, Solid: true}
		if band.Color = selectLevelColor(actions, action); !floats.EqualApprox(bottom, top, roundingError*axisSpan) {
			layers = append(layers, band)
		}
		bottom = top
	}
	for i, q := range slices.Backward(s.Recorded) {
		if q.Action != "" {
			top := floats.AddScaledTo(make([]float64, len(bottom)), bottom, height*axisSpan, s.Curves[policy][i].Mean)
			addBand(slices.Index(s.subject.Epidemic.Actions, q.Action), top)
		}
	}
	if s.hasActionShares() {
		addBand(0, slices.Repeat([]float64{floor - gap*axisSpan}, len(bottom)))
	}
	slices.Reverse(layers)
	return layers
}
