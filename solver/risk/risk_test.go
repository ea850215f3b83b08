package risk_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/risk"
)

func Example() {
	measure := risk.Criterion{Lambda: 0.5, Alpha: 0.75}.Over([]float64{0.25, 0.25, 0.25, 0.25})
	fmt.Printf("%+v\n", measure.Summarize([]float64{10, 12, 2, 16}))
	// Output: {Objective:6 Mean:10 CVaR:2 VaR:2 Worst:2}
}

func TestTailFigures(t *testing.T) {
	returns, weights := []float64{4, 5, 1, 2, -1, -2}, []float64{.1, .2, .3, .1, .3, 0}
	for _, c := range []struct{ tail, valueAtRisk, cvar float64 }{
		{0, -1, -1}, {.01, -1, -1}, {.5, 1, -0.2}, {.6, 1, 0}, {1, 5, 1.6},
	} {
		got := risk.Criterion{Lambda: 1, Alpha: 1 - c.tail}.Over(weights).Summarize(returns)
		if got.VaR != c.valueAtRisk || math.Abs(got.CVaR-c.cvar) > 1e-12 || got.Worst != -1 {
			t.Errorf("tail %v: got %+v, want VaR %v and CVaR %v", c.tail, got, c.valueAtRisk, c.cvar)
		}
	}
}

func TestVaRAtARoundedEdge(t *testing.T) {
	returns := floats.Span(make([]float64, 100), 1, 100)
	got := risk.Criterion{Alpha: 0.95}.Over(slices.Repeat([]float64{0.01}, 100)).Summarize(returns)
	if got.VaR != 5 {
		t.Errorf("VaR is %v, want 5", got.VaR)
	}
}

// CVaR is also max over b of b − E(b − return)⁺/(1 − α), reached at one of the returns.
func TestMixAgreesWithRockafellarUryasev(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		n := 1 + rng.IntN(8)
		returns, weights := make([]float64, n), make([]float64, n)
		for w := range n {
			returns[w], weights[w] = float64(rng.IntN(7)-3), float64(rng.IntN(4))
		}
		weights[0]++
		floats.Scale(1/floats.Sum(weights), weights)
		c := risk.Criterion{Lambda: rng.Float64(), Alpha: rng.Float64()}
		cvar := math.Inf(-1)
		for _, b := range returns {
			shortfall := 0.0
			for w, x := range returns {
				shortfall += weights[w] * max(0, b-x)
			}
			cvar = max(cvar, b-shortfall/(1-c.Alpha))
		}
		got, q := c.Over(weights).Mix(returns)
		if want := (1-c.Lambda)*floats.Dot(weights, returns) + c.Lambda*cvar; math.Abs(got-want) > 1e-9 {
			t.Fatalf("%+v on %v with weights %v: got %v, want %v", c, returns, weights, got, want)
		}
		for w, weight := range weights {
			if low, high := c.Envelope(weight); q[w] < low-1e-12 || q[w] > high+1e-12 {
				t.Fatalf("q[%d] = %v is outside [%v, %v]", w, q[w], low, high)
			}
		}
	}
}

func TestValidate(t *testing.T) {
	for _, c := range []risk.Criterion{{Lambda: -0.1}, {Lambda: 2}, {Alpha: 95}, {Alpha: math.NaN()}} {
		if c.Validate() == nil {
			t.Errorf("%+v was accepted", c)
		}
	}
}
