package solver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"robustmdp/internal/linear"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/exact"
	"robustmdp/solver/learn"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// Learn runs a study, and gives the result of its typical run beside the scores. The
// gap is at least the largest loss in any one state, as a share of the largest |Q*|:
// the start may hardly see a mistake, but a reader of the table does.
func Learn(ctx context.Context, study learn.Study, c risk.Criterion) (*Result, *learn.Report, error) {
	began := time.Now()
	m := study.Model
	if m != nil && (m.Stages != nil || m.Horizon > 0 || m.Final != nil || m.Ambiguous() || m.Limits != nil) {
		return nil, nil, backend.Invalidf("a learner finds one policy for all time from a plain model, " +
			"so it takes no steps, horizon, final values, limits, intervals or L1 budget")
	}
	scores, err := study.Run(ctx)
	if errors.Is(err, learn.ErrInvalid) {
		return nil, nil, backend.WrapInvalid(err)
	} else if err != nil {
		return nil, nil, err
	}
	run := scores.Runs[scores.Typical]
	request, err := backend.NewRequest(Problem{Model: study.Model, Risk: c}, Options{Threads: study.Threads})
	if err != nil {
		return nil, nil, err
	}
	r, err := exact.Certify(ctx, request, mdp.Plan{Policy: run.Policy}, scores.Return)
	if cycle, isUnbounded := errors.AsType[*mdp.UnboundedError](err); isUnbounded {
		return nil, nil, fmt.Errorf("after %d steps the learned policy is of no use: %w; take more steps", run.Steps, cycle)
	} else if err != nil {
		return nil, nil, err
	}
	if r.Status == Optimal && run.Mistakes > 0 {
		largest := linear.Largest(scores.Q)
		for s, pair := range run.Policy {
			if pair != mdp.NoPair {
				r.Gap = max(r.Gap, (scores.Q[scores.Optimal[s]]-scores.Q[pair])/largest)
			}
		}
		if r.Gap > DefaultGap {
			r.Status = Unproven
		}
	}
	r.Method, r.Seconds = Method(study.Options.Method), time.Since(began).Seconds()
	return r, scores, nil
}
