package view

import (
	"fmt"
	"math"

	"robustmdp/internal/round"
	"robustmdp/solver"
)

// findUncertainty returns the larger of an objective's two errors, or 0 if it has none.
func findUncertainty(errors *solver.Errors) float64 {
	if errors == nil {
		return 0
	}
	return max(zeroIfAbsent(errors.ObjectiveError), zeroIfAbsent(errors.SamplingError))
}

// zeroIfAbsent is for rounding alone: an error that one run cannot estimate is NaN, and is never shown as 0.
func zeroIfAbsent(halfWidth float64) float64 {
	if math.IsNaN(halfWidth) {
		return 0
	}
	return halfWidth
}

// newFigureFormatter keeps the digits that an evaluation's errors support, or six if it is exact.
func newFigureFormatter(e *solver.Evaluation) formatter {
	if e.Errors == nil {
		return formatExact
	}
	return newRoundedFormatter(findUncertainty(e.Errors))
}

// addFigures adds a policy's risk figures, each with its meaning, and their errors. With one outcome
// the risk figures are equal, so it adds one.
func (s Subject) addFigures(d *Document, e *solver.Evaluation) {
	criterion, objective := s.Problem.Risk, e.Objective
	if s.IsRectangular() {
		d.AddTextf("%s Its value here is %.9g. Over whole %ss, as the other methods count, the policy gets:",
			s.describeRectangular(), objective, s.OutcomeNoun)
		objective = criterion.Combine(e.Mean, e.CVaR)
	}
	format := newFigureFormatter(e)
	if e.Errors == nil {
		format = newAlignedFormatter(max(math.Abs(objective), math.Abs(e.Mean), math.Abs(e.Worst)))
	}
	expectation := "expected " + s.describeAggregate(s.quantity()) + " from the start"
	cards := []Card{{"objective", format(objective), expectation}}
	if s.IsAmbiguous() {
		cards[0].Note += ", in the " + s.nameNature() + " case"
	} else if s.OutcomeCount() > 1 {
		quantile := "where " + s.describeTail(criterion.Alpha) + " begin"
		if criterion.Alpha == 1 {
			quantile = s.describeCVaR(1)
		}
		cards = []Card{
			{"objective", format(objective), s.DescribeCriterion(criterion)},
			{"mean", format(e.Mean), "average over all " + Pluralize(s.OutcomeCount(), s.OutcomeNoun)},
			{"CVaR", format(e.CVaR), s.describeCVaR(criterion.Alpha)},
			{"VaR", format(e.VaR), quantile},
			{"worst", format(e.Worst), s.describeCVaR(1)},
		}
	}
	if e.Range != nil {
		ends := format(e.Range.Worst) + " to " + format(e.Range.Best)
		cards = append(cards, Card{"range", ends, "from the worst case to the best"})
	}
	if e.Nominal != nil {
		cards = append(cards, Card{"nominal", format(*e.Nominal), "the same with the table's own probabilities"})
	}
	for i := 0; !s.IsSpec() && i < len(s.Measures); i++ { // a spec's measures are in the comparison
		name, meaning := s.Measures[i].Name, "expected total of that column"
		if s.Problem.Average {
			meaning = "long-run average of that column"
		}
		if s.OutcomeCount() > 1 {
			meaning += ", as a mean over outcomes"
		}
		cards = append(cards, Card{name, Numeral(FormatNumber(e.Measures[name].Mean)), meaning})
	}
	d.Add(Block{Cards: cards})
	s.addTableLimits(d, e.Limits)
	d.AddText(s.describeErrors(e)...)
}

// describeErrors says how exact a simulated objective is.
func (s Subject) describeErrors(e *solver.Evaluation) (sentences []string) {
	if e.Errors == nil {
		return nil
	}
	add := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	add("The figures are from %s that played no part in any choice.", Pluralize(e.Runs, "run"))
	if math.IsNaN(e.ObjectiveError) {
		add("One run of each %s gives no estimate of their error; --runs 2 or more would.", s.OutcomeNoun)
	} else {
		add("Chance in those leaves the objective within ±%s (95%% confidence).", formatError(e.ObjectiveError))
	}
	if e.UnseenProbability > 0 {
		add("An event that none of them showed may still have a chance of %s%%.",
			FormatNumber(round.Up(100*e.UnseenProbability)))
	}
	if e.SamplingError > 0 {
		add("Having only %s leaves it within ±%s.", Pluralize(s.OutcomeCount(), s.OutcomeNoun),
			formatError(e.SamplingError))
	}
	if test := e.Test; test != nil {
		format := newFigureFormatter(test)
		add("On the held-out %ss the objective is %s, the mean %s and the CVaR %s.",
			s.OutcomeNoun, format(test.Objective), format(test.Mean), format(test.CVaR))
	}
	return sentences
}

// formatWithError formats an estimate, and beside it half its confidence interval if it has one.
func formatWithError(x, halfWidth float64) Numeral {
	if !(halfWidth > 0) {
		return Numeral(FormatRounded(x, 0))
	}
	return Numeral(FormatRounded(x, halfWidth) + " ± " + FormatRounded(halfWidth, halfWidth))
}
