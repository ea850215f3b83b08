package study

import (
	"context"
	"math"
	"slices"

	"robustmdp/solver"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// A Solution is a solved case, with what a reader would compare it with.
type Solution struct {
	Case   Case
	Result *solver.Result
	Chosen solver.Rival // the result's policy and figures
	solver.Rivals
	// FreeAction is the action in force at the start if it has no cost, and otherwise empty.
	FreeAction string

	Trajectories Section[Simulation]
	Exploration  Section[rule.Exploration]
	Information  Section[solver.Information]
}

// Solve finds the best policy, and then computes what the request's detail needs.
func Solve(ctx context.Context, r Request) (*Solution, error) {
	sections, cancel := r.newSectionContext(ctx)
	defer cancel()
	result, err := solver.Solve(ctx, r.Problem, r.Options)
	if err != nil {
		return nil, err
	}
	s := &Solution{Case: r.withHorizonOf(result.Evaluation()), Result: result, Chosen: newRival("", result)}
	s.Information.Value = result.Information
	if r.Detail >= Comparisons {
		r.beginPhase("evaluating other policies")
		s.Rivals = solver.FindRivals(sections, r.Problem, r.Options, result)
		if s.Constant != nil && r.isFreeAction(s.Constant[0].Name) {
			s.FreeAction = s.Constant[0].Name
		}
	}
	if r.Detail < Report {
		return s, nil
	}
	r.beginPhase("computing the report")
	s.Trajectories = s.Case.simulateForReport(sections, r.Options, s.Chosen.Policy)
	if result.Choice != nil && result.Synthesis != nil { // its thresholds have no candidates to explore
		return s, nil
	}
	if s.Chosen.Rule != nil && result.Rules > 1 {
		s.Exploration = newSection(solver.Explore(sections, s.Case.Problem, r.Options, result))
	}
	if result.Information == nil && s.Case.IsSpec() && len(s.Case.Epidemic.Assumed) > 0 && !s.Case.IsRectangular() {
		s.Information = newSection(solver.Inform(sections, s.Case.Problem, r.Options, result))
	}
	return s, nil
}

// newRival returns a result's policy with its figures.
func newRival(name string, r *solver.Result) solver.Rival {
	rival := solver.Rival{Policy: r.ChosenPolicy(), Evaluation: r.Evaluation()}
	rival.Name, rival.Test = name, r.Test
	return rival
}

// NeutralPolicy returns the result for λ = 0 as a policy with its figures. Neutral must not be nil.
func (s *Solution) NeutralPolicy() solver.Rival { return newRival("", s.Neutral) }

// isFreeAction reports whether an action's cost is 0 in every outcome while the whole population is in the
// first compartment that is not infected. A cost that reads anything else, such as the time, is not free.
func (c Case) isFreeAction(name string) bool {
	m := c.Epidemic
	action, healthy := slices.Index(m.Actions, name), 0
	for slices.Contains(m.Infected, healthy) {
		healthy++
	}
	cost := population.Meaning{Kind: population.Expression, Formula: m.Cost}
	return !slices.ContainsFunc(m.Outcomes, func(outcome population.Outcome) bool {
		return m.Evaluate(cost, func(_ string, leaf population.Meaning) float64 {
			switch leaf.Kind {
			case population.People:
				if leaf.Index == healthy || leaf.Index == population.NoCell {
					return float64(m.Population)
				}
				return 0
			case population.Constant, population.Number, population.Size, population.Under:
				return m.Fixed(leaf, &outcome, action)
			}
			return math.NaN()
		}) != 0
	})
}
