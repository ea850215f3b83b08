package leap

import (
	"math"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// Sampling a formula of time can miss a pulse or alias a period. So the steps are limited by the
// derivatives of the arguments of the operations that can make one.
const (
	// exp(u) is negligible, or has long been resolved, beyond |u| = expRange.
	expRange = 16
	// A power up to maxMildPower makes no narrower pulse than its base has.
	maxMildPower = 4
	// A divisor that tends to 0 shortens the steps to no less than 1/maxPoleSteps of a run.
	maxPoleSteps = 1e6
	// The greatest of some samples is far less accurate than their integral.
	extremeRefinement = 10
)

// listFormulas gives the rates, the cost and the measures.
func (b *builder) listFormulas(withExtremes bool) []ref {
	formulas := append(b.System.Rates(), b.System.CostRef)
	for _, measure := range b.Measures {
		if measure.Kind == population.Total || withExtremes && measure.Kind != population.Final {
			formulas = append(formulas, measure.Ref)
		}
	}
	return formulas
}

// differentiateByTime gives a value's first and second derivatives.
func (b *builder) differentiateByTime(value ref) (slope, curvature ref) {
	slope, curvature = b.zero, b.zero
	if first, varies := b.Gradient(value, formula.WithTime)[b.System.Time]; varies {
		slope = first
	}
	if second, varies := b.Gradient(slope, formula.WithTime)[b.System.Time]; varies {
		curvature = second
	}
	return slope, curvature
}

// getTimeFrequency gives the steps in a unit of time at which no phase or exponent changes by more than
// maxChange in a step. If any formula changes smoothly with time, a run has at least minSteps.
func (b *builder) getTimeFrequency(maxChange, minSteps float64) ref {
	frequency := b.Constant(b.System.DiscountRate / maxChange)
	formulas := b.listFormulas(true)
	integrands := map[ref]bool{}
	for _, part := range b.ListDependencies(formula.WithTime, b.listFormulas(false)...) {
		integrands[part] = true
	}
	slope, _ := b.differentiateByTime(b.sum(formulas...))
	isSmooth := slope != b.zero
	for _, part := range b.ListDependencies(formula.WithTime, formulas...) {
		isSmooth = isSmooth || b.Op(part).Jumps() && !b.isStateFree(part)
		ownChange := maxChange
		if !integrands[part] {
			ownChange /= extremeRefinement
		}
		argument, allowed, isPole := b.getAllowedChange(part, ownChange)
		slope, curvature := b.differentiateByTime(argument)
		if slope == b.zero {
			continue
		}
		own := b.add(b.divide(b.abs(slope), allowed), b.sqrt(b.divide(b.abs(curvature), allowed)))
		if isPole {
			own = b.capAt(b.atLeast(own, b.zero), b.Constant(maxPoleSteps/b.Length))
		}
		frequency = b.atLeast(own, frequency)
	}
	if isSmooth {
		frequency = b.atLeast(frequency, b.Constant(minSteps/b.Length))
	}
	return frequency
}

// getAllowedChange gives the argument that sets an operation's time scale, or 0, and its allowed change in a step.
func (b *builder) getAllowedChange(value ref, maxChange float64) (argument, allowed ref, isPole bool) {
	operands := b.Operands(value)
	limitExponent := func(u ref) (ref, ref, bool) {
		return u, b.atLeast(b.affine(0.5, b.abs(u), -expRange/2), b.Constant(maxChange)), false
	}
	switch b.Op(value) {
	case formula.Sin, formula.Cos:
		return operands[0], b.Constant(maxChange), false
	case formula.Exp:
		return limitExponent(operands[0])
	case formula.Divide:
		return operands[1], b.scale(maxChange, b.abs(operands[1])), true
	case formula.Power:
		base := operands[0]
		switch exponent, isConstant := b.GetConstant(operands[1]); {
		case !isConstant:
			u, allowed, _ := limitExponent(b.multiply(operands[1], b.Apply(formula.Log, base)))
			return u, allowed, true
		case exponent < 0:
			return base, b.scale(maxChange/max(1, -exponent), b.abs(base)), true
		case exponent > maxMildPower:
			return base, b.scale(maxChange/math.Sqrt(exponent), b.atLeast(b.abs(base), b.one)), false
		}
	}
	return b.zero, b.one, false
}

// getTimeToSwitch gives a time within which no formula of time alone jumps or has a corner. It is
// exact for an argument that is linear in time, and otherwise converges over a few steps.
func (b *builder) getTimeToSwitch() ref {
	closing := b.zero // 1/time
	for _, part := range b.ListDependencies(formula.WithTime, b.listFormulas(true)...) {
		if !b.isStateFree(part) {
			continue
		}
		var gaps []ref // that are 0 at a switch
		switch op, operands := b.Op(part), b.Operands(part); {
		case op == formula.Floor || op == formula.Ceil:
			fraction := b.subtract(operands[0], b.Apply(formula.Floor, operands[0]))
			gaps = []ref{fraction, b.subtract(fraction, b.one)}
		case op.Jumps() || op == formula.Min || op == formula.Max:
			gaps = []ref{b.subtract(operands[0], operands[1])}
		case op == formula.Abs:
			gaps = operands
		}
		for _, gap := range gaps {
			closing = b.atLeast(b.getClosingRate(gap), closing)
		}
	}
	return b.affine(1, b.divide(b.one, closing), b.getTimeOffset())
}

// getClosingRate solves |g| − v·τ − |g″|·τ² = 0 for 1/τ, where v is the speed of g toward 0. That
// allows for twice the present curvature.
func (b *builder) getClosingRate(gap ref) ref {
	slope, curvature := b.differentiateByTime(gap)
	if slope == b.zero {
		return b.zero
	}
	linear := b.divide(b.scale(-1, slope), gap)
	if curvature == b.zero {
		return linear
	}
	discriminant := b.add(b.multiply(linear, linear), b.scale(4, b.abs(b.divide(curvature, gap))))
	return b.scale(0.5, b.add(linear, b.sqrt(discriminant)))
}
