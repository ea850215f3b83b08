package posterior

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
)

// A Set names one of the independent series of draws that a seed gives.
type Set byte

// The sets.
const (
	Training Set = iota
	Test
)

// MaxDraws is the most outcomes for which [Posterior.Draw] gives a model that
// can be written as a table and read back.
func (p *Posterior) MaxDraws() int { return min(mdp.MaxOutcomes, (mdp.MaxTransitions-1)/p.mostArcs()) }

// Draw gives a model of n equally likely outcomes from the posterior. Each
// depends on the seed, the set and its own number alone.
func (p *Posterior) Draw(ctx context.Context, set Set, n int, seed uint64, threads int) (*mdp.Model, error) {
	if n < 1 || n > p.MaxDraws() {
		return nil, fmt.Errorf("%d draws were asked for; with %d transitions there can be from 1 to %d", n, p.Transitions, p.MaxDraws())
	}
	var filter *windfallFilter
	if p.unseen > 0 {
		var err error
		if filter, err = newWindfallFilter(ctx, *p.Mean, threads); err != nil {
			return nil, err
		}
	}
	m := *p.Mean
	m.Outcomes = make([]mdp.Outcome, n)
	parallel.For(threads, n, func(w int) {
		if ctx.Err() != nil {
			return
		}
		key := [32]byte{byte(set)}
		binary.LittleEndian.PutUint64(key[8:], seed)
		binary.LittleEndian.PutUint64(key[16:], uint64(w))
		m.Outcomes[w] = p.drawOutcome(rand.NewChaCha8(key), filter)
		m.Outcomes[w].ID, m.Outcomes[w].Weight = strconv.Itoa(w), 1/float64(n)
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &m, nil
}

func (p *Posterior) mostArcs() int {
	if p.unseen == 0 {
		return p.Transitions
	}
	return min(p.Transitions+unseenArcs*p.Mean.NumPairs(), p.Mean.NumStates()*p.Mean.NumPairs())
}

// drawOutcome draws one outcome. filter is nil if no unseen transition can happen.
func (p *Posterior) drawOutcome(source rand.Source, filter *windfallFilter) mdp.Outcome {
	var unseen *unseenDraw
	if filter != nil {
		unseen = p.newUnseenDraw(filter, rand.New(source))
	}
	mean := &p.Mean.Outcomes[0]
	o := mean.Empty(len(p.Observed), p.mostArcs())
	o.ArcReward = make([]float64, 0, p.mostArcs())
	for pair, observed := range p.Observed {
		next, prob := mean.Arcs(pair)
		first := len(o.Next)
		o.Next, o.Prob = append(o.Next, next...), append(o.Prob, prob...)
		for i := range next {
			o.ArcReward = append(o.ArcReward, mean.ArcPays(pair, int(mean.FirstArc[pair])+i))
		}
		concentration := observed + p.prior*float64(len(next))
		if len(next) == 1 {
			o.Prob[first] = 1
		} else {
			floats.Scale(concentration, o.Prob[first:])
			dirichlet(source, o.Prob[first:])
		}
		if unseen != nil && len(next) < p.Mean.NumStates() {
			unseen.addArcs(&o, pair, concentration)
		}
		o.EndPair(0)
		o.Reward[pair] = o.Expect(pair, o.ArcReward)
	}
	if p.unseen == 0 {
		if o.FirstArc, o.Next, o.ArcReward = mean.FirstArc, mean.Next, mean.ArcReward; o.ArcReward == nil {
			o.Reward = mean.Reward
		}
	}
	return o
}

// dirichlet replaces concentrations by a draw: Gamma variates over their sum.
// Where all are below 1 they could all underflow, so it then takes logarithms of
// Gamma(a) = Gamma(a + 1)·U^(1/a).
func dirichlet(source rand.Source, x []float64) {
	if largest := floats.Max(x); largest >= 1 {
		for i, a := range x {
			x[i] = distuv.Gamma{Alpha: max(a, math.SmallestNonzeroFloat64), Beta: 1, Src: source}.Rand() // a may have underflowed
		}
	} else {
		for i, a := range x { // times largest, so that one at least stays finite
			x[i] = largest*math.Log(distuv.Gamma{Alpha: a + 1, Beta: 1, Src: source}.Rand()) - rand.New(source).ExpFloat64()*(largest/a)
		}
		top := floats.Max(x)
		for i := range x {
			x[i] = math.Exp((x[i] - top) / largest)
		}
	}
	mdp.Rescale(x)
}
