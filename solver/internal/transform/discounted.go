package transform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/fault"
	"robustmdp/internal/graph"
	"robustmdp/internal/linear"
	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
)

// The methods for several outcomes need a discount below 1. A model at discount
// 1 in which every policy ends has a discounted equivalent, by the transform of
// Hoffman and Veinott (Veinott, 1969; Feinberg and Huang, 2019). Let μ(s) be the most steps
// that one can expect to take from s, so that μ(s) ≥ 1 + P(s,a)·μ for every action
// and outcome. With K = p₀·μ, and β = max P(s,a)·μ / μ(s) < 1, the equivalent has
//
//	discount β,   moves P(t | s,a)·μ(t) / (β·μ(s)),   rewards K·r(s,a)/μ(s),   start p₀·μ/K,
//
// and sends the rest of each pair's probability to a new terminal state. Dividing
// v = r + P·v by μ shows that each policy has the values K·v/μ there, and so the
// same return in every outcome.

const (
	// leastDiscount stands in for a smaller β, which may be 0. Any larger one will do.
	leastDiscount = 0.5

	// maxSteps keeps the rounding of the probabilities, which adds up
	// over the steps, within 1e-9.
	maxSteps = 1e6
)

// A Discounted is a model with a discount below 1, whose policies earn what another's do.
// It may have one more state.
type Discounted struct {
	*mdp.Model
	steps []float64 // μ; nil if the model is unchanged
}

// Discount refuses a model at discount 1 in which some policy need not end.
func Discount(m *mdp.Model, threads int) (Discounted, error) {
	if m.Discount < 1 {
		return Discounted{Model: m}, nil
	}
	steps, err := mostSteps(m, threads)
	if cycle, ok := errors.AsType[*mdp.UnboundedError](err); ok {
		return Discounted{}, neverEnds("at discount 1 this method needs every policy to end, but state %q is on a cycle that one can stay in for ever", cycle.State)
	}
	if err != nil {
		return Discounted{}, err
	}
	copied := *m
	t := Discounted{Model: &copied, steps: steps}
	if t.Discount = contraction(m, steps); !(1-t.Discount >= 1/maxSteps) {
		return Discounted{}, neverEnds("at discount 1 a policy can take %.3g steps to end, and this method's limit is %.0f", floats.Max(steps), maxSteps)
	}
	t.States = mdp.Labels{IDs: append(slices.Clip(m.States.IDs), "")}
	t.FirstPair = append(slices.Clip(m.FirstPair), int32(m.NumPairs()))
	scale := 0.0 // K
	for w := range m.Outcomes {
		scale = max(scale, floats.Dot(m.Start(w), steps))
	}
	scale = cmp.Or(scale, 1)
	t.Initial, t.Outcomes = t.start(m.Initial, scale), slices.Clone(m.Outcomes)
	for w := range t.Outcomes {
		if t.Outcomes[w] = t.outcome(&m.Outcomes[w], scale); m.Outcomes[w].Initial != nil {
			t.Outcomes[w].Initial = t.start(m.Start(w), scale)
		}
	}
	if math.IsInf(16*t.LargestReward()/(1-t.Discount), 0) {
		return t, mdp.ErrOverflow
	}
	return t, nil
}

func neverEnds(format string, args ...any) error {
	return &fault.Error{Cause: fmt.Sprintf(format, args...), Remedy: "lower the discount, set a horizon, or solve one outcome", Code: fault.NeverEnds}
}

// start gives p₀·μ/K. An outcome whose own start has fewer steps begins in the new
// terminal state with the rest.
func (t Discounted) start(initial []float64, scale float64) []float64 {
	start := make([]float64, len(initial)+1)
	for s, p := range initial {
		start[s] = p * t.steps[s] / scale
	}
	start[len(initial)] = max(0, 1-floats.Sum(start))
	return start
}

// mostSteps gives μ, by letting each step choose its outcome as well as its
// action. Steps after which nothing can be paid any more do not count.
func mostSteps(m *mdp.Model, threads int) ([]float64, error) {
	free := mdp.Model{States: m.States, Initial: m.Initial, Discount: 1, FirstPair: []int32{0}}
	all := mdp.Outcome{Weight: 1, FirstArc: []int32{0}}
	for s, live := range canPay(m) {
		for w := range m.Outcomes {
			o := &m.Outcomes[w]
			for pair, end := m.Pairs(s); pair < end && live && o.Weight > 0; pair++ {
				next, prob := o.Arcs(pair)
				all.Next, all.Prob = append(all.Next, next...), append(all.Prob, prob...)
				all.EndPair(1)
			}
		}
		free.FirstPair = append(free.FirstPair, int32(len(all.Reward)))
	}
	free.PairAction, free.Outcomes = make([]int32, len(all.Reward)), []mdp.Outcome{all}
	_, steps, err := dp.Solve(context.Background(), &free, mdp.Settings{Threads: threads}) // no policy has a bound without them
	return steps, err
}

// canPay marks the states that can lead to a reward, or a constraint's, other than 0.
func canPay(m *mdp.Model) []bool {
	n := m.NumStates()
	var successors []int32
	into := graph.Reversed(n, n, func(s int) []int32 {
		successors = successors[:0]
		first, end := m.Pairs(s)
		for w := range m.Outcomes {
			if o := &m.Outcomes[w]; o.Weight > 0 {
				successors = o.Successors(successors, first, end)
			}
		}
		return successors
	})
	return into.Reached(func(s int) bool {
		first, end := m.Pairs(s)
		pays := func(rewards []float64) bool { return linear.Largest(rewards[first:end]) != 0 }
		return slices.ContainsFunc(m.Outcomes, func(o mdp.Outcome) bool {
			return o.Weight > 0 && (pays(o.Reward) || slices.ContainsFunc(o.ConstraintRewards, pays))
		})
	})
}

// contraction gives β. It is measured, so the equivalent is exact whatever the error in μ.
func contraction(m *mdp.Model, steps []float64) float64 {
	most := leastDiscount
	for w := range m.Outcomes {
		o := &m.Outcomes[w]
		for s, own := range steps {
			for pair, end := m.Pairs(s); pair < end && own > 0 && o.Weight > 0; pair++ {
				next, prob := o.Arcs(pair)
				later := 0.0
				for i, t := range next {
					later += prob[i] * steps[t]
				}
				most = max(most, later/own)
			}
		}
	}
	return most
}

// outcome gives the equivalent of an outcome. One with no weight just ends.
func (t Discounted) outcome(o *mdp.Outcome, scale float64) mdp.Outcome {
	made := o.Empty(len(o.Reward), len(o.Next))
	for s, own := range t.steps {
		for pair, end := t.Pairs(s); pair < end; pair++ {
			rest, factor := 1.0, 0.0
			if own > 0 && o.Weight > 0 {
				factor = scale / own
				next, prob := o.Arcs(pair)
				for i, to := range next {
					if p := prob[i] * t.steps[to] / (t.Discount * own); p > 0 {
						made.Next, made.Prob, rest = append(made.Next, to), append(made.Prob, p), rest-p
					}
				}
			}
			if rest > 0 {
				made.Next, made.Prob = append(made.Next, int32(len(t.steps))), append(made.Prob, rest)
			}
			made.EndPair(o.Reward[pair] * factor)
			made.CopyConstraints(o, pair, factor)
		}
	}
	return made
}

// Policy gives the equivalent's form of a policy, or nil for nil.
func (t Discounted) Policy(policy mdp.Policy) mdp.Policy {
	if t.steps == nil || policy == nil {
		return policy
	}
	return append(slices.Clip(policy), mdp.NoPair)
}

// Original is the inverse of Policy.
func (t Discounted) Original(policy mdp.Policy) mdp.Policy {
	if t.steps == nil || policy == nil {
		return policy
	}
	return policy[:len(t.steps)]
}
