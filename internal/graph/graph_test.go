package graph

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// closure gives which nodes lead to which, by Warshall's algorithm.
func closure(arcs [][]int32) [][]bool {
	leads := make([][]bool, len(arcs))
	for i, to := range arcs {
		leads[i] = make([]bool, len(arcs))
		leads[i][i] = true
		for _, j := range to {
			leads[i][j] = true
		}
	}
	for k := range leads {
		for i := range leads {
			for j := range leads {
				leads[i][j] = leads[i][j] || leads[i][k] && leads[k][j]
			}
		}
	}
	return leads
}

func TestSearchesAgreeWithTheClosure(t *testing.T) {
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		arcs := make([][]int32, 1+rng.IntN(12))
		for i := range arcs {
			for range rng.IntN(4) {
				arcs[i] = append(arcs[i], rng.Int32N(int32(len(arcs))))
			}
		}
		to, isFirst := func(i int) []int32 { return arcs[i] }, func(i int) bool { return i == 0 }
		g, leads := New(len(arcs), to), closure(arcs)
		component, closed := g.Components(), slices.Concat(g.Closed()...)
		from, back := g.Reached(isFirst), Reversed(len(arcs), len(arcs), to).Reached(isFirst)
		for i := range arcs {
			returns := true
			for j := range arcs {
				returns = returns && (!leads[i][j] || leads[j][i])
				if (component[i] == component[j]) != (leads[i][j] && leads[j][i]) {
					t.Fatalf("%v has the components %v", arcs, component)
				}
			}
			if from[i] != leads[0][i] || back[i] != leads[i][0] || slices.Contains(closed, int32(i)) != returns {
				t.Fatalf("%v: node %d is wrong in %v, %v or %v", arcs, i, from, back, closed)
			}
		}
	}
}

func TestOutwardReachesEachNodeFromAnEarlierOne(t *testing.T) {
	line := func(node int) []int32 { return []int32{int32(max(node-1, 0)), int32(min(node+1, 4))} }
	for root, want := range map[int32][]int32{0: {0, 1, 2, 3, 4}, 4: {4, 3, 2, 1, 0}, 2: {2, 1, 3, 0, 4}} {
		if got := Outward(5, line, []int32{root}); !slices.Equal(got, want) {
			t.Errorf("from %d: got %v, want %v", root, got, want)
		}
	}
}
