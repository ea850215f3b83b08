package relax

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"robustmdp/internal/kernel"
	"robustmdp/solver/dp"
	"robustmdp/solver/internal/transform"
	"robustmdp/solver/mdp"
	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/internal/tableau"
	"robustmdp/solver/robust/local"
)

// Sparse bounds nodes in memory that follows the arcs, for models too large for
// tableaux. It makes the cuts of [cutter] from sparse solves.
//
// Pay each nonbasic row j = (t, a) the bonus Σ_{s≠t} max(0, −E(j,s))·cap(s), and
// let U be the optimal values of that model. Then U = V + N·lift for the least
// lifts, δ(j)·regret(j) = U(t) − Q(j), and upper = p₀·U. So only the columns of E
// that have a cap are needed, a few at a time, and none is kept. Where elimination
// would take too long there are no caps, and U is the outcome's own optimum.
type Sparse struct {
	*relaxation
	pool     *tableau.Pool
	workers  []sparseWorker
	outcomes []sparseOutcome
	pairs    []int // of the model, for each that the node allows
	kept     []bool

	uncombined []mdp.Outcome // nil, or with the rewards from before the first combine
}

// A sparseOutcome is what an outcome keeps from round to round. Its policies
// are those of the whole model.
type sparseOutcome struct {
	basis, lifted mdp.Policy // optimal in the node, without and with bonuses
	least         []float64  // visits, by row
	delta         []float64  // by row; 1 until its column has had a cap
	uncapped      bool       // its elimination proved too slow
}

type sparseWorker struct {
	occupancy
	bonuses
}

// NewSparse makes the relaxation. Its threads share the outcomes.
func NewSparse(p *space.Problem) *Sparse {
	s := &Sparse{
		relaxation: newRelaxation(p), pool: tableau.NewPool(p),
		workers: make([]sparseWorker, p.Threads), outcomes: make([]sparseOutcome, len(p.Weights)),
	}
	for w := range s.outcomes {
		s.outcomes[w].least, s.outcomes[w].delta = make([]float64, p.Rows()), slices.Repeat([]float64{1}, p.Rows())
	}
	return s
}

// Enter has nothing to prepare: each node goes on from the last one's multipliers.
func (*Sparse) Enter(space.RowSet, int) {}

func (s *Sparse) setRegion(allowed space.RowSet) {
	s.region.Set(s.Choices, allowed)
	s.kept, s.pairs = make([]bool, s.Model.NumPairs()), s.pairs[:0]
	for state := range s.Model.NumStates() {
		for _, pair := range s.AllowedPairs(state, allowed) {
			s.kept[pair], s.pairs = true, append(s.pairs, pair)
		}
	}
}

// Bound is like [Dense.Bound].
func (s *Sparse) Bound(ctx context.Context, allowed space.RowSet, _ int, cutoff float64) Verdict {
	s.setRegion(allowed)
	for row, column := range s.Column {
		if !allowed.Has(row) {
			s.multipliers.x[row] = 0
		} else if s.multipliers.x[row] == 0 && s.preferred[column] == row {
			s.multipliers.x[row] = negligibleX
		}
	}
	best, last := s.cutInRounds(ctx, s, cutoff)
	return s.conclude(ctx, s, best, last, cutoff)
}

// Propose is like [Dense.Propose], but may leave the allowed rows.
func (s *Sparse) Propose(ctx context.Context, _ space.RowSet) space.Incumbent {
	return local.Gradient(ctx, s.Problem, s.preferred, 0)
}

func (s *Sparse) cutAll(ctx context.Context, solve bool) bool {
	var failed atomic.Bool
	s.pool.Each(func(worker, w int) {
		if s.cut(ctx, &s.workers[worker], w, solve) != nil {
			failed.Store(true)
		}
	})
	return !failed.Load()
}

// repriceAll has nothing to do, since the sparse cut sets the prices.
func (s *Sparse) repriceAll() {}

func (s *Sparse) cut(ctx context.Context, worker *sparseWorker, w int, solve bool) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	o, m := &s.outcomes[w], s.Model.Only(w)
	if solve {
		o.least = worker.lowerBounds(s.Problem, w, &s.region)
		if o.basis, err = s.enter(ctx, m, w, o.basis, true); err != nil {
			return err
		}
		if s.optima[w] = s.upper[w]; o.lifted == nil {
			o.lifted = o.basis
		}
	}
	rewards, err := worker.add(ctx, s, w)
	if err != nil || rewards == nil && solve {
		return err
	}
	if rewards != nil {
		m.Outcomes[0].Reward = rewards
	}
	o.lifted, err = s.enter(ctx, m, w, o.lifted, false)
	return err
}

// enter solves a model of outcome w within the node, and sets its upper limit and
// its regrets. If the values leave some row an advantage ε, the limit allows for it as
// [cutter] does.
func (s *Sparse) enter(ctx context.Context, m *mdp.Model, w int, start mdp.Policy, withVisits bool) (mdp.Policy, error) {
	n, o, small := len(s.upper), &m.Outcomes[0], transform.Restrict(m, s.kept)
	policy := small.FirstActions()
	for state, pair := range start {
		if first, end := small.Pairs(state); first < end {
			policy[state] = int32(first + max(0, slices.Index(s.pairs[first:end], int(pair))))
		}
	}
	found, values, err := dp.Solve(ctx, small, mdp.Settings{Gap: space.Roundoff, Start: policy})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	excess := 0.0
	for state, pair := range found.Plan.Policy {
		if policy[state] = s.Base[state]; pair != mdp.NoPair {
			policy[state] = int32(s.pairs[pair])
		}
		for row, pair := range s.AllowedPairs(state, s.region.Allowed) {
			advantage := o.Q(pair, m.Discount, values) - values[state]
			if excess = max(excess, advantage); row >= 0 {
				delta := s.outcomes[w].delta[row]
				s.regret[row*n+w], s.minVisits[row*n+w] = kernel.Positive(-advantage/delta), s.outcomes[w].least[row]*delta
			}
		}
	}
	s.upper[w] = m.Return(0, values) + excess/(1-m.Discount)
	if withVisits {
		clear(values)
		err = found.Chain.Occupancy(ctx, m.Initial, values)
		for _, f := range s.region.Free {
			s.visits[f.Column*n+w] = values[s.State[f.Column]] + tiny
		}
	}
	return policy, err
}
