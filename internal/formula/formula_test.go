package formula

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/expr-lang/expr"
)

func randomArithmetic(rng *rand.Rand, depth int) string {
	if depth == 0 {
		return []string{"x", "y", "2.0", "0.5"}[rng.IntN(4)]
	}
	forms := []string{
		"%s + %s", "%s - %s", "(%s) * %s", "%s / (1 + abs(%s))", "-abs(%s) ^ 2 - %s", "min(%s, %s, y)", "max(%s, %s)",
		"floor(%s) + ceil(%s)", "(x < y ? %s : %s)", "(%s >= 1 and not (x == y) or y != 2 && x <= 1 ? 1.0 : %s)",
	}
	return fmt.Sprintf(forms[rng.IntN(len(forms))], randomArithmetic(rng, rng.IntN(depth)), randomArithmetic(rng, depth-1))
}

func TestAgreesWithExprsOwnMachine(t *testing.T) {
	rng, xs, out := rand.New(rand.NewPCG(1, 2)), []float64{-1.5, 0, 1, 2, 7}, make([]float64, 5)
	for range 300 {
		text := randomArithmetic(rng, 4)
		f, err := Parse(text)
		if err != nil {
			t.Fatal(text, err)
		}
		var args [][]float64
		for _, name := range f.Names {
			args = append(args, map[string][]float64{"x": xs, "y": {2}}[name])
		}
		evalBlock(f, out, args)
		for i, x := range xs {
			if want, err := expr.Eval(text, map[string]any{"x": x, "y": 2.0}); err != nil || want != out[i] {
				t.Fatalf("%s at x = %v is %v, want %v (%v)", text, x, out[i], want, err)
			}
		}
	}
}

func TestValuesAtZero(t *testing.T) {
	for text, want := range map[string]float64{
		"1/2": 0.5, "010": 10, "2 ** 3 ^ 2": 512, "exp(x) + sqrt(4) + log(1)": 3, "3 * (x < 1)": 3,
		"9000000000 * 9000000000":   8.1e19,
		"x > 0 ? 1 / x : 7":         7,
		"x > 0 and x / x > 0":       0,
		"x / x > 0 ? 1 : 2":         math.NaN(),
		"max(x / x, 1)":             math.NaN(),
		"if x > 0 { 1 } else { 2 }": 2,
	} {
		f, err := Parse(text)
		if err != nil {
			t.Fatal(text, err)
		}
		if got := f.Value(func(string) float64 { return 0 }); got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
			t.Errorf("%s = %v, want %v", text, got, want)
		}
	}
}

func TestOnlyArithmeticPasses(t *testing.T) {
	for _, text := range []string{
		"", "1..1000000000", `"a" + "b"`, "I == R == 0", "0 <= R == 0", "x != 1 < 2", "under(x + 1)", "x[0]", "now()", "map(1..9, #)", "let a = 1; a", "x; y", "true", "nil",
		"x // 2", "not x > 1", "x + 1 ? 1 : 2", "min(1)", "exp(1, 2)", "2x", "x y",
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// A block of values is the same as each of them alone.
func FuzzFormula(f *testing.F) {
	f.Add("a * S * I / N")
	f.Add("0 < I < 3 ? max(1, -I, 2) ^ 2 : exp(S)")
	f.Add("1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<(1<x<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2)<2")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			return
		}
		xs, out, args := []float64{0, 1, 2.5}, make([]float64, 3), [][]float64{}
		for range parsed.Names {
			args = append(args, xs)
		}
		evalBlock(parsed, out, args)
		for i, x := range xs {
			if want := parsed.Value(func(string) float64 { return x }); want != out[i] && (!math.IsNaN(want) || !math.IsNaN(out[i])) {
				t.Errorf("%q at %v is %v alone and %v in a block", text, x, want, out[i])
			}
		}
	})
}

// evalBlock takes for each name a value in every lane, or one for all.
func evalBlock(f *Formula, out []float64, args [][]float64) {
	var p Program
	var inputs []Ref
	for _, arg := range args {
		inputs = append(inputs, p.Input(map[bool]Changes{true: WithLane, false: WithState}[len(arg) == 1]))
	}
	result := p.Add(f.Root, func(n *Node) Ref {
		if n.Op == Contacts {
			return p.Constant(math.NaN())
		}
		return inputs[slices.Index(f.Names, n.Name)]
	})
	r, m := p.Routine(result), p.NewMachine(len(out))
	for i, arg := range args {
		Fill(m.Vector(inputs[i]), arg[0])
		copy(m.Vector(inputs[i]), arg)
	}
	m.Prepare(r, len(out))
	m.Run(r, len(out))
	copy(out, m.Vector(result))
}

func TestBracketedAndOrderedChainsKeepTheirMeaning(t *testing.T) {
	for text, want := range map[string]float64{"(x == 1) == 0": 1, "1 < x <= 2": 1, "x == 2 and x == 2": 1, "x == 2 ? x == 1 : 5": 0, "not under(a) and x > 1": 0} {
		f, err := Parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if got := f.Value(func(name string) float64 { return map[string]float64{"x": 2, "under(a)": 1}[name] }); got != want {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
}
