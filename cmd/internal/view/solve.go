package view

import (
	"context"
	"fmt"
	"slices"

	"robustmdp/cmd/internal/study"
	"robustmdp/datasets"
	"robustmdp/solver"
	"robustmdp/solver/population"
)

// A Solution is the view of a solved case.
type Solution struct {
	Subject
	*study.Solution
}

// NewSolution returns the view of a solved case.
func NewSolution(s *study.Solution) Solution {
	SetRemarks(s.Result)
	return Solution{NewSubject(s.Case), s}
}

// opensWithAdvice is false for a policy table of a CSV model, which is its own summary.
func (s Solution) opensWithAdvice() bool { return s.IsSpec() || s.Chosen.Rule != nil }

// ListWarnings has what the summary would say, and a reader of CSV or JSON might miss.
func (s Solution) ListWarnings() (warnings []string) {
	if !IsComplete(s.Result) {
		warnings = append(warnings, "the policy is "+DescribeStatus(s.Result))
	}
	if s.Result.Optimised != "" {
		warnings = append(warnings, "what is optimised is "+s.Result.Optimised+"; the other columns are only totalled")
	}
	if s.Result.InformationTimedOut {
		warnings = append(warnings, informationTimedOut)
	}
	return warnings
}

const informationTimedOut = "the value of information did not fit in the time limit; raise --time-limit"

// Summary is the result for a terminal.
func (s Solution) Summary() *Document {
	d, r := new(Document), s.Result
	if r.Recommendation != nil {
		d.AddHeading(s.recommendationTitle())
		s.addRecommendation(d)
	}
	if s.opensWithAdvice() {
		d.AddHeading(s.headline())
		s.addAdvice(d)
		s.addFeatureSection(d)
	}
	if s.IsSpec() {
		if s.findSynthesis() != nil {
			d.AddHeading("What it costs")
		}
		s.addAlternatives(d)
	}
	facts := s.DescribeProblem()
	facts.Addf("Goal", "%s", s.describeGoal())
	facts.Addf("Result", "%s", DescribeStatus(r))
	if d.AddTable(nil, facts); r.Policy != nil {
		s.addPolicyTable(d, r.Policy)
	}
	s.addFigures(d, s.Chosen.Evaluation)
	if s.Neutral != nil && (s.HasStates() || !s.Neutral.SamePolicy(r)) { // else the comparison has said so
		d.AddText(s.describeCaution(r, s.Neutral))
	} else if s.Unfinished {
		d.AddText("The work ended before it found what caution costs; --lambda 0 would show it.")
	}
	if !s.IsSpec() && s.Given != nil {
		s.addAlternatives(d)
	}
	if r.Information != nil {
		s.addInformation(d)
	} else if r.InformationTimedOut {
		d.AddText(capitalize(informationTimedOut) + ".")
	}
	return d
}

// Page is the result for a decision maker. For a spec, its first printed page stands alone.
func (s Solution) Page() *Document {
	d, r := s.NewPage("The best policy for"), s.Result
	if r.Status != solver.Optimal {
		d = s.NewPage("The best policy found for")
	}
	if s.opensWithAdvice() {
		if caveat := datasets.Caveat(s.Name); slices.Contains(s.Notes, caveat) {
			d.AddNote("Note that " + caveat + ".")
		}
		if d.Title = s.headline(); r.Recommendation != nil {
			d.Title = s.recommendationTitle() + ": " + Humanize(r.Recommendation.Action)
			s.addRecommendation(d)
			s.addForecastSections(d)
			d.AddHeading(s.headline())
		}
		s.addDecisionSections(d)
		d.AddHeading("How it was chosen")
	}
	d.Add(Block{Lead: "It is chosen to " + s.describeGoal() + "."})
	d.Add(Block{Notice: &Notice{IsGood: IsComplete(r), Label: "This policy is " + DescribeStatus(r) + "."}})
	if s.addFigures(d, s.Chosen.Evaluation); !s.IsSpec() {
		if s.addInformation(d); s.Given != nil {
			s.addAlternatives(d)
		}
	}
	if s.HasStates() && (!s.IsSpec() || s.Chosen.Rule != nil) {
		s.addPolicySection(d, r.Plan, r.Policy)
	}
	s.addReturnsSection(d, "it", s.Chosen.Evaluation)
	s.addCautionSection(d)
	s.AddModelSection(d)
	return d
}

// addDecisionSections adds what to do, what it costs, what could go wrong and what is assumed.
func (s Solution) addDecisionSections(d *Document) {
	s.addAdvice(d)
	if staged, found := s.findStagedRule(); found {
		staged.addChart(d, s.Result.Recommendation)
	}
	if s.addFeatureSection(d); s.IsSpec() {
		if s.Chosen.Rule == nil {
			s.addPolicySection(d, s.Result.Plan, s.Result.Policy)
		}
		d.AddHeading("What it costs")
		s.addAlternatives(d)
		d.AddHeading("What could go wrong")
		d.Add(Block{List: s.listRisks()})
		if s.Result.Recommendation == nil { // otherwise they are the forecast
			addTrajectories(d, "", s.Trajectories)
		}
	}
	if s.addTradeOffSection(d); s.IsSpec() {
		s.addAssumptionsSection(d)
	}
}

// nameNeutral calls the policy for λ = 0 the best on average only if it is.
func nameNeutral(neutral *solver.Result) string {
	switch {
	case neutral.Method == solver.Rectangular:
		return "Without caution"
	case !IsComplete(neutral):
		return "Best found on average"
	}
	return "Best on average"
}

// addAlternatives compares the chosen policy with the one for λ = 0, those given, and each constant action.
func (s Solution) addAlternatives(d *Document) {
	policies, note := []solver.Rival{s.Chosen}, ""
	if policies[0].Name = "This policy"; s.Chosen.Rule != nil {
		policies[0].Name = "This rule"
	}
	add := func(name string, e *solver.Evaluation) {
		policies = append(policies, solver.Rival{Name: name, Evaluation: e})
	}
	switch neutral := s.Neutral; {
	case s.Unfinished:
		add("the best on average", nil)
	case neutral == nil:
	case neutral.SamePolicy(s.Result):
		note = "Judging by the mean alone gives the same choice."
	default:
		if add(nameNeutral(neutral), s.Judged); s.Chosen.Rule != nil && s.findSynthesis() == nil {
			note = nameNeutral(neutral) + " (lambda 0) has " + formatThresholds(neutral.Rule) + "."
		}
	}
	policies = append(policies, s.Given...)
	for _, constant := range s.Constant {
		if constant.Name == s.FreeAction {
			add("Do nothing ("+Humanize(constant.Name)+")", constant.Evaluation)
		} else {
			add("Always "+Humanize(constant.Name), constant.Evaluation)
		}
	}
	s.addComparison(d, policies, note)
}

func (s Solution) listRisks() (risks []string) {
	r := s.Result
	var upperEnds []string
	for _, m := range s.Measures {
		measure := s.formatMeasure(m.Kind, r.Measures[m.Name])
		if m.Kind == population.Ever {
			risks = append(risks, fmt.Sprintf("The chance of %s (%s) %s is %s.",
				Humanize(m.Name), m.Formula.Text, s.describeMeasuredSpan(r.MeasuredOver), measure.mean))
		} else if measure.high != "" {
			upperEnds = append(upperEnds, Humanize(m.Name)+" "+measure.high)
		}
	}
	if upperEnds != nil {
		risks = append(risks, "Each of these is passed in 1 run in 20: "+joinClauses(upperEnds)+".")
	}
	if format := newRoundedFormatter(findUncertainty(r.Errors)); s.OutcomeCount() > 1 {
		risks = append(risks, fmt.Sprintf("If the truth is among %s, the %s to expect is %s, and not %s.",
			s.describeTail(r.Alpha), s.appendCostUnit(s.quantity()), format(r.CVaR), format(r.Mean)))
	}
	return append(risks, "The model itself may be wrong: nothing here allows for what it leaves out.")
}

func (s Solution) addCautionSection(d *Document) {
	if s.Neutral == nil && !s.Unfinished {
		return
	}
	d.AddHeading("What caution changes")
	switch neutral := s.Neutral; {
	case s.Unfinished:
		d.addOmission(context.DeadlineExceeded)
	case !neutral.SamePolicy(s.Result):
		baseline, chosen := s.NeutralPolicy(), s.Chosen
		baseline.Name, chosen.Name = nameNeutral(neutral), "This policy"
		d.AddText(s.describeCaution(s.Result, neutral))
		s.addContrast(d, baseline, chosen)
	case IsComplete(neutral):
		d.AddText("Nothing: judging by the mean alone gives the same policy.")
	default:
		d.AddText(s.describeCaution(s.Result, neutral))
	}
}
