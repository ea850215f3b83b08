package spec

import (
	"context"
	"encoding/binary"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"robustmdp/modelspec/internal/draws"
	"robustmdp/modelspec/internal/yamlfile"
)

// A drawTable holds posterior draws, split into training and held-out rows.
type drawTable struct {
	at                     yamlfile.Value
	names                  []string // sorted
	all, training, heldOut []draws.Row
	weighted               bool
}

// readPosterior reads the files named by outcomes.draws, whose columns must be among the known parameters.
func (e *epidemicSpec) readPosterior(ctx context.Context, known []string) error {
	at := e.keys["draws"]
	options := draws.Options{FS: e.fsys, Parameters: known, Groups: e.model.Groups.Names, MaxValues: maxSpecSetup}
	for a, axis := range e.model.Groups.Axes {
		if len(e.model.Groups.Axes) == 1 {
			break // its labels are the groups
		}
		labelOfGroup := make([]int, e.model.Groups.Count())
		for group, own := range e.model.Groups.Labels {
			labelOfGroup[group] = own[a]
		}
		options.Axes = append(options.Axes, draws.Axis{Name: axis.Name, Labels: axis.Keys, LabelOfGroup: labelOfGroup})
	}
	for _, item := range at.OneOrMore() {
		options.Paths = append(options.Paths, e.expandGlob(item)...)
	}
	if len(options.Paths) == 0 && e.file.Err() == nil {
		at.Fail("draws names no file", "give a path, a list of paths, or a pattern such as chain-*.csv")
	}
	if err := e.file.Err(); err != nil {
		return err
	}
	table, err := draws.Read(ctx, options)
	if err != nil {
		return err
	}
	fmt.Fprintln(e.digest, table.Names)
	for _, row := range table.Rows {
		_ = binary.Write(e.digest, binary.LittleEndian, row.Values) // writing to a hash cannot fail
		if table.Weighted {
			fmt.Fprintln(e.digest, row.Weight)
		}
	}
	e.notes = append(e.notes, table.Notes...)
	if !e.keys["samples"].Written() {
		e.samples = max(1, len(table.Rows)-e.test)
	}
	if e.samples+e.test > len(table.Rows) {
		cause := fmt.Sprintf("%d training and %d test outcomes need a row each, but the file has %d",
			e.samples, e.test, len(table.Rows))
		at.Fail(cause, "lower samples or test, or add draws")
		return e.file.Err()
	}
	p := &drawTable{at: at, names: table.Names, all: table.Rows, weighted: table.Weighted}
	p.training, p.heldOut = table.Split(e.samples, e.test, sample{seed: e.seed}.source())
	if e.posterior = p; p.weighted {
		e.notef("the draws are weighted: the %d training outcomes have an effective sample size of %.1f",
			e.samples, draws.EffectiveSampleSize(p.training))
	}
	return nil
}

// expandGlob returns the sorted paths that match v, or v's own path if it is no pattern or nothing matches it.
func (s *spec) expandGlob(v yamlfile.Value) []string {
	pattern := filepath.FromSlash(v.Text())
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{s.resolvePath(v)}
	}
	if !filepath.IsAbs(pattern) {
		escape := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")
		pattern = filepath.Join(escape.Replace(filepath.Dir(s.path)), pattern)
	}
	paths, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
	if s.fsys != nil {
		paths, _ = fs.Glob(s.fsys, filepath.ToSlash(pattern))
	}
	if len(paths) == 0 {
		return []string{s.resolvePath(v)}
	}
	s.files = append(s.files, paths...)
	return paths
}

func (p *drawTable) rows(heldOut bool) []draws.Row {
	if heldOut {
		return p.heldOut
	}
	return p.training
}

// splitWeight returns the part of a scenario's weight that goes to draw i of count. p may be nil.
func (p *drawTable) splitWeight(weight float64, i, count int, heldOut bool) float64 {
	if p == nil || !p.weighted || count != len(p.rows(heldOut)) {
		return weight / float64(count)
	}
	return weight * p.rows(heldOut)[i].Weight
}

// parameters gives one for each column; a nil table has none.
func (p *drawTable) parameters() parameters {
	if p == nil {
		return nil
	}
	set := parameters{}
	for column, name := range p.names {
		set[name] = parameter{at: p.at, draw: func(s sample) (values []float64) {
			for _, row := range p.rows(s.heldOut) {
				values = append(values, row.Values[column])
			}
			return values
		}}
	}
	return set
}
