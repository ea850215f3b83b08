package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^(?:<!-- file: (\\S+) -->\\s*)?```(\\w*)\n(.*?)^```$")
	shownPrompt = regexp.MustCompile(`(?m)^\$ `)
)

// TestDocs runs each page's console blocks, in order, in one scratch folder. A
// block after <!-- file: NAME --> is written there when it is reached.
func TestDocs(t *testing.T) {
	if testing.Short() {
		t.Skip("the examples are of full size")
	}
	pages, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	readme, _ := filepath.Glob(filepath.Join(repository, "README.md"))
	params, scratch := scriptParams(t), t.TempDir()
	params.Dir = scratch
	params.Cmds["shown"] = checkShown
	for _, page := range append(readme, pages...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		script := filepath.Join(scratch, strings.TrimSuffix(filepath.Base(page), ".md")+".txtar")
		if err := os.WriteFile(script, []byte(pageScript(string(text))), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	testscript.Run(t, params)
}

// pageScript turns a page into a script. Commands go through sh, as a reader's do.
func pageScript(page string) string {
	var script, files strings.Builder
	script.WriteString("[!exec:sh] skip\n")
	attach := func(content string) string {
		name := fmt.Sprintf(".page/%d", files.Len())
		fmt.Fprintf(&files, "-- %s --\n%s\n", name, strings.TrimSuffix(content, "\n"))
		return name
	}
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		name, language, body := block[1], block[2], block[3]
		if name != "" {
			fmt.Fprintf(&script, "mkdir %s\ncp %s %s\n", filepath.Dir(name), attach(body), name)
		} else if language == "console" {
			for _, example := range shownPrompt.Split(strings.ReplaceAll(body, "\\\n", ""), -1)[1:] {
				command, shown, _ := strings.Cut(example, "\n")
				command = strings.Replace(command, "go run ./cmd/robustmdp", "robustmdp", 1)
				script.WriteString(exampleScript(command, shown, attach(shown)))
			}
		}
	}
	return script.String() + files.String()
}

// exampleScript expects a command to fail only if the page shows its error.
func exampleScript(command, shown, shownFile string) string {
	condition, run := "", "exec"
	if strings.Contains(command, "--method milp") {
		condition = "[highs] "
	} else if strings.HasPrefix(command, "Rscript ") {
		condition = "[needs:Rscript] "
	} else if script, ok := strings.CutPrefix(command, "python3 "); ok {
		condition, command = "[pandas] ", `"$PYTHON" `+script
	} else if strings.Contains(command, "../shared") {
		condition, command = "[shared] ", strings.ReplaceAll(command, "../shared", `"$SHARED"`)
	}
	if strings.Contains("\n"+shown, "\nrobustmdp: ") {
		run = "! exec"
	}
	return fmt.Sprintf("# %s\n%s%s sh -c 'exec 2>&1; %s'\n%sshown %s\n",
		command, condition, run, strings.ReplaceAll(command, "'", "''"), condition, shownFile)
}

// checkShown wants a file's lines in the last output, in order and adjacent,
// except that "..." skips any lines.
func checkShown(ts *testscript.TestScript, _ bool, args []string) {
	trailingSpace := regexp.MustCompile(`(?m)[ \t]+$`)
	rest := "\n" + trailingSpace.ReplaceAllString(ts.ReadFile("stdout"), "")
	for _, passage := range regexp.MustCompile(`(?m)^\s*\.\.\.$`).Split(trailingSpace.ReplaceAllString(ts.ReadFile(args[0]), ""), -1) {
		if passage = strings.Trim(passage, "\n"); passage == "" {
			continue
		}
		_, after, found := strings.Cut(rest, "\n"+passage+"\n")
		if !found {
			ts.Fatalf("the page shows lines that the command does not print:\n%s", passage)
		}
		rest = "\n" + after
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range rootCommand().Commands() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("the help of %s has no example", cmd.Name())
		}
	}
}
