package audit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/linear"
	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
)

// approximateOutcomes gives the outcomes that were not solved the nearest one's visits and, if they
// have none, its values. It gives the error of each outcome's return.
func (e *evaluator) approximateOutcomes(m *mdp.Model, solved []bool, values, occupancy [][]float64) (errs []float64) {
	errs, source, taken := make([]float64, len(solved)), slices.Index(solved, true), markTakenPairs(m, e.Plan, 1)
	parallel.For(e.Request.Threads, len(solved), func(w int) {
		if solved[w] {
			return
		}
		if source >= 0 {
			copy(occupancy[w], occupancy[source])
		} else if !(floats.Sum(occupancy[w]) > 0) {
			copy(occupancy[w], m.Start(w))
		}
		if largest := linear.Largest(values[w]); !(largest > 0 && largest <= math.MaxFloat64) {
			if clear(values[w]); source >= 0 {
				copy(values[w], values[source])
			}
		}
		estimate := m.Return(w, values[w])
		low, high := boundReturn(m, w, taken, m.Span(e.Horizon, 0), values[w])
		errs[w] = max(0, high-estimate, estimate-low)
	})
	return errs
}

// boundReturns gives the returns their errors, from the values after some first steps.
func (e *evaluator) boundReturns(steps int, values [][]float64) {
	if e.Errors = make([]float64, len(values)); steps == 0 {
		return
	}
	m := e.Request.Model
	taken := markTakenPairs(m, e.Plan, steps)
	parallel.For(e.Request.Threads, len(values), func(w int) {
		low, high := boundReturn(m, w, taken, e.getSpan(steps), values[w])
		e.Returns[w] = min(max(e.Returns[w], low), high)
		e.Errors[w] = max(high-e.Returns[w], e.Returns[w]-low)
	})
}

// approximateSteps completes a table that lacks the values of its first steps and the visits of
// its last. Each is taken from the nearest step that has them.
func (e *evaluator) approximateSteps(left int, values [][]float64, done int, mass [][]float64) {
	m, steps := e.Request.Model, e.Horizon.Steps
	mean := averageOutcomes(m, values)
	for step := range left {
		e.rows.fillApproximate(step, mean)
	}
	mean = averageOutcomes(m, mass)
	total := max(floats.Sum(mean), math.SmallestNonzeroFloat64)
	for step := done; step < steps; step++ {
		e.rows.setVisits(step, mean, total*(e.getSpan(steps)/(e.getSpan(step+1)-e.getSpan(step))))
	}
}

// evaluateMeanModel takes the table from the mean model, and the returns too if asked. In continuous
// time one step may be the whole horizon, so that no other is near enough to stand in for it.
func (e *evaluator) evaluateMeanModel(ctx context.Context, returns bool) error {
	r := e.Request
	m := r.Model
	r.Model, r.Against, r.AllowApproximation = m.Mean(), nil, false
	mean, err := r.Run(context.WithoutCancel(ctx))
	for w := 0; w < len(e.Returns) && returns && err == nil; w++ {
		e.Returns[w] = mean.Returns[0] + m.Outcomes[w].Offset
	}
	return err
}

// getSpan is the discounted number of moves in some first steps.
func (e *evaluator) getSpan(steps int) float64 {
	if steps == 0 {
		return 0
	}
	return e.Request.Model.Span(mdp.Horizon{Steps: steps, Times: e.Horizon.Times}, 0)
}

func averageOutcomes(m *mdp.Model, byOutcome [][]float64) []float64 {
	mean := make([]float64, m.NumStates())
	for w, x := range byOutcome {
		floats.AddScaled(mean, m.Outcomes[w].Weight, x)
	}
	return mean
}

// markTakenPairs marks the pairs that a plan takes in any of its first steps.
func markTakenPairs(m *mdp.Model, plan mdp.Plan, steps int) []bool {
	taken := make([]bool, m.NumPairs())
	for step := range steps {
		for s := range m.NumStates() {
			for pair := range plan.Choices(m, step, s) {
				taken[pair] = true
			}
		}
	}
	return taken
}

// boundReturn bounds the return of any plan that takes only the given pairs for a span of
// discounted moves, and is then paid v. With no end, v is any guess. The return is p₀·v plus
// the total of the residuals r + γPv − v, and is also the total of the rewards plus what
// discounting leaves of v. Each total is between its least and its greatest term, times the span.
func boundReturn(m *mdp.Model, w int, taken []bool, span float64, v []float64) (low, high float64) {
	o, inf := &m.Outcomes[w], math.Inf(1)
	minResidual, maxResidual, minReward, maxReward := inf, -inf, inf, -inf
	add := func(residual, reward float64) {
		minResidual, maxResidual = min(minResidual, residual), max(maxResidual, residual)
		minReward, maxReward = min(minReward, reward), max(maxReward, reward)
	}
	minValue, maxValue := floats.Min(v), floats.Max(v)
	for s := range v {
		if m.Terminal(s) { // it moves to an end that is worth nothing
			add(-v[s], 0)
			add(0, 0)
			minValue, maxValue = min(minValue, 0), max(maxValue, 0)
		}
		for pair, end := m.Pairs(s); pair < end; pair++ {
			if taken[pair] {
				add(o.Q(pair, m.Discount, v)-v[s], o.Reward[pair])
			}
		}
	}
	estimate, discount := m.Return(w, v), 1-(1-m.Discount)*span
	return max(estimate+minResidual*span, o.Offset+minReward*span+discount*minValue),
		min(estimate+maxResidual*span, o.Offset+maxReward*span+discount*maxValue)
}
