package spec

import (
	"fmt"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/population"
)

// readMoveName reads the name of some transitions or events.
func (e *epidemicSpec) readMoveName(v yamlfile.Value) string {
	var names []string
	for _, t := range e.model.Transitions {
		names = append(names, t.Name)
	}
	for _, event := range e.model.Events {
		names = append(names, event.Name)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	name := v.Text()
	if name != "" && len(names) == 0 {
		v.Fail("no transition has the name "+fault.Quote(name),
			"add name: "+name+" to those whose moves are to be counted")
	} else if name != "" && !slices.Contains(names, name) {
		v.FailUnknown("name of a transition", name, names)
	}
	return name
}

func (e *epidemicSpec) readSignals(v yamlfile.Value) {
	for _, entry := range entries(v) {
		e.requireDecisions(entry, "a signal")
		e.checkNewName(entry, entry.Key)
		fields := entry.Fields("count", "observation", "value", "window", "delay", "before")
		signal := population.Signal{Name: entry.Key, Delay: fields["delay"].Or("0").NonNegative()}
		switch findOneKey(entry, fields, "count", "observation", "value") {
		case "count":
			signal.Count = e.readMoveName(fields["count"])
		case "observation":
			var names []string
			for _, o := range e.model.Observations {
				names = append(names, o.Name)
			}
			signal.Observation = readChoice(fields["observation"], names...)
		case "value":
			signal.Value = e.readFormula(fields["value"], ofSignal)
		}
		e.readWindow(&signal, fields["window"], fields["before"])
		d := e.model.Decisions
		if d != nil && d.Every > 0 && (signal.Window+signal.Delay)/d.Every > population.MaxLookBack {
			entry.Fail(fmt.Sprintf("%s looks back past the limit of %d decisions", entry.Key, population.MaxLookBack),
				"shorten its window or its delay")
		}
		e.model.Signals = append(e.model.Signals, signal)
	}
}

func (e *epidemicSpec) readWindow(signal *population.Signal, window, before yamlfile.Value) {
	if window.Written() {
		signal.Window = window.Positive()
	}
	d := e.model.Decisions
	reachesBeforeStart := d != nil && signal.Window+signal.Delay > d.From
	switch {
	case window.Written() && signal.Value != nil:
		window.Fail("a signal with value has no window", "remove window, or read an observation")
	case before.Written() && !window.Written():
		before.Fail("before is the total of one window, and the signal has no window", "add window, or remove before")
	case before.Written():
		signal.Before = e.readFormula(before, ofConstants)
	case e.specHorizon > 0 && signal.Window >= e.specHorizon/2 && reachesBeforeStart:
		window.Fail(
			fmt.Sprintf("the window of %s, %g, is half the horizon or more, and its part before time 0 would be "+
				"extrapolated from the rate at time 0", signal.Name, signal.Window),
			"give before, the total of one window before time 0, such as before: 0, "+
				"or remove window to count from time 0")
	}
}

func (e *epidemicSpec) readMeasures(v yamlfile.Value) {
	kinds := []string{
		string(population.Ever), string(population.Total), string(population.Peak),
		string(population.Final), string(population.Count),
	}
	for _, entry := range entries(v) {
		parts := entry.Entries()
		if entry.Fields(kinds...); len(parts) != 1 {
			entry.Fail(entry.Key+" must have exactly one of "+strings.Join(kinds, ", "),
				"write it as, for example, {max: I}; "+yamlfile.CommaRemedy)
			continue
		}
		measure := population.Measure{Name: entry.Key, Kind: population.Kind(parts[0].Key)}
		if measure.Kind == population.Count {
			measure.Count = e.readMoveName(parts[0])
		} else {
			parts[0].Key = "measure"
			measure.Formula = e.readFormula(parts[0], ofEveryone)
		}
		e.model.Measures = append(e.model.Measures, measure)
	}
	if e.model.Measures != nil && e.horizon() == 0 && e.model.DiscountRate == 0 && e.file.Err() == nil {
		v.Fail("measures are taken over the horizon, or else 1 / discount_rate, and there is neither", "add horizon")
	}
}

func (e *epidemicSpec) readRequirements(v yamlfile.Value) {
	var names []string
	for _, measure := range e.model.Measures {
		names = append(names, measure.Name)
	}
	for _, entry := range entries(v) {
		switch i := slices.Index(names, entry.Key); {
		case i < 0:
			entry.FailUnknown("measure", entry.Key, names)
		case !e.hasRule && !e.model.Simulated(): // a simulated rule may be synthesised
			v.Fail("require chooses among the candidates of a rule, and there is no rule", "add one, or remove require")
		case e.horizon() == 0:
			v.Fail("require limits a measure over the horizon, and there is no horizon", "add one, or remove require")
		default:
			e.model.Measures[i].Limit = new(entry.Real())
		}
	}
}
