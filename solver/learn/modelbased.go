package learn

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
)

// exactGap is the relative gap to which models are solved here: far below any
// error that sampling can reach.
const exactGap = 1e-10

func solveClosely(ctx context.Context, m *mdp.Model, threads int) (mdp.Policy, []float64, error) {
	if !finite(floats.Sum(m.Outcomes[0].Reward)) {
		return nil, nil, invalid("the rewards are not finite")
	}
	solution, values, err := dp.Solve(ctx, m, mdp.Settings{Gap: exactGap, Threads: threads})
	return solution.Plan.Policy, values, err
}

// A counter is an environment that keeps count of the steps taken in another.
type counter struct {
	Environment
	first []int32
	pairs []tally
}

// A tally is what has followed one pair.
type tally struct {
	next  []int32 // sorted
	times []float64

	reward, squares float64 // the sum of the rewards, and of their squares
}

func newCounter(env Environment, first []int32) *counter {
	return &counter{Environment: env, first: first, pairs: make([]tally, first[len(first)-1])}
}

func (c *counter) Step(state, action int, rng *rand.Rand) (int, float64) {
	next, reward := c.Environment.Step(state, action, rng)
	t := &c.pairs[int(c.first[state])+action]
	i, seen := slices.BinarySearch(t.next, int32(next))
	if !seen {
		t.next, t.times = slices.Insert(t.next, i, int32(next)), slices.Insert(t.times, i, 0)
	}
	t.times[i]++
	t.reward, t.squares = t.reward+reward, t.squares+reward*reward
	return next, reward
}

// model is the most likely one, given the counts. It has only the pairs that were
// tried, so a state with none is terminal. The result maps its pairs to the environment's.
func (c *counter) model(discount float64) (*mdp.Model, []int) {
	states := len(c.first) - 1
	m := &mdp.Model{FirstPair: make([]int32, states+1), Initial: slices.Repeat([]float64{1 / float64(states)}, states), Discount: discount}
	o, tried := mdp.Outcome{Weight: 1, FirstArc: []int32{0}}, []int(nil)
	for s := range states {
		for action, t := range c.pairs[c.first[s]:c.first[s+1]] {
			visits := floats.Sum(t.times)
			if visits == 0 {
				continue
			}
			for _, times := range t.times {
				o.Prob = append(o.Prob, times/visits)
			}
			o.Next, o.Reward = append(o.Next, t.next...), append(o.Reward, t.reward/visits)
			o.FirstArc = append(o.FirstArc, int32(len(o.Next)))
			m.PairAction, tried = append(m.PairAction, int32(action)), append(tried, int(c.first[s])+action)
		}
		m.FirstPair[s+1], m.States.IDs = int32(len(tried)), append(m.States.IDs, "number "+strconv.Itoa(s))
	}
	m.Outcomes = []mdp.Outcome{o}
	return m, tried
}

// solve writes the estimated model's Q over q, for the pairs that were tried.
func (c *counter) solve(ctx context.Context, discount float64, q []float64) error {
	m, tried := c.model(discount)
	if len(tried) == 0 {
		return nil
	}
	_, values, err := solveClosely(ctx, m, 1)
	if err != nil {
		return err
	}
	for i, pair := range tried {
		q[pair] = m.Outcomes[0].Q(i, discount, values)
	}
	return nil
}
