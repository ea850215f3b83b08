package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/internal/formula"
	"robustmdp/internal/safefile"
	"robustmdp/modelspec"
	"robustmdp/solver/calibrate"
	"robustmdp/solver/store"
)

func init() { register(calibrateCommand) }

type calibrateRun struct {
	options   calibrate.Options // Checkpoints is --out
	untilDate time.Time
	from      string
	shard     store.Share
	model     modelFlags
	output    outputFlags
}

func calibrateCommand() *cobra.Command {
	var r calibrateRun
	cmd := &cobra.Command{
		Use:   "calibrate MODEL --out DIR",
		Short: "Fit a spec's parameters and hidden state to its data",
		Long: `Condition a spec's uncertain parameters, random walks and compartments on the data
of its observations, with a particle filter. It adds particles until independent
replicates agree. solve, evaluate, simulate and sweep start from the result with --from.

With --from DIR it adds the new rows to an earlier calibration. With --shard it runs
a part of the replicates, and a run without --shard merges them.`,
		Example: `  robustmdp calibrate city-weekly --until 2025-11-16 --out week46
  robustmdp calibrate city-weekly --from week46 --out week47 --report fit.html
  robustmdp solve city-weekly --from week47`,
		Args: modelArgument,
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&r.options.Checkpoints, "out", "o", "", "`directory` to write the calibration to")
	flags.Var(&checkedValue{kind: "date", set: func(text string) error {
		return parseEndTime(text, &r.options.Until, &r.untilDate)
	}}, "until", "last date, or time, to include (default that of the last row)")
	flags.StringVar(&r.from, "from", "", "`directory` of an earlier calibration to add the new rows to")
	countFlag(cmd, &r.options.Particles, "particles", "total number of particles (default as many as it needs)")
	durationFlag(cmd, &r.options.TimeLimit, "time-limit", "stop after this long (default 5m, or none with --particles)")
	shardFlag(cmd, &r.shard, "run only part K of N of the replicates, into the directory --out")
	seedFlag(cmd, &r.options.Seed)
	flags.Var(&checkedValue{kind: "name=value", set: r.model.set}, "set", "override a spec's parameter; may be repeated")
	threadsFlag(cmd, &r.options.Threads)
	choiceFlag(cmd, &r.output.format, "format", "how to print (default table)", formatTable, formatJSON)
	r.output.addReport(cmd)
	return cmd
}

// parseEndTime reads a date, or else a time above 0.
func parseEndTime(text string, end *float64, date *time.Time) (err error) {
	if *date, err = time.Parse(time.DateOnly, text); err == nil {
		return nil
	}
	if *end = parseNumber(text); !(*end > 0) || formula.IsDateLike(text) {
		return errors.New("it must be a number above 0, or a date such as 2020-11-30")
	}
	return nil
}

// shardFlag adds --shard.
func shardFlag(cmd *cobra.Command, share *store.Share, usage string) {
	cmd.Flags().Var(&checkedValue{kind: "K/N", set: func(text string) (err error) {
		*share, err = store.ParseShare(text)
		return err
	}}, "shard", usage)
}

// addCalibration adds --from and --current.
func (f *modelFlags) addCalibration(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.From, "from", "", "start from the end of the calibration in this `directory`")
	cmd.Flags().StringVar(&f.Current, "current", "",
		"the `action` in force at the first decision; ACTION:SINCE, with a date or time, also sets its hold")
}

func (r *calibrateRun) run(cmd *cobra.Command, name string) error {
	in, err := r.prepare(cmd, name)
	if err != nil {
		return err
	}
	const barLength = 100
	line, began, shownLength := startProgress("adapting the proposal", barLength+1), time.Now(), 0
	r.options.Progress = func(p calibrate.Progress) {
		if p.FinishedParticles > 0 {
			line.describe(view.DescribeCalibrationProgress(p))
		}
		length := barLength * p.FinishedParticles / max(1, p.PlannedParticles)
		line.add(length - shownLength)
		shownLength = length
	}
	if r.shard.N > 0 {
		result, err := calibrate.RunShard(cmd.Context(), in.Epidemic, r.options, calibrate.Shard(r.shard))
		if line.stop(); err != nil {
			return locateInSpec(err, name)
		}
		return r.writeShard(cmd, result)
	}
	c, err := calibrate.Run(cmd.Context(), in.Epidemic, r.options)
	if line.stop(); errors.Is(err, calibrate.ErrTimeLimit) {
		return fmt.Errorf("%w; raise --time-limit, or give fewer --particles", err)
	} else if err != nil {
		return locateInSpec(err, name)
	}
	if err := r.save(cmd, c); err != nil {
		return err
	}
	v := view.Calibration{Subject: view.NewSubject(study.NewCase(r.model.title(name), in)), Result: c}
	if r.output.report != "" {
		if v.PriorDraws, err = calibrate.DrawPriorParameters(in.Epidemic, calibrate.DrawCount); err != nil {
			return err
		}
	}
	if !r.output.onScreen() {
		for _, warning := range v.ListWarnings() {
			notef(cmd, "%s", warning)
		}
	}
	return r.output.write(cmd, views{
		table: textView(v.Summary), report: pageView(v.Page), json: objectView(v.Object(time.Since(began))),
	})
}

// locateInSpec names the spec in an input error that has no file or option of its own.
func locateInSpec(err error, name string) error {
	if invalid, isInput := errors.AsType[*modelspec.Error](err); isInput && invalid.File == "" && invalid.Option == "" {
		invalid.File = name
	}
	return err
}

// prepare checks the flags, loads the inputs and completes the options.
func (r *calibrateRun) prepare(cmd *cobra.Command, name string) (in *modelspec.Input, err error) {
	directory := r.options.Checkpoints
	switch {
	case isStdout(directory):
		return nil, usagef("calibrate needs --out DIR, the directory to write the calibration to")
	case r.from != "" && safefile.Same(r.from, directory):
		return nil, usagef("--out would replace the calibration that --from reads; name a new directory")
	case r.shard.N > 0 && r.output.report != "":
		return nil, usagef("a shard has no result to report; give --report to the run without --shard")
	}
	if err := calibrate.CheckDirectory(directory); err != nil {
		return nil, usageError{err}
	}
	if in, err = r.model.load(cmd, name); err != nil {
		return nil, err
	}
	if !r.untilDate.IsZero() {
		if !in.Epidemic.HasDates() {
			return nil, usagef("--until is a date, and %s has no start_date; give a time", name)
		}
		// An Until of 0 would mean the last row.
		r.options.Until = cmp.Or(in.Epidemic.TimeOf(r.untilDate)+1, -math.SmallestNonzeroFloat64)
	}
	for _, path := range calibrate.ListFiles(directory) {
		for _, input := range in.Files {
			if safefile.Same(path, input) {
				return nil, usagef("--out would replace %s, which the spec reads; name a new directory", input)
			}
		}
	}
	if r.from != "" {
		r.options.From, err = calibrate.Open(r.from)
	}
	return in, cmp.Or(err, r.output.check(in.Files...))
}

func (r *calibrateRun) writeShard(cmd *cobra.Command, result calibrate.ShardResult) error {
	summary := fmt.Sprintf("Shard %d/%d has %d of its %s in %s, of %d in all.", r.shard.K, r.shard.N, result.Finished,
		view.Pluralize(result.Replicates, "replicate"), r.options.Checkpoints, result.Total)
	return r.output.write(cmd, views{json: jsonView(result), table: textView(func() *view.Document {
		d := new(view.Document)
		d.AddText(summary, "Run the command without --shard to merge them.")
		return d
	})})
}

// save writes the calibration, unless it was interrupted and would replace one that was not.
func (r *calibrateRun) save(cmd *cobra.Command, c *calibrate.Calibration) error {
	directory := r.options.Checkpoints
	if revision, isInput := errors.AsType[*modelspec.Error](c.Revision); isInput {
		revision.Remedy = ""
		notef(cmd, "%v, so this calibration starts over", revision)
	}
	if c.ReusedReplicates > 0 {
		notef(cmd, "%s had %d of the %d replicates", directory, c.ReusedReplicates, max(c.ReusedReplicates, c.ReplicateCount))
	}
	if c.Status == calibrate.Interrupted {
		notef(cmd, "interrupted: the finished replicates are kept in %s, and the same command resumes", directory)
		if existing, _ := calibrate.Open(directory); existing != nil && existing.Status != calibrate.Interrupted {
			notef(cmd, "the calibration that %s already holds is left as it is", directory)
			return nil
		}
	}
	return c.Save(directory)
}
