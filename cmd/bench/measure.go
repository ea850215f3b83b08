package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"
)

// repeatBudget is the time after which a run is no longer quick enough to repeat.
const repeatBudget = 5 * time.Second

// A result is what a solver printed, and what its process used.
type result struct {
	Status, Method, Sense string
	Objective, Bound      float64
	Seconds               float64
	LoadSeconds           float64 `json:"load_seconds"`
	Thresholds            map[string]float64
	usage
}

type usage struct {
	wall, cpu time.Duration
	peakBytes float64
}

// measure repeats a command while it is quick. It gives the last answer, with
// the median times and the highest peak of memory.
func (b *bench) measure(ctx context.Context, command ...string) (*result, error) {
	var r result
	var solves, loads, walls []float64
	for start := time.Now(); len(solves) < b.repeats && time.Since(start) < repeatBudget; {
		output, used, err := execute(ctx, command...)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(output, &r); err != nil {
			return nil, fmt.Errorf("%s: %w", command[0], err)
		}
		solves, loads = append(solves, r.Seconds), append(loads, r.LoadSeconds)
		walls, r.peakBytes = append(walls, float64(used.wall)), max(r.peakBytes, used.peakBytes)
	}
	r.Seconds, r.LoadSeconds, r.wall = median(solves), median(loads), time.Duration(median(walls))
	return &r, nil
}

// execute runs a command, which may start with portableSetting.
func execute(ctx context.Context, command ...string) ([]byte, usage, error) {
	var stderr bytes.Buffer
	environment := os.Environ()
	if command[0] == portableSetting {
		environment, command = append(environment, portableSetting), command[1:]
	}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env, cmd.Stderr = environment, &stderr
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return nil, usage{}, fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return output, usage{time.Since(start), cpu, peakBytes(cmd.ProcessState)}, nil
}

func median(xs []float64) float64 {
	slices.Sort(xs)
	return stat.Quantile(0.5, stat.Empirical, xs, nil)
}
