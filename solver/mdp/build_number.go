package mdp

import (
	"slices"

	"robustmdp/internal/ids"
	"robustmdp/internal/parallel"
)

// number gives every id its final index, and rewrites the chunks to match.
func (a *assembly) number() {
	m, stateOrder, actionOrder := a.model, a.StateOrder, a.ActionOrder
	if a.Like != nil {
		stateOrder, actionOrder = a.Like.Distinct().IDs, a.Like.Actions.IDs
	}
	if a.kinds&withStep != 0 { // see layer
		actionOrder, a.like = nil, nil
	}
	states := a.merge(func(p *part) *ids.Set { return &p.states }, stateOrder)
	actions := a.merge(func(p *part) *ids.Set { return &p.actions }, actionOrder)
	outcomes := a.merge(func(p *part) *ids.Set { return &p.outcomes }, a.OutcomeOrder)
	if cause := pastLimit(states.Len(), actions.Len(), outcomes.Len()); cause != "" {
		a.fail(ErrLimit, 0, "%s", cause)
		return
	}
	m.States.IDs, m.Actions.IDs = states.Sort(), actions.Sort()
	outcomeIDs := outcomes.Sort()
	if a.kinds&withStep != 0 {
		a.readSteps()
	}
	if slices.Equal(outcomeIDs, []string{""}) {
		outcomeIDs[0] = "0"
	}
	m.Outcomes = make([]Outcome, len(outcomeIDs))
	for w, id := range outcomeIDs {
		m.Outcomes[w].ID = id
	}
	for i, p := range a.parts {
		parallel.For(a.threads(), len(p.chunks), func(k int) {
			c := p.chunks[k]
			for j := range c.runs {
				r := &c.runs[j]
				r.state, r.action, r.outcome = states.Index(i, r.state), actions.Index(i, r.action), outcomes.Index(i, r.outcome)
			}
			for j, next := range c.next {
				c.next[j] = states.Index(i, next)
			}
		})
	}
	a.parts = nil
}

func (a *assembly) merge(of func(*part) *ids.Set, first []string) *ids.Numbering {
	sets := make([]*ids.Set, len(a.parts))
	for i, p := range a.parts {
		sets[i] = of(p)
	}
	return ids.Merge(sets, first)
}
