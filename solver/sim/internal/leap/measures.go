package leap

import (
	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// getDiscount is the weight of a cost at a time.
func (b *builder) getDiscount(time ref) ref {
	scale := b.Constant(b.System.CostScale)
	if b.System.DiscountRate == 0 {
		return scale
	}
	return b.multiply(scale, b.Apply(formula.Exp, b.scale(b.System.DiscountRate, b.subtract(b.discountOrigin, time))))
}

func (b *builder) accumulate(total, rate, length, isOn ref) formula.Assignment {
	return assign(total, b.add(total, b.multiply(length, b.choose(isOn, rate, b.zero))))
}

// An extreme is an Ever or a Peak measure, as the greatest of some value.
type extreme struct {
	row, value ref
	isTest     bool // the measure is whether the value has passed 0
}

func (b *builder) listExtremes() (extremes []extreme) {
	for i, measure := range b.Measures {
		op := b.Op(measure.Ref)
		isTest := op >= formula.Less && op <= formula.Or
		if measure.Kind == population.Ever || measure.Kind == population.Peak && isTest {
			extremes = append(extremes, extreme{b.measures[i], b.Margin(measure.Ref), true})
		} else if measure.Kind == population.Peak {
			extremes = append(extremes, extreme{b.measures[i], measure.Ref, false})
		}
	}
	return extremes
}

// updateExtreme lets a NaN through, to be reported.
func (b *builder) updateExtreme(e extreme, value, isOn ref) formula.Assignment {
	if e.isTest {
		value = b.less(b.zero, value)
	}
	return assign(e.row, b.choose(isOn, b.Apply(formula.Max, e.row, value), e.row))
}

// bridgeRange: an excursion by d, within moves of variance V, has a probability below
// exp(−2d²/V). It is not drawn beyond d² = bridgeRange·V, where that is 1e-7.
const bridgeRange = 8

// observeExtremes takes each extreme at the three nodes of a leap and, in an optional stage that
// needsPeaks asks for, between them.
func (b *builder) observeExtremes(l *leap) (atNodes []formula.Assignment, betweenNodes formula.Stage) {
	middle, counts := b.correctMidpoint(l, b.Constant(0.5))
	end := b.newStatePoint(l, l.endCells, l.endTime)
	totals := tabulate(len(b.flows), func(k int) ref { return b.add(l.counts[0][k], l.counts[1][k]) })
	isOn, anyIsNear := b.multiply(l.isAccepted, b.isMeasured), b.zero
	betweenNodes.IsOptional = true
	for _, e := range b.listExtremes() {
		nodes := [3]ref{l.start(e.value), middle(e.value), end(e.value)}
		limit := func(value ref) ref { return value }
		if ceiling, isGuarded := b.findCeiling(e.value, l.start); isGuarded {
			limit = func(value ref) ref { return b.Apply(formula.Min, value, b.atLeast(ceiling, nodes[2])) }
		}
		nodes[1] = limit(nodes[1])
		highest := b.Apply(formula.Max, b.Apply(formula.Max, nodes[0], nodes[1]), nodes[2])
		update := b.updateExtreme(e, highest, isOn)
		atNodes = append(atNodes, update)
		variance := b.computeMoments(e.value, middle, totals).variance
		if variance == b.zero {
			continue
		}
		distance, isOpen := b.subtract(update.Value, highest), isOn
		if e.isTest {
			distance, isOpen = highest, b.multiply(isOn, b.less(update.Value, b.one))
		}
		bulge := b.Sum([]float64{-1.0 / 8, 2.0 / 8, -1.0 / 8}, nodes[:])
		reach := b.add(b.multiply(bulge, bulge), b.scale(bridgeRange, variance))
		isNear := b.less(b.multiply(distance, distance), reach)
		isNear = b.atLeast(b.multiply(isOpen, isNear), b.zero)
		anyIsNear = b.add(anyIsNear, isNear)
		for half, amounts := range counts {
			m := b.computeMoments(e.value, middle, amounts)
			highest = b.atLeast(b.drawBridgePeak(nodes[half], nodes[half+1], m, b.uniforms[1+half]), highest)
			highest = b.atLeast(b.findVertex(nodes[half], nodes[half+1], bulge, m), highest)
		}
		betweenNodes.Assignments = append(betweenNodes.Assignments, b.updateExtreme(e, limit(highest), isNear))
	}
	return append(atNodes, assign(b.needsPeaks, anyIsNear)), betweenNodes
}

// drawBridgePeak draws the highest point of a random walk with known ends and moves. With steps of size s,
// a net rise δ and a sum of squared steps V, it rises by m·s or more with a probability of about
// exp(−2ms(ms − δ)/(V + s²)), and never by more than its upward steps.
func (b *builder) drawBridgePeak(first, last ref, m moments, uniform ref) ref {
	size, net := b.getJumpSize(m), b.subtract(last, first)
	spread := b.multiply(b.add(m.variance, b.multiply(size, size)), b.scale(-2, b.Apply(formula.Log, uniform)))
	rise := b.scale(0.5, b.add(net, b.sqrt(b.add(b.multiply(net, net), spread))))
	rise = b.capAt(b.scale(0.5, b.add(m.variation, net)), rise)
	return b.addWholeSteps(first, rise, size)
}

// findVertex gives the highest point of the parabola that rises by bulge above the middle of its chord.
// A bulge within the noise, whose standard deviation is about √V/6, counts as none.
func (b *builder) findVertex(first, last, bulge ref, m moments) ref {
	net := b.subtract(last, first)
	slope := b.add(net, b.scale(4, bulge))
	rise := b.divide(b.multiply(slope, slope), b.scale(16, bulge))
	isInside := b.less(b.abs(net), b.scale(4, bulge))
	isSignificant := b.less(m.variance, b.scale(2, b.multiply(bulge, bulge)))
	return b.choose(b.multiply(isInside, isSignificant), b.addWholeSteps(first, rise, b.getJumpSize(m)), first)
}

func (b *builder) addWholeSteps(value, rise, size ref) ref {
	steps := b.Apply(formula.Floor, b.affine(1, b.divide(rise, size), roundingSlack))
	return b.add(value, b.multiply(steps, size))
}

// buildClosing updates the measures that need only the end of an advance.
func (b *builder) buildClosing() []formula.Stage {
	end := b.newPoint(b.cells, b.add(b.from, b.until), nil, nil)
	var assignments []formula.Assignment
	for i, measure := range b.Measures {
		row := b.measures[i]
		if measure.Kind == population.Final {
			assignments = append(assignments, assign(row, end(measure.Ref)))
		} else if measure.Kind == population.Total && b.Changes(measure.Ref).IsInvariant() {
			assignments = append(assignments, b.accumulate(row, measure.Ref, b.until, b.one))
		}
	}
	for _, e := range b.listExtremes() {
		if b.Changes(e.value)&formula.WithTime != 0 {
			assignments = append(assignments, b.updateExtreme(e, end(e.value), b.one))
		}
	}
	return []formula.Stage{{Assignments: assignments}}
}
