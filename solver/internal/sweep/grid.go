package sweep

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"robustmdp/solver/internal/audit"
	"robustmdp/solver/risk"
)

// A grid works on essential criteria, in waves. What a wave solves depends
// only on the waves before it, and so not on the threads.
type grid struct {
	*evidence
	cells    map[risk.Criterion][]risk.Criterion // the caller's cells of each essence
	rows     [][]risk.Criterion                  // one for each α, by rising λ; λ = 0 begins them all
	done     map[risk.Criterion]*audit.Verified
	finished func(*audit.Verified) error
	lock     sync.Mutex // of done and finished, within a wave
}

// arrange makes a row for each α of some sorted essential criteria. The plain
// mean, if it is among them, has the first row and begins all the others.
func arrange(sorted []risk.Criterion) (rows [][]risk.Criterion) {
	var origin []risk.Criterion
	for i, c := range sorted {
		if i == 0 || sorted[i-1].Alpha != c.Alpha || sorted[i-1].Lambda == 0 {
			rows = append(rows, slices.Clone(origin))
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], c)
		if c.Lambda == 0 {
			origin = []risk.Criterion{c}
		}
	}
	return rows
}

func byAlphaThenLambda(a, b risk.Criterion) int {
	return cmp.Or(cmp.Compare(a.Alpha, b.Alpha), cmp.Compare(a.Lambda, b.Lambda))
}

func (s *grid) run(ctx context.Context) error {
	for _, c := range slices.SortedFunc(maps.Keys(s.done), byAlphaThenLambda) {
		if err := s.record(ctx, c, s.done[c]); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for wave := s.nextWave(); len(wave) > 0; wave = s.nextWave() {
		err := s.share(ctx, len(wave), func(i, threads int) error {
			err := s.perform(ctx, wave[i], threads)
			if err != nil {
				cancel()
			}
			return err
		})
		for _, t := range wave {
			if r := s.done[t.cell]; r != nil && t.kind == toSolve {
				s.add(r)
			}
		}
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
	return nil
}

// Grid gives a verified result for each criterion, in their order. The known ones are not
// solved again, and finished, if not nil, gets each other as it ends. When ctx ends,
// a cell that was not begun gets the best policy and bound of the others, or is
// left out if they give none.
func (s *Solver) Grid(
	ctx context.Context, criteria []risk.Criterion, known []*audit.Verified, finished func(*audit.Verified) error,
) ([]*audit.Verified, error) {
	g := newGrid(s, criteria, known)
	g.finished = finished
	if err := g.run(ctx); err != nil {
		return nil, err
	}
	g.shareWithUnproven()
	var found []*audit.Verified
	for _, c := range criteria {
		if f := g.done[Essential(s.Weights, c)]; f != nil {
			found = append(found, rename(f, c))
		}
	}
	return found, nil
}

func newGrid(solver *Solver, criteria []risk.Criterion, verified []*audit.Verified) *grid {
	s := &grid{evidence: newEvidence(solver), cells: map[risk.Criterion][]risk.Criterion{}}
	s.done = map[risk.Criterion]*audit.Verified{}
	known := map[risk.Criterion]*audit.Verified{}
	for _, f := range verified {
		known[f.Criterion] = f
	}
	essences := map[risk.Criterion]bool{}
	for _, c := range criteria {
		essence := Essential(s.Weights, c)
		essences[essence] = true
		if f := known[c]; f == nil {
			s.cells[essence] = append(s.cells[essence], c)
		} else if s.done[essence] == nil || f.Gap() < s.done[essence].Gap() {
			s.done[essence] = f
			s.add(f)
		}
	}
	s.rows = arrange(slices.SortedFunc(maps.Keys(essences), byAlphaThenLambda))
	return s
}

func (s *grid) perform(ctx context.Context, t task, threads int) (err error) {
	var f *audit.Verified
	switch t.kind {
	case toCopy:
		f = s.restate(t.from, t.cell, t.bound, nil)
	case toPolish:
		f, err = s.Polish(ctx, t.from, t.cell, t.bound, threads)
	default:
		f, err = s.Solve(ctx, t.cell, t.from, threads)
	}
	if err != nil {
		return err
	}
	return s.record(ctx, t.cell, f)
}

func (s *grid) record(ctx context.Context, essence risk.Criterion, f *audit.Verified) error {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.done[essence] = f
	if s.finished == nil || ctx.Err() != nil {
		return nil //nolint:nilerr // a cell that was cut short is no finished cell, and no error
	}
	for _, c := range s.cells[essence] {
		if err := s.finished(rename(f, c)); err != nil {
			return err
		}
	}
	return nil
}

// shareWithUnproven gives each cell that ended early, or never began, the best
// policy and the best bound that any cell found for it.
func (s *grid) shareWithUnproven() {
	if !s.Exact {
		return
	}
	for _, row := range s.rows {
		for _, c := range row {
			own := s.done[c]
			if own != nil && s.Proven(own) {
				continue
			}
			switch t := s.task(c); {
			case own != nil:
				s.done[c] = s.restate(t.from, c, t.bound, own.Stopped)
				s.done[c].Seconds = own.Seconds
			case t.from != nil && !math.IsInf(t.bound, 1):
				s.done[c] = s.restate(t.from, c, t.bound, context.Canceled)
			}
		}
	}
}
