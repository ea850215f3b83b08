package backend

import (
	"context"
	"errors"
	"fmt"

	"robustmdp/internal/fault"
	"robustmdp/solver/mdp"
)

// ErrInvalid is wrapped by every error that the caller can correct.
var ErrInvalid = errors.New("invalid problem")

// Remedies for a method that does not support a problem, and for a problem that has no frontier.
const (
	UseAuto      = "use the automatic method"
	SweepInstead = "sweep a list of lambda instead"
)

type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{e.error, ErrInvalid} }

// WrapInvalid makes an error wrap [ErrInvalid], with the same message. It keeps nil.
func WrapInvalid(err error) error {
	if err == nil {
		return nil
	}
	return invalidError{err}
}

// Invalidf formats an error that wraps [ErrInvalid].
func Invalidf(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// Refusef is [Invalidf] for a problem that another option would make valid.
func Refusef(code fault.Code, remedy, format string, args ...any) error {
	return invalidError{&fault.Error{Cause: fmt.Sprintf(format, args...), Remedy: remedy, Code: code}}
}

// WrapInvalidInput applies [WrapInvalid] to the errors of other packages that the input causes.
func WrapInvalidInput(err error) error {
	_, isUnbounded := errors.AsType[*mdp.UnboundedError](err)
	_, isRefusal := errors.AsType[*fault.Error](err)
	if isUnbounded || isRefusal || errors.Is(err, mdp.ErrOverflow) || errors.Is(err, mdp.ErrTooSlow) {
		return invalidError{err}
	}
	return err
}

// WrapOptimaError is [WrapInvalidInput] for work that needs each outcome's own optimum.
func WrapOptimaError(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return Invalidf("the time limit passed before each outcome was solved alone; raise it")
	}
	return WrapInvalidInput(err)
}

// NewCellLimitError refuses a sweep that is too large.
func NewCellLimitError(cellCount, limit int) error {
	const format = "a sweep of %d cells is past this model's limit of %d; take fewer values of lambda or alpha"
	return Invalidf(format, cellCount, limit)
}
