// Package relax bounds the nodes of the search. Each outcome is solved alone
// within a node, and then pays a penalty for the actions that it must share with
// the others. The proof is in three parts, beside [relaxation], [cutter] and
// [occupancy]; the programme whose optimum is the best such bound is beside
// [multipliers].
package relax

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/kernel"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust/internal/space"
)

// penaltyRounding is the share of a penalty that is not counted. It covers the
// rounding in a bound that is a small difference of large terms.
const penaltyRounding = 1e-9

// tiny keeps a quotient finite where its divisor may be 0.
const tiny = 1e-300

// A relaxation holds, for each outcome w, a limit on the return of every policy
// π in a region. With R = regret_w(s, π(s)) and C = min(R, cap_w(s)),
//
//	return_w(π) ≤ upper_w − Σ_s [visits_w(s)·C + minVisits_w(s, π(s))·(R − C)].
//
// The objective is at most Σ q_w return_w for any q in the risk envelope, and
// the outcomes share π(s). So with penalty(s,a) the sum over w of q_w times the
// bracket, no policy of the region beats
//
//	Σ_w q_w upper_w − Σ_s min_a penalty(s,a).
//
// The tables are indexed by row or column, then by outcome.
type relaxation struct {
	*space.Problem
	measure *risk.Measure
	region  space.Region
	barred  []float64 // by row: 0 in a free column's allowed row, and else a cost that hides the row

	optima, upper     []float64 // by outcome
	visits, caps      []float64 // by column
	regret, minVisits []float64 // by row

	returns   []float64 // of each outcome: what q is the worst case for
	q         []float64
	penalty   []float64 // of each row
	estimate  []float64 // of each row: its penalty if there were no caps
	preferred []int     // of each column: the row with the least estimate

	multipliers *multipliers
	step        columnStep
	percentile  *percentile // nil unless the criterion has the VaR
}

func newRelaxation(p *space.Problem) *relaxation {
	n, rows, columns := len(p.Weights), max(1, p.Rows()), max(1, p.Columns()) // so that every outcome has a first entry
	l := &relaxation{
		Problem: p, measure: p.Measure(), returns: make([]float64, n), optima: make([]float64, n), upper: make([]float64, n),
		visits: make([]float64, columns*n), caps: make([]float64, columns*n),
		barred: make([]float64, p.Rows()), regret: make([]float64, rows*n), minVisits: make([]float64, rows*n),
		penalty: make([]float64, p.Rows()), estimate: make([]float64, p.Rows()), preferred: make([]int, p.Columns()),
	}
	l.multipliers, l.step = newMultipliers(l), newColumnStep(n)
	if p.Criterion.UseVaR && !p.Criterion.Neutral() {
		l.percentile = newPercentile(p)
	}
	return l
}

// at gives one row's or column's entries in a table, one for each outcome.
func (l *relaxation) at(table []float64, index int) []float64 {
	n := len(l.upper)
	return table[index*n:][:n]
}

// weigh takes for q the worst case for the returns, and gives their mix.
func (l *relaxation) weigh() (mix float64) {
	mix, l.q = l.measure.Mix(l.returns)
	return mix
}

// getLosses returns the brackets of a row under some caps of its column.
func (l *relaxation) getLosses(row int, caps []float64) kernel.RowLosses {
	return kernel.RowLosses{
		Regret: l.at(l.regret, row), Caps: caps, Visits: l.at(l.visits, l.Column[row]), MinVisits: l.at(l.minVisits, row),
	}
}

// penaltyAt gives a row's penalty under some caps of its column, and its estimate.
func (l *relaxation) penaltyAt(row int, caps []float64) (penalty, estimate float64) {
	losses := l.getLosses(row, caps)
	return losses.Sum(l.q)
}

// bound adds up the penalties.
func (l *relaxation) bound() (bound float64) {
	bound = floats.Dot(l.q, l.upper)
	for _, row := range l.region.Fixed {
		l.preferred[l.Column[row]] = row
	}
	for _, f := range l.region.Free {
		least, preferred := math.Inf(1), f.Rows[0]
		for _, row := range f.Rows {
			l.penalty[row], l.estimate[row] = l.penaltyAt(row, l.at(l.caps, f.Column))
			if least = min(least, l.penalty[row]); l.estimate[row] < l.estimate[preferred] {
				preferred = row
			}
		}
		l.preferred[f.Column] = preferred
		bound -= least * (1 - penaltyRounding)
	}
	if l.percentile != nil { // q has only steered the caps and the branching
		return l.percentile.computeBound(l)
	}
	return bound
}
