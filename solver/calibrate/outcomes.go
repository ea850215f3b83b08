package calibrate

import (
	"cmp"
	"errors"
	"strconv"

	"robustmdp/internal/rng"
	"robustmdp/solver/population"
)

// Sampling says how many posterior draws a conditioned model has.
type Sampling struct {
	TrainingCount, HeldOutCount int
	Seed                        uint64
}

// Condition returns a copy of a model that starts at the end of the calibration. Each of its outcomes is one
// posterior draw of the parameters and the hidden state, and it has no data after that time.
//
// The model may differ from the calibrated one in its costs, measures, signals, horizon and unused
// actions. Any other change, or revised data, is a *modelspec.Error that says what has changed.
func (c *Calibration) Condition(m *population.Model, sampling Sampling) (*population.Model, error) {
	if sampling.TrainingCount < 1 {
		return nil, errors.New("a conditioned model needs a Sampling.TrainingCount of at least 1")
	}
	if err := c.checkModel(m); err != nil {
		return nil, err
	}
	prior, err := m.NewPrior()
	if err := cmp.Or(err, c.checkData(m)); err != nil {
		return nil, err
	}
	if len(prior.Choices) != c.layout.ChoiceCount {
		return nil, c.newModelError("the number of scenarios or draws has changed")
	}
	pool := newPool(c.replicates)
	draw := func(count int, stream ...uint64) ([]population.Outcome, error) {
		return c.drawOutcomes(pool, prior, count, rng.Key(sampling.Seed, rng.Key(stream...)))
	}
	conditioned := truncateData(m, c.Until)
	conditioned.Decisions.From, conditioned.NewPrior, conditioned.HeldOut = c.Until, nil, nil
	conditioned.DrawOutcomes = func(count int, seed uint64) ([]population.Outcome, error) {
		return draw(count, extraDrawStream, seed)
	}
	if sampling.HeldOutCount > 0 {
		conditioned.HeldOut = func() ([]population.Outcome, error) {
			outcomes, err := draw(sampling.HeldOutCount, heldOutStream)
			for i := range outcomes {
				outcomes[i].ID, outcomes[i].HeldOut = strconv.Itoa(sampling.TrainingCount+i), true
			}
			return outcomes, err
		}
	}
	conditioned.Outcomes, err = draw(sampling.TrainingCount, trainingStream)
	return conditioned, err
}

func (c *Calibration) drawOutcomes(pool *pool, prior *population.Prior, count int, key uint64) (
	[]population.Outcome, error,
) {
	builders := make([]*stateBuilder, len(c.replicates))
	for i, r := range c.replicates {
		builders[i] = c.layout.newStateBuilder(r.History, 0)
	}
	outcomes := make([]population.Outcome, count)
	for i, at := range pool.draw(count, key) {
		a := c.layout.adaptAncestor(*pool.getAncestor(at), prior, rng.Key(key, uint64(i)))
		outcome, err := newOutcome(prior, &a)
		if err != nil {
			return nil, err
		}
		// The scenario is drawn too, so the draws are one stratum.
		outcome.ID, outcome.Weight, outcome.Scenario, outcome.Drawn = strconv.Itoa(i), 1/float64(count), 0, true
		outcome.Start = builders[at.replicate].buildFinalState(at.node)
		outcomes[i] = *outcome
	}
	return outcomes, nil
}

// DrawParameters returns count equally weighted posterior draws of each uncertain parameter.
func (c *Calibration) DrawParameters(count int) map[string][]float64 {
	pool, draws := newPool(c.replicates), map[string][]float64{}
	for _, at := range pool.draw(count, rng.Key(c.Seed, tableStream)) {
		for i, value := range pool.getAncestor(at).Parameters {
			draws[c.layout.ParameterNames[i]] = append(draws[c.layout.ParameterNames[i]], value)
		}
	}
	return draws
}

// DrawPriorParameters is [Calibration.DrawParameters] for a model's prior.
func DrawPriorParameters(m *population.Model, count int) (map[string][]float64, error) {
	prior, err := m.NewPrior()
	if err != nil {
		return nil, err
	}
	sample, err := (&problem{prior: prior}).drawInitialSample(nil, count, tableStream)
	if err != nil {
		return nil, err
	}
	draws := map[string][]float64{}
	for _, outcome := range sample.outcomes {
		for i, value := range readParameters(m, outcome) {
			draws[m.Assumed[i]] = append(draws[m.Assumed[i]], value)
		}
	}
	return draws, nil
}
