package view

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"robustmdp/cmd/internal/study"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// A Subject is a case with the user's terms for its parts.
type Subject struct {
	study.Case
	// OutcomeNoun names one outcome. To an epidemiologist an outcome is a death, so a spec has other nouns.
	OutcomeNoun string

	timeUnit, timeUnits string    // singular and plural
	clock               string    // "step" or "time"
	actionPrefix        string    // marks an action's id as one
	audience            string    // whom a policy is for, as a suffix of a title
	origin              time.Time // the date of time 0, or zero
	startTime           float64   // of the first decision
}

// NewSubject chooses the terms for a case.
func NewSubject(c study.Case) Subject {
	s := Subject{Case: c, OutcomeNoun: "outcome", timeUnit: "step", timeUnits: "steps", clock: "step"}
	if s.actionPrefix = "action "; c.IsSpec() {
		s.OutcomeNoun, s.timeUnit, s.timeUnits = "parameter set", "unit of time", "units of time"
		s.clock, s.actionPrefix, s.audience = "time", "", " for "+FormatCount(c.Epidemic.Population)+" people"
		if c.OutcomeCount() > 1 && !c.HasDraws() {
			s.OutcomeNoun = "scenario"
		}
	}
	if !c.HasStates() {
		s.startTime = c.Epidemic.Decisions.From
	}
	if c.Epidemic.HasDates() {
		s.origin, s.timeUnit, s.timeUnits = c.Epidemic.StartDate, "day", "days"
	} else if unit := c.Units.Time; strings.HasSuffix(unit, "s") || len(unit) == 1 {
		s.timeUnit, s.timeUnits = unit, unit
	} else if unit != "" {
		s.timeUnit, s.timeUnits = unit, unit+"s"
	}
	return s
}

// TimeUnit names one unit of time, or one step.
func (s Subject) TimeUnit() string { return s.timeUnit }

// quantity names what the objective is a function of.
func (s Subject) quantity() string {
	if s.Problem.Objective == solver.Regret {
		return "regret"
	}
	return s.ReturnSense().Noun()
}

// appendCostUnit adds the unit of cost to a title, if there is one.
func (s Subject) appendCostUnit(title string) string {
	if s.Units.Cost == "" {
		return title
	}
	return title + " (" + s.Units.Cost + ")"
}

func (s Subject) totalLabel() string { return s.appendCostUnit(s.describeAggregate(s.quantity())) }

// describeAggregate names a quantity's total, or its long-run average.
func (s Subject) describeAggregate(quantity string) string {
	if s.Problem.Average {
		return "long-run " + quantity + " per " + s.timeUnit
	}
	return "total " + quantity
}

// nameTail names the figure that the objective mixes with the mean.
func (s Subject) nameTail() string {
	if s.Problem.Objective == solver.VaR {
		return "VaR"
	}
	return "CVaR"
}

// describeTailFigure describes that figure at alpha, with no article.
func (s Subject) describeTailFigure(alpha float64) string {
	if s.Problem.Objective == solver.VaR && alpha < 1 {
		return "VaR, where " + s.describeTail(alpha) + " begin"
	}
	return s.describeCVaR(alpha)
}

// selectTail returns that figure of a summary.
func (s Subject) selectTail(summary risk.Summary) float64 {
	if s.Problem.Objective == solver.VaR {
		return summary.VaR
	}
	return summary.CVaR
}

func (s Subject) nameNature() string { return string(cmp.Or(s.Problem.Nature, solver.WorstCase)) }

func (s Subject) describeDirection() string {
	if s.Sense() == mdp.Minimize {
		return "lower is better"
	}
	return "higher is better"
}

// DescribeCriterion describes a soft-robust criterion.
func (s Subject) DescribeCriterion(c risk.Criterion) string {
	switch {
	case c.Lambda == 0 || c.Alpha == 0 && s.Problem.Objective != solver.VaR:
		return "the mean over " + s.OutcomeNoun + "s"
	case c.Lambda == 1:
		return "the " + s.describeTailFigure(c.Alpha)
	}
	meanWeight, tailWeight := formatTypedPercent(1-c.Lambda), formatTypedPercent(c.Lambda)
	return fmt.Sprintf("%s mean + %s %s", meanWeight, tailWeight, s.describeTailFigure(c.Alpha))
}

// describeCVaR describes the CVaR at alpha, with no article.
func (s Subject) describeCVaR(alpha float64) string {
	if alpha == 1 {
		return "worst " + s.OutcomeNoun
	}
	return "average of " + s.describeTail(alpha)
}

// describeTail names the outcomes that the CVaR at alpha averages.
func (s Subject) describeTail(alpha float64) string {
	switch alpha {
	case 0:
		return "all " + s.OutcomeNoun + "s"
	case 1:
		return "the worst " + s.OutcomeNoun
	}
	return "the worst " + formatTypedPercent(1-alpha) + " of " + s.OutcomeNoun + "s"
}

// describeGoal says what the best policy optimises.
func (s Subject) describeGoal() string {
	switch total := s.verb() + " the expected " + s.describeAggregate(s.quantity()); {
	case s.IsAmbiguous():
		return total + " in the " + s.nameNature() + " case"
	case s.OutcomeCount() == 1:
		return total
	}
	return s.describeGoalOf(s.DescribeCriterion(s.Problem.Risk))
}

func (s Subject) describeGoalOf(criterion string) string {
	goal := s.verb() + " " + criterion
	if s.IsRectangular() {
		return goal + ", taken afresh in each state"
	} else if s.Problem.Objective == solver.Regret {
		return goal + ", of the regret: the loss against what is best in each " + s.OutcomeNoun
	}
	return goal
}

func (s Subject) verb() string {
	if s.Sense() == mdp.Minimize {
		return "minimise"
	}
	return "maximise"
}

func (s Subject) describeRectangular() string {
	return fmt.Sprintf("Rectangular is another objective than the usual one: nature chooses among the %[1]ss "+
		"afresh in each state, where usually one %[1]s holds throughout.", s.OutcomeNoun)
}

// MarginScale converts a margin to one per unit of time, which does not depend on the solver's step.
func (s Subject) MarginScale() float64 {
	if s.Model.Rate > 0 && !s.Problem.Average {
		return s.Model.Moves(1)
	}
	return 1
}

// MeasureNames lists the measures in the model's order.
func (s Subject) MeasureNames() (names []string) {
	for _, m := range s.Measures {
		names = append(names, m.Name)
	}
	return names
}

// Facts are labelled lines, which form a table with no header.
type Facts [][]any

// Addf appends a line.
func (f *Facts) Addf(label, format string, args ...any) {
	*f = append(*f, []any{label, fmt.Sprintf(format, args...)})
}

// Sentences returns each line as "label: text".
func (f Facts) Sentences() (sentences []string) {
	for _, line := range f {
		sentences = append(sentences, fmt.Sprintf("%s: %s", line...))
	}
	return sentences
}

// DescribeProblem lists the model's size, the time that counts, the start and any terminal states.
func (s Subject) DescribeProblem() (facts Facts) {
	outcomes := Pluralize(s.OutcomeCount(), s.OutcomeNoun)
	totalLabel := s.appendCostUnit(capitalize(s.ReturnSense().Noun()))
	if !s.HasStates() {
		e := s.Epidemic
		size := FormatCount(e.Population) + " people in " + Pluralize(len(e.Compartments), "compartment")
		if e.Groups.Names != nil {
			size += " and " + Pluralize(len(e.Groups.Names), "group")
		}
		facts.Addf("Model", "%s: %s, %s, %s", s.Name, size, Pluralize(len(e.Actions), "action"), outcomes)
		facts.Addf(totalLabel, "%s", s.describeSummation())
		return facts
	}
	m := s.Model
	stateCount, hasDoneRows := len(m.Distinct().IDs), false
	var terminal []string
	for state, end := m.Stage(0); state < end; state++ {
		if m.States.IDs[state] == mdp.End {
			stateCount, hasDoneRows = stateCount-1, true
		} else if m.Terminal(state) {
			terminal = append(terminal, m.States.Name(state))
		}
	}
	actions := Pluralize(len(m.Actions.IDs), "action")
	facts.Addf("Model", "%s: %s, %s, %s", s.Name, Pluralize(stateCount, "state"), actions, outcomes)
	facts.Addf(totalLabel, "%s", s.describeSummation())
	facts.Addf("Start", "%s", describeStart(m))
	if terminal != nil {
		facts.Addf("Ends", "in %s, worth 0: %s", Pluralize(len(terminal), "terminal state"), FormatList(terminal))
	}
	if hasDoneRows {
		facts.Addf("Done", "the process ends after a row that says so")
	}
	if m.Final != nil {
		facts.Addf("Final", "the state at the horizon pays its final value")
	}
	if m.L1 > 0 {
		const format = "may move each distribution by %v in the L1 norm, at each step, to the %s case"
		facts.Addf("Nature", format, m.L1, s.nameNature())
	} else if m.Ambiguous() {
		facts.Addf("Nature", "picks the %s probabilities within the intervals, at each step", s.nameNature())
	}
	for _, limit := range m.Limits {
		facts.Addf("Limit", "the %s must be %s", s.describeAggregate(limit.Measure), describeLimit(limit))
	}
	if m.Optimised != "" {
		facts.Addf("Optimised", "%s; the other columns are only totalled", m.Optimised)
	}
	return facts
}

// describeSummation says over what time, and with what discount, rewards or costs are summed.
func (s Subject) describeSummation() string {
	var horizon float64
	var discount string
	switch {
	case s.Problem.Average:
		return "per " + s.timeUnit + " in the long run, with no discount"
	case s.IsSpec():
		if horizon = s.Epidemic.Horizon; s.Epidemic.DiscountRate > 0 {
			discount = fmt.Sprintf("discounted at a rate of %s per %s", FormatNumber(s.Epidemic.DiscountRate),
				s.timeUnit)
		}
	case math.IsNaN(s.Model.Discount):
		return "no discount is given, so solve will need --discount"
	default:
		if horizon = cmp.Or(s.Model.Horizon, float64(s.Model.NumSteps())); s.Model.Discount != 1 {
			discount = fmt.Sprintf("with a discount of %v a %s", s.Model.Discount, s.timeUnit)
		}
	}
	span := "over all time"
	if horizon = cmp.Or(s.Problem.Duration, horizon); horizon > 0 {
		span = s.describeSpan("over", s.startTime, horizon)
	} else if discount == "" {
		span = "until the end"
	}
	return "summed " + span + ", " + cmp.Or(discount, "with no discount")
}

func describeStart(m *mdp.Model) string {
	maxProbability := slices.Max(m.Initial)
	startCount, isUniform := 0, true
	_, end := m.Stage(0)
	for state, p := range m.Initial[:end] {
		if p > 0 {
			startCount++
		}
		isUniform = isUniform && (p == maxProbability || p == 0 && m.Terminal(state))
	}
	switch {
	case m.Outcomes[0].Initial != nil && len(m.Outcomes) > 1:
		return "each outcome has its own"
	case startCount == 1:
		return "in state " + m.States.Name(slices.Index(m.Initial, maxProbability))
	case isUniform && startCount == end:
		return "in any state, all equally likely (uniform)"
	case isUniform:
		return "in any state that is not terminal, all equally likely (uniform)"
	}
	return "in one of " + Pluralize(startCount, "state") + ", with the probabilities given"
}

// NewPage returns a page whose title ends in the model's name, without its directories.
func (s Subject) NewPage(title string) *Document { return NewPage(title + " " + filepath.Base(s.Name)) }

// AddModelSection ends a page with what the model is and what was assumed of it.
func (s Subject) AddModelSection(d *Document) {
	d.AddHeading("The model")
	if s.OutcomeCount() > 1 {
		d.AddTextf("Each %s is one plausible version of how things work. "+
			"Nobody knows which is true, so one policy must serve for all.", s.OutcomeNoun)
	}
	facts := s.DescribeProblem()
	for _, note := range s.Notes {
		facts.Addf("Note", "%s", note)
	}
	d.Add(Block{List: facts.Sentences()})
}
