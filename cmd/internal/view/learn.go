package view

import (
	"math"

	"robustmdp/solver"
	"robustmdp/solver/learn"
	"robustmdp/solver/mdp"
)

// A Learning is the view of a learned policy.
type Learning struct {
	Subject
	Result      *solver.Result
	Scores      *learn.Report
	IsAbsorbing []bool // by state; nil unless the learner has two stages
}

// MedianRun is the run with the median error.
func (l Learning) MedianRun() learn.Score { return l.Scores.Runs[l.Scores.Typical] }

// Summary is the result for a terminal.
func (l Learning) Summary() *Document {
	d, facts, run := new(Document), l.DescribeProblem(), l.MedianRun()
	facts.Addf("Learner", "%s, from %s", l.Result.Method, Pluralize(run.Steps, "sampled step"))
	if absorbing := l.listAbsorbingStates(); absorbing != nil {
		facts.Addf("Absorbing", "%s: %s", Pluralize(len(absorbing), "state"), FormatList(absorbing))
	}
	if len(l.Scores.Runs) > 1 {
		facts.Addf("Runs", "%d; the policy is that of the median run, --seed %d", len(l.Scores.Runs), run.Seed)
	}
	d.AddTable(nil, facts)
	l.addPolicyTable(d, l.Result.Policy)
	l.addScores(d)
	return d
}

func (l Learning) addScores(d *Document) {
	m, errors, losses, run := l.Model, l.Scores.Error, l.Scores.Loss, l.MedianRun()
	errorNote := "mean of |Q - Q*| / |Q*| over all pairs"
	if l.Scores.ZeroPairs > 0 {
		errorNote += ", less " + FormatCount(l.Scores.ZeroPairs) + " with Q* = 0"
	}
	best := FormatNumber(m.Sense.Signed(l.Scores.Return))
	mistakesNote := "states whose action is not a best one, of " + FormatCount(m.NumStates())
	unvisitedNote := "pairs never tried, of " + FormatCount(m.NumPairs())
	if run.Unvisited > 0 {
		var labels []string
		for _, pair := range l.listUnvisitedPairs() {
			labels = append(labels, pair.Action+" in "+pair.State)
		}
		unvisitedNote += ": " + FormatList(labels)
	}
	d.Add(Block{Cards: []Card{
		{"error", formatExact(errors.Median), errorNote},
		{"loss", formatExact(losses.Median), "exact shortfall from the best total " + m.Sense.Noun() + ", " + best},
		{"mistakes", Numeral(FormatCount(run.Mistakes)), mistakesNote},
		{"unvisited", Numeral(FormatCount(run.Unvisited)), unvisitedNote},
	}})
	if len(l.Scores.Runs) > 1 {
		d.AddTextf("Error and loss are medians. The middle half of the runs have errors from %.3g to %.3g, "+
			"and losses from %.3g to %.3g.", errors.Low, errors.High, losses.Low, losses.High)
	}
}

// A LearningCurve is a learner's error against its steps, as quartiles over its runs.
type LearningCurve struct{ Steps, Median, Low, High []float64 }

// NewLearningCurve collects the points of a study.
func NewLearningCurve(points []learn.Point) (c LearningCurve) {
	for _, point := range points {
		c.Steps, c.Median = append(c.Steps, float64(point.Steps)), append(c.Median, point.Error.Median)
		c.Low, c.High = append(c.Low, point.Error.Low), append(c.High, point.Error.High)
	}
	return c
}

// Plot plots the logarithm of the error.
func (c LearningCurve) Plot(name string, penIndex int) Line {
	log10 := func(errors []float64) (logs []float64) {
		for _, e := range errors {
			logs = append(logs, math.Log10(e))
		}
		return logs
	}
	return Line{Name: name, Pen: SelectPen(penIndex), X: c.Steps, Y: log10(c.Median), Low: log10(c.Low),
		High: log10(c.High)}
}

// NewLearningPanel holds the lines of learning curves.
func NewLearningPanel(title string, lines ...Layer) Panel {
	return Panel{
		Title: title, Layers: lines,
		X: Axis{Label: "sampled steps", Include: []float64{0}, Integer: true},
		Y: Axis{Label: "log10 of the mean relative error", Pad: true},
	}
}

// Page has the error and the loss, the learning curve, and the learned policy beside the best.
func (l Learning) Page() *Document {
	scores, d := l.Scores, l.NewPage("Learning a policy for")
	run, runs := l.MedianRun(), Pluralize(len(scores.Runs), "run")
	d.Add(Block{Lead: "The learner (" + string(l.Result.Method) + ") saw " + Pluralize(run.Steps, "sampled step") +
		", and never the probabilities. It is measured against the exact solution, which is chosen to " +
		l.describeGoal() + "."})
	l.addScores(d)
	spread := ""
	if len(scores.Runs) > 1 {
		d.AddText("The policy is that of the run with the median error.")
		spread = "The line is the median of " + runs + ", and the band is the middle half of the runs."
	}
	d.AddHeading("How the error fell")
	d.AddFigure(Figure{{NewLearningPanel("", NewLearningCurve(scores.Curve).Plot("", 0))}},
		"At 0 the values are wrong by 100% on average, at −1 by 10%, and at −2 by 1%.", spread)
	if !l.hasStateMap() {
		l.addPolicySection(d, l.Result.Plan, nil)
	}
	d.AddHeading("The learned policy beside the best")
	best := solver.Policy{Name: "Best", Plan: mdp.Plan{Policy: scores.Optimal}}
	l.addPolicyDifferences(d, best, solver.Policy{Name: "Learned", Plan: l.Result.Plan})
	d.AddText("Where two actions are equally good, a difference costs nothing.")
	l.AddModelSection(d)
	return d
}
