package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"robustmdp/cmd/internal/render"
	"robustmdp/cmd/internal/reproduce"
	"robustmdp/cmd/internal/view"
	"robustmdp/internal/safefile"
	"robustmdp/modelspec"
	"robustmdp/solver/learn"
)

func init() { register(reproduceCommand) }

// assumedDiscount stands in for the one that Deb's paper does not give.
const assumedDiscount = 0.9

type reproduceRun struct {
	out, data, closeAction string
	model                  modelspec.Options
	risk                   riskFlags
	output                 outputFlags
	reproduce.Settings
}

func reproduceCommand() *cobra.Command {
	r := reproduceRun{Seeds: 20}
	var names strings.Builder
	for _, item := range reproduce.Items() {
		fmt.Fprintf(&names, "\n  %-12s %s", item.Name, item.Title)
	}
	cmd := &cobra.Command{
		Use:   "reproduce [NAME...] --out DIR",
		Short: "Rebuild the two papers' tables and figures",
		Long: `Compute the papers' tables and figures, set them beside the printed ones, and
judge each in DIR/index.html. Deb's lockdown table was not published, so a
reconstruction stands in for it, unless --data gives the real one.

With no NAME it runs all of these:
` + names.String(),
		Example: `  robustmdp reproduce --out papers
  robustmdp reproduce table5 table6 --data covid.csv --out papers`,
		ValidArgs: reproduce.Names(),
		Args:      cobra.ArbitraryArgs,
		RunE:      r.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&r.out, "out", "o", "", "`folder` to write to")
	flags.StringVar(&r.data, "data", "", "`file` of Deb's 10-state table, to use in place of the reconstruction")
	flags.StringVar(&r.closeAction, "close-action", "",
		"`id` of the action in --data that closes (default the one named close, or 0 if the rewards agree)")
	flags.BoolVar(&r.model.Normalize, "normalize", false, "rescale probabilities in --data that do not sum to 1")
	fractionFlag(cmd, &r.model.Discount, "discount", fmt.Sprintf("discount for the 10-state table (default its own, or %v)", assumedDiscount))
	flags.StringVar(&r.model.Initial, "initial", "", "CSV `file` of idstate and probability for it to start from (default uniform)")
	r.risk.add(cmd)
	countFlag(cmd, &r.Seeds, "runs", "seeds to run each learner with")
	seedFlag(cmd, &r.Seed)
	choiceFlag(cmd, &r.output.format, "format", "how to print the verdicts (default table)", formatTable, formatCSV, formatJSON)
	threadsFlag(cmd, &r.Threads)
	return cmd
}

func (r *reproduceRun) run(cmd *cobra.Command, names []string) (err error) {
	if r.Items, err = reproduce.Select(names); err != nil {
		return usageError{err}
	}
	if err := checkOutFolder("reproduce", r.out); err != nil {
		return err
	}
	if err := r.load(cmd); err != nil {
		return err
	}
	line := startProgress("reproducing", 0)
	r.Args, r.Progress = resultArgs(cmd, names), func(item string) { line.describe("reproducing " + item) }
	verdicts, files, err := reproduce.Run(cmd.Context(), r.Settings)
	line.stop()
	if errors.Is(err, learn.ErrInvalid) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	if err := r.write(files); err != nil {
		return err
	}
	return r.output.write(cmd, views{
		table: func(w io.Writer) error { r.writeVerdicts(w, verdicts, len(files)); return nil },
		csv:   func(w io.Writer) error { return writeVerdictsCSV(w, verdicts) },
		json:  jsonView(map[string]any{"verdicts": verdicts}),
	})
}

func (r *reproduceRun) writeVerdicts(w io.Writer, verdicts []reproduce.Verdict, files int) {
	for _, v := range verdicts {
		fmt.Fprintf(w, "%s: %s\n", v.Item, v)
		fmt.Fprint(w, render.WrapText("", v.Why), "\n\n")
	}
	fmt.Fprintf(w, "Wrote %s; open %s.\n", view.Pluralize(files, "file"), view.EscapeLabel(filepath.Join(r.out, "index.html")))
}

func writeVerdictsCSV(w io.Writer, verdicts []reproduce.Verdict) error {
	out := render.NewCSV(w, "item", "finding", "reconstructed", "why")
	for _, v := range verdicts {
		out.Label(v.Item, v.Finding, strconv.FormatBool(v.Reconstructed), v.Why).End()
	}
	return out.Close()
}

// load reads the lockdown table: the user's, or the reconstruction.
func (r *reproduceRun) load(cmd *cobra.Command) (err error) {
	r.model.DiscountOptional, r.model.Threads = true, r.Threads
	if r.Reconstructed = r.data == ""; r.Reconstructed && r.closeAction != "" {
		return usagef("--close-action names an action of --data; give both, or neither")
	} else if r.Reconstructed {
		r.Covid, err = modelspec.LoadExample(cmd.Context(), "covid", r.model)
	} else {
		r.Covid, err = (&modelFlags{Options: r.model}).read(cmd, r.data)
	}
	if err != nil {
		return err
	}
	if math.IsNaN(r.Covid.Model.Discount) {
		r.Covid.Model.Discount = assumedDiscount
		notef(cmd, "%s states no discount, and neither does the paper, so it is %v; --discount sets another", r.data, assumedDiscount)
	}
	r.Risk = r.risk.criterion(r.Covid)
	if !slices.ContainsFunc(r.Items, func(item reproduce.Item) bool { return item.UsesCovid }) {
		if !r.Reconstructed {
			notef(cmd, "--data stands for the 10-state table, which none of these items uses")
		}
		return nil
	}
	if err := reproduce.PrepareCovid(r.Covid.Model, r.closeAction); errors.Is(err, reproduce.ErrCloseAction) {
		return usagef("--data %s: %w; give the id of the one that does with --close-action", r.data, err)
	} else if err != nil {
		return usagef("--data %s: %w", r.data, err)
	}
	return nil
}

// resultArgs is the command without what cannot change its result, so that the
// page is the same in any folder and on any number of threads.
func resultArgs(cmd *cobra.Command, names []string) []string {
	args := append([]string{cmd.Name()}, names...)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"out", "threads", "format"}, flag.Name) {
			args = append(args, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return append(args, "--out", "DIR")
}

func (r *reproduceRun) write(files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for _, input := range r.Covid.Files {
			if path := filepath.Join(r.out, name); safefile.Same(path, input) {
				return usagef("--out %s would replace the input %s; choose another folder", r.out, input)
			}
		}
	}
	writers := map[string]writer{}
	for name, content := range files {
		writers[name] = bytesView(content)
	}
	return safefile.WriteFolder(r.out, writers)
}
