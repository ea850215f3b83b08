package rulesearch

import (
	"math"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/rule"
)

// A partition groups candidates into classes that have made the same choices so far. Each
// goroutine needs its own.
//
// A class is first decided as a whole, by interval arithmetic over its bounding box. Only if that
// fails are its members decided one by one. Both stages run on vectors.
type partition struct {
	points, boxes *rule.Chooser
	axes          []axis

	members   []member
	classes   []class
	low, high [][]float64 // by axis and class

	// After splitClasses, each class has its action and the class that it came from.
	actions, sources []int32

	undecided     []int32 // classes
	memberActions []int32
}

type member struct {
	candidate candidate
	position  int32 // in the list that it was added with
}

// A class is a range of members, all of one list.
type class struct{ first, end, list int32 }

func newPartition(c *rule.Compiled) *partition {
	return &partition{
		points: c.NewChooser(), boxes: c.NewBoxChooser(),
		low: make([][]float64, len(c.Free)), high: make([][]float64, len(c.Free)),
	}
}

func (p *partition) reset(s *space) {
	p.axes, p.members, p.classes = s.axes, p.members[:0], p.classes[:0]
	for i := range p.low {
		p.low[i], p.high[i] = p.low[i][:0], p.high[i][:0]
	}
}

// addList adds a class. Lists are numbered in the order in which they are added.
func (p *partition) addList(candidates []candidate) {
	first := len(p.members)
	for position, c := range candidates {
		p.members = append(p.members, member{c, int32(position)})
	}
	p.appendClass(class{int32(first), int32(len(p.members)), int32(len(p.classes))})
}

func (p *partition) getMembers(c class) []member { return p.members[c.first:c.end] }

func (p *partition) appendClass(c class) {
	p.classes = append(p.classes, c)
	for i := range p.axes {
		p.low[i], p.high[i] = append(p.low[i], 0), append(p.high[i], 0)
	}
	p.updateBox(len(p.classes) - 1)
}

func (p *partition) updateBox(index int) {
	members := p.getMembers(p.classes[index])
	for i := range p.axes {
		a, low, high := &p.axes[i], math.Inf(1), math.Inf(-1)
		for _, m := range members {
			value := a.getValue(m.candidate)
			if value < low {
				low = value
			}
			if value > high {
				high = value
			}
		}
		p.low[i][index], p.high[i][index] = low, high
	}
}

// splitClasses applies the rule to readings, which are by readout and class. New classes are
// appended. A class for which isHeld is true is not split, and its action is arbitrary.
func (p *partition) splitClasses(readings [][]float64, isHeld func(class int) bool) error {
	count := len(p.classes)
	p.actions, p.sources = resize(p.actions, count), resize(p.sources, count)
	p.decideClasses(readings)
	p.undecided = p.undecided[:0]
	for index, action := range p.actions {
		if p.sources[index] = int32(index); action == rule.Undecided && !isHeld(index) {
			p.undecided = append(p.undecided, int32(index))
		}
	}
	if err := p.decideMembers(readings); err != nil {
		return err
	}
	actions := p.memberActions
	for _, index := range p.undecided {
		size := len(p.getMembers(p.classes[index]))
		p.splitClass(index, actions[:size])
		actions = actions[size:]
	}
	return nil
}

func resize[T any](values []T, length int) []T { return slices.Grow(values[:0], length)[:length] }

func (p *partition) decideClasses(readings [][]float64) {
	// Interval arithmetic does not repay its cost when most classes have one member.
	useBoxes, chooser := 2*len(p.classes) < len(p.members), p.points
	if useBoxes {
		chooser = p.boxes
	}
	for first := 0; first < len(p.classes); first += rule.LaneCount {
		end := min(first+rule.LaneCount, len(p.classes))
		for i, values := range readings {
			copy(chooser.Readings[i], values[first:end])
		}
		for i := range p.axes {
			if copy(chooser.Low[i], p.low[i][first:end]); useBoxes {
				copy(chooser.High[i], p.high[i][first:end])
			}
		}
		chooser.ChooseActions(p.actions[first:end])
	}
	if useBoxes || len(p.classes) == len(p.members) {
		return
	}
	for index, c := range p.classes {
		if c.end-c.first > 1 {
			p.actions[index] = rule.Undecided
		}
	}
}

// decideMembers sets memberActions, for the members of the undecided classes in turn.
func (p *partition) decideMembers(readings [][]float64) error {
	p.memberActions = p.memberActions[:0]
	laneCount := 0
	flush := func() error {
		first := len(p.memberActions)
		p.memberActions = slices.Grow(p.memberActions, laneCount)[:first+laneCount]
		p.points.ChooseActions(p.memberActions[first:])
		laneCount = 0
		if lane := slices.Index(p.memberActions[first:], rule.Undecided); lane >= 0 {
			return p.points.NewFault(lane)
		}
		return nil
	}
	for _, index := range p.undecided {
		for members := p.getMembers(p.classes[index]); len(members) > 0; {
			count := min(len(members), rule.LaneCount-laneCount)
			for i, values := range readings {
				formula.Fill(p.points.Readings[i][laneCount:][:count], values[index])
			}
			for i := range p.axes {
				a, lanes := &p.axes[i], p.points.Low[i][laneCount:][:count]
				for lane := range lanes {
					lanes[lane] = a.getValue(members[lane].candidate)
				}
			}
			if members, laneCount = members[count:], laneCount+count; laneCount < rule.LaneCount {
				continue
			}
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if laneCount == 0 {
		return nil
	}
	return flush()
}

// splitClass keeps the members that agree with the first, and makes a new class of those that
// take each other action.
func (p *partition) splitClass(index int32, actions []int32) {
	whole := p.classes[index]
	members := p.getMembers(whole)
	for first := 0; first < len(members); {
		action, end := actions[first], first
		for i := first; i < len(members); i++ {
			if actions[i] == action {
				members[i], members[end] = members[end], members[i]
				actions[i], end = actions[end], end+1
			}
		}
		part := class{whole.first + int32(first), whole.first + int32(end), whole.list}
		if first > 0 {
			p.actions, p.sources = append(p.actions, action), append(p.sources, index)
			p.appendClass(part)
		} else if p.actions[index] = action; part != whole {
			p.classes[index] = part
			p.updateBox(int(index))
		}
		first = end
	}
}
