package view

import (
	"time"

	"robustmdp/solver/trajectory"
)

// NewHubverseRecords returns a forecast as the quantile rows of a hubverse model output.
// With no location there is no such column.
func NewHubverseRecords(f *trajectory.Forecast, location string) Records {
	type row struct {
		ReferenceDate string `csv:"reference_date"`
		Target        label  `csv:"target"`
		Horizon       int    `csv:"horizon"`
		TargetEndDate string `csv:"target_end_date"`
		Location      label  `csv:"location"`
		OutputType    string `csv:"output_type"`
		OutputTypeID  number `csv:"output_type_id"`
		Value         number `csv:"value"`
	}
	probabilities := trajectory.ForecastProbabilities
	records := newRecords(len(f.Targets)*len(probabilities), func(i int) row {
		target, k := &f.Targets[i/len(probabilities)], i%len(probabilities)
		return row{
			ReferenceDate: f.ReferenceDate.Format(time.DateOnly), Target: label(target.Observation),
			Horizon: target.Horizon, TargetEndDate: target.EndDate.Format(time.DateOnly), Location: label(location),
			OutputType: "quantile", OutputTypeID: number(probabilities[k]), Value: number(target.Quantiles[k]),
		}
	})
	records.Omitted = map[string]bool{"location": location == ""}
	return records
}
