package space

import (
	"slices"

	"robustmdp/solver/mdp"
)

// Choices are the part of a model that the search has to decide. A column is a
// state that the start can reach and that has more than one undominated action;
// a row is one of those actions.
type Choices struct {
	Base   mdp.Policy // an undominated pair for every state
	Forced []int      // reachable states with one undominated action

	State    []int // of each column
	FirstRow []int // of each column, and one past the last
	Pair     []int // of each row
	Column   []int // of each row

	// RewardColumns come before the states' in a tableau: one, and with constraints one more
	// for the rewards and for each constraint.
	RewardColumns int
}

func newChoices(m *mdp.Model) *Choices {
	c := &Choices{Base: m.FirstActions(), FirstRow: []int{0}, RewardColumns: 1}
	if len(m.Constraints) > 0 {
		c.RewardColumns = 2 + len(m.Constraints)
	}
	reached := m.Reachable(nil)
	for s := range m.NumStates() {
		if !reached[s] || m.Terminal(s) {
			continue
		}
		first := len(c.Pair)
		c.Pair = appendUndominated(c.Pair, m, s)
		c.Base[s] = int32(c.Pair[first])
		if len(c.Pair) == first+1 {
			c.Pair, c.Forced = c.Pair[:first], append(c.Forced, s)
			continue
		}
		for range c.Pair[first:] {
			c.Column = append(c.Column, len(c.State))
		}
		c.State, c.FirstRow = append(c.State, s), append(c.FirstRow, len(c.Pair))
	}
	return c
}

// Rows counts the rows.
func (c *Choices) Rows() int { return len(c.Pair) }

// Columns counts the columns.
func (c *Choices) Columns() int { return len(c.State) }

// Policy turns a row for each column into a policy of the model.
func (c *Choices) Policy(rows []int) mdp.Policy {
	policy := slices.Clone(c.Base)
	for column, row := range rows {
		policy[c.State[column]] = int32(c.Pair[row])
	}
	return policy
}

// RowsOf is the inverse of Policy. A dominated action becomes the first of its column.
func (c *Choices) RowsOf(policy mdp.Policy) []int {
	rows := slices.Clone(c.FirstRow[:c.Columns()])
	for row, pair := range c.Pair {
		if column := c.Column[row]; int(policy[c.State[column]]) == pair {
			rows[column] = row
		}
	}
	return rows
}

// appendUndominated appends the pairs of a state that no other dominates. Of
// identical ones it keeps the first.
func appendUndominated(pairs []int, m *mdp.Model, state int) []int {
	start := len(pairs)
	for pair, end := m.Pairs(state); pair < end; pair++ {
		if slices.ContainsFunc(pairs[start:], func(kept int) bool { return dominates(m, kept, pair) }) {
			continue
		}
		kept := slices.DeleteFunc(pairs[start:], func(kept int) bool { return dominates(m, pair, kept) })
		pairs = append(pairs[:start+len(kept)], pair)
	}
	return pairs
}

// dominates reports whether, in every outcome, pair a moves as b does and pays as much or more,
// to the constraints too.
func dominates(m *mdp.Model, a, b int) bool {
	for w := range m.Outcomes {
		o := &m.Outcomes[w]
		nextA, probA := o.Arcs(a)
		nextB, probB := o.Arcs(b)
		if o.Reward[a] < o.Reward[b] || !slices.Equal(probA, probB) || !slices.Equal(nextA, nextB) {
			return false
		}
		for k := range m.Constraints {
			if o.ConstraintRewards[k][a] < o.ConstraintRewards[k][b] {
				return false
			}
		}
	}
	return true
}
