package matrix

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
)

// An Axis is a dimension along which groups differ, such as age.
type Axis struct {
	Name   string
	Labels []string
}

// Groups is a groups table. Its slices other than Axes and Constants have an element for each group, in file order.
type Groups struct {
	Axes       []Axis  // with labels in order of first appearance
	Labels     [][]int // group → axis → index in Axis.Labels
	Population []float64
	Lines      []int
	Constants  []Constant
	Notes      []string
}

// A Constant is a further numeric column, named as in the header.
type Constant struct {
	Name   string
	Values []float64
}

const populationColumn = "population"

// ReadGroups reads a table with a row for each group: a column for each of axes, population, and any constants.
// Index columns and columns of text are skipped, the latter with a note.
func ReadGroups(ctx context.Context, fsys fs.FS, path string, axes []string) (*Groups, error) {
	required := append(slices.Clone(axes), populationColumn)
	r, err := csv.Open(ctx, fsys, path, csv.Columns{Required: required, Others: true})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	g := &Groups{Notes: r.Notes}
	var spellings []map[string]string
	for _, name := range axes {
		g.Axes, spellings = append(g.Axes, Axis{Name: name}), append(spellings, map[string]string{})
	}
	constantColumns := g.findConstants(r, path, required)
	lineOfGroup := map[string]int{}
	err = r.Each(func(row *csv.Row) {
		if len(g.Lines) == MaxGroups {
			row.Fail(fmt.Sprintf("the table has more than the limit of %d groups", MaxGroups), "merge groups")
			row.Stop()
			return
		}
		labels := make([]int, len(axes))
		for a, name := range axes {
			labels[a] = g.Axes[a].addLabel(row, r.Column(name), spellings[a])
		}
		key := fmt.Sprint(labels)
		if line, repeated := lineOfGroup[key]; repeated && row.OK() {
			row.Fail(fmt.Sprintf("this row has the same %s as line %d", strings.Join(axes, " and "), line),
				"give each group one row, or add the column in which they differ to axes")
		}
		lineOfGroup[key] = row.Line
		population := row.Number(r.Column(populationColumn))
		if population < 0 {
			row.Fail(fmt.Sprintf("population %g is negative", population), "give the number of people in the group")
		}
		g.Labels, g.Lines = append(g.Labels, labels), append(g.Lines, row.Line)
		g.Population = append(g.Population, population)
		for i, column := range constantColumns {
			g.Constants[i].Values = append(g.Constants[i].Values, row.NumberOrBoolean(column))
		}
	})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(g.Population, func(count float64) bool { return count > 0 }) {
		const cause = "the table has no group with a positive population"
		return nil, &fault.Error{File: path, Line: r.HeaderLine, Cause: cause, Remedy: "add a row for each group"}
	}
	for _, axis := range g.Axes {
		if i := slices.IndexFunc(axis.Labels, spreadsheetDate.MatchString); i >= 0 {
			g.Notes = append(g.Notes, fmt.Sprintf("%s: the %s label %s looks like a range that a spreadsheet "+
				"turned into a date; format the column as text", path, axis.Name, fault.Quote(axis.Labels[i])))
		}
	}
	return g, nil
}

// spreadsheetDate matches what a spreadsheet makes of 5-17: 17-May or May-17.
var spreadsheetDate = regexp.MustCompile(`^(\d\d?-` + monthPattern + `|` + monthPattern + `-\d\d?)$`)

const monthPattern = `(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`

// addLabel returns the index of a row's label, which it appends if it is new. spellings holds the labels so far,
// by their normalized form.
func (a *Axis) addLabel(row *csv.Row, column int, spellings map[string]string) int {
	label := row.ID(column)
	if index := slices.Index(a.Labels, label); index >= 0 {
		return index
	}
	normalized := csv.NormalizeLabel(label)
	if other, found := spellings[normalized]; found {
		cause := fmt.Sprintf("%s %s differs from %s only in case, punctuation or leading zeros",
			a.Name, fault.Quote(label), fault.Quote(other))
		row.Fail(cause, "spell each label in one way")
	} else if slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, normalized) {
		row.Fail(fmt.Sprintf("%s %s would count people twice", a.Name, fault.Quote(label)), "remove the row of totals")
	}
	a.Labels, spellings[normalized] = append(a.Labels, label), label
	return len(a.Labels) - 1
}

// findConstants fills in the names of Constants, and returns their columns.
func (g *Groups) findConstants(r *csv.Reader, path string, required []string) (columns []int) {
	var skipped []string
	for column, name := range r.Header {
		switch {
		case name == "" || slices.ContainsFunc(required, func(known string) bool { return r.Column(known) == column }):
		case r.IsIndex(column) || !slices.ContainsFunc(r.Sample(column), csv.IsNumberOrBoolean):
			skipped = append(skipped, name)
		default:
			columns, g.Constants = append(columns, column), append(g.Constants, Constant{Name: name})
		}
	}
	if skipped != nil {
		names := fault.Quote(strings.Join(skipped, ", "))
		g.Notes = append(g.Notes, fmt.Sprintf("%s: columns not read: %s", path, names))
	}
	return columns
}
