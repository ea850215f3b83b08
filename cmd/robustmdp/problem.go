package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/study"
	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
)

const (
	lambdaUsage = "weight of the CVaR in the soft-robust objective, (1-lambda)*mean + lambda*CVaR"
	alphaUsage  = "confidence level of the CVaR, which averages the worst 1-alpha of the outcomes"
)

// riskFlags give the attitude to risk.
type riskFlags struct{ lambda, alpha *float64 }

func (f *riskFlags) add(cmd *cobra.Command) {
	const fallback = " (default the model's, or %v)"
	fractionFlag(cmd, &f.lambda, "lambda", fmt.Sprintf(lambdaUsage+fallback, risk.Default.Lambda))
	fractionFlag(cmd, &f.alpha, "alpha", fmt.Sprintf(alphaUsage+fallback, risk.Default.Alpha))
}

// criterion is the model's own attitude, with the flags laid over it.
func (f *riskFlags) criterion(in *modelspec.Input) risk.Criterion {
	c := in.Risk
	if f.lambda != nil {
		c.Lambda = *f.lambda
	}
	if f.alpha != nil {
		c.Alpha = *f.alpha
	}
	return c
}

// addHorizon adds --horizon: steps for a table, and units of time for a spec.
func (f *modelFlags) addHorizon(cmd *cobra.Command, usage string) {
	cmd.Flags().Var(&checkedValue{kind: "length", set: func(text string) error {
		return parseEndTime(text, &f.Horizon, &f.HorizonDate)
	}}, "horizon", usage+": steps for a table; units of time, or the last date, for a spec")
}

// addPolicies adds --policy, which may be repeated.
func (f *modelFlags) addPolicies(cmd *cobra.Command, usage string) {
	cmd.Flags().StringArrayVar(&f.Policies, "policy", nil,
		"CSV `file` of a policy, YAML file of a rule, or an action, "+usage)
}

// selectPolicies returns the policies of --policy or, with none, the spec's own rule.
func selectPolicies(cmd *cobra.Command, in *modelspec.Input) ([]solver.Policy, error) {
	switch {
	case in.Policies != nil:
		return in.Policies, nil
	case in.Rule != nil:
		return []solver.Policy{{Name: "the rule", Rule: in.Rule}}, in.Rule.Fixed()
	case in.Model == nil:
		return nil, usagef("%s needs --policy RULE.yaml, as the spec has no rule of its own", cmd.Name())
	}
	return nil, usagef("%s needs --policy FILE; 'robustmdp solve MODEL --out policy.csv' writes one", cmd.Name())
}

// problemFlags say what a policy should achieve beside the attitude to risk, and how to simulate.
type problemFlags struct {
	solver.Options
	objective solver.Objective
	nature    solver.Nature
}

func (f *problemFlags) add(cmd *cobra.Command, model *modelFlags, horizonUsage string) {
	f.objective, f.nature = solver.Static, solver.WorstCase
	model.addHorizon(cmd, horizonUsage)
	model.addCalibration(cmd)
	choiceFlag(cmd, &f.objective, "objective",
		"what the mean and the CVaR are of; var mixes the mean return with the VaR instead", solver.Objectives()...)
	choiceFlag(cmd, &f.nature, "nature", "the case to take within intervals or --l1", solver.WorstCase, solver.BestCase)
	cmd.Flags().BoolVar(&model.isAverage, "average", false,
		"take the long-run reward per step, or per unit of time, in place of the discounted total")
	model.addLimits(cmd)
	cmd.Flags().StringVar(&model.Rule, "rule", "",
		"YAML `file` of a trigger rule with candidates for its thresholds, in place of the spec's")
	countFlag(cmd, &f.Runs, "runs", "runs of each outcome behind simulated figures (default as many as they need)")
	seedFlag(cmd, &f.Seed)
}

// newRequest poses the problem that the flags state, for the outputs that were requested.
func (f *problemFlags) newRequest(cmd *cobra.Command, c study.Case, model *modelFlags, o *outputFlags) study.Request {
	if isExact := c.HasStates() && (!c.IsSpec() || c.Measures == nil); isExact {
		for _, name := range []string{"seed", "runs"} {
			if cmd.Flags().Changed(name) {
				noteUnused(cmd, name)
			}
		}
	}
	c.Problem.Objective, c.Problem.Duration, f.Threads = f.objective, model.Horizon, model.Threads
	c.Problem.Nature, c.Problem.Average, c.Problem.Limits = f.nature, model.isAverage, model.limits
	return study.Request{Case: c, Options: f.Options, Detail: o.detail(),
		HasTimeLimit: cmd.Flags().Changed("time-limit")}
}

// solverFlags say how to solve.
type solverFlags struct {
	problemFlags
	signal           string
	levels, features []string
}

func (f *solverFlags) add(cmd *cobra.Command, model *modelFlags) {
	f.Method, f.TimeLimit = solver.Auto, solver.DefaultTimeLimit
	choiceFlag(cmd, &f.Method, "method", "how to solve", solver.Methods()...)
	cmd.Flags().BoolVar(&f.Randomized, "randomized", false, "mix actions, with --require or --method rectangular")
	f.problemFlags.add(cmd, model, "plan for this long, with a policy for each step")
	cmd.Flags().Var(&checkedValue{"number", "1e-6", func(text string) error {
		if f.Gap = parseNumber(text); !(f.Gap >= 0) {
			return errors.New("it must be a number of at least 0, such as 1e-6")
		}
		f.Gap = max(f.Gap, solver.LeastGap) // to the solver, 0 means the default
		return nil
	}}, "gap", "relative distance to the bound that counts as proven")
	durationFlag(cmd, &f.TimeLimit, "time-limit", "stop a solve after this long, with the best policy so far")
	cmd.Flags().StringVar(&f.signal, "synthesize", "", "find a rule's form as well as its thresholds, on this `signal`")
	cmd.Flags().StringSliceVar(&f.levels, "levels", nil,
		"the `actions` of a synthesised rule, from the mildest to the strictest (default the rule's, or all)")
	cmd.Flags().StringSliceVar(&f.features, "features", nil,
		"what a synthesised rule may read, a `list` of level, trend, cumulative and calendar (default level,trend)")
}

// check refuses the flags of a synthesis that was not requested.
func (f *solverFlags) check() error {
	if f.signal == "" && (f.levels != nil || f.features != nil) {
		return usagef("--levels and --features describe a synthesised rule; add --synthesize SIGNAL")
	}
	return nil
}

// newRequest adds any synthesis to the problem.
func (f *solverFlags) newRequest(cmd *cobra.Command, c study.Case, model *modelFlags, o *outputFlags) study.Request {
	if f.signal != "" {
		c.Problem.Synthesis = &solver.SynthesisOptions{Signal: f.signal, Levels: f.levels}
		for _, feature := range f.features {
			c.Problem.Synthesis.Features = append(c.Problem.Synthesis.Features, rule.Feature(strings.TrimSpace(feature)))
		}
	}
	return f.problemFlags.newRequest(cmd, c, model, o)
}
