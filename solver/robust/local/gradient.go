package local

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
	"robustmdp/solver/robust/internal/space"
)

const (
	// errorShare of the least gain that counts is the error allowed in the values.
	errorShare = 0.1

	// strayVisits are added to every state's, so that one which the policy does not
	// reach has a good action by the time that it does.
	strayVisits = 1e-20
)

// A profile is one policy's values in every outcome and, unless nil, its visits.
type profile struct {
	values, visits [][]float64
	returns        []float64
}

// newProfile makes one without visits.
func newProfile(p *space.Problem) *profile {
	return &profile{values: p.Model.PerOutcome(), returns: make([]float64, len(p.Weights))}
}

// evaluate fills a profile for a policy, starting from what it holds. The values may
// be out by the error.
func evaluate(ctx context.Context, p *space.Problem, policy mdp.Policy, f *profile, valueError float64) error {
	return p.Model.Chains(mdp.Plan{Policy: policy}, p.Threads, func(w int, chain *mdp.Chain) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := chain.Estimate(ctx, f.values[w], valueError*(1-p.Model.Discount)); err != nil {
			return err
		}
		if f.returns[w] = p.Model.Return(w, f.values[w]); f.visits == nil {
			return nil
		}
		return chain.Occupancy(ctx, p.Model.Start(w), f.visits[w])
	})
}

// A move is a swap, with the objective's slope along it.
type move struct {
	row   int
	slope float64
}

// Gradient is the local search for large models. It takes at once all swaps along
// which the objective rises, and the steeper half of them if together they fail.
// It ends when their slopes promise less than a share of the objective. If ctx ends
// before the start is evaluated, its objective is −Inf.
func Gradient(ctx context.Context, p *space.Problem, start []int, share float64) space.Incumbent {
	best, f, measure := space.Incumbent{Rows: slices.Clone(start), Objective: space.Lowest}, newProfile(p), p.Measure()
	f.visits = p.Model.PerOutcome()
	var moves []move
	for valueError := 0.0; ; {
		rows := slices.Clone(best.Rows)
		for _, m := range moves {
			rows[p.Column[m.row]] = m.row
		}
		if evaluate(ctx, p, p.Policy(rows), f, valueError) != nil {
			return best
		}
		objective, q := measure.Mix(f.returns)
		if objective > best.Objective {
			best.Rows, best.Objective, best.Values = rows, objective, f.copyValues(p, best.Values)
			if moves = risingMoves(p, best, f, q); share > tieTolerance {
				valueError = errorShare * share * math.Abs(objective)
			}
		} else {
			moves = moves[:len(moves)/2]
		}
		promise := 0.0
		for _, m := range moves {
			promise += m.slope
		}
		if promise <= max(share, tieTolerance)*math.Abs(best.Objective) {
			return best
		}
	}
}

// copyValues copies the profile's values, into new memory if that given is nil.
func (f *profile) copyValues(p *space.Problem, into [][]float64) [][]float64 {
	if into == nil {
		into = p.Model.PerOutcome()
	}
	for w := range into {
		copy(into[w], f.values[w])
	}
	return into
}

// risingMoves gives each column's steepest swap if it rises, steepest first. The slope
// of a swap is Σ_w q_w d_w(s) A_w(s,a)/δ_w(s,a), which with the δ of [tableau.Tableau]
// would be its gain. Here δ counts only the returns to s that take one step.
func risingMoves(p *space.Problem, at space.Incumbent, f *profile, q []float64) (moves []move) {
	m, slopes, visits := p.Model, make([]float64, p.Rows()), make([]float64, p.Columns())
	parallel.Ranges(p.Threads, p.Columns(), func(first, end int) {
		for w := range m.Outcomes {
			for column := first; column < end; column++ {
				state := p.State[column]
				mass := q[w] * (f.visits[w][state] + strayVisits)
				own := m.Outcomes[w].Stay(state, p.Pair[at.Rows[column]], m.Discount, f.values[w])
				visits[column] += mass
				for row := p.FirstRow[column]; row < p.FirstRow[column+1]; row++ {
					if row != at.Rows[column] {
						slopes[row] += mass * own.Leave * (m.Outcomes[w].Stay(state, p.Pair[row], m.Discount, f.values[w]).Value - own.Value)
					}
				}
			}
		}
	})
	for column := range at.Rows {
		row := p.FirstRow[column] + floats.MaxIdx(slopes[p.FirstRow[column]:p.FirstRow[column+1]])
		if slopes[row] > tieTolerance*visits[column]*math.Abs(at.Objective) {
			moves = append(moves, move{row, slopes[row]})
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(b.slope, a.slope) })
	return moves
}
