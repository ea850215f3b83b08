package trajectory

import (
	"context"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/internal/rng"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
	"robustmdp/solver/sim"
)

// ensembleSize runs are simulated together, so that their state stays in the cache.
const ensembleSize = 256

// An ensembleEngine simulates a population with decisions.
type ensembleEngine struct {
	study             *Study
	policies          []compiledPolicy
	cumulativeWeights []float64 // by outcome
}

// A compiledPolicy has its own simulator, since it has its own readouts. The stops, and so the
// random numbers, are the same for every policy.
type compiledPolicy struct {
	conditions *rule.Compiled
	simulator  *sim.Simulator
	readers    []quantityReader // by quantity
}

// A quantityReader returns a quantity's value in each run, and may use the buffer for that.
// For a flow it is the total so far.
type quantityReader func(e *sim.Ensemble, buffer []float64) []float64

func (s *Study) newEnsembleEngine(ctx context.Context) (*ensembleEngine, error) {
	weights := s.Epidemic.Weights()
	engine := &ensembleEngine{study: s, cumulativeWeights: floats.CumSum(weights, weights)}
	for _, policy := range s.Policies {
		if policy.Rule == nil {
			return nil, &fault.Error{Cause: "a population with decisions has no table of states", Remedy: "give a rule"}
		}
		if err := policy.Rule.Fixed(); err != nil {
			return nil, err
		}
		conditions, err := rule.Compile(policy.Rule, s.Epidemic)
		if err != nil {
			return nil, err
		}
		settings := sim.Settings{
			Horizon: s.Length, Readouts: slices.Clone(conditions.Readouts), Grid: s.listDefaultTimes(),
			Observations: true, EarlySignals: true,
		}
		compiled := compiledPolicy{conditions: conditions}
		for i := range s.Recorded {
			compiled.readers = append(compiled.readers, s.newQuantityReader(&s.Recorded[i], &settings))
		}
		if compiled.simulator, err = sim.NewSimulator(ctx, s.Epidemic, settings); err != nil {
			return nil, err
		}
		engine.policies, s.MeasuredFrom = append(engine.policies, compiled), compiled.simulator.Start
	}
	return engine, nil
}

// newQuantityReader adds to the settings whatever the quantity needs.
func (s *Study) newQuantityReader(q *Quantity, settings *sim.Settings) quantityReader {
	switch q.source {
	case levelSource:
		readout := len(settings.Readouts)
		settings.Readouts = append(settings.Readouts, q.formula)
		return func(e *sim.Ensemble, buffer []float64) []float64 {
			e.ReadValues(readout, buffer)
			return buffer
		}
	case riseSource:
		if q.Flow { // its total is the next quantity, and shares the counter
			settings.Arrivals = append(settings.Arrivals, q.compartments)
		}
		set := len(settings.Arrivals) - 1
		return func(e *sim.Ensemble, _ []float64) []float64 { return e.Arrivals(set) }
	case measureSource:
		return func(e *sim.Ensemble, _ []float64) []float64 { return e.Measure(q.index) }
	case observationSource:
		return func(e *sim.Ensemble, _ []float64) []float64 { return e.Reports(q.index) }
	case actionSource:
		return func(e *sim.Ensemble, buffer []float64) []float64 {
			formula.Fill(buffer, 0)
			for run, action := range e.Actions() {
				if int(action) == q.index {
					buffer[run] = 1
				}
			}
			return buffer
		}
	default:
		return func(e *sim.Ensemble, _ []float64) []float64 { return e.Costs() }
	}
}

// drawRun returns the run with a number: its outcome, drawn by weight, and its key.
func (g *ensembleEngine) drawRun(number int) sim.Run {
	key, last := rng.Key(g.study.Seed, uint64(number)), len(g.cumulativeWeights)-1
	u := rng.Uniform(rng.Mix(key)) * g.cumulativeWeights[last]
	outcome := sort.Search(last, func(w int) bool { return u < g.cumulativeWeights[w] })
	return sim.Run{Outcome: &g.study.Epidemic.Outcomes[outcome], Key: key}
}

// A policyRunner follows one policy, on one goroutine.
type policyRunner struct {
	*compiledPolicy
	engine     *ensembleEngine
	ensemble   *sim.Ensemble
	controller *rule.Controller
	buffer     []float64
}

func (g *ensembleEngine) newRunner(policy int) (*policyRunner, error) {
	compiled := &g.policies[policy]
	controller, err := compiled.conditions.NewController()
	return &policyRunner{compiled, g, compiled.simulator.NewEnsemble(), controller, make([]float64, ensembleSize)}, err
}

// simulate runs up to ensembleSize consecutive runs, and calls visit at each of some rising
// times, after any decision at that time.
func (r *policyRunner) simulate(ctx context.Context, first, count int, times []float64, visit func(point int)) error {
	runs := make([]sim.Run, count)
	for i := range runs {
		runs[i] = r.engine.drawRun(first + i)
	}
	if err := r.ensemble.Reset(runs); err != nil {
		return err
	}
	decisions := r.simulator.DecisionTimes
	for point, time := range times {
		for ; len(decisions) > 0 && !r.simulator.IsBefore(time, decisions[0]); decisions = decisions[1:] {
			if err := r.ensemble.AdvanceTo(ctx, decisions[0]); err != nil {
				return err
			}
			if err := r.controller.Decide(r.ensemble); err != nil {
				return err
			}
		}
		if err := r.ensemble.AdvanceTo(ctx, time); err != nil {
			return err
		}
		visit(point)
	}
	return nil
}

// record fills a row for each run, by quantity and point, from an offset. It calls visit, if
// that is not nil, at each point.
func (r *policyRunner) record(ctx context.Context, first int, rows [][]float64, offset int, visit func()) error {
	study := r.engine.study
	pointCount := len(study.Times)
	err := r.simulate(ctx, first, len(rows), study.Times, func(point int) {
		for q, read := range r.readers {
			column := offset + q*pointCount + point
			for run, value := range read(r.ensemble, r.buffer[:len(rows)]) {
				rows[run][column] = value
			}
		}
		if visit != nil {
			visit()
		}
	})
	for q := range study.Recorded {
		for run := 0; study.Recorded[q].Flow && run < len(rows); run++ {
			totals := rows[run][offset+q*pointCount:]
			for point := pointCount - 1; point > 0; point-- {
				totals[point] -= totals[point-1]
			}
		}
	}
	return err
}

func (g *ensembleEngine) newRecorder(ctx context.Context) sim.Recorder {
	runners, width := make([]*policyRunner, len(g.policies)), len(g.study.Recorded)*len(g.study.Times)
	return func(first int, rows [][]float64) (err error) {
		for batch := range slices.Chunk(rows, ensembleSize) {
			for policy := range runners {
				if runners[policy] == nil {
					if runners[policy], err = g.newRunner(policy); err != nil {
						return err
					}
				}
				if err := runners[policy].record(ctx, first, batch, policy*width, nil); err != nil {
					return err
				}
			}
			first += len(batch)
		}
		return nil
	}
}

func (g *ensembleEngine) simulateRun(ctx context.Context, number int) (Run, error) {
	study, run := g.study, Run{Outcome: g.drawRun(number).Outcome.ID}
	pointCount := len(study.Times)
	for policy := range g.policies {
		runner, err := g.newRunner(policy)
		if err != nil {
			return Run{}, err
		}
		row := make([]float64, len(study.Recorded)*pointCount)
		path := Path{States: make([]string, pointCount), Values: slices.Collect(slices.Chunk(row, pointCount))}
		err = runner.record(ctx, number, [][]float64{row}, 0, func() {
			path.Actions = append(path.Actions, study.Epidemic.Actions[runner.ensemble.Actions()[0]])
		})
		if err != nil {
			return Run{}, err
		}
		run.Paths = append(run.Paths, path)
	}
	return run, nil
}

// findStartTime returns the time at which the model's runs start.
func findStartTime(m *population.Model) float64 {
	if m == nil || m.Outcomes[0].Start == nil {
		return 0
	}
	return m.Outcomes[0].Start.Time
}
