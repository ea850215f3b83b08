package spec

import (
	"cmp"
	"context"
	"fmt"
	"hash"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/population"
)

// sirPreset is what kind: sir stands for: the model of Carballo Lozano and Doncel.
const sirPreset = `
compartments: [S, I, R]
actions: {expose: {exposed: 1}, confine: {exposed: 0}}
transitions:
  - {from: S, to: I, rate: encounter_rate * exposed * S * I / N, name: infection}
  - {from: S, to: R, rate: vaccination_rate * S, name: vaccination}
  - {from: I, to: R, rate: recovery_rate * I, name: recovery}
  - {from: R, to: S, rate: waning_rate * R, name: waning}
cost: ((lockdown_cost - exposed) * S + infection_cost * I) / N
`

// An epidemicSpec is a spec of kind sir or compartments, as it is being read.
type epidemicSpec struct {
	*spec
	model           population.Model
	preset          bool
	population      yamlfile.Value
	specHorizon     float64 // as written, whatever the options say
	declared        parameters
	actions         []parameters // the variables of each action
	variableIndexes []int        // of those variables, in the model's constants
	start           *start       // nil if it is unspecified
	sampling

	formulas    []scopedFormula
	locations   map[*formula.Formula]yamlfile.Value
	definitions map[string]string // what each series, expression, walk and column is, by name
	periods     []yamlfile.Value  // see readPeriod

	shares          []float64      // of the groups
	groupPopulation float64        // the total of a table or of head counts, or 0
	axisOfKey       map[string]int // of each suffix of a constant; NoAxis for the name of a group on several axes

	digest    hash.Hash // of what the spec's other files hold
	fileError error     // the first in any of those files
}

// recordError keeps the first error of the spec's other files, and reports whether err is nil.
func (e *epidemicSpec) recordError(err error) bool {
	e.fileError = cmp.Or(e.fileError, err)
	return err == nil
}

func (e *epidemicSpec) firstError() error { return cmp.Or(e.file.Err(), e.fileError) }

// readSystem reads all that the outcomes have in common.
func (e *epidemicSpec) readSystem(ctx context.Context) {
	e.locations, e.definitions = map[*formula.Formula]yamlfile.Value{}, map[string]string{}
	if e.preset {
		for _, entry := range e.file.Preset(sirPreset).Entries() {
			e.fields[entry.Key] = entry
		}
	}
	e.readCalendar()
	e.readDiscount()
	e.readCompartments(e.fields["compartments"])
	if v := e.fields["groups"]; v.Written() {
		e.requireDecisions(v, "a spec with groups")
	}
	if e.readGroups(ctx, e.fields["groups"]); e.fields["groups"].Has("table") && e.firstError() != nil {
		return // every label would be unknown
	}
	e.readAllSeries(ctx, e.fields["series"])
	e.readWalks(e.fields["random_walks"])
	e.readExpressions(e.fields["expressions"])
	e.declared = e.readParameters(e.fields["parameters"])
	e.readActions(e.fields["actions"])
	for _, v := range e.fields["transitions"].Limit(e.fields["transitions"].Items(), maxSpecItems) {
		e.readTransition(v)
	}
	e.readStages(e.fields["stages"])
	e.readEvents(e.fields["events"])
	e.readPopulation()
	e.model.Cost = e.readFormula(e.fields["cost"], ofEveryone)
	e.readObservations(ctx, e.fields["observations"])
	e.readDecisions(ctx, e.fields["decisions"])
	e.readSignals(e.fields["signals"])
	e.readMeasures(e.fields["measures"])
	e.readRequirements(e.fields["require"])
}

// parseSetting gives a value that the options set.
func (e *epidemicSpec) parseSetting(name, text string) yamlfile.Value {
	return e.file.Root.Setting("Set "+name, name, text)
}

// entries gives those of a key that may be left out.
func entries(v yamlfile.Value) []yamlfile.Value {
	if !v.Written() {
		return nil
	}
	return v.Limit(v.Entries(), maxSpecItems)
}

func readOptionalText(v yamlfile.Value) string {
	if !v.Written() {
		return ""
	}
	return v.Text()
}

// readChoice reads one of some words. It is empty after a fault.
func readChoice(v yamlfile.Value, words ...string) string {
	word := v.Text()
	if word != "" && !slices.Contains(words, word) {
		v.FailUnknown(v.Key, word, words)
		return ""
	}
	return word
}

// findOneKey gives which of some keys a map has. It is empty, with a fault, unless there is exactly one.
func findOneKey(v yamlfile.Value, fields map[string]yamlfile.Value, keys ...string) string {
	written := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !fields[key].Written() })
	if len(written) == 1 {
		return written[0]
	}
	at := v
	if len(written) == 0 {
		at = fields[keys[0]] // which records nothing if the key was only misspelt
	}
	at.Fail(v.Key+" must have exactly one of "+strings.Join(keys, ", "), "give one of them; "+yamlfile.CommaRemedy)
	return ""
}

func (e *epidemicSpec) readCompartments(v yamlfile.Value) {
	for _, item := range v.Limit(v.Items(), maxSpecCompartments) {
		if name := item.Text(); name != "" {
			e.checkNewName(item, name)
			e.model.Compartments = append(e.model.Compartments, name)
		}
	}
	// With decisions, one compartment may have births, departures or moves between groups.
	if v.IsList() && (len(v.Items()) == 0 || len(v.Items()) == 1 && !e.fields["decisions"].Written()) {
		v.Fail("there are fewer than two compartments", "list them all, as in [S, I, R]")
	}
}

const validNameRemedy = "use letters, digits and _, start with a letter, and avoid words such as in, if, and, or, not"

// checkNewName checks a name that formulas are to use.
func (e *epidemicSpec) checkNewName(at yamlfile.Value, name string) {
	switch {
	case !formula.IsName(name):
		at.Fail(fmt.Sprintf("a formula could not use the name %q", name), validNameRemedy)
	case name == population.PopulationName || name == "population":
		at.Fail(name+" stands for the population", "choose another name; the size is set by the key population")
	case slices.Contains(e.model.Compartments, name):
		at.Fail(name+" is already a compartment", "choose another name")
	case e.definitions[name] != "":
		at.Fail(name+" is already "+e.definitions[name], "rename one of them")
	}
}

// declareName reserves a name, for a kind of definition such as "a series".
func (e *epidemicSpec) declareName(at yamlfile.Value, name, kind string) {
	e.checkNewName(at, name)
	e.definitions[name] = kind
}

// A scopedFormula is a formula of the model, with what it may read.
type scopedFormula struct {
	*formula.Formula
	scope scope
}

type scope int

const (
	ofConstants scope = iota
	ofSignal          // also the time, the action, the series and the people
	ofEveryone        // also the random walks
	ofGroup           // also contacts, and one group's own
	ofAnywhere        // also the signals: an expression, apart from its uses
)

func (e *epidemicSpec) readFormula(v yamlfile.Value, s scope) *formula.Formula {
	f := v.Formula()
	e.formulas, e.locations[f] = append(e.formulas, scopedFormula{f, s}), v
	return f
}

// readAmount reads a formula and, if it is only a number, checks its range with readNumber.
func (e *epidemicSpec) readAmount(v yamlfile.Value, s scope, readNumber func(yamlfile.Value) float64) *formula.Formula {
	f := e.readFormula(v, s)
	if f != nil && len(f.Names) == 0 && !f.Root.Uses(formula.Contacts) {
		readNumber(v)
	}
	return f
}

func (e *epidemicSpec) readExpressions(v yamlfile.Value) {
	for _, entry := range entries(v) {
		if e.model.Expressions == nil {
			e.model.Expressions = map[string]*formula.Formula{}
		}
		e.declareName(entry, entry.Key, "an expression")
		e.model.Expressions[entry.Key] = e.readFormula(entry, ofAnywhere)
	}
}

func (e *epidemicSpec) readActions(v yamlfile.Value) {
	const sameVariables = "every action sets the same variables"
	entries := v.Limit(v.Entries(), maxSpecItems)
	if v.Written() && len(entries) == 0 {
		v.Fail("there is no action", "give each a name and its variables, as in open: {exposure: 1}")
	}
	for _, entry := range entries {
		id := csv.CanonicalID(entry.Key)
		if slices.Contains(e.model.Actions, id) {
			entry.Fail(fmt.Sprintf("action %q is given twice", id), "keep one of them")
		}
		e.model.Actions, e.actions = append(e.model.Actions, id), append(e.actions, e.readParameters(entry))
	}
	e.spreadOverGroups(e.actions...)
	for a, action := range e.actions {
		for _, name := range action.names() {
			p := action[name]
			if e.checkNewName(p.at, e.base(name)); p.draw != nil {
				p.at.Fail(name+" is a distribution inside an action",
					"make it a parameter, and write that parameter's name here")
			}
			if _, first := e.actions[0][name]; !first {
				p.at.Fail(fmt.Sprintf("%q sets %q, but the first action does not", entries[a].Key, name),
					sameVariables+": "+fault.Suggest(name, e.actions[0].names()))
			}
		}
		for _, name := range e.actions[0].names() {
			if _, set := action[name]; !set && len(action) < len(e.actions[0]) {
				entries[a].Fail(fmt.Sprintf("action %q does not set %s", entries[a].Key, name), sameVariables)
			}
		}
	}
}
