package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// The shorter evaluation has baseRuns of each outcome. The longer one has runsGrowth times as many,
	// as often as it takes to use minExtraCPU more.
	baseRuns, runsGrowth = 4, 4
	minExtraCPU          = time.Second

	// maxRateSamples bounds -repeats, since a sample takes seconds.
	maxRateSamples = 3

	portableSetting = "GODEBUG=cpu.avx2=off"
)

// simulator prints the runs per second of CPU of evaluate on one thread, with and without AVX2.
func (b *bench) simulator(ctx context.Context) error {
	city := []string{"city", "--set", "warn=30", "--set", "close=500", "--set", "reopen=500"}
	type workload struct {
		name      string
		arguments []string
	}
	workloads := []workload{
		{"city", city},
		{"city near extinction", slices.Concat(city, []string{"--set", "reproduction_number=0.9"})},
	}
	for spec := range strings.FieldsSeq(b.specs) {
		if exists(spec) {
			workloads = append(workloads, workload{filepath.Base(spec), []string{spec}})
		} else {
			log.Printf("leaving out %s of -specs: it is not there", spec)
		}
	}
	fmt.Fprintln(b.out, "| Spec | Runs a second | Portable | Earlier program | Ratio | Ratio, portable |")
	fmt.Fprintln(b.out, "| --- |"+strings.Repeat(" ---:|", 5))
	for _, w := range workloads {
		log.Println("running", w.name)
		rates := []figure{none, none, none}
		for i, program := range [][]string{{b.robustmdp}, {portableSetting, b.robustmdp}, {b.earlier}} {
			if program[0] == "" {
				continue
			}
			command := slices.Concat(program, []string{"evaluate", "--threads", "1", "--format", "json"}, w.arguments)
			rate, err := measureRunRate(min(b.repeats, maxRateSamples), func(runs int) (runCost, error) {
				return evaluateRuns(ctx, command, runs)
			})
			if err != nil {
				return err
			}
			rates[i] = figure{x: rate}
		}
		ours, portable, earlier := rates[0], rates[1], rates[2]
		fmt.Fprintf(b.out, "| %s | %s | %s | %s | %s | %s |\n", w.name,
			ours.format("%.0f"), portable.format("%.0f"), earlier.format("%.0f"),
			ours.over(earlier).format(ratio), portable.over(earlier).format(ratio))
	}
	return nil
}

// A runCost is the number of runs that an evaluation made in all, and its CPU time.
type runCost struct {
	runs int
	cpu  time.Duration
}

// measureRunRate divides the difference in runs between two evaluations by that in CPU time,
// which cancels the cost of starting up. It returns the median of sampleCount such rates.
func measureRunRate(sampleCount int, evaluate func(runsPerOutcome int) (runCost, error)) (float64, error) {
	var rates []float64
	for runs := baseRuns * runsGrowth; len(rates) < sampleCount; {
		short, err := evaluate(baseRuns)
		if err != nil {
			return 0, err
		}
		long, err := evaluate(runs)
		if err != nil {
			return 0, err
		}
		if long.runs <= short.runs {
			return 0, fmt.Errorf("--runs %d and --runs %d made %d and %d runs", baseRuns, runs, short.runs, long.runs)
		}
		if extra := long.cpu - short.cpu; extra >= minExtraCPU {
			rates = append(rates, float64(long.runs-short.runs)/extra.Seconds())
		} else {
			runs *= runsGrowth
		}
	}
	return median(rates), nil
}

// evaluateRuns counts the runs of the held-out outcomes too.
func evaluateRuns(ctx context.Context, command []string, runsPerOutcome int) (runCost, error) {
	output, used, err := execute(ctx, slices.Concat(command, []string{"--runs", fmt.Sprint(runsPerOutcome)})...)
	if err != nil {
		return runCost{}, err
	}
	var counts struct {
		Runs int
		Test struct{ Runs int }
	}
	err = json.Unmarshal(output, &counts)
	return runCost{counts.Runs + counts.Test.Runs, used.cpu}, err
}
