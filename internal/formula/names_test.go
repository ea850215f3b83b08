package formula

import (
	"slices"
	"testing"
)

// A name is canonical if it parses to itself, so that it can be stored and compiled again.
func TestNamesAreCanonical(t *testing.T) {
	for text, expected := range map[string]string{
		`H["old"]`:                           "H.old",
		`H[ '65+' ]`:                         `H["65+"]`,
		`H["[0,5)",'a", "b']`:                `H["[0,5)", "a\", \"b"]`,
		"H.old.high":                         `H["old", "high"]`,
		"date('2021-01-10')":                 `date("2021-01-10")`,
		"lag(lag(cases, 7), 2 * 7)":          "lag(cases, 21)",
		"lag(cases, 0)":                      "cases",
		"cumulative(lag(cases, 7))":          "lag(cumulative(cases), 7)",
		`sum(-x % 2 * contacts.a(I["5-9"]))`: `sum(((0 - x) % 2) * contacts.a(I["5-9"]))`,
		`sum(flag and under("a b") ? 1 : 0)`: `sum(((flag != 0) and under("a b")) ? 1 : 0)`,
	} {
		for _, source := range []string{text, expected} {
			if f, err := Parse(source); err != nil || !slices.Equal(f.Names, []string{expected}) {
				t.Errorf("%s gives %v and %v, expected the name %s", source, f, err, expected)
			}
		}
	}
	labels := []string{"[0,5)", `a", "b`}
	if base, actual := SplitName(JoinName("H", labels...)); base != "H" || !slices.Equal(actual, labels) {
		t.Errorf("SplitName gives %s and %q, expected H and %q", base, actual, labels)
	}
}

func TestInvalidCallsAreRefused(t *testing.T) {
	for _, text := range []string{
		`date("2021-02-30")`, "date(2021)", "t > 2021-01-10", "lag(x)", "lag(x + 1, 7)", "lag(x, -7)", "lag(x, y)",
		"cumulative(cumulative(x))", "sum(x, y)", "sum()", "H[65]", "exp.a(x)", "not x * 2",
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
