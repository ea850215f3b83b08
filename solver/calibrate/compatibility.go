package calibrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/solver/population"
)

// checkModel refuses a model that differs in anything that the posterior depends on, but for the data.
func (c *Calibration) checkModel(m *population.Model) error {
	if err := requireSimulated(m); err != nil {
		return err
	}
	digests, keys := m.ComputeDigests(c.Until), maps.Clone(c.layout.Digests)
	maps.Copy(keys, digests)
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		switch stored := c.layout.Digests[key]; {
		case stored == "":
			changes = append(changes, key+" is new")
		case digests[key] == "":
			changes = append(changes, key+" is gone")
		case stored != digests[key]:
			changes = append(changes, key+" has changed")
		}
	}
	if len(changes) == 0 {
		return nil
	}
	if count := len(changes); count > fault.MaxFaults {
		changes = append(changes[:fault.MaxFaults], fmt.Sprintf("and %d more keys differ", count-fault.MaxFaults))
	}
	return c.newModelError(strings.Join(changes, ", "))
}

func (c *Calibration) newModelError(change string) error {
	return &fault.Error{
		File: c.directory, Cause: "the calibration is of another model: " + change,
		Remedy: "restore the spec and the settings that it was made with, or calibrate from the start",
	}
}

// checkData refuses a model whose rows up to the end of the calibration are not those that it read.
func (c *Calibration) checkData(m *population.Model) error {
	unmatched := maps.Clone(c.Observations)
	for _, o := range truncateData(m, c.Until).Observations {
		delete(unmatched, o.Name)
		if line, change := compareRows(m, o.Data, c.Observations[o.Name].Rows); change != "" {
			return &fault.Error{
				File: o.DataFile, Line: line, Remedy: "calibrate again",
				Cause: fmt.Sprintf("the data has been revised since the calibration: %s %s", o.Name, change),
			}
		}
	}
	if len(unmatched) > 0 {
		return c.newModelError("observations." + slices.Min(slices.Collect(maps.Keys(unmatched))) + " is gone")
	}
	return nil
}

// compareRows describes the first difference between an observation's data and the stored rows.
func compareRows(m *population.Model, data []population.Report, stored []FitRow) (line int, change string) {
	for i := range max(len(data), len(stored)) {
		switch {
		case i == len(data) || i < len(stored) && isBefore(stored[i].Time, data[i].Time):
			return 0, fmt.Sprintf("was %v for %s, and is now a gap", stored[i].Value, formatEnd(m, stored[i].Time))
		case i == len(stored) || isBefore(data[i].Time, stored[i].Time):
			return data[i].Line, fmt.Sprintf("was a gap for %s, and is now %v", formatEnd(m, data[i].Time), data[i].Value)
		case data[i].Value != stored[i].Value:
			return data[i].Line,
				fmt.Sprintf("was %v for %s, and is now %v", stored[i].Value, formatEnd(m, data[i].Time), data[i].Value)
		}
	}
	return 0, ""
}

// checkContinuation returns an error if a problem cannot follow the calibration, and otherwise any
// reason for it to start over.
func (c *Calibration) checkContinuation(m *population.Model, p *problem) (revision, err error) {
	if err := c.checkModel(m); err != nil {
		return nil, err
	}
	if revision := c.checkData(m); revision != nil {
		return revision, nil
	}
	switch {
	case isBefore(p.until, c.Until):
		return nil, &fault.Error{
			File: c.directory, Option: "Until",
			Cause:  fmt.Sprintf("%s is before the calibration's end, %s", formatEnd(m, p.until), formatEnd(m, c.Until)),
			Remedy: "give a later end, or calibrate from the start",
		}
	case !slices.Equal(c.layout.CounterNames, p.layout.CounterNames):
		return &fault.Error{Cause: "the names of the transitions and events have changed"}, nil
	case c.layout.ChoiceCount != p.layout.ChoiceCount:
		return nil, c.newModelError("the number of scenarios or draws has changed")
	}
	return nil, nil
}
