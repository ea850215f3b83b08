package csv

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"
)

// A cell is a range of a block's text, without any quotes around it.
type cell struct {
	start, end int32
	escaped    bool // holds doubled quotes
}

// A splitter cuts a block into rows, and those into cells.
type splitter struct {
	separator, newline byte

	text   string
	quotes bool // the text has some
	at     int  // where the next row starts
	line   int  // on which it starts
	cells  []cell
}

func (s *splitter) reset(b block) {
	s.text, s.at, s.line = b.text, 0, b.line
	s.quotes = strings.IndexByte(b.text, '"') >= 0
}

func (s *splitter) more() bool { return s.at < len(s.text) }

// split reads the next row into cells, and reports whether its quotes were sound.
func (s *splitter) split() bool {
	s.cells = s.cells[:0]
	s.line++
	if !s.quotes {
		s.splitPlain()
		return true
	}
	whole := s.text
	if whole[s.at] == '#' { // a quote in a comment must not reach into the next line
		if end := strings.IndexByte(whole[s.at:], s.newline); end >= 0 {
			s.text = whole[:s.at+end+1]
		}
	}
	sound := s.splitQuoted()
	s.text = whole
	return sound
}

// splitPlain looks at eight bytes at a time. It agrees with splitQuoted on any
// text without quotes.
func (s *splitter) splitPlain() {
	text := unsafe.Slice(unsafe.StringData(s.text), len(s.text))
	cells, start := s.cells, s.at
	separators, newlines := eachByte*uint64(s.separator), eachByte*uint64(s.newline)
	for i := start; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		ends := zeroBytes(word ^ newlines)
		for found := zeroBytes(word^separators) | ends; found != 0; found &= found - 1 {
			end := i + bits.TrailingZeros64(found)/8
			cells = append(cells, cell{start: int32(start), end: int32(end)})
			start = end + 1
			if found&-found&ends != 0 {
				s.cells, s.at = cells, start
				return
			}
		}
	}
	s.cells, s.at = cells, start
	s.splitQuoted()
}

const eachByte uint64 = 0x0101010101010101

// zeroBytes sets the top bit of each byte of word that is zero, and no other.
func zeroBytes(word uint64) uint64 {
	const low7 = 0x7f * eachByte
	return ^((word&low7 + low7) | word | low7)
}

// splitQuoted follows RFC 4180, but allows spaces around a quoted cell, and
// quotes within a cell that does not start with one.
func (s *splitter) splitQuoted() (sound bool) {
	text, at := s.text, s.at
	sound = true
	for {
		start := at
		for at < len(text) && text[at] == ' ' && s.separator != ' ' {
			at++
		}
		var c cell
		quoted := at < len(text) && text[at] == '"'
		if quoted {
			if c, quoted = s.quotedCell(at); quoted {
				at = int(c.end) + 1
			} else {
				sound = false
			}
		}
		rest := at
		for at < len(text) && text[at] != s.separator && text[at] != s.newline {
			at++
		}
		if !quoted {
			c = cell{start: int32(start), end: int32(at)}
		} else if at > rest && trim(text[rest:at]) != "" {
			sound = false
		}
		s.cells = append(s.cells, c)
		if at++; at > len(text) || text[at-1] == s.newline {
			s.at = at
			return sound
		}
	}
}

// quotedCell reads the cell whose opening quote is at open, if it is closed.
func (s *splitter) quotedCell(open int) (c cell, closed bool) {
	text, lines := s.text, 0
	for i := open + 1; i < len(text); i++ {
		switch {
		case text[i] == s.newline:
			lines++
		case text[i] != '"':
		case i+1 < len(text) && text[i+1] == '"':
			c.escaped = true
			i++
		default:
			c.start, c.end = int32(open+1), int32(i)
			s.line += lines
			return c, true
		}
	}
	return c, false
}

// raw gives a cell as it stands in the block. Unlike [splitter.cell], it is inlined.
func (s *splitter) raw(i int) string { return s.text[s.cells[i].start:s.cells[i].end] }

// cell gives a cell's text, which lasts as long as the block.
func (s *splitter) cell(i int) string {
	text := s.raw(i)
	if s.cells[i].escaped {
		text = strings.ReplaceAll(text, `""`, `"`)
	}
	if n := len(text); n > 0 && visible(text[0]) && visible(text[n-1]) {
		return text
	}
	return trim(text)
}

// filled counts the cells up to the last that is not empty.
func (s *splitter) filled() int {
	n := len(s.cells)
	for n > 0 && s.cell(n-1) == "" {
		n--
	}
	return n
}

func visible(b byte) bool { return b-'!' <= '~'-'!' }

// trim drops spaces, and what else is invisible at the ends of pasted or joined
// text: zero-width spaces, byte-order marks and the end-of-file mark of DOS.
func trim(text string) string {
	text = strings.TrimSpace(text)
	if n := len(text); n == 0 || visible(text[0]) && visible(text[n-1]) {
		return text
	}
	return strings.TrimSpace(strings.Trim(text, "\u200b\ufeff\x1a"))
}
