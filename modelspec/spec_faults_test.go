package modelspec_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"robustmdp/datasets"
	"robustmdp/modelspec"
)

// aliasBomb would have 10⁹ values if written out.
func aliasBomb() string {
	text := "kind: sir\na0: &a0 x\n"
	for i := range 9 {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	return text
}

func TestSpecFaults(t *testing.T) {
	d := func(changes ...string) string { return edit(t, decay, changes...) }
	u := func(changes ...string) string { return edit(t, uncertainSIR, changes...) }
	r := func(changes ...string) string { return edit(t, everyRuleKey, changes...) }
	tab := func(changes ...string) string { return edit(t, tableSpec, changes...) }
	for _, c := range []struct{ text, want string }{
		{"", ":1: this is not a spec"},
		{d("kind: compartments\n", ""), ":1: kind is missing"},
		{d("kind:", "Kind:"), `:1: unknown key "Kind"; did you mean "kind"?`},
		{d("kind: compartments", "kind: SIR"), `:1: unknown kind "SIR"; did you mean "sir"?`},
		{d("population", "populaton"), `:2: unknown key "populaton"; did you mean "population"?`},
		{d("population: 3", "population: 2.5"), `:2: population is "2.5"; it must be a whole number`},
		{d("population: 3", "population: 1.000"), `:2: population is "1.000", which may or may not mean thousands`},
		{d("population: 3", "population: 1,000"), `no thousands separator`},
		{d("population: 3", "population: 100000"), ":2: 100000 people in 3 compartments make 5000150001 states, and the limit is 5000000; use a population of at most 3160"},
		{u("population: 6", "population: 2000", "samples: 5", "samples: 50"), ":2: 2000 people in 3 compartments make 2003001 states, and the limit is 438596 for so many outcomes, actions and transitions; use a population of at most 935"},
		{u("test: 7", "test: 100000", "0.3", strings.Repeat("0+", 900)+"1"), ":11: the parameters and actions of all outcomes take"},
		{d("0.1", "0,1"), ":3: cannot read discount_rate"},
		{d("0.1", "-1"), `:3: discount_rate is "-1"; it must be a number of 0 or more`},
		{d("0.1", ".nan"), ":3: cannot read discount_rate"},
		{d("0.1", "1e-12"), ":3: events happen at a rate of up to"},
		{d("discount_rate: 0.1", "discount: 0.99"), ":3: a discount is for one step, and nothing says how long a step is"},
		{decay + "discount: 0.9", ":14: discount and discount_rate are both given"},
		{decay + "cost: 1", `:14: "cost" is given twice`},
		{decay + "---\nkind: sir", ":15: a second YAML document"},
		{decay + "# caf\xe9\n", "save the file as UTF-8"},
		{d("  open", "\topen"), ":7: this is not valid YAML"},
		{d("[S, I, R]", "[S, I, R, I]"), ":4: I is already a compartment"},
		{d("[S, I, R]", "[S, I, R, N]"), ":4: N stands for the population"},
		{d("[S, I, R]", "[S, I, R, in bed]"), `:4: a formula could not use the name "in bed"`},
		{d("a: 0.5", "a: c, c: 2 * a"), ":5: a is defined by itself: a uses c uses a"},
		{d("a: 0.5", "a: 1/0"), ":5: a comes to +Inf"},
		{d("a: 0.5", "a: [1, 2]"), ":5: a is a list; for a range"},
		{d("a: 0.5", "a: 0.5, price: 1"), ":5: price is both a parameter and a variable"},
		{d(", price: 5", ""), `:8: action "close" does not set price`},
		{d("price: 5", "prize: 5"), `did you mean "price"?`},
		{d("to: R", "to: r"), `:11: unknown compartment "r"; did you mean "R"?`},
		{d("to: R", "to: I"), ":11: this transition goes from I to itself"},
		{d("* exposure", "* exposur"), `:10: unknown name "exposur" in "a * exposur * S"; did you mean "exposure"?`},
		{d("b * I", "max(b, I)"), `:11: unknown key "I)", with no value; between braces a comma ends a value`},
		{d("b * I", "b"), `:11: the rate "b" is 2 in state S=3,I=0 under open, where b = 2, but there is nobody to move`},
		{d("b * I", "I - S"), `:11: the rate "I - S" is -3 in state S=3,I=0 under open; a rate cannot be negative`},
		{d("2 * I", "I / S"), `:12: the cost "price + I / S" is +Inf in state S=0,I=3`},
		{d("cost: price + 2 * I", "cost: ! (I > 1)"), `:12: cost starts with the YAML tag "!"`},
		{d("2 * I", "(I == R == 0)"), `:12: cannot read cost, "price + (I == R == 0)": == and == cannot be chained`},
		{d("2 * I", "t"), ":12: the time t needs decisions"},
		{decay + "measures: {peak: {max: I}}\nrequire: {peak: 1}", ":15: require chooses among the candidates of a rule"},
		{decay + "rule: {steps: [{if: under(open), then: close}, {then: open}]}", ":14: under(open) in a condition needs a spec with decisions"},
		{r("cases > low", "case > low"), `:19: unknown name "case"; did you mean "cases"?`},
		{r("then: act", "then: akt"), `:19: unknown action "akt"; did you mean "act"?`},
		{r("cases > low", "under(akt) or 0 > low"), `:19: unknown action "akt"`},
		{r("cases > low", "a.old > low"), ":19: a.old is uncertain, so a rule that reads it would know the outcome"},
		{r(", {then: wait}", ""), ":19: the last step has a condition"},
		{r("cases > low + high", "cases + low + high"), ":19: cannot use the condition"},
		{r(" + high", ""), `:18: no condition uses the threshold "high"`},
		{r("to: 3,", "to: 1e7,"), ":18: the thresholds make 20000000 candidates or more"},
		{r("window: 2", "window: 0"), `:14: window is "0"`},
		{r("count: case", "count: cases"), `:14: unknown name of a transition "cases"`},
		{r("every: 1", "every: -1"), `:13: every is "-1"`},
		{r("every: 1", "every: 1e-5"), ":13: a run of 10 with a decision every 1e-05 has 1000000 decisions"},
		{r("horizon: 10", "discount_rate: 0"), ":13: a spec with decisions is simulated, and with no horizon"},
		{r("horizon: 10", "discount_rate: 1"), ":16: require limits a measure over the horizon"},
		{r("[2, 1]]", "[2]]"), ":7: this row of contacts has 1 numbers, but there are 2 groups"},
		{r(", [2, 1]]", "]"), ":7: contacts has 1 rows"},
		{r("old: 0.5", "old: 0.6"), ":7: the shares sum to 1.1"},
		{r("cost: I", "cost: a * I"), ":11: a differs by group, and this formula is in none"},
		{r("cost: I", "cost: contacts(I)"), ":11: contacts is a sum over the groups"},
		{r("cost: I", "cost: cases"), ":11: cases is a signal, which only a rule can read"},
		{r("{max: I}", "{max: I, final: I}"), ":15: peak must have exactly one of"},
		{r("S: N - 2", "S: N"), ":12: initial has 102 people"},
		{d("2 * I", "len(repeat('x', 1e9))"), `:12: cannot read cost`},
		{d("2 * I", strings.Repeat("I + ", 600)+"I"), "and the limit is 2000"},
		{d("{S: N}", "{S: 4}"), ":13: initial has 4 people, but the population is 3"},
		{d("{S: N}", "{S: 1, R: 1}"), ":13: initial has 2 people"},
		{d("{S: N}", "{S: N / 2}"), ":13: S starts with 1.5 people"},
		{u("recovery_rate", "recovry_rate"), `:6: unknown parameter "recovry_rate"; did you mean "recovery_rate"?`},
		{u("  waning_rate: 0.3\n", ""), ":4: the parameter waning_rate is missing"},
		{u("waning_rate: 0.3", "waning_rate: -0.3"), `:8: the rate "waning_rate * R" is -0.3 in state S=4,I=1`},
		{u("{uniform: [0.6, 1.8]}", "{normal: {mean: 1, sd: 0.5}}", "samples: 5, test: 7", "samples: 1, test: 500"), "in held-out outcome"},
		{u("uniform", "unifrom"), `:5: unknown distribution "unifrom"; did you mean "uniform"?`},
		{u("[0.6, 1.8]", "[0,6, 1,8]"), ":5: uniform needs two numbers"},
		{u("[0.6, 1.8]", "[2, 1]"), ":5: uniform runs from 2 down to 1"},
		{u("rate: 15", "scale: 15"), `:6: unknown key "scale"; use one of shape, rate`},
		{u("seed: 1", "scenarios: {a: {weight: 1}, b: {}}"), ":11: this scenario has no weight"},
		{u("seed: 1", "scenarios: {a: {weight: 0}}"), ":11: the weights of the scenarios add up to 0"},
		{u("seed: 1", "scenarios: {a: {set: {waning: 1}}}"), `:11: unknown parameter "waning"`},
		{u("  waning_rate: 0.3\n", "", "seed: 1", "scenarios: {a: {set: {waning_rate: 1}}, b: {}}"), `:10: scenario "b" gives waning_rate no value`},
		{u("seed: 1", "draws: few.csv"), ":11: 5 training and 7 test outcomes need a row each, but the file has 2"},
		{u("seed: 1", "draws: typo.csv"), `typo.csv:1: the column "recovry_rate" is not a parameter, so remove or rename it; did you mean "recovery_rate"?`},
		{u("seed: 1", "draws: none.csv"), ":11: draws names "},
		{u("alpha: 0.8", "alpha: 80"), `:12: alpha is "80"; it must be a number from 0 to 1`},
		{tab("{1: well", "{3: well"), `:6: the model has no state "3"`},
		{tab("1: well", "1: gone"), `:6: the id "2" or the name "gone" is given twice`},
		{tab("initial: well", "initial: wel"), `:9: the model has no state "wel" (did you mean "well"?)`},
		{tab("initial: well", "initial: {well: 0.5}"), ":9: the initial probabilities sum to 0.5"},
		{aliasBomb(), "with its aliases written out, the spec has over 1000000 values"},
		{"kind: sir\nrisk: &a {lambda: *a}", ":2: values are nested over 20 deep"},
		{"kind: " + strings.Repeat("[", 50) + strings.Repeat("]", 50), ":1: values are nested over 20 deep"},
		{decay + strings.Repeat("#", 5<<20), "the spec is over the limit of 4 MiB"},
	} {
		beside := append(besideTableSpec(), "few.csv", "waning_rate\n1\n2\n", "typo.csv", "waning_rate,recovry_rate\n1,1\n")
		_, err := trySpec(t, c.text, modelspec.Options{HeldOut: true}, beside...)
		if _, typed := errors.AsType[*modelspec.Error](err); !typed || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v\nwant %s", err, c.want)
		}
	}
}

func TestOneSlipIsOneFault(t *testing.T) {
	for _, slip := range [][2]string{{"population", "populaton"}, {"transitions", "transition"}, {"actions", "action"}, {"compartments:", "compartment:"}, {"rate: b", "rat: b"}} {
		if _, err := trySpec(t, edit(t, decay, slip[0], slip[1]), modelspec.Options{}); err == nil || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s gives %v", slip[1], err)
		}
	}
}

func TestSettingFaults(t *testing.T) {
	for _, c := range [][3]string{
		{"populaton", "5", `option Set populaton: unknown parameter "populaton"; did you mean "population"?`},
		{"population", "0", `option Set population: population is "0"`},
		{"population", "3", "initial has 6 people, but the population is 3"},
		{"waning_rate", "", "option Set waning_rate: waning_rate is missing"},
		{"waning_rate", "-1", "option Set waning_rate: the rate"},
		{"waning_rate", "fast", `option Set waning_rate: unknown name "fast"`},
	} {
		if _, err := trySpec(t, uncertainSIR, setting(c[0], c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s=%s gives %v, want %s", c[0], c[1], err, c[2])
		}
	}
}

// Any text gives a valid model or an error about the input.
func FuzzSpec(f *testing.F) {
	for _, name := range datasets.Names() {
		f.Add(exampleText(f, name))
	}
	for _, text := range []string{decay, uncertainSIR, costOnly, tableSpec, everyKey} {
		f.Add(text)
	}
	dir, outside := f.TempDir(), regexp.MustCompile(`\.\.|\\|\W/\S`)
	f.Fuzz(func(t *testing.T, text string) {
		if outside.MatchString(text) {
			t.Skip("may name a file outside the test's folder")
		}
		path := filepath.Join(dir, "spec.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		// The deadline only spares the fuzzer large models that are within the limits.
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		in, err := modelspec.Load(ctx, path, modelspec.Options{HeldOut: true})
		if err == nil && in.Model != nil {
			err = errors.Join(in.Model.Validate(), in.Risk.Validate())
		}
		if _, typed := errors.AsType[*modelspec.Error](err); err != nil && !typed && ctx.Err() == nil {
			t.Fatal(err)
		}
	})
}
