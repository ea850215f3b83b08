package leap

import (
	"context"
	"fmt"
	"math"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/internal/kernel"
	"robustmdp/solver/population"
)

// After maxTransientSteps in an interval, their pace must be within maxRunSteps for a whole run.
const maxTransientSteps, maxRunSteps = 1e5, 1e7

// A ValueError reports a rate that is negative, is not finite or has nobody to move, or a cost or
// a measure that is not finite.
type ValueError struct {
	Run         int
	Ref         formula.Ref
	Move        int // or −1
	Time, Value float64
	Cells       []float64
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("a formula is %g at time %g in run %d", e.Value, e.Time, e.Run)
}

func isInvalid(x float64) bool { return !(math.Abs(x) <= math.MaxFloat64) }

// findInvalid gives the first lane that is not finite, or −1.
func findInvalid(row *lanes) int {
	if !isInvalid(sumLanes(row)) {
		return -1
	}
	return slices.IndexFunc(row[:], isInvalid)
}

func (s *Stepper) checkProgress(ctx context.Context, w *worker) error {
	for lane, stepCount := range w.stepIndex {
		stepSize, length := w.elapsed[lane]/stepCount, s.config.Length
		if stepCount > maxTransientSteps && length/stepSize > maxRunSteps {
			return &fault.Error{
				Cause: fmt.Sprintf(
					"after time %.6g the step size %.2g needs %.2g steps for horizon %.6g; the limit is %.0f",
					s.interval.From, stepSize, length/stepSize, length, maxRunSteps),
				Remedy: "put all rates in the same unit of time, check for extreme draws, " +
					"leave out a compartment with a very short stay, or shorten the horizon",
			}
		}
	}
	return ctx.Err()
}

// checkTotals reports a cost or a measure that is not finite.
func (s *Stepper) checkTotals() error {
	check := func(row int, value formula.Ref) error {
		totals := s.runs.Rows[row][:s.runs.Count]
		run := slices.IndexFunc(totals, isInvalid)
		if run < 0 {
			return nil
		}
		e := &ValueError{Run: run, Ref: value, Move: -1, Time: s.interval.Until, Value: totals[run]}
		for _, cells := range s.runs.Rows[s.CellRow:s.CounterRow] {
			e.Cells = append(e.Cells, cells[run])
		}
		return e
	}
	err := check(s.CostRow, s.config.System.CostRef)
	for i := 0; i < len(s.measures) && s.interval.Measured && err == nil; i++ {
		err = check(s.MeasureRow+i, s.config.Measures[i].Ref)
	}
	return err
}

// newRateError evaluates the rates of one lane as they were written, to find the invalid one.
func (s *Stepper) newRateError(w *worker, lane int, cells []formula.Ref, elapsed float64) error {
	system := s.config.System
	e := &ValueError{Run: int(s.selection.runs[lane]), Time: s.interval.From + elapsed}
	machine := system.Program.NewMachine(0)
	for value, row := range s.rowOf {
		if int(value) < len(machine.Scalars) {
			machine.Scalars[value] = s.runs.Rows[row][e.Run]
		}
	}
	for i, series := range system.Steps {
		machine.Scalars[series.Ref] = s.series[i]
	}
	machine.Scalars[system.Time] = e.Time + s.config.getTimeOffset()
	for i, cell := range system.Cells {
		if s.leap.Uses(cells[i]) {
			machine.Scalars[cell] = w.Row(cells[i])[lane]
		}
		e.Cells = append(e.Cells, machine.Scalars[cell])
	}
	routine := system.Program.Routine(system.Rates()...)
	// A linear rate's coefficient is invalid even while its source is empty, so then try it with one person.
	for minPeople := range 2 {
		for _, cell := range system.Cells {
			machine.Scalars[cell] = max(machine.Scalars[cell], float64(minPeople))
		}
		machine.RunAll(routine)
		for k, move := range system.Moves {
			source := 1.0
			if move.From != population.NoCell {
				source = machine.Scalars[system.Cells[move.From]]
			}
			e.Move, e.Ref, e.Value = k, move.Rate, machine.Scalars[move.Rate]
			if math.IsNaN(kernel.CheckRate(e.Value, source)) {
				return e
			}
		}
	}
	e.Value = math.Inf(1) // only their sum overflows
	return e
}
