package modelspec_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"robustmdp/modelspec"
	"robustmdp/solver/population"
)

// countySpec is built from countyFiles. 2021-03-01 is a Monday.
const countySpec = `kind: compartments
start_date: 2021-03-01
horizon: 2021-03-14
discount_rate: 0
compartments: [S, I, R]
groups:
  table: groups.csv
  axes: [age, risk]
  contacts: {home: {file: home.csv, axis: age}}
series:
  doses: {file: doses.csv, where: {county: Travis}, after: 0}
  mobility: {file: mobility.csv, interpolate: linear, before: hold, after: hold}
parameters:
  beta: {triangular: {low: 1, mode: 2, high: 4}}
  severity: {by_group: {0-64: 1, 65+: 3}}
  opening: 2021-03-08
  beds: 10
random_walks: {drift: {sd: 0.1, every: 7}}
actions:
  open: {mixing: mobility, price: 0}
  closed: {mixing: 0.5, price: 1}
expressions:
  force: beta * mixing * exp(drift) * contacts.home(prevalence)
  prevalence: I / size
stages: {I: 2}
transitions:
  - {from: S, to: I, rate: force * S, name: case}
  - {from: I, to: R, rate: I / severity}
  - {from: S, to: R, rate: doses * S / size}
events: [{at: 2021-03-05, from: S, to: I, count: 3}]
cost: price + (I > beds) + (t < opening)
initial: {S: size - seeds, I: seeds}
observations:
  cases: {count: case, every: 2, data: {file: cases.csv}}
decisions: {every: 1, from: 2021-03-08, history: {2021-03-03: closed, 0: open}}
signals: {recent: {count: case, window: 2}}
rule: {steps: [{if: recent > 1, then: closed}, {then: open}]}
`

var countyFiles = map[string]string{
	"groups.csv": "age,risk,population,seeds\n0-64,low,600,6\n0-64,high,200,10\n65+,low,0,0\n65+,high,200,40\n",
	"home.csv":   ",65+,0-64\n65+,3,4\n0-64,1,9\n",
	"doses.csv": "county,age,date,doses\nHays,65+,3/1/21,9\n" +
		"Travis,65+,3/1/21,5\nTravis,0-64,3/1/21,1\nTravis,65+,3/13/21,7\n",
	"mobility.csv": "time,level\n2,1\n6,3\n",
	"cases.csv": "date,cases\n2021-03-03,3\n2021-03-01,1\n2021-03-02,2\n2021-03-04,NA\n" +
		"2021-03-05,5\n2021-03-06,6\n2021-03-07,7\n",
}

// tryCounty loads countySpec after replacing pairs of texts, each in the spec or else in the first file that has it.
func tryCounty(t *testing.T, options modelspec.Options, changes ...string) (*modelspec.Input, error) {
	t.Helper()
	text, files := countySpec, maps.Clone(countyFiles)
	names := slices.Sorted(maps.Keys(files))
	for change := range slices.Chunk(changes, 2) {
		i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(files[name], change[0]) })
		if i >= 0 && !strings.Contains(text, change[0]) {
			files[names[i]] = edit(t, files[names[i]], change...)
		} else {
			text = edit(t, text, change...)
		}
	}
	var beside []string
	for name, content := range files {
		beside = append(beside, name, content)
	}
	return trySpec(t, text, options, beside...)
}

func loadCounty(t *testing.T, changes ...string) *population.Model {
	t.Helper()
	in, err := tryCounty(t, modelspec.Options{}, changes...)
	if err != nil {
		t.Fatal(err)
	}
	return in.Epidemic
}

func TestNamesHaveTheirValues(t *testing.T) {
	const none, oldHigh, open, closed = population.NoGroup, 3, 0, 1
	m := loadCounty(t)
	for _, c := range []struct {
		text           string
		group, action  int
		time, expected float64
	}{
		{`I["65+"] + I["0-64", "high"] + I.low`, none, open, 0, 40 + 10 + 6},
		{`N + size["0-64"] + size.high`, none, open, 0, 1000 + 800 + 400},
		{"sum(prevalence)", none, open, 0, 0.01 + 0.05 + 0.2}, // the empty group adds 0
		{`prevalence["0-64"]`, none, open, 0, 16.0 / 800},
		{"contacts.home(prevalence)", 0, open, 0, 9*16.0/800 + 1*0.2},
		{"contacts.home(prevalence)", oldHigh, open, 0, 4*16.0/800 + 3*0.2},
		{`severity * seeds + severity["0-64"]`, oldHigh, open, 0, 3*40 + 1},
		{"seeds and t > 1", oldHigh, open, 2, 1},
		{"doses", oldHigh, open, 11.9, 5},
		{"doses", oldHigh, open, 23.9, 7}, // the last row holds for one more spacing
		{"doses", oldHigh, open, 24, 0},
		{"doses", 0, open, 0.5, 1},
		{"mixing", none, open, 1, 1},
		{"mixing", none, open, 5, 2.5},
		{"mixing", none, open, 9, 3},
		{"mixing", none, closed, 5, 0.5},
		{`opening + date("2021-02-27")`, none, open, 0, 7 - 2},
		{"weekday", none, open, 0, 1},
		{"weekday", none, open, 13.9, 7},
		{"t % 7 + (-1) % 3", none, open, 16.5, 2.5 + 2},
	} {
		checkNear(t, fmt.Sprint(c.text, " at ", c.time), evaluateAt(t, m, c.text, c.group, c.action, c.time),
			c.expected, 1e-12)
	}
}

func TestDatesAreBeginningsOrEnds(t *testing.T) {
	m := loadCounty(t)
	history := []population.TimedAction{{Time: 0, Action: 0}, {Time: 2, Action: 1}}
	if m.Horizon != 14 || m.Decisions.From != 7 || m.Events[0].At != 4 || !slices.Equal(m.Decisions.History, history) {
		t.Errorf("horizon %g, decisions %+v, event at %g", m.Horizon, m.Decisions, m.Events[0].At)
	}
	in, err := tryCounty(t, modelspec.Options{HorizonDate: time.Date(2021, 3, 31, 0, 0, 0, 0, time.UTC)})
	if err != nil || in.Epidemic.Horizon != 31 {
		t.Errorf("the horizon of the option is not 31: %v", err)
	}
}

func TestDataAreAggregatedIntoPeriods(t *testing.T) {
	for _, c := range []struct {
		changes  []string
		offset   float64
		expected [][2]float64
	}{
		{nil, 1, [][2]float64{{3, 5}, {7, 13}}}, // the first row ends a period; the one with NA is a gap
		{[]string{"cases.csv}", "cases.csv, from: 2021-03-02}"}, 0, [][2]float64{{6, 11}}},
		{[]string{"{count: case, every: 2", "{value: I, every: 3"}, 1, [][2]float64{{1, 1}, {7, 7}}},
		{[]string{"every: 2, ", ""}, 0, [][2]float64{{1, 1}, {2, 2}, {3, 3}, {5, 5}, {6, 6}, {7, 7}}},
	} {
		observation := loadCounty(t, c.changes...).Observations[0]
		var actual [][2]float64
		for _, report := range observation.Data {
			actual = append(actual, [2]float64{report.Time, report.Value})
		}
		if observation.Offset != c.offset || !slices.Equal(actual, c.expected) {
			t.Errorf("%q gives %v with offset %g, expected %v with %g", c.changes, actual, observation.Offset,
				c.expected, c.offset)
		}
	}
}

func TestInitialCountsKeepTheGroupsOfATableWhole(t *testing.T) {
	for initial, infected := range map[string][]float64{
		"{S: size - seeds, I: seeds}":                     {6, 10, 0, 40},
		"{S: N - sum(seeds), I: seeds}":                   {6, 10, 0, 40},
		"{S: N - 5, I: 5}":                                {3, 1, 0, 1},
		"{S: N - 12, I: {by_group: {0-64: 4, 65+: 8}}}":   {3, 1, 0, 8},
		"{by_group: {low: {I: 7}, high: {S: 398, I: 2}}}": {7, 1, 0, 1},
	} {
		m := loadCounty(t, "{S: size - seeds, I: seeds}", initial)
		for group, people := range slices.Collect(slices.Chunk(m.Outcomes[0].Initial, 3)) {
			if people[1] != infected[group] || people[0]+people[1]+people[2] != m.Groups.Sizes[group] {
				t.Errorf("%s gives %v in group %d", initial, people, group)
			}
		}
	}
}

func TestSettingsOverrideLabelsOfAnyAxis(t *testing.T) {
	in, err := tryCounty(t, setting("severity.high", "7", "population", "2000"))
	if err != nil {
		t.Fatal(err)
	}
	for group, expected := range []float64{1 + 1200, 7 + 400, 3 + 0, 7 + 400} {
		checkNear(t, "severity + size", evaluateAt(t, in.Epidemic, "severity + size", group, 0, 0), expected, 0)
	}
}

func TestSharesAndContactsInAnyForm(t *testing.T) {
	const groups = "{shares: {a: 0.8, b: 0.2}, contacts: [[9, 1], [4, 3]]}"
	text := simulatedHeader + "population: 5000\nhorizon: 1\ncompartments: [S, I]\ngroups: " + groups +
		"\ntransitions: [{from: S, to: I, rate: S * contacts(I)}]\ninitial: {S: N - 10, I: 10}\n"
	expected := loadPopulation(t, text)
	for _, changes := range [][]string{
		{"0.8, b: 0.2", "80, b: 20"}, {"0.8, b: 0.2", "80%, b: 20%"}, {"0.8, b: 0.2", "4000, b: 1000"},
		{"0.8, b: 0.2", "4000, b: 1000", "population: 5000\n", ""},
		{"[[9, 1], [4, 3]]", "[[9, 4], [1, 3]], contact_rows: contact"},
		{"[[9, 1], [4, 3]]", "{rows: [[9, 4], [1, 3]], contact_rows: contact}"},
	} {
		actual := loadPopulation(t, edit(t, text, changes...))
		if !slices.Equal(actual.Outcomes[0].Initial, expected.Outcomes[0].Initial) ||
			!reflect.DeepEqual(actual.Groups.Matrices, expected.Groups.Matrices) {
			t.Errorf("%q gives %v and %v", changes, actual.Outcomes[0].Initial, actual.Groups.Matrices)
		}
	}
}

func TestPriorMakesTheOutcomesOfTheSpec(t *testing.T) {
	m := loadCounty(t, "cost:",
		"outcomes: {samples: 500, scenarios: {a: {weight: 3}, b: {weight: 1, set: {beta: 5}}}}\ncost:")
	prior, err := m.NewPrior()
	if err != nil || !slices.Equal(prior.Names, []string{"beta"}) || len(prior.Choices) != 2 {
		t.Fatalf("the prior is %+v: %v", prior, err)
	}
	if prior.Choices[0].Weight != 0.75 || prior.Choices[1].Distributions[0] != nil {
		t.Errorf("the choices are %+v", prior.Choices)
	}
	checkNear(t, "P(beta < mode)", prior.Choices[0].Distributions[0].CDF(2), 1.0/3, 1e-12)
	betas, mean := m.Parameter("beta"), 0.0
	for w, expected := range m.Outcomes {
		actual, err := prior.NewOutcome(expected.Scenario, []float64{math.Min(betas[w], 4)})
		if err != nil || !reflect.DeepEqual(actual.Values, expected.Values) ||
			!slices.Equal(actual.Initial, expected.Initial) {
			t.Fatalf("outcome %s is %+v, expected %+v: %v", expected.ID, actual, expected, err)
		}
		mean += expected.Weight * betas[w]
	}
	checkNear(t, "the mean of beta", mean, 0.75*7/3+0.25*5, 0.08)
}

func TestDigestsChangeWithWhatTheStateDependsOn(t *testing.T) {
	const until = 7
	expected := loadCounty(t).ComputeDigests(until)
	for change, key := range map[[2]string]string{
		{"beds: 10", "beds: 20"}:                "",
		{"price: 1", "price: 2"}:                "",
		{"3/13/21,7", "3/13/21,8"}:              "",
		{"I / size\n", "(I/size)\n"}:            "",
		{"horizon: 2021-03-14", "horizon: 20"}:  "",
		{"0: open}", "0: open, 9: open}"}:       "",
		{"mixing: 0.5", "mixing: 0.4"}:          "actions.closed",
		{"3/1/21,5", "3/1/21,6"}:                "series.doses",
		{"6,3", "6,4"}:                          "series.mobility",
		{"mode: 2", "mode: 3"}:                  "parameters.beta",
		{"65+: 3", "65+: 4"}:                    "parameters.severity",
		{"65+,3,4", "65+,2,4"}:                  "groups",
		{"200,40", "200,41"}:                    "groups.table.seeds",
		{"I / size\n", "2 * I / size\n"}:        "expressions.prevalence",
		{"2021-03-03: closed", "3: closed"}:     "decisions.history",
		{"every: 2,", "every: 2, noise: none,"}: "observations.cases",
	} {
		var changed []string
		for name, digest := range loadCounty(t, change[:]...).ComputeDigests(until) {
			if digest != expected[name] {
				changed = append(changed, name)
			}
		}
		if strings.Join(changed, " ") != key {
			t.Errorf("%q changes %q, expected %q", change, changed, key)
		}
	}
}

func TestFingerprintCoversEveryFile(t *testing.T) {
	fingerprints := map[string]bool{}
	for _, changes := range [][]string{
		nil, {"200,40", "200,41"}, {"65+,3,4", "65+,2,4"}, {"21,7", "21,8"}, {"07,7", "07,8"},
	} {
		in, err := tryCounty(t, modelspec.Options{}, changes...)
		if err != nil || fingerprints[in.Origin.Fingerprint] {
			t.Fatalf("%q leaves the fingerprint as it was: %v", changes, err)
		}
		fingerprints[in.Origin.Fingerprint] = true
	}
}

func TestFaultsInModelsFromTables(t *testing.T) {
	for _, c := range [][3]string{
		{"I / size\n", "force\n", "spec.yaml:23: force is defined by itself: force uses prevalence uses force"},
		{"I / size\n", "I / sizes\n", `spec.yaml:24: unknown name "sizes"`},
		{", after: 0}", "}", "doses.csv:4: the series doses ends at t = 1 (2021-03-02), before the run does"},
		{"before: hold, ", "", "mobility.csv:2: the series mobility starts at t = 2"},
		{"3/13/21", "3/12/21", "date_format"},
		{"Travis,0-64,3/1/21,1\n", "", `the series doses has no rows for age "0-64"`},
		{",65+,0-64\n", ",65-99,0-64\n", `home.csv:1: the column label "65-99"`},
		{"65+,3,4\n0-64,1,9", "65+,3,1\n0-64,4,9", "spec.yaml:9: the matrix of contacts looks transposed"},
		{"contacts.home(", "contacts.hom(", `spec.yaml:23: there is no matrix for contacts.hom(...); did you mean`},
		{"recent > 1", "drift > 1", "spec.yaml:37: drift is a random walk"},
		{"recent > 1", `force["65+", "high"] > 1`, "spec.yaml:37: "},
		{"recent > 1", `"lag(recent, 1.5) > 1"`, "spec.yaml:37: the lag in lag(recent, 1.5) is not a multiple"},
		{"recent > 1", "t > 2021-03-09", `write date("2021-03-09")`},
		{"{count: case, window: 2}", "{value: exp(drift)}", "spec.yaml:36: drift is a random walk"},
		{"{count: case, window: 2}", "{observation: case}", `spec.yaml:36: unknown observation "case"`},
		{"{count: case, window: 2}", "{value: I, window: 2}", "spec.yaml:36: a signal with value has no window"},
		{"cost: price", "cost: force", "spec.yaml:31: contacts is a sum over the groups"},
		{"cost: price", "cost: seeds", "spec.yaml:31: seeds differs by group"},
		{"cost: price", `cost: I["66+"]`, `spec.yaml:31: unknown group "66+"`},
		{"cost: price", `cost: I["low", "high"]`, "spec.yaml:31: no group has all the labels"},
		{"cost: price", "cost: time_under", "spec.yaml:31: time_under is a signal, which only a rule can read"},
		{"beds: 10", "beds: mobility", "spec.yaml:17: mobility changes during a run"},
		{"beds: 10", "beds: seeds", "spec.yaml:17: seeds differs by group"},
		{"beds: 10", "beds: 1\n  doses: 1", "spec.yaml:18: doses is already a series"},
		{"price: 0", "price: mixing", "spec.yaml:20: price uses mixing, which the actions set too"},
		{"mode: 2", "mode: 5", "spec.yaml:14: triangular has low 1, mode 5 and high 4"},
		{"0-64: 1, ", "", `spec.yaml:15: by_group leaves out the group "0-64"`},
		{"I / severity", `"min(I, beds)"`, "spec.yaml:28: I has stages, but its exit rate"},
		{"I / severity", "I * sum(prevalence)", "is not proportional to I"},
		{"name: case}", "name: case, where: {sex: f}}", `spec.yaml:27: unknown axis "sex"`},
		{"name: case}", "name: case, move: {risk: [low]}}", "spec.yaml:27: move needs two different labels"},
		{"{from: S, to: R, ", "{", "spec.yaml:29: there is neither from nor to"},
		{"count: 3", "share: 3", `spec.yaml:30: share is "3"; it must be a number from 0 to 1`},
		{"at: 2021-03-05", "at: 2021-02-05", "spec.yaml:30: at is \"2021-02-05\", before time 0"},
		{"at: 2021-03-05", "at: 3/5/21", "spec.yaml:30: at is \"3/5/21\", which is not an ISO date"},
		{"start_date: 2021-03-01\n", "", "spec.yaml:2: horizon is a date, and the spec has no start_date"},
		{"start_date: 2021-03-01", "start_date: 2021-02-30", "spec.yaml:2: start_date is"},
		{"from: 2021-03-08", "from: 2021-04-08", "spec.yaml:35: the run ends at t = 14"},
		{"0: open}", "0: opn}", `spec.yaml:35: unknown action "opn"`},
		{"every: 7}}", "every: 1e-9}}", "spec.yaml:18: with every: 1e-9 this occurs"},
		{"every: 2,", "every: 2.5,", "cases.csv:3: the rows are 1 apart, which does not divide"},
		{"every: 2,", "every: 2, noise: gaussian,", `spec.yaml:34: noise is "gaussian"`},
		{"cases.csv}", "cases.csv, from: 2022-01-01}", "has no data for a whole period"},
		{"S: size - seeds, ", "S: size, ", "spec.yaml:32: "},
		{"discount_rate: 0", "population: 999", "spec.yaml:4: population is 999, but"},
	} {
		_, err := tryCounty(t, modelspec.Options{}, c[0], c[1])
		if bad, isTyped := errors.AsType[*modelspec.Error](err); !isTyped || bad.Remedy == "" ||
			!strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q gives %v\nexpected %s", c[1], err, c[2])
		}
	}
}
