package view

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"robustmdp/solver/population"
)

// An InputSummary says what was read from a spec's tables.
type InputSummary struct {
	Groups       *GroupSummary        `json:"groups,omitempty"`
	Series       []SeriesSummary      `json:"series,omitempty"`
	Observations []ObservationSummary `json:"observations,omitempty"`
}

// A GroupSummary describes the groups and their contact matrices.
type GroupSummary struct {
	Count     int             `json:"count"`
	File      string          `json:"file,omitempty"`
	Axes      []AxisSummary   `json:"axes"`
	Constants []string        `json:"constants,omitempty"`
	Matrices  []MatrixSummary `json:"contacts,omitempty"`
}

// An AxisSummary lists an axis's labels.
type AxisSummary struct {
	Name   string   `json:"name"`
	Labels []string `json:"labels"`
}

// A MatrixSummary describes a contact matrix. Lowest and Highest bound its row sums.
type MatrixSummary struct {
	Name       string  `json:"name"`
	Size       int     `json:"size"`
	EntryCount int     `json:"entries"` // that are not 0
	Lowest     float64 `json:"lowest"`
	Highest    float64 `json:"highest"`
}

// A RowSummary describes the dated values that were read from a file.
type RowSummary struct {
	File      string  `json:"file"`
	First     float64 `json:"first"`
	Last      float64 `json:"last"`
	FirstDate string  `json:"first_date,omitempty"`
	LastDate  string  `json:"last_date,omitempty"`
	Lowest    float64 `json:"lowest"`
	Highest   float64 `json:"highest"`
}

// A SeriesSummary describes a series' rows.
type SeriesSummary struct {
	Name     string `json:"name"`
	Column   string `json:"column"`
	RowCount int    `json:"rows"`
	ByGroup  bool   `json:"by_group"`
	RowSummary
}

// An ObservationSummary describes an observation and its data, by period. Times are the periods' ends.
type ObservationSummary struct {
	Name        string  `json:"name"`
	Every       float64 `json:"every"`
	Noise       string  `json:"noise"`
	ReportCount int     `json:"reports"`
	GapCount    int     `json:"gaps"`
	*RowSummary         // nil with no data
}

// SummarizeInputs summarises a model's groups, series and observations.
func SummarizeInputs(m *population.Model) (s InputSummary) {
	if m.Groups.Names != nil {
		s.Groups = summarizeGroups(&m.Groups)
	}
	for _, series := range m.Series {
		rows := RowSummary{
			File: series.File, First: series.FirstTime, Last: series.LastTime,
			Lowest: series.Lowest, Highest: series.Highest,
		}
		rows.setDates(m, 0)
		s.Series = append(s.Series,
			SeriesSummary{series.Name, series.Column, series.RowCount, series.PartOfGroup != nil, rows})
	}
	for _, o := range m.Observations {
		summary := ObservationSummary{Name: o.Name, Every: o.Every, Noise: string(o.Noise), ReportCount: len(o.Data)}
		if len(o.Data) > 0 {
			rows := &RowSummary{
				File: o.DataFile, First: o.Data[0].Time, Last: o.Data[len(o.Data)-1].Time,
				Lowest: math.Inf(1), Highest: math.Inf(-1),
			}
			for _, report := range o.Data {
				rows.Lowest, rows.Highest = min(rows.Lowest, report.Value), max(rows.Highest, report.Value)
			}
			rows.setDates(m, -1) // the last day of a period
			summary.RowSummary = rows
			summary.GapCount = int(math.Round((rows.Last-rows.First)/o.Every)) + 1 - len(o.Data)
		}
		s.Observations = append(s.Observations, summary)
	}
	return s
}

func (r *RowSummary) setDates(m *population.Model, offset float64) {
	if m.HasDates() {
		r.FirstDate = m.Date(r.First + offset).Format(time.DateOnly)
		r.LastDate = m.Date(r.Last + offset).Format(time.DateOnly)
	}
}

func summarizeGroups(groups *population.Groups) *GroupSummary {
	s := &GroupSummary{Count: groups.Count(), File: groups.File}
	for _, axis := range groups.Axes {
		s.Axes = append(s.Axes, AxisSummary{axis.Name, axis.Labels})
	}
	for name := range groups.Constants {
		s.Constants = append(s.Constants, name)
	}
	slices.Sort(s.Constants)
	for _, matrix := range groups.Matrices {
		summary := MatrixSummary{Name: cmp.Or(matrix.Name, "contacts"), Size: len(matrix.Rows), Lowest: math.Inf(1)}
		for _, row := range matrix.Rows {
			rowSum := 0.0
			for _, entry := range row {
				rowSum += entry.Value
			}
			summary.EntryCount += len(row)
			summary.Lowest, summary.Highest = min(summary.Lowest, rowSum), max(summary.Highest, rowSum)
		}
		s.Matrices = append(s.Matrices, summary)
	}
	return s
}

// Describe gives a line for each axis, matrix, series and observation.
func (s InputSummary) Describe() (facts Facts) {
	addLines := func(label string, lines []string) {
		for _, line := range lines {
			facts.Addf(label, "%s", line)
			label = ""
		}
	}
	var groups, matrices, series, observations []string
	if s.Groups != nil {
		for _, axis := range s.Groups.Axes {
			groups = append(groups, axis.Name+": "+FormatList(axis.Labels))
		}
		if s.Groups.Constants != nil {
			groups = append(groups,
				"constants from "+filepath.Base(s.Groups.File)+": "+strings.Join(s.Groups.Constants, ", "))
		}
		for _, m := range s.Groups.Matrices {
			matrices = append(matrices, fmt.Sprintf("%s: %d × %[2]d, with row sums from %s to %s",
				m.Name, m.Size, FormatNumber(m.Lowest), FormatNumber(m.Highest)))
		}
	}
	for _, one := range s.Series {
		rows := Pluralize(one.RowCount, "row")
		if one.ByGroup {
			rows += " by group"
		}
		series = append(series, fmt.Sprintf("%s: %s of %s in %s", one.Name, rows, one.Column, one.format()))
	}
	for _, o := range s.Observations {
		data := "no data"
		if o.RowSummary != nil {
			data = fmt.Sprintf("%s and %s in %s",
				Pluralize(o.ReportCount, "report"), Pluralize(o.GapCount, "gap"), o.format())
		}
		observations = append(observations, fmt.Sprintf("%s, every %s: %s", o.Name, FormatNumber(o.Every), data))
	}
	addLines("Groups", groups)
	addLines("Contacts", matrices)
	addLines("Series", series)
	addLines("Data", observations)
	return facts
}

func (r *RowSummary) format() string {
	first, last := cmp.Or(r.FirstDate, "time "+FormatNumber(r.First)), cmp.Or(r.LastDate, FormatNumber(r.Last))
	return fmt.Sprintf("%s, %s to %s, values %s to %s",
		filepath.Base(r.File), first, last, FormatNumber(r.Lowest), FormatNumber(r.Highest))
}
