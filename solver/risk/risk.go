// Package risk scores a policy by its returns over weighted outcomes.
//
// The soft-robust criterion is
//
//	(1 − λ)·mean + λ·CVaR_α
//
// where CVaR_α averages the lowest 1 − α of the weight and splits the outcome
// at the edge of that tail. Higher is better throughout: negate costs first.
package risk

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// weightTolerance absorbs rounding where summed weights meet the tail's edge:
// in floating point, five outcomes of 1/100 fall short of 1 − 0.95.
const weightTolerance = 1e-12

// A Criterion is an attitude to risk. The zero value is the plain mean.
type Criterion struct {
	Lambda float64 // share of the objective given to CVaR
	Alpha  float64 // 0 makes CVaR the mean, and 1 the worst outcome
	// UseVaR puts the VaR in place of the CVaR. That is the percentile criterion, which is monotone
	// but not concave, and so has no envelope.
	UseVaR bool
}

// Default is the attitude taken when the user states none.
var Default = Criterion{Lambda: 0.5, Alpha: 0.9}

// Validate reports a λ or α outside [0, 1].
func (c Criterion) Validate() error {
	if !(c.Lambda >= 0 && c.Lambda <= 1) {
		return fmt.Errorf("lambda is %v; it must be from 0 (the mean alone) to 1 (the bad tail alone)", c.Lambda)
	}
	if !(c.Alpha >= 0 && c.Alpha <= 1) {
		return fmt.Errorf("alpha is %v; it must be from 0 (all outcomes) to 1 (the worst outcome)", c.Alpha)
	}
	return nil
}

// Envelope gives the range of q for an outcome of the given weight. The
// criterion is the minimum of Σ q·return over distributions q in these ranges.
func (c Criterion) Envelope(weight float64) (low, high float64) {
	if weight == 0 {
		return 0, 0
	}
	low = (1 - c.Lambda) * weight
	return low, low + c.Lambda*min(1, weight/(1-c.Alpha))
}

// A Summary holds the risk figures of one set of returns.
type Summary struct {
	Objective float64 `json:"objective"`
	Mean      float64 `json:"mean"`
	CVaR      float64 `json:"cvar"`
	VaR       float64 `json:"var"`
	Worst     float64 `json:"worst"`
}

// Map gives the summary with f applied to each figure.
func (s Summary) Map(f func(float64) float64) Summary {
	return Summary{Objective: f(s.Objective), Mean: f(s.Mean), CVaR: f(s.CVaR), VaR: f(s.VaR), Worst: f(s.Worst)}
}

// A Measure applies a criterion to outcomes with fixed weights. It reuses its
// memory, so each goroutine needs its own.
type Measure struct {
	criterion  Criterion
	weights    []float64
	ranked     []rankedOutcome // those with weight, worst first at the last call
	q, changed []float64
}

type rankedOutcome struct {
	value float64
	index int
}

// Over prepares the criterion for outcomes whose weights sum to 1.
func (c Criterion) Over(weights []float64) *Measure {
	m := &Measure{criterion: c, weights: weights, q: make([]float64, len(weights))}
	m.ranked = make([]rankedOutcome, 0, len(weights))
	for w, weight := range weights {
		if weight > 0 {
			m.ranked = append(m.ranked, rankedOutcome{index: w})
		}
	}
	return m
}

// Mix gives the criterion's value, and the distribution q in the envelope for
// which Σ q·returns equals it. The next call overwrites q, and the
// caller must not change it. With the VaR, q has λ more on the outcome that sets it.
func (m *Measure) Mix(returns []float64) (value float64, q []float64) {
	if m.criterion.Neutral() {
		for _, r := range m.ranked {
			value += m.weights[r.index] * returns[r.index]
		}
		return value, m.weights
	}
	m.rank(returns)
	lambda, left := m.criterion.Lambda, 1.0
	if m.criterion.UseVaR {
		floats.ScaleTo(m.q, 1-lambda, m.weights)
		m.q[m.findVaR().index] += lambda
		for _, r := range m.ranked {
			value += m.q[r.index] * r.value
		}
		return value, m.q
	}
	for _, r := range m.ranked {
		share := m.tailShare(r.index, left)
		left -= share
		m.q[r.index] = (1-lambda)*m.weights[r.index] + lambda*share
		value += m.q[r.index] * r.value
	}
	return value, m.q
}

// Summarize gives all the figures. VaR is the least x with P(return ≤ x) ≥ 1 − α.
func (m *Measure) Summarize(returns []float64) Summary {
	var s Summary
	s.Objective, _ = m.Mix(returns)
	m.rank(returns)
	s.Worst, s.VaR = m.ranked[0].value, m.findVaR().value
	left := 1.0
	for _, r := range m.ranked {
		share := m.tailShare(r.index, left)
		left -= share
		s.CVaR += share * r.value
		s.Mean += m.weights[r.index] * r.value
	}
	return s
}

// findVaR needs the outcomes ranked.
func (m *Measure) findVaR() rankedOutcome {
	below := 0.0
	for _, r := range m.ranked {
		if below += m.weights[r.index]; below >= m.criterion.TailWeight() {
			return r
		}
	}
	return m.ranked[len(m.ranked)-1]
}

// IsVaRAtMost compares the VaR with a limit, without sorting.
func (m *Measure) IsVaRAtMost(returns []float64, limit float64) bool {
	below := 0.0
	for w, x := range returns {
		if x <= limit {
			below += m.weights[w]
		}
	}
	return below > 0 && below >= m.criterion.TailWeight()
}

// TailWeight is the least weight that the outcomes at or below the VaR have.
func (c Criterion) TailWeight() float64 { return 1 - c.Alpha - weightTolerance }

// tailShare is an outcome's weight within CVaR, when worse ones leave it left.
// At α = 1 the quotient is +Inf, so the worst outcome takes all.
func (m *Measure) tailShare(outcome int, left float64) float64 {
	return min(left, m.weights[outcome]/(1-m.criterion.Alpha))
}

// rank starts from the last order, which in a solver is nearly right already.
func (m *Measure) rank(returns []float64) {
	for i := range m.ranked {
		m.ranked[i].value = returns[m.ranked[i].index]
	}
	slices.SortFunc(m.ranked, func(a, b rankedOutcome) int {
		switch {
		case a.value < b.value:
			return -1
		case a.value > b.value:
			return 1
		}
		return cmp.Compare(a.index, b.index)
	})
}

// Gain is what a change to some returns adds to their mix, given that mix and its
// q. With q′ for the changed returns it is q′·change + (q′ − q)·returns, a form
// in which a tiny change is not lost. With the CVaR it is never above q·change.
func (m *Measure) Gain(returns, change []float64, mix float64, q []float64) float64 {
	const rounding = 4e-15 // of the mix: a shift that rounding in q could explain
	m.changed = append(m.changed[:0], returns...)
	floats.Add(m.changed, change)
	changedMix, after := m.Mix(m.changed)
	if m.criterion.UseVaR && !slices.Equal(after, q) { // the limit below needs concavity
		return changedMix - mix
	}
	shift := 0.0
	for w, x := range returns {
		shift += (after[w] - q[w]) * (x - mix)
	}
	if shift < rounding*math.Abs(mix) {
		shift = 0
	}
	return min(floats.Dot(after, change)+shift, floats.Dot(q, change))
}

// Combine is the criterion's value for a mean and a CVaR.
func (c Criterion) Combine(mean, cvar float64) float64 { return (1-c.Lambda)*mean + c.Lambda*cvar }

// Neutral reports whether the criterion is the plain mean.
func (c Criterion) Neutral() bool { return c.Lambda == 0 || c.Alpha == 0 && !c.UseVaR }
