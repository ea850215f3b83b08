package linear

import (
	"context"
	"math"
	"slices"
)

const (
	// keptShare of a small dropped entry is treated as a move that stays put. That
	// nearly keeps the row's sum, and so serves smooth solutions well. The rest
	// stops, and more does where much is dropped, which keeps the pivot safe.
	keptShare = 0.95

	// A part of a factor may have spareEntries, about 200 MB, and fillPerArc for each of the system's.
	spareEntries, fillPerArc = 1 << 24, 3

	// minMove, times the drop tolerance, is the change in a row that an update passes on to the rows that use it.
	minMove = 2

	// batchRows are fetched together, so that their cache misses overlap.
	batchRows = 256
)

// An elimination adds rows to a part of a factor.
//
// Eliminating a state redirects the moves into it to where it leads. Each pivot
// is the sum of the ways to leave a state, never one minus the ways to stay, so
// nothing is subtracted and even the smallest entries keep their digits (the
// method of Grassmann, Taksar and Heyman).
type elimination struct {
	*factor
	part    // a copy, since the two wings lie side by side and are written at once
	updates int
	touched []int32 // the columns of work that the row in hand has
	columns []int32 // those of the system's row
	pending []int32 // those still to eliminate, in falling order

	checksum int32 // keeps the loads of prefetch from being optimised away
}

func (f *factor) eliminate(ctx context.Context, a *System, p *part) error {
	if rows := p.end - p.first; !f.isUpdate {
		entries := (len(a.next) + len(a.next)/8) * rows / len(a.stop)
		p.lower.reset(rows, entries)
		p.upper.reset(rows, entries)
		p.work, p.inexact = slices.Grow(p.work[:0], len(a.stop))[:len(a.stop)], false
	}
	clear(p.work)
	e := elimination{factor: f, part: *p}
	defer func() { *p = e.part }()
	maxEntries := spareEntries + fillPerArc*len(a.next)
	for first := p.first; first < p.end; first += batchRows {
		end := min(first+batchRows, p.end)
		if !f.isUpdate {
			e.prefetch(a, f.order[first:end])
		}
		for i := first; i < end; i++ {
			if f.isUpdate && !e.needsUpdate(i) {
				continue
			}
			e.reduce(a, int32(i))
			e.finish(int32(i))
			if len(e.lower.Next)+len(e.upper.Next) > maxEntries || float64(e.updates) > f.budget {
				return ErrTooSlow
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// prefetch reads the data of some rows in short independent loops, so that their cache misses overlap.
func (e *elimination) prefetch(a *System, rows []int32) {
	var checksum int32
	for _, row := range rows {
		checksum += a.first[row] + a.end[row] + int32(a.stop[row])
	}
	for _, row := range rows {
		if first, last := a.first[row], a.end[row]-1; first <= last {
			checksum += a.next[first] + a.next[last] + int32(a.prob[first]+a.prob[last])
		}
	}
	e.checksum += checksum
}

func (e *elimination) needsUpdate(i int) bool {
	isStale, isMoved := e.isStale[i], e.isMoved
	next, _ := e.lower.row(i - e.first)
	for _, k := range next {
		isStale = isStale || isMoved[k]
	}
	return isStale
}

// reduce spreads row i out in work, and eliminates its earlier columns.
func (e *elimination) reduce(a *System, i int32) {
	next, prob := a.row(int(e.order[i]))
	e.touched, e.columns, e.stop[i] = e.touched[:0], e.columns[:0], a.stop[e.order[i]]
	var top uint64
	for k, j := range next {
		e.columns, top = append(e.columns, e.place[j]), max(top, math.Float64bits(prob[k]))
	}
	least := e.drop * math.Float64frombits(top)
	for e.add(i, least, 1, e.columns, prob); len(e.pending) > 0; {
		k := e.pending[len(e.pending)-1]
		share := e.work[k]
		e.work[k], e.pending = 0, e.pending[:len(e.pending)-1]
		e.lower.add(k, share)
		e.stop[i] += share * e.stop[k]
		holder := &e.part
		if int(k) < holder.first {
			if holder = &e.parts[0]; int(k) >= holder.end {
				holder = &e.parts[1]
			}
		}
		next, prob := holder.upper.row(int(k) - holder.first)
		e.add(i, least, share, next, prob)
	}
}

// add adds a share of a row to row i. An earlier column becomes pending when it
// passes least.
func (e *elimination) add(i int32, least, share float64, next []int32, prob []float64) {
	work, touched, prob := e.work, e.touched, prob[:len(next)]
	count := len(touched)
	touched = slices.Grow(touched, len(next))[:count+len(next)]
	e.updates += len(next)
	for n, j := range next {
		old := work[j]
		sum := old + share*prob[n]
		if work[j], touched[count] = sum, j; math.Float64bits(old) == 0 { // compiles without a branch
			count++
		}
		if j < i && old <= least && sum > least {
			e.pending = append(e.pending, j)
			for p, k := e.pending, len(e.pending)-1; k > 0 && p[k-1] < j; k-- {
				p[k-1], p[k] = j, p[k-1]
			}
		}
	}
	e.touched = touched[:count]
}

// finish moves what is left in work to row i of the upper triangle.
func (e *elimination) finish(i int32) {
	work, upper := e.work, &e.upper
	work[i] = 0
	var top uint64
	for _, j := range e.touched {
		if j > i {
			top = max(top, math.Float64bits(work[j]))
		}
	}
	least := e.drop * math.Float64frombits(top)
	var pivot, dropped float64
	for _, j := range e.touched {
		if p := work[j]; j > i && p > least {
			upper.add(j, p)
			pivot += p
		} else {
			dropped += p
		}
		work[j] = 0
	}
	e.inexact = e.inexact || dropped > 0
	stop := e.stop[i]
	if dropped > 0 {
		stop += dropped * (1 - keptShare*pivot/(pivot+dropped))
	}
	inverse := 1 / (pivot + stop)
	e.inverse[i], e.stop[i] = inverse, stop*inverse
	upper.scaleDraft(inverse)
	e.lower.scaleDraft(inverse)
	if e.isUpdate {
		e.isMoved[i] = e.measureMove(int(i)-e.first) > minMove*e.drop
	}
	upper.setRow(int(i) - e.first)
	e.lower.setRow(int(i) - e.first)
}

// measureMove returns the L1 distance between a row of the upper triangle and the one that is being written.
func (e *elimination) measureMove(row int) (distance float64) {
	work, upper := e.work, &e.upper
	oldNext, oldProb := upper.row(row)
	for k, j := range oldNext {
		work[j] = -oldProb[k]
	}
	for k, j := range upper.Next[upper.draft:] {
		distance, work[j] = distance+math.Abs(work[j]+upper.Prob[upper.draft+k]), 0
	}
	for _, j := range oldNext {
		distance, work[j] = distance-work[j], 0
	}
	return distance
}
