package csv

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"robustmdp/internal/ids"
)

// A Grid holds a whole file whose header, if it has one, the caller must identify.
type Grid struct {
	Rows []GridRow // without empty rows, comments and empty leading columns
	mark byte
}

// A GridRow holds the cells of a row, up to the last that is not empty.
type GridRow struct {
	Line  int
	Cells []string
}

// ParseNumber parses a cell with the file's decimal mark.
func (g *Grid) ParseNumber(cell string) (float64, error) { return parseNumber(cell, g.mark) }

// ReadGrid reads a file of mostly numbers, with at most maxCells cells.
func ReadGrid(ctx context.Context, fsys fs.FS, path string, maxCells int) (*Grid, error) {
	text, err := OpenText(fsys, path)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	r, err := newReader(ctx, text, path)
	if err != nil {
		return nil, err
	}
	width := r.findGridSeparator()
	r.Header = make([]string, width)
	r.findDecimalMark(true, nil)
	grid, cellCount := &Grid{mark: r.mark}, 0
	for b := r.first; ; {
		b.text = strings.Clone(b.text)
		for s := r.splitter(b); s.more(); {
			line, isComment := s.line, s.text[s.at] == '#'
			if !s.split() && !isComment {
				return nil, r.fault(line, unclosedQuoteCause, unclosedQuoteRemedy)
			}
			if cells := s.listCells(); len(cells) > 0 && !isComment {
				grid.Rows = append(grid.Rows, GridRow{Line: line, Cells: cells})
				cellCount += len(cells)
			}
			if cellCount > maxCells {
				cause := fmt.Sprintf("the file has more than the limit of %d cells", maxCells)
				return nil, r.fault(line, cause, "check that it holds one matrix")
			}
		}
		if r.cutter.done || ctx.Err() != nil {
			grid.dropEmptyLeadingColumns()
			return grid, ctx.Err()
		}
		if b, err = r.cutter.next(nil); err != nil {
			return nil, err
		}
	}
}

// findGridSeparator sets the separator that yields the most numbers in the first rows, and returns their width.
// A comma loses a tie to all but a space, since it may be the decimal mark.
func (r *Reader) findGridSeparator() (width int) {
	bestCount := -1
	for _, separator := range []byte("\t;|, ") {
		s := splitter{separator: separator, newline: r.cutter.newline}
		s.reset(r.first)
		numberCount, maxWidth := 0, 0
		for rows := 0; s.more() && rows < maxTitleRows; rows++ {
			s.split()
			maxWidth = max(maxWidth, len(s.cells))
			for i := range s.cells {
				if IsNumber(s.cell(i)) {
					numberCount++
				}
			}
		}
		if numberCount > bestCount {
			bestCount, r.separator, width = numberCount, separator, maxWidth
		}
	}
	return width
}

func (s *splitter) listCells() []string {
	cells := make([]string, s.filled())
	for i := range cells {
		cells[i] = ids.Unguard(s.cell(i))
	}
	if s.separator == ' ' { // columns aligned with spaces
		return slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
	}
	return cells
}

func (g *Grid) dropEmptyLeadingColumns() {
	for len(g.Rows) > 0 && !slices.ContainsFunc(g.Rows, func(row GridRow) bool { return row.Cells[0] != "" }) {
		for i := range g.Rows {
			g.Rows[i].Cells = g.Rows[i].Cells[1:]
		}
	}
}
