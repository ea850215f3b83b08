package calibrate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"robustmdp/internal/fault"
	"robustmdp/solver/population"
)

// A row is one report of one observation.
type row struct {
	observation int
	population.Report
}

// A step is the rows from first to before end, whose periods end at the same time.
type step struct {
	time       float64
	first, end int
}

// timeTolerance is the relative difference up to which rounding may set two equal times apart.
const timeTolerance = 1e-11

func isBefore(x, y float64) bool { return x < y-timeTolerance*math.Abs(y) }

func isSameTime(x, y float64) bool { return !isBefore(x, y) && !isBefore(y, x) }

// formatDate gives the last day of a period that ends at a time, or "" if the model has no dates.
func formatDate(m *population.Model, end float64) string {
	if !m.HasDates() {
		return ""
	}
	return m.Date(math.Ceil(end) - 1).Format(time.DateOnly)
}

// formatEnd names the end of a period in an error message.
func formatEnd(m *population.Model, end float64) string {
	return cmp.Or(formatDate(m, end), fmt.Sprintf("time %.6g", end))
}

// findUntil checks that some data comes by until, and replaces an until of 0 by the last row's time.
func findUntil(m *population.Model, until float64) (float64, error) {
	if err := requireSimulated(m); err != nil {
		return 0, err
	}
	rows, _ := listRows(m)
	if len(rows) == 0 {
		return 0, &fault.Error{
			Cause:  "no observation has data, so there is nothing to calibrate to",
			Remedy: "give an observation a file, as in observations: {cases: {count: infection, data: {file: cases.csv}}}",
		}
	}
	until = cmp.Or(until, rows[len(rows)-1].Time)
	if first := rows[0]; isBefore(until, first.Time) || math.IsNaN(until) {
		return 0, &fault.Error{
			File: m.Observations[first.observation].DataFile, Line: first.Line, Option: "Until",
			Cause: fmt.Sprintf("%s is before the first period of data, which ends with %s",
				formatEnd(m, until), formatEnd(m, first.Time)),
			Remedy: "give a later end, or leave it out to use every row",
		}
	}
	return until, nil
}

// truncateData copies a model, its decisions and its observations, without the rows after until.
func truncateData(m *population.Model, until float64) *population.Model {
	truncated := *m
	truncated.Decisions, truncated.Observations = new(*m.Decisions), slices.Clone(m.Observations)
	for i := range truncated.Observations {
		o := &truncated.Observations[i]
		o.Data = slices.DeleteFunc(slices.Clone(o.Data), func(r population.Report) bool { return isBefore(until, r.Time) })
	}
	return &truncated
}

// listRows returns the rows of all observations in order of time, and their steps.
func listRows(m *population.Model) (rows []row, steps []step) {
	for i, o := range m.Observations {
		for _, report := range o.Data {
			rows = append(rows, row{i, report})
		}
	}
	slices.SortStableFunc(rows, func(x, y row) int { return cmp.Compare(x.Time, y.Time) })
	for i, r := range rows {
		if len(steps) == 0 || isBefore(steps[len(steps)-1].time, r.Time) {
			steps = append(steps, step{time: r.Time, first: i})
		}
		steps[len(steps)-1].end = i + 1
	}
	return rows, steps
}

// validateData refuses the values that an observation's noise cannot give, whatever the mean.
func validateData(m *population.Model) error {
	var faults []*fault.Error
	for _, o := range m.Observations {
		isCount := o.Noise == population.PoissonNoise || o.Noise == population.NegativeBinomialNoise
		var fileRows []population.Report
		for _, report := range o.Data {
			if fileRows = append(fileRows, report.Rows...); report.Rows == nil {
				fileRows = append(fileRows, report)
			}
		}
		for _, report := range fileRows {
			var defect, remedy string
			switch {
			case report.Value < 0 && (isCount || o.Noise == population.LogNormalNoise):
				defect, remedy = "negative", "correct the row, or empty its cell to make it a gap"
			case isCount && report.Value != math.Floor(report.Value):
				defect, remedy = "fractional", "give the raw counts, or use normal or lognormal noise"
			default:
				continue
			}
			faults = append(faults, &fault.Error{
				File: o.DataFile, Line: report.Line, Remedy: remedy,
				Cause: fmt.Sprintf("%s is %v for %s, and %s noise gives no %s value",
					o.Name, report.Value, formatEnd(m, report.Time), o.Noise, defect),
			})
		}
	}
	return fault.Join(faults)
}

// newMisfitError explains a row that left no particle with any weight.
func (p *problem) newMisfitError(misfit *misfit) error {
	r := p.rows[misfit.Row]
	o := &p.model.Observations[r.observation]
	remedy := "check that row; if it is right, widen the priors, raise a random walk's sd or the observation's noise"
	if misfit.ClosestMean == 0 {
		remedy += ", or give the observation a background"
	}
	return &fault.Error{
		File: o.DataFile, Line: r.Line, Remedy: remedy,
		Cause: fmt.Sprintf("the model cannot produce the data: %s is %v for %s, and the closest particle expects %.4g",
			o.Name, r.Value, formatEnd(p.model, r.Time), misfit.ClosestMean),
	}
}
