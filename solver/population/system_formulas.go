package population

import (
	"math"
	"slices"

	"robustmdp/internal/formula"
)

// A scope is where a formula is evaluated.
type scope struct {
	groups []int  // nil for NoGroup
	unit   string // a compartment that stands for one person, in a rate per person
}

type nameKey struct {
	scopedName
	unit string
}

// A contactKey identifies a row of a matrix times an operand or, with no matrix, the
// operand's mean over the groups with a label.
type contactKey struct {
	operand     string
	matrix      *Matrix
	axis, index int
}

// A leafKey identifies a meaning that is an input.
type leafKey struct {
	kind        NameKind
	index, part int
}

// Compile adds a formula that is evaluated in a group, or in NoGroup. Expressions and sums
// over groups are compiled once, however often they are used. An unknown name is NaN.
func (s *System) Compile(f *formula.Formula, group int) formula.Ref {
	return s.compileNode(f.Root, scope{groups: s.Groups.list(group)})
}

func (s *System) compileNode(n *formula.Node, in scope) formula.Ref {
	switch {
	case n.Op == formula.Number || s.Program.Len() > maxValues: // NewSystem reports the limit
		return s.Program.Constant(n.Number)
	case n.Op == formula.Variable:
		return s.compileName(n.Name, in)
	case n.Op == formula.Contacts:
		return s.compileContacts(n, in.groups)
	}
	operands := make([]formula.Ref, len(n.Operands))
	for i, operand := range n.Operands {
		operands[i] = s.compileNode(operand, in)
	}
	if n.Op == formula.Modulo {
		return s.compileModulo(operands[0], operands[1])
	}
	return s.Program.Apply(n.Op, operands...)
}

// compileModulo gives x − y·floor(x/y), in which a simulator finds the jumps of floor.
func (s *System) compileModulo(x, y formula.Ref) formula.Ref {
	p := s.Program
	quotient := p.Apply(formula.Floor, p.Apply(formula.Divide, x, y))
	return p.Apply(formula.Subtract, x, p.Apply(formula.Multiply, y, quotient))
}

func (s *System) compileName(name string, in scope) formula.Ref {
	if name == in.unit {
		return s.Program.Constant(1)
	}
	key := nameKey{newScopedName(name, in.groups), in.unit}
	ref, isCompiled := s.nameRefs[key]
	if !isCompiled {
		ref = s.compileMeaning(s.Resolve(name, in.groups), in.unit)
		s.nameRefs[key] = ref
	}
	return ref
}

func (s *System) compileMeaning(meaning Meaning, unit string) formula.Ref {
	p := s.Program
	switch meaning.Kind {
	case Unknown, Reading, TimeUnder:
		if meaning.Kind != Unknown && s.CompileReading != nil {
			return s.CompileReading(meaning)
		}
		return p.Constant(math.NaN())
	case Number:
		return p.Constant(meaning.Value)
	case Time:
		return s.Time
	case WalkValue:
		return s.WalkRefs[meaning.Index]
	case People:
		terms := make([]formula.Ref, len(meaning.Cells))
		for i, cell := range meaning.Cells {
			terms[i] = s.Cells[cell]
		}
		return p.Sum(nil, terms)
	case Weekday:
		daysSinceMonday := float64(s.StartDate.Weekday() + 6) // Sunday is 0 in package time
		days := p.Apply(formula.Add, p.Apply(formula.Floor, s.Time), p.Constant(daysSinceMonday))
		return p.Apply(formula.Add, s.compileModulo(days, p.Constant(7)), p.Constant(1))
	case Expression:
		return s.compileNode(meaning.Formula.Root, scope{meaning.Groups, unit})
	case GroupSum:
		terms := make([]formula.Ref, s.Groups.Count())
		for group := range terms {
			terms[group] = s.compileGroupTerm(meaning.Formula.Root, group)
		}
		return p.Sum(nil, terms)
	case Constant:
		ref := s.compileLeaf(meaning)
		for action, f := range s.VariableFormulas[s.Constants[meaning.Index]] {
			if f != nil {
				isInForce := s.compileLeaf(Meaning{Kind: Under, Index: action})
				ref = p.Apply(formula.Choose, isInForce, s.compileNode(f.Root, scope{groups: meaning.Groups}), ref)
			}
		}
		return ref
	}
	return s.compileLeaf(meaning)
}

// compileLeaf gives the input that a meaning stands for.
func (s *System) compileLeaf(meaning Meaning) formula.Ref {
	key := leafKey{meaning.Kind, meaning.Index, meaning.Part}
	ref, isCompiled := s.leafRefs[key]
	switch {
	case isCompiled:
		return ref
	case meaning.Kind == SeriesValue:
		ref = s.addSeries(s.Series[meaning.Index].Parts[meaning.Part])
	default:
		ref = s.addInput(meaning)
	}
	s.leafRefs[key] = ref
	return ref
}

// addInput gives a constant if the meaning has one value in all outcomes under all actions.
func (s *System) addInput(meaning Meaning) formula.Ref {
	model := s.Model
	input := Input{Value: func(o *Outcome, action int) float64 { return model.Fixed(meaning, o, action) }}
	isConstant := meaning.Kind == Constant
	isVariable := isConstant && s.Variables[s.Constants[meaning.Index]]
	varies := s.options.NewOutcomes && (meaning.Kind == Size || isConstant && s.Varying[s.Constants[meaning.Index]])
	input.ByAction = varies && isVariable
	first := input.Value(&s.Outcomes[0], 0)
	for w := range s.Outcomes {
		own := input.Value(&s.Outcomes[w], 0)
		varies = varies || own != first
		for action := 1; action < len(s.Actions) && (isVariable || meaning.Kind == Under); action++ {
			input.ByAction = input.ByAction || input.Value(&s.Outcomes[w], action) != own
		}
	}
	switch {
	case input.ByAction:
		input.Ref = s.Program.Input(formula.WithLane | formula.WithAction)
	case varies:
		input.Ref = s.Program.Input(formula.WithLane)
	default:
		return s.Program.Constant(first)
	}
	s.Inputs = append(s.Inputs, input)
	return input.Ref
}

func (s *System) addSeries(segments []Segment) formula.Ref {
	var intercepts, slopes StepFunction
	for _, segment := range segments {
		intercepts.appendStep(segment.Time, segment.Intercept)
		slopes.appendStep(segment.Time, segment.Slope)
	}
	intercept := s.addStepInput(intercepts)
	if slices.Equal(slopes.Values, []float64{0}) {
		return intercept
	}
	return s.Program.Apply(formula.Add, intercept, s.Program.Apply(formula.Multiply, s.addStepInput(slopes), s.Time))
}

func (s *System) addStepInput(f StepFunction) formula.Ref {
	if len(f.Values) == 1 {
		return s.Program.Constant(f.Values[0])
	}
	ref := s.Program.Input(formula.WithSeries(len(s.Steps)))
	s.Steps = append(s.Steps, StepInput{ref, f})
	return ref
}

// compileContacts gives Σⱼ M[i][j]·xⱼ. Over an axis, i is the group's label and xⱼ the mean of label j.
func (s *System) compileContacts(call *formula.Node, groups []int) formula.Ref {
	matrix, operand := s.Groups.FindMatrix(call.Name), call.Operands[0]
	if matrix == nil || len(groups) != 1 {
		return s.Program.Constant(math.NaN())
	}
	row := groups[0]
	if matrix.Axis != NoAxis {
		row = s.Groups.Labels[row][matrix.Axis]
	}
	if _, isKnown := s.operandTexts[operand]; !isKnown {
		s.operandTexts[operand] = operand.String()
	}
	key := contactKey{s.operandTexts[operand], matrix, matrix.Axis, row}
	if ref, isCompiled := s.contactRefs[key]; isCompiled {
		return ref
	}
	weights, terms := make([]float64, len(matrix.Rows[row])), make([]formula.Ref, len(matrix.Rows[row]))
	for i, entry := range matrix.Rows[row] {
		columnKey := contactKey{key.operand, nil, matrix.Axis, entry.Column}
		term, isCompiled := s.contactRefs[columnKey]
		if !isCompiled {
			members := s.Groups.list(entry.Column)
			if matrix.Axis != NoAxis {
				members = s.Groups.Axes[matrix.Axis].Members[entry.Column]
			}
			term = s.compileMean(operand, members)
			s.contactRefs[columnKey] = term
		}
		weights[i], terms[i] = entry.Value, term
	}
	ref := s.Program.Sum(weights, terms)
	s.contactRefs[key] = ref
	return ref
}

// compileMean gives the mean of a formula over some groups, weighted by their sizes. It is 0 if all are empty.
func (s *System) compileMean(n *formula.Node, groups []int) formula.Ref {
	if len(groups) == 1 {
		return s.compileGroupTerm(n, groups[0])
	}
	p, total := s.Program, s.resolveSize(groups)
	var weights []float64
	var terms, sizes []formula.Ref
	for _, group := range groups {
		if total.Kind == Number && !s.hasVariableSizes() {
			if size := s.Groups.Sizes[group]; size > 0 {
				weights, terms = append(weights, size/total.Value), append(terms, s.compileGroupTerm(n, group))
			}
			continue
		}
		size := s.compileSize(group)
		terms, sizes = append(terms, p.Apply(formula.Multiply, s.compileGroupTerm(n, group), size)), append(sizes, size)
	}
	if sizes == nil {
		return p.Sum(weights, terms)
	}
	totalSize := p.Sum(nil, sizes)
	return s.guardEmpty(totalSize, p.Apply(formula.Divide, p.Sum(nil, terms), totalSize))
}

// compileGroupTerm gives a formula in a group, or 0 while the group is empty.
func (s *System) compileGroupTerm(n *formula.Node, group int) formula.Ref {
	size, in := s.resolveSize(s.Groups.list(group)), scope{groups: s.Groups.list(group)}
	isEmptyIn := func(o Outcome) bool { return s.Fixed(size, &o, 0) == 0 }
	switch {
	case size.Kind == Number && size.Value == 0:
		return s.Program.Constant(0)
	case size.Kind == People, size.Kind == Size && slices.ContainsFunc(s.Outcomes, isEmptyIn):
		return s.guardEmpty(s.compileSize(group), s.compileNode(n, in))
	}
	return s.compileNode(n, in)
}

// compileSize gives a group's people now, even if the spec hides the name size.
func (s *System) compileSize(group int) formula.Ref {
	return s.compileMeaning(s.resolveSize(s.Groups.list(group)), "")
}

// guardEmpty takes the size itself as the truth, since a comparison would be a switch for the simulator to resolve.
func (s *System) guardEmpty(size, value formula.Ref) formula.Ref {
	if people, isConstant := s.Program.GetConstant(size); isConstant && people > 0 {
		return value
	}
	return s.Program.Apply(formula.Choose, size, value, s.Program.Constant(0))
}
