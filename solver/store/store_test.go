package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

var attitude = []risk.Criterion{{Lambda: 0.5, Alpha: 0.5}}

// bet is the model of the fixture: a gamble pays 20 or 0, and a sure thing 6.
func bet() solver.Problem {
	outcome := func(id string, gamble float64) mdp.Outcome {
		return mdp.Outcome{ID: id, Weight: 0.5, FirstArc: []int32{0, 1, 2}, Next: []int32{1, 1}, Prob: []float64{1, 1}, Reward: []float64{gamble, 6}}
	}
	return solver.Problem{Risk: attitude[0], Model: &mdp.Model{
		States: mdp.Labels{IDs: []string{"start", "end"}}, Actions: mdp.Labels{IDs: []string{"gamble", "sure"}},
		FirstPair: []int32{0, 2, 2}, PairAction: []int32{0, 1}, Initial: []float64{1, 0}, Discount: 0.5,
		Outcomes: []mdp.Outcome{outcome("lucky", 20), outcome("unlucky", 0)},
	}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string, p solver.Problem, o solver.Options) *Store {
	t.Helper()
	s, err := Open(dir, p, o, Origin{})
	must(t, err)
	return s
}

func solve(t *testing.T, p solver.Problem, o solver.Options) *solver.Result {
	t.Helper()
	r, err := solver.Solve(t.Context(), p, o)
	must(t, err)
	return r
}

func finished(t *testing.T, s *Store) []*solver.Result {
	t.Helper()
	results, damaged, err := s.Finished(attitude)
	if err != nil || damaged != nil {
		t.Errorf("damaged %v: %v", damaged, err)
	}
	return results
}

// The fixture was written by the first release. Never regenerate it.
func TestVersion1StillOpens(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "version1"))))
	results := finished(t, open(t, dir, bet(), solver.Options{}))
	if len(results) != 1 {
		t.Fatal("the cell was not found")
	}
	r := results[0]
	if r.Status != solver.Optimal || r.Objective != 6 || r.Policy[0].ActionID != "sure" || r.Returns[1].Return != 6 || !slices.Equal(r.Plan.Policy, mdp.Policy{1, mdp.NoPair}) {
		t.Errorf("%+v", r)
	}
}

func TestEveryKindOfPlanComesBackExactly(t *testing.T) {
	for horizon, o := range []solver.Options{{Method: solver.Rectangular, Randomized: true}, {}, {}} {
		p := bet()
		p.Horizon = max(0, 3*(horizon-1))
		s, r := open(t, t.TempDir(), p, o), solve(t, p, o)
		must(t, s.Save(r))
		for i := range r.Policy {
			r.Policy[i].State = 0 // a sweep works it out again
		}
		if got := finished(t, s); len(got) != 1 || !reflect.DeepEqual(got[0], r) {
			t.Errorf("saved %+v, read %+v", r, got)
		}
	}
}

func TestKeyFollowsContentAndSettings(t *testing.T) {
	type change func(*solver.Problem, *mdp.Model, *solver.Options)
	changed := func(c change) string {
		p, o := bet(), solver.Options{}
		c(&p, p.Model, &o)
		return key(p, o, "")
	}
	seen := map[string]bool{key(bet(), solver.Options{}, ""): true}
	for i, c := range []change{
		func(p *solver.Problem, _ *mdp.Model, _ *solver.Options) { p.Horizon = 2 },
		func(_ *solver.Problem, m *mdp.Model, _ *solver.Options) { m.Discount += 1e-15 },
		func(_ *solver.Problem, m *mdp.Model, _ *solver.Options) { m.Sense = mdp.Minimize },
		func(_ *solver.Problem, m *mdp.Model, _ *solver.Options) { m.Initial = []float64{0.5, 0.5} },
		func(_ *solver.Problem, m *mdp.Model, _ *solver.Options) { m.States.IDs = []string{"star", "tend"} },
		func(_ *solver.Problem, m *mdp.Model, _ *solver.Options) { m.Actions.Names = []string{"a", "b"} },
		func(_ *solver.Problem, m *mdp.Model, _ *solver.Options) { m.Outcomes[1].Weight = 0.25 },
		func(_ *solver.Problem, m *mdp.Model, _ *solver.Options) { m.Outcomes[1].Reward[1] += 1e-14 },
		func(_ *solver.Problem, m *mdp.Model, _ *solver.Options) { m.Outcomes[1].Next[1] = 0 },
		func(_ *solver.Problem, m *mdp.Model, _ *solver.Options) { m.Outcomes[1].Prob[1] = 0.5 },
		func(_ *solver.Problem, _ *mdp.Model, o *solver.Options) { o.Method = solver.Rectangular },
		func(_ *solver.Problem, _ *mdp.Model, o *solver.Options) { o.Randomized = true },
		func(_ *solver.Problem, _ *mdp.Model, o *solver.Options) { o.Gap = 0.01 },
	} {
		if seen[changed(c)] {
			t.Errorf("change %d gives a key that was seen before", i)
		}
		seen[changed(c)] = true
	}
	if !seen[key(bet(), solver.Options{Method: solver.Auto, Gap: solver.DefaultGap, Threads: 3, TimeLimit: time.Hour}, "")] {
		t.Error("the key depends on what cannot change a proven result")
	}
}

func TestLongerLimitTriesAgain(t *testing.T) {
	dir, proven := t.TempDir(), solve(t, bet(), solver.Options{})
	cut := *proven
	cut.Status, cut.Bound, cut.Gap = solver.TimeLimit, 9, 0.5
	short, long := open(t, dir, bet(), solver.Options{TimeLimit: time.Second}), open(t, dir, bet(), solver.Options{TimeLimit: time.Hour})
	must(t, short.Save(&cut))
	if len(finished(t, short)) != 1 || len(finished(t, long)) != 0 {
		t.Error("a cell that ran out of time must settle its own limit, and no longer one")
	}
	must(t, errors.Join(long.Save(proven), short.Save(&cut)))
	if got := finished(t, long); len(got) != 1 || got[0].Status != solver.Optimal {
		t.Errorf("a slower shard replaced the proof: %+v", got)
	}
}

func TestDamagedAndNewerCells(t *testing.T) {
	s, r := open(t, t.TempDir(), bet(), solver.Options{}), solve(t, bet(), solver.Options{})
	must(t, s.Save(r))
	path := s.path(s.key, attitude[0])
	sound, err := os.ReadFile(path)
	must(t, err)
	other := open(t, s.dir, bet(), solver.Options{Gap: 0.1})
	must(t, other.Save(r))
	foreign, err := os.ReadFile(other.path(other.key, attitude[0]))
	must(t, err)
	for _, text := range [][]byte{nil, sound[:len(sound)/2], bytes.Replace(sound, []byte(`"objective":6`), []byte(`"objective":7`), 1), foreign} {
		must(t, os.WriteFile(path, text, 0o666))
		if results, damaged, err := s.Finished(attitude); results != nil || len(damaged) != 1 || err != nil {
			t.Errorf("%s gives %v, %v, %v", text, results, damaged, err)
		}
		if must(t, s.Save(r)); len(finished(t, s)) != 1 {
			t.Error("the cell was not mended")
		}
	}
	must(t, os.WriteFile(path, []byte(`{"format_version":3}`), 0o666))
	if _, _, err := s.Finished(attitude); !errors.Is(err, ErrVersion) || !errors.Is(s.Save(r), ErrVersion) {
		t.Errorf("a newer cell gives %v", err)
	}
}

func TestRacingWritersLeaveOneWholeCell(t *testing.T) {
	dir, r := t.TempDir(), solve(t, bet(), solver.Options{})
	var racers sync.WaitGroup
	for range 8 {
		s := open(t, dir, bet(), solver.Options{})
		racers.Go(func() {
			if finished(t, s); s.Save(r) != nil || len(finished(t, s)) != 1 {
				t.Error("a racer lost its cell")
			}
		})
	}
	racers.Wait()
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder has %v", entries)
	}
}

func TestSharesCoverEachCellOnce(t *testing.T) {
	var cells []risk.Criterion
	for size := range 20 {
		cells = append(cells, risk.Criterion{Lambda: float64(size)})
		for n := 1; n < 25; n++ {
			var joined []risk.Criterion
			for k := 1; k <= n; k++ {
				part := Share{k, n}.Of(cells)
				if joined = append(joined, part...); len(part) > len(cells)/n+1 {
					t.Errorf("%d/%d takes %d of %d cells", k, n, len(part), len(cells))
				}
			}
			if !slices.Equal(joined, cells) {
				t.Errorf("%d shares of %d cells give %v", n, len(cells), joined)
			}
		}
	}
}
