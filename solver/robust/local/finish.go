package local

import (
	"context"
	"math"
	"slices"

	"robustmdp/internal/budget"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/internal/tableau"
)

const (
	// The mix of Q need not rise from round to round, so the rounds that choose
	// by it are limited, and so are those of the whole pass.
	maxMixRounds, maxFinishRounds = 50, 10
	// A large model goes on from the actions of gradient search, for a few rounds in all.
	largeMixRounds = 4

	// rareVisits is where a swap's rounding starts to show in a state's visits.
	rareVisits = 1e-6
)

// Finish improves each state of a policy on its own terms, since the objective
// hardly sees a state that is rarely visited. It takes any single swap that
// gains, however little; where the start never leads, the action with the best
// mix of Q over the outcomes; and of tied actions the first. The objective
// never falls. If ctx ends, the policy is returned as far as it got. With constraints,
// only the unvisited states change.
func Finish(ctx context.Context, m *mdp.Model, c risk.Criterion, policy mdp.Policy) (mdp.Policy, error) {
	p, err := space.New(m, c, 1)
	if err != nil {
		return nil, err
	}
	if m.Constraints != nil {
		return FinishUnvisited(ctx, p, policy), nil
	}
	f := Finisher{Pool: tableau.NewPool(p)}
	if p.Dense() {
		f.Tableaux = tableau.New(p)
	}
	return f.Finish(ctx, policy).Finished, nil
}

// FinishUnvisited is the part of [Finish] that changes no return, and so no constraint's total.
func FinishUnvisited(ctx context.Context, p *space.Problem, policy mdp.Policy) mdp.Policy {
	policy = slices.Clone(policy)
	chooseUnvisited(ctx, p, policy, nil)
	return policy
}

// A Finisher is the memory of [Finish]. Without tableaux it judges swaps by their slopes.
type Finisher struct {
	*tableau.Pool
	Tableaux []tableau.Tableau
	Source   []tableau.Tableau // if not nil, the first round pivots from these, which is quicker than building
}

// swap takes the gaining swaps. Fresh tableaux find the visits without
// subtracting, so that the smallest keep their digits; it reports whether its
// pivots may have lost those, or the ties of an objective near 0.
func (f *Finisher) swap(ctx context.Context, rows []int) (best space.Incumbent, inexact bool) {
	if f.Tableaux == nil {
		return Gradient(ctx, f.Problem, rows, 0), false
	}
	pivoted, whole := f.Source != nil, new(tableau.Layout)
	if whole.Set(f.Choices, space.AllRows(f.Choices)); pivoted {
		f.Each(func(worker, w int) { f.Workspaces[worker].Restrict(&f.Tableaux[w], &f.Source[w], whole) })
		f.Source = nil
	} else {
		f.Run(f.BuildWork(), func(worker, w int) { f.Workspaces[worker].Build(ctx, &f.Tableaux[w], w, whole, rows) })
		if f.Stopped(ctx) {
			return space.Incumbent{Rows: rows, Objective: space.Lowest}, false
		}
	}
	c := NewOneOpt(f.Pool, f.Tableaux, rows)
	if c.Improve(ctx, &whole.Region, true) || pivoted {
		inexact = math.Abs(c.objective) < rareVisits*f.Model.LargestReward()
		for column := range rows {
			inexact = inexact || c.visits(column) < rareVisits
		}
	}
	return c.Incumbent(), inexact
}

// Finish makes the pass.
func (f *Finisher) Finish(ctx context.Context, policy mdp.Policy) (c space.Incumbent) {
	if f.Quick() && ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = budget.WithGrace(ctx, budget.SmallFinishGrace)
		defer cancel()
	}
	policy = slices.Clone(policy)
	for round, again := 0, true; again && round < maxFinishRounds && (round == 0 || ctx.Err() == nil); round++ {
		swapped, inexact := f.swap(ctx, f.RowsOf(policy))
		if round > 0 && swapped.Objective == space.Lowest {
			break
		}
		c = swapped
		for state, pair := range f.Policy(c.Rows) {
			if f.ColumnOf[state] >= 0 {
				policy[state] = pair
			}
		}
		again = chooseUnvisited(ctx, f.Problem, policy, c.Values) && !f.Large() || inexact
	}
	c.Finished = policy
	return c
}

// chooseUnvisited is policy iteration on the mix of Q, in the states that the
// policy never visits. It reports whether it changed the policy, and keeps any values up to date.
func chooseUnvisited(ctx context.Context, p *space.Problem, policy mdp.Policy, values [][]float64) (changed bool) {
	m := p.Model
	visited := m.Reachable(policy)
	var states []int
	for s := range visited {
		if first, end := m.Pairs(s); !visited[s] && end-first > 1 {
			states = append(states, s)
		}
	}
	if len(states) == 0 {
		return false
	}
	f, measure, q := newProfile(p), p.Measure(), make([]float64, len(p.Weights))
	before, rounds := slices.Clone(policy), largeMixRounds
	if !p.Large() { // the iteration may have several ends, so it always has the same start
		for _, s := range states {
			policy[s], rounds = m.FirstPair[s], maxMixRounds
		}
	}
	for round, moved := 0, true; moved && round < rounds && evaluate(ctx, p, policy, f, 0) == nil; round++ {
		if moved = false; values != nil && round == rounds-1 {
			break // so that the values are the policy's
		}
		for _, s := range states {
			best, top := 0, space.Lowest
			for pair, end := m.Pairs(s); pair < end; pair++ {
				for w := range q {
					q[w] = m.Outcomes[w].Q(pair, m.Discount, f.values[w])
				}
				if mix, _ := measure.Mix(q); mix-tieTolerance*math.Abs(mix) > top {
					best, top = pair, mix
				}
			}
			moved, policy[s] = moved || policy[s] != int32(best), int32(best)
		}
	}
	if ctx.Err() != nil {
		copy(policy, before)
	} else if values != nil {
		f.copyValues(p, values)
	}
	return !slices.Equal(before, policy)
}
