package milp

import (
	"math"
	"slices"

	"robustmdp/solver/internal/highs"
)

// HiGHS works to tolerances, and on badly scaled programs it can cut off the
// optimum and report success. This file says how far its bound is believed. The
// limits come from comparing it with enumeration on random models, as the tests do.

// MaxDiscount is the highest that [Solve] takes. At 0.9999, HiGHS 1.15 gives wrong
// optima on models of six states, and can crash.
const MaxDiscount = 0.999

const (
	// tolerance is HiGHS's, for feasibility, optimality and integrality. At its
	// default of 1e-6, a π that is almost 0 lets enough flow through a link row to
	// move the sixth digit of the objective.
	tolerance = 1e-9

	// negligible entries are pruned: with them, HiGHS often finds no solution at
	// all. It is told to keep, in what it derives, the least that it can.
	negligible    = 1e-9
	smallestEntry = 1e-12

	// widestRewards is how many times what a policy earns in a step the largest
	// reward may be. Beyond it HiGHS loses the small rewards beside the large, and
	// its bound is good only to coarseTolerance of the largest possible return.
	widestRewards   = 1e4
	coarseTolerance = 1e-6

	// A matrix entry or a starting probability is delicate below these limits,
	// times the horizon. One run has failed on an entry of 2e-7 at a short horizon
	// too, so the entry's limit is never taken over fewer steps than these.
	delicateEntry = 1e-8
	delicateStart = 1e-5
	delicateSteps = 50

	// Above delicateDiscount one run has failed on ordinary numbers.
	delicateDiscount = 0.99
)

func options(gap float64) map[string]any {
	return map[string]any{
		"threads":                      1,       // the same answer on every machine
		"mip_rel_gap":                  gap / 2, // the rest is left for doubt
		"mip_abs_gap":                  0,
		"mip_feasibility_tolerance":    tolerance,
		"primal_feasibility_tolerance": tolerance,
		"dual_feasibility_tolerance":   tolerance,
		"small_matrix_value":           smallestEntry,
	}
}

// prune gives the matrix without its negligible entries, and the most that any
// one column lost.
func prune(a highs.Problem) (_ highs.Problem, lost float64) {
	kept := a
	kept.First, kept.Row, kept.Value = []int32{0}, nil, nil
	for j := range a.Cost {
		column := 0.0
		for k := a.First[j]; k < a.First[j+1]; k++ {
			if size := math.Abs(a.Value[k]); size < negligible {
				column += size
			} else {
				kept.Row, kept.Value = append(kept.Row, a.Row[k]), append(kept.Value, a.Value[k])
			}
		}
		kept.First, lost = append(kept.First, int32(len(kept.Row))), max(lost, column)
	}
	return kept, lost
}

// doubt is how far HiGHS's bound may lie below the truth. Besides its rounding,
// each step may lose the pruned probability, which could have led to any return.
func (s *session) doubt() float64 {
	size, largestReturn := math.Abs(s.best.objective), s.model.LargestReward()*s.horizon()
	rounding := 10*tolerance*max(size, s.unit*s.horizon()) + tolerance/10*largestReturn // the tolerances add up
	if size < largestReturn/widestRewards {
		rounding = coarseTolerance * largestReturn
	}
	return rounding + s.horizon()*s.lost*largestReturn
}

// delicate reports that one run of HiGHS is not enough.
func (p *Program) delicate() bool {
	below := func(limit float64) func(float64) bool {
		return func(x float64) bool { return x != 0 && math.Abs(x) < limit }
	}
	return p.model.Discount > delicateDiscount ||
		slices.ContainsFunc(p.matrix.Value, below(delicateEntry*max(p.horizon(), delicateSteps))) ||
		slices.ContainsFunc(p.model.Initial, below(delicateStart*p.horizon()))
}
