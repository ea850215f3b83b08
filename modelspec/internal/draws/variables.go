package draws

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
)

// A role is what a variable means to the reader.
type role int

const (
	roleUnknown role = iota // such as a generated quantity
	roleSampler             // the sampler's own, and not read
	roleParameter
	roleElement // of a vector with a parameter's name
	roleWeight
	roleLogWeight
	roleDivergent
	roleLogDensity // of Stan's approximation, log_g__
)

// A variable is a column of a wide file, or the rows with one name in a long file.
type variable struct {
	name      string // as written, less ArviZ's tuple
	role      role
	parameter string // for roleParameter and roleElement
	index     string // for roleElement: a number or a label
	values    []float64
}

// A matcher gives variables their roles.
type matcher struct {
	Options
	known []string          // the parameters, alone and in each group
	byKey map[string]string // from csv.Key of a known name; "" if several have it
	exact map[string]bool
}

func newMatcher(options Options) *matcher {
	m := &matcher{Options: options, known: slices.Clone(options.Parameters)}
	m.byKey, m.exact = map[string]string{}, map[string]bool{}
	for _, name := range options.Parameters {
		for _, group := range options.Groups {
			m.known = append(m.known, name+"."+group)
		}
	}
	for _, name := range m.known {
		if m.exact[name] {
			continue
		}
		m.exact[name] = true
		if _, taken := m.byKey[csv.Key(name)]; taken {
			m.byKey[csv.Key(name)] = ""
		} else {
			m.byKey[csv.Key(name)] = name
		}
	}
	return m
}

// findParameter returns the known name that name stands for, or "".
func (m *matcher) findParameter(name string) string {
	if m.exact[name] {
		return name
	}
	return m.byKey[csv.Key(name)]
}

var (
	// ArviZ writes ('posterior', 'beta[0]', 'young'), and leaves out the group if it saves only one.
	arvizTuple = regexp.MustCompile(
		`(?i)^\((?:'((?:warmup_)?(?:posterior|prior|sample_stats|log_likelihood|log_prior|predictions)\w*)', ?)?` +
			`'([^']+)'(?:, ?(?:np\.\w+\()?'?(.*?)'?\)?)?\)$`)
	// beta[1] and beta[young]; Stan's beta.1; R's beta.1.; PyMC's beta__0.
	vectorElement = regexp.MustCompile(`^(.+?)(?:\[(.+)\]|\.(\d+)\.?|__(\d+))$`)
	// Names under which samplers save what says how much a draw counts.
	weightLikeKey = regexp.MustCompile(`^(log|ln|l|importance|sample|sampling|draw|particle|posterior|` +
		`(un)?norm(ali[sz]ed)?|psis|abc|smc)*(weights?|wt?)$|warmup|^tune$|^burnin$`)

	roleByKey = map[string]role{
		"weight": roleWeight, "weights": roleWeight, "logweight": roleLogWeight, "logweights": roleLogWeight,
		"divergent": roleDivergent, "diverging": roleDivergent, "numericalerror": roleDivergent,
	}
	drawIDKeys = []string{"chain", "iteration", "iter", "draw", "sample"}
)

func (m *matcher) newVariable(header string) *variable {
	name, group, coordinate := header, "", ""
	if tuple := arvizTuple.FindStringSubmatch(header); tuple != nil {
		group, name, coordinate = strings.ToLower(tuple[1]), tuple[2], tuple[3]
	}
	v, key := &variable{name: name}, csv.Key(name)
	if group != "" && group != "posterior" {
		if v.role = roleSampler; group == "sample_stats" && roleByKey[key] == roleDivergent {
			v.role = roleDivergent
		}
		return v
	}
	element := vectorElement.FindStringSubmatch(name)
	switch v.parameter = m.findParameter(name); {
	case strings.HasSuffix(name, "__") && !m.exact[name]:
		if v.role = cmp.Or(roleByKey[key], roleSampler); name == "log_g__" {
			v.role = roleLogDensity
		}
	case element != nil && slices.Contains(m.Parameters, m.findParameter(element[1])) &&
		!slices.Contains(m.Parameters, v.parameter):
		v.role, v.parameter = roleElement, m.findParameter(element[1])
		v.index = cmp.Or(coordinate, element[2], element[3], element[4])
	case v.parameter != "":
		v.role = roleParameter
	case name == "" || slices.Contains(drawIDKeys, key):
		v.role = roleSampler
	default:
		v.role = roleByKey[key]
	}
	return v
}

// bindVariables sets the source of each parameter, of the weights and of the diagnostics.
func (f *file) bindVariables() error {
	sources, vectors := map[string]*variable{}, map[string][]*variable{}
	var unknown []string
	for _, v := range f.variables {
		earlier := sources[v.parameter]
		switch v.role {
		case roleParameter:
			sources[v.parameter] = v
		case roleElement:
			earlier, vectors[v.parameter] = nil, append(vectors[v.parameter], v)
		case roleWeight, roleLogWeight:
			earlier, f.weight = f.weight, v
		case roleDivergent:
			f.divergent = v
		case roleLogDensity:
			f.logDensity = v
		case roleUnknown:
			unknown = append(unknown, v.name)
		case roleSampler:
		}
		if earlier != nil {
			cause := fmt.Sprintf("the columns %s and %s give the same quantity",
				fault.Quote(earlier.name), fault.Quote(v.name))
			return f.newHeaderError(cause, "keep one of them")
		}
	}
	for _, parameter := range slices.Sorted(maps.Keys(vectors)) {
		if sources[parameter] != nil && len(f.Groups) == 0 {
			for _, element := range vectors[parameter] {
				unknown = append(unknown, element.name)
			}
		} else if err := f.bindVector(vectors[parameter], sources); err != nil {
			return err
		}
	}
	if err := f.checkUnknown(unknown, sources); err != nil {
		return err
	}
	f.names = slices.Sorted(maps.Keys(sources))
	for _, name := range f.names {
		f.sources = append(f.sources, sources[name])
	}
	return nil
}

// bindVector matches a vector's elements to the groups, or to the labels of an axis: by label if every index is
// one, and otherwise by position.
func (f *file) bindVector(elements []*variable, sources map[string]*variable) error {
	parameter, firstColumn := elements[0].parameter, fault.Quote(elements[0].name)
	if len(f.Groups) == 0 {
		cause := fmt.Sprintf("the column %s is an element of a vector, but the spec has no groups", firstColumn)
		return f.newHeaderError(cause, "rename it to "+parameter+", or remove it")
	}
	allGroups := Axis{Name: "groups", Labels: f.Groups}
	for group := range f.Groups {
		allGroups.LabelOfGroup = append(allGroups.LabelOfGroup, group)
	}
	axes := append([]Axis{allGroups}, f.Axes...)
	axis, byLabel := findLabelledAxis(axes, elements)
	if byLabel == nil {
		byLabel = sortByPosition(elements)
		axes = slices.DeleteFunc(axes, func(axis Axis) bool { return len(axis.Labels) != len(byLabel) })
		if len(axes) > 1 && len(byLabel) != len(f.Groups) {
			cause := fmt.Sprintf("the vector %s could follow the axis %s or %s", parameter, axes[0].Name, axes[1].Name)
			remedy := fmt.Sprintf("name each column by its label, as in %s[%s]", parameter, axes[0].Labels[0])
			return f.newHeaderError(cause, remedy)
		} else if len(axes) == 0 {
			cause := fmt.Sprintf("the columns of %s, from %s, do not match the %d groups or one of their axes",
				parameter, firstColumn, len(f.Groups))
			remedy := fmt.Sprintf("give a column for each group, or name them as in %s[%s]", parameter, f.Groups[0])
			return f.newHeaderError(cause, remedy)
		}
		axis = axes[0]
		order := strings.Join(axis.Labels, ", ")
		f.addNote("%s is read in the order of the spec's %s: %.200s", parameter, axis.Name, order)
	}
	for group, label := range axis.LabelOfGroup {
		if byLabel[label] != nil {
			sources[parameter+"."+f.Groups[group]] = byLabel[label]
		}
	}
	return nil
}

// findLabelledAxis returns the first axis that has a distinct label for each element, and the element of each label.
func findLabelledAxis(axes []Axis, elements []*variable) (Axis, []*variable) {
	for _, axis := range axes {
		index, byLabel, matchCount := csv.NewLabelIndex(axis.Labels), make([]*variable, len(axis.Labels)), 0
		for _, element := range elements {
			if label := index.Find(element.index); label >= 0 && byLabel[label] == nil {
				byLabel[label] = element
				matchCount++
			}
		}
		if matchCount == len(elements) {
			return axis, byLabel
		}
	}
	return Axis{}, nil
}

// sortByPosition sorts elements by their numeric indices, or returns nil unless those count from 0 or 1.
func sortByPosition(elements []*variable) []*variable {
	getPosition := func(v *variable) int {
		position, _ := strconv.Atoi(v.index) // IsSequence rejects what is no integer
		return position
	}
	sorted := slices.Clone(elements)
	slices.SortFunc(sorted, func(a, b *variable) int { return getPosition(a) - getPosition(b) })
	var indices []string
	for _, element := range sorted {
		indices = append(indices, element.index)
	}
	if !csv.IsSequence(indices) {
		return nil
	}
	return sorted
}

// checkUnknown rejects a column that may be a misspelt parameter or may weight the draws, and notes the rest.
func (f *file) checkUnknown(unknown []string, sources map[string]*variable) error {
	absent := slices.DeleteFunc(slices.Clone(f.known), func(name string) bool { return sources[name] != nil })
	checkedStems := map[string]bool{}
	for _, name := range unknown {
		stem := strings.TrimRight(name, "[].,_0123456789")
		if checkedStems[stem] && vectorElement.MatchString(name) {
			continue
		}
		checkedStems[stem] = true
		if meant := cmp.Or(fault.Nearest(name, absent), fault.Nearest(stem, absent)); meant != "" {
			cause := "the column " + fault.Quote(name) + " is not a parameter, so remove or rename it"
			return f.newHeaderError(cause, fault.Suggest(meant, f.known))
		}
		if weightLikeKey.MatchString(csv.Key(name)) {
			return f.newHeaderError("the column "+fault.Quote(name)+" may say how much each draw counts",
				"if it is a weight, name it weight or .log_weight; otherwise filter the rows by it, and remove it")
		}
	}
	if len(sources) == 0 {
		return f.newHeaderError("no column is a parameter",
			"head each column with the name of one: "+fault.Suggest("", f.known))
	}
	if unknown != nil {
		f.addNote("%d of the columns are no parameters, and are left out: %.200s",
			len(unknown), strings.Join(unknown, ", "))
	}
	return nil
}
