package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"robustmdp/internal/needs"
	"robustmdp/solver/milp"

	"github.com/rogpeppe/go-internal/testscript"
)

const repository = "../.."

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"robustmdp": main}) }

// TestScripts runs testdata/script. Beside testscript's own commands there are
//
//	status CODE PROGRAM ARG...       exec, which must exit with CODE
//	json FILE PATH WANT [TOLERANCE]  check a value such as policy.0.idaction
//
// WANT may be FILE:PATH, and a quoted # in a path counts a list. Numbers agree to a
// relative 1e-6 by default. $REPO is the repository and $SHARED the folder of
// public models; the conditions [shared], [highs], [pandas] and [needs:PROGRAM] say what is present.
func TestScripts(t *testing.T) {
	params := scriptParams(t)
	params.Dir = filepath.Join(repository, "testdata", "script")
	testscript.Run(t, params)
}

func scriptParams(t *testing.T) testscript.Params {
	root, err := filepath.Abs(repository)
	if err != nil {
		t.Fatal(err)
	}
	python := cmp.Or(os.Getenv("PYTHON"), "python3")
	return testscript.Params{
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", root)
			env.Setenv("PYTHON", python)
			env.Setenv("SHARED", needs.SharedFolder())
			for _, name := range []string{"ROBUSTMDP_HIGHS", "CONDA_PREFIX"} {
				env.Setenv(name, os.Getenv(name))
			}
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Condition: func(name string) (bool, error) {
			switch name {
			case "highs":
				return needs.Met(t, milp.Available()), nil
			case "pandas":
				if err := exec.Command(python, "-c", "import pandas").Run(); err != nil {
					return needs.Met(t, fmt.Errorf("%s cannot import pandas: %w", python, err)), nil
				}
				return true, nil
			case "shared":
				return needs.HasShared(t), nil
			}
			if program, ok := strings.CutPrefix(name, "needs:"); ok {
				return needs.Met(t, needs.Program(program)), nil
			}
			return false, errors.New("unknown condition " + name)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": checkStatus, "json": checkJSON},
	}
}

func checkStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status CODE PROGRAM ARG...")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) == 3 {
		args = append(args, "1e-6")
	}
	if len(args) != 4 {
		ts.Fatalf("usage: json FILE PATH WANT [TOLERANCE]")
	}
	tolerance, err := strconv.ParseFloat(args[3], 64)
	ts.Check(err)
	got, want := jsonAt(ts, args[0], args[1]), args[2]
	if file, path, ok := strings.Cut(want, ".json:"); ok {
		want = jsonAt(ts, file+".json", path)
	}
	x, errX := strconv.ParseFloat(got, 64)
	y, errY := strconv.ParseFloat(want, 64)
	if same := got == want || errX == nil && errY == nil && math.Abs(x-y) <= tolerance*math.Abs(y); same == negated {
		ts.Fatalf("%s is %s; compared with %s", args[1], got, want)
	}
}

// jsonAt gives a string as it is, and any other value as JSON. What is absent is null.
func jsonAt(ts *testscript.TestScript, file, path string) string {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(file)), &value))
	for key := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		object, _ := value.(map[string]any)
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			value = list[i]
		} else if key == "#" {
			value = len(list)
		} else {
			value = object[key]
		}
	}
	if text, ok := value.(string); ok {
		return text
	}
	text, err := json.Marshal(value)
	ts.Check(err)
	return string(text)
}
