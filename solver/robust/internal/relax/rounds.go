package relax

import (
	"context"
	"math"

	"robustmdp/solver/robust/internal/space"
)

const (
	// A node takes up to maxRounds of cuts. It goes on while the room above the
	// cutoff is within reach times the last round's gain.
	maxRounds = 6
	reach     = 1.25
	// With more free columns than this, caps bear on each other enough to repay
	// a second round at every node.
	fewColumns = 20

	// The root starts from no caps at all, and every node inherits its work. Where
	// nodes are dear, that repays many more rounds.
	leastRootRounds, maxRootRounds, rootReach = 8, 24, 30
	// A problem whose PassWork is below smallWork has too few nodes to repay more than smallRootRounds.
	smallWork, smallRootRounds = 4e5, 3
)

// A cutSource enters every outcome in a relaxation, at the caps that it has.
type cutSource interface {
	// cutAll first finds each outcome's optimum in the region, if it is to solve.
	// It reports false if ctx ended and left the tables of no use.
	cutAll(ctx context.Context, solve bool) bool
	// repriceAll sets the prices of the caps from the last cuts.
	repriceAll()
}

// cutInRounds gives the best bound, and the one that the penalties now add up to,
// which is NaN if they were left unfinished.
func (l *relaxation) cutInRounds(ctx context.Context, source cutSource, cutoff float64) (best, last float64) {
	least, most, within := 1, maxRounds, reach
	isRoot := len(l.multipliers.q) == 0
	if isRoot {
		if least = leastRootRounds; !l.Quick() {
			most, within = maxRootRounds, rootReach
		} else if l.PassWork() < smallWork {
			least = smallRootRounds
		}
	} else if len(l.region.Free) > fewColumns {
		least = 2
	}
	if !source.cutAll(ctx, true) {
		return math.Inf(1), math.NaN()
	}
	best = l.weighOptima()
	gain := 0.0
	for round, before := 1, best; ; round, before = round+1, last {
		l.multipliers.stepQ(l)
		if last = l.bound(); last < best {
			best = last
		}
		if best <= cutoff {
			return best, last
		}
		if round == 1 || isRoot {
			source.repriceAll()
		}
		for _, f := range l.region.Free {
			l.step.take(l, l.multipliers, f)
		}
		if gain = max(before-last, gain/4); round == most || round >= least && last-cutoff > within*gain || l.Stopped(ctx) {
			return best, last
		}
		if !source.cutAll(ctx, false) {
			return best, math.NaN()
		}
	}
}

// weighOptima bounds the node by letting each outcome choose for itself.
func (l *relaxation) weighOptima() float64 {
	copy(l.returns, l.optima)
	return l.weigh()
}

// conclude gives the verdict after [relaxation.cutInRounds].
func (l *relaxation) conclude(ctx context.Context, source cutSource, best, last, cutoff float64) Verdict {
	v := Verdict{Pruned: space.Lowest, Branch: Inherited}
	if best > cutoff && !math.IsNaN(last) {
		v = l.verdict(last, cutoff)
	}
	if v.Branch == Solved {
		// A lift can take a regret to 0, so only without caps does agreement
		// mean that one policy is best in every outcome.
		if clear(l.caps); source.cutAll(ctx, false) {
			l.weighOptima()
			l.bound()
			v.Branch = l.branchingRow()
		} else {
			v.Branch = Inherited
		}
	}
	v.Bound = best
	return v
}
