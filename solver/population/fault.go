package population

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"robustmdp/internal/formula"
)

// A Fault is a state in which a formula gives an invalid value.
type Fault struct {
	Formula       *formula.Formula
	Outcome       *Outcome
	Action        int
	State         string // with its time, in a simulation
	Value         float64
	EmptiesSource bool // the value is a valid rate, but its source is empty
}

// Negative reports whether the value is a finite number below 0.
func (f *Fault) Negative() bool { return f.Value < 0 && !math.IsInf(f.Value, 0) }

func (f *Fault) Error() string {
	return fmt.Sprintf("%s is %g in state %s", f.Formula.Text, f.Value, f.State)
}

// NewFault reports an invalid value of a formula in a run, at its line of the spec if that is known.
func (m *Model) NewFault(f *formula.Formula, o *Outcome, action int, time, value float64, cells []float64) error {
	bad := m.newFault(f, o, action, value, cells)
	bad.State += " at " + m.FormatTime(time)
	return m.explain(bad)
}

func (m *Model) newFault(f *formula.Formula, o *Outcome, action int, value float64, cells []float64) *Fault {
	return &Fault{
		Formula: f, Outcome: o, Action: action, State: m.formatState(cells),
		Value: value, EmptiesSource: !badRate(value, 1),
	}
}

// formatState writes the totals as S=19,I=1. In a closed population the last compartment is implied.
func (m *Model) formatState(cells []float64) string {
	var parts []string
	for compartment, name := range m.Compartments {
		total := 0.0
		for _, cell := range m.CellsOf(compartment, NoGroup) {
			total += cells[cell]
		}
		parts = append(parts, fmt.Sprintf("%s=%.0f", name, total))
	}
	if !m.IsOpen() {
		parts = parts[:len(parts)-1]
	}
	return strings.Join(parts, ",")
}

func (m *Model) explain(err error) error {
	if bad, ok := errors.AsType[*Fault](err); ok && m.Explain != nil {
		return m.Explain(bad)
	}
	return err
}

// badRate reports a rate that is negative or not finite, or positive with an empty source.
func badRate(rate, source float64) bool {
	return !(rate >= 0 && rate <= math.MaxFloat64) || rate > 0 && source == 0
}
