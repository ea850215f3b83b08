package view

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"robustmdp/cmd/internal/study"
	"robustmdp/solver"
	"robustmdp/solver/risk"
)

// A Sweep is the view of a sweep or a frontier.
type Sweep struct {
	Subject
	*study.Sweep
}

// NewSweep returns the view of a sweep or a frontier.
func NewSweep(s *study.Sweep) Sweep {
	for _, cell := range s.Cells {
		SetRemarks(cell.Result)
	}
	return Sweep{NewSubject(s.Case), s}
}

type summarySelector func(solver.Cell) risk.Summary

func selectTraining(c solver.Cell) risk.Summary { return c.Summary }

func selectHeldOut(c solver.Cell) risk.Summary { return *c.Test }

func haveHeldOut(cells []solver.Cell) bool {
	return !slices.ContainsFunc(cells, func(c solver.Cell) bool { return c.Test == nil })
}

// isOverRules reports whether the cells are candidates of a rule, and not tables.
func (s Sweep) isOverRules() bool { return s.Cells[0].Choice != nil }

// Summary is the result for a terminal.
func (s Sweep) Summary() *Document {
	d := new(Document)
	if len(s.Cells) == 0 {
		d.AddText("This shard has no cells: there are more shards than cells.")
		return d
	}
	tail := s.nameTail()
	if s.IsFrontier {
		tail = s.describeCVaR(s.Cells[0].Alpha)
	}
	facts := s.DescribeProblem()
	facts.Addf("Goal", "%s", s.describeGoalOf("(1 - lambda) * mean + lambda * "+tail))
	facts.Addf("Result", "%s", s.describeStatuses())
	d.AddTable(nil, facts)
	if s.addCells(d, selectTraining, s.DescribeIncomplete() != ""); haveHeldOut(s.Cells) {
		d.AddHeading("The same policies on the " + Pluralize(s.HeldOutCount(), "held-out "+s.OutcomeNoun))
		s.addCells(d, selectHeldOut, false)
	}
	d.AddTextf("CVaR is the average of the worst 1 - alpha of the %ss, and VaR is where those begin.", s.OutcomeNoun)
	if s.IsRectangular() {
		d.AddText(s.describeRectangular(),
			"The other figures, and all held-out ones, are over whole "+s.OutcomeNoun+"s.")
	}
	if s.addChoices(d); !s.isOverRules() {
		s.addSweepDifferences(d)
	}
	return d
}

// addChoices adds a row for each distinct policy with its thresholds and its measures, if there are any.
func (s Sweep) addChoices(d *Document) {
	first := s.Cells[0]
	if !s.isOverRules() && s.Measures == nil {
		return
	}
	var header []string
	var rows [][]any
	for _, cell := range s.listDistinctPolicies() {
		row := []any{cell.PolicyName}
		header = []string{"policy"}
		for _, t := range listThresholds(cell) {
			header, row = append(header, t.Name), append(row, t.Candidates[0])
		}
		for _, m := range s.Measures {
			mean := s.formatMeasure(m.Kind, cell.Measures[m.Name]).mean
			header, row = append(header, Humanize(m.Name)), append(row, Numeral(mean))
		}
		rows = append(rows, row)
	}
	d.AddTable(header, rows)
	var key []string
	if s.isOverRules() {
		key = append([]string{"Policy " + first.PolicyName + " is:"}, s.describeRule(first.Rule)...)
	}
	if first.MeasuredOver > 0 && first.Measures != nil {
		key = append(key, "Measures are means "+s.describeMeasuredSpan(first.MeasuredOver)+".")
	}
	d.AddNote(key...)
}

func (s Sweep) cellNoun() string {
	if s.IsFrontier {
		return "piece"
	}
	return "cell"
}

func (s Sweep) describeStatuses() string {
	counts := Pluralize(len(s.Cells), s.cellNoun()) + " with " +
		Pluralize(len(s.listDistinctPolicies()), "distinct policy")
	if !slices.ContainsFunc(s.Cells, func(c solver.Cell) bool { return c.Status != solver.Sampled }) {
		return counts + ", each " + DescribeStatus(s.Cells[0].Result)
	} else if incomplete := s.DescribeIncomplete(); incomplete != "" {
		return counts + "; " + incomplete
	}
	return counts + ", all proven best"
}

// DescribeIncomplete says how many cells are not proven best. It is empty if all are.
func (s Sweep) DescribeIncomplete() string {
	count := 0
	for _, cell := range s.Cells {
		if !IsComplete(cell.Result) {
			count++
		}
	}
	if count == 0 {
		return ""
	}
	status, consequence := "not proven best", ""
	if !s.HasStates() || s.Cells[0].Limits != nil {
		status = "infeasible, undecided or cut short"
	}
	if s.IsFrontier {
		consequence = ", so pieces may be missing"
	}
	return fmt.Sprintf("%s: %s of %s%s", status, FormatCount(count), Pluralize(len(s.Cells), s.cellNoun()), consequence)
}

func (s Sweep) addCells(d *Document, selectSummary summarySelector, showsStatus bool) {
	largest := 0.0
	for _, cell := range s.Cells {
		largest = max(largest, math.Abs(selectSummary(cell).Mean), math.Abs(selectSummary(cell).Worst))
	}
	format, isGrid := newAlignedFormatter(largest), !s.IsFrontier
	formatBreakpoint := func(lambda float64) string { return strconv.FormatFloat(lambda, 'g', 8, 64) }
	header := []string{
		"alpha", "lambda", "from lambda", "to", "policy",
		"objective", "mean", "CVaR", "VaR", "worst", "status", "gap",
	}
	isShown := []bool{
		isGrid, isGrid, !isGrid, !isGrid, true,
		isGrid, true, true, true, true, showsStatus, showsStatus && s.Cells[0].Bounded(),
	}
	rows := make([][]any, len(s.Cells))
	for i, c := range s.Cells {
		if c.Errors != nil {
			format = newFigureFormatter(c.Evaluation())
		}
		f, from, to := selectSummary(c), formatBreakpoint(c.Lambda), formatBreakpoint(study.PieceEnd(s.Cells, i))
		var gap any // nil is an empty cell
		if c.Bounded() {
			gap = Numeral(FormatPercent(c.Gap))
		}
		rows[i] = filterColumns([]any{
			fmt.Sprint(c.Alpha), fmt.Sprint(c.Lambda), from, to, c.PolicyName,
			format(f.Objective), format(f.Mean), format(f.CVaR), format(f.VaR), format(f.Worst),
			c.Status, gap,
		}, isShown)
	}
	d.AddTable(filterColumns(header, isShown), rows)
}

// listDistinctPolicies returns the first cell with each distinct policy.
func (s Sweep) listDistinctPolicies() (first []solver.Cell) {
	seen := map[string]bool{}
	for _, cell := range s.Cells {
		if !seen[cell.PolicyName] {
			seen[cell.PolicyName], first = true, append(first, cell)
		}
	}
	return first
}
