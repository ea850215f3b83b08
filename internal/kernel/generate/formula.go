package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of kernel.Instruction, and of a row.
const (
	resultField, firstOperandField, scalarField = 4, 8, 24
	instructionSize                             = 32
	vectorsPerRow                               = 8
)

// Predicates of VCMPPD.
const (
	isEqual, isLess, isAtMost, isUnordered, isUnequal, isOrderedUnequal = 0, 1, 2, 3, 4, 12
)

// An interpreter emits kernel.Execute.
type interpreter struct {
	next, end, memory          reg.Register
	zero, one, signBit, finite reg.VecVirtual
	scalar                     reg.VecVirtual
}

// An opcode computes four lanes from its operands. OpLinear has no such function.
type opcode struct {
	operandCount int
	usesScalar   bool
	compute      func(operands []Mem) reg.VecVirtual
}

func emitFormula() {
	importLayout()
	beginKernel("execute", "func(code *Instruction, codeLength int, memory []float64)")
	in := &interpreter{next: loadWord(Param("code")), end: loadWord(Param("codeLength"))}
	in.memory, in.scalar = loadWord(Param("memory").Base()), YMM()
	IMUL3Q(U32(instructionSize), in.end, in.end)
	ADDQ(in.next, in.end)
	in.zero, in.one = newZeroVector(), loadVector(splat64(1))
	in.signBit, in.finite = loadVector(splat64(math.Copysign(0, -1))), loadVector(splat64(math.MaxFloat64))
	CMPQ(in.next, in.end)
	JAE(LabelRef("done"))
	Label("dispatch")
	code := GP32()
	MOVL(Mem{Base: in.next}, code)
	opcodes := in.listOpcodes()
	in.dispatch(code, opcodes, 0, len(opcodes))
	Label("done")
	endKernel()
}

// dispatch is a search tree that leans toward the low opcodes, which are the frequent ones.
func (in *interpreter) dispatch(code reg.Register, opcodes []opcode, first, end int) {
	if end-first == 1 {
		in.emitOpcode(opcodes[first])
		return
	}
	middle := first + max(1, (end-first)/3)
	upper := fmt.Sprint("from", middle)
	CMPL(code, U8(middle))
	JAE(LabelRef(upper))
	in.dispatch(code, opcodes, first, middle)
	Label(upper)
	in.dispatch(code, opcodes, middle, end)
}

func (in *interpreter) loadRowAddress(field int) Mem {
	address := GP64()
	MOVL(Mem{Base: in.next, Disp: field}, address.As32())
	LEAQ(Mem{Base: in.memory, Index: address, Scale: 8}, address)
	return Mem{Base: address}
}

func (in *interpreter) emitOpcode(op opcode) {
	result := in.loadRowAddress(resultField)
	if op.usesScalar {
		VBROADCASTSD(Mem{Base: in.next, Disp: scalarField}, in.scalar)
	}
	if op.compute == nil {
		in.emitLinear(result)
	} else {
		operands := make([]Mem, op.operandCount)
		for i := range operands {
			operands[i] = in.loadRowAddress(firstOperandField + 4*i)
		}
		for vector := range vectorsPerRow {
			VMOVUPD(op.compute(operands), result.Offset(vectorBytes*vector))
			for i := range operands {
				operands[i] = operands[i].Offset(vectorBytes)
			}
		}
	}
	ADDQ(U8(instructionSize), in.next)
	CMPQ(in.next, in.end)
	JB(LabelRef("dispatch"))
	JMP(LabelRef("done"))
}

// emitLinear keeps the whole row's sums in registers while it runs through the terms.
func (in *interpreter) emitLinear(result Mem) {
	termCount := GP32()
	MOVL(Mem{Base: in.next, Disp: firstOperandField}, termCount)
	var sums [vectorsPerRow]reg.VecVirtual
	for i := range sums {
		sums[i] = YMM()
		VMOVAPD(in.scalar, sums[i])
	}
	Label("term")
	ADDQ(U8(instructionSize), in.next)
	term := in.loadRowAddress(firstOperandField)
	VBROADCASTSD(Mem{Base: in.next, Disp: scalarField}, in.scalar)
	for i, sum := range sums {
		VADDPD(applyBinary(VMULPD, in.scalar, term.Offset(vectorBytes*i)), sum, sum)
	}
	DECL(termCount)
	JNZ(LabelRef("term"))
	for i, sum := range sums {
		VMOVUPD(sum, result.Offset(vectorBytes*i))
	}
}

func loadVector(x Mem) reg.VecVirtual {
	vector := YMM()
	VMOVUPD(x, vector)
	return vector
}

// applyBinary takes its operands in the order of the formula.
func applyBinary(instruction func(...Op), x reg.VecVirtual, y Op) reg.VecVirtual {
	result := YMM()
	instruction(y, x, result)
	return result
}

func compareVectors(predicate uint8, x reg.VecVirtual, y Op) reg.VecVirtual {
	mask := YMM()
	VCMPPD(U8(predicate), y, x, mask)
	return mask
}

func blendVectors(mask reg.VecVirtual, ifSet Op, ifClear reg.VecVirtual) reg.VecVirtual {
	result := YMM()
	VBLENDVPD(mask, ifSet, ifClear, result)
	return result
}

// propagateNaN sets every bit, which is a NaN, where x or y is NaN.
func propagateNaN(result, x reg.VecVirtual, y Op) reg.VecVirtual {
	return applyBinary(VORPD, result, compareVectors(isUnordered, x, y))
}

func roundVector(mode uint8, x Op) reg.VecVirtual {
	result := YMM()
	VROUNDPD(U8(mode), x, result)
	return result
}

// listOpcodes follows the order of the constants of kernel.Opcode.
func (in *interpreter) listOpcodes() []opcode {
	const roundDown, roundUp = 9, 10
	binary := func(instruction func(...Op)) opcode {
		return opcode{2, false, func(o []Mem) reg.VecVirtual {
			return applyBinary(instruction, loadVector(o[0]), o[1])
		}}
	}
	extremum := func(instruction func(...Op)) opcode {
		return opcode{2, false, func(o []Mem) reg.VecVirtual {
			x := loadVector(o[0])
			return propagateNaN(applyBinary(instruction, x, o[1]), x, o[1])
		}}
	}
	comparison := func(predicate uint8) opcode {
		return opcode{2, false, func(o []Mem) reg.VecVirtual {
			x := loadVector(o[0])
			return propagateNaN(applyBinary(VANDPD, compareVectors(predicate, x, o[1]), in.one), x, o[1])
		}}
	}
	choose := func(truth Mem, ifTrue Op, ifFalse reg.VecVirtual) reg.VecVirtual {
		x := loadVector(truth)
		return propagateNaN(blendVectors(compareVectors(isUnequal, x, in.zero), ifTrue, ifFalse), x, x)
	}
	return []opcode{
		binary(VMULPD),
		{usesScalar: true},
		{3, false, func(o []Mem) reg.VecVirtual {
			return applyBinary(VADDPD, applyBinary(VMULPD, loadVector(o[0]), o[1]), o[2])
		}},
		{1, true, func(o []Mem) reg.VecVirtual { return applyBinary(VMULPD, in.scalar, o[0]) }},
		binary(VMAXPD), binary(VMINPD), binary(VADDPD), binary(VSUBPD),
		{1, false, func(o []Mem) reg.VecVirtual { return loadVector(o[0]) }},
		binary(VDIVPD),
		{4, false, func(o []Mem) reg.VecVirtual {
			x := loadVector(o[0])
			scaled := applyBinary(VADDPD, applyBinary(VDIVPD, applyBinary(VMULPD, x, o[2]), o[1]), o[3])
			return blendVectors(compareVectors(isAtMost, loadVector(o[1]), o[2]), x, roundVector(roundDown, scaled))
		}},
		{2, false, in.checkRate},
		{3, false, func(o []Mem) reg.VecVirtual { return choose(o[0], o[1], loadVector(o[2])) }},
		comparison(isLess), comparison(isAtMost),
		{1, false, func(o []Mem) reg.VecVirtual { return applyBinary(VANDNPD, in.signBit, o[0]) }},
		{1, false, func(o []Mem) reg.VecVirtual { return roundVector(roundDown, o[0]) }},
		{1, false, func(o []Mem) reg.VecVirtual { return roundVector(roundUp, o[0]) }},
		{1, false, func(o []Mem) reg.VecVirtual {
			root := YMM()
			VSQRTPD(o[0], root)
			return root
		}},
		extremum(VMINPD), extremum(VMAXPD), comparison(isEqual), comparison(isUnequal),
		{2, false, func(o []Mem) reg.VecVirtual { return choose(o[0], o[1], in.zero) }},
		{2, false, func(o []Mem) reg.VecVirtual { return choose(o[0], in.one, loadVector(o[1])) }},
	}
}

func (in *interpreter) checkRate(operands []Mem) reg.VecVirtual {
	rate := loadVector(operands[0])
	outOfRange := applyBinary(VORPD, compareVectors(isLess, rate, in.zero), compareVectors(isLess, in.finite, rate))
	ifOccupied := applyBinary(VORPD, rate, outOfRange)
	ifEmpty := compareVectors(isOrderedUnequal, rate, in.zero)
	return blendVectors(compareVectors(isEqual, in.zero, operands[1]), ifEmpty, ifOccupied)
}
