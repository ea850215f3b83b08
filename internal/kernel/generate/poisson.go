package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The Poisson kernel works on chunks of 32 or 16 lanes, in float32. With λ the mean and v the uniform, a draw is
// the number of k with v < P(X > k). It is 0 if v ≥ λ, a sum of probabilities if λ < minExpandedMean, and an
// expansion otherwise. A chunk skips any sampler that none of its lanes needs. Go redraws the lanes in the tails.

// minExpandedMean equals the constant of package kernel. tailProbability is the mass in each tail that Go draws.
const (
	minExpandedMean = 10
	tailProbability = 0x1p-13
)

// maxSummedCount exceeds every draw with λ < minExpandedMean and v ≥ tailProbability, which are at most 24.
const maxSummedCount = 30

// The coefficients are minimax fits, from the constant term up.
var (
	// (2^−f − 1)/f for |f| ≤ ½, to 3e-7.
	exp2Coefficients = []float64{-0.693147196, 0.240223489, -0.0555033317, 0.00966637932, -0.001340044}

	// The normal quantile at 1 − v is (v − ½)·N(q)/D(q) with q = √(v(1 − v)),
	// to a relative 3e-6 outside the tails.
	normalNumerator   = []float64{-0.000135530213, -0.0279579583, -0.681613706, -2.37838176, -0.146679284}
	normalDenominator = []float64{1.39193953e-05, 0.00378455594, 0.127088515, 0.797561076, 1}

	// The Poisson quantile is ⌊λ + λ·r·F(r) + G(r) + H/λ⌋ with r = z/√λ, the form of Giles (2016). The terms
	// beyond r/6 and ⅓ are fitted to the exact thresholds for λ ≥ minExpandedMean, to 5e-5 in z near the median
	// and 3e-4 at the tails.
	expansionF = []float64{1, 1.0 / 6, -0.0139030943, 0.0036209777, -0.00212311583, 0.000880727948}
	expansionG = []float64{1.0 / 3, -0.0268995875, 0.00813242115, 0.00247032788}
	expansionH = -0.0196452641
)

// A poissonChunk emits the code for one size of chunk.
type poissonChunk struct {
	batchSize
	job          gotypes.Component
	lane         reg.Register
	key          Op
	means, seeds Mem
	// These are on the stack.
	lambda, v, smallLambda, counts batch
}

func emitPoisson() {
	beginKernel("poisson", "func(job *poissonJob)")
	job := Dereference(Param("job"))
	field := func(name string) Mem { return resolveAddress(job.Field(name)) }
	row, lane, seeds := loadWord(job.Field("Row")), loadWord(job.Field("Lane")), loadWord(job.Field("Seeds").Base())
	rowStart, key := GP64(), YMM()
	const maxVectors, arrayCount = 4, 4
	stack := GP64()
	LEAQ(AllocLocal((arrayCount*maxVectors+1)*vectorBytes).Offset(vectorBytes-1), stack)
	ANDQ(I8(-vectorBytes), stack)
	factorials := GLOBL("inverseFactorials", RODATA|NOPTR)
	for k := range maxSummedCount {
		DATA(4*k, F32(computeInverseFactorial(k+1)))
	}
	MOVL(U32(0), field("TailMask"))

	Label("row")
	MOVQ(field("Stride"), rowStart)
	IMULQ(row, rowStart)
	SHLQ(U8(3), rowStart)
	ADDQ(resolveAddress(job.Field("Means").Base()), rowStart)
	counter := GP64()
	MOVQ(row, counter)
	ADDL(field("Salt"), counter.As32())
	hashCounter(counter)
	scalarKey := XMM()
	VMOVQ(counter, scalarKey)
	VPBROADCASTQ(scalarKey, key)

	for _, size := range []int{maxVectors, maxVectors / 2} {
		loop, done, end := newLabel("chunk"), newLabel("chunksDone"), GP64()
		array := func(i int) batch {
			return addressBatch(Mem{Base: stack, Disp: i * maxVectors * vectorBytes}, size, vectorBytes)
		}
		Label(loop)
		LEAQ(Mem{Base: lane, Disp: 8 * size}, end)
		CMPQ(end, field("LaneCount"))
		JGT(LabelRef(done))
		poissonChunk{
			batchSize: batchSize(size), job: job, lane: lane, key: key,
			means: element(rowStart, lane, 8), seeds: element(seeds, lane, 8),
			lambda: array(0), v: array(1), smallLambda: array(2), counts: array(3),
		}.emit(factorials)
		MOVQ(end, lane)
		CMPL(field("TailMask"), U8(0))
		JEQ(LabelRef(loop))
		JMP(LabelRef("return"))
		Label(done)
	}
	XORQ(lane, lane)
	INCQ(row)
	CMPQ(row, field("Rows"))
	JLT(LabelRef("row"))

	Label("return")
	MOVQ(row, field("Row"))
	MOVQ(lane, field("Lane"))
	endKernel()
}

func (c poissonChunk) emit(factorials Mem) {
	zeros, allLarge, noSmall := newLabel("zeros"), newLabel("allLarge"), newLabel("noSmall")
	mixed, done := newLabel("mixed"), newLabel("done")

	Comment("Hash the seeds, and find the lanes that can be positive.")
	v := c.apply(VCVTDQ2PS, c.apply(VPSRLD, U8(1), c.hashLanes(c.seeds, c.key)))
	emitEach(VMULPS, splat32(0x1p-31), v, v)
	var lambda batch
	for i := range int(c.batchSize) {
		lambda = append(lambda, narrow(c.means.Offset(2*i*vectorBytes)))
	}
	isActive := c.apply(VCMPPS, less, lambda, v)
	testSigns(isActive)
	JZ(LabelRef(zeros))
	emitEach(VMOVAPS, v, c.v)
	emitEach(VMOVAPS, lambda, c.lambda)
	c.recordTails(v, isActive)

	isLarge := c.apply(VCMPPS, greaterOrEqual, splat32(minExpandedMean), lambda)
	CMPL(reduceSigns(VANDPS, isLarge), U32(0xff))
	JEQ(LabelRef(allLarge))
	anyLarge := reduceSigns(VORPS, isLarge)
	isSmall := c.apply(VANDNPS, isActive, isLarge)
	emitEach(VANDPS, isSmall, lambda, lambda)
	counts := c.apply(VMOVUPS, splat32(0))
	testSigns(isSmall)
	JZ(LabelRef(noSmall))
	c.sumProbabilities(lambda, counts, factorials)
	Label(noSmall)
	TESTL(anyLarge, anyLarge)
	JNZ(LabelRef(mixed))
	for i, count := range counts {
		emitEach(VMOVUPD, widen(VCVTDQ2PD, count), c.addressMeans(i))
	}
	JMP(LabelRef(done))

	Label(mixed)
	emitEach(VMOVAPS, c.apply(VCVTDQ2PS, counts), c.counts)
	c.expand(true)
	JMP(LabelRef(done))

	Label(allLarge)
	c.expand(false)
	JMP(LabelRef(done))

	Label(zeros)
	emitEach(VMOVUPD, newZeroVector(), addressBatch(c.means, 2*int(c.batchSize), vectorBytes))
	Label(done)
}

// addressMeans returns the two float64 vectors that correspond to float32 vector i.
func (c poissonChunk) addressMeans(i int) batch {
	return addressBatch(c.means.Offset(2*i*vectorBytes), 2, vectorBytes)
}

// recordTails moves the lanes with v(1 − v) < tailProbability from isActive to the job. It overwrites v.
func (c poissonChunk) recordTails(v, isActive batch) {
	Comment("Leave the tails to Go.")
	noTail, isTail := newLabel("noTail"), v
	emitEach(VFNMADD231PS, v, v, v)
	emitEach(VCMPPS, less, splat32(tailProbability), v, isTail)
	emitEach(VANDPS, isActive, isTail, isTail)
	testSigns(isTail)
	JZ(LabelRef(noTail))
	Store(packSigns(VMOVMSKPS, 8, isTail), c.job.Field("TailMask"))
	Store(c.lane, c.job.Field("TailLane"))
	emitEach(VXORPS, isTail, isActive, isActive)
	saved, vectorCount := resolveAddress(c.job.Field("TailMeans").Index(0)), 2*int(c.batchSize)
	for i := range vectorCount {
		means := YMM()
		VMOVUPD(c.means.Offset(i*vectorBytes), means)
		VMOVUPD(means, saved.Offset(i*vectorBytes))
	}
	Label(noTail)
}

// sumProbabilities sets the int32 counts to the draws. lambda must be 0 in the lanes that are inactive or large.
func (c poissonChunk) sumProbabilities(lambda, counts batch, factorials Mem) {
	Comment("exp(-lambda) = scale * (1 + fraction), with scale a power of 2.")
	// Adding shifter rounds to a whole number, and leaves the biased exponent in the low bits.
	const shifter = 0x1.8p23 + 127
	emitEach(VMOVAPS, lambda, c.smallLambda)
	f := c.apply(VMULPS, splat32(math.Log2E), lambda)
	scale := c.apply(VSUBPS, f, c.apply(VMOVUPS, splat32(shifter)))
	emitEach(VADDPS, c.apply(VSUBPS, splat32(shifter), scale), f, f)
	emitEach(VPSLLD, U8(23), scale, scale)
	term := c.evaluate32(f, exp2Coefficients...)
	emitEach(VMULPS, f, term, term)

	Comment("excess = v - P(X > k), and term = exp(-lambda) * lambda^k.")
	excess := c.apply(VSUBPS, splat32(1), scale)
	emitEach(VADDPS, c.v, excess, excess)
	emitEach(VFMADD231PS, term, scale, excess)
	emitEach(VFMADD213PS, scale, scale, term)

	// Adding minTerm keeps term from becoming subnormal, which is slow on Intel processors.
	const stepsPerTest = 2
	minTerm, factorial, loop := YMM(), GP64(), newLabel("sum")
	VMOVUPS(splat32(1e-30), minTerm)
	LEAQ(factorials, factorial)
	emitEach(VPXOR, counts, counts, counts)
	Label(loop)
	for step := range stepsPerTest {
		weight := YMM()
		VBROADCASTSS(Mem{Base: factorial, Disp: 4 * step}, weight)
		for i := range counts {
			isNegative := YMM()
			VPSRLD(U8(31), excess[i], isNegative)
			VPADDD(isNegative, counts[i], counts[i])
		}
		emitEach(VFMADD132PS, c.smallLambda, minTerm, term)
		emitEach(VFMADD231PS, weight, term, excess)
	}
	ADDQ(U8(4*stepsPerTest), factorial)
	testSigns(excess)
	JNZ(LabelRef(loop))
}

// expand stores the draws of the large lanes, and if isMixed, c.counts in the others.
func (c poissonChunk) expand(isMixed bool) {
	Comment("r = z / sqrt(lambda), with z the normal quantile.")
	q := c.apply(VMOVAPS, c.v)
	emitEach(VFNMADD231PS, q, q, q)
	emitEach(VSQRTPS, q, q)
	r, divisor := c.evaluate32(q, normalNumerator...), c.evaluate32(q, normalDenominator...)
	emitEach(VMULPS, c.apply(VSQRTPS, c.lambda), divisor, divisor)
	emitEach(VFMSUB132PS, c.v, c.apply(VMULPS, splat32(0.5), r), r)
	emitEach(VDIVPS, divisor, r, r)

	Comment("offset = lambda * r * F(r) + G(r) + H / lambda.")
	f, offset := c.evaluate32(r, expansionF...), c.evaluate32(r, expansionG...)
	emitEach(VMULPS, r, f, f)
	// A mean beyond float32 gives r = 0, and the limit avoids Inf·0.
	lambda := c.apply(VMINPS, splat32(1e36), c.apply(VMOVAPS, c.lambda))
	emitEach(VFMADD231PS, lambda, f, offset)
	// Subtracting the bits from a constant gives 1/λ to 12%, which the fit of H allows for.
	inverse := c.apply(VPSUBD, lambda, c.apply(VMOVUPS, splatBits32(0x7ef311c7)))
	emitEach(VFMADD231PS, splat32(expansionH), inverse, offset)
	if isMixed {
		isSmall := c.apply(VCMPPS, notGreaterOrEqual, splat32(minExpandedMean), c.apply(VMOVAPS, c.lambda))
		emitEach(VBLENDVPS, isSmall, c.counts, offset, offset)
	}

	Comment("The mean is added in float64, so that large counts are whole.")
	for i := range offset {
		base := c.addressMeans(i)
		if isMixed { // the threshold is the least float64 that rounds to minExpandedMean in float32
			base = pair.apply(VMOVUPD, base)
			emitEach(VANDPD, pair.apply(VCMPPD, greaterOrEqual, splat64(minExpandedMean-0x1p-21), base), base, base)
		}
		draws := pair.apply(VROUNDPD, roundDown, pair.apply(VADDPD, base, widen(VCVTPS2PD, offset[i])))
		emitEach(VMOVUPD, draws, c.addressMeans(i))
	}
}
