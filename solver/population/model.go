// Package population is a model of people who move between compartments in continuous
// time, one at a time. A [Compiler] turns a small one into a Markov decision process,
// and a [System] is its formulas as one program, for a simulator of any size.
package population

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/formula"
)

// A Model is a spec, with its parameters evaluated for each outcome.
type Model struct {
	Population   int // at time 0
	Compartments []string
	Stages       []int // the Erlang shape of each compartment; nil if all are 1
	Groups       Groups
	Actions      []string
	Transitions  []Transition
	Cost         *formula.Formula
	Expressions  map[string]*formula.Formula

	Constants []string        // the parameters and the actions' variables, sorted; one by group is name.label
	Uncertain map[string]bool // the parameters that may differ between outcomes
	Variables map[string]bool // the constants that the actions set
	Assumed   []string        // the uncertain parameters that are drawn or set, and not derived
	// Varying marks the constants, variables included, that may differ between the prior's outcomes.
	Varying map[string]bool
	// VariableFormulas gives, by action, the formula of a variable that reads more than
	// parameters, such as a series. It is nil for the actions whose value is in Outcome.Values.
	VariableFormulas map[string][]*formula.Formula

	Outcomes []Outcome
	HeldOut  func() ([]Outcome, error) // nil if there are none
	NewPrior func() (*Prior, error)    // nil if the outcomes are posterior draws
	// DrawOutcomes gives further posterior draws, and is nil unless the outcomes are such draws.
	DrawOutcomes func(count int, seed uint64) ([]Outcome, error)
	// ComputeDigests hashes, by spec key, all that the hidden state up to a time depends on. It
	// leaves out the observations' Data, and what only costs, measures, signals or rules read.
	ComputeDigests func(until float64) map[string]string

	DiscountRate float64   // δ
	CostScale    float64   // turns Cost into a cost per unit of time
	Horizon      float64   // or 0
	StartDate    time.Time // midnight UTC of the day that starts at time 0; zero if there are no dates

	// Decisions is nil for a model that is compiled, where an action can change at any instant.
	Decisions    *Decisions
	Series       []Series // sorted by name
	Walks        []Walk
	Events       []Event
	Observations []Observation
	Signals      []Signal
	Measures     []Measure

	// Infected lists the compartments of people who can pass the disease on, now
	// or later. An infection is a move into them from any other. It is empty
	// where no rate shows contagion.
	Infected []int

	// NewCompiler and its caller set these.
	Counts       []int32 // people in compartment c of state s, at s·len(Compartments) + c
	StepsPerTime float64 // the uniformisation rate Λ; before compilation, its lower bound
	cellCounts   []int32 // like Counts, by cell

	// Explain, if not nil, locates a fault in the file that caused it.
	Explain func(*Fault) error
}

// NoCell is the source of a birth and the destination of a departure, as a cell or a compartment.
const NoCell = -1

// A Transition moves one person between two compartments, in each group.
type Transition struct {
	From, To int // compartments, or NoCell
	Rate     *formula.Formula
	Name     string
	// Destinations gives, for each group, the group that the person enters, or NoGroup if
	// the transition does not occur there. Nil means that it occurs within every group.
	Destinations []int
	ChangesGroup bool // the destinations are other groups
}

// An Outcome gives a number to each constant.
type Outcome struct {
	ID      string
	Weight  float64
	Values  [][]float64 // by action, then as Model.Constants
	Initial []float64   // people by group, then compartment; nil if unspecified. Outcomes may share it
	Start   *State      // if not nil, a run starts there, and not at time 0 with Initial

	Scenario int
	Drawn    bool // it is one of its scenario's random draws
	HeldOut  bool
}

// A State is a run's hidden state as plain data. Ancestors are immutable and may be
// shared, and their Cells may be nil.
type State struct {
	Time         float64
	Cells, Walks []float64
	Counts       map[string]float64 // moves since time 0, by name
	Previous     *State
}

// Decisions say when an action may change.
type Decisions struct {
	Every, Hold, ChangeCost float64
	From                    float64 // the time of the first decision
	Start                   int     // the action in force before the first entry of History
	// History has rising times, which may be negative. Entries from From on apply only
	// when a calibration replaces From by a later time.
	History []TimedAction
	// Current, if not nil, replaces the action in force at the first decision. Its Time is −Inf if no hold applies.
	Current *TimedAction
}

// A TimedAction is an action and the time from which it is in force.
type TimedAction struct {
	Time   float64
	Action int
}

// A Walk is constant for Every, and then becomes Start + (1 − Reversion)(x − Start) + SD·z,
// with z standard normal. Its formulas are not nil, and depend on the outcome alone.
type Walk struct {
	Name                 string
	Start, SD, Reversion *formula.Formula
	Every                float64
}

// An Event moves people at the time At, and then after each Every if that is above 0.
type Event struct {
	Name      string
	At, Every float64
	From, To  int // compartments, or NoCell
	// One of these is nil. Share is each person's probability, and is evaluated in each
	// group. Count is a total, and is evaluated in NoGroup.
	Share, Count *formula.Formula
}

// An Observation is reported at the end of each period, at Offset + k·Every. Its mean is Reporting
// times the moves named Count in the period, or times Value at its end, plus Background.
type Observation struct {
	Name, Count           string
	Value                 *formula.Formula // nil for a Count
	Every, Offset         float64          // 0 ≤ Offset < Every
	Reporting, Background *formula.Formula // not nil
	Noise                 NoiseKind
	NoiseParameter        *formula.Formula // size, sd or sdlog; nil for the other kinds
	Data                  []Report         // by period, rising, without the gaps
	DataFile              string
}

// A Report is the data of the period that ends at Time.
type Report struct {
	Time, Value float64
	Line        int      // in the observation's DataFile
	Rows        []Report // that were summed for a count; nil for a value
}

// A NoiseKind is the distribution of a report, given its mean m.
type NoiseKind string

// The kinds of noise.
const (
	PoissonNoise          NoiseKind = "poisson"
	NegativeBinomialNoise NoiseKind = "negative_binomial" // with variance m + m²/size
	NormalNoise           NoiseKind = "normal"
	LogNormalNoise        NoiseKind = "lognormal" // with median m
	NoNoise               NoiseKind = "none"
)

// A Signal is what a rule can read, as it was Delay ago. One of Count, Observation and Value is set.
type Signal struct {
	Name, Count, Observation string
	Value                    *formula.Formula
	// A Window of 0 is the total since time 0 for a Count, and the latest report for an Observation.
	Window, Delay float64
	Before        *formula.Formula // the total of a window before time 0; nil for the rate at 0 times the window
}

// A Measure is a figure of one run, undiscounted.
type Measure struct {
	Name    string
	Kind    Kind
	Formula *formula.Formula // nil for a Count
	Count   string
	Limit   *float64 // that its mean must keep to, or nil
}

// A Kind says how a measure sums up a run.
type Kind string

// The kinds.
const (
	Ever  Kind = "ever"  // 1 if the formula is ever other than 0
	Total Kind = "total" // its integral
	Peak  Kind = "max"
	Final Kind = "final"
	Count Kind = "count" // the moves with a name
)

// Update returns a measure of kind Ever, Peak or Final after its formula has had a value.
func (k Kind) Update(previous, value float64) float64 {
	switch {
	case k == Final || math.IsNaN(value):
		return value
	case k == Peak:
		return max(previous, value)
	case value != 0:
		return max(previous, 1)
	}
	return previous
}

// Simulated reports whether the model has decisions, and so no table of states.
func (m *Model) Simulated() bool { return m != nil && m.Decisions != nil }

// Weights lists the outcomes' weights.
func (m *Model) Weights() (weights []float64) {
	for _, o := range m.Outcomes {
		weights = append(weights, o.Weight)
	}
	return weights
}

// Parameter gives a parameter's value in each outcome.
func (m *Model) Parameter(name string) (values []float64) {
	meaning := m.Meaning(name, NoGroup)
	for w := range m.Outcomes {
		values = append(values, m.Fixed(meaning, &m.Outcomes[w], 0))
	}
	return values
}

// With gives the model over other outcomes, and with none held out.
func (m *Model) With(outcomes []Outcome) *Model {
	other := *m
	other.Outcomes, other.HeldOut = outcomes, nil
	return &other
}

// Outcome finds an outcome by its id. Failing that, "mean" has the weighted means
// of the constants, and the start of the likeliest outcome.
func (m *Model) Outcome(id string) (o Outcome, found bool) {
	if w := slices.IndexFunc(m.Outcomes, func(o Outcome) bool { return o.ID == id }); w >= 0 {
		return m.Outcomes[w], true
	}
	o = Outcome{ID: id, Weight: 1, Initial: m.Outcomes[floats.MaxIdx(m.Weights())].Initial}
	for a := range m.Actions {
		o.Values = append(o.Values, make([]float64, len(m.Constants)))
		for _, other := range m.Outcomes {
			floats.AddScaled(o.Values[a], other.Weight, other.Values[a])
		}
	}
	return o, id == "mean" && m.Outcomes[0].Start == nil // hidden states have no mean
}

// MeasuredFor is the time over which measures are taken: a horizon, or else 1/δ.
func (m *Model) MeasuredFor(horizon float64) float64 {
	return cmp.Or(horizon, m.Horizon, 1/m.DiscountRate)
}
