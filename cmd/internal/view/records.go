package view

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"robustmdp/cmd/internal/study"
	"robustmdp/internal/ids"
	"robustmdp/solver"
	"robustmdp/solver/risk"
)

// Records are the rows of a CSV result, with every digit. They are built on demand, as they may be many.
type Records struct {
	Count int
	// Slice returns the rows from ≤ i < to, as a slice of structs with csv tags.
	Slice   func(from, to int) any
	Omitted map[string]bool // the struct's columns that do not apply
	// Extra returns the columns of row i that follow the struct's. Their names are the same in every row.
	Extra func(i int) Columns
}

func newRecords[T any](count int, newRow func(i int) T) Records {
	var batch []T
	return Records{Count: count, Slice: func(from, to int) any {
		for batch = batch[:0]; from < to; from++ {
			batch = append(batch, newRow(from))
		}
		return batch
	}}
}

// Columns are named numbers.
type Columns struct {
	Names  []string
	Values []float64
}

func (c *Columns) add(name string, value float64) {
	c.Names, c.Values = append(c.Names, name), append(c.Values, value)
}

// A label is a cell that a spreadsheet must not run as a formula.
type label string

func (l label) MarshalCSV() (string, error) { return ids.Guard(string(l)), nil }

// A number is a cell with every digit.
type number float64

func (x number) MarshalCSV() (string, error) { return FormatFull(float64(x)), nil }

// FormatFull keeps every digit of x. NaN, which marks an absent value, is the empty string.
func FormatFull(x float64) string {
	if math.IsNaN(x) {
		return ""
	}
	return strings.TrimPrefix(strconv.FormatFloat(x, 'g', -1, 64), "+")
}

func newOptional(x *float64) number {
	if x == nil {
		return number(math.NaN())
	}
	return number(*x)
}

type policyRow struct {
	Step        *int   `csv:"step"`
	Time        number `csv:"time"`
	Until       number `csv:"until"`
	State       label  `csv:"idstate"`
	Action      label  `csv:"idaction"`
	Probability number `csv:"probability"`
	Value       number `csv:"value"`
	Bias        number `csv:"bias"`
	Visits      number `csv:"visits"`
	Margin      number `csv:"margin"`
	StateName   label  `csv:"state"`
	ActionName  label  `csv:"action"`
	Ties        label  `csv:"ties"`
}

// PolicyRecords has every row of a policy, in the form that evaluate reads.
func (s Subject) PolicyRecords(decisions []solver.Decision) Records {
	r := newRecords(len(decisions), func(i int) policyRow {
		d := &decisions[i]
		return policyRow{
			Step: d.Step, Time: newOptional(d.Time), Until: newOptional(d.Until),
			State: label(d.StateID), Action: label(d.ActionID),
			Probability: number(cmp.Or(d.Probability, 1)), // a terminal state's row is certain
			Value:       number(d.Value), Bias: newOptional(d.Bias),
			Visits: number(d.Visits), Margin: newOptional(d.Margin),
			StateName: label(d.StateName), ActionName: label(d.ActionName), Ties: label(strings.Join(d.Ties, "|")),
		}
	})
	first := decisions[0]
	r.Omitted = map[string]bool{
		"step": first.Step == nil, "time": first.Time == nil, "until": first.Time == nil, "bias": first.Bias == nil,
		"state": s.Model.States.Names == nil, "action": s.Model.Actions.Names == nil,
		"probability": !slices.ContainsFunc(decisions, func(d solver.Decision) bool { return d.Probability > 0 }),
		"ties":        !slices.ContainsFunc(decisions, func(d solver.Decision) bool { return d.Ties != nil }),
	}
	if e := s.Epidemic; s.IsSpec() {
		counts := make([]float64, len(e.Compartments))
		r.Extra = func(i int) Columns {
			for c := range counts {
				counts[c] = float64(e.Counts[decisions[i].State*len(counts)+c])
			}
			return Columns{e.Compartments, counts}
		}
	}
	return r
}

// Records has the policy's rows or, for a simulated rule, the one row that a sweep would have.
func (s Solution) Records() Records {
	if s.HasStates() {
		return s.PolicyRecords(s.Result.Policy)
	}
	cell := solver.Cell{Result: s.Result, PolicyName: "A"}
	if s.Result.Test != nil {
		cell.Test = &s.Result.Test.Summary
	}
	return NewSweep(&study.Sweep{Case: s.Subject.Case, Cells: []solver.Cell{cell}}).Records()
}

type returnRow struct {
	Policy  label  `csv:"policy"`
	Outcome label  `csv:"idoutcome"`
	Weight  number `csv:"weight"`
	Return  number `csv:"return"`
	Regret  number `csv:"regret"`
}

// Records has each policy's return and measures in each outcome.
func (v Evaluation) Records() Records {
	outcomeCount := v.OutcomeCount()
	r := newRecords(outcomeCount*len(v.Scored), func(i int) returnRow {
		policy := v.Scored[i/outcomeCount]
		r := policy.Returns[i%outcomeCount]
		return returnRow{label(policy.Name), label(r.OutcomeID), number(r.Weight), number(r.Return),
			newOptional(r.Regret)}
	})
	r.Omitted = map[string]bool{"policy": len(v.Scored) == 1, "regret": v.Scored[0].Returns[0].Regret == nil}
	r.Extra = func(i int) (columns Columns) {
		policy := v.Scored[i/outcomeCount]
		v.addMeasureColumns(&columns, policy.Figures, policy.Returns[i%outcomeCount].Measures)
		return columns
	}
	return r
}

// addMeasureColumns takes a measure's mean from ownMeans, those of one outcome, if it is there.
func (s Subject) addMeasureColumns(columns *Columns, f solver.Figures, ownMeans map[string]float64) {
	if f.Nominal != nil {
		columns.add("nominal", *f.Nominal)
	}
	if f.Range != nil {
		columns.add("range_worst", f.Range.Worst)
		columns.add("range_best", f.Range.Best)
	}
	for _, name := range s.MeasureNames() {
		m := f.Measures[name]
		if mean, found := ownMeans[name]; found {
			m.Mean = mean
		}
		if columns.add(name+"_mean", m.Mean); m.Spread != nil {
			columns.add(name+"_error", m.Error)
			columns.add(name+"_q05", m.Q05)
			columns.add(name+"_q50", m.Q50)
			columns.add(name+"_q95", m.Q95)
		}
	}
	if f.Runs > 0 {
		columns.add("measured_over", f.MeasuredOver)
		columns.add("runs", float64(f.Runs))
	}
}

type cellRow struct {
	Lambda    number `csv:"lambda"`
	Alpha     number `csv:"alpha"`
	Policy    label  `csv:"policy"`
	Status    label  `csv:"status"`
	Objective number `csv:"objective"`
	Mean      number `csv:"mean"`
	CVaR      number `csv:"cvar"`
	VaR       number `csv:"var"`
	Worst     number `csv:"worst"`
	Bound     number `csv:"bound"`
	Gap       number `csv:"gap"`
	LambdaEnd number `csv:"lambda_end"`
}

// Records has a row for each cell, with its policy by name.
func (s Sweep) Records() Records {
	r := newRecords(len(s.Cells), func(i int) cellRow {
		c := s.Cells[i]
		row := cellRow{
			number(c.Lambda), number(c.Alpha), label(c.PolicyName), label(c.Status),
			number(c.Objective), number(c.Mean), number(c.CVaR), number(c.VaR), number(c.Worst),
			number(c.Bound), number(c.Gap), number(study.PieceEnd(s.Cells, i)),
		}
		if !c.Bounded() {
			row.Bound, row.Gap = newOptional(nil), newOptional(nil)
		}
		return row
	})
	r.Omitted = map[string]bool{"lambda_end": !s.IsFrontier}
	r.Extra = func(i int) (columns Columns) {
		c, absent := s.Cells[i], math.NaN()
		if s.HasHeldOut() {
			t := cmp.Or(c.Test,
				&risk.Summary{Objective: absent, Mean: absent, CVaR: absent, VaR: absent, Worst: absent})
			columns.Names = []string{"test_objective", "test_mean", "test_cvar", "test_var", "test_worst"}
			columns.Values = []float64{t.Objective, t.Mean, t.CVaR, t.VaR, t.Worst}
		}
		if c.Errors != nil {
			columns.add("objective_error", c.ObjectiveError)
			columns.add("sampling_error", c.SamplingError)
		}
		for _, t := range listThresholds(c) {
			columns.add(t.Name, t.Candidates[0])
		}
		s.addMeasureColumns(&columns, c.Figures, nil)
		return columns
	}
	return r
}
