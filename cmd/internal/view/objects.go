package view

import (
	"iter"
	"time"

	"robustmdp/solver"
	"robustmdp/solver/risk"
	"robustmdp/solver/sim"
)

// An Object is a JSON result, with every digit: the members of Fields, which is a struct or a map, and
// then a list if ListKey is not empty. The list is streamed, since as text it may be larger than the model.
type Object struct {
	Fields  any
	ListKey string
	List    iter.Seq2[any, error] // an item may be an Object
	Compact bool                  // Fields is not indented
}

// resultFields are a result's JSON members, apart from its policy.
type resultFields struct {
	*solver.Result
	Bound       *float64 `json:"bound"` // these hide the Result's
	Gap         *float64 `json:"gap"`
	LoadSeconds float64  `json:"load_seconds"`
	NoRows      struct{} `json:"policy,omitzero"`
}

// newResultFields leaves out the bound and the gap of a simulated rule or an infeasible policy, which have none.
func newResultFields(r *solver.Result, loadTime time.Duration) resultFields {
	fields := resultFields{Result: r, LoadSeconds: loadTime.Seconds()}
	if r.Bounded() || r.Choice == nil && r.Limits == nil {
		fields.Bound, fields.Gap = &r.Bound, &r.Gap
	}
	return fields
}

// newPolicyObject returns fields followed by the rows of a policy.
func newPolicyObject(fields any, decisions []solver.Decision) Object {
	return Object{Fields: fields, ListKey: "policy", List: func(yield func(any, error) bool) {
		for i := range decisions {
			if !yield(&decisions[i], nil) {
				return
			}
		}
	}}
}

// Object has the result and its policy.
func (s Solution) Object(loadTime time.Duration) Object {
	return newPolicyObject(newResultFields(s.Result, loadTime), s.Result.Policy)
}

// Object has a result for each cell.
func (s Sweep) Object(loadTime time.Duration) Object {
	type cellFields struct {
		resultFields
		PolicyName string        `json:"policy_name"`
		Test       *risk.Summary `json:"test,omitempty"`
	}
	return Object{Fields: struct{}{}, ListKey: "results", List: func(yield func(any, error) bool) {
		for _, c := range s.Cells {
			fields := cellFields{newResultFields(c.Result, loadTime), c.PolicyName, c.Test}
			if !yield(newPolicyObject(fields, c.Policy), nil) {
				return
			}
		}
	}}
}

// Object has the one policy's figures, or those of several under "results".
func (v Evaluation) Object() Object {
	type policyFields struct {
		Policy   string  `json:"policy"`
		Sense    string  `json:"sense"`
		Discount float64 `json:"discount"`
		Lambda   float64 `json:"lambda"`
		Alpha    float64 `json:"alpha"`
		*solver.Evaluation
	}
	var results []policyFields
	for _, policy := range v.Scored {
		criterion := v.Problem.Risk
		results = append(results, policyFields{
			policy.Name, v.Sense().String(), v.Problem.Discount(), criterion.Lambda, criterion.Alpha, policy.Evaluation,
		})
	}
	if len(results) == 1 {
		return Object{Fields: results[0]}
	}
	return Object{Fields: map[string]any{"results": results}}
}

// A SingleRun is one policy's path in one run.
type SingleRun struct {
	Policy   string               `json:"policy"`
	Run      int                  `json:"run"` // from 1
	Outcome  string               `json:"idoutcome"`
	States   []string             `json:"idstate"`
	Actions  []string             `json:"idaction"`
	ByColumn map[string][]float64 `json:"values"`
	Values   [][]float64          `json:"-"` // by quantity
}

// SingleRuns yields each policy's path in each of the first runs.
func (s Simulation) SingleRuns(yield func(SingleRun, error) bool) {
	runNumber := 0
	for run, err := range s.Singles {
		if runNumber++; err != nil {
			yield(SingleRun{}, err)
			return
		}
		for policy, path := range run.Paths {
			single := SingleRun{Policy: s.policyName(policy), Run: runNumber, Outcome: run.Outcome, Values: path.Values}
			single.States, single.Actions, single.ByColumn = path.States, path.Actions, mapByColumn(s, path.Values)
			if !yield(single, nil) {
				return
			}
		}
	}
}

func mapByColumn[T any](s Simulation, values []T) map[string]T {
	byColumn := make(map[string]T, len(values))
	for i, q := range s.Recorded {
		byColumn[q.Column] = values[i]
	}
	return byColumn
}

// Object has each policy's curves and measures, and then the single runs.
func (s Simulation) Object() Object {
	type policyFields struct {
		Policy      string                  `json:"policy"`
		Means       map[string]sim.Curve    `json:"means"`
		Differences map[string]sim.Curve    `json:"differences,omitempty"`
		Measures    map[string]sim.Estimate `json:"measures,omitempty"`
	}
	policies := make([]policyFields, len(s.Curves))
	for i, curves := range s.Curves {
		policies[i] = policyFields{Policy: s.policyName(i), Means: mapByColumn(s, curves),
			Measures: map[string]sim.Estimate{}}
		if i > 0 {
			policies[i].Differences = mapByColumn(s, s.Differences[i])
		}
		for k, estimate := range s.Study.Measures(i) {
			policies[i].Measures[s.Case.Measures[k].Name] = estimate
		}
	}
	fields := map[string]any{
		"runs": s.Runs, "seed": s.Seed, "confidence": sim.Confidence, "measured_over": s.Length - s.MeasuredFrom,
		s.Clock: s.Times, "policies": policies,
	}
	if s.Dates != nil {
		fields["date"] = s.Dates
	}
	return Object{Fields: fields, Compact: true, ListKey: "singles", List: func(yield func(any, error) bool) {
		s.SingleRuns(func(run SingleRun, err error) bool { return yield(run, err) })
	}}
}
