package view

import (
	"fmt"
	"slices"
	"strings"
)

// A CharacterMap shows an SIR policy's first step with one character for each block of states.
type CharacterMap struct {
	Marks      [][]byte // by I, then S; a space where there is no state
	BlockSize  int      // values of S, and of I, in a block
	Population int
	Key        []string // lines
}

// The marks of a character map. Actions past the last mark share it.
const (
	actionMarks = ".#o*x%@&?"
	emptyMark   = ' '
	tieMark     = '='
	mixedMark   = '+'
)

func selectActionMark(action int) byte { return actionMarks[min(action, len(actionMarks)-1)] }

func (s Subject) isSIR() bool {
	return s.IsSpec() && len(s.Epidemic.Compartments) == 3 && s.Epidemic.Stages == nil &&
		slices.Contains(s.Epidemic.Compartments, "S") && slices.Contains(s.Epidemic.Compartments, "I")
}

func (t *policyTable) newCharacterMap() *CharacterMap {
	const maxSide = 36 // fits 80 columns
	e := t.Epidemic
	blockSize := e.Population/maxSide + 1
	side := e.Population/blockSize + 1
	marks := slices.Repeat([]byte{emptyMark}, side*side)
	susceptible, infected := slices.Index(e.Compartments, "S"), slices.Index(e.Compartments, "I")
	for i := range t.firstStep {
		d := &t.firstStep[i]
		mark, counts := selectActionMark(t.actionIndex[d.ActionID]), e.Counts[d.State*len(e.Compartments):]
		if d.Ties != nil {
			mark = tieMark
		}
		switch cell := &marks[int(counts[infected])/blockSize*side+int(counts[susceptible])/blockSize]; {
		case *cell == emptyMark || *cell == tieMark:
			*cell = mark
		case mark != *cell && mark != tieMark:
			*cell = mixedMark
		}
	}
	var legend []string
	for action := range t.Model.Actions.IDs {
		legend = append(legend, fmt.Sprintf("%c %s", selectActionMark(action), t.Model.Actions.Name(action)))
	}
	if slices.Contains(marks, tieMark) {
		legend = append(legend, string(tieMark)+" tie")
	}
	if slices.Contains(marks, mixedMark) {
		legend = append(legend, string(mixedMark)+" more than one action")
	}
	key := []string{strings.Join(legend, "   ")}
	if blockSize > 1 {
		key = append(key, fmt.Sprintf("Each mark stands for %[1]d values of S and %[1]d of I.", blockSize))
	}
	if t.hasSteps {
		key = append(key, "The map shows the first step.")
	}
	return &CharacterMap{slices.Collect(slices.Chunk(marks, side)), blockSize, e.Population, key}
}
