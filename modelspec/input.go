// Package modelspec turns files into models: CSV outcome tables, CRAAM folders
// and YAML specs. It also reads policies and logs of observed transitions.
package modelspec

import (
	_ "embed"
	"time"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/source"
	"robustmdp/solver"
	"robustmdp/solver/calibrate"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
	"robustmdp/solver/store"
)

// An Error is a fault in a user's input: file, line, cause and remedy. Several
// may be joined, so look for one with [errors.As].
type Error = fault.Error

// Options override or complete what a model's files say. The zero value works.
type Options struct {
	Discount  *float64
	Initial   string            // path of a table of idstate and probability
	Start     string            // the one state to start in
	Weights   string            // path of a table of idoutcome and weight
	Terminal  []string          // states that are meant to have no rows
	Normalize bool              // rescale probabilities that do not sum to 1
	Set       map[string]string // parameters of a spec, its population, or thresholds of a rule
	HeldOut   bool              // load the test outcomes too
	Threads   int               // 0 means all cores

	Final  string  // path of a table of idstate and the value of being there at the horizon
	Reward string  // a formula of a table's columns, to maximise
	L1     float64 // how far nature may move each of a table's distributions

	Rule     string   // path of a rule, in place of a spec's own
	Policies []string // paths of tables or of rules in YAML, or names of actions to take throughout
	Horizon  float64  // that the caller will use, for a spec that needs one and has none
	// HorizonDate gives Horizon as the last day of a run, at midnight UTC, for a spec with a start date.
	HorizonDate time.Time

	// From is the directory of a calibration. The model then starts at its end, with posterior draws as outcomes.
	From string
	// Current is the action in force at the first decision, as ACTION or ACTION:SINCE with a time or a date.
	Current string

	// DiscountOptional lets a model that states no discount load, with NaN for it.
	DiscountOptional bool
}

// An Input is a model together with all else that its files say.
type Input struct {
	Model *mdp.Model     // nil for a spec with decisions, which is simulated
	Test  *mdp.Model     // held-out outcomes over the same pairs, if asked for and present
	True  *mdp.Model     // for WriteFolder alone: one outcome, to write as true.csv
	Risk  risk.Criterion // risk.Default, where the files are silent

	Epidemic *population.Model // nil for a table
	Rule     *rule.Rule        // nil if there is none
	Policies []solver.Policy   // those of the options
	Origin   store.Origin      // of a spec's model, to key the cells of a sweep
	Units    Units

	Calibration *calibrate.Calibration // that of Options.From, or nil

	Notes []string // what was assumed or repaired, for the user to read
	Files []string // every file that belongs to the model; no output may replace one
}

// Schema is the JSON Schema of specs, for editors. It checks keys, shapes and
// ranges; only [Load] checks names and formulas.
//
//go:embed spec.schema.json
var Schema string

// LogOptions say what a log does not.
type LogOptions struct {
	Prior    float64 // count added to each transition; see [posterior.DefaultPrior]
	Possible string  // path of a table of transitions that can happen, seen or not

	// As in [Options], but all may be left out.
	Discount       *float64
	Initial, Start string
	Terminal       []string
}

// Problem is the one that the files state.
func (in *Input) Problem() solver.Problem {
	return solver.Problem{Model: in.Model, Epidemic: in.Epidemic, Rule: in.Rule, Risk: in.Risk}
}

// Units are a spec's words for its time, its cost and, where a table's ids are
// quantities, its states. Each may be empty.
type Units = source.Units
