package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// listBaseNames drops the labels from some names of a formula, and replaces each sum by the names in it.
func listBaseNames(names []string) (bases []string) {
	for _, name := range names {
		if operand, isSum := formula.ParseSum(name); isSum {
			bases = append(bases, listBaseNames(operand.Names)...)
		} else if base, _ := formula.SplitName(name); !strings.Contains(base, "(") {
			bases = append(bases, base)
		}
	}
	return bases
}

// findDependencies gives the base names that some names read, themselves included, through
// the expressions, the variables of some actions and the parameters of some scenarios.
func (e *epidemicSpec) findDependencies(names []string, actions []parameters, scenarios []scenario) map[string]bool {
	definitions := map[string][]*formula.Formula{}
	for name, f := range e.model.Expressions {
		definitions[name] = append(definitions[name], f)
	}
	sets := slices.Clone(actions)
	for _, sc := range scenarios {
		sets = append(sets, sc.set)
	}
	for _, set := range sets {
		for name, p := range set {
			if p.formula != nil {
				definitions[e.base(name)] = append(definitions[e.base(name)], p.formula)
			}
		}
	}
	isRead := map[string]bool{}
	for pending := listBaseNames(names); len(pending) > 0; pending = pending[1:] {
		if name := pending[0]; !isRead[name] {
			isRead[name] = true
			for _, f := range definitions[name] {
				pending = append(pending, listBaseNames(f.Names)...)
			}
		}
	}
	return isRead
}

// sortByDependency lists some names so that each follows those that it uses. For each cycle it
// calls reportCycle with a name in it and the cause.
func sortByDependency(names []string, listUses func(string) []string, reportCycle func(name, cause string)) []string {
	var order, path []string
	isSorted := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if isDone, isVisited := isSorted[name]; isDone {
			return
		} else if isVisited {
			cycle := strings.Join(path[slices.Index(path, name):], " uses ")
			reportCycle(name, fmt.Sprintf("%s is defined by itself: %.200s uses %s", name, cycle, name))
			isSorted[name] = true
			return
		}
		isSorted[name], path = false, append(path, name)
		for _, used := range listUses(name) {
			visit(used)
		}
		isSorted[name], order, path = true, append(order, name), path[:len(path)-1]
	}
	for _, name := range names {
		visit(name)
	}
	return order
}

func (e *epidemicSpec) checkExpressionCycles() {
	expressions := e.model.Expressions
	listUses := func(name string) []string {
		isOther := func(used string) bool { return expressions[used] == nil }
		return slices.DeleteFunc(listBaseNames(expressions[name].Names), isOther)
	}
	sortByDependency(slices.Sorted(maps.Keys(expressions)), listUses, func(name, cause string) {
		e.locations[expressions[name]].Fail(cause,
			"break the cycle: define one of these expressions without the others")
	})
}

// findUsedNames gives the base names in all formulas, but the compartments, the actions' variables and N.
func (e *epidemicSpec) findUsedNames(settings parameters) map[string]bool {
	var names []string
	sets := append([]parameters{e.declared, settings}, e.actions...)
	for _, sc := range e.scenarios {
		sets = append(sets, sc.set)
	}
	for _, set := range sets {
		for _, p := range set {
			if p.formula != nil {
				names = append(names, p.formula.Names...)
			}
		}
	}
	used := map[string]bool{}
	for _, name := range listBaseNames(slices.Concat(names, e.listModelNames())) {
		used[name] = true
	}
	delete(used, population.PopulationName)
	for _, name := range slices.Concat(e.model.Compartments, e.actions[0].names()) {
		delete(used, e.base(name))
	}
	return used
}

// listModelNames lists the names in the model's formulas and in initial.
func (e *epidemicSpec) listModelNames() (names []string) {
	for _, f := range e.formulas {
		names = append(names, f.Names...)
	}
	if e.start != nil {
		for _, c := range e.start.written {
			names = append(names, c.formula.Names...)
		}
	}
	return names
}

func (e *epidemicSpec) noteUnusedDefinitions(used map[string]bool) {
	for _, name := range slices.Sorted(maps.Keys(e.definitions)) {
		if !used[name] && !e.ruleNames[name] && e.model.Groups.Constants[name] == nil {
			e.notef("no formula uses %s, %s", name, e.definitions[name])
		}
	}
}

// readSettings gives the parameters that the options override.
func (e *epidemicSpec) readSettings() parameters {
	settings := parameters{}
	for _, name := range slices.Sorted(maps.Keys(e.opts.Set)) {
		if name != "population" {
			e.define(settings, e.parseSetting(name, e.opts.Set[name]))
		}
	}
	return settings
}

// checkNames looks for parameters that clash with other names or do nothing,
// and lists those that may be set.
func (e *epidemicSpec) checkNames(settings parameters) []string {
	used, variables := e.findUsedNames(settings), map[string]bool{}
	e.noteUnusedDefinitions(used)
	maps.DeleteFunc(used, func(name string, _ bool) bool { return e.definitions[name] != "" })
	for name := range e.actions[0] {
		variables[e.base(name)] = true
	}
	known := slices.Sorted(maps.Keys(used))
	for _, full := range e.declared.names() {
		at, name := e.declared[full].at, e.base(full)
		switch e.checkNewName(at, name); {
		case variables[name]:
			at.Fail(name+" is both a parameter and a variable of the actions", "rename one of them")
		case slices.Contains(known, name):
		case e.preset && !e.ruleNames[name]:
			at.FailUnknown("parameter", name, known)
		default:
			if known = append(known, name); !e.ruleNames[name] {
				e.notef("no formula uses the parameter %s", name)
			}
		}
	}
	for i, signal := range e.model.Signals {
		if _, declared := e.declared[signal.Name]; declared || variables[signal.Name] {
			entries(e.fields["signals"])[i].Fail(signal.Name+" is both a signal and a parameter or variable",
				"rename one of them")
		}
	}
	check := func(set parameters, known []string) {
		for _, name := range set.names() {
			if !slices.Contains(known, e.base(name)) {
				set[name].at.FailUnknown("parameter", name, known)
			}
		}
	}
	for _, sc := range e.scenarios {
		check(sc.set, known)
	}
	check(settings, slices.Concat([]string{"population"}, known, e.thresholds))
	return known
}

// completeScenarios gives each scenario all its parameters. Each of these
// overrides the one before: parameters, the file of draws, the scenario, the options.
func (e *epidemicSpec) completeScenarios(settings parameters) {
	drawn := e.posterior.parameters()
	sets := []parameters{e.declared, drawn, settings}
	for _, sc := range e.scenarios {
		sets = append(sets, sc.set)
	}
	e.spreadOverGroups(sets...)
	assumed, defined := map[string]bool{}, map[string]int{}
	for i := range e.scenarios {
		sc, all := &e.scenarios[i], maps.Clone(e.declared)
		for _, layer := range []parameters{drawn, sc.set, settings} {
			maps.Copy(all, layer)
		}
		for name, p := range all {
			_, own := sc.set[name]
			defined[name]++
			assumed[name] = assumed[name] || own || p.draw != nil
		}
		sc.set = all
	}
	m := &e.model
	m.Variables = map[string]bool{}
	for name := range e.actions[0] {
		m.Constants, m.Variables[name] = append(m.Constants, name), true
	}
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		if defined[name] < len(e.scenarios) {
			continue
		}
		if m.Constants = append(m.Constants, name); assumed[name] {
			m.Assumed = append(m.Assumed, name)
		}
	}
	slices.Sort(m.Constants)
}

// dropUnread keeps only the constants that the model's formulas or a rule read.
func (e *epidemicSpec) dropUnread() {
	read := e.findDependencies(slices.AppendSeq(e.listModelNames(), maps.Keys(e.ruleNames)), e.actions, nil)
	isUnread := func(name string) bool { return !read[e.base(name)] }
	m := &e.model
	m.Constants, m.Assumed = slices.DeleteFunc(m.Constants, isUnread), slices.DeleteFunc(m.Assumed, isUnread)
}

// findUncertain marks the parameters that are drawn, depend on a draw, or differ between scenarios.
func (e *epidemicSpec) findUncertain() {
	m := &e.model
	m.Uncertain = map[string]bool{}
	for c, name := range m.Constants {
		differs := func(o population.Outcome) bool { return o.Values[0][c] != m.Outcomes[0].Values[0][c] }
		m.Uncertain[name] = !m.Variables[name] && slices.ContainsFunc(m.Outcomes, differs)
	}
	m.Assumed = slices.DeleteFunc(m.Assumed, func(name string) bool { return !m.Uncertain[name] })
	for _, sc := range e.scenarios {
		for _, name := range sc.order {
			readsUncertain := slices.ContainsFunc(sc.uses[name], func(used string) bool { return m.Uncertain[used] })
			m.Uncertain[name] = m.Uncertain[name] || sc.set[name].draw != nil || readsUncertain
		}
	}
	// A variable may vary if it reads any parameter that can: one that is drawn, or set by a scenario.
	m.Varying = maps.Clone(m.Uncertain)
	varyingBases := map[string]bool{}
	for name, isUncertain := range m.Uncertain {
		varyingBases[e.base(name)] = varyingBases[e.base(name)] || isUncertain
	}
	for _, action := range e.actions {
		for name, variable := range action {
			if len(variable.formula.Names) == 0 {
				continue
			}
			for read := range e.findDependencies(variable.formula.Names, nil, nil) {
				m.Varying[name] = m.Varying[name] || varyingBases[read] || len(e.scenarios) > 1
			}
		}
	}
}
