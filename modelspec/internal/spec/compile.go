package spec

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/source"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/store"
)

// load reads the spec in stages, each of which needs the ones before to be sound.
func (e *epidemicSpec) load(ctx context.Context) (*source.Input, error) {
	for _, option := range []struct {
		name  string
		given bool
	}{
		{"Terminal", len(e.opts.Terminal) > 0}, {"Final", e.opts.Final != ""},
		{"Reward", e.opts.Reward != ""}, {"L1", e.opts.L1 > 0},
	} {
		if option.given {
			return nil, &fault.Error{
				File: e.path, Option: option.name, Cause: "this is for a table, and the spec is an epidemic",
				Remedy: "leave it out, and change the spec's cost or parameters",
			}
		}
	}
	m := &e.model
	e.digest = sha256.New()
	if err := e.readModel(ctx); err != nil {
		return nil, err
	}
	if e.opts.From == "" {
		e.noteSampling()
	}
	var err error
	if m.Outcomes, err = e.drawOutcomes(false); err != nil {
		return nil, err
	}
	e.noteUnplaced()
	if e.count(true) > 0 {
		m.HeldOut = sync.OnceValues(func() ([]population.Outcome, error) { return e.drawOutcomes(true) })
	}
	m.Explain, m.NewPrior, m.ComputeDigests = e.explain, e.newPrior, e.computeDigests
	e.findUncertain()
	if m.FindInfected(); e.preset {
		m.Infected = []int{slices.Index(m.Compartments, "I")}
	}
	in := &source.Input{Epidemic: m, Origin: store.Origin{Fingerprint: e.fingerprint()}}
	if m.Simulated() {
		return in, e.applyPresent(in)
	}
	return in, e.compile(ctx, in)
}

// readModel reads and checks all but the outcomes' values.
func (e *epidemicSpec) readModel(ctx context.Context) error {
	e.readSystem(ctx)
	e.readSampling(e.fields["outcomes"])
	settings := e.readSettings()
	if err := e.firstError(); err != nil {
		return err
	}
	e.checkExpressionCycles()
	e.checkCellCount()
	if e.readStart(); e.file.Err() != nil {
		return e.file.Err()
	}
	e.checkStages()
	known := e.checkNames(settings)
	err := e.file.Err()
	if err == nil && e.keys["draws"].Written() {
		err = e.readPosterior(ctx, known)
	}
	if err != nil {
		return err
	}
	e.completeScenarios(settings)
	e.checkOutcomes()
	e.resolveScenarios()
	return e.file.Err()
}

// fingerprint is a hash of all that decides the model, and of no number worked out from that.
func (e *epidemicSpec) fingerprint() string {
	fmt.Fprintf(e.digest, "%d %q\n", population.CompilerVersion, e.opts.Set)
	if e.opts.Discount != nil {
		fmt.Fprintln(e.digest, *e.opts.Discount)
	}
	if e.model.Simulated() {
		fmt.Fprintln(e.digest, e.opts.Start)
	}
	for _, key := range slices.Sorted(maps.Keys(e.fields)) {
		if v := e.fields[key]; v.Written() && key != "risk" && key != "rule" {
			fmt.Fprintln(e.digest, key)
			v.Digest(e.digest)
		}
	}
	return hex.EncodeToString(e.digest.Sum(nil))
}

// compile takes every state if it can, and else those that the start leads to.
func (e *epidemicSpec) compile(ctx context.Context, in *source.Input) error {
	m, wanted := &e.model, e.model.StepsPerTime
	var c *population.Compiler
	prepare := func(reachable int) (err error) {
		if c, err = m.NewCompiler(ctx, reachable, e.opts.Threads); err == nil {
			m.StepsPerTime, err = c.Rate(ctx, m.Outcomes, wanted)
		}
		return err
	}
	refusal := e.checkSize()
	if refusal == nil {
		refusal = prepare(0)
	}
	start, whole := e.findStartingCounts(), refusal == nil
	for w := range m.Outcomes {
		m.Outcomes[w].Initial = start
	}
	if !whole && start != nil && m.Population <= math.MaxInt32 && e.mostStates(e.opts.HeldOut) >= 1 {
		maxStateCount := int(min(e.mostStates(e.opts.HeldOut), maxSpecReachable))
		if err := prepare(maxStateCount); !errors.Is(err, population.ErrTooManyStates) {
			refusal = err
		}
	}
	if refusal != nil {
		return e.locate(refusal)
	}
	trained, err := c.Compile(ctx, m.Outcomes, m.StepsPerTime)
	if in.Model = trained; err != nil {
		return err
	}
	if !whole {
		e.notef("only the %d states that the start can lead to are compiled", trained.NumStates())
	}
	// Held-out outcomes may need a faster clock. Format version 1 gave it to the others too.
	heldOutRate := sync.OnceValues(func() (float64, error) {
		outcomes, err := m.HeldOut()
		if err != nil {
			return 0, err
		}
		rate, err := c.Rate(ctx, outcomes, m.StepsPerTime)
		return rate, e.locate(err)
	})
	if m.HeldOut != nil {
		trained.Version1Rate = heldOutRate
	}
	in.Origin.Version1 = func() (*mdp.Model, error) {
		if m.HeldOut == nil {
			return trained, nil
		}
		rate, err := heldOutRate()
		if err != nil {
			return nil, err
		}
		former, err := c.Compile(ctx, m.Outcomes, rate)
		if err == nil {
			former.Initial = trained.Initial
		}
		return former, err
	}
	if !e.opts.HeldOut || m.HeldOut == nil {
		return nil
	}
	rate, err := heldOutRate()
	if err != nil {
		return err
	}
	outcomes, _ := m.HeldOut() // the rate came from them
	in.Test, err = c.Compile(ctx, outcomes, rate)
	return e.locate(err)
}

// locate ties an error of the compiler to a line of the spec.
func (e *epidemicSpec) locate(err error) error {
	if bad, ok := errors.AsType[*population.Fault](err); ok {
		return e.explain(bad)
	} else if _, ok := errors.AsType[*population.ClockError](err); ok {
		return e.fields["discount_rate"].Fault(err.Error(),
			"put all rates in the same unit of time, and check for extreme draws")
	} else if errors.Is(err, population.ErrTooComplex) {
		return e.fields["transitions"].Fault(err.Error(), "use fewer stages, or shorter formulas")
	} else if errors.Is(err, population.ErrLeavesSpace) {
		return e.keys["test"].Fault(err.Error(), "raise samples, or lower the population")
	}
	return err
}

// valueRanges gives the valid values of a formula other than a rate, by its key.
var valueRanges = map[string]string{
	"share": "from 0 to 1", "reversion": "from 0 to 1", "size": "above 0", "sd": "0 or more", "sdlog": "0 or more",
	"count": "0 or more", "value": "0 or more", "reporting": "0 or more", "background": "0 or more",
}

func (e *epidemicSpec) explain(bad *population.Fault) error {
	m, o := &e.model, bad.Outcome
	at, isLocated := e.locations[bad.Formula]
	if !isLocated { // a formula of a rule or an option
		at = e.file.Root
		at.Key = "formula"
	}
	cause := fmt.Sprintf("the %s %.80q is %.6g in state %s under %s",
		at.Key, bad.Formula.Text, bad.Value, bad.State, m.Actions[bad.Action])
	if o.HeldOut {
		cause += " in held-out outcome " + o.ID
	} else if len(m.Outcomes) > 1 {
		cause += " in outcome " + o.ID
	}
	const maxListedValues = 20
	var values []string
	read := e.findDependencies(bad.Formula.Names, nil, nil)
	for c, name := range m.Constants {
		if read[e.base(name)] && m.VariableFormulas[name] == nil && len(values) < maxListedValues {
			values = append(values, fmt.Sprintf("%s = %.6g", name, o.Values[bad.Action][c]))
		}
	}
	if values != nil {
		cause += ", where " + strings.Join(values, ", ")
	}
	if p, set := e.scenarios[o.Scenario].set[append(slices.Clip(bad.Formula.Names), "")[0]]; set && at.Preset() {
		at = p.at // a preset's formulas have no line
	}
	switch {
	case valueRanges[at.Key] != "" && !math.IsNaN(bad.Value):
		return at.Fault(cause, "it must be "+valueRanges[at.Key]+" in every state and outcome")
	case bad.EmptiesSource:
		return at.Fault(cause+", but there is nobody to move",
			"the rate must be 0 where the compartment it leaves is empty: multiply it by that compartment")
	case bad.Negative():
		return at.Fault(cause, "a rate cannot be negative; for an uncertain one, use uniform, lognormal, gamma or beta, "+
			"which can stay above 0, and for a seasonal one max(0, ...)")
	}
	return at.Fault(cause, "it must be finite in every state; guard a division, as in I / max(S + I, 1)")
}
