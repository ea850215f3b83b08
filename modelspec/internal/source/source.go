// Package source holds what the readers of all formats share: the input that they
// fill, the lookup of ids, and the files of starts and weights.
package source

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/solver"
	"robustmdp/solver/calibrate"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
	"robustmdp/solver/store"
)

// Options are those of the front door, which converts its own.
type Options struct {
	Discount  *float64
	Initial   string
	Start     string
	Weights   string
	Terminal  []string
	Normalize bool
	Set       map[string]string
	HeldOut   bool
	Threads   int
	Final     string
	Reward    string
	L1        float64
	Rule      string

	Policies    []string
	Horizon     float64
	HorizonDate time.Time

	From, Current string

	DiscountOptional bool
}

// An Input is that of the front door, as a reader fills it. A reader leaves the
// initial distribution nil and the discount NaN where its files are silent.
type Input struct {
	Model, Test, True *mdp.Model
	Risk              risk.Criterion
	Epidemic          *population.Model
	Rule              *rule.Rule
	Policies          []solver.Policy
	Origin            store.Origin
	Units             Units

	Calibration *calibrate.Calibration

	Notes, Files []string
}

// Notef records something that was assumed or repaired.
func (in *Input) Notef(format string, args ...any) {
	in.Notes = append(in.Notes, fmt.Sprintf(format, args...))
}

// PlainName is a file's name in lower case, without an ending of compression.
func PlainName(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".xz")
}

// Validate reports options that contradict each other or are out of range.
func (o Options) Validate() error {
	switch {
	case o.Discount != nil && !(*o.Discount >= 0 && *o.Discount <= 1):
		return &fault.Error{Cause: fmt.Sprintf("the discount is %v", *o.Discount), Remedy: "it must be from 0 to 1"}
	case !(o.L1 >= 0 && o.L1 <= 2):
		return &fault.Error{Option: "L1", Cause: fmt.Sprintf("the budget is %v", o.L1), Remedy: "it must be from 0 to 2, the furthest that two distributions can be apart"}
	case o.Initial != "" && o.Start != "":
		return &fault.Error{Cause: "a file and a state both say where to start", Remedy: "give one of them", Code: fault.TwoStarts}
	}
	return nil
}

// OpenCSV opens one of the model's files, and records it with its notes.
func (in *Input) OpenCSV(ctx context.Context, fsys fs.FS, path string, columns csv.Columns) (*csv.Reader, error) {
	r, err := csv.Open(ctx, fsys, path, columns)
	if err != nil {
		return nil, err
	}
	in.AddFile(fsys, path)
	in.Notes = append(in.Notes, r.Notes...)
	return r, nil
}

// NoteUnended notes a file, now read, that may have been cut short.
func (in *Input) NoteUnended(r *csv.Reader, path string) {
	if r.Unended() {
		in.Notes = append(in.Notes, path+": the last line has no line break; check that the file was not cut short")
	}
}

// AddFile records a file on the disk as part of the model.
func (in *Input) AddFile(fsys fs.FS, path string) {
	if fsys == nil && path != "" && path != csv.StandardInput && !slices.Contains(in.Files, path) {
		in.Files = append(in.Files, path)
	}
}

// Amount reads a cell that must hold a number of 0 or more.
func Amount(row *csv.Row, column int, what string) float64 {
	const rounding = 1e-7 // of 1 less a sum, even in single precision
	x := row.Number(column)
	if x >= 0 {
		return x
	} else if x < -rounding {
		row.Fail(fmt.Sprintf("%s %v is negative", what, x), "it must be 0 or more")
	}
	return 0
}

// Units are words for the output. Each may be empty.
type Units struct {
	Time, Cost string
	State      string // of a table whose ids are quantities
}
