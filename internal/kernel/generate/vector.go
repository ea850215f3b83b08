package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// pair is the batch that covers kernel.Width float64 values.
const pair = batchSize(2)

func emitVector() {
	emitMaxMagnitude()
	emitDifferenceRange()
	emitFinishJacobiStep()
	emitMarkAbove()
}

// emitPairLoop emits a loop over the named slice parameters, for the length of the first.
func emitPairLoop(names []string, body func(vectors map[string]batch)) {
	bases := loadTables(names...)
	emitLoop(loadWord(Param(names[0]).Len()), 8, func(i reg.GPVirtual) {
		vectors := map[string]batch{}
		for name, base := range bases {
			vectors[name] = addressBatch(element(base, i, 8), 2, vectorBytes)
		}
		body(vectors)
	})
}

// reduceLanes combines all float64 lanes of the vectors, and returns a register with the result in lane 0.
func reduceLanes(combine func(...Op), vectors batch) reg.Register {
	total, other := vectors[0].(reg.VecVirtual), XMM()
	for _, vector := range vectors[1:] {
		combine(vector, total, total)
	}
	VEXTRACTF128(U8(1), total, other)
	combine(other, total.AsX(), other)
	result := XMM()
	VUNPCKHPD(other, other, result)
	combine(other, result, result)
	return result
}

// returnFloat stores lane 0 in the named result. Store would use SSE, which is slow before VZEROUPPER.
func returnFloat(name string, value reg.Register) { VMOVSD(value, resolveAddress(Return(name))) }

func (size batchSize) abs(x batch) batch { return size.apply(VANDPD, splatBits64(1<<63-1), x) }

func emitMaxMagnitude() {
	beginKernel("maxMagnitude", "func(x []float64) (magnitude float64)")
	largest, isNaN := pair.apply(VMOVUPD, splat64(0)), pair.apply(VMOVUPD, splat64(0))
	emitPairLoop([]string{"x"}, func(v map[string]batch) {
		x := pair.abs(pair.apply(VMOVUPD, v["x"]))
		emitEach(VMAXPD, x, largest, largest)
		emitEach(VORPD, pair.apply(VCMPPD, unordered, x, x), isNaN, isNaN)
	})
	result := reduceLanes(VMAXPD, largest)
	VORPD(reduceLanes(VORPD, isNaN), result, result)
	returnFloat("magnitude", result)
	endKernel()
}

func emitMarkAbove() {
	beginKernel("markAbove", "func(x []float64, threshold float64) (mask uint64)")
	x, threshold, mask := loadWord(Param("x").Base()), broadcastParameter("threshold")[0], newZeroWord()
	emitReversedLoop(loadWord(Param("x").Len()), 8, func(i reg.GPVirtual) {
		isAbove := pair.apply(VCMPPD, less, addressBatch(element(x, i, 8), 2, vectorBytes), threshold)
		SHLQ(U8(8), mask)
		ORB(packSigns(VMOVMSKPD, 4, isAbove).As8(), mask.As8())
	})
	Store(mask, Return("mask"))
	endKernel()
}

func emitDifferenceRange() {
	beginKernel("differenceRange", "func(from, to []float64) (low, high float64)")
	low, high := pair.apply(VMOVUPD, splat64(math.Inf(1))), pair.apply(VMOVUPD, splat64(math.Inf(-1)))
	emitPairLoop([]string{"to", "from"}, func(v map[string]batch) {
		// In this operand order a NaN difference is ignored.
		difference := pair.apply(VSUBPD, v["from"], pair.apply(VMOVUPD, v["to"]))
		emitEach(VMINPD, low, difference, low)
		emitEach(VMAXPD, high, difference, high)
	})
	returnFloat("low", reduceLanes(VMINPD, low))
	returnFloat("high", reduceLanes(VMAXPD, high))
	endKernel()
}

func emitFinishJacobiStep() {
	beginKernel("finishJacobiStep", "func(b, keep, x, y []float64, shift float64) (sum, maxChange, minValue float64)")
	shift := YMM()
	VBROADCASTSD(resolveAddress(Param("shift")), shift)
	sum, maxChange := pair.apply(VMOVUPD, splat64(0)), pair.apply(VMOVUPD, splat64(0))
	minValue := pair.apply(VMOVUPD, splat64(math.MaxFloat64))
	emitPairLoop([]string{"keep", "b", "x", "y"}, func(v map[string]batch) {
		keep, y := pair.apply(VMOVUPD, v["keep"]), pair.apply(VMOVUPD, v["b"])
		isKnown := pair.apply(VCMPPD, equal, splat64(-1), keep)
		emitEach(VFMADD231PD, shift, keep, y)
		emitEach(VADDPD, v["y"], y, y)
		emitEach(VBLENDVPD, isKnown, v["b"], y, y)
		emitEach(VMOVUPD, y, v["y"])
		delta := pair.apply(VANDNPD, pair.apply(VSUBPD, shift, pair.apply(VSUBPD, v["x"], y)), isKnown)
		emitEach(VFMADD231PD, keep, delta, sum)
		emitEach(VMAXPD, pair.abs(delta), maxChange, maxChange)
		// The mask makes a known row NaN, which this operand order ignores.
		emitEach(VMINPD, minValue, pair.apply(VORPD, isKnown, pair.abs(y)), minValue)
	})
	returnFloat("sum", reduceLanes(VADDPD, sum))
	returnFloat("maxChange", reduceLanes(VMAXPD, maxChange))
	returnFloat("minValue", reduceLanes(VMINPD, minValue))
	endKernel()
}
