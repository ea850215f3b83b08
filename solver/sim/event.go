package sim

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/formula"
	"robustmdp/internal/rng"
	"robustmdp/solver/population"
)

// An eventPlan is an event, written out for each of its source cells.
type eventPlan struct {
	byShare   bool
	count     probe
	transfers []transfer
}

type transfer struct {
	from, to int // cells, or population.NoCell
	// A count is split in proportion to the people in these cells: the source, or for
	// arrivals the whole group.
	weightCells []int
	share       probe
	counters    []int
}

func (s *Simulator) planEvents() {
	for _, event := range s.Events {
		plan := eventPlan{byShare: event.Share != nil, count: s.compileGlobalProbe(event.Count, 0, nonNegative)}
		for group := range s.Groups.Count() {
			plan.transfers = append(plan.transfers, s.planTransfers(&event, group)...)
		}
		s.events = append(s.events, plan)
	}
}

// planTransfers takes people from every stage of the source to the first stage of the target.
func (s *Simulator) planTransfers(event *population.Event, group int) (transfers []transfer) {
	sources, target := []int{population.NoCell}, population.NoCell
	if event.From != population.NoCell {
		sources = s.system.CellsOf(event.From, group)
	}
	if event.To != population.NoCell {
		target = s.system.CellsOf(event.To, group)[0]
	}
	share := s.compileProbe(event.Share, group, 0, probability)
	for _, source := range sources {
		t := transfer{from: source, to: target, share: share, weightCells: []int{source}}
		if source == population.NoCell {
			t.weightCells = nil
			for compartment := range s.Compartments {
				t.weightCells = append(t.weightCells, s.system.CellsOf(compartment, group)...)
			}
		}
		for counter, set := range s.settings.Arrivals {
			if s.isArrival(set, source, target) {
				t.counters = append(t.counters, counter)
			}
		}
		if slices.Contains(s.CounterNames, event.Name) {
			t.counters = append(t.counters, s.findCounter(event.Name))
		}
		transfers = append(transfers, t)
	}
	return transfers
}

func (b *scheduleBuilder) addEvents() {
	for i, event := range b.Events {
		apply := func(at *stop, k int) { at.events = append(at.events, occurrence{i, k}) }
		if event.Every > 0 {
			b.addPeriodic("an event", event.At, event.Every, 0, apply)
		} else {
			b.add(event.At, func(at *stop) { apply(at, 0) })
		}
	}
}

// applyEvent draws all of an event's transfers from the state before it, and then makes them.
func (e *Ensemble) applyEvent(event occurrence) error {
	s := e.simulator
	plan, runCount := &s.events[event.index], e.Len()
	e.transferCounts = resize(e.transferCounts, len(plan.transfers)*runCount)
	draw := e.splitCount
	if plan.byShare {
		draw = e.drawShares
	}
	if err := draw(plan, event); err != nil {
		return err
	}
	for i := range plan.transfers {
		t, counts := &plan.transfers[i], e.getTransferCounts(i)
		if t.from != population.NoCell {
			floats.Sub(e.Cells(t.from), counts)
		}
		if t.to != population.NoCell {
			floats.Add(e.Cells(t.to), counts)
		}
		for _, counter := range t.counters {
			floats.Add(e.getCounterRow(counter), counts)
		}
	}
	e.main.Stale |= formula.WithState
	return nil
}

func (e *Ensemble) getTransferCounts(index int) []float64 {
	return e.transferCounts[index*e.Len():][:e.Len()]
}

// drawShares moves each person independently, so a transfer is binomial.
func (e *Ensemble) drawShares(plan *eventPlan, event occurrence) error {
	for i := range plan.transfers {
		t, counts, salt := &plan.transfers[i], e.getTransferCounts(i), event.makeSalt(eventStream, i)
		if err := e.evaluateChecked(&t.share, e.main.time, counts); err != nil {
			return err
		}
		for run, people := range e.Cells(t.from) {
			counts[run] = rng.BinomialQuantile(people, counts[run], drawUniform(e.main.Keys[run], salt))
		}
	}
	return nil
}

// splitCount divides a total by systematic sampling: with quotas q and one uniform u, the
// first i transfers take ⌊u + q₁ + … + qᵢ⌋ people together. Each is then within 1 of its
// quota, and right on average, as is a total that is not a whole number.
func (e *Ensemble) splitCount(plan *eventPlan, event occurrence) error {
	totals, weightSums := e.getScratch(0), e.getScratch(1)
	if err := e.evaluateChecked(&plan.count, e.main.time, totals); err != nil {
		return err
	}
	clear(weightSums)
	for i := range plan.transfers {
		weights := e.getTransferCounts(i)
		clear(weights)
		for _, cell := range plan.transfers[i].weightCells {
			floats.Add(weights, e.Cells(cell))
		}
		floats.Add(weightSums, weights)
	}
	hasSource, salt := plan.transfers[0].from != population.NoCell, event.makeSalt(eventStream, 0)
	for run, total := range totals {
		weightSum := weightSums[run]
		if hasSource {
			total = min(total, weightSum)
		}
		offset, cumulativeWeight, taken := drawUniform(e.main.Keys[run], salt), 0.0, 0.0
		for i := range plan.transfers {
			count := &e.transferCounts[i*len(totals)+run]
			weight := *count
			cumulativeWeight += weight
			share := cumulativeWeight / weightSum
			if weightSum == 0 { // arrivals in an empty population
				share = float64(i+1) / float64(len(plan.transfers))
			}
			whole, fraction := math.Modf(total * share)
			*count = whole + math.Floor(fraction+offset) - taken
			if hasSource {
				*count = min(*count, weight)
			}
			taken += *count
		}
	}
	return nil
}
