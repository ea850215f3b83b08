package mdptest

import (
	"testing"

	"robustmdp/datasets"
	"robustmdp/solver/mdp"
)

// Generate is [datasets.Generate] for a name that must be valid.
func Generate(t testing.TB, name string) *mdp.Model {
	t.Helper()
	m, err := datasets.Generate(name)
	if err != nil {
		t.Fatal(err)
	}
	return m
}
