package formula

import (
	"unsafe"

	"robustmdp/internal/kernel"
)

// A segment is kernel code, and then at most one operation that the kernel has no opcode for.
type segment struct {
	instructions []kernel.Instruction
	function     func(out, x, y []float64)
	result, x, y int32
}

type segments []segment

var opcodes = map[Op]kernel.Opcode{
	Add: kernel.OpAdd, Subtract: kernel.OpSubtract, Multiply: kernel.OpMultiply, Divide: kernel.OpDivide,
	Min: kernel.OpMin, Max: kernel.OpMax, MinNumber: kernel.OpMinNumber, MaxNumber: kernel.OpMaxNumber,
	Less: kernel.OpLess, AtMost: kernel.OpAtMost, Equal: kernel.OpEqual, Unequal: kernel.OpUnequal,
	Greater: kernel.OpLess, AtLeast: kernel.OpAtMost, // with their operands swapped
	And: kernel.OpAnd, Or: kernel.OpOr, Choose: kernel.OpSelect,
	Abs: kernel.OpAbs, Sqrt: kernel.OpSqrt, Floor: kernel.OpFloor, Ceil: kernel.OpCeil,
	CheckRate: kernel.OpCheckRate, Portion: kernel.OpPortion,
	multiplyAdd: kernel.OpMultiplyAdd, copyValue: kernel.OpCopy,
}

// vectorFunctions may differ from those of package math in the last bits.
var vectorFunctions = map[Op]func(out, x []float64){Exp: kernel.Exp, Log: kernel.Log, Sin: kernel.Sin, Cos: kernel.Cos}

// appendInstruction lowers an instruction. An operation with neither an opcode nor one of the
// functions runs lane by lane.
func (s segments) appendInstruction(
	in *instruction, getOffset func(Ref) int32, getConstant func(Ref) (float64, bool),
	functions map[Op]func(out, x []float64),
) segments {
	if len(s) == 0 || s[len(s)-1].function != nil {
		s = append(s, segment{})
	}
	last, op := &s[len(s)-1], in.op
	out := kernel.Instruction{Result: getOffset(in.result)}
	if op == Linear || op == Not {
		terms, offset := in.terms, in.getNumber()
		if op == Not {
			terms, offset = &linearTerms{[]float64{-1}, in.operands[:1]}, 1
		}
		out.Opcode, out.X, out.Scalar = kernel.OpLinear, int32(len(terms.values)), offset
		last.instructions = append(last.instructions, out)
		for i, term := range terms.values {
			weighted := kernel.Instruction{X: getOffset(term), Scalar: terms.weights[i]}
			last.instructions = append(last.instructions, weighted)
		}
		return s
	}
	if factor, isConstant := getConstant(in.operands[0]); isConstant && op == Multiply {
		out.Opcode, out.X, out.Scalar = kernel.OpScale, getOffset(in.operands[1]), factor
		last.instructions = append(last.instructions, out)
		return s
	}
	var offsets [4]int32
	for i, operand := range in.getOperands() {
		offsets[i] = getOffset(operand)
	}
	out.X, out.Y, out.Z, out.W = offsets[0], offsets[1], offsets[2], offsets[3]
	if op == Greater || op == AtLeast {
		out.X, out.Y = out.Y, out.X
	}
	var hasOpcode bool
	if out.Opcode, hasOpcode = opcodes[op]; hasOpcode {
		last.instructions = append(last.instructions, out)
		return s
	}
	last.result, last.x, last.y = out.Result, out.X, out.Y
	last.function = op.applyToRows
	if function := functions[op]; function != nil {
		last.function = func(out, x, _ []float64) { function(out, x) }
	}
	return s
}

func (op Op) applyToRows(out, x, y []float64) {
	for i := range out {
		out[i] = op.apply(x[i], y[i], 0)
	}
}

func (s segments) run(memory []float64) {
	for i := range s {
		part := &s[i]
		kernel.Execute(part.instructions, memory)
		if part.function != nil {
			const n = kernel.Lanes
			part.function(memory[part.result:][:n], memory[part.x:][:n], memory[part.y:][:n])
		}
	}
}

// allocateAligned starts on a cache line, so that no vector straddles two.
func allocateAligned(length int) []float64 {
	const lineLength = 8
	memory := make([]float64, length+lineLength)
	skipped := -(uintptr(unsafe.Pointer(&memory[0])) / 8) % lineLength
	return memory[skipped:][:length]
}
