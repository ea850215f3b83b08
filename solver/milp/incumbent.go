package milp

import (
	"context"
	"math"
	"slices"

	"robustmdp/internal/parallel"
	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// An incumbent is the best policy so far, by exact evaluation, with its bounds.
type incumbent struct {
	model   *mdp.Model
	measure *risk.Measure
	threads int

	policy    mdp.Policy
	objective float64
	violation float64 // of the constraints; a feasible policy is better than any other
	separate  float64 // the bound from solving each outcome alone
}

// newIncumbent finds a policy and a bound by dynamic programming, to return if
// HiGHS is stopped before it has its own. HiGHS never sees them.
func newIncumbent(ctx context.Context, m *mdp.Model, c risk.Criterion, settings mdp.Settings) (*incumbent, error) {
	alone, bounds := mdp.Settings{Gap: settings.Gap / 2}, make([]float64, len(m.Outcomes))
	err := parallel.Try(settings.Threads, len(bounds), func(w int) error {
		solution, _, err := dp.Solve(ctx, m.Only(w), alone)
		bounds[w] = solution.Bound
		return err
	})
	if err != nil {
		return nil, err
	}
	mean, _, err := dp.Solve(ctx, m.Mean(), alone)
	if err != nil {
		return nil, err
	}
	best := &incumbent{model: m, measure: c.Over(m.Weights()), threads: settings.Threads, violation: math.Inf(1)}
	best.separate, _ = best.measure.Mix(bounds)
	if err := best.offer(ctx, mean.Plan.Policy); err != nil {
		return nil, err
	}
	return best, best.offer(ctx, settings.Start)
}

// offer keeps a policy, if it is not nil and is at least as good.
func (in *incumbent) offer(ctx context.Context, policy mdp.Policy) error {
	if policy == nil || slices.Equal(policy, in.policy) {
		return nil
	}
	ctx, plan := context.WithoutCancel(ctx), mdp.Plan{Policy: policy}
	returns, err := in.model.Returns(ctx, plan, in.threads)
	if err != nil {
		return err
	}
	violation, err := in.model.ComputeViolation(ctx, plan, mdp.Horizon{}, in.threads)
	if err != nil {
		return err
	}
	objective, _ := in.measure.Mix(returns)
	if violation < in.violation || violation == in.violation && objective >= in.objective {
		in.policy, in.objective, in.violation = slices.Clone(policy), objective, violation
	}
	return nil
}

// bound is the better of a claimed bound and our own. A claim that a known
// policy beats is thrown away.
func (in *incumbent) bound(claim float64) float64 {
	if in.violation > 0 {
		return min(claim, in.separate)
	}
	if claim >= in.objective && claim < in.separate {
		return claim
	}
	return max(in.separate, in.objective)
}
