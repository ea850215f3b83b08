package sweep

import (
	"cmp"
	"math"
	"slices"

	"robustmdp/solver/internal/audit"
	"robustmdp/solver/risk"
)

// A task settles one cell.
type task struct {
	kind  taskKind
	cell  risk.Criterion
	from  *audit.Verified // the best known policy, or nil
	bound float64
}

type taskKind int

const (
	toSolve  taskKind = iota + 1
	toPolish          // the bound proves the known policy, which needs the finishing pass
	toCopy            // the known policy is the answer as it stands
)

// nextWave lists the cells to solve next, then proven ones. It goes by runs:
// neighbours in a row that are not done, and are all proven or all not.
func (s *grid) nextWave() []task {
	var solves, proven []task
	for _, row := range s.rows {
		tasks := make([]task, len(row))
		for i, c := range row {
			if s.done[c] == nil && (c.Lambda > 0 || len(row) == 1) { // λ = 0 has a row of its own too
				tasks[i] = s.task(c)
			}
		}
		for first, end := 0, 0; first < len(row); first = end {
			for end < len(row) && tasks[end].kind == tasks[first].kind {
				end++
			}
			switch run := tasks[first:end]; run[0].kind {
			case toSolve:
				solves = append(solves, s.choose(row, first, run)...)
			case toPolish:
				proven = append(proven, s.chooseProven(row, first, run)...)
			}
		}
	}
	return append(solves, proven...)
}

func (s *grid) task(c risk.Criterion) task {
	if !s.Exact || len(s.policies) == 0 {
		return task{kind: toSolve, cell: c}
	}
	best := s.best(c)
	t := task{kind: toSolve, cell: c, from: best.of, bound: s.upper(c)}
	if best.of.Size.Gap(best.at(c.Lambda), t.bound) <= s.Gap {
		t.kind = toPolish
	}
	return t
}

// choose picks what to solve from a run of open cells that begins at row[first].
// A row's ends come first. Between two known cells it is the one nearest to where
// their policies' lines cross: if either wins there, that proves its whole side.
func (s *grid) choose(row []risk.Criterion, first int, open []task) []task {
	last := len(open) - 1
	switch noLeft, noRight := first == 0, first+len(open) == len(row); {
	case !s.Exact || last == 0:
		return open
	case noLeft && noRight:
		return []task{open[0], open[last]}
	case noLeft:
		return open[:1]
	case noRight:
		return open[last:]
	}
	alpha := open[0].cell.Alpha
	left, right := risk.Criterion{Lambda: row[first-1].Lambda, Alpha: alpha}, row[first+len(open)]
	target := crossing(s.best(left), s.best(right))
	if !(target > left.Lambda && target < right.Lambda) {
		return open[last/2 : last/2+1]
	}
	return []task{slices.MinFunc(open, func(a, b task) int {
		return cmp.Compare(math.Abs(a.cell.Lambda-target), math.Abs(b.cell.Lambda-target))
	})}
}

// chooseProven picks what to do in a run of proven cells. Whatever the finishing
// pass compares is linear in λ, so a policy that it left alone on both sides
// of the run needs no pass within. Failing that, the ends and the middle get one.
func (s *grid) chooseProven(row []risk.Criterion, first int, run []task) []task {
	last := len(run) - 1
	if first > 0 && first+len(run) < len(row) {
		left, right := s.done[row[first-1]], s.done[row[first+len(run)]]
		if left != nil && right != nil && s.Proven(left) && s.Proven(right) && left.Plan.Equal(right.Plan) {
			for i := range run {
				run[i].kind, run[i].from = toCopy, left
			}
			return run
		}
	}
	return slices.Compact([]task{run[0], run[last/2], run[last]})
}
