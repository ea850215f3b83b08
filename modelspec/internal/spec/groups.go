package spec

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/modelspec/internal/matrix"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
)

// sharesAxis names the one axis of groups that are given by shares.
const sharesAxis = "group"

func (e *epidemicSpec) readGroups(ctx context.Context, v yamlfile.Value) {
	if e.shares = []float64{1}; !v.Written() {
		return
	}
	fields := v.Fields("shares", "table", "axes", "contacts", "contact_rows")
	switch table := fields["table"]; {
	case table.Written() && fields["shares"].Written():
		table.Fail("groups has both table and shares", "keep one of them; the table gives each group's population")
	case table.Written():
		e.readGroupTable(ctx, table, fields["axes"])
	case fields["axes"].Written():
		fields["axes"].Fail("axes names columns of a table, and there is none", "add table: groups.csv, or remove axes")
	default:
		e.readShares(fields["shares"])
	}
	e.axisOfKey = map[string]int{}
	for _, name := range e.model.Groups.Names {
		e.axisOfKey[name] = population.NoAxis
	}
	for a, axis := range e.model.Groups.Axes {
		for _, key := range axis.Keys {
			e.axisOfKey[key] = a
		}
	}
	if e.firstError() == nil {
		e.readMatrices(ctx, fields["contacts"], fields["contact_rows"])
	}
}

const reservedLabelRemedy = "rename it or, if it is the total, remove it; H.all is the total of all groups"

// readShares reads fractions, percentages or head counts.
func (e *epidemicSpec) readShares(v yamlfile.Value) {
	var names []string
	var labels [][]int
	e.shares = nil
	for i, entry := range v.Limit(v.Entries(), matrix.MaxGroups) {
		if entry.Key == population.AllGroups {
			entry.Fail("a group cannot be named "+fault.Quote(entry.Key), reservedLabelRemedy)
		}
		names, labels = append(names, entry.Key), append(labels, []int{i})
		e.shares = append(e.shares, entry.TrimSuffix("%").NonNegative())
	}
	e.model.Groups = population.NewGroups([]population.Axis{{Name: sharesAxis, Labels: names}}, labels)
	areWhole := !slices.ContainsFunc(e.shares, func(share float64) bool { return share != math.Trunc(share) })
	sum := mdp.Rescale(e.shares)
	const (
		percentRounding = 0.5  // of the sum of rounded percentages
		minHeadCount    = 1000 // below this, a sum that is not the population may be a typo in percentages
	)
	stated := e.fields["population"]
	switch {
	case e.file.Err() != nil || math.Abs(sum-1) <= mdp.SumSlack:
	case areWhole && sum >= minHeadCount && !stated.Written():
		e.groupPopulation = sum
	case stated.Written() && sum == stated.Real():
	case math.Abs(sum-100) <= percentRounding:
		if math.Abs(sum-100) > 100*mdp.SumSlack {
			e.notef("the shares of the groups sum to %.9g%%, and are rescaled to 100%%", sum)
		}
	case areWhole && sum >= minHeadCount && sum <= math.MaxFloat64:
		e.notef("the head counts of the groups sum to %.12g, and are rescaled to the population", sum)
	default:
		v.Fail(fmt.Sprintf("the shares sum to %.9g, not 1", sum),
			"give fractions that sum to 1, percentages that sum to 100, or head counts that sum to the population")
	}
}

func (e *epidemicSpec) readGroupTable(ctx context.Context, at, axesAt yamlfile.Value) {
	var axisNames []string
	for _, item := range axesAt.Limit(axesAt.OneOrMore(), maxSpecAxes) {
		if slices.Contains(axisNames, item.Text()) {
			item.Fail(fmt.Sprintf("the axis %s is given twice", fault.Quote(item.Text())), "keep one of them")
		}
		axisNames = append(axisNames, item.Text())
	}
	if axesAt.IsList() && axisNames == nil {
		axesAt.Fail("axes is empty", "list the columns that label the groups, as in [age, risk]")
	}
	path := e.resolvePath(at)
	if e.file.Err() != nil {
		return
	}
	table, err := matrix.ReadGroups(ctx, e.fsys, path, axisNames)
	if !e.recordError(err) {
		return
	}
	var axes []population.Axis
	for a, axis := range table.Axes {
		axes = append(axes, population.Axis{Name: axis.Name, Labels: axis.Labels})
		if label := slices.Index(axis.Labels, population.AllGroups); label >= 0 {
			group := slices.IndexFunc(table.Labels, func(own []int) bool { return own[a] == label })
			cause := "a group cannot have the label " + fault.Quote(population.AllGroups)
			e.recordError(&fault.Error{File: path, Line: table.Lines[group], Cause: cause, Remedy: reservedLabelRemedy})
		}
	}
	groups := &e.model.Groups
	*groups = population.NewGroups(axes, table.Labels)
	groups.File, groups.Constants = path, map[string][]float64{}
	for _, people := range table.Population {
		groups.Sizes = append(groups.Sizes, math.Round(people))
	}
	e.groupPopulation, e.shares = floats.Sum(groups.Sizes), slices.Clone(groups.Sizes)
	if !(e.groupPopulation >= 1 && e.groupPopulation <= maxSpecPopulation) {
		cause := fmt.Sprintf("the groups have %.12g people in all", e.groupPopulation)
		remedy := fmt.Sprintf("it must be from 1 to %d", maxSpecPopulation)
		e.recordError(&fault.Error{File: path, Cause: cause, Remedy: remedy})
	}
	mdp.Rescale(e.shares)
	e.notes = append(e.notes, table.Notes...)
	for _, constant := range table.Constants {
		if !formula.IsName(constant.Name) {
			e.notef("%s: the column %s is not a valid name in formulas, and is left out", path,
				fault.Quote(constant.Name))
			continue
		}
		e.declareName(at, constant.Name, "a column of "+path)
		groups.Constants[constant.Name] = constant.Values
	}
	fmt.Fprintf(e.digest, "%q %v %v\n", groups.Names, groups.Sizes, groups.Constants)
}

// readPopulation reads the key, or takes the total of the groups.
func (e *epidemicSpec) readPopulation() {
	m := &e.model
	e.population = e.fields["population"]
	text, isSet := e.opts.Set["population"]
	if isSet {
		e.population = e.parseSetting("population", text)
	}
	if m.Population = int(min(e.groupPopulation, maxSpecPopulation)); m.Population > 0 && !e.population.Written() {
		return
	}
	minPopulation := 1
	if m.IsOpen() {
		minPopulation = 0
	}
	m.Population = e.population.Whole(minPopulation, maxSpecPopulation)
	switch {
	case m.Groups.Sizes == nil || float64(m.Population) == e.groupPopulation || e.file.Err() != nil:
	case isSet:
		m.Groups.Sizes = apportion(float64(m.Population), e.shares)
	default:
		cause := fmt.Sprintf("population is %d, but %s has %.12g people",
			m.Population, m.Groups.File, e.groupPopulation)
		e.population.Fail(cause, "remove population, as the table gives it")
	}
}

func (e *epidemicSpec) findAxis(at yamlfile.Value, name string) int {
	var names []string
	for _, axis := range e.model.Groups.Axes {
		names = append(names, axis.Name)
	}
	axis := slices.Index(names, name)
	if axis < 0 && name != "" {
		at.FailUnknown("axis", name, names)
	}
	return axis
}

// listKeys gives the suffixes of a name that differs along an axis, or by group for NoAxis.
func (e *epidemicSpec) listKeys(axis int) []string {
	if axis == population.NoAxis {
		return e.model.Groups.Names
	}
	return e.model.Groups.Axes[axis].Keys
}

// readByGroup gives the parts of a value such as {by_group: {young: 1, old: 2}}, each with the
// key of its label or group, and reports whether it is such a value.
func (e *epidemicSpec) readByGroup(v yamlfile.Value) (parts []yamlfile.Value, isByGroup bool) {
	if !v.Has("by_group") {
		return nil, false
	}
	if v = v.Fields("by_group")["by_group"]; e.model.Groups.Names == nil {
		v.Fail("by_group is used, but the spec has no groups", "add groups, with their shares")
		return nil, true
	}
	written, keys := e.matchAxis(v)
	fields := v.Fields(written...)
	for i, name := range written {
		part := fields[name]
		if !part.Written() {
			part.Fail("by_group leaves out the group "+fault.Quote(name), "give each group its own")
			return nil, true
		}
		part.Key = keys[i]
		parts = append(parts, part)
	}
	return parts, true
}

// matchAxis gives the labels, qualified labels or names of groups that a by_group lists, and their keys.
func (e *epidemicSpec) matchAxis(v yamlfile.Value) (written, keys []string) {
	isListed := map[string]bool{}
	for _, entry := range v.Entries() {
		isListed[entry.Key] = true
	}
	written, keys = e.model.Groups.Names, e.model.Groups.Names
	bestScore, exactAxis := math.MinInt, ""
	consider := func(axisName string, labels, axisKeys []string) {
		matchCount := 0
		for _, label := range labels {
			if isListed[label] {
				matchCount++
			}
		}
		isExact := matchCount == len(isListed) && matchCount == len(labels)
		if isExact && exactAxis != "" && axisName != "" {
			v.Fail(fmt.Sprintf("these labels are those of both %s and %s", exactAxis, axisName),
				"write each with its axis, as in "+axisName+"="+labels[0])
		} else if isExact {
			exactAxis = axisName
		}
		// Most matches first, and then fewest labels left out.
		if score := matchCount*matrix.MaxGroups - len(labels); score > bestScore {
			bestScore, written, keys = score, labels, axisKeys
		}
	}
	for _, axis := range e.model.Groups.Axes {
		qualified := make([]string, len(axis.Labels))
		for i, label := range axis.Labels {
			qualified[i] = axis.Name + "=" + label
		}
		consider(axis.Name, axis.Labels, axis.Keys)
		consider(axis.Name, qualified, axis.Keys)
	}
	consider("", e.model.Groups.Names, e.model.Groups.Names)
	return written, keys
}

// base drops the label from a constant's name, such as share.old.
func (e *epidemicSpec) base(name string) string {
	base, key, _ := strings.Cut(name, ".")
	if _, isKey := e.axisOfKey[key]; isKey {
		return base
	}
	return name
}

// selectGroups gives the groups that a constant such as share.old belongs to, or nil for all.
func (e *epidemicSpec) selectGroups(name string) []int {
	if base := e.base(name); base != name {
		return e.model.Groups.Select(name[len(base)+1:])
	}
	return nil
}

// spreadOverGroups gives a name the same keys in all sets: those of one axis if the sets
// agree on it, and else the groups' names. The copies of a distribution have the same draws.
func (e *epidemicSpec) spreadOverGroups(sets ...parameters) {
	axisOfName := map[string]int{}
	for _, set := range sets {
		for name := range set {
			if base := e.base(name); base != name {
				axis := e.axisOfKey[name[len(base)+1:]]
				if other, isKnown := axisOfName[base]; isKnown && other != axis {
					axis = population.NoAxis
				}
				axisOfName[base] = axis
			}
		}
	}
	for _, set := range sets {
		// In reverse order name.label precedes name, and so overrides it.
		for _, name := range slices.Backward(set.names()) {
			base, p := e.base(name), set[name]
			axis, isByGroup := axisOfName[base]
			if !isByGroup || base != name && e.axisOfKey[name[len(base)+1:]] == axis {
				continue
			}
			keys := e.listKeys(axis)
			if base != name {
				keys = nil
				for _, group := range e.selectGroups(name) {
					keys = append(keys, e.model.Groups.Names[group])
				}
			}
			p.stream = name
			for _, key := range keys {
				if _, isDefined := set[base+"."+key]; !isDefined {
					set[base+"."+key] = p
				}
			}
			delete(set, name)
		}
	}
}
