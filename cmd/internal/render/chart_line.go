package render

import (
	"cmp"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"robustmdp/cmd/internal/view"
)

// bucketCount is the number of buckets into which a long line is cut. Each keeps
// its lowest and its highest point.
const bucketCount = 300

type linePlotter view.Line

// DataRange implements [plot.DataRanger].
func (l linePlotter) DataRange() (xmin, xmax, ymin, ymax float64) {
	xmin, xmax = findExtent(l.X)
	ymin, ymax = findExtent(l.Y, l.Low, l.High)
	return xmin, xmax, ymin, ymax
}

// Plot implements [plot.Plotter].
func (l linePlotter) Plot(c draw.Canvas, p *plot.Plot) {
	if l.Low != nil {
		back := downsample(transformPoints(c, p, l.X, l.High))
		slices.Reverse(back)
		c.FillPolygon(l.bandColor(), append(downsample(transformPoints(c, p, l.X, l.Low)), back...))
	}
	if points := downsample(transformPoints(c, p, l.X, l.Y)); len(points) > 1 {
		if c.StrokeLines(l.style(), points); l.Label != "" {
			style := newTextStyle(9)
			style.XAlign, style.YAlign, style.Color = draw.XRight, draw.YBottom, l.Color
			c.FillText(style, points[len(points)-1].Add(vg.Point{Y: 1}), truncateLabel(l.Label, style, c.Size().X/2))
		}
	}
}

func (l linePlotter) bandColor() color.Color {
	band := l.Color
	if !l.Solid {
		band.A /= 5
	}
	return band
}

func (l linePlotter) style() draw.LineStyle {
	style := draw.LineStyle{Color: l.Color, Width: 1.8}
	if l.Thin {
		style.Width = 1
	}
	for _, length := range l.Dashes {
		style.Dashes = append(style.Dashes, vg.Length(length))
	}
	return style
}

func (l linePlotter) listKeys() []legendKey {
	return []legendKey{{l.Name, func(c draw.Canvas) {
		if l.Y == nil {
			c.SetColor(l.bandColor())
			c.Fill(c.Path())
		} else {
			c.StrokeLine2(l.style(), c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
		}
	}}}
}

type dotsPlotter view.Dots

// DataRange implements [plot.DataRanger].
func (d dotsPlotter) DataRange() (xmin, xmax, ymin, ymax float64) {
	return linePlotter{X: d.X, Y: d.Y}.DataRange()
}

// Plot implements [plot.Plotter]. It skips a dot that would hide behind another.
func (d dotsPlotter) Plot(c draw.Canvas, p *plot.Plot) {
	const dotSpacing, labelSpacing = 2.5, 15 // points
	var dots, labels []vg.Point
	reserve := func(reserved *[]vg.Point, point vg.Point, spacing vg.Length) bool {
		isNear := func(other vg.Point) bool { return point.Sub(other).Dot(point.Sub(other)) < spacing*spacing }
		if slices.ContainsFunc(*reserved, isNear) {
			return false
		}
		*reserved = append(*reserved, point)
		return true
	}
	style := newTextStyle(10)
	for i := range d.X {
		for _, point := range transformPoints(c, p, d.X[i:i+1], d.Y[i:i+1]) {
			if reserve(&dots, point, dotSpacing) {
				c.DrawGlyph(d.style(), point)
			}
			if d.Labels != nil && reserve(&labels, point, labelSpacing) {
				c.FillText(style, point.Add(vg.Point{X: 5, Y: 8}), truncateLabel(d.Labels[i], style, fullWidth/6))
			}
		}
	}
}

func (d dotsPlotter) style() draw.GlyphStyle {
	style := draw.GlyphStyle{Color: d.Color, Radius: 3.5, Shape: draw.CircleGlyph{}}
	if d.Small {
		style.Radius = 1.4
	}
	return style
}

func (d dotsPlotter) listKeys() []legendKey {
	return []legendKey{{d.Name, func(c draw.Canvas) { c.DrawGlyph(d.style(), c.Center()) }}}
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func findExtent(lists ...[]float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, list := range lists {
		for _, x := range list {
			if isFinite(x) {
				low, high = min(low, x), max(high, x)
			}
		}
	}
	return low, high
}

// transformPoints returns the finite points in the canvas's coordinates.
func transformPoints(c draw.Canvas, p *plot.Plot, xs, ys []float64) (points []vg.Point) {
	toX, toY := p.Transforms(&c)
	for i, y := range ys {
		if isFinite(xs[i]) && isFinite(y) {
			points = append(points, vg.Point{X: toX(xs[i]), Y: toY(y)})
		}
	}
	return points
}

func downsample(points []vg.Point) []vg.Point {
	if len(points) <= 2*bucketCount {
		return points
	}
	byHeight := func(a, b vg.Point) int { return cmp.Compare(a.Y, b.Y) }
	kept := []vg.Point{points[0]}
	for bucket := range slices.Chunk(points, (len(points)-1)/bucketCount+1) {
		a, b := slices.MinFunc(bucket, byHeight), slices.MaxFunc(bucket, byHeight)
		if slices.Index(bucket, a) > slices.Index(bucket, b) {
			a, b = b, a
		}
		kept = append(kept, a, b)
	}
	return slices.Compact(append(kept, points[len(points)-1]))
}
