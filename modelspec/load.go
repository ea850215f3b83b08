package modelspec

import (
	"context"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/folder"
	"robustmdp/modelspec/internal/observed"
	"robustmdp/modelspec/internal/rulefile"
	"robustmdp/modelspec/internal/source"
	"robustmdp/modelspec/internal/spec"
	"robustmdp/modelspec/internal/table"
	"robustmdp/solver/posterior"
)

// Load reads a model: a CSV table, a folder, a YAML spec or an embedded example.
// The name "-" reads a table from standard input.
// A fault in the input or the options is an [*Error].
func Load(ctx context.Context, name string, opts Options) (*Input, error) {
	return load(ctx, name, source.Options(opts), read)
}

func load(ctx context.Context, name string, opts source.Options, read reader) (*Input, error) {
	if opts.Threads <= 0 {
		opts.Threads = runtime.GOMAXPROCS(0)
	}
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	rules, err := readRules(opts)
	if err != nil {
		return nil, err
	}
	in, err := read(ctx, name, opts, slices.Collect(maps.Values(rules)))
	if err != nil {
		return nil, err
	}
	if err := complete(ctx, in, name, opts); err != nil {
		return nil, err
	}
	if err := addPolicies(in, opts, rules); err != nil {
		return nil, err
	}
	return (*Input)(in), nil
}

type reader func(ctx context.Context, name string, opts source.Options, rules []*rulefile.Written) (*source.Input, error)

// IsSpec tells a spec by the ending of its path.
func IsSpec(path string) bool {
	ending := filepath.Ext(source.PlainName(path))
	return ending == ".yaml" || ending == ".yml"
}

// read picks the format.
func read(ctx context.Context, name string, opts source.Options, rules []*rulefile.Written) (*source.Input, error) {
	info, err := os.Stat(name)
	isDirectory := err == nil && info.IsDir() && name != csv.StandardInput
	switch {
	case err != nil && name != csv.StandardInput:
		return loadExample(ctx, name, opts, rules, err)
	case IsSpec(name) && !isDirectory:
		return spec.Load(ctx, nil, name, opts, rules)
	case len(rulefile.Unset(opts.Set, rules...)) > 0:
		return nil, &Error{File: name, Option: "Set", Cause: "only a spec has parameters, and this is a table", Remedy: "leave it out"}
	case isDirectory:
		return folder.Load(ctx, name, opts)
	}
	return table.Set{Training: name}.Load(ctx, opts)
}

// complete applies the options and the defaults that all kinds of model share.
func complete(ctx context.Context, in *source.Input, name string, opts source.Options) error {
	m, e := in.Model, in.Epidemic
	if !e.Simulated() && (opts.From != "" || opts.Current != "") {
		return &Error{
			File: name, Cause: "only a spec with decisions can start from a calibration or a current action",
			Remedy: "leave those options out, or add decisions to the spec",
		}
	}
	if e == nil && !opts.HorizonDate.IsZero() {
		return &Error{File: name, Option: "Horizon", Cause: "a table has no dates", Remedy: "give a number of steps"}
	}
	if e != nil && opts.Weights != "" {
		if err := in.WeighEpidemic(ctx, opts.Weights); err != nil {
			return err
		}
	}
	if m == nil {
		return nil
	}
	if opts.Discount != nil && e == nil {
		m.Discount = *opts.Discount
	}
	if math.IsNaN(m.Discount) && !opts.DiscountOptional {
		return &Error{
			File: name, Cause: "the model states no discount",
			Remedy: "give one, or use a folder whose parameters.csv has one", Code: fault.NoDiscount,
		}
	}
	if err := in.ChooseStart(ctx, opts); err != nil {
		return err
	}
	if opts.Weights != "" && e == nil {
		if err := in.ReadWeights(ctx, nil, opts.Weights, m); err != nil {
			return err
		}
	}
	if source.MeanStart(m); in.Test == nil {
		return nil
	}
	if !source.MeanStart(in.Test) {
		in.Test.Initial = m.Initial
	}
	if e == nil {
		in.Test.Discount, in.Test.Horizon, in.Test.Final = m.Discount, m.Horizon, m.Final
		if slices.Equal(in.Test.Measures, m.Measures) {
			in.Test.Limits = m.Limits
		}
	}
	return nil
}

// ReadLog reads a table of observed transitions and gives its posterior. The
// input's model is the posterior mean; its discount is NaN and its initial
// distribution nil unless the options give them. A fault is an [*Error].
func ReadLog(ctx context.Context, path string, opts LogOptions) (*Input, *posterior.Posterior, error) {
	in, p, err := observed.Read(ctx, path, observed.Options(opts))
	return (*Input)(in), p, err
}
