package trajectory

import (
	"fmt"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
)

// newPeopleQuantity is the quantity of the people in some compartments.
func (s *Study) newPeopleQuantity(compartments []int) Quantity {
	name := s.Epidemic.Sum(compartments)
	f, _ := formula.Parse(name) // they are names
	return Quantity{Column: name, Title: "In " + name, Unit: "people", formula: f, compartments: compartments}
}

func (s *Study) addSpecQuantities() error {
	e := s.Epidemic
	if len(e.Infected) > 0 {
		infected := s.newPeopleQuantity(e.Infected)
		infected.Column, infected.Title = "infected", "Infected ("+infected.Column+")"
		s.addFlows(infected, Quantity{Column: "new_infections", Title: "New infections", Unit: "infections"},
			Quantity{Column: "cumulative_infections", Title: "Cumulative infections", Unit: "infections so far"})
	}
	for _, text := range s.Show {
		if err := s.addShown(text); err != nil {
			return err
		}
	}
	detail := len(s.Recorded) > 0
	s.addObservations()
	for c := range e.Compartments {
		if q := s.newPeopleQuantity([]int{c}); s.findColumn(q.Column) == nil {
			q.Detail = detail
			s.Recorded = append(s.Recorded, q)
		}
	}
	for _, walk := range e.Walks {
		if s.findColumn(walk.Name) == nil {
			q := Quantity{Column: walk.Name, Title: walk.Name, Unit: "random walk", Detail: true}
			q.formula = formula.NewVariable(walk.Name)
			s.Recorded = append(s.Recorded, q)
		}
	}
	if err := s.addLevels(); err != nil {
		return err
	}
	for a := 1; a < min(len(e.Actions), maxDefaultShares+1); a++ {
		id := e.Actions[a]
		q := Quantity{
			Column: "share_" + id,
			Title:  "Action: " + id,
			Unit:   "share of runs",
			Share:  true,
			Action: id,
			index:  a,
			source: actionSource,
		}
		s.Recorded = append(s.Recorded, q)
	}
	s.addMeasures()
	s.addReturn(mdp.Minimize)
	return nil
}

func (s *Study) addObservations() {
	for i := range s.Epidemic.Observations {
		o := &s.Epidemic.Observations[i]
		s.Recorded = append(s.Recorded, Quantity{
			Column: o.Name, Title: "Reported " + o.Name, Unit: "latest report", Observation: o,
			Detail: i >= maxDefaultShares && !slices.Contains(s.Show, o.Name), source: observationSource, index: i,
		})
	}
}

func (s *Study) addMeasures() {
	for i := range s.Epidemic.Measures {
		m := &s.Epidemic.Measures[i]
		q := Quantity{
			Column:  m.Name,
			Title:   m.Name,
			Unit:    "so far",
			Detail:  true,
			Share:   m.Kind == population.Ever,
			Measure: m,
			index:   i,
			formula: m.Formula,
			source:  measureSource,
		}
		s.Recorded = append(s.Recorded, q)
	}
}

func (s *Study) findColumn(column string) *Quantity {
	if i := slices.IndexFunc(s.Recorded, func(q Quantity) bool { return q.Column == column }); i >= 0 {
		return &s.Recorded[i]
	}
	return nil
}

// addShown adds a sum of compartments with its arrivals, or any other formula.
func (s *Study) addShown(text string) error {
	e := s.Epidemic
	isObservation := func(o population.Observation) bool { return o.Name == text }
	if !e.Defines(text) && slices.ContainsFunc(e.Observations, isObservation) {
		return nil // every observation is recorded
	}
	var compartments []int
	for name := range strings.SplitSeq(text, "+") {
		compartments = append(compartments, slices.Index(e.Compartments, strings.TrimSpace(name)))
	}
	if slices.Sort(compartments); compartments[0] < 0 {
		_, err := s.addFormula(text)
		return err
	}
	if q := s.newPeopleQuantity(slices.Compact(compartments)); s.findColumn("new_"+q.Column) == nil {
		s.addArrivals(q, q.Column)
	}
	return nil
}

// addFormula gives the quantity that a formula is, and adds it if it is new.
func (s *Study) addFormula(text string) (*Quantity, error) {
	e := s.Epidemic
	f, err := formula.Parse(text)
	if err != nil {
		return nil, &fault.Error{
			Option: "Show",
			Cause:  fmt.Sprintf("cannot read %.60q", text),
			Remedy: "a formula may hold " + formula.Grammar,
		}
	}
	e.VisitUses(f, nil, func(use population.Use) {
		switch kind := use.Meaning.Kind; {
		case err != nil:
		case use.Contacts != nil:
			cause := fmt.Sprintf("%.60q uses contacts, which only a rate may", text)
			err = &fault.Error{Option: "Show", Cause: cause, Remedy: "show compartments, or a sum over the groups"}
		case kind == population.Unknown || kind == population.Time && !e.Simulated():
			cause, remedy := e.Unknown(use.Name, slices.Concat(e.Compartments, e.Constants))
			err = &fault.Error{Option: "Show", Cause: cause, Remedy: remedy}
		}
	})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(
		s.Recorded,
		func(q Quantity) bool { return q.source == levelSource && q.formula.Root.String() == f.Root.String() },
	)
	if i < 0 {
		q := Quantity{Column: text, Title: text, Share: f.Root.Test(), formula: f}
		if e.Meaning(text, population.NoGroup).Kind == population.Reading {
			q.Unit = "as last read"
		}
		i, s.Recorded = len(s.Recorded), append(s.Recorded, q)
	}
	s.Recorded[i].Detail = false
	return &s.Recorded[i], nil
}

// addLevels follows whatever a measure, or a rule, compares with a number.
// An uncertain number is taken at its mean.
func (s *Study) addLevels() error {
	e, known := s.Epidemic, map[string]float64{}
	if total := e.Meaning(population.PopulationName, population.NoGroup); total.Kind == population.Number {
		known[population.PopulationName] = total.Value
	}
	mean, _ := e.Outcome("mean")
	for c, name := range e.Constants {
		if !e.Variables[name] {
			known[name] = mean.Values[0][c]
		}
	}
	for p, policy := range s.Policies {
		var tests rule.Rule
		if policy.Rule != nil {
			tests = rule.Rule{Thresholds: policy.Rule.Thresholds, Steps: slices.Clone(policy.Rule.Steps)}
		}
		for _, m := range e.Measures {
			tests.Steps = append(tests.Steps, rule.Step{If: m.Formula})
		}
		levels, _ := tests.Levels(known)
		for _, l := range levels {
			switch e.Meaning(l.Observed, population.NoGroup).Kind {
			case population.Time, population.Weekday, population.TimeUnder:
				continue // a clock needs no curve
			}
			q, err := s.addFormula(l.Observed)
			if err != nil {
				return err
			} else if q.Levels == nil {
				q.Levels = make([][]rule.Level, len(s.Policies))
			}
			q.Levels[p] = append(q.Levels[p], l)
		}
	}
	return nil
}

// A reader evaluates a formula of a spec.
type reader struct {
	*formula.Formula
	meanings []population.Meaning
}

func newReader(e *population.Model, f *formula.Formula) reader {
	r := reader{Formula: f}
	for _, name := range f.Names {
		r.meanings = append(r.meanings, e.Meaning(name, population.NoGroup))
	}
	return r
}

func (r reader) read(value func(*population.Meaning) float64) float64 {
	return r.Value(func(name string) float64 { return value(&r.meanings[slices.Index(r.Names, name)]) })
}
