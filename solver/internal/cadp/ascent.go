package cadp

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/internal/induction"
	"robustmdp/solver/internal/stage"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// An ascent improves a plan with a policy for each step, over several outcomes.
//
// Let d_w be the discounted probability of a state at a step, which depends on
// the earlier steps alone, and Q_w its action values, which depend on the later
// ones alone. Changing its action from a to b then adds exactly
// d_w·(Q_w(b) − Q_w(a)) to the return in outcome w. So one pass from the last
// step back can try every change against the criterion itself, and never loses.
type ascent struct {
	*stage.Table
	steps   []mdp.Policy
	returns []float64 // of steps
	mix     float64   // of the returns, whose worst case is held

	reach         [][]float64 // d, by outcome, then step and state
	values, later [][]float64 // by outcome and state

	mass, change, trial, held []float64 // scratch, by outcome
}

func newAscent(m *mdp.Model, horizon, threads int) *ascent {
	byOutcome := func() []float64 { return make([]float64, len(m.Outcomes)) }
	a := &ascent{
		Table: stage.New(m, threads), steps: m.EachStep(m.FirstActions(), horizon), returns: byOutcome(),
		reach: make([][]float64, len(m.Outcomes)), values: m.PerOutcome(), later: m.PerOutcome(),
		mass: byOutcome(), change: byOutcome(), trial: byOutcome(), held: byOutcome(),
	}
	for w := range a.reach {
		a.reach[w] = make([]float64, a.offset(horizon-1)+m.NumStates())
	}
	return a
}

// offset is where a step's states begin in reach. With stages, no state recurs.
func (a *ascent) offset(step int) int {
	if a.Model.Stages != nil {
		return 0
	}
	return step * a.Model.NumStates()
}

// adopt takes over the steps of a plan.
func (a *ascent) adopt(plan mdp.Plan) { copySteps(a.Model, a.steps, plan) }

func copySteps(m *mdp.Model, steps []mdp.Policy, from mdp.Plan) {
	for step, policy := range steps {
		source := from.Policy
		if source == nil {
			source = from.Steps[step]
		}
		first, end := m.Stage(step)
		copy(policy[first:end], source[first:end])
	}
}

func (a *ascent) reachAt(w, step int) []float64 {
	return a.reach[w][a.offset(step):][:a.Model.NumStates()]
}

// gather fills mass with each outcome's d of a state at a step, and reports
// whether any reaches it.
func (a *ascent) gather(step, state int) (reached bool) {
	offset := a.offset(step)
	for w := range a.mass {
		a.mass[w] = a.reach[w][offset+state]
		reached = reached || a.mass[w] > 0
	}
	return reached
}

// forward fills reach for the outcomes with weight, by following a plan in the
// model that of gives for each. It reports false if ctx ended.
func (a *ascent) forward(ctx context.Context, of func(w int) (*mdp.Model, mdp.Plan)) bool {
	parallel.For(a.Threads, len(a.Weights), func(w int) {
		if a.Weights[w] == 0 || ctx.Err() != nil {
			return
		}
		m, plan := of(w)
		copy(a.reachAt(w, 0), a.Model.Start(w))
		stepper := mdp.Stepper{Model: m}
		for step := range len(a.steps) - 1 {
			stepper.Forward(0, plan, step, a.reachAt(w, step), a.reachAt(w, step+1), nil)
		}
	})
	return ctx.Err() == nil
}

// backward goes from the last step to the first. In each state that is not
// terminal, decide gives the value in each outcome, from the stage's Q. It
// gives the returns, or nil if ctx ended with steps to go.
func (a *ascent) backward(ctx context.Context, decide func(step, state int) []float64) []float64 {
	for w := range a.later {
		copy(a.later[w], a.Model.FinalValues())
	}
	nothing := make([]float64, len(a.later))
	for step := range slices.Backward(a.steps) {
		a.BackUp(step, func(w int) []float64 { return a.later[w] }, nil, nil)
		for s, end := a.Model.Stage(step); s < end; s++ {
			worth := nothing
			if !a.Model.Terminal(s) {
				worth = decide(step, s)
			}
			for w, value := range worth {
				a.values[w][s] = value
			}
		}
		if a.values, a.later = a.later, a.values; step > 0 && ctx.Err() != nil {
			return nil
		}
	}
	returns := make([]float64, len(a.later))
	for w := range returns {
		returns[w] = a.Model.Return(w, a.later[w])
	}
	return returns
}

// greedy makes the plan that takes the best mix of Q at every step, whatever
// leads there. If ctx ends first it reports false; the steps that it did not
// reach then repeat the last one that it did, and the returns are unknown.
func (a *ascent) greedy(ctx context.Context, measure *risk.Measure) bool {
	c, reached := &stage.Chooser{Table: a.Table, Measure: measure}, 0
	a.returns = a.backward(ctx, func(step, state int) []float64 {
		pair, _ := c.Best(state)
		a.steps[step][state], reached = int32(pair), step
		return a.At(pair)
	})
	copySteps(a.Model, a.steps[:reached], mdp.Plan{Policy: a.steps[reached]})
	return a.returns != nil
}

// improve repeats passes until one gains no more than a share of the objective. The
// returns follow each change, so they are the plan's own wherever ctx ends.
func (a *ascent) improve(ctx context.Context, measure *risk.Measure, share float64) {
	c := &stage.Chooser{Table: a.Table, Measure: measure}
	for before := math.Inf(-1); ; {
		value, q := measure.Mix(a.returns)
		if induction.AsGood(before, value) || !(value > before+share*math.Abs(value)) {
			return
		}
		before, a.mix = value, value
		copy(a.held, q)
		if !a.forward(ctx, func(w int) (*mdp.Model, mdp.Plan) { return a.Model.Only(w), mdp.Plan{Steps: a.steps} }) {
			return
		}
		returns := a.backward(ctx, func(step, state int) []float64 {
			taken := &a.steps[step][state]
			if a.gather(step, state) {
				*taken = int32(a.swap(measure, state, int(*taken)))
			} else {
				pair, _ := c.Best(state)
				*taken = int32(pair)
			}
			return a.At(int(*taken))
		})
		if returns == nil {
			return
		}
		a.returns = returns
	}
}

// swap gives a state's best pair when all else is fixed, and updates the
// returns and their worst case q. A change gains at most q·change, so few need ranking.
func (a *ascent) swap(measure *risk.Measure, state, taken int) int {
	for pair, end := a.Model.Pairs(state); pair < end; pair++ {
		if pair == taken {
			continue
		}
		slope, rounding, same := 0.0, 0.0, true
		from, to := a.At(taken), a.At(pair)
		for w, mass := range a.mass {
			a.change[w] = mass * (to[w] - from[w])
			noise := induction.TieTolerance * mass * math.Abs(from[w])
			slope, rounding = slope+a.held[w]*a.change[w], rounding+a.held[w]*noise
			same = same && math.Abs(a.change[w]) <= noise
		}
		if same && pair < taken {
			taken = pair
		}
		if slope <= rounding {
			continue
		}
		if measure.Gain(a.returns, a.change, a.mix, a.held) > rounding {
			floats.Add(a.returns, a.change)
			mix, q := measure.Mix(a.returns)
			taken, a.mix = pair, mix
			copy(a.held, q)
		}
	}
	return taken
}
