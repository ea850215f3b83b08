package datasets_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/datasets"
	"robustmdp/internal/mdptest"
)

func ExampleGenerate() {
	m, err := datasets.Generate("lockdown-30-50-1")
	if err != nil {
		panic(err)
	}
	fmt.Println(m.NumStates(), "states,", len(m.Outcomes), "outcomes")
	// Output: 30 states, 50 outcomes
}

func TestGenerateShapesAndSeeds(t *testing.T) {
	for prefix, want := range map[string]struct{ states, pairs int }{
		"lockdown-7": {7, 14}, "garnet-5": {5, 20}, "sparse-12": {12, 48}, "grid-3": {9, 33},
		"sir-5": {21, 42}, "stock-4": {5, 12}, "pest-10": {10, 50},
	} {
		m := mdptest.Generate(t, prefix+"-3-1")
		if m.NumStates() != want.states || m.NumPairs() != want.pairs || len(m.Outcomes) != 3 {
			t.Errorf("%s: %d states and %d pairs, want %v", prefix, m.NumStates(), m.NumPairs(), want)
		}
		for _, o := range m.Outcomes {
			for pair := range m.NumPairs() {
				if next, prob := o.Arcs(pair); math.Abs(floats.Sum(prob)-1) > 1e-12 || floats.Min(prob) <= 0 || int(next[len(next)-1]) >= want.states {
					t.Fatalf("%s: pair %d leads to %v with %v", prefix, pair, next, prob)
				}
			}
		}
		if !reflect.DeepEqual(m, mdptest.Generate(t, prefix+"-3-1")) || reflect.DeepEqual(m, mdptest.Generate(t, prefix+"-3-2")) {
			t.Errorf("%s: the model must depend on the seed, and on nothing else", prefix)
		}
	}
}

func TestGenerateRefuses(t *testing.T) {
	for name, want := range map[string]string{
		"maze-3-1-1": "one of garnet, grid", "grid-3-1": "FAMILY-SIZE", "grid-3-1-1x": "FAMILY-SIZE",
		"garnet-4-1-1": "at least 5", "grid-3-0-1": "at least 1", "grid-9999999999-1-1": "lower the size",
	} {
		if _, err := datasets.Generate(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
