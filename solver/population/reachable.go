package population

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"robustmdp/internal/ids"
)

// ErrTooManyStates says that more states can be reached than were allowed.
var ErrTooManyStates = errors.New("too many states")

// reachableSpace searches from the start, under every action in every outcome.
func (s *System) reachableSpace(ctx context.Context, start []float64, most int) (space, error) {
	found, seen := space{names: s.listCellNames()}, ids.Set{}
	state, key := make([]int32, len(start)), make([]byte, 4*len(start))
	visit := func() {
		for c, count := range state {
			binary.BigEndian.PutUint32(key[4*c:], uint32(count)|1<<31) // the top bit keeps it from reading as a number
		}
		if before := seen.Len(); seen.Code(unsafe.String(&key[0], len(key))) < 0 && seen.Len() > before {
			found.counts = append(found.counts, state...)
		}
	}
	for c, people := range start {
		state[c] = int32(people)
	}
	visit()
	b := s.newBlock(blockSize)
	possible := make([]bool, len(b.arcs)*blockSize)
	for first := 0; first < found.len(); first += b.count {
		if found.len() > most {
			return found, ErrTooManyStates
		}
		b.load(found, first)
		clear(possible)
		for w := range s.Outcomes {
			if err := cmp.Or(ctx.Err(), b.evaluate(&s.Outcomes[w])); err != nil {
				return found, err
			}
			for _, rates := range b.rate {
				for k, row := range rates {
					for i, rate := range row[:b.count] {
						possible[k*blockSize+i] = possible[k*blockSize+i] || rate > 0
					}
				}
			}
		}
		for k, arc := range b.arcs {
			for i := range b.count {
				if possible[k*blockSize+i] {
					copy(state, found.state(first+i))
					state[arc.from]--
					state[arc.to]++
					visit()
				}
			}
		}
	}
	states := slices.Collect(slices.Chunk(found.counts, len(start)))
	slices.SortFunc(states, slices.Compare)
	found.counts = slices.Concat(states...)
	return found, nil
}
