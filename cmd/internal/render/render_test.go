package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/learn"
	"robustmdp/solver/mdp"
)

func loadCase(t testing.TB, name string, set map[string]string) study.Case {
	t.Helper()
	in, err := modelspec.LoadExample(t.Context(), name, modelspec.Options{Set: set})
	if err != nil {
		t.Fatal(err)
	}
	return study.NewCase(name, in)
}

func ExampleWriteText() {
	d := new(view.Document)
	d.AddHeading("Values")
	d.AddTable([]string{"state", "value"}, [][]any{{"北京", 1.5}, {"a\tb", nil}, {"c", 1200}})
	_ = WriteText(os.Stdout, d)
	// Output:
	// Values:
	//
	// state  value
	// -----  -----
	// 北京     1.5
	// a\tb
	// c      1,200
}

func TestTerminalFilterPassesOnlyText(t *testing.T) {
	var shown strings.Builder
	fmt.Fprint(NewTerminalFilter(&shown), "é,\x1b]0;x\a\u009b\n")
	if expected := "é,\ufffd]0;x\ufffd\ufffd\n"; shown.String() != expected {
		t.Errorf("got %q, expected %q", shown.String(), expected)
	}
}

func TestCommandSurvivesAShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no sh on the PATH")
	}
	args := []string{"solve", "my model's.csv", "", "#1", "~", "$HOME", "*", "a\nb", `"\`, "--start=S=4,I=1"}
	out, err := exec.Command("sh", "-c", "printf '%s|' "+quoteCommand(args)).Output()
	if expected := "robustmdp|" + strings.Join(args, "|") + "|"; err != nil || string(out) != expected {
		t.Errorf("got %q and %v, expected %q", out, err, expected)
	}
}

func TestNestedObjectsAreValidJSON(t *testing.T) {
	inner := view.Solution{Solution: &study.Solution{Result: &solver.Result{
		Sense: "}\n", Policy: make([]solver.Decision, 2),
	}}}.Object(0)
	outer := view.Object{Fields: struct{}{}, ListKey: "results", List: func(yield func(any, error) bool) {
		if yield(inner, nil) {
			yield(inner, nil)
		}
	}}
	var text bytes.Buffer
	var decoded struct {
		Version string
		Results []struct {
			Sense  string
			Policy []any
		}
	}
	if err := WriteJSON(&text, outer, "1.2"); err != nil {
		t.Fatal(err)
	} else if err := json.Unmarshal(text.Bytes(), &decoded); err != nil {
		t.Fatalf("%v in\n%s", err, &text)
	}
	if last := decoded.Results[1]; decoded.Version != "1.2" || last.Sense != "}\n" || len(last.Policy) != 2 {
		t.Errorf("got %+v", decoded)
	}
}

// writeSmallPage renders a page, and fails if it is large.
func writeSmallPage(t *testing.T, d *view.Document) string {
	t.Helper()
	const maxBytes = 400_000
	var page strings.Builder
	if err := WriteHTML(&page, d, nil); err != nil || page.Len() > maxBytes {
		t.Errorf("%d bytes, error %v", page.Len(), err)
	}
	return page.String()
}

func TestPageOfALargeEpidemicIsSmall(t *testing.T) {
	c := loadCase(t, "sir", map[string]string{"population": "400"})
	scattered := c.Model.FirstActions()
	for s := range scattered {
		scattered[s] += int32(s * s % 7 % 2)
	}
	writeSmallPage(t, view.Learning{
		Subject: view.NewSubject(c), Result: &solver.Result{Plan: mdp.Plan{Policy: scattered}},
		Scores: &learn.Report{Runs: make([]learn.Score, 1), Optimal: c.Model.FirstActions()},
	}.Page())
}

func TestPageOfALargeSweepIsSmall(t *testing.T) {
	sweep := &study.Sweep{Case: loadCase(t, "covid", nil)}
	for i := range 100 * 100 {
		policy := sweep.Case.Model.FirstActions()
		for s := range policy {
			policy[s] += int32(i >> s & 1)
		}
		sweep.Cells = append(sweep.Cells, solver.Cell{PolicyName: strconv.Itoa(i % 1024), Result: &solver.Result{
			Status: solver.TimeLimit, Lambda: float64(i%100) / 100, Alpha: float64(i/100) / 100,
			Mean: float64(i % 13), CVaR: float64(i % 17), Plan: mdp.Plan{Policy: policy},
			Returns: []solver.Return{{Weight: 1}},
		}})
	}
	sweep.FindExtremes()
	page := writeSmallPage(t, view.NewSweep(sweep).Page())
	for _, expected := range []string{"not proven best: 10,000 of 10,000 cells", "The first 60 of 10,000 rows."} {
		if !strings.Contains(page, expected) {
			t.Errorf("the page does not say %q", expected)
		}
	}
}

func BenchmarkPolicyCSV(b *testing.B) {
	subject, decisions := view.NewSubject(loadCase(b, "table1", nil)), make([]solver.Decision, 500_000)
	for i := range decisions {
		decisions[i] = solver.Decision{
			StateID: "S=1,I=" + strconv.Itoa(i), ActionID: "expose",
			Value: math.Sqrt(float64(i)), Visits: 1 / float64(i+1), Margin: &decisions[i].Value,
		}
	}
	for b.Loop() {
		if err := WriteRecords(io.Discard, subject.PolicyRecords(decisions)); err != nil {
			b.Fatal(err)
		}
	}
}
