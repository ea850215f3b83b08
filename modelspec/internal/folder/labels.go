package folder

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/source"
	"robustmdp/modelspec/internal/table"
)

// The kinds of row in a folder's labels.csv.
const (
	kindState   = "state"
	kindAction  = "action"
	kindOutcome = "outcome"
	kindTest    = "test"
)

// readLabels reads the names and the order of a folder's ids.
func readLabels(ctx context.Context, in *source.Input, t *table.Set, path string) error {
	r, err := in.OpenCSV(ctx, nil, path, csv.Columns{Required: []string{"kind", "id"}, Optional: []string{"name", "order"}})
	if err != nil {
		return err
	}
	defer r.Close()
	type place struct {
		order    float64
		kind, id string
	}
	var places []place
	t.StateNames, t.ActionNames = map[string]string{}, map[string]string{}
	names := map[string]map[string]string{kindState: t.StateNames, kindAction: t.ActionNames, kindOutcome: nil, kindTest: nil}
	lines := map[[2]string]int{}
	kindColumn, idColumn, nameColumn, orderColumn := r.Column("kind"), r.Column("id"), r.Column("name"), r.Column("order")
	err = r.Each(func(row *csv.Row) {
		kind, id, name := strings.ToLower(row.Text(kindColumn)), row.ID(idColumn), row.Text(nameColumn)
		byID, known := names[kind]
		switch first := lines[[2]string{kind, id}]; {
		case !known:
			row.Fail("unknown kind "+fault.Quote(kind), "use state, action, outcome or test")
		case first > 0:
			source.FailRepeat(row, kind, id, first)
		case name != "" && byID == nil:
			row.Fail("an outcome has an id, but no name", "leave the name empty")
		case name != "":
			byID[id] = name
		}
		lines[[2]string{kind, id}] = row.Line
		if !row.Empty(orderColumn) {
			places = append(places, place{row.Number(orderColumn), kind, id})
		}
	})
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(a.order, b.order), strings.Compare(a.id, b.id)) })
	order := map[string][]string{}
	for _, p := range places {
		order[p.kind] = append(order[p.kind], p.id)
	}
	t.StateOrder, t.ActionOrder, t.OutcomeOrder, t.TestOrder = order[kindState], order[kindAction], order[kindOutcome], order[kindTest]
	return err
}
