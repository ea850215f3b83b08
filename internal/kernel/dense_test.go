package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func normals(rng *rand.Rand, n int) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = rng.NormFloat64()
	}
	return v
}

func TestKernelsAgreeWithPlainLoops(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	type loop = func([]float64, []Term, []float64)
	for name, twins := range map[string][2]loop{
		"Spread": {Spread, spreadPlain}, "Gather": {Gather, gatherPlain}, "Losses": {Losses, lossesPlain},
	} {
		for range 300 {
			length, columns := Width*rng.IntN(14), 1+rng.IntN(9)
			stride := length + rng.IntN(5)
			var terms []Term
			for _, column := range rng.Perm(columns)[:rng.IntN(columns+1)] {
				terms = append(terms, Term{column * stride, rng.NormFloat64(), rng.NormFloat64()})
			}
			matrix, vector := normals(rng, columns*stride), normals(rng, length)
			wantMatrix, wantTerms, wantVector := slices.Clone(matrix), slices.Clone(terms), slices.Clone(vector)
			twins[0](matrix, terms, vector)
			twins[1](wantMatrix, wantTerms, wantVector)
			for i := range terms {
				vector, wantVector = append(vector, terms[i].Low), append(wantVector, wantTerms[i].Low)
			}
			if !floats.EqualApprox(matrix, wantMatrix, 1e-13) || !floats.EqualApprox(vector, wantVector, 1e-13) {
				t.Fatalf("%s differs from its plain loop on %d terms of length %d", name, len(terms), length)
			}
		}
	}
}
