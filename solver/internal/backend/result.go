package backend

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"

	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
	"robustmdp/solver/rulesearch"
	"robustmdp/solver/sim"
)

// A Status says whether a policy is proven best and, if not, why.
type Status string

// The statuses.
const (
	Optimal     Status = "optimal"
	TimeLimit   Status = "time_limit"
	Interrupted Status = "interrupted"
	Unproven    Status = "unproven"   // the method ended without a proof
	Sampled     Status = "sampled"    // chosen by simulation, which proves nothing
	Infeasible  Status = "infeasible" // no policy meets the limits, and this is the nearest found
	Undecided   Status = "undecided"  // no policy is known to meet the limits, and some may
)

// GetStatus gives the status of work that ended with a context's error, or otherwise if that is nil.
func GetStatus(stopped error, otherwise Status) Status {
	switch {
	case errors.Is(stopped, context.DeadlineExceeded):
		return TimeLimit
	case stopped != nil:
		return Interrupted
	}
	return otherwise
}

// A Result is a policy, what it is worth and how much better any could be.
// Figures are in the user's terms: costs, where Sense is "min".
type Result struct {
	Status   Status    `json:"status"`
	Method   Method    `json:"method"`
	Sense    string    `json:"sense"`
	Discount float64   `json:"discount"`
	Lambda   float64   `json:"lambda"`
	Alpha    float64   `json:"alpha"`
	Horizon  int       `json:"horizon,omitempty"`  // in steps
	Duration float64   `json:"duration,omitempty"` // the horizon in continuous time
	Goal     Objective `json:"goal,omitempty"`     // unless it is the usual one

	risk.Summary
	Figures
	// Bound and Gap are the largest numbers there are, unless the result is [Result.Bounded].
	Bound float64 `json:"bound"`
	Gap   float64 `json:"gap"`

	*Choice
	// Recommendation is the rule's next decision, if the outcomes start from a calibrated state.
	Recommendation *rule.Recommendation `json:"recommendation,omitempty"`
	Test           *Evaluation          `json:"test,omitempty"` // of a simulated rule, on the held-out outcomes
	Information    *Information         `json:"information,omitempty"`
	// InformationTimedOut says that the value of information was requested, and that time ran out.
	InformationTimedOut bool `json:"information_timed_out,omitempty"`

	Seconds float64    `json:"seconds"`
	Policy  []Decision `json:"policy"`

	Plan    mdp.Plan `json:"-"` // Policy, in the form that evaluation and simulation take
	Returns []Return `json:"-"`

	cache any // see GetCache
}

// GetCache gives what the backend that made a result has kept for later requests on its problem.
func GetCache(r *Result) any { return r.cache }

// SetCache sets what [GetCache] gives.
func SetCache(r *Result, cache any) { r.cache = cache }

// NewResult gives a result with an evaluation's figures, and no bound.
func NewResult(e *Evaluation, c risk.Criterion) *Result {
	return &Result{
		Lambda: c.Lambda, Alpha: c.Alpha, Horizon: e.Horizon, Duration: e.Duration, Goal: e.Goal,
		Summary: e.Summary, Figures: e.Figures, Returns: e.Returns, Test: e.Test,
		Bound: -math.MaxFloat64, Gap: math.MaxFloat64,
	}
}

// Criterion gives the result's λ and α.
func (r *Result) Criterion() risk.Criterion {
	return risk.Criterion{Lambda: r.Lambda, Alpha: r.Alpha, UseVaR: r.Goal == VaR}
}

// ChosenPolicy gives the rule that was chosen or, if the problem has none, the table.
func (r *Result) ChosenPolicy() Policy {
	if r.Choice != nil {
		return Policy{Rule: r.Rule}
	}
	return Policy{Plan: r.Plan}
}

// SamePolicy reports whether two results of one problem have the same policy.
func (r *Result) SamePolicy(other *Result) bool {
	if r.Choice != nil && other.Choice != nil && !maps.Equal(r.Thresholds, other.Thresholds) {
		return false
	}
	return r.Plan.Equal(other.Plan)
}

// Bounded reports whether the result has a bound. Simulation gives none.
func (r *Result) Bounded() bool { return math.Abs(r.Bound) < math.MaxFloat64 }

// Evaluation gives the part of a result that any policy has.
func (r *Result) Evaluation() *Evaluation {
	return &Evaluation{
		Horizon: r.Horizon, Duration: r.Duration, Goal: r.Goal,
		Summary: r.Summary, Figures: r.Figures, Returns: r.Returns,
	}
}

// A Choice is the candidate of a rule that was chosen.
type Choice struct {
	Thresholds map[string]float64 `json:"thresholds"`
	Rules      int                `json:"rules"` // the candidates
	// ThresholdRemarks are the findings about the chosen values. Remarks is for a caller to word them in.
	ThresholdRemarks []rule.Remark `json:"threshold_remarks,omitempty"`
	Remarks          []string      `json:"remarks,omitempty"`
	// GivenPolicy is the name of one of the options' Starts, if the search stopped early and that was the best.
	GivenPolicy           string     `json:"given_policy,omitempty"`
	*rulesearch.Synthesis            // nil unless the rule was synthesised
	BestTable             *BestTable `json:"best_table,omitempty"`
	Rule                  *rule.Rule `json:"-"` // with its thresholds fixed
}

// A BestTable is the best policy found that need not follow the rule.
type BestTable struct {
	Status    Status  `json:"status"`
	Objective float64 `json:"objective"`
	Loss      float64 `json:"loss"` // what the rule gives up
}

// A Decision is one row of a policy table.
type Decision struct {
	Step        *int     `json:"step,omitempty"`  // with a horizon; from 0
	Time        *float64 `json:"time,omitempty"`  // in continuous time, when the step begins
	Until       *float64 `json:"until,omitempty"` // and when it ends
	StateID     string   `json:"idstate"`
	ActionID    string   `json:"idaction"`         // empty in a terminal state
	StateName   string   `json:"state,omitempty"`  // where the model names its states
	ActionName  string   `json:"action,omitempty"` // where the model names its actions
	Probability float64  `json:"probability,omitempty"`
	Value       float64  `json:"value"`          // mean over outcomes; infinite in a trap
	Bias        *float64 `json:"bias,omitempty"` // for an average: the total excess over Value, which is the gain
	Visits      float64  `json:"visits"`         // share of discounted time
	Margin      *float64 `json:"margin"`         // mean lead in Q over the next best action
	Ties        []string `json:"ties,omitempty"` // ids of other actions that are exactly as good
	State       int      `json:"-"`              // in the model
}

// Figures are the figures that only some problems have.
type Figures struct {
	Average bool          `json:"average,omitempty"` // the figures are per step, or per unit of time, in the long run
	Nature  Nature        `json:"nature,omitempty"`  // unless it is the usual one
	Range   *Range        `json:"range,omitempty"`   // of a given policy, within intervals or an L1 budget
	Limits  []LimitResult `json:"limits,omitempty"`  // on a table's measures

	Nominal  *float64           `json:"nominal,omitempty"` // with an L1 budget, the return if nature moves nothing
	Measures map[string]Measure `json:"measures,omitempty"`
	// MeasuredOver is the time over which a spec's measures were taken, from Runs runs in all.
	MeasuredOver float64 `json:"measured_over,omitempty"`
	Runs         int     `json:"runs,omitempty"`
	Optimised    string  `json:"optimised,omitempty"` // where a table has several quantities
	// EvaluationError is nil unless there was no time to evaluate the policy in full. Then the
	// objective is proven to be within it, and the other figures are rough or left out.
	EvaluationError *float64 `json:"evaluation_error,omitempty"`
	*Errors
	// UnseenProbability bounds, with 95% confidence, the probability of an event that no run showed.
	UnseenProbability float64  `json:"unseen_probability,omitempty"`
	Cost              *Measure `json:"cost,omitempty"` // of a simulated rule, over outcomes and runs
}

// MeetsTableLimits reports whether all of Limits are met.
func (f Figures) MeetsTableLimits() bool {
	return !slices.ContainsFunc(f.Limits, func(limit LimitResult) bool { return !limit.Met })
}

// A Range is a policy's return under each nature.
type Range struct {
	Worst float64 `json:"worst"`
	Best  float64 `json:"best"`
}

// A LimitResult is a limit with a policy's total of its measure.
type LimitResult struct {
	mdp.Limit
	Value float64 `json:"value"`
	Met   bool    `json:"met"`
	// ShadowPrice is, for a mixed policy, how much the objective improves for each unit that the limit is loosened.
	ShadowPrice *float64 `json:"shadow_price,omitempty"`
}

// Errors are those of a simulated objective, each half a 95% interval. With one run of each
// outcome ObjectiveError is NaN.
type Errors struct {
	ObjectiveError float64 `json:"objective_error"` // over runs; it allows for the bias
	SamplingError  float64 `json:"sampling_error"`  // from having only so many draws
	Bias           float64 `json:"bias"`            // by how much noise would have inflated the objective
}

// A Measure is a quantity beside the reward.
type Measure struct {
	Mean    float64 `json:"mean"`
	*Spread         // nil where the mean is exact
}

// NewMeasure gives the measure of a simulated estimate.
func NewMeasure(e sim.Estimate) Measure {
	return Measure{e.Mean, &Spread{Error: e.Error, Q05: e.Q05, Q50: e.Q50, Q95: e.Q95}}
}

// NameMeasures keys the estimates of a population's measures by name.
func NameMeasures(m *population.Model, estimates []sim.Estimate) map[string]Measure {
	measures := map[string]Measure{}
	for i, estimate := range estimates {
		measures[m.Measures[i].Name] = NewMeasure(estimate)
	}
	return measures
}

// A Spread is half a 95% interval of a simulated mean, and the quantiles over the runs.
type Spread struct {
	Error float64 `json:"error"`
	Q05   float64 `json:"q05"`
	Q50   float64 `json:"q50"`
	Q95   float64 `json:"q95"`
}

// Information says what it would be worth to know the outcome before choosing.
type Information struct {
	Objective float64           `json:"objective"`         // if each outcome had its own best policy
	Value     float64           `json:"value"`             // how much better that is; the EVPI at λ = 0
	Drivers   map[string]Driver `json:"drivers,omitempty"` // by a spec's uncertain parameter
}

// A Driver has a parameter's rank correlations over the outcomes. Only that with the
// policy's regret says whether the parameter is worth finding out.
type Driver struct {
	Return float64 `json:"return"`
	Regret float64 `json:"regret"`
}

// An Evaluation is what a given policy is worth, in the user's terms.
type Evaluation struct {
	Horizon  int       `json:"horizon,omitempty"`
	Duration float64   `json:"duration,omitempty"`
	Goal     Objective `json:"goal,omitempty"`
	risk.Summary
	Figures
	Thresholds map[string]float64 `json:"thresholds,omitempty"` // of a rule
	Difference *Difference        `json:"difference,omitempty"` // from the first of several policies
	Test       *Evaluation        `json:"test,omitempty"`       // of a simulated rule, on the held-out outcomes
	Returns    []Return           `json:"returns,omitempty"`
}

// A Difference is a policy's figures less those of another. Its errors are paired, so
// they are smaller than those of the two.
type Difference struct {
	Objective float64 `json:"objective"`
	Mean      float64 `json:"mean"`
	CVaR      float64 `json:"cvar"`
	*Errors
	Measures map[string]Change `json:"measures,omitempty"`
}

// NewDifference subtracts a baseline's figures from those of e. The caller adds any paired errors.
func NewDifference(e, baseline *Evaluation) *Difference {
	d := &Difference{
		Objective: e.Objective - baseline.Objective, Mean: e.Mean - baseline.Mean, CVaR: e.CVaR - baseline.CVaR,
		Measures: map[string]Change{},
	}
	for name, measure := range e.Measures {
		d.Measures[name] = Change{Mean: measure.Mean - baseline.Measures[name].Mean}
	}
	return d
}

// A Change is the difference in a measure's mean.
type Change struct {
	Mean  float64 `json:"mean"`
	Error float64 `json:"error"`
}

// A Return is a policy's expected total in one outcome.
type Return struct {
	OutcomeID string   `json:"idoutcome"`
	Weight    float64  `json:"weight"`
	Return    float64  `json:"return"`
	Regret    *float64 `json:"regret,omitempty"` // under [Regret]
	// Measures are the expected discounted totals of a table's measures in this outcome.
	Measures map[string]float64 `json:"measures,omitempty"`
}

// MarshalJSON writes the value of a trap, which has no limit, as null.
func (d Decision) MarshalJSON() ([]byte, error) {
	type plain Decision
	if !math.IsInf(d.Value, 0) {
		return json.Marshal((*plain)(&d))
	}
	return json.Marshal(struct {
		plain
		Value *float64 `json:"value"`
	}{plain: plain(d)})
}
