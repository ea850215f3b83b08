// Package mdp holds a Markov decision process whose dynamics are uncertain:
// several weighted outcomes over the same states and actions.
//
// A pair is a state together with one of its actions. Pairs are numbered state
// by state, and every per-action array is indexed by pair. Rewards are always
// maximised: a model of costs stores them negated, and says so in its Sense.
//
// Nothing changes a model once it is built, so models and outcomes share
// slices freely and goroutines may read one together.
package mdp

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/kernel"
)

// Sense says whether the user's numbers are rewards or costs.
type Sense int

// The senses.
const (
	Maximize Sense = iota
	Minimize
)

// String gives "max" or "min".
func (s Sense) String() string {
	if s == Minimize {
		return "min"
	}
	return "max"
}

// Noun gives "reward" or "cost".
func (s Sense) Noun() string {
	if s == Minimize {
		return "cost"
	}
	return "reward"
}

// Signed turns a stored reward or value into the user's terms, or back.
func (s Sense) Signed(x float64) float64 {
	if s == Minimize {
		return 0 - x // unlike −x, never a negative zero
	}
	return x
}

// Labels identify the states or the actions of a model.
type Labels struct {
	IDs   []string // as the user wrote them
	Names []string // for people; nil, or one for each id, empty where there is none
}

// Name gives the name of item i, or its id if it has none.
func (l Labels) Name(i int) string {
	if l.Names != nil && l.Names[i] != "" {
		return l.Names[i]
	}
	return l.IDs[i]
}

// Numbers gives the ids as numbers, and reports whether they all are. [End] counts as 0.
func (l Labels) Numbers() ([]float64, bool) {
	const largest = 1 << 53 // past this, neighbouring ids are the same float64
	numbers := make([]float64, len(l.IDs))
	for i, id := range l.IDs {
		var err error
		if numbers[i], err = strconv.ParseFloat(id, 64); err != nil && id != End || !(math.Abs(numbers[i]) <= largest) {
			return nil, false
		}
	}
	return numbers, true
}

// A Model is a set of plausible Markov decision processes.
type Model struct {
	States, Actions Labels

	// State s has the pairs FirstPair[s] ≤ pair < FirstPair[s+1], in the order
	// of Actions. A state with none is terminal and worth 0.
	FirstPair  []int32
	PairAction []int32 // index into Actions

	Outcomes []Outcome // weights sum to 1
	Initial  []float64 // distribution of the first state; the mean, where outcomes have their own
	Discount float64
	Sense    Sense

	// Rate is above 0 for a chain in continuous time: the moves that it makes in a
	// unit of time, staying put included.
	Rate float64
	// Version1Rate gives the Rate that format version 1 chose, whose policies have
	// steps and no times. It is nil if that is the same.
	Version1Rate func() (float64, error)
	// Horizon is the time, or else the steps, to plan for unless a problem says otherwise.
	Horizon float64
	// Stages is nil unless the transitions change with the step. Each state then
	// belongs to one step: see [Model.Stage]. Their ids repeat from step to step.
	Stages []int32
	// Original has, for a model with Stages, each of those ids once.
	Original Labels
	// Final is nil, or what each state pays for being there at the horizon.
	Final []float64

	// L1 is how far nature may move each distribution, among its arcs.
	L1 float64
	// Measures names the further quantities that each arc pays.
	Measures []string
	// Optimised says which of several quantities the rewards are: a column, or a formula of them.
	Optimised string
	// Limits say which policies qualify. The methods read them as Constraints: see [Model.Constrain].
	Limits      []Limit
	Constraints []Constraint
}

// An Outcome is one whole version of the dynamics and rewards.
type Outcome struct {
	ID     string
	Weight float64

	Initial []float64 // the outcome's own start, or nil for the model's
	Offset  float64   // added to every policy's return, as for regret

	// A pair has the arcs FirstArc[pair] ≤ arc < FirstArc[pair+1]: at least
	// one, with probabilities that sum to 1. Arcs to the same state add up.
	FirstArc []int32
	Next     []int32
	Prob     []float64

	Reward    []float64 // expected reward of each pair
	ArcReward []float64 // reward of each arc; nil if every arc pays its pair's

	// Low and High are nil, or the interval within which nature picks each arc's
	// probability. Prob is then one distribution among those.
	Low, High []float64
	Measures  [][]float64 // by measure and arc

	ConstraintRewards [][]float64 // by constraint and pair
}

// NumStates counts the states, terminal ones too.
func (m *Model) NumStates() int { return len(m.FirstPair) - 1 }

// NumPairs counts the pairs of a state and one of its actions.
func (m *Model) NumPairs() int { return len(m.PairAction) }

// Pairs gives the half-open range of a state's pairs.
func (m *Model) Pairs(state int) (first, end int) {
	return int(m.FirstPair[state]), int(m.FirstPair[state+1])
}

// Terminal reports whether a state has no action.
func (m *Model) Terminal(state int) bool { return m.FirstPair[state] == m.FirstPair[state+1] }

// Weights lists the outcomes' weights.
func (m *Model) Weights() []float64 {
	weights := make([]float64, len(m.Outcomes))
	for w := range m.Outcomes {
		weights[w] = m.Outcomes[w].Weight
	}
	return weights
}

// PerOutcome makes a number for each outcome and state.
func (m *Model) PerOutcome() [][]float64 {
	cells := make([]float64, len(m.Outcomes)*m.NumStates())
	return slices.AppendSeq(make([][]float64, 0, len(m.Outcomes)), slices.Chunk(cells, m.NumStates()))
}

// Only gives the model in which outcome w is certain.
func (m *Model) Only(w int) *Model {
	single := *m
	single.Outcomes = []Outcome{m.Outcomes[w]}
	single.Outcomes[0].Weight, single.Initial = 1, m.Start(w)
	return &single
}

// LargestReward is the largest magnitude of a pair's expected reward, in the
// outcomes that have weight.
func (m *Model) LargestReward() float64 {
	largest := 0.0
	for w := range m.Outcomes {
		if m.Outcomes[w].Weight == 0 {
			continue
		}
		for _, r := range m.Outcomes[w].Reward {
			if r = math.Abs(r); r > largest {
				largest = r
			}
		}
	}
	return largest
}

// Arcs gives where a pair leads, and with what probabilities.
func (o *Outcome) Arcs(pair int) (next []int32, prob []float64) {
	first, end := o.FirstArc[pair], o.FirstArc[pair+1]
	return o.Next[first:end], o.Prob[first:end]
}

// Successors appends the states that a range of pairs can lead to, with repeats.
func (o *Outcome) Successors(states []int32, first, end int) []int32 {
	for arc := o.FirstArc[first]; arc < o.FirstArc[end]; arc++ {
		if o.Prob[arc] > 0 {
			states = append(states, o.Next[arc])
		}
	}
	return states
}

// Q is the Bellman backup of one pair: r + discount·Σ P(next)·values[next].
func (o *Outcome) Q(pair int, discount float64, values []float64) float64 {
	next, prob := o.Arcs(pair)
	sum := 0.0
	for i, state := range next {
		sum += prob[i] * values[state]
	}
	return o.Reward[pair] + discount*sum
}

// Backups sets q to the [Outcome.Q] of the pairs from first on, up to rounding.
// It is the same backup in an assembly kernel.
func (o *Outcome) Backups(first int, discount float64, values, q []float64) {
	rows := kernel.Rows{First: o.FirstArc[first:], End: o.FirstArc[first+1:], Next: o.Next, Prob: o.Prob}
	rows.Affine(kernel.Forward, values, q, o.Reward[first:], discount)
}

// A Stay is the backup of a pair that is repeated until the state changes. It
// exceeds v(s) just when Q does, but by 1/Leave times as much, so it shows gains
// that Q rounds away.
type Stay struct {
	Value float64
	Size  float64 // the sum of the magnitudes of Value's terms
	Leave float64 // 1 − γ·P(s | s, a)
}

// Stay backs up one of a state's pairs.
func (o *Outcome) Stay(state, pair int, discount float64, values []float64) Stay {
	next, prob := o.Arcs(pair)
	var sum, size, away float64
	for i, t := range next {
		if int(t) != state {
			term := prob[i] * values[t]
			sum, size, away = sum+term, size+math.Abs(term), away+prob[i]
		}
	}
	reward, leave := o.Reward[pair], 1-discount+discount*away
	if leave == 0 && reward == 0 {
		return Stay{}
	}
	return Stay{(reward + discount*sum) / leave, (math.Abs(reward) + discount*size) / leave, leave}
}

// Start is the distribution of the first state in outcome w.
func (m *Model) Start(w int) []float64 {
	if own := m.Outcomes[w].Initial; own != nil {
		return own
	}
	return m.Initial
}

// Return is what a policy with the given values earns in outcome w.
func (m *Model) Return(w int, values []float64) float64 {
	total := floats.Dot(m.Start(w), values)
	if math.IsNaN(total) { // a state that is no start may have no finite value
		total = 0
		for s, p := range m.Start(w) {
			if p > 0 {
				total += p * values[s]
			}
		}
	}
	return total + m.Outcomes[w].Offset
}

// Empty gives the outcome without its pairs, and with room for so many. Append a
// pair's arcs to Next and Prob, and then call [Outcome.EndPair].
func (o *Outcome) Empty(pairs, arcs int) Outcome {
	return Outcome{
		ID: o.ID, Weight: o.Weight, Initial: o.Initial, Offset: o.Offset,
		FirstArc: make([]int32, 1, pairs+1), Reward: make([]float64, 0, pairs),
		Next: make([]int32, 0, arcs), Prob: make([]float64, 0, arcs),
	}
}

// EndPair makes a pair of the arcs that were appended since the last.
func (o *Outcome) EndPair(reward float64) {
	o.FirstArc, o.Reward = append(o.FirstArc, int32(len(o.Next))), append(o.Reward, reward)
}

// Ambiguous reports whether nature picks each distribution from a set.
func (m *Model) Ambiguous() bool { return m.L1 > 0 || m.Outcomes[0].Low != nil }

// Expect is the mean over a pair's arcs of a number that each arc has.
func (o *Outcome) Expect(pair int, byArc []float64) float64 {
	_, prob := o.Arcs(pair)
	return expectation(prob, byArc[o.FirstArc[pair]:][:len(prob)])
}

// NumArcs counts the arcs of all outcomes.
func (m *Model) NumArcs() (arcs int) {
	for w := range m.Outcomes {
		arcs += len(m.Outcomes[w].Next)
	}
	return arcs
}

// ArcPays gives the reward of one of a pair's arcs.
func (o *Outcome) ArcPays(pair, arc int) float64 {
	if o.ArcReward == nil {
		return o.Reward[pair]
	}
	return o.ArcReward[arc]
}
