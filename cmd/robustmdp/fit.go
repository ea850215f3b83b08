package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"

	"robustmdp/cmd/internal/render"
	"robustmdp/cmd/internal/view"
	"robustmdp/modelspec"
	"robustmdp/solver/posterior"
)

func init() { register(fitCommand) }

type fitRun struct {
	log                          modelspec.LogOptions
	dir                          string
	samples, test, thin, threads int
	seed                         uint64
	output                       outputFlags
}

func fitCommand() *cobra.Command {
	r := fitRun{samples: 50, test: 100, thin: 10}
	cmd := &cobra.Command{
		Use:   "fit LOG --out DIR",
		Short: "Turn observed transitions into plausible models",
		Long: `Read a CSV log with the columns state, action, next_state and reward (or cost),
and optionally count, done and truncated; - is standard input. Write a model folder
with training and test outcomes drawn from the Dirichlet posterior, and the
posterior mean as true.csv.

An unseen next state keeps a probability, which shrinks with the observations,
unless it would be better than every next state that was seen.
With --possible or --prior 0, only those seen or listed can happen.`,
		Example: `  robustmdp fit log.csv --discount 0.95 --out model
  robustmdp fit log.csv --possible moves.csv --prior 0.5 --terminal recovered --out model`,
		Args: oneArgument("a LOG: a CSV file of observed transitions"),
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&r.dir, "out", "o", "", "`folder` to write the model to (required)")
	countFlag(cmd, &r.samples, "samples", "training outcomes to draw")
	wholeFlag(cmd, &r.test, 0, "test", "held-out outcomes to draw")
	seedFlag(cmd, &r.seed)
	r.log.Prior = posterior.DefaultPrior
	numberFlag(cmd, &r.log.Prior, "prior", "`count` added to each transition that was seen or listed")
	flags.StringVar(&r.log.Possible, "possible", "", "CSV `file` of idstatefrom, idaction, idstateto and reward that can happen, seen or not")
	flags.StringSliceVar(&r.log.Terminal, "terminal", nil, "`states` in which the process ends, with commas between")
	fractionFlag(cmd, &r.log.Discount, "discount", "discount to store with the model")
	flags.StringVar(&r.log.Initial, "initial", "", "CSV `file` of idstate and probability to start from")
	flags.StringVar(&r.log.Start, "start", "", "the one `state` to start in")
	countFlag(cmd, &r.thin, "thin", "report each state and action with fewer observations than this")
	choiceFlag(cmd, &r.output.format, "format", "how to print the report (default table)", formatTable, formatCSV, formatJSON)
	threadsFlag(cmd, &r.threads)
	return cmd
}

// A fitReport says what a log held, and where its data are thin.
type fitReport struct {
	Observations float64 `json:"observations"`
	States       int     `json:"states"`
	Actions      int     `json:"actions"`
	Transitions  int     `json:"transitions"`
	Unseen       int     `json:"unseen_transitions"`
	Varying      int     `json:"varying_rewards"`
	Samples      int     `json:"samples"`
	Test         int     `json:"test"`
	Prior        float64 `json:"prior"`
	Seed         uint64  `json:"seed"`
	posterior.Coverage
}

func (r *fitRun) run(cmd *cobra.Command, path string) error {
	if err := checkOutFolder("fit", r.dir); err != nil {
		return err
	}
	in, p, err := r.fit(cmd.Context(), path)
	if err != nil {
		return err
	}
	for _, note := range in.Notes {
		notef(cmd, "%s", note)
	}
	if r.log.Discount == nil {
		notef(cmd, "the folder states no discount, so give --discount here or when you use it")
	}
	report := fitReport{
		Observations: floats.Sum(p.Observed), States: p.Mean.NumStates(), Actions: len(p.Mean.Actions.IDs),
		Transitions: p.Transitions, Unseen: p.Unseen, Varying: p.Varying,
		Samples: r.samples, Test: r.test, Prior: r.log.Prior, Seed: r.seed, Coverage: p.Coverage(float64(r.thin)),
	}
	return r.output.write(cmd, views{
		table: textView(func() *view.Document { return r.summarize(path, report) }),
		csv:   func(w io.Writer) error { return writeShortfalls(w, slices.Concat(report.Thin, report.Untried)) },
		json:  jsonView(report),
	})
}

// fit reads the log, draws the outcomes and writes the folder.
func (r *fitRun) fit(ctx context.Context, path string) (*modelspec.Input, *posterior.Posterior, error) {
	line := startProgress("reading", 0)
	defer line.stop()
	in, p, err := modelspec.ReadLog(ctx, path, r.log)
	if err != nil {
		return nil, nil, err
	}
	if max(r.samples, r.test) > p.MaxDraws() {
		return nil, nil, usagef("with %s a table is past its limit at more than %s; lower --samples and --test",
			view.Pluralize(p.Transitions, "distinct transition"), view.Pluralize(p.MaxDraws(), "outcome"))
	}
	line.describe("drawing")
	threads := cmp.Or(r.threads, runtime.GOMAXPROCS(0))
	in.True = p.Mean
	if in.Model, err = p.Draw(ctx, posterior.Training, r.samples, r.seed, threads); err != nil {
		return nil, nil, err
	}
	if r.test > 0 {
		if in.Test, err = p.Draw(ctx, posterior.Test, r.test, r.seed, threads); err != nil {
			return nil, nil, err
		}
	}
	line.describe("writing")
	return in, p, modelspec.WriteFolder(ctx, r.dir, in)
}

func (r *fitRun) summarize(path string, report fitReport) *view.Document {
	d := new(view.Document)
	observations := fmt.Sprintf("%.15g observations", report.Observations)
	if whole := int(report.Observations); float64(whole) == report.Observations {
		observations = view.Pluralize(whole, "observation")
	}
	transitions := view.FormatCount(report.Transitions)
	if report.Unseen > 0 {
		transitions += fmt.Sprintf(", of which %s listed but never seen", view.FormatCount(report.Unseen))
	}
	d.AddTable(nil, [][]any{
		{"Log", fmt.Sprintf("%s: %s, %s, %s", path, observations, view.Pluralize(report.States, "state"), view.Pluralize(report.Actions, "action"))},
		{"Transitions", transitions},
		{"Model", fmt.Sprintf("%s: %s training and %s test outcomes, and the posterior mean", r.dir, view.FormatCount(r.samples), view.FormatCount(r.test))},
	})
	assumed := fmt.Sprintf("The prior adds %v to the count of each transition that was seen or listed, and assumes that no other can happen.", r.log.Prior)
	if r.open() {
		assumed = fmt.Sprintf("The prior adds %v to the count of each transition that was seen, and spreads %v over each action's other next states; --possible rules those out.", r.log.Prior, r.log.Prior*posterior.UnseenCounts)
	}
	if report.Varying > 0 {
		assumed += fmt.Sprintf(" Rewards vary within %s; each is taken as known, at its mean.", view.Pluralize(report.Varying, "transition"))
	}
	d.AddText(assumed)
	if len(report.Thin) == 0 {
		d.AddTextf("Every action in the model was tried at least %s in its state.", view.Pluralize(r.thin, "time"))
	} else {
		d.AddHeading("Thin data, with fewer than " + view.Pluralize(r.thin, "observation"))
		r.addShortfalls(d, report.Thin, len(report.Thin))
	}
	if report.UntriedTotal > 0 {
		d.AddHeading("Never tried, so left out of the model")
		r.addShortfalls(d, report.Untried, report.UntriedTotal)
	}
	return d
}

// open reports whether next states that were not seen may happen.
func (r *fitRun) open() bool { return r.log.Prior > 0 && r.log.Possible == "" }

func (r *fitRun) addShortfalls(d *view.Document, shortfalls []posterior.Shortfall, total int) {
	const shown = 15
	var rows [][]any
	for _, s := range shortfalls[:min(shown, len(shortfalls))] {
		rows = append(rows, []any{s.StateID, s.ActionID, s.Count, r.nextStates(s)})
	}
	d.AddTable([]string{"state", "action", "observed", "next states"}, rows)
	if total > shown {
		d.AddTextf("and %s more; --format csv lists them", view.FormatCount(total-shown))
	}
}

func (r *fitRun) nextStates(s posterior.Shortfall) string {
	switch {
	case s.NextStates == 0:
		return "none"
	case s.NextStates == 1 && !r.open():
		return "1, so taken as certain"
	case s.Count == 0:
		return fmt.Sprintf("%d, from the prior alone", s.NextStates)
	}
	return fmt.Sprint(s.NextStates)
}

func writeShortfalls(w io.Writer, shortfalls []posterior.Shortfall) error {
	out := render.NewCSV(w, "idstate", "idaction", "count", "next_states")
	for _, s := range shortfalls {
		out.Label(s.StateID, s.ActionID).Number(s.Count).Int(s.NextStates).End()
	}
	return out.Close()
}
