package render

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"

	"robustmdp/cmd/internal/view"
)

// parseSVG reads a figure as XML, and gives its elements' names and its texts.
func parseSVG(t *testing.T, f view.Figure) (elements, texts []string) {
	t.Helper()
	svg := DrawSVG(f)
	if bytes.Contains(svg, []byte("NaN")) || bytes.Contains(svg, []byte("Inf")) {
		t.Error("a coordinate is not finite")
	}
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			slices.Sort(elements)
			return slices.Compact(elements), texts
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			elements = append(elements, token.Name.Local)
		case xml.CharData:
			if text := strings.TrimSpace(string(token)); text != "" {
				texts = append(texts, text)
			}
		}
	}
}

func TestLabelsStayText(t *testing.T) {
	for label, expected := range map[string]string{"<script>": "<script>", "]]>&\"'": "]]>&\"'",
		"a\x00\n\uffff": `a\x00\n\uffff`} {
		one := []float64{0}
		elements, texts := parseSVG(t, view.Figure{{{
			Title: label, X: view.Axis{Label: label, Names: []string{label}}, Y: view.Axis{Label: label},
			Layers: []view.Layer{
				view.Grid{Columns: 1, Cells: []int32{0}, Classes: []view.Class{{Name: label, Color: view.Blue}},
					Labels: []string{label}},
				view.Dots{X: one, Y: one, Labels: []string{label}},
			},
		}}})
		if !slices.Equal(elements, []string{"g", "path", "svg", "text"}) {
			t.Errorf("%q gives the elements %v", label, elements)
		}
		if shown := len(slices.DeleteFunc(texts, func(text string) bool { return text != expected })); shown != 7 {
			t.Errorf("%q is shown %d times, expected 7", label, shown)
		}
	}
}

func TestTicksAreRoundAndDistinct(t *testing.T) {
	for expected, y := range map[string][]float64{
		"0 0.2 0.4 0.6 0.8 1.0":               {0, 0},
		"-0.10 -0.05 0 0.05 0.10":             {-0.1, 0.1},
		"0 0.2M 0.4M 0.6M 0.8M 1.0M":          {0, 1e6},
		"0 2e-09 4e-09 6e-09 8e-09 1e-08":     {0, 1e-8},
		"130.3310 130.3312 130.3314 130.3316": {130.331, 130.3317},
		"90 95 100 105 110":                   {100, 100 + 1e-13},
		"-1e+300 -5e+299 0 5e+299 1e+300":     {-1e300, 1e300},
		"1.0 1.2 1.4 1.6 1.8 2.0":             {1, math.Inf(-1), math.NaN(), 2},
	} {
		line := view.Line{X: make([]float64, len(y)), Y: y}
		_, texts := parseSVG(t, view.Figure{{{X: view.Axis{Names: []string{}}, Layers: []view.Layer{line}}}})
		if got := strings.Join(texts, " "); got != expected {
			t.Errorf("%v has the ticks %q, expected %q", y, got, expected)
		}
	}
}

func TestLargeDataStaysSmall(t *testing.T) {
	const side, maxBytes = 1000, 250_000 // bytes
	rng := rand.New(rand.NewPCG(1, 1))
	line, grid := view.Line{}, view.Grid{Columns: side, Classes: []view.Class{{Name: "a"}, {Name: "b"}}}
	for i := range side * side {
		line.X, line.Y = append(line.X, float64(i)), append(line.Y, rng.Float64())
		grid.Cells = append(grid.Cells, rng.Int32N(3)-1)
	}
	for _, layer := range []view.Layer{line, grid} {
		if size := len(DrawSVG(view.Figure{{{Layers: []view.Layer{layer}}}})); size > maxBytes {
			t.Errorf("a %T of a million values takes %d bytes", layer, size)
		}
	}
}

func TestThinningKeepsWhatIsRare(t *testing.T) {
	points := make([]vg.Point, 100_000)
	for i := range points {
		points[i].X = vg.Length(i)
	}
	points[777].Y, points[778].Y = 5, -5
	kept := downsample(points)
	if len(kept) > 2*bucketCount+2 || !slices.Contains(kept, points[777]) || !slices.Contains(kept, points[778]) {
		t.Errorf("the %d points kept miss a spike", len(kept))
	}
	grid := view.Grid{Columns: 1000, Cells: make([]int32, 1000*1000), Classes: make([]view.Class, 2)}
	grid.Cells[3*1000+502] = 1
	rare := slices.DeleteFunc(gridPlotter(grid).mergeStrips(view.MaxGridBlocks),
		func(s strip) bool { return s.class == 0 })
	if !slices.Equal(rare, []strip{{1, 500, 504, 0, 4}}) {
		t.Errorf("the one odd cell is drawn as %v", rare)
	}
}

func TestFormats(t *testing.T) {
	figure := view.Figure{{{Title: "λ",
		Layers: []view.Layer{view.Line{Pen: view.SelectPen(0), X: []float64{0, 1}, Y: []float64{0, 1}}}}}}
	for format, start := range map[string]string{"svg": "<svg", "png": "\x89PNG"} {
		var file bytes.Buffer
		if err := WriteChart(&file, figure, format); err != nil || !strings.HasPrefix(file.String(), start) {
			t.Errorf("%s: error %v, or no %q at the start", format, err, start)
		}
		if _, err := png.Decode(&file); format == "png" && err != nil {
			t.Error(err)
		}
	}
}
