// Package yamlfile reads a YAML document value by value, within limits, and
// collects its faults with their lines.
//
// A reader does not stop at a fault: a bad value reads as zero, and [File.Err]
// then gives the first few faults together.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"

	"go.yaml.in/yaml/v3"
)

// The limits, far above any spec that is written by hand or by a script.
const (
	MaxBytes  = 4 << 20
	MaxDepth  = 20
	MaxValues = 1_000_000 // with every alias written out
)

// maxFaults is more than are shown, and keeps the search for repeats short.
const maxFaults = 20

// A File is a parsed document and the faults found in it so far.
type File struct {
	Root   Value
	faults []*fault.Error
}

// Read parses a file of fsys, or of the disk if that is nil.
func Read(fsys fs.FS, name string) (*File, error) {
	r, err := csv.OpenText(fsys, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, &fault.Error{File: name, Cause: fmt.Sprintf("the spec is over the limit of %d MiB", MaxBytes>>20),
			Remedy: "put many outcomes in a CSV file and name it under outcomes.draws"}
	}
	f := new(File)
	f.Root = f.parse(&source{file: f, name: name, lines: true}, text)
	return f, f.Err()
}

// Preset parses text that the file stands for. Its faults have no line.
func (f *File) Preset(text string) Value {
	return f.parse(&source{file: f, name: f.Root.source.name}, []byte(text))
}

func (f *File) parse(from *source, text []byte) Value {
	root := Value{source: from}
	// The parser reads plain values as YAML 1.2 does, but refuses that directive.
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.Replace(text, []byte("%YAML 1.2"), []byte("%YAML 1.1"), 1)))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root
		} else if err != nil {
			return root.failSyntax(err, text)
		}
		next, budget := root.at(document.Content[0], ""), MaxValues
		if !next.Present() {
			continue
		}
		if root.Present() {
			next.Fail("a second YAML document starts here", "keep one model in each file")
			return root
		}
		if !next.withinLimits(1, &budget) {
			return root
		}
		if root = next; bytes.ContainsRune(text, '!') {
			restoreBareTags(document.Content[0], splitLines(text))
		}
	}
}

// failSyntax reports what the parser refused, and gives an absent value.
func (v Value) failSyntax(err error, text []byte) Value {
	parts := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(err.Error())
	v.line, _ = strconv.Atoi(cmp.Or(parts[1], "1"))
	remedy := "check the indentation, colons and brackets from here on, and put quotes around a formula that holds a comma, colon or bracket"
	switch {
	case strings.Contains(parts[2], "UTF"), strings.Contains(parts[2], "control characters"):
		v.line, remedy = 0, "save the file as UTF-8 text" // the parser does not say where
	case regexp.MustCompile(`(?m)^ *\t`).Match(text):
		remedy = "indent with spaces, as YAML does not allow tabs"
	case bytes.ContainsRune(text, '\u00a0'):
		remedy = "replace the non-breaking spaces with ordinary ones"
	}
	v.Fail("this is not valid YAML: "+parts[2], remedy)
	return v
}

// withinLimits follows aliases, so it also stops one that contains itself.
func (v Value) withinLimits(depth int, budget *int) bool {
	if *budget--; *budget < 0 {
		v.Fail(fmt.Sprintf("with its aliases written out, the spec has over %d values", MaxValues), "use fewer aliases")
		return false
	}
	if depth > MaxDepth {
		v.Fail(fmt.Sprintf("values are nested over %d deep", MaxDepth), "check the brackets, and that no alias contains itself")
		return false
	}
	for _, child := range v.node.Content {
		if !v.at(child, "").withinLimits(depth+1, budget) {
			return false
		}
	}
	return true
}

// Err gives the faults so far in the order of their lines, or nil.
func (f *File) Err() error { return fault.Join(f.faults) }

// Full reports whether further faults would be dropped.
func (f *File) Full() bool { return len(f.faults) == maxFaults }

func (f *File) add(bad *fault.Error) {
	if !f.Full() && !slices.ContainsFunc(f.faults, func(e *fault.Error) bool { return *e == *bad }) {
		f.faults = append(f.faults, bad)
	}
}

// splitLines counts lines and columns as the parser does.
func splitLines(text []byte) (lines [][]rune) {
	for _, line := range regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`).Split(string(text), -1) {
		lines = append(lines, []rune(line))
	}
	return lines
}

// restoreBareTags marks the values that start with "! ". The parser drops that tag
// without a trace, which would turn a test into its opposite.
func restoreBareTags(node *yaml.Node, lines [][]rune) {
	for _, child := range node.Content {
		restoreBareTags(child, lines)
	}
	if node.Kind != yaml.ScalarNode || node.Style&yaml.TaggedStyle != 0 || node.Line > len(lines) {
		return
	}
	rest := lines[node.Line-1]
	if rest = rest[min(len(rest), node.Column-1):]; node.Anchor != "" {
		rest = rest[min(len(rest), 1+len(node.Anchor)):]
	}
	if i := slices.IndexFunc(rest, func(r rune) bool { return !unicode.IsSpace(r) }); i >= 0 && rest[i] == '!' {
		node.Tag = "!"
	}
}
