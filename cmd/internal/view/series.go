package view

import (
	"image/color"
	"math"
	"slices"
	"strings"
	"time"
)

// A Figure is rows of panels. Each row has one legend, above it.
type Figure [][]Panel

// maxPanelsPerRow fits the width of a page.
const maxPanelsPerRow = 3

// ArrangePanels wraps panels into rows.
func ArrangePanels(panels []Panel) Figure {
	return slices.Collect(slices.Chunk(panels, maxPanelsPerRow))
}

// A Panel is one pair of axes.
type Panel struct {
	Title  string
	X, Y   Axis
	Layers []Layer // from back to front
}

// An Axis is labelled, and covers the data of its panel.
type Axis struct {
	Label   string
	Include []float64 // values to cover besides the data, such as 0
	Integer bool      // ticks only at integers
	Percent bool      // shows 0.5 as 50%
	Pad     bool      // leaves a margin at both ends
	Log     bool      // has a logarithmic scale; all values must be above 0
	Floor   *float64  // below which there are no ticks
	Names   []string  // labels of 0, 1, 2, ..., in place of numbers
	Origin  time.Time // unless zero, values are days since then, and ticks are dates
}

// A Layer is a [Line], [Dots] or a [Grid].
type Layer interface{ isLayer() }

func (Line) isLayer() {}
func (Dots) isLayer() {}
func (Grid) isLayer() {}

// A Line joins points, over a band if it has one. With no Y it is the band alone. Points that are not
// finite are omitted.
type Line struct {
	Name string // for the legend; may be empty
	Pen
	X, Y      []float64
	Low, High []float64
	Thin      bool   // the line
	Solid     bool   // the band
	Label     string // written at the line's right end
}

// Dots mark points, with a label beside each where there is room.
type Dots struct {
	Name   string // for the legend; may be empty
	Color  color.NRGBA
	X, Y   []float64
	Labels []string // nil, or one for each point
	Small  bool     // for a time series of data
}

// A Grid colours the cell at each integer x and y by its class. Where cells must share a block, the block
// shows the rarest of their classes, so that a thin region is widened and never lost.
type Grid struct {
	Columns int
	Cells   []int32 // index into Classes, or Blank, at y·Columns + x
	Classes []Class
	Labels  []string // nil, or one for each cell; written if they fit
}

// Blank is the class of an empty cell.
const Blank = -1

// MaxGridBlocks is the resolution of a drawn grid along each side.
const MaxGridBlocks = 256

// A Class is a kind of cell.
type Class struct {
	Name  string
	Color color.NRGBA
}

// Colours from Okabe and Ito's palette for colour-blind readers, and greys.
var (
	Blue       = color.NRGBA{0x00, 0x72, 0xb2, 0xff}
	Vermillion = color.NRGBA{0xd5, 0x5e, 0x00, 0xff}
	Green      = color.NRGBA{0x00, 0x9e, 0x73, 0xff}
	purple     = color.NRGBA{0xcc, 0x79, 0xa7, 0xff}
	Orange     = color.NRGBA{0xe6, 0x9f, 0x00, 0xff}
	sky        = color.NRGBA{0x56, 0xb4, 0xe9, 0xff}

	Ink    = color.NRGBA{0x1d, 0x27, 0x33, 0xff}
	Silver = color.NRGBA{0xa9, 0xad, 0xb2, 0xff}
	Faint  = color.NRGBA{0xe4, 0xe8, 0xec, 0xff}
)

// A Pen is a colour and a dash pattern, in points.
type Pen struct {
	Color  color.NRGBA
	Dashes []float64
}

// SelectPen returns the pen of the series with index i. Neighbours differ in dashes as well as in colour,
// so they are distinct in greyscale too.
func SelectPen(i int) Pen {
	colors := []color.NRGBA{Blue, Vermillion, Green, purple, Orange, sky, Ink}
	dashes := [][]float64{nil, {6, 2.5}, {1.5, 2}, {7, 2, 1.5, 2}}
	return Pen{colors[i%len(colors)], dashes[i%len(dashes)]}
}

// selectShade returns the colour of class i of n, from pale to dark blue.
func selectShade(i, n int) color.NRGBA {
	stops := []color.NRGBA{{0xdd, 0xea, 0xf4, 0xff}, sky, {0x00, 0x4a, 0x7c, 0xff}}
	position := 2 * float64(i) / float64(max(n-1, 1))
	stop := min(int(position), 1)
	return blendColors(stops[stop], stops[stop+1], position-float64(stop))
}

// namedColors are for alert levels that are named after colours.
var namedColors = map[string]color.NRGBA{
	"green": {0x8f, 0xd1, 0xb4, 0xff}, "blue": {0xa6, 0xd3, 0xf0, 0xff}, "yellow": {0xf5, 0xe3, 0x6b, 0xff},
	"amber": Orange, "orange": Orange, "red": {0xb2, 0x22, 0x22, 0xff}, "purple": purple,
}

// selectLevelColor returns the colour that levels[i] is named after. Failing that, the first level is grey
// and the others run from amber to dark red.
func selectLevelColor(levels []string, i int) color.NRGBA {
	if named, found := namedColors[strings.ToLower(levels[i])]; found {
		return named
	} else if i == 0 {
		return Faint
	}
	amber, darkRed := color.NRGBA{0xf5, 0xc2, 0x6b, 0xff}, color.NRGBA{0x8c, 0x2d, 0x04, 0xff}
	return blendColors(amber, darkRed, float64(i-1)/float64(max(len(levels)-2, 1)))
}

func blendColors(a, b color.NRGBA, weight float64) color.NRGBA {
	mix := func(x, y uint8) uint8 { return uint8(math.Round(float64(x) + weight*(float64(y)-float64(x)))) }
	return color.NRGBA{mix(a.R, b.R), mix(a.G, b.G), mix(a.B, b.B), 0xff}
}
