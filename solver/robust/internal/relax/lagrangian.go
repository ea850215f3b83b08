package relax

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust/internal/space"
)

// These change how soon the bound gets good, never whether it holds.
const (
	// The most dual steps at the root, and at any other node.
	rootDualSteps, nodeDualSteps = 60, 8
	// A price's step grows while its constraint stays on one side, and shrinks when it crosses.
	stepGrowth, stepShrinkage = 1.6, 0.4
	// minPriceStep, times a price, is the least step that a node starts with.
	minPriceStep = 0.1
	// q moves weightStep of the way toward the worst case, and half as far after each step that fails.
	weightStep, minWeightStep = 0.25, 0.05
	// The steps end when one promises less than a share of the room above the cutoff. Until one has
	// failed they are still growing, so the share is smaller.
	growingPromiseShare, promiseShare = 0.01, 0.1
)

const (
	// maxPriceRatio limits a price, in units of the rewards' size over the constraint's.
	maxPriceRatio = 1e9
	// constraintRounding, times a constraint's largest possible total, covers the rounding in its term.
	constraintRounding = 1e-12
)

// A Lagrangian bounds the nodes of a model with constraints. Write c_kw for the total of constraint
// k's rewards in outcome w, and f for the weights. For any q in the risk envelope and any prices μ ≥ 0,
// a feasible policy's objective is at most
//
//	Σ_w f_w·[(q_w/f_w)·return_w + Σ_k μ_k·c_kw] − Σ_k μ_k·Min_k.
//
// The first sum is the plain mean of a model with combined rewards, which [Dense] or [Sparse] bounds.
// Each node takes a few subgradient steps on q and μ from where its parent stopped. A bound below every
// policy's objective proves the node infeasible.
type Lagrangian struct {
	*space.Problem
	combined combinedRelaxation
	measure  *risk.Measure
	region   space.Region

	floor         float64   // below every policy's objective
	priceUnits    []float64 // by constraint: the rewards' size over its own
	relaxedMinima []float64 // by constraint: Min, less its tolerance and rounding

	coefficients [][]float64 // by outcome: of the rewards, and of each constraint's
	totals       [][]float64 // likewise, at each outcome's optimum
	returns      []float64

	start      *Dual // of the next node; nil before the root
	last, best Dual
}

// A combinedRelaxation bounds the mean of the returns under combined rewards, with no offsets.
type combinedRelaxation interface {
	Enter(allowed space.RowSet, threads int)
	Bound(ctx context.Context, allowed space.RowSet, level int, cutoff float64) Verdict
	// combine sets the rewards, and finds each outcome's optimum in a region with its totals.
	// It gives a bound on their mean, which is +Inf if ctx ended.
	combine(ctx context.Context, r *space.Region, coefficients, totals [][]float64) float64
	// findFeasible searches from the preferred rows for a policy that seems feasible.
	findFeasible(ctx context.Context, allowed space.RowSet, original *space.Problem) []int
	getRelaxation() *relaxation
}

func (l *relaxation) getRelaxation() *relaxation { return l }

// A Dual is a point (q, μ) of a [Lagrangian], with each price's last signed step.
type Dual struct{ q, prices, steps []float64 }

func (d *Dual) copyFrom(source *Dual) {
	d.q, d.prices = append(d.q[:0], source.q...), append(d.prices[:0], source.prices...)
	d.steps = append(d.steps[:0], source.steps...)
}

// NewLagrangian makes the relaxation of one worker. It is sparse if root is nil.
func NewLagrangian(p *space.Problem, root *Root) *Lagrangian {
	m, n := p.Model, len(p.Weights)
	l := &Lagrangian{Problem: p, measure: p.Measure(), returns: make([]float64, n)}
	neutral, model := *p, *m
	neutral.Model, neutral.Criterion, model.Outcomes = &model, risk.Criterion{}, slices.Clone(m.Outcomes)
	maxOffset, span := 0.0, m.Span(mdp.Horizon{}, 0)
	for w := range model.Outcomes {
		maxOffset, model.Outcomes[w].Offset = max(maxOffset, math.Abs(m.Outcomes[w].Offset)), 0
		l.coefficients = append(l.coefficients, make([]float64, 1+len(m.Constraints)))
		l.totals = append(l.totals, make([]float64, 1+len(m.Constraints)))
	}
	size := cmp.Or(m.LargestReward()*span+maxOffset, 1)
	l.floor = -2 * size
	for k, c := range m.Constraints {
		largest := m.SelectConstraint(k).LargestReward() * span
		l.priceUnits = append(l.priceUnits, size/max(largest, c.Scale()))
		l.relaxedMinima = append(l.relaxedMinima, c.Min-c.Tolerance-constraintRounding*largest)
	}
	if root != nil {
		l.combined = NewDense(&neutral, root)
	} else {
		l.combined = NewSparse(&neutral)
	}
	return l
}

// Enter is like [Dense.Enter].
func (l *Lagrangian) Enter(allowed space.RowSet, threads int) {
	l.combined.Enter(allowed, threads)
	for row, column := range l.Column { // for Propose, in case no node gets as far as the cuts
		if allowed.Has(row) {
			l.combined.getRelaxation().preferred[column] = row
		}
	}
}

// Resume makes the next node start from an ancestor's point. With nil it starts from the last node's.
func (l *Lagrangian) Resume(d *Dual) { l.start = cmp.Or(d, l.start) }

// Resume does nothing, since only a [Lagrangian] has a [Dual].
func (*relaxation) Resume(*Dual) {}

// Bound is like [Dense.Bound]. The bound of an infeasible node is [space.Lowest].
func (l *Lagrangian) Bound(ctx context.Context, allowed space.RowSet, level int, cutoff float64) Verdict {
	cutoff = max(cutoff, l.floor)
	l.region.Set(l.Choices, allowed)
	v := Verdict{Bound: l.improveDual(ctx, cutoff), Pruned: space.Lowest, Branch: Inherited}
	if v.Bound > cutoff && !math.IsInf(v.Bound, 1) {
		l.start = new(Dual)
		l.start.copyFrom(&l.best)
		constant := l.computeConstant(&l.best)
		cut := l.combined.Bound(ctx, allowed, level, cutoff-constant)
		v = Verdict{Bound: min(v.Bound, cut.Bound+constant), Pruned: cut.Pruned + constant, Branch: cut.Branch}
		v.Dual = l.start
		if cut.Bound <= cutoff-constant { // the sum may round up
			v.Bound = min(v.Bound, cutoff)
		}
	}
	if v.Branch == Solved {
		l.branchOnAgreement(ctx, allowed, &v)
	}
	if v.Bound <= l.floor {
		v.Bound = space.Lowest
	}
	if v.Pruned <= l.floor {
		v.Pruned = space.Lowest
	}
	return v
}

// improveDual leaves the rewards combined for the best point that it finds, and gives its bound.
func (l *Lagrangian) improveDual(ctx context.Context, cutoff float64) (bound float64) {
	stepCount := nodeDualSteps
	if l.start != nil {
		l.last.copyFrom(l.start)
	} else {
		l.last.copyFrom(&Dual{q: l.Weights, prices: make([]float64, len(l.priceUnits)), steps: l.priceUnits})
		floats.Scale(minPriceStep, l.last.steps)
		stepCount = rootDualSteps
	}
	for k, price := range l.last.prices {
		step, minStep := l.last.steps[k], minPriceStep*max(price, minPriceStep*l.priceUnits[k])
		l.last.steps[k] = math.Copysign(max(math.Abs(step), minStep), step)
	}
	bound = math.Inf(1)
	for share, minPromise := weightStep, growingPromiseShare; ; {
		value := l.evaluateDual(ctx, &l.last)
		isBest := value < bound
		if isBest {
			bound = value
			l.best.copyFrom(&l.last)
		} else {
			share, minPromise = max(share/2, minWeightStep), promiseShare
		}
		if bound <= cutoff || math.IsInf(value, 1) {
			return min(bound, value)
		}
		promise := l.stepDual(&l.last, share)
		isStalled := promise < minPromise*(bound-cutoff) && cutoff > l.floor && l.start != nil
		if stepCount--; stepCount == 0 || promise == 0 || isStalled || l.Stopped(ctx) {
			if !isBest {
				l.evaluateDual(ctx, &l.best)
			}
			copy(l.best.steps, l.last.steps)
			return bound
		}
	}
}

// evaluateDual gives the bound that lets each outcome choose for itself.
func (l *Lagrangian) evaluateDual(ctx context.Context, d *Dual) float64 {
	for w, coefficients := range l.coefficients {
		coefficients[0] = d.q[w] / l.Weights[w]
		copy(coefficients[1:], d.prices)
	}
	return l.combined.combine(ctx, &l.region, l.coefficients, l.totals) + l.computeConstant(d)
}

func (l *Lagrangian) computeConstant(d *Dual) (constant float64) {
	for w, q := range d.q {
		constant += q * l.Model.Outcomes[w].Offset
	}
	return constant - floats.Dot(d.prices, l.relaxedMinima)
}

// stepDual moves a point that has just been evaluated, and gives the fall that its slopes promise.
func (l *Lagrangian) stepDual(d *Dual, share float64) (promise float64) {
	for w, totals := range l.totals {
		l.returns[w] = totals[0] + l.Model.Outcomes[w].Offset
	}
	mix, worst := l.measure.Mix(l.returns)
	promise = share * max(0, floats.Dot(d.q, l.returns)-mix)
	for w := range d.q {
		d.q[w] += share * (worst[w] - d.q[w])
	}
	for k, price := range d.prices {
		shortfall := l.relaxedMinima[k]
		for w, weight := range l.Weights {
			shortfall -= weight * l.totals[w][1+k]
		}
		switch {
		case price == 0 && shortfall <= 0:
			continue
		case (shortfall > 0) == (d.steps[k] > 0):
			d.steps[k] *= stepGrowth
		default:
			d.steps[k] *= -stepShrinkage
		}
		d.prices[k] = min(max(0, price+d.steps[k]), maxPriceRatio*l.priceUnits[k])
		d.steps[k] = d.prices[k] - price
		promise += shortfall * d.steps[k]
	}
	return promise
}

// branchOnAgreement handles a node in which one policy is best for every outcome's combined rewards.
// That policy may be infeasible or leave slack, so the node is solved only if it has no free state on
// its way. Otherwise the branch is on the closest choice, which a change of prices would turn first.
func (l *Lagrangian) branchOnAgreement(ctx context.Context, allowed space.RowSet, v *Verdict) {
	r := l.combined.getRelaxation()
	v.Candidate = new(l.Verify(ctx, r.preferred))
	l.region.Set(l.Choices, allowed)
	reached, minRegret := l.Model.Reachable(l.Policy(r.preferred)), math.Inf(1)
	for _, f := range l.region.Free {
		for _, row := range f.Rows {
			regret := floats.Dot(l.Weights, r.at(r.regret, row))
			if reached[l.State[f.Column]] && row != r.preferred[f.Column] && !(regret >= minRegret) {
				v.Branch, minRegret = r.preferred[f.Column], regret
			}
		}
	}
	if ctx.Err() != nil && v.Candidate.Objective == space.Lowest { // it may not have been evaluated
		v.Branch = Inherited
	} else if v.Branch == Solved {
		v.Bound = v.Candidate.Objective
	}
}

// Propose gives a feasible policy, or one whose objective is [space.Lowest].
func (l *Lagrangian) Propose(ctx context.Context, allowed space.RowSet) space.Incumbent {
	return l.Verify(ctx, l.combined.findFeasible(ctx, allowed, l.Problem))
}
