// Package solver finds and evaluates policies for a model whose dynamics are uncertain. [Solve]
// returns the same [Result] for every method.
//
// The package validates a request and passes it to one of two backends: the exact one for a table
// of states, or the sampled one for a population with decisions. The types that all three share
// are documented by
//
//	go doc -all robustmdp/solver/internal/backend
package solver

import (
	"robustmdp/internal/fault"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/exact"
	"robustmdp/solver/internal/sampled"
	"robustmdp/solver/mdp"
	"robustmdp/solver/rule"
	"robustmdp/solver/rulesearch"
)

// The inputs.
type (
	// Problem is a model, an objective and the policies that are allowed.
	Problem = backend.Problem
	// Kind is what a problem's model was made from.
	Kind = backend.Kind
	// Objective is what the criterion is applied to.
	Objective = backend.Objective
	// Nature says which probabilities hold, within intervals or an L1 budget.
	Nature = backend.Nature
	// Options says how to solve; the zero value works.
	Options = backend.Options
	// Method is an algorithm.
	Method = backend.Method
	// SynthesisOptions says which rules synthesis may build.
	SynthesisOptions = rulesearch.SynthesisOptions
	// Policy is a table, or a rule whose thresholds are fixed.
	Policy = backend.Policy
)

// The outputs, in the user's terms.
type (
	// Result is a policy, its figures and a bound on any policy.
	Result = backend.Result
	// Status says whether the policy is proven best and, if not, why.
	Status = backend.Status
	// Choice is the candidate of a rule that was chosen.
	Choice = backend.Choice
	// Recommendation is the next decision of a rule that starts from a calibration.
	Recommendation = rule.Recommendation
	// BestTable is the best policy that need not follow the rule.
	BestTable = backend.BestTable
	// Decision is a row of a policy table.
	Decision = backend.Decision
	// Evaluation is the figures of a given policy.
	Evaluation = backend.Evaluation
	// Figures is the part of an evaluation that only some problems have.
	Figures = backend.Figures
	// Errors holds the confidence intervals of a simulated objective.
	Errors = backend.Errors
	// Measure is a quantity other than the reward.
	Measure = backend.Measure
	// LimitResult is a limit, and whether a policy meets it.
	LimitResult = backend.LimitResult
	// Range is a policy's worst and best case.
	Range = backend.Range
	// Spread is the interval and quantiles of a simulated measure.
	Spread = backend.Spread
	// Return is a policy's expected total in one outcome.
	Return = backend.Return
	// Difference is one policy's figures less another's.
	Difference = backend.Difference
	// Change is the difference in a measure.
	Change = backend.Change
	// Information is the value of knowing the outcome.
	Information = backend.Information
	// Driver is a parameter's rank correlations.
	Driver = backend.Driver
)

// The kinds of problem.
const (
	TableKind     = backend.TableKind
	CompiledKind  = backend.CompiledKind
	SimulatedKind = backend.SimulatedKind
)

// The objectives.
const (
	Static               = backend.Static
	Regret               = backend.Regret
	RectangularObjective = backend.RectangularObjective
	VaR                  = backend.VaR
)

// The natures.
const (
	WorstCase = backend.WorstCase
	BestCase  = backend.BestCase
)

// The methods.
const (
	Auto             = backend.Auto
	ValueIteration   = backend.ValueIteration
	PolicyIteration  = backend.PolicyIteration
	Search           = backend.Search
	MILP             = backend.MILP
	Rectangular      = backend.Rectangular
	CoordinateAscent = backend.CoordinateAscent
	RuleSearch       = backend.RuleSearch
	LinearProgram    = backend.LinearProgram
)

// The statuses.
const (
	Optimal     = backend.Optimal
	TimeLimit   = backend.TimeLimit
	Interrupted = backend.Interrupted
	Unproven    = backend.Unproven
	Sampled     = backend.Sampled
	Infeasible  = backend.Infeasible
	Undecided   = backend.Undecided
)

// What a zero field of [Options] means, and what any smaller gap counts as.
const (
	DefaultGap       = backend.DefaultGap
	DefaultTimeLimit = backend.DefaultTimeLimit
	LeastGap         = backend.MinGap
)

// ErrInvalid is wrapped by every error that the caller can correct: an invalid
// model, option or plan, or a combination that no method supports.
var ErrInvalid = backend.ErrInvalid

// An Error is a refusal with a remedy. Its Code is set where another option would help.
type Error = fault.Error

// SelectOutcome gives the model in which the outcome with the given id is
// certain. Unless an outcome has that id, "mean" selects the weighted mean.
func SelectOutcome(m *mdp.Model, id string) (*mdp.Model, error) {
	p, err := Problem{Model: m}.Only(id)
	return p.Model, err
}

// Methods lists them all, Auto first.
func Methods() []Method { return exact.Methods() }

// Objectives lists them all.
func Objectives() []Objective { return exact.Objectives() }

// newBackend is the only place that chooses a backend.
func newBackend(request backend.Request) backend.Backend {
	if request.Kind() == SimulatedKind {
		return sampled.New(request)
	}
	return exact.New(request)
}
