package robust

import "slices"

// nodeQueue is a heap with the highest bound, and then the deepest node, first.
type nodeQueue []node

func (h nodeQueue) Len() int      { return len(h) }
func (h nodeQueue) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *nodeQueue) Push(x any)   { *h = append(*h, x.(node)) }

func (h nodeQueue) Less(i, j int) bool {
	return h[i].bound > h[j].bound || h[i].bound == h[j].bound && h[i].depth > h[j].depth
}

func (h *nodeQueue) Pop() any {
	last := len(*h) - 1
	n := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return n
}
