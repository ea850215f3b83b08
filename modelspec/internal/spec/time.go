package spec

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/dated"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/population"
)

const startDateRemedy = "add a line such as start_date: 2020-03-01 to the spec"

var otherTimeUnitPattern = regexp.MustCompile(`(?i)^(second|minute|hour|week|fortnight|month|quarter|year)s?$`)

// readCalendar reads start_date and the horizon.
func (e *epidemicSpec) readCalendar() {
	m := &e.model
	if v := e.fields["start_date"]; v.Written() {
		var err error
		if m.StartDate, err = time.Parse(time.DateOnly, v.Text()); err != nil || !m.HasDates() {
			v.Fail("start_date is "+fault.Quote(v.Text()), "write a valid date as year-month-day, such as 2020-03-01")
			m.StartDate = time.Unix(0, 0) // so that other dates are not reported too
		}
		if unit := e.fields["time_unit"]; otherTimeUnitPattern.MatchString(readOptionalText(unit)) {
			unit.Fail("time_unit is "+unit.Text()+", but with start_date the unit is a day",
				"give all rates and times in days and remove time_unit, or remove start_date")
		}
	}
	if v := e.fields["horizon"]; v.Written() {
		if m.Horizon = e.readTime(v); v.IsDate() {
			m.Horizon++ // it includes that day
		}
		if m.Horizon <= 0 && e.file.Err() == nil {
			v.Fail(fmt.Sprintf("horizon is %.60q", v.Text()),
				"it must be a number above 0, or a date from start_date on")
		}
	}
	e.specHorizon = m.Horizon
	if date := e.opts.HorizonDate; !date.IsZero() {
		at := e.file.Root.Setting("Horizon", "the horizon", date.Format(time.DateOnly))
		if e.opts.Horizon = e.readTime(at) + 1; e.opts.Horizon <= 0 {
			at.Fail("the horizon is before start_date", "give a date from "+m.StartDate.Format(time.DateOnly)+" on")
		}
	}
}

// readTime reads a number, or a date as the time at which that day starts.
func (e *epidemicSpec) readTime(v yamlfile.Value) float64 {
	text := v.Text()
	if !v.IsDate() && e.model.HasDates() && formula.IsDateLike(text) {
		v.Fail(fmt.Sprintf("%s is %q, which is not an ISO date", v.Key, text),
			"write year-month-day, such as 2020-03-01")
		return 0
	}
	f := v.Formula()
	if f == nil {
		return 0
	}
	dates := map[string]float64{}
	for _, name := range f.Names {
		if date, isDate := formula.ParseDate(name); isDate {
			dates[name] = e.model.TimeOf(date)
		}
	}
	if len(dates) > 0 && !e.model.HasDates() {
		v.Fail(v.Key+" is a date, and the spec has no start_date", startDateRemedy)
		return 0
	}
	value := f.Value(func(name string) float64 { return dates[name] })
	if len(dates) < len(f.Names) || math.IsNaN(value) || math.IsInf(value, 0) {
		return v.Real() // which reports the fault
	}
	return value
}

// readRunTime reads a time or a date that is not before time 0.
func (e *epidemicSpec) readRunTime(v yamlfile.Value) float64 {
	t := e.readTime(v)
	if t < 0 {
		v.Fail(fmt.Sprintf("%s is %.60q, before time 0", v.Key, v.Text()),
			"give 0 or more, or a date from start_date on")
	}
	return t
}

// readPeriod reads the time between repetitions of a walk's step, an event or a report.
func (e *epidemicSpec) readPeriod(v yamlfile.Value) float64 {
	period := v.Positive()
	e.periods = append(e.periods, v)
	return period
}

// readDiscount sets the discount rate δ. A discount g for each of k steps in a unit
// of time means δ = k(1 − g)/g, and a cost c for each of them a rate of c·(k + δ).
func (e *epidemicSpec) readDiscount() {
	rate, discount, steps := e.fields["discount_rate"], e.fields["discount"], e.fields["steps_per_time"]
	if steps.Written() {
		e.model.StepsPerTime = steps.Positive()
	}
	switch {
	case rate.Written() && discount.Written():
		discount.Fail("discount and discount_rate are both given", "keep one of them")
	case rate.Written() && e.opts.Discount != nil:
		rate.Fail("the discount given is for one step, but this spec runs in continuous time",
			"leave it out and change discount_rate")
	case rate.Written():
		e.model.DiscountRate, e.model.CostScale = rate.NonNegative(), 1
	case !discount.Written() && e.opts.Discount == nil && e.model.Horizon > 0:
		e.model.CostScale = 1
		e.notef("the spec has no discount_rate, so the cost is the plain total over the horizon")
	case !discount.Written() && e.opts.Discount == nil:
		rate.Fail("discount_rate is missing",
			"add it, per unit of time: 0.1 gives a cost 10 units away about a third of its weight")
	case !steps.Written():
		discount.Fail("a discount is for one step, and nothing says how long a step is",
			"write discount_rate instead, per unit of time, or add steps_per_time")
	default:
		if e.opts.Discount != nil {
			discount = discount.Setting("Discount", "the discount", fmt.Sprint(*e.opts.Discount))
		}
		g := discount.Number("above 0 and at most 1", func(g float64) bool { return g > 0 && g <= 1 })
		e.model.DiscountRate = e.model.StepsPerTime * (1 - g) / g
		e.model.CostScale = e.model.StepsPerTime + e.model.DiscountRate
		if g > 0 && math.IsInf(e.model.CostScale, 0) {
			discount.Fail("the discount is too near 0 to turn into a rate", "raise it, or lower steps_per_time")
		}
	}
}

// horizon is the one that will be used, or 0.
func (e *epidemicSpec) horizon() float64 { return cmp.Or(e.opts.Horizon, e.model.Horizon) }

func (e *epidemicSpec) readDecisions(ctx context.Context, v yamlfile.Value) {
	if !v.Written() {
		return
	}
	m, fields := &e.model, v.Fields("every", "hold", "change_cost", "start", "from", "history")
	m.Horizon, m.Decisions = e.horizon(), &population.Decisions{
		Every: fields["every"].Positive(), From: e.readRunTime(fields["from"].Or("0")),
		Hold: fields["hold"].Or("0").NonNegative(), ChangeCost: fields["change_cost"].Or("0").NonNegative(),
	}
	if start := fields["start"]; start.Written() {
		m.Decisions.Start = e.findAction(start)
	}
	if history := fields["history"]; history.Present() {
		e.readHistory(ctx, history)
	}
	if e.firstError() != nil {
		return
	}
	if m.Horizon == 0 && m.DiscountRate == 0 {
		v.Fail("a spec with decisions is simulated, and with no horizon and no discount a run would never end",
			"add horizon, or a discount_rate above 0")
		return
	}
	length, bad := m.RunLength(0)
	switch {
	case bad == nil:
		e.checkPeriods(length)
	case bad.File != "":
		e.recordError(bad)
	case m.Horizon > 0 && m.Horizon <= m.Decisions.From:
		fields["from"].Fail(bad.Cause, bad.Remedy)
	default:
		fields["every"].Fail(bad.Cause, bad.Remedy)
	}
}

func (e *epidemicSpec) checkPeriods(length float64) {
	for _, v := range e.periods {
		if count := length / v.Positive(); count > population.MaxDecisions {
			cause := fmt.Sprintf("with every: %s this occurs %.0f times in a run, and the limit is %d",
				v.Text(), count, population.MaxDecisions)
			v.Fail(cause, "raise every, or shorten the horizon")
		}
	}
}

func (e *epidemicSpec) findAction(v yamlfile.Value) int {
	action := slices.Index(e.model.Actions, csv.CanonicalID(v.Text()))
	if action < 0 {
		v.FailUnknown("action", v.Text(), e.model.Actions)
	}
	return action
}

// readHistory reads {TIME: ACTION}, or a file.
func (e *epidemicSpec) readHistory(ctx context.Context, v yamlfile.Value) {
	d := e.model.Decisions
	if v.IsMap() && !v.Has("file") {
		isListed := map[float64]bool{}
		for _, entry := range v.Limit(v.Entries(), population.MaxDecisions) {
			t := e.readTime(entry.WithText("a time of the history", entry.Key))
			if isListed[t] && e.file.Err() == nil {
				entry.Fail("the history has two actions at "+e.model.FormatTime(t), "keep one of them")
			}
			isListed[t], d.History = true, append(d.History,
				population.TimedAction{Time: t, Action: e.findAction(entry)})
		}
		slices.SortFunc(d.History, func(a, b population.TimedAction) int { return cmp.Compare(a.Time, b.Time) })
	} else {
		e.readHistoryFile(ctx, v)
	}
	isLate := func(entry population.TimedAction) bool { return entry.Time >= d.From && entry.Time > 0 }
	if i := slices.IndexFunc(d.History, isLate); i >= 0 {
		e.notef("decisions.history from %s on is not before decisions.from, so it applies only to a calibration",
			e.model.FormatTime(d.History[i].Time))
	}
}

func (e *epidemicSpec) readHistoryFile(ctx context.Context, v yamlfile.Value) {
	options, _ := e.readDatedOptions(v, "")
	table := e.readDatedFile(ctx, dated.ReadHistory, options)
	if table == nil {
		return
	}
	d, actions := e.model.Decisions, csv.NewLabelIndex(e.model.Actions)
	for _, row := range table.Parts[0].Rows {
		action := actions.Find(row.Text)
		if action < 0 {
			e.recordError(&fault.Error{
				File: options.Path, Line: row.Line,
				Cause: "unknown action " + fault.Quote(row.Text), Remedy: fault.Suggest(row.Text, e.model.Actions),
			})
			return
		}
		d.History = append(d.History, population.TimedAction{Time: row.Time, Action: action})
	}
	fmt.Fprintln(e.digest, d.History)
}

// requireDecisions refuses what a table of states cannot hold.
func (e *epidemicSpec) requireDecisions(at yamlfile.Value, what string) {
	if !e.fields["decisions"].Written() {
		at.Fail(what+" needs decisions, as a table of states has no room for it",
			"add a line such as decisions: {every: 7}, and a rule")
	}
}
