package solver_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/datasets"
	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
	"robustmdp/solver/trajectory"
)

// example loads an example, after replacing a text in it.
func example(b *testing.B, name, old, text string) *modelspec.Input {
	spec, err := datasets.Examples.ReadFile(datasets.Files(name)[0])
	path := filepath.Join(b.TempDir(), "spec.yaml")
	if err := cmp.Or(err, os.WriteFile(path, bytes.Replace(spec, []byte(old), []byte(text), 1), 0o600)); err != nil {
		b.Fatal(err)
	}
	in, err := modelspec.Load(b.Context(), path, modelspec.Options{})
	if err != nil {
		b.Fatal(err)
	}
	return in
}

// BenchmarkCalls times each call at its example's size, and with ten times the outcomes.
func BenchmarkCalls(b *testing.B) {
	solve := func(change func(*solver.Problem, *solver.Options)) func(solver.Problem) error {
		return func(p solver.Problem) error {
			var o solver.Options
			change(&p, &o)
			_, err := solver.Solve(b.Context(), p, o)
			return err
		}
	}
	fixed := func(p solver.Problem) []solver.Policy {
		return []solver.Policy{{Rule: p.Rule.With(map[string]float64{"warn": 30, "close": 500, "reopen": 500})}}
	}
	samples := map[string]int{"city": 200, "sir-uncertain": 50}
	for _, c := range []struct {
		model, name string
		call        func(solver.Problem) error
	}{
		{"city", "solve", solve(func(*solver.Problem, *solver.Options) {})},
		{"city", "information", solve(func(_ *solver.Problem, o *solver.Options) { o.Information = true })},
		{"city", "regret", solve(func(p *solver.Problem, _ *solver.Options) { p.Objective = solver.Regret })},
		{"city", "evaluate", func(p solver.Problem) error {
			_, err := solver.EvaluateAll(b.Context(), p, fixed(p), solver.Options{})
			return err
		}},
		{"city", "simulate", func(p solver.Problem) error {
			study, err := trajectory.New(b.Context(), nil, p.Epidemic, fixed(p), trajectory.Settings{})
			if err != nil {
				return err
			}
			return study.Average(b.Context(), 5*p.NumOutcomes(), nil)
		}},
		{"city", "sweep", func(p solver.Problem) error {
			_, err := solver.Sweep(b.Context(), p, []risk.Criterion{{Alpha: 0.9}, {Lambda: 0.5, Alpha: 0.9}, {Lambda: 1, Alpha: 0.9}}, solver.SweepOptions{})
			return err
		}},
		{"sir-uncertain", "horizon", solve(func(p *solver.Problem, _ *solver.Options) { p.Duration = 12 })},
		{"sir-uncertain", "regret", solve(func(p *solver.Problem, o *solver.Options) { p.Objective, o.Information = solver.Regret, true })},
		{"sir-uncertain", "rule", solve(func(p *solver.Problem, _ *solver.Options) {
			step, _ := rule.When("I >= k and S >= s", "confine")
			levels := floats.Span(make([]float64, 8), 1, 8)
			p.Rule = &rule.Rule{Thresholds: []rule.Threshold{{Name: "k", Candidates: levels}, {Name: "s", Candidates: levels}}, Steps: []rule.Step{step, {Then: "expose"}}}
		})},
	} {
		for _, scale := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%s/%dx", c.model, c.name, scale), func(b *testing.B) {
				p := example(b, c.model, fmt.Sprint("samples: ", samples[c.model]), fmt.Sprint("samples: ", scale*samples[c.model])).Problem()
				for b.Loop() {
					if err := c.call(p); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
