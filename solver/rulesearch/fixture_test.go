package rulesearch_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"robustmdp/modelspec"
	"robustmdp/solver"
)

// townSpec has 144 candidates, some of which are the same rule.
const townSpec = `
kind: compartments
population: 20000
horizon: 80
discount_rate: 0
compartments: [S, I, R]
parameters: {beta: {uniform: [0.35, 0.7]}}
actions: {open: {mixing: 1, price: 0}, close: {mixing: 0.5, price: 0.02}}
transitions:
  - {from: S, to: I, rate: beta * mixing * S * I / N, name: case}
  - {from: I, to: R, rate: 0.25 * I}
cost: price + 8 * max(0, I / N - 0.04)
initial: {S: N - 200, I: 200}
outcomes: {samples: 20, test: 20, seed: 1}
risk: {lambda: 0.5, alpha: 0.8}
decisions: {every: 5, hold: 10, change_cost: 0.02}
signals: {seen: {count: case, window: 5}, constant: {value: N}}
measures: {closed: {total: under(close)}}
rule:
  thresholds: {on: {from: 50, to: 1150, step: 100}, off: {from: 50, to: 1150, step: 100}}
  steps: [{if: seen >= on or (under(close) and seen >= off), then: close}, {then: open}]
`

// timerSpec has no chance in it. With k days closed it costs 10 + (k − 37)²/100.
const timerSpec = `
kind: compartments
population: 10
horizon: 100
discount_rate: 0
compartments: [S, X]
actions: {open: {slope: 0}, close: {slope: 1}}
transitions: [{from: S, to: X, rate: 0 * S}]
cost: 0.2369 + slope * (t - 37) / 50
initial: {S: N}
decisions: {every: 1}
measures: {closed: {total: under(close)}}
rule:
  thresholds: {days: {from: 1, to: 5000}}
  steps: [{if: t < days, then: close}, {then: open}]
`

// tryLoad loads a spec after replacing each old text, which must be there, by the one after it.
func tryLoad(t testing.TB, text string, changes ...string) (*modelspec.Input, error) {
	t.Helper()
	for change := range slices.Chunk(changes, 2) {
		if !strings.Contains(text, change[0]) {
			t.Fatalf("no %q to replace", change[0])
		}
		text = strings.Replace(text, change[0], change[1], 1)
	}
	path := filepath.Join(t.TempDir(), "spec.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return modelspec.Load(t.Context(), path, modelspec.Options{})
}

func loadProblem(t testing.TB, text string, changes ...string) solver.Problem {
	t.Helper()
	return must(tryLoad(t, text, changes...)).Problem()
}

func readCase(name string) string {
	return string(must(os.ReadFile(filepath.Join("..", "..", "testdata", "cases", name+".yaml"))))
}

func solveProblem(t *testing.T, p solver.Problem, o solver.Options) *solver.Result {
	t.Helper()
	o.TimeLimit = 10 * solver.DefaultTimeLimit
	return must(solver.Solve(t.Context(), p, o))
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
