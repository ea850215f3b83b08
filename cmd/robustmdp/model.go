package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/datasets"
	"robustmdp/internal/fault"
	"robustmdp/modelspec"
	"robustmdp/solver/mdp"
)

// modelArgument accepts the one MODEL that most commands take.
var modelArgument = oneArgument(
	"a MODEL: a CSV table (- for standard input), a folder, a YAML spec or an example such as covid")

// completeModel offers the examples that match, beside the files that do. A
// shell that is given no word falls back to its own completion of files.
func completeModel(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	examples := slices.DeleteFunc(datasets.Names(), func(name string) bool { return !strings.HasPrefix(name, typed) })
	if len(examples) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	files, _ := filepath.Glob(typed + "*") // typed begins an example's name, so it is no bad pattern
	hidden := func(name string) bool { return strings.HasPrefix(name, ".") }
	return append(examples, slices.DeleteFunc(files, hidden)...), cobra.ShellCompDirectiveDefault
}

// modelFlags override or complete what a model's files say. Set HeldOut before
// load to get the test outcomes too.
type modelFlags struct {
	modelspec.Options
	outcome   string
	limits    []mdp.Limit
	isAverage bool
	loading   time.Duration // what load took
}

// add adds the flags that shape a model, and --threads.
func (f *modelFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	fractionFlag(cmd, &f.Discount, "discount",
		"worth of the next step against this one; 1 means the total until the end")
	flags.StringVar(&f.Initial, "initial", "", "CSV `file` of idstate and probability to start from")
	flags.StringVar(&f.Start, "start", "", "the one `state` to start in")
	flags.StringVar(&f.Weights, "weights", "", "CSV `file` of idoutcome and weight")
	flags.StringSliceVar(&f.Terminal, "terminal", nil, "`states` that are meant to have no rows, with commas between")
	flags.StringVar(&f.Final, "final", "", "CSV `file` of idstate and the value of being there at the horizon")
	flags.StringVar(&f.Reward, "reward", "", "maximise this `formula` of a table's columns, such as 20000*qaly-cost")
	numberFlag(cmd, &f.L1, "l1", "nature may move each distribution by this `budget` in the L1 norm")
	flags.BoolVar(&f.Normalize, "normalize", false, "rescale probabilities that do not sum to 1")
	flags.Var(&checkedValue{kind: "name=value", set: f.set}, "set",
		"override a spec's parameter or population, or a rule's threshold; may be repeated")
	flags.StringVar(&f.outcome, "outcome", "",
		"use only the outcome with this `id`, or \"mean\" for the outcomes' average")
	threadsFlag(cmd, &f.Threads)
}

// set takes "name=value", or several with commas between. A comma that no new
// name follows belongs to the value.
func (f *modelFlags) set(text string) error {
	if f.Set == nil {
		f.Set = map[string]string{}
	}
	name := ""
	for part := range strings.SplitSeq(text, ",") {
		key, value, isNew := strings.Cut(part, "=")
		if isNew {
			name = strings.TrimSpace(key)
		}
		_, given := f.Set[name]
		switch {
		case name == "":
			return errors.New("it must be name=value, such as population=20")
		case !isNew:
			f.Set[name] += "," + part
		case given:
			return fmt.Errorf("%s is set twice", name)
		default:
			f.Set[name] = strings.TrimSpace(value)
		}
	}
	return nil
}

// load reads a model, prints its notes and applies --outcome.
func (f *modelFlags) load(cmd *cobra.Command, name string) (*modelspec.Input, error) {
	began := time.Now()
	in, err := f.read(cmd, name)
	if err != nil {
		return nil, err
	}
	f.loading = time.Since(began)
	return in, cmp.Or(f.applyLimits(in), f.pickOutcome(in))
}

// manyPairs, over all outcomes, take far longer to load than a collection takes.
const manyPairs = 100_000

// read is load without --outcome.
func (f *modelFlags) read(cmd *cobra.Command, name string) (*modelspec.Input, error) {
	if f.isAverage && (f.Discount != nil || f.Horizon > 0 || !f.HorizonDate.IsZero()) {
		return nil, usagef("--average is the reward per step with no discount and no end; " +
			"leave out --discount and --horizon, or --average")
	}
	f.DiscountOptional = f.DiscountOptional || f.isAverage
	line := startProgress("loading", 0)
	in, err := modelspec.Load(cmd.Context(), name, f.Options)
	line.stop()
	if err != nil {
		return nil, err
	}
	for _, m := range []*mdp.Model{in.Model, in.Test} {
		if f.isAverage && m != nil && math.IsNaN(m.Discount) {
			m.Discount = 1
		}
	}
	if !f.HorizonDate.IsZero() {
		f.Horizon = in.Epidemic.TimeOf(f.HorizonDate) + 1
	}
	if in.Model != nil && in.Model.NumPairs()*len(in.Model.Outcomes) > manyPairs {
		runtime.GC() // the solver reuses the reader's memory, which is quicker than new pages and lowers the peak
	}
	for _, note := range in.Notes {
		notef(cmd, "%s", note)
	}
	return in, nil
}

// loadChosen is load for a command with --test, which sets HeldOut: the
// held-out outcomes then take the place of the others.
func (f *modelFlags) loadChosen(cmd *cobra.Command, name string) (*modelspec.Input, error) {
	in, err := f.read(cmd, name)
	if err != nil {
		return nil, err
	}
	if f.HeldOut {
		if in.Test == nil && (in.Epidemic == nil || in.Epidemic.HeldOut == nil) {
			return nil, usagef("--test: %s has no held-out outcomes; a folder keeps them in test.csv, "+
				"and a spec draws them with outcomes: {test: N}", name)
		}
		if in.Model, in.Test = in.Test, nil; in.Epidemic != nil {
			outcomes, err := in.Epidemic.HeldOut()
			if in.Epidemic = in.Epidemic.With(outcomes); err != nil {
				return nil, err
			}
		}
	}
	return in, cmp.Or(f.applyLimits(in), f.pickOutcome(in))
}

func (f *modelFlags) pickOutcome(in *modelspec.Input) error {
	if f.outcome == "" {
		return nil
	}
	p, err := in.Problem().Only(f.outcome)
	in.Model, in.Epidemic = p.Model, p.Epidemic
	return err
}

// needsTable refuses a population that has no table of states.
func needsTable(cmd *cobra.Command, name string, in *modelspec.Input) error {
	if in.Model == nil {
		return usagef("%s needs a table of states, and %s has decisions, so it is simulated; "+
			"remove them, and choose a small population", cmd.Name(), name)
	}
	return nil
}

// title is a model's name for people, with the outcome that --outcome picks
// and any other remarks.
func (f *modelFlags) title(name string, remarks ...string) string {
	if name = fault.NameFile(name); f.outcome != "" {
		remarks = append(remarks, "outcome "+f.outcome)
	}
	if len(remarks) == 0 {
		return name
	}
	return filepath.Clean(name) + " (" + strings.Join(remarks, ", ") + ")"
}

// chosenTitle is title for a model from loadChosen.
func (f *modelFlags) chosenTitle(name string, in *modelspec.Input) string {
	if f.HeldOut {
		return f.title(name, "held-out "+view.NewSubject(study.NewCase(name, in)).OutcomeNoun+"s")
	}
	return f.title(name)
}
