package view

import (
	"cmp"
	"slices"
	"sort"

	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// addTradeOffSection adds the candidates that a reader might take in place of the chosen one.
func (s Solution) addTradeOffSection(d *Document) {
	explored := s.Exploration.Value
	if explored == nil && s.Exploration.Err == nil {
		return
	}
	d.AddHeading("The trade-off")
	if d.addOmission(s.Exploration.Err); explored == nil {
		return
	}
	precision := ""
	if !s.HasStates() {
		precision = "These figures are from fewer runs than those above, the same for all candidates."
	}
	if s.IsSpec() && len(s.Measures) > 0 {
		d.AddFigure(Figure{{s.plotCandidates(explored)}},
			"Each dot is a candidate. On the line, none of those tried is lower on both axes.", precision)
	}
	var objectives []float64 // all panels share their scale
	for _, profile := range explored.Profiles {
		for _, trial := range profile {
			objectives = append(objectives, trial.Objective)
		}
	}
	var panels []Panel
	for _, t := range s.Chosen.Rule.Thresholds {
		line := Line{Pen: SelectPen(0)}
		for _, trial := range explored.Profiles[t.Name] {
			line.X, line.Y = append(line.X, trial.Thresholds[t.Name]), append(line.Y, trial.Objective)
		}
		if line.X != nil {
			chosen := markChosen(explored.Chosen.Thresholds[t.Name], explored.Chosen.Objective)
			panels = append(panels, Panel{
				X:      Axis{Label: "threshold " + t.Name, Pad: true},
				Y:      Axis{Label: s.appendCostUnit("objective"), Pad: true, Include: objectives},
				Layers: []Layer{line, Dots{Color: Blue, X: line.X, Y: line.Y}, chosen},
			})
		}
	}
	if panels != nil {
		d.AddFigure(Figure{panels}, "The objective as each threshold moves while the others stay ("+
			s.describeDirection()+").", "Where the line is flat, a rounder number costs little.")
	}
}

func markChosen(x, y float64) Dots {
	return Dots{Color: Vermillion, X: []float64{x}, Y: []float64{y}, Labels: []string{"chosen"}}
}

// plotCandidates plots a probability against the time under an action, where the spec measures those.
// Otherwise it takes the first measures, or the objective.
func (s Solution) plotCandidates(explored *rule.Exploration) Panel {
	const objective = -1 // in place of the index of a measure
	measures := s.Measures
	yIndex := max(0, slices.IndexFunc(measures, func(m population.Measure) bool { return m.Kind == population.Ever }))
	isOther := func(m population.Measure) bool { return m.Name != measures[yIndex].Name }
	isOtherTotal := func(m population.Measure) bool { return m.Kind == population.Total && isOther(m) }
	xIndex := slices.IndexFunc(measures, isOtherTotal)
	if xIndex == objective {
		xIndex = slices.IndexFunc(measures, isOther)
	}
	newAxis := func(index int) Axis {
		if index == objective {
			return Axis{Label: s.appendCostUnit("objective"), Pad: true}
		} else if measures[index].Kind == population.Ever {
			return Axis{Label: "chance of " + Humanize(measures[index].Name), Percent: true, Pad: true}
		}
		return Axis{Label: Humanize(measures[index].Name), Pad: true}
	}
	locate := func(t rule.Trial) (x, y float64) {
		if xIndex == objective {
			return t.Objective, t.Measures[yIndex]
		}
		return t.Measures[xIndex], t.Measures[yIndex]
	}
	byPosition := func(a, b rule.Trial) int {
		ax, ay := locate(a)
		bx, by := locate(b)
		return cmp.Or(cmp.Compare(ax, bx), cmp.Compare(ay, by))
	}
	all, pareto := Dots{Color: Silver}, Line{Pen: SelectPen(0), Thin: true}
	for _, trial := range slices.SortedFunc(slices.Values(explored.All), byPosition) {
		x, y := locate(trial)
		if all.X, all.Y = append(all.X, x), append(all.Y, y); pareto.Y == nil || y < pareto.Y[len(pareto.Y)-1] {
			pareto.X, pareto.Y = append(pareto.X, x), append(pareto.Y, y)
		}
	}
	if chosenX, _ := locate(explored.Chosen); len(pareto.X) > 1 { // distant candidates would compress the front
		count := sort.SearchFloat64s(all.X, 2*max(chosenX, pareto.X[len(pareto.X)-1])-pareto.X[0])
		all.X, all.Y = all.X[:count], all.Y[:count]
	}
	layers := []Layer{all, pareto, Dots{Color: Blue, X: pareto.X, Y: pareto.Y}, markChosen(locate(explored.Chosen))}
	return Panel{X: newAxis(xIndex), Y: newAxis(yIndex), Layers: layers}
}
