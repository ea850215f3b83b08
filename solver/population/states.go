package population

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"robustmdp/internal/fault"
)

// ErrNoState is wrapped by the error for counts that no state has.
var ErrNoState = errors.New("no state has")

// InfectionFree marks the states in which the infected compartments are empty.
func (m *Model) InfectionFree() []bool {
	free := make([]bool, len(m.Counts)/len(m.Compartments))
	for state, people := range m.People(m.Infected) {
		free[state] = people == 0
	}
	return free
}

// setCounts stores the states' counts by cell, and their totals by compartment.
func (m *Model) setCounts(cellCounts []int32) {
	if m.cellCounts, m.Counts = cellCounts, cellCounts; m.Stages == nil {
		return
	}
	m.Counts = nil
	for len(cellCounts) > 0 {
		for _, stageCount := range m.Stages {
			var total int32
			for _, count := range cellCounts[:stageCount] {
				total += count
			}
			m.Counts, cellCounts = append(m.Counts, total), cellCounts[stageCount:]
		}
	}
}

// ParseCounts reads a text such as E=0,I=0, and gives counts of cells. A compartment with
// stages has its people in the first, and E.2 names another stage.
func (m *Model) ParseCounts(text string) (cells, counts []int, err error) {
	cellNames := m.listCellNames()
	for part := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(part, "=")
		count, err := strconv.Atoi(strings.TrimSpace(number))
		if err != nil {
			return nil, nil, fmt.Errorf("%s is not a count such as I=0", fault.Quote(part))
		}
		name = strings.TrimSpace(name)
		if compartment := slices.Index(m.Compartments, name); compartment >= 0 {
			for _, cell := range m.CellsOf(compartment, NoGroup) {
				cells, counts, count = append(cells, cell), append(counts, count), 0
			}
		} else if cell := slices.Index(cellNames, name); cell >= 0 {
			cells, counts = append(cells, cell), append(counts, count)
		} else {
			return nil, nil, fmt.Errorf("unknown compartment %s; %s", fault.Quote(name),
				fault.Suggest(name, m.Compartments))
		}
	}
	return cells, counts, nil
}

// Mark marks the states that have the counts in such a text.
func (m *Model) Mark(marked []bool, text string) error {
	cells, counts, err := m.ParseCounts(text)
	if err != nil {
		return err
	}
	found, cellCount := false, m.CellsPerGroup()
	for s := range marked {
		state := m.cellCounts[s*cellCount:]
		if slices.EqualFunc(cells, counts, func(cell, count int) bool { return int(state[cell]) == count }) {
			marked[s], found = true, true
		}
	}
	if !found {
		return fmt.Errorf("%w %s", ErrNoState, fault.Quote(text))
	}
	return nil
}

// InState gives what a name stands for in a state of the compiled model.
func (m *Model) InState(meaning *Meaning, state int, o *Outcome, action int) float64 {
	switch meaning.Kind {
	case People:
		people, counts := 0.0, m.cellCounts[state*m.CellsPerGroup():]
		for _, cell := range meaning.Cells {
			people += float64(counts[cell])
		}
		return people
	case Expression, GroupSum:
		readLeaf := func(_ string, leaf Meaning) float64 { return m.InState(&leaf, state, o, action) }
		return m.Evaluate(*meaning, readLeaf)
	}
	return m.Fixed(*meaning, o, action)
}

// People gives, for each state, the number in some compartments.
func (m *Model) People(compartments []int) []float64 {
	n := len(m.Compartments)
	people := make([]float64, len(m.Counts)/n)
	for s := range people {
		for _, c := range compartments {
			people[s] += float64(m.Counts[s*n+c])
		}
	}
	return people
}

// Sum joins the names of compartments: "E+I".
func (m *Model) Sum(compartments []int) string {
	var names []string
	for _, c := range compartments {
		names = append(names, m.Compartments[c])
	}
	return strings.Join(names, "+")
}

// Move tells which compartments the person leaves and enters between two neighbouring states.
func (m *Model) Move(state, next int) (from, to int) {
	n := len(m.Compartments)
	for c := range n {
		if change := m.Counts[next*n+c] - m.Counts[state*n+c]; change < 0 {
			from = c
		} else if change > 0 {
			to = c
		}
	}
	return from, to
}
