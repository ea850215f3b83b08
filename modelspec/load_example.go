package modelspec

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"robustmdp/datasets"
	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/rulefile"
	"robustmdp/modelspec/internal/source"
	"robustmdp/modelspec/internal/spec"
)

// LoadExample is [Load] for an embedded example, even if a file or a folder has
// the same name.
func LoadExample(ctx context.Context, name string, opts Options) (*Input, error) {
	return load(ctx, name, source.Options(opts), func(ctx context.Context, name string, opts source.Options, rules []*rulefile.Written) (*source.Input, error) {
		return loadExample(ctx, name, opts, rules, fs.ErrNotExist)
	})
}

// loadExample reads an embedded example, for a name that no file has.
func loadExample(ctx context.Context, name string, opts source.Options, rules []*rulefile.Written, notFile error) (*source.Input, error) {
	if files := datasets.Files(name); files != nil {
		in, err := spec.Load(ctx, datasets.Examples, files[0], opts, rules)
		if caveat := datasets.Caveat(name); err == nil && caveat != "" {
			in.Notes = append(in.Notes, caveat)
		}
		return in, err
	}
	bad := csv.Unreadable(name, notFile)
	if meant := fault.Nearest(strings.TrimSuffix(name, filepath.Ext(name)), datasets.Names()); meant != "" {
		bad.Remedy = "check the path, or write " + meant + " for the example of that name"
	} else if filepath.Base(name) == name && filepath.Ext(name) == "" {
		bad.Remedy = "check the path, or name one of the examples: " + strings.Join(datasets.Names(), ", ")
	}
	return nil, bad
}
