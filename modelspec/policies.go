package modelspec

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"robustmdp/modelspec/internal/policy"
	"robustmdp/modelspec/internal/rulefile"
	"robustmdp/modelspec/internal/source"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/rule"
)

// ReadPolicy reads a policy for m from a CSV table, or from the JSON of a result.
// Each row has a state and an action, by id or by name. With a probability the
// policy is randomised, and with a step (from 0) it has a finite horizon. Every
// state but a terminal one needs an action. A fault is an [*Error].
func ReadPolicy(path string, m *mdp.Model) (mdp.Plan, error) { return policy.Read(path, m) }

// WriteRule writes a rule in YAML, as [Options] Rule and Policies read it.
func WriteRule(w io.Writer, r *rule.Rule) error { return rulefile.Write(w, r) }

// readRules reads the rules that the options name, by path. They come before the
// model, since the options may set their thresholds.
func readRules(opts source.Options) (rules map[string]*rulefile.Written, err error) {
	rules = map[string]*rulefile.Written{}
	for i, path := range append([]string{opts.Rule}, opts.Policies...) {
		if i == 0 && path != "" || IsSpec(path) {
			if rules[path], err = rulefile.Read(path, opts.Set); err != nil {
				return nil, err
			}
		}
	}
	return rules, nil
}

// addPolicies checks the options' rule and policies against the model.
func addPolicies(in *source.Input, opts source.Options, rules map[string]*rulefile.Written) (err error) {
	if written := rules[opts.Rule]; written != nil {
		in.Rule, err = written.Rule, written.Check(in)
		in.AddFile(nil, opts.Rule)
	}
	for i := 0; i < len(opts.Policies) && err == nil; i++ {
		p := solver.Policy{Name: opts.Policies[i]}
		switch written := rules[p.Name]; {
		case written != nil:
			p.Rule, err = written.Rule, cmp.Or(written.Check(in), written.CheckFixed())
		case isActionName(in, p.Name):
			in.Policies = append(in.Policies, solver.Policy{Name: p.Name, Rule: rule.Always(p.Name)})
			continue
		case in.Model == nil:
			err = &Error{
				File: p.Name, Cause: "a spec with decisions has no table of states, so its policy is a rule or an action",
				Remedy: "give a file whose name ends in .yaml, or one of " + strings.Join(in.Epidemic.Actions, ", "),
			}
		default:
			p.Plan, err = policy.Read(p.Name, in.Model)
		}
		in.Policies = append(in.Policies, p)
		in.AddFile(nil, p.Name)
	}
	return err
}

// isActionName reports whether a policy's name is that of an action. Where the policy may be a
// table, a file of that name comes first.
func isActionName(in *source.Input, name string) bool {
	if in.Model == nil {
		return slices.Contains(in.Epidemic.Actions, name)
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return false
	}
	return slices.Contains(in.Model.Actions.IDs, name) || name != "" && slices.Contains(in.Model.Actions.Names, name)
}
