package solver

import (
	"context"
	"errors"

	"robustmdp/internal/budget"
	"robustmdp/solver/internal/backend"
)

// Solve finds the best policy for a problem, with a bound on what any could earn.
//
// The time limit covers the whole call. When it passes or ctx ends, Solve
// returns the best policy so far, with a valid bound and no error.
func Solve(ctx context.Context, p Problem, o Options) (*Result, error) {
	request, err := backend.NewRequest(p, o)
	if err != nil {
		return nil, err
	}
	return solveRequest(ctx, request)
}

func solveRequest(ctx context.Context, request backend.Request) (*Result, error) {
	b, total := newBackend(request), budget.New(request.TimeLimit)
	limit := total
	if request.Information {
		limit.Limit = budget.SolveBeforeInformation.Of(total.Limit)
	}
	result, err := b.Solve(ctx, request.Risk, limit)
	if err != nil {
		return nil, err
	}
	if request.Information {
		ctx, cancel := total.WithAllowance(ctx)
		defer cancel()
		result.Information, err = computeInformation(ctx, b, request.Problem, result)
		if err != nil && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
			return nil, err
		}
		result.InformationTimedOut = err != nil
	}
	result.Seconds = total.Elapsed().Seconds()
	return result, nil
}
