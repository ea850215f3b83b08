package formula

import "slices"

// Gradient gives a value's partial derivatives by the inputs of some kinds, in reverse mode.
// An input is left out if the value is piecewise constant in it.
func (p *Program) Gradient(value Ref, kinds Changes) map[Ref]Ref {
	gradient, contributions := map[Ref]Ref{}, map[Ref][]Ref{value: {p.Constant(1)}}
	for _, part := range slices.Backward(p.ListDependencies(kinds, value)) {
		if contributions[part] == nil {
			continue
		}
		adjoint := p.Sum(nil, contributions[part])
		if p.Op(part) == Variable && !p.isConstant(adjoint, 0) {
			gradient[part] = adjoint
		}
		for i, operand := range p.Operands(part) {
			if p.Changes(operand)&kinds == 0 {
				continue
			}
			if partial := p.differentiate(part, i); !p.isConstant(partial, 0) {
				contributions[operand] = append(contributions[operand], p.Apply(Multiply, adjoint, partial))
			}
		}
	}
	return gradient
}

// differentiate gives the derivative of a value by one of its operands.
func (p *Program) differentiate(value Ref, index int) Ref {
	in := p.values[value]
	x, y, one := in.operands[0], in.operands[1], p.Constant(1)
	negate := func(a Ref) Ref { return p.Apply(Multiply, p.Constant(-1), a) }
	switch {
	case in.op == Linear:
		return p.Constant(in.terms.weights[index])
	case in.op == Add, in.op == Subtract && index == 0:
		return one
	case in.op == Subtract:
		return p.Constant(-1)
	case in.op == Multiply:
		return in.operands[1-index]
	case in.op == Divide && index == 0:
		return p.Apply(Divide, one, y)
	case in.op == Divide:
		return negate(p.Apply(Divide, value, y))
	case in.op == Power && index == 0:
		return p.Apply(Multiply, y, p.expandPower(x, p.Apply(Subtract, y, one)))
	case in.op == Power:
		return p.Apply(Multiply, value, p.Apply(Log, x))
	case in.op == Min:
		return p.Apply([]Op{AtMost, Greater}[index], x, y)
	case in.op == Max:
		return p.Apply([]Op{AtLeast, Less}[index], x, y)
	case in.op == Choose && index == 1:
		return p.Apply(Choose, x, one, p.Constant(0))
	case in.op == Choose && index == 2:
		return p.Apply(Choose, x, p.Constant(0), one)
	case in.op == Abs:
		return p.Apply(Choose, p.Apply(Less, x, p.Constant(0)), p.Constant(-1), one)
	case in.op == Sqrt:
		return p.Apply(Divide, p.Constant(0.5), value)
	case in.op == Exp:
		return value
	case in.op == Log:
		return p.Apply(Divide, one, x)
	case in.op == Sin:
		return p.Apply(Cos, x)
	case in.op == Cos:
		return negate(p.Apply(Sin, x))
	}
	return p.Constant(0)
}

// marginTolerance, relative to the sides of a comparison, keeps a margin's sign right at
// equality, whatever the rounding.
const marginTolerance = 1e-12

// farMargin is the margin of a truth that the state does not change.
const farMargin = 1e100

// Margin gives a value that is continuous in the state, above 0 where a formula is other than 0,
// and below 0 elsewhere.
func (p *Program) Margin(value Ref) Ref {
	in := p.values[value]
	x, y := in.operands[0], in.operands[1]
	compare := func(difference Ref, sign, slack float64) Ref {
		size := y // the sides are equal where it matters, and an invariant one costs nothing
		if p.Changes(x).IsInvariant() {
			size = x
		}
		tolerance := p.Sum([]float64{marginTolerance, 1 / farMargin}, []Ref{p.Apply(Abs, size), p.Constant(1)})
		return p.Sum([]float64{sign, slack}, []Ref{difference, tolerance})
	}
	if in.changes&WithState == 0 {
		return p.Apply(Choose, p.Apply(Unequal, value, p.Constant(0)), p.Constant(farMargin), p.Constant(-farMargin))
	}
	switch in.op {
	case Greater:
		return compare(p.Apply(Subtract, x, y), 1, -1)
	case AtLeast:
		return compare(p.Apply(Subtract, x, y), 1, 1)
	case Less:
		return compare(p.Apply(Subtract, x, y), -1, -1)
	case AtMost:
		return compare(p.Apply(Subtract, x, y), -1, 1)
	case Equal:
		return compare(p.Apply(Abs, p.Apply(Subtract, x, y)), -1, 1)
	case Unequal:
		return compare(p.Apply(Abs, p.Apply(Subtract, x, y)), 1, -1)
	case Not:
		return p.Apply(Multiply, p.Constant(-1), p.Margin(x))
	case And:
		return p.Apply(Min, p.Margin(x), p.Margin(y))
	case Or:
		return p.Apply(Max, p.Margin(x), p.Margin(y))
	case Choose:
		return p.Apply(Choose, x, p.Margin(y), p.Margin(in.operands[2]))
	}
	return p.Margin(p.Apply(Unequal, value, p.Constant(0)))
}
