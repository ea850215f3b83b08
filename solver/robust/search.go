// Package robust finds the policy with the best soft-robust objective over
// several outcomes, and proves it.
//
// The problem is NP-hard, and the method is branch and bound on the actions.
// A node allows some of each state's actions. Package relax bounds it, and
// package local supplies the incumbent; docs/search.md works an example.
package robust

import (
	"context"
	"math"
	"slices"
	"time"

	"robustmdp/internal/budget"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/robust/internal/relax"
	"robustmdp/solver/robust/internal/space"
	"robustmdp/solver/robust/internal/tableau"
	"robustmdp/solver/robust/local"
)

// workerBytes limits the tableaux of all workers together.
const workerBytes = 1 << 30

// Search finds the best policy, and gives it the pass of [local.Finish].
// When ctx ends it returns the best policy so far, with a valid bound. A search
// that ends by itself gives the same result on any number of threads.
//
// A model with constraints cannot have the VaR. If the search finds no feasible policy, it gives
// the nearest that it found.
func Search(ctx context.Context, m *mdp.Model, c risk.Criterion, settings mdp.Settings) (mdp.Solution, error) {
	p, err := space.New(m, c, settings.Threads)
	if err != nil {
		return mdp.Solution{}, err
	}
	if m.Constraints != nil {
		return searchWithinLimits(ctx, p, settings, p.Dense())
	}
	found := newSearch(p, settings).run(ctx, p.Dense())
	if len(found.Values) < len(m.Outcomes) { // some have no weight
		found.Values = nil
	}
	return found, nil
}

// A search is a tree with the steps before and after it.
type search struct {
	tree
	finisher local.Finisher
	upper    float64 // the best bound so far
}

func newSearch(p *space.Problem, settings mdp.Settings) *search {
	return &search{
		Problem: p, settings: settings, incumbent: space.Incumbent{Objective: space.Lowest}, queueBytes: maxQueueBytes,
		finisher: local.Finisher{Pool: tableau.NewPool(p)},
		upper:    math.Inf(1),
	}
}

func (s *search) run(ctx context.Context, dense bool) mdp.Solution {
	started, rounding := time.Now(), tableau.CancellationError(s.Model.Discount)
	s.settings.Gap = max(0, s.settings.Gap-rounding)
	if s.Large() || !dense {
		s.searchLarge(ctx, dense)
	} else {
		s.searchSmall(ctx)
	}
	if s.incumbent.Finished == nil {
		if s.Stopped(ctx) {
			var cancel context.CancelFunc
			ctx, cancel = budget.WithGrace(ctx, budget.FinishGrace(time.Since(started)))
			defer cancel()
		}
		s.finish(ctx)
	}
	return mdp.Solution{Plan: mdp.Plan{Policy: s.incumbent.Finished}, Bound: s.upper, Rounding: rounding, Values: s.incumbent.Values}
}

// searchSmall goes straight to the tableaux. It finishes the first policies before the
// tree grows: they are mostly the best there are, and afterwards there may be no time.
func (s *search) searchSmall(ctx context.Context) {
	root := relax.SolveRoot(ctx, s.finisher.Pool)
	if root == nil {
		s.searchLarge(ctx, false)
		return
	}
	first := relax.NewDense(s.Problem, root)
	s.finisher.Tableaux, s.finisher.Source = first.Tableaux, root.Tableaux
	s.incumbent = s.finisher.Finish(ctx, s.Policy(root.Compromise(s.Problem)))
	if given := s.settings.Start; given != nil && !slices.Equal(s.RowsOf(given), s.incumbent.Rows) {
		if c := s.finisher.Finish(ctx, given); c.Objective > s.incumbent.Cutoff(0) {
			s.incumbent = c
		}
	}
	s.growDense(ctx, root, first)
}

// searchLarge gets a policy first, and then ever dearer bounds.
func (s *search) searchLarge(ctx context.Context, dense bool) {
	s.incumbent = local.Start(ctx, s.Problem, s.settings.Start)
	s.upper = relax.Optima(ctx, s.Problem, s.Policy(s.incumbent.Rows))
	if s.report(s.upper); ctx.Err() != nil {
		return
	}
	s.finish(ctx)
	switch {
	case s.proven() || ctx.Err() != nil:
	case dense:
		if root := relax.SolveRoot(ctx, s.finisher.Pool); root != nil {
			first := relax.NewDense(s.Problem, root)
			if s.growDense(ctx, root, first); ctx.Err() == nil {
				s.finisher.Tableaux = first.Tableaux
				s.finish(ctx)
			}
		}
	case s.Searchable():
		s.upper = s.grow(ctx, s.upper, relax.NewSparse(s.Problem))
	}
}

func (s *search) growDense(ctx context.Context, root *relax.Root, first *relax.Dense) {
	s.addWorkers(func() relaxation { return relax.NewDense(s.Problem, root) })
	s.upper = s.grow(ctx, s.upper, first)
}

// addWorkers allows as many as there are threads and memory for tableaux.
func (s *search) addWorkers(newRelaxation func() relaxation) {
	s.spare, s.another = min(s.Threads, int(workerBytes/(8*s.TableauCells())))-1, newRelaxation
}

// finish gives the incumbent the finishing pass, as far as there is time.
func (s *search) finish(ctx context.Context) {
	policy := s.Policy(s.incumbent.Rows)
	if s.incumbent.Finished == nil {
		s.incumbent.Finished = policy
	}
	if c := s.finisher.Finish(ctx, policy); c.Objective > space.Lowest {
		s.incumbent = c
	}
}

func (s *search) proven() bool { return s.upper <= s.incumbent.Cutoff(s.settings.Gap) }
