package trajectory

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"robustmdp/internal/fault"
	"robustmdp/internal/parallel"
	"robustmdp/internal/stats"
)

// ForecastProbabilities are the 23 quantile levels of the forecast hubs.
var ForecastProbabilities = []float64{
	0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5,
	0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99,
}

// MaxForecastValues limits runs × targets, which are all kept to give exact quantiles.
const MaxForecastValues = 100_000_000

// A Forecast is the predictive distribution of future reports, their noise included.
type Forecast struct {
	ReferenceDate time.Time // the last day of the calibration
	Targets       []Target  // by observation, then horizon
}

// A Target is the report of one observation for one period.
type Target struct {
	Observation string
	Horizon     int       // 1 for the first period that ends after the reference date
	EndDate     time.Time // the period's last day
	Quantiles   []float64 // at [ForecastProbabilities]

	observation int
	time        float64
}

// Forecast simulates the study's one policy from calibrated states, and returns the quantiles of
// every report up to the horizon. The runs are those of [Study.Average]. progress, if not nil, is
// told of further runs done, from any goroutine.
func (s *Study) Forecast(ctx context.Context, runCount int, progress func(runs int)) (*Forecast, error) {
	targets, err := s.listTargets(runCount)
	if err != nil {
		return nil, err
	}
	var times []float64
	for _, target := range targets {
		times = append(times, target.time)
	}
	times = slices.Compact(slices.Sorted(slices.Values(times)))
	targetsAt := make([][]int, len(times))
	for i, target := range targets {
		point, _ := slices.BinarySearch(times, target.time)
		targetsAt[point] = append(targetsAt[point], i)
	}
	reports := slices.Collect(slices.Chunk(make([]float64, len(targets)*runCount), runCount))
	batchCount := (runCount + ensembleSize - 1) / ensembleSize
	workerCount := min(s.Threads, batchCount)
	err = parallel.Try(s.Threads, workerCount, func(worker int) error {
		runner, err := s.engine.(*ensembleEngine).newRunner(0)
		for batch := worker; batch < batchCount && err == nil; batch += workerCount {
			first := batch * ensembleSize
			count := min(ensembleSize, runCount-first)
			err = runner.simulate(ctx, first, count, times, func(point int) {
				for _, i := range targetsAt[point] {
					copy(reports[i][first:], runner.ensemble.Reports(targets[i].observation))
				}
			})
			if progress != nil {
				progress(count)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	parallel.For(s.Threads, len(targets), func(i int) {
		targets[i].Quantiles = stats.ComputeQuantiles(reports[i], nil, ForecastProbabilities...)
	})
	return &Forecast{ReferenceDate: s.Epidemic.Date(s.Times[0] - 1), Targets: targets}, nil
}

func (s *Study) listTargets(runCount int) (targets []Target, err error) {
	m := s.Epidemic
	switch {
	case !m.Simulated() || len(m.Observations) == 0:
		return nil, &fault.Error{
			Cause:  "a forecast is of observations, and the model has none",
			Remedy: "add observations",
		}
	case !m.HasDates():
		return nil, &fault.Error{Cause: "a forecast has dates, and the spec has none", Remedy: "add start_date"}
	case m.Outcomes[0].Start == nil:
		return nil, &fault.Error{Option: "From", Cause: "a forecast starts from a calibration", Remedy: "give one"}
	case len(s.Policies) != 1:
		return nil, &fault.Error{
			Cause: fmt.Sprintf(
				"a forecast is for one policy, and there are %d",
				len(s.Policies),
			),
			Remedy: "give only one",
		}
	}
	simulator := s.engine.(*ensembleEngine).policies[0].simulator
	for i := range m.Observations {
		for k, end := range simulator.ListPeriodEnds(i, s.Times[0]) {
			name := m.Observations[i].Name
			targets = append(
				targets,
				Target{
					Observation: name,
					Horizon:     k + 1,
					EndDate:     m.Date(math.Ceil(end) - 1),
					observation: i,
					time:        end,
				},
			)
		}
	}
	if len(targets) == 0 {
		return nil, &fault.Error{
			Cause: "no period of an observation ends by the horizon, " + m.FormatTime(
				s.Length,
			),
			Remedy: "give a later one",
		}
	}
	if count := float64(len(targets)) * float64(runCount); count > MaxForecastValues || runCount < 1 {
		return nil, &fault.Error{
			Cause: fmt.Sprintf("%d runs of %d targets are %.0f values, and a forecast takes from 1 to %d",
				runCount, len(targets), count, MaxForecastValues),
			Remedy: "ask for fewer runs, or a shorter horizon",
		}
	}
	return targets, nil
}
