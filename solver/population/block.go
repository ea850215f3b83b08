package population

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/formula"
)

// blockSize states are evaluated together: enough to hide the cost of walking
// a formula, and few enough to stay in the fastest caches.
const blockSize = 256

// maxBlockValues bounds the memory of a block's machine, to about 50 MB.
const maxBlockValues = 6_400_000

// An arc is one that every pair may have: all transitions with the same ends.
type arc struct {
	from, to int // equal for staying put
	moves    []Move
}

// arcs merges the moves, adds staying put, and sorts them by the state they lead
// to, whatever order they were written in.
func (s *System) arcs() []arc {
	arcs := []arc{{}}
	for _, m := range s.Moves {
		i := slices.IndexFunc(arcs, func(a arc) bool { return a.from == m.From && a.to == m.To })
		if i < 0 {
			i, arcs = len(arcs), append(arcs, arc{from: m.From, to: m.To})
		}
		arcs[i].moves = append(arcs[i].moves, m)
	}
	change := func(a arc) []int {
		change := make([]int, len(s.Cells))
		change[a.from]--
		change[a.to]++
		return change
	}
	slices.SortFunc(arcs, func(a, b arc) int { return slices.Compare(change(a), change(b)) })
	return arcs
}

// A block holds the rates and costs of some consecutive states in one outcome.
type block struct {
	*System
	arcs         []arc
	machine      *formula.Machine
	routine      *formula.Routine
	first, count int

	rate [][][]float64 // by action, arc and state
	exit [][]float64   // by action and state: the sum of the rates
	cost [][]float64   // by action and state
}

func (s *System) newBlock(states int) *block {
	size, arcs, actions := min(blockSize, states, max(1, maxBlockValues/s.Program.Len())), s.arcs(), len(s.Actions)
	rows := func(n int) [][]float64 { return slices.Collect(slices.Chunk(make([]float64, n*size), size)) }
	return &block{
		System: s, arcs: arcs, machine: s.Program.NewMachine(size), routine: s.Program.Routine(append(s.Rates(),
			s.CostRef)...),
		rate: slices.Collect(slices.Chunk(rows(actions*len(arcs)),
			len(arcs))), exit: rows(actions), cost: rows(actions),
	}
}

// load takes as many states as fit, from the first given.
func (b *block) load(sp space, first int) {
	b.first, b.count = first, min(len(b.exit[0]), sp.len()-first)
	for c, ref := range b.Cells {
		people := b.machine.Vector(ref)
		for i := range b.count {
			people[i] = float64(sp.state(first + i)[c])
		}
	}
}

// each evaluates and checks an outcome's formulas in all states, and shows visit
// one block after another.
func (b *block) each(ctx context.Context, sp space, o *Outcome, visit func() error) error {
	for first := 0; first < sp.len(); first += b.count {
		b.load(sp, first)
		if err := cmp.Or(ctx.Err(), b.evaluate(o)); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return nil
}

func (b *block) evaluate(o *Outcome) error {
	n, vector := b.count, b.machine.Vector
	for a := range b.Actions {
		for _, in := range b.Inputs {
			formula.Fill(vector(in.Ref)[:n], in.Value(o, a))
		}
		b.machine.Prepare(b.routine, n)
		b.machine.Run(b.routine, n)
		exit := b.exit[a][:n]
		clear(exit)
		for k, arc := range b.arcs {
			rate, source := b.rate[a][k][:n], vector(b.Cells[arc.from])[:n]
			clear(rate)
			for _, move := range arc.moves {
				for i, x := range vector(move.Rate)[:n] {
					if !badRate(x, source[i]) {
						rate[i] += x
					} else if source[i] > 0 || !math.IsNaN(x) { // 0/0 out of an empty cell is 0
						return b.fault(move.Transition.Rate, o, a, i, x)
					}
				}
			}
			floats.Add(exit, rate)
		}
		for i, x := range vector(b.CostRef)[:n] {
			if b.cost[a][i] = x; !(math.Abs(x) <= math.MaxFloat64) {
				return b.fault(b.Cost, o, a, i, x)
			}
		}
	}
	return nil
}

func (b *block) fault(f *formula.Formula, o *Outcome, action, i int, value float64) *Fault {
	cells := make([]float64, len(b.Cells))
	for cell, ref := range b.Cells {
		cells[cell] = b.machine.Vector(ref)[i]
	}
	return b.newFault(f, o, action, value, cells)
}
