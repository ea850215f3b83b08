package sweep

import (
	"math"
	"slices"

	"robustmdp/solver/internal/audit"
	"robustmdp/solver/risk"
)

// What solving one attitude to risk proves about the others, in rewards.
//
// For a fixed α, a policy's objective is the line mean + λ·(CVaR_α − mean).
// The optimum V(λ, α) is the highest of finitely many such lines, so
//
//  1. V is convex in λ: between two λ it lies below the chord of their bounds;
//  2. V never rises with λ or α, since CVaR_α ≤ mean and CVaR_α falls with α.
//
// Where a known policy's line meets the lower of those bounds, it is optimal.

// Essential gives one name to all the criteria that rank policies alike.
func Essential(weights []float64, c risk.Criterion) risk.Criterion {
	lightest, weighted := 1.0, 0
	for _, weight := range weights {
		if weight > 0 {
			lightest, weighted = min(lightest, weight), weighted+1
		}
	}
	switch {
	case c.Neutral() || weighted == 1:
		return risk.Criterion{} // the plain mean
	case 1-c.Alpha <= lightest:
		c.Alpha = 1 // the tail lies within the worst outcome
	}
	return c
}

// A line is a policy's objective as a function of λ, for one α.
type line struct {
	mean, slope float64
	of          *audit.Verified
}

func (l line) at(lambda float64) float64 { return l.mean + lambda*l.slope }

// crossing is the λ at which two lines meet; it is not finite if they are parallel.
func crossing(a, b line) float64 { return (a.mean - b.mean) / (b.slope - a.slope) }

func (s *Solver) line(r *audit.Verified, alpha float64) line {
	summary := risk.Criterion{Alpha: alpha}.Over(s.Weights).Summarize(r.Returns)
	return line{mean: summary.Mean, slope: summary.CVaR - summary.Mean, of: r}
}

// A knownBound is a proven bound on the optimum of an essential criterion.
type knownBound struct {
	risk.Criterion
	bound float64
}

// evidence is what the solves of one model have shown so far.
type evidence struct {
	*Solver
	bounds   []knownBound
	policies []*audit.Verified  // one for each distinct policy
	lines    map[float64][]line // by α, for as many of policies as were needed
}

func newEvidence(s *Solver) *evidence { return &evidence{Solver: s, lines: map[float64][]line{}} }

func (e *evidence) add(r *audit.Verified) {
	c := Essential(e.Weights, r.Criterion)
	e.bounds = append(e.bounds, knownBound{c, r.Bound})
	isSame := func(known *audit.Verified) bool { return known.Evaluation == r.Evaluation || known.Plan.Equal(r.Plan) }
	if !slices.ContainsFunc(e.policies, isSame) {
		e.policies = append(e.policies, r)
	}
}

// upper bounds the optimum of an essential criterion. It may be +Inf.
func (e *evidence) upper(c risk.Criterion) float64 {
	bound := math.Inf(1)
	left, right := knownBound{bound: bound}, knownBound{risk.Criterion{Lambda: 2}, bound}
	for _, known := range e.bounds {
		if known.Lambda <= c.Lambda && known.Alpha <= c.Alpha {
			bound = min(bound, known.bound)
		}
		switch {
		case known.Alpha != c.Alpha && known.Lambda > 0:
		case known.Lambda <= c.Lambda && known.Lambda >= left.Lambda:
			left = known
		case known.Lambda > c.Lambda && known.Lambda < right.Lambda:
			right = known
		}
	}
	if !math.IsInf(left.bound, 1) && !math.IsInf(right.bound, 1) {
		share := (c.Lambda - left.Lambda) / (right.Lambda - left.Lambda)
		bound = min(bound, left.bound+share*(right.bound-left.bound))
	}
	return bound
}

// best gives the line of the best known policy for c. There must be one.
func (e *evidence) best(c risk.Criterion) line {
	for _, r := range e.policies[len(e.lines[c.Alpha]):] {
		e.lines[c.Alpha] = append(e.lines[c.Alpha], e.line(r, c.Alpha))
	}
	return highest(e.lines[c.Alpha], c.Lambda)
}

func highest(lines []line, lambda float64) line {
	top := lines[0]
	for _, l := range lines {
		if l.at(lambda) > top.at(lambda) {
			top = l
		}
	}
	return top
}
