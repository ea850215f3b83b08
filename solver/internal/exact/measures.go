package exact

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/mdp"
	"robustmdp/solver/trajectory"
)

// A spec's measures are simulated on its exact chain, with about measureWork moves for each plan.
const (
	measureWork                    = 8e6
	minMeasureRuns, maxMeasureRuns = 200, 20_000
)

func hasSimulatedMeasures(p backend.Problem) bool {
	return p.Epidemic != nil && p.Epidemic.Measures != nil
}

// simulatedMeasures are those of one plan.
type simulatedMeasures struct {
	byName   map[string]backend.Measure
	length   float64
	runCount int
}

func (s simulatedMeasures) addTo(e *backend.Evaluation) {
	e.Measures, e.MeasuredOver, e.Runs = s.byName, s.length, s.runCount
}

// A measureCache simulates each plan of a sweep once.
type measureCache struct {
	mutex   sync.Mutex
	plans   []mdp.Plan
	figures []simulatedMeasures
}

func (c *measureCache) get(
	ctx context.Context, r backend.Request, plan mdp.Plan, h mdp.Horizon,
) (simulatedMeasures, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if i := slices.IndexFunc(c.plans, plan.Equal); i >= 0 {
		return c.figures[i], nil
	}
	study, err := simulateMeasures(ctx, r, h, plan)
	if err != nil {
		return simulatedMeasures{}, err
	}
	figures := getMeasures(study, 0)
	c.plans, c.figures = append(c.plans, plan), append(c.figures, figures)
	return figures, nil
}

// simulateMeasures runs some plans on common random numbers.
func simulateMeasures(
	ctx context.Context, r backend.Request, h mdp.Horizon, plans ...mdp.Plan,
) (*trajectory.Study, error) {
	settings := trajectory.Settings{Seed: r.Seed, MeasuresOnly: true, Threads: r.Threads, Length: getDuration(h)}
	var policies []backend.Policy
	for _, plan := range plans {
		policies = append(policies, backend.Policy{Plan: plan})
	}
	study, err := trajectory.New(ctx, r.Model, r.Epidemic, policies, settings)
	if err != nil {
		return nil, backend.WrapInvalidInput(err)
	}
	automatic := min(maxMeasureRuns, max(minMeasureRuns, study.RunsWithin(measureWork*float64(len(plans)))))
	return study, study.Average(ctx, cmp.Or(r.Runs*len(r.Model.Outcomes), automatic), nil)
}

func getMeasures(study *trajectory.Study, plan int) simulatedMeasures {
	measures := backend.NameMeasures(study.Epidemic, study.Measures(plan))
	return simulatedMeasures{measures, study.Length, study.Runs}
}

// getPairedErrors gives the error of each measure's difference between a plan and the first.
func getPairedErrors(study *trajectory.Study, plan int) map[string]float64 {
	byName := map[string]float64{}
	for i, quantity := range study.Recorded {
		if quantity.Measure != nil {
			byName[quantity.Measure.Name] = study.Differences[plan][i].Last().Error
		}
	}
	return byName
}

// addMeasuresAndDifferences completes the evaluations of some plans. Each plan is simulated together
// with the first, which pairs the differences in measures, unless their horizons differ.
func addMeasuresAndDifferences(
	ctx context.Context, r backend.Request, verified []*audit.Verified, evaluations []*backend.Evaluation,
) error {
	var pairedPlans []mdp.Plan
	isPaired := func(v *audit.Verified) bool { return getDuration(v.Horizon) == getDuration(verified[0].Horizon) }
	for _, v := range verified {
		if isPaired(v) {
			pairedPlans = append(pairedPlans, v.Plan)
		}
	}
	pairedErrors := make([]map[string]float64, len(verified))
	if hasSimulatedMeasures(r.Problem) {
		paired, err := simulateMeasures(ctx, r, verified[0].Horizon, pairedPlans...)
		if err != nil {
			return err
		}
		index := 0
		for i, v := range verified {
			if isPaired(v) {
				getMeasures(paired, index).addTo(evaluations[i])
				pairedErrors[i] = getPairedErrors(paired, index)
				index++
				continue
			}
			single, err := simulateMeasures(ctx, r, v.Horizon, v.Plan)
			if err != nil {
				return err
			}
			getMeasures(single, 0).addTo(evaluations[i])
		}
	}
	first := evaluations[0]
	for i, e := range evaluations[1:] {
		e.Difference = backend.NewDifference(e, first)
		for name, change := range e.Difference.Measures {
			// Runs that never differed do not show that two plans are equal.
			change.Error = pairedErrors[i+1][name]
			isUnknown := change.Error == 0 && !verified[i+1].Plan.Equal(verified[0].Plan)
			if own := e.Measures[name]; own.Spread != nil && isUnknown {
				change.Error = math.Hypot(own.Error, first.Measures[name].Error)
			}
			e.Difference.Measures[name] = change
		}
	}
	return nil
}
