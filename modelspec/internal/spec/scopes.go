package spec

import (
	"fmt"
	"maps"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// resolveScenarios checks that each scenario defines all that is used, and sorts its parameters.
func (e *epidemicSpec) resolveScenarios() {
	for c, name := range e.model.Constants {
		if e.model.Variables[name] {
			e.variableIndexes = append(e.variableIndexes, c)
		}
	}
	for i := 0; i < len(e.scenarios) && e.file.Err() == nil; i++ {
		sc := &e.scenarios[i]
		names := sc.set.names()
		if i > 0 && slices.Equal(names, e.scenarios[i-1].setup.Constants) {
			sc.setup = e.scenarios[i-1].setup
			e.sortParameters(sc)
			continue
		}
		sc.setup = e.newSetupModel(names)
		e.sortParameters(sc)
		e.checkFormulas(sc, i == 0)
	}
}

// newSetupModel gives the model as formulas see it before a run: N and the sizes are those at time 0.
func (e *epidemicSpec) newSetupModel(parameterNames []string) *population.Model {
	setup := e.model
	setup.Constants, setup.VariableFormulas, setup.Transitions, setup.Events = parameterNames, nil, nil, nil
	if setup.Groups.Sizes == nil {
		setup.Groups.Sizes = apportion(float64(setup.Population), e.shares)
	}
	return &setup
}

// visitUsesIn is VisitUses for some groups together, as in a definition by label.
func visitUsesIn(m *population.Model, f *formula.Formula, groups []int, visit func(population.Use)) {
	if len(f.Names) > 0 || f.Root.Uses(formula.Contacts) {
		m.VisitUsesIn(f, groups, visit)
	}
}

// readsGroupName reports whether a formula has a name, other than size, that differs between some groups.
func readsGroupName(m *population.Model, f *formula.Formula, groups []int) (reads bool) {
	visitUsesIn(m, f, groups, func(use population.Use) {
		isUnknown := use.Contacts == nil && use.Meaning.Kind == population.Unknown
		reads = reads || isUnknown && m.Groups.Names != nil && m.Defines(use.Name)
	})
	return reads
}

// isStatic reports whether a use has one value throughout a run.
func (e *epidemicSpec) isStatic(m *population.Model, use population.Use) bool {
	switch use.Meaning.Kind {
	case population.Number, population.Expression, population.GroupSum:
		return true
	case population.Constant:
		return !e.model.Variables[m.Constants[use.Meaning.Index]]
	}
	return false
}

func (e *epidemicSpec) sortParameters(sc *scenario) {
	sc.uses = map[string][]string{}
	for _, name := range sc.setup.Constants {
		if p := sc.set[name]; p.formula != nil {
			sc.uses[name] = e.checkSetupFormula(sc, p.formula, e.selectGroups(name), false)
		}
	}
	listUses := func(name string) []string { return sc.uses[name] }
	sc.order = sortByDependency(sc.setup.Constants, listUses, func(name, cause string) {
		sc.set[name].at.Fail(cause, "give one of them a number")
	})
}

// checkSetupFormula checks a parameter or an initial count, and lists the parameters that it reads.
func (e *epidemicSpec) checkSetupFormula(sc *scenario, f *formula.Formula, groups []int, isCount bool) (uses []string) {
	at := e.locations[f]
	checkUse := func(use population.Use) {
		kind := use.Meaning.Kind
		switch {
		case kind == population.Constant:
			uses = append(uses, sc.setup.Constants[use.Meaning.Index])
		case e.file.Full() || e.isStatic(sc.setup, use) || isCount && use.Name == population.SizeName:
		case use.Contacts != nil:
			at.Fail(contactsOutside, contactsRemedy)
		case kind != population.Unknown || e.model.Variables[use.Name]:
			remedy := "use numbers, N and parameters"
			if !isCount {
				remedy += ", or move it to expressions"
			}
			at.Fail(fmt.Sprintf("%s changes during a run, so %s cannot use it", use.Name, at.Key), remedy)
		case !isCount && sc.setup.Defines(use.Name):
			at.Fail(fmt.Sprintf("%s differs by group, but the parameter %s has one value", use.Name, at.Key),
				"move "+at.Key+" to expressions, which are evaluated in each group")
		default:
			e.failUnknown(sc, sc.setup, f, use)
		}
	}
	if isCount && readsGroupName(sc.setup, f, groups) {
		sc.setup.VisitUses(f, sc.setup.Groups.Expand(groups), checkUse)
	} else {
		visitUsesIn(sc.setup, f, groups, checkUse)
	}
	return uses
}

const (
	contactsOutside = "contacts is a sum over the groups that one group meets, so only a rate can use it"
	contactsRemedy  = "move it to the rate of a transition, or into sum(...)"
)

func (e *epidemicSpec) checkFormulas(sc *scenario, isFirst bool) {
	m := e.model
	m.Constants = slices.Sorted(slices.Values(slices.Concat(sc.setup.Constants, e.actions[0].names())))
	m.VariableFormulas = nil
	variableFormulas := e.findVariableFormulas(sc, &m)
	if isFirst {
		e.model.VariableFormulas = variableFormulas
	}
	if e.start != nil {
		if isFirst {
			e.splitCountsByGroup(sc.setup)
		}
		for _, c := range e.start.written {
			e.checkSetupFormula(sc, c.formula, c.groups, true)
		}
	}
	if m.VariableFormulas = variableFormulas; e.file.Err() != nil {
		return
	}
	allGroups, isMatrixUsed := m.Groups.Expand(nil), map[string]bool{}
	for _, f := range e.formulas {
		groups := map[scope][]int{ofGroup: allGroups, ofAnywhere: allGroups[:1]}[f.scope]
		m.VisitUses(f.Formula, groups, func(use population.Use) {
			if use.Contacts != nil {
				isMatrixUsed[use.Contacts.Name] = true
			}
			e.checkUse(sc, &m, f, use)
		})
	}
	for _, matrix := range m.Groups.Matrices {
		if isFirst && !isMatrixUsed[matrix.Name] {
			e.notef("no rate uses %s(...), so the matrix of contacts does nothing", formatContactsName(matrix.Name))
		}
	}
}

func formatContactsName(matrixName string) string {
	if matrixName == "" {
		return "contacts"
	}
	return "contacts." + matrixName
}

// findVariableFormulas checks the actions' variables, and gives those that change during a run or by group.
func (e *epidemicSpec) findVariableFormulas(sc *scenario, m *population.Model) map[string][]*formula.Formula {
	var formulas map[string][]*formula.Formula
	for a, action := range e.actions {
		for _, name := range action.names() {
			f, groups, isStatic := action[name].formula, e.selectGroups(name), true
			visitUsesIn(m, f, groups, func(use population.Use) { isStatic = isStatic && e.isStatic(m, use) })
			if isStatic {
				continue
			}
			if formulas == nil {
				formulas = map[string][]*formula.Formula{}
			}
			if formulas[name] == nil {
				formulas[name] = make([]*formula.Formula, len(e.actions))
			}
			formulas[name][a] = f
			m.VisitUses(f, m.Groups.Expand(groups)[:1], func(use population.Use) {
				isVariable := use.Meaning.Kind == population.Constant && !e.isStatic(m, use)
				if isVariable {
					action[name].at.Fail(fmt.Sprintf("%s uses %s, which the actions set too", name, use.Name),
						"use parameters, or combine the variables under expressions")
				} else if use.Meaning.Kind == population.People {
					e.requireDecisions(action[name].at, "a variable that reads "+use.Name)
				}
				e.checkUse(sc, m, scopedFormula{f, ofGroup}, use)
			})
		}
	}
	return formulas
}

// checkUse checks a name or a call of contacts that a formula reads, directly or not.
func (e *epidemicSpec) checkUse(sc *scenario, m *population.Model, f scopedFormula, use population.Use) {
	at, name, kind := e.locations[f.Formula], use.Name, use.Meaning.Kind
	if use.Within != f.Formula {
		name += ", which it reads through " + e.locations[use.Within].Key + ","
	}
	switch {
	case e.file.Full():
	case use.Contacts != nil:
		e.checkContacts(f, use)
	case kind == population.Unknown || kind != population.Constant && e.isSetByAnyScenario(use.Name):
		e.failUnknown(sc, m, f.Formula, use)
	case (kind == population.Reading || kind == population.TimeUnder) && f.scope != ofAnywhere:
		at.Fail(name+" is a signal, which only a rule can read", "use the compartments, or for a measure {count: NAME}")
	case f.scope == ofConstants && !e.isStatic(m, use) && kind != population.Size:
		at.Fail(fmt.Sprintf("%s changes during a run, so %s cannot use it", name, at.Key),
			"use numbers, N and parameters")
	case f.scope == ofSignal && kind == population.WalkValue:
		at.Fail(name+" is a random walk, which no rule may read, even through a signal",
			"use the compartments, or an observation")
	case kind == population.Time:
		e.requireDecisions(at, "the time t")
	}
}

func (e *epidemicSpec) isSetByAnyScenario(name string) bool {
	return slices.ContainsFunc(e.scenarios, func(sc scenario) bool { _, isSet := sc.set[name]; return isSet })
}

func (e *epidemicSpec) checkContacts(f scopedFormula, use population.Use) {
	groups := &e.model.Groups
	var known []string
	for _, matrix := range groups.Matrices {
		known = append(known, formatContactsName(matrix.Name))
	}
	switch at, name := e.locations[use.Within], formatContactsName(use.Contacts.Name); {
	case !use.InGroup:
		e.locations[f.Formula].Fail(contactsOutside, contactsRemedy)
	case known == nil:
		at.Fail("this rate uses contacts, but the spec has no matrix of them", "add groups, with shares and contacts")
	case groups.FindMatrix(use.Contacts.Name) == nil:
		at.Fail("there is no matrix for "+name+"(...)", fault.Suggest(name, known))
	}
}

// failUnknown reports a name with no meaning: in the formula that contains it or, if
// it has one in a group, in the formula f that is evaluated outside the groups.
func (e *epidemicSpec) failUnknown(sc *scenario, m *population.Model, f *formula.Formula, use population.Use) {
	within := use.Within
	if m.Meaning(use.Name, 0).Kind != population.Unknown {
		within = f
	}
	switch at := e.locations[within]; {
	case e.isSetByAnyScenario(use.Name):
		sc.at.Fail(fmt.Sprintf("scenario %q gives %s no value", sc.name, use.Name),
			"set it here too, or under parameters")
	case e.preset && at.Preset():
		e.fields["parameters"].Fail("the parameter "+use.Name+" is missing", "add it under parameters; a rate may be 0")
	default:
		known := slices.Concat(m.Constants, []string{population.PopulationName}, m.Compartments)
		cause, remedy := m.Unknown(use.Name, append(known, slices.Sorted(maps.Keys(e.definitions))...))
		at.Fail(fmt.Sprintf("%s in %.60q", cause, within.Text), remedy)
	}
}
