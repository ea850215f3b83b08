package exact

import (
	"context"
	"fmt"
	"math"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/mdp"
)

// shareTolerance is how far from 1 a state's action probabilities may sum.
const shareTolerance = 1e-9

// fitStarts turns all the policies to start from into plans for a horizon.
func fitStarts(ctx context.Context, r backend.Request, h mdp.Horizon) (plans []mdp.Plan, err error) {
	starts := slices.Clone(r.Starts)
	if r.Start != nil {
		starts = append(starts, backend.Policy{Plan: mdp.Plan{Policy: r.Start}})
	}
	for _, start := range starts {
		plan, err := start.Table(ctx, r.Model, r.Epidemic)
		if err != nil {
			return nil, backend.WrapInvalidInput(err)
		}
		if plan.Steps != nil && h.Steps == 0 {
			const cause = "the policy to start from has steps, and the problem has no horizon"
			return nil, backend.Refusef(fault.NeedsHorizon, "give its horizon", cause)
		}
		if err := fitPlan(r.Model, h, &plan); err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// fitPlan validates a plan, and cuts one in continuous time to the horizon.
func fitPlan(m *mdp.Model, h mdp.Horizon, plan *mdp.Plan) error {
	switch isStationary, isMixed, hasSteps := plan.Policy != nil, plan.Mixed != nil, plan.Steps != nil; {
	case isStationary && !isMixed && !hasSteps:
		return validatePolicy(m, plan.Policy, -1)
	case isMixed && !isStationary && !hasSteps:
		return validateMixed(m, plan.Mixed)
	case len(plan.Steps) == 0 || isStationary || isMixed:
		return backend.Invalidf("a plan must have exactly one of Policy, Mixed and Steps")
	}
	if err := fitSteps(m, h, plan); err != nil {
		return err
	}
	for step, policy := range plan.Steps {
		if err := validatePolicy(m, policy, step); err != nil {
			return fmt.Errorf("step %d: %w", step, err)
		}
	}
	return nil
}

// validatePolicy checks the states of a step, or all for a step of −1.
func validatePolicy(m *mdp.Model, policy mdp.Policy, step int) error {
	if len(policy) != m.NumStates() {
		return backend.Invalidf("the policy covers %d states, but the model has %d", len(policy), m.NumStates())
	}
	first, end := 0, len(policy)
	if step >= 0 {
		first, end = m.Stage(step)
	}
	for s := first; s < end; s++ {
		pair := policy[s]
		isOwn := m.FirstPair[s] <= pair && pair < m.FirstPair[s+1]
		if !isOwn && (pair != mdp.NoPair || !m.Terminal(s)) {
			return backend.Invalidf("in state %q the policy takes none of that state's actions", m.States.IDs[s])
		}
	}
	return nil
}

func validateMixed(m *mdp.Model, shares []float64) error {
	if len(shares) != m.NumPairs() {
		return backend.Invalidf("the policy covers %d pairs, but the model has %d", len(shares), m.NumPairs())
	}
	for s := range m.NumStates() {
		sum, lowest := 0.0, 0.0
		for _, share := range shares[m.FirstPair[s]:m.FirstPair[s+1]] {
			sum, lowest = sum+share, min(lowest, share)
		}
		if valid := lowest == 0 && math.Abs(sum-1) <= shareTolerance; !valid && !m.Terminal(s) {
			const format = "in state %q the policy's probabilities must be at least 0 and sum to 1"
			return backend.Invalidf(format, m.States.IDs[s])
		}
	}
	return nil
}
