package relax

import (
	"context"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/internal/tableau"
)

// randomRegion forbids some rows, and leaves each column one.
func randomRegion(rng *rand.Rand, c *space.Choices) space.RowSet {
	allowed := space.AllRows(c)
	for column := range c.Columns() {
		first, end := c.FirstRow[column], c.FirstRow[column+1]
		for row, kept := first, first+rng.IntN(end-first); row < end; row++ {
			if row != kept && rng.IntN(4) == 0 {
				allowed.Remove(row)
			}
		}
	}
	return allowed
}

// checkRelaxation tests the relaxation's inequality on every policy of a region and every outcome.
func checkRelaxation(t *testing.T, seed int, l *relaxation) {
	t.Helper()
	r := &l.region
	for policy := range mdptest.Policies(l.Model) {
		rows := l.RowsOf(policy)
		if !within(l.Choices, policy, rows, r.Allowed) {
			continue
		}
		for w, got := range mdptest.Returns(l.Model, policy) {
			limit := l.upper[w]
			for _, f := range r.Free {
				regret := l.at(l.regret, rows[f.Column])[w]
				capped := min(regret, l.at(l.caps, f.Column)[w])
				limit -= l.at(l.visits, f.Column)[w]*capped + l.at(l.minVisits, rows[f.Column])[w]*(regret-capped)
			}
			if !(got <= limit+mdptest.Rounding(l.Model)) {
				t.Fatalf("seed %d: policy %v returns %v in outcome %d, above its limit %v", seed, policy, got, w, limit)
			}
		}
	}
}

func within(c *space.Choices, policy mdp.Policy, rows []int, allowed space.RowSet) bool {
	for column, row := range rows {
		if !allowed.Has(row) || int(policy[c.State[column]]) != c.Pair[row] {
			return false
		}
	}
	return true
}

var tinyModels = mdptest.Size{States: 6, Actions: 3, Outcomes: 6}

type bounder interface {
	Enter(space.RowSet, int)
	Bound(context.Context, space.RowSet, int, float64) Verdict
}

func newDense(t *testing.T, p *space.Problem) *Dense {
	return NewDense(p, SolveRoot(t.Context(), tableau.NewPool(p)))
}

// Each way in which the work on an outcome can be cut short must leave a valid cut.
func TestCutsHoldWhateverTheCaps(t *testing.T) {
	var lifted, dropped, unfinished int
	for seed := range 1800 {
		rng := mdptest.Seeded(seed)
		p, _ := space.New(mdptest.Model(rng, tinyModels), mdptest.Criterion(rng), 1)
		d, allowed := newDense(t, p), randomRegion(rng, p.Choices)
		d.Enter(mdptest.Pick(rng, allowed, space.AllRows(p.Choices)), 1)
		d.region.Set(p.Choices, allowed)
		if seed%3 == 1 {
			d.cutters[0].liftRounds = 1
		}
		if seed%2 == 1 {
			d.pool.Workspaces[0].PivotLimit = 0
		}
		for i := range d.caps {
			d.caps[i] = p.Model.LargestReward() * mdptest.Pick(rng, 0, 0.1, 1, 5) * rng.Float64()
		}
		before := floats.Sum(d.caps)
		d.cutAll(t.Context(), true)
		checkRelaxation(t, seed, d.relaxation)
		d.weighOptima()
		for policy := range mdptest.Policies(p.Model) {
			for w, got := range mdptest.Returns(p.Model, policy) {
				if within(p.Choices, policy, p.RowsOf(policy), allowed) && got > d.returns[w]+mdptest.Rounding(p.Model) {
					t.Fatalf("seed %d: outcome %d earns %v, above its optimum %v", seed, w, got, d.returns[w])
				}
			}
		}
		lifted += len(d.cutters[0].tight)
		if seed%3 == 1 && floats.Sum(d.caps) < before {
			dropped++
		}
		if d.Tableaux[0].Residual > mdptest.Rounding(p.Model) {
			unfinished++
		}
	}
	if lifted < 100 || dropped < 50 || unfinished < 10 {
		t.Errorf("%d lifts, %d fallbacks and %d unfinished tableaux are too few to test", lifted, dropped, unfinished)
	}
}

func TestSparseLimitsHold(t *testing.T) {
	for seed := range 400 {
		rng := mdptest.Seeded(seed)
		p, _ := space.New(mdptest.Model(rng, tinyModels), mdptest.Criterion(rng), 1)
		s := NewSparse(p)
		s.Bound(t.Context(), randomRegion(rng, p.Choices), 0, space.Lowest)
		for i := range s.caps {
			s.caps[i] = p.Model.LargestReward() * mdptest.Pick(rng, 0, 0.1, 1, 5) * rng.Float64()
		}
		if !s.cutAll(t.Context(), seed%2 == 0) {
			t.Fatalf("seed %d: the cuts failed", seed)
		}
		checkRelaxation(t, seed, s.relaxation)
	}
}

// The search mostly meets the optimum before it prunes, which would hide a bad
// verdict. Here the cutoff is a random policy's worth.
func TestVerdictsNeverCutOffABetterPolicy(t *testing.T) {
	forbidden := 0
	for seed := range 600 {
		rng := mdptest.Seeded(seed)
		m, c := mdptest.Model(rng, tinyModels), mdptest.Criterion(rng)
		p, _ := space.New(m, c, 1)
		for _, b := range []bounder{newDense(t, p), NewSparse(p)} {
			allowed, cutoff := space.AllRows(p.Choices), mdptest.Optimum(m, c)-0.3*rng.Float64()*p.Model.LargestReward()
			b.Enter(allowed, 1)
			v := b.Bound(t.Context(), allowed, 0, cutoff)
			for policy := range mdptest.Policies(m) {
				limit, rows := v.Bound, p.RowsOf(policy)
				if within(p.Choices, policy, rows, space.AllRows(p.Choices)) && !within(p.Choices, policy, rows, allowed) {
					limit = min(v.Pruned, cutoff)
					forbidden++
				}
				if got := mdptest.Objective(m, c, policy); !(got <= limit+mdptest.Rounding(m)) {
					t.Fatalf("seed %d, %T: policy %v is worth %v, above its bound %v", seed, b, policy, got, limit)
				}
			}
		}
	}
	if forbidden < 1000 {
		t.Errorf("only %d policies were forbidden", forbidden)
	}
}
