package leap

import (
	"robustmdp/internal/formula"
)

type ref = formula.Ref

// A builder writes the steps as formulas.
type builder struct {
	*formula.Program
	Config
	variables

	cells        []ref
	cellIndex    map[ref]int
	flows        []flow
	inflows      [][]int // the moves into each cell
	outflows     [][]int
	isDriver     []bool // by cell: it scales a hazard
	isSelfDriven []bool // by cell: it scales the hazard of its own people
	guards       []guard
	zero, one    ref
}

func newBuilder(config Config) *builder {
	b := &builder{Program: config.System.Program.Clone(), Config: config, cells: config.System.Cells}
	b.zero, b.one, b.cellIndex = b.Constant(0), b.Constant(1), map[ref]int{}
	for i, cell := range b.cells {
		b.cellIndex[cell] = i
	}
	for _, variable := range []*ref{
		&b.cost, &b.errorFrequency, &b.eventBudget, &b.elapsed, &b.stepIndex, &b.windowEnd, &b.windowTime,
		&b.from, &b.length, &b.until, &b.isCosted, &b.isMeasured, &b.discountOrigin,
		&b.uniforms[0], &b.uniforms[1], &b.uniforms[2], &b.stepLength, &b.needsPeaks, &b.totalRate, &b.readout,
	} {
		*variable = b.Input(formula.WithState)
	}
	b.counters, b.measures = b.addInputs(len(config.Counters)), b.addInputs(len(config.Measures))
	b.midpointCells = b.addInputs(len(b.cells))
	b.draws = [2][]ref{b.addInputs(len(config.System.Moves)), b.addInputs(len(config.System.Moves))}
	b.analyseMoves()
	b.findGuards()
	return b
}

func (b *builder) addInputs(count int) []ref {
	return tabulate(count, func(int) ref { return b.Input(formula.WithState) })
}

func tabulate(count int, value func(index int) ref) []ref {
	values := make([]ref, count)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func gather(values []ref, indices []int) []ref {
	return tabulate(len(indices), func(i int) ref { return values[indices[i]] })
}

func assignAll(targets, values []ref) (assignments []formula.Assignment) {
	for i, target := range targets {
		assignments = append(assignments, assign(target, values[i]))
	}
	return assignments
}

func assign(target, value ref) formula.Assignment {
	return formula.Assignment{Target: target, Value: value}
}

func (b *builder) add(x, y ref) ref           { return b.Apply(formula.Add, x, y) }
func (b *builder) subtract(x, y ref) ref      { return b.Apply(formula.Subtract, x, y) }
func (b *builder) multiply(x, y ref) ref      { return b.Apply(formula.Multiply, x, y) }
func (b *builder) divide(x, y ref) ref        { return b.Apply(formula.Divide, x, y) }
func (b *builder) scale(c float64, x ref) ref { return b.multiply(b.Constant(c), x) }
func (b *builder) abs(x ref) ref              { return b.Apply(formula.Abs, x) }
func (b *builder) sqrt(x ref) ref             { return b.Apply(formula.Sqrt, x) }
func (b *builder) less(x, y ref) ref          { return b.Apply(formula.Less, x, y) }
func (b *builder) atMost(x, y ref) ref        { return b.Apply(formula.AtMost, x, y) }
func (b *builder) sum(terms ...ref) ref       { return b.Sum(nil, terms) }

func (b *builder) choose(truth, ifTrue, ifFalse ref) ref {
	return b.Apply(formula.Choose, truth, ifTrue, ifFalse)
}

// atLeast and capAt give the bound where x is NaN.
func (b *builder) atLeast(x, bound ref) ref { return b.Apply(formula.MaxNumber, x, bound) }
func (b *builder) capAt(x, bound ref) ref   { return b.Apply(formula.MinNumber, x, bound) }

// affine gives slope·x + offset.
func (b *builder) affine(slope float64, x ref, offset float64) ref {
	return b.Sum([]float64{slope, offset}, []ref{x, b.one})
}

// A point evaluates the system's formulas in some state, at some time.
type point func(value ref) ref

const changing = formula.WithState | formula.WithTime

// newPoint leaves the values for which isFrozen holds as they are at the start.
func (b *builder) newPoint(cells []ref, time ref, start point, isFrozen func(value ref) bool) point {
	var evaluate point
	evaluate = b.NewSubstitution(changing, func(value ref) (ref, bool) {
		op := b.Op(value)
		switch cell, isCell := b.cellIndex[value]; {
		case isCell:
			return cells[cell], true
		case value == b.System.Time:
			return time, true
		case start == nil || !op.Jumps() || !isFrozen(value):
			return value, false
		case (op == formula.Floor || op == formula.Ceil) && !b.isStateFree(value): // keep the slope of the staircase
			operand := b.Operands(value)[0]
			return b.add(start(value), b.subtract(evaluate(operand), start(operand))), true
		}
		return start(value), true
	})
	return evaluate
}

func (b *builder) isStateFree(value ref) bool { return b.Changes(value)&formula.WithState == 0 }

// getTimeAfter gives the absolute time just after some time into the interval.
func (b *builder) getTimeAfter(elapsed ref) ref {
	offset := b.getTimeOffset()
	return b.add(b.from, b.capAt(b.affine(1, elapsed, offset), b.affine(1, b.length, -offset)))
}

// snapToEnd moves a time to the end of the advance, if only rounding separates them.
func (b *builder) snapToEnd(elapsed ref) ref {
	return b.choose(b.less(elapsed, b.affine(1, b.until, -b.getTimeOffset())), elapsed, b.until)
}
