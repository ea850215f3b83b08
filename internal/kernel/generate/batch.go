package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A batch is one value in several independent vectors. Emitting each instruction for the whole batch
// interleaves their dependency chains, which hides the latency.
type batch []Op

// Predicates of VCMPPS and VCMPPD. The negated ones are true for NaN.
const (
	equal             = U8(0)
	unordered         = U8(3)
	less              = U8(0x11)
	notLess           = U8(0x15)
	greaterOrEqual    = U8(0x1d)
	notGreaterOrEqual = U8(0x19)
)

// roundDown is the mode of VROUNDPD for floor, without the inexact exception.
const roundDown = U8(9)

// addressBatch returns count vectors in memory, from first at intervals of step bytes.
func addressBatch(first Mem, count, step int) (vectors batch) {
	for i := range count {
		vectors = append(vectors, first.Offset(i*step))
	}
	return vectors
}

// emitEach emits an instruction once for each vector. An operand is a batch, or an Op that all vectors share.
// The last operand must be a batch.
func emitEach(instruction any, operands ...any) {
	for i := range operands[len(operands)-1].(batch) {
		var ops []Op
		for _, operand := range operands {
			if vectors, ok := operand.(batch); ok {
				operand = vectors[i]
			}
			ops = append(ops, operand.(Op))
		}
		switch emit := instruction.(type) {
		case func(Op, Op):
			emit(ops[0], ops[1])
		case func(Op, Op, Op):
			emit(ops[0], ops[1], ops[2])
		case func(Op, Op, Op, Op):
			emit(ops[0], ops[1], ops[2], ops[3])
		default:
			instruction.(func(...Op))(ops...)
		}
	}
}

// A batchSize is the number of vectors in the batches that its methods return.
type batchSize int

// apply is emitEach with new YMM registers as the destination. Operands are in Go's order: SUB b, a gives a − b.
func (size batchSize) apply(instruction any, operands ...any) (result batch) {
	for range size {
		result = append(result, YMM())
	}
	emitEach(instruction, append(operands, result)...)
	return result
}

// evaluate64 returns the polynomial in x with the given coefficients, from the constant term up.
func (size batchSize) evaluate64(x batch, coefficients ...float64) batch {
	return size.evaluatePolynomial(VFMADD213PD, splat64, x, coefficients)
}

// evaluate32 is evaluate64 for float32 lanes.
func (size batchSize) evaluate32(x batch, coefficients ...float64) batch {
	return size.evaluatePolynomial(VFMADD213PS, splat32, x, coefficients)
}

func (size batchSize) evaluatePolynomial(fma any, splat func(float64) Mem, x batch, coefficients []float64) batch {
	degree := len(coefficients) - 1
	sum := size.apply(VMOVUPS, splat(coefficients[degree]))
	for i := degree - 1; i >= 0; i-- {
		emitEach(fma, splat(coefficients[i]), x, sum)
	}
	return sum
}

// testSigns sets the zero flag if no 32-bit lane of any vector has its sign bit set.
func testSigns(vectors batch) {
	signs := reduceSigns(VORPS, vectors)
	TESTL(signs, signs)
}

// reduceSigns combines the vectors with a bitwise instruction, and returns the sign bits of the 32-bit lanes.
func reduceSigns(combine func(...Op), vectors batch) reg.GPVirtual {
	total, signs := vectors[0], GP32()
	for _, vector := range vectors[1:] {
		next := YMM()
		combine(vector, total, next)
		total = next
	}
	VMOVMSKPS(total, signs)
	return signs
}

// packSigns concatenates the sign bits that moveMask extracts, laneCount from each vector.
func packSigns(moveMask func(Op, Op), laneCount int, vectors batch) reg.GPVirtual {
	packed, signs := GP32(), GP32()
	moveMask(vectors[0], packed)
	for i, vector := range vectors[1:] {
		moveMask(vector, signs)
		SHLL(U8((i+1)*laneCount), signs)
		ORL(signs, packed)
	}
	return packed
}
