package spec

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/dated"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/population"
)

// readDatedOptions reads the keys that all files of dated rows take. A plain path stands for {file: PATH}.
func (e *epidemicSpec) readDatedOptions(
	v yamlfile.Value, name string, otherKeys ...string,
) (dated.Options, map[string]yamlfile.Value) {
	fields := map[string]yamlfile.Value{"file": v}
	if v.IsMap() {
		fields = v.Fields(append([]string{"file", "column", "where", "date_format"}, otherKeys...)...)
	}
	options := dated.Options{
		FS: e.fsys, Path: e.resolvePath(fields["file"]), Name: name, Column: readOptionalText(fields["column"]),
		Where: map[string]string{}, StartDate: e.model.StartDate,
	}
	for _, entry := range entries(fields["where"]) {
		options.Where[entry.Key] = entry.Text()
	}
	if format := fields["date_format"]; format.Written() {
		options.DateFormat = readChoice(format, "mdy", "dmy")
	}
	return options, fields
}

type datedReader func(context.Context, dated.Options) (*dated.Table, error)

// readDatedFile gives nil after a fault.
func (e *epidemicSpec) readDatedFile(ctx context.Context, read datedReader, options dated.Options) *dated.Table {
	if e.firstError() != nil {
		return nil
	}
	table, err := read(ctx, options)
	if !e.recordError(err) {
		return nil
	}
	for _, note := range table.Notes {
		if !slices.Contains(e.notes, note) { // several series may share a file
			e.notes = append(e.notes, note)
		}
	}
	return table
}

// An extension is a series' value outside its rows.
type extension struct {
	isGiven, holds bool
	value          float64
}

func readExtension(v yamlfile.Value) extension {
	if !v.Written() || v.Text() == "hold" {
		return extension{isGiven: v.Written(), holds: true}
	}
	return extension{isGiven: true, value: v.Number("hold or a number", func(float64) bool { return true })}
}

func (x extension) extend(nearest dated.Row) float64 {
	if x.holds {
		return nearest.Value
	}
	return x.value
}

func (e *epidemicSpec) readAllSeries(ctx context.Context, v yamlfile.Value) {
	for _, entry := range entries(v) {
		e.requireDecisions(entry, "a series")
		e.declareName(entry, entry.Key, "a series")
		e.model.Series = append(e.model.Series, e.readSeries(ctx, entry))
	}
	slices.SortFunc(e.model.Series, func(a, b population.Series) int { return cmp.Compare(a.Name, b.Name) })
}

func (e *epidemicSpec) readSeries(ctx context.Context, v yamlfile.Value) population.Series {
	options, fields := e.readDatedOptions(v, v.Key, "interpolate", "before", "after")
	for _, axis := range e.model.Groups.Axes {
		options.Axes = append(options.Axes, dated.Axis{Name: axis.Name, Labels: axis.Labels})
	}
	isLinear := fields["interpolate"].Written() && readChoice(fields["interpolate"], "step", "linear") == "linear"
	before, after := readExtension(fields["before"]), readExtension(fields["after"])
	series := population.Series{
		Name: v.Key, File: options.Path, End: math.Inf(1), FirstTime: math.Inf(1), LastTime: math.Inf(-1),
		Lowest: math.Inf(1), Highest: math.Inf(-1),
	}
	table := e.readDatedFile(ctx, dated.ReadSeries, options)
	if table == nil {
		return series
	}
	series.Column = table.Column
	for _, part := range table.Parts {
		first, last := part.Rows[0], part.Rows[len(part.Rows)-1]
		if first.Time > 0 && !before.isGiven {
			e.recordError(&fault.Error{
				File: series.File, Line: first.Line,
				Cause: fmt.Sprintf("the series %s starts at %s, after the run does at %s",
					series.Name, e.model.FormatTime(first.Time), e.model.FormatTime(0)),
				Remedy: "add rows, or give the series before: hold or before: a number",
			})
		}
		for _, row := range part.Rows {
			series.Lowest, series.Highest = min(series.Lowest, row.Value), max(series.Highest, row.Value)
		}
		segments, end := buildSegments(part.Rows, isLinear, before, after)
		if !after.isGiven && end < series.End {
			series.End, series.EndLine = end, last.Line
		}
		series.Parts, series.RowCount = append(series.Parts, segments), series.RowCount+len(part.Rows)
		series.FirstTime, series.LastTime = min(series.FirstTime, first.Time), max(series.LastTime, last.Time)
	}
	if len(table.Axes) > 0 {
		series.PartOfGroup = e.matchParts(table, &series)
	}
	writeSeries(e.digest, &series, math.Inf(1))
	return series
}

// buildSegments gives a series from time 0, and the time at which its rows end.
func buildSegments(rows []dated.Row, isLinear bool, before, after extension) ([]population.Segment, float64) {
	var segments []population.Segment
	add := func(segment population.Segment) {
		if segment.Time <= 0 {
			segments, segment.Time = segments[:0], 0
		}
		last := len(segments) - 1
		if last < 0 || segments[last].Intercept != segment.Intercept || segments[last].Slope != segment.Slope {
			segments = append(segments, segment)
		}
	}
	add(population.Segment{Intercept: before.extend(rows[0])})
	last := rows[len(rows)-1]
	for i, row := range rows[:len(rows)-1] {
		segment := population.Segment{Time: row.Time, Intercept: row.Value}
		if next := rows[i+1]; isLinear {
			segment.Slope = (next.Value - row.Value) / (next.Time - row.Time)
			segment.Intercept -= segment.Slope * row.Time
		}
		add(segment)
	}
	end := last.Time
	if !isLinear {
		add(population.Segment{Time: last.Time, Intercept: last.Value})
		if end++; len(rows) > 1 {
			end = last.Time + (last.Time - rows[len(rows)-2].Time)
		}
	}
	add(population.Segment{Time: end, Intercept: after.extend(last)})
	return segments, end
}

// matchParts gives each group its part of a series that differs by group.
func (e *epidemicSpec) matchParts(table *dated.Table, series *population.Series) []int {
	groups := &e.model.Groups
	parts := make([]int, groups.Count())
	for group, own := range groups.Labels {
		if parts[group] = table.FindPart(own); parts[group] >= 0 {
			continue
		}
		var labels []string
		for _, axis := range table.Axes {
			labels = append(labels, groups.Axes[axis].Name+" "+fault.Quote(groups.Axes[axis].Labels[own[axis]]))
		}
		e.recordError(&fault.Error{
			File: series.File, Line: table.Parts[0].Rows[0].Line,
			Cause:  fmt.Sprintf("the series %s has no rows for %s", series.Name, strings.Join(labels, " and ")),
			Remedy: "add them, with 0 if the series does not apply there",
		})
		return nil
	}
	return parts
}

func (e *epidemicSpec) readWalks(v yamlfile.Value) {
	for _, entry := range entries(v) {
		e.requireDecisions(entry, "a random walk")
		e.declareName(entry, entry.Key, "a random walk")
		fields := entry.Fields("start", "sd", "every", "reversion")
		e.model.Walks = append(e.model.Walks, population.Walk{
			Name: entry.Key, Every: e.readPeriod(fields["every"]),
			Start:     e.readAmount(fields["start"].Or("0"), ofConstants, yamlfile.Value.Real),
			SD:        e.readAmount(fields["sd"], ofConstants, yamlfile.Value.NonNegative),
			Reversion: e.readAmount(fields["reversion"].Or("0"), ofConstants, yamlfile.Value.Fraction),
		})
	}
}
