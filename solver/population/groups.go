package population

import (
	"slices"
	"strconv"
	"strings"
)

// NoGroup is the group of a formula that is evaluated for the whole population.
const NoGroup = -1

// Groups divide every compartment. The zero value is one group; [NewGroups] makes the others.
type Groups struct {
	Names    []string // with several axes, the labels joined by "/"
	Axes     []Axis
	Labels   [][]int // by group and axis: an index of Axis.Labels
	Matrices []Matrix

	// A table of groups gives these.
	File      string
	Sizes     []float64            // at time 0, in every outcome
	Constants map[string][]float64 // by name and group

	indexes    []int            // 0, 1, 2 and so on, for lists of groups that need no allocation
	selections map[string][]int // groups by name, label and axis=label; nil for an ambiguous label
}

// An Axis is one way to classify the groups, such as age.
type Axis struct {
	Name   string
	Labels []string
	// NewGroups sets these.
	Keys    []string // for each label, itself or, if another axis has it too, axis=label
	Members [][]int  // the groups with each label
}

// A Matrix gives the contacts of one member of the row's group or label with each column's.
type Matrix struct {
	Name string // empty for that of contacts(x)
	Axis int    // or NoAxis for a matrix over the groups
	Rows [][]Entry
}

// NoAxis is the axis of a matrix over the groups themselves.
const NoAxis = -1

// An Entry is a nonzero element of a row.
type Entry struct {
	Column int
	Value  float64
}

// NewGroups indexes groups by their labels, which are given by group and axis.
func NewGroups(axes []Axis, labels [][]int) Groups {
	g := Groups{Axes: axes, Labels: labels, selections: map[string][]int{}}
	axisCounts := map[string]int{}
	for a := range axes {
		axes[a].Members = make([][]int, len(axes[a].Labels))
		for _, label := range axes[a].Labels {
			axisCounts[label]++
		}
	}
	for group, own := range labels {
		parts := make([]string, len(own))
		for a, label := range own {
			parts[a] = axes[a].Labels[label]
			axes[a].Members[label] = append(axes[a].Members[label], group)
		}
		g.Names, g.indexes = append(g.Names, strings.Join(parts, "/")), append(g.indexes, group)
	}
	for group, name := range g.Names {
		g.selections[name] = g.indexes[group : group+1]
	}
	for a := range axes {
		axis := &axes[a]
		axis.Keys = slices.Clone(axis.Labels)
		for i, label := range axis.Labels {
			qualified := axis.Name + "=" + label
			g.selections[label], g.selections[qualified] = axis.Members[i], axis.Members[i]
			if axisCounts[label] > 1 {
				axis.Keys[i], g.selections[label] = qualified, nil
			}
		}
	}
	return g
}

// Count gives the number of groups, which is at least 1.
func (g *Groups) Count() int { return max(1, len(g.Names)) }

var onlyGroup = []int{0}

// list gives a list of one group, or nil for NoGroup. It always has the same address.
func (g *Groups) list(group int) []int {
	switch {
	case group == NoGroup:
		return nil
	case g.Names == nil:
		return onlyGroup
	}
	return g.indexes[group : group+1]
}

// Expand replaces nil by the list of all groups, which is read-only.
func (g *Groups) Expand(groups []int) []int {
	switch {
	case groups != nil:
		return groups
	case g.Names == nil:
		return onlyGroup
	}
	return g.indexes
}

// Select lists the groups that have all of some labels, in rising order. It is empty if there are none,
// or if a label is unknown or ambiguous. With a label for each axis, in order, none is ambiguous.
func (g *Groups) Select(labels ...string) (groups []int) {
	for i, label := range labels {
		members := g.selections[label]
		if members == nil && len(labels) == len(g.Axes) {
			members = g.selections[g.Axes[i].Name+"="+label]
		}
		if i == 0 {
			groups = members
			continue
		}
		groups = slices.DeleteFunc(slices.Clone(groups), func(group int) bool {
			_, isMember := slices.BinarySearch(members, group)
			return !isMember
		})
	}
	return groups
}

// FindMatrix gives the matrix with a name, or nil.
func (g *Groups) FindMatrix(name string) *Matrix {
	if i := slices.IndexFunc(g.Matrices, func(m Matrix) bool { return m.Name == name }); i >= 0 {
		return &g.Matrices[i]
	}
	return nil
}

// StageCount gives the number of stages of a compartment.
func (m *Model) StageCount(compartment int) int {
	if m.Stages == nil {
		return 1
	}
	return m.Stages[compartment]
}

// cellOffset counts the cells of a group that precede a compartment.
func (m *Model) cellOffset(compartment int) (offset int) {
	if m.Stages == nil {
		return compartment
	}
	for _, stageCount := range m.Stages[:compartment] {
		offset += stageCount
	}
	return offset
}

// CellsPerGroup counts the stages of all compartments. Cells are ordered by group, compartment and stage.
func (m *Model) CellsPerGroup() int { return m.cellOffset(len(m.Compartments)) }

// CellsOf lists the stages of a compartment in one group, or in all for NoGroup.
func (m *Model) CellsOf(compartment, group int) []int {
	return m.listCells(m.cellOffset(compartment), m.StageCount(compartment), m.Groups.list(group))
}

// listCells lists count cells from offset, in each of some groups.
func (m *Model) listCells(offset, count int, groups []int) []int {
	groups = m.Groups.Expand(groups)
	cells, stride := make([]int, 0, len(groups)*count), m.CellsPerGroup()
	for _, group := range groups {
		for i := range count {
			cells = append(cells, group*stride+offset+i)
		}
	}
	return cells
}

// listCellNames names the cells of one group. The stages of E are E.1, E.2 and so on.
func (m *Model) listCellNames() (names []string) {
	for compartment, name := range m.Compartments {
		if m.StageCount(compartment) == 1 {
			names = append(names, name)
			continue
		}
		for stage := range m.StageCount(compartment) {
			names = append(names, name+"."+strconv.Itoa(stage+1))
		}
	}
	return names
}

// InitialCells gives a new slice of an outcome's people at time 0. They are in the first stages.
func (m *Model) InitialCells(o *Outcome) []float64 {
	cells, cell := make([]float64, m.Groups.Count()*m.CellsPerGroup()), 0
	for i, people := range o.Initial {
		cells[cell] = people
		cell += m.StageCount(i % len(m.Compartments))
	}
	return cells
}

// IsOpen reports whether people can enter or leave the population.
func (m *Model) IsOpen() bool {
	return slices.ContainsFunc(m.Transitions, func(t Transition) bool { return t.From == NoCell || t.To == NoCell }) ||
		slices.ContainsFunc(m.Events, func(e Event) bool { return e.From == NoCell || e.To == NoCell })
}

// hasVariableSizes reports whether the size of a group can change in a run.
func (m *Model) hasVariableSizes() bool {
	return m.IsOpen() || slices.ContainsFunc(m.Transitions, func(t Transition) bool { return t.ChangesGroup })
}
