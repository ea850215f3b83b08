package formula

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"slices"
)

// NewSubstitution gives a function that rebuilds a value with some of its parts replaced. It
// looks only at the parts that depend on one of the kinds of input, and remembers its results.
func (p *Program) NewSubstitution(kinds Changes, replace func(value Ref) (Ref, bool)) func(Ref) Ref {
	results := map[Ref]Ref{}
	var substitute func(Ref) Ref
	substitute = func(value Ref) Ref {
		if p.Changes(value)&kinds == 0 {
			return value
		}
		result, isKnown := results[value]
		if !isKnown {
			if result, isKnown = replace(value); !isKnown {
				result = p.mapOperands(value, substitute)
			}
			results[value] = result
		}
		return result
	}
	return substitute
}

// mapOperands applies a value's operation to the images of its operands.
func (p *Program) mapOperands(value Ref, image func(Ref) Ref) Ref {
	in := p.values[value]
	if in.op <= Variable {
		return value
	}
	operands := slices.Clone(in.getOperands())
	for i, operand := range operands {
		operands[i] = image(operand)
	}
	if in.op == Linear {
		return p.Sum(append(slices.Clip(in.terms.weights), 1), append(operands, p.Constant(in.getNumber())))
	}
	return p.Apply(in.op, operands...)
}

// DivideOut gives value/factor without a division, if the formula shows that value is a multiple of factor.
func (p *Program) DivideOut(value, factor Ref) (quotient Ref, isMultiple bool) {
	in := p.values[value]
	switch {
	case value == factor:
		return p.Constant(1), true
	case in.changes&p.Changes(factor) == 0:
		return value, p.isConstant(value, 0)
	}
	switch x, y := in.operands[0], in.operands[1]; in.op {
	case Multiply:
		if quotient, isMultiple = p.DivideOut(y, factor); isMultiple {
			return p.Apply(Multiply, x, quotient), true
		}
		fallthrough
	case Divide:
		if quotient, isMultiple = p.DivideOut(x, factor); isMultiple {
			return p.Apply(in.op, quotient, y), true
		}
	case Add, Subtract, Linear, Choose:
		quotients := map[Ref]Ref{}
		for i, operand := range in.getOperands() {
			if in.op == Choose && i == 0 {
				quotients[operand] = operand
			} else if quotients[operand], isMultiple = p.DivideOut(operand, factor); !isMultiple {
				return value, false
			}
		}
		return p.mapOperands(value, func(operand Ref) Ref { return quotients[operand] }), in.getNumber() == 0
	}
	return value, false
}

// NewReassociation gives a function that regroups a value's products, so that invariant factors
// and divisors become one factor that can be hoisted. That changes the rounding, so it stops at
// differences and comparisons, where rounding could change a sign or a truth.
func (p *Program) NewReassociation() func(Ref) Ref {
	var reassociate func(Ref) Ref
	reassociate = p.NewSubstitution(WithState|WithTime, func(value Ref) (Ref, bool) {
		switch op, operands := p.Op(value), p.Operands(value); op {
		case Multiply, Divide:
			return p.regroupFactors(value, reassociate), true
		case Choose:
			return p.Apply(Choose, operands[0], reassociate(operands[1]), reassociate(operands[2])), true
		case Power:
			return p.expandPower(reassociate(operands[0]), operands[1]), true
		case Add, Linear:
			return value, p.hasNegativeTerm(value)
		}
		return value, true
	})
	return reassociate
}

func (p *Program) hasNegativeTerm(sum Ref) bool {
	in := &p.values[sum]
	if in.op == Linear {
		return in.getNumber() < 0 || slices.Min(in.terms.weights) < 0
	}
	return p.values[in.operands[0]].getNumber() < 0
}

// expandPower avoids math.Pow, which has no vector kernel.
func (p *Program) expandPower(base, exponent Ref) Ref {
	const maxProductLength = 8
	switch x, isConstant := p.GetConstant(exponent); {
	case !isConstant:
	case x != math.Trunc(x):
		return p.Apply(Exp, p.Apply(Multiply, exponent, p.Apply(Log, base)))
	case x >= 1 && x <= maxProductLength:
		product := base
		for range int(x) - 1 {
			product = p.Apply(Multiply, product, base)
		}
		return product
	}
	return p.Apply(Power, base, exponent)
}

func (p *Program) regroupFactors(product Ref, reassociate func(Ref) Ref) Ref {
	type factor struct {
		value Ref
		op    Op
	}
	var factors []factor
	var collect func(value Ref, op Op)
	collect = func(value Ref, op Op) {
		switch in := p.values[value]; {
		case in.changes.IsInvariant() || in.op != Multiply && in.op != Divide || op == Divide:
			factors = append(factors, factor{reassociate(value), op})
		default:
			collect(in.operands[0], Multiply)
			collect(in.operands[1], in.op)
		}
	}
	collect(product, Multiply)
	getRank := func(f factor) int {
		changes := p.Changes(f.value)
		return bits.OnesCount64(uint64(changes)) + 100*int(changes&(WithTime|WithState))
	}
	slices.SortStableFunc(factors, func(a, b factor) int { return cmp.Compare(getRank(a), getRank(b)) })
	result := p.Constant(1)
	for _, f := range factors {
		result = p.Apply(f.op, result, f.value)
	}
	return result
}

// ListNumeratorInputs lists the inputs of the state that a value reads outside its divisors. A total that
// is a divisor, or a guard against an empty one, counts as a divisor wherever it stands.
func (p *Program) ListNumeratorInputs(value Ref) (inputs []Ref) {
	isSkipped := map[Ref]bool{}
	var visit func(Ref)
	visit = func(part Ref) {
		if isSkipped[part] || p.Changes(part)&WithState == 0 {
			return
		}
		isSkipped[part] = true
		operands := p.Operands(part)
		switch op := p.Op(part); {
		case op == Variable:
			inputs = append(inputs, part)
		case op == Divide:
			isSkipped[operands[1]] = isSkipped[operands[1]] || p.isTotal(operands[1])
			operands = operands[:1]
		case op == Choose && p.isTotal(operands[0]):
			isSkipped[operands[0]] = true
		}
		for _, operand := range operands {
			visit(operand)
		}
	}
	visit(value)
	return inputs
}

func (p *Program) isTotal(value Ref) bool { return p.Op(value) == Linear || p.Op(value) == Add }

// FindHoistable lists the invariant values, other than inputs, that some values are computed
// from or are, or that an invariant with more causes of change is. They come in groups with the
// same causes, each after those that it reads.
func (p *Program) FindHoistable(values ...Ref) (groups [][]Ref) {
	byChanges := map[Changes][]Ref{}
	add := func(value Ref) {
		if changes := p.Changes(value); changes.IsInvariant() && p.Op(value) > Variable {
			byChanges[changes] = append(byChanges[changes], value)
		}
	}
	for _, value := range values {
		add(value)
	}
	for _, value := range p.ListDependencies(^Changes(0), values...) {
		for _, operand := range p.Operands(value) {
			if p.Changes(operand) != p.Changes(value) {
				add(operand)
			}
		}
	}
	for _, changes := range slices.Sorted(maps.Keys(byChanges)) { // a subset of bits is the smaller number
		groups = append(groups, slices.Compact(slices.Sorted(slices.Values(byChanges[changes]))))
	}
	return groups
}
