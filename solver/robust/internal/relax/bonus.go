package relax

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/kernel"
	"robustmdp/solver/mdp"
)

const (
	// blockColumns of E are found together: enough to keep the vector units busy.
	blockColumns = 64

	// A round may spend eliminationWork updates on the factors of all outcomes, and
	// columnWork vector multiplications on the columns: some seconds for each.
	eliminationWork, columnWork = 4e9, 5e10

	// keptShare of what an outcome's caps can earn is kept. The rest is spread over many columns.
	keptShare = 0.999
)

// bonuses is a worker's memory for the columns of E that have a cap.
type bonuses struct {
	rewards []float64 // by pair
	rows    []int     // the free rows that are not basic
	flows   []float64 // y/δ of each

	n, e  []float64 // a block of columns: of N by state, and of E by row
	terms []kernel.Term
}

// add gives outcome w's rewards with the bonuses of [Sparse], or nil if it has no
// caps. It drops the caps that it has no time for, and sets the visits, δ and the
// price of the other columns.
func (b *bonuses) add(ctx context.Context, s *Sparse, w int) ([]float64, error) {
	n, o := len(s.upper), &s.outcomes[w]
	b.setFlows(s, w)
	columns, chain := s.capped(w), s.Model.Chain(w, mdp.Plan{Policy: o.basis})
	b.rewards = append(b.rewards[:0], s.Model.Outcomes[w].Reward...)
	b.n = slices.Grow(b.n[:0], s.Model.NumStates()*blockColumns)[:s.Model.NumStates()*blockColumns]
	done := 0
	for spent := 0.0; done < len(columns) && spent < columnWork/float64(n) && !o.uncapped; {
		block := columns[done:min(done+blockColumns, len(columns))]
		states := make([]int, len(block))
		for i, column := range block {
			states[i] = s.State[column]
		}
		work, err := chain.Fundamental(ctx, states, b.n, eliminationWork/float64(n))
		if errors.Is(err, mdp.ErrTooSlow) {
			o.uncapped = true
			break
		} else if err != nil {
			return nil, err
		}
		b.addBlock(s, w, block)
		done, spent = done+len(block), spent+float64(work*len(block))
	}
	for _, column := range columns[done:] {
		s.caps[column*n+w] = 0
	}
	if done == 0 {
		return nil, nil
	}
	return b.rewards, nil
}

// capped lists the columns where outcome w has a cap, by what that can earn. It
// drops the caps that together earn next to nothing.
func (s *Sparse) capped(w int) (columns []int) {
	n, total := len(s.upper), 0.0
	worth := func(column int) float64 { return s.caps[column*n+w] * s.visits[column*n+w] }
	for _, f := range s.region.Free {
		if s.caps[f.Column*n+w] > 0 {
			columns, total = append(columns, f.Column), total+worth(f.Column)
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int { return cmp.Compare(worth(b), worth(a)) })
	count, sum := 0, 0.0
	for ; count < len(columns) && (sum < keptShare*total || count%kernel.Width > 0); count++ {
		sum += worth(columns[count])
	}
	for _, column := range columns[count:] {
		s.caps[column*n+w] = 0
	}
	return columns[:count]
}

// setFlows is the first half of [cutter.reprice], from the last round's lifts.
func (b *bonuses) setFlows(s *Sparse, w int) {
	n, o, x := len(s.upper), &s.outcomes[w], s.multipliers.x
	b.rows, b.flows = b.rows[:0], b.flows[:0]
	for _, f := range s.region.Free {
		state, at := s.State[f.Column], f.Column*n+w
		chosen := f.Rows[max(0, slices.IndexFunc(f.Rows, func(row int) bool { return s.Pair[row] == int(o.lifted[state]) }))]
		net, rest := netVisits(s.visits[at], s.multipliers.price[at], x[chosen]), s.visits[at]
		for _, row := range f.Rows {
			if row != chosen {
				rest -= flowOf(x[row], s.minVisits[row*n+w], net)
			}
		}
		for _, row := range f.Rows {
			y := flowOf(x[row], s.minVisits[row*n+w], net)
			if row == chosen {
				y = kernel.Positive(rest)
			}
			if s.Pair[row] == int(o.basis[state]) {
				o.delta[row] = 1
			} else {
				b.rows, b.flows = append(b.rows, row), append(b.flows, y/o.delta[row])
			}
		}
	}
}

// addBlock turns a block of N into one of E, and adds up its losses by row and by column.
func (b *bonuses) addBlock(s *Sparse, w int, block []int) {
	n, m, width := len(s.upper), s.Model, kernel.Pad(len(block))
	var caps, price, visits [blockColumns]float64
	for i, column := range block {
		caps[i] = s.caps[column*n+w]
	}
	b.e = slices.Grow(b.e[:0], width)[:width]
	for i, row := range b.rows {
		next, prob := m.Outcomes[w].Arcs(s.Pair[row])
		b.terms = append(b.terms[:0], kernel.Term{Offset: s.State[s.Column[row]] * width, High: -1, Low: -1})
		for k, t := range next {
			b.terms = append(b.terms, kernel.Term{Offset: int(t) * width, High: m.Discount * prob[k], Low: m.Discount * prob[k]})
		}
		clear(b.e)
		kernel.Gather(b.n, b.terms, b.e)
		if own := slices.Index(block, s.Column[row]); own >= 0 {
			s.outcomes[w].delta[row], b.e[own] = -b.e[own], 0
		}
		loss := [1]kernel.Term{{Low: -b.flows[i]}}
		kernel.Gather(b.e, loss[:], price[:width])
		kernel.Losses(b.e, loss[:], caps[:width])
		b.rewards[s.Pair[row]] -= loss[0].Low
	}
	for state, p := range m.Start(w) {
		if p > 0 {
			floats.AddScaled(visits[:width], p, b.n[state*width:][:width])
		}
	}
	for i, column := range block {
		s.visits[column*n+w], s.multipliers.price[column*n+w] = visits[i], price[i]
	}
}
