package space

import "slices"

// A RowSet says which rows a node of the search allows: at least one of each column.
type RowSet []uint64

// AllRows is the root of the search.
func AllRows(c *Choices) RowSet { return slices.Repeat(RowSet{^uint64(0)}, (c.Rows()+63)/64) }

// Has reports whether a row is allowed.
func (s RowSet) Has(row int) bool { return s[row>>6]>>(row&63)&1 != 0 }

// Remove forbids a row.
func (s RowSet) Remove(row int) { s[row>>6] &^= 1 << (row & 63) }

// KeepOnly removes the other rows of a row's column.
func (s RowSet) KeepOnly(c *Choices, row int) {
	for other := c.FirstRow[c.Column[row]]; other < c.FirstRow[c.Column[row]+1]; other++ {
		if other != row {
			s.Remove(other)
		}
	}
}

// A Region is a RowSet laid out for loops.
type Region struct {
	Allowed RowSet
	Free    []FreeColumn // the columns that still have a choice
	Fixed   []int        // the one row of each other column
	Rows    []int        // the rows of the free columns, in order
}

// A FreeColumn is a column with its allowed rows.
type FreeColumn struct {
	Column int
	Rows   []int
}

// WholeRegion allows every row.
func (c *Choices) WholeRegion() *Region {
	whole := new(Region)
	whole.Set(c, AllRows(c))
	return whole
}

// Set fills the region, reusing its memory.
func (r *Region) Set(c *Choices, allowed RowSet) {
	r.Allowed, r.Free, r.Fixed, r.Rows = allowed, r.Free[:0], r.Fixed[:0], slices.Grow(r.Rows[:0], c.Rows())
	for column := range c.Columns() {
		first := len(r.Rows)
		for row := c.FirstRow[column]; row < c.FirstRow[column+1]; row++ {
			if allowed.Has(row) {
				r.Rows = append(r.Rows, row)
			}
		}
		if len(r.Rows) == first+1 {
			r.Fixed, r.Rows = append(r.Fixed, r.Rows[first]), r.Rows[:first]
		} else {
			r.Free = append(r.Free, FreeColumn{column, r.Rows[first:]})
		}
	}
}
