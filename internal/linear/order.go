package linear

import "slices"

// splitRows is the size from which a wing's work repays waking a goroutine.
const splitRows = 8192

// byLevel lists the rows by their distance in moves from where the chain ends
// up, nearest first. Eliminating them in this order, or its reverse, follows the
// flow and makes few new entries, however the rows are numbered.
func (a *System) byLevel() []int32 {
	n := len(a.stop)
	if a.levels != nil {
		return a.levels
	}
	var ends []int32
	for i := range n {
		if len(a.Next(i)) == 0 {
			ends = append(ends, int32(i))
		}
	}
	back, seen := a.reversed(), make([]bool, n)
	if a.levels = back.Search(make([]int32, 0, n), seen, ends...); len(a.levels) < n {
		for _, set := range a.Graph().Closed() {
			a.levels = back.Search(a.levels, seen, set[0])
		}
	}
	return a.levels
}

// arrange sets a factor's order and parts. The first wing is the nearer half of
// the levels, the bridge is the rest that it touches, and the second wing comes
// toward the bridge from the far end.
func (a *System) arrange(f *factor) {
	n := len(a.stop)
	switch {
	case a.dissected:
		f.order, f.parts = a.Graph().Dissection(), [3]part{}
	case n < splitRows:
		f.order = append(f.order[:0], a.byLevel()...)
		slices.Reverse(f.order)
	default:
		a.cut(f)
	}
	f.parts[bridge].end = n
	for i, row := range f.order {
		f.place[row] = int32(i)
	}
}

func (a *System) cut(f *factor) {
	levels, n := a.byLevel(), len(a.stop)
	near, joins := make([]bool, n), make([]bool, n)
	f.order = append(f.order[:0], levels[:n/2]...)
	for _, row := range f.order {
		near[row] = true
	}
	for i := range n {
		for _, j := range a.Next(i) {
			if near[i] != near[j] {
				joins[i], joins[j] = true, true
			}
		}
	}
	for i, joining := range []bool{false, true} {
		f.parts[i].end, f.parts[i+1].first = len(f.order), len(f.order)
		for k := n - 1; k >= n/2; k-- {
			if joins[levels[k]] == joining {
				f.order = append(f.order, levels[k])
			}
		}
	}
}
