package sim

import (
	"math"
	"math/rand/v2"

	"robustmdp/solver/mdp"
)

func (r *runner) simulate(number int) {
	r.startRNG.Seed(r.seed, uint64(number))
	fork := func() rand.PCG { return *rand.NewPCG(r.startRNG.Uint64(), r.startRNG.Uint64()) }
	r.startRNG = fork() // neighbouring seeds are neighbouring states; their outputs are not
	r.Outcome = pick(r.outcomes, r.startRNG.Uint64())
	start := cursor{
		moves:   fork(),
		choices: fork(),
		state:   pick(r.initial[r.Outcome](), r.startRNG.Uint64()),
		waits:   fork(),
		weight:  1,
	}
	for p := range r.cursors {
		w := &r.cursors[p]
		if *w = start; r.clock.continuous() {
			w.event = r.drawWaitingTime(w)
		}
		r.choosePair(p)
		for point := range r.clock.Legs + 1 {
			leg := &r.leg
			*leg = Leg{
				States:  append(leg.States[:0], int32(w.state)),
				Pairs:   leg.Pairs[:0],
				Lengths: leg.Lengths[:0],
				Outcome: r.Outcome,
			}
			if r.clock.continuous() {
				r.advanceTime(p, float64(point)*r.clock.Stride)
			} else if point > 0 {
				r.advanceSteps(p, point == r.clock.Legs)
			}
			leg.Pair = w.pair
			r.record(p, point)
		}
	}
}

// advanceSteps takes plan p along a leg of whole steps. The last leg pays any final value.
func (r *runner) advanceSteps(p int, last bool) {
	w, leg, sampler := &r.cursors[p], &r.leg, r.samplers[r.Outcome]()
	for i := 0; i < int(r.clock.Stride) && w.pair != mdp.NoPair; i++ {
		next, reward := sampler.Step(w.pair, w.moves.Uint64())
		leg.States = append(leg.States, int32(next))
		leg.Reward += reward
		leg.Discounted += w.weight * reward
		if w.weight *= r.model.Discount; w.weight < minDiscountWeight {
			w.weight = 0
		}
		w.state = next
		w.step++
		r.choosePair(p)
	}
	if last && r.model.Final != nil {
		leg.Reward += r.model.Final[w.state]
		leg.Discounted += w.weight * r.model.Final[w.state]
	}
}

// advanceTime takes plan p on in continuous time, to the end of a leg.
func (r *runner) advanceTime(p int, end float64) {
	w, events := &r.cursors[p], r.events[r.Outcome]()
	for change := r.findStepEnd(p); min(w.event, change) <= end; {
		state, pair, at := w.state, w.pair, min(w.event, change)
		if change <= w.event {
			w.step++
			change = r.findStepEnd(p)
		} else if w.event += r.drawWaitingTime(w); pair != mdp.NoPair {
			w.state = events.step(state, pair, w.moves.Uint64())
		}
		if r.choosePair(p); w.state != state || w.pair != pair {
			r.endStay(w, pair, at)
			r.leg.States = append(r.leg.States, int32(w.state))
		}
	}
	r.endStay(w, w.pair, end)
}

func (r *runner) drawWaitingTime(w *cursor) float64 {
	return rand.New(&w.waits).ExpFloat64() / r.events[r.Outcome]().totalWidth
}

// findStepEnd is when plan p changes its policy next.
func (r *runner) findStepEnd(p int) float64 {
	switch plan, next := &r.plans[p], r.cursors[p].step+1; {
	case next >= len(plan.Steps):
		return math.Inf(1)
	case plan.Times != nil:
		return plan.Times[next] * r.model.Rate
	default:
		return float64(next)
	}
}

// endStay ends a stay under a pair. With the discount γ of a step, a reward r stands for
// a rate of r/γ, discounted at a rate of (1 − γ)/γ.
func (r *runner) endStay(w *cursor, pair int, until float64) {
	leg, length, discount := &r.leg, until-w.time, r.model.Discount
	leg.Pairs, leg.Lengths, w.time = append(leg.Pairs, int32(pair)), append(leg.Lengths, length), until
	span := length / discount
	lost := -math.Expm1(-span * (1 - discount))
	if discount < 1 {
		span = lost / (1 - discount)
	}
	if pair != mdp.NoPair {
		reward := r.model.Outcomes[r.Outcome].Reward[pair]
		leg.Reward += reward * length / discount
		leg.Discounted += reward * span * w.weight
	}
	if w.weight *= 1 - lost; w.weight < minDiscountWeight {
		w.weight = 0
	}
}

// choosePair sets the pair that plan p takes where it stands.
func (r *runner) choosePair(p int) {
	w, plan := &r.cursors[p], &r.plans[p]
	switch {
	case r.model.Terminal(w.state), plan.Steps != nil && w.step >= len(plan.Steps):
		w.pair = mdp.NoPair
	case plan.Policy != nil:
		w.pair = int(plan.Policy[w.state])
	case plan.Steps != nil:
		w.pair = int(plan.Steps[w.step][w.state])
	default:
		first, end := r.model.Pairs(w.state)
		w.pair = first + pick(r.mixes[p][first:end], w.choices.Uint64())
	}
}
