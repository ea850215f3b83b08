// Package graph searches directed graphs of millions of arcs, in linear time
// and without recursion.
package graph

import "slices"

// A Graph lists the arcs out of each of the nodes 0, 1, 2 and so on.
type Graph struct{ first, to []int32 }

// New gives the graph in which each node has the arcs to(node).
func New(nodes int, to func(node int) []int32) Graph {
	g := Graph{first: make([]int32, nodes+1)}
	for node := range nodes {
		g.first[node+1] = g.first[node] + int32(len(to(node)))
	}
	g.to = make([]int32, 0, g.first[nodes])
	for node := range nodes {
		g.to = append(g.to, to(node)...)
	}
	return g
}

// Reversed gives the graph on heads nodes that has an arc from h to t for each
// t below tails and each h in to(t).
func Reversed(tails, heads int, to func(tail int) []int32) Graph {
	first := make([]int32, heads+2)
	for tail := range tails {
		for _, head := range to(tail) {
			first[head+2]++
		}
	}
	for i := 1; i < len(first); i++ {
		first[i] += first[i-1]
	}
	arcs := make([]int32, first[heads+1])
	for tail := range tails {
		for _, head := range to(tail) {
			arcs[first[head+1]] = int32(tail)
			first[head+1]++
		}
	}
	return Graph{first[:heads+1], arcs}
}

// Outward lists the roots, and then the nodes that lead to them so that each
// comes after one that it has an arc to. That is by rising or falling number if
// either will do, which is kindest to the cache, and otherwise nearest first.
func Outward(nodes int, to func(node int) []int32, roots []int32) []int32 {
	order, seen := make([]int32, 0, nodes), make([]bool, nodes)
	for _, step := range []int{1, -1} {
		order = append(order[:0], roots...)
		for _, root := range roots {
			seen[root] = true
		}
		for node := min(0, step) * (1 - nodes); node >= 0 && node < nodes; node += step {
			if seen[node] {
				continue
			}
			if !slices.ContainsFunc(to(node), func(next int32) bool { return seen[next] }) {
				break
			}
			seen[node], order = true, append(order, int32(node))
		}
		if clear(seen); len(order) == nodes {
			return order
		}
	}
	return Reversed(nodes, nodes, to).Search(order[:0], seen, roots...)
}

// Nodes counts the nodes.
func (g Graph) Nodes() int { return len(g.first) - 1 }

// From lists where a node's arcs lead.
func (g Graph) From(node int32) []int32 { return g.to[g.first[node]:g.first[node+1]] }

// Search appends to order, nearest first, the roots and the nodes that they
// lead to, and marks them as seen. It passes over nodes already seen.
func Search(order []int32, seen []bool, roots []int32, from func(node int32) []int32) []int32 {
	for i := len(order); ; i++ {
		for _, node := range roots {
			if !seen[node] {
				seen[node], order = true, append(order, node)
			}
		}
		if i == len(order) || len(order) == len(seen) {
			return order
		}
		roots = from(order[i])
	}
}

// Search is [Search] along the graph's arcs.
func (g Graph) Search(order []int32, seen []bool, roots ...int32) []int32 {
	return Search(order, seen, roots, g.From)
}

// Reached marks the nodes that are roots, or that a root leads to.
func (g Graph) Reached(isRoot func(node int) bool) []bool {
	seen, order := make([]bool, g.Nodes()), make([]int32, 0, g.Nodes())
	for node := range seen {
		if !seen[node] && isRoot(node) {
			order = g.Search(order, seen, int32(node))
		}
	}
	return seen
}

// Components names the strongly connected component of each node, by one of
// its members. This is Tarjan's algorithm.
func (g Graph) Components() []int32 {
	type call struct{ node, arc, number int32 }
	const finished = 1<<31 - 1
	var calls []call
	var open []int32
	component, low := make([]int32, g.Nodes()), make([]int32, g.Nodes())
	enter := func(node int32) {
		open = append(open, node)
		low[node] = int32(len(open))
		calls = append(calls, call{node, g.first[node], low[node]})
	}
	for root := range low {
		if low[root] == 0 {
			enter(int32(root))
		}
		for len(calls) > 0 {
			c := &calls[len(calls)-1]
			for ; c.arc < g.first[c.node+1] && low[g.to[c.arc]] != 0; c.arc++ {
				low[c.node] = min(low[c.node], low[g.to[c.arc]])
			}
			if c.arc < g.first[c.node+1] {
				enter(g.to[c.arc])
				continue
			}
			if low[c.node] == c.number {
				for _, member := range open[c.number-1:] {
					component[member], low[member] = c.node, finished
				}
				open = open[:c.number-1]
			}
			calls = calls[:len(calls)-1]
		}
	}
	return component
}

// Closed lists the strongly connected components that have no way out, each in
// rising order.
func (g Graph) Closed() (sets [][]int32) {
	component, leaves := g.Components(), make([]bool, g.Nodes())
	for node, c := range component {
		for _, to := range g.From(int32(node)) {
			leaves[c] = leaves[c] || component[to] != c
		}
	}
	members := Reversed(g.Nodes(), g.Nodes(), func(node int) []int32 { return component[node : node+1] })
	for node, c := range component {
		if int(c) == node && !leaves[c] {
			sets = append(sets, members.From(c))
		}
	}
	return sets
}
