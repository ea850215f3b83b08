package robust

import (
	"cmp"
	"context"
	"slices"

	"robustmdp/solver/robust/internal/relax"
	"robustmdp/solver/robust/internal/space"
)

// A relaxation bounds nodes, for one worker: see [relax.Dense].
type relaxation interface {
	Enter(allowed space.RowSet, threads int)
	Resume(*relax.Dual)
	Bound(ctx context.Context, allowed space.RowSet, level int, cutoff float64) relax.Verdict
	Propose(ctx context.Context, allowed space.RowSet) space.Incumbent
}

// A node is a set of policies, none of which beats the bound.
type node struct {
	allowed       space.RowSet
	bound         float64
	branch, depth int
	dual          *relax.Dual
}

// A task is a dive: a depth-first search below one node. It leaves open the nodes
// whose bounds fall to the target, and those that its budget does not reach.
type task struct {
	node
	target  float64
	budget  int
	propose bool // end with a local search

	incumbent space.Incumbent
	pruned    float64 // the highest bound of any policies set aside
	open      []node
	nodes     int
	done      bool
}

// A diver runs tasks, each as if it were its first.
type diver struct {
	*space.Problem
	relaxation
	gap float64
}

func (d *diver) run(ctx context.Context, t *task, threads int) {
	t.pruned = space.Lowest
	if t.depth > 0 && ctx.Err() != nil {
		t.open = append(t.open, t.node)
		return
	}
	entered := slices.Clone(t.allowed)
	d.Enter(entered, threads)
	if t.branch == relax.Inherited {
		d.visit(ctx, t, t.node)
	} else {
		d.split(ctx, t, t.node)
	}
	if t.propose && len(t.open) > 0 && ctx.Err() == nil {
		t.incumbent.Offer(d.Propose(ctx, entered))
	}
}

func (d *diver) visit(ctx context.Context, t *task, n node) {
	if t.nodes > 0 && (t.nodes >= t.budget || ctx.Err() != nil) {
		t.open = append(t.open, n)
		return
	}
	t.nodes++
	cutoff := t.incumbent.Cutoff(d.gap)
	d.Resume(n.dual)
	v := d.Bound(ctx, n.allowed, n.depth-t.depth, cutoff)
	if v.Candidate != nil {
		t.incumbent.Offer(*v.Candidate)
		cutoff = t.incumbent.Cutoff(d.gap)
	}
	n.bound, n.branch, n.dual = min(n.bound, v.Bound), v.Branch, cmp.Or(v.Dual, n.dual)
	t.pruned = max(t.pruned, v.Pruned)
	switch {
	case n.bound <= cutoff:
		t.pruned = max(t.pruned, n.bound)
	case n.branch == relax.Inherited:
		d.visit(ctx, t, n)
	case n.branch == relax.Solved:
		t.incumbent.Offer(d.Propose(ctx, n.allowed))
		t.pruned = max(t.pruned, n.bound)
	case n.bound <= t.target || t.nodes >= t.budget:
		t.open = append(t.open, n)
	default:
		d.split(ctx, t, n)
	}
}

func (d *diver) split(ctx context.Context, t *task, n node) {
	with := node{slices.Clone(n.allowed), n.bound, relax.Inherited, n.depth + 1, n.dual}
	without := node{n.allowed, n.bound, relax.Inherited, n.depth + 1, n.dual}
	with.allowed.KeepOnly(d.Choices, n.branch)
	without.allowed.Remove(n.branch)
	d.visit(ctx, t, with)
	d.visit(ctx, t, without)
}
