package study

import (
	"context"

	"robustmdp/solver"
)

// An Evaluation is given policies and their figures.
type Evaluation struct {
	Case         Case
	Scored       []solver.Rival
	Trajectories Section[Simulation]
}

// Evaluate scores policies on common random numbers.
func Evaluate(ctx context.Context, r Request, policies []solver.Policy) (*Evaluation, error) {
	evaluations, err := solver.EvaluateAll(ctx, r.Problem, policies, r.Options)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{Case: r.withHorizonOf(evaluations[0])}
	for i, policy := range policies {
		e.Scored = append(e.Scored, solver.Rival{Policy: policy, Evaluation: evaluations[i]})
	}
	if r.Detail == Report {
		r.beginPhase("computing the report")
		e.Trajectories = e.Case.simulateForReport(ctx, r.Options, policies...)
	}
	return e, nil
}
