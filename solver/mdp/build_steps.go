package mdp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"robustmdp/internal/ids"
)

// readSteps finds the step of each action.
func (a *assembly) readSteps() {
	for _, id := range a.model.Actions.IDs {
		text, _, stepped := strings.Cut(id, stepMark)
		step, err := strconv.ParseInt(text, 10, 32)
		if a.steps = append(a.steps, int32(step)); !stepped || err != nil || step < 0 || strconv.Itoa(int(step)) != text {
			a.fail(ErrStep, 0, "the step %.80q is not a whole number from 0 up", text)
			return
		}
	}
	for i, step := range slices.Compact(slices.Sorted(slices.Values(a.steps))) {
		if int(step) != i {
			a.fail(ErrStep, 0, "there are no transitions for step %d, though there are for step %d", i, step)
			return
		}
	}
}

func (a *assembly) stepOf(action int32) int32 {
	if a.steps == nil {
		return 0
	}
	return a.steps[action]
}

// layer gives each step states of its own: those that it has transitions from, and
// those that the step before leads to. Step 0 also has all the ends.
func (a *assembly) layer() {
	if a.steps == nil {
		return
	}
	flat, m := *a.model, a.model
	actions := a.splitActions()
	byStep, stateOf := make([][]int32, slices.Max(a.steps)+2), make([]int32, flat.NumPairs())
	for s := range flat.NumStates() {
		for pair, end := flat.Pairs(s); pair < end; pair++ {
			step := a.steps[flat.PairAction[pair]]
			byStep[step], stateOf[pair] = append(byStep[step], int32(pair)), int32(s)
		}
	}
	m.Original, m.States.IDs, m.FirstPair, m.PairAction, m.Stages = flat.States, nil, []int32{0}, make([]int32, 0, flat.NumPairs()), []int32{0}
	var entered, order []int32
	for s, end := range a.ends {
		if end {
			entered = append(entered, int32(s))
		}
	}
	place := slices.Repeat([]int32{-1}, flat.NumStates()) // the latest copy of each state
	for step, pairs := range byStep {
		for _, pair := range pairs {
			entered = append(entered, stateOf[pair])
		}
		slices.Sort(entered)
		slices.SortFunc(pairs, func(x, y int32) int {
			return cmp.Or(int(stateOf[x]-stateOf[y]), int(actions[flat.PairAction[x]]-actions[flat.PairAction[y]]))
		})
		rest := pairs
		for _, s := range slices.Compact(entered) {
			if (len(rest) == 0 || stateOf[rest[0]] != s) && !a.ends[s] && step < len(byStep)-1 {
				a.fail(ErrStep, a.entryAt(&flat, s, step-1), "state %.80q is entered at step %d, but has no transitions for step %d", flat.States.IDs[s], step-1, step)
			}
			for ; len(rest) > 0 && stateOf[rest[0]] == s; rest = rest[1:] {
				m.PairAction = append(m.PairAction, actions[flat.PairAction[rest[0]]])
			}
			place[s] = int32(len(m.States.IDs))
			m.States.IDs, m.FirstPair = append(m.States.IDs, flat.States.IDs[s]), append(m.FirstPair, int32(len(m.PairAction)))
		}
		m.Stages, entered = append(m.Stages, int32(len(m.States.IDs))), entered[:0]
		for w := range flat.Outcomes {
			o := &flat.Outcomes[w]
			if step == 0 && w > 0 { // it is about to be rewritten
				o.Next = slices.Clone(o.Next)
			}
			for i := 0; step > 0 && i < len(byStep[step-1]); i++ {
				next, _ := o.Arcs(int(byStep[step-1][i]))
				for k, t := range next {
					next[k] = place[t]
				}
			}
		}
		for w := range flat.Outcomes {
			for _, pair := range pairs {
				next, _ := flat.Outcomes[w].Arcs(int(pair))
				entered = append(entered, next...)
			}
			slices.Sort(entered)
			entered = slices.Compact(entered)
		}
		order = append(order, pairs...)
	}
	for w := range m.Outcomes {
		if m.Outcomes[w].reorder(order); w > 0 {
			m.Outcomes[w].share(&m.Outcomes[0])
		}
	}
	if like := a.Like; like != nil && len(a.faults) == 0 {
		if !slices.Equal(m.Stages, like.Stages) || !slices.Equal(m.States.IDs, like.States.IDs) || !slices.Equal(m.FirstPair, like.FirstPair) || !slices.Equal(m.PairAction, like.PairAction) || !slices.Equal(m.Actions.IDs, like.Actions.IDs) {
			a.fail(ErrUneven, 0, "at some step, these outcomes and the training ones differ in their states or actions")
		}
		m.Original, m.States, m.Actions = like.Original, like.States, like.Actions
	}
}

// splitActions gives the model its plain actions, and each action at a step the index of its own.
func (a *assembly) splitActions() []int32 {
	var plain ids.Set
	m, order := a.model, a.ActionOrder
	if a.Like != nil {
		order = a.Like.Actions.IDs
	}
	actions := make([]int32, len(m.Actions.IDs))
	for i, id := range m.Actions.IDs {
		_, own, _ := strings.Cut(id, stepMark)
		actions[i] = plain.Code(own)
	}
	numbering := ids.Merge([]*ids.Set{&plain}, order)
	m.Actions.IDs = numbering.Sort()
	for i, code := range actions {
		actions[i] = numbering.Index(0, code)
	}
	return actions
}

// entryAt gives a line that leads to a state at a step.
func (a *assembly) entryAt(flat *Model, state int32, step int) (line int) {
	if len(a.faults) < maxFaults {
		a.eachEntry(func(r *run, t int32, at int) {
			if t == state && line == 0 && int(a.steps[flat.PairAction[r.pair()]]) == step {
				line = at
			}
		})
	}
	return line
}

// reorder lists the pairs in another order.
func (o *Outcome) reorder(order []int32) {
	firstArc := o.FirstArc
	o.Next = gather(o.Next, firstArc, order)
	o.mapColumns(func(column []float64) []float64 { return gather(column, firstArc, order) })
	rewards := o.Reward
	o.FirstArc, o.Reward = make([]int32, len(order)+1), make([]float64, len(order))
	for i, pair := range order {
		o.FirstArc[i+1], o.Reward[i] = o.FirstArc[i]+firstArc[pair+1]-firstArc[pair], rewards[pair]
	}
}

func gather[T any](byArc []T, firstArc, order []int32) []T {
	gathered := make([]T, 0, len(byArc))
	for _, pair := range order {
		gathered = append(gathered, byArc[firstArc[pair]:firstArc[pair+1]]...)
	}
	return gathered
}
