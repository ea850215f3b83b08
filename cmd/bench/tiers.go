package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"robustmdp/datasets"
	"robustmdp/modelspec"
	"robustmdp/solver/risk"
)

// A tier is one table: its models, and how they are run.
type tier struct {
	name      string
	public    []string // folders under -data
	generated []string // FAMILY-SIZE-OUTCOMES
	given     []string // folders, or whole generated names

	baseline, highs bool
	cutShort        bool     // use -time-limit, as no proof is expected
	hasLimit        bool     // see addBindingLimit
	flags           []string // further ones for solve

	run func(*bench, context.Context) error // in place of all the above
}

var (
	smallPublic    = []string{"hiv", "riverswim"}
	smallGenerated = []string{
		"lockdown-10-10", "lockdown-10-100", "lockdown-16-50", "garnet-15-20", "garnet-20-20",
		"sir-5-20", "sir-7-20", "stock-8-20", "stock-12-50", "pest-10-20", "pest-15-50",
	}
)

var tiers = []tier{
	{name: "small", baseline: true, highs: true, public: smallPublic, generated: smallGenerated},
	{name: "limits", highs: true, hasLimit: true, public: smallPublic, generated: smallGenerated},
	{name: "var", highs: true, flags: []string{"--objective", "var"}, public: smallPublic, generated: smallGenerated},
	{name: "average", flags: []string{"--average"}, generated: []string{"sparse-100000-1", "grid-300-1"}},
	{name: "medium", baseline: true, generated: []string{
		"lockdown-30-50", "garnet-50-50", "garnet-80-50", "sir-10-20", "sir-12-20", "stock-16-50",
	}},
	{name: "hard", baseline: true, highs: true, cutShort: true, generated: []string{
		"lockdown-60-100", "garnet-200-100", "sir-20-50", "stock-20-50",
	}},
	{name: "plain", generated: []string{"sparse-100000-1", "grid-300-1"}},
	{name: "large", cutShort: true, generated: []string{"garnet-5000-100"}},
	{name: "startup", run: (*bench).startup},
	{name: "simulator", run: (*bench).simulator},
	{name: "rules", run: (*bench).rules},
}

func (b *bench) choose(models []string) ([]tier, error) {
	if len(models) > 0 {
		return []tier{{name: "models", baseline: true, highs: true, cutShort: true, given: models}}, nil
	}
	var chosen []tier
	for name := range strings.SplitSeq(b.tiers, ",") {
		i := slices.IndexFunc(tiers, func(t tier) bool { return t.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no tier %q; -help lists them", name)
		}
		chosen = append(chosen, tiers[i])
	}
	return chosen, nil
}

// runTier prints what it could measure, even if some models fail.
func (b *bench) runTier(ctx context.Context, t tier) error {
	if t.run != nil {
		return t.run(b, ctx)
	}
	var rows []row
	var faults []error
	for _, model := range b.list(t) {
		log.Println("running", model)
		r, err := b.compare(ctx, t, model)
		if err == nil {
			rows, err = append(rows, r), r.agree()
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", model, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	fmt.Fprintln(b.out, markdown(rows))
	return errors.Join(faults...)
}

func (b *bench) list(t tier) []string {
	models := slices.Clone(t.given)
	for _, name := range t.public {
		if folder := filepath.Join(b.data, name); b.data != "" && exists(folder) {
			models = append(models, folder)
		} else {
			log.Printf("leaving out %s: it is not under -data", name)
		}
	}
	for _, name := range t.generated {
		models = append(models, filepath.Join(b.models, fmt.Sprintf("%s-%d", name, b.seed)))
	}
	return models
}

// folder gives a model's folder, generating it if need be. Another process does
// that, because Linux counts our peak memory in that of every child we start.
func (b *bench) folder(ctx context.Context, model string) (string, error) {
	if _, err := os.Stat(model); err == nil || filepath.Base(model) != model {
		return model, err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	_, _, err = execute(ctx, self, "-write", b.scratch, model)
	return filepath.Join(b.scratch, model), err
}

func writeModels(ctx context.Context, dir string, names []string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, name := range names {
		m, err := datasets.Generate(name)
		if err != nil {
			return err
		}
		if folder := filepath.Join(dir, name); exists(folder) {
			log.Println("keeping", folder)
		} else if err := modelspec.WriteFolder(ctx, folder, &modelspec.Input{Model: m, Risk: risk.Default}); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
