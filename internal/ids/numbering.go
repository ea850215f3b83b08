package ids

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// A Numbering turns the codes of one kind of id into final indices. On the way
// each id has a rank: the integers in rising order, and then the labels of all.
type Numbering struct {
	all    *Set
	first  []int32   // codes in all of the ids that are to come first
	before []int32   // for each word of all.bits, the integers below it
	labels [][]int32 // for each part, the index in all of each of its labels
	final  []int32   // by rank; nil where that is the rank itself
}

// Merge gathers the ids of several parts and those of first. It uses up the sets.
func Merge(parts []*Set, first []string) *Numbering {
	n := &Numbering{all: parts[0], labels: make([][]int32, len(parts))}
	for i, set := range parts[1:] {
		n.all.bits = append(n.all.bits, make([]uint64, max(0, len(set.bits)-len(n.all.bits)))...)
		for word, integers := range set.bits {
			n.all.integers += bits.OnesCount64(integers &^ n.all.bits[word])
			n.all.bits[word] |= integers
		}
		n.labels[i+1] = make([]int32, set.labels.len())
		for j := range n.labels[i+1] {
			n.labels[i+1][j] = n.all.labels.index(set.labels.label(int32(j)))
		}
		*set = Set{}
	}
	for _, id := range first {
		n.first = append(n.first, n.all.Code(id))
	}
	n.before = make([]int32, len(n.all.bits)+1)
	for word, integers := range n.all.bits {
		n.before[word+1] = n.before[word] + int32(bits.OnesCount64(integers))
	}
	return n
}

// rank takes a code of all.
func (n *Numbering) rank(code int32) int32 {
	if code < 0 {
		return int32(n.all.integers) + ^code
	}
	word, below := code>>6, uint64(1)<<(code&63)-1
	return n.before[word] + int32(bits.OnesCount64(n.all.bits[word]&below))
}

// Index gives the final index for a code of some part, once Sort has run.
func (n *Numbering) Index(part int, code int32) int32 {
	if code < 0 && part > 0 {
		code = ^n.labels[part][^code]
	}
	if n.final == nil {
		return n.rank(code)
	}
	return n.final[n.rank(code)]
}

// Sort gives the ids in their final order: those of first, then the rest in
// natural order.
func (n *Numbering) Sort() []string {
	ranked := n.rankedIDs()
	if n.first == nil && n.all.labels.len() == 0 {
		return ranked
	}
	ids := make([]string, 0, len(ranked))
	n.final = slices.Repeat([]int32{-1}, len(ranked))
	place := func(rank int32) {
		if n.final[rank] < 0 {
			n.final[rank], ids = int32(len(ids)), append(ids, ranked[rank])
		}
	}
	for _, code := range n.first {
		place(n.rank(code))
	}
	if len(ids) < len(ranked) {
		for _, rank := range NaturalOrder(ranked) {
			place(int32(rank))
		}
	}
	return ids
}

// rankedIDs cuts the integers' ids from one string.
func (n *Numbering) rankedIDs() []string {
	ids := make([]string, 0, n.all.Len())
	var text strings.Builder
	text.Grow(n.all.integers * len(strconv.Itoa(64*len(n.all.bits))))
	var digits []byte
	for word, integers := range n.all.bits {
		for ; integers != 0; integers &= integers - 1 {
			digits = strconv.AppendInt(digits[:0], int64(64*word+bits.TrailingZeros64(integers)), 10)
			text.Write(digits)
			ids = append(ids, text.String()[text.Len()-len(digits):])
		}
	}
	for i := range int32(n.all.labels.len()) {
		ids = append(ids, n.all.labels.label(i))
	}
	return ids
}

// Len counts the ids.
func (n *Numbering) Len() int { return n.all.Len() }
