package policy

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats/scalar"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/source"
	"robustmdp/solver/mdp"
)

// A planReader gathers the rows of a policy, and checks that they make a whole one.
type planReader struct {
	path    string
	model   *mdp.Model
	actions *source.Finder
	states  map[int]*source.Finder // by step
	spans   map[[2]float64]int32   // the step of each time and until

	choices       []choice
	rows, stepped int // rows in all, and those with a step
	lastStep      int32
	faults        []*fault.Error
}

type choice struct {
	step, state, pair, line int32
	probability             float64
}

// fail records a fault, and reports whether it is worth looking for more.
func (p *planReader) fail(line int32, cause, remedy string) bool {
	p.faults = append(p.faults, &fault.Error{File: p.path, Line: int(line), Cause: cause, Remedy: remedy})
	return len(p.faults) <= fault.MaxFaults
}

func (p *planReader) stateID(state int) string { return fault.Quote(p.model.States.IDs[state]) }

func (p *planReader) plan() (mdp.Plan, error) {
	switch {
	case len(p.choices) == 0:
		return mdp.Plan{}, &fault.Error{File: p.path, Cause: "the policy has no actions", Remedy: "add a row for each state"}
	case p.stepped > 0 && p.stepped < p.rows:
		return mdp.Plan{}, &fault.Error{File: p.path, Cause: "only some rows of the policy have a step", Remedy: "give it to all, or to none"}
	}
	times, err := p.times()
	if err != nil {
		return mdp.Plan{}, err
	}
	slices.SortFunc(p.choices, func(a, b choice) int {
		return cmp.Or(int(a.step-b.step), int(a.pair-b.pair), int(a.line-b.line))
	})
	if p.checkWhole(); p.faults != nil {
		return mdp.Plan{}, fault.Join(p.faults)
	}
	p.choices = slices.DeleteFunc(p.choices, func(c choice) bool { return c.probability == 0 })
	for i := 1; i < len(p.choices); i++ {
		if a, b := p.choices[i-1], p.choices[i]; a.state == b.state && a.step == b.step {
			return p.mixed(b)
		}
	}
	steps := p.model.EachStep(p.model.FirstActions(), int(p.lastStep)+1)
	for _, c := range p.choices {
		steps[c.step][c.state] = c.pair
	}
	if p.stepped == 0 {
		return mdp.Plan{Policy: steps[0]}, nil
	}
	return mdp.Plan{Steps: steps, Times: times}, nil
}

// times gives those of a policy in continuous time, and puts its steps in their order.
// One that has steps and no times is from format version 1, and keeps its clock.
func (p *planReader) times() (times []float64, err error) {
	rate := p.model.Rate
	if rate == 0 || p.stepped == 0 {
		return nil, nil
	}
	if len(p.spans) == 0 {
		if p.model.Version1Rate != nil {
			rate, err = p.model.Version1Rate()
		}
		for step := range min(int(p.lastStep), len(p.choices)) + 2 {
			times = append(times, float64(step)/rate)
		}
		return times, err
	}
	times, order := []float64{0}, make([]int32, len(p.spans))
	for step, span := range slices.SortedFunc(maps.Keys(p.spans), func(a, b [2]float64) int { return slices.Compare(a[:], b[:]) }) {
		if !scalar.EqualWithinRel(span[0], times[step], 1e-9) {
			return nil, &fault.Error{File: p.path, Cause: fmt.Sprintf("the rows from time %v do not follow on from time %v", span[0], times[step]), Remedy: "start at 0, and let each time be the until before it"}
		}
		times, order[p.spans[span]] = append(times, span[1]), int32(step)
	}
	for i, c := range p.choices {
		p.choices[i].step = order[min(int(c.step), len(order)-1)]
	}
	return times, nil
}

// checkWhole walks the sorted choices beside the steps and states that need some.
func (p *planReader) checkWhole() {
	rest := p.choices
	for step := int32(0); step <= p.lastStep; step++ {
		if len(rest) > 0 && rest[0].step > step {
			p.fail(0, fmt.Sprintf("the policy has no rows for step %d", step), "number the steps from 0, with no gaps")
			return
		}
		state, end := 0, p.model.NumStates()
		if p.stepped > 0 {
			state, end = p.model.Stage(int(step))
		}
		for ; state < end; state++ {
			n := 0
			for n < len(rest) && rest[n].step == step && int(rest[n].state) == state {
				n++
			}
			if !p.model.Terminal(state) && !p.checkState(step, state, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// checkState reports whether to go on.
func (p *planReader) checkState(step int32, state int, choices []choice) bool {
	where := func() string {
		if p.stepped > 0 {
			return fmt.Sprintf("state %s at step %d", p.stateID(state), step)
		}
		return "state " + p.stateID(state)
	}
	if len(choices) == 0 {
		return p.fail(0, "the policy has no action for "+where(), "add a row for it")
	}
	sum := 0.0
	for i, c := range choices {
		if sum += c.probability; i > 0 && (c.pair == choices[i-1].pair || c.probability == 1 && choices[i-1].probability == 1) {
			return p.fail(max(c.line, choices[i-1].line), where()+" is listed more than once", "keep one row for it, or give each action's share in a probability column")
		}
	}
	if math.Abs(sum-1) > mdp.SumSlack {
		return p.fail(choices[0].line, fmt.Sprintf("the probabilities of the actions of %s sum to %.9g, not 1", where(), sum), "correct them")
	}
	return true
}

// mixed makes a randomised plan; witness is a choice that shares its state.
func (p *planReader) mixed(witness choice) (mdp.Plan, error) {
	if p.stepped > 0 {
		p.fail(witness.line, "a policy with steps cannot also be randomised", "give each state one action at each step")
		return mdp.Plan{}, p.faults[0]
	}
	mixed := make([]float64, p.model.NumPairs())
	for _, c := range p.choices {
		mixed[c.pair] = c.probability
	}
	for state := range p.model.NumStates() {
		first, end := p.model.Pairs(state)
		mdp.Rescale(mixed[first:end])
	}
	return mdp.Plan{Mixed: mixed}, nil
}
