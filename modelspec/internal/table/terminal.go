package table

import (
	"maps"
	"slices"
	"strings"

	"robustmdp/modelspec/internal/csv"
	"robustmdp/solver/mdp"
)

// TerminalIDs resolves declarations. An id may itself hold commas, so each is
// taken for a list only if it is no state as a whole.
func (t Set) TerminalIDs(b *mdp.Builder, declared []string) (ids []string) {
	if len(declared) == 0 {
		return nil
	}
	meaning := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(t.StateNames)) {
		meaning[t.StateNames[id]] = id
	}
	for _, id := range b.StateOrder {
		meaning[id] = id
	}
	resolve := func(text string) (string, bool) {
		id := csv.CanonicalID(strings.TrimSpace(text))
		if meant, ok := meaning[id]; ok && !b.HasState(id) {
			return meant, true
		}
		return id, b.HasState(id)
	}
	for _, text := range declared {
		if id, ok := resolve(text); ok {
			ids = append(ids, id)
			continue
		}
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
			id, _ := resolve(item)
			ids = append(ids, id)
		}
	}
	return ids
}

// WholeOrList joins a list again if it is one id that was cut at its commas.
func WholeOrList(b *mdp.Builder, list []string) []string {
	if whole := strings.Join(list, ","); len(list) > 1 && b.HasState(whole) && !b.HasState(list[0]) {
		return []string{whole}
	}
	return list
}
