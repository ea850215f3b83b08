package calibrate

import (
	"context"
	"math"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/rng"
	"robustmdp/solver/population"
	"robustmdp/solver/sim"
)

// A problem is a model compiled for filtering, with its data in order of time. It is immutable.
type problem struct {
	model     *population.Model // with only the observations that have data, and no row after until
	simulator *sim.Simulator
	prior     *population.Prior
	until     float64
	seed      uint64
	rows      []row
	steps     []step
	history   historyPlan
	layout    layout
}

// Streams of random numbers.
const (
	replicateStream = iota
	pilotStream
	fallbackStream
	scoreStream
	choiceStream
	runStream
	resamplingStream
	predictionStream
	trainingStream
	heldOutStream
	extraDrawStream
	tableStream
)

func newProblem(ctx context.Context, m *population.Model, until float64, seed uint64) (*problem, error) {
	until, err := findUntil(m, until)
	if err != nil {
		return nil, err
	}
	// An observation with no data would only add stops, at times that its later rows decide.
	p := &problem{model: truncateData(m, until), until: until, seed: seed}
	hasNoData := func(o population.Observation) bool { return len(o.Data) == 0 }
	p.model.Observations = slices.DeleteFunc(p.model.Observations, hasNoData)
	p.model.Decisions.From, p.model.Decisions.Current = 0, nil
	if err := validateData(p.model); err != nil {
		return nil, err
	}
	if p.prior, err = m.NewPrior(); err != nil {
		return nil, err
	}
	settings := sim.Settings{Horizon: until, HistoryOnly: true, Observations: true, NewOutcomes: true}
	if p.simulator, err = sim.NewSimulator(ctx, p.model, settings); err != nil {
		return nil, err
	}
	p.rows, p.steps = listRows(p.model)
	p.history = planHistory(m, p.model.Observations, until)
	p.layout = layout{
		Digests: m.ComputeDigests(until), ScoreNames: p.prior.Names, ParameterNames: m.Assumed,
		CounterNames: p.simulator.CounterNames, ChoiceCount: len(p.prior.Choices),
		CellCount: len(p.simulator.CellCompartments()), WalkCount: len(m.Walks), HistorySpacing: p.history.spacing,
	}
	return p, nil
}

// An ancestor is a parameter set that was drawn at time 0.
type ancestor struct {
	Choice     int       // index of the prior's choice
	Scores     []float64 // normal scores of the free parameters, which are standard normal a priori
	Parameters []float64 // values of the model's uncertain parameters
}

// newOutcome evaluates the model's constants for an ancestor's choice and scores.
func newOutcome(prior *population.Prior, a *ancestor) (*population.Outcome, error) {
	const minTail = 0x1p-53 // so that the probability is strictly between 0 and 1
	values := make([]float64, len(a.Scores))
	for i, distribution := range prior.Choices[a.Choice].Distributions {
		if distribution != nil {
			probability := math.Erfc(-a.Scores[i]/math.Sqrt2) / 2
			values[i] = distribution.Quantile(min(max(probability, minTail), 1-minTail))
		}
	}
	outcome, err := prior.NewOutcome(a.Choice, values)
	return &outcome, err
}

// readParameters returns an outcome's values of the model's uncertain parameters.
func readParameters(m *population.Model, outcome *population.Outcome) []float64 {
	values := make([]float64, len(m.Assumed))
	for i, name := range m.Assumed {
		values[i] = m.Fixed(m.Meaning(name, population.NoGroup), outcome, 0)
	}
	return values
}

// adaptAncestor orders a stored ancestor's scores as the prior names them. A parameter that was added
// later is one that the data does not depend on, so its posterior is its prior, and it is drawn from that.
func (l *layout) adaptAncestor(stored ancestor, prior *population.Prior, key uint64) ancestor {
	adapted := ancestor{Choice: stored.Choice, Scores: make([]float64, len(prior.Names))}
	for i, name := range prior.Names {
		if index := slices.Index(l.ScoreNames, name); index >= 0 {
			adapted.Scores[i] = stored.Scores[index]
		} else {
			adapted.Scores[i] = rng.NormalQuantile(drawUniform(key, scoreStream, uint64(i)))
		}
	}
	return adapted
}

func drawUniform(numbers ...uint64) float64 { return rng.Uniform(rng.Key(numbers...)) }

// requireSimulated refuses a model that no [sim.Simulator] runs.
func requireSimulated(m *population.Model) error {
	if m.Simulated() {
		return nil
	}
	return &fault.Error{
		Cause:  "the model is not a spec with decisions, so it has no observations to calibrate to",
		Remedy: "use a spec that has decisions, and observations with data",
	}
}
