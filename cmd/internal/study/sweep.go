package study

import (
	"cmp"
	"context"
	"slices"

	"robustmdp/solver"
	"robustmdp/solver/risk"
)

// A Sweep is the cells of a sweep, or the pieces of a frontier.
type Sweep struct {
	Case       Case
	Cells      []solver.Cell
	IsFrontier bool

	// For a report: the least and the most cautious policy, both scored by the latter's criterion.
	Extremes     [2]Extreme
	Trajectories Section[Simulation]
}

// An Extreme is the policy at one end of a sweep, and the criterion that it was chosen for.
type Extreme struct {
	solver.Rival
	Cell      solver.Cell
	Criterion risk.Criterion
}

// SweepGrid solves for each criterion. The request's options replace those in options.
func SweepGrid(ctx context.Context, r Request, grid []risk.Criterion, options solver.SweepOptions) (*Sweep, error) {
	options.Options = r.Options
	results, err := solver.Sweep(ctx, r.Problem, grid, options)
	if err != nil {
		return nil, err
	}
	return newSweep(ctx, r, results, false)
}

// TraceFrontier finds every λ at which the best policy changes, at the problem's α.
func TraceFrontier(ctx context.Context, r Request) (*Sweep, error) {
	results, err := solver.Frontier(ctx, r.Problem, r.Options)
	if err != nil {
		return nil, err
	}
	return newSweep(ctx, r, results, true)
}

func newSweep(ctx context.Context, r Request, results []*solver.Result, isFrontier bool) (*Sweep, error) {
	cells, err := solver.Compare(context.WithoutCancel(ctx), results, r.Test, r.Options.Threads)
	s := &Sweep{Case: r.Case, Cells: cells, IsFrontier: isFrontier}
	if err != nil || len(cells) == 0 {
		return s, err
	}
	if s.Case = s.Case.withHorizonOf(cells[0].Evaluation()); r.Detail == Report {
		r.beginPhase("computing the report")
		s.FindExtremes()
		policies := []solver.Policy{s.Extremes[0].Policy, s.Extremes[1].Policy}
		policies = slices.CompactFunc(policies, func(a, b solver.Policy) bool { return a.Name == b.Name })
		s.Trajectories = s.Case.simulateForReport(ctx, r.Options, policies...)
	}
	return s, nil
}

// FindExtremes sets Extremes, and makes the most cautious criterion that of the case.
func (s *Sweep) FindExtremes() {
	byCaution := func(a, b solver.Cell) int {
		return cmp.Or(cmp.Compare(a.Lambda, b.Lambda), cmp.Compare(a.Alpha, b.Alpha))
	}
	for i, cell := range []solver.Cell{slices.MinFunc(s.Cells, byCaution), slices.MaxFunc(s.Cells, byCaution)} {
		criterion := cell.Criterion()
		s.Extremes[i] = Extreme{newRival("Policy "+cell.PolicyName, cell.Result), cell, criterion}
	}
	most := &s.Extremes[1]
	if s.IsFrontier && most.Cell.Status == solver.Optimal {
		most.Criterion.Lambda = 1 // where the last piece ends
	}
	s.Case.Problem.Risk = most.Criterion
	signed := s.Case.Sense().Signed
	for _, extreme := range s.Extremes {
		var values, weights []float64
		for _, r := range extreme.Returns {
			values, weights = append(values, signed(ObjectiveValue(r))), append(weights, r.Weight)
		}
		summary := most.Criterion.Over(weights).Summarize(values)
		extreme.CVaR, extreme.VaR = signed(summary.CVaR), signed(summary.VaR)
	}
}

// PieceEnd is the λ at which piece i of a frontier ends.
func PieceEnd(pieces []solver.Cell, i int) float64 {
	if i+1 == len(pieces) {
		return 1
	}
	return pieces[i+1].Lambda
}
