// Package rulesearch chooses the thresholds of a trigger rule, and can synthesise the rule itself.
//
// On a table of states it lists the rule's distinct policies: see [ListPolicies]. On a population
// with decisions it simulates the candidates on common random numbers: see [Search.FindBest] and
// [Synthesize]. Listed thresholds are screened and raced; continuous ones are first optimised by
// CMA-ES. Effort is sized by a count of work and never by the clock, so a result depends on the
// seed alone unless the context ends.
package rulesearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"robustmdp/internal/stats"
	"robustmdp/solver/population"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
)

// Options say how to search. The zero value works.
type Options struct {
	Horizon float64 // in place of the model's
	Seed    uint64
	Runs    int  // of each outcome, for the winner's figures; 0 means as many as they need
	Threads int  // 0 means all cores
	Regret  bool // take each outcome's cost less that of its own best candidate

	// Starts are rules whose thresholds are fixed. Those that are candidates are compared first,
	// and any of them may be the result of a search that is stopped.
	Starts []rule.Policy
	// Effort scales the work that a search may do; 0 means 1.
	Effort float64
}

func (o Options) withDefaults() Options {
	o.Threads, o.Effort = cmp.Or(o.Threads, runtime.GOMAXPROCS(0)), cmp.Or(o.Effort, 1)
	return o
}

// ErrNothingCompared is wrapped, with the context's error, by a search that stopped too early to have a result.
var ErrNothingCompared = errors.New("the search stopped before it had compared any candidates")

const (
	// maxSearchWork, in nominal seconds of one core, fits the default time limit on two cores.
	maxSearchWork = 30
	// Below that, a search may simulate minSearchPaths paths, and more for very many candidates.
	minSearchPaths, screenedRuns = 150_000, 200
	// extendedWork is for a search that is reopened, or is far from settled.
	extendedWork = 8
	// A search is reopened up to maxAttempts − 1 times.
	maxAttempts = 4
)

// A Search holds what the searches of one rule under several criteria share. A result depends on
// the options and its criterion alone. Only one goroutine may use it.
type Search struct {
	model   *population.Model
	options Options
	*shared
}

type shared struct {
	engine *engine
	grid   *space // nil if a threshold is continuous
	optima *optima
}

// New prepares to search a rule on a model with decisions.
func New(ctx context.Context, m *population.Model, r *rule.Rule, o Options) (*Search, error) {
	s := (&Search{model: m, shared: new(shared)}).WithOptions(o)
	err := s.getEvaluationOptions().Validate(m)
	if err != nil {
		return nil, err
	}
	if s.engine, err = newEngine(ctx, m, r, s.options, listLimitedMeasures(m)); err != nil {
		return nil, err
	}
	if r.IsContinuous() {
		_, err = CountCandidates(r)
	} else if s.grid, err = newGrid(r); err == nil {
		s.grid.cache = newScoreCache()
	}
	return s, err
}

// WithOptions gives the search with other Runs, Starts and Effort. The two share all their runs,
// so the other options must be the same.
func (s *Search) WithOptions(o Options) *Search { return &Search{s.model, o.withDefaults(), s.shared} }

// A Found is the result of a search.
type Found struct {
	Rule    *rule.Rule // with its thresholds fixed
	Figures *rule.Figures
	// Limits is LimitsViolated only if every candidate was shown to violate one, and is
	// LimitsUndecided if Rule is not confirmed and some candidate was not ruled out.
	Limits  rule.LimitStatus
	Stopped error  // why the search was cut short, or nil
	Start   string // the name of the start that Rule is, if it was chosen over the search's leader

	CandidateCount int // that satisfy the constraints or, with a continuous threshold, that were compared
	ReopenCount    int // times that fresh runs contradicted the search
	Remarks        []rule.Remark
	Synthesis      *Synthesis // nil unless the rule was synthesised
}

// FindBest searches while searchCtx lasts, and evaluates the winner on fresh runs while ctx does. If
// those contradict the search, or do not confirm a limit, it searches again on new runs.
func (s *Search) FindBest(ctx, searchCtx context.Context, criterion risk.Criterion) (*Found, error) {
	g, err := s.newGoal(searchCtx, s.engine, criterion)
	if err != nil {
		return nil, err
	}
	var starts []point
	for _, start := range s.options.Starts {
		if p := findPoint(s.engine.rule, start.Rule); p != nil {
			starts = append(starts, p)
		}
	}
	var found *Found
	if s.grid == nil {
		found, err = s.searchContinuous(ctx, searchCtx, g, starts)
	} else {
		found, err = s.searchGrid(ctx, searchCtx, g, starts)
	}
	if err != nil || found.Stopped != nil {
		return found, err
	}
	found.Remarks = g.listRemarks(ctx, findPoint(s.engine.rule, found.Rule))
	return found, nil
}

func (s *Search) searchGrid(ctx, searchCtx context.Context, g goal, starts []point) (*Found, error) {
	count := len(s.grid.candidates)
	f := finalRound{goal: g, space: s.grid}
	f.work = s.options.Effort * min(maxSearchWork, max(minSearchPaths*g.runWork, g.estimateWork(count, screenedRuns)))
	for _, p := range starts {
		if c, isFound := s.grid.findInGrid(p); isFound {
			f.given = append(f.given, c)
		}
	}
	found, err := s.chooseWinner(ctx, searchCtx, f)
	if err != nil {
		return nil, err
	}
	found.CandidateCount = count
	return found, nil
}

func (s *Search) newGoal(ctx context.Context, e *engine, criterion risk.Criterion) (g goal, err error) {
	g = goal{engine: e, criterion: criterion, outcomes: newOutcomeSet(s.model.Weights()), stream: s.options.Seed}
	for _, i := range listLimitedMeasures(s.model) {
		g.limits = append(g.limits, *s.model.Measures[i].Limit)
	}
	if s.options.Regret {
		g.baseline, err = s.FindOptima(ctx)
	}
	return g, err
}

// A finalRound is a race whose winner is verified.
type finalRound struct {
	goal
	space *space
	given []candidate
	work  float64
	// roundValues says to round the winner's continuous thresholds, which makes the space a sample.
	roundValues bool
	fallback    point // the best so far of an earlier stage, or nil
}

func (s *Search) chooseWinner(ctx, searchCtx context.Context, f finalRound) (*Found, error) {
	var previous *Found
	minEventSize := 0.0
	for attempt := 0; ; attempt++ {
		r := f.withStream(uint64(attempt)).newRace(f.space, f.work)
		r.minEventSize = minEventSize
		r.reserveWork = s.options.Effort * max(0, extendedWork-minSearchPaths*f.runWork)
		if !f.roundValues { // listed candidates are far apart, so the next one that is confirmed may cost far more
			r.reserveWork = s.options.Effort * extendedWork
		}
		winner, stopped := f.findWinner(searchCtx, r)
		if stopped != nil && !errors.Is(stopped, searchCtx.Err()) {
			return nil, stopped
		}
		var finalists []rule.Policy
		if winner != nil {
			finalists = append(finalists, rule.Policy{Rule: fixRule(f.rule, winner)})
		}
		if stopped != nil && previous != nil {
			finalists = append(finalists, rule.Policy{Rule: previous.Rule})
		}
		if stopped != nil {
			finalists = append(finalists, s.options.Starts...)
		}
		if finalists == nil {
			return nil, fmt.Errorf("%w: %w", ErrNothingCompared, stopped)
		}
		found, err := s.evaluateFinalists(ctx, f.criterion, attempt, finalists)
		if err != nil {
			return nil, err
		}
		stopped = cmp.Or(stopped, ctx.Err()) // the fresh runs may be too few to verify the winner
		found.Stopped, found.ReopenCount = stopped, attempt
		isConfirmed := r.leader != nil && r.leader.excess == 0 && stopped == nil
		switch {
		case found.Limits == rule.LimitsUndecided && isConfirmed && s.options.Runs > 0:
			found.Limits = rule.LimitsMet // the search had the runs that the figures lack
		case found.Limits == rule.LimitsViolated && (r.hasUndecided || f.roundValues || stopped != nil):
			found.Limits = rule.LimitsUndecided
		}
		if stopped != nil || r.leader == nil || attempt == maxAttempts-1 {
			return found, nil //nolint:nilerr // found.Stopped reports it
		}
		switch {
		case found.Limits != rule.LimitsMet && isConfirmed:
			if !f.tightenLimits(r.leader, found.Figures) {
				return found, nil
			}
		case r.isContradicted(found.Figures.Estimate):
			minEventSize = max(minEventSize, found.Figures.Estimate.EventSize)
			f.work = max(f.work, s.options.Effort*extendedWork)
		default:
			return found, nil
		}
		previous = found
	}
}

// findWinner gives the best point so far, or nil, and why it stopped early.
func (f *finalRound) findWinner(ctx context.Context, r *race) (point, error) {
	if len(f.space.candidates) == 1 && !f.roundValues {
		return f.space.getPoint(f.space.candidates[0]), nil
	}
	err := r.run(ctx, f.given)
	winner := f.fallback
	if r.leader != nil {
		winner = f.space.getPoint(r.leader.candidate)
	}
	if f.roundValues && winner != nil {
		return r.roundPoint(ctx, winner, f.work), cmp.Or(err, ctx.Err())
	}
	return winner, err
}

// tightenLimits lowers each limit that the fresh runs did not confirm, so that the leader would no
// longer be confirmed. It reports whether any could be lowered.
func (f *finalRound) tightenLimits(leader *entry, fresh *rule.Figures) (isTightened bool) {
	f.limits = slices.Clone(f.limits)
	for k, i := range f.measures {
		measure, limit := fresh.Measures[i], *f.simulator.Measures[i].Limit
		hasVaried := measure.Mean != leader.measures[k].Mean
		if measure.Mean+measure.Error > limit && hasVaried {
			f.limits[k], isTightened = min(f.limits[k], leader.measures[k].BoundAbove(stats.Z95)), true
		}
	}
	return isTightened
}

// evaluateFinalists gives the best of some rules by their fresh runs.
func (s *Search) evaluateFinalists(
	ctx context.Context, criterion risk.Criterion, attempt int, finalists []rule.Policy,
) (*Found, error) {
	options := s.getEvaluationOptions()
	options.Stream, options.DecideLimits = uint64(attempt), true
	var rules []*rule.Rule
	for _, finalist := range finalists {
		rules = append(rules, finalist.Rule)
	}
	figures, err := rule.Evaluate(ctx, s.model, criterion, options, rules...)
	if err != nil {
		return nil, err
	}
	best := slices.MinFunc(figures, func(a, b *rule.Figures) int {
		return cmp.Or(cmp.Compare(a.Limits, b.Limits), cmp.Compare(a.Objective, b.Objective))
	})
	best.Difference = nil
	finalist := finalists[slices.Index(figures, best)]
	return &Found{Rule: finalist.Rule, Start: finalist.Name, Figures: best, Limits: best.Limits}, nil
}

func (s *Search) getEvaluationOptions() rule.Options {
	o := rule.Options{
		Horizon: s.options.Horizon, Seed: s.options.Seed, Runs: s.options.Runs, Threads: s.options.Threads,
	}
	if s.options.Regret {
		o.Baseline = s.simulateOptima
	}
	return o
}

// Evaluate is [rule.Evaluate] with the search's options, and so with its baseline for the regret.
func (s *Search) Evaluate(ctx context.Context, criterion risk.Criterion, rules ...*rule.Rule) ([]*rule.Figures, error) {
	if s.options.Regret {
		if _, err := s.FindOptima(ctx); err != nil {
			return nil, err
		}
	}
	return rule.Evaluate(ctx, s.model, criterion, s.getEvaluationOptions(), rules...)
}
