package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/modelspec"
)

func init() { register(solveCommand) }

type solveRun struct {
	model  modelFlags
	risk   riskFlags
	solver solverFlags
	output outputFlags
}

func solveCommand() *cobra.Command {
	var r solveRun
	cmd := &cobra.Command{
		Use:   "solve MODEL",
		Short: "Find the best policy, and prove it",
		Long: `Find the one policy with the best soft-robust objective: a mix of the mean over
outcomes and their CVaR, the average of the worst of them. The time limit and
Ctrl-C both give the best policy so far, with a bound on how much better any
could be.

With a trigger rule, find its best thresholds; --out best.yaml writes the rule
with them fixed. A spec with decisions is simulated, at any population, and
--synthesize finds the form of its rule too.`,
		Example: `  robustmdp solve covid
  robustmdp solve city
  robustmdp solve city --synthesize weekly_admissions --features level,trend,cumulative
  robustmdp solve outcomes.csv --discount 0.95 --lambda 0.8 --alpha 0.9 --out policy.csv
  robustmdp solve sir --set population=20 --report sir.html`,
		Args: modelArgument,
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	r.risk.add(cmd)
	r.model.add(cmd)
	r.solver.add(cmd, &r.model)
	r.model.addPolicies(cmd, "to start from and to compare with; may be repeated")
	cmd.Flags().BoolVar(&r.solver.Information, "value-of-information", false,
		"add what knowing the outcome would be worth, and which parameters matter")
	r.output.add(cmd)
	r.output.addReport(cmd)
	return cmd
}

func (r *solveRun) run(cmd *cobra.Command, name string) error {
	if r.output.format == "" && modelspec.IsSpec(r.output.out) {
		r.output.format = formatRule
	}
	if err := cmp.Or(r.solver.check(), r.output.check()); err != nil {
		return err
	}
	in, err := r.model.load(cmd, name)
	if err != nil {
		return err
	}
	if err := r.output.check(in.Files...); err != nil {
		return err
	}
	if r.output.format == formatRule && in.Rule == nil && r.solver.signal == "" {
		return usagef("--out %s would hold a rule, and there is none; give --rule FILE, or end the name in .csv",
			r.output.out)
	}
	request := r.solver.newRequest(cmd, study.NewCase(r.model.title(name), in), &r.model, &r.output)
	request.Problem.Risk, request.Options.Starts = r.risk.criterion(in), in.Policies
	line := startProgress("solving", 0)
	request.OnPhase, request.Options.Progress = line.describe, func(objective, bound float64) {
		line.describe(fmt.Sprintf("solving: best %s, bound %s", view.FormatNumber(objective), view.FormatNumber(bound)))
	}
	solution, err := study.Solve(cmd.Context(), request)
	if line.stop(); err != nil {
		return err
	}
	v := view.NewSolution(solution)
	if !r.output.onScreen() {
		for _, warning := range v.ListWarnings() {
			notef(cmd, "%s", warning)
		}
	}
	return r.output.write(cmd, views{
		table: textView(v.Summary), report: pageView(v.Page),
		csv: recordsView(v.Records), json: objectView(v.Object(r.model.loading)),
		rule: func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "# status: %s\n", solution.Result.Status)
			return cmp.Or(err, modelspec.WriteRule(w, solution.Chosen.Rule))
		},
	})
}
