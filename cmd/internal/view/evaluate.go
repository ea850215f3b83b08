package view

import (
	"math"
	"path/filepath"

	"robustmdp/cmd/internal/study"
	"robustmdp/solver"
)

// An Evaluation is the view of given policies and their figures.
type Evaluation struct {
	Subject
	*study.Evaluation
}

// NewEvaluation returns the view of evaluated policies.
func NewEvaluation(e *study.Evaluation) Evaluation { return Evaluation{NewSubject(e.Case), e} }

// Summary is the result for a terminal.
func (v Evaluation) Summary() *Document {
	d, facts, isSeveral := new(Document), v.DescribeProblem(), len(v.Scored) > 1
	for _, policy := range v.Scored {
		if facts.Addf("Policy", "%s", policy.Name); policy.Rule != nil {
			for _, sentence := range v.describeRule(policy.Rule) {
				facts.Addf("", "%s", sentence)
			}
		}
	}
	if d.AddTable(nil, facts); isSeveral || v.IsSpec() && (v.Measures != nil || !v.HasStates()) {
		v.addComparison(d, v.Scored)
	}
	for _, policy := range v.Scored {
		if isSeveral {
			d.AddHeading("Under " + policy.Name)
		}
		v.addFigures(d, policy.Evaluation)
		v.addRequirements(d, policy.Evaluation)
	}
	if v.addDifferences(d); !isSeveral && v.OutcomeCount() > 1 {
		v.addReturns(d, v.Scored[0].Evaluation)
	}
	return d
}

// Page is the result for a decision maker.
func (v Evaluation) Page() *Document {
	first := v.Scored[0]
	d := v.NewPage("How " + filepath.Base(first.Name) + " does on")
	d.Add(Block{Lead: "The policy was given, and is not claimed to be the best. The aim is to " + v.describeGoal() +
		"."})
	if first.Rule != nil {
		d.Add(Block{Advice: v.describeRule(first.Rule)})
		d.AddNote(v.describeObservation(first.Policy)...)
	}
	if v.addRequirements(d, first.Evaluation); v.IsSpec() || len(v.Scored) > 1 {
		v.addComparison(d, v.Scored)
	}
	v.addDifferences(d)
	v.addFigures(d, first.Evaluation)
	addTrajectories(d, "What may happen", v.Trajectories)
	if v.addReturnsSection(d, "it", first.Evaluation); first.Rule == nil {
		v.addPolicySection(d, first.Plan, nil)
	}
	v.AddModelSection(d)
	return d
}

// addDifferences adds a row for each policy but the first, with its paired errors if it has any.
func (v Evaluation) addDifferences(d *Document) {
	header := []string{"against " + v.Scored[0].Name, "objective"}
	if v.Scored[0].Errors != nil {
		header = append(header, "± from runs", "± from "+v.OutcomeNoun+"s")
	}
	var rows [][]any
	for _, policy := range v.Scored[1:] {
		row := []any{policy.Name, policy.Difference.Objective}
		if errors := policy.Difference.Errors; errors != nil {
			row[1] = newRoundedFormatter(findUncertainty(errors))(policy.Difference.Objective)
			row = append(row, Numeral(formatError(errors.ObjectiveError)), Numeral(formatError(errors.SamplingError)))
		}
		rows = append(rows, row)
	}
	d.AddTable(header, rows)
}

// addReturns lists the return in each outcome, or in the worst of many.
func (v Evaluation) addReturns(d *Document, e *solver.Evaluation) {
	const worstCount = 10
	returns := e.Returns
	if len(returns) > maxTextRows {
		returns = nil
		for _, w := range v.findWorstOutcomes(e.Returns, worstCount) {
			returns = append(returns, e.Returns[w])
		}
		d.AddTextf("The %d worst of the %s; --format csv gives them all.",
			len(returns), Pluralize(len(e.Returns), v.OutcomeNoun))
	}
	format := newAlignedFormatter(max(math.Abs(e.Mean), math.Abs(e.Worst), math.Abs(returns[0].Return)))
	if e.Errors != nil {
		format = newRoundedFormatter(e.ObjectiveError)
	}
	header := []string{v.OutcomeNoun, "weight", v.describeAggregate(v.ReturnSense().Noun())}
	if returns[0].Regret != nil {
		header = append(header, "regret")
	}
	rows := make([][]any, len(returns))
	for i, r := range returns {
		if rows[i] = []any{r.OutcomeID, Numeral(FormatPercent(r.Weight)), format(r.Return)}; r.Regret != nil {
			rows[i] = append(rows[i], format(*r.Regret))
		}
	}
	d.AddTable(header, rows)
}
