package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/solver/population"
)

// ChooseStart applies the options that say where to start, or else the default.
func (in *Input) ChooseStart(ctx context.Context, opts Options) error {
	m := in.Model
	switch {
	case opts.Initial != "":
		return in.ReadInitial(ctx, opts.Initial, opts.Normalize)
	case opts.Start != "":
		state, err := in.findStart(opts.Start)
		if err != nil {
			return err
		}
		m.Initial = make([]float64, m.NumStates())
		m.Initial[state] = 1
	case m.Initial == nil:
		m.Initial = m.UniformStart()
		in.Notes = append(in.Notes, "no initial distribution is given, so the start is uniform over the states that are not terminal")
	}
	return nil
}

// findStart reads --start. An epidemic's counts may come in any order, and name
// any compartments that leave one state.
func (in *Input) findStart(text string) (int, error) {
	if e := in.Epidemic; e != nil {
		marked := make([]bool, in.Model.NumStates())
		err := e.Mark(marked, text)
		state := slices.Index(marked, true)
		remedy := fmt.Sprintf("place the %d people, as in %s", e.Population, in.Model.States.IDs[len(marked)-1])
		switch {
		case errors.Is(err, population.ErrNoState):
			return 0, &fault.Error{Option: "Start", Cause: err.Error(), Remedy: remedy}
		case err != nil: // no counts; the finder suggests the nearest label
		case slices.Contains(marked[state+1:], true):
			return 0, &fault.Error{Option: "Start", Cause: "more than one state has " + fault.Quote(text), Remedy: remedy}
		default:
			return state, nil
		}
	}
	state, err := StateFinder(in.Model, 0).Find(text)
	if err != nil {
		return 0, &fault.Error{Option: "Start", Cause: err.Error(), Remedy: "give the id or the name of a state"}
	}
	return state, nil
}
