package spec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/population"
)

// What a spec with distributions gets if it does not say.
const (
	defaultSamples = 50
	defaultSeed    = 1
)

// sampling is what a spec says under outcomes.
type sampling struct {
	keys                map[string]yamlfile.Value
	samples, test, seed int
	scenarios           []scenario // one without a name, if the spec has none
	posterior           *drawTable // nil without a file of draws
}

// A scenario is one way to define all the parameters.
type scenario struct {
	at     yamlfile.Value
	name   string
	weight float64
	set    parameters          // its own changes at first, and then every parameter
	order  []string            // in which to evaluate the parameters
	uses   map[string][]string // the parameters that each parameter reads
	// setup resolves names before a run starts: its constants are the parameters, and its sizes are fixed.
	setup *population.Model
}

func (e *epidemicSpec) readSampling(v yamlfile.Value) {
	s := &e.sampling
	s.samples, s.seed, s.scenarios = defaultSamples, defaultSeed, []scenario{{at: v, weight: 1}}
	if !v.Written() {
		return
	}
	s.keys = v.Fields("samples", "test", "seed", "draws", "scenarios")
	if v := s.keys["samples"]; v.Written() {
		s.samples = v.Whole(1, maxSpecOutcomes)
	}
	if v := s.keys["test"]; v.Written() {
		s.test = v.Whole(0, maxSpecOutcomes)
	}
	if v := s.keys["seed"]; v.Written() {
		s.seed = v.Whole(0, 1<<53-1)
	}
	if v := s.keys["scenarios"]; v.Written() {
		s.scenarios = e.readScenarios(v)
	}
}

func (e *epidemicSpec) readScenarios(v yamlfile.Value) []scenario {
	var scenarios []scenario
	var unweighted []yamlfile.Value
	total, entries := 0.0, v.Limit(v.Entries(), maxSpecItems)
	for _, entry := range entries {
		fields, weight := entry.Fields("weight", "set"), 1.0
		if fields["weight"].Written() {
			weight = fields["weight"].NonNegative()
		} else {
			unweighted = append(unweighted, fields["weight"])
		}
		total += weight
		name, set := csv.CanonicalID(entry.Key), e.readParameters(fields["set"])
		scenarios = append(scenarios, scenario{at: entry, name: name, weight: weight, set: set})
	}
	if n := len(unweighted); n > 0 && n < len(entries) {
		unweighted[0].Fail("this scenario has no weight, but others do",
			"give a weight to all, or to none if they are equally likely")
	} else if total == 0 || math.IsInf(total, 0) {
		v.Fail(fmt.Sprintf("the weights of the scenarios add up to %g", total),
			"give at least one scenario a weight above 0, such as 1")
	}
	for i := range scenarios {
		scenarios[i].weight /= total
	}
	return scenarios
}

// size counts a scenario's training or held-out outcomes.
func (s *sampling) size(sc scenario, heldOut bool) int {
	switch {
	case heldOut && s.test == 0:
		return 0
	case !sc.set.drawn():
		return 1
	case heldOut:
		return s.test
	}
	return s.samples
}

func (s *sampling) count(heldOut bool) int {
	count := 0
	for _, sc := range s.scenarios {
		count += s.size(sc, heldOut)
	}
	return count
}

// noteSampling says where the number of outcomes is not the one in the spec.
func (e *epidemicSpec) noteSampling() {
	drawn := slices.ContainsFunc(e.scenarios, func(sc scenario) bool { return sc.set.drawn() })
	if given := e.keys["samples"].Written(); drawn && !given && e.posterior == nil {
		e.notef("the spec does not give outcomes.samples, so %d are drawn", e.samples)
	} else if !drawn && (given || e.test > 0) {
		e.notef("no parameter is left to draw, so outcomes.samples and outcomes.test add no outcomes")
	}
}

// drawOutcomes draws the parameters of the training or the held-out outcomes.
func (e *epidemicSpec) drawOutcomes(heldOut bool) ([]population.Outcome, error) {
	var outcomes []population.Outcome
	isTaken := map[string]bool{}
	for index, sc := range e.scenarios {
		size, draws := e.size(sc, heldOut), map[string][]float64{}
		for name, p := range sc.set {
			if stream := cmp.Or(p.stream, name); p.draw != nil && draws[stream] == nil {
				draws[stream] = p.draw(sample{name: stream, seed: e.seed, size: size, heldOut: heldOut})
			}
		}
		for i := range size {
			o, err := e.newOutcome(index, func(stream string, _ parameter) float64 { return draws[stream][i] })
			if err != nil {
				return nil, err
			}
			o.ID, o.HeldOut = e.outcomeID(sc, i, o.Drawn, heldOut), heldOut
			o.Weight = e.posterior.splitWeight(sc.weight, i, size, heldOut)
			if isTaken[o.ID] {
				return nil, sc.at.Fault("two outcomes would have the id "+fault.Quote(o.ID), "rename this scenario")
			}
			isTaken[o.ID], outcomes = true, append(outcomes, o)
		}
	}
	return outcomes, nil
}

// newOutcome evaluates a scenario's parameters, its initial counts and each action's constants,
// given the value of each stream of draws. It is safe for concurrent use.
func (e *epidemicSpec) newOutcome(
	scenarioIndex int, drawnValue func(stream string, p parameter) float64,
) (population.Outcome, error) {
	sc, m := &e.scenarios[scenarioIndex], &e.model
	o := population.Outcome{Weight: 1, Scenario: scenarioIndex}
	values := &setupValues{model: sc.setup, parameters: make(map[string]float64, len(sc.order))}
	evaluate := func(name string, p parameter) (x float64, err error) {
		if p.draw != nil {
			x, o.Drawn = drawnValue(cmp.Or(p.stream, name), p), true
		} else {
			x = values.evaluate(p.formula, e.selectGroups(name))
		}
		if math.IsNaN(x) || math.IsInf(x, 0) {
			err = p.at.Fault(fmt.Sprintf("%s comes to %g", name, x), "it must be a finite number in every outcome")
		}
		return x, err
	}
	var err error
	for _, name := range sc.order {
		if values.parameters[name], err = evaluate(name, sc.set[name]); err != nil {
			return o, err
		}
	}
	if e.start != nil {
		if o.Initial, err = e.placePeople(values); err != nil {
			return o, err
		}
	}
	shared := make([]float64, len(m.Constants))
	for c, name := range m.Constants {
		shared[c] = values.parameters[name]
	}
	for a, action := range e.actions {
		constants := slices.Clone(shared)
		for _, c := range e.variableIndexes {
			name := m.Constants[c]
			if formulas := m.VariableFormulas[name]; formulas != nil && formulas[a] != nil {
				continue
			}
			if constants[c], err = evaluate(name, action[name]); err != nil {
				return o, err
			}
		}
		o.Values = append(o.Values, constants)
	}
	return o, nil
}

// setupValues evaluate formulas of parameters, before a run starts.
type setupValues struct {
	model      *population.Model // as scenario.setup
	parameters map[string]float64
	evaluator  *population.Evaluator // made when first needed
}

// evaluate gives a formula in some groups, or in none for nil.
func (s *setupValues) evaluate(f *formula.Formula, groups []int) float64 {
	return f.Value(func(name string) float64 {
		if x, isKnown := s.parameters[name]; isKnown {
			return x
		} else if name == population.PopulationName {
			return float64(s.model.Population)
		}
		if s.evaluator == nil {
			s.evaluator = s.model.NewEvaluator(s.readLeaf)
		}
		return s.evaluator.EvaluateName(name, groups)
	})
}

func (s *setupValues) readLeaf(_ string, meaning population.Meaning) float64 {
	switch meaning.Kind {
	case population.Constant:
		return s.parameters[s.model.Constants[meaning.Index]]
	case population.Unknown: // size, in an initial count of all groups
		return float64(s.model.Population)
	}
	return meaning.Value
}

func (e *epidemicSpec) outcomeID(sc scenario, i int, drawn, heldOut bool) string {
	if drawn && e.posterior != nil {
		i = e.posterior.rows(heldOut)[i].Number
	}
	if sc.name == "" {
		return strconv.Itoa(i)
	} else if drawn {
		return sc.name + "/" + strconv.Itoa(i)
	}
	return sc.name
}
