package spec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"robustmdp/solver/population"
)

// checkOutcomes refuses outcomes that take too much work however few the states.
func (e *epidemicSpec) checkOutcomes() {
	if e.setupOperations() > maxSpecSetup {
		e.dropUnread()
	}
	if most := max(e.count(false), e.count(true)); most > maxSpecOutcomes {
		e.fields["outcomes"].Fail(fmt.Sprintf("this makes %d outcomes, and the limit is %d", most, maxSpecOutcomes),
			"lower samples and test")
	} else if setup := e.setupOperations(); setup > maxSpecSetup {
		cause := fmt.Sprintf("the parameters and actions of all outcomes take %.0f operations, and the limit is %d",
			setup, maxSpecSetup)
		e.fields["outcomes"].Fail(cause, "use fewer outcomes")
	}
}

func (e *epidemicSpec) checkCellCount() {
	if count := e.model.Groups.Count() * e.model.CellsPerGroup(); count > maxSpecCells {
		cause := fmt.Sprintf("the groups and stages make %d cells, and the limit is %d", count, maxSpecCells)
		e.fields["stages"].Fail(cause, "use fewer stages or groups")
	}
}

func (e *epidemicSpec) setupOperations() float64 {
	shared, total := 0, 0.0
	for _, action := range e.actions {
		shared += action.operations() + len(e.model.Constants)
	}
	for _, sc := range e.scenarios {
		total += float64(e.size(sc, false)+e.size(sc, true)) * float64(shared+sc.set.operations())
	}
	return total
}

// mostStates is how many fit within all the limits.
func (e *epidemicSpec) mostStates(heldOut bool) float64 {
	m, outcomes, operations := &e.model, e.count(false), 0
	if heldOut {
		outcomes += e.count(true)
	}
	for _, p := range e.formulas {
		operations += p.Size()
	}
	pairs := float64(outcomes * len(m.Actions))
	arcsPerPair := float64(len(m.Transitions) + m.CellsPerGroup() - len(m.Compartments) + 1)
	return math.Floor(min(maxSpecStates, maxSpecArcs/pairs/arcsPerPair, maxSpecWork/pairs/float64(operations)))
}

// checkSize refuses a table of all states that is too large, from arithmetic alone.
func (e *epidemicSpec) checkSize() error {
	m, most := &e.model, e.mostStates(e.opts.HeldOut)
	states := population.CountStates(m.Population, m.CellsPerGroup())
	if states <= most {
		return nil
	}
	cause := fmt.Sprintf("%d people in %d compartments make %.10g states, and the limit is %.0f",
		m.Population, len(m.Compartments), states, most)
	if m.Stages != nil {
		cause = strings.Replace(cause, " make ", fmt.Sprintf(", with %d stages in all, make ", m.CellsPerGroup()), 1)
	}
	if most < maxSpecStates {
		cause += " for so many outcomes, actions and transitions"
	}
	remedy := "to simulate it and search for a trigger rule, add these lines to the spec"
	most = e.mostStates(true) // so that the advice holds for every command
	isNextTooLarge := func(people int) bool { return population.CountStates(people+1, m.CellsPerGroup()) > most }
	if largest := sort.Search(maxSpecStates, isNextTooLarge); largest > 0 {
		remedy = fmt.Sprintf("use a population of at most %d or, %s", largest, remedy)
	}
	return e.population.Fault(cause, remedy+":\n\n"+e.linesToSimulate())
}

// linesToSimulate are what the spec lacks for a search of rules. The rule takes later
// actions at higher numbers infected.
func (e *epidemicSpec) linesToSimulate() string {
	const decisions, mostLevels, guessedHorizon = 50, 3, 365
	m, lines := &e.model, []string(nil)
	span := m.MeasuredFor(e.opts.Horizon)
	if math.IsInf(span, 1) {
		span, lines = guessedHorizon, append(lines, fmt.Sprint("horizon: ", guessedHorizon))
	}
	if !e.fields["initial"].Written() {
		lines = append(lines, e.formatExampleStart())
	}
	rough := func(x float64) string {
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 1, 64), 64)
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	if lines = append(lines, "decisions: {every: "+rough(span/decisions)+"}"); e.fields["rule"].Written() {
		return strings.Join(lines, "\n")
	}
	var candidates, thresholds, steps []string
	for _, share := range []float64{1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1} {
		candidates = append(candidates, rough(math.Ceil(share*float64(m.Population))))
	}
	infected := cmp.Or(m.Sum(m.Infected), m.Compartments[1])
	for a := len(m.Actions) - 1; a > max(0, len(m.Actions)-1-mostLevels); a-- {
		name := fmt.Sprint("level", a)
		for m.Defines(name) {
			name += "_"
		}
		thresholds = append(thresholds,
			fmt.Sprintf("    %s: [%s]", name, strings.Join(slices.Compact(slices.Clone(candidates)), ", ")))
		steps = append(steps, fmt.Sprintf("    - {if: %s >= %s, then: %q}", infected, name, m.Actions[a]))
	}
	lines = slices.Concat(lines, []string{"rule:", "  thresholds:"}, thresholds, []string{"  steps:"}, steps)
	return strings.Join(append(lines, fmt.Sprintf("    - {then: %q}", m.Actions[0])), "\n")
}
