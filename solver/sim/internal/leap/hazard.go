package leap

import (
	"maps"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

const (
	// One person's hazard of leaving, times the step, is at most minDecay + decayPerPerson·n, up to
	// maxDecay, where n is the compartment's people for each occupied cell. That keeps the bias from
	// draws that exceed a small cell under about 0.5%, and that of a large cell's variance under 3%.
	minDecay, decayPerPerson, maxDecay = 0.17, 0.04, 0.75
	// An error in the stay of those who drive a transition is amplified near the epidemic threshold.
	minDriverDecay = 0.08
	// A peak, or an integral that is not linear, needs the tails of the distribution.
	maxObservedDecay = 0.25
	// Where each departure changes the hazard of the rest, the bias is of first order in the step.
	selfDrivenDecay = 0.01
	// An empty cell with an inflow limits the step like an occupied one, up to a hazard of maxIdleStays
	// in a run. Past that, arrivals are deferred, and minDecay/arrivalWeight are expected in a step.
	maxIdleStays, arrivalWeight = 1000, 4
	// occupiedWeight makes the limit from a cell's people exceed any hazard.
	occupiedWeight = 1e100
)

// A hazardClass is the cells of one compartment that have the same total hazard.
type hazardClass struct {
	cells                 []int
	hazard, maxStepHazard ref // maxStepHazard bounds hazard × step
	mayDefer              bool
}

// listHazardClasses leaves out constant hazards that are too small to limit a step.
func (b *builder) listHazardClasses(start point) (classes []hazardClass) {
	longestStep := min(b.System.Decisions.Every, b.Length/minLeapCount)
	if b.System.Decisions.From > 0 { // no decision ends a step before then
		longestStep = b.Length / minLeapCount
	}
	isObserved := b.findObservedCells()
	for compartment := range b.System.Compartments {
		cells, byHazard := b.System.CellsOf(compartment, population.NoGroup), map[ref][]int{}
		perCell := b.sum(gather(b.cells, cells)...)
		if len(cells) > 1 {
			occupied := tabulate(len(cells), func(i int) ref { return b.capAt(b.cells[cells[i]], b.one) })
			perCell = b.divide(perCell, b.atLeast(b.sum(occupied...), b.one))
		}
		hasAny := func(flags []bool) bool { return slices.ContainsFunc(cells, func(cell int) bool { return flags[cell] }) }
		baseDecay, slope, ceiling := minDecay, decayPerPerson, maxDecay
		if hasAny(isObserved) {
			ceiling = maxObservedDecay
		}
		if hasAny(b.isSelfDriven) {
			baseDecay, slope = selfDrivenDecay, selfDrivenDecay
		} else if hasAny(b.isDriver) {
			baseDecay = minDriverDecay
		}
		maxStepHazard := b.capAt(b.affine(slope, perCell, baseDecay), b.Constant(ceiling))
		for _, cell := range cells {
			hazard := b.getRelaxationRate(cell, start)
			if x, isConstant := b.GetConstant(hazard); !isConstant || x*longestStep > baseDecay {
				byHazard[hazard] = append(byHazard[hazard], cell)
			}
		}
		for _, hazard := range slices.Sorted(maps.Keys(byHazard)) {
			x, isConstant := b.GetConstant(hazard)
			mayDefer := !isConstant || x*b.Length > maxIdleStays
			classes = append(classes, hazardClass{byHazard[hazard], hazard, maxStepHazard, mayDefer})
		}
	}
	return classes
}

// getRelaxationRate adds to a cell's hazards those of the moves straight back, since two cells that
// exchange people relax at the sum.
func (b *builder) getRelaxationRate(cell int, start point) ref {
	var hazards []ref
	for _, k := range b.outflows[cell] {
		hazards = append(hazards, start(b.flows[k].hazard))
	}
	for _, k := range b.inflows[cell] {
		isReverse := func(exit int) bool { return b.flows[exit].to == b.flows[k].from }
		if slices.ContainsFunc(b.outflows[cell], isReverse) {
			hazards = append(hazards, start(b.flows[k].hazard))
		}
	}
	return b.sum(hazards...)
}

// findObservedCells marks the cells that an extreme reads, or that an integral is not linear in.
func (b *builder) findObservedCells() []bool {
	isObserved := make([]bool, len(b.cells))
	for _, measure := range append(slices.Clip(b.Measures), Measure{population.Total, b.System.CostRef}) {
		gradient := b.Gradient(measure.Ref, formula.WithState)
		for _, input := range b.ListNumeratorInputs(measure.Ref) {
			slope, isSmooth := gradient[input]
			isLinear := measure.Kind == population.Total && isSmooth && b.isStateFree(slope)
			if measure.Kind != population.Final && !isLinear {
				isObserved[b.cellIndex[input]] = true
			}
		}
	}
	return isObserved
}
