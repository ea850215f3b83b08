// Package ids numbers, orders and guards the ids that users give to states,
// actions and outcomes.
package ids

import (
	"hash/maphash"
	"strings"
)

// A Set gives each id a code. A small integer, the usual id, is its own code
// and takes one bit. Any other id is a label, and its code is the complement of
// its index, which is negative.
type Set struct {
	bits     []uint64
	integers int
	labels   labelSet

	lastLabel string // what Again saw last
	lastCode  int32
}

// smallIntegers is above the limit on states, and keeps the bits of a set to 2 MiB.
const smallIntegers = 1 << 24

// Len counts the ids.
func (s *Set) Len() int { return s.integers + s.labels.len() }

// Has reports whether the set has an id.
func (s *Set) Has(id string) bool {
	if n := integer(id); uint(n) < smallIntegers {
		return n/64 < len(s.bits) && s.bits[n/64]>>(n%64)&1 == 1
	}
	return s.labels.has(id)
}

// Code gives the code of an id, and adds the id if it is new.
func (s *Set) Code(id string) int32 {
	n := uint(integer(id))
	if n >= smallIntegers {
		return ^s.labels.index(id)
	}
	word, bit := int(n/64), uint64(1)<<(n%64)
	if word >= len(s.bits) {
		s.bits = withRoom(s.bits, word+1)[:word+1]
	}
	if s.bits[word]&bit == 0 {
		s.bits[word] |= bit
		s.integers++
	}
	return int32(n)
}

// Again is code for a column that mostly repeats its last label.
func (s *Set) Again(id string) int32 {
	if s.lastCode < 0 && id == s.lastLabel {
		return s.lastCode
	}
	if s.lastCode = s.Code(id); s.lastCode < 0 {
		s.lastLabel = s.labels.label(^s.lastCode)
	}
	return s.lastCode
}

// withRoom doubles a slice that cannot hold size items. Append grows a large one
// by a quarter at a time, which leaves four times its size in garbage.
func withRoom[T any](items []T, size int) []T {
	if size <= cap(items) {
		return items
	}
	return append(make([]T, 0, max(size, 2*cap(items))), items...)
}

// A labelSet numbers labels in the order that it meets them. It is a hash table
// with linear probing. A map of strings would take three times the memory, and
// give the collector a pointer to follow for each label.
type labelSet struct {
	text  strings.Builder // the labels end to end
	ends  []int           // of each in text
	slots []slot          // a power of two of them, at most three quarters used
}

type slot struct {
	hash   uint32
	number int32 // 1 + the label's index, or 0 in a free slot
}

var labelSeed = maphash.MakeSeed()

func (s *labelSet) len() int { return len(s.ends) }

func (s *labelSet) label(index int32) string {
	start := 0
	if index > 0 {
		start = s.ends[index-1]
	}
	return s.text.String()[start:s.ends[index]]
}

func (s *labelSet) has(label string) bool { return s.len() > 0 && s.find(label).number > 0 }

// index gives the index of a label, and adds the label if it is new.
func (s *labelSet) index(label string) int32 {
	if 4*s.len() >= 3*len(s.slots) {
		s.grow()
	}
	at := s.find(label)
	if at.number == 0 {
		s.text.Grow(len(label))
		s.text.WriteString(label)
		s.ends = append(withRoom(s.ends, s.len()+1), s.text.Len())
		*at = slot{hash: hashLabel(label), number: int32(s.len())}
	}
	return at.number - 1
}

func hashLabel(label string) uint32 { return uint32(maphash.String(labelSeed, label)) }

// find gives the label's slot, or the free one where it belongs.
func (s *labelSet) find(label string) *slot {
	hash, mask := hashLabel(label), uint32(len(s.slots)-1)
	for i := hash; ; i++ {
		if at := &s.slots[i&mask]; at.number == 0 || at.hash == hash && s.label(at.number-1) == label {
			return at
		}
	}
}

func (s *labelSet) grow() {
	const fewest = 16
	slots := make([]slot, max(fewest, 2*len(s.slots)))
	mask := uint32(len(slots) - 1)
	for _, old := range s.slots {
		if old.number == 0 {
			continue
		}
		i := old.hash & mask
		for slots[i].number != 0 {
			i = (i + 1) & mask
		}
		slots[i] = old
	}
	s.slots = slots
}
