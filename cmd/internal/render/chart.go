package render

import (
	"bytes"
	"image/color"
	"io"
	"slices"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"robustmdp/cmd/internal/view"
)

// The layout, in points.
const (
	fullWidth   vg.Length = 690
	narrowWidth vg.Length = 330 // for a phone, or half a page
	margin      vg.Length = 6
	gutter      vg.Length = 18
	keyHeight   vg.Length = 21
	keyWidth    vg.Length = 22
	tickSpacing vg.Length = 55
)

// pngDPI is twice a screen's, so that an image stays sharp on a dense one.
const pngDPI = 192

var axisColor = color.NRGBA{0x5b, 0x66, 0x73, 0xff}

// A plotter draws a [view.Layer]. The size of its output does not grow with its data: long lines and
// large grids are downsampled, keeping their extremes.
type plotter interface {
	plot.Plotter
	plot.DataRanger
	listKeys() []legendKey
}

func newPlotter(layer view.Layer) plotter {
	switch layer := layer.(type) {
	case view.Line:
		return linePlotter(layer)
	case view.Dots:
		return dotsPlotter(layer)
	}
	return gridPlotter(layer.(view.Grid))
}

type legendKey struct {
	name     string
	drawMark func(draw.Canvas)
}

func (k legendKey) width() vg.Length { return keyWidth + 5 + newTextStyle(10).Width(k.name) + gutter }

// ChartFormats are the formats of [WriteChart].
func ChartFormats() []string { return []string{"svg", "png"} }

// WriteChart writes a figure in one of the [ChartFormats].
func WriteChart(w io.Writer, f view.Figure, format string) error {
	if format == "svg" {
		_, err := w.Write(DrawSVG(f))
		return err
	}
	size := vgimg.UseWH(fullWidth, measureHeight(f, fullWidth))
	canvas := vgimg.PngCanvas{Canvas: vgimg.NewWith(size, vgimg.UseDPI(pngDPI))}
	drawFigure(draw.New(canvas), f)
	_, err := canvas.WriteTo(w)
	return err
}

// DrawSVG returns one svg element, for a file or a page. Labels in it are text.
func DrawSVG(f view.Figure) []byte { return drawSVG(f, fullWidth) }

func drawSVG(f view.Figure, width vg.Length) []byte {
	// Arial and Helvetica have the metrics of the font that the layout measured.
	const measuredFont = `"font-family:Liberation Sans`
	const fonts = `"font-family:Arial,Helvetica,Liberation Sans,sans-serif`
	canvas := vgsvg.New(width, measureHeight(f, width))
	drawFigure(draw.New(canvas), f)
	var buffer bytes.Buffer
	_, _ = canvas.WriteTo(&buffer)                          // a Buffer never fails
	_, svg, _ := bytes.Cut(buffer.Bytes(), []byte("-->\n")) // the XML prologue is invalid in a page
	return bytes.ReplaceAll(svg, []byte(measuredFont), []byte(fonts))
}

func measureHeight(f view.Figure, width vg.Length) vg.Length {
	total := 2*margin - gutter
	for _, row := range f {
		total += keyHeight*vg.Length(len(layOutLegend(row, width))) + measureRowHeight(row, width) + gutter
	}
	return total
}

func measureRowHeight(row []view.Panel, width vg.Length) vg.Length {
	return 165 + 105*width/fullWidth/vg.Length(len(row))
}

func drawFigure(c draw.Canvas, f view.Figure) {
	c.SetColor(color.White)
	c.Fill(c.Path())
	top, width := c.Max.Y-margin, c.Size().X
	crop := func(left, width, height vg.Length) draw.Canvas {
		return draw.Canvas{Canvas: c.Canvas,
			Min: vg.Point{X: left, Y: top - height}, Max: vg.Point{X: left + width, Y: top}}
	}
	for _, row := range f {
		for _, line := range layOutLegend(row, width) {
			left := margin
			for _, key := range line {
				box := draw.Crop(crop(left, keyWidth, keyHeight), 0, 0, 10, -1)
				key.drawMark(box)
				c.FillText(newTextStyle(10), vg.Point{X: box.Max.X + 5, Y: box.Center().Y}, key.name)
				left += key.width()
			}
			top -= keyHeight
		}
		pitch, height := (width-2*margin+gutter)/vg.Length(len(row)), measureRowHeight(row, width)
		for i, panel := range row {
			newPlot(panel, pitch-gutter).Draw(crop(margin+pitch*vg.Length(i), pitch-gutter, height))
		}
		top -= height + gutter
	}
}

// layOutLegend returns a row's distinct keys, wrapped into lines.
func layOutLegend(row []view.Panel, width vg.Length) (lines [][]legendKey) {
	var names []string
	usedWidth := width
	for _, panel := range row {
		for _, layer := range panel.Layers {
			for _, key := range newPlotter(layer).listKeys() {
				if key.name == "" || slices.Contains(names, key.name) {
					continue
				}
				names = append(names, key.name)
				key.name = truncateLabel(key.name, newTextStyle(10), min(fullWidth/2, width-3*keyWidth))
				if usedWidth += key.width(); usedWidth > width {
					lines, usedWidth = append(lines, nil), key.width()
				}
				lines[len(lines)-1] = append(lines[len(lines)-1], key)
			}
		}
	}
	return lines
}

func newPlot(panel view.Panel, width vg.Length) *plot.Plot {
	const yTickCount, yLabelLength = 6, 170
	p := plot.New()
	p.BackgroundColor = nil
	title := &p.Title.TextStyle
	title.Font, title.Color = newTextStyle(11).Font, view.Ink
	title.Font.Weight = xfont.WeightBold
	p.Title.Text, p.Title.Padding = truncateLabel(panel.Title, *title, width), 6
	if _, isGrid := panel.Layers[0].(view.Grid); !isGrid {
		p.Add(gridLines{})
	}
	for _, layer := range panel.Layers {
		p.Add(newPlotter(layer))
	}
	configureAxis(&p.X, panel.X, int(width/tickSpacing), width)
	configureAxis(&p.Y, panel.Y, yTickCount, yLabelLength)
	p.Y.Width, p.Y.Tick.Length, p.Y.Tick.Width = 0, 0, 0
	return p
}

// gridLines are faint horizontal lines at the ticks of the vertical axis.
type gridLines struct{}

func (gridLines) Plot(c draw.Canvas, p *plot.Plot) {
	for _, tick := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
		y := c.Y(p.Y.Norm(tick.Value))
		c.StrokeLine2(draw.LineStyle{Color: view.Faint, Width: 0.6}, c.Min.X, y, c.Max.X, y)
	}
}

func newTextStyle(size vg.Length) text.Style {
	return text.Style{
		Font:  font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		Color: view.Ink, YAlign: draw.YCenter, Handler: plot.DefaultTextHandler,
	}
}

// truncateLabel makes a label one line that XML allows, no wider than maxWidth.
func truncateLabel(label string, style text.Style, maxWidth vg.Length) string {
	const maxRunes = 200 // more than fit across a figure
	runes := []rune(view.EscapeLabel(label))
	shown := string(runes)
	for n := min(len(runes)-1, maxRunes); n > 0 && style.Width(shown) > maxWidth; n-- {
		shown = string(runes[:n]) + "…"
	}
	return shown
}

// FindRange returns the lowest and the highest finite y of a layer.
func FindRange(layer view.Layer) (low, high float64) {
	_, _, low, high = newPlotter(layer).DataRange()
	return low, high
}
