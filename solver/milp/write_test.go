package milp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/mdptest"
	"robustmdp/internal/needs"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// highsProgram finds the program that comes with the library.
func highsProgram(t *testing.T) string {
	if beside := filepath.Join(os.Getenv("ROBUSTMDP_HIGHS"), "../../bin/highs"); needs.Program(beside) == nil {
		return beside
	}
	needs.Require(t, needs.Program("highs"))
	return "highs"
}

func TestExportsSolveInTheHighsProgram(t *testing.T) {
	program, dir := highsProgram(t), t.TempDir()
	write := func(name string, text []byte) {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("tight.txt", []byte("mip_rel_gap = 1e-7\nmip_abs_gap = 0\nmip_feasibility_tolerance = 1e-9\n"))
	hostile := []string{"x\nEnd\n", "\r\nENDATA", `\ + 1e9 b >= 0`, "é \u2028\x1b[2J", "=1+1", strings.Repeat("Bounds ", 200)}
	for seed := range 30 {
		m, c, _ := draw(seed)
		copy(m.States.IDs, hostile)
		copy(m.Actions.IDs, hostile)
		m.Outcomes[0].ID = hostile[0]
		if largest := m.LargestReward(); largest > 0 { // The file keeps the user's units, and the program's tolerances are absolute.
			for _, o := range m.Outcomes {
				floats.Scale(37/largest, o.Reward)
			}
		}
		p, err := Build(m, c)
		if err != nil {
			t.Fatal(err)
		}
		best := mdptest.Optimum(m, c)
		for name, export := range map[string]func(io.Writer) error{"m.lp": p.WriteLP, "m.mps": p.WriteMPS} {
			var text bytes.Buffer
			want := map[string]float64{"m.lp": m.Sense.Signed(best), "m.mps": -best}[name]
			if err := export(&text); err != nil {
				t.Fatal(err)
			}
			if bad := regexp.MustCompile(`[^ -~\n]|.{256}`).Find(text.Bytes()); bad != nil {
				t.Errorf("seed %d: %s holds %q", seed, name, bad)
			}
			write(name, text.Bytes())
			cmd := exec.Command(program, "--options_file", "tight.txt", name)
			cmd.Dir = dir
			log, err := cmd.CombinedOutput()
			found := regexp.MustCompile(`Status +Optimal\s+Primal bound +(\S+)`).FindSubmatch(log)
			if err != nil || found == nil {
				t.Fatalf("seed %d, %s: %v\n%s", seed, name, err, log)
			}
			if got, err := strconv.ParseFloat(string(found[1]), 64); err != nil || math.Abs(got-want) > gap*max(1, math.Abs(want)) {
				t.Errorf("seed %d, %s: objective %s, want %v", seed, name, found[1], want)
			}
		}
	}
}

// Each solver names the columns that are 1, so the policy is read back and evaluated.
func TestExportsGiveTheBestPolicyInCBCAndGLPK(t *testing.T) {
	needs.Require(t, errors.Join(needs.Program("cbc"), needs.Program("glpsol")))
	dir, chosen := t.TempDir(), regexp.MustCompile(`pi_s(\d+)_a(\d+)[\s*]+1\s`)
	for seed := range 8 {
		m, c := mdptest.Generate(t, fmt.Sprintf("%s-%d", []string{"lockdown-5-4", "garnet-5-3"}[seed%2], seed)), risk.Criterion{Lambda: 0.5, Alpha: 0.7}
		if seed%4 > 1 {
			m.Sense = mdp.Minimize
		}
		p, err := Build(m, c)
		if err != nil {
			t.Fatal(err)
		}
		var lp, mps bytes.Buffer
		if err := errors.Join(p.WriteLP(&lp), p.WriteMPS(&mps), os.WriteFile(filepath.Join(dir, "m.lp"), lp.Bytes(), 0o600), os.WriteFile(filepath.Join(dir, "m.mps"), mps.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		for _, command := range []string{"cbc m.lp solve solu out", "cbc m.mps solve solu out", "glpsol --lp m.lp -o out", "glpsol --freemps m.mps -o out"} {
			words := strings.Fields(command)
			cmd := exec.Command(words[0], words[1:]...)
			cmd.Dir = dir
			log, ran := cmd.CombinedOutput()
			answer, read := os.ReadFile(filepath.Join(dir, "out"))
			if err := errors.Join(ran, read, os.Remove(filepath.Join(dir, "out"))); err != nil {
				t.Fatalf("seed %d, %s: %v\n%s", seed, command, err, log)
			}
			policy := m.FirstActions()
			for _, match := range chosen.FindAllStringSubmatch(string(answer), -1) {
				state, _ := strconv.Atoi(match[1])
				action, _ := strconv.Atoi(match[2])
				policy[state] = int32(m.Pair(state, action))
			}
			if got, want := mdptest.Objective(m, c, policy), mdptest.Optimum(m, c); got < want-1e-5*math.Abs(want) {
				t.Errorf("seed %d, %s: its policy is worth %v, and the best %v", seed, command, got, want)
			}
		}
	}
}
