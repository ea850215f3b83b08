package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// termBytes is the size of a kernel.Term.
const termBytes = 24

// A termLoop emits a loop over the terms, and calls body with a block of the term's column.
type termLoop func(body func(term gotypes.Component, column batch))

func emitDense() {
	importLayout()
	emitBlockLoop("spread", func(size batchSize, vector batch, forTerms termLoop) {
		x := size.apply(VMOVUPD, vector)
		forTerms(func(term gotypes.Component, column batch) {
			high := broadcastField(term, "High")
			for i := range column {
				sum := one.apply(VMOVUPD, column[i])
				emitEach(VFMADD231PD, x[i], high, sum)
				VMOVUPD(sum[0], column[i])
			}
		})
	})
	emitBlockLoop("gather", func(size batchSize, vector batch, forTerms termLoop) {
		y := size.apply(VMOVUPD, vector)
		forTerms(func(term gotypes.Component, column batch) {
			high, low := broadcastField(term, "High"), broadcastField(term, "Low")
			for i := range column {
				entry := one.apply(VMOVUPD, column[i])
				VADDPD(one.apply(VMAXPD, one.apply(VMULPD, entry, high), one.apply(VMULPD, entry, low))[0], y[i], y[i])
			}
		})
		emitEach(VMOVUPD, y, vector)
	})
	emitLosses()
}

func beginDenseKernel(name string) (matrix, vector, length reg.Register) {
	beginKernel(name, "func(matrix []float64, terms *Term, termCount int, vector []float64)")
	return loadWord(Param("matrix").Base()), loadWord(Param("vector").Base()), loadWord(Param("vector").Len())
}

// emitTermLoop runs body for each term, with the address of its column in the matrix.
func emitTermLoop(matrix reg.Register, body func(term gotypes.Component, column reg.Register)) {
	terms := loadWord(Param("terms"))
	emitLoop(loadWord(Param("termCount")), 1, func(reg.GPVirtual) {
		term := Param("terms").Dereference(terms)
		column := loadWord(term.Field("Offset"))
		LEAQ(element(matrix, column, 8), column)
		body(term, column)
		ADDQ(U8(termBytes), terms)
	})
}

// emitBlockLoop emits a kernel that cuts the vector into blocks which fit in registers, and runs body for each.
func emitBlockLoop(name string, body func(size batchSize, vector batch, forTerms termLoop)) {
	matrix, vector, remaining := beginDenseKernel(name)
	for size := 10; size > 0; size -= 2 {
		loop, done := newLabel("block"), newLabel("blocksDone")
		Label(loop)
		CMPQ(remaining, U8(4*size))
		JLT(LabelRef(done))
		addressBlock := func(base reg.Register) batch { return addressBatch(Mem{Base: base}, size, vectorBytes) }
		body(batchSize(size), addressBlock(vector), func(body func(gotypes.Component, batch)) {
			emitTermLoop(matrix, func(term gotypes.Component, column reg.Register) { body(term, addressBlock(column)) })
		})
		ADDQ(U32(size*vectorBytes), matrix)
		ADDQ(U32(size*vectorBytes), vector)
		SUBQ(U8(4*size), remaining)
		JMP(LabelRef(loop))
		Label(done)
	}
	endKernel()
}

func emitLosses() {
	matrix, x, length := beginDenseKernel("losses")
	zero := newZeroVector()
	emitTermLoop(matrix, func(term gotypes.Component, column reg.Register) {
		sums := batch{newZeroVector(), newZeroVector()}
		emitLoop(length, 8, func(i reg.GPVirtual) {
			losses := pair.apply(VMINPD, addressBatch(element(column, i, 8), 2, vectorBytes), zero)
			emitEach(VFMADD231PD, addressBatch(element(x, i, 8), 2, vectorBytes), losses, sums)
		})
		VMOVSD(reduceLanes(VADDPD, sums), resolveAddress(term.Field("Low")))
	})
	endKernel()
}

func broadcastField(term gotypes.Component, name string) batch {
	return one.apply(VBROADCASTSD, resolveAddress(term.Field(name)))
}
