package transform

import (
	"math"
	"strconv"

	"robustmdp/solver/mdp"
)

// An Unrolled has a copy of each state for each step of a horizon, and then ends.
// Its stationary policies are the original's plans, with the same returns.
type Unrolled struct {
	*mdp.Model
	from  *mdp.Model
	steps int
}

// offsets give what turns the original's states and pairs at a step into the copies.
func (u Unrolled) offsets(step int) (state, pair int32) {
	if u.from.Stages != nil {
		return 0, 0
	}
	return int32(step * u.from.NumStates()), int32(step * u.from.NumPairs())
}

// Unroll copies a model in discrete time. The search needs a discount below 1, so
// the copy's is γ′ ≤ T/(T + 1) and step t pays (γ/γ′)^t times as much, which is less
// than e times. The last step pays the final values too.
func Unroll(m *mdp.Model, steps int) Unrolled {
	long := &mdp.Model{
		Actions: m.Actions, Sense: m.Sense, FirstPair: []int32{0}, Limits: m.Limits, Constraints: m.Constraints,
		Discount: min(m.Discount, float64(steps)/float64(steps+1)),
	}
	u := Unrolled{Model: long, from: m, steps: steps}
	for step := range steps {
		for s, end := m.Stage(step); s < end; s++ {
			long.PairAction = append(long.PairAction, m.PairAction[m.FirstPair[s]:m.FirstPair[s+1]]...)
			long.FirstPair = append(long.FirstPair, int32(len(long.PairAction)))
			long.States.IDs = append(long.States.IDs, m.States.IDs[s]+" at step "+strconv.Itoa(step))
		}
	}
	long.FirstPair, long.States.IDs = append(long.FirstPair, int32(long.NumPairs())), append(long.States.IDs, "the horizon")
	long.Initial = u.start(m.Initial)
	for w := range m.Outcomes {
		long.Outcomes = append(long.Outcomes, u.outcome(&m.Outcomes[w]))
	}
	return u
}

func (u Unrolled) start(initial []float64) []float64 {
	start := make([]float64, u.NumStates())
	copy(start, initial)
	return start
}

func (u Unrolled) outcome(o *mdp.Outcome) mdp.Outcome {
	m, growth, final := u.from, 1.0, u.from.FinalValues()
	if u.Discount < m.Discount {
		growth = m.Discount / u.Discount
	}
	copies := o.Empty(u.NumPairs(), 0)
	if o.Initial != nil {
		copies.Initial = u.start(o.Initial)
	}
	for step := range u.steps {
		scale, later := math.Pow(growth, float64(step)), int32(0)
		first, end := m.Stage(step)
		later, _ = u.offsets(step + 1)
		for pair := int(m.FirstPair[first]); pair < int(m.FirstPair[end]); pair++ {
			if copies.CopyConstraints(o, pair, scale); step == u.steps-1 {
				copies.Next, copies.Prob = append(copies.Next, int32(u.NumStates()-1)), append(copies.Prob, 1)
				copies.EndPair(scale * o.Q(pair, m.Discount, final))
				continue
			}
			next, prob := o.Arcs(pair)
			for _, t := range next {
				copies.Next = append(copies.Next, later+t)
			}
			copies.Prob = append(copies.Prob, prob...)
			copies.EndPair(scale * o.Reward[pair])
		}
	}
	return copies
}

// Policy gives the copy's form of a plan's steps.
func (u Unrolled) Policy(steps []mdp.Policy) mdp.Policy {
	policy := u.FirstActions()
	u.each(func(step, state int, copied, pairs int32) { policy[copied] = steps[step][state] + pairs })
	return policy
}

// Original is the inverse of Policy.
func (u Unrolled) Original(policy mdp.Policy) []mdp.Policy {
	steps := u.from.EachStep(u.from.FirstActions(), u.steps)
	u.each(func(step, state int, copied, pairs int32) { steps[step][state] = policy[copied] - pairs })
	return steps
}

// each visits the copies of the states that are not terminal.
func (u Unrolled) each(visit func(step, state int, copied, pairOffset int32)) {
	for step := range u.steps {
		states, pairs := u.offsets(step)
		for s, end := u.from.Stage(step); s < end; s++ {
			if !u.from.Terminal(s) {
				visit(step, s, states+int32(s), pairs)
			}
		}
	}
}
