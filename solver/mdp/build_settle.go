package mdp

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// further appends the arrays of an outcome's intervals and measures.
func (o *Outcome) further(columns [][]float64) [][]float64 {
	if o.Low != nil {
		columns = append(columns, o.Low, o.High)
	}
	return append(columns, o.Measures...)
}

// columns appends every array that has a number for each arc, with Prob last.
func (o *Outcome) columns(columns [][]float64) [][]float64 {
	if o.ArcReward != nil {
		columns = append(columns, o.ArcReward)
	}
	return append(o.further(columns), o.Prob)
}

// A settler puts pairs' arcs into the one form that does not depend on their order.
type settler struct {
	keepZeros bool
	columns   [][]float64
	order     []int
	nexts     []int32
	numbers   []float64
}

// fewArcs is the most for which sorting in place, by insertion, is the faster.
const fewArcs = 24

// gap stands in Next for an arc that was merged or dropped.
const gap = -1

// settle sorts a pair's arcs, adds up those that are alike and drops those of
// probability 0. It gives the number kept; gaps follow them.
func (s *settler) settle(o *Outcome, pair int) (kept int) {
	next, prob := o.Arcs(pair)
	if len(s.columns) == 1 && len(next) <= fewArcs {
		for i := 1; i < len(next); i++ {
			t, p, j := next[i], prob[i], i
			for ; j > 0 && next[j-1] > t; j-- {
				next[j], prob[j] = next[j-1], prob[j-1]
			}
			next[j], prob[j] = t, p
		}
	}
	settled := prob[0] > 0
	for i := 1; i < len(next) && settled; i++ {
		settled = next[i-1] < next[i] && prob[i] > 0
	}
	if settled {
		return len(next)
	}
	first := int(o.FirstArc[pair])
	compare := func(i, j int, columns [][]float64) int {
		order := int(next[i] - next[j])
		for c := 0; c < len(columns) && order == 0; c++ {
			order = cmp.Compare(columns[c][first+i], columns[c][first+j])
		}
		return order
	}
	s.order, s.nexts = s.order[:0], append(s.nexts[:0], next...)
	for i, p := range prob {
		if p > 0 || s.keepZeros {
			s.order = append(s.order, i)
		}
	}
	slices.SortFunc(s.order, func(i, j int) int { return compare(i, j, s.columns) })
	for _, column := range s.columns {
		s.numbers = append(s.numbers[:0], column[first:][:len(next)]...)
		for i, from := range s.order {
			column[first+i] = s.numbers[from]
		}
	}
	for i, from := range s.order {
		next[i] = s.nexts[from]
	}
	for i := range s.order {
		if kept > 0 && o.Low == nil && compare(kept-1, i, s.columns[:len(s.columns)-1]) == 0 {
			prob[kept-1] += prob[i]
			continue
		}
		for _, column := range s.columns {
			column[first+kept] = column[first+i]
		}
		next[kept] = next[i]
		kept++
	}
	for i := kept; i < len(next); i++ {
		next[i] = gap
	}
	return kept
}

// centre sets Prob to the distribution that lies equally far along each of some arcs'
// intervals. It gives 1, or else the sum of the ends that come nearest, and then rescales those.
func (o *Outcome) centre(first, arcs int) float64 {
	low, high, prob := o.Low[first:][:arcs], o.High[first:][:arcs], o.Prob[first:][:arcs]
	least, most := floats.Sum(low), floats.Sum(high)
	if least < 1 && most > 1 {
		for i := range prob {
			prob[i] = low[i] + (high[i]-low[i])*(1-least)/(most-least)
		}
		return 1
	}
	if least >= 1 {
		copy(prob, low)
	}
	sum := Rescale(prob)
	copy(low, prob)
	copy(high, prob)
	return sum
}

// closeGaps removes the gaps that settle left.
func (o *Outcome) closeGaps() {
	kept, first, columns := 0, 0, o.columns(nil)
	for pair := range o.Reward {
		end := int(o.FirstArc[pair+1])
		for i := first; i < end && o.Next[i] != gap; i++ {
			for _, column := range columns {
				column[kept] = column[i]
			}
			o.Next[kept] = o.Next[i]
			kept++
		}
		o.FirstArc[pair+1], first = int32(kept), end
	}
	o.Next = slices.Clone(o.Next[:kept])
	o.mapColumns(func(column []float64) []float64 { return slices.Clone(column[:kept]) })
}

// mapColumns replaces each array that has a number for each arc.
func (o *Outcome) mapColumns(change func([]float64) []float64) {
	arrays := []*[]float64{&o.Prob, &o.ArcReward, &o.Low, &o.High}
	for i := range o.Measures {
		arrays = append(arrays, &o.Measures[i])
	}
	for _, array := range arrays {
		if *array != nil {
			*array = change(*array)
		}
	}
}
