package backend

import (
	"math"
	"slices"

	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
)

// selectOutcome gives the model in which the outcome with the given id is
// certain. Unless an outcome has that id, "mean" selects the weighted mean.
func selectOutcome(m *mdp.Model, id string) (*mdp.Model, error) {
	if w := slices.IndexFunc(m.Outcomes, func(o mdp.Outcome) bool { return o.ID == id }); w >= 0 {
		return m.Only(w), nil
	}
	if id == "mean" && m.Ambiguous() && len(m.Outcomes) > 1 {
		return nil, Invalidf("the mean of several outcomes has no intervals or L1 ball; give an outcome's id")
	}
	if id == "mean" {
		return m.Mean(), nil
	}
	return nil, newUnknownOutcomeError(id, m.Outcomes[0].ID, m.Outcomes[len(m.Outcomes)-1].ID)
}

// Only gives the problem in which one outcome, or "mean", is certain. The mean of a population with decisions
// has the means of its parameters.
func (p Problem) Only(id string) (_ Problem, err error) {
	if p.Model != nil {
		if p.Model, err = selectOutcome(p.Model, id); err != nil || p.Epidemic == nil {
			return p, err
		}
	}
	o, found := p.Epidemic.Outcome(id)
	if all := p.Epidemic.Outcomes; !found {
		return p, newUnknownOutcomeError(id, all[0].ID, all[len(all)-1].ID)
	} else if len(all) == 1 {
		o = all[0]
	}
	o.Weight, o.Drawn = 1, false
	p.Epidemic = p.Epidemic.With([]population.Outcome{o})
	p.Epidemic.Assumed = nil
	return p, nil
}

func newUnknownOutcomeError(id, first, last string) error {
	if id == "mean" {
		return Invalidf("the hidden states of a calibration have no mean outcome; give an id from %q to %q", first, last)
	}
	return Invalidf("the model has no outcome %q; give an id from %q to %q, or mean", id, first, last)
}

// NumOutcomes counts the outcomes, whether or not there is a table of states.
func (p Problem) NumOutcomes() int {
	if p.Model == nil {
		return len(p.Epidemic.Outcomes)
	}
	return len(p.Model.Outcomes)
}

// Discount is that of a step or, for a population with decisions, of a unit of time.
func (p Problem) Discount() float64 {
	if p.Average {
		return 1
	}
	if p.Model == nil {
		return math.Exp(-p.Epidemic.DiscountRate)
	}
	return p.Model.Discount
}

// Sense says whether the problem's figures are rewards or costs.
func (p Problem) Sense() mdp.Sense {
	if p.Model == nil {
		return mdp.Minimize
	}
	return p.Model.Sense
}

// A Kind says what a problem's model was made from, and so which backend solves it.
type Kind int

// The kinds.
const (
	TableKind     Kind = iota // a table of states: Model alone is set
	CompiledKind              // a population, compiled to a table of states: Model and Epidemic are set
	SimulatedKind             // a population with decisions: Epidemic alone is set
)

// Kind gives the problem's kind.
func (p Problem) Kind() Kind {
	switch {
	case p.Epidemic == nil:
		return TableKind
	case p.Epidemic.Simulated():
		return SimulatedKind
	}
	return CompiledKind
}
