package trajectory

import (
	"cmp"
	"context"
	"math"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/internal/rng"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/sim"
)

// chain simulates a table of states.
type chain struct {
	*sim.Simulation
	model *mdp.Model
}

func (s *Study) newChain() (engine, error) {
	var plans []mdp.Plan
	for _, policy := range s.Policies {
		plans = append(plans, policy.Plan)
	}
	var measures []sim.Measure
	for i := range s.Recorded {
		m := s.newChainMeasure(&s.Recorded[i])
		m.Cumulative = m.Cumulative || s.Recorded[i].Cumulative
		measures = append(measures, m)
	}
	clock := sim.Clock{Legs: len(s.Times) - 1, Stride: s.Every * cmp.Or(s.Model.Rate, 1)}
	if e := s.Epidemic; e != nil {
		clock.Event = func(state, next int) int {
			from, to := e.Move(state, next)
			return from*len(e.Compartments) + to
		}
	}
	simulation, err := sim.New(s.Model, plans, measures, clock, s.Seed)
	if err != nil {
		return nil, &fault.Error{Cause: err.Error()}
	}
	return chain{simulation, s.Model}, nil
}

func (s *Study) newChainMeasure(q *Quantity) sim.Measure {
	m, byState := s.Model, q.byState
	if q.compartments != nil {
		byState = s.Epidemic.People(q.compartments)
	}
	switch q.source {
	case riseSource:
		return sim.Rise(byState)
	case rewardSource:
		return sim.Measure{Read: func(l *sim.Leg) float64 { return m.Sense.Signed(l.Reward) }}
	case returnSource:
		return sim.Measure{Read: func(l *sim.Leg) float64 { return m.Sense.Signed(l.Discounted) }}
	case actionSource:
		a := int32(slices.Index(m.Actions.IDs, q.Action))
		return sim.Measure{Read: func(l *sim.Leg) float64 {
			if l.Pair != mdp.NoPair && m.PairAction[l.Pair] == a {
				return 1
			}
			return 0
		}}
	case measureSource:
		return s.newSpecMeasure(q.Measure)
	case levelSource:
	}
	if byState != nil {
		return sim.Level(byState)
	}
	during := s.newStayReader(q.formula)
	return sim.Measure{Read: func(l *sim.Leg) float64 { return during(l, len(l.Pairs)-1) }}
}

// newStayReader gives a formula's value during one of a leg's stays.
func (s *Study) newStayReader(f *formula.Formula) func(l *sim.Leg, stay int) float64 {
	e := s.Epidemic
	r := newReader(e, f)
	return func(l *sim.Leg, stay int) float64 {
		action := int(s.Model.PairAction[l.Pairs[stay]])
		return r.read(func(name *population.Meaning) float64 {
			return e.InState(name, int(l.States[stay]), &e.Outcomes[l.Outcome], action)
		})
	}
}

func (s *Study) newSpecMeasure(m *population.Measure) sim.Measure {
	if m.Kind == population.Count {
		return sim.Measure{Read: s.newMoveCounter(m.Count), Cumulative: true}
	}
	during := s.newStayReader(m.Formula)
	if m.Kind == population.Total {
		return sim.Measure{Cumulative: true, Read: func(l *sim.Leg) (total float64) {
			for stay, length := range l.Lengths {
				total += during(l, stay) * length
			}
			return total / s.Model.Rate
		}}
	}
	return sim.Measure{Combine: m.Kind.Update, Read: func(l *sim.Leg) float64 {
		last, total := len(l.Pairs)-1, 0.0
		if m.Kind != population.Ever {
			total = during(l, last)
		}
		for stay := 0; stay <= last && m.Kind != population.Final && (m.Kind != population.Ever || total == 0); stay++ {
			total = m.Kind.Update(total, during(l, stay))
		}
		return total
	}}
}

// newMoveCounter counts the moves with a name. The chain merges transitions that have the
// same ends, so where only some of those have the name, a move is theirs by their share of the rate.
func (s *Study) newMoveCounter(name string) func(*sim.Leg) float64 {
	e := s.Epidemic
	var rates []func(*sim.Leg, int) float64
	for _, t := range e.Transitions {
		rates = append(rates, s.newStayReader(t.Rate))
	}
	return func(l *sim.Leg) (count float64) {
		for stay, next := range l.States[1:] {
			from, to := e.Move(int(l.States[stay]), int(next))
			isCounted := func(t population.Transition) bool { return t.From == from && t.To == to && t.Name == name }
			if !slices.ContainsFunc(e.Transitions, isCounted) {
				continue
			}
			var named, all float64
			for k, t := range e.Transitions {
				if t.From == from && t.To == to {
					rate := rates[k](l, stay)
					if all += rate; t.Name == name {
						named += rate
					}
				}
			}
			if rng.Uniform(rng.Mix(math.Float64bits(l.Lengths[stay])))*all < named {
				count++
			}
		}
		return count
	}
}

func (c chain) newRecorder(ctx context.Context) sim.Recorder { return c.NewRecorder(ctx) }

func (c chain) simulateRun(ctx context.Context, number int) (Run, error) {
	m, simulated := c.model, c.Run(number)
	run := Run{Outcome: m.Outcomes[simulated.Outcome].ID}
	for _, path := range simulated.Paths {
		named := Path{Values: path.Values, Actions: make([]string, len(path.Pairs))}
		for point, pair := range path.Pairs {
			if named.States = append(named.States, m.States.IDs[path.States[point]]); pair != mdp.NoPair {
				named.Actions[point] = m.Actions.IDs[m.PairAction[pair]]
			}
		}
		run.Paths = append(run.Paths, named)
	}
	return run, ctx.Err()
}
