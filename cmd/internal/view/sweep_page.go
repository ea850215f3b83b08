package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"robustmdp/cmd/internal/study"
	"robustmdp/solver"
	"robustmdp/solver/rule"
)

const lambdaLabel = "λ: the weight of the bad cases"

// A sweepPage has a sweep's cells in order, and how far each policy is from the least cautious.
type sweepPage struct {
	Sweep
	sorted      []solver.Cell // by α, then λ
	base        string        // the least cautious policy's name
	changeNoun  string
	changeCount map[string]int // by policy name: the states or thresholds in which it differs from base
}

// Page is the result for a decision maker.
func (s Sweep) Page() *Document {
	d := s.NewPage("What caution costs in")
	if s.IsSpec() {
		d.Title = "What caution costs," + s.audience
	}
	if len(s.Cells) == 0 {
		d.AddText("No attitude to risk was solved.")
	} else {
		s.newSweepPage().addSections(d)
	}
	s.AddModelSection(d)
	return d
}

func listThresholds(cell solver.Cell) []rule.Threshold {
	if cell.Choice == nil {
		return nil
	}
	return cell.Rule.Thresholds
}

func (s Sweep) newSweepPage() sweepPage {
	base := s.Extremes[0].Cell
	p := sweepPage{Sweep: s, base: base.PolicyName, changeNoun: "state", changeCount: map[string]int{}}
	p.sorted = slices.SortedStableFunc(slices.Values(s.Cells), func(a, b solver.Cell) int {
		return cmp.Or(cmp.Compare(a.Alpha, b.Alpha), cmp.Compare(a.Lambda, b.Lambda))
	})
	for _, cell := range s.listDistinctPolicies() {
		count := 0
		if s.isOverRules() {
			p.changeNoun = "threshold"
			for name, x := range cell.Thresholds {
				if x != base.Thresholds[name] {
					count++
				}
			}
		} else {
			count = len(s.findFirstDisagreements(base.Plan, cell.Plan))
		}
		p.changeCount[cell.PolicyName] = count
	}
	return p
}

func (p sweepPage) addSections(d *Document) {
	d.Add(Block{Lead: fmt.Sprintf("Each policy is chosen for its %s, by a mix of the mean and the bad cases; %s. "+
		"λ is the weight of the bad cases, which are the worst 1 − α of the %ss. Caution rises with both.",
		p.totalLabel(), p.describeDirection(), p.OutcomeNoun)})
	notice := &Notice{IsGood: p.DescribeIncomplete() == "", Label: p.describeStatuses() + "."}
	if !notice.IsGood {
		notice.Text = "An asterisk marks each."
	}
	if d.Add(Block{Notice: notice}); p.IsRectangular() {
		d.AddText(p.describeRectangular())
	}
	if p.addRanges(d); !p.isOverRules() {
		d.AddNote("Two policies have the same figures if they differ only in states that neither reaches.")
	}
	p.addChoices(d)

	d.AddHeading("Where the policy changes")
	if p.IsFrontier {
		d.AddFigure(Figure{{p.plotPieces()}},
			"Each dot is a λ from which another policy takes over. Letters name the policies.")
	} else {
		d.AddFigure(Figure{{p.plotHeatMap()}}, "Each cell is an attitude to risk. The darker, the more "+p.changeNoun+
			"s differ from the least cautious policy.", "Where there is room, letters name the policies.")
	}
	d.AddHeading("The mean against the bad cases")
	d.AddFigure(p.plotTradeOffs(),
		"Each mark is a policy. Moving along the line gives up mean to do better in the bad "+
			"cases; on both axes, "+p.describeDirection()+".")

	least, most := p.Extremes[0], p.Extremes[1]
	if least.Name != most.Name {
		d.AddHeading("The least and the most cautious policy")
		d.AddTextf("%s is chosen for %s. %s is chosen for %s.",
			least.Name, p.DescribeCriterion(least.Criterion), most.Name, p.DescribeCriterion(most.Criterion))
		p.addContrast(d, least.Rival, most.Rival)
	} else if p.HasStates() {
		p.addPolicySection(d, least.Plan, nil)
	}
	p.addReturnsSection(d, "policy "+most.Cell.PolicyName, most.Evaluation)
	addTrajectories(d, "What may happen", p.Trajectories)
}

func labelCell(c solver.Cell) string {
	if !IsComplete(c.Result) {
		return c.PolicyName + "*"
	}
	return c.PolicyName
}

// addRanges adds a row for each range of λ over which the policy stays the same.
func (p sweepPage) addRanges(d *Document) {
	cells, showsHeldOut := p.sorted, haveHeldOut(p.sorted)
	changes := capitalize(p.changeNoun) + "s changed from " + p.base
	header := []string{"α", "λ", "Policy", changes, "Mean", "CVaR", "VaR", "Worst"}
	if showsHeldOut {
		header = append(header, "Held-out mean", "Held-out CVaR")
	}
	var rows [][]any
	for i := 0; i < len(cells); i++ {
		c := cells[i]
		for i+1 < len(cells) && cells[i+1].Alpha == c.Alpha && labelCell(cells[i+1]) == labelCell(c) {
			i++
		}
		lambdas, end := FormatNumber(c.Lambda), cells[i].Lambda
		if p.IsFrontier {
			end = study.PieceEnd(cells, i)
		}
		if end > c.Lambda {
			lambdas += " to " + FormatNumber(end)
		}
		format := newFigureFormatter(c.Evaluation())
		row := []any{c.Alpha, Numeral(lambdas), labelCell(c), p.changeCount[c.PolicyName]}
		if row = append(row, format(c.Mean), format(c.CVaR), format(c.VaR), format(c.Worst)); showsHeldOut {
			row = append(row, format(c.Test.Mean), format(c.Test.CVaR))
		}
		rows = append(rows, row)
	}
	d.AddTable(header, rows)
}

// listDistinctValues returns the distinct values of a field in rising order, and the same as text.
func listDistinctValues(cells []solver.Cell, field func(solver.Cell) float64) (values []float64, names []string) {
	for _, cell := range cells {
		values = append(values, field(cell))
	}
	slices.Sort(values)
	values = slices.Compact(values)
	for _, x := range values {
		names = append(names, FormatNumber(x))
	}
	return values, names
}

func selectAlpha(c solver.Cell) float64 { return c.Alpha }

func (p sweepPage) plotHeatMap() Panel {
	const maxShades = 6
	lambdas, lambdaNames := listDistinctValues(p.sorted, func(c solver.Cell) float64 { return c.Lambda })
	alphas, alphaNames := listDistinctValues(p.sorted, selectAlpha)
	size := len(lambdas) * len(alphas)
	grid := Grid{Columns: len(lambdas), Cells: slices.Repeat([]int32{Blank}, size), Labels: make([]string, size)}

	counts := slices.Compact(slices.Sorted(maps.Values(p.changeCount)))[1:] // the first is the base's 0
	bins := slices.Collect(slices.Chunk(counts, len(counts)/maxShades+1))
	grid.Classes = []Class{{"policy " + p.base, selectShade(0, 1)}}
	for i, bin := range bins {
		name := Pluralize(bin[len(bin)-1], p.changeNoun) + " changed"
		if len(bin) > 1 {
			name = FormatCount(bin[0]) + " to " + name
		}
		grid.Classes = append(grid.Classes, Class{name, selectShade(i+1, len(bins)+1)})
	}
	for _, c := range p.sorted {
		index := sort.SearchFloat64s(alphas, c.Alpha)*len(lambdas) + sort.SearchFloat64s(lambdas, c.Lambda)
		bin := slices.IndexFunc(bins, func(bin []int) bool { return slices.Contains(bin, p.changeCount[c.PolicyName]) })
		grid.Cells[index], grid.Labels[index] = int32(1+bin), labelCell(c)
	}
	return Panel{
		X:      Axis{Label: lambdaLabel, Names: lambdaNames},
		Y:      Axis{Label: "α: how rare the bad cases are", Names: alphaNames},
		Layers: []Layer{grid},
	}
}

// plotPieces plots how far the best policy is from the first, at every λ.
func (p sweepPage) plotPieces() Panel {
	line, dots := Line{Pen: SelectPen(0)}, Dots{Color: Blue}
	for i, c := range p.sorted {
		count := float64(p.changeCount[c.PolicyName])
		line.X, line.Y = append(line.X, c.Lambda, study.PieceEnd(p.sorted, i)), append(line.Y, count, count)
		dots.X, dots.Y, dots.Labels = append(dots.X, c.Lambda), append(dots.Y, count), append(dots.Labels, labelCell(c))
	}
	return Panel{
		X:      Axis{Label: lambdaLabel},
		Y:      Axis{Label: p.changeNoun + "s changed from policy " + p.base, Integer: true, Pad: true},
		Layers: []Layer{line, dots},
	}
}

// plotTradeOffs plots the mean against the CVaR for a few values of α, and under that the same policies
// on the held-out outcomes.
func (p sweepPage) plotTradeOffs() Figure {
	alphas, _ := listDistinctValues(p.sorted, selectAlpha)
	if len(alphas) > 1 && alphas[0] == 0 {
		alphas = alphas[1:] // there the CVaR is the mean
	}
	if n := len(alphas); n > maxPanelsPerRow {
		alphas = []float64{alphas[0], alphas[n/2], alphas[n-1]}
	}
	var training, heldOut []Panel
	for _, alpha := range alphas {
		cells := slices.DeleteFunc(slices.Clone(p.sorted), func(c solver.Cell) bool { return c.Alpha != alpha })
		cells = slices.CompactFunc(cells, func(a, b solver.Cell) bool { return a.PolicyName == b.PolicyName })
		title := "α = " + FormatNumber(alpha)
		if training = append(training, p.plotTradeOff(cells, title, 0, selectTraining)); haveHeldOut(cells) {
			heldOut = append(heldOut, p.plotTradeOff(cells, title+", held-out "+p.OutcomeNoun+"s", 1, selectHeldOut))
		}
	}
	if len(alphas) == 1 || heldOut == nil {
		return Figure{append(training, heldOut...)}
	}
	return Figure{training, heldOut}
}

func (p sweepPage) plotTradeOff(cells []solver.Cell, title string, pen int, summary summarySelector) Panel {
	dots := Dots{Color: SelectPen(pen).Color}
	for _, c := range cells {
		dots.X, dots.Y = append(dots.X, summary(c).Mean), append(dots.Y, summary(c).CVaR)
		dots.Labels = append(dots.Labels, labelCell(c))
	}
	return Panel{
		Title:  title,
		X:      Axis{Label: "mean " + p.totalLabel(), Pad: true},
		Y:      Axis{Label: "the bad cases (CVaR)", Pad: true},
		Layers: []Layer{Line{Pen: SelectPen(pen), X: dots.X, Y: dots.Y, Thin: true}, dots},
	}
}
