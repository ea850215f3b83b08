package solver

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"robustmdp/datasets"
	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

func sweepGrid(steps int, alphas ...float64) (grid []risk.Criterion) {
	for _, alpha := range alphas {
		for i := range steps + 1 {
			grid = append(grid, risk.Criterion{Lambda: float64(i) / float64(steps), Alpha: alpha})
		}
	}
	return grid
}

func mustSweep(t testing.TB, p Problem, grid []risk.Criterion, o SweepOptions) []*Result {
	t.Helper()
	results, err := Sweep(t.Context(), p, grid, o)
	if err != nil || len(results) != len(grid) {
		t.Fatalf("%d results for %d cells: %v", len(results), len(grid), err)
	}
	return results
}

func sweepModel(t testing.TB, name string) *mdp.Model {
	t.Helper()
	m, err := datasets.Generate(name)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// checkCell holds a result to enumeration, whatever its status.
func checkCell(t *testing.T, m *mdp.Model, r *Result, all [][]float64) {
	t.Helper()
	c, slack := risk.Criterion{Lambda: r.Lambda, Alpha: r.Alpha}, mdptest.Rounding(m)
	optimum, own := bestOf(m, c, all), c.Over(m.Weights()).Summarize(mdptest.Returns(m, r.Plan.Policy))
	for name, pair := range map[string][2]float64{"objective": {r.Objective, own.Objective}, "mean": {r.Mean, own.Mean}, "CVaR": {r.CVaR, own.CVaR}} {
		if math.Abs(m.Sense.Signed(pair[0])-pair[1]) > slack {
			t.Errorf("%v: the %s is %v, but the policy's is %v", c, name, pair[0], pair[1])
		}
	}
	if m.Sense.Signed(r.Bound) < optimum-slack {
		t.Errorf("%v: the bound %v cuts off the optimum %v", c, r.Bound, optimum)
	}
	if r.Status == Optimal && mdptest.Gap(own.Objective, max(own.Objective, optimum-slack), m.LargestReward()) > DefaultGap {
		t.Errorf("%v: %v is called optimal, but the optimum is %v", c, own.Objective, optimum)
	}
}

func everyReturn(m *mdp.Model) (all [][]float64) {
	for policy := range mdptest.Policies(m) {
		all = append(all, mdptest.Returns(m, policy))
	}
	return all
}

func bestOf(m *mdp.Model, c risk.Criterion, all [][]float64) float64 {
	best, measure := math.Inf(-1), c.Over(m.Weights())
	for _, returns := range all {
		value, _ := measure.Mix(returns)
		best = max(best, value)
	}
	return best
}

func TestSweepAgreesWithSolveAndEnumeration(t *testing.T) {
	for seed := range 150 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := mdptest.Seeded(seed)
			m, grid := mdptest.Model(rng, mdptest.Size{States: 5, Actions: 3, Outcomes: 6}), sweepGrid(8, 0, 0.5, 0.95, 1)
			rng.Shuffle(len(grid), func(i, j int) { grid[i], grid[j] = grid[j], grid[i] })
			grid, all := grid[:mdptest.Pick(rng, len(grid), 1+rng.IntN(len(grid)))], everyReturn(m)
			for i, r := range mustSweep(t, Problem{Model: m}, grid, SweepOptions{Threads: 1 + seed%3}) {
				checkCell(t, m, r, all)
				alone, err := Solve(t.Context(), Problem{Model: m, Risk: grid[i]}, Options{})
				if err != nil {
					t.Fatal(err)
				}
				if !r.Plan.Equal(alone.Plan) || r.Status != Optimal || r.Lambda != alone.Lambda || r.Alpha != alone.Alpha || math.Abs(r.Objective-alone.Objective) > mdptest.Rounding(m) {
					t.Errorf("%v: the sweep gives %v worth %v (%s), and Solve %v worth %v", grid[i], r.Plan, r.Objective, r.Status, alone.Plan, alone.Objective)
				}
			}
		})
	}
}

func TestSweepOfOtherMethodsAgreesWithSolve(t *testing.T) {
	for seed := range 30 {
		m := mdptest.Model(mdptest.Seeded(seed), mdptest.Size{States: 4, Actions: 3, Outcomes: 4})
		p, o := Problem{Model: m}, Options{Method: Rectangular, Randomized: seed%3 == 1}
		if seed%3 == 2 {
			p.Horizon, o = 4, Options{}
		}
		grid := sweepGrid(3, 0, 0.5, 1)
		for i, r := range mustSweep(t, p, grid, SweepOptions{Options: o}) {
			p.Risk = grid[i]
			alone, err := Solve(t.Context(), p, o)
			if err != nil {
				t.Fatal(err)
			}
			if math.Abs(r.Objective-alone.Objective) > DefaultGap*max(math.Abs(r.Objective), 1e-6*m.LargestReward()) {
				t.Errorf("seed %d, %v: the sweep gives %v, and Solve %v", seed, grid[i], r.Objective, alone.Objective)
			}
		}
	}
}

func TestFineSweepTakesThePoliciesOfSolve(t *testing.T) {
	m, grid := sweepModel(t, "sir-5-20-1"), sweepGrid(40, 0.5, 0.9)
	for i, r := range mustSweep(t, Problem{Model: m}, grid, SweepOptions{}) {
		alone, err := Solve(t.Context(), Problem{Model: m, Risk: grid[i]}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if r.Status != Optimal || !r.Plan.Equal(alone.Plan) {
			t.Errorf("%v: the sweep gives %v (%s), and Solve %v", grid[i], r.Plan, r.Status, alone.Plan)
		}
	}
}

func TestSweepResumesFromKnownCells(t *testing.T) {
	p, grid := Problem{Model: sweepModel(t, "garnet-15-20-1")}, sweepGrid(10, 0.5, 0.8)
	whole, finished := mustSweep(t, p, grid, SweepOptions{}), 0
	o := SweepOptions{Known: slices.Concat(whole[:1], whole[4:10]), Finished: func(*Result) error { finished++; return nil }}
	for i, r := range mustSweep(t, p, grid, o) {
		if !r.Plan.Equal(whole[i].Plan) || r.Status != Optimal {
			t.Errorf("%v differs when resumed", grid[i])
		}
	}
	if want := len(grid) - len(o.Known); finished != want {
		t.Errorf("%d cells were reported finished, want %d", finished, want)
	}
}

func TestSweepCutShortKeepsValidBounds(t *testing.T) {
	for seed := range 60 {
		m := mdptest.Model(mdptest.Seeded(seed), mdptest.Size{States: 5, Actions: 3, Outcomes: 6})
		ctx, cancel := context.WithCancel(t.Context())
		grid, all, left := sweepGrid(6, 0.5, 0.8), everyReturn(m), seed%6
		o := SweepOptions{Finished: func(*Result) error {
			if left--; left < 0 {
				cancel()
			}
			return nil
		}}
		if seed%2 == 0 {
			o.TimeLimit = time.Nanosecond
		}
		results, err := Sweep(ctx, Problem{Model: m}, grid, o)
		if cancel(); err != nil || len(results) != len(grid) {
			t.Fatalf("seed %d: %d results: %v", seed, len(results), err)
		}
		for _, r := range results {
			checkCell(t, m, r, all)
		}
	}
}

func TestSweepErrors(t *testing.T) {
	p, full := Problem{Model: sweepModel(t, "garnet-15-20-1")}, errors.New("disk full")
	if _, err := Sweep(t.Context(), p, sweepGrid(4, 0.8), SweepOptions{Finished: func(*Result) error { return full }}); !errors.Is(err, full) {
		t.Errorf("a failed save gave %v", err)
	}
	for _, grid := range [][]risk.Criterion{sweepGrid(MaxCells, 0.8), {{Lambda: 2}}} {
		if _, err := Sweep(t.Context(), p, grid, SweepOptions{}); !errors.Is(err, ErrInvalid) {
			t.Errorf("%d cells from %v gave %v", len(grid), grid[0], err)
		}
	}
}

func TestCompareScoresHeldOutOutcomes(t *testing.T) {
	m := sweepModel(t, "garnet-15-20-1")
	train, test := *m, *m
	train.Outcomes, test.Outcomes = slices.Clone(m.Outcomes[:10]), slices.Clone(m.Outcomes[10:])
	for w := range 10 {
		train.Outcomes[w].Weight, test.Outcomes[w].Weight = 0.1, 0.1
	}
	grid := sweepGrid(5, 0.5, 1)
	cells, err := Compare(t.Context(), mustSweep(t, Problem{Model: &train}, grid, SweepOptions{}), &test, 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, cell := range cells {
		if want := mdptest.Objective(&test, grid[i], cell.Plan.Policy); math.Abs(cell.Test.Objective-want) > mdptest.Rounding(m) {
			t.Errorf("%v: held-out objective %v, want %v", grid[i], cell.Test.Objective, want)
		}
		for _, other := range cells {
			if (cell.PolicyName == other.PolicyName) != slices.Equal(cell.Plan.Policy, other.Plan.Policy) {
				t.Errorf("the names %s and %s do not follow the policies", cell.PolicyName, other.PolicyName)
			}
		}
	}
	names := []string{formatPolicyName(0), formatPolicyName(25), formatPolicyName(26), formatPolicyName(702)}
	if !slices.Equal(names, []string{"A", "Z", "AA", "AAA"}) {
		t.Error(names)
	}
}

func BenchmarkSweep(b *testing.B) {
	p, grid := Problem{Model: sweepModel(b, "lockdown-16-50-1")}, sweepGrid(10, 0.5, 0.8, 0.9, 0.95)
	b.Run("shared", func(b *testing.B) {
		for b.Loop() {
			mustSweep(b, p, grid, SweepOptions{})
		}
	})
	b.Run("separate", func(b *testing.B) {
		for b.Loop() {
			for _, c := range grid {
				if _, err := Solve(b.Context(), Problem{Model: p.Model, Risk: c}, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}
