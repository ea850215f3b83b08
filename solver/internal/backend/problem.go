package backend

import (
	"cmp"
	"math"
	"runtime"
	"time"

	"robustmdp/internal/budget"
	"robustmdp/internal/fault"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
	"robustmdp/solver/rulesearch"
)

// A Problem is a model, what a policy should achieve in it, and which policies are allowed.
type Problem struct {
	Model *mdp.Model // nil for a population with decisions, which is simulated
	// Epidemic is the population, whether or not Model was compiled from it. It is nil for a table.
	Epidemic *population.Model
	// Rule allows only the policies that its candidates give. If it is nil, any table is allowed.
	Rule *rule.Rule
	// Synthesis, if not nil, asks for a rule's form as well as its thresholds. Rule is then only compared.
	Synthesis *rulesearch.SynthesisOptions

	Risk      risk.Criterion
	Objective Objective
	// Horizon is the steps to plan for, and Duration the same in the model's units of
	// time, which for a table are steps. With neither it is the model's own, if any.
	Horizon  int
	Duration float64
	// Average asks for the long-run reward per step, or per unit of time, in place of the discounted total.
	Average bool

	// Limits replace the model's own on the same measures. A policy qualifies only if it meets them all.
	Limits []mdp.Limit
	Nature Nature
}

// A Nature says which probabilities hold, within intervals or an L1 budget.
type Nature string

// The natures. The zero value is WorstCase.
const (
	WorstCase Nature = "worst"
	BestCase  Nature = "best"
)

// An Objective says what the criterion is applied to.
type Objective string

// The objectives. The zero value is Static.
const (
	// Static takes each outcome's return, with one outcome holding for all time.
	Static Objective = "return"
	// Regret takes each outcome's loss against its own best policy, and is minimised.
	Regret Objective = "regret"
	// RectangularObjective lets nature choose afresh in each state. A model with
	// intervals or an L1 budget has no other.
	RectangularObjective Objective = "rectangular"
	// VaR is Static with the VaR in place of the CVaR: the percentile criterion.
	VaR Objective = "var"
)

// A Method is a way to solve a problem.
type Method string

// The methods.
const (
	Auto             Method = "auto"
	ValueIteration   Method = "vi"
	PolicyIteration  Method = "pi"
	Search           Method = "search"
	MILP             Method = "milp"
	Rectangular      Method = "rectangular" // implies [RectangularObjective]
	CoordinateAscent Method = "cadp"        // a heuristic for a horizon with several outcomes
	LinearProgram    Method = "lp"          // mixes actions, for one outcome with limits
	RuleSearch       Method = "rule"        // the one method for a problem with a rule
)

// What a zero field of [Options] means.
const (
	DefaultGap       = 1e-6
	DefaultTimeLimit = time.Minute
)

// MinGap is what any smaller gap counts as: below it there is only rounding.
const MinGap = 1e-12

// Options say how to solve. The zero value works.
type Options struct {
	Method     Method
	Gap        float64 // relative gap that counts as proven
	TimeLimit  time.Duration
	Threads    int        // 0 means all cores
	Randomized bool       // lets Rectangular or LinearProgram mix actions
	Start      mdp.Policy // a policy to improve on, or nil
	// Starts are more of those, of any kind. No table that is found is worse than they are.
	Starts []Policy

	Seed uint64 // of whatever is simulated
	Runs int    // of each outcome, for simulated figures; 0 means as many as they need

	Information bool // adds what it would be worth to know the outcome

	// Progress receives the best objective and the bound now and then, in
	// the user's terms.
	Progress func(objective, bound float64)
}

// A Policy is a table, or a rule whose thresholds are fixed.
type Policy = rule.Policy

// Allowance is the time limit plus the time that comparisons with the result may add.
func (o Options) Allowance() time.Duration {
	return budget.Budget{Limit: cmp.Or(o.TimeLimit, DefaultTimeLimit)}.Allowance()
}

// A Request is a problem with valid options, whose zero fields have their defaults.
type Request struct {
	Problem
	Options

	// Cache is nil, or that of an earlier result of the same problem; see [GetCache].
	Cache any
	// IsComparison says that the result will be compared with another, and needs no comparison itself.
	IsComparison bool
}

// NewRequest validates what every backend needs, and fills in the default options.
func NewRequest(p Problem, o Options) (Request, error) {
	switch {
	case !(o.Gap >= 0) || math.IsInf(o.Gap, 1):
		return Request{}, Invalidf("the gap is %v; it must be a finite number of at least 0, such as 1e-6", o.Gap)
	case o.TimeLimit < 0:
		return Request{}, Invalidf("the time limit is %v; it must not be negative", o.TimeLimit)
	case o.Threads < 0:
		return Request{}, Invalidf("the thread count is %d; it must be positive, or 0 for all cores", o.Threads)
	case o.Runs < 0:
		return Request{}, Invalidf("the run count is %d; it must be positive, or 0 to choose it automatically", o.Runs)
	}
	if p.Synthesis != nil && p.Kind() != SimulatedKind {
		return Request{}, WrapInvalid(&fault.Error{
			Option: "Synthesize", Cause: "a rule can be synthesised only for a spec with decisions and signals",
			Remedy: "add them to the spec, or give a rule whose thresholds are to be searched",
		})
	}
	o.Method = cmp.Or(o.Method, Auto)
	o.Gap = max(cmp.Or(o.Gap, DefaultGap), MinGap)
	o.TimeLimit = cmp.Or(o.TimeLimit, DefaultTimeLimit)
	o.Threads = cmp.Or(o.Threads, runtime.GOMAXPROCS(0))
	p.Objective = cmp.Or(p.Objective, Static)
	if err := validateProblem(p); err != nil {
		return Request{}, err
	}
	p.Risk.UseVaR = p.Objective == VaR
	p, err := p.ApplyLimits()
	return Request{Problem: p, Options: o}, err
}

func validateProblem(p Problem) error {
	switch {
	case p.Risk.UseVaR && p.Objective != VaR:
		return Invalidf("the criterion has UseVaR, but the objective is %s; set the objective to %s", p.Objective, VaR)
	case p.Nature != "" && p.Nature != WorstCase && p.Nature != BestCase:
		return Invalidf("there is no nature %q; use %s or %s", p.Nature, WorstCase, BestCase)
	case p.Nature == BestCase && (p.Model == nil || len(p.Model.Outcomes) > 0 && !p.Model.Ambiguous()):
		return Invalidf("nature has no best case to choose; give the model intervals or an L1 budget")
	case p.Average && p.Kind() == SimulatedKind:
		return Invalidf("a spec with decisions is simulated to its horizon, so it has no long-run average; " +
			"divide its cost by a long horizon instead")
	}
	return WrapInvalid(p.Risk.Validate())
}

// ValidateRuleMethod checks that a request has a rule if and only if its method searches one.
func (r Request) ValidateRuleMethod() error {
	switch hasRule := r.Rule != nil || r.Synthesis != nil; {
	case !hasRule && r.Method == RuleSearch:
		return Refusef(fault.NeedsRule, "give one", "there is no rule whose thresholds could be searched")
	case hasRule && r.Method != Auto && r.Method != RuleSearch:
		const remedy = UseAuto + ", or leave the rule out"
		return Refusef(fault.OtherMethod, remedy, "method %s finds a table, and the problem has a rule", r.Method)
	}
	return nil
}
