package render

import (
	"encoding/csv"
	"io"
	"strconv"

	"robustmdp/cmd/internal/view"
	"robustmdp/internal/ids"
)

// A CSV streams rows whose columns are known only at run time. Numbers keep every
// digit, and labels stay text.
type CSV struct {
	out *csv.Writer
	row []string
}

// NewCSV starts a table with its header. Call Close at its end.
func NewCSV(w io.Writer, header ...string) *CSV {
	c := &CSV{out: csv.NewWriter(w)}
	c.Label(header...).End()
	return c
}

// Label adds cells of text to the row.
func (c *CSV) Label(labels ...string) *CSV {
	for _, label := range labels {
		c.row = append(c.row, ids.Guard(label))
	}
	return c
}

// Number adds numeric cells to the row. NaN is an empty cell.
func (c *CSV) Number(numbers ...float64) *CSV {
	for _, x := range numbers {
		c.row = append(c.row, view.FormatFull(x))
	}
	return c
}

// Int adds a whole number to the row.
func (c *CSV) Int(n int) *CSV {
	c.row = append(c.row, strconv.Itoa(n))
	return c
}

// End writes the row.
func (c *CSV) End() {
	_ = c.out.Write(c.row) // Close reports the first error
	c.row = c.row[:0]
}

// Close writes what is buffered, and reports the first error of any write.
func (c *CSV) Close() error {
	c.out.Flush()
	return c.out.Error()
}
