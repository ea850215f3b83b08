package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// vectorBytes is the size of a YMM register.
const vectorBytes = 32

// importLayout lets signatures use the types in ../layout.go.
func importLayout() { Package("../layout.go") }

// beginKernel starts the function name+"AVX2".
func beginKernel(name, signature string) {
	TEXT(name+"AVX2", 0, signature)
	Pragma("noescape")
}

// endKernel returns from a function that has used YMM registers.
func endKernel() {
	VZEROUPPER()
	RET()
}

// loadWord loads a pointer or a 64-bit integer into a new register.
func loadWord(source gotypes.Component) reg.Register { return Load(source, GP64()) }

// newZeroWord returns a new register that holds 0.
func newZeroWord() reg.GPVirtual {
	word := GP64()
	XORQ(word, word)
	return word
}

// newZeroVector returns a new YMM register that holds 0.
func newZeroVector() reg.VecVirtual {
	vector := YMM()
	VXORPD(vector, vector, vector)
	return vector
}

// element addresses base[index] in an array whose elements have the given size in bytes.
func element(base, index reg.Register, size uint8) Mem {
	return Mem{Base: base, Index: index, Scale: size}
}

// resolveAddress returns the address of a parameter or of a field.
func resolveAddress(component gotypes.Component) Mem {
	basic, err := component.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

var labelCount int

// newLabel returns a label name that is unique in the file.
func newLabel(name string) string {
	labelCount++
	return fmt.Sprint(name, labelCount)
}

// emitLoop emits: for index := 0; index < end; index += step { body(index) }.
func emitLoop(end Op, step int, body func(index reg.GPVirtual)) {
	loop, test := newLabel("loop"), newLabel("test")
	index := newZeroWord()
	JMP(LabelRef(test))
	Label(loop)
	body(index)
	ADDQ(U32(step), index)
	Label(test)
	CMPQ(index, end)
	JLT(LabelRef(loop))
}

// emitReversedLoop emits: for index := end − step; index ≥ 0; index −= step { body(index) }.
func emitReversedLoop(end Op, step int, body func(index reg.GPVirtual)) {
	loop, test, index := newLabel("loop"), newLabel("test"), GP64()
	MOVQ(end, index)
	JMP(LabelRef(test))
	Label(loop)
	body(index)
	Label(test)
	SUBQ(U32(step), index)
	JGE(LabelRef(loop))
}

var splats = map[uint64]Mem{}

// splatBits64 returns a read-only vector in memory with bits in each 64-bit lane.
func splatBits64(bits uint64) Mem {
	if _, ok := splats[bits]; !ok {
		splats[bits] = GLOBL(fmt.Sprintf("splat%016x", bits), RODATA|NOPTR)
		for offset := 0; offset < vectorBytes; offset += 8 {
			DATA(offset, U64(bits))
		}
	}
	return splats[bits]
}

// splatBits32 is splatBits64 for 32-bit lanes.
func splatBits32(bits uint32) Mem { return splatBits64(uint64(bits)<<32 | uint64(bits)) }

// splat64 returns a read-only vector of float64 values.
func splat64(value float64) Mem { return splatBits64(math.Float64bits(value)) }

// splat32 returns a read-only vector of float32 values.
func splat32(value float64) Mem { return splatBits32(math.Float32bits(float32(value))) }
