package draws

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"
)

// readTexts reads each text as a file, and formats the names, rows and notes, or the error.
func readTexts(t *testing.T, texts ...string) string {
	t.Helper()
	files := fstest.MapFS{}
	options := Options{
		FS: files, Parameters: []string{"beta", "gamma"}, Groups: []string{"a", "b", "c"}, MaxValues: 12,
		Axes: []Axis{{Name: "age", Labels: []string{"young", "old"}, LabelOfGroup: []int{0, 0, 1}}},
	}
	for i, text := range texts {
		path := fmt.Sprint(i, ".csv")
		files[path], options.Paths = &fstest.MapFile{Data: []byte(text)}, append(options.Paths, path)
	}
	table, err := Read(t.Context(), options)
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprint(table.Names)
	for _, row := range table.Rows {
		text += fmt.Sprintf(" %v×%.4g", row.Values, row.Weight)
	}
	return text + " | " + strings.Join(table.Notes, "; ")
}

func TestLayouts(t *testing.T) {
	const (
		scalars  = "[beta gamma] [2 10]×1 [3 20]×1 |"
		weighted = "[beta] [2]×1 [3]×0.5 |"
		byGroup  = "[beta.a beta.b beta.c] [4 5 6]×1 |"
		byAge    = "[beta.a beta.b beta.c] [4 4 6]×1 |"
	)
	for text, expected := range map[string]string{
		"Iteration,Chain,Parameter,value\n1,1,gamma,10\n1,2,beta,3\n1,1,beta,2\n1,2,gamma,20\n1,1,y,NA\n": scalars,
		",variable,value\n0,beta,2\n1,beta,3\n2,gamma,10\n3,gamma,20\n":                                   scalars,
		`"('posterior', 'beta')","('prior', 'beta')","('posterior', 'gamma')"` + "\n2,0,10\n3,0,20\n":     scalars,
		"lp__,log_p__,log_g__,beta,gamma\n0,0,0,9,9\n0,-1,-1,2,10\n0,-1,-1,3,20\n":                        scalars,
		"# method=variational\nlp__,beta,gamma\n0,9,9\n0,2,10\n0,3,20\n":                                  scalars,
		"# save_warmup = 1\nbeta,gamma\n9,9\n# Adaptation terminated\n2,10\n3,20\n":                       scalars,
		"beta,gamma,birth_weight\n2,10,1\n3,20,7\n":                                                       scalars,

		"beta,weight\n2,6\n3,3\n4,0\n":                               weighted + " 0.csv: 1 of the 3 draws",
		"beta,.log_weight\n2,-1000\n3,-1000.693147\n4,-Inf\n":        weighted,
		".draw,.variable,.value,weight\n1,beta,2,2\n2,beta,3,1\n":    weighted,
		"beta,divergent__\n2,0\n3,1\n":                               "1 of the 2 draws are divergent transitions",
		"beta,\"('sample_stats', 'diverging')\"\n2,True\n3,True\n":   "2 of the 2 draws are divergent transitions",
		"beta[3],beta[1],beta[2]\n6,4,5\n":                           byGroup + " 0.csv: beta is read in the order of",
		"beta.1,beta.2,beta.3\n4,5,6\n":                              byGroup,
		"beta__0,beta__1,beta__2\n4,5,6\n":                           byGroup,
		"beta[c],beta[a],beta[b]\n6,4,5\n":                           byGroup,
		"beta.c,beta_a,Beta.B\n6,4,5\n":                              byGroup,
		"beta[1],beta[2]\n4,6\n":                                     byAge,
		"age,.draw,.variable,.value\nold,1,beta,6\nyoung,1,beta,4\n": byAge,

		`"('posterior', 'beta[0]', 'old')","('posterior', 'beta[1]', 'young')"` + "\n6,4\n": byAge,
		`"('beta[0]', 0)","('beta[1]', np.int64(1))"` + "\n4,6\n":                           byAge,
	} {
		if actual := readTexts(t, text); !strings.Contains(actual, expected) {
			t.Errorf("%q: %s; expected %s", text, actual, expected)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"beta[1],beta[3]\n1,2\n":                               "do not match the 3 groups",
		"beta[young],beta[odl]\n1,2\n":                         "do not match the 3 groups",
		"beta,gama\n1,2\n":                                     `did you mean "gamma"?`,
		"beta,importance_weight\n1,2\n":                        "name it weight or .log_weight",
		"beta,weight,.log_weight\n1,2,3\n":                     "give the same quantity",
		"beta,weight\n1,-2\n":                                  "0.csv:2: the weight -2 is negative",
		"beta,weight\n1,0\n":                                   "every weight is 0",
		"beta,.log_weight\n1,Inf\n":                            "is not finite",
		"beta\n":                                               "no draws",
		"beta\n" + strings.Repeat("1\n", 13):                   "0.csv:14: there are more rows than the limit of 12",
		"# method = optimize\nlp__,beta\n1,1\n2,2\n":           "Stan's optimizer",
		"# save_warmup = true\nlp__,beta\n1,1\n":               "no comment says where that ends",
		"draw,variable,value\n1,beta,1\n1,beta,2\n":            `0.csv:3: "beta" is repeated`,
		"draw,variable,value\n1,beta,1\n1,gamma,2\n2,beta,1\n": "0.csv:4: the draw that starts on this line has no",
	} {
		if actual := readTexts(t, text); !strings.Contains(actual, expected) {
			t.Errorf("%q: %s; expected %s", text, actual, expected)
		}
	}
}

func TestChainFiles(t *testing.T) {
	const first = "beta,gamma\n2,10\n"
	if actual := readTexts(t, first, "gamma,beta\n20,3\n"); actual != "[beta gamma] [2 10]×1 [3 20]×1 | " {
		t.Error(actual)
	}
	if actual := readTexts(t, first, "beta\n3\n"); !strings.Contains(actual, "1.csv:1: the parameters or") {
		t.Error(actual)
	}
}

func TestSplitNormalizesEachPart(t *testing.T) {
	table := &Table{}
	for i := 1; i <= 6; i++ {
		table.Rows = append(table.Rows, Row{Number: i, Values: []float64{float64(i)}, Weight: float64(i)})
	}
	training, heldOut := table.Split(4, 2, rand.NewPCG(1, 2))
	seen := map[int]bool{}
	for _, part := range [][]Row{training, heldOut} {
		total := 0
		for _, row := range part {
			total, seen[row.Number] = total+row.Number, true
		}
		for _, row := range part {
			if expected := float64(row.Number) / float64(total); math.Abs(row.Weight-expected) > 1e-15 {
				t.Errorf("row %d has weight %g; expected %g", row.Number, row.Weight, expected)
			}
		}
	}
	if len(seen) != 6 {
		t.Errorf("the parts overlap: %v, %v", training, heldOut)
	}
}
