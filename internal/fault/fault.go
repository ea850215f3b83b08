// Package fault holds the one type of error for what a caller can mend, and helps to word it.
package fault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// An Error is a fault in a user's input.
type Error struct {
	File   string // empty if no file is at fault
	Line   int    // from 1; 0 if no one line is at fault
	Option string // the option at fault, if one is: its field's name, and any key after a space
	Cause  string
	Remedy string
	// Code is set where an option would help, so that a program can word the
	// remedy in terms of its own flags or forms.
	Code Code
	Kind error // nil, or what the fault counts as for [errors.Is]
}

// Error gives "file:line: cause; remedy", less the parts that are unknown.
func (e *Error) Error() string {
	text := e.Cause
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	if e.Option != "" {
		text = "option " + e.Option + ": " + text
	}
	switch {
	case e.File == "":
		return text
	case e.Line == 0:
		return NameFile(e.File) + ": " + text
	}
	return fmt.Sprintf("%s:%d: %s", NameFile(e.File), e.Line, text)
}

// NameFile returns a path as messages show it: "-" is standard input.
func NameFile(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// Unwrap gives the kind.
func (e *Error) Unwrap() error { return e.Kind }

// MaxFaults is how many faults an error lists: enough to show a pattern, and few
// enough to fit on a screen.
const MaxFaults = 10

// Join makes one error of the first several faults, in order of line. It is nil
// if there are none.
func Join(faults []*Error) error {
	slices.SortStableFunc(faults, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	var errs []error
	for _, fault := range faults[:min(len(faults), MaxFaults)] {
		errs = append(errs, fault)
	}
	if len(faults) > MaxFaults {
		errs = append(errs, &Error{File: faults[0].File, Cause: fmt.Sprintf("there are more faults than these %d", MaxFaults)})
	}
	return errors.Join(errs...)
}

// Nearest gives the known name that is likeliest to have been meant by name, or
// "" if none is within two slips of the keyboard (one, for a short name).
func Nearest(name string, known []string) string {
	nearest, least := "", min(2, len(name)/3)+1
	name = strings.ToLower(name)
	for _, candidate := range known {
		if len(name) > maxShown || max(len(name)-len(candidate), len(candidate)-len(name)) >= least {
			continue
		}
		if distance := Slips(name, strings.ToLower(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// maxShown is as many characters of a cell as a message repeats.
const maxShown = 80

// Quote makes a user's text safe and short enough to show in a message.
func Quote(text string) string { return fmt.Sprintf("%.*q", maxShown, text) }

// Suggest is the remedy for an unknown name.
func Suggest(name string, known []string) string {
	const mostListed = 32 // enough for all the keys of a spec
	if nearest := Nearest(name, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	} else if len(known) == 0 {
		return "remove it, as there are none here"
	} else if len(known) > mostListed {
		known = append(known[:mostListed:mostListed], "...")
	}
	return "use one of " + strings.Join(known, ", ")
}

// Slips is the edit distance between two texts, where one swap of neighbours counts as 1.
func Slips(a, b string) int {
	distance := levenshtein.ComputeDistance(a, b)
	if x, y := []rune(a), []rune(b); distance == 2 && len(x) == len(y) {
		i := 0
		for x[i] == y[i] {
			i++
		}
		if x[i], x[i+1] = x[i+1], x[i]; slices.Equal(x, y) {
			return 1
		}
	}
	return distance
}
