package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These kernels are scalar: their time goes to indexed loads and stores, and gather instructions are no faster.

func emitSlots() {
	importLayout()
	emitTake()
	emitChargeCaps()
	emitStoreRegrets()
	emitComputeFlows()
}

// loadTables returns the base addresses of slice parameters.
func loadTables(names ...string) map[string]reg.Register {
	tables := map[string]reg.Register{}
	for _, name := range names {
		tables[name] = loadWord(Param(name).Base())
	}
	return tables
}

func loadIndex(source Mem) reg.GPVirtual {
	index := GP64()
	MOVLQZX(source, index)
	return index
}

func loadScalar(source Mem) reg.VecVirtual {
	value := XMM()
	VMOVSD(source, value)
	return value
}

func emitTake() {
	beginKernel("take", "func(out, source, next []float64, indices []int32)")
	t := loadTables("out", "source", "next", "indices")
	emitLoop(loadWord(Param("out").Len()), 8, func(i reg.GPVirtual) {
		for k := 0; k < 8; k += 2 {
			indices := element(t["indices"], i, 4).Offset(4 * k)
			first, second := loadIndex(indices), loadIndex(indices.Offset(4))
			values := loadScalar(element(t["source"], first, 8))
			VMOVHPD(element(t["source"], second, 8), values, values)
			VMOVUPD(values, element(t["out"], i, 8).Offset(8*k))
			if k%4 == 0 {
				PREFETCHT0(element(t["next"], first, 8))
			}
		}
	})
	RET()
}

// emitSlotLoop runs body for each slot i of the parameter s, with pivot = −δ.
func emitSlotLoop(body func(i, row, column reg.GPVirtual, pivot reg.VecVirtual)) {
	s := Dereference(Param("s"))
	slots, rows := loadWord(s.Field("Slots").Base()), loadWord(s.Field("Rows").Base())
	cells := loadWord(s.Field("Cells").Base())
	emitLoop(loadWord(s.Field("Slots").Len()), 1, func(i reg.GPVirtual) {
		slot := element(slots, i, 8)
		pivot := loadScalar(element(cells, loadIndex(slot.Offset(4)), 8))
		body(i, loadIndex(element(rows, i, 4)), loadIndex(slot), pivot)
	})
}

func emitChargeCaps() {
	beginKernel("chargeCaps", "func(s *Slots, excess, caps, barriers []float64)")
	t := loadTables("excess", "caps", "barriers")
	emitSlotLoop(func(i, row, column reg.GPVirtual, pivot reg.VecVirtual) {
		excess := loadScalar(element(t["excess"], i, 8))
		VFMADD231SD(element(t["caps"], column, 8), pivot, excess)
		VSUBSD(element(t["barriers"], row, 8), excess, excess)
		VMOVSD(excess, element(t["excess"], i, 8))
	})
	RET()
}

func emitStoreRegrets() {
	beginKernel("storeRegrets",
		"func(s *Slots, regret, minVisits []float64, stride int, excess, least []float64) (maxExcess float64)")
	t, stride := loadTables("regret", "minVisits", "excess", "least"), loadWord(Param("stride"))
	zero, maxExcess := newZeroVector().AsX(), newZeroVector().AsX()
	emitSlotLoop(func(i, row, _ reg.GPVirtual, pivot reg.VecVirtual) {
		excess, minVisits := loadScalar(element(t["excess"], i, 8)), loadScalar(element(t["least"], row, 8))
		VMAXSD(maxExcess, excess, maxExcess)
		VDIVSD(pivot, excess, excess)
		VMAXSD(excess, zero, excess)
		VFNMADD213SD(zero, pivot, minVisits)
		IMULQ(stride, row)
		VMOVSD(excess, element(t["regret"], row, 8))
		VMOVSD(minVisits, element(t["minVisits"], row, 8))
	})
	returnFloat("maxExcess", maxExcess)
	endKernel()
}

func emitComputeFlows() {
	beginKernel("computeFlows", "func(s *Slots, flows, totals, x, least, net []float64)")
	t := loadTables("flows", "totals", "x", "least", "net")
	emitSlotLoop(func(i, row, column reg.GPVirtual, pivot reg.VecVirtual) {
		flow := loadScalar(element(t["net"], column, 8))
		VXORPD(splatBits64(1<<63), flow, flow)
		VDIVSD(pivot, flow, flow)
		VMAXSD(element(t["least"], row, 8), flow, flow)
		VMULSD(element(t["x"], row, 8), flow, flow)
		VMOVSD(flow, element(t["flows"], i, 8))
		VFNMADD213SD(element(t["totals"], column, 8), pivot, flow)
		VMOVSD(flow, element(t["totals"], column, 8))
	})
	RET()
}
