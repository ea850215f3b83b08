package kernel

// The sparse kernels use as many rows as y has, and do them one after another, so y may be a part of x.
// They panic at an index that is out of range.

// An Order is that in which a kernel does the rows.
type Order bool

// The orders.
const (
	Forward  Order = false
	Reversed Order = true
)

// Product sets y = Mx.
func (m Rows) Product(x, y []float64) {
	if m.checkLengths(len(y)); useAVX2 {
		checkRange(productAVX2(&m, x, y))
		return
	}
	for i := range y {
		y[i] = m.multiplyRow(i, x)
	}
}

// Affine sets y = offsets + scale·Mx. offsets may be y itself.
func (m Rows) Affine(order Order, x, y, offsets []float64, scale float64) {
	offsets = offsets[:len(y)]
	switch m.checkLengths(len(y)); {
	case !useAVX2:
		for i, step := order.begin(len(y)); uint(i) < uint(len(y)); i += step {
			y[i] = offsets[i] + scale*m.multiplyRow(i, x)
		}
	case order == Forward:
		checkRange(affineAVX2(&m, x, y, offsets, scale))
	default:
		checkRange(affineReversedAVX2(&m, x, y, offsets, scale))
	}
}

// Scatter adds Mᵀy to x.
func (m Rows) Scatter(order Order, x, y []float64) {
	switch m.checkLengths(len(y)); {
	case !useAVX2:
		for i, step := order.begin(len(y)); uint(i) < uint(len(y)); i += step {
			amount, prob := y[i], m.Prob[m.First[i]:m.End[i]]
			for k, j := range m.Next[m.First[i]:m.End[i]] {
				x[j] += prob[k] * amount
			}
		}
	case order == Forward:
		checkRange(scatterAVX2(&m, x, y))
	default:
		checkRange(scatterReversedAVX2(&m, x, y))
	}
}

func (m *Rows) multiplyRow(i int, x []float64) (sum float64) {
	for k := m.First[i]; k < m.End[i]; k++ {
		sum += m.Prob[k] * x[m.Next[k]]
	}
	return sum
}

func (o Order) begin(rowCount int) (first, step int) {
	if o == Reversed {
		return rowCount - 1, -1
	}
	return 0, 1
}

// checkLengths makes the checks that the assembly leaves out.
func (m *Rows) checkLengths(rowCount int) {
	_, _, _ = m.First[:rowCount], m.End[:rowCount], m.Prob[:len(m.Next)]
}

func checkRange(inRange bool) {
	if !inRange {
		panic("kernel: index out of range")
	}
}
