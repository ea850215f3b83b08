package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// A digestSet hashes the parts of a spec by key, and collects the names in their formulas.
type digestSet struct {
	hashes map[string]hash.Hash
	names  []string
}

func (d *digestSet) openKey(key string) io.Writer {
	if d.hashes[key] == nil {
		d.hashes[key] = sha256.New()
	}
	return d.hashes[key]
}

// write hashes values. A formula is hashed in canonical form, so that its layout does not matter.
func (d *digestSet) write(key string, values ...any) {
	for _, value := range values {
		if f, isFormula := value.(*formula.Formula); isFormula && f != nil {
			value, d.names = f.Root.String(), append(d.names, f.Names...)
		}
		fmt.Fprintln(d.openKey(key), value)
	}
}

func writeSeries(w io.Writer, series *population.Series, until float64) {
	fmt.Fprintln(w, series.PartOfGroup)
	for _, segments := range series.Parts {
		for _, segment := range segments {
			if segment.Time < until {
				fmt.Fprint(w, segment)
			}
		}
		fmt.Fprintln(w)
	}
}

// computeDigests implements Model.ComputeDigests.
func (e *epidemicSpec) computeDigests(until float64) map[string]string {
	d := &digestSet{hashes: map[string]hash.Hash{}}
	e.digestDynamics(d, until)
	usedActions := e.digestHistory(d, until)
	var actions []parameters
	for _, action := range usedActions {
		actions = append(actions, e.actions[action])
	}
	isRead := e.findDependencies(d.names, actions, e.scenarios)
	for _, action := range usedActions {
		for _, name := range e.actions[action].names() {
			if isRead[e.base(name)] {
				d.write("actions."+e.model.Actions[action], name, e.actions[action][name].formula)
			}
		}
	}
	e.digestDefinitions(d, isRead, until)
	e.digestPrior(d, isRead)
	digests := map[string]string{}
	for key, h := range d.hashes {
		digests[key] = hex.EncodeToString(h.Sum(nil))
	}
	return digests
}

func (e *epidemicSpec) digestDynamics(d *digestSet, until float64) {
	m := &e.model
	d.write("start_date", m.StartDate)
	d.write("population", m.Population)
	d.write("compartments", m.Compartments)
	d.write("stages", m.Stages)
	d.write("groups", m.Groups.Names, e.shares, m.Groups.Matrices)
	for _, t := range m.Transitions {
		d.write("transitions", t.From, t.To, t.Name, t.Destinations, t.Rate)
	}
	for _, event := range m.Events {
		if event.At < until {
			d.write("events", event.Name, event.At, event.Every, event.From, event.To, event.Share, event.Count)
		}
	}
	for _, walk := range m.Walks {
		d.write("random_walks", walk.Name, walk.Every, walk.Start, walk.SD, walk.Reversion)
	}
	for _, o := range m.Observations {
		if o.Data != nil && o.Data[0].Time <= until {
			d.write("observations."+o.Name, o.Count, o.Value, o.Every, o.Offset,
				o.Reporting, o.Background, o.Noise, o.NoiseParameter)
		}
	}
	if e.start != nil {
		for _, c := range e.start.written {
			d.write("initial", c.compartment, c.groups, c.formula)
		}
	}
}

// digestHistory hashes the changes of action before a time, and lists the actions that were in force.
func (e *epidemicSpec) digestHistory(d *digestSet, until float64) (usedActions []int) {
	decisions := e.model.Decisions
	if decisions == nil {
		return nil
	}
	changes := []population.TimedAction{{Action: decisions.Start}}
	for _, entry := range decisions.History {
		if entry.Time <= 0 {
			changes[0].Action = entry.Action
		} else if entry.Time < until && entry.Action != changes[len(changes)-1].Action {
			changes = append(changes, entry)
		}
	}
	for _, change := range changes {
		d.write("decisions.history", change.Time, e.model.Actions[change.Action])
		if !slices.Contains(usedActions, change.Action) {
			usedActions = append(usedActions, change.Action)
		}
	}
	return usedActions
}

func (e *epidemicSpec) digestDefinitions(d *digestSet, isRead map[string]bool, until float64) {
	m := &e.model
	for name, f := range m.Expressions {
		if isRead[name] {
			d.write("expressions."+name, f)
		}
	}
	for name, values := range m.Groups.Constants {
		if isRead[name] {
			d.write("groups.table."+name, values)
		}
	}
	for i, series := range m.Series {
		if isRead[series.Name] {
			writeSeries(d.openKey("series."+series.Name), &m.Series[i], until)
		}
	}
}

// digestPrior hashes the parameters that are read, and the draws. The posterior of any other is its prior.
func (e *epidemicSpec) digestPrior(d *digestSet, isRead map[string]bool) {
	for _, sc := range e.scenarios {
		d.write("outcomes.scenarios", sc.name, sc.weight)
		for _, name := range sc.set.names() {
			switch p, key := sc.set[name], "parameters."+e.base(name); {
			case p.distribution != nil && !isRead[e.base(name)]:
			case p.distribution != nil:
				d.write(key, name)
				p.at.Digest(d.openKey(key))
			case p.draw != nil:
				d.write(key, name, "a column of the draws")
			case isRead[e.base(name)]:
				d.write(key, name, p.formula)
			}
		}
	}
	if e.posterior != nil {
		d.write("outcomes.draws", e.posterior.names)
		for _, row := range e.posterior.all {
			d.write("outcomes.draws", row.Number, row.Weight, row.Values)
		}
	}
}
