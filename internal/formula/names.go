package formula

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
)

// NewVariable gives the formula that consists of one of another formula's Names.
func NewVariable(name string) *Formula {
	f := &Formula{Text: name}
	f.Root = f.variable(name)
	return f
}

var (
	identifierPattern = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)
	bareDatePattern   = regexp.MustCompile(`\b(19|20)\d\d-\d\d-\d\d\b`)
	stringPattern     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)
	subscriptPattern  = regexp.MustCompile(fmt.Sprintf(`\[\s*(?:(?:%[1]s)\s*,\s*)*(?:%[1]s)\s*\]`, stringPattern))
)

var dateLikePattern = regexp.MustCompile(`^(\d\d?[-/]\d\d?[-/](19|20)?\d\d|(19|20)\d\d[-/]\d\d?[-/]\d\d?)$`)

// IsDateLike reports whether a text, such as 3/1/20, looks like a date although it parses as arithmetic.
func IsDateLike(text string) bool { return dateLikePattern.MatchString(text) }

func isIdentifier(text string) bool { return identifierPattern.MatchString(text) }

// splitSubscripts rewrites H["a", "b"], which expr cannot parse, as H["a"]["b"].
func splitSubscripts(text string) string {
	return subscriptPattern.ReplaceAllStringFunc(text, func(subscript string) string {
		return "[" + strings.Join(stringPattern.FindAllString(subscript, -1), "][") + "]"
	})
}

// readSubscripts reads an identifier and the labels that follow it.
func readSubscripts(tree ast.Node) (base string, labels []string, err error) {
	switch n := tree.(type) {
	case *ast.IdentifierNode:
		return n.Value, nil, nil
	case *ast.MemberNode:
		label, isString := n.Property.(*ast.StringNode)
		if !isString || n.Optional {
			return "", nil, errors.New(`a label between square brackets needs quotes, as in H["65+"]`)
		}
		base, labels, err = readSubscripts(n.Node)
		return base, append(labels, label.Value), err
	}
	return "", nil, errors.New("it is not arithmetic")
}

// JoinName gives the canonical name of a variable with labels: H.old or H["65+", "high"].
func JoinName(base string, labels ...string) string {
	if len(labels) == 0 {
		return base
	}
	if len(labels) == 1 && isIdentifier(labels[0]) {
		return base + "." + labels[0]
	}
	quoted := make([]string, len(labels))
	for i, label := range labels {
		quoted[i] = strconv.Quote(label)
	}
	return base + "[" + strings.Join(quoted, ", ") + "]"
}

// SplitName is the inverse of [JoinName]. It also accepts any one label after a point, as in H.65+.
// A call, such as under(open), has no labels.
func SplitName(name string) (base string, labels []string) {
	end := strings.IndexAny(name, ".[(")
	switch {
	case end < 0 || name[end] == '(':
		return name, nil
	case name[end] == '.':
		return name[:end], []string{name[end+1:]}
	}
	for _, quoted := range stringPattern.FindAllString(name[end:], -1) {
		label, _ := strconv.Unquote(quoted) // JoinName quoted it
		labels = append(labels, label)
	}
	if labels == nil {
		return name, nil
	}
	return name[:end], labels
}

// cutCall gives the text of the arguments, if name is a call of function.
func cutCall(name, function string) (arguments string, ok bool) {
	if rest, ok := strings.CutPrefix(name, function); ok && strings.HasPrefix(rest, "(") {
		return strings.CutSuffix(rest[1:], ")")
	}
	return "", false
}

func formatDateCall(arguments []ast.Node) (string, error) {
	if len(arguments) == 1 {
		if text, isString := arguments[0].(*ast.StringNode); isString {
			if _, err := time.Parse(time.DateOnly, text.Value); err == nil {
				return "date(" + strconv.Quote(text.Value) + ")", nil
			}
		}
	}
	return "", errors.New(`date takes one valid ISO date in quotes, as in date("2021-01-10")`)
}

// ParseDate gives the day of a name such as date("2021-01-10").
func ParseDate(name string) (date time.Time, ok bool) {
	quoted, ok := cutCall(name, "date")
	if !ok {
		return time.Time{}, false
	}
	date, err := time.Parse(`"`+time.DateOnly+`"`, quoted)
	return date, err == nil
}

func (f *Formula) formatSumCall(arguments []ast.Node) (string, error) {
	if len(arguments) != 1 {
		return "", fmt.Errorf("sum is given %d values, but takes 1, which it adds over the groups", len(arguments))
	}
	operand := &Formula{operations: f.operations}
	root, err := operand.translate(arguments[0])
	if err != nil {
		return "", err
	}
	f.operations = operand.operations + 1
	return "sum(" + root.String() + ")", nil
}

// ParseSum gives the operand of a name such as sum(I / size).
func ParseSum(name string) (operand *Formula, ok bool) {
	text, ok := cutCall(name, "sum")
	if !ok {
		return nil, false
	}
	operand, err := parseText(text)
	return operand, err == nil
}

// A Reading is a signal, or its cumulative total, as it was Lag ago.
type Reading struct {
	Signal     string
	Lag        float64
	Cumulative bool
}

// String gives the canonical name, such as lag(cumulative(cases), 7).
func (r Reading) String() string {
	name := r.Signal
	if r.Cumulative {
		name = "cumulative(" + name + ")"
	}
	if r.Lag > 0 {
		name = "lag(" + name + ", " + strconv.FormatFloat(r.Lag, 'g', -1, 64) + ")"
	}
	return name
}

// ParseReading is the inverse of [Reading.String]. Any other name is returned as the Signal.
func ParseReading(name string) (r Reading) {
	if arguments, ok := cutCall(name, "lag"); ok {
		var lag string
		name, lag, _ = strings.Cut(arguments, ", ")
		r.Lag, _ = strconv.ParseFloat(lag, 64) // Reading.String formatted it
	}
	if r.Signal, r.Cumulative = cutCall(name, "cumulative"); !r.Cumulative {
		r.Signal = name
	}
	return r
}

func formatReadingCall(function string, arguments []ast.Node) (string, error) {
	isLag := function == "lag"
	argumentCount, usage := 1, errors.New("cumulative takes one signal, as in cumulative(admissions)")
	if isLag {
		argumentCount, usage = 2, errors.New("lag takes a signal and a number of 0 or more, as in lag(admissions, 7)")
	}
	if len(arguments) != argumentCount {
		return "", usage
	}
	signal, err := new(Formula).translate(arguments[0])
	if err != nil || signal.Op != Variable {
		return "", usage
	}
	reading := ParseReading(signal.Name)
	if !isIdentifier(reading.Signal) || !isLag && reading.Cumulative {
		return "", usage
	}
	if !isLag {
		reading.Cumulative = true
		return reading.String(), nil
	}
	lagFormula := new(Formula)
	if lagFormula.Root, err = lagFormula.translate(arguments[1]); err != nil || len(lagFormula.Names) > 0 {
		return "", usage
	}
	lag := lagFormula.Value(nil)
	if !(lag >= 0 && lag <= math.MaxFloat64) {
		return "", usage
	}
	reading.Lag += lag
	return reading.String(), nil
}
