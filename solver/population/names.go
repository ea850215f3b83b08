package population

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
)

// The names that formulas have without defining them. A spec's own names hide all but N.
const (
	PopulationName = "N"
	TimeName       = "t"
	PiName         = "pi"
	SizeName       = "size" // of the group, in a rate
	WeekdayName    = "weekday"
	TimeUnderName  = "time_under"
	AllGroups      = "all"
)

// A Meaning is what a name in a formula stands for.
type Meaning struct {
	Kind  NameKind
	Index int   // of the constant, action, signal, group, series or walk; for People, the compartment or NoCell
	Cells []int // of People, to add up
	Value float64

	Lag        float64 // of a Reading
	Cumulative bool
	Part       int              // of a series
	Formula    *formula.Formula // of an Expression or a GroupSum
	Groups     []int            // in which a Formula, or that of an action's variable, is evaluated; nil for none
}

// A NameKind is one of the things that a name can stand for.
type NameKind int

// The kinds of name.
const (
	Unknown NameKind = iota
	People
	Constant
	Number
	Time
	Under
	Size    // of a group, which the outcome fixes
	Reading // of a signal
	TimeUnder
	Weekday
	SeriesValue
	WalkValue
	Expression
	GroupSum
)

// Meaning resolves a name, for a formula that is evaluated in a group or in NoGroup.
func (m *Model) Meaning(name string, group int) Meaning { return m.Resolve(name, m.Groups.list(group)) }

// Resolve is [Model.Meaning] for some groups together, where nil is NoGroup. People are their
// total, and any other name must have the same meaning in each of them.
func (m *Model) Resolve(name string, groups []int) Meaning {
	base, labels := formula.SplitName(name)
	isTotal := len(labels) == 1 && labels[0] == AllGroups
	if isTotal {
		groups = nil
	} else if labels != nil {
		if groups = m.Groups.Select(labels...); len(groups) == 0 {
			return Meaning{}
		}
	}
	if compartment := slices.Index(m.Compartments, base); compartment >= 0 {
		cells := m.listCells(m.cellOffset(compartment), m.StageCount(compartment), groups)
		return Meaning{Kind: People, Index: compartment, Cells: cells}
	}
	if meaning, isDefined := m.resolveDefinition(base, groups); isDefined {
		return meaning
	}
	switch {
	case base == SizeName && (groups != nil || isTotal):
		return m.resolveSize(groups)
	case labels != nil:
		return Meaning{}
	}
	return m.resolveBuiltIn(name)
}

// resolveDefinition resolves one of the spec's own names. Its kind is Unknown if it differs between the groups.
func (m *Model) resolveDefinition(name string, groups []int) (meaning Meaning, isDefined bool) {
	if index, found := slices.BinarySearch(m.Constants, name); found {
		return Meaning{Kind: Constant, Index: index, Groups: groups}, true
	}
	if f := m.Expressions[name]; f != nil {
		return Meaning{Kind: Expression, Formula: f, Groups: groups}, true
	}
	if values := m.Groups.Constants[name]; values != nil {
		if value, isCommon := findCommonValue(groups, func(group int) float64 { return values[group] }); isCommon {
			meaning = Meaning{Kind: Number, Value: value}
		}
		return meaning, true
	}
	compareName := func(s Series, name string) int { return cmp.Compare(s.Name, name) }
	if index, found := slices.BinarySearchFunc(m.Series, name, compareName); found {
		parts := m.Series[index].PartOfGroup
		if parts == nil {
			return Meaning{Kind: SeriesValue, Index: index}, true
		}
		if part, isCommon := findCommonValue(groups, func(group int) int { return parts[group] }); isCommon {
			meaning = Meaning{Kind: SeriesValue, Index: index, Part: part}
		}
		return meaning, true
	}
	if index := slices.IndexFunc(m.Walks, func(w Walk) bool { return w.Name == name }); index >= 0 {
		return Meaning{Kind: WalkValue, Index: index}, true
	}
	// The constants are sorted, so any name.label comes first from here.
	prefix := name + "."
	if next, _ := slices.BinarySearch(m.Constants, prefix); next == len(m.Constants) ||
		!strings.HasPrefix(m.Constants[next], prefix) {
		return meaning, false
	}
	index, isCommon := findCommonValue(groups, func(group int) int { return m.findGroupConstant(prefix, group) })
	if isCommon && index >= 0 {
		meaning = Meaning{Kind: Constant, Index: index, Groups: groups}
	}
	return meaning, true
}

// findGroupConstant gives the index of prefix followed by a group's name or one of its labels, or −1.
func (m *Model) findGroupConstant(prefix string, group int) int {
	if m.Groups.Names == nil {
		return -1
	}
	if index, found := slices.BinarySearch(m.Constants, prefix+m.Groups.Names[group]); found {
		return index
	}
	for axis, label := range m.Groups.Labels[group] {
		if index, found := slices.BinarySearch(m.Constants, prefix+m.Groups.Axes[axis].Keys[label]); found {
			return index
		}
	}
	return -1
}

func findCommonValue[T comparable](groups []int, valueOf func(group int) T) (value T, isCommon bool) {
	if len(groups) == 0 {
		return value, false
	}
	value = valueOf(groups[0])
	return value, !slices.ContainsFunc(groups[1:], func(group int) bool { return valueOf(group) != value })
}

// resolveSize gives the people in some groups, or in all for nil.
func (m *Model) resolveSize(groups []int) Meaning {
	isEveryone := len(m.Groups.Expand(groups)) == m.Groups.Count()
	switch {
	case isEveryone && !m.IsOpen():
		return Meaning{Kind: Number, Value: float64(m.Population)}
	case m.hasVariableSizes():
		return Meaning{Kind: People, Index: NoCell, Cells: m.listCells(0, m.CellsPerGroup(), groups)}
	case m.Groups.Sizes == nil: // there is one axis, so a label selects one group
		return Meaning{Kind: Size, Index: groups[0]}
	}
	size := Meaning{Kind: Number}
	for _, group := range groups {
		size.Value += m.Groups.Sizes[group]
	}
	return size
}

func (m *Model) resolveBuiltIn(name string) Meaning {
	if action, ok := formula.Under(name); ok && slices.Contains(m.Actions, action) {
		return Meaning{Kind: Under, Index: slices.Index(m.Actions, action)}
	}
	if operand, ok := formula.ParseSum(name); ok {
		return Meaning{Kind: GroupSum, Formula: operand}
	}
	if date, ok := formula.ParseDate(name); ok && m.HasDates() {
		return Meaning{Kind: Number, Value: m.TimeOf(date)}
	}
	reading := formula.ParseReading(name)
	if index := slices.IndexFunc(m.Signals, func(s Signal) bool { return s.Name == reading.Signal }); index >= 0 {
		if cause, _ := m.checkReading(reading, &m.Signals[index]); cause != "" {
			return Meaning{}
		}
		return Meaning{Kind: Reading, Index: index, Lag: reading.Lag, Cumulative: reading.Cumulative}
	}
	switch {
	case name == PopulationName:
		return m.resolveSize(nil)
	case name == PiName:
		return Meaning{Kind: Number, Value: math.Pi}
	case name == TimeName:
		return Meaning{Kind: Time}
	case name == WeekdayName && m.HasDates() && m.Simulated():
		return Meaning{Kind: Weekday}
	case name == TimeUnderName && m.Simulated():
		return Meaning{Kind: TimeUnder}
	}
	return Meaning{}
}

// IsCounting reports whether a signal counts moves, itself or through its observation.
func (m *Model) IsCounting(signal *Signal) bool {
	return signal.Count != "" || slices.ContainsFunc(m.Observations, func(o Observation) bool {
		return o.Name == signal.Observation && o.Count != ""
	})
}

// checkReading gives an empty cause if a signal can be read with that lag and as that total.
func (m *Model) checkReading(reading formula.Reading, signal *Signal) (cause, remedy string) {
	const rounding = 1e-9 // of a lag that is meant to be a multiple
	if reading.Cumulative && !m.IsCounting(signal) {
		return fmt.Sprintf("%s has no total, as the signal %s counts no moves", reading, signal.Name),
			"use cumulative on a signal with count, or with an observation that has count"
	}
	if reading.Lag == 0 || !m.Simulated() {
		return "", ""
	}
	every := m.Decisions.Every
	if steps := reading.Lag / every; math.Abs(steps-math.Round(steps)) > rounding*steps {
		return fmt.Sprintf("the lag in %s is not a multiple of decisions.every, %g", reading, every),
			fmt.Sprintf("use a lag such as %g, or another signal with a delay", math.Ceil(steps)*every)
	}
	if (reading.Lag+signal.Window+signal.Delay)/every > MaxLookBack {
		return fmt.Sprintf("%s looks back past the limit of %d decisions", reading, MaxLookBack), "shorten the lag"
	}
	return "", ""
}

// Fixed gives the value of a meaning that depends on the outcome and the action alone.
func (m *Model) Fixed(meaning Meaning, o *Outcome, action int) float64 {
	switch meaning.Kind {
	case Constant:
		return o.Values[action][meaning.Index]
	case Size:
		return floats.Sum(o.Initial[meaning.Index*len(m.Compartments):][:len(m.Compartments)])
	case Expression, GroupSum:
		return m.Evaluate(meaning, func(_ string, leaf Meaning) float64 { return m.Fixed(leaf, o, action) })
	case Under:
		if action == meaning.Index {
			return 1
		}
	}
	return meaning.Value
}

// Defines reports whether a name is the model's own, and so hides any other.
func (m *Model) Defines(name string) bool {
	_, isDefined := m.resolveDefinition(name, nil)
	isSignal := slices.ContainsFunc(m.Signals, func(s Signal) bool { return s.Name == name })
	return isDefined || isSignal || name == PopulationName || slices.Contains(m.Compartments, name)
}

// Unknown says why a name has no meaning outside a rate, and what to write instead.
func (m *Model) Unknown(name string, known []string) (cause, remedy string) {
	base, labels := formula.SplitName(name)
	if action, isUnder := formula.Under(name); isUnder {
		return "unknown action " + fault.Quote(action), fault.Suggest(action, m.Actions)
	}
	if _, isDate := formula.ParseDate(name); isDate || name == WeekdayName && !m.HasDates() {
		return name + " needs start_date", "add a line such as start_date: 2020-03-01 to the spec"
	}
	if name == WeekdayName || name == TimeUnderName {
		return name + " needs decisions", "add a line such as decisions: {every: 7} to the spec"
	}
	if reading := formula.ParseReading(name); reading.Signal != name {
		var signalNames []string
		for i, signal := range m.Signals {
			if signalNames = append(signalNames, signal.Name); signal.Name == reading.Signal {
				return m.checkReading(reading, &m.Signals[i])
			}
		}
		return fmt.Sprintf("%s in %s is not a signal", fault.Quote(reading.Signal), name),
			"define one under signals, such as {value: H}, or " + fault.Suggest(reading.Signal, signalNames)
	}
	if m.Groups.Names == nil || !m.Defines(base) && base != SizeName {
		return "unknown name " + fault.Quote(name), fault.Suggest(name, known)
	}
	if labels != nil && len(m.Groups.Select(labels...)) == 0 && labels[0] != AllGroups {
		return m.Groups.explainEmptySelection(name, labels)
	}
	example := formula.JoinName(base, m.Groups.Names[0])
	return name + " differs by group, and this formula is in none", "name the group, as in " + example + ", or use sum"
}

func (g *Groups) explainEmptySelection(name string, labels []string) (cause, remedy string) {
	var keys []string
	for _, axis := range g.Axes {
		keys = append(keys, axis.Keys...)
	}
	for _, label := range labels {
		members, isKnown := g.selections[label]
		if !isKnown {
			return fmt.Sprintf("unknown group %s in %s",
				fault.Quote(label), fault.Quote(name)), fault.Suggest(label, keys)
		}
		if members == nil {
			qualified := slices.DeleteFunc(keys, func(key string) bool { return !strings.HasSuffix(key, "="+label) })
			return fmt.Sprintf("the label %s in %s is on several axes", fault.Quote(label), name),
				"write it as " + strings.Join(qualified, " or ")
		}
	}
	return "no group has all the labels in " + name, "give at most one label of each axis"
}
