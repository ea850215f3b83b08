// Package calibrate conditions a population model's parameters, random walks and compartments
// on the data of its observations, by sequential Monte Carlo.
//
// A replicate is a bootstrap particle filter (Gordon, Salmond and Smith, 1993) whose particles each
// carry a parameter set. Its estimate Z of the evidence is unbiased, and so is Z times its estimate
// of any posterior mean. Independent replicates are therefore pooled with weights proportional to
// their size times Z, which is consistent for any replicate size.
//
// Parameters are never jittered. They are drawn from a proposal that pilot runs adapt, and the
// ratio of prior to proposal corrects for it. Resampling leaves fewer and fewer distinct ancestors,
// so every effective sample size treats the descendants of one initial particle as one cluster.
//
// [Run] calibrates, [Calibration.Save] and [Open] store the result, and [Calibration.Condition]
// gives a model whose outcomes are posterior draws.
package calibrate

import (
	"context"
	"errors"
	"time"

	"robustmdp/solver/population"
)

// Defaults and limits of [Options].
const (
	DefaultTimeLimit = 5 * time.Minute
	MinParticles     = 64
	MaxParticles     = 100_000_000
)

// Options control a calibration. The zero value works.
type Options struct {
	// Until is the time at which the calibration ends. 0 means that of the last row of data.
	Until float64
	// Particles fixes the total over the replicates. With 0, replicates are added until they agree.
	Particles int
	Seed      uint64
	Threads   int // 0 means all cores
	// TimeLimit is DefaultTimeLimit if it and Particles are 0. With Particles alone there is none.
	TimeLimit time.Duration
	// From is an earlier calibration to add the new rows to. If its rows have been revised,
	// the calibration starts over, and [Calibration.Revision] says why.
	From *Calibration
	// Checkpoints is a directory of finished replicates. [RunShard] and an interrupted [Run] write
	// them, and both use those that belong to the same model, data and options.
	Checkpoints string
	// Progress is called after each replicate, by one goroutine at a time.
	Progress func(Progress)
}

// Progress describes a calibration that is running.
type Progress struct {
	FinishedParticles int
	PlannedParticles  int     // rises when the replicates do not agree yet
	ESS               float64 // the smallest effective sample size so far; 0 until it is known
}

// A Status says why a calibration stopped.
type Status string

// The statuses.
const (
	Converged   Status = "converged"
	Unconverged Status = "unconverged" // Options.Particles was too few
	TimeLimit   Status = "time_limit"
	Interrupted Status = "interrupted"
)

// ErrTimeLimit is the error of a calibration whose time limit passed before any replicate finished.
var ErrTimeLimit = errors.New("the time limit passed before a replicate finished")

// A Calibration is a posterior sample of parameters and hidden states, with its summary.
type Calibration struct {
	Summary
	// Walks has each random walk's posterior over time, given all the data.
	Walks map[string][]Band
	// Revision is the change for which [Options.From] was not continued, or nil.
	Revision error
	// ReusedReplicates counts those that were read from [Options.Checkpoints].
	ReusedReplicates int
	// Checksum identifies the content. It is set by [Open] and [Calibration.Save].
	Checksum string

	layout        layout
	replicates    []*replicate
	directory     string // where it was read from
	checkpointKey string
}

// A layout says what the numbers in the replicates are, and what model they belong to.
type layout struct {
	Digests        map[string]string `json:"digests"`         // by spec key
	ScoreNames     []string          `json:"score_names"`     // of ancestor.Scores
	ParameterNames []string          `json:"parameter_names"` // of ancestor.Parameters
	CounterNames   []string          `json:"counter_names"`   // of layer.Counts
	ChoiceCount    int               `json:"choice_count"`
	CellCount      int               `json:"cell_count"`
	WalkCount      int               `json:"walk_count"`
	HistorySpacing float64           `json:"history_spacing"` // layers further apart are not interpolated
}

// Run calibrates a model. The result depends on the model, the rows of data up to Until, Seed,
// Particles and From, and not on threads or checkpoints, unless the time limit passes or ctx ends.
// It then pools the replicates that have finished, and is an error if there are none.
//
// Invalid input, and data that the model cannot produce, are a *modelspec.Error.
func Run(ctx context.Context, m *population.Model, options Options) (*Calibration, error) {
	s, err := newSampler(ctx, m, options)
	if err != nil {
		return nil, err
	}
	return s.run(ctx)
}

// A Shard is part K of N, counted from 1.
type Shard struct{ K, N int }

// A ShardResult counts the replicates of a shard.
type ShardResult struct {
	Replicates int `json:"replicates"`       // in the shard
	Finished   int `json:"finished"`         // of those, by this call or an earlier one
	Reused     int `json:"reused"`           // of those, by an earlier one
	Total      int `json:"total_replicates"` // in all shards
}

// RunShard writes one shard's replicates to [Options.Checkpoints], where [Run] finds them. Without
// [Options.Particles] the shards divide the first batch of replicates, and Run adds any more.
func RunShard(ctx context.Context, m *population.Model, options Options, shard Shard) (ShardResult, error) {
	if shard.K < 1 || shard.K > shard.N || options.Checkpoints == "" {
		return ShardResult{}, errors.New("a shard needs K from 1 to N, and Options.Checkpoints")
	}
	s, err := newSampler(ctx, m, options)
	if err != nil {
		return ShardResult{}, err
	}
	return s.runShard(ctx, shard)
}
