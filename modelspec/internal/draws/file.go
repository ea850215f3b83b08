package draws

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
)

// A file holds the variables of one file, each with a value for each of rowCount draws if its role needs them.
type file struct {
	*matcher
	path         string
	reader       *csv.Reader
	earlierCount int // the draws in earlier files

	variables []*variable
	rowCount  int
	excluded  map[int]bool // rows that are no draws
	notes     []string

	names                         []string    // of the drawn parameters, sorted
	sources                       []*variable // for each of names
	weight, divergent, logDensity *variable   // nil if absent
}

func readFile(ctx context.Context, m *matcher, path string, earlierCount int) (*file, error) {
	r, err := csv.Open(ctx, m.FS, path, csv.Columns{Optional: m.listHeaderNames(), Others: true})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	f := &file{matcher: m, path: path, reader: r, earlierCount: earlierCount, excluded: map[int]bool{}, notes: r.Notes}
	if layout, isLong := f.findLongLayout(); isLong {
		err = f.readLong(layout)
	} else {
		err = f.readWide()
	}
	return f, err
}

// listHeaderNames returns names by which the header is told from the text above it.
func (m *matcher) listHeaderNames() []string {
	names := slices.Concat([]string{"lp__"}, drawIDKeys, variableKeys, valueKeys)
	for _, name := range m.Parameters {
		names = append(names, name, name+"[1]", name+".1")
		for _, group := range m.Groups[:min(len(m.Groups), 2)] {
			names = append(names, name+"."+group)
		}
	}
	return names
}

func (f *file) readWide() error {
	var columns []int
	for column, header := range f.reader.Header {
		v := f.newVariable(header)
		if f.variables = append(f.variables, v); v.isRead() {
			columns = append(columns, column)
		}
	}
	if err := f.bindVariables(); err != nil {
		return err
	}
	// Stan's warm-up rows lie between its other comments and the one that ends adaptation.
	afterComment, adaptationEnded := 0, false
	f.reader.Comment = func(line string) {
		if strings.Contains(line, "Adaptation terminated") {
			for adaptationEnded = true; afterComment < f.rowCount; afterComment++ {
				f.excluded[afterComment] = true
			}
		}
		afterComment = f.rowCount
	}
	err := f.reader.Each(func(row *csv.Row) {
		if f.addDraw(row, max(len(columns), len(f.names))) {
			for _, column := range columns {
				v := f.variables[column]
				v.values = append(v.values, v.parseValue(row, column))
			}
		}
	})
	if err != nil {
		return err
	}
	return f.excludeStanRows(adaptationEnded)
}

// addDraw counts one more draw of width values, or fails the row if that is past a limit.
func (f *file) addDraw(row *csv.Row, width int) bool {
	if limit := min(MaxRows, f.MaxValues/max(1, width)); f.earlierCount+f.rowCount >= limit {
		row.Fail(fmt.Sprintf("there are more rows than the limit of %d", limit), "thin the draws")
		row.Stop()
		return false
	}
	f.rowCount++
	return true
}

func (v *variable) isRead() bool { return v.role != roleUnknown && v.role != roleSampler }

func (v *variable) parseValue(row *csv.Row, column int) float64 {
	switch {
	case v.role == roleDivergent:
		return row.NumberOrBoolean(column)
	case v.role == roleLogDensity:
		return row.NumberOrInfinity(column)
	case v.role == roleLogWeight && strings.HasPrefix(row.Text(column), "-"): // −Inf is a weight of 0
		return row.NumberOrInfinity(column)
	}
	value := row.Number(column)
	if v.role == roleWeight && value < 0 {
		row.Fail(fmt.Sprintf("the weight %g is negative", value), "name a column of logarithms .log_weight")
	}
	return value
}

// excludeStanRows checks the rows that are no draws against the settings in Stan's comments.
func (f *file) excludeStanRows(adaptationEnded bool) error {
	hasSetting := func(pattern string) bool {
		return regexp.MustCompile(`(?mi)^"?#\s*` + pattern + `\b`).MatchString(f.reader.Preamble)
	}
	switch {
	case hasSetting(`save_warmup\s*=\s*(1|true)`) && !hasSetting(`(num_)?warmup\s*=\s*0`) && !adaptationEnded:
		return f.newHeaderError("Stan saved its warm-up here, and no comment says where that ends",
			"remove the warm-up rows and the comment save_warmup, or sample again without it")
	case hasSetting(`method\s*=\s*optimize`) && f.rowCount > 1:
		return f.newHeaderError("these rows are the iterations of Stan's optimizer, and no draws",
			"use the output of method=sample")
	case len(f.excluded) > 0:
		f.addNote("the %d rows of Stan's warm-up are no draws, and are left out", len(f.excluded))
	}
	// Variational output starts with the mean of the approximation, for which Stan writes a log density of 0.
	startsWithMean := hasSetting(`method\s*=\s*variational`)
	if f.logDensity != nil && f.rowCount > 0 {
		startsWithMean = f.logDensity.values[0] == 0
	}
	if startsWithMean {
		f.excluded[0] = true
		f.addNote("the first row of Stan's variational output is the mean and no draw, and is left out")
	}
	return nil
}

func (f *file) getValues(row int) []float64 {
	values := make([]float64, len(f.sources))
	for i, source := range f.sources {
		values[i] = source.values[row]
	}
	return values
}

func (f *file) getLogWeight(row int) float64 {
	switch {
	case f.weight == nil:
		return 0
	case f.weight.role == roleLogWeight:
		return f.weight.values[row]
	}
	return math.Log(f.weight.values[row])
}

func (f *file) addNote(format string, args ...any) {
	f.notes = append(f.notes, f.path+": "+fmt.Sprintf(format, args...))
}

func (f *file) newHeaderError(cause, remedy string) error {
	return &fault.Error{File: f.path, Line: f.reader.HeaderLine, Cause: cause, Remedy: remedy}
}
