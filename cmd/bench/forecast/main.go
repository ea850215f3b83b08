// Forecast scores a spec's weekly forecasts against its own later data.
//
//	forecast [flags] SPEC
//
// It calibrates to each of several dates a week apart, each continuing the last, and forecasts one
// observation 1 to 4 weeks on. It prints the weighted interval score of each forecast beside that of
// the forecast hubs' flat baseline, and the coverage of the 90% intervals.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"time"

	"robustmdp/internal/stats"
	"robustmdp/modelspec"
	"robustmdp/solver/calibrate"
	"robustmdp/solver/population"
	"robustmdp/solver/trajectory"
)

const (
	daysPerWeek = 7
	maxLeadDays = 4 * daysPerWeek
	drawCount   = 1000
	runCount    = 4000
)

var probabilities = []float64{0.05, 0.25, 0.5, 0.75, 0.95}

// A backtest holds the flags, and the totals so far.
type backtest struct {
	first, observation, policy, from string
	weekCount                        int
	options                          calibrate.Options

	score, baselineScore        float64
	forecastCount, coveredCount int
}

func main() {
	log.SetFlags(0)
	var b backtest
	flag.StringVar(&b.first, "first", "2020-10-07", "last `date` of the first calibration")
	flag.IntVar(&b.weekCount, "weeks", 7, "number of calibrations")
	flag.StringVar(&b.observation, "observation", "census", "`name` of the observation to forecast")
	flag.StringVar(&b.policy, "policy", "status_quo", "`action` or rule file to forecast under")
	flag.StringVar(&b.from, "from", "", "`directory` of a calibration to continue")
	flag.IntVar(&b.options.Particles, "particles", 0, "total number of particles; 0 adds them until they agree")
	flag.Uint64Var(&b.options.Seed, "seed", 1, "seed of the calibrations and the forecasts")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatalln("usage: forecast [flags] SPEC")
	}
	if err := b.run(context.Background(), flag.Arg(0)); err != nil {
		log.Fatalln("forecast:", err)
	}
}

func (b *backtest) run(ctx context.Context, spec string) error {
	input, err := modelspec.Load(ctx, spec, modelspec.Options{Policies: []string{b.policy}})
	if err != nil {
		return err
	}
	m := input.Epidemic
	first, err := time.Parse(time.DateOnly, b.first)
	if err != nil || !m.HasDates() {
		return errors.New("-first must be a date, and the spec needs start_date")
	}
	if b.from != "" {
		if b.options.From, err = calibrate.Open(b.from); err != nil {
			return err
		}
	}
	fmt.Println("| Calibrated to | Seconds | Smallest ESS | Days on | Reported | 5% | Median | 95% | Score | Baseline |")
	fmt.Println("|---|---:|---:|---:|---:|---:|---:|---:|---:|---:|")
	for week := range b.weekCount {
		began := time.Now()
		b.options.Until = m.TimeOf(first) + 1 + float64(week*daysPerWeek)
		if b.options.From, err = calibrate.Run(ctx, m, b.options); err != nil {
			return err
		}
		if err := b.scoreForecasts(ctx, input, b.options.From, time.Since(began)); err != nil {
			return err
		}
	}
	if b.forecastCount == 0 {
		return fmt.Errorf("the observation %q has no data at the dates to forecast", b.observation)
	}
	fmt.Printf("\nThe mean score is %.3g of the baseline's. The 90%% intervals cover %d of %d reports.\n",
		b.score/b.baselineScore, b.coveredCount, b.forecastCount)
	return nil
}

func (b *backtest) scoreForecasts(
	ctx context.Context, input *modelspec.Input, c *calibrate.Calibration, elapsed time.Duration,
) error {
	m, err := c.Condition(input.Epidemic, calibrate.Sampling{TrainingCount: drawCount, Seed: b.options.Seed})
	if err != nil {
		return err
	}
	settings := trajectory.Settings{Length: c.Until + maxLeadDays, Seed: b.options.Seed}
	study, err := trajectory.New(ctx, nil, m, input.Policies, settings)
	if err != nil {
		return err
	}
	forecast, err := study.Forecast(ctx, runCount, nil)
	if err != nil {
		return err
	}
	reports := indexReports(input.Epidemic, b.observation)
	for _, target := range forecast.Targets {
		end := m.TimeOf(target.EndDate) + 1
		reported, hasReport := reports[end]
		_, hasLatest := reports[c.Until]
		if target.Observation != b.observation || int(end-c.Until)%daysPerWeek != 0 || !hasReport || !hasLatest {
			continue
		}
		var quantiles []float64
		for _, p := range probabilities {
			quantiles = append(quantiles, target.Quantiles[slices.Index(trajectory.ForecastProbabilities, p)])
		}
		score := computeIntervalScore(quantiles, reported)
		baselineScore := computeIntervalScore(forecastFlat(reports, c.Until, end-c.Until), reported)
		b.score, b.baselineScore, b.forecastCount = b.score+score, b.baselineScore+baselineScore, b.forecastCount+1
		low, median, high := quantiles[0], quantiles[2], quantiles[4]
		if low <= reported && reported <= high {
			b.coveredCount++
		}
		fmt.Printf("| %s | %.1f | %.0f | %g | %g | %g | %g | %g | %.1f | %.1f |\n", c.UntilDate, elapsed.Seconds(),
			c.FindMinESS(), end-c.Until, reported, low, median, high, score, baselineScore)
	}
	return nil
}

// indexReports returns an observation's data by time.
func indexReports(m *population.Model, name string) map[float64]float64 {
	reports := map[float64]float64{}
	for _, o := range m.Observations {
		for i := 0; o.Name == name && i < len(o.Data); i++ {
			reports[o.Data[i].Time] = o.Data[i].Value
		}
	}
	return reports
}

// forecastFlat returns the quantiles of the last report plus the symmetrised past changes over a lead, at least 0.
func forecastFlat(reports map[float64]float64, now, lead float64) []float64 {
	last := reports[now]
	values := []float64{last}
	for end, report := range reports {
		if earlier, hasEarlier := reports[end-lead]; hasEarlier && end <= now {
			values = append(values, max(0, last+report-earlier), max(0, last-report+earlier))
		}
	}
	return stats.ComputeQuantiles(values, nil, probabilities...)
}

// computeIntervalScore is the weighted interval score, which is twice the mean pinball loss of the quantiles.
func computeIntervalScore(quantiles []float64, reported float64) (score float64) {
	for i, p := range probabilities {
		score += 2 * max(p*(reported-quantiles[i]), (1-p)*(quantiles[i]-reported)) / float64(len(probabilities))
	}
	return score
}
