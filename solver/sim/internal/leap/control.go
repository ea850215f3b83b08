package leap

import (
	"math"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// A leap's length depends on the state at its start alone. To reject a leap after seeing its
// draws would bias them.
const (
	// The midpoint rule may differ from the fourth-order mean by errorShare of a compartment plus
	// errorPeople. The fourth-order error is then about 2e-4 for each e-fold of growth or decay.
	errorShare, errorPeople = 0.015, 0.02
	// One group's cell may differ by cellErrorShare of it plus cellErrorPeople.
	cellErrorShare, cellErrorPeople = 0.04, 2

	maxLeapPhase = 0.5 // radians, or e-folds, of a formula of time
	minLeapCount = 32  // of a run
	// roundingSlack keeps a quotient that is whole but for rounding from rising to the next.
	roundingSlack = 1e-9

	// A run draws single events if a leap would have no more than maxSingleEvents, or
	// maxSmallEvents in a population up to smallPopulation. That is all its leaps.
	maxSingleEvents, maxSmallEvents, smallPopulation = 5, 1000, 300
	// It then draws eventsPerChoice times as many, and the rest of the interval's, before it chooses
	// again. An interval can exceed that budget by maxExtraEvents.
	eventsPerChoice, maxExtraEvents = 6, 64
)

// A proposal is a leap before its error is known.
type proposal struct {
	start              point
	startTime          ref
	bases, rates       []ref
	drift              []ref // by cell
	length             ref   // 0 unless isTried
	isRunning, isTried ref
	hazards            []hazardClass
	assignments        []formula.Assignment
}

func (b *builder) proposeLeap() *proposal {
	p := &proposal{startTime: b.getTimeAfter(b.elapsed)}
	p.start = b.newPoint(b.cells, p.startTime, nil, nil)
	p.bases = b.evaluateBases(p.start)
	p.rates = b.toRates(p.bases, p.start)
	p.drift = b.applyMoves(nil, p.rates)
	p.hazards = b.listHazardClasses(p.start)

	frequency := b.atLeast(p.start(b.getTimeFrequency(maxLeapPhase, minLeapCount)), b.Constant(minLeapCount/b.Length))
	frequency = b.atLeast(b.errorFrequency, b.atLeast(b.divide(b.one, b.length), frequency))
	for _, class := range p.hazards {
		people, arrivals := b.sum(gather(b.cells, class.cells)...), b.sum(gather(p.drift, class.cells)...)
		activity := b.Sum([]float64{occupiedWeight, math.Sqrt(occupiedWeight)}, []ref{people, arrivals})
		if class.mayDefer {
			idle := b.capAt(activity, b.Constant(maxIdleStays/b.Length))
			activity = b.Sum([]float64{occupiedWeight, arrivalWeight, 1}, []ref{people, arrivals, idle})
		}
		frequency = b.atLeast(b.divide(b.capAt(class.hazard, activity), class.maxStepHazard), frequency)
	}
	frequency = b.refineNearSwitches(p, frequency)
	remaining := b.capAt(p.start(b.getTimeToSwitch()), b.subtract(b.length, b.elapsed))
	stepCount := b.Apply(formula.Ceil, b.scale(1-roundingSlack, b.multiply(remaining, frequency)))
	length := b.capAt(b.divide(remaining, stepCount), b.subtract(b.until, b.elapsed))

	maxEvents := float64(maxSingleEvents)
	if b.System.Population <= smallPopulation {
		maxEvents = maxSmallEvents
	}
	total := b.sum(p.rates...)
	p.isRunning = b.multiply(b.less(b.elapsed, b.until), b.atMost(b.eventBudget, b.zero))
	p.isTried = b.Apply(formula.And, p.isRunning, b.less(b.scale(maxEvents, frequency), total))
	p.length = b.choose(p.isTried, length, b.zero)
	granted := eventsPerChoice*maxEvents + maxExtraEvents
	budget := b.Sum([]float64{1, granted, -granted}, []ref{b.eventBudget, p.isRunning, p.isTried})
	checked := b.choose(p.isRunning, total, b.zero)
	p.assignments = []formula.Assignment{assign(b.totalRate, checked), assign(b.eventBudget, budget)}
	return p
}

// getErrorRatio compares the error of a leap, given as a rate for each cell, with the tolerance.
func (b *builder) getErrorRatio(errorRates []ref, length ref) ref {
	ratio, excess := b.zero, b.zero
	for compartment := range b.System.Compartments {
		cells := b.System.CellsOf(compartment, population.NoGroup)
		if !slices.ContainsFunc(cells, b.hasOwnError) {
			continue
		}
		sizes := tabulate(len(cells), func(i int) ref { return b.abs(errorRates[cells[i]]) })
		allowed := b.affine(errorShare, b.sum(gather(b.cells, cells)...), errorPeople)
		ratio = b.Apply(formula.Max, b.divide(b.sum(sizes...), allowed), ratio)
		for i := 0; len(cells) > 1 && i < len(cells); i++ {
			if !slices.ContainsFunc(b.inflows[cells[i]], b.isNonlinear) {
				continue // its hazard alone bounds its error
			}
			excess = b.atLeast(b.add(b.multiply(length, sizes[i]), b.scale(-cellErrorShare, b.cells[cells[i]])), excess)
		}
	}
	const rejectedRatio, maxRatio = 2, 100
	ratio = b.capAt(b.multiply(length, ratio), b.Constant(maxRatio))
	return b.atLeast(b.scale(rejectedRatio, b.less(b.Constant(cellErrorPeople), excess)), ratio)
}

func (b *builder) isNonlinear(move int) bool { return !b.flows[move].isLinear }

// hasOwnError is false for a cell that only collects linear flows, whose error is their sources'.
func (b *builder) hasOwnError(cell int) bool {
	return len(b.outflows[cell]) > 0 || slices.ContainsFunc(b.inflows[cell], b.isNonlinear)
}

// adaptFrequency aims at an error ratio r of about ¾. The error grows with the cube of the step, and
// (0.3 + 2.7r)/(1 + 2r) + 0.1r is a little above the cube root of r, at a fraction of its cost.
func (b *builder) adaptFrequency(p *proposal, ratio ref) formula.Assignment {
	shrinkage := b.add(b.divide(b.affine(2.7, ratio, 0.3), b.affine(2, ratio, 1)), b.scale(0.1, ratio))
	frequency := b.divide(shrinkage, p.length)
	// A step that something else has cut short says nothing against a longer one.
	frequency = b.choose(b.less(b.one, shrinkage), frequency, b.capAt(frequency, b.errorFrequency))
	// Single events give no estimate, so an old one must expire, or the run would never leap again.
	const expiry = 1.0 / 8
	untried := b.choose(p.isRunning, b.scale(expiry, b.errorFrequency), b.errorFrequency)
	return assign(b.errorFrequency, b.choose(p.isTried, frequency, untried))
}
