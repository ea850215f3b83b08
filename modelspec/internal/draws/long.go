package draws

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
)

// The names that tidybayes, ggmcmc, pandas and tidyr give to the columns of a long table, as keys.
var (
	variableKeys = []string{"variable", "parameter", "param", "name", "term", "key"}
	valueKeys    = []string{"value"}
	indexKeys    = []string{"i", "j", "g", "group"}
)

// A longLayout holds the columns of a file with a row for each variable of each draw.
type longLayout struct {
	name, value int
	ids         []int             // identify the draw; with none, a variable's nth row is in draw n
	index       int               // of a vector's element, or −1
	perDraw     map[int]*variable // other columns, such as a weight
}

func (f *file) findLongLayout() (layout longLayout, isLong bool) {
	layout = longLayout{name: -1, value: -1, index: -1, perDraw: map[int]*variable{}}
	for column, header := range f.reader.Header {
		key, v := csv.Key(header), f.newVariable(header)
		isAxis := slices.ContainsFunc(f.Axes, func(axis Axis) bool { return csv.Key(axis.Name) == key })
		switch {
		case v.role == roleParameter || v.role == roleElement:
			layout.perDraw[column] = v
		case slices.Contains(variableKeys, key):
			layout.name = column
		case slices.Contains(valueKeys, key):
			layout.value = column
		case slices.Contains(drawIDKeys, key):
			layout.ids = append(layout.ids, column)
		case slices.Contains(indexKeys, key) || isAxis:
			layout.index = column
		default:
			layout.perDraw[column] = v
		}
	}
	return layout, layout.name >= 0 && layout.value >= 0
}

// A pivot turns the rows of a long file into draws.
type pivot struct {
	*file
	longLayout
	byName     map[string]*variable
	drawByID   map[string]int
	firstLines []int // of each draw
	readCount  int   // of the variables with values
}

func (f *file) readLong(layout longLayout) error {
	p := &pivot{file: f, longLayout: layout, byName: map[string]*variable{}, drawByID: map[string]int{}}
	for column := range f.reader.Header {
		if v := layout.perDraw[column]; v != nil {
			f.variables = append(f.variables, v)
		}
	}
	if err := f.reader.Each(p.readRow); err != nil {
		return err
	}
	if err := f.bindVariables(); err != nil {
		return err
	}
	for _, v := range f.variables {
		if !v.isRead() {
			continue
		}
		v.padValues(f.rowCount)
		if draw := slices.IndexFunc(v.values, math.IsNaN); draw >= 0 {
			cause := "the draw that starts on this line has no value for " + fault.Quote(v.name)
			const remedy = "give each draw a row for each variable"
			return &fault.Error{File: f.path, Line: p.firstLines[draw], Cause: cause, Remedy: remedy}
		}
	}
	return f.excludeStanRows(true)
}

func (p *pivot) readRow(row *csv.Row) {
	name := row.ID(p.name)
	if index := row.Text(p.index); !csv.IsMissing(index) {
		name += "[" + csv.CanonicalID(index) + "]"
	}
	v := p.byName[name]
	if v == nil {
		v = p.newVariable(name)
		p.byName[name], p.variables = v, append(p.variables, v)
		if v.isRead() {
			p.readCount++
		}
	}
	if !v.isRead() {
		return
	}
	draw := p.findOrAddDraw(row, v)
	if !row.OK() {
		return
	}
	if v.padValues(draw + 1); !math.IsNaN(v.values[draw]) {
		cause := fmt.Sprintf("%s is repeated in the draw that starts on line %d", fault.Quote(name), p.firstLines[draw])
		row.Fail(cause, "number the draws in columns chain and draw, and write the element of a vector as beta[1]")
	}
	v.values[draw] = v.parseValue(row, p.value)
	for column, shared := range p.perDraw {
		if !shared.isRead() {
			continue
		}
		value := shared.parseValue(row, column)
		if shared.padValues(draw + 1); !math.IsNaN(shared.values[draw]) && shared.values[draw] != value {
			cause := fmt.Sprintf("%s differs from line %d, in the same draw",
				fault.Quote(shared.name), p.firstLines[draw])
			row.Fail(cause, "give it one value in each draw")
		}
		shared.values[draw] = value
	}
}

func (p *pivot) findOrAddDraw(row *csv.Row, v *variable) int {
	var id strings.Builder
	if p.ids == nil {
		fmt.Fprint(&id, len(v.values))
	}
	for _, column := range p.ids {
		id.WriteString(csv.CanonicalID(row.Text(column)) + "\x00") // tidybayes leaves .chain NA if it is unknown
	}
	draw, found := p.drawByID[id.String()]
	if !found {
		if draw = p.rowCount; p.addDraw(row, p.readCount) {
			p.drawByID[id.String()], p.firstLines = draw, append(p.firstLines, row.Line)
		}
	} else if p.rowCount*p.readCount > p.MaxValues {
		row.Fail(fmt.Sprintf("there are more values than the limit of %d", p.MaxValues), "thin the draws")
	}
	return draw
}

// padValues extends the values to count with NaN, which no cell parses to.
func (v *variable) padValues(count int) {
	for len(v.values) < count {
		v.values = append(v.values, math.NaN())
	}
}
