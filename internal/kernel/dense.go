package kernel

import "unsafe"

// Spread adds High·x to the column of each term: a rank-one update.
// Every column must lie within the matrix; that is not checked.
func Spread(matrix []float64, terms []Term, x []float64) {
	if useAVX2 {
		spreadAVX2(matrix, unsafe.SliceData(terms), len(terms), x)
	} else {
		spreadPlain(matrix, terms, x)
	}
}

// Gather adds max(High·column, Low·column) to y, entry by entry, for each term.
// Every column must lie within the matrix; that is not checked.
func Gather(matrix []float64, terms []Term, y []float64) {
	if useAVX2 {
		gatherAVX2(matrix, unsafe.SliceData(terms), len(terms), y)
	} else {
		gatherPlain(matrix, terms, y)
	}
}

// Losses sets the Low of each term to Σ min(0, column)·x.
// Every column must lie within the matrix; that is not checked.
func Losses(matrix []float64, terms []Term, x []float64) {
	if useAVX2 {
		lossesAVX2(matrix, unsafe.SliceData(terms), len(terms), x)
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
