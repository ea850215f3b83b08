package dp

import (
	"math"

	"robustmdp/internal/kernel"
	"robustmdp/internal/linear"
	"robustmdp/internal/parallel"
)

// clearLead, times the largest value, is a lead in Q that no rounding can
// explain, even of probabilities that only just pass as summing to 1.
const clearLead = 4e-9

// A round tells what an improvement did.
type round struct {
	changes int
	close   int     // states whose best action has no clear lead
	gain    float64 // the most that a changed state's backup differs from its value
}

// improve gives each state its best action at the current values.
func (p *planner) improve() (all round) {
	p.elimination.look(p.values)
	for _, r := range parallel.Blocks(p.Threads, len(p.policy), p.improveRange) {
		all = round{all.changes + r.changes, all.close + r.close, max(all.gain, r.gain)}
	}
	return all
}

func (p *planner) improveRange(first, end int) (r round) {
	c := &p.elimination
	open := func(s int) bool { return !c.safe(s) && p.FirstPair[s+1]-p.FirstPair[s] > 1 }
	p.greedy(first, end, open, func(s int, pair int32, q, lead float64) {
		own := p.policy[s]
		if c.until[s] = c.drift + lead; c.safe(s) && p.switches[s] < switchesPerDoubling {
			p.policy[s] = pair
		} else {
			q, c.until[s] = p.choose(s).Value, 0
			r.close++
		}
		if p.policy[s] != own {
			r.changes, r.gain = r.changes+1, max(r.gain, math.Abs(q-p.values[s]))
			p.switches[s] = min(p.switches[s], math.MaxUint8-1) + 1
		}
	})
	return r
}

// An elimination is action elimination: it spares the states whose best action cannot have changed. When the
// values move by Δ, no lead in Q shrinks by more than max Δ − min Δ, so a state
// is safe until those spans add up to its lead.
type elimination struct {
	seen  []float64 // the values at the last look
	drift float64   // the sum of the spans so far
	clear float64   // a lead beyond doubt
	until []float64 // the drift that each state can bear
}

func newElimination(states int) elimination {
	return elimination{seen: make([]float64, states), until: make([]float64, states)}
}

func (c *elimination) look(values []float64) {
	low, high := kernel.DifferenceRange(c.seen, values)
	copy(c.seen, values)
	c.drift += high - low
	c.clear = clearLead*linear.Largest(values) + valueRounding*c.drift + vanishing
}

// safe reports whether a state's action was clearly the best at the last look.
func (c *elimination) safe(state int) bool { return c.until[state] > c.drift+c.clear }

// forget must follow any change to the policy that the test has not seen.
func (c *elimination) forget() { clear(c.until) }
