package posterior

import (
	"cmp"
	"slices"

	"robustmdp/solver/mdp"
)

// maxUntried bounds the list of untried actions, which grows with states ×
// actions where each state has actions of its own.
const maxUntried = 100_000

// A Shortfall is a state and an action with thin or no data.
type Shortfall struct {
	StateID  string  `json:"idstate"`
	ActionID string  `json:"idaction"`
	Count    float64 `json:"count"`
	// NextStates counts those seen or listed. With 1 the draws all agree, however
	// thin the data; with 0 the model does not offer the action in this state.
	NextStates int `json:"next_states"`
}

// Coverage says where the data are thin or absent.
type Coverage struct {
	// Thin lists the pairs of the model that were seldom or never tried, the
	// thinnest first.
	Thin []Shortfall `json:"thin"`
	// Untried lists the actions that a state lacks but others have, up to
	// 100,000 of the UntriedTotal.
	Untried      []Shortfall `json:"untried"`
	UntriedTotal int         `json:"untried_total"`
}

// Coverage reports the pairs that were tried fewer than enough times.
func (p *Posterior) Coverage(enough float64) Coverage {
	m, c := p.Mean, Coverage{Thin: []Shortfall{}, Untried: []Shortfall{}}
	for s, id := range m.States.IDs {
		first, end := m.Pairs(s)
		if first == end {
			continue
		}
		for pair := first; pair < end; pair++ {
			if next, _ := m.Outcomes[0].Arcs(pair); p.Observed[pair] < enough {
				c.Thin = append(c.Thin, Shortfall{id, m.Actions.IDs[m.PairAction[pair]], p.Observed[pair], len(next)})
			}
		}
		c.UntriedTotal += len(m.Actions.IDs) - (end - first)
		for a := 0; a < len(m.Actions.IDs) && len(c.Untried) < maxUntried; a++ {
			if m.Pair(s, a) == mdp.NoPair {
				c.Untried = append(c.Untried, Shortfall{StateID: id, ActionID: m.Actions.IDs[a]})
			}
		}
	}
	slices.SortStableFunc(c.Thin, func(a, b Shortfall) int { return cmp.Compare(a.Count, b.Count) })
	return c
}
