package view

import (
	"slices"
	"testing"

	"robustmdp/cmd/internal/study"
	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

func loadSubject(t *testing.T, name string) Subject {
	t.Helper()
	in, err := modelspec.LoadExample(t.Context(), name, modelspec.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return NewSubject(study.NewCase(name, in))
}

func TestMapShowsThePapersPolicy(t *testing.T) {
	s := loadSubject(t, "sir")
	r, err := solver.Solve(t.Context(), solver.Problem{Model: s.Model}, solver.Options{})
	if err != nil {
		t.Fatal(err)
	}
	grid := s.plotStateMap("", classifyByAction(s.Model, r.Plan, r.Policy)).Layers[0].(Grid)
	var picture []byte
	for _, class := range grid.Cells {
		picture = append(picture, " .#="[class+1])
	}
	// By I, then S: it confines at (3,2), (1,3), (2,3) and (1,4), and ties where S = 0.
	if expected := "=....." + "=.... " + "=..#  " + "=##   " + "=#    " + "=     "; string(picture) != expected {
		t.Errorf("got  %q\nwant %q", picture, expected)
	}
}

// In SEIR a cell holds several states, and a change in one of them must show.
func TestOneChangedStateShowsOnTheMap(t *testing.T) {
	s := loadSubject(t, "seir")
	a, b := s.Model.FirstActions(), s.Model.FirstActions()
	b[slices.Index(s.Model.States.IDs, "S=4,E=2,I=3")]++
	maps := s.plotPolicyMaps(solver.Policy{Plan: mdp.Plan{Policy: a}}, solver.Policy{Plan: mdp.Plan{Policy: b}})
	grid := maps[2].Layers[0].(Grid)
	if at := slices.Index(grid.Cells, 1); at != 5*grid.Columns+4 || slices.Contains(grid.Cells[at+1:], 1) {
		t.Errorf("the first changed cell is %d", at)
	}
}

// A policy may lock down on one infectious case, but not on one that is latent.
func TestACellWhoseStatesDisagreeSaysSo(t *testing.T) {
	s := loadSubject(t, "seir")
	policy := s.Model.FirstActions()
	policy[slices.Index(s.Model.States.IDs, "S=19,E=0,I=1")] += 2
	grid := s.plotStateMap("", classifyByAction(s.Model, mdp.Plan{Policy: policy}, nil)).Layers[0].(Grid)
	for x := range 20 {
		if got := grid.Classes[grid.Cells[grid.Columns+x]].Name; (got == "open") == (x == 19) {
			t.Errorf("with one case and %d susceptible the map says %q", x, got)
		}
	}
}

func TestStaircaseRunsFromWorstToBest(t *testing.T) {
	returns := []solver.Return{{Weight: 0.75, Return: 1}, {Weight: 0, Return: 9}, {Weight: 0.25, Return: 5}}
	line := loadSubject(t, "sir").plotReturns("", 0, returns)
	x, y := line.X, line.Y
	if !slices.Equal(x, []float64{0, 0.25, 0.25, 1}) || !slices.Equal(y, []float64{5, 5, 1, 1}) {
		t.Errorf("got %v and %v", x, y)
	}
}
