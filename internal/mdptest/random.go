// Package mdptest makes small random models and solves them by brute force,
// with no code in common with the solvers that it checks.
package mdptest

import (
	"math"
	"math/rand/v2"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// A Size gives the most states, actions and outcomes that a model may have.
type Size struct{ States, Actions, Outcomes int }

// Seeded gives a generator that depends on the seed alone.
func Seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

// Pick draws one of the choices.
func Pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// Criterion draws an attitude to risk, often at the ends of its ranges.
func Criterion(rng *rand.Rand) risk.Criterion {
	return risk.Criterion{
		Lambda: Pick(rng, 0, 1, 0.5, rng.Float64()),
		Alpha:  Pick(rng, 0, 1, 0.5, 0.8, rng.Float64()),
	}
}

// Model draws a discounted model. Between them, the draws have ties, repeated
// actions, terminal and unreachable states, unequal and zero weights, costs,
// and rewards of either sign on scales from 1e-6 to 1e9.
func Model(rng *rand.Rand, size Size) *mdp.Model {
	states := max(1+rng.IntN(size.States), 1+rng.IntN(size.States))
	m := &mdp.Model{
		States:    numbered(states),
		Actions:   numbered(size.Actions),
		FirstPair: []int32{0},
		Initial:   distribution(rng, states),
		Discount:  Pick(rng, 0, 0.5, 0.9, 0.9, 0.95, 0.99),
		Sense:     Pick(rng, mdp.Maximize, mdp.Minimize),
	}
	var repeats []bool
	for s := range states {
		if s == 0 || rng.IntN(8) > 0 {
			for a := range max(1+rng.IntN(size.Actions), 1+rng.IntN(size.Actions)) {
				m.PairAction = append(m.PairAction, int32(a))
				repeats = append(repeats, a > 0 && rng.IntN(10) == 0)
			}
		}
		m.FirstPair = append(m.FirstPair, int32(len(m.PairAction)))
	}
	scale, shift, coarse := Pick(rng, 1, 1, 1e-6, 1e9), Pick(rng, 0, -1, -0.5), rng.IntN(3) == 0
	reward := func() float64 {
		if coarse {
			return scale * (shift + float64(rng.IntN(3))/2)
		}
		return scale * (shift + rng.Float64())
	}
	for w, weight := range distribution(rng, 1+rng.IntN(size.Outcomes)) {
		o := outcome(rng, states, repeats, reward)
		o.ID, o.Weight = strconv.Itoa(w), weight
		m.Outcomes = append(m.Outcomes, o)
	}
	return m
}

// outcome draws every pair, except that repeats copy the pair before them.
func outcome(rng *rand.Rand, states int, repeats []bool, reward func() float64) mdp.Outcome {
	o := mdp.Outcome{FirstArc: []int32{0}}
	var row []float64
	var pays float64
	for _, repeat := range repeats {
		if !repeat {
			row, pays = distribution(rng, states), reward()
		}
		for next, p := range row {
			if p > 0 {
				o.Next, o.Prob = append(o.Next, int32(next)), append(o.Prob, p)
			}
		}
		o.FirstArc, o.Reward = append(o.FirstArc, int32(len(o.Next))), append(o.Reward, pays)
	}
	return o
}

// distribution is uniform, certain of one item, or random with some zeros.
func distribution(rng *rand.Rand, n int) []float64 {
	p, kind := make([]float64, n), rng.IntN(5)
	p[rng.IntN(n)] = 1
	for i := range p {
		if kind == 0 {
			p[i] = 1
		} else if kind > 1 && rng.IntN(2) == 0 {
			p[i] += rng.Float64()
		}
	}
	floats.Scale(1/floats.Sum(p), p)
	return p
}

func numbered(n int) mdp.Labels {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	return mdp.Labels{IDs: ids}
}

// Patient draws a model at discount 0.999999 whose pairs have two arcs each, so
// that some policies end at once and others never do.
func Patient(seed int) *mdp.Model {
	rng := Seeded(seed)
	m := Model(rng, Size{States: 8, Actions: 2, Outcomes: 6})
	m.Discount = 0.999999
	spread := Pick(rng, 0, 12.0)
	for w := range m.Outcomes {
		o := &m.Outcomes[w]
		o.FirstArc, o.Next, o.Prob = []int32{0}, nil, nil
		for pair := range o.Reward {
			p := rng.Float64()
			o.Next, o.Prob = append(o.Next, rng.Int32N(int32(m.NumStates())), rng.Int32N(int32(m.NumStates()))), append(o.Prob, p, 1-p)
			o.FirstArc, o.Reward[pair] = append(o.FirstArc, int32(len(o.Next))), math.Pow(10, spread*rng.Float64())*rng.Float64()
		}
	}
	return m
}
