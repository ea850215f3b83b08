// Package needs guards the tests that need something from outside the repository.
// A test that is left out adds its name to the list that `make test` prints.
package needs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Require skips the test if something is missing, or fails it under CI=true.
func Require(t testing.TB, missing error) {
	t.Helper()
	if !Met(t, missing) {
		t.SkipNow()
	}
}

// Met is like [Require], for a test that leaves out only a part.
func Met(t testing.TB, missing error) bool {
	t.Helper()
	if missing != nil && os.Getenv("CI") == "true" {
		t.Errorf("CI runs every test, but: %v", missing)
	} else if missing != nil {
		record(t, missing.Error())
	}
	return missing == nil
}

// Program says why a program cannot be run, or gives nil.
func Program(name string) error {
	_, err := exec.LookPath(name)
	return err
}

// SharedFolder is where the public models are kept: beside the repository.
func SharedFolder() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", "shared")
}

// HasShared reports whether that folder is there. CI may go without it.
func HasShared(t testing.TB) bool {
	t.Helper()
	_, err := os.Stat(SharedFolder())
	if err != nil {
		record(t, "there is no ../shared")
	}
	return err == nil
}

// Shared gives a path within that folder, or skips the test if there is none.
func Shared(t testing.TB, path ...string) string {
	t.Helper()
	if !HasShared(t) {
		t.SkipNow()
	}
	return filepath.Join(append([]string{SharedFolder()}, path...)...)
}

func record(t testing.TB, why string) {
	t.Helper()
	t.Log("SKIPPED:", why)
	if list, err := os.OpenFile(os.Getenv("ROBUSTMDP_SKIPPED"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		defer list.Close()
		folder, _ := os.Getwd()
		first, _, _ := strings.Cut(why, "\n")
		fmt.Fprintf(list, "%s: %s: %s\n", folder, t.Name(), first)
	}
}
