package main

import (
	"cmp"
	"context"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/spf13/cobra"
	"github.com/ulikunitz/xz"

	"robustmdp/internal/ids"
	"robustmdp/modelspec"
	"robustmdp/solver/milp"
)

func init() { register(exportCommand) }

// The values of export's --format, beside csv.
const (
	formatLP     = "lp"
	formatMPS    = "mps"
	formatFolder = "folder"
)

type exportRun struct {
	format, out string
	model       modelFlags
	risk        riskFlags
}

func exportCommand() *cobra.Command {
	var r exportRun
	cmd := &cobra.Command{
		Use:   "export MODEL",
		Short: "Write a model as a table, a folder or a MILP",
		Long: `Write a model for another program, or to edit. csv is the outcome table alone.
folder is the whole model, and solves to the same figures. lp and mps are the
mixed-integer program, for any solver. A file ending in .gz or .xz is compressed.`,
		Example: `  robustmdp export sir --out sir.csv
  robustmdp export sir-uncertain --format folder --out model
  robustmdp export covid --lambda 0.5 --alpha 0.8 --out covid.lp`,
		Args: modelArgument,
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	choiceFlag(cmd, &r.format, "format", "what to write (default csv, or what --out looks like)", formatCSV, formatFolder, formatLP, formatMPS)
	cmd.Flags().StringVarP(&r.out, "out", "o", "", "the file or folder to write; a file's `path` may be left out to print it")
	cmd.Flags().BoolVar(&r.model.HeldOut, "test", false, "write the held-out outcomes in place of the others")
	r.risk.add(cmd)
	r.model.add(cmd)
	r.model.addHorizon(cmd, "the horizon of the folder or the program")
	unusedSeedFlag(cmd)
	return cmd
}

func (r *exportRun) run(cmd *cobra.Command, name string) error {
	if r.format == "" {
		r.format = formatOfPath(r.out)
	}
	if r.format == formatFolder {
		return r.writeFolder(cmd, name)
	}
	if err := r.checkEnding(); err != nil {
		return err
	}
	r.model.DiscountOptional = r.format == formatCSV
	in, err := r.model.loadChosen(cmd, name)
	if err != nil {
		return err
	}
	if err := cmp.Or(r.prepare(cmd, name, in), checkOutput("--out", r.out, in.Files...)); err != nil {
		return err
	}
	write, err := r.writer(cmd, in)
	if err != nil {
		return err
	}
	return writeOutput(cmd, r.out, compressed(r.out, interruptible(cmd.Context(), write)))
}

func formatOfPath(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() || path != "" && os.IsPathSeparator(path[len(path)-1]) {
		return formatFolder
	}
	if format := plainEnding(path); format == formatLP || format == formatMPS {
		return format
	}
	return formatCSV
}

// plainEnding is the ending before any that compression adds.
func plainEnding(path string) string {
	return ending(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".xz"))
}

// checkEnding refuses a name that promises another format: programs go by it.
func (r *exportRun) checkEnding() error {
	formats := []string{formatCSV, formatLP, formatMPS, formatJSON, "yaml", "yml", "html", "xlsx", "xls", "zip"}
	if promised := plainEnding(r.out); promised != r.format && slices.Contains(formats, promised) {
		return usagef("--out %s would hold %s; end its name in .%[2]s, or choose another --format", r.out, r.format)
	}
	return nil
}

func (r *exportRun) writeFolder(cmd *cobra.Command, name string) error {
	if err := checkOutFolder("--format folder", r.out); err != nil {
		return err
	}
	if r.model.HeldOut {
		return usagef("a folder has the held-out outcomes too, in test.csv; leave out --test")
	}
	r.model.HeldOut = true
	in, err := r.model.load(cmd, name)
	if err != nil {
		return err
	}
	if err := r.prepare(cmd, name, in); err != nil {
		return err
	}
	in.Risk = r.risk.criterion(in)
	return modelspec.WriteFolder(cmd.Context(), r.out, in)
}

// prepare gives a table its horizon, and refuses what no export could hold.
func (r *exportRun) prepare(cmd *cobra.Command, name string, in *modelspec.Input) error {
	if err := needsTable(cmd, name, in); err != nil {
		return err
	}
	m := in.Model
	if m.Limits != nil && r.format != formatLP && r.format != formatMPS {
		notef(cmd, "the limits of require are not exported; give them with --require when you solve the export")
	}
	switch m.Horizon = cmp.Or(r.model.Horizon, m.Horizon); {
	case m.Rate > 0 && m.Horizon > 0:
		return usagef("a horizon in continuous time is no number of steps, so no export can hold it; export the spec without one")
	case m.Horizon != math.Trunc(m.Horizon) || m.Stages != nil && int(m.Horizon) > m.NumSteps():
		return usagef("--horizon counts steps, so it must be a whole number, and no more than the table has rows for")
	case in.Rule != nil:
		notef(cmd, "the rule is not exported, so the export allows any policy")
	}
	return nil
}

// writer prepares the formats that make one file.
func (r *exportRun) writer(cmd *cobra.Command, in *modelspec.Input) (writer, error) {
	m := in.Model
	if r.format == formatCSV {
		if lost := notInTable(in); lost != nil {
			notef(cmd, "a table does not hold the model's %s; --format folder does", strings.Join(lost, ", "))
		}
		return func(w io.Writer) error { return modelspec.WriteTable(cmd.Context(), w, m) }, nil
	}
	program, err := milp.Build(m, r.risk.criterion(in))
	switch {
	case err != nil:
		return nil, usageError{err}
	case r.format == formatLP:
		return program.WriteLP, nil
	}
	return program.WriteMPS, nil
}

// notInTable lists what changes the answer, and a table alone would lose.
func notInTable(in *modelspec.Input) (lost []string) {
	m := in.Model
	if !math.IsNaN(m.Discount) {
		lost = append(lost, "discount")
	}
	if !slices.Equal(m.Initial, m.UniformStart()) || m.Outcomes[0].Initial != nil {
		lost = append(lost, "initial distribution")
	}
	if m.Horizon > 0 {
		lost = append(lost, "horizon")
	}
	if m.Final != nil {
		lost = append(lost, "final values")
	}
	if m.L1 > 0 {
		lost = append(lost, "L1 budget")
	}
	if weights := m.Weights(); slices.Min(weights) < slices.Max(weights) {
		lost = append(lost, "weights")
	}
	if !slices.IsSorted(ids.NaturalOrder(m.Actions.IDs)) {
		lost = append(lost, "order of actions (which breaks ties)")
	}
	return lost
}

// interruptible makes a long view fail at its next write once ctx has ended.
func interruptible(ctx context.Context, write writer) writer {
	return func(w io.Writer) error { return write(contextWriter{ctx, w}) }
}

type contextWriter struct {
	ctx context.Context
	w   io.Writer
}

func (c contextWriter) Write(text []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(text)
}

// compressed packs what write produces as the ending of path asks.
func compressed(path string, write writer) writer {
	return func(w io.Writer) (err error) {
		var packer io.WriteCloser
		switch ending(path) {
		case "gz":
			packer = gzip.NewWriter(w)
		case "xz":
			if packer, err = xz.NewWriter(w); err != nil {
				return err
			}
		default:
			return write(w)
		}
		return cmp.Or(write(packer), packer.Close())
	}
}
