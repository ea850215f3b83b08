package modelspec_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"

	"robustmdp/internal/mdptest"
	"robustmdp/internal/needs"
	"robustmdp/modelspec"
	"robustmdp/solver/mdp"
)

const cleanTable = `idstatefrom,idaction,idstateto,probability,reward,idoutcome
1,go,1,0.25,1.125,0
1,go,100000,0.75,-2,0
1,stay,1,1,1234.5,0
100000,go,1,1,0,0
1,go,1,0.5,3,1
1,go,100000,0.5,3,1
1,stay,1,1,2,1
100000,go,100000,1,1e-3,1
`

var cleanModel = &mdp.Model{
	States: mdp.Labels{IDs: []string{"1", "100000"}}, Actions: mdp.Labels{IDs: []string{"go", "stay"}},
	FirstPair: []int32{0, 2, 3}, PairAction: []int32{0, 1, 0}, Initial: []float64{0.5, 0.5}, Discount: 0.5,
	Outcomes: []mdp.Outcome{
		{
			ID: "0", Weight: 0.5, FirstArc: []int32{0, 2, 3, 4}, Next: []int32{0, 1, 0, 0}, Prob: []float64{0.25, 0.75, 1, 1},
			Reward: []float64{0.25*1.125 - 0.75*2, 1234.5, 0}, ArcReward: []float64{1.125, -2, 1234.5, 0},
		},
		{ID: "1", Weight: 0.5, FirstArc: []int32{0, 2, 3, 4}, Next: []int32{0, 1, 0, 1}, Prob: []float64{0.5, 0.5, 1, 1}, Reward: []float64{3, 2, 0.001}},
	},
}

func tempFile(tb testing.TB, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "file.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func loadTableText(tb testing.TB, text string, threads int) (*modelspec.Input, error) {
	tb.Helper()
	return modelspec.Load(tb.Context(), tempFile(tb, text), modelspec.Options{Discount: new(0.5), Threads: threads})
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, text)
	w.Close()
	return packed.String()
}

func xzipped(text string) string {
	var packed bytes.Buffer
	w, _ := xz.WriterConfig{DictCap: 1 << 12, BlockSize: 100}.NewWriter(&packed)
	fmt.Fprint(w, text)
	w.Close()
	return packed.String()
}

func savedForms() map[string]string {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanTable) }
	edit := func(pattern, with string) string {
		return regexp.MustCompile(pattern).ReplaceAllString(cleanTable, with)
	}
	indexed := func(corner, format string) string {
		lines := slices.Collect(strings.Lines(cleanTable))
		text := corner + regexp.MustCompile(`\w+`).ReplaceAllString(lines[0], `"$0"`)
		for i, line := range lines[1:] {
			text += fmt.Sprintf(format, i+1) + line
		}
		return text
	}
	header, _, _ := strings.Cut(cleanTable, "\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(",", "\t", "\n", "\r\n"))
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(cleanTable)
	return map[string]string{
		"clean":                  cleanTable,
		"byte-order mark":        "\ufeff" + cleanTable,
		"UTF-16 from Excel":      little,
		"UTF-16, big end":        big,
		"CRLF":                   swap("\n", "\r\n"),
		"CR":                     swap("\n", "\r"),
		"no last line break":     strings.TrimSpace(cleanTable),
		"decimal commas":         swap(",", ";", ".", ","),
		"decimal commas in tabs": swap(",", "\t", ".", ","),
		"quoted decimal commas":  strings.ReplaceAll(edit(`\d+\.\d+`, `"$0"`), ".", ","),
		"semicolons and points":  swap(",", ";"),
		"Excel's sep line":       "sep=;\n" + swap(",", ";"),
		"all quoted":             edit(`[^,\n]+`, `"$0"`),
		"quoted and spaced":      edit(`[^,\n]+`, ` "$0" `),
		"headers for people":     swap(header, "ID State From,IdAction,id_state_to,PROBABILITY,Reward,id.outcome"),
		"stray spaces":           swap(",", " ,\u00a0", "\n", " \n "),
		"empty rows":             swap("\n", "\n\n,,,,,\n  \n"),
		"empty columns":          swap("\n", ",,\n"),
		"title":                  "Reward model, 2024\nreward\n,,,\n" + cleanTable,
		"comments":               swap("\n", "\n# a comment\n"),
		"comments from Excel":    swap("\n", "\n# a comment,,,,,\n"),
		"many comments on top":   strings.Repeat("# a setting = 1\n", 80) + cleanTable,
		"R's write.csv":          indexed(`"",`, `"%d",`),
		"R's write.table":        strings.ReplaceAll(indexed("", `"%d",`), ",", " "),
		"pandas' index":          indexed(",", "%d,"),
		"pandas' index, reread":  indexed("Unnamed: 0,", "%d,"),
		"ids from R and NumPy":   swap("go,100000", "go,1e+05", "\n1,go", "\n1.0,go", "\n1,stay", "\n1.000e+00,stay"),
		"percentages":            swap("0.25", "25%", "0.75", "75.0 %"),
		"thousands":              swap("1234.5", `"1,234.5"`),
		"typeset minus":          swap("-2", "\u22122"),
		"header again":           swap("1,go,1,0.5", header+"\n1,go,1,0.5"),
		"shuffled":               string(shuffleRows([]byte(cleanTable))),
		"repeated rows":          swap("1,stay,1,1,2,1\n", "1,stay,1,0.75,2,1\n1,stay,1,0.25,2,1\n"),
		"probability 0":          cleanTable + "1,stay,100000,0,2,1\n",
		"gzip":                   gzipped("\ufeff" + cleanTable),
		"xz":                     xzipped(cleanTable),
	}
}

func TestTableAsPeopleSaveIt(t *testing.T) {
	for name, text := range savedForms() {
		if in, err := loadTableText(t, text, 1); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !reflect.DeepEqual(in.Model, cleanModel) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, in.Model, cleanModel)
		}
	}
}

func TestNoCutArchiveLoads(t *testing.T) {
	for name, packed := range map[string]string{"gzip": gzipped(cleanTable), "xz": xzipped(cleanTable)} {
		for size := 6; size < len(packed); size++ {
			if _, err := loadTableText(t, packed[:size], 1); err == nil || !strings.Contains(err.Error(), "archive is cut short") {
				t.Errorf("%s cut to %d of %d bytes: %v", name, size, len(packed), err)
			}
		}
	}
}

// The tables span many blocks and chunks.
func TestTableIsTheSameInAnyOrderOnAnyThreads(t *testing.T) {
	for _, prepare := range []func(*mdp.Model){nil, labelStates("S=%d,\n\"I\"=%d")} {
		m, text := generatedTable(t, "garnet-400-5-1", prepare)
		first, err := loadTableText(t, string(text), 1)
		if err != nil {
			t.Fatal(err)
		}
		requireSameDynamics(t, first.Model, m)
		if prepare == nil {
			text = shuffleRows(text)
		}
		second, err := loadTableText(t, string(text), 4)
		if err != nil || !reflect.DeepEqual(first.Model, second.Model) {
			t.Errorf("the model differs; error %v", err)
		}
	}
}

func TestFirstFaultsOnAnyThreads(t *testing.T) {
	_, text := generatedTable(t, "garnet-400-5-1", nil)
	lines := slices.Collect(strings.Lines(string(text)))
	var want []string
	for i := 3000; i < len(lines); i += 3000 {
		lines[i] = "0,0,0,half,0,0\n"
		want = append(want, fmt.Sprintf(":%d:", i+1))
	}
	for _, threads := range []int{1, 4} {
		_, err := loadTableText(t, strings.Join(lines, ""), threads)
		if got := regexp.MustCompile(`:\d+:`).FindAllString(fmt.Sprint(err), -1); !slices.Equal(got, want[:10]) || !strings.Contains(err.Error(), "more faults") {
			t.Errorf("%d threads: %v", threads, err)
		}
	}
}

func TestLoadStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := modelspec.Load(ctx, tempFile(t, cleanTable), modelspec.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// requireSameDynamics compares each pair's backup of values that tell the states apart.
func requireSameDynamics(t *testing.T, got, want *mdp.Model) {
	t.Helper()
	if !reflect.DeepEqual(got.States, want.States) || !slices.Equal(got.FirstPair, want.FirstPair) ||
		!slices.Equal(got.OutcomeIDs(), want.OutcomeIDs()) || got.Sense != want.Sense {
		t.Fatalf("layout:\n got %+v\nwant %+v", got, want)
	}
	values := make([]float64, want.NumStates())
	for s := range values {
		values[s] = math.Sin(float64(s + 1))
	}
	for pair, action := range want.PairAction {
		if a := int(got.PairAction[pair]); got.Actions.IDs[a] != want.Actions.IDs[action] || got.Actions.Name(a) != want.Actions.Name(int(action)) {
			t.Fatalf("pair %d has action %q, want %q", pair, got.Actions.IDs[a], want.Actions.IDs[action])
		}
		for w := range want.Outcomes {
			g, o := &got.Outcomes[w], &want.Outcomes[w]
			if math.Abs(g.Q(pair, 1, values)-o.Q(pair, 1, values)) > 1e-14*max(1, math.Abs(o.Reward[pair])) || math.Abs(g.Weight-o.Weight) > 1e-15 {
				t.Fatalf("outcome %d, pair %d:\n got %+v\nwant %+v", w, pair, g, o)
			}
		}
	}
}

var oddLabels = []string{"=1+1", "'=1+1", "-x", "-1", "@a", "+1", `a "b"`, "S=1,I=2", "a;b", "two\nlines", "<script>", "007", "7", "1.5", "é", "#1", "NA", "'", "idstatefrom"}

func TestFolderRoundTrip(t *testing.T) {
	for seed := range 150 {
		rng := mdptest.Seeded(seed)
		odd := func(labels []string) []string {
			for i, j := range rng.Perm(len(oddLabels))[:len(labels)] {
				labels[i] = oddLabels[j]
			}
			return labels
		}
		m := mdptest.Model(rng, mdptest.Size{States: 8, Actions: 3, Outcomes: 4})
		if seed%2 == 0 {
			odd(m.States.IDs)
			odd(m.Actions.IDs)
			for w, id := range odd(m.OutcomeIDs()) {
				m.Outcomes[w].ID = id
			}
		}
		if seed%3 == 0 {
			m.States.Names, m.Actions.Names = odd(slices.Clone(m.States.IDs)), odd(slices.Clone(m.Actions.IDs))
		}
		test := *m
		test.Outcomes = slices.Clone(m.Outcomes)
		slices.Reverse(test.Outcomes)
		want := &modelspec.Input{Model: m, Test: &test, Risk: mdptest.Criterion(rng)}

		got := throughFolder(t, want)
		requireSameDynamics(t, got.Model, m)
		requireSameDynamics(t, got.Test, &test)
		near := func(a, b float64) bool { return math.Abs(a-b) < 1e-15 }
		if got.Risk != want.Risk || got.Model.Discount != m.Discount || got.Test.Discount != m.Discount || !slices.EqualFunc(got.Test.Initial, m.Initial, near) {
			t.Fatalf("seed %d: got %+v, %+v", seed, got, got.Model)
		}
		if again := throughFolder(t, got); !reflect.DeepEqual(again.Model, got.Model) {
			t.Fatalf("seed %d: a second trip changed the model", seed)
		}
	}
}

func throughFolder(t *testing.T, in *modelspec.Input) *modelspec.Input {
	t.Helper()
	dir := t.TempDir()
	if err := modelspec.WriteFolder(t.Context(), dir, in); err != nil {
		t.Fatal(err)
	}
	back, err := modelspec.Load(t.Context(), dir, modelspec.Options{HeldOut: true})
	if err != nil {
		t.Fatal(err)
	}
	return back
}

func TestPublicModelsLoad(t *testing.T) {
	for name, want := range map[string][3]int{ // states, training and test outcomes
		"hiv": {4, 50, 50}, "riverswim": {20, 100, 700}, "ruin/ruin.csv": {11, 1, 0}, "machine/machine_replacement_mdp.csv": {10, 1, 0},
	} {
		in, err := modelspec.Load(t.Context(), needs.Shared(t, "data", name), modelspec.Options{Discount: new(0.9), HeldOut: true})
		if err != nil {
			t.Fatal(err)
		}
		got := [3]int{in.Model.NumStates(), len(in.Model.Outcomes)}
		if in.Test != nil {
			got[2] = len(in.Test.Outcomes)
		}
		if err := in.Model.Validate(); got != want || err != nil {
			t.Errorf("%s: got %v, want %v; %v", name, got, want, err)
		}
	}
}

// Any text gives either a valid model that survives writing, or an *Error.
func FuzzTable(f *testing.F) {
	for name, text := range savedForms() {
		if name != "xz" { // its header may ask for gigabytes
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		in, err := loadTableText(t, text, 1)
		if err != nil {
			if _, ok := errors.AsType[*modelspec.Error](err); !ok {
				t.Fatalf("%T: %v", err, err)
			}
			return
		}
		if err := in.Model.Validate(); err != nil {
			t.Fatal(err)
		}
		requireSameDynamics(t, throughFolder(t, in).Model, in.Model)
	})
}
