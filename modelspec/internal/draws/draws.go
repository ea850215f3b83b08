// Package draws reads posterior draws as samplers save them: wide or long, in one file or one for each chain,
// weighted or not, and with the headers and comments of Stan, R's posterior and tidybayes, and ArviZ.
package draws

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"

	"robustmdp/internal/fault"
)

// MaxRows limits the draws of all files together.
const MaxRows = 2_000_000

// Options say which files to read, and what their columns may name.
type Options struct {
	FS         fs.FS // nil for the disk
	Paths      []string
	Parameters []string
	Groups     []string // the parameter beta is named beta.GROUP in a group
	Axes       []Axis   // a vector may have an element for each label of one, instead of for each group
	MaxValues  int      // limits draws × columns
}

// An Axis is a dimension along which groups differ.
type Axis struct {
	Name         string
	Labels       []string
	LabelOfGroup []int
}

// A Table holds the draws of some parameters.
type Table struct {
	Names    []string // sorted
	Rows     []Row    // at least one
	Weighted bool
	Notes    []string
}

// A Row is one joint draw.
type Row struct {
	Number int       // from 1, through the files in order
	Values []float64 // as Table.Names
	Weight float64   // relative, and above 0
}

// Read reads the files in order. They must all draw the same parameters.
func Read(ctx context.Context, options Options) (*Table, error) {
	table, matcher := &Table{}, newMatcher(options)
	var logWeights []float64
	divergentCount := 0
	for i, path := range options.Paths {
		if slices.Contains(options.Paths[:i], path) {
			return nil, &fault.Error{File: path, Cause: "draws names this file twice", Remedy: "name each file once"}
		}
		f, err := readFile(ctx, matcher, path, len(table.Rows))
		if err != nil {
			return nil, err
		}
		if i == 0 {
			table.Names, table.Weighted = f.names, f.weight != nil
		} else if !slices.Equal(f.names, table.Names) || table.Weighted != (f.weight != nil) {
			cause := "the parameters or weights of this file differ from those of " + options.Paths[0]
			return nil, f.newHeaderError(cause, "give every file of draws the same columns")
		}
		for row := range f.rowCount {
			if f.excluded[row] {
				continue
			}
			table.Rows = append(table.Rows, Row{Number: len(table.Rows) + 1, Values: f.getValues(row)})
			logWeights = append(logWeights, f.getLogWeight(row))
			if f.divergent != nil && f.divergent.values[row] != 0 {
				divergentCount++
			}
		}
		table.Notes = append(table.Notes, f.notes...)
	}
	first := options.Paths[0]
	name := first
	if len(options.Paths) > 1 {
		name += fmt.Sprintf(" and %d more", len(options.Paths)-1)
	}
	if divergentCount > 0 {
		table.addNote("%s: %d of the %d draws are divergent transitions, so the posterior may be biased",
			name, divergentCount, len(table.Rows))
	}
	if len(table.Rows) == 0 {
		return nil, &fault.Error{File: first, Cause: "the file has no draws", Remedy: "add a row for each draw"}
	}
	if !table.setWeights(name, logWeights) {
		return nil, &fault.Error{File: first, Cause: "every weight is 0", Remedy: "give a draw a weight above 0"}
	}
	return table, nil
}

// setWeights scales the largest weight to 1 and drops the rows of weight 0. It reports whether any row is left.
func (t *Table) setWeights(name string, logWeights []float64) bool {
	largest, rowCount := slices.Max(logWeights), len(t.Rows)
	if math.IsInf(largest, -1) {
		return false
	}
	for i, logWeight := range logWeights {
		t.Rows[i].Weight = math.Exp(logWeight - largest)
	}
	if t.Rows = slices.DeleteFunc(t.Rows, func(row Row) bool { return row.Weight == 0 }); len(t.Rows) < rowCount {
		t.addNote("%s: %d of the %d draws have weight 0, and are left out", name, rowCount-len(t.Rows), rowCount)
	}
	return true
}

func (t *Table) addNote(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// Split picks disjoint training and held-out rows at random, whatever the order of the rows in the files. The
// weights of each part sum to 1. The counts must sum to at most len(t.Rows).
func (t *Table) Split(trainingCount, heldOutCount int, source rand.Source) (training, heldOut []Row) {
	rows := slices.Clone(t.Rows)
	slices.SortStableFunc(rows, func(a, b Row) int {
		return cmp.Or(slices.Compare(a.Values, b.Values), cmp.Compare(a.Weight, b.Weight))
	})
	rand.New(source).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	training, heldOut = rows[:trainingCount], rows[len(rows)-heldOutCount:]
	for _, part := range [][]Row{training, heldOut} {
		total := 0.0
		for _, row := range part {
			total += row.Weight
		}
		for i := range part {
			part[i].Weight /= total
		}
		slices.SortFunc(part, func(a, b Row) int { return a.Number - b.Number })
	}
	return training, heldOut
}

// EffectiveSampleSize is Kish's 1/Σw², for rows from [Table.Split].
func EffectiveSampleSize(rows []Row) float64 {
	squares := 0.0
	for _, row := range rows {
		squares += row.Weight * row.Weight
	}
	return 1 / squares
}
