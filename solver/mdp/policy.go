package mdp

import (
	"iter"
	"slices"
	"sort"
)

// NoPair is a policy's entry for a terminal state.
const NoPair = -1

// A Policy gives the pair taken in each state.
type Policy []int32

// FirstActions is the policy that takes each state's first action.
func (m *Model) FirstActions() Policy {
	policy := make(Policy, m.NumStates())
	for s := range policy {
		if policy[s] = m.FirstPair[s]; m.Terminal(s) {
			policy[s] = NoPair
		}
	}
	return policy
}

// A Plan is any of the kinds of policy. Exactly one of its first three fields is set.
type Plan struct {
	Policy Policy    // the same action on every visit
	Mixed  []float64 // the probability of each pair, given its state
	Steps  []Policy  // a policy for each step of a finite horizon

	// Times is nil, or for Steps in continuous time when each begins, and then
	// when the last ends.
	Times []float64
}

// At gives the policy of a plan with Times that is in force at a time.
func (p Plan) At(time float64) Policy {
	return p.Steps[sort.Search(len(p.Steps)-1, func(step int) bool { return time < p.Times[step+1] })]
}

// Equal reports whether two plans are the same.
func (p Plan) Equal(other Plan) bool {
	if !slices.Equal(p.Policy, other.Policy) || !slices.Equal(p.Mixed, other.Mixed) || !slices.Equal(p.Times, other.Times) || len(p.Steps) != len(other.Steps) {
		return false
	}
	for i, policy := range p.Steps {
		seen := i > 0 && &policy[0] == &p.Steps[i-1][0] && &other.Steps[i][0] == &other.Steps[i-1][0]
		if !seen && !slices.Equal(policy, other.Steps[i]) {
			return false
		}
	}
	return true
}

// Choices yields the pairs that a plan may take in a state at a step (from 0),
// with their probabilities.
func (p Plan) Choices(m *Model, step, state int) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		switch {
		case m.Terminal(state):
		case p.Policy != nil:
			yield(int(p.Policy[state]), 1)
		case p.Steps != nil:
			yield(int(p.Steps[step][state]), 1)
		default:
			for pair, end := m.Pairs(state); pair < end; pair++ {
				if p.Mixed[pair] > 0 && !yield(pair, p.Mixed[pair]) {
					return
				}
			}
		}
	}
}
