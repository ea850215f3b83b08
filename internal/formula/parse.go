// Package formula reads the arithmetic in a spec, and compiles it to run on many
// states at once.
//
// The syntax is that of expr-lang/expr, whose parser it uses. Only numbers,
// names, arithmetic, comparisons and a few functions are let through, so a
// formula cannot loop, allocate or reach outside itself.
package formula

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"
)

// MaxLength is the most bytes in a formula. It also bounds the depth of
// recursion, and the work for each state.
const MaxLength = 2000

// Grammar says in a phrase what a formula may hold.
const Grammar = "numbers, names, + - * / ^ %, comparisons, and, or, not, test ? a : b, " +
	"and the functions min, max, abs, sqrt, exp, log, sin, cos, floor, ceil, sum and date"

// A Formula is a parsed expression. Goroutines may share one.
type Formula struct {
	Text string
	// Names are the variables, in order of first use. Each is a formula in canonical form, such as
	// H.old, H["65+", "high"], under(open), lag(cases, 7), date("2021-01-10") or sum(I / size).
	Names []string
	Root  *Node

	operations int
}

// Size counts the operations, which is the work for one state.
func (f *Formula) Size() int { return f.operations + 1 }

// A Node is a number, a variable, or an operation on its operands.
type Node struct {
	Op       Op
	Number   float64
	Name     string
	Operands []*Node
}

// Test reports whether the value is a truth: 1 or 0.
func (n *Node) Test() bool {
	_, isUnder := Under(n.Name)
	return isUnder || n.Op >= Less && n.Op <= Or
}

// Under gives the action of a name such as under(open).
func Under(name string) (action string, ok bool) {
	action, ok = strings.CutPrefix(name, "under(")
	return strings.TrimSuffix(action, ")"), ok
}

// Parse reads a formula.
func Parse(text string) (*Formula, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("it has %d characters, and the limit is %d", len(text), MaxLength)
	}
	if date := bareDatePattern.FindString(stringPattern.ReplaceAllString(text, "")); date != "" {
		return nil, fmt.Errorf("%s would be a subtraction: write date(%[1]q) for the day", date)
	}
	return parseText(text)
}

func parseText(text string) (*Formula, error) {
	if strings.Contains(text, "//") || strings.Contains(text, "/*") {
		// The parser would drop the rest as a comment, where Python would divide.
		return nil, errors.New("// and /* are not operators")
	}
	tree, err := parser.Parse(splitSubscripts(text))
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, errors.New(strings.ReplaceAll(syntax.Message, "token EOF", "end"))
	} else if err != nil {
		return nil, err
	}
	if err := checkChains(text); err != nil {
		return nil, err
	}
	f := &Formula{Text: text}
	if f.Root, err = f.translate(tree.Node); err != nil {
		return nil, err
	}
	return f, nil
}

// checkChains refuses a == b == c and its like. The parser reads a < b < c as two
// tests, but would compare the truth of a == b with c.
func checkChains(text string) error {
	tokens, err := lexer.Lex(file.NewSource(text))
	last := []string{""} // at each depth of brackets, the comparison in hand
	for _, token := range tokens {
		top, word := len(last)-1, token.Value
		switch op := operators[word]; {
		case token.Kind == lexer.Bracket && word == "(":
			last = append(last, "")
		case token.Kind == lexer.Bracket && word == ")":
			last = last[:top]
		case token.Kind != lexer.Operator:
		case op == And, op == Or, word == "?", word == ":", word == ",":
			last[top] = ""
		case op >= Less && op <= Unequal:
			if last[top] != "" && max(op, operators[last[top]]) >= Equal {
				return fmt.Errorf("%s and %s cannot be chained: join two tests with and, as in a == b and b == c", last[top], word)
			}
			last[top] = word
		}
	}
	return err
}

// IsName reports whether a formula would read the text as one plain variable.
func IsName(text string) bool {
	f, err := Parse(text)
	return err == nil && f.Root.Name == text && !strings.ContainsAny(text, ".([")
}

func (f *Formula) translate(tree ast.Node) (*Node, error) {
	switch n := tree.(type) {
	case *ast.IntegerNode:
		return &Node{Number: float64(n.Value)}, nil
	case *ast.FloatNode:
		return &Node{Number: n.Value}, nil
	case *ast.IdentifierNode:
		return f.variable(n.Value), nil
	case *ast.MemberNode:
		base, labels, err := readSubscripts(n)
		if err != nil {
			return nil, err
		}
		return f.variable(JoinName(base, labels...)), nil
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			return f.operate("not", n.Node)
		}
		return f.operate(n.Operator, &ast.IntegerNode{}, n.Node)
	case *ast.BinaryNode:
		return f.operate(n.Operator, n.Left, n.Right)
	case *ast.ConditionalNode:
		return f.operate("?", n.Cond, n.Exp1, n.Exp2)
	case *ast.BuiltinNode:
		return f.translateCall(n.Name, n.Arguments)
	case *ast.CallNode:
		base, labels, err := readSubscripts(n.Callee)
		if err == nil && len(labels) == 0 {
			return f.translateCall(base, n.Arguments)
		}
		if err == nil && len(labels) == 1 && operators[base] == Contacts {
			node, err := f.operate(base, n.Arguments...)
			if err == nil {
				node.Name = labels[0]
			}
			return node, err
		}
	}
	return nil, errors.New("it is not arithmetic")
}

func (f *Formula) translateCall(function string, arguments []ast.Node) (*Node, error) {
	var name string
	var err error
	switch function {
	case "under":
		return f.under(arguments)
	case "date":
		name, err = formatDateCall(arguments)
	case "sum":
		name, err = f.formatSumCall(arguments)
	case "lag", "cumulative":
		name, err = formatReadingCall(function, arguments)
	default:
		return f.operate(function, arguments...)
	}
	return f.variable(name), err
}

func (f *Formula) variable(name string) *Node {
	if !slices.Contains(f.Names, name) {
		f.Names = append(f.Names, name)
	}
	return &Node{Op: Variable, Name: name}
}

func (f *Formula) under(arguments []ast.Node) (*Node, error) {
	if len(arguments) == 1 {
		switch action := arguments[0].(type) {
		case *ast.IdentifierNode, *ast.IntegerNode:
			return f.variable("under(" + action.String() + ")"), nil
		case *ast.StringNode:
			return f.variable("under(" + action.Value + ")"), nil
		}
	}
	return nil, errors.New(`under takes one action, as in under(lockdown) or under("stay home")`)
}

func (f *Formula) operate(name string, operands ...ast.Node) (*Node, error) {
	// The parser shares x in a < x < b, so a short text can stand for a vast tree.
	if f.operations++; f.operations > MaxLength {
		return nil, fmt.Errorf("it has over %d operations", MaxLength)
	}
	op, known := operators[name]
	if !known {
		return nil, fmt.Errorf("there is no function or operator %q", name)
	}
	if (op == Min || op == Max) && len(operands) > 2 {
		operands = []ast.Node{operands[0], &ast.BuiltinNode{Name: name, Arguments: operands[1:]}}
	}
	if len(operands) != op.arity() {
		return nil, fmt.Errorf("%s is given %d values, but takes %d", name, len(operands), op.arity())
	}
	n := &Node{Op: op}
	for i, tree := range operands {
		operand, err := f.translate(tree)
		if err != nil {
			return nil, err
		}
		takesTest := op == Not || op == And || op == Or || op == Choose && i == 0
		switch {
		case takesTest && operand.Op == Variable && !operand.Test(): // a flag, such as a column of 0 and 1
			operand = &Node{Op: Unequal, Operands: []*Node{operand, {Op: Number}}}
		case takesTest && !operand.Test():
			return nil, fmt.Errorf("%q needs a comparison, such as (I > 0) in brackets", name)
		case !takesTest && op != Choose && isNegatedName(tree, operand): // not x > 1 parses as (not x) > 1
			return nil, errors.New(`"not" needs a comparison, such as (I > 0) in brackets`)
		}
		n.Operands = append(n.Operands, operand)
	}
	return n, nil
}

// isNegatedName reports whether an operand, translated from tree, is not applied to a flag.
func isNegatedName(tree ast.Node, operand *Node) bool {
	unary, isUnary := tree.(*ast.UnaryNode)
	if !isUnary {
		return false
	}
	_, isBinary := unary.Node.(*ast.BinaryNode)
	return operand.Op == Not && operand.Operands[0].Op == Unequal && !isBinary
}

// Uses reports whether an operation is anywhere in the tree.
func (n *Node) Uses(op Op) bool {
	return n.Op == op || slices.ContainsFunc(n.Operands, func(operand *Node) bool { return operand.Uses(op) })
}

// Value evaluates a formula once.
func (f *Formula) Value(variable func(name string) float64) float64 { return f.Root.Value(variable) }

// Value evaluates a part of a formula once.
func (n *Node) Value(variable func(name string) float64) float64 {
	switch n.Op {
	case Number:
		return n.Number
	case Variable:
		return variable(n.Name)
	}
	var x [3]float64
	for i, operand := range n.Operands {
		x[i] = operand.Value(variable)
	}
	return n.Op.apply(x[0], x[1], x[2])
}

// String writes a part of a formula, with brackets around each operation within it.
func (n *Node) String() string {
	var parts []string
	sign := n.Op.String()
	call := sign >= "a" && n.Op != And && n.Op != Or
	for _, operand := range n.Operands {
		if text := operand.String(); call || operand.Op <= Variable || operand.Op > Choose {
			parts = append(parts, text)
		} else {
			parts = append(parts, "("+text+")")
		}
	}
	switch {
	case n.Op == Number:
		return strconv.FormatFloat(n.Number, 'g', -1, 64)
	case n.Op == Variable:
		if action, isUnder := Under(n.Name); isUnder && !isIdentifier(action) {
			return "under(" + strconv.Quote(action) + ")"
		}
		return n.Name
	case n.Op == Choose:
		return parts[0] + " ? " + parts[1] + " : " + parts[2]
	case n.Op == Contacts && n.Name != "":
		return JoinName(sign, n.Name) + "(" + parts[0] + ")"
	case call:
		return sign + "(" + strings.Join(parts, ", ") + ")"
	}
	return strings.Join(parts, " "+sign+" ")
}

// Comparisons calls visit for each comparison of something that varies with a number. That
// is a part whose value is not NaN, where known gives NaN for whatever varies. It reports
// whether those are all the places where the formula can jump.
func (n *Node) Comparisons(known func(name string) float64, visit func(varying, level *Node, value float64)) (all bool) {
	if !n.Op.Jumps() {
		all = true
		for _, operand := range n.Operands {
			all = operand.Comparisons(known, visit) && all
		}
		return all
	}
	if n.Op == Modulo {
		return !math.IsNaN(n.Value(known))
	}
	for i, side := range n.Operands {
		other := n.Operands[len(n.Operands)-1-i]
		if x := other.Value(known); !math.IsNaN(x) && math.IsNaN(side.Value(known)) {
			visit(side, other, x)
			return side.Op == Variable
		}
	}
	return !math.IsNaN(n.Value(known))
}
