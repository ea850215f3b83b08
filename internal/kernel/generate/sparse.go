package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The gain of the sparse kernels over Go is the prefetching, which also keeps the entries, read once,
// from pushing x out of the cache. Gather instructions are slower than scalar loads here.

// A sparseRow holds the registers of the loop over one row's entries.
type sparseRow struct {
	entry, end               reg.GPVirtual
	next, prob, x, columnEnd reg.Register
	y                        Mem
}

func emitSparse() {
	importLayout()
	emitRowLoop("product", "", false, func(row sparseRow) { VMOVSD(row.multiply(), row.y) })
	for _, isReversed := range []bool{false, true} {
		emitRowLoop("affine", ", offsets []float64, scale float64", isReversed, func(row sparseRow) {
			sum, scale := row.multiply(), XMM()
			VMOVSD(resolveAddress(Param("scale")), scale)
			VFMADD213SD(element(loadWord(Param("offsets").Base()), row.y.Index, 8), scale, sum)
			VMOVSD(sum, row.y)
		})
		emitRowLoop("scatter", "", isReversed, sparseRow.scatter)
	}
}

// multiply returns the product of the row with x.
func (row sparseRow) multiply() reg.VecVirtual {
	sums := []reg.VecVirtual{XMM(), XMM()}
	addEntry := func(k int) {
		prob := XMM()
		VMOVSD(element(row.prob, row.entry, 8).Offset(8*k), prob)
		VFMADD231SD(row.addressColumn(k), prob, sums[k])
	}
	VXORPD(sums[0], sums[0], sums[0])
	VXORPD(sums[1], sums[1], sums[1])
	DECQ(row.end)
	JMP(LabelRef("test"))
	Label("pair")
	addEntry(0)
	addEntry(1)
	ADDQ(U8(2), row.entry)
	Label("test")
	CMPQ(row.entry, row.end)
	JLT(LabelRef("pair"))
	JGT(LabelRef("store"))
	addEntry(0)
	Label("store")
	VADDSD(sums[1], sums[0], sums[0])
	return sums[0]
}

// scatter adds y times the row to x.
func (row sparseRow) scatter() {
	amount, sum := XMM(), XMM()
	VMOVSD(row.y, amount)
	JMP(LabelRef("test"))
	Label("entry")
	x := row.addressColumn(0)
	VMOVSD(x, sum)
	VFMADD231SD(element(row.prob, row.entry, 8), amount, sum)
	VMOVSD(sum, x)
	INCQ(row.entry)
	Label("test")
	CMPQ(row.entry, row.end)
	JLT(LabelRef("entry"))
}

// emitRowLoop emits a kernel that runs body for each row, and returns false at an index that is out of range.
func emitRowLoop(name, extraParameters string, isReversed bool, body func(sparseRow)) {
	direction, forRows := 1, emitLoop
	if isReversed {
		name, direction, forRows = name+"Reversed", -1, emitReversedLoop
	}
	beginKernel(name, "func(m *Rows, x, y []float64"+extraParameters+") (inRange bool)")
	m, inRange := Dereference(Param("m")), resolveAddress(Return("inRange"))
	first, end := loadWord(m.Field("First").Base()), loadWord(m.Field("End").Base())
	row := sparseRow{
		entry: GP64(), end: GP64(),
		next: loadWord(m.Field("Next").Base()), prob: loadWord(m.Field("Prob").Base()),
		x: loadWord(Param("x").Base()), columnEnd: loadWord(Param("x").Len()),
	}
	y := loadWord(Param("y").Base())
	MOVB(U8(0), inRange)
	forRows(resolveAddress(Param("y").Len()), 1, func(i reg.GPVirtual) {
		MOVLQZX(element(first, i, 4), row.entry)
		MOVLQZX(element(end, i, 4), row.end)
		CMPQ(row.end, resolveAddress(m.Field("Next").Len()))
		JHI(LabelRef("done"))
		PREFETCHNTA(element(row.prob, row.entry, 8).Offset(direction * 1024))
		PREFETCHNTA(element(row.prob, row.entry, 8).Offset(direction * 1088))
		PREFETCHNTA(element(row.next, row.entry, 4).Offset(direction * 512))
		row.y = element(y, i, 8)
		body(row)
	})
	MOVB(U8(1), inRange)
	Label("done")
	RET()
}

// addressColumn returns the address in x of the column of entry+k, after a bounds check.
func (row sparseRow) addressColumn(k int) Mem {
	column := GP64()
	MOVLQZX(element(row.next, row.entry, 4).Offset(4*k), column)
	CMPQ(column, row.columnEnd)
	JCC(LabelRef("done"))
	return element(row.x, column, 8)
}
