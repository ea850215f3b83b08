package view

import (
	"slices"
	"strconv"

	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

// A classification puts each state in a class, or leaves it blank.
type classification struct {
	classOf  []int32
	classes  []Class
	lastWins bool  // one state of a later class colours a cell that it shares
	tieClass int32 // agrees with any other
}

// classifyByAction classifies the states by a plan's first action. decisions, if not nil, add the ties.
func classifyByAction(m *mdp.Model, plan mdp.Plan, decisions []solver.Decision) classification {
	actionCount := len(m.Actions.IDs)
	c := classification{classOf: slices.Repeat([]int32{Blank}, m.NumStates()), tieClass: int32(actionCount)}
	for action := range actionCount {
		name := m.Actions.Name(action)
		if _, err := strconv.Atoi(name); err == nil {
			name = "action " + name
		}
		c.classes = append(c.classes, Class{name, selectShade(action, actionCount)})
	}
	mixedClass := c.tieClass + 1
	c.classes = append(c.classes, Class{"either (a tie)", Silver}, Class{"a mix of actions", Orange})
	for state := range c.classOf {
		for pair := range plan.Choices(m, 0, state) {
			if c.classOf[state] == Blank {
				c.classOf[state] = m.PairAction[pair]
			} else {
				c.classOf[state] = mixedClass
			}
		}
		if plan.Policy != nil && decisions != nil && len(decisions[state].Ties) > 0 {
			c.classOf[state] = c.tieClass
		}
	}
	return c
}

// countStates counts the states of each class: "open in 3 states, close in 1 state".
func (c classification) countStates() string {
	var parts []string
	for class, count := range (Grid{Cells: c.classOf, Classes: c.classes}).CountCells() {
		if count > 0 {
			parts = append(parts, c.classes[class].Name+" in "+Pluralize(count, "state"))
		}
	}
	return FormatList(parts)
}

// CountCells counts the cells of each class.
func (g Grid) CountCells() []int {
	counts := make([]int, len(g.Classes))
	for _, class := range g.Cells {
		if class != Blank {
			counts[class]++
		}
	}
	return counts
}

// hasStateMap reports whether the model's policies are drawn as maps.
func (s Subject) hasStateMap() bool {
	const maxPopulation = 4000 // a map has a cell for each pair of counts
	return s.IsSpec() && s.HasStates() && len(s.Epidemic.Compartments) > 1 && s.Epidemic.Population <= maxPopulation
}

// selectMapAxes returns the first compartment that is not infected, and the infected compartments.
func (s Subject) selectMapAxes() (x, y []int) {
	infected := s.Epidemic.Infected
	for c := range s.Epidemic.Compartments {
		if len(infected) > 0 && !slices.Contains(infected, c) {
			return []int{c}, infected
		}
	}
	return []int{0}, []int{1}
}

// plotStateMap plots a classification over two counts of an epidemic. A cell with states of several
// classes has a class of its own, unless the last wins.
func (s Subject) plotStateMap(title string, c classification) Panel {
	e := s.Epidemic
	xCompartments, yCompartments := s.selectMapAxes()
	xs, ys, side := e.People(xCompartments), e.People(yCompartments), e.Population+1
	cells, conflictClass := slices.Repeat([]int32{Blank}, side*side), int32(len(c.classes))
	classes := append(slices.Clip(c.classes), Class{"depends on the other counts", Vermillion})
	for state, class := range c.classOf {
		switch cell := &cells[int(ys[state])*side+int(xs[state])]; {
		case c.lastWins:
			*cell = max(*cell, class)
		case *cell == Blank || *cell == c.tieClass:
			*cell = class
		case class != *cell && class != c.tieClass:
			*cell = conflictClass
		}
	}
	return Panel{
		Title:  title,
		X:      Axis{Label: "people in " + e.Sum(xCompartments), Integer: true},
		Y:      Axis{Label: "people in " + e.Sum(yCompartments), Integer: true},
		Layers: []Layer{Grid{Columns: side, Cells: cells, Classes: classes}},
	}
}

func (s Subject) explainStateMap(plan mdp.Plan) []string {
	caption := []string{"Each cell is a state of the epidemic, coloured by the action to take in it."}
	if len(s.Epidemic.Compartments) > 3 || s.Epidemic.Stages != nil {
		caption[0] = "Each cell stands for all the states with those two counts, and is marked where they take " +
			"different actions. The CSV output has every state."
	}
	if s.Epidemic.Population >= MaxGridBlocks {
		caption = append(caption, "Neighbouring cells share a mark, which shows the rarest of their actions.")
	}
	if plan.Steps != nil {
		caption = append(caption, "The policy changes over time; this is how it starts.")
	}
	return caption
}

// plotPolicyMaps plots each policy and, if there are exactly two, where they differ.
func (s Subject) plotPolicyMaps(policies ...solver.Policy) (panels []Panel) {
	for _, policy := range policies {
		panels = append(panels, s.plotStateMap(policy.Name, classifyByAction(s.Model, policy.Plan, nil)))
	}
	if len(policies) != 2 {
		return panels
	}
	c := classification{classOf: make([]int32, s.Model.NumStates()), lastWins: true}
	c.classes = []Class{{"the same", Faint}, {"different", Vermillion}}
	for _, point := range s.findDisagreements(policies[0].Plan, policies[1].Plan) {
		c.classOf[point.state] = 1
	}
	return append(panels, s.plotStateMap("Where they differ", c))
}

// plotTimetable plots a plan with a horizon, by step and state.
func plotTimetable(m *mdp.Model, plan mdp.Plan) Panel {
	const maxCells = 4_000_000
	states, stepCount, rowOf := m.Distinct(), len(plan.Steps), map[string]int{}
	names := make([]string, min(len(states.IDs), max(1, maxCells/stepCount)))
	for row := range names {
		names[row], rowOf[states.IDs[row]] = states.Name(row), row
	}
	grid := Grid{Columns: stepCount, Classes: classifyByAction(m, plan, nil).classes}
	grid.Cells = slices.Repeat([]int32{Blank}, stepCount*len(names))
	for step, policy := range plan.Steps {
		for state, end := m.Stage(step); state < end; state++ {
			if row, isShown := rowOf[m.States.IDs[state]]; isShown && !m.Terminal(state) {
				grid.Cells[row*stepCount+step] = m.PairAction[policy[state]]
			}
		}
	}
	return Panel{X: Axis{Label: "step", Integer: true}, Y: Axis{Label: "state", Names: names}, Layers: []Layer{grid}}
}
