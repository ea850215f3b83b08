package graph

import "slices"

// leafNodes is the size of a part that is not worth cutting.
const leafNodes = 8

// Dissection orders the nodes so that elimination makes few new arcs: each part is cut
// at a middle level of a breadth-first search, and the cut comes after both sides
// (George's nested dissection). On a square lattice the work grows as n^1.5, where that
// of a band grows as n².
func (g Graph) Dissection() []int32 {
	n := g.Nodes()
	back := Reversed(n, n, func(node int) []int32 { return g.From(int32(node)) })
	var part, near, seeds []int32
	order, placed, level := make([]int32, 0, n), make([]bool, n), make([]int32, n)
	neighbours := func(node int32) []int32 {
		near = append(append(near[:0], g.From(node)...), back.From(node)...)
		return near
	}
	explore := func(root int32) {
		level[root] = 0
		part = Search(part[:0], placed, []int32{root}, func(node int32) []int32 {
			for _, other := range neighbours(node) {
				if !placed[other] {
					level[other] = level[node] + 1
				}
			}
			return near
		})
		for _, node := range part {
			placed[node] = false
		}
	}
	for node := range int32(n) {
		for seeds = append(seeds, node); len(seeds) > 0; {
			seed := seeds[len(seeds)-1]
			if seeds = seeds[:len(seeds)-1]; placed[seed] {
				continue
			}
			explore(seed)
			explore(part[len(part)-1])
			middle := level[part[len(part)/2]]
			for _, node := range part {
				if len(part) <= leafNodes || level[node] == middle {
					order, placed[node], seeds = append(order, node), true, append(seeds, neighbours(node)...)
				}
			}
		}
	}
	slices.Reverse(order)
	return order
}
