package sim_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"robustmdp/solver/sim"
)

var (
	networkCount = flag.Int("networks", 8, "random networks in each property test")
	runFactor    = flag.Int("runs", 1, "multiple of the usual runs in the tests of accuracy")
)

func drawLogUniform(random *rand.Rand, low, high float64) float64 {
	const digits = 1e4 // so that a spec's text has the exact value
	return math.Round(low*math.Pow(high/low, random.Float64())*digits) / digits
}

// addReaction adds a transition whose rate per person is slow, fast, pulsed, periodic or driven by
// another compartment. scale is a typical number of people.
func (n *network) addReaction(random *rand.Rand, from, to int, scale float64) {
	k, start := drawLogUniform(random, 0.02, 1), drawLogUniform(random, 0.5, n.horizon-1)
	var text string
	var hazard func(x []float64, time float64) float64
	switch random.IntN(6) {
	case 0:
		text, hazard = fmt.Sprint(k), func([]float64, float64) float64 { return k }
	case 1:
		k = drawLogUniform(random, 3, 60)
		text, hazard = fmt.Sprint(k), func([]float64, float64) float64 { return k }
	case 2:
		end := start + drawLogUniform(random, 0.01, 1)
		k = 2 * k / (end - start)
		text, n.breakpoints = fmt.Sprintf(
			"(t >= %v and t < %v ? %v : 0)",
			start,
			end,
			k,
		), append(
			n.breakpoints,
			start,
			end,
		)
		hazard = func(_ []float64, time float64) float64 {
			if time >= start && time < end {
				return k
			}
			return 0
		}
	case 3:
		width := drawLogUniform(random, 0.01, 0.5)
		text = fmt.Sprintf("%v * exp(-((t - %v) / %v)^2)", k/width, start, width)
		hazard = func(_ []float64, time float64) float64 {
			z := (time - start) / width
			return k / width * math.Exp(-z*z)
		}
		for offset := -4.0; offset <= 4; offset += 0.125 {
			n.breakpoints = append(n.breakpoints, start+offset*width)
		}
	case 4:
		period := []float64{0.5, 1, 3.5, 7}[random.IntN(4)] // each divides the time between decisions
		text = fmt.Sprintf("%v * (1 + cos(2 * pi * t / %v))", k, period)
		hazard = func(_ []float64, time float64) float64 { return k * (1 + math.Cos(2*math.Pi*time/period)) }
	default:
		driver := random.IntN(len(n.initial))
		k = 4 * k / scale
		text = fmt.Sprintf("%v * %s", k, compartmentNames[driver])
		hazard = func(x []float64, _ float64) float64 { return k * x[driver] }
	}
	rate := func(x []float64, time float64) float64 { return hazard(x, time) * x[from] }
	n.reactions = append(n.reactions, reaction{from, to, text + " * " + compartmentNames[from], rate})
}

// drawNetwork returns a closed network in which A has competing exits.
func drawNetwork(random *rand.Rand, initial ...float64) *network {
	n := &network{initial: initial, horizon: 14}
	scale := floats.Sum(initial)
	n.addReaction(random, 0, 1, scale)
	n.addReaction(random, 0, 2, scale)
	for range 1 + random.IntN(3) {
		from := 1 + random.IntN(len(initial)-1)
		n.addReaction(random, from, (from+1+random.IntN(len(initial)-1))%len(initial), scale)
	}
	return n
}

func forEachNetwork(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	for seed := range *networkCount {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(uint64(seed), 1))) })
	}
}

func simulateNetwork(t *testing.T, n *network, measures string, runCount int) *fixture {
	t.Helper()
	text := n.formatSpec(measures)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(text)
		}
	})
	f := newFixture(t, loadSpec(t, text), sim.Settings{}, runCount, compartmentNames[:len(n.initial)]...)
	f.advance(n.horizon)
	return f
}

// checkAgainstMaster compares each compartment's mean and variance, the integral of B, and the
// probability that B ever exceeds a level.
func checkAgainstMaster(t *testing.T, n *network, level float64) {
	const maxStep, meanBias, varianceBias, probabilityBias = 0.02, 0.01, 0.05, 0.05
	runCount := 4000 * *runFactor
	f := simulateNetwork(t, n, fmt.Sprintf("over: {ever: B > %v}", level), runCount)
	exact := n.solveMaster(maxStep, func([]float64) bool { return false })
	// A sample says nothing about a value that hardly any of its runs has.
	minVariance := 20 / float64(runCount)
	for i, name := range compartmentNames[:len(n.initial)] {
		mean := exact.computeMean(func(x []float64) float64 { return x[i] })
		variance := exact.computeMean(func(x []float64) float64 { return (x[i] - mean) * (x[i] - mean) })
		values := f.read(name)
		if variance < minVariance {
			if actual := stat.Mean(values, nil); math.Abs(actual-mean) > minVariance {
				t.Errorf("the mean of %s is %g, expected %g", name, actual, mean)
			}
			continue
		}
		checkMean(t, "the mean of "+name, values, mean, meanBias)
		checkMean(t, "the variance of "+name, computeSquaredDeviations(values, mean), variance, varianceBias)
	}
	checkMean(t, "the integral of B", f.Costs(), exact.integralOfB, meanBias)
	p := n.solveMaster(maxStep, func(x []float64) bool { return x[1] > level }).absorbed
	if p*(1-p) > minVariance {
		checkMean(t, fmt.Sprintf("P(B ever > %v)", level), f.Measure(0), p, probabilityBias)
	}
}

func TestTinyPopulationsMatchTheMasterEquation(t *testing.T) {
	forEachNetwork(t, func(t *testing.T, random *rand.Rand) {
		n := drawNetwork(random, float64(3+random.IntN(5)), 1, 0, 0)
		checkAgainstMaster(t, n, float64(1+random.IntN(3)))
	})
}

// A large flow that does not interact with the network forces the simulator to leap.
func TestSmallCompartmentsOfLargePopulationsMatchTheMasterEquation(t *testing.T) {
	forEachNetwork(t, func(t *testing.T, random *rand.Rand) {
		n := drawNetwork(random, float64(3+random.IntN(20)), 1, 0)
		n.reservoir = 1e7
		checkAgainstMaster(t, n, math.Ceil(n.initial[0]*random.Float64()*0.7))
	})
}

func TestHugePopulationsMatchTheDifferentialEquations(t *testing.T) {
	forEachNetwork(t, func(t *testing.T, random *rand.Rand) {
		const runCount, maxStep, relativeBias, absoluteBias = 8, 0.02, 0.005, 2e-4 * 1e9
		n := drawNetwork(random, 9e8, 9e7, 1e7, 0)
		f, exact := simulateNetwork(t, n, "peak: {max: B}", runCount), n.solveODE(maxStep)
		check := func(name string, values []float64, expected, unit float64) {
			t.Helper()
			if actual := stat.Mean(values, nil); math.Abs(actual-expected) > relativeBias*expected+absoluteBias*unit {
				t.Errorf("%s is %.7g, expected %.7g", name, actual, expected)
			}
		}
		for i, name := range compartmentNames {
			check(name, f.read(name), exact.final[i], 1)
		}
		check("the peak of B", f.Measure(0), exact.peaks[1], 1)
		check("the integral of B", f.Costs(), exact.integralOfB, n.horizon)
	})
}
