package posterior

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
)

// unseenArcs is the most unseen next states that a pair has in one draw.
const unseenArcs = 4

// fallbackDiscount ranks the states where the discount is unknown or 1.
const fallbackDiscount = 0.95

// A windfallFilter keeps an unseen transition from being better than every seen one of its pair. A transition is
// worth its reward plus γ·V(next state), where V is the optimal value in the mean model.
type windfallFilter struct {
	continuation []float64 // by state: γ·V
	bestValue    []float64 // by pair: of its seen transitions
	worstArc     []int32   // by pair: counted from its first arc
}

func newWindfallFilter(ctx context.Context, mean mdp.Model, threads int) (*windfallFilter, error) {
	if !(mean.Discount < 1) {
		mean.Discount = fallbackDiscount
	}
	mean.Initial = slices.Repeat([]float64{1 / float64(mean.NumStates())}, mean.NumStates())
	_, values, err := dp.Solve(ctx, &mean, mdp.Settings{Threads: threads})
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	floats.Scale(mean.Discount, values)
	filter, outcome := &windfallFilter{continuation: values}, &mean.Outcomes[0]
	var arcValues []float64
	for pair := range mean.NumPairs() {
		next, _ := outcome.Arcs(pair)
		arcValues = arcValues[:0]
		for i, state := range next {
			arcValues = append(arcValues, outcome.ArcPays(pair, int(outcome.FirstArc[pair])+i)+values[state])
		}
		filter.bestValue = append(filter.bestValue, floats.Max(arcValues))
		filter.worstArc = append(filter.worstArc, int32(floats.MinIdx(arcValues)))
	}
	return filter, nil
}

// An unseenDraw holds the random numbers behind the unseen transitions of one outcome. All pairs share them. That
// leaves each pair's marginal distribution as it is, but the errors no longer cancel over the states, and sampling
// noise no longer tells two actions apart.
type unseenDraw struct {
	*Posterior
	*windfallFilter
	rng *rand.Rand

	logMass float64             // of the Gamma variate that the unseen states have in each Dirichlet
	sticks  [unseenArcs]float64 // their shares of it
	states  []int32             // uniform picks, extended on demand; a pair takes the first that it has not seen
}

// newUnseenDraw uses Sethuraman's stick-breaking (1994): an even Dirichlet over the unseen states is a few of them
// picked at random, so the draw stays sparse however many there are.
func (p *Posterior) newUnseenDraw(filter *windfallFilter, rng *rand.Rand) *unseenDraw {
	d := &unseenDraw{Posterior: p, windfallFilter: filter, rng: rng, logMass: drawLogGamma(rng, p.unseen)}
	rest := 1.0
	for i := range unseenArcs - 1 {
		d.sticks[i] = rest * (1 - math.Pow(rng.Float64(), 1/p.unseen))
		rest -= d.sticks[i]
	}
	d.sticks[unseenArcs-1] = rest
	return d
}

// addArcs moves part of the probability of o's last pair to unseen next states. The pair's arcs so far are the seen
// ones, whose concentrations sum to concentration. The share of a windfall goes to the worst of them.
func (d *unseenDraw) addArcs(o *mdp.Outcome, pair int, concentration float64) {
	mean := &d.Mean.Outcomes[0]
	seen, _ := mean.Arcs(pair)
	firstSeen, firstUnseen := len(o.Next)-len(seen), len(o.Next)
	unseenMass := 1 / (1 + math.Exp(drawLogGamma(d.rng, concentration)-d.logMass))
	floats.Scale(1-unseenMass, o.Prob[firstSeen:])
	pick := 0
	for _, stick := range d.sticks {
		var state int32
		for isSeen := true; isSeen; pick++ {
			state = d.getState(pick)
			_, isSeen = slices.BinarySearch(seen, state)
		}
		probability, reward := unseenMass*stick, mean.Reward[pair]
		if d.entering[state] < reward { // false for NaN
			reward = d.entering[state]
		}
		if reward+d.continuation[state] > d.bestValue[pair] {
			o.Prob[firstSeen+int(d.worstArc[pair])] += probability
		} else if earlier := slices.Index(o.Next[firstUnseen:], state); earlier >= 0 {
			o.Prob[firstUnseen+earlier] += probability
		} else {
			o.Next, o.Prob = append(o.Next, state), append(o.Prob, probability)
			o.ArcReward = append(o.ArcReward, reward)
		}
	}
}

func (d *unseenDraw) getState(pick int) int32 {
	if pick == len(d.states) {
		d.states = append(d.states, int32(d.rng.IntN(d.Mean.NumStates())))
	}
	return d.states[pick]
}

// drawLogGamma returns the logarithm of a Gamma(shape) variate, as Gamma(shape + 1)·U^(1/shape), which cannot
// underflow.
func drawLogGamma(rng *rand.Rand, shape float64) float64 {
	const minShape = 1e-300 // keeps the quotient finite
	return math.Log(distuv.Gamma{Alpha: shape + 1, Beta: 1, Src: rng}.Rand()) - rng.ExpFloat64()/max(shape, minShape)
}
