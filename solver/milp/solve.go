package milp

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/fault"
	"robustmdp/solver/internal/highs"
	"robustmdp/solver/internal/transform"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust/local"
)

// ErrNoHiGHS is wrapped by the error for a missing or wrong HiGHS library.
var ErrNoHiGHS = highs.ErrUnavailable

// Solve finds the best policy with HiGHS, and gives it the pass of
// [local.Finish]. No bound comes from the exact search, so each checks the other.
//
// Every policy from HiGHS is evaluated exactly. Its bound is widened for
// rounding, and on delicate numbers it counts only if a second run confirms it.
// Where HiGHS is stopped or fails, or the finished policy beats its bound, the
// bound comes from dynamic programming, and the gap may stay open.
func Solve(ctx context.Context, m *mdp.Model, c risk.Criterion, settings mdp.Settings) (mdp.Solution, error) {
	safe := transform.AvoidPenalties(m) // HiGHS would lose the other rewards beside one
	m, settings.Start = safe.Model, safe.Policy(settings.Start)
	s, err := newSession(ctx, m, c, settings)
	if err != nil {
		return mdp.Solution{}, err
	}
	for run := 0; run < len(s.claims); run++ {
		if err := s.ask(ctx, run); err != nil {
			return mdp.Solution{}, err
		}
		if len(s.claims) == 1 && math.IsInf(s.claims[0], -1) { // infeasibility needs confirming too
			s.claims = append(s.claims, math.Inf(1))
		}
	}
	finished, err := local.Finish(ctx, m, c, s.best.policy)
	if err == nil {
		err = s.best.offer(ctx, finished)
	}
	if err != nil {
		return mdp.Solution{}, err
	}
	return mdp.Solution{Plan: safe.Original(mdp.Plan{Policy: finished}), Bound: s.best.bound(s.claim())}, nil
}

// A session is one or two runs of HiGHS on a program.
type session struct {
	*Program
	settings mdp.Settings
	best     *incumbent

	problem highs.Problem // the pruned matrix, minimising the objective over −scale
	scale   float64
	lost    float64   // to pruning, in one column at most
	claims  []float64 // each run's bound, as a reward
}

func newSession(ctx context.Context, m *mdp.Model, c risk.Criterion, settings mdp.Settings) (*session, error) {
	if m.Discount > MaxDiscount {
		return nil, &fault.Error{
			Cause:  fmt.Sprintf("%v: above a discount of %v, or %.0f steps, HiGHS gives wrong answers and can crash", ErrUnsupported, MaxDiscount, 1/(1-MaxDiscount)),
			Remedy: "use the search", Code: fault.OtherMethod, Kind: ErrUnsupported,
		}
	}
	p, err := layOut(m, c, MaxSolveEntries)
	if err != nil {
		return nil, err
	}
	if err := highs.Available(); err != nil {
		return nil, err
	}
	best, err := newIncumbent(ctx, m, c, settings)
	if err != nil {
		return nil, err
	}
	// HiGHS's tolerances are absolute. So the unit is about what the best policy
	// earns in a step, and the scale brings the costs of u near 1.
	perStep := min(math.Abs(best.objective), math.Abs(best.separate)) / p.horizon()
	p.fill(max(perStep, m.LargestReward()/widestRewards))
	s := &session{Program: p, settings: settings, best: best, scale: p.unit / float64(len(p.outcomes))}
	s.problem, s.lost = prune(p.matrix)
	s.problem.Cost = make([]float64, len(p.matrix.Cost))
	for j, cost := range p.matrix.Cost {
		s.problem.Cost[j] = -cost / s.scale
	}
	s.claims = []float64{math.Inf(1)}
	if p.delicate() {
		s.claims = append(s.claims, math.Inf(1))
	}
	return s, nil
}

// ask runs HiGHS. The second run takes another path: no presolve and no start.
func (s *session) ask(ctx context.Context, run int) (err error) {
	how := highs.Settings{Options: options(s.settings.Gap)}
	if run > 0 {
		how.Options["presolve"] = "off"
	} else if s.settings.Start != nil {
		if how.Start, err = s.point(ctx, s.settings.Start); err != nil {
			return err
		}
	}
	record := func(r highs.Result) error {
		if s.claims[run] = s.constant() - r.Bound*s.scale; r.IsInfeasible && s.model.Constraints != nil {
			s.claims[run] = math.Inf(-1)
		}
		return s.best.offer(ctx, s.policy(r.X))
	}
	if report := s.settings.Progress; report != nil {
		how.Progress = func(r highs.Result) {
			if record(r) == nil {
				report(s.best.objective, s.best.bound(s.claim()))
			}
		}
	}
	result, err := highs.Minimize(ctx, &s.problem, how)
	if err != nil {
		return err
	}
	return record(result)
}

// claim is the bound that every run supports.
func (s *session) claim() float64 { return slices.Max(s.claims) + s.doubt() }

// policy reads the policy from a solution, or gives nil for none.
func (p *Program) policy(x []float64) mdp.Policy {
	if x == nil {
		return nil
	}
	policy := p.model.FirstActions()
	for _, s := range p.states {
		first, end := p.model.Pairs(s)
		policy[s] += int32(floats.MaxIdx(x[first:end]))
	}
	return policy
}

// point gives every column's value under a policy.
func (p *Program) point(ctx context.Context, policy mdp.Policy) ([]float64, error) {
	m, pairs := p.model, p.model.NumPairs()
	x, returns := make([]float64, len(p.matrix.Cost)), make([]float64, len(m.Outcomes))
	blocks := slices.Collect(slices.Chunk(x, pairs+1)) // π and b, then each outcome's u and y
	visits := make([]float64, m.NumStates())
	for block, w := range p.outcomes {
		if err := m.Chain(w, mdp.Plan{Policy: policy}).Occupancy(context.WithoutCancel(ctx), m.Start(w), visits); err != nil {
			return nil, err
		}
		returns[w] = m.Outcomes[w].Offset / p.unit
		for _, s := range p.states {
			x[policy[s]], blocks[1+block][policy[s]] = 1, visits[s]
			returns[w] += visits[s] * m.Outcomes[w].Reward[policy[s]] / p.unit
		}
	}
	x[pairs] = p.criterion.Over(m.Weights()).Summarize(returns).VaR
	for block, w := range p.outcomes {
		blocks[1+block][pairs] = max(0, x[pairs]-returns[w])
		if p.criterion.UseVaR && returns[w] < x[pairs] {
			blocks[1+block][pairs] = 1
		}
	}
	return x, nil
}

// Available reports why HiGHS cannot be used, or nil if it can.
func Available() error { return highs.Available() }
