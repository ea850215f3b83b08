package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"gonum.org/v1/gonum/stat"
)

// A figure is a cell's number; NaN leaves the cell empty.
type figure struct {
	x       float64
	atLeast bool // it rests on a run that ended with no proof
}

var none = figure{x: math.NaN()}

// over divides by a figure that is exact, and not 0.
func (f figure) over(g figure) figure {
	if g.atLeast || g.x == 0 {
		return none
	}
	return figure{f.x / g.x, f.atLeast}
}

func (f figure) format(layout string) string {
	switch {
	case math.IsNaN(f.x):
		return ""
	case f.atLeast:
		return "> " + fmt.Sprintf(layout, f.x)
	}
	return fmt.Sprintf(layout, f.x)
}

// open reports a run that ended with no proof. QuantEcon has no status.
func (r *result) open() bool { return r != nil && r.Status != "optimal" && r.Status != "" }

func (r *result) seconds() figure {
	if r == nil {
		return none
	}
	return figure{r.Seconds, r.open()}
}

func (r *result) load() figure {
	if r == nil {
		return none
	}
	return figure{x: r.LoadSeconds}
}

// shown gives x only for a run with no proof, where the objective and gap matter.
func (r *result) shown(x func(*result) float64) figure {
	if !r.open() {
		return none
	}
	return figure{x: x(r)}
}

func objective(r *result) float64  { return r.Objective }
func gapPercent(r *result) float64 { return 100 * math.Abs((r.Bound-r.Objective)/r.Objective) }

const ratio = "%.2f×"

// columns serve every tier: a table leaves out those that are empty.
var columns = []struct {
	title, layout string
	figure        func(row) figure
}{
	{"Objective", "%.9g", func(r row) figure { return figure{x: r.ours.Objective} }},
	{"Gap", "%.3g%%", func(r row) figure { return r.ours.shown(gapPercent) }},
	{"Seconds", "%.3g", func(r row) figure { return r.ours.seconds() }},
	{"One thread, gap", "%.3g%%", func(r row) figure { return r.oneThread.shown(gapPercent) }},
	{"One thread, s", "%.3g", func(r row) figure { return r.oneThread.seconds() }},
	{"Gain from threads", ratio, func(r row) figure { return r.oneThread.seconds().over(r.ours.seconds()) }},

	{"Earlier, s", "%.3g", func(r row) figure { return r.earlier.seconds() }},
	{"Earlier gap", "%.3g%%", func(r row) figure { return r.earlier.shown(gapPercent) }},
	{"Earlier ratio", ratio, func(r row) figure { return r.earlier.seconds().over(r.ours.seconds()) }},
	{"Earlier ratio, one thread each", ratio, func(r row) figure {
		return r.earlierOneThread.seconds().over(r.oneThread.seconds())
	}},

	{"Baseline, s", "%.3g", func(r row) figure { return r.baseline.seconds() }},
	{"Baseline ratio", ratio, func(r row) figure { return r.baseline.seconds().over(r.ours.seconds()) }},
	{"Baseline ratio, one thread", ratio, func(r row) figure { return r.baseline.seconds().over(r.oneThread.seconds()) }},
	{"Baseline objective", "%.9g", func(r row) figure { return r.baseline.shown(objective) }},
	{"Baseline gap", "%.3g%%", func(r row) figure { return r.baseline.shown(gapPercent) }},
	{"Gap ratio", ratio, func(r row) figure { return r.baseline.shown(gapPercent).over(r.ours.shown(gapPercent)) }},

	{"HiGHS, s", "%.3g", func(r row) figure { return r.highs.seconds() }},
	{"HiGHS ratio", ratio, func(r row) figure { return r.highs.seconds().over(r.ours.seconds()) }},
	{"HiGHS ratio, one thread", ratio, func(r row) figure { return r.highs.seconds().over(r.oneThread.seconds()) }},
	{"MILP objective", "%.9g", func(r row) figure { return r.highs.shown(objective) }},
	{"MILP gap", "%.3g%%", func(r row) figure { return r.highs.shown(gapPercent) }},

	{"QuantEcon, s", "%.3g", func(r row) figure { return r.quantecon.seconds() }},
	{"QuantEcon ratio", ratio, func(r row) figure { return r.quantecon.seconds().over(r.ours.seconds()) }},
	{"QuantEcon ratio, one thread", ratio, func(r row) figure { return r.quantecon.seconds().over(r.oneThread.seconds()) }},

	{"Load, s", "%.3g", func(r row) figure { return r.ours.load() }},
	{"pandas, s", "%.3g", func(r row) figure { return r.quantecon.load() }},
	{"pandas ratio", ratio, func(r row) figure { return r.quantecon.load().over(r.ours.load()) }},
	{"pandas ratio, one thread", ratio, func(r row) figure { return r.quantecon.load().over(r.oneThread.load()) }},

	{"Whole process, s", "%.3g", func(r row) figure { return figure{x: r.ours.wall.Seconds()} }},
	{"Peak, MB", "%.0f", func(r row) figure { return figure{x: r.ours.peakBytes / 1e6} }},
	{"File, MB", "%.3g", func(r row) figure { return figure{x: r.fileBytes / 1e6} }},
}

func markdown(rows []row) string {
	header, footer, body := table.Row{"Model"}, table.Row{"Geometric mean"}, make([]table.Row, len(rows))
	for i, r := range rows {
		body[i] = table.Row{r.model}
	}
	for _, c := range columns {
		cells, xs, mean := make([]string, len(rows)), make([]float64, len(rows)), none
		for i, r := range rows {
			f := c.figure(r)
			cells[i], xs[i], mean.atLeast = f.format(c.layout), f.x, mean.atLeast || f.atLeast
		}
		if strings.Join(cells, "") == "" {
			continue
		}
		for i, cell := range cells {
			body[i] = append(body[i], cell)
		}
		// A mean over only the rows that have a ratio would flatter us.
		if c.layout == ratio && !slices.Contains(cells, "") {
			mean.x = stat.GeometricMean(xs, nil)
		}
		header, footer = append(header, c.title), append(footer, mean.format(c.layout))
	}
	t := table.NewWriter()
	t.AppendHeader(header)
	t.AppendRows(body)
	if len(rows) > 1 {
		t.AppendRow(footer)
	}
	return t.RenderMarkdown()
}
