// Package dp solves a Markov decision process with one outcome by dynamic
// programming: with no end ([Solve]), or over a finite horizon ([Horizon]).
//
// All rest on the Bellman backup of a pair, [mdp.Outcome.Q]:
//
//	Q(s, a) = r(s, a) + γ·Σ_t P(t | s, a)·v(t).
//
// A policy is optimal from every state when, at its own values v, no pair has
// Q(s, a) > v(s). The methods differ only in how they reach such
// a policy. Each ends by checking that condition, to the rounding of the terms
// of each state's own equation.
package dp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"robustmdp/internal/budget"
	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
)

// Solve finds a policy that is optimal from every state of a model with one
// outcome, and gives its values. Of actions that tie it takes the first. It is
// policy iteration that evaluates only as accurately as the next improvement
// needs, with Gauss–Seidel sweeps between rounds where the chain mixes slowly.
//
// At discount 1 it maximises the total reward until a terminal state or a closed
// set of states that pays nothing. The policy gets there from every state, and a
// tie goes to the first action that does. If a state can gain without limit, or
// has no way to end, the error is an [*mdp.UnboundedError].
//
// The values are the policy's own to near rounding or, in a large model where no
// choice is close, to a proven 1e-9 of each. Settings.Start is not used at
// discount 1. If ctx ends, the bound is valid, and the policy so far is still
// evaluated unless the model is large: the solution then has no Chain.
func Solve(ctx context.Context, m *mdp.Model, settings mdp.Settings) (mdp.Solution, []float64, error) {
	return solveBy(ctx, m, settings, (*planner).iterateLoosely)
}

// PolicyIteration is like [Solve], but evaluates every policy exactly. At
// discount 1 Solve does too, and they are the same.
func PolicyIteration(ctx context.Context, m *mdp.Model, settings mdp.Settings) (mdp.Solution, []float64, error) {
	return solveBy(ctx, m, settings, func(p *planner, _ context.Context) error {
		p.sweeps = false
		return nil
	})
}

// ValueIteration is like [Solve], but backs up every state until the error is
// proven to be within the gap. Policy iteration then settles the states that
// the gap does not see. It also takes over if the sweeps converge very slowly,
// and does all the work at discount 1, where sweeps prove nothing.
func ValueIteration(ctx context.Context, m *mdp.Model, settings mdp.Settings) (mdp.Solution, []float64, error) {
	return solveBy(ctx, m, settings, (*planner).iterateValues)
}

// A planner improves a policy of a model with one outcome.
type planner struct {
	*mdp.Model
	*mdp.Outcome
	mdp.Settings

	policy mdp.Policy
	chain  *mdp.Chain // follows policy
	values []float64

	switches    []uint8 // how often each state has changed its action
	elimination elimination
	sweeps      bool    // exact rounds may be hastened by sweeps
	proven      float64 // if not 0, the policy is optimal and the values are this near its own
	reported    time.Time
}

func newPlanner(m *mdp.Model, settings mdp.Settings) *planner {
	n := m.NumStates()
	p := &planner{
		Model: m, Outcome: &m.Outcomes[0], Settings: settings,
		policy: m.FirstActions(), values: make([]float64, n),
		switches: make([]uint8, n), elimination: newElimination(n), sweeps: true, reported: time.Now(),
	}
	p.chain = m.Chain(0, mdp.Plan{Policy: p.policy})
	p.chain.Threads = settings.Threads
	return p
}

// A method brings a discounted model's policy near the optimum.
type method func(*planner, context.Context) error

func solveBy(ctx context.Context, m *mdp.Model, settings mdp.Settings, approach method) (mdp.Solution, []float64, error) {
	if len(m.Outcomes) != 1 {
		return mdp.Solution{}, nil, fmt.Errorf("the model has %d outcomes, and this method takes one", len(m.Outcomes))
	}
	p := newPlanner(m, settings)
	bound, err := p.run(ctx, approach)
	if err != nil && errors.Is(err, ctx.Err()) {
		err = p.wrapUp(ctx)
		bound = p.bound()
	}
	if err != nil {
		return mdp.Solution{}, nil, err
	}
	return mdp.Solution{Plan: mdp.Plan{Policy: p.policy}, Bound: max(bound, p.objective()), Values: [][]float64{p.values}, Chain: p.chain}, p.values, nil
}

// wrapUp evaluates the policy of a planner that was stopped. If that takes too long it
// drops the chain, to say that the values are only an estimate.
func (p *planner) wrapUp(ctx context.Context) error {
	if p.Discount == 1 || len(p.values) < manyStates {
		return p.chain.Values(context.WithoutCancel(ctx), p.values)
	}
	late, cancel := budget.WithGrace(ctx, budget.ValuesGrace)
	defer cancel()
	if err := p.chain.Values(late, p.values); !errors.Is(err, context.Canceled) {
		return err
	}
	p.chain = nil
	return nil
}

func (p *planner) run(ctx context.Context, approach method) (bound float64, err error) {
	if p.Discount == 1 {
		p.newReachability().start()
		return p.prove(ctx)
	}
	p.begin()
	if err := approach(p, ctx); err != nil {
		return 0, err
	}
	if p.proven > 0 {
		return p.objective() + p.proven, nil
	}
	return p.prove(ctx)
}

// begin sets the first policy: the one given, or else the highest rewards.
func (p *planner) begin() {
	if copy(p.policy, p.Settings.Start) > 0 {
		return
	}
	parallel.Ranges(p.Threads, len(p.policy), func(first, end int) {
		for s := first; s < end; s++ {
			if from, to := p.Pairs(s); from < to {
				best, _, _ := topTwo(p.Reward[from:to])
				p.policy[s] = int32(from + best)
			}
		}
	})
}

// prove makes the policy optimal, gives its ties to the first action, and
// bounds the optimum.
func (p *planner) prove(ctx context.Context) (bound float64, err error) {
	for {
		if err := p.iterateExactly(ctx); err != nil {
			return 0, err
		}
		ties := p.findTies()
		tieError, tieBreaker := p.tieError(ctx, ties)
		if p.adopt(ctx, tieBreaker) {
			continue
		}
		if p.blind(ties) {
			tieError = math.Inf(1)
		}
		if bound = p.objective() + tieError; tieError != 0 {
			bound = p.capped(bound)
		}
		p.breakTies(ctx, ties)
		return bound, nil
	}
}
