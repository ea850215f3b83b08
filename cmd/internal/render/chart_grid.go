package render

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"robustmdp/cmd/internal/view"
)

const (
	// maxStrips is the most rectangles in a grid. Past it, neighbouring cells share a block.
	maxStrips = 3000
	// minSeparatedSide is the side, in points, from which cells are drawn with a gap.
	minSeparatedSide = 4
)

type gridPlotter view.Grid

func (g gridPlotter) rowCount() int { return len(g.Cells) / g.Columns }

// DataRange implements [plot.DataRanger].
func (g gridPlotter) DataRange() (xmin, xmax, ymin, ymax float64) {
	return -0.5, float64(g.Columns) - 0.5, -0.5, float64(g.rowCount()) - 0.5
}

// A strip is the cells x0 ≤ x < x1, y0 ≤ y < y1, drawn as one rectangle.
type strip struct{ class, x0, x1, y0, y1 int }

// Plot implements [plot.Plotter].
func (g gridPlotter) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	corner := func(x, y int) vg.Point { return vg.Point{X: toX(float64(x) - 0.5), Y: toY(float64(y) - 0.5)} }
	strips := g.mergeStrips(view.MaxGridBlocks)
	for blocks := view.MaxGridBlocks / 2; len(strips) > maxStrips; blocks /= 2 {
		strips = g.mergeStrips(blocks)
	}
	paths := make([]vg.Path, len(g.Classes))
	for _, s := range strips {
		paths[s.class] = append(paths[s.class],
			vg.Rectangle{Min: corner(s.x0, s.y0), Max: corner(s.x1, s.y1)}.Path()...)
	}
	for class, path := range paths {
		if path != nil {
			c.SetColor(g.Classes[class].Color)
			c.Fill(path)
		}
	}
	cell := corner(1, 1).Sub(corner(0, 0))
	if min(cell.X, cell.Y) < minSeparatedSide {
		return
	}
	gap := draw.LineStyle{Color: color.White, Width: min(cell.X, cell.Y, 15) / 12}
	for x := range g.Columns {
		c.StrokeLines(gap, []vg.Point{corner(x, 0), corner(x, g.rowCount())})
	}
	for y := range g.rowCount() {
		c.StrokeLines(gap, []vg.Point{corner(0, y), corner(g.Columns, y)})
	}
	for i, label := range g.Labels {
		if style := g.labelStyle(i); min(cell.X, cell.Y) > style.Font.Size*1.5 {
			center := corner(i%g.Columns, i/g.Columns).Add(cell.Scale(0.5))
			c.FillText(style, center, truncateLabel(label, style, cell.X))
		}
	}
}

func (g gridPlotter) labelStyle(cell int) draw.TextStyle {
	const dark = 128 // of 255
	style := newTextStyle(9)
	style.XAlign = draw.XCenter
	class := g.Cells[cell]
	if class != view.Blank && color.GrayModel.Convert(g.Classes[class].Color).(color.Gray).Y < dark {
		style.Color = color.White
	}
	return style
}

// mergeStrips divides each side into at most blockCount blocks, and joins the equal
// neighbours in each row of blocks.
func (g gridPlotter) mergeStrips(blockCount int) (strips []strip) {
	counts := view.Grid(g).CountCells()
	width, height := (g.Columns-1)/blockCount+1, (g.rowCount()-1)/blockCount+1
	for y := 0; y < g.rowCount(); y += height {
		for x := 0; x < g.Columns; x += width {
			s := strip{view.Blank, x, min(x+width, g.Columns), y, min(y+height, g.rowCount())}
			for row := s.y0; row < s.y1; row++ {
				for _, class := range g.Cells[row*g.Columns+s.x0 : row*g.Columns+s.x1] {
					if class != view.Blank && (s.class == view.Blank || counts[class] < counts[s.class]) {
						s.class = int(class)
					}
				}
			}
			last := len(strips) - 1
			if last >= 0 && strips[last].class == s.class && strips[last].x1 == x && strips[last].y0 == y {
				strips[last].x1 = s.x1
			} else if s.class != view.Blank {
				strips = append(strips, s)
			}
		}
	}
	return strips
}

func (g gridPlotter) listKeys() (keys []legendKey) {
	const maxKeys = 24
	for class, count := range view.Grid(g).CountCells() {
		if count > 0 && len(keys) < maxKeys {
			keys = append(keys, legendKey{g.Classes[class].Name, func(c draw.Canvas) {
				c.SetColor(g.Classes[class].Color)
				c.Fill(c.Path())
			}})
		}
	}
	return keys
}
