package population

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
)

// A state counts the people in each compartment. Let q(s, a, t) be the rate from s
// to t, q(s, a) the sum of those rates, c the cost per unit of time and δ the
// discount rate. The values satisfy
//
//	(δ + q(s, a))·v(s) = c(s, a) + Σ q(s, a, t)·v(t)
//
// at the best a. Add (Λ − q(s, a))·v(s) to both sides, for any Λ no less than
// every q(s, a), and divide by Λ + δ:
//
//	v(s) = c/(Λ + δ) + Λ/(Λ + δ)·[Σ q(s, a, t)/Λ·v(t) + (1 − q(s, a)/Λ)·v(s)]
//
// This is a discounted process in steps. It has the same values for every Λ,
// and so the same best policies.

// CompilerVersion changes whenever a spec comes to compile to another model.
const CompilerVersion = 2

// maxRateRatio bounds Λ/δ. A step's discount is 1 − δ/(Λ + δ), so rounding it
// moves the values by about 1e-16·Λ/δ, which this keeps to 1e-7.
const maxRateRatio = 1e9

// ErrLeavesSpace says that a held-out outcome can go where no other can.
var ErrLeavesSpace = errors.New("a held-out outcome reaches a state that no training outcome does")

// A Compiler builds models over one set of states.
type Compiler struct {
	model   *Model
	space   space
	threads int
}

// NewCompiler takes every state or, if reachable is above 0, just those that the
// outcomes' start leads to, which may be that many. The caller has checked
// [CountStates]. It sets the model's Counts.
func (m *Model) NewCompiler(ctx context.Context, reachable, threads int) (c *Compiler, err error) {
	s, err := m.NewSystem(SystemOptions{})
	if err != nil {
		return nil, err
	}
	c = &Compiler{model: m, threads: threads}
	if reachable == 0 {
		c.space = wholeSpace(m.Population, m.listCellNames())
	} else if c.space, err = s.reachableSpace(ctx, s.InitialCells(&m.Outcomes[0]), reachable); err != nil {
		return nil, err
	}
	m.setCounts(c.space.counts)
	return c, nil
}

// eachOutcome gives every goroutine a block of its own, and the error of the first outcome to have one.
func (c *Compiler) eachOutcome(s *System, first int, body func(b *block, w int) error) error {
	n := len(s.Outcomes) - first
	shares := min(n, c.threads)
	return parallel.Try(shares, shares, func(share int) error {
		b := s.newBlock(c.space.len())
		for w := first + share*n/shares; w < first+(share+1)*n/shares; w++ {
			if err := body(b, w); err != nil {
				return err
			}
		}
		return nil
	})
}

// Rate checks the formulas of some outcomes in every state, and gives a Λ that is
// fast enough for all of them, and no less than the one wanted.
func (c *Compiler) Rate(ctx context.Context, outcomes []Outcome, wanted float64) (float64, error) {
	fastest := make([]float64, len(outcomes))
	s, err := c.model.With(outcomes).NewSystem(SystemOptions{})
	if err != nil {
		return 0, err
	}
	err = c.eachOutcome(s, 0, func(b *block, w int) error {
		return b.each(ctx, c.space, &outcomes[w], func() error {
			for _, exit := range b.exit {
				fastest[w] = max(fastest[w], floats.Max(exit[:b.count]))
			}
			return nil
		})
	})
	rate, discountRate := clock(wanted, floats.Max(fastest)), c.model.DiscountRate
	if err == nil && (math.IsInf(rate, 0) || discountRate > 0 && rate > maxRateRatio*discountRate) {
		err = &ClockError{Fastest: rate, DiscountRate: discountRate}
	}
	return rate, err
}

// Compile builds the model of some outcomes, at a rate from [Compiler.Rate]. The
// outcomes share their arrays wherever those agree.
func (c *Compiler) Compile(ctx context.Context, outcomes []Outcome, rate float64) (*mdp.Model, error) {
	s, err := c.model.With(outcomes).NewSystem(SystemOptions{})
	if err != nil {
		return nil, err
	}
	states, actions := c.space.len(), len(c.model.Actions)
	m := &mdp.Model{
		States: mdp.Labels{IDs: c.space.labels()}, Actions: mdp.Labels{IDs: s.Actions},
		FirstPair: make([]int32, states+1), PairAction: make([]int32, states*actions), Outcomes: make([]mdp.Outcome, len(outcomes)),
		Discount: rate / (rate + s.DiscountRate), Rate: rate, Horizon: s.Horizon, Sense: mdp.Minimize,
	}
	for pair := range m.PairAction {
		m.PairAction[pair], m.FirstPair[pair/actions+1] = int32(pair%actions), int32(pair+1)
	}
	if outcomes[0].Initial != nil {
		m.Initial = make([]float64, states)
		m.Initial[c.space.find(s.InitialCells(&outcomes[0]))] = 1
	}
	arcs := s.arcs()
	targets := make([][]int32, len(arcs))
	parallel.For(c.threads, len(arcs), func(k int) {
		if arcs[k].moves != nil {
			targets[k] = c.space.targets(arcs[k].from, arcs[k].to)
		}
	})
	first := &m.Outcomes[0]
	compile := func(b *block, w int) error {
		o := (&mdp.Outcome{ID: outcomes[w].ID, Weight: outcomes[w].Weight}).Empty(m.NumPairs(), cmp.Or(len(first.Next), m.NumPairs()*len(arcs)))
		err := b.each(ctx, c.space, &outcomes[w], func() error { return b.appendPairs(&o, targets, rate) })
		if w > 0 {
			share(&o.FirstArc, first.FirstArc)
			share(&o.Next, first.Next)
			share(&o.Prob, first.Prob)
			share(&o.Reward, first.Reward)
		}
		m.Outcomes[w] = o
		return err
	}
	if err := compile(s.newBlock(states), 0); err != nil {
		return nil, err
	}
	return m, c.eachOutcome(s, 1, compile)
}

func (b *block) appendPairs(o *mdp.Outcome, targets [][]int32, clock float64) error {
	perStep := b.CostScale / (clock + b.DiscountRate)
	for i := range b.count {
		state := b.first + i
		for a, rates := range b.rate {
			for k, row := range rates {
				if rate := row[i]; rate > 0 && targets[k][state] < 0 {
					return ErrLeavesSpace
				} else if rate > 0 {
					o.Next, o.Prob = append(o.Next, targets[k][state]), append(o.Prob, rate/clock)
				} else if targets[k] == nil && b.exit[a][i] < clock {
					o.Next, o.Prob = append(o.Next, int32(state)), append(o.Prob, (clock-b.exit[a][i])/clock)
				}
			}
			o.EndPair(mdp.Minimize.Signed(b.cost[a][i] * perStep))
		}
	}
	return nil
}

// A ClockError reports rates that no one clock can serve.
type ClockError struct{ Fastest, DiscountRate float64 }

func (e *ClockError) Error() string {
	return fmt.Sprintf("events happen at a rate of up to %.3g, too fast to tell a discount rate of %.3g from none", e.Fastest, e.DiscountRate)
}

// clock chooses Λ. Unless the one wanted will do, it is just above the
// fastest exit rate, so that every pair may stay put and outcomes have the same
// arcs. It is a whole number or the inverse of one, so that steps and units of
// time line up.
func clock(wanted, fastest float64) float64 {
	if wanted > 0 && wanted >= fastest {
		return wanted
	}
	if fastest >= 1 || fastest == 0 {
		return math.Floor(fastest) + 1
	}
	return max(fastest, 1/(math.Ceil(1/fastest)-1))
}

func share[T comparable](own *[]T, other []T) {
	if slices.Equal(*own, other) {
		*own = other
	}
}
