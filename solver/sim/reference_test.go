package sim_test

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// The reference solutions in this file share no code with the simulator.

// A reaction is a transition, both as a spec's formula and as a function.
type reaction struct {
	from, to int // indices of compartmentNames
	text     string
	rate     func(x []float64, time float64) float64
}

var compartmentNames = []string{"A", "B", "C", "D"}

// A network is a small model without parameters. Its rates are smooth between its breakpoints.
type network struct {
	initial     []float64
	reactions   []reaction
	horizon     float64
	breakpoints []float64
	reservoir   float64 // people in a further flow, from Y to Z
}

func (n *network) formatSpec(measures string) string {
	var text strings.Builder
	names := compartmentNames[:len(n.initial)]
	fmt.Fprintf(
		&text,
		"population: %.0f\nhorizon: %g\ndiscount_rate: 0\n",
		floats.Sum(n.initial)+n.reservoir,
		n.horizon,
	)
	fmt.Fprintf(&text, "compartments: [%s, Y, Z]\nactions: {none: {x: 0}}\ntransitions:\n", strings.Join(names, ", "))
	for _, r := range n.reactions {
		fmt.Fprintf(&text, "  - {from: %s, to: %s, rate: %q}\n", names[r.from], names[r.to], r.text)
	}
	text.WriteString("  - {from: Y, to: Z, rate: 0.01 * Y}\ncost: B\ndecisions: {every: 7}\n")
	fmt.Fprintf(&text, "measures: {%s}\ninitial: {Y: %.0f", measures, n.reservoir)
	for i, name := range names {
		fmt.Fprintf(&text, ", %s: %.0f", name, n.initial[i])
	}
	return text.String() + "}\n"
}

// forEachStep divides the horizon into steps of at most maxStep that end at the breakpoints.
func (n *network) forEachStep(maxStep float64, visit func(time, step float64)) {
	from := 0.0
	for _, to := range slices.Compact(slices.Sorted(slices.Values(append(n.breakpoints, n.horizon)))) {
		if to <= from || to > n.horizon {
			continue
		}
		count := math.Ceil((to - from) / maxStep)
		for i := range int(count) {
			visit(from+float64(i)*(to-from)/count, (to-from)/count)
		}
		from = to
	}
}

func (r *reaction) apply(x []float64, amount float64) {
	x[r.from] -= amount
	x[r.to] += amount
}

// A masterSolution is the exact distribution at the horizon.
type masterSolution struct {
	states        [][]float64
	probabilities []float64
	integralOfB   float64
	absorbed      float64 // the probability of having entered an absorbing state
}

func (s *masterSolution) computeMean(f func(x []float64) float64) (mean float64) {
	for i, x := range s.states {
		mean += s.probabilities[i] * f(x)
	}
	return mean
}

// solveMaster integrates the master equation by uniformisation, with the rates of each short step
// taken at its middle. Mass that enters a state for which isAbsorbing holds is removed.
func (n *network) solveMaster(maxStep float64, isAbsorbing func(x []float64) bool) *masterSolution {
	const absorbing = -1
	type arc struct{ from, to, reaction int }
	var arcs []arc
	s := &masterSolution{states: [][]float64{n.initial}}
	indices := map[string]int{fmt.Sprint(n.initial): 0}
	for i := 0; i < len(s.states); i++ {
		for k, r := range n.reactions {
			next := slices.Clone(s.states[i])
			if r.apply(next, 1); slices.Min(next) < 0 {
				continue
			}
			j, isKnown := indices[fmt.Sprint(next)]
			if isAbsorbing(next) {
				j = absorbing
			} else if !isKnown {
				j, indices[fmt.Sprint(next)], s.states = len(s.states), len(s.states), append(s.states, next)
			}
			arcs = append(arcs, arc{i, j, k})
		}
	}
	count := len(s.states)
	s.probabilities = make([]float64, count)
	s.probabilities[0] = 1
	rates, exits := make([]float64, len(arcs)), make([]float64, count)
	term, next := make([]float64, count), make([]float64, count)
	n.forEachStep(maxStep, func(time, step float64) {
		clear(exits)
		for k, a := range arcs {
			rates[k] = n.reactions[a.reaction].rate(s.states[a.from], time+step/2)
			exits[a.from] += rates[k]
		}
		// With Λ above every exit rate, p(h) = Σ P(K = k)·pPᵏ and ∫p = Σ P(K > k)·pPᵏ/Λ for K ~ Poisson(Λh).
		bound := slices.Max(exits) + 1
		copy(term, s.probabilities)
		clear(s.probabilities)
		for k, tail := 0.0, 1.0; tail > 1e-11; k++ {
			logFactorial, _ := math.Lgamma(k + 1)
			weight := math.Exp(k*math.Log(bound*step) - bound*step - logFactorial)
			tail -= weight
			floats.AddScaled(s.probabilities, weight, term)
			for i, p := range term {
				s.integralOfB += tail / bound * p * s.states[i][1]
				next[i] = p * (1 - exits[i]/bound)
			}
			for j, a := range arcs {
				if a.to != absorbing {
					next[a.to] += term[a.from] * rates[j] / bound
				}
			}
			term, next = next, term
		}
	})
	s.absorbed = max(0, 1-floats.Sum(s.probabilities))
	return s
}

// An odeSolution has the final state, and for each compartment its peak.
type odeSolution struct {
	final, peaks []float64
	integralOfB  float64
}

// solveODE uses the linearly implicit Euler method, which is L-stable, with Richardson
// extrapolation. It halves a step until the two estimates agree.
func (n *network) solveODE(maxStep float64) odeSolution {
	const tolerance, jacobianStep = 1e-6, 1e-7
	size, scale := len(n.initial)+1, floats.Sum(n.initial) // the last variable is the integral of B
	computeDrift := func(x []float64, time float64) []float64 {
		drift := make([]float64, size)
		for _, r := range n.reactions {
			r.apply(drift, r.rate(x, time))
		}
		drift[size-1] = x[1]
		return drift
	}
	stepEuler := func(x []float64, time, step float64) []float64 {
		drift, system := computeDrift(x, time+step/2), mat.NewDense(size, size, nil)
		for j := range size {
			shifted := slices.Clone(x)
			shifted[j] += jacobianStep * scale
			for i, value := range computeDrift(shifted, time+step/2) {
				system.Set(i, j, -step*(value-drift[i])/(jacobianStep*scale))
			}
			system.Set(j, j, system.At(j, j)+1)
		}
		var change mat.VecDense
		if err := change.SolveVec(system, mat.NewVecDense(size, drift)); err != nil {
			panic(err)
		}
		return floats.AddScaledTo(make([]float64, size), x, step, change.RawVector().Data)
	}
	x := append(slices.Clone(n.initial), 0)
	peaks := slices.Clone(n.initial)
	var advance func(time, step float64)
	advance = func(time, step float64) {
		coarse, fine := stepEuler(x, time, step), stepEuler(stepEuler(x, time, step/2), time+step/2, step/2)
		if floats.Distance(coarse[:size-1], fine[:size-1], math.Inf(1)) > tolerance*scale {
			advance(time, step/2)
			advance(time+step/2, step/2)
			return
		}
		for i := range x {
			x[i] = 2*fine[i] - coarse[i]
		}
		for i := range peaks {
			peaks[i] = max(peaks[i], x[i])
		}
	}
	n.forEachStep(maxStep, advance)
	return odeSolution{x[:size-1], peaks, x[size-1]}
}
