package exact

import (
	"cmp"
	"math"
	"slices"

	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/mdp"
)

// A table holds the rows of a policy in the user's terms.
type table struct {
	model   *mdp.Model
	horizon mdp.Horizon
	isMixed bool

	rows    []backend.Decision
	margins []float64 // what the rows point to
	steps   []int     // likewise
	biases  []float64 // likewise
}

func (t *table) Resize(rows int) {
	t.rows, t.margins, t.steps = make([]backend.Decision, rows), make([]float64, rows), nil
	if t.horizon.IsAverage {
		t.biases = make([]float64, rows)
	}
	for step := range t.horizon.Steps {
		t.steps = append(t.steps, step)
	}
}

func (t *table) SetVisits(row int, share float64) { t.rows[row].Visits = share }

func (t *table) SetChoice(row int, c audit.Choice) {
	t.rows[row].State = c.State // first, since to read a fresh page and then write it takes two faults
	m, d := t.model, &t.rows[row]
	d.StateID, d.Value = m.States.IDs[c.State], m.Sense.Signed(c.Value)
	if t.biases != nil {
		t.biases[row], d.Bias = m.Sense.Signed(c.Bias/cmp.Or(m.Rate, 1)), &t.biases[row]
	}
	if m.States.Names != nil {
		d.StateName = m.States.Names[c.State]
	}
	if t.steps != nil {
		d.Step = &t.steps[c.Step]
	}
	if times := t.horizon.Times; times != nil {
		d.Time, d.Until = &times[c.Step], &times[c.Step+1]
	}
	if c.Pair == mdp.NoPair {
		return
	}
	action := m.PairAction[c.Pair]
	if d.ActionID = m.Actions.IDs[action]; m.Actions.Names != nil {
		d.ActionName = m.Actions.Names[action]
	}
	if t.isMixed {
		d.Probability = c.Probability
	}
	if math.Abs(c.Margin) <= math.MaxFloat64 {
		t.margins[row], d.Margin = c.Margin, &t.margins[row]
	}
	for _, pair := range c.Ties {
		d.Ties = append(d.Ties, m.Actions.IDs[m.PairAction[pair]])
	}
}

// getDecisions leaves out the state that stands for an end, which is not the user's.
func (t *table) getDecisions() []backend.Decision {
	if !slices.Contains(t.model.Distinct().IDs, mdp.End) {
		return t.rows
	}
	return slices.DeleteFunc(slices.Clone(t.rows), func(d backend.Decision) bool { return d.StateID == mdp.End })
}
