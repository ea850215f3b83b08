// Package kernel holds the loops in which the solvers spend their time. Each is
// in assembly, and has a plain Go version that runs where AVX2 is missing.
package kernel

// Width is the number by which a vector's length must divide.
const Width = 8

// Pad rounds a length up to a multiple of Width.
func Pad(n int) int { return (n + Width - 1) / Width * Width }

// A Term names a column of a matrix by its offset, and gives it two factors.
// The assembly depends on this layout.
type Term struct {
	Offset    int
	High, Low float64
}

// Spread adds High·x to the column of each term: a rank-one update.
// Every column must lie within the matrix; that is not checked.
func Spread(matrix []float64, terms []Term, x []float64) {
	if vectors {
		spreadAVX2(matrix, terms, x)
	} else {
		spreadPlain(matrix, terms, x)
	}
}

// Gather adds max(High·column, Low·column) to y, entry by entry, for each term.
// Every column must lie within the matrix; that is not checked.
func Gather(matrix []float64, terms []Term, y []float64) {
	if vectors {
		gatherAVX2(matrix, terms, y)
	} else {
		gatherPlain(matrix, terms, y)
	}
}

// Losses sets the Low of each term to Σ min(0, column)·x.
// Every column must lie within the matrix; that is not checked.
func Losses(matrix []float64, terms []Term, x []float64) {
	if vectors {
		lossesAVX2(matrix, terms, x)
	} else {
		lossesPlain(matrix, terms, x)
	}
}

func spreadPlain(matrix []float64, terms []Term, x []float64) {
	for _, term := range terms {
		column := matrix[term.Offset:][:len(x)]
		for i, v := range x {
			column[i] += term.High * v
		}
	}
}

func gatherPlain(matrix []float64, terms []Term, y []float64) {
	for _, term := range terms {
		for i, v := range matrix[term.Offset:][:len(y)] {
			y[i] += max(term.High*v, term.Low*v)
		}
	}
}

func lossesPlain(matrix []float64, terms []Term, x []float64) {
	for j := range terms {
		sum := 0.0
		for i, v := range matrix[terms[j].Offset:][:len(x)] {
			sum += min(0, v) * x[i]
		}
		terms[j].Low = sum
	}
}
