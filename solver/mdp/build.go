package mdp

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Limits on what a [Builder] takes. They keep every index within an int32.
const (
	MaxTransitions = 100_000_000
	MaxStates      = 10_000_000
	MaxActions     = 1_000_000
	MaxOutcomes    = 1_000_000
)

// A Transition is one row of an outcome table.
type Transition struct {
	From, Action, To string
	Outcome          string // may be empty throughout a model with one outcome
	Probability      float64
	Reward           float64 // or cost, as the builder's Sense says; an infinite loss forbids the action
	Line             int     // where it came from, for faults; may be 0

	Done bool // the process ends, wherever the transition leads
	// Of each of these, either all transitions have one or none has.
	Step     string    // at which alone it holds: a whole number from 0
	Interval []float64 // the least and the most that Probability may be, in its place
	Measures []float64 // as the builder names them
}

// End is the id of the terminal state that [Transition] Done leads to.
const End = "(end)"

// A Builder makes a model from transitions, which may come in any order: the
// model is the same to the last bit. Repeated transitions add up. Set the
// fields at any time before [Builder.Build]; the zero value of each works.
type Builder struct {
	Discount float64
	Sense    Sense
	Initial  map[string]float64 // in proportion, by state; nil is uniform over states that are not terminal
	Weights  map[string]float64 // in proportion, by outcome; nil is uniform

	Measures []string // the names of the transitions' measures
	L1       float64  // as in [Model]; above 0, transitions of probability 0 are kept
	// NoInitial leaves the model's Initial nil, for the caller to fill in.
	NoInitial bool

	// Terminal lists states that are meant to have no transitions. Others may
	// have none too, unless a slip in an id is the likelier cause or would do harm.
	Terminal []string
	// Normalize rescales probabilities whatever their sum. Otherwise they must
	// sum to within [SumSlack] of 1.
	Normalize bool

	// The ids listed here come first, in this order, and the rest in
	// natural order (2 before 10, s2 before s10). Each state and action listed is part of the model.
	StateOrder, ActionOrder, OutcomeOrder []string
	// Like is a model whose states and pairs this one must share, or nil.
	Like *Model

	Threads int // goroutines to use; 0 means one

	// Build sets these: how many distributions were beyond SumSlack and were
	// rescaled, and the least sum that any had.
	Normalized int
	LeastSum   float64
	Ends       []string // the terminal states that are entered, and were not declared

	parts []*part // the first takes what is added; the rest were merged
}

// Add takes a transition. It keeps no reference to the strings. A fault is
// reported by [Builder.Build].
func (b *Builder) Add(t Transition) { b.AddFrom(&t) }

// AddFrom is [Builder.Add] without the copy, which is 4% of a table's loading. It may
// change the transition.
func (b *Builder) AddFrom(t *Transition) {
	if b.parts == nil {
		b.parts = []*part{new(part)}
	}
	b.parts[0].add(t)
}

// Full reports whether the ids added have passed a limit. More transitions are
// then of no use: [Builder.Build] will name the limit.
func (b *Builder) Full() bool { return b.parts != nil && b.parts[0].full }

// Merge moves the transitions of other into b, so that several goroutines can
// each fill a builder of their own.
func (b *Builder) Merge(other *Builder) {
	b.parts, other.parts = append(b.parts, other.parts...), nil
}

// HasState reports whether a transition so far leaves or enters a state.
func (b *Builder) HasState(id string) bool {
	return slices.ContainsFunc(b.parts, func(p *part) bool { return p.states.Has(id) })
}

// Build uses up the transitions and gives the model. An error joins the first
// several faults, each a [*Fault].
func (b *Builder) Build() (*Model, error) {
	a := &assembly{Builder: b, like: b.Like, parts: b.parts, model: &Model{Discount: b.Discount, Sense: b.Sense, Measures: b.Measures, L1: b.L1}}
	b.parts, b.Normalized, b.Ends = nil, 0, nil
	for _, step := range []func(){a.checkParts, a.number, a.forbid, a.findPairs, a.placeRuns, a.fillOutcomes, a.checkTerminal, a.layer, a.spread} {
		if step(); len(a.faults) > 0 {
			return nil, a.failure()
		}
	}
	return a.model, nil
}

// The kinds of [Fault].
var (
	ErrEmpty     = errors.New("no transitions")
	ErrLimit     = errors.New("too large")
	ErrValue     = errors.New("bad value")
	ErrSum       = errors.New("probabilities do not sum to 1")
	ErrUneven    = errors.New("outcomes differ in their states or actions")
	ErrDeadEnd   = errors.New("a state with no transitions is not declared terminal")
	ErrStep      = errors.New("a step lacks transitions")
	ErrInterval  = errors.New("intervals hold no distribution")
	ErrForbidden = errors.New("a state has no action left")
	ErrDeclared  = errors.New("a state that is declared terminal is not")
)

// A Fault is a reason why transitions make no model.
type Fault struct {
	Kind  error // one of the Err values above
	Line  int   // of a transition at fault, or 0
	Cause string
}

func (f *Fault) Error() string { return f.Cause }

// Unwrap gives the kind, for [errors.Is].
func (f *Fault) Unwrap() error { return f.Kind }

// maxFaults is more than anyone reads, so a caller can tell that a list goes on.
const maxFaults = 20

// An assembly is the state of one call of Build.
type assembly struct {
	*Builder
	parts  []*part
	chunks []*chunk
	runs   int
	model  *Model
	faults []*Fault

	kinds
	like  *Model  // whose pairs to take; nil with steps, where they are compared afterwards
	steps []int32 // by action, while each stands for an action at a step
	ends  []bool  // by state: it is terminal, and not just beyond the last step
}

// threads is 1 for a model too small to repay waking a goroutine.
func (a *assembly) threads() int {
	if a.runs < largeChunk/4 {
		return 1
	}
	return a.Threads
}

func (a *assembly) fail(kind error, line int, format string, args ...any) {
	if len(a.faults) < maxFaults {
		a.faults = append(a.faults, &Fault{Kind: kind, Line: line, Cause: fmt.Sprintf(format, args...)})
	}
}

func (a *assembly) failure() error {
	errs := make([]error, len(a.faults))
	for i, fault := range a.faults {
		errs[i] = fault
	}
	return errors.Join(errs...)
}

func (a *assembly) checkParts() {
	transitions := 0
	for _, p := range a.parts {
		a.faults = append(a.faults, p.faults...)
		a.chunks = append(a.chunks, p.chunks...)
		a.kinds |= p.kinds
	}
	for _, c := range a.chunks {
		transitions += len(c.next)
		if a.runs += len(c.runs); len(c.further) != len(c.next)*a.further() {
			a.fail(ErrValue, 0, "each transition must have every measure, and an interval if any has")
			return
		}
	}
	if a.Like != nil && (a.Like.Stages != nil) != (a.kinds&withStep != 0) {
		a.fail(ErrUneven, 0, "of these outcomes and the training ones, only some have steps")
	}
	if a.kinds&withInterval != 0 && a.L1 > 0 {
		a.fail(ErrValue, 0, "there are both intervals and an L1 budget, and nature can have only one of them")
	}
	if transitions == 0 && len(a.faults) == 0 {
		a.fail(ErrEmpty, 0, "there are no transitions")
	}
	if transitions > MaxTransitions {
		a.fail(ErrLimit, 0, "the model is past the limit of %d transitions", MaxTransitions)
	}
}

// further counts the numbers that each transition has beside its probability and reward.
func (a *assembly) further() int {
	if a.kinds&withInterval != 0 {
		return 2 + len(a.Measures)
	}
	return len(a.Measures)
}

// spread sets the initial distribution and the weights.
func (a *assembly) spread() {
	m := a.model
	if a.Initial != nil {
		_, starts := m.Stage(0)
		m.Initial = append(a.shares("initial probabilities", a.Initial, m.States.IDs[:starts]), make([]float64, m.NumStates()-starts)...)
	} else if !a.NoInitial {
		m.Initial = m.UniformStart()
	}
	ids := m.OutcomeIDs()
	weights := slices.Repeat([]float64{1 / float64(len(ids))}, len(ids))
	if a.Weights != nil {
		weights = a.shares("weights", a.Weights, ids)
	}
	for w, weight := range weights {
		m.Outcomes[w].Weight = weight
	}
}

func (a *assembly) shares(what string, byID map[string]float64, ids []string) []float64 {
	shares, found := make([]float64, len(ids)), 0
	for i, id := range ids {
		if share, ok := byID[id]; ok {
			shares[i] = share
			found++
		}
	}
	if found < len(byID) {
		a.fail(ErrValue, 0, "the %s name an id that no transition has", what)
	} else if sum := Rescale(shares); !(sum > 0) || math.IsInf(sum, 0) || slices.Min(shares) < 0 {
		a.fail(ErrValue, 0, "the %s must be finite, at least 0 and not all 0", what)
	}
	return shares
}

// UniformStart is the distribution that is even over the states that are not terminal.
func (m *Model) UniformStart() []float64 {
	initial := make([]float64, m.NumStates())
	for s, end := m.Stage(0); s < end; s++ {
		if !m.Terminal(s) {
			initial[s] = 1
		}
	}
	Rescale(initial)
	return initial
}

// OutcomeIDs lists the outcomes' ids.
func (m *Model) OutcomeIDs() []string {
	ids := make([]string, len(m.Outcomes))
	for w := range m.Outcomes {
		ids[w] = m.Outcomes[w].ID
	}
	return ids
}

// SumSlack is how far from 1 a user's probabilities may sum: four printed
// decimals, and a little more so that 3 × 0.3333 passes despite rounding.
const SumSlack = 1e-4 + 1e-12

// Rescale divides shares by their sum, which it returns. Where rounding alone
// could explain the sum it changes nothing, so that a second call never does.
func Rescale(shares []float64) (sum float64) {
	for _, share := range shares {
		sum += share
	}
	const roundoff = 0x1p-53
	if sum > 0 && math.Abs(sum-1) > float64(len(shares)+1)*roundoff {
		for i := range shares {
			shares[i] /= sum
		}
	}
	return sum
}
