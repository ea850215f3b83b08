package audit

import (
	"math"
	"testing"

	"robustmdp/solver/mdp"
)

func TestABoundIsTrustedOnlyWithinRounding(t *testing.T) {
	z := Size{Magnitude: 10, Deviation: 3}
	for bound, want := range map[float64]float64{10: 0, 10 - 1e-12: 1e-13, 10.001: 1e-4, 10 - 1e-6: math.MaxFloat64, math.Inf(1): math.MaxFloat64} {
		if got := z.Gap(10, z.ValidateBound(10, mdp.Solution{Bound: bound})); math.Abs(got-want) > want/100 {
			t.Errorf("the bound %v on 10 gives the gap %v, want %v", bound, got, want)
		}
	}
	if got := z.ValidateBound(10, mdp.Solution{Bound: math.NaN()}); !math.IsInf(got, 1) {
		t.Errorf("the bound NaN is trusted as %v", got)
	}
}
