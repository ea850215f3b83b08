package spec

import (
	"context"
	"fmt"
	"math"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/dated"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/population"
)

func (e *epidemicSpec) readObservations(ctx context.Context, v yamlfile.Value) {
	for _, entry := range entries(v) {
		e.requireDecisions(entry, "an observation")
		fields := entry.Fields("count", "value", "every", "reporting", "background", "noise", "data")
		o := population.Observation{
			Name: entry.Key, Every: e.readPeriod(fields["every"].Or("1")),
			Reporting:  e.readAmount(fields["reporting"].Or("1"), ofEveryone, yamlfile.Value.NonNegative),
			Background: e.readAmount(fields["background"].Or("0"), ofEveryone, yamlfile.Value.NonNegative),
		}
		switch findOneKey(entry, fields, "count", "value") {
		case "count":
			o.Count = e.readMoveName(fields["count"])
		case "value":
			o.Value = e.readFormula(fields["value"], ofEveryone)
		}
		e.readNoise(&o, fields["noise"].Or(string(population.PoissonNoise)))
		if fields["data"].Written() {
			e.readData(ctx, &o, fields["data"], fields["every"].Written())
		}
		e.model.Observations = append(e.model.Observations, o)
	}
}

// noiseParameters names the parameter of each kind of noise that has one.
var noiseParameters = map[population.NoiseKind]string{
	population.NegativeBinomialNoise: "size", population.NormalNoise: "sd", population.LogNormalNoise: "sdlog",
}

func (e *epidemicSpec) readNoise(o *population.Observation, v yamlfile.Value) {
	const remedy = "write poisson, none, {negative_binomial: {size: 20}}, {normal: {sd: 5}} " +
		"or {lognormal: {sdlog: 0.2}}"
	if !v.IsMap() {
		o.Noise = population.NoiseKind(v.Text())
		if o.Noise != "" && o.Noise != population.PoissonNoise && o.Noise != population.NoNoise {
			v.Fail("noise is "+fault.Quote(v.Text()), remedy)
		}
		return
	}
	parts := v.Entries()
	if len(parts) != 1 {
		v.Fail("noise must be one distribution, with its parameter", remedy)
		return
	}
	o.Noise = population.NoiseKind(parts[0].Key)
	key := noiseParameters[o.Noise]
	if o.Noise == population.PoissonNoise || o.Noise == population.NoNoise {
		v.Fail("the noise "+parts[0].Key+" has no parameter", remedy)
		return
	} else if key == "" {
		v.FailUnknown("distribution", parts[0].Key, []string{"negative_binomial", "normal", "lognormal"})
		return
	}
	o.NoiseParameter = e.readAmount(parts[0].Fields(key)[key], ofEveryone, yamlfile.Value.Positive)
}

func (e *epidemicSpec) readData(ctx context.Context, o *population.Observation, v yamlfile.Value, hasEvery bool) {
	options, fields := e.readDatedOptions(v, o.Name, "from")
	from := math.Inf(-1)
	if fields["from"].Written() {
		from = e.readTime(fields["from"])
	}
	table := e.readDatedFile(ctx, dated.ReadObservations, options)
	if table == nil {
		return
	}
	o.DataFile = options.Path
	var rows []dated.Row // with the time at which each ends
	for _, row := range table.Parts[0].Rows {
		isSkipped := row.Time < from
		if table.HasDates {
			row.Time++
		}
		if !isSkipped && row.Time > 0 {
			rows = append(rows, row)
		}
	}
	spacing := findSpacing(table.Parts[0].Rows, o.Every)
	if o.Count != "" && isCoarser(rows, o.Every) {
		cause := fmt.Sprintf("the rows of %s are %g apart, but each is read as the count of a period of %g",
			o.DataFile, spacing, o.Every)
		if e.notef("%s", cause); !hasEvery {
			const remedy = "give the observation every: %g, or every: %g if the other rows are gaps"
			v.Fail(cause, fmt.Sprintf(remedy, spacing, o.Every))
		}
	}
	incompleteCount, bad := aggregateRows(o, rows, spacing)
	switch {
	case bad != nil:
		e.recordError(bad)
	case o.Data == nil:
		v.Fail(fmt.Sprintf("%s has no data for a whole period of %s after time 0", o.DataFile, o.Name),
			"check start_date, from, every and the column")
	case incompleteCount > 0:
		e.notef("%s: %d periods of %s lack some of their rows, and are left out", o.DataFile, incompleteCount, o.Name)
	}
	fmt.Fprintln(e.digest, o.Offset)
	for _, report := range o.Data {
		fmt.Fprintln(e.digest, report.Time, report.Value)
	}
}

// timeRounding is the relative error allowed in a time that is meant to be a multiple of another.
const timeRounding = 1e-6

// divideWhole gives x/unit rounded, and reports whether it was whole.
func divideWhole(x, unit float64) (quotient float64, isWhole bool) {
	quotient = math.Round(x / unit)
	return quotient, math.Abs(x/unit-quotient) <= timeRounding
}

// findSpacing gives the most frequent time between rows, the least among ties, or fallback for one row.
func findSpacing(rows []dated.Row, fallback float64) float64 {
	var gaps []float64
	for i, row := range rows[1:] {
		gaps = append(gaps, row.Time-rows[i].Time)
	}
	slices.Sort(gaps)
	spacing, maxCount, runStart := fallback, 0, 0
	for i, gap := range gaps {
		if gap > gaps[runStart]*(1+timeRounding) {
			runStart = i
		}
		if count := i - runStart + 1; count > maxCount {
			spacing, maxCount = gaps[runStart], count
		}
	}
	return spacing
}

// isCoarser reports whether there are several rows and no two are as close as every.
func isCoarser(rows []dated.Row, every float64) bool {
	const minRowCount = 3
	for i := 1; i < len(rows); i++ {
		if rows[i].Time-rows[i-1].Time <= every*(1+timeRounding) {
			return false
		}
	}
	return len(rows) >= minRowCount
}

// aggregateRows sets an observation's Offset and Data. It counts the periods with only some of their rows.
func aggregateRows(o *population.Observation, rows []dated.Row, spacing float64) (int, *fault.Error) {
	rows = slices.DeleteFunc(rows, func(row dated.Row) bool { return math.IsNaN(row.Value) })
	if len(rows) == 0 {
		return 0, nil
	}
	firstEnd, rowLength := rows[0].Time, min(spacing, o.Every)
	if _, isWhole := divideWhole(firstEnd, o.Every); !isWhole {
		o.Offset = math.Mod(firstEnd, o.Every)
	}
	rowsPerPeriod, divides := divideWhole(o.Every, rowLength)
	if o.Count != "" && !divides {
		return 0, &fault.Error{
			File: o.DataFile, Line: rows[0].Line,
			Cause: fmt.Sprintf("the rows are %g apart, which does not divide the period of %s, %g",
				spacing, o.Name, o.Every),
			Remedy: "make every a multiple of the rows' spacing",
		}
	}
	var period population.Report
	rowCount, incompleteCount := 0.0, 0
	for i, row := range rows {
		rowIndex, isOnGrid := divideWhole(row.Time-firstEnd, rowLength)
		if !isOnGrid && (o.Count != "" || rowsPerPeriod == 1 && divides) {
			return 0, &fault.Error{
				File: o.DataFile, Line: row.Line,
				Cause: fmt.Sprintf("this row is %g after the first one used, at line %d, which is not a multiple of %g",
					row.Time-firstEnd, rows[0].Line, rowLength),
				Remedy: "correct its date, or the every of the observation " + o.Name,
			}
		}
		if o.Count == "" {
			if periodIndex, isEnd := divideWhole(row.Time-firstEnd, o.Every); isEnd {
				end := firstEnd + periodIndex*o.Every
				o.Data = append(o.Data, population.Report{Time: end, Value: row.Value, Line: row.Line})
			}
			continue
		}
		if end := firstEnd + math.Ceil(rowIndex/rowsPerPeriod)*o.Every; i == 0 || end != period.Time {
			period, rowCount = population.Report{Time: end}, 0
			incompleteCount++
		}
		period.Value, period.Line = period.Value+row.Value, row.Line
		period.Rows = append(period.Rows, population.Report{Time: row.Time, Value: row.Value, Line: row.Line})
		if rowCount++; rowCount == rowsPerPeriod {
			if incompleteCount--; period.Time >= o.Every*(1-timeRounding) { // it starts within the run
				o.Data = append(o.Data, period)
			}
		}
	}
	return incompleteCount, nil
}
