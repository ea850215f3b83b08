package kernel

import (
	"math"
	"math/bits"
	"sync"

	"robustmdp/internal/rng"
)

const (
	// minExpandedMean is the mean from which draws use the expansion of Giles (2016) instead of summation.
	minExpandedMean = 10

	poissonLaneMultiple = 16
	maxPoissonLanes     = 256
)

// Poisson replaces each mean by a Poisson draw. Row r is means[r*stride:][:n], where n is a multiple of 16
// and at most 256. A mean that is ≤ 0 or NaN gives 0.
//
// A draw is the quantile of one uniform, a hash of the lane's well-mixed seed and of salt + r. It depends on
// nothing else, and rises with the mean up to rounding error. The CDF of the draws is within 3e-5 of the exact one,
// and exact beyond a tail probability of 2⁻¹³, so that the smallest means are unbiased.
func Poisson(means []float64, rows, stride, n int, seeds []uint64, salt uint32) {
	if rows <= 0 || n == 0 {
		return
	}
	if n%poissonLaneMultiple != 0 || n > maxPoissonLanes || stride < 0 {
		panic("kernel: Poisson needs stride ≥ 0 and n a multiple of 16, at most 256")
	}
	means, seeds = means[:(rows-1)*stride+n], seeds[:n]
	if !useAVX2 {
		tables := loadPoissonTables()
		for row := range rows {
			tables.drawRow(means[row*stride:][:n], seeds, hashCounter(salt+uint32(row)))
		}
		return
	}
	job := poissonJob{Means: means, Seeds: seeds, Rows: rows, Stride: stride, LaneCount: n, Salt: salt}
	for poissonAVX2(&job); job.TailMask != 0; poissonAVX2(&job) {
		key := hashCounter(salt + uint32(job.Row))
		for mask := job.TailMask; mask != 0; mask &= mask - 1 {
			i := bits.TrailingZeros32(mask)
			lane := job.TailLane + i
			means[job.Row*stride+lane] = drawExactly(job.TailMeans[i], seeds[lane]^key)
		}
	}
}

// drawExactly returns the Poisson quantile whose upper tail probability is the uniform of x, a seed XOR a row's key.
func drawExactly(mean float64, x uint64) float64 {
	return rng.PoissonQuantile(mean, 1-extendUniform(x))
}

const (
	// The count table has meanCells cells for each unit of the mean, and 2^hashCellBits for the uniform.
	meanCells    = 32
	hashCellBits = 8
	// ambiguousCount marks a cell in which the quantile is not constant.
	ambiguousCount = 0xff

	// The normal table is indexed by the top normalCellBits of the hash. Within normalTailCells of either end,
	// linear interpolation would be off by more than 2e-4.
	normalCellBits  = 12
	normalCellShift = 32 - normalCellBits
	normalTailCells = 12
)

// poissonTables are the lookup tables of the portable sampler.
type poissonTables struct {
	// counts holds quantiles by mean and uniform.
	counts [minExpandedMean * meanCells][1 << hashCellBits]uint8
	// normals gives z = value + slope·hash. bound/mean is Giles's bound on the error of the expansion,
	// and is infinite in the tails.
	normals [1 << normalCellBits]struct{ value, slope, bound float64 }
}

var loadPoissonTables = sync.OnceValue(func() *poissonTables {
	tables := new(poissonTables)
	for i := range tables.normals {
		cell, cellCount := &tables.normals[i], float64(len(tables.normals))
		if min(i, len(tables.normals)-1-i) < normalTailCells {
			cell.bound = math.Inf(1)
			continue
		}
		z, next := -rng.NormalQuantile(float64(i)/cellCount), -rng.NormalQuantile(float64(i+1)/cellCount)
		cell.value, cell.slope = z-(next-z)*float64(i), (next-z)/(1<<normalCellShift)
		cell.bound = (4 + z*z*(2+z*z)) / 160
	}
	// The quantile is monotone in both arguments, so it is constant in a cell if two opposite corners agree.
	for cell := range minExpandedMean * meanCells {
		lowest, highest := tabulateQuantiles(float64(cell)/meanCells), tabulateQuantiles(float64(cell+1)/meanCells)
		for i := range tables.counts[cell] {
			if tables.counts[cell][i] = ambiguousCount; i > 0 && lowest[i+1] == highest[i] {
				tables.counts[cell][i] = highest[i]
			}
		}
	}
	return tables
})

// tabulateQuantiles returns the quantiles at the upper tail probabilities i/2^hashCellBits, for i > 0.
func tabulateQuantiles(mean float64) (quantiles [1<<hashCellBits + 1]uint8) {
	count, term := uint8(0), math.Exp(-mean)
	for i, tail := len(quantiles)-1, 1-term; i > 0; i-- {
		for ; tail*(1<<hashCellBits) > float64(i); tail -= term {
			count++
			term *= mean / float64(count)
		}
		quantiles[i] = count
	}
	return quantiles
}

// drawRow is the portable twin. It takes small means from the count table and large ones from the expansion Q_N2
// of Giles (2016), and leaves the lanes in which those are not decisive to drawExactly.
func (t *poissonTables) drawRow(means []float64, seeds []uint64, key uint64) {
	var pending [maxPoissonLanes]uint8
	var pendingCount uint
	seeds = seeds[:len(means)]
	for lane, mean := range means {
		hash := hashLane(seeds[lane] ^ key)
		switch {
		case mean >= minExpandedMean:
			cell := &t.normals[hash>>normalCellShift]
			z, root := cell.value+cell.slope*float64(hash), math.Sqrt(mean)
			square := z * z
			x := mean + root*z + (2+square)*(1.0/6-z/(72*root))
			if count := math.Floor(x); math.Abs(x-count-0.5)*mean < 0.5*mean-cell.bound {
				means[lane] = count
				continue
			}
		case mean > 0:
			if count := t.counts[int(mean*meanCells)][hash>>(32-hashCellBits)]; count != ambiguousCount {
				means[lane] = float64(count)
				continue
			}
		default:
			means[lane] = 0
			continue
		}
		pending[pendingCount%maxPoissonLanes] = uint8(lane)
		pendingCount++
	}
	for _, lane := range pending[:pendingCount] {
		means[lane] = drawExactly(means[lane], seeds[lane]^key)
	}
}
