package population

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
)

// CountStates gives the number of ways to put a population into compartments,
// C(population + compartments − 1, compartments − 1), without listing them.
func CountStates(population, compartments int) float64 {
	count := 1.0
	for k := 1; k < compartments; k++ {
		count = count * float64(population+k) / float64(k)
	}
	return count
}

// A space lists states in lexicographic order of their counts.
type space struct {
	names  []string
	counts []int32 // as in Model
}

func wholeSpace(population int, names []string) space {
	last := len(names) - 1
	counts := make([]int32, 0, int(CountStates(population, len(names)))*len(names))
	state := make([]int32, len(names))
	var place func(c int, left int32)
	place = func(c int, left int32) {
		if c == last {
			state[last] = left
			counts = append(counts, state...)
			return
		}
		for state[c] = 0; state[c] <= left; state[c]++ {
			place(c+1, left-state[c])
		}
	}
	place(0, int32(population))
	return space{names, counts}
}

func (sp space) len() int { return len(sp.counts) / len(sp.names) }

func (sp space) state(s int) []int32 { return sp.counts[s*len(sp.names) : (s+1)*len(sp.names)] }

// find gives the state with the given counts, or −1.
func (sp space) find(people []float64) int {
	s, found := sort.Find(sp.len(), func(s int) int {
		return slices.CompareFunc(people, sp.state(s), func(a float64, b int32) int { return cmp.Compare(a, float64(b)) })
	})
	if !found {
		return -1
	}
	return s
}

// labels cuts the labels of all states, such as S=19,I=1, from one string.
func (sp space) labels() []string {
	var text []byte
	ends := make([]int, sp.len()+1)
	for s := range sp.len() {
		for c, count := range sp.state(s)[:len(sp.names)-1] {
			if c > 0 {
				text = append(text, ',')
			}
			text = strconv.AppendInt(append(append(text, sp.names[c]...), '='), int64(count), 10)
		}
		ends[s+1] = len(text)
	}
	whole, labels := string(text), make([]string, sp.len())
	for s := range labels {
		labels[s] = whole[ends[s]:ends[s+1]]
	}
	return labels
}

// targets gives the state reached from each state by moving one person, or −1.
// Adding a fixed vector keeps lexicographic order, so one scan finds them all.
func (sp space) targets(from, to int) []int32 {
	targets, moved, t := make([]int32, sp.len()), make([]int32, len(sp.names)), 0
	for s := range targets {
		copy(moved, sp.state(s))
		moved[from]--
		moved[to]++
		order := -1
		for ; t < len(targets); t++ {
			if order = slices.Compare(sp.state(t), moved); order >= 0 {
				break
			}
		}
		if targets[s] = -1; order == 0 {
			targets[s] = int32(t)
		}
	}
	return targets
}
