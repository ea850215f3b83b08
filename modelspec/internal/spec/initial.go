package spec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/internal/round"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
)

// wholeTolerance allows for rounding in a count such as 0.07 * N.
const wholeTolerance = 1e-6

// A start is what a spec says under initial.
type start struct {
	at       yamlfile.Value
	written  []initialCount
	counts   []initialCount            // see splitCountsByGroup
	isOption bool                      // it is the option's, where the last compartment is implied
	latest   atomic.Pointer[placement] // reused while the counts are the same, so that outcomes share it
}

// An initialCount is the people in a compartment, in some groups together or in all for nil.
type initialCount struct {
	at          yamlfile.Value
	formula     *formula.Formula
	compartment int
	groups      []int
}

// A placement is the people by group and compartment, for some values of the counts.
type placement struct {
	counts, people []float64
	unplaced       float64 // the people that no count includes
}

// readStart reads initial or, instead, the option that says where to start.
func (e *epidemicSpec) readStart() {
	v, simulated := e.fields["initial"], e.model.Simulated()
	switch {
	case simulated && e.opts.Initial != "":
		e.fields["decisions"].Fail("a spec with decisions has no table of states to give a distribution over",
			"say where to start under initial, which may use uncertain parameters")
	case simulated && e.opts.Start != "":
		counts := "{" + strings.ReplaceAll(e.opts.Start, "=", ": ") + "}"
		e.start = e.readCounts(e.file.Root.Setting("Start", "the start", counts))
		e.start.isOption = true
	case v.Present():
		e.start = e.readCounts(v)
	case simulated:
		e.fields["decisions"].Fail("a spec with decisions needs initial", "add it, as in "+e.formatExampleStart())
	}
	if !simulated && (e.opts.Start != "" || e.opts.Initial != "") {
		e.start = nil
	}
}

// formatExampleStart gives an initial with one case.
func (e *epidemicSpec) formatExampleStart() string {
	names := append(slices.Clip(e.model.Compartments), "S", "I")
	return fmt.Sprintf("initial: {%q: N - 1, %q: 1}", names[0], names[1])
}

func (e *epidemicSpec) readCounts(v yamlfile.Value) *start {
	s := &start{at: v}
	add := func(at yamlfile.Value, compartment int, groups []int) {
		f := at.Formula()
		if compartment < 0 || f == nil {
			return
		}
		for _, name := range f.Names {
			if !e.model.Simulated() && name != population.PopulationName { // all outcomes share one start
				known := []string{population.PopulationName}
				at.Fail(fmt.Sprintf("unknown name %q in %.60q", name, f.Text), fault.Suggest(name, known))
			}
		}
		s.written, e.locations[f] = append(s.written, initialCount{at, f, compartment, groups}), at
	}
	parts, isByGroup := e.readByGroup(v)
	for _, part := range parts {
		for _, entry := range part.Entries() {
			add(entry, e.findCompartment(entry, entry.Key), e.model.Groups.Select(part.Key))
		}
	}
	if isByGroup {
		return s
	}
	for _, entry := range v.Entries() {
		parts, isByGroup := e.readByGroup(entry)
		for _, part := range parts {
			add(part, e.findCompartment(entry, entry.Key), e.model.Groups.Select(part.Key))
		}
		if !isByGroup {
			add(entry, e.findCompartment(entry, entry.Key), nil)
		}
	}
	return s
}

// splitCountsByGroup replaces a count that reads a name that differs by group with one count for each group.
func (e *epidemicSpec) splitCountsByGroup(setup *population.Model) {
	var counts []initialCount
	for _, c := range e.start.written {
		if !readsGroupName(setup, c.formula, c.groups) {
			counts = append(counts, c)
			continue
		}
		groups := setup.Groups.Expand(c.groups)
		for i := range groups {
			counts = append(counts, initialCount{c.at, c.formula, c.compartment, groups[i : i+1]})
		}
	}
	e.start.counts = counts
}

// placePeople gives the people by group and compartment, from the values of the parameters.
func (e *epidemicSpec) placePeople(values *setupValues) ([]float64, error) {
	p := &placement{counts: make([]float64, len(e.start.counts))}
	for i, c := range e.start.counts {
		x := values.evaluate(c.formula, c.groups)
		whole := math.Round(x)
		if !(whole >= 0 && whole <= math.MaxFloat64 && (e.model.Simulated() || math.Abs(x-whole) <= wholeTolerance)) {
			return nil, c.at.Fault(fmt.Sprintf("%s starts with %g people", c.at.Key, x),
				"give a whole number of 0 or more, such as 1, N - 1 or floor(N / 10)")
		}
		p.counts[i] = x
	}
	if latest := e.start.latest.Load(); latest != nil && slices.Equal(latest.counts, p.counts) {
		return latest.people, nil
	}
	n, last := float64(e.model.Population), len(e.model.Compartments)-1
	if math.Abs(floats.Sum(p.counts)-n) >= 0.5 {
		p.unplaced = n
		for _, x := range p.counts {
			p.unplaced -= math.Round(x)
		}
	}
	isLastGiven := slices.ContainsFunc(e.start.counts, func(c initialCount) bool { return c.compartment == last })
	if p.unplaced < 0 || p.unplaced > 0 && isLastGiven {
		cause := fmt.Sprintf("initial has %.12g people, but the population is %.12g", n-p.unplaced, n)
		return nil, e.start.at.Fault(cause, "make them agree; a count may be a formula, as in {S: N - 1, I: 1}")
	}
	p.people = make([]float64, len(e.shares)*len(e.model.Compartments))
	place := e.placeByShares
	if e.model.Groups.Sizes != nil {
		place = e.placeInTable
	}
	if err := place(p, values.model.Groups.Sizes); err != nil {
		return nil, err
	}
	e.start.latest.Store(p)
	return p.people, nil
}

// placeByShares rounds each count, and splits a total by the shares. The largest cell absorbs the rounding.
func (e *epidemicSpec) placeByShares(p *placement, sizes []float64) error {
	n, stride, hasTotal := float64(e.model.Population), len(e.model.Compartments), false
	for i, c := range e.start.counts {
		if c.groups != nil {
			p.people[c.groups[0]*stride+c.compartment] = math.Round(p.counts[i])
			continue
		}
		for group, part := range apportion(math.Round(p.counts[i]), e.shares) {
			p.people[group*stride+c.compartment], hasTotal = part, true
		}
	}
	if p.unplaced == 0 {
		p.people[floats.MaxIdx(p.people)] += n - floats.Sum(p.people)
	} else {
		vacancies := make([]float64, len(sizes))
		for group, size := range sizes {
			vacancies[group] = max(0, size-floats.Sum(p.people[group*stride:][:stride]))
		}
		mdp.Rescale(vacancies)
		for group, part := range apportion(p.unplaced, vacancies) {
			p.people[(group+1)*stride-1] = part
		}
	}
	for group, size := range sizes {
		placed := floats.Sum(p.people[group*stride:][:stride])
		if !hasTotal && len(sizes) > 1 && math.Abs(placed-size) > float64(len(p.people))+mdp.SumSlack*n {
			return e.newSizeError(group, placed, size)
		}
	}
	return nil
}

func (e *epidemicSpec) newSizeError(group int, placed, size float64) error {
	cause := fmt.Sprintf("initial has %.12g people in the group %s, but its share is %.12g",
		placed, e.model.Groups.Names[group], size)
	return e.start.at.Fault(cause, "make them agree; a count may use size, as in {S: size - 1, I: 1}")
}

// placeInTable keeps every group at its size. Each count is split in proportion to the people not
// yet placed, those of fewer groups first, and the largest compartment takes what is left.
func (e *epidemicSpec) placeInTable(p *placement, sizes []float64) error {
	counts, stride := e.start.counts, len(e.model.Compartments)
	totals, order := make([]float64, stride), make([]int, len(counts))
	for i, c := range counts {
		totals[c.compartment], order[i] = totals[c.compartment]+p.counts[i], i
	}
	remainder := stride - 1
	if p.unplaced == 0 {
		remainder = floats.MaxIdx(totals)
	}
	listGroups := func(i int) []int { return e.model.Groups.Expand(counts[i].groups) }
	rank := func(i int) int {
		if counts[i].compartment == remainder {
			return len(sizes) + 1
		}
		return len(listGroups(i))
	}
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(rank(i)-rank(j), counts[i].compartment-counts[j].compartment)
	})
	vacancies := slices.Clone(sizes)
	for _, i := range order {
		groups, c := listGroups(i), counts[i]
		weights := make([]float64, len(groups))
		for k, group := range groups {
			weights[k] = vacancies[group]
		}
		available := mdp.Rescale(weights)
		excess, rounding := p.counts[i]-available, float64(stride*len(groups))
		if excess > rounding || c.compartment == remainder && -excess > rounding {
			cause := fmt.Sprintf("initial puts %.12g people in %s, but only %.12g are left in its groups, such as %s",
				p.counts[i], e.model.Compartments[c.compartment], available, e.model.Groups.Names[groups[0]])
			return c.at.Fault(cause, "make each group's counts add up to its population; a count may use size")
		}
		if c.compartment == remainder || available == 0 {
			continue
		}
		for k, part := range apportion(min(available, math.Round(p.counts[i])), weights) {
			p.people[groups[k]*stride+c.compartment] = part
			vacancies[groups[k]] -= part
		}
	}
	for group, vacancy := range vacancies {
		p.people[group*stride+remainder] = vacancy
	}
	return nil
}

func (e *epidemicSpec) noteUnplaced() {
	if e.start == nil || e.start.isOption {
		return
	}
	if p := e.start.latest.Load(); p.unplaced > 0 {
		e.notef("initial leaves %.12g of the %d people unplaced, so they start in %s",
			p.unplaced, e.model.Population, e.model.Compartments[len(e.model.Compartments)-1])
	}
}

// apportion splits a whole number by the method of largest remainders.
func apportion(total float64, shares []float64) []float64 {
	parts, shortfalls, order := make([]float64, len(shares)), make([]float64, len(shares)), make([]int, len(shares))
	for i, share := range shares {
		parts[i], order[i] = math.Floor(total*share), i
		shortfalls[i] = round.Decimals(parts[i]-total*share, 9) // a tie goes to the first, whatever the rounding
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(shortfalls[i], shortfalls[j]), i-j) })
	for _, i := range order[:min(len(order), max(0, int(total-floats.Sum(parts))))] {
		parts[i]++
	}
	return parts
}

// findStartingCounts gives the one state that an exact model starts in, by compartment, or nil.
// The option is checked later, against the states.
func (e *epidemicSpec) findStartingCounts() []float64 {
	m := &e.model
	if e.start != nil {
		return m.Outcomes[0].Initial
	}
	cells, counts, err := m.ParseCounts(e.opts.Start)
	if err != nil {
		return nil
	}
	people := make([]float64, len(m.Compartments))
	for compartment := range people {
		if i := slices.Index(cells, m.CellsOf(compartment, population.NoGroup)[0]); i >= 0 {
			people[compartment] = float64(counts[i])
		}
	}
	if people[len(people)-1] += float64(m.Population) - floats.Sum(people); floats.Min(people) < 0 {
		return nil
	}
	return people
}
