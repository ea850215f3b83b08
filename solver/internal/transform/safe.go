package transform

import (
	"slices"

	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
)

// A Safe is a model without some actions that no good policy takes.
type Safe struct {
	*mdp.Model
	from *mdp.Model
}

// AvoidPenalties drops the actions that, in every outcome, lose more at once than any
// future could make up. Let low be the reward that each state can be sure of, and high
// the highest. Such an action is worth under r + γ·high/(1 − γ), and keeping to the
// sure ones at least low/(1 − γ), with both widened to 0 for the sake of an end.
func AvoidPenalties(m *mdp.Model) Safe {
	if m.Constraints != nil { // one may force such an action
		return Safe{m, m}
	}
	least, most := slices.Clone(m.Outcomes[0].Reward), slices.Clone(m.Outcomes[0].Reward)
	for _, o := range m.Outcomes {
		for pair, r := range o.Reward {
			least[pair], most[pair] = min(least[pair], r), max(most[pair], r)
		}
	}
	low, high, kept := 0.0, 0.0, make([]bool, len(most))
	for s := range m.NumStates() {
		if first, end := m.Pairs(s); first < end {
			low, high = min(low, slices.Max(least[first:end])), max(high, slices.Max(most[first:end]))
		}
	}
	for pair, r := range most {
		kept[pair] = !(r < (low-m.Discount*high)/(1-m.Discount))
	}
	return Safe{Restrict(m, kept), m}
}

// AvoidTraps drops, at discount 1, the actions that risk a trap: a state from which
// every policy loses for ever. Traps become terminal, and out of reach.
//
// It leaves a model as it is unless its traps are sure to be ruinous, and
// the start can avoid them. A method then reports the cycle that it cannot value.
func AvoidTraps(m *mdp.Model) Safe {
	if m.Discount < 1 || m.Ambiguous() || !m.SharesArcs() {
		return Safe{m, m}
	}
	kept := dp.Ending(m.Only(0))
	for w := range m.Outcomes[1:] {
		if slices.Contains(kept, false) && !slices.Equal(kept, dp.Ending(m.Only(1+w))) {
			return Safe{m, m}
		}
	}
	safe := Restrict(m, kept)
	for s := range m.NumStates() {
		first, end := m.Pairs(s)
		gains := func(o mdp.Outcome) bool { return slices.Max(o.Reward[first:end]) > 0 }
		if trap := safe.Terminal(s) && first < end; trap && (m.Initial[s] > 0 || slices.ContainsFunc(m.Outcomes, gains)) {
			return Safe{m, m}
		}
	}
	return Safe{safe, m}
}

// Policy gives the safe form of a policy, or nil for nil.
func (t Safe) Policy(policy mdp.Policy) mdp.Policy { return translate(policy, t.from, t.Model) }

// Original is the inverse of Policy. In a trap it takes the first action.
func (t Safe) Original(plan mdp.Plan) mdp.Plan {
	if plan.Mixed == nil || t.Model == t.from {
		plan.Policy = translate(plan.Policy, t.Model, t.from)
		return plan
	}
	mixed := make([]float64, t.from.NumPairs())
	for s := range t.NumStates() {
		for pair, share := range plan.Choices(t.Model, 0, s) {
			mixed[t.from.Pair(s, int(t.PairAction[pair]))] = share
		}
		if t.Terminal(s) && !t.from.Terminal(s) {
			mixed[t.from.FirstPair[s]] = 1
		}
	}
	return mdp.Plan{Mixed: mixed}
}

// translate keeps each state's action where the other model has it, and else takes the first.
func translate(policy mdp.Policy, from, to *mdp.Model) mdp.Policy {
	if policy == nil || from == to {
		return policy
	}
	other := to.FirstActions()
	for s, pair := range policy {
		if pair != mdp.NoPair {
			other[s] = max(other[s], int32(to.Pair(s, int(from.PairAction[pair]))))
		}
	}
	return other
}
