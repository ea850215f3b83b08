package leap

import (
	"maps"
	"math"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// A guard is a comparison without which some moves have a rate of 0, and which those moves bring
// nearer to failing: a capacity or a stock. The chain never passes it, so a leap must not.
type guard struct {
	margin, jump ref // the margin is above 0 while the moves can happen, and each changes it by jump
	moves        []int
}

func (b *builder) findGuards() {
	indices := map[[2]ref]int{}
	for k, move := range b.System.Moves {
		for _, comparison := range b.listFactorComparisons(move.Rate) {
			margin, isGuard := b.getGuardMargin(move.Rate, comparison)
			if !isGuard {
				continue
			}
			gradient := b.Gradient(margin, formula.WithState)
			key := [2]ref{margin, b.subtract(b.getSlope(gradient, move.To), b.getSlope(gradient, move.From))}
			if _, isKnown := indices[key]; !isKnown {
				indices[key], b.guards = len(b.guards), append(b.guards, guard{margin: margin, jump: key[1]})
			}
			b.guards[indices[key]].moves = append(b.guards[indices[key]].moves, k)
		}
	}
}

func (b *builder) getSlope(gradient map[ref]ref, cell int) ref {
	if cell != population.NoCell {
		if slope, varies := gradient[b.cells[cell]]; varies {
			return slope
		}
	}
	return b.zero
}

// listFactorComparisons lists the comparisons of the state that can switch a whole rate.
func (b *builder) listFactorComparisons(rate ref) (comparisons []ref) {
	switch op := b.Op(rate); {
	case b.isStateFree(rate):
	case op >= formula.Less && op <= formula.Unequal:
		return []ref{rate}
	case op == formula.Multiply || op == formula.Divide || op >= formula.Not && op <= formula.Choose:
		for _, operand := range b.Operands(rate) {
			comparisons = append(comparisons, b.listFactorComparisons(operand)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(comparisons)))
}

func (b *builder) listStateComparisons(formulas ...ref) (comparisons []ref) {
	for _, part := range b.ListDependencies(formula.WithState, formulas...) {
		if op := b.Op(part); op >= formula.Less && op <= formula.Unequal {
			comparisons = append(comparisons, part)
		}
	}
	return comparisons
}

// getGuardMargin reports whether one truth of a comparison makes a rate 0.
func (b *builder) getGuardMargin(rate, comparison ref) (margin ref, isGuard bool) {
	for truth, sign := range []float64{1, -1} {
		assume := b.NewSubstitution(formula.WithState, func(value ref) (ref, bool) {
			return b.Constant(float64(truth)), value == comparison
		})
		if b.isZero(assume(rate)) {
			return b.scale(sign, b.Margin(comparison)), true
		}
	}
	return b.zero, false
}

func (b *builder) isZero(value ref) bool {
	switch operands := b.Operands(value); b.Op(value) {
	case formula.Multiply, formula.And:
		return slices.ContainsFunc(operands, b.isZero)
	case formula.Divide:
		return b.isZero(operands[0])
	case formula.Choose:
		return b.isZero(operands[2]) && (b.isZero(operands[0]) || b.isZero(operands[1]))
	}
	return value == b.zero
}

// countAllowedMoves counts the moves that a guard still allows.
func (b *builder) countAllowedMoves(g guard, at point) ref {
	size := b.scale(-1, at(g.jump))
	allowed := b.atLeast(b.Apply(formula.Ceil, b.divide(at(g.margin), size)), b.zero)
	return b.choose(b.less(b.zero, size), allowed, b.Constant(math.MaxFloat32))
}

// findCeiling gives the most that a value can reach from a point, if it counts the same cells as a
// guard on every move into them.
func (b *builder) findCeiling(value ref, at point) (ceiling ref, isGuarded bool) {
	gradient := b.Gradient(value, formula.WithState)
	isCounted := func(cell int) bool { return b.getSlope(gradient, cell) != b.zero }
	for _, g := range b.guards {
		guarded := b.Gradient(g.margin, formula.WithState)
		hasSameCells := maps.EqualFunc(gradient, guarded, func(_, _ ref) bool { return true })
		isGuarded = hasSameCells && isCounted(b.flows[g.moves[0]].to)
		for k, f := range b.flows {
			isGuarded = isGuarded && (!isCounted(f.to) || isCounted(f.from) || slices.Contains(g.moves, k))
		}
		if isGuarded {
			slope := at(b.getSlope(gradient, b.flows[g.moves[0]].to))
			maxRise := b.multiply(slope, b.countAllowedMoves(g, at))
			rise := b.choose(b.less(b.zero, slope), maxRise, b.Constant(math.MaxFloat32))
			return b.add(at(value), rise), true
		}
	}
	return b.zero, false
}

// limitDraws keeps the draws of half a leap within the guards, and within the people of their sources.
func (b *builder) limitDraws(draws, cells []ref, at point) []ref {
	counts := slices.Clone(draws)
	for _, g := range b.guards {
		b.shareLimit(counts, g.moves, b.countAllowedMoves(g, at))
	}
	for cell, exits := range b.outflows {
		b.shareLimit(counts, exits, cells[cell])
	}
	return counts
}

// shareLimit scales the counts of some moves down to a limit on their total. It rounds systematically,
// so that each keeps its share on average, whatever their order.
func (b *builder) shareLimit(counts []ref, moves []int, limit ref) {
	total, drawn, taken := b.sum(gather(counts, moves)...), b.zero, b.zero
	for i, k := range moves {
		drawn = b.add(drawn, counts[k])
		cumulative := b.capAt(total, limit)
		if i < len(moves)-1 {
			cumulative = b.Apply(formula.Portion, drawn, total, limit, b.uniforms[0])
		}
		counts[k], taken = b.subtract(cumulative, taken), cumulative
	}
}
