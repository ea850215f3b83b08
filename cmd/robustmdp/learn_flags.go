package main

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"robustmdp/modelspec"
	"robustmdp/solver/learn"
)

const presetAuthors = "authors"

// learnerFlags say how to learn. Those that are given override the preset.
type learnerFlags struct {
	learn.Options
	preset    string
	average   bool
	absorbing []string
}

func (f *learnerFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.Method, f.Steps, f.preset = learn.ModelBased, learn.DefaultSteps, "default"
	choiceFlag(cmd, &f.Method, "method", "how to learn", learn.QLearning, learn.TwoStage, learn.ModelBased)
	choiceFlag(cmd, &f.preset, "preset", "our settings, or those of Carballo Lozano and Doncel", "default", presetAuthors)
	countFlag(cmd, &f.Steps, "steps", "steps to sample in a run")
	fractionFlag(cmd, &f.Epsilon, "epsilon", "exploration: the share of steps that take a random action (default 0.3)")
	flags.Var(&checkedValue{kind: "rule", set: f.setStepSize}, "step-size",
		"a constant such as 0.1, visits:C for C/(C-1+visits), or episodes for the authors' decay (default visits, with C from the discount)")
	flags.Var(&checkedValue{kind: "range", set: f.setInitial}, "initial-q", "where Q starts, in the model's rewards or costs: a number, or LOW,HIGH to draw from (default 0)")
	flags.BoolVar(&f.average, "average", true, "give an average of each pair's recent Q instead of its last")
	countFlag(cmd, &f.Episode, "episode-length", "most steps before a new start (default 1)")
	flags.BoolVar(&f.RandomStarts, "random-starts", false, "draw each start instead of taking the states in turn")
	countFlag(cmd, &f.FirstStage, "first-stage", "steps in the absorbing set (default a share that follows its size)")
	countFlag(cmd, &f.SecondEpisode, "second-episode-length", "most steps of an episode in the second stage (default --episode-length)")
	flags.StringArrayVar(&f.absorbing, "absorbing", nil,
		"the absorbing `states`, with commas between; for a spec, counts such as E=0,I=0; may be repeated (default found)")
	seedFlag(cmd, &f.Seed)
}

func (f *learnerFlags) setStepSize(text string) error {
	rule, number, _ := strings.Cut(strings.ToLower(text), ":")
	constant, visits := parseNumber(text), parseNumber(cmp.Or(number, "0"))
	switch f.StepSize = (learn.StepSize{}); {
	case constant > 0 && constant <= 1:
		f.StepSize.Constant = constant
	case rule == "visits" && (number == "" || visits >= 1):
		f.StepSize.Visits = visits
	case rule == "episodes" && number == "":
		f.StepSize.Episodes = true
	default:
		return errors.New("it must be a number above 0 and at most 1, visits, visits:C with C at least 1, or episodes")
	}
	return nil
}

func (f *learnerFlags) setInitial(text string) error {
	low, high, isRange := strings.Cut(strings.Replace(text, ":", ",", 1), ",")
	if !isRange {
		high = low
	}
	f.Initial.Low, f.Initial.High = parseNumber(low), parseNumber(high)
	if width := f.Initial.High - f.Initial.Low; !(width >= 0) || math.IsInf(width, 0) {
		return errors.New("it must be a number, or two with the lower first, such as -10,0")
	}
	return nil
}

// study lays the flags over the preset.
func (f *learnerFlags) study(cmd *cobra.Command, in *modelspec.Input) (learn.Study, error) {
	o, given := learn.Options{Method: f.Method}, cmd.Flags().Changed
	if f.preset == presetAuthors {
		o = learn.Authors(f.Method)
	}
	o.Steps, o.Seed, o.Epsilon = f.Steps, f.Seed, cmp.Or(f.Epsilon, o.Epsilon)
	o.Episode, o.FirstStage, o.SecondEpisode = cmp.Or(f.Episode, o.Episode), cmp.Or(f.FirstStage, o.FirstStage), cmp.Or(f.SecondEpisode, o.SecondEpisode)
	if given("step-size") {
		o.StepSize = f.StepSize
	}
	if given("initial-q") {
		a, b := in.Model.Sense.Signed(f.Initial.Low), in.Model.Sense.Signed(f.Initial.High)
		o.Initial = learn.Interval{Low: min(a, b), High: max(a, b)}
	}
	if given("average") {
		o.Last = !f.average
	}
	if given("random-starts") {
		o.RandomStarts = f.RandomStarts
	}
	study := learn.Study{Model: in.Model, Options: o}
	if idle := idleFlags(o); slices.ContainsFunc(idle, given) {
		return study, usagef("--%s has no effect on --method %s as set here; leave it out", idle[slices.IndexFunc(idle, given)], o.Method)
	}
	if o.Method != learn.TwoStage {
		return study, nil
	}
	var err error
	study.Absorbing, err = f.absorbingSet(in)
	if err == nil && !slices.Contains(study.Absorbing, false) {
		notef(cmd, "every state is in the absorbing set, so there is one stage and two-stage is plain Q-learning")
	}
	return study, err
}

// idleFlags lists the flags that the options would not use.
func idleFlags(o learn.Options) []string {
	var idle []string
	if o.Method != learn.TwoStage {
		idle = append(idle, "first-stage", "second-episode-length", "absorbing")
	}
	if o.Method == learn.ModelBased {
		idle = append(idle, "average")
	}
	if o.Surveys() {
		idle = append(idle, "step-size", "initial-q")
	}
	return idle
}

// absorbingSet is the flag's set, or else the states free of infection if no
// infection comes from outside, or else what the graph shows.
func (f *learnerFlags) absorbingSet(in *modelspec.Input) ([]bool, error) {
	if f.absorbing != nil {
		set, err := in.MarkStates(f.absorbing)
		if err != nil {
			return nil, usagef("--absorbing: %w", err)
		}
		return set, nil
	}
	if e := in.Epidemic; e != nil && len(e.Infected) > 0 {
		if free := e.InfectionFree(); learn.CheckClosed(in.Model, free) == nil {
			return free, nil
		}
	}
	return learn.AbsorbingSet(in.Model), nil
}
