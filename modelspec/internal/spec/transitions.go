package spec

import (
	"fmt"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/population"
)

func (e *epidemicSpec) readTransition(v yamlfile.Value) {
	fields := v.Fields("from", "to", "rate", "name", "where", "move")
	t := population.Transition{Rate: e.readFormula(fields["rate"], ofGroup), Name: readOptionalText(fields["name"])}
	t.From, t.To = e.readEnds(v, "transition", fields)
	if t.From == population.NoCell || t.To == population.NoCell {
		if move := fields["move"]; move.Written() && e.file.Err() == nil {
			move.Fail("move needs both from and to", "add the missing one, or choose the groups with where")
		}
	}
	if fields["where"].Written() || fields["move"].Written() {
		t.Destinations, t.ChangesGroup = e.readDestinations(v, fields["where"],
			fields["move"]), fields["move"].Written()
	}
	e.model.Transitions = append(e.model.Transitions, t)
}

// readEnds reads the compartments of a transition or an event. One of them may be absent.
func (e *epidemicSpec) readEnds(v yamlfile.Value, kind string, fields map[string]yamlfile.Value) (from, to int) {
	readEnd := func(end yamlfile.Value) int {
		if end.Written() {
			return e.findCompartment(end, end.Text())
		}
		if !e.fields["decisions"].Written() {
			end.Fail(end.Key+" is missing",
				"add it; births and departures need decisions, such as decisions: {every: 7}")
		}
		return population.NoCell
	}
	from, to = readEnd(fields["from"]), readEnd(fields["to"])
	if !fields["from"].Written() && !fields["to"].Written() {
		fields["from"].Fail("there is neither from nor to",
			"add both, or only to for births, or only from for departures")
	} else if from == to && from >= 0 && !fields["move"].Written() {
		v.Fail("this "+kind+" goes from "+e.model.Compartments[from]+" to itself", "correct one end, or remove it")
	}
	return from, to
}

func (e *epidemicSpec) findCompartment(at yamlfile.Value, name string) int {
	compartment := slices.Index(e.model.Compartments, name)
	if compartment < 0 && name != "" && len(e.model.Compartments) > 0 {
		at.FailUnknown("compartment", name, e.model.Compartments)
	}
	return compartment
}

// readLabelLists reads {AXIS: [LABEL, ...]}, and calls visit with the indexes of each valid list.
func (e *epidemicSpec) readLabelLists(v yamlfile.Value, visit func(at yamlfile.Value, axis int, labels []int)) {
	for _, entry := range entries(v) {
		axis := e.findAxis(entry, entry.Key)
		if axis < 0 {
			continue
		}
		known := e.model.Groups.Axes[axis].Labels
		var labels []int
		for _, item := range entry.OneOrMore() {
			if labels = append(labels, slices.Index(known, item.Text())); labels[len(labels)-1] < 0 {
				item.FailUnknown("label of "+entry.Key, item.Text(), known)
			}
		}
		if !slices.Contains(labels, -1) {
			visit(entry, axis, labels)
		}
	}
}

// readDestinations gives the Destinations of a transition with where or move.
func (e *epidemicSpec) readDestinations(v, where, move yamlfile.Value) []int {
	groups := &e.model.Groups
	if groups.Names == nil {
		v.Fail("where and move need groups", "add groups, or remove the key")
		return nil
	}
	isExcluded, newLabels := make([]bool, groups.Count()), map[int]int{}
	restrict := func(_ yamlfile.Value, axis int, labels []int) {
		for group, own := range groups.Labels {
			isExcluded[group] = isExcluded[group] || !slices.Contains(labels, own[axis])
		}
	}
	e.readLabelLists(where, restrict)
	e.readLabelLists(move, func(at yamlfile.Value, axis int, labels []int) {
		if len(labels) != 2 || labels[0] == labels[1] {
			at.Fail("move needs two different labels of "+at.Key, "write it as {"+at.Key+": [FROM, TO]}")
			return
		}
		restrict(at, axis, labels[:1])
		newLabels[axis] = labels[1]
	})
	if move.Written() && len(newLabels) == 0 && e.file.Err() == nil {
		move.Fail("move names no axis", "write it as {AXIS: [FROM, TO]}")
	}
	if !slices.Contains(isExcluded, false) {
		v.Fail("no group has the labels under where and move", "correct them, or add such a group")
	}
	destinations := slices.Repeat([]int{population.NoGroup}, groups.Count())
	for group, own := range groups.Labels {
		if isExcluded[group] {
			continue
		}
		keys := make([]string, len(own))
		for axis, label := range own {
			if newLabel, isMoved := newLabels[axis]; isMoved {
				label = newLabel
			}
			keys[axis] = groups.Axes[axis].Keys[label]
		}
		selected := groups.Select(keys...)
		if len(selected) == 0 {
			cause := fmt.Sprintf("move takes people from the group %s to %s, which is not in %s",
				fault.Quote(groups.Names[group]), fault.Quote(strings.Join(keys, "/")), groups.File)
			move.Fail(cause, "add its row, with a population of 0, or exclude the group with where")
			break
		}
		destinations[group] = selected[0]
	}
	return destinations
}

func (e *epidemicSpec) readStages(v yamlfile.Value) {
	m := &e.model
	for _, entry := range entries(v) {
		compartment, stageCount := e.findCompartment(entry, entry.Key), entry.Whole(1, maxSpecStages)
		if compartment < 0 || stageCount <= 1 {
			continue
		}
		if m.Stages == nil {
			m.Stages = slices.Repeat([]int{1}, len(m.Compartments))
		}
		m.Stages[compartment] = stageCount
	}
}

// checkStages refuses an exit from a compartment with stages that has no rate per person.
func (e *epidemicSpec) checkStages() {
	m := &e.model
	for _, t := range m.Transitions {
		if t.From == population.NoCell || t.From == t.To || m.StageCount(t.From) == 1 ||
			m.IsProportional(t.Rate, t.From) {
			continue
		}
		name := m.Compartments[t.From]
		e.locations[t.Rate].Fail(
			fmt.Sprintf("%s has stages, but its exit rate %.60q is not proportional to %[1]s", name, t.Rate.Text),
			fmt.Sprintf("write the rate as %s times a factor without %[1]s, or remove %[1]s from stages", name))
	}
}

func (e *epidemicSpec) readEvents(v yamlfile.Value) {
	if !v.Present() {
		return
	}
	e.requireDecisions(v, "an event")
	for _, item := range v.Limit(v.Items(), maxSpecItems) {
		fields := item.Fields("at", "every", "from", "to", "share", "count", "name")
		event := population.Event{Name: readOptionalText(fields["name"]), At: e.readRunTime(fields["at"])}
		event.From, event.To = e.readEnds(item, "event", fields)
		if fields["every"].Written() {
			event.Every = e.readPeriod(fields["every"])
		}
		switch share, count := fields["share"], fields["count"]; {
		case share.Written() == count.Written():
			item.Fail("an event must have exactly one of share and count",
				"give share, each person's probability, or count, the total")
		case count.Written():
			event.Count = e.readAmount(count, ofEveryone, yamlfile.Value.NonNegative)
		case !fields["from"].Written():
			share.Fail("an event with no from has nobody to take a share of", "add from, or give count")
		default:
			event.Share = e.readAmount(share, ofGroup, yamlfile.Value.Fraction)
		}
		e.model.Events = append(e.model.Events, event)
	}
}
