package dp

import (
	"math"
	"slices"

	"robustmdp/solver/mdp"
)

const (
	// valueRounding is the share of the size of a backup's terms that is lost in
	// the rounding of the values. An action must gain more to replace another.
	valueRounding = 0x1p-46

	// vanishing is a difference so near underflow that its digits mean nothing.
	vanishing = 0x1p-980

	// switchesPerDoubling of a state's action double the lead that its next
	// switch needs, so that rounding can never keep a policy changing for ever.
	switchesPerDoubling = 4
)

type stay mdp.Stay

func (p *planner) stay(state, pair int) stay { return stay(p.Stay(state, pair, p.Discount, p.values)) }

// beats reports whether s is better than a rival by more than a tolerance.
func (s stay) beats(rival stay, tolerance float64) bool {
	return s.Value-rival.Value > tolerance*min(max(s.Size, rival.Size), math.MaxFloat64)+vanishing
}

// choose gives a state its best action, unless none beats the one it has.
func (p *planner) choose(state int) (best stay) {
	own := int(p.policy[state])
	held := p.stay(state, own)
	tolerance := valueRounding * float64(uint64(1)<<(p.switches[state]/switchesPerDoubling))
	best = held
	for pair, end := p.Pairs(state); pair < end; pair++ {
		if pair == own {
			continue
		}
		if rival := p.stay(state, pair); rival.Value > best.Value && rival.beats(held, tolerance) {
			p.policy[state], best = int32(pair), rival
		}
	}
	return best
}

// sweep runs Gauss–Seidel value iteration, in each direction in turn.
func (p *planner) sweep() {
	for turn := range sweepsPerRound {
		for s := range p.policy {
			if turn%2 == 0 {
				s = len(p.policy) - 1 - s
			}
			if !p.Terminal(s) {
				p.values[s] = p.choose(s).Value
			}
		}
	}
	p.elimination.forget()
}

// greedy calls use for each wanted state in a range, with the pair that has the
// highest Q, that Q, and its lead over the next highest. Wanted states have pairs.
func (p *planner) greedy(first, end int, wanted func(state int) bool, use func(state int, pair int32, best, lead float64)) {
	var buffer [256]float64
	for s := first; s < end; s++ {
		// Backing up a run of states before comparing lets cache misses overlap.
		base, stop := p.FirstPair[s], s
		for stop < end && wanted(stop) && (stop == s || int(p.FirstPair[stop+1]-base) <= len(buffer)) {
			stop++
		}
		if stop == s {
			continue
		}
		pairs := int(p.FirstPair[stop] - base)
		q := slices.Grow(buffer[:0], pairs)[:pairs]
		p.Backups(int(base), p.Discount, p.values, q)
		for ; s < stop; s++ {
			i, best, second := topTwo(q[p.FirstPair[s]-base : p.FirstPair[s+1]-base])
			use(s, p.FirstPair[s]+int32(i), best, best-second)
		}
		s--
	}
}

func topTwo(q []float64) (index int, best, second float64) {
	best, second = q[0], math.Inf(-1)
	for i := 1; i < len(q); i++ { // written to compile without branches, which would be guessed wrong
		if q[i] > best {
			index = i
		}
		best, second = max(best, q[i]), max(second, min(best, q[i]))
	}
	return index, best, second
}
