// Package rule defines trigger rules, such as "lock down from 450 admissions a week", and
// evaluates those whose thresholds are fixed. Package rulesearch chooses the thresholds.
//
// On a model with a table of states a rule is a policy: see [Policy.Table]. On a population
// with decisions it is simulated: see [Evaluate] and [Controller].
package rule

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
)

// Limits on a rule.
const (
	MaxCandidates  = 10_000_000
	MaxThresholds  = 32
	MaxSteps       = 100
	MaxConstraints = 100
)

// A Rule chooses an action from what can be observed.
type Rule struct {
	Thresholds []Threshold
	// Constraints are tests on the thresholds. Only candidates that pass them all count.
	Constraints []*formula.Formula
	Steps       []Step // the first that holds decides
}

// A Threshold is a number in a rule's conditions, with the values to try for it.
type Threshold struct {
	Name       string
	Candidates []float64 // distinct; of two that do equally well, the first is chosen
	Range      *Range    // in place of Candidates, for a continuous threshold
}

// A Range is a closed interval with From < To.
type Range struct {
	From, To float64
	Log      bool // search the logarithm; From must be positive
}

// IsFixed reports whether the threshold has one value.
func (t Threshold) IsFixed() bool { return t.Range == nil && len(t.Candidates) == 1 }

// A Step is an action and its condition.
type Step struct {
	If   *formula.Formula // nil in the last step, and only there
	Then string
}

// When gives the step that takes an action if a condition holds, such as "I >= close".
func When(condition, action string) (Step, error) {
	f, err := ParseTest(condition)
	if err != nil {
		return Step{}, fmt.Errorf("cannot use the condition %.60q: %w", condition, err)
	}
	return Step{If: f, Then: action}, nil
}

// ParseTest parses a condition or a constraint, such as "warn <= close".
func ParseTest(text string) (*formula.Formula, error) {
	f, err := formula.Parse(text)
	if err == nil && (!f.Root.Test() || f.Root.Uses(formula.Contacts)) {
		return nil, errors.New("it is not a test of what can be observed")
	}
	return f, err
}

// Always gives the rule that takes one action throughout.
func Always(action string) *Rule { return &Rule{Steps: []Step{{Then: action}}} }

// Candidates counts the combinations of the listed thresholds' values, before any constraint.
func (r *Rule) Candidates() float64 {
	count := 1.0
	for _, t := range r.Thresholds {
		if t.Range == nil {
			count *= float64(len(t.Candidates))
		}
	}
	return count
}

// IsContinuous reports whether any threshold has a range.
func (r *Rule) IsContinuous() bool {
	return slices.ContainsFunc(r.Thresholds, func(t Threshold) bool { return t.Range != nil })
}

// Values gives each listed threshold's first candidate.
func (r *Rule) Values() map[string]float64 {
	values := map[string]float64{}
	for _, t := range r.Thresholds {
		if len(t.Candidates) > 0 {
			values[t.Name] = t.Candidates[0]
		}
	}
	return values
}

// With gives the rule in which some thresholds are fixed.
func (r *Rule) With(values map[string]float64) *Rule {
	fixed := &Rule{Thresholds: slices.Clone(r.Thresholds), Constraints: r.Constraints, Steps: r.Steps}
	for i, t := range fixed.Thresholds {
		if x, isGiven := values[t.Name]; isGiven {
			fixed.Thresholds[i] = Threshold{Name: t.Name, Candidates: []float64{x}}
		}
	}
	return fixed
}

// FindThreshold gives the index of the threshold with a name, or −1.
func (r *Rule) FindThreshold(name string) int {
	return slices.IndexFunc(r.Thresholds, func(t Threshold) bool { return t.Name == name })
}

// SatisfiesConstraints reports whether a value for each threshold passes every constraint.
func (r *Rule) SatisfiesConstraints(values []float64) bool {
	getValue := func(name string) float64 { return values[r.FindThreshold(name)] }
	for _, constraint := range r.Constraints {
		if constraint.Value(getValue) != 1 {
			return false
		}
	}
	return true
}

// Names lists what the conditions read, with repeats.
func (r *Rule) Names() (names []string) {
	for _, step := range r.Steps {
		if step.If != nil {
			names = append(names, step.If.Names...)
		}
	}
	return names
}

// Fixed reports an error unless each threshold has one value.
func (r *Rule) Fixed() error {
	for _, t := range r.Thresholds {
		if t.IsFixed() {
			continue
		}
		state := fmt.Sprintf("has %d candidates", len(t.Candidates))
		if t.Range != nil {
			state = "is a range"
		}
		return &fault.Error{
			Cause:  fmt.Sprintf("the rule is no policy yet, as its threshold %s %s", t.Name, state),
			Remedy: "fix each threshold, or solve for them", Code: fault.NotFixed,
		}
	}
	return nil
}

// Validate checks what does not depend on a model.
func (r *Rule) Validate() error {
	count := r.Candidates()
	if len(r.Steps) == 0 || len(r.Thresholds) > MaxThresholds || count < 1 || count > MaxCandidates {
		const cause, remedy = "the rule has %d steps, %d thresholds and %.0f candidates",
			"it needs a step, at most %d thresholds, and from 1 to %d candidates"
		return &fault.Error{
			Cause:  fmt.Sprintf(cause, len(r.Steps), len(r.Thresholds), count),
			Remedy: fmt.Sprintf(remedy, MaxThresholds, MaxCandidates),
		}
	}
	for _, t := range r.Thresholds {
		if err := t.ValidateRange(); err != nil {
			return err
		}
	}
	for _, constraint := range r.Constraints {
		if err := r.ValidateConstraint(constraint); err != nil {
			return err
		}
	}
	return nil
}

// ValidateRange checks the threshold's range, if it has one.
func (t Threshold) ValidateRange() *fault.Error {
	switch r := t.Range; {
	case r == nil:
	case r.To < r.From:
		cause := fmt.Sprintf("%s runs from %g down to %g", t.Name, r.From, r.To)
		return &fault.Error{Cause: cause, Remedy: "put the lower number first"}
	case !(r.From < r.To) || math.IsInf(r.To-r.From, 0):
		cause := fmt.Sprintf("%s runs from %g to %g", t.Name, r.From, r.To)
		return &fault.Error{Cause: cause, Remedy: "give two different finite numbers"}
	case r.Log && r.From <= 0:
		cause := fmt.Sprintf("%s has a log scale and starts from %g", t.Name, r.From)
		return &fault.Error{Cause: cause, Remedy: "start from a positive number, or use a linear scale"}
	}
	return nil
}

// ValidateConstraint checks that a constraint reads only the rule's thresholds.
func (r *Rule) ValidateConstraint(constraint *formula.Formula) *fault.Error {
	var known []string
	for _, t := range r.Thresholds {
		known = append(known, t.Name)
	}
	for _, name := range constraint.Names {
		if !slices.Contains(known, name) {
			cause := fmt.Sprintf("a constraint can read only thresholds, and %s is none", fault.Quote(name))
			return &fault.Error{Cause: cause, Remedy: fault.Suggest(name, known)}
		}
	}
	return nil
}
