package view

import (
	"cmp"
	"fmt"
	"slices"

	"robustmdp/cmd/internal/study"
	"robustmdp/solver"
)

// findWorstOutcomes returns the indexes of the n worst outcomes that have weight, the worst first.
func (s Subject) findWorstOutcomes(returns []solver.Return, n int) []int {
	var indexes []int
	for w, r := range returns {
		if r.Weight > 0 {
			indexes = append(indexes, w)
		}
	}
	reward := func(w int) float64 { return s.Sense().Signed(study.ObjectiveValue(returns[w])) }
	slices.SortStableFunc(indexes, func(v, w int) int { return cmp.Compare(reward(v), reward(w)) })
	return indexes[:min(n, len(indexes))]
}

// buildStaircase lays the outcomes side by side from worst to best. The step of outcome w is as wide as
// its weight and as high as height(w).
func (s Subject) buildStaircase(returns []solver.Return, height func(w int) float64) (x, y []float64) {
	left := 0.0
	for _, w := range s.findWorstOutcomes(returns, len(returns)) {
		x, y = append(x, left, left+returns[w].Weight), append(y, height(w), height(w))
		left += returns[w].Weight
	}
	return x, y
}

func (s Subject) plotReturns(name string, penIndex int, returns []solver.Return) Line {
	x, y := s.buildStaircase(returns, func(w int) float64 { return study.ObjectiveValue(returns[w]) })
	return Line{Name: name, Pen: SelectPen(penIndex), X: x, Y: y}
}

func (s Subject) newRankAxis() Axis {
	return Axis{Label: s.OutcomeNoun + "s, from worst to best", Percent: true}
}

// addReturnsSection plots a policy's return in each outcome, with its risk figures marked.
func (s Subject) addReturnsSection(d *Document, policyName string, e *solver.Evaluation) {
	if s.OutcomeCount() == 1 {
		return
	}
	alpha, format := s.Problem.Risk.Alpha, newFigureFormatter(e)
	returns := s.plotReturns("each "+s.OutcomeNoun, 0, e.Returns)
	low, high := slices.Min(returns.Y), slices.Max(returns.Y)
	tail := Line{Name: s.describeTail(alpha), Color: Orange, X: []float64{0, 1 - alpha}}
	tail.Low, tail.High = []float64{low, low}, []float64{high, high}
	mark := func(name string, penIndex int, y float64) Line {
		name += " " + string(format(y))
		return Line{Name: name, Pen: SelectPen(penIndex), X: []float64{0, 1}, Y: []float64{y, y}}
	}
	layers := []Layer{tail, mark("CVaR", 1, e.CVaR), mark("VaR", 3, e.VaR), mark("mean", 2, e.Mean), returns}
	d.AddHeading("How " + policyName + " fares across the " + s.OutcomeNoun + "s")
	d.AddFigure(Figure{{{X: s.newRankAxis(), Y: Axis{Label: s.totalLabel(), Pad: true}, Layers: layers}}},
		fmt.Sprintf("Each step is one %[1]s, as wide as it is likely. Its height is the policy's expected %[2]s "+
			"if that %[1]s is the true one; %[3]s.", s.OutcomeNoun, s.totalLabel(), s.describeDirection()))
}

// plotGains plots what policy b gains over policy a in each outcome.
func (s Subject) plotGains(a, b solver.Rival) Panel {
	gain := func(w int) float64 { return s.ReturnSense().Signed(b.Returns[w].Return - a.Returns[w].Return) }
	x, gained := s.buildStaircase(a.Returns, func(w int) float64 { return max(gain(w), 0) })
	_, lost := s.buildStaircase(a.Returns, func(w int) float64 { return min(gain(w), 0) })
	zero := make([]float64, len(x))
	return Panel{X: s.newRankAxis(), Y: Axis{Label: "better (+) or worse (−) by", Pad: true}, Layers: []Layer{
		Line{Name: b.Name + " does better", Color: Blue, X: x, Low: zero, High: gained, Solid: true},
		Line{Name: b.Name + " does worse", Color: Orange, X: x, Low: lost, High: zero, Solid: true},
	}}
}

// addContrast compares a cautious policy b with a less cautious a, both scored at the problem's α.
func (s Subject) addContrast(d *Document, a, b solver.Rival) {
	format := newFigureFormatter(b.Evaluation)
	newRow := func(name string, before, after float64) []any {
		change := Numeral("the same")
		if gain := s.Sense().Signed(after - before); gain > 0 {
			change = format(gain) + " better"
		} else if gain < 0 {
			change = format(-gain) + " worse"
		}
		return []any{name, format(before), format(after), change}
	}
	d.AddTable([]string{"The " + s.totalLabel() + ", averaged over", a.Name, b.Name, "Change"}, [][]any{
		newRow(s.describeTail(0)+" (mean)", a.Mean, b.Mean),
		newRow(s.describeTail(s.Problem.Risk.Alpha)+" ("+s.nameTail()+")",
			s.selectTail(a.Summary), s.selectTail(b.Summary)),
		newRow(s.describeTail(1), a.Worst, b.Worst),
	})
	if b.Errors != nil {
		d.AddNote("Changes are computed before rounding.")
	}
	d.AddFigure(Figure{{s.plotGains(a, b)}}, fmt.Sprintf("What the change of policy gains or loses in each %[1]s. "+
		"The %[1]ss are ranked by how “%[2]s” fares in them.", s.OutcomeNoun, a.Name))
	if s.HasStates() {
		s.addPolicyDifferences(d, a.Policy, b.Policy)
	}
}
