package rule

import (
	"math"
	"slices"

	"robustmdp/internal/formula"
)

// An interval has the program's values that bound a formula over a box of thresholds. A bound
// is NaN where it is unknown. For a formula that the box does not affect, the two are the same.
type interval struct{ low, high formula.Ref }

func (x interval) isPoint() bool { return x.low == x.high }

// encloseNode compiles interval arithmetic for a formula. It is exact in lanes whose boxes are points.
func encloseNode(p *formula.Program, n *formula.Node, inputs map[string]interval) interval {
	switch n.Op {
	case formula.Number:
		value := p.Constant(n.Number)
		return interval{value, value}
	case formula.Variable:
		return inputs[n.Name]
	}
	var lows, highs []formula.Ref
	for _, operand := range n.Operands {
		x := encloseNode(p, operand, inputs)
		lows, highs = append(lows, x.low), append(highs, x.high)
	}
	// requireTest makes the bounds unknown in the lanes where a test fails.
	requireTest := func(test formula.Ref, x interval) interval {
		unknown := p.Constant(math.NaN())
		return interval{p.Apply(formula.Choose, test, x.low, unknown), p.Apply(formula.Choose, test, x.high, unknown)}
	}
	op := n.Op
	if slices.Equal(lows, highs) {
		value := p.Apply(op, lows...)
		return interval{value, value}
	}
	switch op {
	case formula.Add, formula.Min, formula.Max, formula.And, formula.Or,
		formula.Exp, formula.Log, formula.Sqrt, formula.Floor, formula.Ceil: // increasing in each operand
		return interval{p.Apply(op, lows...), p.Apply(op, highs...)}
	case formula.Subtract, formula.Greater, formula.AtLeast:
		return interval{p.Apply(op, lows[0], highs[1]), p.Apply(op, highs[0], lows[1])}
	case formula.Less, formula.AtMost:
		return interval{p.Apply(op, highs[0], lows[1]), p.Apply(op, lows[0], highs[1])}
	case formula.Not:
		return interval{p.Apply(op, highs[0]), p.Apply(op, lows[0])}
	case formula.Multiply:
		return encloseCorners(p, op, lows, highs)
	case formula.Divide:
		excludesZero := p.Apply(formula.Greater, p.Apply(formula.Multiply, lows[1], highs[1]), p.Constant(0))
		return requireTest(excludesZero, encloseCorners(p, op, lows, highs))
	case formula.Choose:
		branch := interval{p.Apply(op, lows...), p.Apply(op, highs...)}
		return requireTest(p.Apply(formula.Equal, lows[0], highs[0]), branch)
	}
	arePoints := p.Constant(1)
	for i := range lows {
		arePoints = p.Apply(formula.And, arePoints, p.Apply(formula.Equal, lows[i], highs[i]))
	}
	value := p.Apply(op, lows...)
	return requireTest(arePoints, interval{value, value})
}

// encloseCorners bounds a binary operation that is monotone in each operand.
func encloseCorners(p *formula.Program, op formula.Op, lows, highs []formula.Ref) interval {
	corners := []formula.Ref{
		p.Apply(op, lows[0], lows[1]), p.Apply(op, lows[0], highs[1]),
		p.Apply(op, highs[0], lows[1]), p.Apply(op, highs[0], highs[1]),
	}
	slices.Sort(corners)
	x := interval{corners[0], corners[0]}
	for _, corner := range slices.Compact(corners)[1:] {
		x = interval{p.Apply(formula.Min, x.low, corner), p.Apply(formula.Max, x.high, corner)}
	}
	return x
}
