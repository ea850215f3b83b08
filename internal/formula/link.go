package formula

import (
	"maps"
	"slices"

	"robustmdp/internal/kernel"
)

// An Assignment stores a value in the row of a target, which is an input or a hoisted value.
type Assignment struct{ Target, Value Ref }

// A Stage computes all its values, and then stores them. Later stages reuse what it has
// computed, unless it is optional: then the caller may skip it.
type Stage struct {
	Assignments []Assignment
	IsOptional  bool
}

// Code is some stages as kernel code, over rows of [kernel.Lanes] values. Unlike a [Machine]
// it reuses the rows of temporaries, so that they stay in the cache. Goroutines may share it.
type Code struct {
	Reads, Writes []Ref // the inputs and hoisted values, rising

	stages    []segments
	offsets   map[Ref]int32 // of those and of the constants
	constants map[Ref]float64
	rowCount  int32
}

// A node is one instruction of a schedule. Its operands are indices of nodes.
type node struct {
	instruction
	value     Ref // that a leaf stands for, or the target that the result is stored in
	isStored  bool
	stage     int
	useCount  int
	lastUse   Ref
	rowOffset int32
}

type linker struct {
	*Program
	hoisted map[Ref]bool
	nodes   []node
	nodeOf  map[Ref]Ref
	stage   int
}

// Link compiles stages that run in order. Hoisted values are read from their rows, like
// inputs, unless a stage assigns one to itself. Consecutive targets get consecutive rows.
func (p *Program) Link(hoisted map[Ref]bool, stages ...Stage) *Code {
	l := &linker{Program: p, hoisted: hoisted, nodeOf: map[Ref]Ref{}}
	for l.stage = range stages {
		l.scheduleStage(stages[l.stage])
	}
	l.fuseProducts()
	l.coalesceCopies()
	code := l.allocateRows()
	code.stages = make([]segments, len(stages))
	getOffset := func(index Ref) int32 { return l.nodes[index].rowOffset }
	getConstant := func(index Ref) (float64, bool) { return l.nodes[index].getNumber(), l.nodes[index].op == Number }
	for i := range l.nodes {
		if n := &l.nodes[i]; n.op > Variable {
			stage := &code.stages[n.stage]
			*stage = stage.appendInstruction(&n.instruction, getOffset, getConstant, vectorFunctions)
		}
	}
	return code
}

func (l *linker) scheduleStage(stage Stage) {
	firstNode := Ref(len(l.nodes))
	var copies []node
	for _, a := range stage.Assignments {
		if a.Target == a.Value && l.Op(a.Value) == Variable {
			continue
		}
		source := l.schedule(a.Value, a.Target == a.Value)
		store := instruction{op: copyValue, operands: [4]Ref{source}}
		copies = append(copies, node{instruction: store, value: a.Target, isStored: true})
	}
	for _, n := range copies {
		l.appendNode(n)
	}
	if stage.IsOptional {
		maps.DeleteFunc(l.nodeOf, func(_, index Ref) bool { return index >= firstNode && l.nodes[index].op > Variable })
	}
}

// schedule goes depth first, which keeps few temporaries alive.
func (l *linker) schedule(value Ref, isDefinition bool) Ref {
	if index, isScheduled := l.nodeOf[value]; isScheduled {
		return index
	}
	in := l.values[value]
	switch {
	case l.hoisted[value] && !isDefinition:
		in = instruction{op: Variable}
	case in.op == Linear:
		in.terms = &linearTerms{in.terms.weights, slices.Clone(in.terms.values)}
	}
	operands := in.getOperands()
	for i, operand := range operands {
		operands[i] = l.schedule(operand, false)
	}
	l.nodeOf[value] = l.appendNode(node{instruction: in, value: value})
	return l.nodeOf[value]
}

func (l *linker) appendNode(n node) Ref {
	n.result, n.stage = Ref(len(l.nodes)), l.stage
	for _, operand := range n.getOperands() {
		l.nodes[operand].useCount++
	}
	l.nodes = append(l.nodes, n)
	return n.result
}

// remove leaves a constant that nothing reads.
func (n *node) remove() { *n = node{result: n.result, stage: n.stage} }

// fuseProducts merges each product into the sum that alone reads it, and then finds the last uses.
func (l *linker) fuseProducts() {
	for i := range l.nodes {
		sum := &l.nodes[i]
		for side := 0; side < 2 && sum.op == Add; side++ {
			product, addend := &l.nodes[sum.operands[side]], sum.operands[1-side]
			if product.op == Multiply && product.useCount == 1 && product.stage == sum.stage {
				sum.op, sum.operands = multiplyAdd, [4]Ref{product.operands[0], product.operands[1], addend}
				product.remove()
			}
		}
	}
	for i := range l.nodes {
		for _, operand := range l.nodes[i].getOperands() {
			l.nodes[operand].lastUse = Ref(i)
		}
	}
}

// coalesceCopies computes a value straight into its target, where that overwrites nothing that
// is still to be read, and where nothing can overwrite the value while it is needed.
func (l *linker) coalesceCopies() {
	lastRead := map[[2]int]Ref{} // by stage and leaf
	for i := range l.nodes {
		for _, operand := range l.nodes[i].getOperands() {
			if leaf := &l.nodes[operand]; leaf.op == Variable {
				lastRead[[2]int{l.nodes[i].stage, int(leaf.value)}] = Ref(i)
			}
		}
	}
	for i := range l.nodes {
		n := &l.nodes[i]
		if n.op != copyValue {
			continue
		}
		source := &l.nodes[n.operands[0]]
		_, isTargetRead := l.nodeOf[n.value]
		isLocal := l.nodes[source.lastUse].stage == n.stage
		if source.op > Variable && source.stage == n.stage && !source.isStored && (isLocal || !isTargetRead) &&
			lastRead[[2]int{n.stage, int(n.value)}] <= source.result {
			source.value, source.isStored = n.value, true
			n.remove()
		}
	}
}

func (l *linker) allocateRows() *Code {
	code := &Code{offsets: map[Ref]int32{}, constants: map[Ref]float64{}}
	for i := range l.nodes {
		switch n := &l.nodes[i]; {
		case n.isStored:
			code.Writes = append(code.Writes, n.value)
		case n.op == Variable:
			code.Reads = append(code.Reads, n.value)
		case n.op == Number && n.useCount > 0:
			code.constants[n.value] = n.getNumber()
		}
	}
	slices.Sort(code.Reads)
	code.Writes = slices.Compact(slices.Sorted(slices.Values(code.Writes)))
	named := slices.AppendSeq(slices.Concat(code.Reads, code.Writes), maps.Keys(code.constants))
	for _, value := range slices.Compact(slices.Sorted(slices.Values(named))) {
		code.offsets[value] = code.addRow()
	}
	var free []int32 // a stack, so that the most recently used row is taken first
	for i := range l.nodes {
		n := &l.nodes[i]
		for _, operand := range n.getOperands() {
			if dead := &l.nodes[operand]; dead.lastUse == Ref(i) && dead.op > Variable && !dead.isStored {
				free, dead.lastUse = append(free, dead.rowOffset), 0
			}
		}
		switch {
		case n.op <= Variable || n.isStored:
			n.rowOffset = code.offsets[n.value]
		case len(free) > 0:
			n.rowOffset, free = free[len(free)-1], free[:len(free)-1]
		default:
			n.rowOffset = code.addRow()
		}
	}
	return code
}

func (c *Code) addRow() int32 {
	c.rowCount++
	return (c.rowCount - 1) * kernel.Lanes
}

// A Frame is the memory that some code runs in. Each goroutine needs its own.
type Frame struct {
	code   *Code
	memory []float64
	unused [kernel.Lanes]float64
}

// NewFrame sets the constants.
func (c *Code) NewFrame() *Frame {
	f := &Frame{code: c, memory: allocateAligned(int(c.rowCount) * kernel.Lanes)}
	for value, x := range c.constants {
		Fill(f.Row(value)[:], x)
	}
	return f
}

// Uses reports whether the code reads or writes the row of an input or a hoisted value.
func (c *Code) Uses(value Ref) bool {
	_, isUsed := c.offsets[value]
	return isUsed
}

// Row gives the lanes of an input or a hoisted value, or a scratch row if the code does not use it.
func (f *Frame) Row(value Ref) *[kernel.Lanes]float64 {
	if offset, isUsed := f.code.offsets[value]; isUsed {
		return (*[kernel.Lanes]float64)(f.memory[offset:])
	}
	return &f.unused
}

// Rows gives the rows of consecutive targets as one slice.
func (f *Frame) Rows(targets []Ref) []float64 {
	if len(targets) == 0 {
		return nil
	}
	return f.memory[f.code.offsets[targets[0]]:][:len(targets)*kernel.Lanes]
}

// Run runs a stage, after those before it.
func (f *Frame) Run(stage int) { f.code.stages[stage].run(f.memory) }
