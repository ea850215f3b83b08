package datasets

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/solver/mdp"
)

// A family draws models of one kind, at any size.
type family struct {
	draw    drawModel
	minSize int
	arcs    func(size float64) float64 // at most, in one outcome
}

type drawModel func(rng *rand.Rand, size, outcomes int) *mdp.Model

var families = map[string]family{
	"lockdown": {lockdown, 1, func(n float64) float64 { return 6 * n }},
	"garnet":   {garnet(5, 0.95), 5, func(n float64) float64 { return 20 * n }},
	"sparse":   {garnet(10, 0.99), 10, func(n float64) float64 { return 40 * n }},
	"grid":     {grid, 1, func(n float64) float64 { return 16 * n * n }},
	"sir":      {sir, 1, func(n float64) float64 { return 5 * (n + 1) * (n + 2) }},
	"stock":    {stock, 1, func(n float64) float64 { return (n + 1) * (n + 1) * (n/2 + 1) }},
	"pest":     {pest, 1, func(n float64) float64 { return 5 * n * n }},
}

// lockdown walks over levels of infection. Action 1 closes, which has a price
// and turns the drift downwards.
func lockdown(rng *rand.Rand, levels, outcomes int) *mdp.Model {
	d := newDraft()
	for s := range levels {
		for a, drift := range []struct{ up, down float64 }{{0.35, 0.1}, {0.1, 0.3}} {
			d.move(max(s-1, 0), drift.down)
			d.move(s, 1-drift.up-drift.down)
			d.move(min(s+1, levels-1), drift.up)
			d.end(a, -(1.5*float64(s)+7.5*float64(a))/float64(levels))
		}
	}
	return d.model(d.around(rng, outcomes, 10), anywhere, 0.95)
}

// garnet gives each of four actions a uniform reward, and a flat Dirichlet draw
// over distinct random successors. Such chains mix fast.
func garnet(successors int, discount float64) drawModel {
	return func(rng *rand.Rand, states, outcomes int) *mdp.Model {
		d, flat, next := newDraft(), slices.Repeat([]float64{1}, successors), []int32(nil)
		for pair := range 4 * states {
			for next = next[:0]; len(next) < successors; {
				if s := int32(rng.IntN(states)); !slices.Contains(next, s) {
					next = append(next, s)
				}
			}
			d.dirichlet(rng, next, flat, 1)
			d.end(pair%4, rng.Float64())
		}
		return d.model(d.around(rng, outcomes, 5), anywhere, discount)
	}
}

// grid charges a toll in every cell but the last, and a step goes astray three
// times in ten. Such chains mix slowly.
func grid(rng *rand.Rand, side, outcomes int) *mdp.Model {
	d, goal := newDraft(), side*side-1
	for s := range goal {
		row, column := s/side, s%side
		neighbours := []int{
			row*side + min(column+1, side-1),
			min(row+1, side-1)*side + column,
			row*side + max(column-1, 0),
			max(row-1, 0)*side + column,
		}
		toll := 1 + rng.Float64()
		for a, aim := range neighbours {
			for _, next := range neighbours {
				d.move(next, 0.1)
			}
			d.move(aim, 0.6)
			d.end(a, -toll)
		}
	}
	d.move(goal, 1)
	d.end(0, 0)
	return d.model(d.around(rng, outcomes, 50), anywhere, 0.999)
}

// sir is an epidemic in which action 0 confines and action 1 exposes. Each
// outcome has its own rates of contact and recovery.
func sir(rng *rand.Rand, people, outcomes int) *mdp.Model {
	const vaccination, waning = 0.2, 0.3
	contacts, recoveries := distuv.Uniform{Min: 0.6, Max: 1.8, Src: rng}, distuv.Uniform{Min: 0.3, Max: 0.9, Src: rng}
	n := float64(people)
	clock := n * (contacts.Max + recoveries.Max + vaccination + waning)
	state := func(s, i int) int { return s*(people+1) - s*(s-1)/2 + i }

	var d *draft
	drawn := make([]mdp.Outcome, outcomes)
	for w := range drawn {
		contact, recovery := contacts.Rand(), recoveries.Rand()
		d = newDraft()
		for s := range people + 1 {
			for i := range people + 1 - s {
				for a := range 2 {
					healthy, sick, exposed := float64(s), float64(i), float64(a)
					infect, heal := contact*exposed*healthy*sick/n, recovery*sick
					vaccinate, wane := vaccination*healthy, waning*(n-healthy-sick)
					d.move(state(s-1, i), vaccinate)
					d.move(state(s-1, i+1), infect)
					d.move(state(s, i-1), heal)
					d.move(state(s, i), clock-infect-heal-vaccinate-wane)
					d.move(state(s+1, i), wane)
					d.end(a, -((1.001-exposed)*healthy+2*sick)/n)
				}
			}
		}
		drawn[w] = d.Outcome
	}
	return d.model(drawn, anywhere, 0.99)
}

// stock is a shop that opens empty and faces Poisson demand. Action a orders a
// items, at most half of what the shop can hold.
func stock(rng *rand.Rand, capacity, outcomes int) *mdp.Model {
	const price, unitCost, deliveryCost, holdingCost = 5, 2.5, 2, 0.1
	d, demand := newDraft(), distuv.Poisson{Lambda: float64(capacity) / 3}
	for s := range capacity + 1 {
		for order := range min(capacity/2, capacity-s) + 1 {
			held, sales, total := s+order, 0.0, 0.0
			for wanted := range 3 * capacity {
				p, sold := demand.Prob(float64(wanted)), min(wanted, held)
				d.move(held-sold, p)
				sales, total = sales+p*float64(sold), total+p
			}
			d.end(order, price*sales/total-unitCost*float64(order)-deliveryCost*float64(min(order, 1))-holdingCost*float64(held))
		}
	}
	return d.model(d.around(rng, outcomes, 20), 0, 0.9)
}

// pest is a population that spoils a crop. Each stronger treatment costs more
// and slows its growth; the noise is normal, cut at three deviations.
func pest(rng *rand.Rand, levels, outcomes int) *mdp.Model {
	d, n := newDraft(), float64(levels)
	for s := range levels {
		level := float64(s)
		for a, growth := range []float64{1.5, 1.2, 1, 0.8, 0.6} {
			noise := distuv.Normal{Mu: min(growth*level+1, n-1), Sigma: 1 + level/10}
			for next := range levels {
				if math.Abs(float64(next)-noise.Mu) < 3*noise.Sigma {
					d.move(next, noise.Prob(float64(next)))
				}
			}
			d.end(a, 100-400*level*level/(n*n)-15*float64(a))
		}
	}
	return d.model(d.around(rng, outcomes, 20), levels/5, 0.9)
}
