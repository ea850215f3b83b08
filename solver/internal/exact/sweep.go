package exact

import (
	"context"
	"math"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/sweep"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust/local"
)

// maxSweepRows keeps the policy tables to a few GB even if all differ.
const maxSweepRows = 50_000_000

// Sweep verifies the stored results again, and schedules the other cells.
func (b *Backend) Sweep(
	ctx context.Context, criteria []risk.Criterion, stored []*backend.Result, finished func(*backend.Result) error,
) ([]*backend.Result, error) {
	if err := b.prepare(ctx); err != nil {
		return nil, err
	}
	p := b.problem
	rowCount := p.Model.NumStates() * max(1, p.horizon.Steps-p.Model.NumSteps())
	if limit := max(1, maxSweepRows/rowCount); len(criteria) > limit {
		return nil, backend.NewCellLimitError(len(criteria), limit)
	}
	known, err := verifyStored(context.WithoutCancel(ctx), p, stored)
	if err != nil {
		return nil, err
	}
	var report func(*audit.Verified) error
	if finished != nil {
		report = func(v *audit.Verified) error {
			r, err := p.newResult(ctx, v)
			if err != nil {
				return err
			}
			return finished(r)
		}
	}
	cells, err := newScheduler(p).Grid(ctx, criteria, known, report)
	if err != nil {
		return nil, err
	}
	return newResults(ctx, p, cells)
}

// Frontier needs a method whose optima are proven and convex in λ.
func (b *Backend) Frontier(ctx context.Context, searchGap float64) ([]*backend.Result, error) {
	if err := b.prepare(ctx); err != nil {
		return nil, err
	}
	p := b.problem
	cautious := p.Risk
	switch cautious.Lambda = 1; {
	case sweep.Essential(p.Model.Weights(), cautious).Neutral():
		return b.Sweep(ctx, []risk.Criterion{p.Risk}, nil, nil) // λ changes nothing
	case !p.isSoftRobust():
		const cause = "a frontier is traced only for the CVaR, with no limits"
		return nil, backend.Refusef(fault.NoFrontier, backend.SweepInstead, cause)
	case p.Method != backend.Search && p.Method != backend.MILP || p.horizon.Times != nil:
		const format = "a frontier needs proven optima that are convex in lambda, and method %s does not give them here"
		return nil, backend.Refusef(fault.NoFrontier, backend.SweepInstead, format, p.Method)
	case p.Method == backend.Search: // HiGHS's tolerances allow no such proof
		p.Gap = searchGap
	}
	pieces, err := newScheduler(p).Frontier(ctx, p.Risk.Alpha)
	if err != nil {
		return nil, err
	}
	return newResults(ctx, p, pieces)
}

// isSoftRobust reports that the criterion has the CVaR, and that there are no limits. Coordinate ascent
// needs that, and so do proofs from one cell to another.
func (p *problem) isSoftRobust() bool { return p.Objective != backend.VaR && p.Model.Limits == nil }

func newResults(ctx context.Context, p *problem, cells []*audit.Verified) (results []*backend.Result, err error) {
	results = make([]*backend.Result, len(cells))
	for i, v := range cells {
		if results[i], err = p.newResult(ctx, v); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func newScheduler(p *problem) *sweep.Solver {
	s := &sweep.Solver{
		Weights: p.Model.Weights(), Gap: p.Gap, Threads: p.Threads, Steps: p.Model.Span(p.horizon, 0),
		Serial: p.countWork() >= largeWork || p.Method == backend.MILP, // HiGHS runs one solve at a time
		Exact:  p.Method == backend.Search && p.horizon.Times == nil && p.isSoftRobust(),
	}
	s.Solve = func(ctx context.Context, c risk.Criterion, start *audit.Verified, threads int) (*audit.Verified, error) {
		r := p.newRun(c, threads)
		if start != nil {
			r.warmStart = start.Plan.Policy
		}
		return r.solve(ctx)
	}
	s.Polish = func(
		ctx context.Context, known *audit.Verified, c risk.Criterion, bound float64, threads int,
	) (*audit.Verified, error) {
		return p.newRun(c, threads).polish(ctx, known, bound)
	}
	if math.IsInf(s.Steps, 1) && p.Method != backend.Rectangular && !p.isCertain() {
		if equivalent, err := p.getDiscounted(); err == nil { // else the first solve reports it
			s.Steps = equivalent.Span(mdp.Horizon{}, 0)
		}
	}
	return s
}

// polish is [sweep.Solver] Polish.
func (r *run) polish(ctx context.Context, known *audit.Verified, bound float64) (v *audit.Verified, err error) {
	limitedCtx, cancel := r.budget.WithLimit(ctx)
	defer cancel()
	a := answer{Plan: known.Plan}
	if known.Plan.Policy != nil {
		finish := func(ctx context.Context, m *mdp.Model, c risk.Criterion, s mdp.Settings) (mdp.Solution, error) {
			policy, err := local.Finish(ctx, m, c, s.Start)
			return mdp.Solution{Plan: mdp.Plan{Policy: policy}}, err
		}
		if a, err = withDiscount(finish)(limitedCtx, r, mdp.Settings{Start: known.Plan.Policy}); err != nil {
			return nil, err
		}
	}
	if a.Bound = bound; a.Plan.Equal(known.Plan) {
		v = r.applyCriterion(known.Evaluation)
		v.Bound = max(bound, v.Objective)
	} else if v, err = r.verify(context.WithoutCancel(ctx), a, true); err != nil {
		return nil, err
	}
	v.Stopped, v.Seconds = limitedCtx.Err(), r.budget.Elapsed().Seconds()
	return v, nil
}

// verifyStored evaluates earlier results again, and leaves out those that lose their proof.
func verifyStored(ctx context.Context, p *problem, results []*backend.Result) (known []*audit.Verified, err error) {
	for _, r := range results {
		e := p.newEvaluator(r.Criterion(), p.Threads)
		claim := mdp.Solution{Plan: r.Plan, Bound: p.objective.getUnits(p).invert(r.Bound)}
		if fitPlan(p.Model, p.horizon, &claim.Plan) != nil || r.Method == backend.LinearProgram { // for its prices
			continue
		}
		switch r.Status {
		case backend.Infeasible:
			claim.Bound = math.Inf(-1)
		case backend.Undecided:
			claim.Bound = math.Inf(1)
		}
		var v *audit.Verified
		same := slices.IndexFunc(known, func(v *audit.Verified) bool { return v.Plan.Equal(claim.Plan) })
		if same >= 0 && p.Objective != backend.RectangularObjective && p.Model.Limits == nil {
			v = e.applyCriterion(known[same].Evaluation)
			e.setBound(v, claim)
		} else if v, err = e.verify(ctx, answer{Solution: claim}, true); err != nil {
			return nil, err
		}
		if !r.Bounded() && r.Choice != nil && v.Violation == 0 {
			v.Bound = v.Objective
		}
		if v.Seconds = r.Seconds; r.Status == backend.TimeLimit {
			v.Stopped = context.DeadlineExceeded
		}
		if r.Status != backend.Optimal || v.Gap() <= p.Gap {
			known = append(known, v)
		}
	}
	return known, nil
}
