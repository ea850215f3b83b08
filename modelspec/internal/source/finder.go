package source

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/solver/mdp"
)

// A Finder resolves what a user wrote to a state, an action or an outcome.
type Finder struct {
	what, when string
	labels     mdp.Labels
	index      map[string]int // by id and by name; made when first needed
}

// sharedName stands in the index for a name that several items have.
const sharedName = -1

// NewFinder makes a finder; what is the noun for its messages.
func NewFinder(what string, labels mdp.Labels) *Finder { return &Finder{what: what, labels: labels} }

// Find gives the index of the item with this id or, failing that, this name.
func (f *Finder) Find(text string) (int, error) {
	id := csv.CanonicalID(strings.TrimSpace(text))
	if id != "" && id[0] <= '9' {
		// Ids that count from 0 or 1 need no index.
		n, _ := strconv.Atoi(id)
		for i := max(n-1, 0); i <= n && i < len(f.labels.IDs); i++ {
			if f.labels.IDs[i] == id {
				return i, nil
			}
		}
	}
	if f.index == nil {
		f.makeIndex()
	}
	i, ok := f.index[text]
	if !ok {
		i, ok = f.index[id]
	}
	if !ok && f.what == "action" {
		i, ok = f.findIgnoringCase(id)
	}
	switch {
	case !ok:
		return 0, fmt.Errorf("the model has no %s %s%s%s", f.what, fault.Quote(text), f.when, f.suggest(id))
	case i == sharedName:
		return 0, fmt.Errorf("more than one %s has the name %s", f.what, fault.Quote(text))
	}
	return i, nil
}

// findIgnoringCase finds the only item whose id or name differs from text in case alone, and remembers it.
func (f *Finder) findIgnoringCase(text string) (index int, ok bool) {
	for label, i := range f.index {
		if strings.EqualFold(label, text) {
			if ok && i != index {
				return 0, false
			}
			index, ok = i, true
		}
	}
	if ok {
		f.index[text] = index
	}
	return index, ok
}

func (f *Finder) makeIndex() {
	f.index = make(map[string]int, len(f.labels.IDs)+len(f.labels.Names))
	for i, name := range f.labels.Names {
		if _, taken := f.index[name]; taken {
			i = sharedName
		}
		if name != "" {
			f.index[name] = i
		}
	}
	for i, id := range f.labels.IDs {
		f.index[id] = i
	}
	for i, id := range f.labels.IDs { // a model not read from a table may have an id such as 1.0
		if canonical := csv.CanonicalID(id); canonical != id {
			if _, taken := f.index[canonical]; !taken {
				f.index[canonical] = i
			}
		}
	}
}

func (f *Finder) suggest(text string) string {
	ids := f.labels.IDs
	if _, err := strconv.Atoi(text); err != nil {
		if nearest := cmp.Or(fault.Nearest(text, ids), fault.Nearest(text, f.labels.Names)); nearest != "" {
			return fmt.Sprintf(" (did you mean %s?)", fault.Quote(nearest))
		}
	}
	if len(ids) == 1 {
		return fmt.Sprintf(" (its only %s is %s)", f.what, fault.Quote(ids[0]))
	}
	return fmt.Sprintf(" (its %ss run from %s to %s)", f.what, fault.Quote(ids[0]), fault.Quote(ids[len(ids)-1]))
}

// FailRepeat reports a second row for one id.
func FailRepeat(row *csv.Row, what, id string, firstLine int) {
	row.Fail(fmt.Sprintf("%s %s is already on line %d", what, fault.Quote(id), firstLine), "keep one row for it")
}

// IsBlank knows how R and pandas write an empty cell.
func IsBlank(cell string) bool {
	return cell == "" || cell == "NA" || strings.EqualFold(cell, "nan")
}

// FindBoth resolves an id or a name. Where both are given they must agree, or an
// edit to the name alone would be lost.
func (f *Finder) FindBoth(id, name string) (int, error) {
	i, err := f.Find(cmp.Or(id, name))
	if err != nil || id == "" || IsBlank(name) || f.labels.Names == nil || csv.CanonicalID(f.labels.Name(i)) == csv.CanonicalID(strings.TrimSpace(name)) {
		return i, err
	}
	return 0, fmt.Errorf("%s %s is named %s, not %s", f.what, fault.Quote(id), fault.Quote(f.labels.Name(i)), fault.Quote(name))
}

// StateFinder finds the states that there are at a step.
func StateFinder(m *mdp.Model, step int) *Finder {
	first, end := m.Stage(step)
	f := NewFinder("state", mdp.Labels{IDs: m.States.IDs[first:end]})
	if m.States.Names != nil {
		f.labels.Names = m.States.Names[first:end]
	}
	if m.Stages != nil {
		f.when = fmt.Sprint(" at step ", step)
	}
	return f
}
