package dated

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
)

// A labelColumn is a column of Options.Where or of Options.Axes.
type labelColumn struct {
	column int
	labels []string
	index  csv.LabelIndex
}

func newLabelColumn(column int, labels ...string) labelColumn {
	return labelColumn{column: column, labels: labels, index: csv.NewLabelIndex(labels)}
}

// listKnownColumns returns the names by which the header is recognised.
func (o Options) listKnownColumns() []string {
	known := slices.AppendSeq([]string{"date", "time", cmp.Or(o.Column, o.Name)}, maps.Keys(o.Where))
	for _, axis := range o.Axes {
		known = append(known, axis.Name)
	}
	return slices.DeleteFunc(known, func(name string) bool { return name == "" })
}

func (p *parser) findColumns() error {
	if err := p.findTimeColumn(); err != nil {
		return err
	}
	reserved := []int{p.timeColumn, p.reader.Column("date"), p.reader.Column("time")}
	for _, name := range slices.Sorted(maps.Keys(p.Where)) {
		column := p.reader.Column(name)
		if column < 0 {
			return p.newMissingColumnError(name, "where")
		}
		p.filters, reserved = append(p.filters, newLabelColumn(column, p.Where[name])), append(reserved, column)
	}
	for a, axis := range p.Axes {
		if column := p.reader.Column(axis.Name); column >= 0 && !slices.Contains(reserved, column) {
			p.axes, reserved = append(p.axes, newLabelColumn(column, axis.Labels...)), append(reserved, column)
			p.table.Axes = append(p.table.Axes, a)
		}
	}
	return p.findValueColumn(reserved)
}

// dateName matches names such as report_date, weekEndingDate and Week ending.
var dateName = regexp.MustCompile(`(?i:(^|[^a-z])date(time)?($|[^a-z])|^week.?end)|[a-z]Date$`)

// findTimeColumn takes date or time; of both, date if there is a start date. Failing those it takes the only column
// with a name like a date's, or an unnamed first column of dates, as pandas and R write an index.
func (p *parser) findTimeColumn() error {
	r := p.reader
	dateColumn, timeColumn := r.Column("date"), r.Column("time")
	switch {
	case dateColumn >= 0 && (timeColumn < 0 || !p.StartDate.IsZero()):
		p.timeColumn, p.table.HasDates = dateColumn, true
	case timeColumn >= 0:
		p.timeColumn, p.table.HasDates = timeColumn, p.startsWithDate(timeColumn)
	default:
		var candidates []int
		for column, name := range r.Header {
			if (dateName.MatchString(name) || name == "" && column == 0) && p.startsWithDate(column) {
				candidates = append(candidates, column)
			}
		}
		if len(candidates) != 1 {
			cause := "the header has no column date or time: " + fault.Quote(strings.Join(r.Header, ","))
			return p.newError(r.HeaderLine, cause, "name the column of dates date, or the column of numeric times time")
		}
		p.timeColumn, p.table.HasDates = candidates[0], true
	}
	if p.table.HasDates && p.StartDate.IsZero() {
		return p.newError(r.HeaderLine, "the file has dates, but the spec has no start_date",
			"add start_date, or give the file a numeric column time")
	}
	return nil
}

// startsWithDate reports whether a column's first cell is a date and no number.
func (p *parser) startsWithDate(column int) bool {
	cells := p.reader.Sample(column)
	if len(cells) == 0 || csv.IsNumber(cells[0]) {
		return false
	}
	_, err := parseDate(cells[0], slices.Concat(layoutsByFormat["mdy"], layoutsByFormat["dmy"]))
	return !errors.Is(err, errNotDate)
}

// findValueColumn takes Options.Column, or else Options.Name, or else the only column that could hold values.
func (p *parser) findValueColumn(reserved []int) error {
	r := p.reader
	if name := cmp.Or(p.Column, p.Name); r.Column(name) >= 0 {
		p.valueColumn = r.Column(name)
		return nil
	} else if p.Column != "" {
		return p.newMissingColumnError(p.Column, "column")
	}
	var candidates []int
	for column, name := range r.Header {
		if name != "" && !slices.Contains(reserved, column) {
			candidates = append(candidates, column)
		}
	}
	for _, isExcluded := range []func(int) bool{p.hasOtherType, r.IsIndex} {
		if rest := slices.DeleteFunc(slices.Clone(candidates), isExcluded); len(rest) > 0 {
			candidates = rest
		}
	}
	switch len(candidates) {
	case 0:
		return p.newError(r.HeaderLine, "the file has no column of values", "add a column named "+fault.Quote(p.Name))
	case 1:
		p.valueColumn = candidates[0]
		return nil
	}
	var names []string
	for _, column := range candidates {
		names = append(names, r.Header[column])
	}
	cause := fmt.Sprintf("the file has no column %s, and %d columns of values", fault.Quote(p.Name), len(names))
	return p.newError(r.HeaderLine, cause, "set column: "+fault.Suggest(p.Name, names))
}

// hasOtherType reports whether a column starts with text and no number, where the values are numbers.
func (p *parser) hasOtherType(column int) bool {
	cells := slices.DeleteFunc(p.reader.Sample(column), csv.IsMissing)
	return p.kind != history && len(cells) > 0 && !slices.ContainsFunc(cells, csv.IsNumberOrBoolean)
}

func (p *parser) newMissingColumnError(name, key string) error {
	names := slices.DeleteFunc(slices.Clone(p.reader.Header), func(name string) bool { return name == "" })
	cause := fmt.Sprintf("%s names %s, but the file has no such column", key, fault.Quote(name))
	return p.newError(p.reader.HeaderLine, cause, fault.Suggest(name, names))
}
