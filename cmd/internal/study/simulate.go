package study

import (
	"context"
	"iter"
	"slices"

	"robustmdp/internal/round"
	"robustmdp/solver"
	"robustmdp/solver/trajectory"
)

// A Simulation is the averaged runs of some policies.
type Simulation struct {
	Case
	*trajectory.Study
	// Singles yields the first runs. It simulates each as it goes, so that CSV and JSON can stream them.
	Singles iter.Seq2[trajectory.Run, error]

	Forecast  *trajectory.Forecast          // if requested
	FirstRuns []trajectory.Run              // for a report
	Exact     Section[[]*solver.Evaluation] // for a plot: each policy's exact return in each outcome
}

// A SimulationRequest says what to simulate. Its case's problem plays no part.
type SimulationRequest struct {
	Request
	Policies              []solver.Policy
	Settings              trajectory.Settings
	RunCount, SingleCount int
	NeedsExact            bool           // requests Simulation.Exact
	NeedsForecast         bool           // requests Simulation.Forecast, and the means only for a report or a plot
	OnRuns                func(runs int) // if not nil, receives the count of newly finished runs
}

// Simulate runs the policies on common random numbers.
func Simulate(ctx context.Context, r SimulationRequest) (*Simulation, error) {
	const maxReportedRuns = 6
	runs, err := trajectory.New(ctx, r.Model, r.Epidemic, r.Policies, r.Settings)
	if err != nil {
		return nil, err
	}
	s := &Simulation{Case: r.Case, Study: runs}
	if r.NeedsForecast {
		s.Forecast, err = runs.Forecast(ctx, r.RunCount, r.OnRuns)
		if r.OnRuns = nil; err != nil || r.Detail != Report && !r.NeedsExact {
			return s, err
		}
	}
	if err := runs.Average(ctx, r.RunCount, r.OnRuns); err != nil {
		return nil, err
	}
	singleCount := min(r.SingleCount, r.RunCount)
	s.Singles = func(yield func(trajectory.Run, error) bool) {
		for i := range singleCount {
			if !yield(runs.Run(ctx, i)) {
				return
			}
		}
	}
	for i := 0; r.Detail == Report && i < min(singleCount, maxReportedRuns); i++ {
		run, err := runs.Run(ctx, i)
		if err != nil {
			return nil, err
		}
		s.FirstRuns = append(s.FirstRuns, run)
	}
	if r.NeedsExact && r.HasStates() && r.OutcomeCount() > 1 {
		r.beginPhase("evaluating, for the plot")
		problem, options := solver.Problem{Model: r.Model}, solver.Options{Threads: runs.Threads}
		var plans []solver.Policy
		for _, policy := range runs.Policies {
			plans = append(plans, solver.Policy{Plan: policy.Plan})
		}
		evaluations, err := solver.EvaluateAll(ctx, problem, plans, options)
		s.Exact = newSection(&evaluations, err)
	}
	return s, nil
}

// simulateForReport runs policies of a spec as many times as a fixed amount of work allows.
func (c Case) simulateForReport(ctx context.Context, o solver.Options, policies ...solver.Policy) Section[Simulation] {
	const work, minRuns, maxRuns = 2e6, 200, 2000 // work is in moves or leaps
	if !c.IsSpec() {
		return Section[Simulation]{}
	}
	settings := trajectory.Settings{Length: c.Problem.Duration, Seed: o.Seed, Threads: o.Threads}
	for _, signal := range c.Epidemic.Signals {
		reads := func(p solver.Policy) bool { return p.Rule != nil && slices.Contains(p.Rule.Names(), signal.Name) }
		if slices.ContainsFunc(policies, reads) {
			settings.Show = append(settings.Show, signal.Name)
		}
	}
	runs, err := trajectory.New(ctx, c.Model, c.Epidemic, policies, settings)
	if err == nil {
		runCount := min(max(runs.RunsWithin(work), minRuns), maxRuns)
		err = runs.Average(ctx, int(round.Up(float64(runCount))), nil)
	}
	return newSection(&Simulation{Case: c, Study: runs}, err)
}
