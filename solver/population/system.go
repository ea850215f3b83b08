package population

import (
	"fmt"

	"robustmdp/internal/formula"
)

// A System is a model's formulas as one program, with each transition expanded for each
// group and stage. The exact compiler and the simulator both run it. Compile may append to
// Inputs and Steps, so read those after the last call.
type System struct {
	*Model
	Program *formula.Program

	Cells    []formula.Ref // WithState; by group, compartment and stage
	Time     formula.Ref
	WalkRefs []formula.Ref // WithWalk; as Model.Walks
	Inputs   []Input
	Steps    []StepInput // Steps[i] is WithSeries(i)
	Moves    []Move
	CostRef  formula.Ref
	// CompileReading resolves a Reading or TimeUnder, which only a simulator knows. If it is nil, they are NaN.
	CompileReading func(Meaning) formula.Ref

	options      SystemOptions
	nameRefs     map[nameKey]formula.Ref
	contactRefs  map[contactKey]formula.Ref
	operandTexts map[*formula.Node]string
	leafRefs     map[leafKey]formula.Ref
}

// SystemOptions say how a system will be used. The zero value works.
type SystemOptions struct {
	// NewOutcomes says that it will run outcomes of the prior beside the model's own. Otherwise
	// a value that is the same in all of the model's outcomes becomes a constant.
	NewOutcomes bool
}

// An Input is a value that the outcome and the action fix. It is WithLane, and WithAction if ByAction.
type Input struct {
	formula.Ref
	ByAction bool
	Value    func(o *Outcome, action int) float64
}

// A StepInput is a piecewise constant function of time. A linear series is two: intercept + slope·Time.
type StepInput struct {
	formula.Ref
	StepFunction
}

// A Move takes one person from one cell to another. Either may be NoCell. A move to the
// next stage has an unnamed Transition from the compartment to itself.
type Move struct {
	From, To int
	Rate     formula.Ref
	*Transition
}

// maxValues bounds the size of a program.
const maxValues = 5_000_000

// ErrTooComplex says that a model's formulas, expanded for each group, are too large.
var ErrTooComplex = fmt.Errorf("expanded for each group and stage, the formulas take over %d operations", maxValues)

// NewSystem compiles the rates and the cost.
func (m *Model) NewSystem(options SystemOptions) (*System, error) {
	s := m.newEmptySystem(options)
	s.addMoves()
	s.CostRef = s.Compile(m.Cost, NoGroup)
	if s.Program.Len() > maxValues {
		return nil, ErrTooComplex
	}
	return s, nil
}

// newEmptySystem has the inputs that every system has, and no formula.
func (m *Model) newEmptySystem(options SystemOptions) *System {
	s := &System{
		Model: m, Program: new(formula.Program), options: options,
		nameRefs: map[nameKey]formula.Ref{}, contactRefs: map[contactKey]formula.Ref{},
		operandTexts: map[*formula.Node]string{}, leafRefs: map[leafKey]formula.Ref{},
	}
	s.Time = s.Program.Input(formula.WithTime)
	for range m.Groups.Count() * m.CellsPerGroup() {
		s.Cells = append(s.Cells, s.Program.Input(formula.WithState))
	}
	for range m.Walks {
		s.WalkRefs = append(s.WalkRefs, s.Program.Input(formula.WithWalk))
	}
	return s
}

// Rates lists the rates of the moves.
func (s *System) Rates() []formula.Ref {
	rates := make([]formula.Ref, len(s.Moves))
	for i, move := range s.Moves {
		rates[i] = move.Rate
	}
	return rates
}

// addMoves expands the transitions. Let a compartment have n stages, and exits with the rates
// h₁, h₂, … per person. Each stage is left at the rate n·Σh per person, so the stay is Erlang with
// the mean 1/Σh. Exit k leaves the last stage at the rate n·hₖ, so it keeps its share.
func (s *System) addMoves() {
	progressions := make([]*Transition, len(s.Compartments))
	isLinear := make([]bool, len(s.Transitions))
	for i, t := range s.Transitions {
		isLinear[i] = t.From != NoCell && s.StageCount(t.From) > 1 && s.IsProportional(t.Rate, t.From)
	}
	hasVariableSizes := s.hasVariableSizes()
	for group := range s.Groups.Count() {
		if !hasVariableSizes && s.Groups.Sizes != nil && s.Groups.Sizes[group] == 0 {
			continue
		}
		exitRates := make([][]formula.Ref, len(s.Compartments))
		for i := range s.Transitions {
			t, destination := &s.Transitions[i], group
			if t.Destinations != nil {
				destination = t.Destinations[group]
			}
			switch {
			case destination == NoGroup || s.Program.Len() > maxValues:
			case t.From == NoCell || s.StageCount(t.From) == 1:
				from, to := s.findFirstCell(t.From, group), s.findFirstCell(t.To, destination)
				s.Moves = append(s.Moves, Move{from, to, s.Compile(t.Rate, group), t})
			case t.From == t.To:
				perPerson := s.compilePerPerson(t, group, isLinear[i])
				for stage, from := range s.CellsOf(t.From, group) {
					s.addLinearMove(t, from, s.findFirstCell(t.To, destination)+stage, perPerson)
				}
			default:
				stageCount := s.StageCount(t.From)
				shape := s.Program.Constant(float64(stageCount))
				perPerson := s.Program.Apply(formula.Multiply, shape, s.compilePerPerson(t, group, isLinear[i]))
				s.addLinearMove(t, s.findFirstCell(t.From, group)+stageCount-1, s.findFirstCell(t.To, destination),
					perPerson)
				exitRates[t.From] = append(exitRates[t.From], perPerson)
				if progressions[t.From] == nil {
					progressions[t.From] = &Transition{From: t.From, To: t.From, Rate: t.Rate}
				}
			}
		}
		for compartment, rates := range exitRates {
			if rates == nil {
				continue
			}
			cells, perPerson := s.CellsOf(compartment, group), s.Program.Sum(nil, rates)
			for _, from := range cells[:len(cells)-1] {
				s.addLinearMove(progressions[compartment], from, from+1, perPerson)
			}
		}
	}
}

func (s *System) addLinearMove(t *Transition, from, to int, perPerson formula.Ref) {
	s.Moves = append(s.Moves, Move{from, to, s.Program.Apply(formula.Multiply, perPerson, s.Cells[from]), t})
}

// compilePerPerson gives a transition's rate over the people in its source.
func (s *System) compilePerPerson(t *Transition, group int, isProportional bool) formula.Ref {
	if isProportional {
		return s.compileNode(t.Rate.Root, scope{s.Groups.list(group), s.Compartments[t.From]})
	}
	source := s.compileName(s.Compartments[t.From], scope{groups: s.Groups.list(group)})
	return s.Program.Apply(formula.Divide, s.Compile(t.Rate, group), source)
}

func (m *Model) findFirstCell(compartment, group int) int {
	if compartment == NoCell {
		return NoCell
	}
	return group*m.CellsPerGroup() + m.cellOffset(compartment)
}

// setScalars gives a machine's scalars an outcome, an action and a time, with the series at that time.
func (s *System) setScalars(m *formula.Machine, o *Outcome, action int, time float64) {
	m.Scalars[s.Time] = time
	for _, input := range s.Inputs {
		m.Scalars[input.Ref] = input.Value(o, action)
	}
	for _, step := range s.Steps {
		m.Scalars[step.Ref] = step.At(time)
	}
}
