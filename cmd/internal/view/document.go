package view

import (
	"context"
	"errors"
	"fmt"
)

// maxPageRows is the length at which a page's table is truncated.
const maxPageRows = 60

// A Document is a sequence of blocks, which can be rendered as text or as a page. Text omits the title
// and the figures. The zero value is an empty document whose tables are never truncated.
type Document struct {
	Title  string
	Blocks []Block

	truncatesTables bool
}

// NewPage returns a document that stays small for any model, because it truncates its tables.
func NewPage(title string) *Document { return &Document{Title: title, truncatesTables: true} }

// A Block is one part of a document. One field is set, apart from Anchor and Caption.
type Block struct {
	Heading, Anchor string
	Lead            string // a paragraph in large type
	Text            string
	Note            string // a paragraph in small type
	Notice          *Notice
	List            []string
	Advice          []string // what to do, a step each
	Code            []string // lines that keep their spacing
	Cards           []Card
	Table           *Table
	CharacterMap    *CharacterMap
	Figure          Figure
	Caption         string // of a table or a figure
}

// A Notice is a statement that the reader must not miss.
type Notice struct {
	IsGood      bool
	Label, Text string
}

// A Card is one labelled number.
type Card struct {
	Label string
	Value Numeral
	Note  string
}

// A Table is rows of cells, under a header if it has one.
type Table struct {
	Header       []Cell
	Rows         [][]Cell
	IsComparison bool // its rows are policies, and the first is the one under discussion
}

// A Cell is text, a number or a link within the page's directory.
type Cell struct {
	Text, Link string
	Detail     string // a range or an error, shown beneath
	IsNumeric  bool
}

// NewTable formats rows of values under a header, which may be nil. A value is nil for an empty cell, a
// float64, an int, a [Numeral], a [Cell], or anything else as a label.
func NewTable(header []string, rows [][]any) *Table {
	t := &Table{}
	for _, title := range header {
		t.Header = append(t.Header, Cell{Text: title})
	}
	for _, row := range rows {
		cells := make([]Cell, len(row))
		for i, value := range row {
			if cells[i] = newCell(value); cells[i].IsNumeric && header != nil {
				t.Header[i].IsNumeric = true
			}
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

func newCell(value any) Cell {
	switch v := value.(type) {
	case nil:
		return Cell{}
	case Cell:
		return v
	case float64:
		return Cell{Text: FormatNumber(v), IsNumeric: true}
	case int:
		return Cell{Text: FormatCount(v), IsNumeric: true}
	case Numeral:
		return Cell{Text: string(v), IsNumeric: true}
	}
	return Cell{Text: fmt.Sprint(value)}
}

// Add appends blocks.
func (d *Document) Add(blocks ...Block) { d.Blocks = append(d.Blocks, blocks...) }

// AddHeading starts a section.
func (d *Document) AddHeading(text string) { d.Add(Block{Heading: text}) }

// AddText appends the sentences that are not empty as one paragraph, if there are any.
func (d *Document) AddText(sentences ...string) {
	if text := joinSentences(sentences...); text != "" {
		d.Add(Block{Text: text})
	}
}

// AddTextf appends a paragraph.
func (d *Document) AddTextf(format string, args ...any) { d.AddText(fmt.Sprintf(format, args...)) }

// AddNote is [Document.AddText] in small type.
func (d *Document) AddNote(sentences ...string) {
	if text := joinSentences(sentences...); text != "" {
		d.Add(Block{Note: text})
	}
}

// AddTable appends the result of [NewTable], unless there are no rows.
func (d *Document) AddTable(header []string, rows [][]any) {
	var caption string
	if d.truncatesTables && len(rows) > maxPageRows {
		caption = fmt.Sprintf("The first %d of %s.", maxPageRows, Pluralize(len(rows), "row"))
		rows = rows[:maxPageRows]
	}
	if len(rows) > 0 {
		d.Add(Block{Table: NewTable(header, rows), Caption: caption})
	}
}

// AddFigure appends a figure with its caption.
func (d *Document) AddFigure(f Figure, caption ...string) {
	d.Add(Block{Figure: f, Caption: joinSentences(caption...)})
}

// addOmission says why a section is missing, if err is not nil.
func (d *Document) addOmission(err error) {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		d.AddText("This section did not fit in --time-limit.")
	case errors.Is(err, context.Canceled):
		d.AddText("This section was interrupted.")
	case err != nil:
		d.AddTextf("This section failed: %v.", err)
	}
}
