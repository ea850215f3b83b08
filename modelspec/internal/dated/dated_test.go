package dated

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

type readFunc func(context.Context, Options) (*Table, error)

// readText reads text as a.csv, with time 0 on 2020-03-01, and formats the rows as time=value or the error.
func readText(t *testing.T, read readFunc, text string, options Options) string {
	t.Helper()
	options.FS, options.Path = fstest.MapFS{"a.csv": {Data: []byte(text)}}, "a.csv"
	options.StartDate = time.Date(2020, time.March, 1, 0, 0, 0, 0, time.UTC)
	table, err := read(t.Context(), options)
	if err != nil {
		return err.Error()
	}
	var fields []string
	for _, part := range table.Parts {
		if part.Labels != nil {
			fields = append(fields, fmt.Sprint(part.Labels))
		}
		for _, row := range part.Rows {
			fields = append(fields, fmt.Sprintf("%g=%g%s", row.Time, row.Value, row.Text))
		}
	}
	return strings.Join(fields, " ")
}

func TestDateFormats(t *testing.T) {
	for _, dates := range [][2]string{
		{"2020-03-13", "2020-03-02"}, {"3/13/20", "3/2/20"}, {"13/03/2020", "02/03/2020"}, {"13.3.20", "2.3.20"},
		{"2020/03/13", "2020/03/02"}, {"20200313", "20200302"}, {"13-Mar-20", "2-Mar-20"}, {"13MAR2020", "02MAR2020"},
		{"March 13, 2020", "Monday, March 2, 2020"}, {"43903", "43892"}, {"3/13/2020 0:00", "3/2/2020 12:00:00 AM"},
		{"2020-03-13T00:00:00.000Z", "2020-03-02 00:00:00+01:00"}, {"2020-03-13T18:00:00", "2020-03-02 00:00:00 UTC"},
		{"2020-03-12T20:00:00-04:00", "2020/03/02 05:00:00+00"},
	} {
		text := fmt.Sprintf("date,x\n%q,5\n%q,7\n", dates[0], dates[1])
		if actual := readText(t, ReadSeries, text, Options{}); actual != "1=7 12=5" {
			t.Errorf("%q: %s", dates, actual)
		}
	}
}

func TestLayouts(t *testing.T) {
	ages := []Axis{{Name: "risk", Labels: []string{"low"}}, {Name: "age", Labels: []string{"5-17", "65+"}}}
	const long = "date,county,fips,x\n3/2/20,Travis,01,1\n3/13/20,Hays,02,oops\n3/3/20,Travis,01,3\n"
	for _, c := range []struct {
		text     string
		options  Options
		expected string
	}{
		{"time,x\n2.5,1\n-1,2\n", Options{}, "-1=2 2.5=1"},
		{"time,x\n2020-03-02,1\n", Options{}, "1=1"},
		{",date,admits\n1,2020-03-02,4\n", Options{Name: "admissions"}, "1=4"},
		{"n,date,note,admits\n1,2020-03-02,ok,4\n2,2020-03-03,,5\n", Options{}, "1=4 2=5"},
		{"date,x,\n2020-03-02,4,1\n2020-03-03,9,2\n", Options{}, "1=4 2=9"},
		{",x\n2020-03-02,4\n", Options{}, "1=4"},
		{"Report Date,x\n2020-03-02,TRUE\n", Options{}, "1=1"},
		{"Title\n\nDate;A;First Doses\n13.03.2020;1;2,5\n", Options{Name: "first_doses"}, "12=2.5"},
		{"date,x\n2020-03-01,987\n2020-03-02,\"1,234\"\n", Options{}, "0=987 1=1234"},
		{"date,x\n02/03/2020,1\n", Options{DateFormat: "dmy"}, "1=1"},
		{"date,x\n03/03/2020,1\n", Options{}, "2=1"},
		{long, Options{Name: "x", Where: map[string]string{"county": "travis"}}, "1=1 2=3"},
		{long, Options{Where: map[string]string{"fips": "1"}}, "1=1 2=3"},
		{"time,age,x\n0,65+,1\n0,17-May,2\n1,65+,3\n", Options{Axes: ages}, "[0] 0=2 [1] 0=1 1=3"},
		{"time,age,x\n0,65+,1\n0,all,2\n", Options{Axes: ages, Where: map[string]string{"age": "all"}}, "0=2"},
	} {
		if actual := readText(t, ReadSeries, c.text, c.options); actual != c.expected {
			t.Errorf("%q: %s; expected %s", c.text, actual, c.expected)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		text     string
		options  Options
		expected string
	}{
		{"date,x\n3/3/20,1\n3/4/20,1\n", Options{}, `a.csv:3: the date "3/4/20" is ambiguous`},
		{"date,x\n3/13/20,1\n14/3/20,1\n", Options{}, `a.csv:3: the date "14/3/20" has the day first`},
		{"date,x\n20-03-13,1\n20-03-14,1\n", Options{}, "its year could be first or last"},
		{"date,x\n3/13/20,1\n", Options{DateFormat: "dmy"}, "not a date under date_format dmy"},
		{"date,x\n2020-02-30,1\n", Options{}, `a.csv:2: "2020-02-30" is not a date`},
		{"date,x\n2020-03-01T23:00:00Z,1\n", Options{}, "depends on the zone"},
		{"date,x\n2020-03-01,1\nTotal,1\n", Options{}, `a.csv:3: "Total" is not a date`},
		{"date,x\n2020-03-01,1\n2020-03-01,1\n", Options{}, "a.csv:3: the date 2020-03-01 is repeated from line 2"},
		{"date,x\n2020-03-01,\n", Options{}, "a.csv:2: x has no value"},
		{"date,x\n2020-03-01,\"1,234\"\n", Options{}, "is ambiguous"},
		{"date,x,y\n2020-03-01,1,\n", Options{Name: "z"}, "set column: use one of x, y"},
		{"date,cases\n2020-03-01,1\n", Options{Column: "case"}, `did you mean "cases"?`},
		{"day,x\n1,1\n", Options{}, "no column date or time"},
		{"date,x\n", Options{}, "no rows"},
		{"time,county,x\n0,Travis,1\n", Options{Where: map[string]string{"county": "Travs"}}, `did you mean "Travis"?`},
		{"time,age,x\n0,old,1\n", Options{Axes: []Axis{{Name: "age", Labels: []string{"65+"}}}},
			`a.csv:2: age "old" is not`},
	} {
		if actual := readText(t, ReadSeries, c.text, c.options); !strings.Contains(actual, c.expected) {
			t.Errorf("%q: %s; expected %s", c.text, actual, c.expected)
		}
	}
}

func TestObservationGapsAreNaN(t *testing.T) {
	actual := readText(t, ReadObservations, "time,x\n1,0\n2,\n3,NA\n5,#N/A\n", Options{})
	if actual != "1=0 2=NaN 3=NaN 5=NaN" {
		t.Error(actual)
	}
}

func TestHistory(t *testing.T) {
	if actual := readText(t, ReadHistory, "time,level\n7,red\n0,none\n", Options{}); actual != "0=0none 7=0red" {
		t.Error(actual)
	}
}

func TestFindPart(t *testing.T) {
	table := Table{Axes: []int{1}, Parts: []Part{{Labels: []int{0}}, {Labels: []int{2}}}}
	if found, absent := table.FindPart([]int{0, 2}), table.FindPart([]int{0, 1}); found != 1 || absent != -1 {
		t.Errorf("found %d and %d; expected 1 and -1", found, absent)
	}
}
