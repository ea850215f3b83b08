package rule

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/formula"
	"robustmdp/internal/rng"
	"robustmdp/solver/population"
	"robustmdp/solver/sim"
)

// A Recommendation is what a rule does at its first decision, and what it is likely to do later.
type Recommendation struct {
	Time   float64 `json:"time"`
	Date   string  `json:"date,omitempty"`
	Action string  `json:"action"`
	// Probability is the weight of the outcomes in which the rule takes Action. It is below 1
	// only if the rule reads something that the data do not fix.
	Probability float64 `json:"probability"`
	Current     string  `json:"current"` // the action in force before the decision
	Held        bool    `json:"held"`    // its hold has not ended, so the rule cannot change it
	// Signals has the mean over outcomes of each name that the rule reads, but for under.
	Signals map[string]float64 `json:"signals"`

	// Outlook is the probability that each action is in force at OutlookTime: four weeks on,
	// or four decisions on in a model with no dates, or at the last decision if that is earlier.
	OutlookTime  float64            `json:"outlook_time"`
	OutlookDate  string             `json:"outlook_date,omitempty"`
	Outlook      map[string]float64 `json:"outlook"`
	OutlookError float64            `json:"outlook_error"` // at most, over runs, at 95%
}

const (
	outlookDays, outlookDecisions = 28, 4
	outlookRuns                   = 2000 // over all outcomes
	outlookDomain                 = 3    // of its runs' keys
)

// Recommend simulates a rule whose thresholds are fixed from the model's first decision.
func Recommend(ctx context.Context, m *population.Model, r *Rule, o Options) (*Recommendation, error) {
	s, err := newRuleSampler(ctx, m, r, o.Horizon)
	if err != nil {
		return nil, err
	}
	simulator, worker := s.simulator, s.workers.Get().(*samplerWorker)
	ahead := outlookDecisions * m.Decisions.Every
	if m.HasDates() {
		ahead = outlookDays
	}
	const rounding = 1e-9
	lastDecision := min(int(ahead/m.Decisions.Every+rounding), len(simulator.DecisionTimes)-1)
	result := &Recommendation{
		Time: simulator.Start, OutlookTime: simulator.Start + ahead,
		Signals: map[string]float64{}, Outlook: map[string]float64{},
	}
	if result.OutlookTime >= simulator.Length {
		result.OutlookTime = simulator.DecisionTimes[lastDecision]
	}
	if m.HasDates() {
		result.Date = m.Date(result.Time).Format(time.DateOnly)
		result.OutlookDate = m.Date(result.OutlookTime).Format(time.DateOnly)
	}

	runs, weights := listOutlookRuns(m, o.Seed)
	result.OutlookError = math.Sqrt(floats.Dot(weights, weights)) // 2·√(p(1−p)/n) at p = ½
	errReached, decision := errors.New("the outlook is reached"), 0
	err = SimulateRuns(ctx, simulator, worker.ensemble, runs, func(e *sim.Ensemble) error {
		if decision == 0 {
			result.Current, result.Held = m.Actions[e.Actions()[0]], e.Held(0)
		}
		if err := worker.controller.Decide(e); err != nil {
			return err
		}
		if decision == 0 {
			shares := sumByAction(m, e, weights)
			result.Action, result.Probability = m.Actions[floats.MaxIdx(shares)], floats.Max(shares)
			result.readSignals(worker.controller, weights)
		}
		if decision++; decision > lastDecision {
			return errReached
		}
		return nil
	})
	if !errors.Is(err, errReached) {
		return nil, err
	}
	for action, share := range sumByAction(m, worker.ensemble, weights) {
		result.Outlook[m.Actions[action]] = share
	}
	return result, nil
}

// listOutlookRuns gives about outlookRuns runs, or one of each outcome, and their weights.
func listOutlookRuns(m *population.Model, seed uint64) (runs []sim.Run, weights []float64) {
	replicates := (outlookRuns + len(m.Outcomes) - 1) / len(m.Outcomes)
	for w := range m.Outcomes {
		for replicate := range replicates {
			key := rng.Key(seed, outlookDomain, uint64(w), uint64(replicate))
			runs = append(runs, sim.Run{Outcome: &m.Outcomes[w], Key: key})
			weights = append(weights, m.Outcomes[w].Weight/float64(replicates))
		}
	}
	return runs, weights
}

// sumByAction gives the share of the weight under each action.
func sumByAction(m *population.Model, e *sim.Ensemble, weights []float64) []float64 {
	shares := make([]float64, len(m.Actions))
	for run, action := range e.Actions() {
		shares[action] += weights[run]
	}
	total := floats.Sum(shares)
	for action := range shares {
		shares[action] /= total
	}
	return shares
}

func (r *Recommendation) readSignals(c *Controller, weights []float64) {
	for i, readout := range c.chooser.compiled.Readouts {
		name, values := readout.Root.Name, c.readings[i]
		if _, isUnder := formula.Under(name); isUnder {
			continue
		}
		if r.Signals[name] = values[0]; slices.Min(values) != slices.Max(values) {
			r.Signals[name] = floats.Dot(values, weights)
		}
	}
}
