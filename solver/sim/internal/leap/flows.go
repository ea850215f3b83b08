package leap

import (
	"maps"
	"math"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// A flow is a move whose rate is coefficient × basis. In a linear flow the basis is the source
// cell, so the exits of a cell share all work on it. In any other the coefficient is 1.
type flow struct {
	from, to           int
	coefficient, basis ref // the coefficient is constant within a step
	hazard             ref // the rate for one person in the source
	isLinear           bool
	// The drive is the hazard if the rate is proportional to the source, and otherwise the rate. It may
	// depend on other cells, as an infection's does on the infectious, and on the source itself.
	drive                                  ref
	isProportional, isDriven, isSelfDriven bool
}

func (b *builder) analyseMoves() {
	b.inflows, b.outflows = make([][]int, len(b.cells)), make([][]int, len(b.cells))
	b.isDriver, b.isSelfDriven = make([]bool, len(b.cells)), make([]bool, len(b.cells))
	reassociate := b.NewReassociation()
	for k, move := range b.System.Moves {
		f := flow{from: move.From, to: move.To, coefficient: b.one, basis: reassociate(move.Rate), hazard: b.zero}
		f.drive = f.basis
		if move.To != population.NoCell {
			b.inflows[move.To] = append(b.inflows[move.To], k)
		}
		if move.From != population.NoCell {
			b.outflows[move.From] = append(b.outflows[move.From], k)
			b.factorFlow(&f, move.Rate, reassociate)
		}
		if !f.isLinear {
			b.findDrivers(&f)
		}
		b.flows = append(b.flows, f)
	}
}

func (b *builder) factorFlow(f *flow, rate ref, reassociate func(ref) ref) {
	source := b.cells[f.from]
	quotient, isMultiple := b.DivideOut(rate, source)
	if !isMultiple {
		people := b.atLeast(source, b.one)
		withPeople := b.NewSubstitution(formula.WithState, func(value ref) (ref, bool) {
			return people, value == source
		})
		f.hazard = b.atLeast(b.divide(withPeople(f.basis), people), b.zero)
		return
	}
	hazard := reassociate(quotient)
	x, isConstant := b.GetConstant(hazard)
	isInvalid := isConstant && !(x >= 0 && x <= math.MaxFloat64) // harmless while the source is empty
	if b.isStateFree(hazard) && len(b.Gradient(hazard, formula.WithTime)) == 0 && !isInvalid {
		f.coefficient = b.Apply(formula.CheckRate, hazard, b.one)
		f.basis, f.hazard, f.isLinear = source, f.coefficient, true
		return
	}
	f.basis, f.hazard = b.multiply(hazard, source), b.atLeast(hazard, b.zero)
	f.drive, f.isProportional = f.hazard, true
}

// findDrivers notes the cells that scale a flow's rate, other than as its source.
func (b *builder) findDrivers(f *flow) {
	for _, driver := range b.ListNumeratorInputs(f.drive) {
		if cell := b.cellIndex[driver]; cell != f.from {
			b.isDriver[cell], f.isDriven = true, true
		} else {
			f.isSelfDriven = true
		}
	}
	if f.isSelfDriven && f.isProportional {
		b.isSelfDriven[f.from] = true
	}
}

// evaluateBases is for a real state: an invalid rate gives NaN.
func (b *builder) evaluateBases(at point) []ref {
	return tabulate(len(b.flows), func(k int) ref {
		switch f := &b.flows[k]; {
		case f.isLinear:
			return at(f.basis)
		case f.from == population.NoCell:
			return b.Apply(formula.CheckRate, at(f.basis), b.one)
		default:
			return b.Apply(formula.CheckRate, at(f.basis), at(b.cells[f.from]))
		}
	})
}

// toRates multiplies by the coefficients.
func (b *builder) toRates(bases []ref, start point) []ref {
	return tabulate(len(b.flows), func(k int) ref { return b.multiply(start(b.flows[k].coefficient), bases[k]) })
}

// applyMoves gives each cell's value, which is 0 if cells is nil, plus the net inflow of some amounts by move.
func (b *builder) applyMoves(cells, amounts []ref) []ref {
	return tabulate(len(b.cells), func(cell int) ref {
		terms := slices.Concat(gather(amounts, b.inflows[cell]), gather(amounts, b.outflows[cell]))
		weights := slices.Repeat([]float64{-1}, len(terms))
		formula.Fill(weights[:len(b.inflows[cell])], 1)
		if cells != nil {
			terms, weights = slices.Insert(terms, 0, cells[cell]), slices.Insert(weights, 0, 1)
		}
		return b.Sum(weights, terms)
	})
}

// countMoves adds some lists of amounts by move to the counters.
func (b *builder) countMoves(amounts ...[]ref) []formula.Assignment {
	return assignAll(b.counters, tabulate(len(b.counters), func(i int) ref {
		terms := []ref{b.counters[i]}
		for _, list := range amounts {
			terms = append(terms, gather(list, b.Counters[i])...)
		}
		return b.sum(terms...)
	}))
}

// moments are sums over the moves of amount × Δ, × |Δ| and × Δ², where one move changes a value by Δ.
type moments struct{ drift, variation, variance ref }

// computeMoments takes each Δ from the value's gradient at a point.
func (b *builder) computeMoments(value ref, at point, amounts []ref) moments {
	gradient, slopes := b.Gradient(value, formula.WithState), map[int][]ref{}
	for _, input := range slices.Sorted(maps.Keys(gradient)) {
		cell, slope := b.cellIndex[input], at(gradient[input])
		for _, k := range b.inflows[cell] {
			slopes[k] = append(slopes[k], slope)
		}
		for _, k := range b.outflows[cell] {
			slopes[k] = append(slopes[k], b.scale(-1, slope))
		}
	}
	var drift, variation, variance []ref
	for _, k := range slices.Sorted(maps.Keys(slopes)) {
		jump := b.sum(slopes[k]...)
		drift = append(drift, b.multiply(jump, amounts[k]))
		variation = append(variation, b.multiply(b.abs(jump), amounts[k]))
		variance = append(variance, b.multiply(b.multiply(jump, jump), amounts[k]))
	}
	return moments{b.sum(drift...), b.sum(variation...), b.sum(variance...)}
}

// getJumpSize is the size of a typical move's Δ.
func (b *builder) getJumpSize(m moments) ref {
	if m.variance == m.variation && m.variance != b.zero {
		return b.one
	}
	return b.atLeast(b.divide(m.variance, m.variation), b.zero)
}
