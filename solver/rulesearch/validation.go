package rulesearch

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/rng"
	"robustmdp/solver/population"
)

// drawnValidationCount is the number of validation outcomes, where new ones can be drawn.
const drawnValidationCount = 1000

// splitOutcomes gives the outcomes to fit a rule on, and the model to validate it on. It draws new
// outcomes if it can. Otherwise it sets a third of the drawn ones aside. Outcomes that are not
// drawn are the whole of their scenario, so both sides have them.
func splitOutcomes(m *population.Model, seed uint64) (fit outcomeSet, validation *population.Model, err error) {
	const validationPeriod = 3
	weights := m.Weights()
	random := rand.New(rand.NewPCG(seed, validationStream))
	if drawn, err := drawOutcomes(m, random); drawn != nil || err != nil {
		return newOutcomeSet(weights), m.With(drawn), err
	}
	fitWeights, validationWeights := slices.Clone(weights), slices.Clone(weights)
	scenarios := map[int][]int{}
	for _, w := range random.Perm(len(weights)) {
		if o := &m.Outcomes[w]; o.Drawn && o.Weight > 0 {
			scenarios[o.Scenario] = append(scenarios[o.Scenario], w)
		}
	}
	for _, draws := range scenarios {
		if len(draws) < 2 {
			continue
		}
		var shares [2]float64 // of the validation side and of the other
		count := min(max(1, len(draws)/validationPeriod), drawnValidationCount)
		for i, w := range draws {
			shares[min(1, i/count)] += weights[w]
		}
		for i, w := range draws {
			side := min(1, i/count)
			scaled := weights[w] * floats.Sum(shares[:]) / shares[side]
			fitWeights[w], validationWeights[w] = float64(side)*scaled, float64(1-side)*scaled
		}
	}
	var outcomes []population.Outcome
	for w, o := range m.Outcomes {
		if o.Weight = validationWeights[w]; o.Weight > 0 {
			outcomes = append(outcomes, o)
		}
	}
	return newOutcomeSet(fitWeights), m.With(outcomes), nil
}

// drawOutcomes gives new outcomes from the distribution of the model's own, or nil if it has no
// such distribution. The rows of a file of draws are all taken, by training or by the test.
func drawOutcomes(m *population.Model, random *rand.Rand) ([]population.Outcome, error) {
	switch {
	case slices.ContainsFunc(m.Outcomes, func(o population.Outcome) bool { return !o.Drawn }):
		return nil, nil
	case m.DrawOutcomes != nil:
		return m.DrawOutcomes(drawnValidationCount, random.Uint64())
	case m.NewPrior == nil:
		return nil, nil
	}
	prior, err := m.NewPrior()
	if err != nil || slices.ContainsFunc(prior.Choices, func(c population.Choice) bool { return c.Row > 0 }) {
		return nil, err
	}
	var weights []float64
	for _, choice := range prior.Choices {
		weights = append(weights, choice.Weight)
	}
	var outcomes []population.Outcome
	values := make([]float64, len(prior.Names))
	sampleSystematically(weights, nil, drawnValidationCount, 0.5, func(choice, draws int) {
		for range draws {
			for i, distribution := range prior.Choices[choice].Distributions {
				if distribution != nil {
					values[i] = distribution.Quantile(rng.Uniform(random.Uint64()))
				}
			}
			// Values that make no valid outcome are outside the distribution of the model's own.
			if o, err := prior.NewOutcome(choice, values); err == nil {
				o.Drawn, o.Scenario = true, choice
				outcomes = append(outcomes, o)
			}
		}
	})
	for i := range outcomes {
		outcomes[i].Weight = 1 / float64(len(outcomes))
	}
	return outcomes, nil
}
