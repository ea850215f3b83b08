package posterior

import (
	"encoding/binary"
	"fmt"
	"math"

	"robustmdp/solver/mdp"
)

// MaxTransitions is the most distinct transitions that a [Log] takes. They
// need about 2 GB.
const MaxTransitions = 10_000_000

// MaxCount limits a count and the prior. With maxReward it keeps every sum finite.
const MaxCount, maxReward = 1e15, 1e280

// An Observation is a transition that was seen some number of times. A count of
// 0 lists it as possible, with a reward that any real observation overrides.
type Observation struct {
	From, Action, To string
	Reward           float64 // or cost, as the Settings say
	Count            float64
	Line             int // where it came from, for faults; may be 0
}

// A Log adds up observations. Its memory follows the distinct transitions, and
// the zero value is empty.
type Log struct {
	tallies []tally
	index   map[string]int32
	key     []byte
}

// A tally is all the observations of one transition.
type tally struct {
	from, action, to string
	line             int
	count, paid      sum
	reward           float64 // the first
	varies           bool    // others differ from it
}

// A sum carries its rounding error, so the order of the rows hardly matters.
type sum struct{ high, low float64 }

func (s *sum) add(x float64) {
	total := s.high + x
	back := total - s.high
	s.high, s.low = total, s.low+(s.high-(total-back))+(x-back)
}

func (s *sum) value() float64 { return s.high + s.low }

// Add takes an observation, and keeps no reference to its strings.
func (l *Log) Add(o Observation) error {
	if !(o.Count >= 0 && o.Count <= MaxCount && math.Abs(o.Reward) <= maxReward) {
		return fmt.Errorf("the count is %v and the reward %v, but a count must be from 0 to %g and a reward within ±%g", o.Count, o.Reward, MaxCount, maxReward)
	}
	i, ok := l.find(o.From, o.Action, o.To)
	if !ok {
		if i = int32(len(l.tallies)); i == MaxTransitions {
			return fmt.Errorf("the log is past the limit of %d distinct transitions", MaxTransitions)
		}
		l.insert(o)
	}
	t := &l.tallies[i]
	switch {
	case o.Count == 0:
		if t.count.high == 0 && o.Reward != t.reward {
			t.varies = true
		}
		return nil
	case t.count.high == 0:
		t.reward, t.varies = o.Reward, false
	case o.Reward != t.reward:
		t.varies = true
	}
	t.count.add(o.Count)
	t.paid.add(o.Count * o.Reward)
	return nil
}

// Has reports whether a transition was seen or listed.
func (l *Log) Has(from, action, to string) bool {
	_, ok := l.find(from, action, to)
	return ok
}

// Entered gives the set of states that some transition leads to.
func (l *Log) Entered() map[string]bool {
	entered := map[string]bool{}
	for i := range l.tallies {
		entered[l.tallies[i].to] = true
	}
	return entered
}

// find leaves the transition's key in l.key: the ids, and then the lengths that
// tell them apart.
func (l *Log) find(from, action, to string) (int32, bool) {
	key := append(append(append(l.key[:0], from...), action...), to...)
	l.key = binary.LittleEndian.AppendUint64(key, uint64(len(from))<<32|uint64(len(action)))
	i, ok := l.index[string(l.key)]
	return i, ok
}

// insert adds the transition that find last looked for. Its ids share the key's memory.
func (l *Log) insert(o Observation) {
	if l.index == nil {
		l.index = map[string]int32{}
	}
	key := string(l.key)
	l.index[key] = int32(len(l.tallies))
	from, rest := key[:len(o.From)], key[len(o.From):]
	action, rest := rest[:len(o.Action)], rest[len(o.Action):]
	l.tallies = append(l.tallies, tally{from: from, action: action, to: rest[:len(o.To)], line: o.Line, reward: o.Reward})
}

// transition gives the tally's row of the posterior mean, not yet normalised.
func (t *tally) transition(prior float64) mdp.Transition {
	reward := t.reward
	if t.varies {
		reward = t.paid.value() / t.count.value()
	}
	return mdp.Transition{From: t.from, Action: t.action, To: t.to, Probability: t.count.value() + prior, Reward: reward, Line: t.line}
}
