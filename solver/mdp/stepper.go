package mdp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/internal/kernel"
)

// A Stepper takes values back, or probabilities forward, by one step of a horizon.
// Each goroutine needs its own.
//
// In continuous time this is uniformisation (Jensen, 1953): with T the operator of
// one move, a step is the mean of Tᴺ over the Poisson number N of moves in it. So
// it is exact whatever the model's rate and the step's length.
type Stepper struct {
	Model   *Model
	Horizon Horizon

	choices []choice    // of a plan at a step
	arcs    kernel.Rows // of each choice
	flow    []float64   // by choice
	ends    []int       // the terminal states that keep what they have

	now, next []float64
	moves     float64
	chances   []float64 // of each N, where their mean is moves
}

// A choice has its share of a state's reward, and of its discount.
type choice struct {
	state          int
	reward, weight float64
}

// poissonTail is the chance of more moves than a step follows.
const poissonTail = 1e-13

func (s *Stepper) poisson(step int) []float64 {
	if s.now == nil {
		s.now, s.next = make([]float64, s.Model.NumStates()), make([]float64, s.Model.NumStates())
	}
	if moves := s.Model.Moves(s.Horizon.Times[step+1] - s.Horizon.Times[step]); !(math.Abs(moves-s.moves) <= poissonTail*moves) {
		s.moves, s.chances = moves, s.chances[:0]
		for n, chance := 0.0, 1.0; n <= moves+1 || chance > poissonTail*min(1, moves); n++ {
			chance = distuv.Poisson{Lambda: moves}.Prob(n)
			s.chances = append(s.chances, chance)
		}
		floats.Scale(1/floats.Sum(s.chances), s.chances)
	}
	return s.chances
}

// Apply fills a step's values from those one step later, given the operator of one move.
func (s *Stepper) Apply(step int, later, values []float64, move func(later, values []float64)) {
	if s.Horizon.Times == nil {
		move(later, values)
		return
	}
	chances := s.poisson(step)
	floats.ScaleTo(values, chances[0], later)
	for _, chance := range chances[1:] {
		move(later, s.next)
		floats.AddScaled(values, chance, s.next)
		later, s.now, s.next = s.next, s.next, s.now
	}
}

// choose lists the pairs that a plan takes at a step in outcome w, for all the step's moves.
func (s *Stepper) choose(w int, plan Plan, step int) {
	m, o := s.Model, &s.Model.Outcomes[w]
	s.arcs, s.choices = kernel.Rows{First: s.arcs.First[:0], End: s.arcs.End[:0], Next: o.Next, Prob: o.Prob}, s.choices[:0]
	s.ends = s.ends[:0]
	for state, end := m.Stage(step); state < end; state++ {
		if m.Terminal(state) && m.Stages == nil {
			s.ends = append(s.ends, state)
		}
		for pair, share := range plan.Choices(m, step, state) {
			s.arcs.First, s.arcs.End = append(s.arcs.First, o.FirstArc[pair]), append(s.arcs.End, o.FirstArc[pair+1])
			s.choices = append(s.choices, choice{state, share * o.Reward[pair], share * m.Discount})
		}
	}
	s.flow = slices.Grow(s.flow[:0], len(s.choices))[:len(s.choices)]
}

// Back is Apply for a plan in outcome w.
func (s *Stepper) Back(w int, plan Plan, step int, later, values []float64) {
	s.choose(w, plan, step)
	first, end := s.Model.Stage(step)
	s.Apply(step, later, values, func(later, values []float64) {
		s.arcs.Product(later, s.flow)
		clear(values[first:end])
		for i, c := range s.choices {
			values[c.state] += c.reward + c.weight*s.flow[i]
		}
	})
}

// Forward fills later with the discounted probability of each state in outcome w
// after a step of a plan, given that before it. Unless it is nil, visits gets the
// discounted number of moves that the step makes from each state. A terminal state
// keeps what it has, unless the model has Stages.
func (s *Stepper) Forward(w int, plan Plan, step int, now, later, visits []float64) {
	if s.choose(w, plan, step); s.Horizon.Times == nil {
		if first, end := s.Model.Stage(step); visits != nil {
			copy(visits[first:end], now[first:end])
		}
		s.move(step, now, later)
		return
	}
	chances := s.poisson(step)
	floats.ScaleTo(later, chances[0], now)
	clear(visits)
	more := floats.Sum(chances[1:])
	for _, chance := range chances[1:] {
		if visits != nil {
			floats.AddScaled(visits, max(0, more), now)
		}
		s.move(step, now, s.next)
		floats.AddScaled(later, chance, s.next)
		now, s.now, s.next, more = s.next, s.next, s.now, more-chance
	}
}

func (s *Stepper) move(step int, now, later []float64) {
	m := s.Model
	first, end := m.Stage(step + 1)
	clear(later[first:end])
	for i, c := range s.choices {
		s.flow[i] = c.weight * now[c.state]
	}
	s.arcs.Scatter(kernel.Forward, later, s.flow)
	for _, state := range s.ends {
		later[state] += m.Discount * now[state]
	}
}
