package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
)

func init() { register(evaluateCommand) }

type evaluateRun struct {
	model   modelFlags
	risk    riskFlags
	problem problemFlags
	output  outputFlags
}

func evaluateCommand() *cobra.Command {
	var r evaluateRun
	cmd := &cobra.Command{
		Use:   "evaluate MODEL --policy FILE",
		Short: "Score a given policy in each outcome",
		Long: `Give a policy's return in each outcome, and its mean, CVaR and VaR. The policy
is a CSV file with the columns idstate and idaction, or a rule, as solve --out
writes them. With no --policy it is the spec's own rule, if all its thresholds
are fixed.`,
		Example: `  robustmdp solve sir-uncertain --out policy.csv
  robustmdp evaluate sir-uncertain --policy policy.csv --test`,
		Args: modelArgument,
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	r.model.addPolicies(cmd, "to score; repeat it to compare several with the first")
	cmd.Flags().BoolVar(&r.model.HeldOut, "test", false, "use the held-out outcomes")
	r.risk.add(cmd)
	r.model.add(cmd)
	r.problem.add(cmd, &r.model, "follow the policy for this long")
	r.output.add(cmd)
	r.output.addReport(cmd)
	return cmd
}

func (r *evaluateRun) run(cmd *cobra.Command, name string) error {
	in, err := r.model.loadChosen(cmd, name)
	if err != nil {
		return err
	}
	policies, err := selectPolicies(cmd, in)
	if err := cmp.Or(err, r.output.check(in.Files...)); err != nil {
		return err
	}
	request := r.problem.newRequest(cmd, study.NewCase(r.model.chosenTitle(name, in), in), &r.model, &r.output)
	line := startProgress("evaluating", 0)
	request.Problem.Risk, request.OnPhase = r.risk.criterion(in), line.describe
	evaluation, err := study.Evaluate(cmd.Context(), request, policies)
	if line.stop(); err != nil {
		return err
	}
	v := view.NewEvaluation(evaluation)
	return r.output.write(cmd, views{
		table: textView(v.Summary), report: pageView(v.Page), csv: recordsView(v.Records), json: objectView(v.Object()),
	})
}
