package kernel

import (
	"math"
	"unsafe"
)

// Lanes is the number of values in a row of [Execute].
const Lanes = 32

// The opcodes. The generator depends on their values.
const (
	OpMultiply Opcode = iota
	OpLinear          // Scalar + Σ Scalar·x over the next X instructions
	OpMultiplyAdd
	OpScale     // Scalar·x
	OpMaxNumber // x > y ? x : y, so y if x is NaN
	OpMinNumber // x < y ? x : y
	OpAdd
	OpSubtract
	OpCopy
	OpDivide
	OpPortion   // y ≤ z ? x : floor(x·z/y + w)
	OpCheckRate // see [CheckRate]
	OpSelect    // x ? y : z
	OpLess
	OpAtMost
	OpAbs
	OpFloor
	OpCeil
	OpSqrt
	OpMin
	OpMax
	OpEqual
	OpUnequal
	OpAnd // x ? y : 0
	OpOr  // x ? 1 : y
	OpcodeCount
)

// Execute runs straight-line code on rows of [Lanes] values. Both versions give the same
// bits, since neither fuses a product with a sum. Every row must lie within memory; that is
// not checked.
func Execute(code []Instruction, memory []float64) {
	if useAVX2 {
		executeAVX2(unsafe.SliceData(code), len(code), memory)
	} else {
		executePlain(code, memory)
	}
}

// CheckRate gives a transition's rate if it is valid, and otherwise NaN. Out of an empty
// source only 0 is valid, and 0/0 counts as 0.
func CheckRate(rate, source float64) float64 {
	switch {
	case source == 0 && (rate == 0 || math.IsNaN(rate)):
		return 0
	case source != 0 && rate >= 0 && rate <= math.MaxFloat64:
		return rate
	}
	return math.NaN()
}

// Select gives ifTrue or ifFalse by a truth.
func Select(truth, ifTrue, ifFalse float64) float64 {
	switch {
	case truth == 0:
		return ifFalse
	case math.IsNaN(truth):
		return truth
	}
	return ifTrue
}

// ToTruth gives the result of comparing x with y as a truth.
func ToTruth(holds bool, x, y float64) float64 {
	switch {
	case math.IsNaN(x) || math.IsNaN(y):
		return math.NaN()
	case holds:
		return 1
	}
	return 0
}
