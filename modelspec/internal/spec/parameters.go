package spec

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/modelspec/internal/yamlfile"
)

// A parameter is a formula of other parameters, or is drawn anew for each outcome.
type parameter struct {
	at           yamlfile.Value
	formula      *formula.Formula
	draw         func(sample) []float64
	distribution *distribution // nil for a column of draws
	stream       string        // the name that decides the draws, if it is not the parameter's own
}

// A sample asks for the training or the held-out draws of a parameter.
type sample struct {
	name    string
	seed    int
	size    int
	heldOut bool
}

// source gives each parameter a stream of its own, so that its draws depend on
// neither the other parameters nor their order, and more draws extend fewer.
func (s sample) source() rand.Source {
	hash := fnv.New64a()
	fmt.Fprint(hash, s.name, " ", s.heldOut)
	return rand.NewPCG(uint64(s.seed), hash.Sum64())
}

type parameters map[string]parameter

func (e *epidemicSpec) readParameters(v yamlfile.Value) parameters {
	set := parameters{}
	for _, entry := range entries(v) {
		e.define(set, entry)
	}
	return set
}

// define adds a parameter, or one for each group.
func (e *epidemicSpec) define(set parameters, v yamlfile.Value) {
	parts, byGroup := e.readByGroup(v)
	for _, part := range parts {
		part.Key = v.Key + "." + part.Key
		set[part.Key] = e.readParameter(part)
	}
	if !byGroup {
		set[v.Key] = e.readParameter(v)
	}
}

func (e *epidemicSpec) readParameter(v yamlfile.Value) parameter {
	if v.IsList() {
		v.Fail(v.Key+" is a list", "for a range, write {uniform: [low, high]}")
		return parameter{at: v}
	}
	if !v.Present() && !formula.IsName(v.Key) { // the tail of {contact: 1,5}
		v.Fail(fmt.Sprintf("%.60q has no value", v.Key), yamlfile.CommaRemedy)
		return parameter{at: v}
	}
	if !v.IsMap() {
		f := v.Formula()
		e.locations[f] = v
		return parameter{at: v, formula: f}
	}
	entries := v.Entries()
	if len(entries) != 1 {
		v.Fail(v.Key+" must have exactly one distribution", "write it as, for example, {normal: {mean: 1, sd: 0.1}}")
		return parameter{at: v}
	}
	d := e.readDistribution(entries[0])
	return parameter{at: v, distribution: d, draw: d.drawSample}
}

func (set parameters) names() []string { return slices.Sorted(maps.Keys(set)) }

func (set parameters) drawn() bool {
	for _, p := range set {
		if p.draw != nil {
			return true
		}
	}
	return false
}

// operations is the work of giving each parameter a value.
func (set parameters) operations() int {
	operations := len(set)
	for _, p := range set {
		if p.formula != nil {
			operations += p.formula.Size() - 1
		}
	}
	return operations
}
