package mdp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"robustmdp/internal/linear"
	"robustmdp/internal/parallel"
)

// sumTolerance is how far from 1 a distribution may sum: the rounding of a
// few million terms, and no more.
const sumTolerance = 1e-9

// Validate reports the first way in which m breaks the rules stated on [Model]
// and [Outcome]. It reads every arc once.
func (m *Model) Validate() error { return m.ValidateOn(1) }

// ValidateOn is [Model.Validate] on several goroutines.
func (m *Model) ValidateOn(threads int) error {
	if err := m.validateLayout(); err != nil {
		return err
	}
	if !(m.Discount >= 0 && m.Discount <= 1) {
		return fmt.Errorf("the discount is %v; it must be from 0 to 1", m.Discount)
	}
	if !isDistribution(m.Initial) {
		return errors.New("the initial probabilities must be at least 0 and sum to 1")
	}
	if !isDistribution(m.Weights()) {
		return errors.New("the outcomes' weights must be at least 0 and sum to 1")
	}
	if err := m.validateTime(); err != nil {
		return err
	}
	for _, limit := range m.Limits {
		if err := limit.Validate(m.Measures); err != nil {
			return err
		}
	}
	for w := range m.Outcomes {
		if err := m.validateOutcome(&m.Outcomes[w], threads); err != nil {
			return fmt.Errorf("outcome %q: %w", m.Outcomes[w].ID, err)
		}
	}
	return nil
}

func (m *Model) validateLayout() error {
	n := m.NumStates()
	switch {
	case n < 1:
		return errors.New("the model has no states")
	case len(m.Outcomes) == 0:
		return errors.New("the model has no outcomes")
	case len(m.States.IDs) != n || len(m.Initial) != n:
		return fmt.Errorf("the model has %d states, but %d state ids and %d initial probabilities", n, len(m.States.IDs), len(m.Initial))
	case !m.States.complete() || !m.Actions.complete():
		return errors.New("labels must have no names, or one for each id")
	case !isIndex(m.FirstPair, m.NumPairs()):
		return errors.New("FirstPair must rise from 0 to the number of pairs")
	}
	for s := range n {
		last := int32(-1)
		for _, action := range m.PairAction[m.FirstPair[s]:m.FirstPair[s+1]] {
			if action <= last || int(action) >= len(m.Actions.IDs) {
				return fmt.Errorf("state %q: its actions must be distinct and in the order of Actions", m.States.IDs[s])
			}
			last = action
		}
	}
	return nil
}

func (m *Model) validateTime() error {
	switch n := m.NumStates(); {
	case m.Final != nil && (len(m.Final) != n || !(linear.Largest(m.Final) <= math.MaxFloat64)):
		return errors.New("any Final must have a finite value for each state")
	case m.Stages != nil && (m.NumSteps() == 0 || !isIndex(m.Stages, n)):
		return errors.New("any Stages must rise from 0 to the number of states")
	case !(m.Rate >= 0 && m.Horizon >= 0 && m.L1 >= 0):
		return errors.New("none of Rate, Horizon and L1 may be negative")
	}
	return nil
}

func (m *Model) validateOutcome(o *Outcome, threads int) error {
	switch {
	case len(o.FirstArc) != m.NumPairs()+1 || len(o.Reward) != m.NumPairs():
		return errors.New("FirstArc and Reward must cover every pair")
	case len(o.Prob) != len(o.Next) || o.ArcReward != nil && len(o.ArcReward) != len(o.Next):
		return errors.New("the slices Next, Prob and any ArcReward must have the same length")
	case o.Initial != nil && (len(o.Initial) != m.NumStates() || !isDistribution(o.Initial)):
		return errors.New("its own Initial must be a distribution over the states")
	case len(o.Low) != len(o.High) || o.Low != nil && len(o.Low) != len(o.Next) || len(o.Measures) != len(m.Measures):
		return errors.New("any Low and High must cover every arc, and Measures every measure")
	case !isIndex(o.FirstArc, len(o.Next)):
		return errors.New("FirstArc must rise from 0 to the number of arcs")
	}
	return cmp.Or(parallel.Blocks(threads, m.NumPairs(), func(first, end int) error {
		pair, fault := o.fault(first, end, m.NumStates())
		if fault == "" {
			return nil
		}
		after, _ := slices.BinarySearch(m.FirstPair, int32(pair+1))
		return fmt.Errorf("state %q, action %q: %s", m.States.IDs[after-1], m.Actions.IDs[m.PairAction[pair]], fault)
	})...)
}

// fault finds the first faulty pair in a range.
func (o *Outcome) fault(first, end, states int) (pair int, fault string) {
	for pair = first; pair < end; pair++ {
		next, prob := o.Arcs(pair)
		sum, prob := 0.0, prob[:len(next)]
		for i, t := range next {
			if uint(t) >= uint(states) {
				return pair, "an arc leads outside the model"
			}
			if prob[i] < 0 {
				return pair, "a probability is negative"
			}
			sum += prob[i]
		}
		if !(math.Abs(sum-1) <= sumTolerance) {
			return pair, "the probabilities do not sum to 1"
		}
		if !(math.Abs(o.Reward[pair]) <= math.MaxFloat64) {
			return pair, "the reward is not finite"
		}
	}
	return end, ""
}

func (l Labels) complete() bool { return l.Names == nil || len(l.Names) == len(l.IDs) }

func isDistribution(p []float64) bool {
	sum := 0.0
	for _, x := range p {
		if x < 0 {
			return false
		}
		sum += x
	}
	return math.Abs(sum-1) <= sumTolerance
}

// isIndex reports whether offsets go from 0 to total without falling.
func isIndex(offsets []int32, total int) bool {
	for i := 1; i < len(offsets); i++ {
		if offsets[i] < offsets[i-1] {
			return false
		}
	}
	return offsets[0] == 0 && int(offsets[len(offsets)-1]) == total
}
