package main

import (
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

// addLimits adds --require, which may be repeated.
func (f *modelFlags) addLimits(cmd *cobra.Command) {
	set := func(text string) error {
		limit, err := parseLimit(text)
		f.limits = append(f.limits, limit)
		return err
	}
	cmd.Flags().Var(&checkedValue{kind: "limit", set: set}, "require",
		"a policy must keep a measure's mean within this limit, such as 'beds<=40'; may be repeated")
}

// parseLimit reads NAME<=LIMIT or NAME>=LIMIT. A column's name may itself contain those signs.
func parseLimit(text string) (mdp.Limit, error) {
	index := max(strings.LastIndex(text, "<="), strings.LastIndex(text, ">="))
	if index < 0 || strings.TrimSpace(text[:index]) == "" {
		return mdp.Limit{}, errors.New("it must be NAME<=LIMIT or NAME>=LIMIT, in quotes, such as 'beds<=40'")
	}
	limit, bound := mdp.Limit{Measure: strings.TrimSpace(text[:index])}, parseNumber(text[index+len("<="):])
	if !(math.Abs(bound) <= math.MaxFloat64) {
		return limit, errors.New("the limit must be a finite number, such as 'beds<=40'")
	}
	if text[index] == '<' {
		limit.Max = &bound
	} else {
		limit.Min = &bound
	}
	return limit, nil
}

// applyLimits puts the limits of --require in the model, so that every view of it shows them.
func (f *modelFlags) applyLimits(in *modelspec.Input) error {
	p, err := solver.Problem{Model: in.Model, Epidemic: in.Epidemic, Limits: f.limits}.ApplyLimits()
	if err != nil {
		return usagef("--require: %v", err)
	}
	in.Model, in.Epidemic = p.Model, p.Epidemic
	return nil
}
