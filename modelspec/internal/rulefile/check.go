package rulefile

import (
	"errors"
	"fmt"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/source"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// Check holds the rule's names against a model.
func (w *Written) Check(in *source.Input) error {
	var actions mdp.Labels
	known := []string{rule.StateName}
	if e := in.Epidemic; e != nil {
		actions, known = mdp.Labels{IDs: e.Actions}, observable(e)
	} else {
		actions = in.Model.Actions
	}
	for _, at := range w.thresholds {
		taken := at.Key == rule.StateName
		if e := in.Epidemic; e != nil {
			taken = e.Defines(at.Key)
		}
		switch {
		case taken:
			at.Fail(at.Key+" is both a threshold and a name of the model", "rename the threshold")
		case !slices.Contains(w.Names(), at.Key):
			at.Fail(fmt.Sprintf("no condition uses the threshold %.60q", at.Key), "use it, or remove it")
		}
		known = append(known, at.Key)
	}
	for i, step := range w.Steps {
		if _, err := source.NewFinder("action", actions).Find(step.Then); err != nil {
			w.thens[i].FailUnknown("action", step.Then, slices.Concat(actions.IDs, actions.Names))
		}
		if step.If == nil {
			continue
		}
		for _, name := range step.If.Names {
			if w.FindThreshold(name) < 0 {
				checkName(in, w.ifs[i], name, known)
			}
		}
	}
	return w.file.Err()
}

// observable lists the plain names that a condition may use.
func observable(e *population.Model) []string {
	var names []string
	for _, signal := range e.Signals {
		names = append(names, signal.Name)
	}
	names = slices.Concat(names, e.Compartments, []string{population.TimeName, population.PopulationName}, e.Constants)
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := rule.Observable(e, name)
		return err != nil
	})
}

func checkName(in *source.Input, at yamlfile.Value, name string, known []string) {
	e := in.Epidemic
	if e == nil {
		if name != rule.StateName {
			at.Fail(fmt.Sprintf("a rule for a table can read only %s and its thresholds, not %.60q", rule.StateName, name),
				fault.Suggest(name, known))
		} else if _, numbers := in.Model.States.Numbers(); !numbers {
			at.Fail("the table's ids are not all numbers, so "+name+" has no value",
				"number the states, and name them in a spec of kind table")
		}
		return
	}
	if _, err := rule.Observable(e, name); errors.Is(err, rule.ErrUnknown) {
		at.Fail(e.Unknown(name, known))
	} else if err != nil {
		at.Fail(err.Error(),
			"a condition may use signals, compartments, t, N, under, thresholds, and parameters that all outcomes share")
	}
}

// CheckFixed refuses a rule that is no policy yet.
func (w *Written) CheckFixed() error {
	for i, t := range w.Thresholds {
		one := rule.Rule{Thresholds: []rule.Threshold{t}}
		if bad, ok := errors.AsType[*fault.Error](one.Fixed()); ok {
			located := w.thresholds[i].Fault(bad.Cause, bad.Remedy)
			located.Code = bad.Code
			return located
		}
	}
	return nil
}
