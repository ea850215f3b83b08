//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"robustmdp/datasets"
	"robustmdp/internal/safefile"
	"robustmdp/modelspec"
	"robustmdp/solver"
)

// hardTable writes a model that no search proves in the time that a test takes.
func hardTable(t *testing.T) string {
	m, err := datasets.Generate("garnet-200-30-1")
	path := filepath.Join(t.TempDir(), "hard.csv")
	if err == nil {
		err = safefile.Write(path, func(w io.Writer) error { return modelspec.WriteTable(t.Context(), w, m) })
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// interrupt runs a command, signals it once it has loaded a bare table, which
// it marks with a note on the uniform start, and gives its output.
func interrupt(t *testing.T, signal os.Signal, args ...string) []byte {
	var out bytes.Buffer
	cmd := exec.Command("robustmdp", append(args, "--discount", "0.95", "--format", "json")...)
	cmd.Stdout = &out
	stderr, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start robustmdp", err)
	}
	notes := bufio.NewReader(stderr)
	first, _ := notes.ReadString('\n')
	if err := cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(notes)
	if err := cmd.Wait(); err != nil || !bytes.Contains(rest, []byte("not proven best")) {
		t.Fatalf("%v\n%s%s", err, first, rest)
	}
	return out.Bytes()
}

func TestCtrlCGivesTheBestPolicySoFar(t *testing.T) {
	path := hardTable(t)
	check := func(r solver.Result) {
		if r.Status != solver.Interrupted || len(r.Policy) != 200 || r.Bound <= r.Objective {
			t.Errorf("status %s, %d rows, objective %v, bound %v", r.Status, len(r.Policy), r.Objective, r.Bound)
		}
	}
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		var r solver.Result
		if err := json.Unmarshal(interrupt(t, signal, "solve", path), &r); err != nil {
			t.Fatal(err)
		}
		check(r)
	}
	cells := t.TempDir()
	for _, flags := range [][]string{{"--out", cells}, {"--frontier"}} {
		var sweep struct{ Results []solver.Result }
		if err := json.Unmarshal(interrupt(t, os.Interrupt, append([]string{"sweep", path}, flags...)...), &sweep); err != nil || sweep.Results == nil {
			t.Fatal(flags, err)
		}
		for _, r := range sweep.Results {
			check(r)
		}
	}
	if kept, _ := os.ReadDir(cells); len(kept) > 0 {
		t.Errorf("interrupted cells were kept as finished: %v", kept)
	}
}

func TestCtrlCStopsAnExport(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, name := range []string{"model.lp", "model.mps.xz"} {
		dir := t.TempDir()
		write := compressed(name, interruptible(ctx, bytesView([]byte("rows"))))
		if err := safefile.Write(filepath.Join(dir, name), write); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%v is left behind", left)
		}
	}
}
