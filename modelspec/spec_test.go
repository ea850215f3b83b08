package modelspec_test

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"robustmdp/datasets"
	"robustmdp/internal/mdptest"
	"robustmdp/modelspec"
	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
)

// decay has a closed form: each of N people falls ill at rate a and recovers at rate b.
const decay = `kind: compartments
population: 3
discount_rate: 0.1
compartments: [S, I, R]
parameters: {a: 0.5, b: 2}
actions:
  open: {exposure: 1, price: 0}
  close: {exposure: 0.2, price: 5}
transitions:
  - {from: S, to: I, rate: a * exposure * S}
  - {from: I, to: R, rate: b * I}
cost: price + 2 * I
initial: {S: N}
`

const uncertainSIR = `kind: sir
population: 6
discount_rate: 0.1
parameters:
  encounter_rate: {uniform: [0.6, 1.8]}
  recovery_rate: {gamma: {shape: 9, rate: 15}}
  vaccination_rate: 0.2
  waning_rate: 0.3
  infection_cost: 2
  lockdown_cost: 1.001
outcomes: {samples: 5, test: 7, seed: 1}
risk: {lambda: 0.25, alpha: 0.8}
initial: {S: 5, I: 1}
`

// edit replaces each old text, which must be there, by the one after it.
func edit(tb testing.TB, text string, changes ...string) string {
	tb.Helper()
	for change := range slices.Chunk(changes, 2) {
		if !strings.Contains(text, change[0]) {
			tb.Fatalf("no %q to replace", change[0])
		}
		text = strings.Replace(text, change[0], change[1], 1)
	}
	return text
}

// trySpec loads a spec from a new folder, beside files given as name and text.
func trySpec(tb testing.TB, text string, opts modelspec.Options, beside ...string) (*modelspec.Input, error) {
	tb.Helper()
	dir := tb.TempDir()
	for file := range slices.Chunk(append(beside, "spec.yaml", text), 2) {
		if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	return modelspec.Load(tb.Context(), filepath.Join(dir, "spec.yaml"), opts)
}

func mustSpec(tb testing.TB, text string, opts modelspec.Options, beside ...string) *modelspec.Input {
	tb.Helper()
	in, err := trySpec(tb, text, opts, beside...)
	if err == nil {
		err = in.Model.Validate()
	}
	if err != nil {
		tb.Fatal(err)
	}
	return in
}

func exampleText(tb testing.TB, name string) string {
	text, err := datasets.Examples.ReadFile(datasets.Files(name)[0])
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func setting(pairs ...string) modelspec.Options {
	opts := modelspec.Options{Set: map[string]string{}, HeldOut: true}
	for pair := range slices.Chunk(pairs, 2) {
		opts.Set[pair[0]] = pair[1]
	}
	return opts
}

// bestCosts solves outcome 0, and lists the states that do not take the first action.
func bestCosts(t *testing.T, m *mdp.Model) (costs []float64, acting []string) {
	t.Helper()
	solution, _, err := dp.Solve(t.Context(), m.Only(0), mdp.Settings{Gap: 1e-10})
	if err != nil {
		t.Fatal(err)
	}
	for s, pair := range solution.Plan.Policy {
		if m.PairAction[pair] > 0 {
			acting = append(acting, m.States.IDs[s])
		}
	}
	costs = mdptest.Values(m, 0, solution.Plan.Policy)
	floats.Scale(-1, costs)
	return costs, acting
}

func TestSIRIsThePapersModel(t *testing.T) {
	in := mustSpec(t, exampleText(t, "sir"), modelspec.Options{})
	costs, confining := bestCosts(t, in.Model)
	for state, want := range map[string]float64{"S=0,I=0": 0.049091, "S=5,I=0": 0.067273, "S=4,I=1": 14.359068, "S=0,I=5": 35.208189} {
		if got := costs[slices.Index(in.Model.States.IDs, state)]; math.Abs(got-want) > 1e-6 {
			t.Errorf("V(%s) = %v, want %v", state, got, want)
		}
	}
	if want := []string{"S=1,I=3", "S=1,I=4", "S=2,I=3", "S=3,I=2"}; !slices.Equal(confining, want) || len(costs) != 21 {
		t.Errorf("confines in %v of %d states, want %v of 21", confining, len(costs), want)
	}
	if in.Epidemic.StepsPerTime != 11 || math.Abs(in.Model.Discount-0.99) > 1e-15 {
		t.Errorf("the clock is %v steps of discount %v", in.Epidemic.StepsPerTime, in.Model.Discount)
	}
	if _, confining = bestCosts(t, mustSpec(t, exampleText(t, "sir"), setting("population", "20")).Model); len(confining) != 81 {
		t.Errorf("20 people are confined in %d states, want 81", len(confining))
	}
}

func TestSpecValueHasItsClosedForm(t *testing.T) {
	for _, delta := range []string{"0.1", "0", "30"} {
		in := mustSpec(t, edit(t, decay, "0.1", delta), modelspec.Options{})
		values, d := make([]float64, in.Model.NumStates()), map[string]float64{"0.1": 0.1, "30": 30}[delta]
		if err := in.Model.Chain(0, mdp.Plan{Policy: in.Model.FirstActions()}).Values(t.Context(), values); err != nil {
			t.Fatal(err)
		}
		// A person falls ill at a discount of a/(a + δ), and then costs 2 for a discounted 1/(b + δ).
		if got, want := -floats.Dot(in.Model.Initial, values), 3*0.5/(0.5+d)*2/(2+d); math.Abs(got-want) > 1e-9*want {
			t.Errorf("δ = %s: cost %v, want %v", delta, got, want)
		}
	}
}

func TestValuesDoNotDependOnTheClock(t *testing.T) {
	plain := edit(t, uncertainSIR, "samples: 5, test: 7", "samples: 1")
	base := mustSpec(t, plain, modelspec.Options{})
	want, wantActing := bestCosts(t, base.Model)
	for name, text := range map[string]string{
		"a fast clock": plain + "steps_per_time: 977.5\n",
		"an extreme scenario": edit(t, plain, "samples: 1",
			"samples: 1, scenarios: {usual: {}, extreme: {set: {recovery_rate: 500}}}"),
	} {
		in := mustSpec(t, text, modelspec.Options{})
		got, acting := bestCosts(t, in.Model)
		if in.Epidemic.StepsPerTime <= base.Epidemic.StepsPerTime {
			t.Errorf("%s leaves the clock at %v", name, in.Epidemic.StepsPerTime)
		}
		if !floats.EqualApprox(got, want, 1e-9) || !slices.Equal(acting, wantActing) || len(acting) == 0 {
			t.Errorf("%s changes the answer: acts in %v, was %v", name, acting, wantActing)
		}
	}
}

func TestUnitOfTimeDoesNotMatter(t *testing.T) {
	want, _ := bestCosts(t, mustSpec(t, decay, modelspec.Options{}).Model)
	in := mustSpec(t, edit(t, decay, "0.1", "0.1/3600", "a: 0.5, b: 2", "a: 0.5/3600, b: 2/3600", "price + 2 * I", "(price + 2 * I) / 3600"), modelspec.Options{})
	if got, _ := bestCosts(t, in.Model); !floats.EqualApprox(got, want, 1e-12) || in.Model.Discount > 0.99 {
		t.Errorf("per second the costs are %v at discount %v, want %v", got, in.Model.Discount, want)
	}
}

func sameModel(a, b *mdp.Model) bool {
	x, y := *a, *b
	x.Version1Rate, y.Version1Rate = nil, nil
	return reflect.DeepEqual(x, y)
}

func TestHeldOutDrawsChangeNoSolve(t *testing.T) {
	few := mustSpec(t, edit(t, uncertainSIR, "samples: 5, test: 7", "samples: 1"), modelspec.Options{HeldOut: true})
	many := mustSpec(t, edit(t, uncertainSIR, "samples: 5, test: 7", "samples: 1, test: 300"), modelspec.Options{HeldOut: true})
	if !sameModel(few.Model, many.Model) || many.Test.Rate <= many.Model.Rate {
		t.Errorf("the clocks are %v, %v and, held out, %v", few.Model.Rate, many.Model.Rate, many.Test.Rate)
	}
}

func TestHeldOutOutcomesAreCompiledOnlyWhenAskedFor(t *testing.T) {
	without := mustSpec(t, uncertainSIR, modelspec.Options{})
	with := mustSpec(t, uncertainSIR, modelspec.Options{HeldOut: true})
	if without.Test != nil || len(with.Test.Outcomes) != 7 || with.Test.Validate() != nil || !sameModel(with.Model, without.Model) {
		t.Fatal("asking for the held-out outcomes must add them and change nothing else")
	}
	first := with.Model.Outcomes[0]
	for _, o := range with.Model.Outcomes[1:] {
		if &o.Next[0] != &first.Next[0] || &o.FirstArc[0] != &first.FirstArc[0] || &o.Reward[0] != &first.Reward[0] || slices.Equal(o.Prob, first.Prob) {
			t.Errorf("outcome %s should share all but its probabilities", o.ID)
		}
	}
}

func TestTheSeedAloneDecidesTheDraws(t *testing.T) {
	want := mustSpec(t, uncertainSIR, modelspec.Options{Threads: 1}).Model
	lines := strings.SplitAfter(uncertainSIR, "\n")
	slices.Reverse(lines[4:10])
	reordered := strings.Join(slices.Concat(lines[10:], lines[3:10], lines[:3]), "")
	if got := mustSpec(t, reordered, modelspec.Options{Threads: 4}).Model; !sameModel(got, want) {
		t.Error("the order of the keys or the threads changed the model")
	}
	if got := mustSpec(t, edit(t, uncertainSIR, "seed: 1", "seed: 2"), modelspec.Options{}).Model; sameModel(got, want) {
		t.Error("another seed gave the same model")
	}
}

// costOnly shows each outcome's parameter x as its cost.
const costOnly = `kind: compartments
population: 1
discount: 0.5
steps_per_time: 1
compartments: [A, B]
parameters: {x: 1}
actions: {wait: {}}
transitions: []
cost: x
`

func shownCosts(m *mdp.Model) (costs []float64) {
	for _, o := range m.Outcomes {
		costs = append(costs, -o.Reward[0])
	}
	return costs
}

func TestDistributionsHaveTheirMoments(t *testing.T) {
	const draws = 4000
	for text, want := range map[string][2]float64{
		"{uniform: [1, 4]}":                     {2.5, math.Sqrt(0.75)},
		"{normal: {mean: -2, sd: 3}}":           {-2, 3},
		"{lognormal: {meanlog: 1, sdlog: 0.2}}": {math.Exp(1.02), math.Exp(1.02) * math.Sqrt(math.Expm1(0.04))},
		"{gamma: {shape: 9, rate: 2}}":          {4.5, 1.5},
		"{beta: {a: 2, b: 6}}":                  {0.25, math.Sqrt(12.0 / 576)},
	} {
		mean, sd := stat.MeanStdDev(shownCosts(mustSpec(t, costOnly+"outcomes: {samples: 4000}", setting("x", text)).Model), nil)
		if slack := 4 * want[1] / math.Sqrt(draws); math.Abs(mean-want[0]) > slack || math.Abs(sd-want[1]) > slack {
			t.Errorf("%s has mean %v and sd %v, want %v", text, mean, sd, want)
		}
	}
}

func TestScenariosAndSettings(t *testing.T) {
	text := edit(t, costOnly, "{x: 1}", "{x: y + z, y: 1, z: 10 * N}") +
		"outcomes: {samples: 2, scenarios: {mild: {weight: 3}, severe: {weight: 1, set: {y: {uniform: [5, 5]}}}}}"
	m := mustSpec(t, text, modelspec.Options{}).Model
	if !slices.Equal(shownCosts(m), []float64{11, 15, 15}) || !slices.Equal(m.Weights(), []float64{0.75, 0.125, 0.125}) ||
		!slices.Equal(m.OutcomeIDs(), []string{"mild", "severe/0", "severe/1"}) {
		t.Errorf("outcomes %v cost %v with weights %v", m.OutcomeIDs(), shownCosts(m), m.Weights())
	}
	if got := shownCosts(mustSpec(t, text, setting("y", "1/2", "population", "2")).Model); !slices.Equal(got, []float64{20.5, 20.5}) {
		t.Errorf("with --set the costs are %v", got)
	}
}

func TestPosteriorRowsStayWholeAndApart(t *testing.T) {
	text := edit(t, costOnly, "cost: x", "cost: x + y") + "outcomes: {draws: draws.csv, samples: 4, test: 3, seed: 5}"
	in := mustSpec(t, text, setting(), "draws.csv", "y,lp__,x\n10,0,1\n20,0,2\n30,0,3\n40,0,4\n50,0,5\n60,0,6\n70,0,7\n")
	training := shownCosts(in.Model)
	if all := slices.Sorted(slices.Values(append(shownCosts(in.Test), training...))); len(training) != 4 || !slices.Equal(all, []float64{11, 22, 33, 44, 55, 66, 77}) {
		t.Errorf("training costs %v, all costs %v", training, all)
	}
	saved := "\ufeffdraws\r\n;X;Y\r\n0;7,0;70\r\n1;6;60\r\n2;5;50\r\n3;4;40\r\n4;3;30\r\n5;2;20\r\n6;1;10\r\n"
	if got := shownCosts(mustSpec(t, text, setting(), "draws.csv", saved).Model); !slices.Equal(slices.Sorted(slices.Values(got)), training) {
		t.Errorf("reversed and from a spreadsheet, the training costs are %v, want %v", got, training)
	}
}

func TestSpecsAsPeopleSaveThem(t *testing.T) {
	want := mustSpec(t, decay, modelspec.Options{}).Model
	utf16 := []byte{0xff, 0xfe}
	for _, c := range []byte(decay) {
		utf16 = append(utf16, c, 0)
	}
	for name, text := range map[string]string{
		"byte-order mark and CRLF": "\ufeff" + strings.ReplaceAll(decay, "\n", "\r\n"),
		"UTF-16":                   string(utf16),
		"document markers":         "---\n" + decay + "---\n",
		"numbers respelt":          edit(t, decay, "population: 3", "population: 3.0", "0.1", "'1e-1'", "a: 0.5", "a: .5", "b: 2", "b: +4/2"),
		"a merge key":              edit(t, decay, "open: {", "open: &open {", "close: {", "close: {<<: *open, "),
		"a folded formula":         edit(t, decay, "cost: price + 2 * I", "cost: >\n  price +\n  2 * I"),
		"a rate in two parts":      edit(t, decay, "rate: b * I}", "rate: I}\n  - {from: I, to: R, rate: (b - 1) * I}"),
	} {
		if got := mustSpec(t, text, modelspec.Options{}).Model; !reflect.DeepEqual(got, want) {
			t.Errorf("%s changes the model", name)
		}
	}
}

func TestInfectedCompartments(t *testing.T) {
	seir := exampleText(t, "seir")
	withDeaths := edit(t, seir, "population: 20", "population: 4", "[S, E, I, R]", "[S, E, I, D, R]", "I / N}", "I / (N - D + 1)}\n  - {from: I, to: D, rate: I / 100}")
	for text, want := range map[string][]int{seir: {1, 2}, withDeaths: {1, 2}, uncertainSIR: {1}, decay: nil} {
		if got := mustSpec(t, text, modelspec.Options{}).Epidemic.Infected; !slices.Equal(got, want) {
			t.Errorf("infected: %v, want %v, in\n%s", got, want, text)
		}
	}
}

func TestEveryArcMovesOnePerson(t *testing.T) {
	in := mustSpec(t, exampleText(t, "seir"), setting("population", "12"))
	m, counts := in.Model, in.Epidemic.Counts
	moves := [][4]int32{{}, {-1, 1, 0, 0}, {0, -1, 1, 0}, {0, 0, -1, 1}, {1, 0, 0, -1}}
	for s := range m.NumStates() {
		for pair, end := m.Pairs(s); pair < end; pair++ {
			next, _ := m.Outcomes[0].Arcs(pair)
			for _, to := range next {
				var change [4]int32
				for c := range change {
					change[c] = counts[4*int(to)+c] - counts[4*s+c]
				}
				if !slices.Contains(moves, change) {
					t.Fatalf("%s leads to %s", m.States.IDs[s], m.States.IDs[to])
				}
			}
		}
	}
	if m.NumStates() != 455 {
		t.Errorf("%d states, want C(15, 3)", m.NumStates())
	}
}

const (
	tableSpec     = "kind: table\ntraining: t.csv\ntest: t.csv\nweights: w.csv\ndiscount: 0.5\nstates: {1: well, 2: gone}\nactions: {0: wait}\nterminal: [gone]\ninitial: well\nrisk: {alpha: 1}\n"
	tableSpecRows = "idstatefrom,idaction,idstateto,probability,cost,idoutcome\n1,0,2,1,3,a\n1,0,1,1,4,b\n"
)

func besideTableSpec() []string {
	return []string{"t.csv", tableSpecRows, "w.csv", "idoutcome,weight\na,3\nb,1\n", "start.csv", "idstate,probability\n1,1\n"}
}

func TestTableSpec(t *testing.T) {
	for _, initial := range []string{"well", "1", "{well: 1, 2: 0}", "start.csv"} {
		in := mustSpec(t, edit(t, tableSpec, "initial: well", "initial: "+initial), modelspec.Options{HeldOut: true}, besideTableSpec()...)
		m := in.Model
		if !slices.Equal(mdptest.Returns(m, m.FirstActions()), []float64{-3, -8}) || !slices.Equal(m.Weights(), []float64{0.75, 0.25}) ||
			m.States.Name(1) != "gone" || m.Actions.Name(0) != "wait" || in.Risk.Alpha != 1 || in.Risk.Lambda != 0.5 || in.Test.Discount != 0.5 || len(in.Files) < 3 {
			t.Errorf("initial: %s gives %+v, with %+v", initial, m, in)
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	for name, opts := range map[string]modelspec.Options{
		"population=1000":            {Set: map[string]string{"population": "1000", "encounter_rate": "1.1"}},
		"population=100,outcomes=50": {Set: map[string]string{"population": "100"}},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := modelspec.Load(b.Context(), "sir-uncertain", opts); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// The docs spell the preset out; that text must be the same model.
func TestSIRIsShorthandForTheDocumentedKeys(t *testing.T) {
	page, err := os.ReadFile("../docs/specs.md")
	if err != nil {
		t.Fatal(err)
	}
	_, keys, _ := strings.Cut(string(page), "```yaml\ncompartments:")
	keys, _, _ = strings.Cut(keys, "```")
	long := mustSpec(t, edit(t, uncertainSIR, "kind: sir", "kind: compartments")+"compartments:"+keys, modelspec.Options{})
	if short := mustSpec(t, uncertainSIR, modelspec.Options{}); !sameModel(long.Model, short.Model) || !reflect.DeepEqual(long.Epidemic.Transitions, short.Epidemic.Transitions) {
		t.Error("kind: sir and its long form differ")
	}
}
