package mdp

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// limitTolerance is the relative amount by which rounding may carry a total past its limit.
const limitTolerance = 1e-9

// A Limit bounds a measure's expected discounted total, as a mean over the outcomes.
type Limit struct {
	Measure string   `json:"measure"`
	Min     *float64 `json:"min,omitempty"`
	Max     *float64 `json:"max,omitempty"`
}

// Validate reports a limit that is on none of some measures, or is not a range of finite numbers.
func (l Limit) Validate(measures []string) error {
	isFinite := func(bound *float64) bool { return bound == nil || math.Abs(*bound) <= math.MaxFloat64 }
	switch {
	case len(measures) == 0:
		return fmt.Errorf("there is a limit on %q, but the model has no measures; add one of that name", l.Measure)
	case !slices.Contains(measures, l.Measure):
		return fmt.Errorf("there is a limit on %q, which is not a measure; use one of %q", l.Measure, measures)
	case l.Min == nil && l.Max == nil || !isFinite(l.Min) || !isFinite(l.Max):
		return fmt.Errorf("the limit on %q needs a minimum or a maximum, and each must be a finite number", l.Measure)
	}
	return nil
}

// A Constraint is one side of a [Limit], in the form that the methods take: the mean over the
// outcomes of the total of [Outcome] ConstraintRewards must be at least Min.
type Constraint struct {
	Limit     int   // its index in the model's Limits
	Sense     Sense // Minimize for an upper limit, whose measure is negated
	Min       float64
	Tolerance float64 // by which a total may fall short of Min
}

// Constrain gives the model with its Limits, which must name its measures, as Constraints.
func (m *Model) Constrain() *Model {
	if len(m.Limits) == 0 {
		return m
	}
	constrained := *m
	constrained.Outcomes = slices.Clone(m.Outcomes)
	add := func(limit int, sense Sense, bound float64) {
		measure, smallest := slices.Index(m.Measures, m.Limits[limit].Measure), math.MaxFloat64
		for w := range constrained.Outcomes {
			o, rewards := &constrained.Outcomes[w], make([]float64, m.NumPairs())
			for pair := range rewards {
				if rewards[pair] = sense.Signed(o.Expect(pair, o.Measures[measure])); rewards[pair] != 0 {
					smallest = min(smallest, math.Abs(rewards[pair]))
				}
			}
			o.ConstraintRewards = append(o.ConstraintRewards, rewards)
		}
		scale := math.Abs(bound)
		if scale == 0 { // terms of both signs may cancel
			scale = min(smallest, 1)
		}
		c := Constraint{Limit: limit, Sense: sense, Min: sense.Signed(bound), Tolerance: limitTolerance * scale}
		constrained.Constraints = append(constrained.Constraints, c)
	}
	for i, limit := range m.Limits {
		if limit.Min != nil {
			add(i, Maximize, *limit.Min)
		}
		if limit.Max != nil {
			add(i, Minimize, *limit.Max)
		}
	}
	return &constrained
}

// SelectConstraint gives the unconstrained model whose rewards are those of constraint k.
func (m *Model) SelectConstraint(k int) *Model {
	selected := *m
	selected.Constraints, selected.Final, selected.Outcomes = nil, nil, slices.Clone(m.Outcomes)
	for w := range selected.Outcomes {
		o := &selected.Outcomes[w]
		o.Reward, o.ArcReward, o.Offset, o.ConstraintRewards = o.ConstraintRewards[k], nil, 0, nil
	}
	return &selected
}

// ComputeConstraintTotals gives the mean total of each constraint's rewards under a plan.
func (m *Model) ComputeConstraintTotals(ctx context.Context, plan Plan, h Horizon, threads int) ([]float64, error) {
	totals := make([]float64, len(m.Constraints))
	for k := range totals {
		returns, err := m.SelectConstraint(k).ReturnsOver(ctx, plan, h, threads)
		if err != nil {
			return nil, err
		}
		totals[k] = floats.Dot(m.Weights(), returns)
	}
	return totals, nil
}

// ComputeViolation is 0 for a total that meets the constraint, and else its relative shortfall.
func (c Constraint) ComputeViolation(total float64) float64 {
	return max(0, c.Min-c.Tolerance-total) / c.Scale()
}

// Scale is the size that a shortfall is relative to.
func (c Constraint) Scale() float64 { return c.Tolerance / limitTolerance }

// SumViolations adds up the violations of the constraints' totals.
func (m *Model) SumViolations(totals []float64) (sum float64) {
	for k, c := range m.Constraints {
		sum += c.ComputeViolation(totals[k])
	}
	return sum
}

// ComputeViolation gives the sum of a plan's violations, which is 0 if the plan is feasible.
func (m *Model) ComputeViolation(ctx context.Context, plan Plan, h Horizon, threads int) (float64, error) {
	totals, err := m.ComputeConstraintTotals(ctx, plan, h, threads)
	if err != nil {
		return 0, err
	}
	return m.SumViolations(totals), nil
}

// CopyConstraints appends a multiple of the constraint rewards of another outcome's pair.
func (o *Outcome) CopyConstraints(from *Outcome, pair int, scale float64) {
	if o.ConstraintRewards == nil && from.ConstraintRewards != nil {
		o.ConstraintRewards = make([][]float64, len(from.ConstraintRewards))
	}
	for k, rewards := range from.ConstraintRewards {
		o.ConstraintRewards[k] = append(o.ConstraintRewards[k], scale*rewards[pair])
	}
}

// CombineRewards sets into to coefficients[0]·Reward + Σ coefficients[1+k]·ConstraintRewards[k].
func (o *Outcome) CombineRewards(into, coefficients []float64) {
	floats.ScaleTo(into, coefficients[0], o.Reward)
	for k, rewards := range o.ConstraintRewards {
		floats.AddScaled(into, coefficients[1+k], rewards)
	}
}
