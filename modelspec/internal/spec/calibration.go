package spec

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/source"
	"robustmdp/solver/calibrate"
	"robustmdp/solver/population"
)

// applyPresent applies the options From and Current, which describe the first decision.
func (e *epidemicSpec) applyPresent(in *source.Input) error {
	if e.opts.From != "" {
		if err := e.applyCalibration(in); err != nil {
			return err
		}
	}
	if e.opts.Current == "" {
		return nil
	}
	current, err := parseCurrent(in.Epidemic, e.opts.Current)
	in.Epidemic.Decisions.Current = current
	in.Origin.Fingerprint += fmt.Sprint(" current ", current)
	return err
}

func (e *epidemicSpec) applyCalibration(in *source.Input) (err error) {
	if e.opts.Weights != "" || e.opts.Start != "" {
		return &fault.Error{
			Option: "From", Cause: "the calibration gives the starting states and the weights of the outcomes",
			Remedy: "leave out the start and the weights",
		}
	}
	if in.Calibration, err = calibrate.Open(e.opts.From); err != nil {
		return err
	}
	sampling := calibrate.Sampling{TrainingCount: e.samples, HeldOutCount: e.test, Seed: uint64(e.seed)}
	if in.Epidemic, err = in.Calibration.Condition(in.Epidemic, sampling); err != nil {
		return err
	}
	in.Files = append(in.Files, calibrate.ListFiles(e.opts.From)...)
	in.Origin.Fingerprint += " from " + in.Calibration.Checksum
	if c := in.Calibration; !c.IsResolved() || c.IsPriorExhausted() {
		e.notef("the calibration in %s is poorly resolved (status %s, smallest ESS %.0f, %.0f effective parameter sets), "+
			"so these results understate the uncertainty", e.opts.From, c.Status, c.FindMinESS(), c.ParameterSetCount)
	}
	return nil
}

// parseCurrent reads ACTION or ACTION:SINCE, where SINCE is a time or a date.
func parseCurrent(m *population.Model, text string) (*population.TimedAction, error) {
	name, since, hasSince := text, "", false
	if colon := strings.LastIndex(text, ":"); colon >= 0 && !slices.Contains(m.Actions, text) {
		name, since, hasSince = text[:colon], text[colon+1:], true
	}
	current := &population.TimedAction{Time: math.Inf(-1), Action: slices.Index(m.Actions, name)}
	refuse := func(cause, remedy string) (*population.TimedAction, error) {
		return nil, &fault.Error{Option: "Current", Cause: cause, Remedy: remedy}
	}
	if current.Action < 0 {
		return refuse("there is no action "+fault.Quote(name), fault.Suggest(name, m.Actions))
	} else if !hasSince {
		return current, nil
	}
	if date, err := time.Parse(time.DateOnly, since); err == nil && m.HasDates() {
		current.Time = m.TimeOf(date)
	} else if current.Time, err = strconv.ParseFloat(since, 64); err != nil || math.IsInf(current.Time, 0) {
		return refuse(fault.Quote(since)+" is not a time",
			"give a number, or a date such as 2020-10-01 if the spec has start_date")
	}
	if !(current.Time <= m.Decisions.From) {
		return refuse(fmt.Sprintf("%s is after the first decision, at %s", since, m.FormatTime(m.Decisions.From)),
			"give the time at which the action came into force")
	}
	return current, nil
}
