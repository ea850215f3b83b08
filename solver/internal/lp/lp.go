// Package lp finds the best randomized policy of a discounted model with one outcome and constraints.
//
// That is a linear programme in the discounted visits to each pair (Altman, 1999), whose corners without
// the constraints are the deterministic policies. So it is solved by Dantzig–Wolfe decomposition:
//
//	maximise Σ_i x_i·return_i   subject to   Σ_i x_i·total_ik ≥ Min_k,   Σ_i x_i = 1,   x ≥ 0
//
// over deterministic policies i. The simplex method needs only a basis with a row for each constraint and
// one more, and dynamic programming under the combined rewards finds the column to enter.
package lp

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

const (
	// zeroTolerance is the relative size below which a reduced cost or a pivot is rounding.
	zeroTolerance = 1e-11
	// maxPivots ends a cycle of degenerate pivots. The bound then shows what is left.
	maxPivots = 10_000
)

// A column is a policy, a constraint's surplus or, in phase 1, its shortfall.
type column struct {
	entries     []float64 // each constraint's total over its scale, and then 1 for a policy
	reward      float64
	isShortfall bool
	policy      mdp.Policy
	visits      []float64 // by state
}

type simplex struct {
	model   *mdp.Model
	threads int
	side    []float64 // the right-hand side
	scales  []float64 // by constraint
	basis   []*column
	columns []*column // that may enter

	factors mat.LU
	x       []float64 // by basic column
	prices  []float64 // by row
}

// Solve gives a mixed plan with each constraint's shadow price. If no policy is feasible, it gives the
// one that violates the constraints least, and the bound is −Inf.
func Solve(ctx context.Context, m *mdp.Model, _ risk.Criterion, settings mdp.Settings) (mdp.Solution, error) {
	s := &simplex{model: m, threads: settings.Threads}
	for k, c := range m.Constraints {
		scale := max(c.Scale(), m.SelectConstraint(k).LargestReward())
		s.scales, s.side = append(s.scales, scale), append(s.side, c.Min/scale)
	}
	s.side, s.prices = append(s.side, 1), make([]float64, len(s.side)+1)
	first, bound, err := s.findPolicy(ctx, 1)
	if err != nil {
		return mdp.Solution{}, err
	}
	s.start(first)
	found := mdp.Solution{Bound: bound}
	shortfallBound, err := s.optimize(ctx, 0)
	if err == nil && s.isFeasible() {
		bound, err = s.optimize(ctx, 1)
		found.Bound, found.Prices = min(found.Bound, bound), s.getShadowPrices()
	} else if shortfallBound < 0 {
		found.Bound = math.Inf(-1)
	}
	found.Plan, found.Bound = s.mixPolicies(), found.Bound+m.Outcomes[0].Offset
	if err == nil && found.Prices != nil {
		found.Plan, err = s.correctMixture(context.WithoutCancel(ctx), found.Plan)
	}
	return found, err
}

// correctMixture moves the mixture inside any constraint that it misses, since the visits of a large
// chain have fewer digits than its totals.
func (s *simplex) correctMixture(ctx context.Context, plan mdp.Plan) (mdp.Plan, error) {
	totals, err := s.model.ComputeConstraintTotals(ctx, plan, mdp.Horizon{}, s.threads)
	if err != nil || s.model.SumViolations(totals) == 0 {
		return plan, err
	}
	for k, c := range s.model.Constraints {
		s.side[k] += max(0, c.Min-totals[k]) / s.scales[k]
	}
	err = s.factorize(1)
	return s.mixPolicies(), err
}

// start makes the basis of one policy with each constraint's surplus or shortfall.
func (s *simplex) start(policy *column) {
	for k := range s.scales {
		surplus, shortfall := &column{entries: make([]float64, len(s.side))}, &column{isShortfall: true}
		shortfall.entries = slices.Clone(surplus.entries)
		surplus.entries[k], shortfall.entries[k] = -1, 1
		if s.columns = append(s.columns, surplus, shortfall); policy.entries[k] >= s.side[k] {
			s.basis = append(s.basis, surplus)
		} else {
			s.basis = append(s.basis, shortfall)
		}
	}
	s.basis, s.columns = append(s.basis, policy), append(s.columns, policy)
}

// getCost gives a column's objective: in phase 1, whose rewardWeight is 0, only shortfalls have any.
func (c *column) getCost(rewardWeight float64) float64 {
	if c.isShortfall {
		return rewardWeight - 1
	}
	return rewardWeight * c.reward
}

// optimize pivots until no column gains or ctx ends, and gives the best Lagrangian bound on the way.
func (s *simplex) optimize(ctx context.Context, rewardWeight float64) (bound float64, err error) {
	bound = math.Inf(1)
	gains := func(c *column) bool {
		cost, size := c.getCost(rewardWeight), floats.Norm(s.prices, 1)
		canEnter := !slices.Contains(s.basis, c) && (!c.isShortfall || rewardWeight == 0)
		return canEnter && cost-floats.Dot(s.prices, c.entries) > zeroTolerance*(math.Abs(cost)+size)
	}
	for pivotCount := 0; ; pivotCount++ {
		if err := s.factorize(rewardWeight); err != nil {
			return bound, err
		}
		if ctx.Err() != nil || pivotCount == maxPivots || rewardWeight == 0 && s.isFeasible() {
			return bound, nil //nolint:nilerr // the basis so far is the result
		}
		entering := slices.IndexFunc(s.columns, gains) // Bland's rule
		if entering < 0 {
			policy, dualValue, err := s.findPolicy(ctx, rewardWeight)
			if err != nil {
				return bound, err
			}
			isKnown := func(c *column) bool { return slices.Equal(c.policy, policy.policy) }
			if bound = min(bound, dualValue); !gains(policy) || slices.ContainsFunc(s.columns, isKnown) {
				return bound, nil
			}
			entering, s.columns = len(s.columns), append(s.columns, policy)
		}
		if err := s.pivot(s.columns[entering], rewardWeight); err != nil {
			return bound, err
		}
	}
}

// factorize sets the basis's factors, values and prices.
func (s *simplex) factorize(rewardWeight float64) error {
	n := len(s.basis)
	matrix, costs := mat.NewDense(n, n, nil), make([]float64, n)
	for j, c := range s.basis {
		matrix.SetCol(j, c.entries)
		costs[j] = c.getCost(rewardWeight)
	}
	s.factors.Factorize(matrix)
	s.x = make([]float64, n)
	return cmp.Or(s.solveBasis(s.x, s.side, false), s.solveBasis(s.prices, costs, true))
}

func (s *simplex) solveBasis(x, side []float64, isTransposed bool) error {
	return s.factors.SolveVecTo(mat.NewVecDense(len(x), x), isTransposed, mat.NewVecDense(len(side), side))
}

// pivot brings a column into the basis. In phase 2 a shortfall that is still basic must not change.
func (s *simplex) pivot(entering *column, rewardWeight float64) error {
	direction := make([]float64, len(s.basis))
	if err := s.solveBasis(direction, entering.entries, false); err != nil {
		return err
	}
	leaving, minRatio, minPivot := 0, math.Inf(1), zeroTolerance*floats.Norm(direction, math.Inf(1))
	for j, rate := range direction {
		if s.basis[j].isShortfall && rewardWeight > 0 {
			rate = math.Abs(rate)
		}
		if ratio := max(0, s.x[j]) / rate; rate > minPivot && ratio < minRatio {
			leaving, minRatio = j, ratio
		}
	}
	if s.basis[leaving].isShortfall && rewardWeight > 0 { // keep the part that the tolerance allows
		floats.AddScaled(s.side, -s.x[leaving], s.basis[leaving].entries)
	}
	s.basis[leaving] = entering
	return nil
}

func (s *simplex) isFeasible() bool {
	for j, c := range s.basis {
		if k := floats.MaxIdx(c.entries); c.isShortfall && s.x[j]*s.scales[k] > s.model.Constraints[k].Tolerance/2 {
			return false
		}
	}
	return true
}

func (s *simplex) getShadowPrices() []float64 {
	prices := make([]float64, len(s.scales))
	for k, scale := range s.scales {
		prices[k] = max(0, -s.prices[k]) / scale
	}
	return prices
}

// findPolicy gives the best policy for the rewards combined at the current prices, and the Lagrangian bound.
func (s *simplex) findPolicy(ctx context.Context, rewardWeight float64) (_ *column, bound float64, err error) {
	given, combined, prices := &s.model.Outcomes[0], s.model.Only(0), s.getShadowPrices()
	combined.Outcomes[0].Reward, combined.Outcomes[0].Offset = make([]float64, len(given.Reward)), 0
	given.CombineRewards(combined.Outcomes[0].Reward, append([]float64{rewardWeight}, prices...))
	found, _, err := dp.Solve(ctx, combined, mdp.Settings{Threads: s.threads})
	if err != nil {
		return nil, 0, err
	}
	c := &column{policy: found.Plan.Policy, visits: make([]float64, combined.NumStates())}
	err = combined.Chain(0, found.Plan).Occupancy(context.WithoutCancel(ctx), combined.Initial, c.visits)
	sum := func(rewards []float64) (total float64) {
		for state, pair := range c.policy {
			if pair != mdp.NoPair {
				total += c.visits[state] * rewards[pair]
			}
		}
		return total
	}
	bound = found.Bound
	for k, rewards := range given.ConstraintRewards {
		c.entries = append(c.entries, sum(rewards)/s.scales[k])
		bound -= prices[k] * s.model.Constraints[k].Min
	}
	c.entries, c.reward = append(c.entries, 1), sum(given.Reward)
	return c, bound, err
}

// mixPolicies gives the stationary plan with the visits of the basis's mixture. Where the mixture never
// goes, it follows the policy with the largest share.
func (s *simplex) mixPolicies() mdp.Plan {
	m := s.model
	shares, fallback, maxShare := make([]float64, m.NumPairs()), mdp.Policy(nil), 0.0
	for j, c := range s.basis {
		if c.policy == nil || s.x[j] <= zeroTolerance {
			continue
		}
		if s.x[j] > maxShare {
			fallback, maxShare = c.policy, s.x[j]
		}
		for state, pair := range c.policy {
			if pair != mdp.NoPair {
				shares[pair] += s.x[j] * max(0, c.visits[state])
			}
		}
	}
	for state, pair := range fallback {
		own := shares[m.FirstPair[state]:m.FirstPair[state+1]]
		if total := floats.Sum(own); total > 0 {
			for i := range own {
				own[i] /= total
			}
		} else if pair != mdp.NoPair {
			shares[pair] = 1
		}
	}
	return mdp.Plan{Mixed: shares}
}
