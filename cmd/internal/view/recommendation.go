package view

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"robustmdp/internal/formula"
	"robustmdp/solver/calibrate"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// A trigger is a value of a signal at which a rule's condition for an action changes.
type trigger struct {
	purpose string
	value   float64
}

func (s Solution) recommendationTitle() string {
	return "The level for " + s.FormatTime(s.Result.Recommendation.Time)
}

// addRecommendation adds the action to take now, why, and the chance of each action some weeks on.
func (s Solution) addRecommendation(d *Document) {
	r := s.Result.Recommendation
	action, current := Humanize(r.Action), Humanize(r.Current)
	advice := []string{"Move from " + current + " to " + action + "."}
	if r.Held {
		advice[0] = "Stay at " + action + ", which has not yet been in force for " +
			s.FormatDuration(s.Epidemic.Decisions.Hold) + "."
	} else if r.Action == r.Current {
		advice[0] = "Stay at " + action + "."
	}
	if staged, found := s.findStagedRule(); found {
		advice = append(advice, staged.explainDecision(r)...)
	} else {
		advice = append(advice, s.explainDecision(s.Chosen.Rule, r)...)
	}
	d.Add(Block{Advice: []string{joinSentences(advice...)}})
	if r.Probability < 1-roundingError {
		d.Add(Block{Notice: &Notice{Label: "The data do not settle this.", Text: fmt.Sprintf(
			"The rule reads something that was not reported, so the values above are the model's estimates. "+
				"It chooses %s with a chance of %s.", action, formatChance(r.Probability))}})
	}
	if !IsComplete(s.Result) {
		d.Add(Block{Notice: &Notice{Label: "Take care.", Text: "The rule behind this is " + DescribeStatus(s.Result) +
			"."}})
	}
	if c := s.Calibration; c != nil && c.Status != calibrate.Converged {
		text := fmt.Sprintf("Its status is “%s”, so the forecast may understate the uncertainty.", c.Status)
		d.Add(Block{Notice: &Notice{Label: "The calibration is not settled.", Text: text}})
	}
	var chances []string
	for _, action := range s.Epidemic.Actions {
		if chance := r.Outlook[action]; chance > 0 {
			chances = append(chances, Humanize(action)+" "+formatChance(chance))
		}
	}
	d.AddTextf("Under the rule, the chance of each level on %s is: %s.",
		s.FormatTime(r.OutlookTime), strings.Join(chances, ", "))
}

// addForecastSections adds the fit to the data, and the forecast under the rule.
func (s Solution) addForecastSections(d *Document) {
	if c := s.Calibration; c != nil {
		d.AddHeading("How the model fits the data, up to " + s.FormatEndTime(c.Until))
		d.AddFigure(ArrangePanels(s.PlotFit(c)), FitCaption)
	}
	addTrajectories(d, "The forecast under the rule", s.Trajectories)
}

// formatChance rounds a simulated probability to a whole percentage, but never to certainty.
func formatChance(p float64) string {
	switch percent := math.Round(100 * p); percent {
	case 0:
		return "under 1%"
	case 100:
		return "over 99%"
	default:
		return FormatNumber(percent) + "%"
	}
}

// describePosition places a reading between the nearest triggers.
func describePosition(value float64, triggers []trigger) string {
	slices.SortStableFunc(triggers, func(a, b trigger) int { return cmp.Compare(a.value, b.value) })
	next := slices.IndexFunc(append(triggers, trigger{value: math.Inf(1)}),
		func(t trigger) bool { return t.value > value })
	var parts []string
	add := func(relation string, t trigger) {
		parts = append(parts, fmt.Sprintf("%s %s, the threshold %s", relation, FormatRounded(t.value, 0), t.purpose))
	}
	if next > 0 && triggers[next-1].value == value {
		add("exactly", triggers[next-1])
	} else if next > 0 {
		add("above", triggers[next-1])
	}
	if next >= 0 && next < len(triggers) {
		add("below", triggers[next])
	}
	return "That is " + strings.Join(parts, ", and ") + "."
}

// explainDecision gives the value of each term that a rule compares with a constant, and of any other signal.
func (s Subject) explainDecision(chosen *rule.Rule, r *rule.Recommendation) (sentences []string) {
	formatter := conditionFormatter{s, chosen.Values()}
	getConstant := func(name string) float64 { // NaN for a reading
		if action, isUnder := formula.Under(name); isUnder && action == r.Current {
			return 1
		} else if isUnder {
			return 0
		} else if x, isThreshold := formatter.thresholds[name]; isThreshold {
			return x
		} else if s.Epidemic.Meaning(name, population.NoGroup).Kind == population.Constant {
			return r.Signals[name]
		}
		return math.NaN()
	}
	var labels []string
	values, triggers, unexplained := map[string]float64{}, map[string][]trigger{}, maps.Clone(r.Signals)
	for _, step := range slices.Backward(simplifySteps(chosen)) {
		for _, clause := range step.clauses {
			if needsOtherAction(clause, r.Current) {
				continue
			}
			clause.Comparisons(getConstant, func(term, _ *formula.Node, threshold float64) {
				if s.Epidemic.Meaning(term.Name, population.NoGroup).Kind == population.Time {
					return
				}
				label := formatter.formatTerm(term, false)
				if triggers[label] == nil {
					labels = append(labels, label)
				}
				triggers[label] = append(triggers[label], trigger{"for " + Humanize(step.action), threshold})
				values[label] = term.Value(func(name string) float64 {
					if delete(unexplained, name); !math.IsNaN(getConstant(name)) {
						return getConstant(name)
					}
					return r.Signals[name]
				})
			})
		}
	}
	for _, label := range labels {
		reading := fmt.Sprintf("%s is %s.", capitalize(label), FormatRounded(values[label], 0))
		sentences = append(sentences, reading, describePosition(values[label], triggers[label]))
	}
	for _, name := range slices.Sorted(maps.Keys(unexplained)) {
		if s.Epidemic.Meaning(name, population.NoGroup).Kind == population.Reading {
			sentences = append(sentences,
				capitalize(s.formatVariable(name))+" is "+FormatRounded(r.Signals[name], 0)+".")
		}
	}
	return sentences
}

// needsOtherAction reports whether a conjunction can be true only while an action other than current is in force.
func needsOtherAction(n *formula.Node, current string) bool {
	if n.Op == formula.And {
		return needsOtherAction(n.Operands[0], current) || needsOtherAction(n.Operands[1], current)
	}
	action, isUnder := formula.Under(n.Name)
	return isUnder && action != current
}

// findSituation returns the features' values at a recommendation.
func (r stagedRule) findSituation(recommendation *rule.Recommendation) rule.Situation {
	form, signals := r.form, recommendation.Signals
	at := rule.Situation{Time: recommendation.Time, Total: signals[form.FormatTotal()]}
	if form.Reads(rule.TrendFeature) {
		at.Trend = math.Log((form.Offset + max(0, signals[form.Signal])) / (form.Offset +
			max(0, signals[form.FormatLagged()])))
	}
	return at
}

// explainDecision gives the signal and its features, and the thresholds that they imply.
func (r stagedRule) explainDecision(recommendation *rule.Recommendation) []string {
	form, at := r.form, r.findSituation(recommendation)
	signal := recommendation.Signals[form.Signal]
	reading := capitalize(Humanize(form.Signal)) + " is " + FormatRounded(signal, 0)
	if form.Reads(rule.TrendFeature) {
		earlier := FormatRounded(recommendation.Signals[form.FormatLagged()], 0)
		reading += fmt.Sprintf(", %s from %s over %s", describeTrend(at.Trend), earlier, r.FormatDuration(form.Lag))
	}
	if form.Reads(rule.CumulativeFeature) {
		reading += ", with " + string(formatSignal(at.Total)) + " so far"
	}
	current := slices.IndexFunc(form.Stages, func(s rule.Stage) bool { return s.Action == recommendation.Current })
	var triggers []trigger
	for i, stage := range form.Stages {
		enter, leave := r.computeThresholds(i, at)
		if i <= current {
			triggers = append(triggers, trigger{"to keep " + Humanize(stage.Action), leave})
		} else {
			triggers = append(triggers, trigger{"to enter " + Humanize(stage.Action), enter})
		}
	}
	return []string{reading + ".", describePosition(signal, triggers)}
}
