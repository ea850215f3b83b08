package linear

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// band draws a system whose rows lead to near neighbours, and a right side.
func band(n int) (*System, []float64) {
	rng := rand.New(rand.NewPCG(1, 0))
	a, b := new(System), make([]float64, n)
	a.Reset(n, func(int) int { return 5 })
	for i := range n {
		next, prob := a.Space(i)
		entries := 2 + rng.IntN(4)
		for k := range entries {
			next[k], prob[k] = int32((i+n+(1+rng.IntN(3))*(k%2*2-1))%n), 0.99/float64(entries)
		}
		a.Set(i, entries, 0.01)
		b[i] = rng.Float64()
	}
	return a, b
}

// An updated factor must leave a residual of the order of the drop tolerance, as a new one does.
func TestUpdatedFactorMatchesANewOne(t *testing.T) {
	for _, n := range []int{2000, splitRows + 1} {
		a, b := band(n)
		a.Threads = 2
		measureResidual := func(factorize bool) float64 {
			if factorize {
				if err := a.factorize(t.Context(), finestDrop, math.Inf(1)); err != nil {
					t.Fatal(err)
				}
			}
			eq, x, y := &backward{System: a}, make([]float64, n), make([]float64, n)
			eq.substitute(b, x)
			eq.multiply(x, y)
			return floats.Distance(y, b, math.Inf(1))
		}
		measureResidual(true)
		const interval = 50
		for i := 0; i < n; i += interval {
			next, prob := a.Space(i)
			next[0], prob[0], next[1], prob[1] = int32((i+5)%n), 0.8, int32((i+n-4)%n), 0.19
			a.Set(i, 2, 0.01)
			a.Changed(1)
		}
		stale, updated := measureResidual(false), measureResidual(true)
		if !a.lu.isUpdate {
			t.Fatalf("%d rows: changing 1 in %d did not lead to an update", n, interval)
		}
		a.lu = nil
		if fresh := measureResidual(true); updated > 100*fresh || updated > stale/1000 {
			t.Errorf("%d rows: residuals are %g stale, %g updated and %g new", n, stale, updated, fresh)
		}
	}
}

// GMRES would hide a faulty factor, so it is tested alone: whole, and in wings.
func TestExactFactorSolvesInOneStep(t *testing.T) {
	for _, n := range []int{200, splitRows + 1} {
		a, b := band(n)
		a.Threads = 2
		if err := a.factorize(t.Context(), 0, math.Inf(1)); err != nil || !a.lu.exact() || a.lu.split() != (n > splitRows) {
			t.Fatalf("%d rows: no exact factor of the expected shape: %v", n, err)
		}
		for _, eq := range []equation{&backward{System: a}, &forward{System: a}, &backward{System: a}} {
			x, y := make([]float64, n), make([]float64, n)
			eq.substitute(b, x)
			if eq.multiply(x, y); !floats.EqualApprox(y, b, 1e-11) {
				t.Errorf("%d rows, %T: off by %g", n, eq, floats.Distance(y, b, math.Inf(1)))
			}
		}
	}
}
