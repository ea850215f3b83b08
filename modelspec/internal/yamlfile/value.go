package yamlfile

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
)

// A Value is a place in a document, where there may or may not be something.
type Value struct {
	Key    string // what messages call it
	source *source
	node   *yaml.Node // nil if the key is not there
	line   int
}

type source struct {
	file         *File
	name, option string
	lines        bool
}

func (v Value) at(node *yaml.Node, key string) Value {
	child := Value{Key: key, source: v.source, node: node, line: node.Line}
	if node.Kind == yaml.AliasNode {
		child.node = node.Alias
	}
	return child
}

// Written reports whether the key is there, even with nothing after it.
func (v Value) Written() bool { return v.node != nil }

// Present reports whether there is a value.
func (v Value) Present() bool { return v.Written() && v.node.Tag != "!!null" }

// IsMap reports whether the value has keys.
func (v Value) IsMap() bool { return v.Present() && v.node.Kind == yaml.MappingNode }

// IsList reports whether the value is a sequence.
func (v Value) IsList() bool { return v.Present() && v.node.Kind == yaml.SequenceNode }

// Has reports whether the value is a map with a key.
func (v Value) Has(key string) bool {
	return v.IsMap() && slices.ContainsFunc(v.Entries(), func(entry Value) bool { return entry.Key == key })
}

var isoDatePattern = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)

// IsDate reports whether the value has the form of an ISO date.
func (v Value) IsDate() bool { return v.Present() && isoDatePattern.MatchString(v.node.Value) }

// WithText gives another scalar at the same line.
func (v Value) WithText(key, text string) Value {
	v.Key, v.node = key, &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	return v
}

// Or gives the value or, if its key is not there, a default.
func (v Value) Or(text string) Value {
	if v.Written() {
		return v
	}
	return v.WithText(v.Key, text)
}

// TrimSuffix removes a suffix from a scalar.
func (v Value) TrimSuffix(suffix string) Value {
	if v.Present() && strings.HasSuffix(v.node.Value, suffix) {
		return v.WithText(v.Key, strings.TrimSuffix(v.node.Value, suffix))
	}
	return v
}

// Fail records a fault at the value's line.
func (v Value) Fail(cause, remedy string) { v.source.file.add(v.Fault(cause, remedy)) }

// Fault gives a fault at the value's line, and records nothing.
func (v Value) Fault(cause, remedy string) *fault.Error {
	bad := &fault.Error{File: v.source.name, Option: v.source.option, Cause: cause, Remedy: remedy}
	if v.source.lines {
		bad.Line = v.line
	}
	return bad
}

// Setting parses the text that an option gives for a name. Its faults are the
// file's too, but name the option.
func (v Value) Setting(option, name, text string) Value {
	setting := v.source.file.parse(&source{file: v.source.file, option: option}, []byte(text))
	setting.Key = name
	return setting
}

// Digest writes the value in a form that comments and layout do not change.
func (v Value) Digest(w io.Writer) {
	if v.Present() {
		fmt.Fprintln(w, v.node.Kind, len(v.node.Content), strconv.Quote(v.node.Value))
		for _, child := range v.node.Content {
			v.at(child, "").Digest(w)
		}
	}
	fmt.Fprintln(w)
}

// FailUnknown records that a name is none of the known ones.
func (v Value) FailUnknown(kind, name string, known []string) {
	if !v.source.file.Full() {
		v.Fail(fmt.Sprintf("unknown %s %s", kind, fault.Quote(name)), fault.Suggest(name, known))
	}
}

// expect checks the shape of a value that must be there.
func (v Value) expect(kind yaml.Kind, shape string) bool {
	name := cmp.Or(v.Key, "the value")
	switch {
	case !v.Written():
		v.Fail(name+" is missing", "add it, as "+shape)
	case !v.Present():
		v.Fail(name+" has no value", "give it "+shape)
	case v.node.Kind != kind:
		v.Fail(name+" is not "+shape, "write it so; a colon needs a space after it, and what belongs to a key is indented under it")
	case strings.HasPrefix(v.node.Tag, "!") && !strings.HasPrefix(v.node.Tag, "!!"):
		v.Fail(fmt.Sprintf("%s starts with the YAML tag %q", name, v.node.Tag), "remove it, or put the value in quotes; in a formula, write not for !")
	default:
		return true
	}
	return false
}

// Entries lists a map's values in the order written, each with its key. A key
// with nothing after it is an empty map.
func (v Value) Entries() []Value {
	if (v.Written() && !v.Present()) || !v.expect(yaml.MappingNode, "a map such as {name: value}") {
		return nil
	}
	var entries, merged []Value
	seen := map[string]bool{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key, entry := v.at(pair[0], "a key"), v.at(pair[1], "")
		if entry.Key = key.Text(); !entry.Present() || entry.node.Kind != yaml.ScalarNode {
			entry.line = key.line
		}
		switch {
		case key.node.Tag == "!!merge":
			for _, base := range entry.OneOrMore() {
				merged = append(merged, base.Entries()...)
			}
		case seen[entry.Key]:
			key.Fail(fmt.Sprintf("%q is given twice", entry.Key), "keep one of them")
		case entry.Key != "":
			seen[entry.Key], entries = true, append(entries, entry)
		}
	}
	for _, entry := range merged {
		if !seen[entry.Key] {
			seen[entry.Key], entries = true, append(entries, entry)
		}
	}
	return entries
}

// CommaRemedy is for a key with no value that may be the tail of the one before.
const CommaRemedy = "between braces a comma ends a value: put quotes around a formula that holds one, write decimals with a point, and put a space after each colon"

// Fields reads a map that may have only the given keys. The result has a value
// for each of them, present or not.
func (v Value) Fields(keys ...string) map[string]Value {
	fields := make(map[string]Value, len(keys))
	for _, key := range keys {
		fields[key] = Value{Key: key, source: v.source, line: v.line}
	}
	faults := len(v.source.file.faults)
	for _, entry := range v.Entries() {
		switch {
		case slices.Contains(keys, entry.Key):
			fields[entry.Key] = entry
		case !entry.Present() && v.node.Style == yaml.FlowStyle:
			entry.Fail(fmt.Sprintf("unknown key %q, with no value", entry.Key), CommaRemedy)
		default:
			entry.FailUnknown("key", entry.Key, keys)
		}
	}
	if len(v.source.file.faults) > faults {
		// A misspelt key is one fault: what it leaves missing is not another.
		for key, field := range fields {
			field.source = &source{file: new(File)}
			if !field.Written() {
				fields[key] = field
			}
		}
	}
	return fields
}

// Items lists a sequence's values.
func (v Value) Items() []Value {
	if !v.expect(yaml.SequenceNode, "a list such as [a, b]") {
		return nil
	}
	items := make([]Value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.at(node, "an item of "+v.Key)
	}
	return items
}

// OneOrMore lists a sequence's values, or else the value itself.
func (v Value) OneOrMore() []Value {
	if v.IsList() {
		return v.Items()
	}
	return []Value{v}
}

// Text gives a scalar as it was written, so that N and no are names.
func (v Value) Text() string {
	if !v.expect(yaml.ScalarNode, "a single value") {
		return ""
	}
	text := strings.TrimSpace(v.node.Value)
	if text == "" {
		v.Fail(cmp.Or(v.Key, "the value")+" is empty", "fill it in")
	}
	return text
}

// Formula reads arithmetic, or an ISO date as a call of date. It is nil after a fault.
func (v Value) Formula() *formula.Formula {
	text := v.Text()
	if text == "" {
		return nil
	}
	if v.IsDate() {
		text = "date(" + strconv.Quote(text) + ")"
	}
	f, err := formula.Parse(text)
	if err != nil {
		remedy := "a formula may hold " + formula.Grammar
		if regexp.MustCompile(`^[-+]?[\d.]*\d[, '\x{a0}\x{202f}]\d[\d.,]*$`).MatchString(text) {
			remedy = "write numbers with a decimal point and no thousands separator"
		}
		v.Fail(fmt.Sprintf("cannot read %s, %.60q: %v", v.Key, text, err), remedy)
	}
	return f
}

// Number reads a number, or arithmetic on numbers such as 1/7, that must pass a
// test; wanted says which numbers do.
func (v Value) Number(wanted string, ok func(float64) bool) float64 {
	f := v.Formula()
	if f == nil {
		return 0
	}
	if x := f.Value(func(string) float64 { return 0 }); len(f.Names) == 0 && !math.IsInf(x, 0) && !math.IsNaN(x) && ok(x) {
		return x
	}
	v.Fail(fmt.Sprintf("%s is %.60q", v.Key, f.Text), "it must be "+wanted)
	return 0
}

// Real reads any finite number.
func (v Value) Real() float64 { return v.Number("a finite number", func(float64) bool { return true }) }

// Positive reads a number above 0.
func (v Value) Positive() float64 {
	return v.Number("a number above 0", func(x float64) bool { return x > 0 })
}

// NonNegative reads a number of 0 or more.
func (v Value) NonNegative() float64 {
	return v.Number("a number of 0 or more", func(x float64) bool { return x >= 0 })
}

// Fraction reads a number from 0 to 1.
func (v Value) Fraction() float64 {
	return v.Number("a number from 0 to 1", func(x float64) bool { return x >= 0 && x <= 1 })
}

// Whole reads a whole number from low to high, both of which a float64 holds exactly.
func (v Value) Whole(low, high int) int {
	if v.Present() && strings.HasSuffix(v.node.Value, ".000") {
		v.Fail(fmt.Sprintf("%s is %q, which may or may not mean thousands", v.Key, v.node.Value), "write it without the point")
		return 0
	}
	return int(v.Number("a whole number from "+strconv.Itoa(low)+" to "+strconv.Itoa(high), func(x float64) bool {
		return x == math.Trunc(x) && x >= float64(low) && x <= float64(high)
	}))
}

// Limit gives the value's items or entries, or none if there are too many.
func (v Value) Limit(items []Value, limit int) []Value {
	if len(items) > limit {
		v.Fail(fmt.Sprintf("%s has %d items, and the limit is %d", v.Key, len(items), limit), "use fewer")
		return nil
	}
	return items
}

// Preset reports whether the value is from text that the file stands for.
func (v Value) Preset() bool { return !v.source.lines && v.source.option == "" }
