// Package milp states the soft-robust problem as a mixed-integer linear program,
// solves it with HiGHS, and writes it for other solvers.
//
// The program is the SR-MILP of Lobo, Ghavamzadeh and Petrik, as in Figure 1 of
// Deb's report. With f the outcomes' weights, and ρ(w) = Σ r_w(s,a)·u(s,a,w):
//
//	maximise  (1 − λ)·Σ f(w)·ρ(w) + λ·(b − Σ min(1, f(w)/(1 − α))·y(w))
//	tail      y(w) − b + ρ(w) ≥ 0
//	flow      Σ_a u(s,a,w) − γ·Σ P_w(s | t,a)·u(t,a,w) = p₀(s)
//	choose    Σ_a π(s,a) = 1
//	link      u(s,a,w) ≤ π(s,a)/(1 − γ)
//
// over binary π, u ≥ 0, y ≥ 0 and b. Here u is the discounted number of times a
// pair is used, b the value at risk, and y an outcome's shortfall below it.
//
// The figure's u and y are ours times f(w), which would let a rare outcome sink
// below the solver's tolerance. No outcome can fill more than the whole tail, so
// the cap of 1 changes nothing but gives α = 1 its meaning. Terminal states and
// outcomes with no weight have no rows.
//
// Each constraint of the model adds the row Σ f(w)·c_w(s,a)·u(s,a,w) ≥ Min. For the percentile
// criterion y(w) is binary and has no cost. It lifts its tail row by the range of the returns, and
// the row Σ f(w)·y(w) < 1 − α limits the weight of the outcomes that are below b.
package milp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"robustmdp/solver/internal/highs"
	"robustmdp/solver/internal/transform"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// Limits on the matrix's entries.
const (
	MaxExportEntries = 50_000_000 // about 2 GB of text
	MaxSolveEntries  = 2_000_000  // HiGHS needs half a gigabyte just to start on this many
)

// headroom loosens the limits on u and b, which a policy that stays in one state
// meets exactly. Without it, rounding can make a solver call that policy infeasible.
const headroom = 1.001

// The row of the outcomes below the VaR is scaled by quantileScale, and quantileMargin of the weight,
// which is beyond a solver's tolerance, makes its inequality strict.
const quantileScale, quantileMargin = 1e3, 1e-8

// ErrUnsupported is wrapped by the error for a model that is too large, or whose
// discount is too near 1.
var ErrUnsupported = errors.New("the SR-MILP cannot take this model")

// A Program is the SR-MILP of one model and criterion.
//
// Its columns are π by pair, then b, then a block for each outcome: u by pair,
// and y. Its rows are choose by state, then a block for each outcome: flow by
// state, link by pair, and tail. Then come any constraints, and any quantile row.
type Program struct {
	model     *mdp.Model
	criterion risk.Criterion

	outcomes []int   // those with weight: the outcome of each block
	states   []int   // those that are not terminal: the state of each choose or flow row
	place    []int32 // each state's index in states, or −1

	// The matrix counts b, y and the tail rows in this much reward. Its Cost is
	// the objective to maximise, in plain rewards.
	unit            float64
	constraintUnits []float64 // likewise, for the constraints' rows
	matrix          highs.Problem
}

// Build makes the program for export. It does not need HiGHS.
func Build(m *mdp.Model, c risk.Criterion) (*Program, error) {
	for _, limit := range m.Limits {
		if err := limit.Validate(m.Measures); err != nil {
			return nil, err
		}
	}
	switch m = m.Constrain(); {
	case m.Ambiguous():
		return nil, fmt.Errorf("%w: it is over a list of outcomes, and this model has sets of distributions", ErrUnsupported)
	case m.Rate > 0 && m.Horizon > 0:
		return nil, fmt.Errorf("%w: it has no horizon in continuous time", ErrUnsupported)
	case m.Stages != nil || m.Horizon > 0:
		steps := cmp.Or(int(m.Horizon), m.NumSteps())
		if m.Stages == nil && steps*m.NumArcs() > MaxExportEntries {
			return nil, fmt.Errorf("%w: with a copy for each step its matrix would pass the limit of %d entries", ErrUnsupported, MaxExportEntries)
		}
		m = transform.Unroll(m, steps).Model
	case m.Final != nil:
		return nil, fmt.Errorf("%w: final values need a horizon", ErrUnsupported)
	}
	p, err := layOut(m, c, MaxExportEntries)
	if err != nil {
		return nil, err
	}
	p.fill(m.LargestReward())
	return p, nil
}

// layOut numbers the rows and columns, if the program is within the limit.
func layOut(m *mdp.Model, c risk.Criterion, limit int) (*Program, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if m.Discount >= 1 {
		return nil, fmt.Errorf("%w: it bounds a state's visits by 1/(1 − discount), so the discount must be below 1", ErrUnsupported)
	}
	p := &Program{model: m, criterion: c, place: slices.Repeat([]int32{-1}, m.NumStates())}
	entries := m.NumPairs()
	for w := range m.Outcomes {
		if o := &m.Outcomes[w]; o.Weight > 0 {
			p.outcomes = append(p.outcomes, w)
			entries += len(o.Next) + (4+len(m.Constraints))*m.NumPairs() + 3
		}
	}
	if entries > limit {
		return nil, fmt.Errorf("%w: its matrix would have up to %d entries, and the limit is %d; use fewer outcomes, or the search method", ErrUnsupported, entries, limit)
	}
	if math.IsInf(m.LargestReward()*p.horizon(), 0) {
		return nil, fmt.Errorf("%w: its returns overflow; divide the rewards by a constant", ErrUnsupported)
	}
	for s := range m.NumStates() {
		if !m.Terminal(s) {
			p.place[s], p.states = int32(len(p.states)), append(p.states, s)
		}
	}
	p.matrix.Row, p.matrix.Value = make([]int32, 0, entries), make([]float64, 0, entries)
	return p, nil
}

// horizon is the discounted number of steps in an endless run.
func (p *Program) horizon() float64 { return 1 / (1 - p.model.Discount) }

// constant is the part of the objective that the outcomes' offsets add.
func (p *Program) constant() (sum float64) {
	for _, o := range p.model.Outcomes {
		low, _ := p.criterion.Envelope(o.Weight)
		sum += low * o.Offset
	}
	return sum
}

func (p *Program) flowRow(block int) int {
	return len(p.states) + block*(len(p.states)+p.model.NumPairs()+1)
}
func (p *Program) linkRow(block int) int { return p.flowRow(block) + len(p.states) }
func (p *Program) tailRow(block int) int { return p.linkRow(block) + p.model.NumPairs() }

// constraintRow gives the quantile row for k past the last constraint.
func (p *Program) constraintRow(k int) int { return p.flowRow(len(p.outcomes)) + k }

// fill writes the matrix, with a unit near the given reward. The unit is a power
// of two, so dividing by it rounds nothing.
func (p *Program) fill(reward float64) {
	_, exponent := math.Frexp(reward)
	p.unit, p.matrix.First = math.Ldexp(0.5, exponent), []int32{0}
	p.fillRowBounds()
	for i, s := range p.states {
		for pair, end := p.model.Pairs(s); pair < end; pair++ {
			p.entry(i, 1)
			for block := range p.outcomes {
				p.entry(p.linkRow(block)+pair, -headroom*p.horizon())
			}
			p.endColumn(0, 0, 1, 1)
		}
	}
	for block := range p.outcomes {
		p.entry(p.tailRow(block), -1)
	}
	// At α = 0 the objective is flat as b rises, and rounding could tilt it.
	reach := p.model.LargestReward() * p.horizon()
	if slices.ContainsFunc(p.model.Outcomes, func(o mdp.Outcome) bool { return o.Offset != 0 }) {
		reach *= 2 // an offset is some policy's return
	}
	reach *= headroom / p.unit
	p.endColumn(p.criterion.Lambda*p.unit, -reach, reach, 0)
	low, high := 0.0, 0.0
	for _, o := range p.model.Outcomes {
		for _, r := range o.Reward {
			low, high = min(low, r), max(high, r)
		}
	}
	lift := headroom * (high - low) * p.horizon() / p.unit
	inflow := make([]float64, len(p.states))
	for block := range p.outcomes {
		p.fillOutcome(block, inflow, lift)
	}
}

func (p *Program) fillRowBounds() {
	row := func(lower, upper float64) {
		p.matrix.RowLower, p.matrix.RowUpper = append(p.matrix.RowLower, lower), append(p.matrix.RowUpper, upper)
	}
	for range p.states {
		row(1, 1)
	}
	for _, w := range p.outcomes {
		for _, s := range p.states {
			row(p.model.Start(w)[s], p.model.Start(w)[s])
		}
		for range p.model.NumPairs() {
			row(math.Inf(-1), 0)
		}
		row(0-p.model.Outcomes[w].Offset/p.unit, math.Inf(1))
	}
	for k, c := range p.model.Constraints {
		_, exponent := math.Frexp(max(c.Scale()/p.horizon(), p.model.SelectConstraint(k).LargestReward()/widestRewards))
		p.constraintUnits = append(p.constraintUnits, math.Ldexp(0.5, exponent))
		row(c.Min/p.constraintUnits[k], math.Inf(1))
	}
	if p.criterion.UseVaR {
		row(math.Inf(-1), quantileScale*max(0, p.criterion.TailWeight()-quantileMargin))
	}
}

// fillOutcome writes a block's columns. It sums arcs to the same state in flow,
// which it takes and leaves all zero. No return is more than lift below another.
func (p *Program) fillOutcome(block int, flow []float64, lift float64) {
	o := &p.model.Outcomes[p.outcomes[block]]
	low, high := p.criterion.Envelope(o.Weight)
	var touched []int32
	for i, s := range p.states {
		for pair, end := p.model.Pairs(s); pair < end; pair++ {
			flow[i], touched = 1, append(touched[:0], int32(i))
			next, prob := o.Arcs(pair)
			for arc, t := range next {
				if j := p.place[t]; j >= 0 {
					flow[j], touched = flow[j]-p.model.Discount*prob[arc], append(touched, j)
				}
			}
			for _, j := range touched {
				p.entry(p.flowRow(block)+int(j), flow[j])
				flow[j] = 0
			}
			p.entry(p.linkRow(block)+pair, 1)
			p.entry(p.tailRow(block), o.Reward[pair]/p.unit)
			for k, rewards := range o.ConstraintRewards {
				p.entry(p.constraintRow(k), o.Weight*rewards[pair]/p.constraintUnits[k])
			}
			p.endColumn(low*o.Reward[pair], 0, math.Inf(1), 0)
		}
	}
	if p.criterion.UseVaR {
		p.entry(p.tailRow(block), lift)
		p.entry(p.constraintRow(len(p.model.Constraints)), quantileScale*o.Weight)
		p.endColumn(0, 0, 1, 1)
		return
	}
	p.entry(p.tailRow(block), 1)
	p.endColumn((low-high)*p.unit, 0, math.Inf(1), 0)
}

func (p *Program) entry(row int, value float64) {
	if value != 0 {
		p.matrix.Row, p.matrix.Value = append(p.matrix.Row, int32(row)), append(p.matrix.Value, value)
	}
}

func (p *Program) endColumn(objective, lower, upper float64, integer int32) {
	a := &p.matrix
	a.First, a.Cost, a.Integer = append(a.First, int32(len(a.Row))), append(a.Cost, objective), append(a.Integer, integer)
	a.Lower, a.Upper = append(a.Lower, lower), append(a.Upper, upper)
}
