// Package leap advances many runs of a population over an interval in which the actions, random
// walks and series are constant.
//
// Each run chooses its own steps, from its own state, before it draws them. Where many events are
// expected it takes a Poisson leap (tau-leaping), and where few are it draws them one by one
// (Gillespie's direct method). Both are compiled to straight-line vector code that advances
// [kernel.Lanes] runs at a time. A run's path depends on its key, its rows and the intervals,
// and never on the other runs.
package leap

import (
	"fmt"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// maxValues bounds the compiled steps, to about 1 GB.
const maxValues = 4_000_000

// A Config says what to compile. The system's program must be complete.
type Config struct {
	System   *population.System
	Counters [][]int // the moves that each counter counts
	Measures []Measure
	Readouts []formula.Ref // for [Stepper.Evaluate]
	Extras   []formula.Ref // further inputs that the readouts read
	Length   float64       // of a whole run
}

// A Measure is a formula and how it sums up a run. Its kind is not Count.
type Measure struct {
	Kind population.Kind
	Ref  formula.Ref
}

// Runs are the state of many runs, as rows. Rows start at 0, or at −Inf for a Peak measure. To copy
// a run is to copy all its rows.
type Runs struct {
	Count int
	Rows  [][]float64 // by row, then run
	Keys  []uint64
	Stale formula.Changes // the kinds of input that the caller has changed since the last advance
}

// An Interval is the time between two stops.
type Interval struct {
	From, To         float64
	Until            float64 // at most To: where to stop, on the path that leads to To
	Costed, Measured bool
	DiscountOrigin   float64
}

// A Plan is the compiled steps of a system. Goroutines may share one.
type Plan struct {
	// The first row of each kind, and the number of rows. The caller may append its own.
	CellRow, CounterRow, MeasureRow, CostRow, WalkRow, InputRow, ExtraRow, RowCount int

	config Config
	variables
	rowOf map[formula.Ref]int

	leap, events, closing *formula.Code
	preparations          []preparation
	readouts              []*formula.Code
}

// A preparation computes the hoisted values that have the same causes of change.
type preparation struct {
	changes formula.Changes
	code    *formula.Code
}

// variables are the inputs that the steps add to the system's.
type variables struct {
	// These belong to a run.
	counters, measures []formula.Ref
	cost               formula.Ref
	errorFrequency     formula.Ref // 1/(the longest step that the last error estimate allows)
	eventBudget        formula.Ref // single events left to draw; the run leaps if it is 0

	// These belong to a run too, and start each interval at 0. Times count from its start.
	elapsed, stepIndex, windowEnd formula.Ref
	windowTime                    formula.Ref // absolute

	// These are the interval's.
	from, length, until, isCosted, isMeasured, discountOrigin formula.Ref

	// These last for one step.
	uniforms               [3]formula.Ref
	draws                  [2][]formula.Ref // by half and move: a mean, and then its Poisson count
	midpointCells          []formula.Ref
	stepLength, needsPeaks formula.Ref
	totalRate              formula.Ref // NaN if a rate is invalid

	readout formula.Ref // the result of [Stepper.Evaluate]
}

// NewPlan compiles the steps.
func NewPlan(config Config) (*Plan, error) {
	b := newBuilder(config)
	if b.Len() > maxValues/10 {
		return nil, newSizeError()
	}
	leap, events, closing := b.buildLeap(), b.buildEvents(), b.buildClosing()
	if b.Len() > maxValues {
		return nil, newSizeError()
	}
	p := &Plan{config: config, variables: b.variables, rowOf: map[formula.Ref]int{}}
	p.addStateRows()
	var outputs []formula.Ref
	for _, stage := range slices.Concat(leap, events, closing) {
		for _, a := range stage.Assignments {
			outputs = append(outputs, a.Value)
		}
	}
	hoisted := map[formula.Ref]bool{}
	for _, group := range b.FindHoistable(outputs...) {
		var stage formula.Stage
		for _, value := range group {
			hoisted[value] = true
			stage.Assignments = append(stage.Assignments, formula.Assignment{Target: value, Value: value})
		}
		p.addRows(group...)
		p.preparations = append(p.preparations, preparation{b.Changes(group[0]), b.Link(hoisted, stage)})
	}
	p.leap, p.events, p.closing = b.Link(hoisted, leap...), b.Link(hoisted, events...), b.Link(hoisted, closing...)
	for _, readout := range config.Readouts {
		stage := formula.Stage{Assignments: []formula.Assignment{{Target: p.readout, Value: readout}}}
		p.readouts = append(p.readouts, b.Link(nil, stage))
	}
	return p, nil
}

func newSizeError() error {
	return &fault.Error{
		Cause:  fmt.Sprintf("expanded for each group, one step takes over %d operations", maxValues),
		Remedy: "use fewer groups, sparser contact matrices or shorter formulas",
	}
}

func (p *Plan) addStateRows() {
	system := p.config.System
	p.CellRow = p.addRows(system.Cells...)
	p.CounterRow, p.MeasureRow = p.addRows(p.counters...), p.addRows(p.measures...)
	p.CostRow, p.WalkRow, p.InputRow = p.addRows(p.cost), p.addRows(system.WalkRefs...), p.addRows()
	for _, input := range system.Inputs {
		p.addRows(input.Ref)
	}
	p.ExtraRow = p.addRows(p.config.Extras...)
	p.addRows(p.errorFrequency, p.eventBudget, p.elapsed, p.stepIndex, p.windowEnd, p.windowTime)
}

func (p *Plan) addRows(values ...formula.Ref) (first int) {
	first = p.RowCount
	for _, value := range values {
		p.rowOf[value] = p.RowCount
		p.RowCount++
	}
	return first
}

// timeResolution, as a share of a run, is how far inside a step its formulas of time are
// evaluated, so that a jump at either end has the value of this side.
const timeResolution = 1e-11

func (c *Config) getTimeOffset() float64 { return timeResolution * c.Length }
