// Package spec reads YAML specs: epidemics, and tables with their settings.
package spec

import (
	"context"
	_ "embed" // for Schema
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/rulefile"
	"robustmdp/modelspec/internal/source"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/risk"
)

// The limits of a spec, beside those of its YAML text and its formulas.
const (
	maxSpecPopulation   = 10_000_000_000
	maxSpecCompartments = 100
	maxSpecStages       = 100 // of one compartment
	maxSpecAxes         = 10
	maxSpecMatrices     = 100
	maxSpecCells        = 1_000_000 // groups times the stages of all compartments
	maxSpecItems        = 1000      // entries under one key, such as parameters, series or transitions
	maxSpecOutcomes     = 100_000
	maxSpecStates       = 5_000_000
	maxSpecReachable    = 1_000_000      // states, where only those that the start leads to are compiled
	maxSpecArcs         = 250_000_000    // over all compiled outcomes; 2 to 3 GB
	maxSpecSetup        = 50_000_000     // operations for parameters and actions, or numbers in a file of draws
	maxSpecWork         = 20_000_000_000 // operations of formulas, over all states, actions and outcomes
)

// specKeys lists the keys that a spec of the given kind may have, or nil.
func specKeys(kind string) []string {
	epidemic := []string{
		"kind", "population", "discount_rate", "discount", "steps_per_time", "parameters", "outcomes", "risk", "initial",
		"horizon", "time_unit", "cost_unit", "decisions", "signals", "measures", "require", "groups", "rule",
		"start_date", "series", "expressions", "random_walks", "stages", "events", "observations",
	}
	switch kind {
	case "sir":
		return epidemic
	case "compartments":
		return append(epidemic, "compartments", "actions", "transitions", "cost")
	case "table":
		return []string{
			"kind", "training", "test", "weights", "states", "actions", "terminal", "discount", "initial", "risk", "rule",
			"horizon", "final", "reward", "l1", "require", "time_unit", "cost_unit", "state_unit",
		}
	}
	return nil
}

// A spec is a YAML file that is being turned into an Input.
type spec struct {
	fsys   fs.FS // nil for the disk
	path   string
	opts   source.Options
	file   *yamlfile.File
	fields map[string]yamlfile.Value

	// Of the spec's own rule and those of other files.
	hasRule    bool
	thresholds []string
	ruleNames  map[string]bool // that the conditions read

	notes []string
	files []string
}

// Load reads a spec of any kind, from fsys or, if that is nil, from the disk. The
// rules are those of other files, whose thresholds the options may set too.
func Load(ctx context.Context, fsys fs.FS, path string, opts source.Options, rules []*rulefile.Written) (*source.Input, error) {
	s := &spec{fsys: fsys, path: path, opts: opts, files: []string{path}, ruleNames: map[string]bool{}}
	if err := s.parse(); err != nil {
		return nil, err
	}
	kind := s.readKind()
	if err := s.file.Err(); err != nil {
		return nil, err
	}
	s.fields = s.file.Root.Fields(specKeys(kind)...)
	criterion, load := readRisk(s.fields["risk"]), s.loadTable
	if kind != "table" {
		load = (&epidemicSpec{spec: s, preset: kind == "sir"}).load
	}
	var own *rulefile.Written
	if v := s.fields["rule"]; v.Written() && opts.Rule == "" {
		own = rulefile.Parse(s.file, v, opts.Set)
		rules = append(slices.Clip(rules), own)
	}
	s.opts.Set, s.hasRule = rulefile.Unset(opts.Set, rules...), len(rules) > 0
	for _, r := range rules {
		s.thresholds = append(s.thresholds, slices.Sorted(maps.Keys(r.Values()))...)
		for _, name := range listBaseNames(r.Names()) {
			s.ruleNames[name] = true
		}
	}
	units := source.Units{
		Time: readOptionalText(s.fields["time_unit"]), Cost: readOptionalText(s.fields["cost_unit"]),
		State: readOptionalText(s.fields["state_unit"]),
	}
	if units.Time == "" && s.fields["start_date"].Written() {
		units.Time = "day"
	}
	in, err := load(ctx)
	if err == nil && own != nil {
		in.Rule, err = own.Rule, own.Check(in)
	}
	if err != nil {
		return nil, err
	}
	in.Risk, in.Units, in.Notes = criterion, units, append(in.Notes, s.notes...)
	for _, file := range s.files {
		in.AddFile(fsys, file)
	}
	return in, nil
}

func (s *spec) parse() (err error) {
	if s.file, err = yamlfile.Read(s.fsys, s.path); err != nil {
		return err
	}
	if !s.file.Root.IsMap() {
		return &fault.Error{File: s.path, Line: 1, Cause: "this is not a spec: it has no keys",
			Remedy: "start with a line such as kind: sir, or copy an example"}
	}
	return nil
}

func (s *spec) readKind() string {
	kinds := []string{"sir", "compartments", "table"}
	for _, entry := range s.file.Root.Entries() {
		if entry.Key == "kind" {
			kind := entry.Text()
			if kind != "" && !slices.Contains(kinds, kind) {
				entry.FailUnknown("kind", kind, kinds)
			}
			return kind
		}
	}
	if s.file.Root.Fields(slices.Concat(specKeys("compartments"), specKeys("table"))...); s.file.Err() == nil {
		s.file.Root.Fail("kind is missing", "add kind: sir, kind: compartments or kind: table")
	}
	return ""
}

func readRisk(v yamlfile.Value) risk.Criterion {
	criterion := risk.Default
	if v.Written() {
		fields := v.Fields("lambda", "alpha")
		if fields["lambda"].Written() {
			criterion.Lambda = fields["lambda"].Fraction()
		}
		if fields["alpha"].Written() {
			criterion.Alpha = fields["alpha"].Fraction()
		}
	}
	return criterion
}

// resolvePath gives the path that a value names, which starts from the spec's folder.
func (s *spec) resolvePath(v yamlfile.Value) string {
	path := filepath.FromSlash(v.Text())
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(s.path), path)
	}
	if s.fsys != nil {
		path = filepath.ToSlash(path)
	} else if _, err := os.Stat(path); err != nil {
		v.Fail(fmt.Sprintf("%s names %s: %s", v.Key, fault.Quote(path), csv.Unreadable(path, err).Cause), "check the path, which starts from the spec's own folder")
	}
	s.files = append(s.files, path)
	return path
}

func (s *spec) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}
