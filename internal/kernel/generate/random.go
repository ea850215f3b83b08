package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func emitRandom() {
	importLayout()
	emitUniforms()
	emitPoisson()
}

func emitUniforms() {
	beginKernel("uniforms", "func(out []float64, seeds []uint64, key uint64)")
	out, seeds, key := loadWord(Param("out").Base()), loadWord(Param("seeds").Base()), YMM()
	VPBROADCASTQ(resolveAddress(Param("key")), key)
	emitLoop(loadWord(Param("out").Len()), 8, func(i reg.GPVirtual) {
		// VCVTDQ2PD is signed, so the uniform is (hash − 2³¹)·2⁻³² + (½ + 2⁻³³).
		hash := one.hashLanes(element(seeds, i, 8), key)
		emitEach(VPXOR, splatBits32(1<<31), hash, hash)
		uniforms := pair.evaluate64(widen(VCVTDQ2PD, hash[0]), 0.5+0x1p-33, 0x1p-32)
		emitEach(VMOVUPD, uniforms, addressBatch(element(out, i, 8), 2, vectorBytes))
	})
	endKernel()
}

// hashLanes is kernel.hashLane of 8 seeds for each vector.
func (size batchSize) hashLanes(seeds Mem, key Op) batch {
	first := size.apply(VPXOR, addressBatch(seeds, int(size), 2*vectorBytes), key)
	second := size.apply(VPXOR, addressBatch(seeds.Offset(vectorBytes), int(size), 2*vectorBytes), key)
	// The shuffles leave the lanes in the order 0 1 4 5 2 3 6 7, which VPERMQ undoes.
	hash := size.apply(VSHUFPS, U8(0b10_00_10_00), second, first)
	high := size.apply(VSHUFPS, U8(0b11_01_11_01), second, first)
	emitEach(VPMULLD, splatBits32(0x9e3779b1), hash, hash)
	emitEach(VPXOR, size.apply(VPSRLD, U8(16), hash), hash, hash)
	emitEach(VPADDD, high, hash, hash)
	emitEach(VPMULLD, splatBits32(0x85ebca77), hash, hash)
	return size.apply(VPERMQ, U8(0b11_01_10_00), hash)
}

// hashCounter replaces counter, which must be zero-extended, by kernel.hashCounter(counter).
func hashCounter(counter reg.GPVirtual) {
	xorShift := func(shift uint8) {
		shifted := GP64()
		MOVQ(counter, shifted)
		SHRQ(U8(shift), shifted)
		XORQ(shifted, counter)
	}
	INCQ(counter)
	xorShift(30)
	IMULQ(splatBits64(0xbf58476d1ce4e5b9), counter)
	xorShift(27)
	IMULQ(splatBits64(0x94d049bb133111eb), counter)
	xorShift(31)
}

// widen converts 8 lanes of 32 bits to two vectors of float64.
func widen(convert any, vector Op) batch {
	high := XMM()
	VEXTRACTF128(U8(1), vector, high)
	return pair.apply(convert, batch{vector.(reg.VecVirtual).AsX(), high})
}

// narrow converts two vectors of float64 in memory to 8 lanes of float32.
func narrow(source Mem) Op {
	// avo does not know that writing the low half clears the high half, and would keep that live from the entry.
	vector, high := newZeroVector(), XMM()
	VCVTPD2PSY(source, vector.AsX())
	VCVTPD2PSY(source.Offset(vectorBytes), high)
	VINSERTF128(U8(1), high, vector, vector)
	return vector
}

// computeInverseFactorial returns 1/n!.
func computeInverseFactorial(n int) float64 { return 1 / math.Gamma(float64(n+1)) }
