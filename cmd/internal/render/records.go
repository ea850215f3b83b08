package render

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"

	"github.com/gocarina/gocsv"

	"robustmdp/cmd/internal/view"
	"robustmdp/internal/ids"
	"robustmdp/solver/trajectory"
)

// WriteRecords writes records as CSV, a batch at a time.
func WriteRecords(w io.Writer, r view.Records) error {
	const batchSize = 4096
	out := &columnFilter{Writer: csv.NewWriter(w), records: r}
	err := gocsv.MarshalCSV(r.Slice(0, 0), out)
	for from := 0; from < r.Count && err == nil; from += batchSize {
		err = gocsv.MarshalCSVWithoutHeaders(r.Slice(from, min(from+batchSize, r.Count)), out)
	}
	return err
}

// A columnFilter drops the omitted columns from gocsv's rows, and appends the extra ones.
type columnFilter struct {
	*csv.Writer
	records  view.Records
	header   []string // gocsv's
	cells    []string
	rowIndex int
}

func (f *columnFilter) Write(row []string) error {
	isHeader := f.header == nil
	if f.cells = f.cells[:0]; isHeader {
		f.header = slices.Clone(row)
	}
	for i, cell := range row {
		if !f.records.Omitted[f.header[i]] {
			f.cells = append(f.cells, cell)
		}
	}
	switch {
	case f.records.Extra == nil || f.records.Count == 0:
	case isHeader:
		for _, name := range f.records.Extra(0).Names {
			f.cells = append(f.cells, ids.Guard(f.makeUnique(name)))
		}
	default:
		for _, x := range f.records.Extra(f.rowIndex).Values {
			f.cells = append(f.cells, view.FormatFull(x))
		}
		f.rowIndex++
	}
	return f.Writer.Write(f.cells)
}

// makeUnique adds a suffix to an extra column's name for as long as it collides with another column's.
func (f *columnFilter) makeUnique(name string) string {
	collides := func(own string) bool { return strings.EqualFold(own, name) }
	for slices.ContainsFunc(f.header, collides) || slices.Contains(f.cells, name) {
		name += "_n"
	}
	return name
}

// WriteSimulationCSV streams a row for each policy and point: the means, whose run is "mean", and then
// the single runs.
func WriteSimulationCSV(w io.Writer, s view.Simulation) error {
	header := s.Keys()
	for _, q := range s.Recorded {
		header = append(header, q.Column)
		for _, suffix := range trajectory.Suffixes {
			header = append(header, q.Column+suffix)
		}
	}
	out := NewCSV(w, header...)
	writeTime := func(point int) {
		if out.Number(s.Times[point]); s.Dates != nil {
			out.Label(s.Dates[point])
		}
	}
	for policy, curves := range s.Curves {
		for point := range s.Times {
			out.Label(s.Policies[policy].Name, "mean", "")
			writeTime(point)
			out.Label("", "")
			for _, curve := range curves {
				if out.Number(curve.Mean[point]); curve.Low != nil {
					out.Number(curve.Low[point], curve.High[point])
				} else {
					out.Label("", "")
				}
				for _, quantile := range curve.Quantiles() {
					out.Number((*quantile)[point])
				}
			}
			out.End()
		}
	}
	blanks := make([]string, len(trajectory.Suffixes))
	for run, err := range s.SingleRuns {
		if err != nil {
			return err
		}
		for point := range s.Times {
			out.Label(run.Policy).Int(run.Run).Label(run.Outcome)
			writeTime(point)
			out.Label(run.States[point], run.Actions[point])
			for _, values := range run.Values {
				out.Number(values[point]).Label(blanks...)
			}
			out.End()
		}
	}
	return out.Close()
}
