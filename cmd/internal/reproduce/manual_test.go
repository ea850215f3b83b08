//go:build !race

package reproduce

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"robustmdp/solver/learn"
)

// The manual's table takes 240 million steps, too many for the race detector.
func TestManualHasTheComputedErrors(t *testing.T) {
	page, err := os.ReadFile("../../../docs/papers.md")
	if err != nil {
		t.Fatal(err)
	}
	j := &job{Seed: 1, Seeds: 20, ctx: t.Context(), studies: map[setting]*studied{}}
	base := authors()
	for initialName, initial := range map[string]learn.Interval{"(−10, 0]": base.initial, "[0, 1)": {Low: -1, High: 0}} {
		for sizeName, size := range map[string]learn.StepSize{
			authorsStepSize: base.stepSize, "constant 0.1": {Constant: 0.1}, "100/(99 + visits)": {Visits: 100},
		} {
			plain, staged, err := j.race(setting{firstStage: base.firstStage, stepSize: size, initial: initial})
			if err != nil {
				t.Fatal(err)
			}
			if row := fmt.Sprintf("| %s | %s | %.2g | %.2g |", initialName, sizeName, plain.Median, staged.Median); !strings.Contains(string(page), row) {
				t.Errorf("docs/papers.md lacks the row %s", row)
			}
		}
	}
}
