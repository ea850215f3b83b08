package solver

import (
	"context"
	"slices"

	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/exact"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// Evaluate gives a plan's return in each outcome, and its risk figures. A plan
// with a policy for each step is followed to its end; any other is followed
// for the problem's horizon. It takes at most one set of options.
func Evaluate(ctx context.Context, p Problem, plan mdp.Plan, o ...Options) (*Evaluation, error) {
	request, err := backend.NewRequest(p, append(o, Options{})[0])
	if err != nil {
		return nil, err
	}
	return evaluatePolicy(ctx, request, Policy{Plan: plan})
}

func evaluatePolicy(ctx context.Context, request backend.Request, policy Policy) (*Evaluation, error) {
	evaluations, err := newBackend(request).Evaluate(ctx, []Policy{policy})
	if err != nil {
		return nil, err
	}
	return evaluations[0], nil
}

// EvaluateAll is [Evaluate] for tables and rules, and gives each one's difference from
// the first. Whatever is simulated uses common random numbers.
// Regret is against the problem's rule, if the policies are rules and it has candidates.
func EvaluateAll(ctx context.Context, p Problem, policies []Policy, o Options) ([]*Evaluation, error) {
	hasTable := slices.ContainsFunc(policies, func(policy Policy) bool { return policy.Rule == nil })
	if hasTable || p.Objective != Regret || p.Rule != nil && p.Rule.Fixed() == nil {
		p.Rule = nil
	}
	request, err := backend.NewRequest(p, o)
	if err != nil || len(policies) == 0 {
		return nil, err
	}
	return newBackend(request).Evaluate(ctx, policies)
}

// Table gives the policy table of a plan, as [Solve] does for its own.
func Table(ctx context.Context, p Problem, plan mdp.Plan, o ...Options) ([]Decision, error) {
	request, err := backend.NewRequest(p, append(o, Options{})[0])
	if err != nil {
		return nil, err
	}
	return exact.Tabulate(ctx, request, plan)
}

// summarize applies a criterion to exact returns, or under [Regret] to their regrets.
func summarize(returns []Return, goal Objective, sense mdp.Sense, c risk.Criterion) risk.Summary {
	if goal == Regret {
		sense = mdp.Minimize
	}
	rewards, weights := make([]float64, len(returns)), make([]float64, len(returns))
	for w, r := range returns {
		if rewards[w], weights[w] = sense.Signed(r.Return), r.Weight; goal == Regret {
			rewards[w] = -*r.Regret
		}
	}
	return c.Over(weights).Summarize(rewards).Map(sense.Signed)
}
