package main

import (
	"cmp"
	"strings"

	"robustmdp/internal/fault"
)

// remedies word in flags what the library words in options.
var remedies = map[fault.Code]string{
	fault.BadSum:        "correct them, or rescale them with --normalize",
	fault.UndeclaredEnd: "correct the id or add its rows, or if it is meant to be terminal, declare it with --terminal",
	fault.WrongEnd:      "correct --terminal, or terminal in the model's files",
	fault.NeverLeft:     "if the process ends there, declare it with --terminal; if not, list its transitions with --possible, or remove the rows that enter it",
	fault.Unseen:        "list it once, with a --prior above 0, or remove it",
	fault.NoDiscount:    "give --discount, such as --discount 0.95, or use a folder whose parameters.csv has one",
	fault.UnreadWeights: "give the weights with --weights, in a file of idoutcome and weight, or remove the column",
	fault.TwoStarts:     "give one of --initial and --start",

	fault.WhichReward:     "keep one column, named reward to maximise or cost to minimise, or give a formula of the columns with --reward",
	fault.NeedsRule:       "find one with --synthesize SIGNAL, add a rule to the spec, or give one with --rule FILE, such as:\n\nthresholds: {close: [10, 100, 1000]}\nsteps:\n  - {if: I >= close, then: lockdown}\n  - {then: open}",
	fault.OtherMethod:     "use --method auto",
	fault.SeveralOutcomes: "pick one with --outcome ID or --outcome mean, or use --method auto",
	fault.OneOutcome:      "pick one with --outcome ID",
	fault.NeedsHorizon:    "give --horizon",
	fault.CannotMix:       "add --require or --method rectangular, or drop --randomized",
	fault.CannotMixSteps:  "drop --randomized or --horizon",
	fault.NeverEnds:       "lower --discount, set --horizon, or use --method auto with --outcome ID or --outcome mean",
	fault.NotFixed:        "fix each threshold with --set NAME=VALUE, or write the best rule with solve --out best.yaml",
	fault.NoFrontier:      "sweep a list such as --lambda 0:1:0.1 instead",
}

// reword puts flags in place of options, in every fault that err holds.
func reword(err error) {
	switch e := err.(type) { //nolint:errorlint // this is the walk that errors.As stops at the first match
	case *fault.Error:
		e.Remedy = cmp.Or(remedies[e.Code], e.Remedy)
		if option, key, _ := strings.Cut(e.Option, " "); option != "" {
			e.Option, e.Cause = "", strings.TrimSpace("--"+strings.ToLower(option)+" "+key)+": "+e.Cause
		}
	case interface{ Unwrap() error }:
		reword(e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			reword(inner)
		}
	}
}
