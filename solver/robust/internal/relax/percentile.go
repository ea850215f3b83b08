package relax

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/risk"
	"robustmdp/solver/robust/internal/space"
)

// A percentile bounds a criterion with the VaR, which no single q does.
//
// That objective is the (1 − α)-quantile over w of (1 − λ)·mean + λ·return_w. Each of those terms is
// linear, with the weights q = (1 − λ)·f + λ·e_w, so the [relaxation] gives it a bound B_w. A quantile
// never falls when its arguments rise, so the quantile of the B_w bounds the objective. The same holds
// among the policies that take a row, with that row's reduced costs taken off.
type percentile struct {
	quantile     *risk.Measure
	bounds       []float64 // B_w
	reducedCosts []float64 // by row and outcome
	scratch      []float64 // by outcome
}

func newPercentile(p *space.Problem) *percentile {
	n := len(p.Weights)
	return &percentile{
		quantile: risk.Criterion{Lambda: 1, Alpha: p.Criterion.Alpha, UseVaR: true}.Over(p.Weights),
		bounds:   make([]float64, n), reducedCosts: make([]float64, p.Rows()*n), scratch: make([]float64, n),
	}
}

func (v *percentile) computeBound(l *relaxation) float64 {
	lambda, minPenalties := l.Criterion.Lambda, v.scratch
	mix := func(terms []float64) { // turns x_w into (1 − λ)·mean + λ·x_w
		mean := (1 - lambda) * floats.Dot(l.Weights, terms)
		for w, x := range terms {
			terms[w] = mean + lambda*x
		}
	}
	copy(v.bounds, l.upper)
	mix(v.bounds)
	for _, f := range l.region.Free {
		for i, row := range f.Rows {
			penalties, losses := l.at(v.reducedCosts, row), l.getLosses(row, l.at(l.caps, f.Column))
			for w := range penalties {
				penalties[w] = losses.ComputeLoss(w) * (1 - penaltyRounding)
			}
			mix(penalties)
			for w, penalty := range penalties {
				if i == 0 || penalty < minPenalties[w] {
					minPenalties[w] = penalty
				}
			}
		}
		floats.Sub(v.bounds, minPenalties)
		for _, row := range f.Rows {
			floats.Sub(l.at(v.reducedCosts, row), minPenalties)
		}
	}
	bound, _ := v.quantile.Mix(v.bounds)
	return bound
}

// fixByReducedCost is [relaxation.fixByReducedCost] for the last bound.
func (v *percentile) fixByReducedCost(l *relaxation, bound, cutoff float64) (minFall float64, found bool) {
	minFall = math.Inf(1)
	for _, f := range l.region.Free {
		remaining := len(f.Rows)
		for _, row := range f.Rows {
			floats.SubTo(v.scratch, v.bounds, l.at(v.reducedCosts, row))
			if remaining > 1 && v.quantile.IsVaRAtMost(v.scratch, cutoff) {
				rowBound, _ := v.quantile.Mix(v.scratch)
				l.region.Allowed.Remove(row)
				minFall, found, remaining = min(minFall, bound-rowBound), true, remaining-1
			}
		}
	}
	return minFall, found
}
