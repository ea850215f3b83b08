package view

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"robustmdp/internal/stats"
	"robustmdp/solver/calibrate"
)

// A Calibration presents the result of calibrating a spec.
type Calibration struct {
	Subject
	Result     *calibrate.Calibration
	PriorDraws map[string][]float64 // by parameter; only the page needs them
}

// DescribeCalibrationProgress is the text of the progress bar.
func DescribeCalibrationProgress(p calibrate.Progress) string {
	text := FormatCount(p.FinishedParticles) + " particles"
	if p.ESS > 0 {
		text += fmt.Sprintf(", ESS %.0f", p.ESS)
	}
	return text
}

// Object is the JSON of the calibration.
func (v Calibration) Object(elapsed time.Duration) Object {
	return Object{Fields: struct {
		calibrate.Summary
		Seconds float64 `json:"seconds"`
	}{v.Result.Summary, elapsed.Seconds()}}
}

// ListWarnings says what is poorly resolved, and which observations the model predicts badly.
func (v Calibration) ListWarnings() (warnings []string) {
	const (
		minCoverage90   = 0.75
		minCoverageRows = 20
		falseAlarmRate  = 0.001 // that any row of a right model is as far out
	)
	c := v.Result
	unresolved := c.ListUnresolved()
	if !c.IsEvidenceResolved() {
		unresolved = append(unresolved, "the log evidence")
	}
	if len(unresolved) > 0 {
		warnings = append(warnings, fmt.Sprintf("Poorly resolved: %s. Results from this calibration understate the "+
			"uncertainty; raise --particles or --time-limit.", FormatList(unresolved)))
	}
	if c.IsPriorExhausted() {
		warnings = append(warnings, fmt.Sprintf("The data leaves about %.0f of the %s rows of outcomes.draws; "+
			"give more rows, or distributions.", c.ParameterSetCount, FormatCount(c.PriorRowCount)))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Observations)) {
		fit := c.Observations[name]
		if fit.RowCount >= minCoverageRows && fit.Coverage90 < minCoverage90 {
			warnings = append(warnings, fmt.Sprintf("The 90%% intervals of %s cover only %s of its rows; "+
				"raise its noise, or a random walk's sd.", name, FormatPercent(fit.Coverage90)))
		} else if worst := fit.Worst[0]; worst.TailProbability*float64(fit.RowCount) < falseAlarmRate {
			warnings = append(warnings, fmt.Sprintf("The model hardly explains %s of %s for %s; check that row.",
				name, FormatNumber(worst.Value), v.FormatEndTime(worst.Time)))
		}
	}
	return warnings
}

// Summary is the calibration for a terminal.
func (v Calibration) Summary() *Document { return v.describe(new(Document), false) }

// Page adds the charts of the fit, the priors and the random walks.
func (v Calibration) Page() *Document { return v.describe(NewPage("Calibration of "+v.Name), true) }

func (v Calibration) describe(d *Document, hasCharts bool) *Document {
	c := v.Result
	evidence := FormatNumber(c.LogEvidence) + " (its error is unknown)"
	if halfWidth := c.LogEvidenceError; halfWidth != nil {
		evidence = FormatRounded(c.LogEvidence, *halfWidth) + " ± " + FormatRounded(*halfWidth, *halfWidth)
	}
	var facts Facts
	facts.Addf("Calibrated", "%s, up to and including %s", v.Name, v.FormatEndTime(c.Until))
	facts.Addf("Status", "%s", c.Status)
	facts.Addf("Particles", "%s in %s; %s of them have descendants", FormatCount(c.ParticleCount),
		Pluralize(c.ReplicateCount, "replicate"), FormatCount(c.AncestorCount))
	facts.Addf("Log evidence", "%s", evidence)
	d.AddTable(nil, facts)
	for _, warning := range v.ListWarnings() {
		d.Add(Block{Notice: &Notice{Label: "Warning", Text: warning}})
	}

	d.AddHeading("Fit to the data")
	var rows [][]any
	for _, name := range slices.Sorted(maps.Keys(c.Observations)) {
		fit := c.Observations[name]
		worst := fit.Worst[0]
		rows = append(rows, []any{name, fit.RowCount,
			Numeral(FormatPercent(fit.Coverage50)), Numeral(FormatPercent(fit.Coverage90)),
			fmt.Sprintf("%s for %s, predicted %s to %s", FormatNumber(worst.Value), v.FormatEndTime(worst.Time),
				FormatBrief(worst.Q05), FormatBrief(worst.Q95))})
	}
	d.AddTable([]string{"Observation", "Rows", "In 50% interval", "In 90% interval", "Worst row"}, rows)
	if hasCharts {
		d.AddFigure(ArrangePanels(v.PlotFit(c)), FitCaption)
	}

	if len(c.Parameters) > 0 {
		d.AddHeading("Parameters")
		addMarginals(d, "Parameter", slices.Sorted(maps.Keys(c.Parameters)), c.Parameters)
	}
	if hasCharts && len(c.Parameters) > 0 {
		d.AddFigure(ArrangePanels(v.plotParameters()), "Each parameter before and after the data.")
	}
	if len(c.Scenarios) > 0 {
		rows = nil
		for _, name := range slices.Sorted(maps.Keys(c.Scenarios)) {
			rows = append(rows, []any{name, Numeral(FormatPercent(c.Scenarios[name]))})
		}
		d.AddTable([]string{"Scenario", "Probability"}, rows)
	}

	d.AddHeading("State at the end of " + v.FormatEndTime(c.Until))
	walkNames := slices.Sorted(maps.Keys(c.Walks))
	addMarginals(d, "State", slices.Concat(v.Epidemic.Compartments, walkNames), c.States)
	var panels []Panel
	for _, name := range walkNames {
		panels = append(panels, Panel{Title: Humanize(name), X: v.NewTimeAxis(), Layers: plotBands(c.Walks[name], 0)})
	}
	if hasCharts && len(panels) > 0 {
		d.AddFigure(ArrangePanels(panels),
			"Each random walk given all the data: the median, and 50% and 90% intervals.")
	}
	return d
}

func addMarginals(d *Document, noun string, names []string, marginals map[string]calibrate.Marginal) {
	var rows [][]any
	for _, name := range names {
		m := marginals[name]
		row := []any{name}
		for _, x := range []float64{m.Mean, m.SD, m.Q05, m.Q50, m.Q95} {
			row = append(row, Numeral(FormatRounded(x, m.SD)))
		}
		rHat := "unknown"
		if m.RHat != nil {
			rHat = fmt.Sprintf("%.2f", *m.RHat)
		}
		rows = append(rows, append(row, Numeral(FormatCount(int(m.ESS))), Numeral(rHat)))
	}
	d.AddTable([]string{noun, "Mean", "SD", "5%", "Median", "95%", "ESS", "R-hat"}, rows)
}

// FitCaption explains the panels of [Subject.PlotFit].
const FitCaption = "Dots are the data. The line and the bands are the median and the 50% and 90% intervals " +
	"that the model predicted for each report from the earlier ones."

// PlotFit returns a panel for each observation, with its data and one-step-ahead predictions.
func (s Subject) PlotFit(c *calibrate.Calibration) (panels []Panel) {
	shift := 0.0
	if s.hasDates() { // a period's date is that of its last day
		shift = -1
	}
	for _, name := range slices.Sorted(maps.Keys(c.Observations)) {
		data := Dots{Color: Ink, Small: true}
		var bands []calibrate.Band
		for _, row := range c.Observations[name].Rows {
			data.X, data.Y, bands = append(data.X, row.Time+shift), append(data.Y, row.Value), append(bands, row.Band)
		}
		panels = append(panels, Panel{
			Title: Humanize(name), X: s.NewTimeAxis(), Y: Axis{Include: []float64{0}},
			Layers: append(plotBands(bands, shift), data),
		})
	}
	return panels
}

func plotBands(bands []calibrate.Band, shift float64) []Layer {
	outer := Line{Pen: SelectPen(0), Thin: true}
	inner := outer
	for _, band := range bands {
		outer.X, outer.Y = append(outer.X, band.Time+shift), append(outer.Y, band.Q50)
		outer.Low, outer.High = append(outer.Low, band.Q05), append(outer.High, band.Q95)
		inner.Low, inner.High = append(inner.Low, band.Q25), append(inner.High, band.Q75)
	}
	inner.X, inner.Y = outer.X, outer.Y
	return []Layer{outer, inner}
}

func (v Calibration) plotParameters() (panels []Panel) {
	const maxPanels = 12
	posteriorDraws := v.Result.DrawParameters(calibrate.DrawCount)
	names := slices.Sorted(maps.Keys(posteriorDraws))
	for _, name := range names[:min(len(names), maxPanels)] {
		prior, posterior := plotDensity(v.PriorDraws[name]), plotDensity(posteriorDraws[name])
		prior.Name, prior.Pen, posterior.Name, posterior.Pen = "prior", SelectPen(1), "posterior", SelectPen(0)
		panels = append(panels, Panel{
			Title: Humanize(name), Y: Axis{Label: "relative density", Include: []float64{0}},
			Layers: []Layer{prior, posterior},
		})
	}
	return panels
}

// plotDensity returns a kernel density estimate, scaled to a maximum of 1.
func plotDensity(draws []float64) (line Line) {
	const pointCount, bandwidthShare, tail = 80, 0.05, 0.005
	ends := stats.ComputeQuantiles(draws, nil, tail, 1-tail)
	low, width := ends[0], ends[1]-ends[0]
	if width == 0 {
		return Line{X: ends, Y: []float64{0, 1}}
	}
	for i := range pointCount + 1 {
		x, density := low+width*float64(i)/pointCount, 0.0
		for _, draw := range draws {
			z := (x - draw) / (bandwidthShare * width)
			density += math.Exp(-z * z / 2)
		}
		line.X, line.Y = append(line.X, x), append(line.Y, density)
	}
	peak := slices.Max(line.Y)
	for i := range line.Y {
		line.Y[i] /= peak
	}
	return line
}
