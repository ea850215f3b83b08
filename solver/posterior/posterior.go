// Package posterior turns observed transitions into plausible models.
//
// Each state and action has its own Dirichlet distribution over the next states. With
// n_t observations of t and a prior count of a, one that was seen or listed has the
// concentration n_t + a. All the others share one more a, so their chance shrinks
// with the observations, and none of them may be better than the best that was seen. Each
// transition's reward is taken to be known, at the mean of those observed.
package posterior

import (
	"errors"
	"fmt"
	"slices"

	"robustmdp/solver/mdp"
)

// DefaultPrior makes all distributions over the possible next states equally likely.
const DefaultPrior = 1

// UnseenCounts is the multiple of the prior that is shared by the next states that were neither
// seen nor listed. docs/fit.md has the trials behind it.
const UnseenCounts = 1.0

// The kinds of [mdp.Fault] that a log adds to a builder's.
var (
	ErrNeverLeft = errors.New("a state is entered but never left")
	ErrUnseen    = errors.New("a transition that was never seen cannot be estimated")
)

// maxFaults is more than anyone reads, so a caller can tell that a list goes on.
const maxFaults = 20

// Settings say what a log does not.
type Settings struct {
	Prior    float64  // count added to each transition that was seen or listed
	Closed   bool     // no other transition can happen; a prior of 0 implies it
	Terminal []string // states in which the process ends
	Discount float64
	Sense    mdp.Sense
}

// A Posterior is what a log says of the true model.
type Posterior struct {
	// Mean has a uniform start, and the one outcome that the draws average to where
	// they stay among the transitions seen or listed.
	Mean *mdp.Model

	Observed    []float64 // how often each pair was tried
	Transitions int       // distinct, whether seen or listed
	Unseen      int       // of those, the ones only listed
	Varying     int       // of those, the ones whose rewards were averaged

	prior, unseen float64   // concentrations
	entering      []float64 // by state: the mean reward seen on entering it, or NaN
}

// Fit gives the posterior. An error in the log joins the first several faults,
// each an [*mdp.Fault].
func (l *Log) Fit(s Settings) (*Posterior, error) {
	if !(s.Prior >= 0 && s.Prior <= MaxCount) {
		return nil, fmt.Errorf("the prior is %v; it must be a count from 0 to %g", s.Prior, MaxCount)
	}
	if err := l.check(s); err != nil {
		return nil, err
	}
	b := mdp.Builder{Discount: s.Discount, Sense: s.Sense, Terminal: s.Terminal, Normalize: true}
	for i := range l.tallies {
		b.Add(l.tallies[i].transition(s.Prior))
	}
	m, err := b.Build()
	if err != nil {
		return nil, err
	}
	p := &Posterior{Mean: m, Observed: make([]float64, m.NumPairs()), Transitions: len(l.tallies), prior: s.Prior}
	states, actions := places(m.States.IDs), places(m.Actions.IDs)
	if !s.Closed {
		p.unseen = UnseenCounts * s.Prior
	}
	entries, paid := make([]sum, m.NumStates()), make([]sum, m.NumStates())
	for i := range l.tallies {
		t := &l.tallies[i]
		entries[states[t.to]].add(t.count.value())
		paid[states[t.to]].add(t.paid.value())
		p.Observed[m.Pair(states[t.from], actions[t.action])] += t.count.value()
		if t.count.value() == 0 {
			p.Unseen++
		}
		if t.varies {
			p.Varying++
		}
	}
	for state := range entries {
		p.entering = append(p.entering, s.Sense.Signed(paid[state].value()/entries[state].value()))
	}
	return p, nil
}

// check finds what the log cannot tell: whether a state that was never left is
// an end, and what an unseen transition pays or, with no prior, how likely it is.
func (l *Log) check(s Settings) error {
	var faults []error
	fail := func(kind error, t *tally, format string, args ...any) {
		if len(faults) < maxFaults {
			faults = append(faults, &mdp.Fault{Kind: kind, Line: t.line, Cause: fmt.Sprintf(format, args...)})
		}
	}
	settled := places(append(slices.Clip(s.Terminal), mdp.End))
	for i := range l.tallies {
		settled[l.tallies[i].from] = 0
	}
	for i := range l.tallies {
		t := &l.tallies[i]
		if _, ok := settled[t.to]; !ok {
			settled[t.to] = 0
			fail(ErrNeverLeft, t, "state %.80q is entered but never left, so the log does not show what follows it", t.to)
		}
		const unseen = "the move from %.80q by %.80q to %.80q was never seen, and "
		switch {
		case t.count.value() != 0:
		case s.Prior == 0:
			fail(ErrUnseen, t, unseen+"a prior of 0 makes it impossible", t.from, t.action, t.to)
		case t.varies:
			fail(ErrUnseen, t, unseen+"is listed with different rewards", t.from, t.action, t.to)
		}
	}
	return errors.Join(faults...)
}

func places(ids []string) map[string]int {
	place := make(map[string]int, len(ids))
	for i, id := range ids {
		place[id] = i
	}
	return place
}
