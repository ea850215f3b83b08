package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/solver"
	"robustmdp/solver/learn"
	"robustmdp/solver/risk"
)

func init() { register(learnCommand) }

// curvePoints is how many equal parts a learning curve has. The model-based
// learner solves a model at each, so a large one gets fewer.
func curvePoints(study learn.Study) int {
	const most, least, pairsInAll = 100, 5, 1_000_000
	if study.Options.Method == learn.ModelBased {
		return min(most, max(least, pairsInAll/study.Model.NumPairs()))
	}
	return most
}

type learnRun struct {
	model     modelFlags
	learner   learnerFlags
	output    outputFlags
	runs      int
	timeLimit time.Duration
}

func learnCommand() *cobra.Command {
	r := learnRun{runs: 1}
	cmd := &cobra.Command{
		Use:   "learn MODEL",
		Short: "Learn a policy from sampled steps",
		Long: `Learn a policy from sampled steps alone, and score it against the exact answer.
q is Q-learning. two-stage first learns an absorbing set, and then the rest.
model-based counts the steps, and solves the model that the counts estimate.`,
		Example: `  robustmdp learn sir --method two-stage --runs 20 --curve curve.csv
  robustmdp learn sir --method q --preset authors --report q.html
  robustmdp learn covid --outcome mean --steps 1e5`,
		Args: modelArgument,
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	r.learner.add(cmd)
	countFlag(cmd, &r.runs, "runs", "repeat with this many seeds in a row, and give the median and the quartiles")
	durationFlag(cmd, &r.timeLimit, "time-limit", "stop after this long, with what has been learned")
	cmd.Flags().Lookup("time-limit").DefValue = "none"
	r.model.add(cmd)
	r.output.add(cmd)
	r.output.addReport(cmd)
	cmd.Flags().StringVar(&r.output.curve, "curve", "", "also write the learning curve to this CSV `file`")
	cmd.Flags().StringVar(&r.output.saveQ, "save-q", "",
		"also write each pair's learned Q, exact Q and visits to this CSV `file`")
	return cmd
}

func (r *learnRun) run(cmd *cobra.Command, name string) error {
	in, err := r.model.load(cmd, name)
	if err != nil {
		return err
	}
	if err := cmp.Or(needsTable(cmd, name, in), r.output.check(in.Files...)); err != nil {
		return err
	}
	if m := in.Model; len(m.Outcomes) > 1 {
		return usagef("a learner takes one outcome, and %s has %d; add --outcome mean, or --outcome with one of %s",
			name, len(m.Outcomes), view.FormatList(m.OutcomeIDs()))
	}
	settings, err := r.learner.study(cmd, in)
	if err != nil {
		return err
	}
	result, scores, err := r.learn(cmd, settings, in.Risk)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the time limit passed before the model was solved to score against; raise it")
	case err != nil:
		return err
	}
	subject := view.NewSubject(study.NewCase(r.model.title(name), in))
	v := view.Learning{Subject: subject, Result: result, Scores: scores, IsAbsorbing: settings.Absorbing}
	if steps, runs := v.MedianRun().Steps, len(scores.Runs); steps < settings.Options.Steps || runs < r.runs {
		notef(cmd, "stopped early, after %s of %s", view.Pluralize(runs, "run"), view.Pluralize(steps, "step"))
	}
	return r.output.write(cmd, views{
		table: textView(v.Summary), report: pageView(v.Page),
		csv: recordsView(v.Records), json: objectView(v.Object(r.model.loading)),
		curve: recordsView(v.CurveRecords), saveQ: recordsView(v.QRecords),
	})
}

func (r *learnRun) learn(cmd *cobra.Command, s learn.Study, c risk.Criterion) (*solver.Result, *learn.Report, error) {
	ctx := cmd.Context()
	if r.timeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeLimit)
		defer cancel()
	}
	line := startProgress("learning", s.Options.Steps*r.runs)
	defer line.stop()
	s.Runs, s.Threads, s.Options.Progress = r.runs, r.model.Threads, line.add
	if r.output.curve != "" || r.output.report != "" {
		s.Options.Points = curvePoints(s)
	}
	return solver.Learn(ctx, s, c)
}
