package view

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// describeRule returns one sentence for each step of a rule whose thresholds are fixed. It omits clauses
// and steps that never change the action.
func (s Subject) describeRule(r *rule.Rule) []string {
	formatter := conditionFormatter{s, r.Values()}
	var sentences []string
	for i, step := range simplifySteps(r) {
		var clauses []string
		for _, clause := range step.clauses {
			clauses = append(clauses, formatter.formatCondition(clause, formula.Or))
		}
		opening, condition := "Otherwise choose", ""
		if clauses != nil {
			condition = " when " + strings.Join(clauses, ", or when ")
		}
		if i == 0 && clauses == nil {
			opening = "Always choose"
		} else if i == 0 {
			opening = "Choose"
		}
		sentences = append(sentences, fmt.Sprintf("%s %s%s.", opening, s.formatAction(step.action), condition))
	}
	return sentences
}

// A disjunction is a step that applies if any of its clauses is true, or if it has none.
type disjunction struct {
	clauses []*formula.Node
	action  string
}

// An assignment gives a value to each variable of a rule.
type assignment = map[string]float64

func splitClauses(n *formula.Node) []*formula.Node {
	if n.Op == formula.Or {
		return append(splitClauses(n.Operands[0]), splitClauses(n.Operands[1])...)
	}
	return []*formula.Node{n}
}

func selectAction(steps []disjunction, values assignment) string {
	isTrue := func(clause *formula.Node) bool {
		return clause.Value(func(name string) float64 { return values[name] }) == 1
	}
	applies := func(step disjunction) bool { return step.clauses == nil || slices.ContainsFunc(step.clauses, isTrue) }
	return steps[slices.IndexFunc(steps, applies)].action
}

// simplifySteps removes, last first, each clause whose removal changes the action for no assignment.
func simplifySteps(r *rule.Rule) []disjunction {
	steps := make([]disjunction, len(r.Steps))
	for i, step := range r.Steps {
		if steps[i].action = step.Then; step.If != nil {
			steps[i].clauses = splitClauses(step.If.Root)
		}
	}
	assignments := enumerateAssignments(r)
	for i := len(steps) - 2; i >= 0 && assignments != nil; i-- {
		for k := range slices.Backward(steps[i].clauses) {
			reduced := slices.Clone(steps)
			reduced[i].clauses = slices.Delete(slices.Clone(steps[i].clauses), k, k+1)
			if len(reduced[i].clauses) == 0 {
				reduced = slices.Delete(reduced, i, i+1)
			}
			differs := func(a assignment) bool { return selectAction(reduced, a) != selectAction(steps, a) }
			if !slices.ContainsFunc(assignments, differs) {
				steps = reduced
			}
		}
	}
	return steps
}

// enumerateAssignments returns one assignment for each equivalence class of the rule's conditions.
// It returns nil if a condition is not a comparison with a constant, or past maxAssignments.
func enumerateAssignments(r *rule.Rule) []assignment {
	const maxAssignments = 100_000
	levels, complete := r.Levels(nil)
	if !complete {
		return nil
	}
	const currentAction = "" // the key of the under(ACTION) variables, of which at most one is 1
	domains := map[string][]assignment{currentAction: {{}}}
	for _, level := range levels {
		below, above := math.Nextafter(level.Value, math.Inf(-1)), math.Nextafter(level.Value, math.Inf(1))
		for _, x := range []float64{below, level.Value, above} {
			domains[level.Observed] = append(domains[level.Observed], assignment{level.Observed: x})
		}
	}
	for _, name := range r.Names() {
		if _, isUnder := formula.Under(name); isUnder {
			domains[currentAction] = append(domains[currentAction], assignment{name: 1})
		}
	}
	assignments := []assignment{r.Values()}
	for _, domain := range domains {
		if len(assignments)*len(domain) > maxAssignments {
			return nil
		}
		var product []assignment
		for _, partial := range assignments {
			for _, value := range domain {
				extended := maps.Clone(partial)
				maps.Copy(extended, value)
				product = append(product, extended)
			}
		}
		assignments = product
	}
	return assignments
}

func (s Subject) formatAction(id string) string {
	if s.IsSpec() {
		return Humanize(id)
	} else if action := slices.Index(s.Model.Actions.IDs, id); action >= 0 {
		return s.Model.Actions.Name(action)
	}
	return id
}

// formatVariable labels something that a rule reads.
func (s Subject) formatVariable(name string) string {
	if !s.IsSpec() {
		if name == rule.StateName && s.Units.State != "" {
			return "the state (" + s.Units.State + ")"
		}
		return name
	}
	switch meaning := s.Epidemic.Meaning(name, population.NoGroup); meaning.Kind {
	case population.TimeUnder:
		return "the time since the last change"
	case population.Reading:
		label := Humanize(s.Epidemic.Signals[meaning.Index].Name)
		if meaning.Cumulative {
			label = "the running total of " + label
		}
		if meaning.Lag > 0 {
			label += " " + s.FormatDuration(meaning.Lag) + " earlier"
		}
		return label
	}
	return Humanize(name)
}

type conditionFormatter struct {
	Subject
	thresholds map[string]float64
}

// evaluateConstant returns the value of a term, and whether it reads nothing but thresholds and dates.
func (f conditionFormatter) evaluateConstant(n *formula.Node) (value float64, isConstant bool) {
	isConstant = true
	value = n.Value(func(name string) float64 {
		if date, isDate := formula.ParseDate(name); isDate {
			return f.Epidemic.TimeOf(date)
		}
		x, isThreshold := f.thresholds[name]
		isConstant = isConstant && isThreshold
		return x
	})
	return value, isConstant
}

var datePhrases = map[formula.Op]string{
	formula.Less: "before", formula.AtMost: "on or before", formula.Greater: "after", formula.AtLeast: "on or after",
}

var comparisonPhrases = map[formula.Op]string{
	formula.Less: "is below", formula.AtMost: "is at most",
	formula.Greater: "is above", formula.AtLeast: "is at least",
	formula.Equal: "is", formula.Unequal: "is not",
}

// formatCondition formats a condition that is an operand of the operation parent.
func (f conditionFormatter) formatCondition(n *formula.Node, parent formula.Op) string {
	if action, isUnder := formula.Under(n.Name); isUnder {
		return f.formatAction(action) + " is in force"
	}
	left := n.Operands[0]
	switch action, isUnder := formula.Under(left.Name); {
	case n.Op == formula.Not && isUnder:
		return f.formatAction(action) + " is not in force"
	case n.Op == formula.Not:
		return "it is not so that (" + f.formatCondition(left, formula.Or) + ")"
	case n.Op == formula.And || n.Op == formula.Or:
		text := f.formatCondition(left, n.Op) + " " + n.Op.String() + " " + f.formatCondition(n.Operands[1], n.Op)
		if n.Op == formula.Or && parent == formula.And {
			return "(" + text + ")"
		}
		return text
	}
	if f.hasDates() && left.Op == formula.Variable && datePhrases[n.Op] != "" {
		t, isConstant := f.evaluateConstant(n.Operands[1])
		if isConstant && t == math.Trunc(t) &&
			f.Epidemic.Meaning(left.Name, population.NoGroup).Kind == population.Time {
			return "the date is " + datePhrases[n.Op] + " " + f.FormatTime(t)
		}
	}
	return f.formatTerm(left, false) + " " + comparisonPhrases[n.Op] + " " + f.formatTerm(n.Operands[1], false)
}

func (f conditionFormatter) formatTerm(n *formula.Node, nested bool) string {
	value, isConstant := f.evaluateConstant(n)
	var operands []string
	for _, operand := range n.Operands {
		operands = append(operands, f.formatTerm(operand, true))
	}
	switch operator := n.Op.String(); {
	case isConstant:
		return formatThreshold(value)
	case n.Op == formula.Variable:
		return f.formatVariable(n.Name)
	case n.Op == formula.Choose:
		return fmt.Sprintf("(%s if %s, else %s)", operands[1], f.formatCondition(n.Operands[0], formula.Or),
			operands[2])
	case operator[0] >= 'a' && n.Op != formula.And && n.Op != formula.Or: // a function
		return operator + "(" + strings.Join(operands, ", ") + ")"
	case nested:
		return "(" + strings.Join(operands, " "+operator+" ") + ")"
	default:
		return strings.Join(operands, " "+operator+" ")
	}
}

// formatThreshold keeps every digit that a user may have typed, and drops the rounding error of a range.
func formatThreshold(x float64) string {
	const typedDigits = 12
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', typedDigits, 64), 64)
	return strconv.FormatFloat(x, 'f', -1, 64)
}
