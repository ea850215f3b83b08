// Package trajectory simulates policies in the user's terms, on a table of states or
// on a population of any size. It chooses the clock and the quantities, and names them.
package trajectory

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
	"robustmdp/solver/sim"
)

// Settings shape a study. The zero value works.
type Settings struct {
	// In units of time for a spec, and in steps for a table. Length counts from time 0.
	Length, Every float64
	// Show lists further quantities: compartments, sums of them such as E+I, a table's
	// states, or any formula.
	Show []string
	Seed uint64
	// Quantities says that a table's ids are amounts, so that their mean has a meaning.
	Quantities bool
	// MeasuresOnly records nothing but a spec's measures, at the end.
	MeasuresOnly bool
	Threads      int // 0 means all cores
}

// A Study is a simulation whose points and quantities have names.
type Study struct {
	Settings
	Model    *mdp.Model        // nil for a population with decisions
	Epidemic *population.Model // nil for a table
	Policies []rule.Policy
	Recorded []Quantity
	Times    []float64 // from 0, or from the end of a calibration
	Dates    []string  // ISO: the day that contains each time; nil if the model has no dates
	// MeasuredFrom is the time of the first decision, from which costs and measures count.
	MeasuredFrom float64
	Clock        string // what the times count: "time" for a spec, "step" for a table

	// Set by [Study.Average].
	Runs int
	*sim.Means

	engine engine
}

// An engine simulates runs by their numbers.
type engine interface {
	newRecorder(ctx context.Context) sim.Recorder
	simulateRun(ctx context.Context, number int) (Run, error)
}

// A Run is one path of each policy, on the same random numbers.
type Run struct {
	Outcome string
	Paths   []Path
}

// A Path is one policy's state, action and values at each point.
type Path struct {
	States  []string    // empty for a population with decisions
	Actions []string    // taken next
	Values  [][]float64 // by quantity
}

// New prepares a study. An error that the caller can correct is a [*fault.Error].
func New(
	ctx context.Context,
	m *mdp.Model,
	e *population.Model,
	policies []rule.Policy,
	settings Settings,
) (s *Study, err error) {
	s = &Study{Settings: settings, Model: m, Epidemic: e, Policies: slices.Clone(policies), Clock: "step"}
	if s.Threads = cmp.Or(s.Threads, runtime.GOMAXPROCS(0)); e != nil {
		s.Clock = "time"
	}
	if m != nil && m.Ambiguous() {
		return nil, &fault.Error{
			Cause:  "with intervals or an L1 budget there is no one set of probabilities to draw from",
			Remedy: "simulate a table that has them, or evaluate the policy's worst case",
		}
	}
	for i := 0; i < len(policies) && m != nil; i++ {
		if s.Policies[i].Plan, err = policies[i].Table(ctx, m, e); err != nil {
			return nil, err
		}
	}
	if err := s.setTimes(); err != nil {
		return nil, err
	}
	if err := s.chooseQuantities(); err != nil {
		return nil, err
	}
	if values := len(policies) * len(s.Recorded) * len(s.Times); len(policies) == 0 || values > sim.MaxValues {
		return nil, &fault.Error{
			Cause:  fmt.Sprintf("a run would record %d values, and the limit is %d", values, sim.MaxValues),
			Remedy: "give a policy, and record it less often",
		}
	}
	if m != nil {
		s.engine, err = s.newChain()
	} else {
		s.engine, err = s.newEnsembleEngine(ctx)
	}
	return s, err
}

// Average simulates the runs and keeps their means and quantiles; see [sim.Simulation.Means].
func (s *Study) Average(ctx context.Context, runs int, progress func(runs int)) (err error) {
	source := sim.Source{Plans: len(s.Policies), Measures: len(s.Recorded), Points: len(s.Times)}
	source.NewRecorder = func() sim.Recorder { return s.engine.newRecorder(ctx) }
	for i := range s.Recorded {
		source.Domains = append(source.Domains, s.Recorded[i].getDomain())
	}
	for i, policy := range s.Policies {
		first := s.Policies[0]
		if reflect.DeepEqual(policy.Plan, first.Plan) && reflect.DeepEqual(policy.Rule, first.Rule) {
			source.CopiesOfFirst = append(source.CopiesOfFirst, i)
		}
	}
	s.Runs = runs
	s.Means, err = source.Means(runs, s.Threads, progress)
	return err
}

// Run simulates the run with a number, from 0.
func (s *Study) Run(ctx context.Context, number int) (Run, error) {
	return s.engine.simulateRun(ctx, number)
}

// Measures gives a policy's measures over the whole length, as the spec lists them.
func (s *Study) Measures(policy int) (estimates []sim.Estimate) {
	for i, q := range s.Recorded {
		if q.Measure != nil {
			estimates = append(estimates, s.Curves[policy][i].Last())
		}
	}
	return estimates
}

// RunsWithin gives about as many runs as take so many moves or leaps.
func (s *Study) RunsWithin(work float64) int {
	each := s.Length
	if engine, ok := s.engine.(*ensembleEngine); ok {
		each = float64(max(engine.policies[0].simulator.StopCount(), len(s.Times)) * s.Epidemic.Groups.Count())
	} else if s.Model.Rate > 0 {
		each *= s.Model.Rate
	}
	return int(min(work/max(1, each)/float64(len(s.Policies)), math.MaxInt32))
}
