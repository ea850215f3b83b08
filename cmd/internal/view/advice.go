package view

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/formula"
	"robustmdp/solver"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// describeObservation says when a policy is applied and what it observes.
func (s Subject) describeObservation(policy solver.Policy) (sentences []string) {
	add := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	switch e := s.Epidemic; s.Problem.Kind() {
	case solver.CompiledKind:
		known := "every count is known"
		if policy.Rule != nil {
			known = "the counts it reads are known"
		}
		add("This assumes that %s and that action is instant, and it holds%s only.", known, s.audience)
	case solver.SimulatedKind:
		hold := ""
		if e.Decisions.Hold > 0 {
			hold = ", and a new action stays for at least " + s.FormatDuration(e.Decisions.Hold)
		}
		add("The rule is read every %s%s.", s.formatPeriod(e.Decisions.Every), hold)
		for _, signal := range e.Signals {
			isRead := func(name string) bool { return formula.ParseReading(name).Signal == signal.Name }
			if slices.ContainsFunc(policy.Rule.Names(), isRead) {
				add("Here “%s” %s.", Humanize(signal.Name), s.describeSignal(signal))
			}
		}
	}
	return sentences
}

// describeSignal returns a predicate that defines a signal.
func (s Subject) describeSignal(signal population.Signal) string {
	delay, window := "", "in the last "+s.formatPeriod(signal.Window)
	if signal.Delay > 0 {
		ago := s.FormatDuration(signal.Delay) + " ago"
		delay, window = ", as of "+ago, "in the "+s.FormatDuration(signal.Window)+" that ended "+ago
	}
	switch {
	case signal.Value != nil:
		return "is " + signal.Value.Text + delay
	case signal.Observation != "" && signal.Window == 0:
		return "is the latest report of " + Humanize(signal.Observation) + delay
	case signal.Observation != "":
		return "is the sum of the reported " + Humanize(signal.Observation) + " " + window
	case signal.Window == 0:
		window = "since the start" + delay
	}
	return "counts each " + Humanize(signal.Count) + " " + window
}

func formatThresholds(r *rule.Rule) string {
	var parts []string
	for _, t := range r.Thresholds {
		parts = append(parts, t.Name+" "+FormatNumber(t.Candidates[0]))
	}
	return strings.Join(parts, ", ")
}

// headline says what kind of answer follows.
func (s Solution) headline() string {
	switch {
	case s.Result.Status == solver.Infeasible:
		return "No rule meets the limits. The nearest" + s.audience
	case s.Result.Status == solver.Undecided:
		return "No rule is confirmed to meet the limits. The most promising" + s.audience
	case s.Chosen.Rule == nil:
		return "The recommended policy" + s.audience
	}
	return "The recommended rule" + s.audience
}

// addAdvice adds what to do, and what a reader should know of it.
func (s Solution) addAdvice(d *Document) {
	if staged, found := s.findStagedRule(); found {
		staged.addTable(d)
	} else if s.Chosen.Rule != nil {
		d.Add(Block{Advice: s.describeRule(s.Chosen.Rule)})
	} else {
		d.Add(Block{Advice: s.describeTable()})
	}
	s.addRequirements(d, s.Chosen.Evaluation)
	d.AddNote(slices.Concat(s.describeObservation(s.Chosen.Policy), s.listRemarks())...)
}

func (s Solution) describeTable() (advice []string) {
	m := s.Model
	if state := floats.MaxIdx(m.Initial); m.Initial[state] == 1 {
		action := formatChoice(m, s.Result.Plan, 0, state)
		advice = append(advice, fmt.Sprintf("At the start, in state %s, choose %s.", m.States.Name(state), action))
	}
	counts := s.newPolicyTable(s.Result.Policy).countActions()
	return append(advice, "Look up each later state in the policy's table. It takes "+counts+".")
}

// listRemarks says what a rule loses against a table, and which of its thresholds need attention.
func (s Solution) listRemarks() (remarks []string) {
	if s.Chosen.Rule == nil {
		return nil
	} else if s.HasStates() {
		remarks = append(remarks, describeLoss(s.Result.BestTable))
	}
	return append(remarks, s.Result.Remarks...)
}

func describeLoss(best *solver.BestTable) string {
	if best == nil {
		return "There was no time to find what the rule gives up against the best table."
	}
	name := "the best table"
	if best.Status != solver.Optimal {
		name += " found"
	}
	if best.Loss <= solver.DefaultGap*math.Abs(best.Objective) {
		return "The rule gives up nothing against " + name + "."
	}
	return fmt.Sprintf("Against %s, which gets %s, the rule is %s.",
		name, FormatNumber(best.Objective), describeGain(-best.Loss, best.Objective))
}
