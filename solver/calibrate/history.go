package calibrate

import (
	"math"
	"slices"

	"robustmdp/solver/population"
)

// How much of its own past a stored particle keeps, for signals to read where there is no data. A spacing
// is the shortest of decisions.every, the observations' periods and, in a model with dates, a day.
const (
	// CountHistory is the number of spacings for which the counts of named moves are kept,
	// beyond the longest delay plus two windows of the model's signals.
	CountHistory = 64
	// CellHistory is the number of spacings for which the compartments are kept, beyond the
	// longest delay and window of the model's signals that read a value.
	CellHistory = 14

	maxWalkLayers = 128 // older layers that are kept for [Calibration.Walks]
)

// A layer is the states at one time of the stored particles' distinct ancestors, which are its nodes.
type layer struct {
	Time    float64
	Parents []int32 // each node's index in the previous layer
	// By node, and then as the layout says. Cells is nil in old layers.
	Cells, Walks, Counts []float64
}

// A historyPlan says which layers are stored.
type historyPlan struct {
	spacing float64
	times   []float64 // rising, from 0 to the end of the calibration
	// From countsFrom on there is a layer every spacing, and from cellsFrom on the layers have cells.
	countsFrom, cellsFrom float64
}

func planHistory(m *population.Model, observed []population.Observation, until float64) historyPlan {
	spacing, countReach, cellReach := measureReach(m)
	plan := historyPlan{spacing: spacing, countsFrom: until - countReach, cellsFrom: until - cellReach}
	times := []float64{0}
	addGrid := func(origin, every, from float64) {
		for k := math.Ceil((max(0, from) - origin) / every); origin+k*every < until; k++ {
			times = append(times, origin+k*every)
		}
	}
	addGrid(0, spacing, plan.countsFrom)
	addGrid(until, spacing, plan.countsFrom) // the decisions are laid from until
	for _, o := range observed {
		addGrid(o.Offset, o.Every, plan.countsFrom)
		times = append(times, listGapEdges(&o)...)
	}
	for _, walk := range m.Walks { // a power of 2, so that a continuation keeps a subset of the times
		stride := math.Exp2(max(0, math.Ceil(math.Log2(until/walk.Every/maxWalkLayers))))
		addGrid(0, stride*walk.Every, 0)
	}
	times = slices.DeleteFunc(times, func(t float64) bool { return t < 0 || !isBefore(t, until) })
	slices.Sort(times)
	plan.times = append(slices.CompactFunc(times, isSameTime), until)
	return plan
}

// measureReach returns the spacing of the recent layers, and how far back they keep counts and cells.
func measureReach(m *population.Model) (spacing, countReach, cellReach float64) {
	spacing = m.Decisions.Every
	if m.HasDates() {
		spacing = min(spacing, 1)
	}
	periods := map[string]float64{}
	for _, o := range m.Observations {
		spacing, countReach, periods[o.Name] = min(spacing, o.Every), max(countReach, 2*o.Every), o.Every
	}
	for _, signal := range m.Signals {
		reach := signal.Delay + signal.Window + 2*periods[signal.Observation]
		countReach = max(countReach, reach+signal.Window)
		if signal.Count == "" {
			cellReach = max(cellReach, reach)
		}
	}
	return spacing, countReach + CountHistory*spacing, cellReach + CellHistory*spacing
}

// listGapEdges returns the times at which a count's data starts and stops. A cumulative signal
// adds a particle's own moves in the gaps between them.
func listGapEdges(o *population.Observation) (edges []float64) {
	if o.Count == "" {
		return nil
	}
	for _, report := range o.Data {
		if start := report.Time - o.Every; len(edges) > 0 && isSameTime(edges[len(edges)-1], start) {
			edges[len(edges)-1] = report.Time
		} else {
			edges = append(edges, start, report.Time)
		}
	}
	return edges
}

// joinHistory puts the recent layers after those earlier ones that the plan still keeps, without the
// nodes that have no descendant. It does not change the earlier layers.
func (p *problem) joinHistory(earlier, recent []layer) []layer {
	joined := slices.Clone(recent)
	slices.Reverse(joined)
	for _, old := range slices.Backward(earlier) {
		child := &joined[len(joined)-1]
		_, isPlanned := slices.BinarySearchFunc(p.history.times, old.Time, compareTimes)
		if !isPlanned && old.Time < p.history.countsFrom || isSameTime(old.Time, child.Time) {
			child.Parents = gather(old.Parents, child.Parents)
			continue
		}
		var nodes []int32
		nodes, child.Parents = renumber(child.Parents, len(old.Parents))
		if isBefore(old.Time, p.history.cellsFrom) {
			old.Cells = nil
		}
		joined = append(joined, old.selectNodes(nodes))
	}
	slices.Reverse(joined)
	return joined
}

func compareTimes(x, y float64) int {
	switch {
	case isBefore(x, y):
		return -1
	case isBefore(y, x):
		return 1
	}
	return 0
}

// getNode returns one node's part of the layer's Cells, Walks or Counts.
func (l *layer) getNode(values []float64, node int32) []float64 {
	width := len(values) / len(l.Parents)
	return values[int(node)*width:][:width:width]
}

func (l *layer) selectNodes(nodes []int32) layer {
	selected := layer{Time: l.Time, Parents: gather(l.Parents, nodes)}
	for _, node := range nodes {
		selected.Cells = append(selected.Cells, l.getNode(l.Cells, node)...)
		selected.Walks = append(selected.Walks, l.getNode(l.Walks, node)...)
		selected.Counts = append(selected.Counts, l.getNode(l.Counts, node)...)
	}
	return selected
}

// A stateBuilder turns one replicate's nodes into states that share their ancestors.
type stateBuilder struct {
	*layout
	history []layer
	from    float64 // ancestors stop with the last that is not after this time
	states  map[[2]int32]*population.State
}

func (l *layout) newStateBuilder(history []layer, from float64) *stateBuilder {
	return &stateBuilder{l, history, from, map[[2]int32]*population.State{}}
}

// buildFinalState returns the state of a stored particle.
func (b *stateBuilder) buildFinalState(particle int32) *population.State {
	return b.buildState(len(b.history)-1, particle)
}

func (b *stateBuilder) buildState(index int, node int32) *population.State {
	key := [2]int32{int32(index), node}
	if state := b.states[key]; state != nil {
		return state
	}
	l := &b.history[index]
	state := &population.State{
		Time: l.Time, Cells: l.getNode(l.Cells, node), Walks: l.getNode(l.Walks, node),
		Counts: make(map[string]float64, len(b.CounterNames)),
	}
	for i, count := range l.getNode(l.Counts, node) {
		state.Counts[b.CounterNames[i]] = count
	}
	if b.states[key] = state; index == 0 || !isBefore(b.from, l.Time) {
		return state
	}
	state.Previous = b.buildState(index-1, l.Parents[node])
	if previousTime := state.Previous.Time; isBefore(previousTime+b.HistorySpacing, l.Time) {
		// An empty state makes a signal that reads this interval an error, and not an interpolation.
		state.Previous = &population.State{Time: (previousTime + l.Time) / 2, Previous: state.Previous}
	}
	return state
}
