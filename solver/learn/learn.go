// Package learn finds a policy from sampled steps alone.
//
// Q-learning moves the value of the pair just tried toward what followed it:
//
//	Q(s, a) ← Q(s, a) + η·(r + γ·max Q(s′, ·) − Q(s, a))
//
// The two-stage method of Carballo Lozano and Doncel first learns an absorbing
// set, whose values depend on no other state, and then the rest. The model-based
// method counts the steps, and solves the model that the counts estimate.
//
// [Run] learns in any [Environment]. [Study] runs a learner on a known model,
// and scores it against the exact answer.
package learn

import (
	"cmp"
	"context"
	"errors"
	"math"

	"robustmdp/solver/mdp"
)

// A Problem is an environment and what a learner is told about it.
type Problem struct {
	Environment Environment
	Discount    float64
	Absorbing   []bool // for TwoStage: marks states from which no step leads to an unmarked one
}

// A Result is what one run learned. Pairs of a state and an action are numbered
// state by state, as in package mdp.
type Result struct {
	Q         []float64 // by pair, as a reward
	Visits    []int     // by pair
	Actions   []int     // the best of each state's tried actions, or −1 if it is terminal
	Steps     int       // fewer than asked for only if the context ended
	Unvisited int       // pairs never tried
}

// batch is the most steps between two looks at the context.
const batch = 1 << 16

// Run learns. If the context ends, it returns what it has learned so far.
func Run(ctx context.Context, p Problem, o Options) (*Result, error) {
	o.Method, o.Steps = cmp.Or(o.Method, ModelBased), cmp.Or(o.Steps, DefaultSteps)
	if err := o.validate(); err != nil {
		return nil, err
	}
	l, err := newLearner(p, o)
	if err != nil {
		return nil, err
	}
	stages, err := l.stages()
	if err != nil {
		return nil, err
	}
	for _, stage := range stages {
		l.begin(ctx, stage)
		for l.steps < stage.end && ctx.Err() == nil {
			if err := l.advance(ctx, stage.end); err != nil {
				return nil, err
			}
		}
	}
	return l.result(ctx)
}

// advance takes a batch of steps, or fewer if a stage ends or a point is due.
func (l *learner) advance(ctx context.Context, end int) error {
	if l.steps == l.nextPoint() {
		// Counts that do not yet lead to an end leave q as it started.
		q, err := l.estimate(ctx)
		if err != nil && !unbounded(err) {
			return err
		}
		l.Watch(l.steps, q)
		l.points++
	}
	steps := min(end, l.nextPoint(), l.steps+batch) - l.steps
	take := l.walk
	if l.survey != nil {
		take = l.sample
	}
	if err := take(steps); err != nil {
		return err
	}
	if l.steps += steps; l.Progress != nil {
		l.Progress(steps)
	}
	return nil
}

// nextPoint is the step at which Watch is next due.
func (l *learner) nextPoint() int {
	if l.Watch == nil || l.Points == 0 {
		return math.MaxInt
	}
	parts := min(l.Points, l.Steps)
	return l.Steps/parts*l.points + l.Steps%parts*l.points/parts
}

// estimate gives the Q that the method would report now.
func (l *learner) estimate(ctx context.Context) ([]float64, error) {
	q := make([]float64, len(l.cells))
	for pair, c := range l.cells {
		if q[pair] = c.average; l.Last {
			q[pair] = c.q
		}
		if !finite(q[pair]) {
			return nil, invalid("a value is no longer finite; check the rewards")
		}
	}
	if l.Method == ModelBased {
		return q, l.counts.solve(ctx, l.discount, q)
	}
	return q, nil
}

func (l *learner) result(ctx context.Context) (*Result, error) {
	q, err := l.estimate(context.WithoutCancel(ctx))
	if unbounded(err) {
		return nil, invalid("in the model that the samples estimate, %v; take more steps", err)
	} else if err != nil {
		return nil, err
	}
	if l.Watch != nil {
		l.Watch(l.steps, q)
	}
	r := &Result{Q: q, Visits: make([]int, len(q)), Actions: make([]int, len(l.first)-1), Steps: l.steps}
	for pair, c := range l.cells {
		if r.Visits[pair] = int(c.visits); c.visits == 0 {
			r.Unvisited++
		}
	}
	for s := range r.Actions {
		r.Actions[s] = bestTried(q[l.first[s]:l.first[s+1]], r.Visits[l.first[s]:])
	}
	if l.discount == 1 {
		l.counts.leaveCycles(q, r.Actions)
	}
	return r, nil
}

func unbounded(err error) bool {
	_, is := errors.AsType[*mdp.UnboundedError](err)
	return is
}

// bestTried passes over untried actions, whose Q is only where it started.
func bestTried(q []float64, visits []int) int {
	if len(q) == 0 {
		return -1
	}
	best := 0
	for a := range q {
		if visits[a] > 0 && (visits[best] == 0 || q[a] > q[best]) {
			best = a
		}
	}
	return best
}

// policy gives the result as a policy of the model that was simulated.
func (r *Result) policy(m *mdp.Model) mdp.Policy {
	policy := m.FirstActions()
	for s, action := range r.Actions {
		policy[s] += int32(max(action, 0))
	}
	return policy
}
