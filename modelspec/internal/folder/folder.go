// Package folder reads and writes a model as a folder of tables, in CRAAM's layout.
package folder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/internal/safefile"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/source"
	"robustmdp/modelspec/internal/table"
	"robustmdp/solver/risk"
)

// The files of a folder. Each may also end in .gz or .xz.
const (
	trainingFile    = "training.csv"
	testFile        = "test.csv"
	trueFile        = "true.csv"
	initialFile     = "initial.csv"
	parametersFile  = "parameters.csv"
	weightsFile     = "weights.csv"
	testWeightsFile = "test_weights.csv"
	labelsFile      = "labels.csv"
	finalFile       = "final.csv"
)

var folderFiles = []string{trainingFile, testFile, trueFile, initialFile, parametersFile, weightsFile, testWeightsFile, labelsFile, finalFile}

// Load reads a folder.
func Load(ctx context.Context, dir string, opts source.Options) (*source.Input, error) {
	if safefile.Unfinished(dir) {
		return nil, &fault.Error{File: dir, Cause: "the writing of this folder was cut short, so it may mix two models", Remedy: "write it again"}
	}
	files, copies, err := listFolder(dir)
	if err != nil {
		return nil, err
	}
	for _, path := range copies {
		if err := checkSameText(files[source.PlainName(filepath.Base(path))], path); err != nil {
			return nil, err
		}
	}
	tables := table.Set{
		Training: cmp.Or(files[trainingFile], files[trueFile]), Test: files[testFile],
		Weights: files[weightsFile], TestWeights: files[testWeightsFile], Final: files[finalFile],
	}
	if tables.Training == "" {
		return nil, &fault.Error{File: dir, Cause: "the folder has no training.csv or true.csv", Remedy: "add one, or give the path of the table itself"}
	}
	var early source.Input // the notes of the files that are read before the tables
	given := settings{numbers: map[string]float64{"discount": math.NaN(), "lambda": risk.Default.Lambda, "alpha": risk.Default.Alpha}}
	if path := files[parametersFile]; path != "" {
		if err := given.read(ctx, &early, path); err != nil {
			return nil, err
		}
	}
	if path := files[labelsFile]; path != "" {
		if err := readLabels(ctx, &early, &tables, path); err != nil {
			return nil, err
		}
	}
	tables.Terminal, opts.L1 = given.terminal, cmp.Or(opts.L1, given.numbers["l1"])
	in, err := tables.Load(ctx, opts)
	if err != nil {
		return nil, err
	}
	in.Model.Discount, in.Model.Horizon = given.numbers["discount"], given.numbers["horizon"]
	in.Risk, in.Notes = risk.Criterion{Lambda: given.numbers["lambda"], Alpha: given.numbers["alpha"]}, append(early.Notes, in.Notes...)
	for _, path := range append(slices.Sorted(maps.Values(files)), copies...) {
		in.AddFile(nil, path)
	}
	if path := files[initialFile]; path != "" && opts.Initial == "" && opts.Start == "" {
		err = in.ReadInitial(ctx, path, opts.Normalize)
	}
	return in, err
}

// listFolder gives the path of each of folderFiles that is present, and of any further
// copies, such as compressed ones. A file that
// is nearly one of those absent is an error: to pass over it would change the answer.
func listFolder(dir string) (files map[string]string, copies []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, csv.Unreadable(dir, err)
	}
	files = map[string]string{}
	for _, entry := range entries {
		name, path := source.PlainName(entry.Name()), filepath.Join(dir, entry.Name())
		if files[name] != "" {
			copies = append(copies, path)
		} else if slices.Contains(folderFiles, name) {
			files[name] = path
		}
	}
	var absent []string
	for _, name := range []string{trainingFile, initialFile, parametersFile, weightsFile, testWeightsFile, finalFile} {
		if files[name] == "" {
			absent = append(absent, strings.TrimSuffix(name, ".csv"))
		}
	}
	for _, entry := range entries {
		stem, extension, _ := strings.Cut(source.PlainName(entry.Name()), ".")
		meant := fault.Nearest(cmp.Or(shortStems[stem], stem), absent)
		if meant != "" && (strings.HasPrefix(extension, "csv") || slices.Contains([]string{"tsv", "xls", "xlsx"}, extension)) {
			return nil, nil, &fault.Error{
				File: filepath.Join(dir, entry.Name()), Cause: "a model folder has no file of this name (did you mean " + meant + ".csv?)",
				Remedy: "save it under that name, or move it out of the folder",
			}
		}
	}
	return files, copies, nil
}

// shortStems are abbreviations too far from the names to pass for slips.
var shortStems = map[string]string{"train": "training", "init": "initial", "params": "parameters"}

// checkSameText refuses two versions of one file that differ in more than line endings.
func checkSameText(paths ...string) error {
	sums := map[string]bool{}
	for _, path := range paths {
		sum, err := hashLines(path)
		if err != nil {
			return err
		}
		sums[sum] = true
	}
	if len(sums) > 1 {
		return &fault.Error{File: filepath.Dir(paths[0]), Cause: fmt.Sprintf("the folder has both %s and %s, and they differ", filepath.Base(paths[0]), filepath.Base(paths[1])), Remedy: "keep one of them"}
	}
	return nil
}

// hashLines hashes a file's text with each run of line endings as one, and none at its end.
func hashLines(path string) (string, error) {
	text, err := csv.OpenText(nil, path)
	if err != nil {
		return "", err
	}
	defer text.Close()
	hash, buffer, afterLineEnd := sha256.New(), make([]byte, 1<<16), false
	var normalized []byte
	for err == nil {
		var count int
		count, err = text.Read(buffer)
		normalized = normalized[:0]
		for _, b := range buffer[:count] {
			isLineEnd := b == '\r' || b == '\n'
			if !isLineEnd && afterLineEnd {
				normalized = append(normalized, '\n', b)
			} else if !isLineEnd {
				normalized = append(normalized, b)
			}
			afterLineEnd = isLineEnd
		}
		hash.Write(normalized)
	}
	if !errors.Is(err, io.EOF) {
		return "", err
	}
	return string(hash.Sum(nil)), nil
}
