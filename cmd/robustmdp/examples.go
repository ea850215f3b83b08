package main

import (
	"bytes"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/render"
	"robustmdp/cmd/internal/view"
	"robustmdp/datasets"
	"robustmdp/modelspec"
)

func init() { register(examplesCommand) }

func examplesCommand() *cobra.Command {
	var output outputFlags
	var schema bool
	cmd := &cobra.Command{
		Use:   "examples [NAME]",
		Short: "List the examples, or write one out to edit",
		Long: `List the embedded examples, which any command takes by name. With a NAME, print
its spec, or write it to --out: a .yaml file, or else a folder. An example that
has a table gets that written too, beside the spec or in the current folder.`,
		Example: `  robustmdp examples
  robustmdp examples seir --out mine.yaml
  robustmdp examples --schema --out spec.schema.json`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: datasets.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case schema && len(args) > 0:
				return usagef("one schema serves all specs, so --schema takes no NAME")
			case (schema || len(args) > 0) && output.format != "":
				return usagef("--format is for the list of examples; " +
					"`robustmdp export NAME` writes one in another format")
			case len(args) > 0:
				return writeExample(cmd, args[0], output.out)
			}
			if err := output.check(); err != nil {
				return err
			}
			if schema {
				return writeOutput(cmd, output.out, bytesView([]byte(modelspec.Schema)))
			}
			return output.write(cmd, views{table: listExamples, csv: listExamplesCSV, json: listExamplesJSON})
		},
	}
	output.add(cmd)
	cmd.Flags().BoolVar(&schema, "schema", false, "write the JSON Schema of specs, for editors")
	return cmd
}

func listExamples(w io.Writer) error {
	var rows [][]any
	for _, example := range datasets.List() {
		rows = append(rows, []any{example.Name, example.Description})
	}
	d := new(view.Document)
	d.AddTable(nil, rows)
	d.AddText("Solve one with `robustmdp solve NAME`, or copy it with `robustmdp examples NAME --out mine.yaml`.")
	return render.WriteText(w, d)
}

// listExamplesJSON writes an array, which has no place for a version.
func listExamplesJSON(w io.Writer) error {
	encoded, err := render.MarshalJSON(datasets.List(), true)
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}

func listExamplesCSV(w io.Writer) error {
	out := render.NewCSV(w, "name", "description")
	for _, example := range datasets.List() {
		out.Label(example.Name, example.Description).End()
	}
	return out.Close()
}

// writeExample writes a spec and its table, but never over a copy that was edited.
func writeExample(cmd *cobra.Command, name, out string) error {
	files := datasets.Files(name)
	if files == nil {
		return usagef("there is no example %q; the examples are %s", name, view.FormatList(datasets.Names()))
	}
	switch {
	case isStdout(out):
		out = ""
	case namesFolder(out):
		if err := os.MkdirAll(out, 0o777); err != nil {
			return usagef("--out: %w", err)
		}
		out = filepath.Join(out, path.Base(files[0]))
	case !modelspec.IsSpec(out):
		return usagef("--out %s: an example is a spec, so end the name in .yaml; "+
			"`robustmdp export %s` writes it as a table", out, name)
	}
	targets, texts := []string{out}, make([][]byte, len(files))
	for i, file := range files {
		if i > 0 {
			targets = append(targets, filepath.Join(filepath.Dir(out), path.Base(file)))
		}
		texts[i], _ = datasets.Examples.ReadFile(file) // Files has just listed it
		if err := checkUnedited(targets[i], texts[i]); err != nil {
			return err
		}
	}
	for i, target := range slices.Backward(targets) { // the spec last, so that it never lacks its table
		if err := writeOutput(cmd, target, bytesView(texts[i])); err != nil {
			return err
		}
		if target != "" {
			notef(cmd, "wrote %s", target)
		}
	}
	return nil
}

func checkUnedited(target string, text []byte) error {
	if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		if old, _ := os.ReadFile(target); !bytes.Equal(old, text) {
			return usagef("%s exists and differs from the example; move it away, or choose another --out", target)
		}
	}
	return checkOutput("--out", target)
}

func bytesView(text []byte) writer {
	return func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	}
}
