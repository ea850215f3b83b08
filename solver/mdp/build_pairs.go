package mdp

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"robustmdp/internal/parallel"
)

func (a *assembly) allRuns() iter.Seq[*run] {
	return func(yield func(*run) bool) {
		for _, c := range a.chunks {
			for i := range c.runs {
				if c.runs[i].outcome != dropped && !yield(&c.runs[i]) {
					return
				}
			}
		}
	}
}

// runsWithLines yields each run with its first line.
func (a *assembly) runsWithLines(yield func(*run, int32) bool) {
	for _, c := range a.chunks {
		for r, line := range c.withLines {
			if r.outcome != dropped && !yield(r, line) {
				return
			}
		}
	}
}

// forbid drops, from all outcomes, each action that has an infinite loss in some state.
func (a *assembly) forbid() {
	if a.kinds&withInfinity == 0 {
		return
	}
	m, forbidden := a.model, map[[2]int32]bool{}
	for r, line := range a.runsWithLines {
		if reward := a.Sense.Signed(r.reward); math.IsInf(reward, 1) {
			a.fail(ErrValue, int(line), "state %.80q has an infinite gain; only a reward of -inf or a cost of inf has a meaning, which is to forbid the action", m.States.IDs[r.state])
		} else if math.IsInf(reward, -1) {
			forbidden[[2]int32{r.state, r.action}] = true
		}
	}
	stripped := map[[2]int32]int32{} // by state and step, a line that forbids an action
	place := func(r *run) [2]int32 { return [2]int32{r.state, a.stepOf(r.action)} }
	for r, line := range a.runsWithLines {
		if forbidden[[2]int32{r.state, r.action}] {
			r.outcome, stripped[place(r)] = dropped, line
		}
	}
	for r := range a.allRuns() {
		delete(stripped, place(r))
	}
	for _, at := range slices.SortedFunc(maps.Keys(stripped), func(x, y [2]int32) int { return slices.Compare(x[:], y[:]) }) {
		a.fail(ErrForbidden, int(stripped[at]), "every action of state %.80q is forbidden", m.States.IDs[at[0]])
	}
}

// findPairs lists each state's actions, and replaces each run's action by its pair.
func (a *assembly) findPairs() {
	m := a.model
	if a.like == nil {
		a.listPairs()
	} else if a.adoptPairs(); len(a.faults) > 0 {
		return
	}
	parallel.For(a.threads(), len(a.chunks), func(k int) {
		for i := range a.chunks[k].runs {
			r := &a.chunks[k].runs[i]
			r.action = int32(m.Pair(int(r.state), int(r.action)))
		}
	})
}

// Pair gives the pair of a state and an action, or [NoPair].
func (m *Model) Pair(state, action int) int {
	first, end := m.Pairs(state)
	if pair := first + action; pair < end && int(m.PairAction[pair]) == action {
		return pair
	}
	if i, ok := slices.BinarySearch(m.PairAction[first:end], int32(action)); ok {
		return first + i
	}
	return NoPair
}

// listPairs sorts the runs' actions by state, by counting, and drops repeats.
func (a *assembly) listPairs() {
	m, states := a.model, len(a.model.States.IDs)
	ends := make([]int32, states+1)
	for r := range a.allRuns() {
		ends[r.state+1]++
	}
	accumulate(ends)
	actions := make([]int32, a.runs)
	for r := range a.allRuns() {
		actions[ends[r.state]] = r.action
		ends[r.state]++
	}
	m.FirstPair = ends                          // each is overwritten once it has been read
	seenIn := make([]int32, len(m.Actions.IDs)) // 1 + the last state to have the action
	pairs, start := actions[:0], int32(0)
	for s := range int32(states) {
		first, end := len(pairs), ends[s]
		for _, action := range actions[start:end] {
			if seenIn[action] != s+1 {
				seenIn[action], pairs = s+1, append(pairs, action)
			}
		}
		slices.Sort(pairs[first:])
		m.FirstPair[s], start = int32(first), end
	}
	m.FirstPair[states], m.PairAction = int32(len(pairs)), pairs
	if len(pairs) < len(actions) {
		m.PairAction = slices.Clone(pairs)
	}
}

func accumulate(counts []int32) {
	for i := 1; i < len(counts); i++ {
		counts[i] += counts[i-1]
	}
}

// adoptPairs takes the pairs of Like, and reports transitions that it lacks.
func (a *assembly) adoptPairs() {
	m, like := a.model, a.like
	reported := map[[2]int32]bool{}
	for r, line := range a.runsWithLines {
		if int(r.state) < like.NumStates() && like.Pair(int(r.state), int(r.action)) != NoPair {
			continue
		}
		if key := [2]int32{r.state, r.action}; !reported[key] && len(reported) < maxFaults {
			reported[key] = true
			a.fail(ErrUneven, int(line), "state %.80q, action %.80q is not in the training outcomes", m.States.IDs[r.state], m.Actions.IDs[r.action])
		}
	}
	if len(a.faults) == 0 && len(m.States.IDs) > like.NumStates() {
		extra := like.NumStates()
		a.fail(ErrUneven, a.entries()[extra].line, "state %.80q is not in the training outcomes", m.States.IDs[extra])
	}
	m.States, m.Actions, m.FirstPair, m.PairAction = like.States, like.Actions, like.FirstPair, like.PairAction
}

// placeRuns counts the arcs of each pair in each outcome, and so finds where
// each run belongs, and which pairs an outcome lacks.
func (a *assembly) placeRuns() {
	m, pairs := a.model, a.model.NumPairs()
	runs := make([]int, len(m.Outcomes))
	for r := range a.allRuns() {
		runs[r.outcome]++
	}
	// An outcome with too few runs is at fault for sure. Only the first such gets
	// an array, or a wrong column could ask for outcomes × pairs of memory.
	firstShort := slices.IndexFunc(runs, func(n int) bool { return n < pairs })
	for w := range m.Outcomes {
		if runs[w] >= pairs || w == firstShort {
			m.Outcomes[w].FirstArc = make([]int32, pairs+1)
		}
	}
	for r := range a.allRuns() {
		if counts := m.Outcomes[r.outcome].FirstArc; counts != nil {
			r.state = counts[r.pair()+1] // the offset
			counts[r.pair()+1] += r.count
		}
	}
	for w := range m.Outcomes {
		if counts := m.Outcomes[w].FirstArc; counts != nil {
			for pair, count := range counts[1:] {
				if count == 0 && len(a.faults) < maxFaults {
					a.failUneven(w, pair)
				}
			}
			accumulate(counts)
		}
	}
}

func (a *assembly) failUneven(w, pair int) {
	m := a.model
	var witness *run
	var first int32
	for r, line := range a.runsWithLines {
		if int(r.pair()) == pair && (witness == nil || line < first) {
			witness, first = r, line
		}
	}
	holder := "the training outcomes have"
	if witness != nil {
		holder = fmt.Sprintf("outcome %.80q has", m.Outcomes[witness.outcome].ID)
	}
	a.fail(ErrUneven, int(first), "outcome %.80q lacks %s, which %s", m.Outcomes[w].ID, m.describePair(pair), holder)
}

func (m *Model) describePair(pair int) string {
	after, _ := slices.BinarySearch(m.FirstPair, int32(pair+1))
	action := m.Actions.IDs[m.PairAction[pair]]
	if step, own, stepped := strings.Cut(action, stepMark); stepped {
		return fmt.Sprintf("state %.80q, action %.80q at step %s", m.States.IDs[after-1], own, step)
	}
	return fmt.Sprintf("state %.80q, action %.80q", m.States.IDs[after-1], action)
}
