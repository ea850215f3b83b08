package robust

import (
	"container/heap"
	"context"
	"math"
	"sync"
	"time"

	"robustmdp/solver/mdp"
	"robustmdp/solver/robust/internal/relax"
	"robustmdp/solver/robust/internal/space"
)

const (
	// window is how many tasks may be under way. Tasks are issued and merged in
	// one fixed order, so the threads change nothing but the time.
	window = 32

	// A task starts from the root's tableaux, which costs a few nodes, so it
	// should do several, and may do its budget. Larger tasks would spend nodes
	// where the bound gains nothing.
	taskNodes, taskBudget = 4, 16

	// The first depthFirstWork, about a second, goes depth first, which is the
	// quickest way to a proof. Only then does the bound on the way matter.
	depthFirstWork = 1e9

	// The descent starts at firstDescent, and each task moves it by descentStep toward tasks of that size.
	firstDescent, descentStep = 0.1, 1.05

	// Past maxQueueBytes of open nodes, tasks search their subtrees to the end.
	maxQueueBytes = 256 << 20

	// One task in proposeEvery ends with a local search, which costs several nodes.
	proposeEvery = 16

	progressInterval = 100 * time.Millisecond
)

// A tree is the state of the branch and bound, shared by its workers.
type tree struct {
	*space.Problem
	settings   mdp.Settings
	another    func() relaxation // for each further worker
	queueBytes int

	mutex   sync.Mutex
	changed sync.Cond
	workers sync.WaitGroup
	spare   int // workers that may yet start

	incumbent space.Incumbent
	pruned    float64 // the highest bound of any policies set aside
	open      nodeQueue
	tasks     []*task // issued and not merged, in order
	started   int     // of those
	issued    int
	nodes     int
	descent   float64 // the share of its room by which a task lowers its node's bound
	reported  time.Time
}

// grow searches until the gap closes or ctx ends, given a known bound on every
// policy, and gives the new bound.
func (t *tree) grow(ctx context.Context, known float64, first relaxation) float64 {
	t.changed.L, t.pruned, t.descent = &t.mutex, space.Lowest, firstDescent
	t.add(node{allowed: space.AllRows(t.Choices), bound: known, branch: relax.Inherited}, space.Lowest)
	t.work(ctx, first)
	t.workers.Wait()
	return min(known, t.bound())
}

func (t *tree) work(ctx context.Context, b relaxation) {
	d := diver{Problem: t.Problem, relaxation: b, gap: t.settings.Gap}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for len(t.tasks) > 0 {
		if t.started == len(t.tasks) {
			t.changed.Wait()
			continue
		}
		next := t.tasks[t.started]
		t.started++
		if t.started < len(t.tasks) && t.spare > 0 && float64(t.nodes)*t.PassWork() > taskBudget*space.ParallelWork {
			t.spare--
			t.workers.Go(func() { t.work(ctx, t.another()) })
		}
		// Threads that have no task of their own share the work on its outcomes.
		threads := max(1, t.Threads/len(t.tasks))
		t.mutex.Unlock()
		d.run(ctx, next, threads)
		t.mutex.Lock()
		next.done = true
		for len(t.tasks) > 0 && t.tasks[0].done {
			t.merge()
			t.issue(ctx)
		}
		t.changed.Broadcast()
	}
}

// merge takes in what the oldest task found.
func (t *tree) merge() {
	done := t.tasks[0]
	t.tasks, t.started = t.tasks[1:], t.started-1
	t.incumbent.Offer(done.incumbent)
	t.pruned, t.nodes = max(t.pruned, done.pruned), t.nodes+done.nodes
	for _, n := range done.open {
		heap.Push(&t.open, n)
	}
	switch {
	case done.target == space.Lowest:
	case done.nodes < taskNodes:
		t.descent = min(1, t.descent*descentStep)
	default:
		t.descent /= descentStep
	}
	if t.settings.Progress != nil && time.Since(t.reported) > progressInterval {
		t.report(t.bound())
	}
}

func (t *tree) report(bound float64) {
	if t.settings.Progress != nil && t.incumbent.Objective > space.Lowest {
		t.reported = time.Now()
		t.settings.Progress(t.incumbent.Objective, bound)
	}
}

// issue fills the window with the open nodes whose bounds are highest.
func (t *tree) issue(ctx context.Context) {
	cutoff := t.incumbent.Cutoff(t.settings.Gap)
	for len(t.tasks) < window && len(t.open) > 0 && t.open[0].bound > cutoff && ctx.Err() == nil {
		t.add(heap.Pop(&t.open).(node), cutoff)
	}
}

func (t *tree) add(n node, cutoff float64) {
	t.issued++
	next := &task{node: n, incumbent: t.incumbent, target: space.Lowest, budget: taskBudget, propose: t.issued%proposeEvery == 0}
	switch {
	case len(t.open)*t.countNodeBytes(n) > t.queueBytes:
		next.budget = math.MaxInt
	case n.depth == 0 && t.PassWork() > depthFirstWork/window/taskBudget:
		next.budget = 1
	case float64(t.nodes+(1+len(t.tasks))*next.budget)*t.PassWork() > depthFirstWork:
		next.target = n.bound - t.descent*(n.bound-cutoff)
	}
	t.tasks = append(t.tasks, next)
}

func (t *tree) countNodeBytes(n node) int {
	const fixedBytes, wordBytes, dualWords = 64, 8, 16
	wordCount := len(n.allowed)
	if n.dual != nil {
		wordCount += dualWords + len(t.Weights)
	}
	return fixedBytes + wordBytes*wordCount
}

// bound holds for every policy.
func (t *tree) bound() float64 {
	bound := max(t.incumbent.Objective, t.pruned)
	if len(t.open) > 0 {
		bound = max(bound, t.open[0].bound)
	}
	for _, pending := range t.tasks {
		bound = max(bound, pending.bound)
	}
	return bound
}
