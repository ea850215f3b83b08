package modelspec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"robustmdp/modelspec"
)

const tableHeader = "idstatefrom,idaction,idstateto,probability,reward\n"

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func requireFault(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestRowsThatStartWithAHash(t *testing.T) {
	for _, rows := range []string{"#1,go,#2,1,1\n#2,go,#1,1,1\n", "\"#1\",go,2,1,1\n# a note, and more\n2,go,#1,1,1\n"} {
		if in, err := loadTableText(t, tableHeader+rows, 1); err != nil || in.Model.NumPairs() != 2 {
			t.Errorf("%q: %v", rows, err)
		}
	}
	_, err := loadTableText(t, tableHeader+"0,0,0,1,1\n#0,1,0,1,9\n", 1)
	requireFault(t, err, ":3: this row starts with #")
	_, err = loadTableText(t, tableHeader+"#1,go,#2,1,1\n#2,go,#", 1)
	requireFault(t, err, ":3: the header has 5 cells, but this row has 3")
}

func TestPolicyForAStateThatStartsWithAHash(t *testing.T) {
	in, err := loadTableText(t, tableHeader+"\"#1\",go,2,1,1\n2,go,2,1,1\n", 1)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := modelspec.ReadPolicy(tempFile(t, "idstate,idaction\n2,go\n#1,go\n"), in.Model); err != nil {
		t.Error(err)
	}
	_, err = modelspec.ReadPolicy(tempFile(t, "idstate,idaction\n#2,go\n#1,go\n"), in.Model)
	requireFault(t, err, `no state "#2"`)
}

func TestColumnsThatWouldWeighTheRows(t *testing.T) {
	table := tempFile(t, "idoutcome,weight,"+tableHeader+"a,3,0,0,0,1,1\nb,1,0,0,0,1,2\n")
	opts := modelspec.Options{DiscountOptional: true}
	_, err := modelspec.Load(t.Context(), table, opts)
	requireFault(t, err, "has a weight column")
	opts.Weights = tempFile(t, "idoutcome,weight\na,3\nb,1\n")
	if in, err := modelspec.Load(t.Context(), table, opts); err != nil || !slices.Equal(in.Model.Weights(), []float64{0.75, 0.25}) {
		t.Errorf("with a file of weights: %v", err)
	}
	for _, name := range []string{"n", "Freq", "size"} {
		_, _, err := modelspec.ReadLog(t.Context(), tempFile(t, "idstatefrom,idaction,idstateto,reward,"+name+"\n0,0,0,1,10\n"), modelspec.LogOptions{})
		requireFault(t, err, "did you mean count?")
	}
}

func TestFilesThatAFolderWouldPassOver(t *testing.T) {
	for name, meant := range map[string]string{"train.csv": "training", "init.csv": "initial", "params.csv": "parameters", "test-weights.csv": "test_weights"} {
		_, err := modelspec.Load(t.Context(), folderOf(t, map[string]string{"true.csv": cleanTable, name: ""}), modelspec.Options{DiscountOptional: true})
		requireFault(t, err, "did you mean "+meant+".csv?")
	}
}

func TestDrawsFromStan(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"spec.yaml": "kind: compartments\npopulation: 1\ndiscount_rate: 1\ncompartments: [A, B]\nactions: {wait: {}}\n" +
			"transitions: [{from: A, to: B, rate: 0}]\ncost: 10 * K + k\noutcomes: {draws: draws.csv}\n",
		"draws.csv": strings.Repeat("#     k = 0.05 (Default)\n", 60) + "lp__,k,K\n# Adaptation terminated\n# 0.5, 0.7\n-7,2,3\n#\n#  Elapsed Time: 1 s\n",
	})
	in, err := modelspec.Load(t.Context(), filepath.Join(dir, "spec.yaml"), modelspec.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := -in.Model.Outcomes[0].Reward[0] / (1 - in.Model.Discount); got != 32 {
		t.Errorf("the cost is %v, want 32", got)
	}
}

func TestSpecsThatSplitOrRepeatAName(t *testing.T) {
	const spec = "kind: compartments\npopulation: 1\ndiscount_rate: 1\ncompartments: [A, B]\nactions: {wait: {}}\n" +
		"transitions: [{from: A, to: B, rate: 0}]\ncost: x\n"
	for ending, want := range map[string]string{
		"outcomes: {scenarios: {1: {set: {x: 2}}, 1.0: {set: {x: 3}}}}":                 `:8: two outcomes would have the id "1"`,
		"outcomes: {scenarios: {a: {set: {x: {uniform: [1, 2]}}}, a/0: {set: {x: 3}}}}": `:8: two outcomes would have the id "a/0"`,
		"parameters: {x: 1,5}": "write decimals with a point",
	} {
		_, err := modelspec.Load(t.Context(), filepath.Join(folderOf(t, map[string]string{"spec.yaml": spec + ending}), "spec.yaml"), modelspec.Options{})
		requireFault(t, err, want)
	}
}

func TestStartTakesCountsInAnyOrder(t *testing.T) {
	for _, start := range []string{"S=3,I=1", "I=1,S=3", "R=1, I=1", "S=3,I=1,R=1"} {
		in, err := modelspec.Load(t.Context(), "sir", modelspec.Options{Start: start})
		if err != nil {
			t.Fatal(err)
		}
		if got := in.Model.States.IDs[slices.Index(in.Model.Initial, 1)]; got != "S=3,I=1" {
			t.Errorf("%s starts in %s", start, got)
		}
	}
	for start, want := range map[string]string{"I=1": "more than one state", "S=9,I=1": "no state has", "3": "has no state"} {
		_, err := modelspec.Load(t.Context(), "sir", modelspec.Options{Start: start})
		requireFault(t, err, want)
	}
}

// Small integers, large ones and labels are held in different ways, and each
// goroutine meets other ids.
func TestMixedIDsOnAnyThreads(t *testing.T) {
	want := []string{"-3"}
	for i := range 20_000 {
		want = append(want, fmt.Sprint(i*i))
	}
	for i := range 20_000 {
		want = append(want, fmt.Sprint("s", i))
	}
	text := []byte(tableHeader)
	for i, id := range want {
		text = fmt.Appendf(text, "%s,go,%s,1,%d\n", id, want[(i+1)%len(want)], i)
	}
	for _, threads := range []int{1, 4} {
		in, err := loadTableText(t, string(shuffleRows(text)), threads)
		if err != nil || !slices.Equal(in.Model.States.IDs, want) {
			t.Fatalf("%d threads: the ids differ; error %v", threads, err)
		}
		for i, next := range in.Model.Outcomes[0].Next {
			if reward := in.Model.Outcomes[0].Reward[i]; int(next) != (i+1)%len(want) || reward != float64(i) {
				t.Fatalf("%d threads: state %d leads to %d and pays %v", threads, i, next, reward)
			}
		}
	}
}
