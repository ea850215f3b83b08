package population

import (
	"math"
	"slices"

	"robustmdp/internal/formula"
)

// FindInfected sets Infected, as the rates of the first outcome show it.
func (m *Model) FindInfected() {
	n := len(m.Compartments)
	infectious, susceptible, entered := make([]bool, n), make([]bool, n), make([]bool, n)
	var progress []Transition
	for i, causes := range m.findCauses() {
		t := m.Transitions[i]
		for _, cause := range causes {
			infectious[cause], susceptible[t.From], entered[t.To] = true, true, true
		}
		if len(causes) == 0 && t.From != NoCell && t.To != NoCell {
			progress = append(progress, t)
		}
	}
	// The infected are in the infectious compartments, or on their way from an
	// infection to one of them.
	for range n {
		for _, t := range progress {
			entered[t.To] = entered[t.To] || entered[t.From]
			infectious[t.From] = infectious[t.From] || (infectious[t.To] && !susceptible[t.From])
		}
	}
	m.Infected = nil
	for c := range n {
		if entered[c] && infectious[c] {
			m.Infected = append(m.Infected, c)
		}
	}
}

// findCauses lists, for each transition, the compartments that increase its rate. With everyone
// in its source, move one person of each group to another compartment that the rate reads. If the
// rate rises, under any action and at any of a few times, that compartment is infectious.
func (m *Model) findCauses() [][]int {
	s := m.With(m.Outcomes[:1]).newEmptySystem(SystemOptions{})
	candidates, rates := make([][]int, len(m.Transitions)), make([]formula.Ref, len(m.Transitions))
	for i, t := range m.Transitions {
		if t.From == NoCell || t.To == NoCell || t.From == t.To {
			continue
		}
		m.VisitUses(t.Rate, []int{0}, func(use Use) {
			other := use.Meaning.Index
			if use.Meaning.Kind == People && other != NoCell && other != t.From &&
				!slices.Contains(candidates[i], other) {
				candidates[i] = append(candidates[i], other)
			}
		})
		var terms []formula.Ref
		for group := 0; group < m.Groups.Count() && candidates[i] != nil && len(terms) < maxProbedGroups; group++ {
			isEmpty := m.Groups.Sizes != nil && m.Groups.Sizes[group] == 0
			if !isEmpty && (t.Destinations == nil || t.Destinations[group] != NoGroup) {
				terms = append(terms, s.Compile(t.Rate, group))
			}
		}
		rates[i] = s.Program.Sum(nil, terms)
	}
	machine, causes := s.Program.NewMachine(0), make([][]int, len(m.Transitions))
	for i, t := range m.Transitions {
		if candidates[i] != nil {
			routine := s.Program.Routine(rates[i])
			causes[i] = slices.DeleteFunc(candidates[i], func(other int) bool {
				return !s.increasesRate(machine, routine, rates[i], t.From, other)
			})
		}
	}
	return causes
}

// The samples from which findCauses decides.
const (
	maxProbedGroups = 64
	probedTimeCount = 8
)

func (s *System) increasesRate(machine *formula.Machine, routine *formula.Routine, rate formula.Ref, from,
	other int) bool {
	evaluateRate := func(movedCount float64) float64 {
		for _, ref := range s.Cells {
			machine.Scalars[ref] = 0
		}
		for group := range s.Groups.Count() {
			machine.Scalars[s.Cells[s.findFirstCell(from, group)]] = float64(max(2,
				s.Population/s.Groups.Count())) - movedCount
			machine.Scalars[s.Cells[s.findFirstCell(other, group)]] = movedCount
		}
		machine.RunAll(routine)
		return machine.Scalars[rate]
	}
	o, span := &s.Outcomes[0], min(s.MeasuredFor(0), math.MaxFloat32)
	for i, walk := range s.Walks {
		machine.Scalars[s.WalkRefs[i]] = s.Fixed(Meaning{Kind: Expression, Formula: walk.Start}, o, 0)
	}
	for action := range s.Actions {
		for i := 0.0; i == 0 || i < probedTimeCount && s.Simulated(); i++ {
			s.setScalars(machine, o, action, span*i/probedTimeCount)
			if evaluateRate(1) > evaluateRate(0) {
				return true
			}
		}
	}
	return false
}
