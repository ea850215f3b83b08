// Package space describes the policies that branch and bound searches, and the
// sets of them that its nodes stand for.
package space

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

const (
	// Roundoff is the relative difference that floating point cannot be trusted to resolve.
	Roundoff = 4e-15

	// Tableaux are used while one set of them takes at most tableauBytes and
	// is built in at most tableauWork multiplications, some seconds.
	tableauBytes = 400 << 20
	tableauWork  = 1e11

	// Past slowWork, a policy and a bound come before the tableaux, and a local
	// search is quicker by sparse solves than by pivots.
	slowWork = 1e9

	// sparseBytes limits the tables of the sparse relaxation.
	sparseBytes = 600 << 20

	// Below quickWork multiplications, a few milliseconds, the tableaux are
	// built whatever the time left.
	quickWork = 2e7

	// ParallelWork is the least work that is worth waking another thread for.
	ParallelWork = 8e5
)

// Lowest is the objective of no policy.
var Lowest = math.Inf(-1)

// A Problem is what every part of the search reads, and none changes.
type Problem struct {
	*Choices
	Model     *mdp.Model // without the outcomes that have no weight
	Criterion risk.Criterion
	Weights   []float64
	Threads   int

	// ColumnOf gives each state's column, or −1. Forced state i has Columns() + i.
	ColumnOf []int
}

// New prepares a model with a discount below 1.
func New(m *mdp.Model, c risk.Criterion, threads int) (*Problem, error) {
	if !(m.Discount < 1) {
		return nil, errors.New("the search needs a discount below 1")
	}
	weighted := *m
	weighted.Outcomes = slices.DeleteFunc(slices.Clone(m.Outcomes), func(o mdp.Outcome) bool { return o.Weight == 0 })
	p := &Problem{
		Choices: newChoices(&weighted), Model: &weighted, Criterion: c, Weights: weighted.Weights(),
		Threads: max(1, threads), ColumnOf: slices.Repeat([]int{-1}, m.NumStates()),
	}
	for column, s := range slices.Concat(p.State, p.Forced) {
		p.ColumnOf[s] = column
	}
	return p, c.Validate()
}

// AllowedPairs yields the row and the pair of each action that a state may
// take. The row is −1 in a forced state.
func (p *Problem) AllowedPairs(state int, allowed RowSet) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		switch column := p.ColumnOf[state]; {
		case column >= p.Columns():
			yield(-1, int(p.Base[state]))
		case column >= 0:
			for row := p.FirstRow[column]; row < p.FirstRow[column+1]; row++ {
				if allowed.Has(row) && !yield(row, p.Pair[row]) {
					return
				}
			}
		}
	}
}

// Measure gives the criterion over the outcomes, for one goroutine.
func (p *Problem) Measure() *risk.Measure { return p.Criterion.Over(p.Weights) }

// Verify evaluates some rows exactly. Their objective is [Lowest] if they are infeasible or ctx ends.
func (p *Problem) Verify(ctx context.Context, rows []int) Incumbent {
	verified := Incumbent{Rows: slices.Clone(rows), Objective: Lowest}
	plan, threads := mdp.Plan{Policy: p.Policy(rows)}, 1
	if !p.Quick() {
		threads = p.Threads
	}
	if violation, err := p.Model.ComputeViolation(ctx, plan, mdp.Horizon{}, threads); err != nil || violation > 0 {
		return verified
	}
	if returns, err := p.Model.Returns(ctx, plan, threads); err == nil {
		verified.Objective, _ = p.Measure().Mix(returns)
	}
	return verified
}

// TableauCells is the size of one set of tableaux.
func (p *Problem) TableauCells() float64 {
	return float64(p.Rows()-p.Columns()+1) * float64(p.Columns()+p.RewardColumns) * float64(len(p.Weights))
}

// PassWork is the cost of a pass over them. A row's scalar work counts as many multiplications.
func (p *Problem) PassWork() float64 {
	const perRow = 300
	return p.TableauCells() + perRow*float64(p.Rows()*len(p.Weights))
}

// BuildWork is the cost of building them.
func (p *Problem) BuildWork() float64 {
	states, rows := float64(p.Columns()+len(p.Forced)), float64(p.Rows()+len(p.Forced))
	return states * states * rows * float64(len(p.Weights))
}

// Dense reports whether the model is small enough for tableaux.
func (p *Problem) Dense() bool {
	return 8*p.TableauCells() <= tableauBytes && p.BuildWork() <= tableauWork
}

// Large reports whether the tableaux would take a good part of a second to build.
func (p *Problem) Large() bool { return p.BuildWork() > slowWork }

// Searchable reports whether there is memory for a relaxation with a number for each row and outcome.
func (p *Problem) Searchable() bool {
	const perRow, perColumn = 4 * 8, 4 * 8
	return float64(perRow*p.Rows()+perColumn*p.Columns())*float64(len(p.Weights)) <= sparseBytes
}

// Quick reports whether the tableaux are built in a few milliseconds.
func (p *Problem) Quick() bool { return p.BuildWork() <= quickWork }

// Stopped reports whether ctx has ended and the tableaux are too large to finish anyway.
func (p *Problem) Stopped(ctx context.Context) bool { return !p.Quick() && ctx.Err() != nil }
