package sim

import (
	"cmp"
	"context"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/solver/population"
	"robustmdp/solver/sim/internal/leap"
)

// Settings say what a [Simulator] tracks. The zero value works.
type Settings struct {
	Horizon float64 // from time 0; 0 means the model's
	// Readouts are the formulas for [Ensemble.ReadValues]. They may read signals, lag,
	// cumulative and time_under.
	Readouts []*formula.Formula
	// Arrivals lists sets of compartments, to count the moves into each from outside it.
	Arrivals [][]int
	Measures []int     // indices of the model's measures to track; nil means all
	Grid     []float64 // further stops, which are part of every run

	NewOutcomes  bool // runs may have outcomes other than the model's
	Observations bool // track every observation, and not only those that signals read
	// HistoryOnly follows decisions.history up to the horizon, with no decisions, signals,
	// costs or measures. Only then are states fit for [Ensemble.ExportState].
	HistoryOnly bool
	// EarlySignals reads the signals every decisions.every before the first decision too.
	EarlySignals bool
}

// A Simulator is a population model with decisions, compiled together with the schedule
// of its stops. It is immutable, so goroutines may share one, each with its own [Ensemble].
type Simulator struct {
	*population.Model // a copy, whose Decisions.From is Start
	// The times of the first decision, of the end of a run, and of the end of its measures.
	Start, Length, Measured float64
	DecisionTimes           []float64
	// CounterNames lists the names of the moves that [Ensemble.Counter] counts. With
	// [Settings.HistoryOnly] it has the name of every transition and event.
	CounterNames []string

	settings  Settings
	system    *population.System
	config    leap.Config
	plan      *leap.Plan
	tolerance float64 // times that differ by no more are one stop
	stops     []stop

	formulas     map[formula.Ref]*formula.Formula // of the cost and the measures, for faults
	compartments []int                            // by cell
	actionInputs []int                            // indices of the system's inputs that depend on the action
	// The stepper integrates the first steppedSeries series, so each change of them is a
	// stop. The others are only read at stops.
	steppedSeries int

	measures     []measurePlan
	walks        []walkPlan
	events       []eventPlan
	observations []*observationPlan // nil for one that is not tracked
	signals      []signalPlan
	readings     []reading
	readouts     []readoutPlan
	samples      []*sample
	pastActions  []actionState

	// The ensemble's own rows follow the stepper's, and these are offsets among them.
	ownRowCount                int
	changeCountRow, holdEndRow int
}

// NewSimulator compiles a model that has decisions.
func NewSimulator(ctx context.Context, m *population.Model, settings Settings) (*Simulator, error) {
	if !m.Simulated() {
		return nil, &fault.Error{Cause: "the model has no decisions", Remedy: "compile it to a table of states instead"}
	}
	s := &Simulator{Model: m, settings: settings}
	if err := s.setTimes(); err != nil {
		return nil, err
	}
	system, err := s.NewSystem(population.SystemOptions{NewOutcomes: settings.NewOutcomes})
	if err != nil {
		return nil, err
	}
	s.system, s.config = system, leap.Config{System: system, Length: s.Length}
	s.changeCountRow, s.holdEndRow = s.addRow(), s.addRow()
	s.indexCompartments()
	s.planArrivals()
	s.planMeasures()
	s.steppedSeries = len(system.Steps)
	s.planHistory()
	s.planWalks()
	s.planObservations()
	s.planReadouts()
	s.planSignals()
	s.planEvents() // last, since an event feeds any counter of its name
	for i := range system.Inputs {
		if system.Inputs[i].ByAction {
			s.actionInputs = append(s.actionInputs, i)
		}
	}
	if err := cmp.Or(ctx.Err(), s.buildSchedule()); err != nil {
		return nil, err
	}
	if s.plan, err = leap.NewPlan(s.config); err != nil {
		return nil, err
	}
	return s, ctx.Err()
}

// addRow reserves a row of the ensemble's own, and returns its offset.
func (s *Simulator) addRow() int {
	s.ownRowCount++
	return s.ownRowCount - 1
}

// CellCompartments returns the compartment of each cell. It is read-only.
func (s *Simulator) CellCompartments() []int { return s.compartments }

func (s *Simulator) indexCompartments() {
	s.compartments = make([]int, len(s.system.Cells))
	for compartment := range s.Compartments {
		for _, cell := range s.system.CellsOf(compartment, population.NoGroup) {
			s.compartments[cell] = compartment
		}
	}
}

// isArrival reports whether a move between two cells enters a set of compartments.
func (s *Simulator) isArrival(set []int, from, to int) bool {
	contains := func(cell int) bool { return cell != population.NoCell && slices.Contains(set, s.compartments[cell]) }
	return contains(to) && !contains(from)
}

// planArrivals takes the first counters, and the named ones follow.
func (s *Simulator) planArrivals() {
	for _, set := range s.settings.Arrivals {
		s.addCounter(func(move *population.Move) bool { return s.isArrival(set, move.From, move.To) })
	}
	if s.settings.HistoryOnly { // an exported state must serve any signal
		for _, transition := range s.Transitions {
			s.findCounter(transition.Name)
		}
		for _, event := range s.Events {
			s.findCounter(event.Name)
		}
	}
}

func (s *Simulator) addCounter(counts func(*population.Move) bool) {
	var moves []int
	for k := range s.system.Moves {
		if counts(&s.system.Moves[k]) {
			moves = append(moves, k)
		}
	}
	s.config.Counters = append(s.config.Counters, moves)
}

// noIndex stands for an absent counter, probe, row or sample.
const noIndex = -1

// findCounter returns the stepper's counter of the moves with a name, which it adds if need be.
func (s *Simulator) findCounter(name string) int {
	if name == "" {
		return noIndex
	}
	if !slices.Contains(s.CounterNames, name) {
		s.CounterNames = append(s.CounterNames, name)
		s.addCounter(func(move *population.Move) bool { return move.Name == name })
	}
	return len(s.settings.Arrivals) + slices.Index(s.CounterNames, name)
}

// compileRate returns the total rate of a counter's moves. That out of an empty cell is 0,
// whatever its formula gives.
func (s *Simulator) compileRate(counter int) formula.Ref {
	program := s.system.Program
	zero := program.Constant(0)
	var rates []formula.Ref
	for _, k := range s.config.Counters[counter] {
		move := &s.system.Moves[k]
		rate := move.Rate
		if move.From != population.NoCell {
			isOccupied := program.Apply(formula.Greater, s.system.Cells[move.From], zero)
			rate = program.Apply(formula.Choose, isOccupied, rate, zero)
		}
		rates = append(rates, rate)
	}
	return program.Sum(nil, rates)
}
