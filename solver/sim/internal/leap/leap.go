package leap

import (
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// A leap of length h draws each move's count in two halves. With a(x) the rates, S the change that
// each move makes, and k₁ … k₄ the stages of the classical Runge-Kutta method from x:
//
//	P₁ ~ Poisson(h·k₁/2)                     y = x + S·P₁
//	P₂ ~ Poisson(h·(a(y) − k₁/2 + c))        c = (k₁ + 2k₂ + 2k₃ + k₄)/6 − k₂
//
// Without c this is the trapezoidal leap of Anderson and Mattingly (2011), in which the first
// half's noise feeds back on the second, so that variances are right to second order. c raises the
// mean to fourth order. It is known before any draw, so it also serves as the error estimate.

// The stages of a leap. Poisson counts are drawn after each of the first two.
const (
	proposalStage = iota
	midpointStage
	endStage
	peakStage // optional
	storeStage
)

// A leap is an accepted proposal. Its length is 0 in the other lanes.
type leap struct {
	*proposal
	length, isAccepted  ref
	middleTime, endTime ref
	counts              [2][]ref // by half and move
	firstBases          []ref    // that P₁ stands for
	corrections         []ref    // c, by basis
	shiftBases          []ref    // what belongs to the first half and is drawn in the second, per unit of time
	halfwayCells        []ref    // y
	midpointCells       []ref    // y without the deferred arrivals
	endCells            []ref
}

func (b *builder) buildLeap() []formula.Stage {
	l := &leap{proposal: b.proposeLeap()}
	tried, offset := l.proposal.length, b.getTimeOffset()
	l.middleTime = b.add(l.startTime, b.atLeast(b.affine(0.5, tried, -offset), b.zero))
	l.endTime = b.add(l.startTime, b.atLeast(b.affine(1, tried, -2*offset), b.zero))
	b.integrateMeans(l)
	ratio := b.getErrorRatio(b.applyMoves(nil, b.toRates(l.corrections, l.start)), tried)
	l.isAccepted = b.multiply(l.isTried, b.atMost(ratio, b.one))
	l.length = b.multiply(l.isAccepted, tried)

	stages := make([]formula.Stage, storeStage+1)
	half := b.scale(0.5, l.length)
	firstMeans := tabulate(len(b.flows), func(k int) ref { return b.multiply(half, l.firstBases[k]) })
	stages[proposalStage].Assignments = slices.Concat(
		l.assignments, []formula.Assignment{b.adaptFrequency(l.proposal, ratio), assign(b.stepLength, l.length)},
		assignAll(b.draws[0], b.toRates(firstMeans, l.start)))
	stages[midpointStage].Assignments = b.buildMidpoint(l)

	l.counts[1] = b.limitDraws(b.draws[1], l.midpointCells, b.newStatePoint(l, l.midpointCells, l.middleTime))
	l.endCells = b.applyMoves(l.halfwayCells, l.counts[1])
	stages[endStage].Assignments, stages[peakStage] = b.observeExtremes(l)
	elapsed := b.choose(l.isAccepted, b.snapToEnd(b.add(b.elapsed, l.length)), b.elapsed)
	stages[storeStage].Assignments = slices.Concat(
		b.integrateLeap(l), b.countMoves(l.counts[:]...), assignAll(b.cells, l.endCells),
		[]formula.Assignment{assign(b.elapsed, elapsed), assign(b.stepIndex, b.add(b.stepIndex, l.isAccepted))})
	return stages
}

// newStatePoint is a real state within a leap. No formula of time alone jumps there.
func (b *builder) newStatePoint(l *leap, cells []ref, time ref) point {
	return b.newPoint(cells, time, l.start, b.isStateFree)
}

// maxFirstShare of a leap's mean is drawn in its first half, so that P₂ keeps a positive mean where a rate
// falls toward 0.
const maxFirstShare = 0.8

// integrateMeans sets c and the first half's bases. The stages are at fractional states, where a test such
// as X == 0 means nothing, so every switch keeps its value from the start.
func (b *builder) integrateMeans(l *leap) {
	stages, drift := [][]ref{l.bases}, l.drift
	tried := l.proposal.length
	half := b.scale(0.5, tried)
	for _, node := range []struct{ length, time ref }{{half, l.middleTime}, {half, l.middleTime}, {tried, l.endTime}} {
		cells := tabulate(len(b.cells), func(i int) ref { return b.add(b.cells[i], b.multiply(node.length, drift[i])) })
		people := tabulate(len(b.cells), func(i int) ref { return b.atLeast(cells[i], b.zero) })
		at := b.newPoint(people, node.time, l.start, func(ref) bool { return true })
		bases := tabulate(len(b.flows), func(k int) ref {
			if f := &b.flows[k]; f.isLinear {
				return cells[f.from]
			}
			return b.atLeast(at(b.flows[k].basis), b.zero)
		})
		stages, drift = append(stages, bases), b.applyMoves(nil, b.toRates(bases, l.start))
	}
	l.firstBases = slices.Clone(l.bases)
	l.corrections = tabulate(len(b.flows), func(k int) ref {
		slopes := []ref{stages[0][k], stages[1][k], stages[2][k], stages[3][k]}
		correction := b.Sum([]float64{1.0 / 6, -2.0 / 3, 1.0 / 3, 1.0 / 6}, slopes)
		if b.isNonlinear(k) {
			mean := b.add(slopes[1], correction)
			l.firstBases[k] = b.capAt(b.scale(2*maxFirstShare, mean), l.bases[k])
		}
		return correction
	})
}

func (b *builder) buildMidpoint(l *leap) []formula.Assignment {
	l.counts[0] = b.limitDraws(b.draws[0], b.cells, l.start)
	b.thinDrivenMoves(l)
	l.halfwayCells = b.applyMoves(b.cells, l.counts[0])
	l.midpointCells = b.hideFastArrivals(l, l.halfwayCells)
	bases := b.evaluateBases(b.newStatePoint(l, l.midpointCells, l.middleTime))
	var checked []ref
	l.shiftBases = make([]ref, len(bases))
	means := tabulate(len(b.flows), func(k int) ref {
		if b.isNonlinear(k) {
			checked = append(checked, bases[k])
		}
		// The first half's mean is h·(a₀ + a₁)/4 + h·c/8 to third order, and h·firstBases/2 was drawn.
		terms := []ref{l.bases[k], bases[k], l.corrections[k], l.firstBases[k]}
		l.shiftBases[k] = b.Sum([]float64{0.25, 0.25, 0.125, -0.5}, terms)
		rate := b.Sum([]float64{1, -0.5, 1}, []ref{bases[k], l.firstBases[k], l.corrections[k]})
		return b.multiply(l.length, b.atLeast(rate, b.zero))
	})
	return slices.Concat(assignAll(b.midpointCells, l.midpointCells), assignAll(b.draws[1], b.toRates(means, l.start)),
		[]formula.Assignment{assign(b.totalRate, b.choose(l.isAccepted, b.sum(checked...), b.zero))})
}

// thinDrivenMoves thins P₁ where departures have cut a hazard to below half, as when the only carrier
// recovers. P₂ would otherwise need a negative mean.
func (b *builder) thinDrivenMoves(l *leap) {
	stayers := tabulate(len(b.cells), func(cell int) ref {
		return b.subtract(b.cells[cell], b.sum(gather(l.counts[0], b.outflows[cell])...))
	})
	afterDepartures := b.newStatePoint(l, stayers, l.startTime)
	for k, f := range b.flows {
		if !f.isDriven || f.isSelfDriven { // a move must not undo itself
			continue
		}
		drawn, remaining := l.firstBases[k], afterDepartures(f.drive)
		if f.isProportional {
			remaining = b.multiply(remaining, b.cells[f.from])
		} else {
			remaining = b.atLeast(remaining, b.zero)
		}
		l.firstBases[k] = b.capAt(b.scale(2, remaining), drawn)
		l.counts[0][k] = b.Apply(formula.Portion, l.counts[0][k], drawn, l.firstBases[k], b.uniforms[0])
	}
}

// hideFastArrivals defers, to the end of a leap, the rare arrival in an empty cell whose hazard is
// too high for the leap. The next step then resolves that person's stay.
func (b *builder) hideFastArrivals(l *leap, cells []ref) []ref {
	const slack = 1 + 1000*roundingSlack
	visible := slices.Clone(cells)
	for _, class := range l.hazards {
		if !class.mayDefer {
			continue
		}
		isResolved := b.atMost(b.multiply(class.hazard, l.length), b.scale(slack, class.maxStepHazard))
		for _, cell := range class.cells {
			if len(b.inflows[cell]) > 0 {
				visible[cell] = b.multiply(b.atLeast(isResolved, b.zero), cells[cell])
			}
		}
	}
	return visible
}

// correctMidpoint moves the counts that the first half's constant rates got wrong between the halves,
// rounded by floor(· + dither). That raises the midpoint to third order, and keeps it whole.
func (b *builder) correctMidpoint(l *leap, dither ref) (middle point, counts [2][]ref) {
	bases := tabulate(len(b.flows), func(k int) ref { return b.multiply(l.length, l.shiftBases[k]) })
	changes := b.toRates(bases, l.start)
	shifts := tabulate(len(b.flows), func(k int) ref {
		shift := b.Apply(formula.Floor, b.add(changes[k], dither))
		return b.atLeast(b.capAt(shift, l.counts[1][k]), b.scale(-1, l.counts[0][k]))
	})
	cells := b.applyMoves(l.midpointCells, shifts)
	people := tabulate(len(cells), func(i int) ref { return b.atLeast(cells[i], b.zero) })
	counts[0] = tabulate(len(shifts), func(k int) ref { return b.add(l.counts[0][k], shifts[k]) })
	counts[1] = tabulate(len(shifts), func(k int) ref { return b.subtract(l.counts[1][k], shifts[k]) })
	return b.newStatePoint(l, people, l.middleTime), counts
}

// integrateLeap adds to the cost and the Total measures by Simpson's rule.
func (b *builder) integrateLeap(l *leap) (assignments []formula.Assignment) {
	middle, _ := b.correctMidpoint(l, b.uniforms[0])
	end := b.newStatePoint(l, b.hideFastArrivals(l, l.endCells), l.endTime)
	integrate := func(total, integrand, isOn ref) {
		nodes := []ref{l.start(integrand), middle(integrand), end(integrand)}
		mean := b.Sum([]float64{1.0 / 6, 4.0 / 6, 1.0 / 6}, nodes)
		assignments = append(assignments, b.accumulate(total, mean, l.length, b.multiply(l.isAccepted, isOn)))
	}
	integrate(b.cost, b.multiply(b.getDiscount(b.System.Time), b.System.CostRef), b.isCosted)
	for i, measure := range b.Measures {
		if measure.Kind == population.Total && !b.Changes(measure.Ref).IsInvariant() {
			integrate(b.measures[i], measure.Ref, b.isMeasured)
		}
	}
	return assignments
}
