// Package rulefile reads and writes trigger rules in YAML, alone or within a spec.
package rulefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"go.yaml.in/yaml/v3"

	"robustmdp/internal/fault"
	"robustmdp/internal/round"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/rule"
	"robustmdp/solver/rulesearch"
)

// A Written is a rule as it was read, with the place of each of its parts.
type Written struct {
	*rule.Rule
	file                   *yamlfile.File
	thresholds, ifs, thens []yamlfile.Value
}

// Read reads a file that holds a rule alone. See [Parse] for set.
func Read(path string, set map[string]string) (*Written, error) {
	file, err := yamlfile.Read(nil, path)
	if err != nil {
		return nil, err
	}
	v := file.Root
	if !v.IsMap() {
		return nil, &fault.Error{File: path, Line: 1, Cause: "this is not a rule: it has no keys",
			Remedy: "give it thresholds and steps"}
	} else if entries := v.Entries(); len(entries) == 1 && entries[0].Key == "rule" {
		v = entries[0]
	}
	return Parse(file, v, set), file.Err()
}

// Parse reads a rule, and leaves its faults with the file. A threshold takes its
// candidates from set, if that names it.
func Parse(file *yamlfile.File, v yamlfile.Value, set map[string]string) *Written {
	w, fields := &Written{Rule: new(rule.Rule), file: file}, v.Fields("thresholds", "constraints", "steps")
	if thresholds := fields["thresholds"]; thresholds.Written() {
		for _, entry := range thresholds.Limit(thresholds.Entries(), rule.MaxThresholds) {
			w.thresholds = append(w.thresholds, entry)
			if text, given := set[entry.Key]; given {
				entry = entry.Setting("Set "+entry.Key, entry.Key, text)
			}
			w.Thresholds = append(w.Thresholds, readThreshold(entry))
			if count := w.Candidates(); count > rule.MaxCandidates {
				thresholds.Fail(fmt.Sprintf("the thresholds make %.0f candidates or more, and the limit is %d", count, rule.MaxCandidates),
					"list fewer, or take longer steps")
				break
			}
		}
	}
	w.readSteps(fields["steps"])
	if constraints := fields["constraints"]; constraints.Written() {
		w.readConstraints(constraints)
	}
	return w
}

func readThreshold(v yamlfile.Value) rule.Threshold {
	t := rule.Threshold{Name: v.Key}
	if !v.IsMap() {
		t.Candidates = readCandidates(v)
		return t
	}
	fields := v.Fields("from", "to", "step", "scale")
	from, to, scale := fields["from"].Real(), fields["to"].Real(), linearScale
	if fields["scale"].Written() {
		if scale = fields["scale"].Text(); scale != linearScale && scale != logScale {
			fields["scale"].FailUnknown("scale", scale, []string{linearScale, logScale})
		}
	}
	switch {
	case fields["step"].Written() && scale == logScale:
		v.Fail(v.Key+" has both a step and a log scale", "remove the step to make it continuous, or list its values")
	case fields["step"].Written():
		t.Candidates = listSteps(v, from, to, fields["step"].Positive())
	case from == to:
		t.Candidates = []float64{from}
	default:
		t.Range = &rule.Range{From: from, To: to, Log: scale == logScale}
		if err := t.ValidateRange(); err != nil {
			v.Fail(err.Cause, err.Remedy)
		}
	}
	return t
}

const linearScale, logScale = "linear", "log"

func (w *Written) readConstraints(v yamlfile.Value) {
	for _, item := range v.Limit(v.OneOrMore(), rule.MaxConstraints) {
		constraint, err := rule.ParseTest(item.Text())
		if err != nil {
			cause := fmt.Sprintf("cannot use the constraint %.60q: %v", item.Text(), err)
			item.Fail(cause, "write a comparison of thresholds, such as warn <= close")
		} else if invalid := w.ValidateConstraint(constraint); invalid != nil {
			item.Fail(invalid.Cause, invalid.Remedy)
		} else {
			w.Constraints = append(w.Constraints, constraint)
		}
	}
	if w.file.Err() != nil {
		return
	}
	_, err := rulesearch.CountCandidates(w.Rule)
	if invalid, isFault := errors.AsType[*fault.Error](err); isFault {
		v.Fail(invalid.Cause, invalid.Remedy)
	}
}

func readCandidates(v yamlfile.Value) (candidates []float64) {
	seen := map[float64]bool{}
	for _, item := range v.OneOrMore() {
		if x := item.Real(); !seen[x] {
			seen[x], candidates = true, append(candidates, x)
		}
	}
	if candidates == nil {
		v.Fail(v.Key+" has no candidates", "list some numbers")
	}
	return candidates
}

// listSteps counts in decimals, so that the third step of 0.1 is 0.3 on every processor.
func listSteps(v yamlfile.Value, from, to, step float64) (candidates []float64) {
	const rounding, digits = 1e-9, 12
	count := math.Floor((to-from)/step+rounding) + 1
	switch {
	case step == 0:
	case to < from:
		v.Fail(fmt.Sprintf("%s runs from %g down to %g", v.Key, from, to), "put the lower number first")
	case count > rule.MaxCandidates:
		v.Fail(fmt.Sprintf("%s has %.0f candidates, and the limit is %d", v.Key, count, rule.MaxCandidates),
			"take a longer step")
	default:
		places := digits - int(math.Log10(max(-from, to, step)))
		for i := range int(count) {
			candidates = append(candidates, round.Decimals(from+float64(i)*step, places))
		}
	}
	return slices.Compact(candidates)
}

func (w *Written) readSteps(v yamlfile.Value) {
	const addLast = "end the steps with one such as {then: open}"
	items := v.Limit(v.Items(), rule.MaxSteps)
	if v.IsList() && len(v.Items()) == 0 {
		v.Fail("the rule has no steps", addLast)
	}
	for i, item := range items {
		fields := item.Fields("if", "then")
		step := rule.Step{Then: csv.CanonicalID(fields["then"].Text())}
		switch conditional, last := fields["if"].Written(), i == len(items)-1; {
		case conditional && last:
			item.Fail("the last step has a condition, so the rule may choose nothing", addLast)
		case !conditional && !last:
			item.Fail("this step has no condition, so those after it would never be read",
				"give it an if, or make it the last")
		case conditional:
			var err error
			if step, err = rule.When(fields["if"].Text(), step.Then); err != nil && fields["if"].Present() {
				fields["if"].Fail(err.Error(),
					"write a comparison such as I >= close, and join several with and, or and not")
			}
		}
		w.Steps, w.ifs, w.thens = append(w.Steps, step), append(w.ifs, fields["if"]), append(w.thens, fields["then"])
	}
}

// Unset gives the settings that are no threshold of some rules.
func Unset(set map[string]string, rules ...*Written) map[string]string {
	rest := maps.Clone(set)
	for _, w := range rules {
		for _, t := range w.Thresholds {
			delete(rest, t.Name)
		}
	}
	return rest
}

// Write writes a rule as a file of its own.
func Write(w io.Writer, r *rule.Rule) error {
	type step struct {
		If   string `yaml:"if,omitempty"`
		Then string `yaml:"then"`
	}
	var file struct {
		Thresholds  map[string]any `yaml:"thresholds,omitempty"`
		Constraints []string       `yaml:"constraints,omitempty"`
		Steps       []step         `yaml:"steps"`
	}
	file.Thresholds = map[string]any{}
	for _, t := range r.Thresholds {
		switch {
		case t.IsFixed():
			file.Thresholds[t.Name] = t.Candidates[0]
		case t.Range == nil:
			file.Thresholds[t.Name] = t.Candidates
		case t.Range.Log:
			file.Thresholds[t.Name] = map[string]any{"from": t.Range.From, "to": t.Range.To, "scale": logScale}
		default:
			file.Thresholds[t.Name] = map[string]any{"from": t.Range.From, "to": t.Range.To}
		}
	}
	// A policy is written without them, so that its thresholds can be set freely.
	for i := 0; i < len(r.Constraints) && r.Fixed() != nil; i++ {
		file.Constraints = append(file.Constraints, r.Constraints[i].Text)
	}
	for _, s := range r.Steps {
		if file.Steps = append(file.Steps, step{Then: s.Then}); s.If != nil {
			file.Steps[len(file.Steps)-1].If = s.If.Text
		}
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return cmp.Or(encoder.Encode(file), encoder.Close())
}
