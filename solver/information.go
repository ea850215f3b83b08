package solver

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"robustmdp/solver/internal/backend"
	"robustmdp/solver/population"
)

// Inform gives what [Options] Information would have added to a result. Only ctx limits its time.
func Inform(ctx context.Context, p Problem, o Options, r *Result) (*Information, error) {
	request, err := newComparisonRequest(p, o, r)
	if err != nil {
		return nil, err
	}
	return computeInformation(ctx, newBackend(request), p, r)
}

// computeInformation compares a result with each outcome's own optimum.
func computeInformation(ctx context.Context, b backend.Backend, p Problem, r *Result) (*Information, error) {
	if r.Errors != nil && len(r.Returns) < p.NumOutcomes() { // the result's own evaluation ran out of time
		return nil, context.DeadlineExceeded
	}
	optima, err := b.SolveOutcomes(ctx)
	if err != nil {
		return nil, err
	}
	sense, informed := p.Sense(), slices.Clone(r.Returns)
	regrets := make([]float64, len(optima))
	for w, achieved := range r.Returns {
		informed[w].Return = optima[w]
		regret := sense.Signed(optima[w] - achieved.Return)
		if r.Errors != nil || regret > DefaultGap*math.Abs(achieved.Return) { // rounding error must not be ranked
			regrets[w] = regret
		}
	}
	drivers := correlateParameters(p.Epidemic, r.Returns, regrets)
	information := &Information{Value: max(0, r.Objective), Drivers: drivers}
	if r.Goal != Regret {
		information.Objective = summarize(informed, r.Goal, sense, r.Criterion()).Objective
		information.Value = max(0, sense.Signed(information.Objective-r.Objective))
	}
	return information, nil
}

// correlateParameters gives each uncertain parameter's weighted Spearman correlations.
func correlateParameters(e *population.Model, returns []Return, regrets []float64) map[string]Driver {
	if e == nil {
		return nil
	}
	weights, totals, byName := e.Weights(), make([]float64, len(returns)), map[string]Driver{}
	for w, r := range returns {
		totals[w] = r.Return
	}
	for _, name := range e.Assumed {
		values := computeRanks(e.Parameter(name), weights)
		correlate := func(others []float64) float64 {
			if slices.Min(others) == slices.Max(others) {
				return 0
			}
			if x := stat.Correlation(values, computeRanks(others, weights), weights); !math.IsNaN(x) {
				return x
			}
			return 0
		}
		byName[name] = Driver{Return: correlate(totals), Regret: correlate(regrets)}
	}
	return byName
}

// computeRanks gives each value the weight below it, and half that of its equals.
func computeRanks(values, weights []float64) []float64 {
	sorted, order, ranks := slices.Clone(values), make([]int, len(values)), make([]float64, len(values))
	floats.Argsort(sorted, order)
	for first, below := 0, 0.0; first < len(order); {
		end, equal := first, 0.0
		for ; end < len(order) && sorted[end] == sorted[first]; end++ {
			equal += weights[order[end]]
		}
		for _, i := range order[first:end] {
			ranks[i] = below + equal/2
		}
		first, below = end, below+equal
	}
	return ranks
}
