package solver_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The page's commands run as written, but for the clone's path.
func TestAnotherModuleCanFollowTheDocs(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	must := func(data []byte, err error) []byte {
		t.Helper()
		if err != nil {
			t.Fatalf("%v\n%s", err, data)
		}
		return data
	}
	clone, err := filepath.Abs("..")
	must(nil, err)
	page, dir := must(os.ReadFile(filepath.Join(clone, "docs", "go-api.md"))), t.TempDir()
	block := func(language string) []byte {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1]
	}
	must(nil, os.WriteFile(filepath.Join(dir, "main.go"), block("go"), 0o666))
	must(nil, os.WriteFile(filepath.Join(dir, "go.sum"), must(os.ReadFile(filepath.Join(clone, "go.sum"))), 0o666))
	var output []byte
	for line := range strings.Lines(string(block("sh"))) {
		words := strings.Fields(line)
		for i := range words {
			words[i] = strings.Replace(words[i], "../robustmdp", clone, 1)
		}
		cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
		output = must(cmd.CombinedOutput())
	}
	if want := string(block("text")); !strings.HasSuffix(string(output), want) {
		t.Errorf("the program prints %q, and the page says %q", output, want)
	}
}
