package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

const (
	// Adding shifter rounds a float64 to a whole number, which is then in the low bits.
	shifter = 0x1.8p52
	// ln 2 and π/2 are each split into the nearest float64 and the remainder.
	ln2High, ln2Low       = math.Ln2, 2.3190468138462996e-17
	halfPiHigh, halfPiLow = math.Pi / 2, 6.123233995736766e-17
)

// An elementaryFunction emits a function of x, and a mask of the arguments that it leaves to package math.
// findSpecial is nil if there are none.
type elementaryFunction struct {
	evaluate, findSpecial func(size batchSize, x batch) batch
}

func emitElementary() {
	elementaryFunction{evaluateExp, nil}.emit("exp")
	elementaryFunction{evaluateLog, findNonNormal}.emit("log")
	for quadrant, name := range []string{"sin", "cos"} {
		evaluate := func(size batchSize, x batch) batch { return evaluateSine(size, x, uint64(quadrant)) }
		elementaryFunction{evaluate, findLargeAngle}.emit(name)
	}
}

// emit emits a kernel.elementaryKernel.
func (f elementaryFunction) emit(name string) {
	beginKernel(name, "func(out, x []float64) (start, end int, mask uint32)")
	out, length, arguments := loadWord(Param("out").Base()), loadWord(Param("out").Len()), loadWord(Param("x").Base())
	start, end, mask := newZeroWord(), GP64(), newZeroWord().As32()
	for _, size := range []batchSize{4, 1} {
		loop, store, done := newLabel("block"), newLabel("store"), newLabel("blocksDone")
		Label(loop)
		LEAQ(Mem{Base: start, Disp: 4 * int(size)}, end)
		CMPQ(end, length)
		JGT(LabelRef(done))
		x := addressBatch(element(arguments, start, 8), int(size), vectorBytes)
		y := f.evaluate(size, x)
		results := addressBatch(element(out, start, 8), int(size), vectorBytes)
		if f.findSpecial != nil {
			isSpecial := f.findSpecial(size, x)
			testSigns(isSpecial)
			JZ(LabelRef(store))
			MOVL(packSigns(VMOVMSKPD, 4, isSpecial), mask)
			emitEach(VMOVUPD, size.apply(VBLENDVPD, isSpecial, x, y), results)
			JMP(LabelRef("return"))
			Label(store)
		}
		emitEach(VMOVUPD, y, results)
		MOVQ(end, start)
		JMP(LabelRef(loop))
		Label(done)
	}
	MOVQ(start, end)
	Label("return")
	Store(start, Return("start"))
	Store(end, Return("end"))
	Store(mask, Return("mask"))
	endKernel()
}

// listCoefficients returns coefficient(0), …, coefficient(count−1).
func listCoefficients(count int, coefficient func(i int) float64) (coefficients []float64) {
	for i := range count {
		coefficients = append(coefficients, coefficient(i))
	}
	return coefficients
}

// reduceArgument replaces x by x − k·(high + low) for the nearest whole k, and returns shifter + k.
func reduceArgument(size batchSize, x batch, high, low float64) batch {
	shifted := size.evaluate64(x, shifter, 1/high)
	k := size.apply(VSUBPD, splat64(shifter), shifted)
	emitEach(VFNMADD231PD, splat64(high), k, x)
	emitEach(VFNMADD231PD, splat64(low), k, x)
	return shifted
}

// evaluateExp uses exp x = 2^k·exp r, with |r| ≤ ln 2 / 2, and the Taylor series of exp r.
func evaluateExp(size batchSize, x batch) batch {
	// Beyond the limits the result is 0 or +Inf. In this operand order NaN passes through.
	r := size.apply(VMINPD, x, size.apply(VMOVUPD, splat64(710)))
	emitEach(VMAXPD, r, size.apply(VMOVUPD, splat64(-746)), r)
	k := reduceArgument(size, r, ln2High, ln2Low)
	y := size.evaluate64(r, listCoefficients(14, computeInverseFactorial)...)
	// 2^k is applied in two factors, each of which is a normal number.
	emitEach(VPADDQ, splatBits64(2*1023), k, k)
	half := size.apply(VPSRLQ, U8(1), k)
	emitEach(VPSUBQ, half, k, k)
	for _, exponent := range []batch{half, k} {
		emitEach(VMULPD, size.apply(VPSLLQ, U8(52), exponent), y, y)
	}
	return y
}

// evaluateLog uses x = 2^k·(1 + f), with √½ ≤ 1 + f < √2, and the series of log(1 + f) = 2 atanh s in s = f/(2 + f).
func evaluateLog(size batchSize, x batch) batch {
	one, rootHalf := math.Float64bits(1), math.Float64bits(math.Sqrt2/2)
	offsetBits := func() batch { return size.apply(VPADDQ, x, size.apply(VMOVUPD, splatBits64(one-rootHalf))) }
	f := size.apply(VPAND, splatBits64(1<<52-1), offsetBits())
	emitEach(VPADDQ, splatBits64(rootHalf), f, f)
	emitEach(VSUBPD, splat64(1), f, f)
	s := size.apply(VDIVPD, size.apply(VADDPD, splat64(2), f), f)
	// log(1 + f) = f − s·(f − R), with R = 2s²/3 + 2s⁴/5 + …
	square := size.apply(VMULPD, s, s)
	y := size.evaluate64(square, listCoefficients(10, func(i int) float64 { return 2 / float64(2*i+3) })...)
	emitEach(VFMSUB213PD, f, square, y)
	emitEach(VFMADD213PD, f, s, y)

	k := size.apply(VPOR, splat64(shifter), size.apply(VPSRLQ, U8(52), offsetBits()))
	emitEach(VSUBPD, splat64(shifter+1023), k, k)
	emitEach(VFMADD231PD, splat64(ln2Low), k, y)
	emitEach(VFMADD231PD, splat64(ln2High), k, y)
	return y
}

// findNonNormal marks the arguments that are not positive, normal and finite.
func findNonNormal(size batchSize, x batch) batch {
	isLow := size.apply(VCMPPD, notLess, x, size.apply(VMOVUPD, splat64(0x1p-1022)))
	return size.apply(VORPD, isLow, size.apply(VCMPPD, less, x, size.apply(VMOVUPD, splat64(math.MaxFloat64))))
}

// evaluateSine returns sin(x + quadrant·π/2), from the Taylor series of sin r and cos r for |r| ≤ π/4.
func evaluateSine(size batchSize, x batch, quadrant uint64) batch {
	listSeries := func(firstPower int) []float64 {
		return listCoefficients(9, func(i int) float64 {
			return float64(1-i%2*2) * computeInverseFactorial(2*i+firstPower)
		})
	}
	r := size.apply(VMOVUPD, x)
	k := reduceArgument(size, r, halfPiHigh, halfPiLow)
	emitEach(VPADDQ, splatBits64(quadrant), k, k)
	square := size.apply(VMULPD, r, r)
	sine := size.apply(VMULPD, r, size.evaluate64(square, listSeries(1)...))
	cosine := size.evaluate64(square, listSeries(0)...)
	// Bit 0 of k selects the cosine, and bit 1 negates.
	y := size.apply(VBLENDVPD, size.apply(VPSLLQ, U8(63), k), cosine, sine)
	sign := size.apply(VPSLLQ, U8(63), size.apply(VPSRLQ, U8(1), k))
	return size.apply(VXORPD, sign, y)
}

// findLargeAngle marks NaN, and the arguments for which two parts of π/2 are too few.
func findLargeAngle(size batchSize, x batch) batch {
	magnitude := size.abs(size.apply(VMOVUPD, x))
	return size.apply(VCMPPD, notLess, splat64(0x1p29), magnitude)
}
