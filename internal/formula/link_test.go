package formula

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats/scalar"
)

const parameterValue = 2

// A testProgram has the state x, and the parameter y at parameterValue.
type testProgram struct {
	Program
	x, y Ref
}

func newTestProgram() *testProgram {
	p := new(testProgram)
	p.x, p.y = p.Input(WithState), p.Input(WithLane)
	return p
}

func (p *testProgram) compile(t *testing.T, text string) Ref {
	t.Helper()
	f, err := Parse(text)
	if err != nil {
		t.Fatal(text, err)
	}
	return p.Add(f.Root, func(n *Node) Ref { return map[string]Ref{"x": p.x, "y": p.y}[n.Name] })
}

func (p *testProgram) evaluate(value Ref, x float64) float64 {
	m := p.NewMachine(0)
	m.Scalars[p.x], m.Scalars[p.y] = x, parameterValue
	m.RunAll(p.Routine(value))
	return m.Scalars[value]
}

func TestLinkedStagesAgreeWithScalars(t *testing.T) {
	const tolerance = 1e-12
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		p, texts := newTestProgram(), [2]string{randomArithmetic(random, 5), randomArithmetic(random, 5)}
		first, second := p.compile(t, texts[0]), p.compile(t, texts[1]+" + "+texts[0])
		skipped, result := p.Input(WithState), p.Input(WithState)
		// The last stage overwrites an input that it reads, and needs what the skipped stage would compute.
		frame := p.Link(nil,
			Stage{Assignments: []Assignment{{result, first}}},
			Stage{Assignments: []Assignment{{skipped, second}}, IsOptional: true},
			Stage{Assignments: []Assignment{{p.x, p.NewReassociation()(second)}}},
		).NewFrame()
		frame.Row(p.x)[5], frame.Row(p.y)[5] = 1.5, parameterValue
		frame.Run(0)
		frame.Run(2)
		for target, value := range map[Ref]Ref{result: first, p.x: second} {
			actual, expected := frame.Row(target)[5], p.evaluate(value, 1.5)
			if !scalar.EqualWithinAbsOrRel(actual, expected, tolerance, tolerance) {
				t.Fatalf("%q gives %v, expected %v", texts, actual, expected)
			}
		}
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	const x, tolerance = 1.3, 1e-6
	for _, text := range []string{
		"x * x / (y + x) - x", "exp(-x ^ 2) + y ^ x + x ^ 0.5", "sqrt(x) * log(x) * sin(x) * cos(y * x)",
		"min(x, y) + 3 * max(x, y) + abs(1 - x)", "x > 1 ? x * floor(y * x) : y",
	} {
		p := newTestProgram()
		value := p.compile(t, text)
		expected := fd.Derivative(func(x float64) float64 { return p.evaluate(value, x) }, x,
			&fd.Settings{Formula: fd.Central})
		if actual := p.evaluate(p.Gradient(value, WithState)[p.x], x); math.Abs(actual-expected) > tolerance {
			t.Errorf("the derivative of %s is %v, expected %v", text, actual, expected)
		}
	}
}

func TestMarginsArePositiveWhereFormulasHold(t *testing.T) {
	for _, text := range []string{
		"x > y", "x >= y", "x < y", "x <= y", "x == y", "x != y", "x - y", "x == 0", "x / 10 > 0.2",
		"not (x > y) and x > 0", "x > 2 or y > 5", "y > 1 ? x > 1 : x < 1",
	} {
		p := newTestProgram()
		value := p.compile(t, text)
		margin := p.Margin(value)
		for x := 0.0; x < 4; x++ {
			if actual, holds := p.evaluate(margin, x), p.evaluate(value, x) != 0; actual == 0 || actual > 0 != holds {
				t.Errorf("the margin of %s is %v at x = %v", text, actual, x)
			}
		}
	}
}

func TestDivideOutFindsOnlyMultiples(t *testing.T) {
	for text, expected := range map[string]float64{
		"y * x / 4": 0.5, "x * y + 3 * x": 5, "y > 1 ? 2 * x : 0": 2, "x * x": 3,
		"x + 1": math.NaN(), "y / x": math.NaN(), "min(x, y)": math.NaN(),
	} {
		p, actual := newTestProgram(), math.NaN()
		if quotient, isMultiple := p.DivideOut(p.compile(t, text), p.x); isMultiple {
			actual = p.evaluate(quotient, 3)
		}
		if !scalar.Same(actual, expected) {
			t.Errorf("(%s) / x is %v, expected %v", text, actual, expected)
		}
	}
}
