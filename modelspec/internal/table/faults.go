package table

import (
	"cmp"
	"errors"

	"robustmdp/internal/fault"
	"robustmdp/solver/mdp"
)

// CheckColumns is the remedy for values that no table should hold.
const CheckColumns = "check that each column holds what its name says"

// Remedies give the remedy and the code for each kind of [mdp.Fault].
type Remedies map[error]fault.Error

var buildRemedies = Remedies{
	mdp.ErrEmpty:     {Remedy: "add rows below the header"},
	mdp.ErrSum:       {Remedy: "correct them, or have them rescaled", Code: fault.BadSum},
	mdp.ErrStep:      {Remedy: "number the steps from 0, and give a state rows at every step at which it can be, or at none if it is terminal"},
	mdp.ErrInterval:  {Remedy: "correct the intervals; the lower ends must sum to 1 or less, and the upper ends to 1 or more"},
	mdp.ErrForbidden: {Remedy: "allow one, or remove the state's rows and forbid the actions that lead there"},
	mdp.ErrUneven:    {Remedy: "every outcome needs rows for the same states and actions"},
	mdp.ErrDeadEnd:   {Remedy: "correct the id or add its rows, or declare the state terminal", Code: fault.UndeclaredEnd},
	mdp.ErrDeclared:  {Remedy: "correct the list of terminal states", Code: fault.WrongEnd},
}

// Explain gives each fault of a builder its file and remedy. A caller may add
// remedies of its own.
func Explain(err error, path string, more Remedies) (faults []*fault.Error) {
	var joined interface{ Unwrap() []error }
	if !errors.As(err, &joined) {
		return []*fault.Error{{File: path, Cause: err.Error()}}
	}
	for _, err := range joined.Unwrap() {
		bad, _ := errors.AsType[*mdp.Fault](err)
		e := cmp.Or(more[bad.Kind], buildRemedies[bad.Kind], fault.Error{Remedy: CheckColumns})
		e.File, e.Line, e.Cause = path, bad.Line, bad.Cause
		faults = append(faults, &e)
	}
	return faults
}
