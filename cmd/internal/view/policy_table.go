package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

// A table of up to maxTextRows rows is shown whole. Of a longer one, only the mostVisitedRows are.
const maxTextRows, mostVisitedRows = 50, 15

const terminalLabel = "(terminal)"

// addPolicyTable adds a character map if the model is an SIR epidemic, then a policy's rows and their key.
func (s Subject) addPolicyTable(d *Document, decisions []solver.Decision) {
	t := s.newPolicyTable(decisions)
	if s.isSIR() {
		d.Add(Block{CharacterMap: t.newCharacterMap()})
	}
	t.addRows(d)
}

// addPolicySection adds a plan as a map, a timetable or a table. decisions may be nil.
func (s Subject) addPolicySection(d *Document, plan mdp.Plan, decisions []solver.Decision) {
	m := s.Model
	d.AddHeading("The policy")
	switch {
	case s.hasStateMap():
		classes := classifyByAction(m, plan, decisions)
		d.AddTextf("The choice is %s.", classes.countStates())
		d.AddFigure(Figure{{s.plotStateMap("", classes)}}, s.explainStateMap(plan)...)
	case plan.Steps != nil:
		d.AddFigure(Figure{{plotTimetable(m, plan)}}, "The action to take in each state at each step.")
	case decisions != nil:
		s.newPolicyTable(decisions).addRows(d)
	default:
		rows := make([][]any, m.NumStates())
		for state := range min(len(rows), maxPageRows) {
			rows[state] = []any{m.States.Name(state), cmp.Or(formatChoice(m, plan, 0, state), terminalLabel)}
		}
		d.AddTable([]string{"state", "action"}, rows)
	}
}

// formatChoice names what a plan does in a state at a step. It is empty if the state is terminal.
func formatChoice(m *mdp.Model, plan mdp.Plan, step, state int) string {
	var actions []string
	for pair, probability := range plan.Choices(m, step, state) {
		name := m.Actions.Name(int(m.PairAction[pair]))
		if probability < 1 {
			name += " (" + FormatPercent(probability) + ")"
		}
		actions = append(actions, name)
	}
	return strings.Join(actions, ", ")
}

type policyTable struct {
	Subject
	decisions   []solver.Decision
	firstStep   []solver.Decision // all decisions, if there is no horizon
	hasSteps    bool
	actionIndex map[string]int // by id
}

func (s Subject) newPolicyTable(decisions []solver.Decision) *policyTable {
	t := &policyTable{Subject: s, decisions: decisions, firstStep: decisions, actionIndex: map[string]int{}}
	if t.hasSteps = decisions[0].Step != nil; t.hasSteps {
		t.firstStep = decisions[:sort.Search(len(decisions), func(i int) bool { return *decisions[i].Step > 0 })]
	}
	for action, id := range s.Model.Actions.IDs {
		t.actionIndex[id] = action
	}
	return t
}

// A span is consecutive steps in which a state keeps its action. With no horizon it is one decision.
type span struct {
	*solver.Decision // at its first step
	last             *solver.Decision
	visits           float64
}

func (s span) isContinuedBy(d *solver.Decision) bool {
	return *s.last.Step+1 == *d.Step && d.ActionID == s.ActionID && slices.Equal(d.Ties, s.Ties)
}

func (t *policyTable) mergeSpans() []span {
	spans, latestSpan, stateOrder := make([]span, 0, len(t.firstStep)), map[string]int{}, map[string]int{}
	for i := range t.decisions {
		d := &t.decisions[i]
		if !t.hasSteps {
			spans = append(spans, span{d, d, d.Visits})
			continue
		}
		if index, seen := latestSpan[d.StateID]; !seen {
			stateOrder[d.StateID] = len(stateOrder)
		} else if s := &spans[index]; s.isContinuedBy(d) {
			s.last, s.visits = d, s.visits+d.Visits
			continue
		}
		latestSpan[d.StateID], spans = len(spans), append(spans, span{d, d, d.Visits})
	}
	if t.hasSteps {
		slices.SortStableFunc(spans, func(a, b span) int { return stateOrder[a.StateID] - stateOrder[b.StateID] })
	}
	return spans
}

// countActions says in how many states each action is taken.
func (t *policyTable) countActions() string {
	counts := make([]int, len(t.actionIndex))
	for i := range t.firstStep {
		if id := t.firstStep[i].ActionID; id != "" {
			counts[t.actionIndex[id]]++
		}
	}
	var parts []string
	for action, count := range counts {
		if count > 0 {
			parts = append(parts, t.actionPrefix+t.Model.Actions.Name(action)+" in "+Pluralize(count, "state"))
		}
	}
	if t.hasSteps {
		return "at first " + FormatList(parts)
	}
	return FormatList(parts)
}

func (t *policyTable) addRows(d *Document) {
	spans := t.mergeSpans()
	if len(spans) > maxTextRows {
		d.AddTextf("The policy takes %s. Here are the %d most visited of its %s; --format csv or --out policy.csv "+
			"gives them all.", t.countActions(), mostVisitedRows, Pluralize(len(spans), "row"))
		spans = selectTop(spans, mostVisitedRows, func(s span) float64 { return s.visits })
	}
	var maxValue, maxBias, maxMargin float64
	var isMixed, hasNegativeMargin, hasTies bool
	for _, s := range spans {
		if isMixed, hasTies = isMixed || s.Probability > 0, hasTies || s.Ties != nil; !math.IsInf(s.Value, 0) {
			maxValue = max(maxValue, math.Abs(s.Value))
		}
		if s.Bias != nil {
			maxBias = max(maxBias, math.Abs(*s.Bias))
		}
		if s.Margin != nil {
			maxMargin = max(maxMargin, math.Abs(*s.Margin)*t.MarginScale())
			hasNegativeMargin = hasNegativeMargin || *s.Margin < 0
		}
	}
	formatValue, formatMargin := newAlignedFormatter(maxValue), newAlignedFormatter(maxMargin)
	formatBias := newAlignedFormatter(maxBias)
	header := []string{"state", "steps", "action", "probability", "value", "bias", "visits", "margin"}
	if t.IsSpec() {
		header[1] = t.clock
	}
	isShown := []bool{true, t.hasSteps, true, isMixed, true, t.Problem.Average, true, true}
	var rows [][]any
	for i, s := range spans {
		var probability, value, bias, visits, margin any // nil is an empty cell
		if s.Probability > 0 {
			probability = Numeral(FormatPercent(s.Probability))
		}
		if !isMixed || i == 0 || spans[i-1].StateID != s.StateID { // a state's mixed actions share these
			value, visits = formatValue(s.Value), formatVisits(s.visits)
		}
		if s.Bias != nil {
			bias = formatBias(*s.Bias)
		}
		if s.Margin != nil {
			margin = formatMargin(*s.Margin * t.MarginScale())
		}
		state := cmp.Or(s.StateName, s.StateID)
		row := []any{state, formatSpan(s), t.formatDecision(s.Decision), probability, value, bias, visits, margin}
		rows = append(rows, filterColumns(row, isShown))
	}
	d.AddTable(filterColumns(header, isShown), rows)
	d.AddTable(nil, t.explainColumns(hasNegativeMargin, hasTies))
}

func (t *policyTable) explainColumns(hasNegativeMargin, hasTies bool) (key Facts) {
	from, time, asMean, onAverage := "from that state on", "time", "", ""
	if t.hasSteps {
		from = "from the row's first step on"
	}
	if t.Problem.Discount() < 1 {
		time = "discounted time"
	}
	margin := "how much better the action is than the next best"
	if t.IsSpec() {
		margin += ", per " + t.timeUnit
	}
	if len(t.Model.Outcomes) > 1 {
		asMean, onAverage = ", as a mean over "+t.OutcomeNoun+"s", " on average"
		margin += "," + onAverage
	}
	key.Addf("value", "expected %s %s%s", t.describeAggregate(t.Model.Sense.Noun()), from, asMean)
	if t.Problem.Average {
		key.Addf("bias", "expected total %s in excess of that rate, from that state on", t.Model.Sense.Noun())
	}
	key.Addf("visits", "share of the %s spent there", time)
	key.Addf("margin", "%s", margin)
	if hasNegativeMargin {
		key.Addf("", "(below 0, another action does better%s in that state)", onAverage)
	}
	if hasTies && t.Problem.Average {
		key.Addf("tie", "the other action is as good if it is taken once")
	} else if hasTies {
		key.Addf("tie", "the other action is exactly as good")
	}
	return key
}

// formatVisits formats a share of time, and distinguishes a rare visit from none.
func formatVisits(share float64) Numeral {
	if share == 0 {
		return "0"
	} else if share < 0.001 {
		return "<0.1%"
	}
	return Numeral(strconv.FormatFloat(100*share, 'f', 1, 64) + "%")
}

func formatSpan(s span) string {
	switch {
	case s.Step == nil:
		return ""
	case s.Time != nil:
		return fmt.Sprintf("%.4g to %.4g", *s.Time, *s.last.Until)
	case s.last == s.Decision:
		return strconv.Itoa(*s.Step)
	}
	return fmt.Sprintf("%d to %d", *s.Step, *s.last.Step)
}

func (t *policyTable) formatDecision(d *solver.Decision) string {
	if d.ActionID == "" {
		return terminalLabel
	}
	var names []string
	for _, id := range append([]string{d.ActionID}, d.Ties...) {
		names = append(names, t.Model.Actions.Name(t.actionIndex[id]))
	}
	if d.Ties == nil {
		return names[0]
	}
	return names[0] + " (tie: " + FormatList(names[1:]) + ")"
}
