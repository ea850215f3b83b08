package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

const sparseScale = 0.75

// sparseKernels pairs each kernel with what it does for one dense row, whose y is x[i].
var sparseKernels = map[string]struct {
	order    Order
	kernel   func(m Rows, x, y []float64)
	applyRow func(row, x []float64, i int)
}{
	"Product":          {Forward, Rows.Product, func(row, x []float64, i int) { x[i] = floats.Dot(row, x) }},
	"Affine":           {Forward, bindAffine(Forward), addRowProduct},
	"Affine reversed":  {Reversed, bindAffine(Reversed), addRowProduct},
	"Scatter":          {Forward, bindScatter(Forward), scatterRow},
	"Scatter reversed": {Reversed, bindScatter(Reversed), scatterRow},
}

func bindAffine(order Order) func(Rows, []float64, []float64) {
	return func(m Rows, x, y []float64) { m.Affine(order, x, y, y, sparseScale) }
}

func bindScatter(order Order) func(Rows, []float64, []float64) {
	return func(m Rows, x, y []float64) { m.Scatter(order, x, y) }
}

func addRowProduct(row, x []float64, i int) { x[i] += sparseScale * floats.Dot(row, x) }

func scatterRow(row, x []float64, i int) { floats.AddScaled(x, x[i], row) }

func TestSparseKernelsAgreeWithDenseRows(t *testing.T) {
	runOnBothPaths(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(2, 2))
		for range 300 {
			var m Rows
			x := normals(random, 1+random.IntN(9))
			dense := make([][]float64, random.IntN(len(x)+1))
			for i := range dense {
				dense[i], m.First = make([]float64, len(x)), append(m.First, int32(len(m.Next)))
				for range random.IntN(8) {
					column, prob := random.Int32N(int32(len(x))), random.Float64()/4
					m.Next, m.Prob = append(m.Next, column), append(m.Prob, prob)
					dense[i][column] += prob
				}
				if m.End = append(m.End, int32(len(m.Next))); random.IntN(2) == 0 { // rows need not be adjacent
					m.Next, m.Prob = append(m.Next, 0), append(m.Prob, 1)
				}
			}
			for name, k := range sparseKernels {
				actual, expected := slices.Clone(x), slices.Clone(x)
				k.kernel(m, actual, actual[:len(dense)])
				for i := range dense {
					if k.order == Reversed {
						i = len(dense) - 1 - i
					}
					k.applyRow(dense[i], expected, i)
				}
				if !floats.EqualApprox(actual, expected, 1e-13) {
					t.Fatalf("%s on %+v gives %v, expected %v", name, m, actual, expected)
				}
			}
		}
	})
}

func TestSparseKernelsStayInRange(t *testing.T) {
	runOnBothPaths(t, func(t *testing.T) {
		for name, k := range sparseKernels {
			for _, next := range [][]int32{{2, 0, 0}, {0, -1, 0}, {0, 0, 2}, {0, 0}} {
				func() {
					defer func() {
						if recover() == nil {
							t.Errorf("%s accepted the columns %v", name, next)
						}
					}()
					m := Rows{[]int32{0}, []int32{3}, next, make([]float64, 3)}
					k.kernel(m, make([]float64, 2), make([]float64, 1))
				}()
			}
		}
	})
}
