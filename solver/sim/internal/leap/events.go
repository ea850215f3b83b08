package leap

import (
	"math"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// Single events take the formulas of time at the middle of a window. In a window no phase or exponent
// changes by more than maxWindowPhase, and a run has minWindowCount or more if anything changes smoothly.
const (
	maxWindowPhase = 0.2
	minWindowCount = 256
)

// The stages of an event. The rates are checked between them.
const (
	rateStage = iota
	eventStage
)

// buildEvents is one iteration of Gillespie's direct method: an event, or the rest of a window.
func (b *builder) buildEvents() []formula.Stage {
	isRunning := b.multiply(b.less(b.elapsed, b.until), b.less(b.zero, b.eventBudget))
	windowEnd, windowTime, check := b.updateWindow(isRunning)
	now := b.newPoint(b.cells, windowTime, nil, nil)
	cumulative, total := b.toRates(b.evaluateBases(now), now), b.zero
	for k, rate := range cumulative {
		total = b.add(total, rate)
		cumulative[k] = total
	}
	check = append(check, assign(b.totalRate, b.choose(isRunning, total, b.zero)))

	stop := b.capAt(windowEnd, b.until)
	wait := b.divide(b.scale(-1, b.Apply(formula.Log, b.uniforms[0])), b.abs(total))
	left := b.subtract(stop, b.elapsed)
	fires := b.Apply(formula.And, isRunning, b.less(wait, left))
	stay := b.choose(fires, wait, b.multiply(isRunning, left))
	elapsed := b.choose(fires, b.add(b.elapsed, wait), b.choose(isRunning, stop, b.elapsed))

	// The move that fires is the first whose cumulative rate passes the target.
	target := b.choose(fires, b.multiply(b.uniforms[1], total), b.Constant(math.Inf(1)))
	previous := b.zero
	counts := tabulate(len(b.flows), func(k int) ref {
		hasPassed := b.less(target, cumulative[k])
		count := b.subtract(hasPassed, previous)
		previous = hasPassed
		return count
	})
	budget := b.subtract(b.eventBudget, fires)
	isExhausted := b.multiply(b.atMost(budget, b.Constant(maxExtraEvents)), b.atMost(b.length, elapsed))
	progress := []formula.Assignment{
		assign(b.elapsed, elapsed), assign(b.stepIndex, b.add(b.stepIndex, isRunning)),
		assign(b.eventBudget, b.choose(isExhausted, b.zero, budget)),
	}
	update := slices.Concat(
		b.observeStay(now, stay, isRunning), b.countMoves(counts),
		assignAll(b.cells, b.applyMoves(b.cells, counts)), progress)
	return []formula.Stage{rateStage: {Assignments: check}, eventStage: {Assignments: update}}
}

// updateWindow opens a window where the last has ended. Windows stay fixed across events: one that
// began at each event would always look ahead.
func (b *builder) updateWindow(isRunning ref) (end, time ref, assignments []formula.Assignment) {
	opening := b.newPoint(b.cells, b.getTimeAfter(b.elapsed), nil, nil)
	frequency, toSwitch := b.getTimeFrequency(maxWindowPhase, minWindowCount), b.getTimeToSwitch()
	remaining := b.capAt(opening(toSwitch), b.subtract(b.length, b.elapsed))
	count := b.Apply(formula.Ceil, b.scale(1-roundingSlack, b.multiply(remaining, opening(frequency))))
	length := b.divide(remaining, b.atLeast(count, b.one))
	newEnd := b.add(b.elapsed, length)
	newEnd = b.choose(b.less(newEnd, b.affine(1, b.length, -b.getTimeOffset())), newEnd, b.length)
	newTime := b.getTimeAfter(b.add(b.elapsed, b.atLeast(b.affine(0.5, length, -b.getTimeOffset()), b.zero)))
	hasEnded := b.multiply(isRunning, b.atMost(b.windowEnd, b.elapsed))
	end, time = b.choose(hasEnded, newEnd, b.windowEnd), b.choose(hasEnded, newTime, b.windowTime)
	return end, time, []formula.Assignment{assign(b.windowEnd, end), assign(b.windowTime, time)}
}

// observeStay takes the cost and the measures while a state lasts.
func (b *builder) observeStay(now point, stay, isRunning ref) []formula.Assignment {
	// The mean discount is that at the middle times sinh(x)/x ≈ 1 + x²/6, for x = δ·stay/2.
	discount := b.getDiscount(b.Sum([]float64{1, 1, 0.5}, []ref{b.from, b.elapsed, stay}))
	rate := b.System.DiscountRate
	discount = b.multiply(discount, b.affine(rate*rate/24, b.multiply(stay, stay), 1))
	cost := b.multiply(discount, now(b.System.CostRef))
	assignments := []formula.Assignment{b.accumulate(b.cost, cost, stay, b.multiply(isRunning, b.isCosted))}
	isOn := b.multiply(isRunning, b.isMeasured)
	for i, measure := range b.Measures {
		if measure.Kind == population.Total && !b.Changes(measure.Ref).IsInvariant() {
			assignments = append(assignments, b.accumulate(b.measures[i], now(measure.Ref), stay, isOn))
		}
	}
	for _, e := range b.listExtremes() {
		assignments = append(assignments, b.updateExtreme(e, now(e.value), isOn))
	}
	return assignments
}
