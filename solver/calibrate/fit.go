package calibrate

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/sim"
)

const (
	worstRowCount  = 5
	predictiveSize = 1024 // draws that give a row's band
)

// A Fit compares one observation's data with its one-step-ahead predictions: each row is predicted
// from the earlier periods of all observations.
type Fit struct {
	RowCount int `json:"rows"`
	// The shares of the rows within the central 50% and 90% intervals, ends included.
	Coverage50 float64  `json:"coverage50"`
	Coverage90 float64  `json:"coverage90"`
	Worst      []FitRow `json:"worst"` // by rising TailProbability
	Rows       []FitRow `json:"-"`     // by time
}

// A FitRow is a row of data, with the band of its predicted report. Time is the end of its period.
type FitRow struct {
	Date string `json:"date,omitempty" csv:"date"` // the period's last day
	Band
	Value float64 `json:"value" csv:"value"`
	Mean  float64 `json:"mean" csv:"mean"` // of the observation before its noise
	// TailProbability is twice the predicted probability of a report at least as far out on that side, up to 1.
	TailProbability float64 `json:"tail_probability" csv:"tail_probability"`
}

// summarizeFit takes the rows that an earlier calibration has from it, if from is not nil.
func (p *problem) summarizeFit(pool *pool, from *Calibration, threads int) map[string]Fit {
	fitRows := make([]FitRow, len(p.rows))
	isEarlier := func(index int) bool { return from != nil && !isBefore(from.Until, p.rows[index].Time) }
	parallel.For(threads, len(p.rows), func(index int) {
		if !isEarlier(index) {
			fitRows[index] = p.predictRow(pool, index)
		}
	})
	rowsByName := map[string][]FitRow{}
	for index, r := range p.rows {
		name := p.model.Observations[r.observation].Name
		if isEarlier(index) {
			fitRows[index] = from.Observations[name].Rows[len(rowsByName[name])]
		}
		rowsByName[name] = append(rowsByName[name], fitRows[index])
	}
	return newFits(rowsByName)
}

func newFits(rowsByName map[string][]FitRow) map[string]Fit {
	fits := map[string]Fit{}
	for name, rows := range rowsByName {
		fits[name] = newFit(rows)
	}
	return fits
}

func newFit(rows []FitRow) Fit {
	var count50, count90 float64
	for _, r := range rows {
		if r.Q25 <= r.Value && r.Value <= r.Q75 {
			count50++
		}
		if r.Q05 <= r.Value && r.Value <= r.Q95 {
			count90++
		}
	}
	worst := slices.SortedStableFunc(slices.Values(rows), func(x, y FitRow) int {
		return cmp.Compare(x.TailProbability, y.TailProbability)
	})
	count := float64(len(rows))
	return Fit{len(rows), count50 / count, count90 / count, worst[:min(len(worst), worstRowCount)], rows}
}

// predictRow pools the replicates' predictions of a row, by their evidence before it.
func (p *problem) predictRow(pool *pool, index int) FitRow {
	var means, parameters []float32
	var logWeights []float64
	for _, r := range pool.replicates {
		if r.Predictions != nil {
			predicted := r.Predictions[index]
			means, parameters = append(means, predicted.Means...), append(parameters, predicted.Parameters...)
			logWeight := math.Log(float64(r.Share)) + predicted.LogEvidence
			logWeights = append(logWeights, slices.Repeat([]float64{logWeight}, len(predicted.Means))...)
		}
	}
	weights, picks := newVector(len(logWeights)), make([]int32, predictiveSize)
	exponentiate(weights, logWeights)
	sampleSystematic(picks, weights, drawUniform(p.seed, predictionStream, uint64(index)))

	r := p.rows[index]
	noise := p.model.Observations[r.observation].Noise
	fitRow := FitRow{Date: formatDate(p.model, r.Time), Value: r.Value}
	reports, tails := make([]float64, len(picks)), []float64{0, 0}
	for i, pick := range picks {
		mean, parameter := float64(means[pick]), float64(parameters[pick])
		u, mixingU := drawLatticePoint(i)
		reports[i] = sim.DrawReport(noise, mean, parameter, u, mixingU)
		lower, upper := computeTails(noise, r.Value, mean, parameter)
		tails[0], tails[1], fitRow.Mean = tails[0]+lower, tails[1]+upper, fitRow.Mean+mean/predictiveSize
	}
	fitRow.Band, fitRow.TailProbability = newBand(r.Time, reports, nil), min(1, 2*floats.Min(tails)/predictiveSize)
	return fitRow
}

// drawLatticePoint returns point i of a Kronecker sequence, which covers the unit square more
// evenly than random points do.
func drawLatticePoint(i int) (x, y float64) {
	_, x = math.Modf(float64(i+1) * math.Phi)
	_, y = math.Modf(float64(i+1) * math.Sqrt2)
	return x, y
}
