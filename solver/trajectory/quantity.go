package trajectory

import (
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
	"robustmdp/solver/sim"
)

// maxDefaultShares is how many named states, or actions of a spec, get a curve by default.
const maxDefaultShares = 6

// A Quantity is something that a study records.
type Quantity struct {
	Column      string // in CSV and JSON
	Title, Unit string // for people
	Flow        bool   // counts since the last point, so the first point says nothing
	Cumulative  bool   // counts since the start
	Share       bool   // is 0 or 1 in a run
	Detail      bool   // is for CSV and JSON, and left out of plots and tables

	Levels      [][]rule.Level          // nil, or by policy the thresholds and the limits that it is compared with
	Measure     *population.Measure     // that it is, so far
	Action      string                  // that it is the share of
	Observation *population.Observation // that it is the latest report of

	source source
	index  int // of the measure, observation or action
	// What the source reads: a formula of a spec, with the compartments that it adds up
	// if it is such a sum, or a number for each state of a table.
	formula      *formula.Formula
	compartments []int
	byState      []float64
}

type source int

const (
	levelSource source = iota
	riseSource         // of the level
	measureSource
	observationSource
	actionSource
	rewardSource
	returnSource
)

// getDomain says what is known of a quantity's values, for its confidence intervals.
func (q *Quantity) getDomain() sim.Domain {
	kind := population.Kind("")
	if q.Measure != nil {
		kind = q.Measure.Kind
	}
	switch {
	case q.Share:
		return sim.Domain{EventSize: 1, IsNonNegative: true, IsIndicator: true}
	case q.compartments != nil, kind == population.Count, kind == population.Total && q.formula.Root.Test():
		return sim.Domain{EventSize: 1, IsNonNegative: true} // one person, or one unit of time
	}
	return sim.Domain{}
}

// Keys are the columns that come before the quantities in CSV.
func (s *Study) Keys() []string {
	if s.Dates != nil {
		return []string{"policy", "run", "idoutcome", s.Clock, "date", "idstate", "idaction"}
	}
	return []string{"policy", "run", "idoutcome", s.Clock, "idstate", "idaction"}
}

// Suffixes make the columns that follow a quantity's own.
var Suffixes = []string{"_low", "_high", "_q05", "_q25", "_q50", "_q75", "_q95"}

func (s *Study) chooseQuantities() (err error) {
	switch {
	case s.MeasuresOnly:
		s.addMeasures()
	case s.Epidemic != nil:
		err = s.addSpecQuantities()
	default:
		err = s.addTableQuantities()
	}
	taken := append(s.Keys(), "step", "time") // a compartment may be called "infected" or "time" too
	for i := range s.Recorded {
		q := &s.Recorded[i]
		for slices.Contains(taken, q.Column) {
			q.Column += "_"
		}
		taken = append(taken, q.Column)
		for _, suffix := range Suffixes {
			taken = append(taken, q.Column+suffix)
		}
	}
	return err
}

// addFlows adds a level, its rises between points and their total.
func (s *Study) addFlows(of, rise, total Quantity) {
	rise.Flow, total.Cumulative = true, true
	for _, q := range []*Quantity{&rise, &total} {
		q.source, q.compartments, q.byState, q.Detail = riseSource, of.compartments, of.byState, of.Detail
	}
	s.Recorded = append(s.Recorded, of, rise, total)
}

// addArrivals is [Study.addFlows] for a compartment or a state that the user asked for.
func (s *Study) addArrivals(of Quantity, name string) {
	s.addFlows(of, Quantity{Column: "new_" + of.Column, Title: "New in " + name, Unit: "arrivals"},
		Quantity{Column: "cumulative_" + of.Column, Title: "Cumulative in " + name, Unit: "arrivals so far"})
}

// addReturn adds what tends, in the mean, to the policy's mean return.
func (s *Study) addReturn(sense mdp.Sense) {
	q := Quantity{
		Column:     "return",
		Title:      "Discounted " + sense.Noun(),
		Unit:       sense.Noun() + " so far",
		Cumulative: true,
		source:     returnSource,
	}
	s.Recorded = append(s.Recorded, q)
}

func (s *Study) addTableQuantities() error {
	m, states := s.Model, s.Model.Distinct()
	indicator := func(i int) Quantity {
		q := Quantity{
			Column:  "in_" + states.IDs[i],
			Title:   "In " + states.Name(i),
			Unit:    "share of runs",
			Share:   true,
			byState: make([]float64, m.NumStates()),
		}
		for state, id := range m.States.IDs {
			if id == states.IDs[i] {
				q.byState[state] = 1
			}
		}
		return q
	}
	numbers, numbered := m.States.Numbers()
	amounts := numbered && (s.Quantities || slices.Contains(s.Show, rule.StateName))
	if numbered {
		s.addFlows(Quantity{Column: "state", Title: "State", Unit: "state number", Detail: !amounts, byState: numbers},
			Quantity{Column: "rise", Title: "Rise in the state", Unit: "rise"},
			Quantity{Column: "cumulative_rise", Title: "Cumulative rise", Unit: "rises so far"})
	}
	// Names have no mean, but the share of runs in a state has.
	for i := 0; i < min(len(states.IDs), maxDefaultShares) && !amounts && len(s.Show) == 0; i++ {
		s.Recorded = append(s.Recorded, indicator(i))
	}
	for _, text := range s.Show {
		i := slices.Index(states.IDs, text)
		if i < 0 && text != "" {
			i = slices.Index(states.Names, text)
		}
		switch f, err := formula.Parse(text); {
		case i >= 0:
			s.addArrivals(indicator(i), states.Name(i))
		case err != nil || !numbered || !slices.Equal(f.Names, []string{rule.StateName}):
			return &fault.Error{
				Option: "Show",
				Cause:  "there is no state " + fault.Quote(text),
				Remedy: fault.Suggest(text, states.IDs) + "; where the ids are numbers, a formula of state will do",
			}
		case text != rule.StateName:
			q := Quantity{Column: text, Title: text, Share: f.Root.Test()}
			for _, x := range numbers {
				q.byState = append(q.byState, f.Value(func(string) float64 { return x }))
			}
			s.Recorded = append(s.Recorded, q)
		}
	}
	noun := m.Sense.Noun()
	q := Quantity{
		Column: noun,
		Title:  strings.ToUpper(noun[:1]) + noun[1:],
		Unit:   noun,
		Flow:   true,
		source: rewardSource,
	}
	s.Recorded = append(s.Recorded, q)
	s.addReturn(m.Sense)
	return nil
}
