package csv

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"robustmdp/internal/fault"
	"robustmdp/internal/ids"

	"golang.org/x/text/unicode/norm"
)

// A Row is one row of a file, for the time of a visit. A cell that cannot be read
// gives a zero value and records a fault, so a visitor reads its cells and then
// asks [Row.OK] once.
type Row struct {
	Line int

	reader *Reader
	splitter
	numbers      []number // the last of each column in this block; a reward mostly repeats
	failed, stop bool
	faults       []*fault.Error
}

type number struct {
	text  string
	value float64
}

// OK reports whether the row is free of faults so far.
func (r *Row) OK() bool { return !r.failed }

// Fail records a fault of the row.
func (r *Row) Fail(cause, remedy string) {
	r.failed = true
	if len(r.faults) <= fault.MaxFaults {
		r.faults = append(r.faults, r.reader.fault(r.Line, cause, remedy))
	}
}

// Stop ends the reading soon, with no error of its own.
func (r *Row) Stop() { r.stop = true }

// Empty reports whether a cell is blank, or its column is absent (−1).
func (r *Row) Empty(column int) bool { return column < 0 || r.cell(column) == "" }

// Text gives a cell without the spaces around it, or "" if the column is absent.
func (r *Row) Text(column int) string {
	if column < 0 {
		return ""
	}
	return strings.Clone(r.label(column, r.cell(column)))
}

// ID gives a cell that must hold an id, in the form of [CanonicalID].
func (r *Row) ID(column int) string { return strings.Clone(r.BorrowID(column)) }

// BorrowID is [Row.ID] without the copy. Its result changes after the visit.
func (r *Row) BorrowID(column int) string {
	if text := r.raw(column); allDigits(text) {
		return text
	}
	text, mark := r.cell(column), r.reader.mark
	if r.separator == ',' {
		mark = '.' // here "1,0" is a pair of coordinates far more often than a 1
	}
	switch {
	case text == "":
		r.Fail(r.reader.Header[column]+" is empty", "fill it in on every row")
	case mark == ',' && couldBeThousands(text) && strings.HasSuffix(text, ".000"):
		r.failCell(column, errAmbiguous, "write ids as plain integers")
	}
	return canonicalID(r.label(column, text), mark)
}

func (r *Row) label(column int, text string) string {
	if isASCII(text) {
		return ids.Unguard(text)
	}
	if !utf8.ValidString(text) {
		r.failCell(column, errors.New("is not UTF-8 text"), `save the file as "CSV UTF-8"`)
	}
	return ids.Unguard(norm.NFC.String(text))
}

func isASCII(text string) bool {
	var all byte
	for i := range len(text) {
		all |= text[i]
	}
	return all < utf8.RuneSelf
}

func (r *Row) repeats(column int) bool {
	text := r.raw(column)
	return text == r.numbers[column].text && text != ""
}

// Number gives a cell that must hold a finite number.
func (r *Row) Number(column int) float64 {
	last := &r.numbers[column]
	if r.repeats(column) {
		return last.value
	}
	text := r.cell(column)
	x, err := parseNumber(text, r.reader.mark)
	switch {
	case err == nil:
		last.text, last.value = r.raw(column), x
	case text == "":
		r.Fail(r.reader.Header[column]+" is empty", "give a number on every row")
	case errors.Is(err, errAmbiguous) && r.reader.thousands && !strings.HasSuffix(text, "%"):
		mark := strings.LastIndexAny(text, ".,")
		x, _ = parseNumber(text[:mark]+text[mark+1:], r.reader.mark)
	case errors.Is(err, errAmbiguous):
		r.failCell(column, err, "save the file with one decimal mark and no separators of thousands")
	default:
		r.failCell(column, err, "write a finite number, such as 0.25 or -3e4")
	}
	return x
}

func (r *Row) failCell(column int, bad error, remedy string) {
	r.Fail(fmt.Sprintf("%s %s %v", r.reader.Header[column], fault.Quote(r.cell(column)), bad), remedy)
}

const (
	unclosedQuoteCause  = "a quoted cell is not closed, or text follows its closing quote"
	unclosedQuoteRemedy = `write a quote within a cell as ""`
)

// visitAll visits the rows of a block that hold data.
func (r *Row) visitAll(b block, visit func(*Row)) {
	width, header := len(r.reader.Header), r.reader.headerText
	r.numbers = append(r.numbers[:0], make([]number, width)...)
	for r.reset(b); r.more() && len(r.faults) <= fault.MaxFaults; {
		start := r.at
		r.Line, r.failed = r.line, false
		switch sound := r.split(); {
		case r.at-start == len(header) && r.text[start:min(r.at, len(r.text))] == header: // files joined end to end
		case r.text[start] == '#' && (!sound && !r.reader.hashLabels || r.skipComment(width)):
			if r.reader.Comment != nil {
				r.reader.Comment(r.text[start:min(r.at, len(r.text))])
			}
		case !sound:
			r.Fail(unclosedQuoteCause, unclosedQuoteRemedy)
		case len(r.cells) == width && (r.raw(0) != "" && visible(r.raw(0)[0]) || r.filled() > 0):
			visit(r)
		case r.filled() == 0:
		case len(r.cells) > width && r.filled() <= width:
			visit(r)
		case r.separator == ' ':
			r.Fail(r.wrongWidth(len(r.cells)), "save the file as CSV; columns that are lined up with spaces cannot be told apart")
		case len(r.cells) < width:
			r.Fail(r.wrongWidth(len(r.cells)), "complete the row, or check that the file was not cut short")
		default:
			r.Fail(r.wrongWidth(r.filled()), fmt.Sprintf("name every column, and put quotes around a cell that holds %q", r.separator))
		}
	}
}

// skipComment judges a row that starts with #, and reports whether it is no data.
// One that has the cells of a row may be a row that was switched off or a label
// such as #1, and is taken for the latter only where the rows all start so.
func (r *Row) skipComment(width int) bool {
	switch {
	case r.filled() == 1:
		return true
	case r.reader.hashLabels:
		return false
	case len(r.cells) < width || r.filled() > width:
		return true
	case r.reader.knownIDs:
		return false
	}
	r.Fail("this row starts with #, so it could be a comment or data", "delete it, or if it is data, put quotes around its first cell")
	return true
}

func (r *Row) wrongWidth(cells int) string {
	return fmt.Sprintf("the header has %d cells, but this row has %d", len(r.reader.Header), cells)
}

// NumberOrInfinity is [Row.Number] for a cell that may be infinite too.
func (r *Row) NumberOrInfinity(column int) float64 {
	if r.repeats(column) {
		return r.numbers[column].value
	}
	if text := r.cell(column); text != "" && text[len(text)-1] > '9' {
		text = strings.Replace(text, "\u2212", "-", 1)
		switch word := strings.ToLower(unsigned(text)); {
		case word != "inf" && word != "infinity" && word != "∞":
		case text[0] == '-':
			return math.Inf(-1)
		default:
			return math.Inf(1)
		}
	}
	return r.Number(column)
}

// NumberOrBoolean is [Row.Number] for a cell that may also be true (1) or false (0).
func (r *Row) NumberOrBoolean(column int) float64 {
	switch text := r.cell(column); {
	case strings.EqualFold(text, "true"):
		return 1
	case strings.EqualFold(text, "false"):
		return 0
	}
	return r.Number(column)
}

// Flag gives a cell that must hold a truth, or false if its column is absent.
func (r *Row) Flag(column int) bool {
	if column < 0 {
		return false
	}
	truth, err := parseTruth(r.cell(column))
	if err != nil {
		r.failCell(column, errors.New("is neither true nor false"), "write true, false, 1 or 0")
	}
	return truth
}

// TryNumber is [Row.Number] for a cell that may hold anything. It records no fault.
func (r *Row) TryNumber(column int) (x float64, ok bool) {
	failed, faults := r.failed, len(r.faults)
	r.failed = false
	x = r.Number(column)
	ok, r.failed, r.faults = !r.failed, failed, r.faults[:faults]
	return x, ok
}
