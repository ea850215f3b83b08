package sim

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"robustmdp/solver/mdp"
)

// The limits of a simulation. The number of runs has none: memory does not
// depend on it.
const (
	MaxSteps  = 10_000_000 // in one run
	MaxValues = 4_000_000  // recorded in one run: plans × measures × points
)

// minDiscountWeight is the discount weight that counts as 0. It is far below rounding,
// and keeps long runs out of the processor's slow subnormal numbers.
const minDiscountWeight = 1e-200

// A Clock says when a run is recorded: at the start, and after each leg.
type Clock struct {
	Legs   int
	Stride float64 // steps of the model in a leg; a whole number, without Event

	// Event, if set, makes time continuous: the model is read as a uniformised
	// chain, whose steps come at random times. The states and the rewards are then
	// exact, whatever the uniformisation rate. Event tells the few kinds of move
	// apart, such as an infection and a recovery, so that plans use common
	// random numbers for each kind.
	Event func(from, to int) int
}

func (c Clock) continuous() bool { return c.Event != nil }

// A Simulation runs plans on common random numbers: in each run all of them
// get the same outcome, drawn by weight, the same first state and the same
// uniform number at each step. A run depends on the seed and its number alone.
// Goroutines may share a Simulation.
type Simulation struct {
	model    *mdp.Model
	plans    []mdp.Plan
	measures []Measure
	clock    Clock
	seed     uint64

	outcomes []uint64          // thresholds of the weights
	initial  []func() []uint64 // by outcome, thresholds of the first state
	mixes    [][]uint64        // thresholds of the pairs, for each mixed plan
	// Each is made when its outcome is first drawn.
	samplers []func() *Sampler
	events   []func() *eventSampler
}

// New prepares a simulation of plans that are valid for the model. To run under
// one outcome, pass [mdp.Model.Only].
func New(m *mdp.Model, plans []mdp.Plan, measures []Measure, clock Clock, seed uint64) (*Simulation, error) {
	if err := clock.check(m, plans, len(measures)); err != nil {
		return nil, err
	}
	s := &Simulation{model: m, plans: plans, measures: measures, clock: clock, seed: seed}
	s.outcomes = newThresholds(m.Weights())
	shared := sync.OnceValue(func() []uint64 { return newThresholds(m.Initial) })
	for w, o := range m.Outcomes {
		s.samplers = append(s.samplers, sync.OnceValue(func() *Sampler { return NewSampler(m, w) }))
		s.events = append(s.events, sync.OnceValue(func() *eventSampler { return newEventSampler(m, w, clock.Event) }))
		if s.initial = append(s.initial, shared); o.Initial != nil {
			s.initial[w] = sync.OnceValue(func() []uint64 { return newThresholds(o.Initial) })
		}
	}
	s.mixes = make([][]uint64, len(plans))
	for p, plan := range plans {
		if plan.Mixed != nil {
			s.mixes[p] = rowThresholds(m.FirstPair, plan.Mixed)
		}
	}
	return s, nil
}

func (c Clock) check(m *mdp.Model, plans []mdp.Plan, measures int) error {
	steps := math.Round(float64(c.Legs) * c.Stride)
	values := float64(len(plans)*measures) * (float64(c.Legs) + 1)
	switch {
	case len(plans) == 0:
		return errors.New("there is no policy to simulate")
	case c.Legs < 1 || !(c.Stride > 0):
		return errors.New("a run must have a positive length")
	case !c.continuous() && c.Stride != math.Trunc(c.Stride):
		return fmt.Errorf("the points of a run must be whole steps apart, not %v", c.Stride)
	case steps > MaxSteps:
		return fmt.Errorf("a run would have %.0f steps, and the limit is %d; shorten it", steps, MaxSteps)
	case m.Stages != nil && steps > float64(m.NumSteps()):
		return fmt.Errorf("a run would have %.0f steps, but the table has rows for only %d; shorten it",
			steps, m.NumSteps())
	case values > MaxValues:
		return fmt.Errorf("a run would record %.0f values, and the limit is %d; record it less often",
			values, MaxValues)
	}
	const rounding = 1e-9 // of a length that is meant to equal a plan's
	length := float64(c.Legs) * c.Stride
	for _, plan := range plans {
		stepCount := len(plan.Steps)
		switch {
		case plan.Times != nil && length > (1+rounding)*plan.Times[stepCount]*m.Rate:
			return fmt.Errorf("a run would last %.6g, but a policy ends at %.6g; shorten it",
				length/m.Rate, plan.Times[stepCount])
		case plan.Times == nil && plan.Steps != nil && steps > float64(stepCount):
			return fmt.Errorf("a run would have %.0f steps, but a policy covers only %d; shorten it", steps, stepCount)
		}
	}
	return nil
}

// A TableRun is one trajectory of each plan.
type TableRun struct {
	Outcome int
	Paths   []Path
}

// A Path is one plan's state, pair and values at each point of a run. A terminal state lasts
// for the rest of the run, and pays nothing.
type Path struct {
	States []int32
	Pairs  []int32     // taken next; mdp.NoPair in a terminal state or at the horizon
	Values [][]float64 // by measure, then point
}

// Run simulates the run with the given number, from 0.
func (s *Simulation) Run(number int) TableRun {
	r := s.newRunner()
	r.simulate(number)
	return r.TableRun
}

// A runner holds the memory of one run, to use again for the next.
type runner struct {
	*Simulation
	TableRun
	startRNG rand.PCG // draws the outcome and the start
	cursors  []cursor
	leg      Leg
}

// A cursor is the position of one plan. All cursors of a run start with the
// same generators. Mixing has its own, so that it never shifts the moves.
type cursor struct {
	moves, choices, waits rand.PCG
	state, pair, step     int
	weight                float64 // the discount so far
	time, event           float64 // in continuous time: now, and the next event, in steps of the model
}

func (s *Simulation) newRunner() *runner {
	r := &runner{Simulation: s, cursors: make([]cursor, len(s.plans))}
	points := s.clock.Legs + 1
	for range s.plans {
		path := Path{States: make([]int32, points), Pairs: make([]int32, points)}
		for range s.measures {
			path.Values = append(path.Values, make([]float64, points))
		}
		r.Paths = append(r.Paths, path)
	}
	return r
}

func (r *runner) record(p, point int) {
	path := &r.Paths[p]
	path.States[point], path.Pairs[point] = r.leg.State(), int32(r.leg.Pair)
	for i, measure := range r.measures {
		value := measure.Read(&r.leg)
		if measure.Cumulative && point > 0 {
			value += path.Values[i][point-1]
		} else if measure.Combine != nil && point > 0 {
			value = measure.Combine(path.Values[i][point-1], value)
		}
		path.Values[i][point] = value
	}
}
