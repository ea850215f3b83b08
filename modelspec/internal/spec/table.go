package spec

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/source"
	"robustmdp/modelspec/internal/table"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/mdp"
)

// loadTable reads a spec of kind table, and the files that it names.
func (s *spec) loadTable(ctx context.Context) (*source.Input, error) {
	if len(s.opts.Set) > 0 {
		return nil, &fault.Error{File: s.path, Option: "Set", Cause: "a spec of kind table has no parameters", Remedy: "leave it out"}
	}
	tables := table.Set{
		FS:          s.fsys,
		Training:    s.resolvePath(s.fields["training"]),
		StateNames:  readNames(s.fields["states"]),
		ActionNames: readNames(s.fields["actions"]),
	}
	if v := s.fields["test"]; v.Written() {
		tables.Test = s.resolvePath(v)
	}
	if v := s.fields["weights"]; v.Written() {
		tables.Weights = s.resolvePath(v)
	}
	if v := s.fields["terminal"]; v.Present() {
		for _, state := range v.OneOrMore() {
			tables.Terminal = append(tables.Terminal, state.Text())
		}
	}
	if v := s.fields["final"]; v.Written() {
		tables.Final = s.resolvePath(v)
	}
	if v := s.fields["reward"]; v.Written() && v.Formula() != nil {
		s.opts.Reward = cmp.Or(s.opts.Reward, v.Text())
	}
	if v := s.fields["l1"]; v.Written() {
		s.opts.L1 = cmp.Or(s.opts.L1, v.Number("a number from 0 to 2", func(x float64) bool { return x >= 0 && x <= 2 }))
	}
	discount, horizon := math.NaN(), 0
	if v := s.fields["horizon"]; v.Written() {
		horizon = v.Whole(1, math.MaxInt32)
	}
	if v := s.fields["discount"]; v.Written() {
		discount = v.Fraction()
	}
	if err := s.file.Err(); err != nil {
		return nil, err
	}
	in, err := tables.Load(ctx, s.opts)
	if err != nil {
		return nil, err
	}
	in.Model.Discount, in.Model.Horizon = discount, float64(horizon)
	in.Model.Limits = readLimits(s.fields["require"], in.Model.Measures)
	checkNamed(s.fields["states"], "state", in.Model.Distinct())
	checkNamed(s.fields["actions"], "action", in.Model.Actions)
	if err := s.readTableStart(ctx, in); err != nil {
		return nil, err
	}
	return in, s.file.Err()
}

// readLimits reads require: for each measure an upper limit, or a map with min and max.
func readLimits(v yamlfile.Value, measures []string) (limits []mdp.Limit) {
	for _, entry := range entries(v) {
		limit := mdp.Limit{Measure: entry.Key}
		if entry.IsMap() {
			sides := entry.Fields("min", "max")
			limit.Min, limit.Max = readOptionalReal(sides["min"]), readOptionalReal(sides["max"])
		} else {
			limit.Max = new(entry.Real())
		}
		switch {
		case !slices.Contains(measures, entry.Key):
			entry.FailUnknown("measure", entry.Key, measures)
		case limit.Min == nil && limit.Max == nil:
			entry.Fail("the limit has neither min nor max", "give one or both")
		}
		limits = append(limits, limit)
	}
	return limits
}

func readOptionalReal(v yamlfile.Value) *float64 {
	if !v.Written() {
		return nil
	}
	return new(v.Real())
}

// readNames reads a map from ids to names.
func readNames(v yamlfile.Value) map[string]string {
	if !v.Written() {
		return nil
	}
	names, taken := map[string]string{}, map[string]bool{}
	for _, entry := range v.Entries() {
		id, name := csv.CanonicalID(entry.Key), entry.Text()
		if _, named := names[id]; named || (taken[name] && name != "") {
			entry.Fail(fmt.Sprintf("the id %q or the name %q is given twice", id, name), "give each id one name of its own")
		}
		names[id], taken[name] = name, true
	}
	return names
}

// checkNamed checks that the table has each id that is given a name.
func checkNamed(v yamlfile.Value, what string, labels mdp.Labels) {
	if !v.Written() {
		return
	}
	ids := source.NewFinder(what, mdp.Labels{IDs: labels.IDs})
	for _, entry := range v.Entries() {
		if _, err := ids.Find(entry.Key); err != nil {
			entry.Fail(err.Error(), "write the table's id before the colon and your name for it after")
		}
	}
}

// readTableStart reads initial: a state, the probabilities of several, or a CSV file of them.
func (s *spec) readTableStart(ctx context.Context, in *source.Input) error {
	v, states := s.fields["initial"], source.StateFinder(in.Model, 0)
	overridden := s.opts.Initial != "" || s.opts.Start != ""
	if !v.Present() {
		return nil
	}
	if !v.IsMap() && strings.HasSuffix(source.PlainName(v.Text()), ".csv") {
		if path := s.resolvePath(v); !overridden && s.file.Err() == nil {
			return in.ReadInitial(ctx, path, s.opts.Normalize)
		}
		return nil
	}
	initial := make([]float64, in.Model.NumStates())
	add := func(at yamlfile.Value, name string, probability float64) {
		if state, err := states.Find(name); err != nil {
			at.Fail(err.Error(), "give the id or the name of a state")
		} else {
			initial[state] += probability
		}
	}
	if v.IsMap() {
		for _, entry := range v.Entries() {
			add(entry, entry.Key, entry.NonNegative())
		}
	} else {
		add(v, v.Text(), 1)
	}
	if err := s.file.Err(); err != nil {
		return err
	}
	if bad := in.SetInitial(s.path, initial, s.opts.Normalize); bad != nil {
		v.Fail(bad.Cause, bad.Remedy)
	}
	return nil
}
