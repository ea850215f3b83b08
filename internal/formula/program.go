package formula

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// A Program is many formulas compiled together. Common subexpressions are computed once,
// constants are folded, and each value knows which inputs change it. The zero value is empty.
type Program struct {
	values []instruction
	known  map[instruction]Ref
	sums   map[string]*linearTerms
}

// A Ref names a value of a program.
type Ref int32

// Changes says what a value depends on. With none it is a constant.
type Changes uint64

// The kinds of input. Lanes are the states that a machine works on together.
const (
	WithTime  Changes = 1 << iota
	WithLane          // fixed for a while in each lane, such as a parameter
	WithState         // anything else
	WithAction
	WithWalk
	firstSeries
)

// seriesBitCount is the number of bits from firstSeries up. Further series share them.
const seriesBitCount = 59

// WithSeries is the kind of input of a piecewise constant series.
func WithSeries(index int) Changes { return firstSeries << (index % seriesBitCount) }

// IsInvariant reports whether a value depends on neither the time nor the state.
func (c Changes) IsInvariant() bool { return c&(WithTime|WithState) == 0 }

type instruction struct {
	op       Op
	result   Ref
	changes  Changes
	operands [4]Ref
	bits     uint64       // of a constant, or of the offset of a Linear
	terms    *linearTerms // of a Linear
}

type linearTerms struct {
	weights []float64
	values  []Ref
}

func (in *instruction) getNumber() float64 { return math.Float64frombits(in.bits) }

func (in *instruction) getOperands() []Ref {
	if in.op == Linear {
		return in.terms.values
	}
	return in.operands[:in.op.arity()]
}

// Len counts the program's values.
func (p *Program) Len() int { return len(p.values) }

// Changes says what a value depends on.
func (p *Program) Changes(value Ref) Changes { return p.values[value].changes }

// Op gives the operation that computes a value.
func (p *Program) Op(value Ref) Op { return p.values[value].op }

// Operands lists the values that one is computed from. The caller must not change the list.
func (p *Program) Operands(value Ref) []Ref { return p.values[value].getOperands() }

// GetConstant gives a value's number, if it is a constant.
func (p *Program) GetConstant(value Ref) (x float64, isConstant bool) {
	return p.values[value].getNumber(), p.values[value].op == Number
}

func (p *Program) isConstant(value Ref, x float64) bool {
	own, isConstant := p.GetConstant(value)
	return isConstant && own == x
}

// Clone gives a program that can grow on its own, and in which every Ref keeps its meaning.
func (p *Program) Clone() *Program {
	return &Program{values: slices.Clone(p.values), known: maps.Clone(p.known), sums: maps.Clone(p.sums)}
}

// Input adds a value that the caller sets.
func (p *Program) Input(changes Changes) Ref {
	result := Ref(len(p.values))
	p.values = append(p.values, instruction{op: Variable, changes: changes, result: result})
	return result
}

// Constant adds a number.
func (p *Program) Constant(x float64) Ref { return p.intern(instruction{bits: math.Float64bits(x)}) }

// Apply adds an operation. It simplifies only in ways that change no result.
func (p *Program) Apply(op Op, operands ...Ref) Ref {
	in := instruction{op: op}
	var x [4]float64
	for i, operand := range operands {
		in.operands[i], in.changes = operand, in.changes|p.values[operand].changes
		x[i] = p.values[operand].getNumber()
	}
	first, second := in.operands[0], in.operands[1]
	switch {
	case in.changes == 0 && op != Portion:
		return p.Constant(op.apply(x[0], x[1], x[2]))
	case op == Multiply && p.isConstant(first, 1), op == Add && p.isConstant(first, 0),
		(op == Choose || op == And) && p.isConstant(first, 1), op == Or && p.isConstant(first, 0):
		return second
	case (op == Multiply || op == Divide) && p.isConstant(second, 1),
		(op == Add || op == Subtract) && p.isConstant(second, 0),
		op == And && p.isConstant(first, 0), op == Or && p.isConstant(first, 1),
		(op == MinNumber || op == MaxNumber) && first == second:
		return first
	case op == Choose && p.isConstant(first, 0):
		return in.operands[2]
	case (op == Multiply || op == Add) && p.isOrderedAfter(first, second):
		in.operands[0], in.operands[1] = second, first
	}
	return p.intern(in)
}

// isOrderedAfter orders the operands of a commutative operation, with a constant first.
func (p *Program) isOrderedAfter(a, b Ref) bool {
	return p.Op(b) == Number || p.Op(a) != Number && a > b
}

// Sum adds a weighted sum, which runs as one instruction. Nil weights are 1.
func (p *Program) Sum(weights []float64, terms []Ref) Ref {
	merged, offset := p.mergeTerms(weights, terms)
	switch count := len(merged.values); {
	case count == 0:
		return p.Constant(offset)
	case offset != 0 || count > 2:
	case count == 1:
		return p.Apply(Multiply, p.Constant(merged.weights[0]), merged.values[0])
	case merged.weights[0] == 1 && merged.weights[1] == 1:
		return p.Apply(Add, merged.values[0], merged.values[1])
	case merged.weights[0] == 1 && merged.weights[1] == -1:
		return p.Apply(Subtract, merged.values[0], merged.values[1])
	}
	in := instruction{op: Linear, bits: math.Float64bits(offset)}
	key := make([]byte, 0, 12*len(merged.values))
	for i, term := range merged.values {
		in.changes |= p.Changes(term)
		key = binary.LittleEndian.AppendUint32(key, uint32(term))
		key = binary.LittleEndian.AppendUint64(key, math.Float64bits(merged.weights[i]))
	}
	if in.terms = p.sums[string(key)]; in.terms == nil {
		if p.sums == nil {
			p.sums = map[string]*linearTerms{}
		}
		in.terms, p.sums[string(key)] = merged, merged
	}
	return p.intern(in)
}

// mergeTerms moves constant factors into the weights, and adds up the weights of equal terms.
func (p *Program) mergeTerms(weights []float64, terms []Ref) (merged *linearTerms, offset float64) {
	totals, order := make(map[Ref]float64, len(terms)), make([]Ref, 0, len(terms))
	for i, term := range terms {
		weight := 1.0
		if weights != nil {
			weight = weights[i]
		}
		for in := &p.values[term]; in.op == Multiply && p.Op(in.operands[0]) == Number; in = &p.values[term] {
			weight, term = weight*p.values[in.operands[0]].getNumber(), in.operands[1]
		}
		if x, isConstant := p.GetConstant(term); isConstant {
			offset += weight * x
			continue
		}
		if _, seen := totals[term]; !seen {
			order = append(order, term)
		}
		totals[term] += weight
	}
	merged = new(linearTerms)
	for _, term := range order {
		if totals[term] != 0 {
			merged.weights, merged.values = append(merged.weights, totals[term]), append(merged.values, term)
		}
	}
	return merged, offset
}

func (p *Program) intern(in instruction) Ref {
	result, found := p.known[in]
	if !found {
		if result = Ref(len(p.values)); p.known == nil {
			p.known = map[instruction]Ref{}
		}
		p.known[in] = result
		in.result = result
		p.values = append(p.values, in)
	}
	return result
}

// Add compiles a formula. resolve gives each variable and each use of contacts.
func (p *Program) Add(n *Node, resolve func(*Node) Ref) Ref {
	switch n.Op {
	case Number:
		return p.Constant(n.Number)
	case Variable, Contacts:
		return resolve(n)
	}
	operands := make([]Ref, len(n.Operands))
	for i, operand := range n.Operands {
		operands[i] = p.Add(operand, resolve)
	}
	return p.Apply(n.Op, operands...)
}

// ListDependencies lists some values and all that they are computed from, operands first,
// as far as those depend on one of the kinds of input.
func (p *Program) ListDependencies(kinds Changes, values ...Ref) []Ref {
	var list []Ref
	visited := map[Ref]bool{}
	var visit func(value Ref)
	visit = func(value Ref) {
		if visited[value] || p.Changes(value)&kinds == 0 {
			return
		}
		visited[value] = true
		for _, operand := range p.Operands(value) {
			visit(operand)
		}
		list = append(list, value)
	}
	for _, value := range values {
		visit(value)
	}
	return list
}
