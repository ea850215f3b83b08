package linear

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
)

const (
	// cycleSteps bounds the memory of GMRES, at one vector a step.
	cycleSteps = 16

	// A cycle of at most keptSteps keeps its preconditioned vectors, which saves a substitution at its end.
	keptSteps = 3

	// deepestCut is as far as one cycle can shrink a residual before its own
	// rounding shows.
	deepestCut = 1e-8
)

// gmres holds the vectors of the method of Saad and Schultz.
type gmres struct {
	// The first cycleSteps+1 are the basis. Then come its first keptSteps vectors after preconditioning, and a spare.
	vectors [cycleSteps + keptSteps + 2][]float64
}

func (g *gmres) vector(i, n int) []float64 {
	if g.vectors[i] == nil {
		g.vectors[i] = make([]float64, n)
	}
	return g.vectors[i]
}

// cycle corrects x for the residual in vector 0, and gives the factor by which
// that has shrunk. It stops when the factor reaches goal, or after cycleSteps.
func (g *gmres) cycle(ctx context.Context, threads int, eq equation, x []float64, goal float64) (cut float64) {
	var (
		h        [cycleSteps][cycleSteps + 1]float64 // columns of the Hessenberg matrix, rotated to a triangle
		cos, sin [cycleSteps]float64
		y        [cycleSteps + 1]float64
	)
	basis := g.vectors[:]
	getPreconditioned := func(k int) []float64 { return g.vector(cycleSteps+1+min(k, keptSteps), len(x)) }
	unit := Largest(basis[0]) // so that squares neither overflow nor vanish
	floats.Scale(1/unit, basis[0])
	orthonormalize(threads, nil, basis[0], y[:1])
	goal *= y[0]
	norm := y[0]
	k := 0
	for ; k < cycleSteps && math.Abs(y[k]) > goal && ctx.Err() == nil; k++ {
		w, z, column := g.vector(k+1, len(x)), getPreconditioned(k), &h[k]
		eq.substitute(basis[k], z)
		eq.multiply(z, w)
		orthonormalize(threads, basis[:k+1], w, column[:k+2])
		for i := range k {
			column[i], column[i+1] = cos[i]*column[i]+sin[i]*column[i+1], cos[i]*column[i+1]-sin[i]*column[i]
		}
		length := math.Hypot(column[k], column[k+1])
		if !(length > 0) {
			break
		}
		cos[k], sin[k], column[k] = column[k]/length, column[k+1]/length, length
		y[k], y[k+1] = cos[k]*y[k], -sin[k]*y[k]
	}
	cut = math.Abs(y[k]) / norm
	for i := k - 1; i >= 0; i-- {
		y[i] /= h[i][i]
		floats.AddScaled(y[:i], -y[i], h[i][:i])
	}
	if k <= keptSteps {
		parallel.Ranges(threads, len(x), func(first, end int) {
			for i := range k {
				floats.AddScaled(x[first:end], unit*y[i], getPreconditioned(i)[first:end])
			}
		})
		return cut
	}
	z := getPreconditioned(0)
	parallel.Ranges(threads, len(z), func(first, end int) {
		clear(z[first:end])
		for i := range k {
			floats.AddScaled(z[first:end], y[i], basis[i][first:end])
		}
	})
	eq.substitute(z, basis[0])
	floats.AddScaled(x, unit, basis[0])
	return cut
}

// orthonormalize makes w a unit vector at right angles to the basis. It sets
// column to the parts of w along each, and then to the length that was left.
func orthonormalize(threads int, basis [][]float64, w, column []float64) {
	for _, dots := range parallel.Blocks(threads, len(w), func(first, end int) (dots [cycleSteps]float64) {
		for i, v := range basis {
			dots[i] = floats.Dot(w[first:end], v[first:end])
		}
		return dots
	}) {
		floats.Add(column[:len(basis)], dots[:len(basis)])
	}
	length := math.Sqrt(floats.Sum(parallel.Blocks(threads, len(w), func(first, end int) float64 {
		for i, v := range basis {
			floats.AddScaled(w[first:end], -column[i], v[first:end])
		}
		return floats.Dot(w[first:end], w[first:end])
	})))
	if column[len(basis)] = length; length > 0 {
		floats.Scale(1/length, w)
	}
}
