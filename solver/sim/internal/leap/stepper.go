package leap

import (
	"context"
	"math"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/internal/kernel"
	"robustmdp/internal/rng"
)

// A mode is a way to advance a run.
type mode int

const (
	leapMode mode = iota
	eventMode
)

// With fewer runs to advance than these, at the start of an interval or later, it is cheaper to pack
// them with those of other tiles.
const minContiguousLanes, minActiveLanes = kernel.Lanes * 3 / 4, kernel.Lanes * 5 / 8

// A Stepper advances runs. Each goroutine needs its own.
type Stepper struct {
	*Plan
	workers            [2]worker // by mode
	closingTile        *tile
	preparationTiles   []*tile
	readoutTiles       []*tile // each is made when it is first used
	series             []float64
	queues             [2][]int32 // by mode: the unfinished runs
	pending            []int32
	streams, seeds     [kernel.Lanes]uint64
	selection          selection
	iterationsToCancel int

	// Of the current advance.
	runs     *Runs
	interval Interval
	stream   uint64
}

// A worker is the tile of a mode, with the rows that are read between its stages.
type worker struct {
	*tile
	elapsed, stepIndex, eventBudget, totalRate, stepLength, needsPeaks *lanes

	uniforms [3]*lanes
	draws    [2][]float64
}

// NewStepper allocates the memory of one goroutine.
func (p *Plan) NewStepper() *Stepper {
	s := &Stepper{Plan: p, closingTile: p.newTile(p.closing), readoutTiles: make([]*tile, len(p.readouts))}
	s.series = make([]float64, len(p.config.System.Steps))
	for mode, code := range []*formula.Code{p.leap, p.events} {
		t := p.newTile(code)
		s.workers[mode] = worker{
			tile: t, elapsed: t.Row(p.elapsed), stepIndex: t.Row(p.stepIndex), eventBudget: t.Row(p.eventBudget),
			totalRate: t.Row(p.totalRate), stepLength: t.Row(p.stepLength), needsPeaks: t.Row(p.needsPeaks),
			uniforms: [3]*lanes{t.Row(p.uniforms[0]), t.Row(p.uniforms[1]), t.Row(p.uniforms[2])},
		}
	}
	leaper := &s.workers[leapMode]
	leaper.draws = [2][]float64{leaper.Rows(p.draws[0]), leaper.Rows(p.draws[1])}
	for _, preparation := range p.preparations {
		s.preparationTiles = append(s.preparationTiles, p.newTile(preparation.code))
	}
	return s
}

// Evaluate computes a readout of every run.
func (s *Stepper) Evaluate(runs *Runs, readout int, time float64, values []float64) {
	if row, isRow := s.rowOf[s.config.Readouts[readout]]; isRow && row < s.ExtraRow+len(s.config.Extras) {
		copy(values, runs.Rows[row][:runs.Count])
		return
	}
	if s.readoutTiles[readout] == nil {
		s.readoutTiles[readout] = s.newTile(s.readouts[readout])
	}
	t := s.readoutTiles[readout]
	for _, series := range t.series {
		fillLanes(series.lanes, s.config.System.Steps[series.index].At(time))
	}
	fillLanes(t.Row(s.config.System.Time), time)
	result := t.Row(s.readout)
	t.runAll(runs, func(first int) { copy(values[first:runs.Count], result[:]) })
}

// Advance takes every run over an interval. An invalid rate, cost or measure is a [*ValueError].
func (s *Stepper) Advance(ctx context.Context, runs *Runs, interval Interval) error {
	if runs.Count == 0 || interval.Until <= interval.From {
		return nil
	}
	s.begin(runs, interval)
	// Tiles of neighbouring runs load fastest, so they are taken as they lie if most share a mode.
	budgets := runs.Rows[s.rowOf[s.eventBudget]]
	for first := 0; first < runs.Count; first += kernel.Lanes {
		s.selection.setRange(first, runs.Count)
		var counts [2]int
		for _, budget := range budgets[first:][:s.selection.count] {
			counts[getMode(budget)]++
		}
		tileMode := mode(toTruth(counts[eventMode] > counts[leapMode]))
		if counts[tileMode] < min(minContiguousLanes, s.selection.count) {
			for _, run := range s.selection.runs[:s.selection.count] {
				s.enqueue(run, budgets[run])
			}
		} else if err := s.advanceSelection(ctx, tileMode, runs.Count <= kernel.Lanes); err != nil {
			return err
		}
	}
	for len(s.queues[leapMode])+len(s.queues[eventMode]) > 0 {
		queueMode := mode(toTruth(len(s.queues[leapMode]) == 0))
		s.pending, s.queues[queueMode] = s.queues[queueMode], s.pending[:0]
		for part := range slices.Chunk(s.pending, kernel.Lanes) {
			s.selection.setList(part)
			if err := s.advanceSelection(ctx, queueMode, len(s.pending) <= kernel.Lanes); err != nil {
				return err
			}
		}
	}
	if interval.Measured && len(s.closingTile.stores) > 0 {
		s.closingTile.runAll(runs, nil)
	}
	return s.checkTotals()
}

// begin sets the interval's values, and recomputes the hoisted values that have changed.
func (s *Stepper) begin(runs *Runs, interval Interval) {
	s.runs, s.interval, s.stream = runs, interval, rng.Key(math.Float64bits(interval.From))
	s.queues[leapMode], s.queues[eventMode] = s.queues[leapMode][:0], s.queues[eventMode][:0]
	for i := range s.series {
		s.series[i] = s.config.System.Steps[i].At((interval.From + interval.To) / 2)
	}
	for i, t := range s.preparationTiles {
		if runs.Stale&s.preparations[i].changes != 0 {
			t.setSeries(s.series)
			t.runAll(runs, nil)
		}
	}
	runs.Stale = 0
	for _, t := range []*tile{s.workers[leapMode].tile, s.workers[eventMode].tile, s.closingTile} {
		t.setSeries(s.series)
		t.setInterval(&interval)
	}
	for _, value := range []formula.Ref{s.elapsed, s.stepIndex, s.windowEnd} {
		clear(runs.Rows[s.rowOf[value]][:runs.Count])
	}
}

// advanceSelection iterates until few of the selected runs, or none, can go on in a mode. It
// queues those that are unfinished.
func (s *Stepper) advanceSelection(ctx context.Context, m mode, isLastTile bool) error {
	const iterationsPerCheck = 64
	w, selected := &s.workers[m], &s.selection
	w.load(s.runs.Rows, selected)
	for lane, run := range &selected.runs {
		s.streams[lane] = s.runs.Keys[run] ^ s.stream
	}
	minActive := minActiveLanes
	if isLastTile {
		minActive = 1
	}
	for {
		if s.iterationsToCancel--; s.iterationsToCancel < 0 {
			if err := s.checkProgress(ctx, w); err != nil {
				return err
			}
			s.iterationsToCancel = iterationsPerCheck
		}
		s.seedStep(w)
		iterate := (*Stepper).drawEvent
		if m == leapMode {
			iterate = (*Stepper).drawLeap
		}
		if err := iterate(s, w); err != nil {
			return err
		}
		if s.countActive(w, m) < minActive {
			break
		}
	}
	w.store(s.runs.Rows, selected)
	for lane, run := range selected.runs[:selected.count] {
		if w.elapsed[lane] < s.interval.Until-s.interval.From {
			s.enqueue(run, w.eventBudget[lane])
		}
	}
	return nil
}

func getMode(eventBudget float64) mode { return mode(toTruth(eventBudget > 0)) }

func (s *Stepper) enqueue(run int32, eventBudget float64) {
	queue := &s.queues[getMode(eventBudget)]
	*queue = append(*queue, run)
}

// seedStep derives each lane's seed from its key, the interval and its steps so far.
func (s *Stepper) seedStep(w *worker) {
	const weylIncrement = 0x9e3779b97f4a7c15
	for lane, index := range w.stepIndex {
		s.seeds[lane] = rng.Mix(s.streams[lane] + uint64(int64(index))*weylIncrement)
	}
}

func (s *Stepper) countActive(w *worker, m mode) (count int) {
	until := s.interval.Until - s.interval.From
	for lane, elapsed := range w.elapsed[:s.selection.count] {
		isUnfinished := math.Float64bits(elapsed-until) >> 63
		isLeaping := math.Float64bits(w.eventBudget[lane]-0.5) >> 63
		count += int(isUnfinished & (isLeaping ^ uint64(m)))
	}
	return count
}

// The salts of a step's uniforms come first, and then those of its Poisson counts.
const firstPoissonSalt = 3

func (s *Stepper) drawLeap(w *worker) error {
	moveCount := len(s.config.System.Moves)
	w.Run(proposalStage)
	if lane := findInvalid(w.totalRate); lane >= 0 {
		return s.newRateError(w, lane, s.config.System.Cells, w.elapsed[lane])
	}
	if sumLanes(w.stepLength) == 0 {
		return nil
	}
	kernel.Uniforms(w.uniforms[0][:], s.seeds[:], 0)
	kernel.Poisson(w.draws[0], moveCount, kernel.Lanes, kernel.Lanes, s.seeds[:], firstPoissonSalt)
	w.Run(midpointStage)
	if lane := findInvalid(w.totalRate); lane >= 0 {
		return s.newRateError(w, lane, s.midpointCells, w.elapsed[lane]+w.stepLength[lane]/2)
	}
	kernel.Poisson(w.draws[1], moveCount, kernel.Lanes, kernel.Lanes, s.seeds[:], uint32(firstPoissonSalt+moveCount))
	w.Run(endStage)
	if sumLanes(w.needsPeaks) > 0 {
		kernel.Uniforms(w.uniforms[1][:], s.seeds[:], 1)
		kernel.Uniforms(w.uniforms[2][:], s.seeds[:], 2)
		w.Run(peakStage)
	}
	w.Run(storeStage)
	return nil
}

func (s *Stepper) drawEvent(w *worker) error {
	w.Run(rateStage)
	if lane := findInvalid(w.totalRate); lane >= 0 {
		return s.newRateError(w, lane, s.config.System.Cells, w.Row(s.windowTime)[lane]-s.interval.From)
	}
	kernel.Uniforms(w.uniforms[0][:], s.seeds[:], 0)
	kernel.Uniforms(w.uniforms[1][:], s.seeds[:], 1)
	w.Run(eventStage)
	return nil
}

func sumLanes(row *lanes) float64 {
	var a, b, c, d float64
	for i := 0; i < kernel.Lanes; i += 4 {
		a, b, c, d = a+row[i], b+row[i+1], c+row[i+2], d+row[i+3]
	}
	return a + b + c + d
}
