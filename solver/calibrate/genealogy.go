package calibrate

import (
	"context"
	"errors"
	"slices"
)

// A genealogy records who was copied from whom. A run's path follows from its keys, so this is enough
// to simulate the survivors' past again, and the filter itself records no states.
type genealogy []generation

// A generation is the particles after one resampling that may still have descendants.
type generation struct {
	time    float64
	parents []int32 // indices in the previous generation; nil in the first
	slots   []int32 // in the ensemble, which give the keys
}

// pruningInterval is the number of generations between prunings. It bounds the memory by a multiple
// of the particles, since lineages coalesce (Jacob, Murray and Rubenthaler, 2015).
const pruningInterval = 16

func (g *genealogy) add(next generation) {
	if *g = append(*g, next); len(*g)%pruningInterval == 0 {
		g.prune()
	}
}

// prune removes the particles that have no descendant in the last generation.
func (g genealogy) prune() {
	for i := len(g) - 1; i > 0; i-- {
		previous := &g[i-1]
		var survivors []int32
		survivors, g[i].parents = renumber(g[i].parents, len(previous.slots))
		previous.slots = gather(previous.slots, survivors)
		if i > 1 {
			previous.parents = gather(previous.parents, survivors)
		}
	}
}

// replayHistory simulates the ancestors of some final particles again, and records their states. The
// ensemble then holds just those particles. The first layer's parents are among the initial nodes.
func (f *filter) replayHistory(ctx context.Context, slots []int32) ([]layer, error) {
	e := f.ensemble
	e.CopyRuns(slots, nil)
	expected := f.recordLayer(f.until, nil)

	f.genealogy = append(f.genealogy, generation{time: f.until, parents: slots, slots: listIndices(len(slots))})
	generations := f.genealogy
	generations.prune()
	if err := f.reset(generations[0].slots); err != nil {
		return nil, err
	}
	parents := make([]int32, e.Len())
	if f.nodes != nil {
		parents = gather(f.nodes, generations[0].slots)
	}
	var layers []layer
	next := 1
	for _, time := range f.history.times {
		isEnd := time == f.until
		if !isEnd && f.nodes != nil && !isBefore(f.time, time) {
			continue
		}
		for ; next < len(generations) && (isEnd || isBefore(generations[next].time, time)); next++ {
			g := &generations[next]
			if err := e.AdvanceTo(ctx, g.time); err != nil {
				return nil, err
			}
			e.CopyRuns(g.parents, f.makeKeys(next, g.slots))
			parents = gather(parents, g.parents)
		}
		if err := e.AdvanceTo(ctx, time); err != nil {
			return nil, err
		}
		layers = append(layers, f.recordLayer(time, parents))
		parents = listIndices(e.Len())
	}
	if !slices.Equal(layers[len(layers)-1].Cells, expected.Cells) {
		return nil, errors.New("internal error: replaying the particles' history gave other final states")
	}
	return layers, nil
}

// recordLayer copies the ensemble's state.
func (f *filter) recordLayer(time float64, parents []int32) layer {
	e := f.ensemble
	transpose := func(width int, getRow func(int) []float64) []float64 {
		values := make([]float64, width*e.Len())
		for column := range width {
			for run, value := range getRow(column) {
				values[run*width+column] = value
			}
		}
		return values
	}
	recorded := layer{
		Time: time, Parents: parents,
		Walks: transpose(f.layout.WalkCount, e.Walk), Counts: transpose(len(f.layout.CounterNames), e.Counter),
	}
	if !isBefore(time, f.history.cellsFrom) {
		recorded.Cells = transpose(f.layout.CellCount, e.Cells)
	}
	return recorded
}
