package highs

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestCandidates(t *testing.T) {
	conda := t.TempDir()
	t.Setenv("CONDA_PREFIX", conda)
	t.Setenv(pathVariable, "")
	if paths := candidates(); !strings.HasPrefix(paths[0], conda) {
		t.Errorf("the active environment must come first: %q", paths)
	}

	t.Setenv("CONDA_PREFIX", ".")
	for _, path := range candidates() {
		if !filepath.IsAbs(path) && (filepath.Base(path) != path || runtime.GOOS == "darwin") {
			t.Errorf("%q depends on the working directory", path)
		}
	}

	chosen := filepath.Join(conda, "mine.so")
	t.Setenv(pathVariable, chosen)
	if paths := candidates(); !slices.Equal(paths, []string{chosen}) {
		t.Errorf("a library that the user names must be the only one tried: %q", paths)
	}
}

func TestWrongLibrarySaysWhyAndHowToGetIt(t *testing.T) {
	text := filepath.Join(t.TempDir(), "text.so")
	if err := os.WriteFile(text, []byte("not a library"), 0o600); err != nil {
		t.Fatal(err)
	}
	other := map[string]string{"linux": "libm.so.6", "darwin": "/usr/lib/libSystem.B.dylib", "windows": "kernel32.dll"}[runtime.GOOS]
	_, err := first([]string{text + ".absent", text, other})
	if !errors.Is(err, ErrUnavailable) {
		t.Fatal(err)
	}
	for _, want := range []string{text + ".absent: ", text + ": ", other + ": it is not HiGHS", "make highs", pathVariable} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in: %v", want, err)
		}
	}
}
