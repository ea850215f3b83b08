package source

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"math"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/solver/mdp"
)

// ReadInitial sets the initial distribution, or with a column idoutcome that of each
// outcome. A state with no row has probability 0.
func (in *Input) ReadInitial(ctx context.Context, path string, normalize bool) error {
	m := in.Model
	byOutcome, err := in.readNumbers(ctx, nil, path, StateFinder(m, 0), "probability", "idoutcome")
	if err != nil {
		return err
	}
	set := func(id string) error {
		initial := make([]float64, m.NumStates())
		for s, number := range byOutcome[id] {
			initial[s] = number.value
		}
		bad := in.SetInitial(path, initial, normalize)
		if bad == nil {
			return nil
		} else if id != "" {
			bad.Cause = "in outcome " + fault.Quote(id) + ", " + bad.Cause
		}
		return bad
	}
	if byOutcome[""] != nil || len(byOutcome) == 0 {
		return set("")
	}
	used := map[string]bool{}
	for _, model := range []*mdp.Model{m, cmp.Or(in.Test, m)} {
		for w := range model.Outcomes {
			o := &model.Outcomes[w]
			if used[o.ID] = true; byOutcome[o.ID] == nil {
				return &fault.Error{File: path, Cause: "outcome " + fault.Quote(o.ID) + " has no start", Remedy: "add rows for every outcome, held-out ones too, or remove the column idoutcome"}
			} else if err := set(o.ID); err != nil {
				return err
			}
			o.Initial = m.Initial
		}
	}
	if len(byOutcome) > len(used) {
		in.Notef("%s: %d of its outcomes are not among those loaded", path, len(byOutcome)-len(used))
	}
	return nil
}

// MeanStart gives a model the mean of its outcomes' own starts, and reports whether they have any.
func MeanStart(m *mdp.Model) bool {
	if m.Outcomes[0].Initial == nil {
		return false
	}
	m.Initial = make([]float64, m.NumStates())
	for _, o := range m.Outcomes {
		floats.AddScaled(m.Initial, o.Weight, o.Initial)
	}
	return true
}

// ReadFinal sets what each state pays at the horizon.
func (in *Input) ReadFinal(ctx context.Context, fsys fs.FS, path string) error {
	m, places := in.Model, map[string]int{}
	for place, id := range m.Distinct().IDs {
		places[id] = place
	}
	byOutcome, err := in.readNumbers(ctx, fsys, path, NewFinder("state", m.Distinct()), "value", "")
	if err != nil {
		return err
	}
	values := byOutcome[""]
	if values == nil {
		return &fault.Error{File: path, Cause: "there are no final values", Remedy: "add rows below the header, or leave the file out"}
	}
	for s, end := m.Stage(0); s < end; s++ {
		if place := places[m.States.IDs[s]]; m.Terminal(s) && values[place].value != 0 {
			in.Notef("%s:%d: state %s ends the process, so its final value is never paid; to pay it, give the state a row that stays there", path, values[place].line, fault.Quote(m.States.IDs[s]))
			delete(values, place)
		}
	}
	m.Final = make([]float64, m.NumStates())
	for s, id := range m.States.IDs {
		m.Final[s] = m.Sense.Signed(values[places[id]].value)
	}
	return nil
}

// SetInitial checks the sum of the probabilities that a file gave.
func (in *Input) SetInitial(path string, initial []float64, normalize bool) *fault.Error {
	switch sum := mdp.Rescale(initial); {
	case math.Abs(sum-1) <= mdp.SumSlack:
	case normalize && sum > 0 && !math.IsInf(sum, 0):
		in.Notes = append(in.Notes, fmt.Sprintf("%s: rescaled the initial probabilities, which summed to %.9g", path, sum))
	default:
		return &fault.Error{File: path, Cause: fmt.Sprintf("the initial probabilities sum to %.9g, not 1", sum), Remedy: "correct them, or have them rescaled", Code: fault.BadSum}
	}
	in.Model.Initial = initial
	return nil
}

// ReadWeights sets the weights of m's outcomes, in proportion to those in a file.
func (in *Input) ReadWeights(ctx context.Context, fsys fs.FS, path string, m *mdp.Model) error {
	numbers, err := in.readNumbers(ctx, fsys, path, NewFinder("outcome", mdp.Labels{IDs: m.OutcomeIDs()}), "weight", "")
	if err != nil {
		return err
	}
	var faults []*fault.Error
	weights := make([]float64, len(m.Outcomes))
	for w := range weights {
		if weights[w] = numbers[""][w].value; numbers[""][w].line == 0 {
			faults = append(faults, &fault.Error{File: path, Cause: "outcome " + fault.Quote(m.Outcomes[w].ID) + " has no weight", Remedy: "add a row for it, with 0 to leave it out"})
		}
	}
	if faults != nil {
		return fault.Join(faults)
	}
	if sum := mdp.Rescale(weights); sum == 0 || math.IsInf(sum, 0) {
		return &fault.Error{File: path, Cause: fmt.Sprintf("the weights sum to %v", sum), Remedy: "their sum must be finite and above 0"}
	}
	for w, weight := range weights {
		m.Outcomes[w].Weight = weight
	}
	return nil
}

// A number is a cell, with its line.
type number struct {
	value float64
	line  int
}

// readNumbers reads a number for some of the items, by the ids in a further column
// if the file has that. Only a value may be negative.
func (in *Input) readNumbers(ctx context.Context, fsys fs.FS, path string, items *Finder, column, by string) (map[string]map[int]number, error) {
	columns := csv.Columns{Required: []string{"id" + items.what, column}, KnownIDs: true}
	if items.what == "state" {
		columns.Aliases = map[string]string{"state": "idstate"}
	}
	if by != "" {
		columns.Optional = []string{by}
	}
	r, err := in.OpenCSV(ctx, fsys, path, columns)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if by == "" && items.what == "state" && r.Column("idoutcome") >= 0 {
		return nil, &fault.Error{File: path, Line: r.HeaderLine, Cause: "all outcomes have the same " + column + "s, so this file cannot have a column idoutcome", Remedy: "remove it"}
	}
	idColumn, numberColumn, byColumn := r.Column("id"+items.what), r.Column(column), r.Column(by)
	numbers := map[string]map[int]number{}
	err = r.Each(func(row *csv.Row) {
		id, group, x := row.BorrowID(idColumn), "", row.Number(numberColumn)
		if byColumn >= 0 {
			group = row.ID(byColumn)
		}
		if column != "value" && row.OK() {
			x = Amount(row, numberColumn, column)
		}
		if !row.OK() {
			return
		}
		if numbers[group] == nil {
			numbers[group] = map[int]number{}
		}
		switch i, err := items.Find(id); {
		case err != nil && x == 0 && items.what == "state": // a gap in the ids
		case err != nil:
			row.Fail(err.Error(), "correct the id or remove the row")
		case numbers[group][i].line > 0:
			FailRepeat(row, items.what, id, numbers[group][i].line)
		default:
			numbers[group][i] = number{x, row.Line}
		}
	})
	return numbers, err
}

// WeighEpidemic is [Input.ReadWeights] for a spec, compiled or not.
func (in *Input) WeighEpidemic(ctx context.Context, path string) error {
	outcomes, m := in.Epidemic.Outcomes, cmp.Or(in.Model, new(mdp.Model))
	for _, o := range outcomes[len(m.Outcomes):] {
		m.Outcomes = append(m.Outcomes, mdp.Outcome{ID: o.ID})
	}
	err := in.ReadWeights(ctx, nil, path, m)
	for w := range outcomes {
		outcomes[w].Weight = m.Outcomes[w].Weight
	}
	return err
}
