package rule

import (
	"fmt"
	"math"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
)

// A Compiled is a rule as vector programs. It is immutable.
type Compiled struct {
	*Rule
	// Readouts has a formula for each name that the conditions read, but for the thresholds.
	Readouts []*formula.Formula
	Free     []int // the indices of the thresholds that are not fixed

	actions []int // by step
}

// Compile compiles a rule for a population.
func Compile(r *Rule, m *population.Model) (*Compiled, error) {
	c, err := compile(r, mdp.Labels{IDs: m.Actions})
	if err != nil {
		return nil, err
	}
	_, err = c.resolveReadouts(m)
	return c, err
}

func compile(r *Rule, actions mdp.Labels) (*Compiled, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	c := &Compiled{Rule: r}
	for i, t := range r.Thresholds {
		if !t.IsFixed() {
			c.Free = append(c.Free, i)
		}
	}
	for i, step := range r.Steps {
		action := slices.Index(actions.IDs, step.Then)
		if action < 0 {
			action = slices.Index(actions.Names, step.Then)
		}
		if isLast := i == len(r.Steps)-1; action < 0 || (step.If == nil) != isLast {
			const format = "step %d of the rule must name one of the model's actions, " +
				"and have a condition unless it is the last"
			return nil, fmt.Errorf(format, i+1)
		}
		c.actions = append(c.actions, action)
	}
	for _, name := range r.Names() {
		if r.FindThreshold(name) < 0 && c.findReadout(name) < 0 {
			c.Readouts = append(c.Readouts, formula.NewVariable(name))
		}
	}
	return c, nil
}

func (c *Compiled) findReadout(name string) int {
	return slices.IndexFunc(c.Readouts, func(f *formula.Formula) bool { return f.Root.Name == name })
}

func (c *Compiled) resolveReadouts(m *population.Model) (meanings []population.Meaning, err error) {
	meanings = make([]population.Meaning, len(c.Readouts))
	for i, readout := range c.Readouts {
		if meanings[i], err = Observable(m, readout.Root.Name); err != nil {
			return nil, fmt.Errorf("the rule reads %q: %w", readout.Root.Name, err)
		}
	}
	return meanings, nil
}

// LaneCount is the number of lanes of a [Chooser].
const LaneCount = 256

// Undecided is the action of a lane whose box of thresholds may hold several choices.
const Undecided = -1

// A Chooser applies a rule in many lanes at once. The caller fills the inputs, each of which
// has [LaneCount] lanes. Each goroutine needs its own.
type Chooser struct {
	Readings [][]float64 // as [Compiled] Readouts
	// Low and High bound the free thresholds. They are the same slices unless the chooser is for boxes.
	Low, High [][]float64

	compiled *Compiled
	machine  *formula.Machine
	routine  *formula.Routine
	choices  []float64
}

// NewChooser gives a chooser with one value of each free threshold in a lane.
func (c *Compiled) NewChooser() *Chooser { return c.newChooser(false) }

// NewBoxChooser gives a chooser with an interval of each free threshold in a lane.
func (c *Compiled) NewBoxChooser() *Chooser { return c.newChooser(true) }

func (c *Compiled) newChooser(forBoxes bool) *Chooser {
	program := new(formula.Program)
	addPoint := func() interval {
		input := program.Input(formula.WithState)
		return interval{input, input}
	}
	inputs := map[string]interval{}
	for _, readout := range c.Readouts {
		inputs[readout.Root.Name] = addPoint()
	}
	for _, t := range c.Thresholds {
		switch {
		case t.IsFixed():
			value := program.Constant(t.Candidates[0])
			inputs[t.Name] = interval{value, value}
		case forBoxes:
			inputs[t.Name] = interval{addPoint().low, addPoint().high}
		default:
			inputs[t.Name] = addPoint()
		}
	}
	last := len(c.Steps) - 1
	choice := program.Constant(float64(c.actions[last]))
	for i, step := range slices.Backward(c.Steps[:last]) {
		holds := encloseNode(program, step.If.Root, inputs)
		if !holds.isPoint() {
			choice = program.Apply(formula.Choose, holds.high, program.Constant(math.NaN()), choice)
		}
		choice = program.Apply(formula.Choose, holds.low, program.Constant(float64(c.actions[i])), choice)
	}
	chooser := &Chooser{compiled: c, routine: program.Routine(choice)}
	chooser.machine = program.NewMachine(LaneCount)
	chooser.choices = chooser.machine.Vector(choice)
	for _, readout := range c.Readouts {
		chooser.Readings = append(chooser.Readings, chooser.machine.Vector(inputs[readout.Root.Name].low))
	}
	for _, i := range c.Free {
		bounds := inputs[c.Thresholds[i].Name]
		chooser.Low = append(chooser.Low, chooser.machine.Vector(bounds.low))
		chooser.High = append(chooser.High, chooser.machine.Vector(bounds.high))
	}
	return chooser
}

// ChooseActions writes the action of each of the first len(actions) lanes. A lane gets
// [Undecided] if its box may hold several choices, or if a condition is not a number there.
func (c *Chooser) ChooseActions(actions []int32) {
	c.machine.Run(c.routine, len(actions))
	for lane, choice := range c.choices[:len(actions)] {
		if math.IsNaN(choice) {
			choice = Undecided
		}
		actions[lane] = int32(choice)
	}
}

// NewFault names the condition that is not a number in an [Undecided] lane of points.
func (c *Chooser) NewFault(lane int) error {
	r := c.compiled
	getValue := func(name string) float64 {
		threshold := r.FindThreshold(name)
		if threshold < 0 {
			return c.Readings[r.findReadout(name)][lane]
		} else if free := slices.Index(r.Free, threshold); free >= 0 {
			return c.Low[free][lane]
		}
		return r.Thresholds[threshold].Candidates[0]
	}
	index := slices.IndexFunc(r.Steps, func(s Step) bool { return s.If != nil && math.IsNaN(s.If.Value(getValue)) })
	return &fault.Error{
		Cause:  fmt.Sprintf("the condition %.80q comes to no number", r.Steps[max(0, index)].If.Text),
		Remedy: "guard a division, as in I / max(S + I, 1)",
	}
}
