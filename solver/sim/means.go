package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"robustmdp/internal/parallel"
	"robustmdp/internal/stats"
)

// Confidence is the level of every interval.
const Confidence = 0.95

// Runs are simulated in blocks of up to maxBlockRuns, with up to maxBlockValues in all. The
// size does not depend on the threads, so neither does any sum.
const (
	maxBlockRuns   = 1024
	maxBlockValues = 4 * MaxValues
)

// A Curve is the mean of a measure at each point, with a confidence interval for that mean,
// and its quantiles over the runs. The interval is Student's, widened for events that no run
// showed. After a single run there is none, and Low and High are nil. A difference has no quantiles.
type Curve struct {
	Mean []float64 `json:"mean"`
	Low  []float64 `json:"low,omitempty"`
	High []float64 `json:"high,omitempty"`
	Q05  []float64 `json:"q05,omitempty"`
	Q25  []float64 `json:"q25,omitempty"`
	Q50  []float64 `json:"q50,omitempty"`
	Q75  []float64 `json:"q75,omitempty"`
	Q95  []float64 `json:"q95,omitempty"`
}

// Quantiles lists the curve's quantiles in rising order.
func (c *Curve) Quantiles() [5]*[]float64 {
	return [5]*[]float64{&c.Q05, &c.Q25, &c.Q50, &c.Q75, &c.Q95}
}

var curveProbabilities = [5]float64{0.05, 0.25, 0.5, 0.75, 0.95}

// Means summarise many runs, by plan and then by measure.
type Means struct {
	Curves [][]Curve
	// Differences are each plan minus the first, taken run by run. With common random
	// numbers their intervals are narrower than those of Curves suggest.
	Differences [][]Curve
}

// Means averages the first runs, on the given threads (0 means all cores), with
// the same result on any number. progress, if not nil, is told of further runs done.
func (s *Simulation) Means(ctx context.Context, runs, threads int, progress func(runs int)) (*Means, error) {
	source := Source{Plans: len(s.plans), Measures: len(s.measures), Points: s.clock.Legs + 1}
	source.NewRecorder = func() Recorder { return s.NewRecorder(ctx) }
	return source.Means(runs, threads, progress)
}

// NewRecorder returns a recorder for one goroutine.
func (s *Simulation) NewRecorder(ctx context.Context) Recorder {
	r := s.newRunner()
	return func(first int, rows [][]float64) error {
		for i := 0; i < len(rows) && ctx.Err() == nil; i++ {
			r.simulate(first + i)
			row := rows[i]
			for _, path := range r.Paths {
				for _, values := range path.Values {
					row = row[copy(row, values):]
				}
			}
		}
		return ctx.Err()
	}
}

// A Source is any simulation whose runs have numbers, and values by plan, measure and point.
type Source struct {
	Plans, Measures, Points int
	NewRecorder             func() Recorder // one for each goroutine
	Domains                 []Domain        // by measure; nil if nothing is known
	CopiesOfFirst           []int           // the plans that equal the first, and so differ from it in no possible run
}

// A Recorder fills a row for each of some consecutive runs.
type Recorder func(first int, rows [][]float64) error

// A Domain is what is known of a measure's values, whatever the runs show.
type Domain struct {
	// EventSize is how far an event that no run showed would move a value after the first point,
	// at least: 1 for a count or an indicator.
	EventSize     float64
	IsNonNegative bool
	IsIndicator   bool // its values are 0 and 1
}

// Means is [Simulation.Means] for any source. Its memory does not grow with the runs.
func (s Source) Means(runs, threads int, progress func(runs int)) (*Means, error) {
	if runs < 1 {
		return nil, fmt.Errorf("cannot average %d runs; ask for at least 1", runs)
	}
	threads = cmp.Or(max(threads, 0), runtime.GOMAXPROCS(0))
	cells := make([]cell, s.Plans*s.Measures*s.Points)
	width := max(1, len(cells))
	size := min(runs, maxBlockRuns, max(1, maxBlockValues/width))
	block := slices.Collect(slices.Chunk(make([]float64, size*width), width))
	recorders := make([]Recorder, min(threads, size))
	for i := range recorders {
		recorders[i] = s.NewRecorder()
	}
	for done := 0; done < runs; done += size {
		rows := block[:min(size, runs-done)]
		err := parallel.Try(threads, len(recorders), func(i int) error {
			first, end := i*len(rows)/len(recorders), (i+1)*len(rows)/len(recorders)
			return recorders[i](done+first, rows[first:end])
		})
		if err != nil {
			return nil, err
		}
		parallel.For(threads, len(recorders), func(i int) {
			first, end := i*len(cells)/len(recorders), (i+1)*len(cells)/len(recorders)
			s.addBlock(cells, first, end, rows, runs == len(rows))
		})
		if progress != nil {
			progress(len(rows))
		}
	}
	return s.buildCurves(cells, runs)
}

// addBlock adds a block of runs to the cells from first to end.
func (s Source) addBlock(cells []cell, first, end int, rows [][]float64, isOnlyBlock bool) {
	const tileWidth = 8 // one cache line of each row
	planWidth, runCount := s.Measures*s.Points, len(rows)
	tile, differences := make([]float64, tileWidth*runCount), make([]float64, runCount)
	keys := make([]uint64, runCount)
	for ; first < end; first += tileWidth {
		width := min(tileWidth, end-first)
		for run, row := range rows {
			for k, value := range row[first:][:width] {
				tile[k*runCount+run] = value
			}
		}
		for k := range width {
			c, values := &cells[first+k], tile[k*runCount:][:runCount]
			c.own.add(values)
			c.addToHistogram(values, keys, isOnlyBlock)
			if first+k < planWidth { // the first plan, whose differences are 0
				c.difference.count = c.own.count
				continue
			}
			firstPlanColumn := (first + k) % planWidth
			for run, row := range rows {
				differences[run] = values[run] - row[firstPlanColumn]
			}
			c.difference.add(differences)
		}
	}
}

var errNotFinite = errors.New("the values are too large to average, or are not numbers; " +
	"scale the rewards down, and check any formula to show")

func (s Source) buildCurves(cells []cell, runs int) (*Means, error) {
	quantile := stats.ToStudent(stats.Z95, float64(runs-1))
	appendPoint := func(c *Curve, m *moments, domain Domain) {
		if c.Mean = append(c.Mean, m.mean); runs == 1 {
			return
		}
		if len(c.Mean) == 1 { // nothing has happened by the first point
			domain.EventSize = 0
		}
		halfWidth := m.computeHalfWidth(domain.EventSize, quantile)
		low, high := m.mean-halfWidth, m.mean+halfWidth
		if domain.IsNonNegative {
			low = max(low, 0)
		}
		if domain.IsIndicator {
			high = min(high, 1)
		}
		c.Low, c.High = append(c.Low, low), append(c.High, high)
	}
	means := &Means{Curves: make([][]Curve, s.Plans), Differences: make([][]Curve, s.Plans)}
	for i, measureCells := range slices.Collect(slices.Chunk(cells, s.Points)) {
		plan := i / s.Measures
		var own, difference Curve
		var domain, differenceDomain Domain
		if s.Domains != nil {
			domain = s.Domains[i%s.Measures]
		}
		if plan > 0 && !slices.Contains(s.CopiesOfFirst, plan) {
			differenceDomain.EventSize = domain.EventSize
		}
		for point := range measureCells {
			c := &measureCells[point]
			if !(c.own.squares+c.difference.squares <= math.MaxFloat64) {
				return nil, errNotFinite
			}
			appendPoint(&own, &c.own, domain)
			appendPoint(&difference, &c.difference, differenceDomain)
			for k, quantiles := range own.Quantiles() {
				*quantiles = append(*quantiles, c.findQuantile(curveProbabilities[k]))
			}
		}
		means.Curves[plan] = append(means.Curves[plan], own)
		means.Differences[plan] = append(means.Differences[plan], difference)
	}
	return means, nil
}

// An Estimate summarises a figure of one run, over many.
type Estimate struct {
	Mean  float64 `json:"mean"`
	Error float64 `json:"error"` // half a confidence interval of the mean; NaN after a single run
	Q05   float64 `json:"q05"`
	Q50   float64 `json:"q50"`
	Q95   float64 `json:"q95"`
}

// MarshalJSON writes an unknown error as null.
func (e Estimate) MarshalJSON() ([]byte, error) {
	type plain Estimate
	encoded := struct {
		plain
		Error *float64 `json:"error"`
	}{plain: plain(e)}
	if !math.IsNaN(e.Error) {
		encoded.Error = &e.Error
	}
	return json.Marshal(encoded)
}

// At returns a curve's estimate at a point. Its error is the longer side of the interval.
func (c Curve) At(point int) Estimate {
	e := Estimate{Mean: c.Mean[point], Error: math.NaN()}
	if c.High != nil {
		e.Error = max(c.High[point]-e.Mean, e.Mean-c.Low[point])
	}
	if c.Q50 != nil {
		e.Q05, e.Q50, e.Q95 = c.Q05[point], c.Q50[point], c.Q95[point]
	}
	return e
}

// Last returns a curve's estimate at its last point.
func (c Curve) Last() Estimate { return c.At(len(c.Mean) - 1) }
