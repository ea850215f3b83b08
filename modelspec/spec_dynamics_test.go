package modelspec_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/internal/formula"
	"robustmdp/internal/rng"
	"robustmdp/modelspec"
	"robustmdp/solver/population"
	"robustmdp/solver/sim"
)

// simulatedHeader has the keys that these tests' specs share.
const simulatedHeader = "kind: compartments\ndiscount_rate: 0\nactions: {none: {}}\ncost: 0\ndecisions: {every: 1000}\n"

func loadPopulation(t *testing.T, text string, beside ...string) *population.Model {
	t.Helper()
	in, err := trySpec(t, text, modelspec.Options{}, beside...)
	if err != nil {
		t.Fatal(err)
	}
	return in.Epidemic
}

func parseFormula(t *testing.T, text string) *formula.Formula {
	t.Helper()
	f, err := formula.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// sampleAtHorizon gives, for each formula, its value in each of runCount runs of the first outcome.
func sampleAtHorizon(t *testing.T, m *population.Model, runCount int, texts ...string) (samples [][]float64) {
	t.Helper()
	var settings sim.Settings
	for _, text := range texts {
		settings.Readouts = append(settings.Readouts, parseFormula(t, text))
	}
	simulator, err := sim.NewSimulator(t.Context(), m, settings)
	if err != nil {
		t.Fatal(err)
	}
	runs, ensemble := make([]sim.Run, runCount), simulator.NewEnsemble()
	for i := range runs {
		runs[i] = sim.Run{Outcome: &m.Outcomes[0], Key: rng.Key(7, uint64(i))}
	}
	if err := ensemble.Reset(runs); err != nil {
		t.Fatal(err)
	}
	if err := ensemble.AdvanceTo(t.Context(), m.Horizon); err != nil {
		t.Fatal(err)
	}
	for i := range texts {
		samples = append(samples, make([]float64, runCount))
		ensemble.ReadValues(i, samples[i])
	}
	return samples
}

func checkNear(t *testing.T, name string, actual, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= tolerance) {
		t.Errorf("%s is %.8g, expected %.8g ± %.3g", name, actual, expected, tolerance)
	}
}

// evaluateAt compiles a formula in a group, and evaluates it at a time with the first outcome's initial cells.
func evaluateAt(t *testing.T, m *population.Model, text string, group, action int, time float64) float64 {
	t.Helper()
	system, err := m.NewSystem(population.SystemOptions{})
	if err != nil {
		t.Fatal(err)
	}
	ref := system.Compile(parseFormula(t, text), group)
	machine := system.Program.NewMachine(0)
	machine.Scalars[system.Time] = time
	for cell, people := range system.InitialCells(&m.Outcomes[0]) {
		machine.Scalars[system.Cells[cell]] = people
	}
	for _, input := range system.Inputs {
		machine.Scalars[input.Ref] = input.Value(&m.Outcomes[0], action)
	}
	for _, step := range system.Steps {
		machine.Scalars[step.Ref] = step.At(time)
	}
	machine.RunAll(system.Program.Routine(ref))
	return machine.Scalars[ref]
}

// The stay T has E[T] = ∫ P(T > t) dt and E[T²] = ∫ 2t·P(T > t) dt, which are totals of E/N.
func TestErlangStayHasItsMeanVarianceAndShares(t *testing.T) {
	for _, shape := range []float64{1, 3, 8} {
		m := loadPopulation(t, simulatedHeader+fmt.Sprintf(`population: 100000000
horizon: 80
compartments: [E, A, B, Clock1, Clock2]
stages: {E: %g}
expressions: {leaving: E / 4}
transitions:
  - {from: E, to: A, rate: 0.3 * leaving}
  - {from: E, to: B, rate: "t >= 0 ? 0.7 * E / 4 : 0"}
  - {to: Clock1, rate: E}
  - {to: Clock2, rate: 2 * t * E}
initial: {E: N}
`, shape))
		samples := sampleAtHorizon(t, m, 8, "Clock1 / 1e8", "Clock2 / 1e8", "A / (A + B)")
		mean, secondMoment := stat.Mean(samples[0], nil), stat.Mean(samples[1], nil)
		checkNear(t, "the mean", mean, 4, 0.02)
		checkNear(t, "the variance", secondMoment-mean*mean, 16/shape, 0.02*16/shape)
		checkNear(t, "the share of the first exit", stat.Mean(samples[2], nil), 0.3, 0.001)
	}
}

// One person's discounted stay is (1 − E[e^(−δT)])/δ, and E[e^(−δT)] = (nh/(nh + δ))ⁿ.
func TestExactErlangStayHasItsLaplaceTransform(t *testing.T) {
	const text = `kind: compartments
population: 3
discount_rate: 0.2
compartments: [E, R]
stages: {E: 3}
expressions: {waiting: E}
actions: {none: {}}
transitions: [{from: E, to: R, rate: waiting / 2}]
cost: waiting
initial: {E: N}
`
	const stageCount = 3
	for start, people := range map[string]float64{"": 3, "E=2,R=1": 2} {
		in := mustSpec(t, text, modelspec.Options{Start: start})
		costs, _ := bestCosts(t, in.Model)
		state := slices.Index(in.Model.Initial, 1)
		checkNear(t, "the cost", costs[state], people*(1-math.Pow(1.5/1.7, stageCount))/0.2, 1e-6)
		checkNear(t, "the total of E", in.Epidemic.People([]int{0})[state], people, 0)
	}
}

func TestExactRateOutOfAnEmptyCompartmentMayBeZeroOverZero(t *testing.T) {
	const text = `kind: compartments
population: 3
discount_rate: 0.1
compartments: [A, B, R]
actions: {none: {}}
transitions: [{from: A, to: R, rate: A * A / (A + B)}, {from: B, to: R, rate: B * B / (A + B)}]
cost: A + B
`
	guarded := strings.ReplaceAll(text, "(A + B)}", "(A + B + (A + B == 0))}")
	if !sameModel(mustSpec(t, text, modelspec.Options{}).Model, mustSpec(t, guarded, modelspec.Options{}).Model) {
		t.Error("the model differs from the one whose divisions are guarded")
	}
}

func TestOpenPopulationHasItsPoissonLaw(t *testing.T) {
	const runCount = 20000
	for _, mean := range []float64{3, 5000} {
		m := loadPopulation(t, simulatedHeader+fmt.Sprintf(`population: 0
horizon: 30
compartments: [X]
transitions: [{to: X, rate: %g / 2}, {from: X, rate: N / 2}]
initial: {X: 0}
`, mean))
		sample, law := sampleAtHorizon(t, m, runCount, "N")[0], distuv.Poisson{Lambda: mean}
		slices.Sort(sample)
		for _, z := range []float64{-1, 0, 1, 2} {
			count := math.Floor(mean + z*math.Sqrt(mean))
			actual := stat.CDF(count, stat.Empirical, sample, nil)
			checkNear(t, fmt.Sprint("P(N ≤ ", count, ")"), actual, law.CDF(count), 2/math.Sqrt(runCount))
		}
	}
}

func TestMovesBetweenGroupsMatchTheFlatModel(t *testing.T) {
	const groups = "age,vaccine,population,protection\ny,none,6e6,0\nold,none,3e6,0\ny,dosed,0,0.5\nold,dosed,0,0.8\n"
	grouped := loadPopulation(t, simulatedHeader+`horizon: 40
compartments: [S, I, R]
groups: {table: groups.csv, axes: [age, vaccine], contacts: {home: {rows: [[3, 1], [2, 2]], axis: age}}}
stages: {I: 2}
transitions:
  - {from: S, to: I, rate: 0.1 * (1 - protection) * S * contacts.home(I / size)}
  - {from: I, to: R, rate: I / 5}
  - {from: S, to: S, rate: 0.03 * S, where: {age: old}, move: {vaccine: [none, dosed]}}
  - {from: I, to: I, rate: 0.1 * I, where: {age: old}, move: {vaccine: [none, dosed]}}
initial: {S: N - 90000, I: 90000}
`, "groups.csv", groups)
	flat := loadPopulation(t, simulatedHeader+`horizon: 40
population: 9e6
compartments: [Sy, Iy1, Iy2, Ry, So, Io1, Io2, Ro, Sv, Iv1, Iv2, Rv]
expressions: {y: (Iy1 + Iy2) / 6e6, o: (Io1 + Io2 + Iv1 + Iv2) / 3e6}
transitions:
  - {from: Sy, to: Iy1, rate: 0.1 * Sy * (3 * y + o)}
  - {from: So, to: Io1, rate: 0.1 * So * (2 * y + 2 * o)}
  - {from: Sv, to: Iv1, rate: 0.02 * Sv * (2 * y + 2 * o)}
  - {from: Iy1, to: Iy2, rate: 0.4 * Iy1}
  - {from: Io1, to: Io2, rate: 0.4 * Io1}
  - {from: Iv1, to: Iv2, rate: 0.4 * Iv1}
  - {from: Iy2, to: Ry, rate: 0.4 * Iy2}
  - {from: Io2, to: Ro, rate: 0.4 * Io2}
  - {from: Iv2, to: Rv, rate: 0.4 * Iv2}
  - {from: So, to: Sv, rate: 0.03 * So}
  - {from: Io1, to: Iv1, rate: 0.1 * Io1}
  - {from: Io2, to: Iv2, rate: 0.1 * Io2}
initial: {Sy: 5940000, Iy1: 60000, So: 2970000, Io1: 30000}
`)
	names := []string{"R.y", `R["old", "none"]`, "R.dosed", "size.dosed", "I"}
	actual := sampleAtHorizon(t, grouped, 64, names...)
	expected := sampleAtHorizon(t, flat, 64, "Ry", "Ro", "Rv", "Sv + Iv1 + Iv2 + Rv", "y * 6e6 + o * 3e6")
	for i, name := range names {
		mean := stat.Mean(expected[i], nil)
		checkNear(t, name, stat.Mean(actual[i], nil), mean, 0.005*mean)
	}
}

func TestContactMatricesGoByTheirLabels(t *testing.T) {
	const finalSize = 7251372 // from the final-size equation
	for _, name := range []string{"contacts-columns", "age-bands"} {
		in, err := modelspec.Load(t.Context(), "../testdata/cases/"+name+".yaml", modelspec.Options{})
		if err != nil {
			t.Fatal(err)
		}
		checkNear(t, name, stat.Mean(sampleAtHorizon(t, in.Epidemic, 32, "R")[0], nil), finalSize, 15000)
	}
	for name, key := range map[string]string{"contacts-transposed": "contact_rows", "cumulative": "before"} {
		_, err := modelspec.Load(t.Context(), "../testdata/cases/"+name+".yaml", modelspec.Options{})
		if err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s gives %v, expected an error that names %s", name, err, key)
		}
	}
}

// The program and the load must grow with the entries of the matrix, and not with the groups squared.
func TestProgramGrowsLinearlyWithTheGroups(t *testing.T) {
	countOperations := func(districtCount int) float64 {
		groups, matrix := "district,age,population\n", ""
		for district := range districtCount {
			for age := range 5 {
				groups += fmt.Sprintf("d%d,a%d,%d\n", district, age, 1000+district+age)
			}
			row := slices.Repeat([]string{"0"}, districtCount)
			row[district], row[(district+1)%districtCount] = "4", "1"
			matrix += strings.Join(row, ",") + "\n"
		}
		m := loadPopulation(t, simulatedHeader+`horizon: 10
compartments: [S, I]
groups: {table: groups.csv, axes: [district, age], contact_rows: participant, contacts: {file: m.csv, axis: district}}
transitions: [{from: S, to: I, rate: S * (contacts(I / size) + sum(I / size) / N + I.all / N + I.a1 / N)}]
initial: {S: N - 9, I: 9}
`, "groups.csv", groups, "m.csv", matrix)
		system, err := m.NewSystem(population.SystemOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return float64(system.Program.Len() / m.Groups.Count())
	}
	if small, large := countOperations(2), countOperations(200); large > 1.5*small {
		t.Errorf("a group takes %g operations among 1000, and %g among 10", large, small)
	}
}
