package modelspec_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"robustmdp/modelspec"
	"robustmdp/solver/mdp"
)

// State 1 has actions 5 and 6, state 2 has only 6, and state 3 is terminal.
var policyModel = &mdp.Model{
	States:    mdp.Labels{IDs: []string{"1", "2", "3"}, Names: []string{"low", "=high", ""}},
	Actions:   mdp.Labels{IDs: []string{"5", "6"}, Names: []string{"open", "close"}},
	FirstPair: []int32{0, 2, 3, 3}, PairAction: []int32{0, 1, 1},
}

var (
	opening = mdp.Policy{0, 2, mdp.NoPair}
	closing = mdp.Policy{1, 2, mdp.NoPair}

	goodPolicies = map[string]mdp.Plan{
		"idstate,idaction\n2,6\n1,6\n":                                    {Policy: closing},
		"idstate,idaction,value,margin\n1,5,0.5,\n2,6,1,\n3,,0,\n":        {Policy: opening},
		",idstate,idaction\n0,1,5.0\n1,2,6.0\n2,3,\n":                     {Policy: opening},
		"\"\",\"idstate\",\"idaction\"\n\"1\",1,5\n\"2\",2,6\n\"3\",3,NA": {Policy: opening},
		"idstate,idaction\nlow,close\n'=high,close\n":                     {Policy: closing},
		"State;Action\nlow;open\n=high;close\n":                           {Policy: opening},
		"idstate,idaction,probability\n1,5,0\n1,6,1\n2,6,1\n":             {Policy: closing},
		"idstate,idaction,probability\n1,5,0.25\n2,6,1\n1,6,0.75\n":       {Mixed: []float64{0.25, 0.75, 1}},
		"step,idstate,idaction\n1,1,6\n1,2,6\n0,1,5\n0,2,6\n":             {Steps: []mdp.Policy{opening, closing}},

		`{"policy": [{"idstate": "1", "idaction": "6"}, {"idstate": 2, "idaction": 6.0}, {"idstate": "3", "idaction": null}]}`: {Policy: closing},
	}

	badPolicies = map[string]string{
		"idstate,idaction\n1,5\n":                                          `no action for state "2"`,
		"idstate,idaction\n1,5\n2,\n":                                      `:3: state "2" is not terminal`,
		"idstate,idaction\n1,5\n2,5\n":                                     `:3: state "2" has no action "5"`,
		"idstate,idaction\n1,5\n2,6\n3,6\n":                                `:4: state "3" is terminal`,
		"idstate,idaction\n1,5\n2,6\n4,6\n":                                `:4: the model has no state "4"`,
		"idstate,idaction\n1,clse\n2,6\n":                                  `did you mean "close"`,
		"idstate,idaction\n1,5\n2,6\n1,6\n":                                `:4: state "1" is listed more than once`,
		"idstate,idaction,action\n1,5,close\n2,6,close\n":                  `:2: action "5" is named "open", not "close"`,
		"idstate,idaction,probability\n1,5,0.5\n1,6,0.4\n2,6,1\n":          "sum to 0.9",
		"idstate,idaction,probability\n1,5,1.5\n1,6,-0.5\n2,6,1\n":         ":3: probability -0.5 is negative",
		"idstate,idaction,chance\n1,5,0.5\n1,6,0.5\n2,6,1\n":               "more than once",
		"step,idstate,idaction\n1,1,5\n1,2,6\n":                            "no rows for step 0",
		"step,idstate,idaction\n0,1,5\n0,2,6\n2000000000,1,5\n":            "no rows for step 1",
		"step,idstate,idaction\n0,1,5\n0,2,6\n1,1,5\n":                     `state "2" at step 1`,
		"step,idstate,idaction\n0,1,5\n0,2,6\n1,3,\n":                      `state "1" at step 1`,
		"step,idstate,idaction\n0.5,1,5\n":                                 "not a whole number",
		"step,idstate,idaction,probability\n0,1,5,.5\n0,1,6,.5\n0,2,6,1\n": "cannot also be randomised",
		"1,5\n2,6\n":                          "lacks idstate or idaction",
		"{\"policy\": [\n{\"idstate\": \"1\"": ":2: the JSON is broken",
		`{"results": []}`:                     `no list of rows under "policy"`,
		`{"policy": [{"idstate": 1, "idaction": 5, "step": 0}, {"idstate": 2, "idaction": 6}]}`: "only some rows",
	}
)

func TestReadPolicy(t *testing.T) {
	for text, want := range goodPolicies {
		if got, err := modelspec.ReadPolicy(tempFile(t, text), policyModel); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range badPolicies {
		if _, err := modelspec.ReadPolicy(tempFile(t, text), policyModel); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %s", text, err, want)
		}
	}
}

// Any text gives either an *Error, or a distribution over each state's own pairs.
func FuzzPolicy(f *testing.F) {
	for text := range goodPolicies {
		f.Add(text)
	}
	for text := range badPolicies {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := modelspec.ReadPolicy(tempFile(t, text), policyModel)
		if err != nil {
			if _, ok := errors.AsType[*modelspec.Error](err); !ok {
				t.Fatalf("%T: %v", err, err)
			}
			return
		}
		for state := range 2 {
			first, end := policyModel.Pairs(state)
			left := 1.0
			for pair, p := range plan.Choices(policyModel, max(len(plan.Steps)-1, 0), state) {
				if first <= pair && pair < end {
					left -= p
				}
			}
			if left*left > 1e-24 {
				t.Fatalf("state %d in %v", state, plan)
			}
		}
	})
}
