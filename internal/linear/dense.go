package linear

import "gonum.org/v1/gonum/floats"

// shortRun is the length below which a plain loop beats a call to a vector kernel.
const shortRun = 12

// dense is the exact [factor] of a small system, in a square array. Row i holds
// L before the diagonal, the inverse of the pivot on it, and U after it.
type dense struct {
	cells []float64
	rows  []denseRow
}

type denseRow struct {
	first, end int32   // the columns outside these are zero
	stop       float64 // 1 − Σ U(i, ·)
}

func (d *dense) row(i int) []float64 { return d.cells[i*len(d.rows):][:d.rows[i].end] }

// factorize eliminates as an [elimination] does.
func (d *dense) factorize(a *System) {
	n := len(a.stop)
	if clear(d.cells); d.cells == nil {
		d.cells, d.rows = make([]float64, n*n), make([]denseRow, n)
	}
	for i := range n {
		row, r := d.cells[i*n:][:n], denseRow{int32(i), int32(i + 1), a.stop[i]}
		next, prob := a.row(i)
		for k, j := range next {
			row[j] += prob[k]
			r.first, r.end = min(r.first, j), max(r.end, j+1)
		}
		for k := int(r.first); k < i; k++ {
			if share := row[k]; share != 0 {
				addScaled(row[k+1:], share, d.row(k)[k+1:])
				r.end, r.stop = max(r.end, d.rows[k].end), r.stop+share*d.rows[k].stop
			}
		}
		upper, pivot := row[i+1:r.end], r.stop
		for _, p := range upper {
			pivot += p
		}
		inverse := 1 / pivot
		for j := range upper {
			upper[j] *= inverse
		}
		row[i], r.stop = inverse, r.stop*inverse
		d.rows[i] = r
	}
}

func (d *dense) solve(b, x []float64) {
	for i, r := range d.rows {
		row := d.row(i)
		x[i] = (b[i] + denseDot(row[r.first:i], x[r.first:])) * row[i]
	}
	for i := len(x) - 1; i >= 0; i-- {
		x[i] += denseDot(d.row(i)[i+1:], x[i+1:])
	}
}

func (d *dense) solveTransposed(b, x []float64) {
	copy(x, b)
	for i := range x {
		addScaled(x[i+1:], x[i], d.row(i)[i+1:])
	}
	for i := len(x) - 1; i >= 0; i-- {
		row, first := d.row(i), d.rows[i].first
		x[i] *= row[i]
		addScaled(x[first:], x[i], row[first:i])
	}
}

// addScaled adds a multiple of x to the start of y.
func addScaled(y []float64, scale float64, x []float64) {
	if y = y[:len(x)]; len(x) >= shortRun {
		floats.AddScaled(y, scale, x)
		return
	}
	for i, v := range x {
		y[i] += scale * v
	}
}

// denseDot multiplies x by the start of y.
func denseDot(x, y []float64) (sum float64) {
	y = y[:len(x)]
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}
