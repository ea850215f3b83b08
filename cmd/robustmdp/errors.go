package main

import (
	"errors"
	"fmt"

	"robustmdp/modelspec"
	"robustmdp/solver"
)

// The exit codes.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2 // bad usage or bad input
)

// A usageError is a fault that the user can mend by changing the command.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func exitCode(err error) int {
	_, badUsage := errors.AsType[usageError](err)
	_, badInput := errors.AsType[*modelspec.Error](err)
	if badUsage || badInput || errors.Is(err, solver.ErrInvalid) {
		return exitUsage
	}
	return exitFailure
}
