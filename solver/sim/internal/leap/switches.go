package leap

import (
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

const (
	// switchDeviations standard deviations of a step's noise must fit before a switch of the state.
	switchDeviations = 3
	// The first maxApproachSteps extra steps of an interval may be maxApproachRefinement times shorter
	// than others, to land on a switch. A state that stays on one gets maxSwitchRefinement.
	maxApproachSteps, maxApproachRefinement, maxSwitchRefinement = 60, 1e5, 32
)

// refineNearSwitches raises the steps in a unit of time where a formula changes abruptly with the state.
func (b *builder) refineNearSwitches(p *proposal, frequency ref) ref {
	formulas := b.listFormulas(false)
	for _, measure := range b.Measures {
		if measure.Kind == population.Ever && b.hasNarrowTarget(measure.Ref) {
			formulas = append(formulas, measure.Ref)
		}
	}
	needed := b.zero
	for _, comparison := range b.listStateComparisons(formulas...) {
		needed = b.atLeast(b.getSwitchFrequency(p, comparison), needed)
	}
	for _, part := range b.ListDependencies(formula.WithState, formulas...) {
		if argument, allowed, isPole := b.getAllowedChange(part, maxLeapPhase); argument != b.zero && !isPole {
			speed := b.abs(b.computeMoments(argument, p.start, p.rates).drift)
			needed = b.atLeast(b.divide(speed, p.start(allowed)), needed)
		}
	}
	if needed == b.zero {
		return frequency
	}
	isApproach := b.less(b.stepIndex, b.affine(2, b.multiply(b.elapsed, frequency), maxApproachSteps))
	refinement := b.choose(isApproach, b.Constant(maxApproachRefinement), b.Constant(maxSwitchRefinement))
	return b.atLeast(b.capAt(needed, b.multiply(refinement, frequency)), frequency)
}

// hasNarrowTarget reports whether a test can hold on a band of states that a leap could jump over.
func (b *builder) hasNarrowTarget(test ref) bool {
	return slices.ContainsFunc(b.ListDependencies(formula.WithState, test), func(part ref) bool {
		op, operands := b.Op(part), b.Operands(part)
		return op == formula.And && !slices.ContainsFunc(operands, b.isStateFree) ||
			op == formula.Equal && !slices.Contains(operands, b.zero)
	})
}

// getSwitchFrequency gives the steps in a unit of time at which a step is unlikely to cross a comparison.
func (b *builder) getSwitchFrequency(p *proposal, comparison ref) ref {
	gap := b.subtract(b.Operands(comparison)[0], b.Operands(comparison)[1])
	m := b.computeMoments(gap, p.start, p.rates)
	slope, _ := b.differentiateByTime(gap)
	distance := b.add(b.abs(p.start(gap)), b.scale(0.5, b.getJumpSize(m)))
	byNoise := b.divide(b.scale(switchDeviations*switchDeviations, m.variance), distance)
	byDrift := b.scale(2, b.abs(b.add(m.drift, p.start(slope)))) // halves the distance
	return b.divide(b.atLeast(byNoise, byDrift), distance)
}
