package linear

import (
	"context"

	"robustmdp/internal/kernel"
	"robustmdp/internal/parallel"
)

// A factor is I − P = LU, exactly or nearly. Its rows and columns are numbered
// by their place in the order of elimination, and each row of both triangles is divided by its pivot.
//
// The rows form two wings with no move between them, then the bridge that
// joins them. The wings can be factorised and solved at the same time.
type factor struct {
	order, place []int32
	parts        [3]part
	inverse      []float64 // of each pivot
	stop         []float64 // 1 − Σ U(i, ·)
	drop, budget float64

	// An update eliminates only the rows that are stale, and those that use a row which has moved.
	isUpdate         bool
	isStale, isMoved []bool
	changes          int // rows of the system that were set since the last whole elimination
}

const bridge = 2 // the part after the wings

// maxUpdateShare is the share of changed rows from which a factor is made anew. An update would eliminate
// most rows again, or add to the errors and unused memory of earlier ones.
const maxUpdateShare = 0.25

// A part holds the rows from first to end of a factor.
type part struct {
	first, end   int
	lower, upper triangle
	inexact      bool      // some entry was dropped
	work         []float64 // an entry for each column of the factor
}

// A triangle holds sparse rows. A row is written at the end, and then given its index by setRow.
type triangle struct {
	kernel.Rows
	draft int // where the row that is being written starts
}

func (t *triangle) row(i int) (next []int32, prob []float64) {
	first, end := t.First[i], t.End[i]
	return t.Next[first:end], t.Prob[first:end]
}

func (t *triangle) add(j int32, p float64) { t.Next, t.Prob = append(t.Next, j), append(t.Prob, p) }

// scaleDraft multiplies the entries added since the last setRow.
func (t *triangle) scaleDraft(factor float64) {
	for k := t.draft; k < len(t.Prob); k++ {
		t.Prob[k] *= factor
	}
}

// setRow makes the entries added since the last call row i, in the old row's memory if they fit.
func (t *triangle) setRow(i int) {
	length := int32(len(t.Next) - t.draft)
	if length <= t.End[i]-t.First[i] {
		copy(t.Next[t.First[i]:], t.Next[t.draft:])
		copy(t.Prob[t.First[i]:], t.Prob[t.draft:])
		t.Next, t.Prob = t.Next[:t.draft], t.Prob[:t.draft]
	} else {
		t.First[i], t.draft = int32(t.draft), len(t.Next)
	}
	t.End[i] = t.First[i] + length
}

func (t *triangle) reset(rows, entries int) {
	t.First, t.End = reserve(t.First, rows)[:rows], reserve(t.End, rows)[:rows]
	clear(t.First)
	clear(t.End)
	t.Next, t.Prob, t.draft = reserve(t.Next, entries), reserve(t.Prob, entries), 0
}

func (f *factor) exact() bool {
	return !f.parts[0].inexact && !f.parts[1].inexact && !f.parts[bridge].inexact
}

// factorize makes lu, without the entries below drop times their row's largest.
// It fails with ErrTooSlow if a part needs too much memory, or more than budget
// updates of an entry.
func (a *System) factorize(ctx context.Context, drop, budget float64) error {
	f, n := a.lu, len(a.stop)
	if f == nil {
		f = &factor{place: make([]int32, n), inverse: make([]float64, n), stop: make([]float64, n)}
		f.isStale, f.isMoved = make([]bool, n), make([]bool, n)
	}
	f.changes += a.changes
	f.isUpdate = !f.exact() && drop == f.drop && float64(f.changes) < maxUpdateShare*float64(n)
	a.lu, f.drop, f.budget = nil, drop, budget
	if f.isUpdate {
		clear(f.isStale)
		clear(f.isMoved)
		for row, isChanged := range a.isChanged {
			if isChanged {
				f.isStale[f.place[row]] = true
			}
		}
	} else {
		f.changes = 0
		a.arrange(f)
	}
	clear(a.isChanged)
	if f.split() {
		if err := parallel.Try(a.Threads, bridge, func(wing int) error { return f.eliminate(ctx, a, &f.parts[wing]) }); err != nil {
			return err
		}
	}
	if err := f.eliminate(ctx, a, &f.parts[bridge]); err != nil {
		return err
	}
	a.lu, a.changes = f, 0
	return nil
}

func (f *factor) split() bool { return f.parts[bridge].first > 0 }

func (f *factor) inWings(threads int, body func(*part)) {
	if f.split() {
		parallel.For(threads, bridge, func(wing int) { body(&f.parts[wing]) })
	}
}

// solve sets x = (LU)⁻¹b.
func (f *factor) solve(threads int, b, x []float64) {
	last := &f.parts[bridge]
	f.inWings(threads, func(p *part) { f.gatherLower(p, b, last.work) })
	f.gatherLower(last, b, last.work)
	f.gatherUpper(last, last.work, x)
	f.inWings(threads, func(p *part) { f.gatherUpper(p, last.work, x) })
}

func (f *factor) gatherLower(p *part, b, work []float64) {
	own, inverse := work[p.first:p.end], f.inverse[p.first:p.end]
	for i, row := range f.order[p.first:p.end] { // apart from the sums, so that cache misses overlap
		own[i] = b[row] * inverse[i]
	}
	p.lower.Affine(kernel.Forward, work, own, own, 1)
}

func (f *factor) gatherUpper(p *part, work, x []float64) {
	own := work[p.first:p.end]
	p.upper.Affine(kernel.Reversed, work, own, own, 1)
	for i, row := range f.order[p.first:p.end] {
		x[row] = own[i]
	}
}

// solveTransposed sets x = (LU)⁻ᵀb. Both wings add to the bridge, so each part
// has its own vector.
func (f *factor) solveTransposed(threads int, b, x []float64) {
	last := &f.parts[bridge]
	f.inWings(threads, func(p *part) {
		clear(p.work[last.first:])
		f.scatterUpper(p, b)
	})
	f.scatterUpper(last, b)
	f.scatterLower(last, x)
	f.inWings(threads, func(p *part) { f.scatterLower(p, x) })
}

func (f *factor) scatterUpper(p *part, b []float64) {
	own := p.work[p.first:p.end]
	for i, row := range f.order[p.first:p.end] {
		own[i] = b[row]
	}
	if p == &f.parts[bridge] && f.split() {
		clear(p.work[:p.first])
		for i := range own {
			own[i] += f.parts[0].work[p.first+i] + f.parts[1].work[p.first+i]
		}
	}
	p.upper.Scatter(kernel.Forward, p.work, own)
}

func (f *factor) scatterLower(p *part, x []float64) {
	own, inverse := p.work[p.first:p.end], f.inverse[p.first:p.end]
	if last := &f.parts[bridge]; p != last {
		for i, sent := range last.work[p.first:p.end] {
			own[i] += sent
		}
	}
	p.lower.Scatter(kernel.Reversed, p.work, own)
	for i, row := range f.order[p.first:p.end] {
		x[row] = own[i] * inverse[i]
	}
}
