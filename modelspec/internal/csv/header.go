package csv

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	separators = ",;\t| " // in order of preference
	// maxTitleRows is how far down the header may be, not counting empty rows
	// and comments, of which Stan writes some fifty.
	maxTitleRows = 50
	// sampleRows is how many rows are read to learn the decimal mark.
	sampleRows = 1000
)

// A candidate is a row that could be the header, under some separator.
type candidate struct {
	names      []string
	known      int
	line       int
	titles     int      // rows above it
	strayLine  int      // of a row above it that looks like data, or 0
	start, end int      // of its text
	rest       splitter // what follows
}

// readHeader takes the row and separator that show the most known names.
func (r *Reader) readHeader(columns Columns) error {
	known := slices.Concat(columns.Required, columns.Optional)
	names := slices.AppendSeq(slices.Clip(known), maps.Keys(columns.Aliases))
	var best candidate
	for i := range len(separators) {
		c := r.findHeader(separators[i], names)
		if c.known > best.known || best.known == 0 && separators[i] != ' ' && len(c.names) > len(best.names) {
			best = c
		}
		if best.known > 1 && best.known >= len(columns.Required) {
			break
		}
	}
	switch {
	case best.names == nil:
		return r.fault(0, "the file is empty", "it needs a header and rows"+listColumns(columns))
	case best.strayLine > 0:
		return r.fault(best.strayLine, fmt.Sprintf("this row of data is above the header, which is on line %d", best.line), "move the header to the top")
	case best.titles > 0: // comments aside
		r.Notes = append(r.Notes, fmt.Sprintf("%s: the text above the header on line %d is not read", r.path, best.line))
	}
	r.Header, r.HeaderLine, r.separator = best.names, best.line, best.rest.separator
	r.Preamble = strings.Clone(r.first.text[:best.start])
	r.headerText = strings.Clone(r.first.text[best.start:best.end])
	r.first.text, r.first.line = r.first.text[best.end:], best.rest.line
	r.findIndexColumn()
	if err := r.matchColumns(columns, known); err != nil {
		return err
	}
	r.findDecimalMark(columns.Others, slices.Concat(known, r.Further))
	r.hashLabels, r.knownIDs = r.startsWithHashes(), columns.KnownIDs
	return nil
}

func (r *Reader) findHeader(separator byte, known []string) (best candidate) {
	keys := make([]string, len(known))
	for i, name := range known {
		keys[i] = Key(name)
	}
	s := splitter{separator: separator, newline: r.cutter.newline}
	s.reset(r.first)
	dataLine, dataWidth := 0, 0
	for rows := 0; s.more() && rows < maxTitleRows; {
		c := candidate{line: s.line, start: s.at, titles: rows}
		s.split()
		numbers := 0
		for i := range s.filled() {
			name := strings.Clone(s.cell(i))
			c.names = append(c.names, name)
			if slices.Contains(keys, Key(name)) {
				c.known++
			} else if _, err := parseNumber(name, '.'); err == nil {
				numbers++
			}
		}
		if c.names == nil {
			continue
		}
		if s.text[c.start] != '#' {
			rows++
		}
		if c.known > best.known || best.known == 0 && len(best.names) < min(2, len(c.names)) {
			if dataWidth == len(c.names) {
				c.strayLine = dataLine
			}
			c.end, c.rest = min(s.at, len(s.text)), s
			best = c
		} else if best.known > 1 && numbers > 0 {
			break // the data have begun
		}
		if numbers > 0 && 2*numbers >= len(c.names)-1 {
			dataLine, dataWidth = c.line, len(c.names)
		}
	}
	return best
}

// startsWithHashes reports whether the first rows all start with #, quoted or not.
func (r *Reader) startsWithHashes() bool {
	s := r.splitter(r.first)
	for rows := 0; s.more() && rows < sampleRows; rows++ {
		first := s.text[s.at]
		if s.split(); s.filled() > 0 && first != '#' && (first != '"' || !strings.HasPrefix(s.cell(0), "#")) {
			return false
		}
	}
	return true
}

// findDecimalMark settles how to read a number such as 1,234 or 1.234, from the
// numbers nearby that can be read in only one way, or else from the separator.
func (r *Reader) findDecimalMark(others bool, known []string) {
	r.mark = '.'
	s := r.splitter(r.first)
	if r.separator == ',' && !s.quotes {
		return
	}
	var numeric []int
	for i, name := range r.Header {
		if key := Key(name); (key != "" || known == nil) && !strings.HasPrefix(key, "id") && (others || isKnown(name, known)) {
			numeric = append(numeric, i)
		}
	}
	var points, commas bool
	hasGroups, maxDigitCount := make([]bool, len(r.Header)), make([]int, len(r.Header))
	for rows := 0; s.more() && rows < sampleRows; rows++ {
		s.split()
		for _, i := range numeric {
			if i >= len(s.cells) {
				break
			}
			text := s.cell(i)
			_, err := parseNumber(text, noMark)
			hasGroups[i] = hasGroups[i] || errors.Is(err, errAmbiguous) && lastMark(text) == ','
			if err != nil {
				continue
			}
			if digits := strings.TrimLeft(text, "0"); allDigits(digits) {
				maxDigitCount[i] = max(maxDigitCount[i], len(digits))
			}
			if mark := lastMark(text); strings.Count(text, string(mark)) == 1 {
				points, commas = points || mark == '.', commas || mark == ','
				r.thousands = r.thousands || strings.Contains(text, ".") && strings.Contains(text, ",")
			}
		}
	}
	switch {
	case points && commas:
		r.mark, r.thousands = noMark, false
	case commas || !points && r.separator == ';':
		r.mark = ','
	case others && r.separator != ';':
		// Published counts: 1,234 is in thousands if the file has decimal points, or if the plain
		// integers of its column are those below 1000.
		for _, i := range numeric {
			r.thousands = r.thousands || hasGroups[i] && (points || maxDigitCount[i] >= 2 && maxDigitCount[i] <= 3)
		}
	}
}
