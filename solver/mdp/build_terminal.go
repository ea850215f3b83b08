package mdp

import (
	"fmt"
	"slices"
	"strings"

	"robustmdp/internal/ids"
)

// checkTerminal holds the states that have no transitions against those declared.
func (a *assembly) checkTerminal() {
	m := a.model
	if a.like != nil {
		return
	}
	undeclared := map[string]bool{}
	a.ends = make([]bool, m.NumStates())
	for s, id := range m.States.IDs {
		if a.ends[s] = m.Terminal(s); a.ends[s] {
			undeclared[id] = true
		} else if id == End {
			a.fail(ErrDeclared, 0, "the id %s is kept for the end of the process, but has transitions of its own", End)
		}
	}
	for _, id := range a.Terminal {
		switch {
		case undeclared[id] || len(a.faults) == maxFaults:
		case slices.Contains(m.States.IDs, id):
			a.fail(ErrDeclared, 0, "state %.80q is declared terminal, but has transitions of its own", id)
		default:
			a.fail(ErrDeclared, 0, "state %.80q is declared terminal, but is not in the model", id)
		}
	}
	for _, id := range append(slices.Clip(a.Terminal), End) {
		delete(undeclared, id)
	}
	if len(undeclared) > 0 && len(a.faults) == 0 {
		a.checkUndeclared(undeclared)
	}
}

// checkUndeclared refuses the undeclared ends that look like slips, or all of them
// where a slip would rewrite the policy.
func (a *assembly) checkUndeclared(undeclared map[string]bool) {
	m, entries := a.model, a.entries()
	var suspects []string
	for s, id := range m.States.IDs {
		if undeclared[id] && entries[s].rows > 0 {
			suspects = append(suspects, id)
		}
	}
	lookalikes, endingIsBest := ids.NewLookalikes(suspects), m.endingIsBest()
	for s, id := range m.States.IDs {
		if !m.Terminal(s) {
			lookalikes.Compare(id)
		}
	}
	for s, id := range m.States.IDs {
		entry, reason := entries[s], ""
		switch like := lookalikes.Of(id); {
		case !undeclared[id] || entry.rows == 0:
			continue
		case like != "":
			reason = fmt.Sprintf("but looks like state %.80q", like)
		case slices.Contains([]string{"na", "nan", "n/a", "#n/a", "<na>", "null"}, strings.ToLower(id)):
			reason = "and looks like a missing value"
		case !entry.early:
			a.ends[s] = false
			continue
		case endingIsBest:
			reason = "so it would end the process, which is the best that can happen where no step gains anything"
		case entry.rows == 1 && len(m.Outcomes) > 1:
			reason = "and only one row of one outcome enters it"
		default:
			a.Ends = append(a.Ends, id)
			continue
		}
		a.fail(ErrDeadEnd, entry.line, "state %.80q has no transitions of its own, %s", id, reason)
	}
}

// endingIsBest reports whether no step pays more than 0, and some pay less.
func (m *Model) endingIsBest() bool {
	loses := false
	for w := range m.Outcomes {
		rewards := m.Outcomes[w].ArcReward
		if rewards == nil {
			rewards = m.Outcomes[w].Reward
		}
		if slices.Max(rewards) > 0 {
			return false
		}
		loses = loses || slices.Min(rewards) < 0
	}
	return loses
}

// An entry is the transitions that lead to a state.
type entry struct {
	rows, line int  // the first
	early      bool // some are not of the last step
}

func (a *assembly) entries() []entry {
	entries, lastStep := make([]entry, len(a.model.States.IDs)), int32(-1)
	if a.steps != nil {
		lastStep = slices.Max(a.steps)
	}
	a.eachEntry(func(r *run, state int32, line int) {
		e := &entries[state]
		if e.rows++; e.rows == 1 || line < e.line {
			e.line = line
		}
		e.early = e.early || lastStep < 0 || a.steps[a.model.PairAction[r.pair()]] < lastStep
	})
	return entries
}

// eachEntry visits each transition that can happen, with the state that it leads to and its line.
func (a *assembly) eachEntry(visit func(r *run, state int32, line int)) {
	for _, c := range a.chunks {
		at := int32(0)
		for r, first := range c.withLines {
			for k := int32(0); k < r.count && r.outcome != dropped; k++ {
				if c.prob[at+k] > 0 || a.L1 > 0 {
					visit(r, c.next[at+k], int(lineAfter(first, k)))
				}
			}
			at += r.count
		}
	}
}
