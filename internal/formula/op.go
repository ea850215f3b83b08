package formula

import (
	"math"

	"robustmdp/internal/kernel"
)

// An Op is all that a formula may do. A NaN spreads to the result, through
// comparisons too, unless a test passes over the branch that holds it.
type Op uint8

// The operations. Those from Less to Or give a truth.
const (
	Number Op = iota
	Variable
	Add
	Subtract
	Multiply
	Divide
	Power
	Min
	Max
	Modulo // x − y·floor(x/y), which has the sign of y
	Less
	AtMost
	Greater
	AtLeast
	Equal
	Unequal
	Not
	And
	Or
	Choose
	Abs
	Sqrt
	Exp
	Log
	Sin
	Cos
	Floor
	Ceil

	// Only compiled programs have these; see the opcodes of package kernel.
	Linear
	MinNumber
	MaxNumber
	CheckRate
	Portion
	multiplyAdd
	copyValue

	Contacts // a sum over groups, which the caller expands; Node.Name is the matrix, or empty
)

var operators = map[string]Op{
	"+": Add, "-": Subtract, "*": Multiply, "/": Divide, "^": Power, "**": Power, "%": Modulo,
	"min": Min, "max": Max,
	"<": Less, "<=": AtMost, ">": Greater, ">=": AtLeast, "==": Equal, "!=": Unequal,
	"not": Not, "and": And, "&&": And, "or": Or, "||": Or, "?": Choose,
	"abs": Abs, "sqrt": Sqrt, "exp": Exp, "log": Log, "sin": Sin, "cos": Cos,
	"floor": Floor, "ceil": Ceil, "contacts": Contacts,
}

// String gives the shortest way to write an operation, with words before signs.
func (op Op) String() (name string) {
	for word, other := range operators {
		if other == op && (name == "" || word > "a" && word < "{" || op == Power && word == "^") {
			name = word
		}
	}
	return name
}

func (op Op) arity() int {
	switch {
	case op <= Variable:
		return 0
	case op == Portion:
		return 4
	case op == Choose || op == multiplyAdd:
		return 3
	case op >= MinNumber && op <= CheckRate:
		return 2
	case op == Not || op > Choose:
		return 1
	}
	return 2
}

// Jumps reports whether an operation's value can jump while its operands do not.
func (op Op) Jumps() bool { return op >= Modulo && op <= Unequal || op == Floor || op == Ceil }

func (op Op) apply(x, y, z float64) float64 {
	switch op {
	case Add:
		return x + y
	case Subtract:
		return x - y
	case Multiply:
		return x * y
	case Divide:
		return x / y
	case Power:
		return math.Pow(x, y)
	case Min:
		return min(x, y)
	case Max:
		return max(x, y)
	case Modulo:
		return x - float64(y*math.Floor(x/y))
	case Less:
		return kernel.ToTruth(x < y, x, y)
	case AtMost:
		return kernel.ToTruth(x <= y, x, y)
	case Greater:
		return kernel.ToTruth(x > y, x, y)
	case AtLeast:
		return kernel.ToTruth(x >= y, x, y)
	case Equal:
		return kernel.ToTruth(x == y, x, y)
	case Unequal:
		return kernel.ToTruth(x != y, x, y)
	case Not:
		return 1 - x
	case And:
		return kernel.Select(x, y, 0)
	case Or:
		return kernel.Select(x, 1, y)
	case Choose:
		return kernel.Select(x, y, z)
	case Abs:
		return math.Abs(x)
	case Sqrt:
		return math.Sqrt(x)
	case Exp:
		return math.Exp(x)
	case Log:
		return math.Log(x)
	case Sin:
		return math.Sin(x)
	case Cos:
		return math.Cos(x)
	case Floor:
		return math.Floor(x)
	case Ceil:
		return math.Ceil(x)
	case MinNumber:
		return kernel.Select(kernel.ToTruth(x < y, 0, 0), x, y)
	case MaxNumber:
		return kernel.Select(kernel.ToTruth(x > y, 0, 0), x, y)
	case CheckRate:
		return kernel.CheckRate(x, y)
	}
	return math.NaN()
}
