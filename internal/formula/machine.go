package formula

import (
	"slices"

	"robustmdp/internal/kernel"
)

// A Routine is the part of a program that some values need, by what makes it run again.
type Routine struct{ invariant, varying []instruction }

// Routine gives the instructions that compute some values.
func (p *Program) Routine(outputs ...Ref) *Routine {
	r, needed := new(Routine), make([]bool, len(p.values))
	for _, output := range outputs {
		needed[output] = true
	}
	for i := range slices.Backward(p.values) {
		for _, operand := range p.values[i].getOperands() {
			needed[operand] = needed[operand] || needed[i]
		}
	}
	for _, in := range p.values {
		switch {
		case !needed[in.result] || in.op <= Variable:
		case in.changes.IsInvariant():
			r.invariant = append(r.invariant, in)
		default:
			r.varying = append(r.varying, in)
		}
	}
	return r
}

// A Machine runs a program's routines, on a vector of lanes or on one set of scalars, with
// the same results. It keeps every value. Each goroutine needs its own.
type Machine struct {
	Scalars []float64 // by value

	program *Program
	memory  []float64
	lanes   int
	stride  int                       // lanes, padded for the kernels
	code    map[*instruction]segments // by the first instruction of a part of a routine
}

// NewMachine has room for so many lanes. The program must be complete.
func (p *Program) NewMachine(lanes int) *Machine {
	m := &Machine{Scalars: make([]float64, len(p.values)), program: p, lanes: lanes, code: map[*instruction]segments{}}
	m.stride = (lanes + kernel.Lanes - 1) / kernel.Lanes * kernel.Lanes
	m.memory = allocateAligned(len(p.values) * m.stride)
	for i := range p.values {
		if in := &p.values[i]; in.op == Number {
			m.Scalars[i] = in.getNumber()
			Fill(m.Vector(in.result), m.Scalars[i])
		}
	}
	return m
}

// Vector gives a value in every lane.
func (m *Machine) Vector(value Ref) []float64 { return m.memory[int(value)*m.stride:][:m.lanes] }

// Fill sets every lane.
func Fill(vector []float64, x float64) {
	for i := range vector {
		vector[i] = x
	}
}

// Prepare must follow a change to the invariant inputs of the first n lanes.
func (m *Machine) Prepare(r *Routine, n int) { m.runVectors(r.invariant, n) }

// Run computes a routine in the first n lanes.
func (m *Machine) Run(r *Routine, n int) { m.runVectors(r.varying, n) }

// RunAll computes a routine from the scalar inputs alone.
func (m *Machine) RunAll(r *Routine) {
	m.runScalars(r.invariant)
	m.runScalars(r.varying)
}

func (m *Machine) runScalars(instructions []instruction) {
	values := m.Scalars
	for i := range instructions {
		in := &instructions[i]
		if in.op != Linear {
			values[in.result] = in.op.apply(values[in.operands[0]], values[in.operands[1]], values[in.operands[2]])
			continue
		}
		sum := in.getNumber()
		for k, term := range in.terms.values {
			sum += float64(in.terms.weights[k] * values[term])
		}
		values[in.result] = sum
	}
}

func (m *Machine) runVectors(instructions []instruction, n int) {
	if len(instructions) == 0 {
		return
	}
	code, isLowered := m.code[&instructions[0]]
	if !isLowered {
		getOffset := func(value Ref) int32 { return int32(int(value) * m.stride) }
		for i := range instructions {
			code = code.appendInstruction(&instructions[i], getOffset, m.program.GetConstant, nil)
		}
		m.code[&instructions[0]] = code
	}
	for first := 0; first < n; first += kernel.Lanes {
		code.run(m.memory[first:])
	}
}
