package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestExecuteAgreesWithPortableVersion(t *testing.T) {
	const rowCount = 5
	random := rand.New(rand.NewPCG(1, 2))
	values := []float64{0, 0, 1, 1, 2, -1, 0.5, 7.25, -3.5, 1e10, math.Inf(1), math.Inf(-1), math.NaN()}
	randomRow := func() int32 { return Lanes * random.Int32N(rowCount) }
	for opcode := range OpcodeCount {
		for range 100 {
			expected := make([]float64, rowCount*Lanes)
			for i := range expected {
				expected[i] = values[random.IntN(len(values))]
			}
			code := []Instruction{{opcode, randomRow(), randomRow(), randomRow(), randomRow(), randomRow(), 1.5}}
			if opcode == OpLinear {
				code[0].X = 1 + random.Int32N(3)
				for range code[0].X {
					code = append(code, Instruction{X: randomRow(), Scalar: random.NormFloat64()})
				}
			}
			actual := slices.Clone(expected)
			executePlain(code, expected)
			Execute(code, actual)
			for i, x := range expected {
				if actual[i] != x && (!math.IsNaN(x) || !math.IsNaN(actual[i])) {
					t.Fatalf("%+v gives %v at offset %d, expected %v", code, actual[i], i, x)
				}
			}
		}
	}
}
