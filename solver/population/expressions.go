package population

import (
	"slices"

	"robustmdp/internal/formula"
)

// A scopedName identifies a name in some groups. Lists of groups are compared by address.
type scopedName struct {
	name       string
	firstGroup *int
	groupCount int
}

// newScopedName drops the groups from a name that has the same meaning in all of them.
func newScopedName(name string, groups []int) scopedName {
	last := name[len(name)-1]
	if base, _ := formula.SplitName(name); len(groups) == 0 || base != name || last == ')' || name == PopulationName {
		return scopedName{name: name}
	}
	return scopedName{name, &groups[0], len(groups)}
}

// A Use is a name in a formula, or in an expression, sum or action's variable that the formula reads.
type Use struct {
	Name    string
	Meaning Meaning
	Within  *formula.Formula // that contains the name
	// Contacts is set instead of Name for a call of contacts, and InGroup says whether it is in one group.
	Contacts *formula.Node
	InGroup  bool
}

// VisitUses calls visit once for each name that a formula reads in any of some groups, directly
// or not, and for each call of contacts. With no groups the formula is evaluated in NoGroup.
func (m *Model) VisitUses(f *formula.Formula, groups []int, visit func(Use)) {
	v := m.newUseVisitor(visit)
	if len(groups) == 0 {
		v.visitNode(f, f.Root, nil)
	}
	for _, group := range groups {
		v.visitNode(f, f.Root, m.Groups.list(group))
	}
}

// VisitUsesIn is VisitUses for a formula that is evaluated in some groups together, as by [Model.Resolve].
func (m *Model) VisitUsesIn(f *formula.Formula, groups []int, visit func(Use)) {
	m.newUseVisitor(visit).visitNode(f, f.Root, groups)
}

func (m *Model) newUseVisitor(visit func(Use)) *useVisitor {
	return &useVisitor{m, visit, map[scopedName]bool{}, map[*formula.Node]bool{}}
}

type useVisitor struct {
	*Model
	visit           func(Use)
	visitedNames    map[scopedName]bool
	visitedOperands map[*formula.Node]bool
}

func (v *useVisitor) visitNode(within *formula.Formula, n *formula.Node, groups []int) {
	switch n.Op {
	case formula.Variable:
		v.visitName(within, n.Name, groups)
	case formula.Contacts:
		v.visit(Use{Within: within, Contacts: n, InGroup: len(groups) == 1})
		v.visitInEachGroup(within, n.Operands[0])
	default:
		for _, operand := range n.Operands {
			v.visitNode(within, operand, groups)
		}
	}
}

func (v *useVisitor) visitInEachGroup(within *formula.Formula, operand *formula.Node) {
	if !v.visitedOperands[operand] {
		v.visitedOperands[operand] = true
		for group := range v.Groups.Count() {
			v.visitNode(within, operand, v.Groups.list(group))
		}
	}
}

func (v *useVisitor) visitName(within *formula.Formula, name string, groups []int) {
	key := newScopedName(name, groups)
	if v.visitedNames[key] {
		return
	}
	v.visitedNames[key] = true
	meaning := v.Resolve(name, groups)
	v.visit(Use{Name: name, Meaning: meaning, Within: within})
	switch meaning.Kind {
	case Expression:
		v.visitNode(meaning.Formula, meaning.Formula.Root, meaning.Groups)
	case GroupSum:
		v.visitInEachGroup(within, meaning.Formula.Root)
	case Constant:
		for _, f := range v.VariableFormulas[v.Constants[meaning.Index]] {
			if f != nil {
				v.visitNode(f, f.Root, meaning.Groups)
			}
		}
	}
}

// An Evaluator evaluates formulas that do not use contacts. It computes each name once in each scope.
type Evaluator struct {
	model    *Model
	readLeaf func(name string, leaf Meaning) float64
	values   map[scopedName]float64
}

// NewEvaluator takes the values of the names that are no Expression or GroupSum from readLeaf.
func (m *Model) NewEvaluator(readLeaf func(name string, leaf Meaning) float64) *Evaluator {
	return &Evaluator{m, readLeaf, map[scopedName]float64{}}
}

// Evaluate gives the value of one Expression or GroupSum, as by an [Evaluator].
func (m *Model) Evaluate(meaning Meaning, readLeaf func(name string, leaf Meaning) float64) float64 {
	return m.NewEvaluator(readLeaf).evaluateMeaning("", meaning)
}

// EvaluateName gives the value of a name in some groups together, or in none for nil.
func (e *Evaluator) EvaluateName(name string, groups []int) float64 {
	key := newScopedName(name, groups)
	value, isKnown := e.values[key]
	if !isKnown {
		value = e.evaluateMeaning(name, e.model.Resolve(name, groups))
		e.values[key] = value
	}
	return value
}

func (e *Evaluator) evaluateMeaning(name string, meaning Meaning) (total float64) {
	evaluateIn := func(groups []int) float64 {
		return meaning.Formula.Value(func(name string) float64 { return e.EvaluateName(name, groups) })
	}
	switch groups := &e.model.Groups; meaning.Kind {
	case Expression:
		return evaluateIn(meaning.Groups)
	case GroupSum:
		for group := range groups.Count() {
			if groups.Sizes == nil || groups.Sizes[group] > 0 {
				total += evaluateIn(groups.list(group))
			}
		}
		return total
	}
	return e.readLeaf(name, meaning)
}

// A degree says how a formula depends on the people in one compartment.
type degree int

const (
	independent degree = iota
	proportional
	zero // both independent and proportional
	nonlinear
)

// IsProportional reports whether a rate has the form of a compartment times a factor that does not name it.
func (m *Model) IsProportional(rate *formula.Formula, compartment int) bool {
	degrees := map[string]degree{}
	var findDegree func(n *formula.Node) degree
	findNameDegree := func(name string) degree {
		base, labels := formula.SplitName(name)
		result := independent
		if operand, isSum := formula.ParseSum(name); isSum && !findDegree(operand.Root).isIndependent() {
			return nonlinear
		} else if base == m.Compartments[compartment] {
			result = proportional
		} else if expression := m.Expressions[base]; expression != nil {
			result = findDegree(expression.Root)
		}
		if labels != nil && result == proportional {
			return nonlinear
		}
		return result
	}
	findDegree = func(n *formula.Node) degree {
		switch {
		case n.Op == formula.Number && n.Number == 0:
			return zero
		case n.Op == formula.Variable:
			if _, isKnown := degrees[n.Name]; !isKnown {
				degrees[n.Name] = findNameDegree(n.Name)
			}
			return degrees[n.Name]
		}
		operands := make([]degree, len(n.Operands))
		for i, operand := range n.Operands {
			operands[i] = findDegree(operand)
		}
		return combineDegrees(n.Op, operands)
	}
	return findDegree(rate.Root).isProportional()
}

func (d degree) isIndependent() bool  { return d == independent || d == zero }
func (d degree) isProportional() bool { return d == proportional || d == zero }

func combineDegrees(op formula.Op, x []degree) degree {
	if !slices.ContainsFunc(x, func(d degree) bool { return !d.isIndependent() }) {
		if op == formula.Multiply && slices.Contains(x, zero) {
			return zero
		}
		return independent
	}
	var isProportional bool
	switch op {
	case formula.Add, formula.Subtract, formula.Min, formula.Max:
		isProportional = x[0].isProportional() && x[1].isProportional()
	case formula.Multiply:
		isProportional = x[0].isProportional() && x[1].isIndependent() || x[0].isIndependent() && x[1].isProportional()
	case formula.Divide:
		isProportional = x[0].isProportional() && x[1].isIndependent()
	case formula.Choose:
		isProportional = x[0].isIndependent() && x[1].isProportional() && x[2].isProportional()
	}
	if isProportional {
		return proportional
	}
	return nonlinear
}
