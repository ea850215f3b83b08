package main

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/render"
	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
	"robustmdp/solver/rulesearch"
)

func init() { register(checkCommand) }

type checkRun struct {
	model  modelFlags
	risk   riskFlags
	output outputFlags
}

func checkCommand() *cobra.Command {
	var r checkRun
	cmd := &cobra.Command{
		Use:   "check MODEL",
		Short: "Validate a model and summarise it",
		Long: `Read all of a model, its held-out outcomes too, and say what it holds. A fault is
reported with its file, line, cause and remedy. A table needs no discount here.`,
		Example: `  robustmdp check covid
  robustmdp check table.csv --terminal recovered --format json`,
		Args: modelArgument,
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	r.risk.add(cmd)
	r.model.add(cmd)
	r.model.addHorizon(cmd, "the horizon that will be used")
	cmd.Flags().StringVar(&r.model.Rule, "rule", "", "YAML `file` of a trigger rule to check too")
	r.model.addPolicies(cmd, "to check too; may be repeated")
	unusedSeedFlag(cmd)
	r.output.add(cmd)
	return cmd
}

func (r *checkRun) run(cmd *cobra.Command, name string) error {
	r.model.HeldOut, r.model.DiscountOptional = true, true
	in, err := r.model.load(cmd, name)
	if err != nil {
		return err
	}
	if err := r.output.check(in.Files...); err != nil {
		return err
	}
	if in.Model == nil {
		if err := tryActions(cmd.Context(), in, r.model.Threads); err != nil {
			return err
		}
	}
	s := summarize(in, r.risk.criterion(in))
	return r.output.write(cmd, views{
		table: func(w io.Writer) error {
			return s.writeTable(w, view.NewSubject(study.NewCase(r.model.title(name), in)))
		},
		csv:  s.writeCSV,
		json: jsonView(s),
	})
}

// A modelSummary is what check prints. Rewards are in the user's terms.
type modelSummary struct {
	States       int      `json:"states"`
	Actions      int      `json:"actions"`
	Pairs        int      `json:"pairs"`
	Outcomes     int      `json:"outcomes"`
	TestOutcomes int      `json:"test_outcomes"`
	Transitions  int      `json:"transitions"`
	Sense        string   `json:"sense"`
	Discount     *float64 `json:"discount"` // nil if none is given
	Lambda       float64  `json:"lambda"`
	Alpha        float64  `json:"alpha"`
	Lowest       float64  `json:"lowest"` // expected reward or cost of a step
	Highest      float64  `json:"highest"`
	Terminal     []string `json:"terminal"`
	Unreachable  []string `json:"unreachable"`
	Rules        int      `json:"rules,omitempty"` // the candidates of any rule
	view.InputSummary
}

func summarize(in *modelspec.Input, c risk.Criterion) *modelSummary {
	m, own := in.Model, study.NewCase("", in)
	s := &modelSummary{
		Outcomes: own.OutcomeCount(), TestOutcomes: own.HeldOutCount(),
		Sense: own.ReturnSense().String(), Lambda: c.Lambda, Alpha: c.Alpha, Terminal: []string{}, Unreachable: []string{},
	}
	if discount := own.Problem.Discount(); !math.IsNaN(discount) {
		s.Discount = &discount
	}
	if in.Rule != nil {
		s.Rules, _ = rulesearch.CountCandidates(in.Rule) // loading has validated it
	}
	if m == nil {
		s.Actions, s.InputSummary = len(in.Epidemic.Actions), view.SummarizeInputs(in.Epidemic)
		return s
	}
	s.Actions, s.Pairs = len(m.Actions.IDs), m.NumPairs()
	low, high := math.Inf(1), math.Inf(-1)
	for w := range m.Outcomes {
		o := &m.Outcomes[w]
		s.Transitions += len(o.Next)
		low, high = min(low, slices.Min(o.Reward)), max(high, slices.Max(o.Reward))
	}
	low, high = m.Sense.Signed(low), m.Sense.Signed(high)
	s.Lowest, s.Highest = min(low, high), max(low, high)
	reachable := map[string]bool{}
	for state, reached := range m.Reachable(nil) {
		id := m.States.IDs[state]
		if reachable[id] = reachable[id] || reached; m.Terminal(state) && m.StepOf(state) == 0 && id != mdp.End {
			s.Terminal = append(s.Terminal, id)
		}
	}
	for _, id := range m.Distinct().IDs {
		if id == mdp.End {
			continue
		}
		if s.States++; !reachable[id] {
			s.Unreachable = append(s.Unreachable, id)
		}
	}
	return s
}

// tryActions runs each action once in each outcome, since a rate may go wrong only at some time.
func tryActions(ctx context.Context, in *modelspec.Input, threads int) error {
	var policies []solver.Policy
	for _, action := range in.Epidemic.Actions {
		policies = append(policies, solver.Policy{Rule: rule.Always(action)})
	}
	_, err := solver.EvaluateAll(ctx, in.Problem(), policies, solver.Options{Runs: 1, Threads: threads})
	return err
}

func (s *modelSummary) writeTable(w io.Writer, c view.Subject) error {
	m, lines := c.Model, c.DescribeProblem()
	add := lines.Addf
	if m != nil {
		add("Size", "%s of a state and an action, %s", view.Pluralize(s.Pairs, "pair"), view.Pluralize(s.Transitions, "transition"))
		title, scale := "A step", c.MarginScale()
		if c.Epidemic != nil {
			title = "A " + c.TimeUnit()
		}
		add(title, "has an expected %s from %s to %s", m.Sense.Noun(), view.FormatNumber(s.Lowest*scale), view.FormatNumber(s.Highest*scale))
		if weights := m.Weights(); slices.Min(weights) < slices.Max(weights) {
			add("Weights", "from %s to %s", view.FormatNumber(slices.Min(weights)), view.FormatNumber(slices.Max(weights)))
		}
	}
	lines = append(lines, s.Describe()...)
	if s.Rules > 0 {
		add("Rule", "%s", view.Pluralize(s.Rules, "candidate"))
	}
	if names := c.MeasureNames(); names != nil {
		add("Measures", "%s", view.FormatList(names))
	}
	if s.Outcomes > 1 {
		add("Risk", "%s", c.DescribeCriterion(risk.Criterion{Lambda: s.Lambda, Alpha: s.Alpha}))
	}
	if s.TestOutcomes > 0 {
		add("Held out", "%s", view.Pluralize(s.TestOutcomes, c.OutcomeNoun))
	}
	if len(s.Unreachable) > 0 {
		add("Unreachable", "%s: %s", view.Pluralize(len(s.Unreachable), "state"), view.FormatList(s.Unreachable))
	}
	d := new(view.Document)
	d.AddTable(nil, lines)
	d.AddText("The model is valid.")
	return render.WriteText(w, d)
}

// writeCSV gives one row, with counts in place of the lists of states.
func (s *modelSummary) writeCSV(w io.Writer) error {
	out := render.NewCSV(w, "states", "actions", "pairs", "outcomes", "test_outcomes", "transitions",
		"sense", "discount", "lambda", "alpha", "lowest", "highest", "terminal", "unreachable")
	out.Int(s.States).Int(s.Actions).Int(s.Pairs).Int(s.Outcomes).Int(s.TestOutcomes).Int(s.Transitions).Label(s.Sense)
	if s.Discount == nil {
		out.Label("")
	} else {
		out.Number(*s.Discount)
	}
	out.Number(s.Lambda, s.Alpha, s.Lowest, s.Highest).Int(len(s.Terminal)).Int(len(s.Unreachable)).End()
	return out.Close()
}
