// Package dated reads CSV files with a row for each date or time: series, observation data and action histories.
// Rows may be in any order, and may be a subset of a long table. What the rows mean is left to the caller.
package dated

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"time"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/matrix"
)

// Limits on one file.
const (
	MaxRows  = 5_000_000 // after Options.Where
	MaxDates = 200_000   // distinct texts in the date column
)

// An Axis is a dimension along which groups differ.
type Axis = matrix.Axis

// Options say which file, rows and column to read.
type Options struct {
	FS         fs.FS // nil for the disk
	Path       string
	Name       string            // the default for Column; if there is no such column, the only column of values
	Column     string            // must exist, if set
	Where      map[string]string // the value that a row must have in each of these columns
	Axes       []Axis            // a column with the name of one, unless it is in Where, splits the rows into parts
	DateFormat string            // "mdy", "dmy", or "" to infer the order from the column
	StartDate  time.Time         // the day of time 0; if zero, dates are an error
}

// A Table holds the selected rows of a file. It has at least one.
type Table struct {
	Column   string // of the values, as in the header
	HasDates bool
	Axes     []int  // the indices of the Options.Axes that the file has
	Parts    []Part // sorted by Labels; exactly one if Axes is empty
	Notes    []string
}

// A Part holds the rows with the same labels.
type Part struct {
	Labels []int // an index in Axis.Labels for each of Table.Axes
	Rows   []Row // by strictly rising Time
}

// A Row is one value.
type Row struct {
	Time  float64 // for a date, the days from Options.StartDate to the start of that day
	Value float64 // NaN for a gap in observation data
	Text  string  // the action, in a history
	Line  int
}

// FindPart returns the index of the part for a group, or −1. labels has an index for each of Options.Axes.
func (t *Table) FindPart(labels []int) int {
	var key []int
	for _, axis := range t.Axes {
		key = append(key, labels[axis])
	}
	index, found := slices.BinarySearchFunc(t.Parts, key, func(part Part, key []int) int {
		return slices.Compare(part.Labels, key)
	})
	if !found {
		return -1
	}
	return index
}

type fileKind int

const (
	series fileKind = iota
	observations
	history
)

// ReadSeries reads numbers, of which none may be missing.
func ReadSeries(ctx context.Context, options Options) (*Table, error) {
	return readTable(ctx, options, series)
}

// ReadObservations reads numbers, and gives NaN for an empty cell or a marker such as NA.
func ReadObservations(ctx context.Context, options Options) (*Table, error) {
	return readTable(ctx, options, observations)
}

// ReadHistory reads the names of actions. Options.Name defaults to "action".
func ReadHistory(ctx context.Context, options Options) (*Table, error) {
	options.Name = cmp.Or(options.Name, "action")
	return readTable(ctx, options, history)
}

type parser struct {
	Options
	kind   fileKind
	reader *csv.Reader
	table  *Table

	timeColumn, valueColumn int
	filters, axes           []labelColumn

	rowCount    int
	partIndex   map[string]int
	dates       []dateCell // until they are resolved, Row.Time is an index in dates
	dateIndex   map[string]int
	filterCells []map[string]bool // for each filter, whether each distinct cell matches it
}

func readTable(ctx context.Context, o Options, kind fileKind) (*Table, error) {
	if o.DateFormat != "" && layoutsByFormat[o.DateFormat] == nil {
		return nil, o.newError(0, "unknown date_format "+fault.Quote(o.DateFormat), "use mdy or dmy")
	}
	r, err := csv.Open(ctx, o.FS, o.Path, csv.Columns{Optional: o.listKnownColumns(), Others: true})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	p := &parser{
		Options: o, kind: kind, reader: r, table: &Table{Notes: r.Notes},
		partIndex: map[string]int{}, dateIndex: map[string]int{},
	}
	if err := p.findColumns(); err != nil {
		return nil, err
	}
	p.table.Column = r.Header[p.valueColumn]
	for range p.filters {
		p.filterCells = append(p.filterCells, map[string]bool{})
	}
	if err := r.Each(p.readRow); err != nil {
		return nil, err
	}
	if p.rowCount == 0 {
		return nil, p.newNoRowsError()
	}
	if err := p.convertDates(); err != nil {
		return nil, err
	}
	if err := p.sortRows(); err != nil {
		return nil, err
	}
	return p.table, nil
}

func (p *parser) readRow(row *csv.Row) {
	if row.Empty(p.timeColumn) && row.Empty(p.valueColumn) {
		return
	}
	selected, result := p.matchFilters(row), Row{Line: row.Line}
	if p.table.HasDates {
		result.Time = float64(p.addDate(row, selected))
	}
	if !selected {
		return
	}
	if !p.table.HasDates {
		result.Time = row.Number(p.timeColumn)
	}
	if p.kind == history {
		result.Text = row.ID(p.valueColumn)
	} else {
		result.Value = p.readValue(row)
	}
	if p.rowCount++; p.rowCount > MaxRows {
		row.Fail(fmt.Sprintf("there are more rows than the limit of %d", MaxRows), "select fewer with where")
	}
	if part := p.findOrAddPart(row); row.OK() {
		part.Rows = append(part.Rows, result)
	}
}

func (p *parser) matchFilters(row *csv.Row) bool {
	const maxCachedCells = 100_000
	selected := true
	for i, filter := range p.filters {
		cell := row.Text(filter.column)
		matches, cached := p.filterCells[i][cell]
		if !cached {
			if matches = filter.index.Find(cell) == 0; matches || len(p.filterCells[i]) < maxCachedCells {
				p.filterCells[i][cell] = matches
			}
		}
		selected = selected && matches
	}
	return selected
}

// addDate returns the index in p.dates of a row's date.
func (p *parser) addDate(row *csv.Row, selected bool) int {
	text := row.Text(p.timeColumn)
	if text == "" && selected {
		row.Fail("the date is empty", "give a date on every row")
	}
	index, found := p.dateIndex[text]
	if !found {
		if index = len(p.dates); index == MaxDates {
			row.Fail(fmt.Sprintf("there are more dates than the limit of %d", MaxDates), "give one row for each day")
			return 0
		}
		p.dateIndex[text], p.dates = index, append(p.dates, dateCell{text: text, line: row.Line})
	}
	if cell := &p.dates[index]; selected && !cell.used {
		cell.used, cell.line = true, row.Line
	}
	return index
}

func (p *parser) readValue(row *csv.Row) float64 {
	if text := row.Text(p.valueColumn); csv.IsMissing(text) {
		if p.kind == series {
			row.Fail(fmt.Sprintf("%s has no value (%s)", p.table.Column, fault.Quote(text)),
				"fill it in, or delete the row to interpolate over it")
		}
		return math.NaN()
	}
	return row.NumberOrBoolean(p.valueColumn)
}

func (p *parser) findOrAddPart(row *csv.Row) *Part {
	var labels []int
	var key []rune
	for _, axis := range p.axes {
		cell := row.Text(axis.column)
		label := axis.index.Find(cell)
		if label < 0 {
			cause := fmt.Sprintf("%s %s is not one of the groups' labels",
				p.reader.Header[axis.column], fault.Quote(cell))
			row.Fail(cause, "remove the row, or correct it: "+fault.Suggest(cell, axis.labels))
			return nil
		}
		labels, key = append(labels, label), append(key, rune(label))
	}
	index, found := p.partIndex[string(key)]
	if !found {
		index = len(p.table.Parts)
		p.partIndex[string(key)], p.table.Parts = index, append(p.table.Parts, Part{Labels: labels})
	}
	return &p.table.Parts[index]
}

func (p *parser) convertDates() error {
	if !p.table.HasDates {
		return nil
	}
	days, err := p.resolveDates(p.dates)
	if err != nil {
		return err
	}
	year, month, day := p.StartDate.Date()
	start := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	for _, part := range p.table.Parts {
		for i, row := range part.Rows {
			part.Rows[i].Time = float64((days[int(row.Time)].Unix() - start.Unix()) / secondsPerDay)
		}
	}
	return nil
}

// sortRows sorts the parts and their rows, and rejects a repeated time.
func (p *parser) sortRows() error {
	slices.SortFunc(p.table.Parts, func(a, b Part) int { return slices.Compare(a.Labels, b.Labels) })
	for _, part := range p.table.Parts {
		slices.SortStableFunc(part.Rows, func(a, b Row) int { return cmp.Compare(a.Time, b.Time) })
		for i, row := range part.Rows[1:] {
			if previous := part.Rows[i]; previous.Time == row.Time {
				when := fmt.Sprintf("time %g", row.Time)
				if p.table.HasDates {
					when = "date " + p.StartDate.AddDate(0, 0, int(row.Time)).Format(time.DateOnly)
				}
				return p.newError(row.Line, fmt.Sprintf("the %s is repeated from line %d", when, previous.Line),
					"keep one of the rows; in a long table, select rows with where: {COLUMN: VALUE}")
			}
		}
	}
	return nil
}

func (p *parser) newNoRowsError() error {
	line := p.reader.HeaderLine
	if len(p.filters) == 0 || len(p.filterCells[0]) == 0 {
		return p.newError(line, "the file has no rows below its header", "add a row for each date or time")
	}
	for i, filter := range p.filters {
		if !slices.Contains(slices.Collect(maps.Values(p.filterCells[i])), true) {
			delete(p.filterCells[i], "")
			value, cells := filter.labels[0], slices.Sorted(maps.Keys(p.filterCells[i]))
			cause := fmt.Sprintf("no row has %s %s", p.reader.Header[filter.column], fault.Quote(value))
			return p.newError(line, cause, "change where: "+fault.Suggest(value, cells))
		}
	}
	return p.newError(line, "no row has all the values of where", "change where")
}

func (o Options) newError(line int, cause, remedy string) *fault.Error {
	return &fault.Error{File: o.Path, Line: line, Cause: cause, Remedy: remedy}
}
