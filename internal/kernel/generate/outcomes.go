package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// one is the batch of a single vector.
const one = batchSize(1)

// A maskedStep loads and stores four entries of named vectors. Beyond their length it loads 0 and stores nothing.
type maskedStep struct {
	tables map[string]reg.Register
	index  reg.Register
	mask   Op // nil for a whole vector
}

func (s maskedStep) load(name string) batch {
	if s.mask == nil {
		return one.apply(VMOVUPD, element(s.tables[name], s.index, 8))
	}
	return one.apply(VMASKMOVPD, element(s.tables[name], s.index, 8), s.mask)
}

func (s maskedStep) store(name string, value batch) {
	if s.mask == nil {
		VMOVUPD(value[0], element(s.tables[name], s.index, 8))
	} else {
		VMASKMOVPD(value[0], s.mask, element(s.tables[name], s.index, 8))
	}
}

// tailMasks is four lanes of ones and then four of zeros.
var tailMasks Mem

// emitMaskedLoop runs body over vectors of any length.
func emitMaskedLoop(length reg.Register, tables map[string]reg.Register, body func(maskedStep)) {
	whole, masks, mask, done := GP64(), GP64(), YMM(), newLabel("done")
	MOVQ(length, whole)
	ANDQ(I8(-4), whole)
	emitLoop(whole, 4, func(i reg.GPVirtual) { body(maskedStep{tables, i, nil}) })
	SUBQ(whole, length)
	JZ(LabelRef(done))
	NEGQ(length)
	LEAQ(tailMasks, masks)
	VMOVUPD(element(masks, length, 8).Offset(vectorBytes), mask)
	body(maskedStep{tables, whole, mask})
	Label(done)
}

// emitElementwise emits a kernel over the named slice parameters, for the length of the first.
func emitElementwise(names []string, body func(maskedStep)) {
	emitMaskedLoop(loadWord(Param(names[0]).Len()), loadTables(names...), body)
	endKernel()
}

// emitLossLoop runs body with the losses of the parameter l, and with the slice parameter of the given name.
func emitLossLoop(name string, body func(s maskedStep, loss batch)) {
	l, tables := Dereference(Param("l")), loadTables(name)
	for _, field := range []string{"Regret", "Caps", "Visits", "MinVisits"} {
		tables[field] = loadWord(l.Field(field).Base())
	}
	emitMaskedLoop(loadWord(l.Field("Regret").Len()), tables, func(s maskedStep) {
		regret := s.load("Regret")
		capped := one.apply(VMINPD, regret, s.load("Caps"))
		loss := one.apply(VMULPD, capped, s.load("Visits"))
		emitEach(VFMADD231PD, one.apply(VSUBPD, capped, regret), s.load("MinVisits"), loss)
		body(s, loss)
	})
}

func broadcastParameter(name string) batch {
	return one.apply(VBROADCASTSD, resolveAddress(Param(name)))
}

func emitOutcomes() {
	importLayout()
	tailMasks = GLOBL("tailMasks", RODATA|NOPTR)
	for lane := range 8 {
		DATA(8*lane, I64(lane/4-1))
	}

	beginKernel("sumLosses", "func(l *RowLosses, weights []float64) (sum, uncapped float64)")
	sum, uncapped := batch{newZeroVector()}, batch{newZeroVector()}
	emitLossLoop("weights", func(s maskedStep, loss batch) {
		weight := s.load("weights")
		emitEach(VFMADD231PD, weight, loss, sum)
		emitEach(VFMADD231PD, one.apply(VMULPD, weight, s.load("Visits")), s.load("Regret"), uncapped)
	})
	returnFloat("sum", reduceLanes(VADDPD, sum))
	returnFloat("uncapped", reduceLanes(VADDPD, uncapped))
	endKernel()

	beginKernel("subtractLosses", "func(l *RowLosses, returns []float64, scale float64)")
	scale := broadcastParameter("scale")
	emitLossLoop("returns", func(s maskedStep, loss batch) {
		emitEach(VFNMADD213PD, s.load("returns"), scale, loss)
		s.store("returns", loss)
	})
	endKernel()

	beginKernel("divideByExcess", "func(out, x, y, z []float64, scale, tiny float64)")
	scale, tiny := broadcastParameter("scale"), broadcastParameter("tiny")
	emitElementwise([]string{"out", "x", "y", "z"}, func(s maskedStep) {
		excess := one.apply(VMAXPD, splat64(0), one.apply(VSUBPD, s.load("z"), s.load("y")))
		s.store("out", one.apply(VDIVPD, one.apply(VADDPD, tiny, excess), one.apply(VMULPD, scale, s.load("x"))))
	})

	beginKernel("addRamp", "func(out, floor, base, x, y []float64, level, limit float64)")
	level, limit := broadcastParameter("level"), broadcastParameter("limit")
	emitElementwise([]string{"out", "floor", "base", "x", "y"}, func(s maskedStep) {
		ramp := one.apply(VMINPD, limit, one.apply(VMAXPD, splat64(0), one.apply(VSUBPD, s.load("y"), level)))
		emitEach(VFMADD213PD, s.load("base"), s.load("x"), ramp)
		s.store("out", one.apply(VMAXPD, s.load("floor"), ramp))
	})

	beginKernel("raiseToward", "func(x, target []float64, share float64)")
	share := broadcastParameter("share")
	emitElementwise([]string{"x", "target"}, func(s maskedStep) {
		x := s.load("x")
		emitEach(VFMADD231PD, share, one.apply(VMAXPD, splat64(0), one.apply(VSUBPD, x, s.load("target"))), x)
		s.store("x", x)
	})
}
