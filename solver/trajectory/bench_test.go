package trajectory_test

import (
	"testing"

	"robustmdp/modelspec"
	"robustmdp/solver/rule"
	"robustmdp/solver/trajectory"
)

func BenchmarkAverageCity(b *testing.B) {
	input, err := modelspec.LoadExample(b.Context(), "city", modelspec.Options{})
	requireNoError(b, err)
	policy := rule.Policy{Rule: input.Rule.With(map[string]float64{"warn": 30, "close": 500, "reopen": 500})}
	s, err := trajectory.New(b.Context(), nil, input.Epidemic, []rule.Policy{policy}, trajectory.Settings{Threads: 1})
	requireNoError(b, err)
	for b.Loop() {
		requireNoError(b, s.Average(b.Context(), 4096, nil))
	}
}
