package matrix

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func newFS(text string) fstest.MapFS { return fstest.MapFS{"a.csv": {Data: []byte(text)}} }

// readContactsText formats the matrix in text, or the error.
func readContactsText(t *testing.T, text string, labels ...string) string {
	t.Helper()
	contacts, err := ReadContacts(t.Context(), newFS(text), "a.csv", labels)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(contacts.Rows)
}

func TestContactLayouts(t *testing.T) {
	const expected = "[[{0 9} {1 1.5}] [{0 4}]]"
	for _, text := range []string{
		"9,1.5\n4,0\n", "9;1,5\n4;0\n", "  9   1.5\n  4   0\n", "9.0e+00 1.5e+00\n4.0e+00 0\n",
		",5-17,65+\n5-17,9,1.5\n65+,4,0\n", "age,65+,5-17\n5-17,1.5,9\n65+,0,4\n",
		"65+,5-17\n0,4\n1.5,9\n", "65+,0,4\n5-17,1.5,9\n", ",65+,5-17\n1,0,4\n2,1.5,9\n",
		"\"65+\" \"5-17\"\n\"65+\" 0 4\n\"5-17\" 1.5 9\n", ",age,65+,5-17\n1,65+,0,4\n2,5-17,1.5,9\n",
		"65+,5-17,\n1.5,9,5-17\n0,4,65+\n", "65+,5-17,age\n1.5,9,5-17\n0,4,65+\n",
		"0,1\n9,1.5\n4,0\n", ",0,1\n0,9,1.5\n1,4,0\n", "V1,V2\n9,1.5\n4,0\n", "X65.,X5.17\n0,4\n1.5,9\n",
		",17-May,65+\n17-May,9,1.5\n65+,4,0\n", "Contacts\n\n# survey\n,5–17,65 +,\n5–17,9,1.5,\n65+,4,0,\n",
	} {
		if actual := readContactsText(t, text, "5-17", "65+"); actual != expected {
			t.Errorf("%q: %s", text, actual)
		}
	}
	for _, text := range []string{"20,10\n0,4\n1.5,9\n", ",20,10\n10,1.5,9\n20,0,4\n", "9,1.5\n4,0\n"} {
		if actual := readContactsText(t, text, "10", "20"); actual != expected {
			t.Errorf("%q: %s", text, actual)
		}
	}
}

func TestContactErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"kids,adults\n1,2\n3,4\n":            `a.csv:1: the column label "kids" is not one of the groups' labels`,
		"young,old\nyoung,1,2\nelder,3,4\n":  `a.csv:3: the row label "elder" is not`,
		"kids,1,2\nadults,3,4\n":             `a.csv:1: the row label "kids" is not`,
		"old,old\n1,2\n3,4\n":                `"old" is repeated, and the matrix has no column for "young"`,
		"young\n1\n":                         `no column for the label "old"`,
		"young,old\n1,2\n":                   "the matrix has 1 rows, but there are 2 groups",
		"5,6,7\n8,9,1\n":                     "the matrix has 3 columns",
		"5,6\n7,8\n9,1\n":                    "the matrix has 3 rows",
		",young,old\nyoung,1\nold,3,4\n":     "a.csv:2: this row has 2 cells",
		"young,old\n1,-2\n3,4\n":             `a.csv:2: the contact rate "-2" in column "old" is negative`,
		"1,NA\n3,4\n":                        `a.csv:1: the contact rate "NA" in column "old" is not a number`,
		",young,old\nyoung,1\nold,3\n":       "is not a number",
		"mid,young,old\n1,5,6\n2,7,8\n3,1,1": "the matrix has 3 rows",
		"":                                   "the file is empty",
	} {
		if actual := readContactsText(t, text, "young", "old"); !strings.Contains(actual, expected) {
			t.Errorf("%q: %s; expected %s", text, actual, expected)
		}
	}
}

func TestLargestMatrixIsSparse(t *testing.T) {
	labels := make([]string, MaxGroups)
	for i := range labels {
		labels[i] = fmt.Sprintf("%d-%d", i/30, i%30)
	}
	var text strings.Builder
	fmt.Fprintln(&text, ","+strings.Join(labels, ","))
	for i, label := range slices.Backward(labels) {
		fmt.Fprintf(&text, "%s%s,%d%s\n", label, strings.Repeat(",0", i), i+1, strings.Repeat(",0", MaxGroups-1-i))
	}
	contacts, err := ReadContacts(t.Context(), newFS(text.String()), "a.csv", labels)
	if err != nil {
		t.Fatal(err)
	}
	for i, row := range contacts.Rows {
		if !slices.Equal(row, []Entry{{i, float64(i + 1)}}) {
			t.Fatalf("row %d is %v", i, row)
		}
	}
}

func TestGroups(t *testing.T) {
	const text = ",Age,risk,population,shielded,ratio,remark\n" +
		"1,0-4,low,\"128,527\",FALSE,0.5,a\n2,65+,low,0,TRUE,2%,\n3,0-4,high,7,1,1,\n"
	groups, err := ReadGroups(t.Context(), newFS(text), "a.csv", []string{"age", "risk"})
	if err != nil {
		t.Fatal(err)
	}
	const expected = "{[{age [0-4 65+]} {risk [low high]}] [[0 0] [1 0] [0 1]] [128527 0 7] [2 3 4] " +
		`[{shielded [0 1 1]} {ratio [0.5 0.02 1]}] [a.csv: columns not read: "remark"]}`
	if actual := fmt.Sprint(*groups); actual != expected {
		t.Error(actual)
	}
}

func TestGroupErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"age,size\na,1\n":                 "no column population",
		"age,population\na,1\na,2\n":      "a.csv:3: this row has the same age as line 2",
		"age,population\na,1\nA,2\n":      "only in case",
		"age,population\na,1\nTotal,1\n":  "count people twice",
		"age,population\na,-1\n":          "is negative",
		"age,population\n":                "no group with a positive population",
		"age,population,k\na,1,1\nb,1,\n": "a.csv:3: k is empty",
	} {
		_, err := ReadGroups(t.Context(), newFS(text), "a.csv", []string{"age"})
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: %v; expected %s", text, err, expected)
		}
	}
}

func TestLabelThatBecameADateGetsANote(t *testing.T) {
	groups, err := ReadGroups(t.Context(), newFS("age,population\n0-4,1\n17-May,2\n"), "a.csv", []string{"age"})
	if err != nil || len(groups.Notes) != 1 || !strings.Contains(groups.Notes[0], `"17-May" looks like a range`) {
		t.Errorf("got %+v, %v", groups, err)
	}
}

// No text makes the reader panic, or return a matrix of another shape.
func FuzzContacts(f *testing.F) {
	for _, text := range []string{",a,b\na,1,2\nb,3,4\n", "b a\n1 2\n3 4", "title\n0;1\n1,5;2\n3;4\n", "1,2,a\n3,4,b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, labels := range [][]string{{"a"}, {"a", "b"}, {"2", "1"}} {
			contacts, err := ReadContacts(t.Context(), newFS(text), "a.csv", labels)
			if err == nil && len(contacts.Rows) != len(labels) {
				t.Fatalf("%d rows for %q", len(contacts.Rows), labels)
			}
		}
	})
}
