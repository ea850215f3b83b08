package relax

import (
	"math"
	"slices"

	"robustmdp/solver/robust/internal/space"
)

// A Verdict is what a relaxation says of a node.
type Verdict struct {
	Bound  float64
	Pruned float64 // a bound on the policies that reduced-cost fixing removed
	Branch int     // the row to branch on

	Candidate *space.Incumbent // nil, or a policy that was evaluated on the way
	Dual      *Dual            // nil, or the point for the node's descendants to resume from; it never changes
}

// In place of a row to branch on.
const (
	Solved    = -1 // each column has a row that no outcome regrets
	Inherited = -2 // the node has only the bound of a larger one
)

// verdict fixes and branches, given the bound that the penalties add up to.
func (l *relaxation) verdict(bound, cutoff float64) Verdict {
	v := Verdict{Bound: bound, Pruned: space.Lowest}
	if bound <= cutoff {
		return v
	}
	if v.Branch = l.branchingRow(); v.Branch == Solved {
		return v
	}
	if least, found := l.fixByReducedCost(bound, cutoff); found {
		if l.region.Set(l.Choices, l.region.Allowed); l.percentile != nil {
			l.bound() // a preferred row may be gone
		}
		if v.Pruned, v.Branch = bound-least, l.branchingRow(); v.Branch == Solved {
			v.Branch = Inherited
		}
	}
	return v
}

// fixByReducedCost removes each row that would take the bound down to the
// cutoff, and gives the least such fall. A policy that takes a row pays that row's
// penalty in place of the column's least, which is no more than the preferred row's.
func (l *relaxation) fixByReducedCost(bound, cutoff float64) (least float64, found bool) {
	if l.percentile != nil {
		return l.percentile.fixByReducedCost(l, bound, cutoff)
	}
	least = math.Inf(1)
	room := bound - cutoff
	for _, f := range l.region.Free {
		preferred := l.preferred[f.Column]
		for _, row := range f.Rows {
			if reducedCost := l.penalty[row] - l.penalty[preferred]; row != preferred && reducedCost >= room {
				l.region.Allowed.Remove(row)
				least, found = min(least, reducedCost), true
			}
		}
	}
	return least, found
}

// branchingRow picks the row that one child takes and the other forbids. Both
// should lose much, and a second child that is pruned at once costs least, so it
// ranks by the least estimate, less half of the penalty that the bound counts already,
// times the next one cubed.
func (l *relaxation) branchingRow() int {
	best, most := Solved, space.Lowest
	for _, f := range l.region.Free {
		preferred, next := l.preferred[f.Column], math.Inf(1)
		if l.estimate[preferred] == 0 {
			continue
		}
		for _, row := range f.Rows {
			if row != preferred {
				next = min(next, l.estimate[row])
			}
		}
		if score := math.Log(l.estimate[preferred]-l.penalty[preferred]/2) + 3*math.Log(next); score > most {
			best, most = preferred, score
		}
	}
	if best != Solved {
		return best
	}
	// An outcome that has no weight in q, or does not come here yet, may still have a regret.
	for _, f := range l.region.Free {
		if preferred := l.preferred[f.Column]; slices.Max(l.at(l.regret, preferred)) > 0 {
			return preferred
		}
	}
	return Solved
}
