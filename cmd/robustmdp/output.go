package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"robustmdp/cmd/internal/render"
	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/internal/safefile"
)

// The values of --format.
const (
	formatTable    = "table"
	formatCSV      = "csv"
	formatJSON     = "json"
	formatRule     = "rule"     // only by the ending of --out
	formatHubverse = "hubverse" // only for simulate
)

// outputFlags say how to present a result, and where. A command adds flags for
// those of the further files that it can write.
type outputFlags struct {
	format, out                string
	report, plot, curve, saveQ string
}

// A writer presents a result in one way. It gets a buffer that remembers its
// first error, so it need not check writes.
type writer = func(io.Writer) error

// views are the ways to present one result. Only those asked for are called.
type views struct {
	table, csv, json, rule, hubverse writer
	report, plot, curve, saveQ       writer
}

// An output is a writer and where it goes.
type output struct {
	flag, path string
	write      writer
}

// outputs lists what the flags ask for. The result itself comes last, because a
// reader such as head may close standard output and so end the process.
func (o *outputFlags) outputs(v views) []output {
	files := []output{
		{"--report", o.report, v.report}, {"--plot", o.plot, v.plot},
		{"--curve", o.curve, v.curve}, {"--save-q", o.saveQ, v.saveQ},
	}
	byFormat := map[string]writer{
		formatTable: v.table, formatCSV: v.csv, formatJSON: v.json, formatRule: v.rule, formatHubverse: v.hubverse,
	}
	files = slices.DeleteFunc(files, func(file output) bool { return file.path == "" })
	return append(files, output{"--out", o.out, byFormat[o.chosenFormat()]})
}

// add adds --out, and --format with any formats of the command's own.
func (o *outputFlags) add(cmd *cobra.Command, ownFormats ...string) {
	formats := append([]string{formatTable, formatCSV, formatJSON}, ownFormats...)
	choiceFlag(cmd, &o.format, "format", "how to print (default table, or the ending of --out)", formats...)
	cmd.Flags().StringVarP(&o.out, "out", "o", "", "write the result to this `file` instead of printing it")
}

// addReport adds --report.
func (o *outputFlags) addReport(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.report, "report", "", "also write a self-contained HTML page to this `file`")
}

// chosenFormat is --format, or else what the ending of --out asks for.
func (o *outputFlags) chosenFormat() string {
	if o.format != "" {
		return o.format
	}
	if format := ending(o.out); format == formatCSV || format == formatJSON {
		return format
	}
	return formatTable
}

// check refuses outputs that cannot be written, or would replace an input or
// each other. Call it before the long work.
func (o *outputFlags) check(inputs ...string) error {
	outputs := o.outputs(views{})
	for i, out := range outputs {
		if err := checkOutput(out.flag, out.path, inputs...); err != nil {
			return err
		}
		for _, other := range outputs[:i] {
			if isStdout(out.path) && isStdout(other.path) {
				return usagef("%s would be printed amid other output; give each its own file", other.flag)
			} else if safefile.Same(out.path, other.path) {
				return usagef("%s and %s are both %s; give each its own file", out.flag, other.flag, out.path)
			}
		}
	}
	return o.checkEndings()
}

// checkEndings refuses a name that promises what the file would not hold.
func (o *outputFlags) checkEndings() error {
	switch {
	case ending(o.out) == "html":
		return usagef("--out writes a table, CSV or JSON; for a page, use --report %s", o.out)
	case slices.Contains([]string{"gz", "xz", "zip", "xlsx", "xls", "pdf", "png", "svg"}, ending(o.out)):
		return usagef("--out writes plain text, which the ending %s would hide; use .csv, .json or .txt",
			filepath.Ext(o.out))
	case !slices.Contains([]string{"", "html", "htm"}, ending(o.report)):
		return usagef("--report writes a web page, so end %s in .html", o.report)
	case o.plot != "" && !slices.Contains(render.ChartFormats(), ending(o.plot)):
		return usagef("--plot %s must end in one of %s", o.plot, view.FormatList(render.ChartFormats()))
	}
	return nil
}

// write presents a result. An output that fails does not stop the others.
func (o *outputFlags) write(cmd *cobra.Command, v views) (err error) {
	for _, out := range o.outputs(v) {
		err = errors.Join(err, writeOutput(cmd, out.path, out.write))
	}
	return err
}

// writeOutput writes a file whole or not at all, or else to standard output.
func writeOutput(cmd *cobra.Command, path string, write writer) error {
	switch {
	case !isStdout(path):
		return safefile.Write(path, write)
	case term.IsTerminal(int(os.Stdout.Fd())):
		return safefile.Buffered(render.NewTerminalFilter(cmd.OutOrStdout()), write)
	}
	return safefile.Buffered(cmd.OutOrStdout(), write)
}

// textView presents a document for a terminal.
func textView(build func() *view.Document) writer {
	return func(w io.Writer) error { return render.WriteText(w, build()) }
}

// pageView presents a document as an HTML page.
func pageView(build func() *view.Document) writer {
	return func(w io.Writer) error { return render.WriteHTML(w, build(), os.Args[1:]) }
}

// recordsView presents records as CSV.
func recordsView(build func() view.Records) writer {
	return func(w io.Writer) error { return render.WriteRecords(w, build()) }
}

// objectView presents an object as JSON, with the program's version.
func objectView(object view.Object) writer {
	return func(w io.Writer) error { return render.WriteJSON(w, object, buildVersion()) }
}

// jsonView is objectView for a struct or a map.
func jsonView(fields any) writer { return objectView(view.Object{Fields: fields}) }

// detail is how much a study must compute for the requested outputs.
func (o *outputFlags) detail() study.Detail {
	switch {
	case o.report != "":
		return study.Report
	case o.chosenFormat() == formatTable:
		return study.Comparisons
	}
	return study.ResultOnly
}

// notef tells the user something that is no part of the result.
func notef(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "note:", render.EscapeLines(fmt.Sprintf(format, args...)))
}

// onScreen reports whether the result is printed for a person to read.
func (o *outputFlags) onScreen() bool { return isStdout(o.out) && o.chosenFormat() == formatTable }
