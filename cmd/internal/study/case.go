// Package study runs all that a command needs, such as a solve, its comparisons and its trajectories,
// within one time budget. It returns plain data, which package view labels and rounds.
package study

import (
	"cmp"
	"slices"

	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
)

// A Case is a loaded model and the problem posed on it.
type Case struct {
	Name string // as the user gave it
	*modelspec.Input
	Problem solver.Problem
	// Measures are a spec's measures or a table's further columns, in the model's order.
	Measures []population.Measure
}

// NewCase poses the problem that the model's own files state.
func NewCase(name string, in *modelspec.Input) Case {
	c := Case{Name: name, Input: in, Problem: in.Problem()}
	if c.IsSpec() {
		c.Measures = in.Epidemic.Measures
		return c
	}
	for _, column := range in.Model.Measures {
		c.Measures = append(c.Measures, population.Measure{Name: column, Kind: population.Total})
	}
	return c
}

// IsSpec reports whether the case has an Epidemic.
func (c Case) IsSpec() bool { return c.Problem.Kind() != solver.TableKind }

// HasStates reports whether the case has a Model.
func (c Case) HasStates() bool { return c.Problem.Kind() != solver.SimulatedKind }

// withHorizonOf returns the case with the horizon and the objective that an evaluation used.
func (c Case) withHorizonOf(e *solver.Evaluation) Case {
	c.Problem.Duration, c.Problem.Objective = cmp.Or(e.Duration, float64(e.Horizon)), e.Goal
	return c
}

// OutcomeCount is the number of training outcomes.
func (c Case) OutcomeCount() int { return c.Problem.NumOutcomes() }

// HeldOutCount is the number of held-out outcomes that were loaded.
func (c Case) HeldOutCount() int {
	if c.Test != nil {
		return len(c.Test.Outcomes)
	} else if !c.HasHeldOut() {
		return 0
	}
	outcomes, _ := c.Epidemic.HeldOut() // their evaluation reports any error
	return len(outcomes)
}

// HasHeldOut reports whether results have figures on held-out outcomes.
func (c Case) HasHeldOut() bool {
	return c.Test != nil || !c.HasStates() && c.Epidemic.HeldOut != nil
}

// HasDraws reports whether any outcome is a random draw of a spec's parameters.
func (c Case) HasDraws() bool {
	return c.IsSpec() && slices.ContainsFunc(c.Epidemic.Outcomes, func(o population.Outcome) bool { return o.Drawn })
}

// IsRectangular reports whether nature chooses among several outcomes independently in each state.
func (c Case) IsRectangular() bool {
	return c.Problem.Objective == solver.RectangularObjective && c.OutcomeCount() > 1
}

// IsAmbiguous reports whether the probabilities are intervals or have an L1 budget.
func (c Case) IsAmbiguous() bool { return c.HasStates() && c.Model.Ambiguous() }

// ReturnSense is the sense of the returns.
func (c Case) ReturnSense() mdp.Sense {
	if c.HasStates() {
		return c.Model.Sense
	}
	return mdp.Minimize
}

// Sense is the sense of the objective.
func (c Case) Sense() mdp.Sense {
	if c.Problem.Objective == solver.Regret {
		return mdp.Minimize
	}
	return c.ReturnSense()
}

// ObjectiveValue is the part of a return that the objective is a function of.
func ObjectiveValue(r solver.Return) float64 {
	if r.Regret != nil {
		return *r.Regret
	}
	return r.Return
}
