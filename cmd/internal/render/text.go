// Package render writes a view as text, CSV, JSON, an HTML page or a chart. It computes and rounds
// nothing. Whatever a label holds, it stays text in every format.
package render

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"robustmdp/cmd/internal/view"
)

// WriteText writes a document for a terminal, with an empty line between blocks.
func WriteText(w io.Writer, d *view.Document) error {
	var parts []string
	for _, block := range d.Blocks {
		if part := formatBlock(block); part != "" {
			parts = append(parts, part+"\n")
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

func formatBlock(b view.Block) string {
	switch {
	case b.Heading != "":
		return view.EscapeLabel(b.Heading) + ":"
	case b.Notice != nil:
		return WrapText("", b.Notice.Label+" "+b.Notice.Text)
	case b.List != nil:
		return WrapText("", b.List...)
	case b.Advice != nil:
		return WrapText("  ", b.Advice...)
	case b.Code != nil:
		return EscapeLines("  " + strings.Join(b.Code, "\n  "))
	case b.CharacterMap != nil:
		return formatCharacterMap(b.CharacterMap)
	case b.Cards != nil:
		var rows [][]any
		for _, card := range b.Cards {
			rows = append(rows, []any{card.Label, card.Value, card.Note})
		}
		return formatTable(view.NewTable(nil, rows))
	case b.Table != nil && b.Caption != "":
		return formatTable(b.Table) + "\n\n" + WrapText("", b.Caption)
	case b.Table != nil:
		return formatTable(b.Table)
	}
	return WrapText("", b.Lead+b.Text+b.Note)
}

// WrapText wraps each paragraph for a narrow terminal, and indents every line.
func WrapText(indent string, paragraphs ...string) string {
	const width = 80
	var lines []string
	for _, paragraph := range paragraphs {
		for line := range strings.SplitSeq(text.WrapSoft(view.EscapeLabel(paragraph), width-len(indent)), "\n") {
			lines = append(lines, indent+strings.TrimRight(line, " "))
		}
	}
	return strings.Join(lines, "\n")
}

// formatTable aligns columns, to the right if they hold numbers. Details go on a line of their own.
func formatTable(t *view.Table) string {
	out := table.NewWriter()
	out.Style().Options = table.Options{SeparateHeader: true, SeparateColumns: true}
	out.Style().Box = table.BoxStyle{MiddleVertical: "  ", MiddleSeparator: "  ", MiddleHorizontal: "-"}
	out.Style().Format.Header = text.FormatDefault
	out.SuppressTrailingSpaces()
	var titles table.Row
	for _, cell := range t.Header {
		title := view.EscapeLabel(cell.Text)
		if before, after, found := strings.CutLast(title, " "); found && t.IsComparison { // keeps it narrow
			title = before + "\n" + after
		}
		titles = append(titles, title)
	}
	if titles != nil {
		out.AppendHeader(titles)
	}
	var columns []table.ColumnConfig
	for _, row := range t.Rows {
		texts, details := make(table.Row, len(row)), make(table.Row, len(row))
		for i, cell := range row {
			if i == len(columns) {
				columns = append(columns, table.ColumnConfig{Number: i + 1})
			}
			if texts[i], details[i] = view.EscapeLabel(cell.Text), view.EscapeLabel(cell.Detail); cell.IsNumeric {
				columns[i].Align, columns[i].AlignHeader = text.AlignRight, text.AlignRight
			}
		}
		if out.AppendRow(texts); slices.ContainsFunc(row, func(cell view.Cell) bool { return cell.Detail != "" }) {
			out.AppendRow(details)
		}
	}
	out.SetColumnConfigs(columns)
	return out.Render()
}

func formatCharacterMap(m *view.CharacterMap) string {
	var out strings.Builder
	side, width, tickSpacing := len(m.Marks), len(strconv.Itoa(m.Population)), 5
	if side <= 10 {
		tickSpacing = 1
	}
	fmt.Fprintf(&out, "%*s (infected)\n", width, "I")
	for i, row := range slices.Backward(m.Marks) {
		marks := strings.Split(strings.TrimRight(string(row), " "), "")
		fmt.Fprintf(&out, "%*d | %s\n", width, i*m.BlockSize, strings.Join(marks, " "))
	}
	fmt.Fprintf(&out, "%*s +%s\n%*s", width, "", strings.Repeat("--", side), width+3, "")
	for s := 0; s < side; s += tickSpacing {
		fmt.Fprintf(&out, "%-*d", 2*min(tickSpacing, side-s), s*m.BlockSize)
	}
	out.WriteString(" S (susceptible)\n")
	for _, line := range m.Key {
		out.WriteString("\n" + view.EscapeLabel(line))
	}
	return out.String()
}

// EscapeLines is [view.EscapeLabel] for a message that may have several lines.
func EscapeLines(message string) string {
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = view.EscapeLabel(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// NewTerminalFilter returns a writer that replaces control characters, for formats such as CSV that have
// no escape of their own.
func NewTerminalFilter(w io.Writer) io.Writer {
	return transform.NewWriter(w, runes.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || strconv.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}))
}
